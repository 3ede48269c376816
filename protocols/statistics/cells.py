"""The secure part of a table: each cell's count, and the rounded mean and deviation of a number.

Gives:  each holder the cell of each slot by its own columns, or none. One may add a number.
Gets:   both the count, mean and deviation of each pair of cells with `min_cell` linked rows.
Learns: nothing about any other cell but that it is below the minimum. No total is opened.
Costs:  for each slot, an OT for each of one holder's cells, and 8 bytes for each cell of the
        table, or 40 with a number.
"""

import math
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.sums import cross_sums, from_digits, widened

DIGITS = 11
"""The decimal digits that are kept of the largest number in a column."""

_LIMB = 19
"""Half the bits of such a number. A product of two halves can be summed over 2^25 slots."""
_GUARD = 6
"""Further digits of a mean or a deviation, so that even the least deviation has two."""
_POWERS = 10 ** np.arange(DIGITS + _GUARD + 1)
_COUNT, _NUMBER, _PLACE = mpc.UInt(25), mpc.Int(60), mpc.Int(12)


@dataclass(frozen=True, eq=False)
class Decimals:
    """A column's numbers as `digits`·10^`place`."""

    digits: Array
    place: int

    @classmethod
    def of(cls, numbers: Array) -> "Decimals":
        place = math.floor(math.log10(abs(numbers).max(initial=0) or 1)) + 1 - DIGITS
        return cls(np.rint(numbers / 10.0**place).astype(np.int64), place)


def count(s: mpc.Session, cells: Array, sizes: dict[str, int], min_cell: int) -> Array:
    """The counts, by alice's cell and then bob's, with 0 for those below the minimum.

    `cells` has this holder's cell for each slot, or −1. `sizes` has each holder's number of cells.
    """
    holder = max(s.parties, key=sizes.__getitem__)
    sums = _sums(s, cells, sizes, holder, np.ones((len(cells), 1), np.int8))
    counts = sums[0].to_secret(_COUNT)
    return np.asarray(s.reveal(mpc.where(counts >= min_cell, counts, 0)))


def describe(
    s: mpc.Session,
    cells: Array,
    sizes: dict[str, int],
    min_cell: int,
    holder: str,
    numbers: Decimals,
) -> tuple[Array, Array, Array, Array]:
    """As `count`, and each cell's mean and deviation in units of 10^place, and that place.

    `numbers` has a number for each slot, and counts only at `holder`.
    """
    x = numbers.digits
    high, low = x >> _LIMB, x & (1 << _LIMB) - 1
    powers = np.stack([np.ones_like(x), x, low * low, 2 * high * low, high * high], axis=1)
    sums = _sums(s, cells, sizes, holder, powers)
    with s.section("rounding"):
        rows, total = sums[0].to_secret(_COUNT), sums[1].to_secret()
        squares = from_digits(widened(sums[2:]), _LIMB)
        spread = squares * rows - widened(sums[1]) * total
        scaled = (spread * 10 ** (2 * _GUARD)).to_secret(mpc.UInt(164))
        variance = scaled // (rows.astype(mpc.UInt(50)) * (rows - 1))
        deviation = mpc.sqrt(variance.astype(mpc.Int(118)).view(mpc.Fixed(118, 0))).astype(_NUMBER)
        mean = (total.astype(mpc.Int(84)) * 10**_GUARD // rows).astype(_NUMBER)
        # Equal numbers have no deviation to go by, and keep six digits.
        guide = mpc.where(deviation > 0, deviation, abs(mean) // 10**4)
        dropped = (guide[..., None] >= _POWERS[2:]).sum(axis=-1)
        unit = mpc.lookup(_POWERS, dropped).to_secret(_NUMBER)
        rounded = (mpc.stack([mean, deviation]) + (unit >> 1)) // unit
        own = s.input(numbers.place - _GUARD, _PLACE, owner=holder, shape=())
        place = mpc.where(guide > 0, own + dropped.astype(_PLACE), 0)
        is_shown = rows >= min_cell
        counts, means, deviations, places = s.reveal(
            [mpc.where(is_shown, each, 0) for each in (rows, *rounded, place)]
        )
    return counts, means, deviations, places


def _sums(
    s: mpc.Session, cells: Array, sizes: dict[str, int], holder: str, values: Array
) -> mpc.Shares:
    """The sums of each column of `holder`'s values, by column, alice's cell and bob's cell."""
    [other] = set(s.parties) - {holder}

    def members(party: str, tile: slice) -> Array:
        return np.asarray((cells[tile, None] == np.arange(sizes[party])) & (party == s.me))

    def numbers(tile: slice) -> Array:
        by_cell = values[tile, :, None] * members(holder, tile)[:, None]
        return np.asarray(by_cell.reshape(-1, values.shape[1] * sizes[holder]))

    with s.section("sums"):
        sums = cross_sums(s, other, len(cells), lambda tile: members(other, tile), numbers)
    by_other = sums.reshape(sizes[other], -1, sizes[holder])
    return by_other.transpose((1, 0, 2) if other == s.parties[0] else (1, 2, 0))
