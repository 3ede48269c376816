"""A tree as lines of text for a terminal."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from mpc.files import printable
from protocols.schema.attribute import Attribute, bin_names
from protocols.trees.nodes import Leaf, Node, walk


@functools.lru_cache(maxsize=4096)
def escaped(text: str) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return printable(text).replace("\n", "\\n")


def tree_lines(root: Node, max_depth: int | None = None) -> Iterator[str]:
    """Weka's layout: one branch a line, and the class after a branch that ends in a leaf."""
    for depth, attribute, value, node in walk(root, max_depth):
        line = f"{'|  ' * (depth - 1)}{escaped(attribute)} = {escaped(value)}" if depth else ""
        if isinstance(node, Leaf) or depth == max_depth:
            yield f"{line}: {_outcome(node)}"
        elif depth:
            yield line


def rule_lines(root: Node, target: str, max_depth: int | None = None) -> Iterator[str]:
    """One rule for each leaf."""
    conditions: list[str] = []
    for depth, attribute, value, node in walk(root, max_depth):
        if depth:
            conditions[depth - 1 :] = [f"{escaped(attribute)} = {escaped(value)}"]
        if isinstance(node, Leaf) or depth == max_depth:
            start = f"IF {' AND '.join(conditions)} THEN" if depth else "ALWAYS"
            yield f"{start} {escaped(target)} = {_outcome(node)}"


def hidden_part(node: Node) -> str:
    """What stands for a subtree that is too deep to be shown."""
    leaves = sum(isinstance(visit.node, Leaf) for visit in walk(node))
    return f"… {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"


def with_bins_joined(attribute: Attribute, values: Sequence[str]) -> list[str]:
    """`values`, with each run of neighbouring bins as one range."""
    chosen = [value in values for value in attribute.values[: attribute.bins]]
    edges = [i for i in range(len(attribute.cuts)) if chosen[i] != chosen[i + 1]]
    ranges = bin_names([attribute.cuts[i] for i in edges], attribute.kind) or ("any number",)
    joined = ranges[0 if chosen[0] else 1 :: 2] if any(chosen) else ()
    return [*joined, *(word for word in attribute.words if word in values)]


def probabilities_text(label: str, classes: Sequence[str], shares: Iterable[float]) -> str:
    """A leaf's class, with the probability of the second of two classes, or of each likely one."""
    pairs = list(zip(classes, shares, strict=True))
    shown = pairs[1:] if len(pairs) == 2 else [pair for pair in pairs if pair[1] >= 0.005]
    return f"{label} ({', '.join(f'{name} {share:.0%}' for name, share in shown)})"


def _outcome(node: Node) -> str:
    return escaped(node.label) if isinstance(node, Leaf) else hidden_part(node)
