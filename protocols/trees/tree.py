"""A trained decision tree, and all that can be done with one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mpc.files import FilePath
from protocols.release import People
from protocols.schema import Schema
from protocols.tables import ReadOptions, Source
from protocols.trees.descent import predict
from protocols.trees.file import ModelFile, read_model, read_root, root_pieces, write_model
from protocols.trees.model import Model
from protocols.trees.nodes import Leaf, Node, Split, check_nodes, walk
from protocols.trees.prediction import Prediction
from protocols.trees.text import probabilities_text, rule_lines, tree_lines


@dataclass(frozen=True)
class Tree(Model):
    """An ID3 tree.

    Args:
        schema: Its columns, their branches and the classes.
        root: A `Split` or a `Leaf`.
        options: Those that it was trained with.
        people: Whom it was trained on.
        holders: By name, who held each column of linked data.

    Example:
        tree = Tree(schema, Split("Wind", {"Strong": Leaf("No"), "Weak": Leaf("Yes")}))
        tree.save("tree.json")
        print(Tree.load("tree.json").rules())
    """

    schema: Schema
    root: Node
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    people: People | None = field(default=None, compare=False)
    holders: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def load(cls, path: FilePath) -> "Tree":
        """Read a tree file."""
        return cls.from_file(read_model(path))

    @classmethod
    def from_file(cls, file: ModelFile) -> "Tree":
        """The tree in a file that has been read."""
        return cls(file.schema, read_root(file), file.options, file.people, file.holders)

    def save(self, path: FilePath) -> None:
        """Write a tree file, whole or not at all."""
        self.check()
        write_model(path, self, root_pieces(self.root))

    def text(self, max_depth: int | None = None) -> str:
        """The tree in Weka's layout, safe to print, without a final line break."""
        return "\n".join(tree_lines(self.captioned()[0], max_depth))

    def rules(self) -> str:
        """One line for each leaf: the conditions that lead to it, and its class."""
        return "\n".join(rule_lines(self.captioned()[0], self.schema.target))

    def splits_by_column(self) -> dict[str, int]:
        nodes = (visit.node for visit in walk(self.root))
        return dict(
            Counter(each.attribute for each in nodes if isinstance(each, Split)).most_common()
        )

    def captioned(self) -> list[Node]:
        if not self.root.probabilities:
            return [self.root]
        path = [Split("")]
        for depth, _, value, node in walk(self.root):
            if isinstance(node, Leaf):
                text = probabilities_text(node.label, self.schema.classes, node.probabilities)
                path[depth].children[value] = Leaf(text)
            else:
                path[depth + 1 :] = [Split(node.attribute)]
                path[depth].children[value] = path[-1]
        return [path[0].children[""]]

    def apply(
        self, source: Source, *, all_columns: bool = False, options: ReadOptions | None = None
    ) -> Prediction:
        return predict(self.schema, self.root, source, all_columns=all_columns, options=options)

    def check(self) -> None:
        """Refuse a tree that does not fit its schema, or has too many nodes."""
        check_nodes(self.root, self.schema)
