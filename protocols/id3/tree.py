"""A decision tree. Nothing here recurses, since a tree may be deeper than Python's stack."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from mpc import InputError
from mpc.files import FilePath
from protocols.id3.schema import Schema
from protocols.tables import ReadOptions, Source
from protocols.tables.text import listing, quoted

MAX_NODES = 2_000_000


@dataclass(frozen=True, slots=True)
class Leaf:
    """A node that gives every row that reaches it one class."""

    label: str


@dataclass(eq=False, repr=False, slots=True)
class Split:
    """A node with one child for each value of an attribute."""

    attribute: str
    children: dict[str, "Node"] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Split):
            return NotImplemented
        pairs: list[tuple[Node, Node]] = [(self, other)]
        while pairs:
            a, b = pairs.pop()
            if isinstance(a, Split) and isinstance(b, Split):
                if a.attribute != b.attribute or a.children.keys() != b.children.keys():
                    return False
                pairs.extend((child, b.children[value]) for value, child in a.children.items())
            elif a != b:
                return False
        return True

    def __repr__(self) -> str:
        return f"Split({self.attribute!r}, <{len(self.children)} children>)"

    def __reduce__(self) -> tuple[Any, ...]:
        steps = [
            (depth, value, isinstance(node, Leaf), _caption(node))
            for depth, _, value, node in walk(self)
        ]
        return _rebuilt, (steps,)


Node: TypeAlias = Leaf | Split


class Step(NamedTuple):
    """A node, and the branch `attribute = value` that leads to it. The root's is empty."""

    depth: int
    attribute: str
    value: str
    node: Node


def walk(root: Node, max_depth: int | None = None) -> Iterator[Step]:
    """Every node down to `max_depth`, each before its children."""
    waiting = [Step(0, "", "", root)]
    while waiting:
        step = waiting.pop()
        yield step
        depth, node = step.depth, step.node
        if isinstance(node, Split) and depth != max_depth:
            for value, child in reversed(node.children.items()):
                waiting.append(Step(depth + 1, node.attribute, value, child))


def _caption(node: Node) -> str:
    return node.label if isinstance(node, Leaf) else node.attribute


def _rebuilt(steps: list[tuple[int, str, bool, str]]) -> Split:
    path = [Split(steps[0][3])]
    for depth, value, is_leaf, caption in steps[1:]:
        node = path[depth - 1].children[value] = Leaf(caption) if is_leaf else Split(caption)
        if isinstance(node, Split):
            path[depth:] = [node]
    return path[0]


@dataclass(frozen=True)
class Tree:
    """A trained tree, with the schema that says how to read a row."""

    schema: Schema
    root: Node

    @classmethod
    def load(cls, path: FilePath) -> "Tree":
        """Read a tree file."""
        from protocols.id3.tree_file import read_tree

        return read_tree(path)

    def save(self, path: FilePath) -> None:
        """Write a tree file, whole or not at all."""
        from protocols.id3.tree_file import write_tree

        write_tree(self, path)

    def text(self, max_depth: int | None = None) -> str:
        """The tree in Weka's layout, safe to print, without a final line break."""
        from protocols.id3.show import tree_lines

        return "\n".join(tree_lines(self, max_depth))

    def rules(self) -> str:
        """One line for each leaf: the conditions that lead to it, and its class."""
        from protocols.id3.show import rule_lines

        return "\n".join(rule_lines(self))

    def predict(self, source: Source, *, options: ReadOptions | None = None) -> list[str]:
        """The class of each row of a file or frame. Logs a warning if a value is unseen."""
        from protocols.id3.predict import predict

        prediction = predict(self, source, options=options)
        prediction.warn()
        return prediction.labels()

    def check(self) -> None:
        """Refuse a tree that does not fit its schema, or has more than MAX_NODES nodes."""
        branches = {attribute.name: set(attribute.values) for attribute in self.schema.attributes}
        classes = set(self.schema.classes)
        above: dict[str, None] = {}
        for count, (depth, _, _, node) in enumerate(walk(self.root), 1):
            if count > MAX_NODES:
                raise InputError(f"The tree has more than {MAX_NODES:,} nodes, which is the limit.")
            if isinstance(node, Leaf):
                if node.label not in classes:
                    raise InputError(f"The label {quoted(node.label)} is no class of the schema.")
                continue
            while len(above) > depth:
                above.popitem()
            if node.attribute not in branches:
                raise InputError(f"{quoted(node.attribute)} is no attribute of the schema.")
            if node.attribute in above:
                raise InputError(f"One path splits on {quoted(node.attribute)} twice.")
            if odd := branches[node.attribute].symmetric_difference(node.children):
                raise InputError(
                    f"A split on {quoted(node.attribute)} must have one child for each of its "
                    f"values, but differs in: {listing(sorted(odd))}."
                )
            above[node.attribute] = None
