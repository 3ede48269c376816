"""Numbers as small integers, whose sums and products on shares are exact.

A holder measures a column from its own least number, in steps of a power of two. That origin and
step enter the computation as private inputs, so nobody chooses a scale and none is opened.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.frame import Frame
from protocols.frames.series import Hidden, Private, Series

FRACTION = 68
"""Origins and steps count in units of 2^−68, which keeps 28 bits of a number as small as 10^−12."""
MAGNITUDE = mpc.Int(FRACTION + 52)
WIDE = 1 << 320
"""The modulus of shares that hold sums of products in those units."""
ENOUGH_STEPS = 90
"""If a column varies by so many steps, its rounding moves an estimate by about 0.3% of its
standard error."""


class Scale(NamedTuple):
    """What turns a column's steps into its numbers: (origin + steps·step) / 2^`FRACTION`."""

    origin: mpc.Secret
    step: mpc.Secret
    is_rounded: mpc.Secret
    """Whether any number lay between two steps."""
    is_coarse: mpc.Secret
    """Whether an extreme value leaves most numbers fewer than `ENOUGH_STEPS` apart."""


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A column as a number of steps for each row, of `bits` bits.

    `steps` is a secret array, or a NumPy array that `owner` has in the clear and that is all 0 at
    the other party. What a row that does not count has is arbitrary.
    """

    steps: mpc.Secret | Array
    bits: int
    owner: str | None
    scale: Scale

    def condition(self, s: mpc.Session, rows: slice) -> mpc.Secret:
        """For the grid of a condition, whether it holds in some rows."""
        steps = self.steps[rows]
        if isinstance(steps, mpc.Secret):
            return steps.astype(mpc.Bit)
        return s.input(steps, mpc.Bit, owner=str(self.owner), shape=len(steps))

    def times(self, s: mpc.Session, factors: mpc.Shares, rows: slice) -> mpc.Shares:
        """The steps of some rows, times one shared integer or times one for each row."""
        steps, type = self.steps[rows], mpc.UInt(self.bits)
        if isinstance(steps, mpc.Secret):
            product: mpc.Shares = factors * steps
            return product
        owner = str(self.owner)
        if not factors.ndim:
            return s.matmul(steps[:, None], factors[None], type, owner=owner, shape=(len(steps), 1))
        # The owner multiplies its own share. The other's is the slope of a line through 0.
        line = np.column_stack([np.zeros_like(factors.local), factors.local])
        crossed = s.evaluate_polynomial(
            steps if owner == s.me else line,
            owner=s.peer if owner == s.me else s.me,
            modulus=factors.modulus,
            point_bits=self.bits,
        )
        both = crossed.local + factors.local * steps.astype(np.uint64)
        return s.shares(both, bits=factors.bits + self.bits)

    def dot(self, s: mpc.Session, numbers: mpc.Shares, rows: slice) -> mpc.Shares:
        """The steps of some rows @ `numbers`, modulo `WIDE`.

        Each bit of the steps gets sums of its own, which fit the fast 64-bit ring.
        """
        steps = self.steps[rows]
        if isinstance(steps, mpc.Secret):
            sums = mpc.stack([(steps >> i & 1).astype(mpc.Bit) for i in range(self.bits)]) @ numbers
        else:
            bits = steps >> np.arange(self.bits)[:, None] & 1 > 0
            sums = s.matmul(bits, numbers, mpc.Bit, owner=str(self.owner), shape=bits.shape)
        return from_digits(sums.to_shares(WIDE), 1)


@dataclass(frozen=True, eq=False, repr=False)
class OwnGrid:
    """A private column's grid as its holder has it, with `steps` in the manner of `Private.data`.

    The other party makes one in the same way, of nobody.
    """

    steps: Array
    bits: int
    origin: int = 0
    step: int = 1 << FRACTION
    is_rounded: bool = False
    is_coarse: bool = False

    @classmethod
    def of(cls, frame: Frame, series: Private, bits: int) -> "OwnGrid":
        """With `bits` bits, or with one for a column of two values. Anyone who fails the holder's
        own conditions has 0 steps."""
        is_used = frame.passes_at(series.holder) & ~np.isnan(series.data)
        if series.type == "condition":
            return cls((is_used & (series.data == 1)).astype(np.int64), 1)
        bits = 1 if series.values else bits
        distinct = np.unique(series.data[is_used]) if is_used.any() else np.zeros(1)
        least, span = distinct[0], distinct[-1] - distinct[0]
        step = span if bits == 1 else 2.0 ** math.frexp(span / ((1 << bits) - 1))[1]
        step = max(step, 2.0**-FRACTION) if span else 2.0**-FRACTION
        exact = np.where(is_used, series.data - least, 0) / step
        steps = np.rint(exact)
        is_rounded = bool((steps != exact).any())
        spread = np.median(abs(distinct - np.median(distinct)))
        return cls(
            steps.astype(np.int64),
            bits,
            round(math.ldexp(least, FRACTION)),
            round(math.ldexp(step, FRACTION)),
            is_rounded,
            is_rounded and bool(spread < ENOUGH_STEPS * step),
        )

    def entered(self, s: mpc.Session, holder: str, steps: mpc.Secret | Array) -> Grid:
        """The grid of these rows' `steps`, with `holder`'s scale as a private input."""
        ends = s.input([self.origin, self.step], MAGNITUDE, owner=holder, shape=2)
        flags = s.input([self.is_rounded, self.is_coarse], mpc.Bit, owner=holder, shape=2)
        owner = None if isinstance(steps, mpc.Secret) else holder
        return Grid(steps, self.bits, owner, Scale(*ends, *flags))


@dataclass(frozen=True, eq=False, repr=False)
class Block:
    """Rows on which both parties work together: whether each counts, and a grid for each column."""

    counts: mpc.Secret
    grids: Sequence[Grid]


def blocks(frame: Frame, columns: Sequence[Series], bits: int) -> list[Block]:
    """All rows of a frame, with `bits` bits for a number.

    A linked frame is one block. A pooled one has a block for each party, whose number of people is
    opened, rounded up to four significant bits.
    """
    if frame.layout is None:
        return _pooled_blocks(frame, columns, bits)
    passes = [(party, frame.passes_at(party), mpc.Bit) for party in frame.s.parties]
    counts = mpc.stack([*frame.layout.hide(passes), *frame.hidden_conditions]).all(axis=0)
    return [Block(counts, linked_grids(frame, columns, bits))]


def linked_grids(frame: Frame, columns: Sequence[Series], bits: int) -> list[Grid]:
    """A grid for each column, by the rows of a linked frame."""
    s, layout = frame.s, frame.layout
    assert layout
    private = {i: each for i, each in enumerate(columns) if isinstance(each, Private)}
    own = {i: OwnGrid.of(frame, each, bits) for i, each in private.items()}
    fetched = [i for i, each in private.items() if each.holder != layout.base]
    hidden = layout.hide([(layout.other, own[i].steps, mpc.UInt(own[i].bits)) for i in fetched])
    steps: dict[int, mpc.Secret | Array] = dict(zip(fetched, hidden, strict=True))
    steps |= {i: layout.by_row(each.steps) for i, each in own.items() if i not in steps}
    return [
        _hidden_grid(s, each, bits)
        if isinstance(each, Hidden)
        else own[i].entered(s, str(each.holder), steps[i])
        for i, each in enumerate(columns)
    ]


def _pooled_blocks(frame: Frame, columns: Sequence[Series], bits: int) -> list[Block]:
    s, people = frame.s, np.flatnonzero(frame.passes_at(None))
    own = [OwnGrid.of(frame, each, bits) for each in columns if isinstance(each, Private)]
    unit = 1 << max(0, len(people).bit_length() - 4)
    with s.section("sizes"):
        padded = s.reveal(s.inputs(-(-len(people) // unit) * unit, mpc.UInt(28), shape=()))
    made = []
    for party, size in zip(s.parties, padded, strict=True):
        rows = np.full(size, -1)
        if party == s.me:
            rows[: len(people)] = people
        grids = [each.entered(s, party, each.steps[rows]) for each in own]
        made.append(Block(s.input(rows >= 0, mpc.Bit, owner=party, shape=size), grids))
    return made


def _hidden_grid(s: mpc.Session, series: Hidden, bits: int) -> Grid:
    assert series.type == "condition"
    never = s.constant(False, mpc.Bit)
    scale = Scale(*s.constant([0, 1 << FRACTION], MAGNITUDE), never, never)
    return Grid(series.data.astype(mpc.UInt(1)), 1, None, scale)


def scales(grids: Sequence[Grid]) -> Scale:
    """The grids' scales together, with a vector for each part."""
    return Scale(*(mpc.stack(part) for part in zip(*(each.scale for each in grids), strict=True)))


def from_digits(digits: mpc.Shares, bits: int) -> mpc.Shares:
    """Σ digits[i]·2^(bits·i), along the first axis."""
    weights = np.array([1 << bits * i for i in range(len(digits))], object)
    total: mpc.Shares = (digits.T * weights).T.sum(axis=0)
    return total
