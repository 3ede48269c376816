"""The secure comparison of every pair of the holders' vectors.

Alice has vectors a with offsets α, and bob has vectors b with offsets β. A pair's margin is

    a·b + α + β

and the pair is close if its margin is at least 0. The offsets carry the threshold, so the same step
tests a cosine, a distance or equality. Oblivious transfer gives additive shares of the inner
products, and then compares them with 0. No garbled circuit is needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.tiling import even_tiles

MAX_CLOSE_PAIRS = 5_000_000
_PAIRS_AT_ONCE = 1 << 18
_COLUMNS = 2048

Block = tuple[slice, slice]
"""A run of alice's rows, each of which is compared with each of a run of bob's."""


@dataclass(frozen=True)
class Rule:
    """What is public about a comparison.

    `types` are those of alice's and bob's numbers, `width` is the length of a vector, and no margin
    is further from 0 than `bound`.
    """

    types: tuple[mpc.Type, mpc.Type]
    width: int
    bound: int

    @property
    def bits(self) -> int:
        return self.bound.bit_length() + 1

    @property
    def modulus(self) -> int:
        return 1 << (16 if self.bits <= 16 else 32 if self.bits <= 32 else 64)

    def traffic(self, blocks: Sequence[Block]) -> int:
        """About how many bytes the comparison takes."""
        transfers, element = self.width * self.types[0].bits, self.modulus.bit_length() // 8
        rows = sum(rows * -(-columns // _COLUMNS) for rows, columns in map(_shape, blocks))
        return pair_count(blocks) * (transfers * element + 7 * self.bits) + rows * transfers * 4


@dataclass(frozen=True, repr=False)
class Operand:
    """One holder's private vectors, with an offset for each."""

    vectors: Array
    offsets: Array
    order: Array | None = None
    """Which vector is at each position, if they are rearranged. One may be at many."""

    def arranged(self, order: Array) -> "Operand":
        return Operand(self.vectors, self.offsets, order)

    def at(self, positions: slice) -> tuple[Array, Array]:
        rows = positions if self.order is None else self.order[positions]
        return self.vectors[rows], self.offsets[rows]


def pair_count(blocks: Sequence[Block]) -> int:
    return sum(rows * columns for rows, columns in map(_shape, blocks))


def close_pairs(
    s: mpc.Session, operand: Operand, rule: Rule, blocks: Sequence[Block]
) -> tuple[Array, Array, list[mpc.Shares]]:
    """Both learn alice's row and bob's row of each pair whose margin is at least 0.

    The margins of those pairs stay shared, and come in batches. Each holder must have shuffled its
    rows, so that their positions say nothing.
    """
    found, shared, count = [(np.empty(0, np.int64),) * 2], [], 0
    for tiles, margins in _margins(s, operand, rule, blocks):
        close = np.flatnonzero(s.reveal(margins >= 0, random=True))
        if (count := count + len(close)) > MAX_CLOSE_PAIRS:
            raise mpc.InputError(
                f"More than {MAX_CLOSE_PAIRS:,} pairs are close, which is the limit. Choose a "
                "stricter `threshold=`, or fields that tell the records apart."
            )
        found.append(_positions(tiles, close))
        shared.append(margins[close])
    rows, columns = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return rows, columns, shared


def count_matched(s: mpc.Session, operand: Operand, rule: Rule, blocks: Sequence[Block]) -> int:
    """Both learn how many of alice's rows are close to some row, and nothing else.

    No two of the `blocks` may share one of alice's rows.
    """
    total = s.constant(0, mpc.UInt(32))
    latest, matched = slice(0), s.constant([0], mpc.Bit)
    for tiles, margins in _margins(s, operand, rule, blocks):
        is_close, start, finished = margins >= 0, 0, []
        for tile in tiles:
            rows, columns = _shape(tile)
            here = is_close[start : (start := start + rows * columns)].reshape(rows, columns)
            if tile[0] == latest:
                matched |= here.any(axis=1)
            else:
                finished.append(matched)
                latest, matched = tile[0], here.any(axis=1)
        if finished:
            total += mpc.concatenate(finished).sum()
    return int(s.reveal(total + matched.sum()))


def _margins(
    s: mpc.Session, operand: Operand, rule: Rule, blocks: Sequence[Block]
) -> Iterator[tuple[list[Block], mpc.Shares]]:
    """Batches of tiles, each with the shared margins of its pairs, row by row."""
    own, done, total = s.parties.index(s.me), 0, pair_count(blocks)
    for tiles in _batches(blocks):
        products, offsets = [], []
        for tile in tiles:
            vectors, own_offsets = operand.at(tile[own])
            shares = s.inner_products(vectors, rule.types, modulus=rule.modulus)
            if shares.shape != _shape(tile):
                raise mpc.PeerError(f"{s.names[s.peer]} has other records than it announced.")
            products.append(shares.ravel())
            mine = np.expand_dims(own_offsets, 1 - own)
            offsets.append(np.broadcast_to(mine, shares.shape).ravel())
        addends = s.shares(np.concatenate(offsets), modulus=rule.modulus)
        yield tiles, (mpc.concatenate(products) + addends).narrow(rule.bits)
        s.progress("Comparing pairs", done := done + pair_count(tiles), total)


def _shape(tile: Block) -> tuple[int, int]:
    return tile[0].stop - tile[0].start, tile[1].stop - tile[1].start


def _tiles(blocks: Sequence[Block]) -> Iterator[Block]:
    """Tiles with the same rows follow each other."""
    for block in blocks:
        rows, columns = _shape(block)
        if rows and columns:
            across = even_tiles(columns, _COLUMNS)
            for some in even_tiles(rows, min(_PAIRS_AT_ONCE // across[0].stop, _COLUMNS)):
                for others in across:
                    yield _moved(some, block[0].start), _moved(others, block[1].start)


def _moved(part: slice, by: int) -> slice:
    return slice(part.start + by, part.stop + by)


def _batches(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Small blocks share the rounds of one comparison."""
    batch: list[Block] = []
    pairs = 0
    for tile in _tiles(blocks):
        if (pairs := pairs + pair_count([tile])) > _PAIRS_AT_ONCE:
            yield batch
            batch, pairs = [], pair_count([tile])
        batch.append(tile)
    if batch:
        yield batch


def _positions(tiles: Sequence[Block], flat: Array) -> tuple[Array, Array]:
    heights, widths = np.array([_shape(tile) for tile in tiles]).T
    corners = np.array([(rows.start, columns.start) for rows, columns in tiles])
    starts = np.cumsum(heights * widths) - heights * widths
    number = np.searchsorted(starts, flat, "right") - 1
    down, across = np.divmod(flat - starts[number], widths[number])
    return corners[number, 0] + down, corners[number, 1] + across
