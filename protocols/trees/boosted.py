"""Boosted trees: a model whose scores for a row are the sums of its leaves in all trees."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpc import InputError, tiles
from mpc.files import FilePath
from protocols.release import People
from protocols.schema.column import MISSING
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, Source
from protocols.trees import binary
from protocols.trees.binary import BinaryNode, BinarySplit
from protocols.trees.file import ModelFile, read_model, write_model
from protocols.trees.model import Model
from protocols.trees.nodes import Node
from protocols.trees.prediction import Prediction, read_codes
from protocols.trees.text import probabilities_text

LEAF_BITS = 8
"""Training rounds each leaf's value to so many fraction bits."""

MAX_TREES = 10_000

_ROWS_AT_ONCE = 1 << 17


def outputs(schema: Schema) -> int:
    """A model's scores: one for each class, but only one for two classes or for a number."""
    return len(schema.classes) if len(schema.classes) > 2 else 1


def class_probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The softmax of each row. A single score is the second class's, against 0 for the first."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class BoostedTrees(Model):
    """Gradient-boosted trees.

    Args:
        schema: Their columns and bins, and the classes or the target's scale.
        trees: Each a `BinarySplit`, or a leaf's tuple of numbers.
        options: Those that they were trained with.
        people: Whom they were trained on.
        holders: By name, who held each column of linked data.

    Example:
        model = BoostedTrees(schema, [BinarySplit("Wind", ("Strong",), (-1.0,), (1.0,))])
        model.predict_proba("days.csv")
    """

    schema: Schema
    trees: tuple[BinaryNode, ...] = field(repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    people: People | None = field(default=None, compare=False)
    holders: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "trees", tuple(self.trees))
        if len(self.schema.classes) < 2 and self.schema.scale is None:
            raise InputError("Boosted trees need a target with two classes or more, or a scale.")
        if not 1 <= len(self.trees) <= MAX_TREES:
            raise InputError(f"A boosted model has from 1 to {MAX_TREES:,} trees.")
        attributes = {attribute.name: attribute for attribute in self.schema.attributes}
        for root in self.trees:
            binary.check_node(root, attributes, outputs(self.schema))

    @classmethod
    def load(cls, path: FilePath) -> "BoostedTrees":
        """Read a model file."""
        return cls.from_file(read_model(path))

    @classmethod
    def from_file(cls, file: ModelFile) -> "BoostedTrees":
        """The model in a file that has been read."""
        with file.naming_errors():
            if file.trees is None:
                raise InputError("It has no list of boosted `trees`. Tree.load opens an ID3 tree.")
            trees = tuple(map(binary.from_entry, file.trees))
            return cls(file.schema, trees, file.options, file.people, file.holders)

    def save(self, path: FilePath) -> None:
        """Write a model file with one tree a line, whole or not at all."""
        write_model(path, self, self._pieces())

    def _pieces(self) -> Iterator[str]:
        for number, root in enumerate(self.trees):
            yield ("," if number else '"trees": [') + "\n" + json.dumps(binary.to_entry(root))
        yield "]"

    def splits_by_column(self) -> dict[str, int]:
        used = Counter(split.attribute for root in self.trees for split in binary.splits(root))
        return dict(used.most_common())

    def captioned(self) -> list[Node]:
        attributes = {attribute.name: attribute for attribute in self.schema.attributes}
        return [
            binary.in_words(root, attributes, partial(self._caption, is_first=number == 0))
            for number, root in enumerate(self.trees)
        ]

    def _caption(self, leaf: tuple[float, ...], is_first: bool) -> str:
        schema = self.schema
        if schema.scale is not None:
            number = leaf[0] * schema.scale
            return f"{schema.center + number:.6g}" if is_first else f"{number:+.4g}"
        if len(self.trees) == 1:
            shares = class_probabilities(np.array([leaf]))[0]
            return probabilities_text(schema.classes[shares.argmax()], schema.classes, shares)
        pairs = zip(schema.classes[-len(leaf) :], leaf, strict=True)
        return ", ".join(f"{name} {value:+.3f}" for name, value in pairs)

    def apply(
        self, source: Source, *, all_columns: bool = False, options: ReadOptions | None = None
    ) -> Prediction:
        schema, used = self.schema, self.splits_by_column()
        attributes = [attribute for attribute in schema.attributes if attribute.name in used]
        table, codes = read_codes(schema, attributes, source, all_columns, options)
        unseen = {}
        for attribute, row in zip(attributes, codes, strict=True):
            if len(rows := np.flatnonzero(row < 0)):
                unseen[attribute.name] = rows
                row[rows] = [*attribute.values, MISSING].index(MISSING)
        scores = np.zeros((len(table), outputs(schema)))
        # A last place is for a missing value that the schema does not list, which goes right.
        values = {attribute.name: [*attribute.values, None] for attribute in attributes}
        for tile in tiles(len(table), _ROWS_AT_ONCE):
            columns = dict(zip(values, codes[:, tile], strict=True))
            for root in self.trees:
                _add_leaves(scores[tile], np.arange(tile.stop - tile.start), root, columns, values)
        rule = "which counted as missing"
        if schema.scale is not None:
            numbers = schema.center + schema.scale * scores[:, 0]
            return Prediction(schema, table, numbers, None, unseen, rule)
        probabilities = class_probabilities(scores)
        return Prediction(schema, table, probabilities.argmax(axis=1), probabilities, unseen, rule)


def _add_leaves(
    scores: NDArray[np.float64],
    rows: NDArray[np.intp],
    node: BinaryNode,
    columns: Mapping[str, NDArray[np.int16]],
    values: Mapping[str, list[str | None]],
) -> None:
    """Add to the scores of `rows` the leaves that they reach from `node`."""
    if not isinstance(node, BinarySplit):
        scores[rows] += node
    elif len(rows):
        left = set(node.values)
        goes_left = np.array([value in left for value in values[node.attribute]])
        is_left = goes_left[columns[node.attribute][rows]]
        _add_leaves(scores, rows[is_left], node.left, columns, values)
        _add_leaves(scores, rows[~is_left], node.right, columns, values)
