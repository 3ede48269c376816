"""What boosting needs of its rows: the sums of their derivatives, by node and candidate."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mpc import Session, Shares, tiles
from mpc.typing import Array
from protocols.schema import Rows, Schema
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.loss import as_scores, derivatives
from protocols.trees.boosted import outputs

_ROWS_AT_ONCE = 1 << 16
_CELLS_AT_ONCE = 1 << 17


class Sums(NamedTuple):
    """One party's addends of some sums, modulo 2⁶⁴. The last axis has an entry for each output,
    but just one in `rows`."""

    gradients: Array
    hessians: Array
    rows: Array

    @classmethod
    def of(cls, together: Array) -> "Sums":
        """From one array that has the three side by side."""
        outputs = together.shape[-1] // 2
        return cls(*np.split(together, [outputs, 2 * outputs], axis=-1))


def shared(s: Session, addends: Array) -> Shares:
    """Shares of a sum of which these are this party's addends. They may have wrapped around."""
    return s.shares(addends.astype(np.uint64))


class Histograms(ABC):
    """The sums at each node of one level of a tree, under the model so far.

    The children of node i are 2·i, the left one, and 2·i + 1. Each `chosen` has a candidate for
    each node of the level. With no split, all rows go right.
    """

    candidates: Candidates
    _by_value: Array
    """By node and value, the three of `Sums` side by side."""

    @abstractmethod
    def begin(self) -> None:
        """Go to the root of a new tree."""

    @abstractmethod
    def split(self, chosen: Array) -> None:
        """Go down a level."""

    @abstractmethod
    def finish(self, chosen: Array, values: Array) -> None:
        """Go down to the leaves, and add `values[leaf, output]` to the scores of their rows."""

    def left(self, nodes: slice) -> Sums:
        """By node and candidate, the sums on its left side."""
        return Sums.of(self.candidates.left_sums(self._by_value[nodes]))

    def whole(self, nodes: slice = slice(None)) -> Sums:
        """By node, its sums, in the shape of one candidate's."""
        first_attribute = self._by_value[nodes, : self.candidates.first[1]]
        return Sums.of(first_attribute.sum(axis=1, keepdims=True))

    def children(self, chosen: Array) -> Sums:
        """By node of the next level, its sums."""
        sides = []
        for sums, candidate in zip(self._by_value, chosen, strict=True):
            number, is_left = self.candidates.condition(candidate)
            values = sums[self.candidates.first[number] : self.candidates.first[number + 1]]
            sides += [values[is_left].sum(axis=0), values[~is_left].sum(axis=0)]
        return Sums.of(np.array(sides))


class PooledHistograms(Histograms):
    """Of pooled rows. A party's addends are the sums of its own rows, so they cost nothing."""

    def __init__(self, rows: Rows, schema: Schema, candidates: Candidates) -> None:
        self._schema, self.candidates = schema, candidates
        self._codes = [rows[attribute.name] for attribute in schema.attributes]
        self._targets = rows[schema.target]
        if schema.scale:
            self._targets = as_scores(self._targets, schema).astype(np.int32)
        self._scores = np.zeros((len(rows), outputs(schema)), np.int32)

    def begin(self) -> None:
        count, width = self._scores.shape
        # Of two classes, only the second has an output.
        classes = np.arange(len(self._schema.classes))[-width:]
        found = np.empty((2, width, count), np.int16)
        for tile in tiles(count, _CELLS_AT_ONCE // width):
            targets = self._targets[tile, None]
            targets = targets if self._schema.scale else targets == classes
            gradients, hessians = derivatives(self._scores[tile], targets, self._schema)
            found[0, :, tile], found[1, :, tile] = gradients.T, hessians.T
        self._derivatives = found.reshape(2 * width, -1)
        self._nodes = np.zeros(count, np.uint16)
        self._by_value = self._count(np.arange(count))[None]

    def split(self, chosen: Array) -> None:
        below = self._by_value.repeat(2, axis=0)
        for node, (members, is_right) in enumerate(self._descend(chosen)):
            # Only the smaller side is counted. The other has the rest of the parent's sums.
            side = int(2 * np.count_nonzero(is_right) < len(members))
            below[2 * node + side] = self._count(members[is_right == side])
            below[2 * node + 1 - side] -= below[2 * node + side]
        self._by_value = below

    def finish(self, chosen: Array, values: Array) -> None:
        self._descend(chosen)
        self._scores += values.astype(np.int32)[self._nodes]

    def _descend(self, chosen: Array) -> list[tuple[Array, Array]]:
        """Move each row down. Gives each node's rows, and which of them went right."""
        order, moves = np.argsort(self._nodes, kind="stable"), []
        ends = np.bincount(self._nodes, minlength=len(chosen)).cumsum()
        for node, members in enumerate(np.split(order, ends[:-1])):
            number, is_left = self.candidates.condition(chosen[node])
            is_right = ~is_left[self._codes[number][members]]
            self._nodes[members] = 2 * node + is_right
            moves.append((members, is_right))
        return moves

    def _count(self, members: Array) -> Array:
        """By value, the sums of these rows."""
        first = self.candidates.first
        sums = np.zeros((len(self._derivatives) + 1, first[-1]))  # exact, being below 2⁵³
        for tile in tiles(len(members), _ROWS_AT_ONCE):
            weights = [*self._derivatives[:, members[tile]].astype(float), None]
            for codes, table in zip(self._codes, np.split(sums, first[1:-1], axis=1), strict=True):
                values = codes[members[tile]].astype(np.intp)
                for row, weight in zip(table, weights, strict=True):
                    row += np.bincount(values, weight, len(row))
        return sums.T.astype(np.int64)
