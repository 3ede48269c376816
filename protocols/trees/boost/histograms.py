"""A party's own rows, sorted into the nodes of one level of a tree, and their sums."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpc import tiles
from mpc.typing import Array
from protocols.trees.boost.candidates import Candidates

_ROWS_AT_ONCE = 1 << 16


class Sums(NamedTuple):
    """One party's sums. The last axis has an entry for each output, but just one in `rows`."""

    gradients: Array
    hessians: Array
    rows: Array

    @classmethod
    def of(cls, together: Array) -> "Sums":
        """From one array that has the three side by side."""
        outputs = together.shape[-1] // 2
        return cls(*np.split(together, [outputs, 2 * outputs], axis=-1))


class Histograms:
    """The sums of this party's `derivatives[quantity, row]` at each node of a level.

    `codes` has each attribute's value for each row, and `nodes` each row's node.
    The children of node i are 2·i, the left one, and 2·i + 1.
    """

    def __init__(self, codes: Sequence[Array], candidates: Candidates, derivatives: Array) -> None:
        self._codes, self._candidates, self._derivatives = codes, candidates, derivatives
        self.nodes = np.zeros(len(codes[0]), np.uint16)
        self._by_value = self._count(np.arange(len(codes[0])))[None]

    def left(self, nodes: slice) -> Sums:
        """By node and candidate, the sums on its left side."""
        return Sums.of(self._candidates.left_sums(self._by_value[nodes]))

    def whole(self, nodes: slice = slice(None)) -> Sums:
        """By node, its sums, in the shape of one candidate's."""
        first_attribute = self._by_value[nodes, : self._candidates.first[1]]
        return Sums.of(first_attribute.sum(axis=1, keepdims=True))

    def split(self, chosen: Array) -> None:
        """Go down a level, by a candidate for each node. With no split, all rows go right."""
        order = np.argsort(self.nodes, kind="stable")
        ends = np.bincount(self.nodes, minlength=len(chosen)).cumsum()
        below = self._by_value.repeat(2, axis=0)
        for node, members in enumerate(np.split(order, ends[:-1])):
            codes = self._codes[self._candidates.attributes[chosen[node]]]
            is_right = ~self._candidates.goes_left(chosen[node])[codes[members]]
            self.nodes[members] = 2 * node + is_right
            # Only the smaller side is counted. The other has the rest of the parent's sums.
            side = int(2 * np.count_nonzero(is_right) < len(members))
            below[2 * node + side] = self._count(members[is_right == side])
            below[2 * node + 1 - side] -= below[2 * node + side]
        self._by_value = below

    def _count(self, members: Array) -> Array:
        """By value, the sums of these rows."""
        first = self._candidates.first
        sums = np.zeros((len(self._derivatives) + 1, first[-1]))  # exact, being below 2⁵³
        for tile in tiles(len(members), _ROWS_AT_ONCE):
            weights = [*self._derivatives[:, members[tile]].astype(float), None]
            for codes, table in zip(self._codes, np.split(sums, first[1:-1], axis=1), strict=True):
                values = codes[members[tile]].astype(np.intp)
                for row, weight in zip(table, weights, strict=True):
                    row += np.bincount(values, weight, len(row))
        return sums.T.astype(np.int64)
