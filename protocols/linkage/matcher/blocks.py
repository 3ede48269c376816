"""The matcher's blocks, cut into tiles that cover each pair of a block once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpc.typing import Array
from protocols.linkage.tiling import even_tiles

_PACKED = 256
"""Blocks up to this size on both sides share a tile, so that each costs no call of its own."""


@dataclass(frozen=True)
class Tile:
    """Some of alice's records against some of bob's, in one pass."""

    number: int
    rows: Array
    columns: Array


class Blocks:
    """The matcher's view of both holders' keys. Without passes, all records are in one block."""

    def __init__(self, alice: Array, bob: Array) -> None:
        if not len(alice):
            alice, bob = (np.ones((1, keys.shape[1]), "<u8") for keys in (alice, bob))
        self.passes = len(alice)
        self._labels = (np.empty(alice.shape, np.int32), np.empty(bob.shape, np.int32))
        self.pairs = 0
        """To compare, counted in each pass that has them."""
        for number in range(self.passes):
            common = np.setdiff1d(np.intersect1d(alice[number], bob[number]), np.zeros(1, "<u8"))
            for side, keys in enumerate((alice[number], bob[number])):
                places = np.searchsorted(common, keys)
                self._labels[side][number] = np.where(np.isin(keys, common), places, -1 - side)
            self.pairs += int(self._sizes(0, number) @ self._sizes(1, number))

    @property
    def uncovered(self) -> tuple[int, int]:
        """How many of each holder's records meet no record of the other in any pass."""
        alice, bob = (int((labels < 0).all(axis=0).sum()) for labels in self._labels)
        return alice, bob

    def labels(self, tile: Tile) -> tuple[Array, Array]:
        """The blocks of a tile's rows and columns, in each pass up to its own."""
        alice, bob = (labels[: tile.number + 1] for labels in self._labels)
        return alice[:, tile.rows], bob[:, tile.columns]

    def tiles(self, side: int) -> list[Tile]:
        """Tiles of at most `side` × `side` records, which cover every block."""
        return [tile for number in range(self.passes) for tile in self._tiles(number, side)]

    def _sizes(self, side: int, number: int) -> Array:
        labels = self._labels[side][number]
        return np.bincount(labels[labels >= 0])

    def _tiles(self, number: int, side: int) -> Iterator[Tile]:
        orders, ends = [], []
        for holder in range(2):
            labels = self._labels[holder][number]
            orders.append(np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :])
            ends.append(np.concatenate([[0], self._sizes(holder, number).cumsum()]))
        first = 0
        while first < len(ends[0]) - 1:
            fitting = min(np.searchsorted(end, end[first] + _PACKED, "right") - 1 for end in ends)
            last = max(first + 1, int(fitting))
            rows, columns = (o[end[first] : end[last]] for o, end in zip(orders, ends, strict=True))
            for some in even_tiles(len(rows), side):
                for others in even_tiles(len(columns), side):
                    yield Tile(number, rows[some], columns[others])
            first = last


def excluded(rows: Array, columns: Array) -> Array | None:
    """A mask of the pairs that a tile leaves out, or None if there are none.

    `rows` and `columns` come from `Blocks.labels`. A pair is left out if its records are in
    different blocks in this pass, or shared a block in an earlier one.
    """
    if len(rows) == 1 and rows.min() == rows.max() == columns.min() == columns.max():
        return None
    mask: Array = rows[-1][:, None] != columns[-1]
    for earlier, others in zip(rows[:-1], columns[:-1], strict=True):
        mask |= earlier[:, None] == others
    return mask
