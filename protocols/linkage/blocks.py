"""Blocking: only records with an equal key in some pass are compared."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from protocols.linkage.embedding import spans
from protocols.linkage.messages import Seed
from protocols.linkage.records import Array, Records

_PACKED = 256
"""Blocks up to this size on both sides share a tile, so that each costs no call of its own."""


def block_keys(records: Records, seed: Seed, purpose: str = "block") -> Array:
    """`keys[pass, row]` is a keyed hash of the row's block, or 0 if it has none."""
    keys = np.zeros((len(records.blocks), len(records)), "<u8")
    for number, values in enumerate(records.blocks):
        key = seed.key(f"{purpose} {number}")
        digests = b"".join(
            hashlib.blake2b(text.encode(), key=key, digest_size=8).digest() if text else bytes(8)
            for text in values.texts
        )
        keys[number] = np.frombuffer(digests, "<u8")[values.codes]
    return keys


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
            for some in even_spans(len(rows), side):
                for others in even_spans(len(columns), side):
                    yield Tile(number, rows[some], columns[others])
            first = last


def even_spans(count: int, most: int) -> list[slice]:
    """As few slices as `most` allows, of about one size."""
    return spans(count, -(-count // max(1, -(-count // most))))


def excluded(rows: Array, columns: Array) -> Array | None:
    """The pairs of a tile with these labels that are in no one block, or met in an earlier pass."""
    if len(rows) == 1 and rows.min() == rows.max() == columns.min() == columns.max():
        return None
    mask: Array = rows[-1][:, None] != columns[-1]
    for earlier, others in zip(rows[:-1], columns[:-1], strict=True):
        mask |= earlier[:, None] == others
    return mask
