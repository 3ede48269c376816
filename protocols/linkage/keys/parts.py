"""A join that is too large for one shard is cut into parts, by a hash of the key.

Equal keys fall into the same part at both holders. The seeker deals each tile of its rows by
itself, so that a part has a cell for each tile. The parts' results are regrouped by tile, which is
public, and within a tile the seeker permutes them to its rows. So no step sees more than one part
or one tile.

How many keys fall into a cell depends on the keys. Each is padded to a size that follows from the
public number of keys alone.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from Crypto.Cipher import AES

import mpc
from mpc.typing import Array
from protocols.linkage.keys.match_keys import as_join_keys
from protocols.linkage.keys.roles import Roles

PADDING = -1
LOG_SECURITY = 60 * math.log(2)
"""A bound fails less than once in 2⁶⁰, and a run relies on far fewer than 2²⁰ of them."""

T = TypeVar("T")


def cell_size(keys: int, parts: int) -> int:
    """By Chernoff's bound: μ + d is exceeded with a probability below exp(−d² / (2μ + d))."""
    mean, log = keys / parts, LOG_SECURITY
    return min(keys, 1 + math.ceil(mean + log / 2 + math.sqrt(log**2 / 4 + 2 * mean * log)))


def overflowed() -> mpc.ProtocolError:
    """A silent retry would show the peer a seed under which these keys collide."""
    return mpc.ProtocolError(
        "A part of the linkage overflowed, by a chance of less than 1 in 2**40. Run again."
    )


@dataclass(frozen=True)
class Cut:
    """What is public: so many `parts`, for so many `keys` in each row of the seeker's `tiles`."""

    roles: Roles
    parts: int
    keys: int
    tiles: list[slice]

    @property
    def cell(self) -> int:
        return cell_size(self.keys * max(t.stop - t.start for t in self.tiles), self.parts)

    @property
    def sought(self) -> int:
        """The seeker's keys in a part, with the padding."""
        return self.cell * len(self.tiles) if self.parts > 1 else self.keys * self.roles.sought


class Deal:
    """Which of one holder's keys is at each place of each part.

    Args:
        hashes: Two words for each key and row. Those that take part are distinct.
        has_key: For each key and row, whether it takes part.
        secret: Both holders' fresh key for the hash.
    """

    def __init__(self, cut: Cut, seeks: bool, hashes: Array, has_key: Array, secret: bytes) -> None:
        self.cut, self._seeks, self._shape = cut, seeks, has_key.shape
        self._dealt: Array | None = None
        if cut.parts > 1:
            size = cut.cell if seeks else cell_size(has_key.size, cut.parts)
            tiles = cut.tiles if seeks else [slice(0, has_key.shape[1])]
            self._dealt = np.full((cut.parts, len(tiles), size), PADDING, np.int32)
            for number, rows in enumerate(tiles):
                labels = _labels(hashes[:, rows], has_key[:, rows], cut.parts, secret)
                counts = np.bincount(labels, minlength=cut.parts)
                if counts.max() > size:
                    raise overflowed()
                entries = self._entries(rows).ravel()[np.argsort(labels, kind="stable")]
                self._dealt[:, number][np.arange(size) < counts[:, None]] = entries

    def _entries(self, rows: slice) -> Array:
        keys, count = self._shape
        starts = np.arange(keys, dtype=np.int32)[:, None] * count
        return np.asarray(starts + np.arange(rows.start, rows.stop, dtype=np.int32))

    def entries(self, part: int) -> Array:
        """For each place, key × rows + row, or else `PADDING`."""
        if self._dealt is None:
            return np.arange(math.prod(self._shape))
        return np.ravel(self._dealt[part])

    def join_keys(self, part: int, hashes: Array, has_key: Array) -> Array:
        at = self.entries(part)
        return as_join_keys(hashes.reshape(-1, 2)[at], has_key.ravel()[at] & (at != PADDING))

    def cells(self, tile: int, by_part: Sequence[Sequence[mpc.Secret]]) -> "Cells":
        """One tile's share of the results, of which each part has the same vectors."""
        cut, order = self.cut, None
        rows = cut.tiles[tile]
        if self._dealt is None:
            return Cells([each.reshape(cut.keys, -1)[:, rows] for each in by_part[0]])
        shape, cell = (cut.keys, rows.stop - rows.start), slice(tile * cut.cell, None)
        if self._seeks:
            entries = self._dealt[:, tile].ravel()
            order, used = np.empty(shape, np.int32), np.flatnonzero(entries != PADDING)
            keys, in_file = np.divmod(entries[used], self._shape[1])
            order[keys, in_file - rows.start] = used
        arrays = [
            mpc.concatenate([each[cell][: cut.cell] for each in vectors])
            for vectors in zip(*by_part, strict=True)
        ]
        return Cells(arrays, cut.roles.seeker, order, shape)


def _labels(hashes: Array, has_key: Array, parts: int, secret: bytes) -> Array:
    """The part of each key. Those that take no part take turns."""
    cipher, labels = AES.new(secret, AES.MODE_ECB), np.empty(has_key.shape, np.uint16)
    for key, own in enumerate(hashes):
        for rows in mpc.tiles(len(own), 1 << 16):
            blocks = cipher.encrypt(own[rows].astype("<u8").tobytes())
            labels[key, rows] = np.frombuffer(blocks, "<u8")[::2] % parts
    labels[~has_key] = np.arange(has_key.size - np.count_nonzero(has_key)) % parts
    return labels.ravel()


@dataclass(frozen=True, repr=False)
class Cells:
    """A tile's results, and if they come from several parts, the seeker's order for them."""

    arrays: list[mpc.Secret]
    seeker: str | None = None
    order: Array | None = None
    shape: tuple[int, int] | None = None


def in_order(s: mpc.Session, cells: Cells) -> Sequence[mpc.Secret]:
    """Each array by key and row."""
    if cells.seeker is None:
        return cells.arrays
    arrays: Sequence[mpc.Secret] = s.permute(
        cells.arrays, cells.order, owner=cells.seeker, distinct=True, shape=cells.shape
    )
    return arrays


@dataclass(frozen=True, repr=False)
class Join:
    """A holder's input to one part."""

    owner: str
    keys: Array
    values: Array | None
    type: mpc.Type


def look_up(s: mpc.Session, join: Join) -> tuple[mpc.Secret, mpc.Secret]:
    return s.join(join.keys, join.values, join.type, owner=join.owner, skip_repeats=True)


@dataclass(frozen=True)
class OnDemand(Sequence[T]):
    """`make(i)` for each i below `size`. Shards are made so, lest all be in memory at once."""

    size: int
    make: Callable[[int], T]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        return self.make(range(self.size)[index])
