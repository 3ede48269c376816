"""Sums of products of columns: XᵀX or XᵀWX, where column 0 of X is all 1.

They are shared integers modulo `WIDE`. Column 0 counts in ones, and every other in 2^−`FRACTION`.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.grids import (
    ENOUGH_STEPS,
    WIDE,
    Block,
    Grid,
    OwnGrid,
    blocks,
    check_size,
    from_digits,
    scales,
)
from protocols.frames.layout import Layout
from protocols.frames.selection import Selection
from protocols.frames.series import FRACTION, Series
from protocols.frames.sharding import sum_rows, total

ROWS_AT_ONCE = 1 << 14
"""A sum over so many rows of a number of 48 bits fits the fast ring, with two bits to spare."""
BITS = 28
"""The most of a number in the `moments` of linked people."""

_LIMB = 36
"""A product of two numbers is cut into parts of so many bits, which add up over 2^27 slots."""
_ENTRIES_AT_ONCE = 1 << 21
_FLOAT_NOISE = 2.0**-32
"""Of a sum of squares about the mean. Floats err by about 2^−50 of it."""


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    matrix: mpc.Shares
    noise: mpc.Shares
    """For each column, the sum of squares below which the rounding of its numbers would matter."""
    is_coarse: mpc.Secret
    """For each column but the first, whether an extreme value has made its rounding coarse."""

    def totals(self) -> tuple[Any, Any]:
        """The number of people and the sum of the first column, as secret floats."""
        count = self.matrix[..., 0, 0].to_secret(mpc.Int(30))
        summed = self.matrix[..., 0, 1].to_secret(mpc.Int(FRACTION + 80))
        return count.astype(float), np.ldexp(summed.astype(float), -FRACTION)

    def __add__(self, other: "Moments") -> "Moments":
        """Those of both sets of rows together."""
        is_coarse = self.is_coarse | other.is_coarse
        return Moments(self.matrix + other.matrix, self.noise + other.noise, is_coarse)


def moments(people: Selection, columns: Sequence[Series], bits: int = BITS) -> Moments:
    """XᵀX over the people who count, none of whom may have a NULL in `columns`. A linked number is
    kept to `bits` bits of its range."""
    s, every = people.s, [*columns, *people.private_conditions.values()]
    with s.section("moments"):
        if people.is_pooled:
            return _pooled(people, columns)
        if not (people.hidden_condition or any(each.is_hidden or each.fetched for each in every)):
            return _of_private_columns(people, columns, bits)
        [block] = blocks(people, columns, bits)
        sums = sum_rows(s, _counted_sums, [block], sums_bytes(block.grids))
        return in_units(sums, block.grids)


def _counted_sums(s: mpc.Session, block: Block) -> mpc.Shares:
    return tiled_sums(s, block.counts.to_shares(), block.grids)


def tiled_sums(
    s: mpc.Session, weights: mpc.Shares, grids: Sequence[Grid], further: Sequence[mpc.Shares] = ()
) -> mpc.Shares:
    """`weighted_sums` over all rows."""
    parts = []
    for rows in mpc.tiles(len(weights), ROWS_AT_ONCE):
        s.progress("Rows of this step", rows.stop, len(weights))
        parts.append(weighted_sums(s, grids, rows, weights[rows], [each[rows] for each in further]))
    sums: mpc.Shares = total(parts)
    return sums


def _pooled(people: Selection, columns: Sequence[Series]) -> Moments:
    """Each party's own sums are its shares, so nothing is sent."""
    s, numbers = (
        people.s,
        np.column_stack([each.numbers() for each in columns])[people.passes_at(None)],
    )
    spreads = numbers.var(axis=0) * len(numbers) if len(numbers) else np.zeros(len(columns))
    floats = np.ldexp(spreads * _FLOAT_NOISE, 2 * FRACTION)
    noise = [0, *(int(each) + len(numbers) * ENOUGH_STEPS**2 for each in floats)]
    matrix = s.shares(own_moments(numbers), modulus=WIDE)
    is_coarse = s.constant([False] * len(columns), mpc.Bit)
    return Moments(matrix, s.shares(noise, modulus=WIDE), is_coarse)


def own_moments(numbers: Array) -> Array:
    """Those of a party's own rows, in the clear, as its addend of the pooled moments.

    Floats are precise only about the mean, so the means are put back in exact arithmetic.
    """
    check_size(numbers)
    exact, whole = np.frompyfunc(Fraction, 1, 1), np.rint(np.ldexp(numbers, FRACTION))
    means = whole.sum(axis=0) / max(1, len(whole))
    centred = np.column_stack([np.ones(len(whole)), whole - means])
    sums = _converted(exact(centred.T @ centred), exact(means), np.ones(len(means), int))
    return np.asarray(np.frompyfunc(round, 1, 1)(sums))


def _of_private_columns(people: Selection, columns: Sequence[Series], most_bits: int) -> Moments:
    """Sums over the slots, where each holder has its own columns in the clear, and 0 for anyone
    who fails its conditions. It multiplies two of its own itself, which saves most of the OTs."""
    s, layout = people.s, people.layout
    assert isinstance(layout, Layout)
    own = [OwnGrid.of(people, each, most_bits) for each in columns]
    grids = [
        grid.entered(s, str(each.holder), layout.by_slot(grid.steps))
        for grid, each in zip(own, columns, strict=True)
    ]
    passes = layout.by_slot(people.passes_at(s.me))
    steps = [passes.astype(np.int64), *(np.asarray(each.steps) for each in grids)]
    bits = [1, *(each.bits for each in grids)]
    held = {p: [i + 1 for i, each in enumerate(grids) if each.owner == p] for p in s.parties}
    cheaper, dearer = sorted(s.parties, key=lambda party: sum(bits[i] for i in held[party]))
    entries: dict[tuple[int, int], mpc.Shares] = {}

    for holder, other in ((cheaper, dearer), (dearer, cheaper)):
        pairs = list(itertools.combinations_with_replacement([0, *held[holder]], 2))
        limbs = [(i, j, shift) for i, j in pairs for shift in range(0, bits[i] + bits[j], _LIMB)]
        step = functools.partial(_own_products, limbs=limbs, holder=holder, other=other)
        wide = sum_rows(s, step, [passes, steps], 8 * len(limbs) + 4).to_shares(WIDE)
        for pair in pairs:
            entries[pair] = from_digits(wide[np.array([each[:2] == pair for each in limbs])], _LIMB)

    if held[cheaper] and held[dearer]:
        sides = [grids[i - 1] for i in held[cheaper]], [steps[j] for j in held[dearer]]
        row_bytes = sum(bits[i] for i in held[cheaper]) * (8 * len(held[dearer]) + 4)
        crossed = sum_rows(s, _cross_products, [passes, *sides], row_bytes).reshape(-1)
        entries |= zip(itertools.product(held[cheaper], held[dearer]), crossed, strict=True)

    size = range(len(steps))
    flat = [entries[(i, j) if (i, j) in entries else (j, i)] for i in size for j in size]
    return in_units(mpc.stack(flat).reshape(len(size), -1), grids)


def _own_products(
    s: mpc.Session,
    passes: Array,
    steps: Sequence[Array],
    *,
    limbs: Sequence[tuple[int, int, int]],
    holder: str,
    other: str,
) -> mpc.Shares:
    """Each limb of the products of two of `holder`'s columns, summed where `other`'s pass."""
    sums = s.shares(np.zeros(len(limbs), int))
    for rows in mpc.tiles(len(passes), _ENTRIES_AT_ONCE // len(limbs)):
        s.progress(f"Sums of {s.names[holder]}'s columns", rows.stop, len(passes))
        parts = [steps[i][rows] * steps[j][rows] >> shift for i, j, shift in limbs]
        products = s.shares((np.transpose(parts) & (1 << _LIMB) - 1) * (holder == s.me))
        sums += s.matmul(passes[rows], products, mpc.Bit, owner=other, shape=len(products))
    return sums


def _cross_products(
    s: mpc.Session, passes: Array, grids: Sequence[Grid], steps: Sequence[Array]
) -> mpc.Shares:
    """The sums of products of each of one holder's `grids` with each of the other's `steps`."""
    sums = []
    for number, grid in enumerate(grids, 1):
        parts = []
        for rows in mpc.tiles(len(passes), _ENTRIES_AT_ONCE // (grid.bits + len(steps))):
            s.progress(f"Sums across the holders, column {number}", rows.stop, len(passes))
            theirs = s.shares(np.transpose([each[rows] for each in steps]), bits=BITS + 1)
            parts.append(grid.dot(s, theirs, rows))
        sums.append(total(parts))
    stacked: mpc.Shares = mpc.stack(sums)
    return stacked


def weighted_sums(
    s: mpc.Session,
    grids: Sequence[Grid],
    rows: slice,
    weights: mpc.Shares,
    further: Sequence[mpc.Shares] = (),
) -> mpc.Shares:
    """Xᵀ[WX, further columns] over some rows, in the grids' steps.

    Each bit of a column chooses OTs that carry the weighted columns before it. So the columns that
    cost most for each number that they carry come first.
    """
    order = sorted(range(len(grids)), key=lambda i: -grids[i].bits * (2 - bool(grids[i].owner)))
    carried, size = [*further, weights], len(grids) + 1
    places = [*range(size, size + len(further)), 0]
    entries: list[mpc.Shares] = []
    at = np.zeros((size, size + len(further)), int)
    for i in order:
        carried.append(grids[i].times(s, weights, rows))
        places.append(i + 1)
        at[i + 1, places] = sum(map(len, entries)) + np.arange(len(places))
        at[places[len(further) :], i + 1] = at[i + 1, places[len(further) :]]
        entries.append(grids[i].dot(s, mpc.stack(carried, axis=1), rows))
    at[0, places[: len(further) + 1]] = sum(map(len, entries)) + np.arange(len(further) + 1)
    entries.append(mpc.stack([each.sum() for each in (*further, weights)]).to_shares(WIDE))
    sums: mpc.Shares = mpc.concatenate(entries)[at]
    return sums


def sums_bytes(grids: Sequence[Grid]) -> int:
    """About what a row costs in `weighted_sums`, and in one more product with each grid."""
    directions = sorted((each.bits * (2 - bool(each.owner)) for each in grids), reverse=True)
    return sum(bits * 8 * (i + 5) for i, bits in enumerate(directions))


def in_units(sums: mpc.Shares, grids: Sequence[Grid]) -> Moments:
    """Moments of the grids' steps, on the last two axes, as those of their numbers.

    Columns beyond the grids' are left in the unit that they have.
    """
    scale = scales(grids)
    rounding = mpc.where(scale.is_rounded, scale.step, 0)
    noise = sums[..., 0, :1] * ENOUGH_STEPS**2 * rounding * rounding
    return Moments(
        _converted(sums, scale.origin, scale.step),
        mpc.concatenate([noise[..., :1] * 0, noise], axis=-1),
        scale.is_coarse,
    )


def _converted(sums: Any, origins: Any, steps: Any) -> Any:
    """Along each of the last two axes: Σ x = step·Σ steps + origin·Σ 1."""
    for _ in range(2):
        ones, numbers, rest = np.split(sums, [1, len(steps) + 1], axis=-2)
        moved = numbers * steps[:, None] + ones * origins[:, None]
        sums = np.swapaxes(np.concatenate([ones, moved, rest], axis=-2), -1, -2)
    return sums
