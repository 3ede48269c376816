"""Numbers as small integers, whose sums and products on shares are exact.

A holder measures a column from its own least number, in steps of a power of two. That origin and
step enter the computation as private inputs, so nobody chooses a scale and none is opened.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.coercion import aligned
from protocols.frames.layout import Layout
from protocols.frames.selection import Selection
from protocols.frames.series import FRACTION, Series
from protocols.schema.values import LARGEST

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
    span: mpc.Secret
    """The most steps that anyone has."""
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

    def __getitem__(self, rows: slice) -> "Grid":
        return replace(self, steps=self.steps[rows])

    def condition(self, s: mpc.Session, rows: slice) -> mpc.Secret:
        """For the grid of a condition, whether it holds in some rows."""
        steps = self.steps[rows]
        if isinstance(steps, mpc.Secret):
            return steps.astype(mpc.Bit)
        return s.input(steps, mpc.Bit, owner=str(self.owner), shape=len(steps))

    def times(self, s: mpc.Session, factors: mpc.Shares, rows: slice) -> mpc.Shares:
        """The steps of some rows, times one shared integer or times one for each row."""
        steps, owner = self.steps[rows], str(self.owner)
        if isinstance(steps, mpc.Secret):
            product: mpc.Shares = factors * steps
            return product
        if not factors.ndim:
            return self.outer(s, factors[None], rows)[:, 0]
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

    def outer(self, s: mpc.Session, factors: mpc.Shares, rows: slice) -> mpc.Shares:
        """The steps of some rows, each times a vector of shared integers."""
        steps, factors = self.steps[rows, None], factors[None]
        if isinstance(steps, mpc.Secret):
            product: mpc.Shares = factors * steps
            return product
        type = mpc.UInt(self.bits)
        return s.matmul(steps, factors, type, owner=str(self.owner), shape=steps.shape)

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
    """A private column's grid as its holder has it. The other party makes one of nobody."""

    steps: Array
    bits: int
    origin: float
    step: float
    is_rounded: bool = False
    is_coarse: bool = False

    @classmethod
    def of(cls, people: Selection, series: Series, bits: int) -> "OwnGrid":
        """With `bits` bits, or with one for a column of two values. Anyone who fails the holder's
        own conditions has 0 steps."""
        is_used = people.passes_at(series.holder) & ~series.is_null
        if series.values:
            return cls((is_used & series.equals(1).data).astype(np.int64), 1, *_two_values(series))
        numbers = series.numbers()
        is_used = np.broadcast_to(is_used, numbers.shape)
        distinct = np.unique(numbers[is_used]) if is_used.any() else np.zeros(1)
        check_size(distinct)
        least, span = distinct[0], distinct[-1] - distinct[0]
        step = 2.0 ** math.frexp(max(span / ((1 << bits) - 1), 2.0 ** -(FRACTION + 1)))[1]
        exact = np.where(is_used, numbers - least, 0) / step
        steps = np.rint(exact)
        is_rounded = bool((steps != exact).any())
        is_coarse = (
            is_rounded and np.median(abs(distinct - np.median(distinct))) < ENOUGH_STEPS * step
        )
        return cls(steps.astype(np.int64), bits, least, step, is_rounded, bool(is_coarse))

    def scale(self, s: mpc.Session, holder: str) -> Scale:
        """`holder`'s scale, as a private input."""
        sizes = [_in_units(self.origin), _in_units(self.step), int(self.steps.max())]
        origin, step, span = s.input(sizes, MAGNITUDE, owner=holder, shape=3)
        is_rounded, is_coarse = s.input(
            [self.is_rounded, self.is_coarse], mpc.Bit, owner=holder, shape=2
        )
        return Scale(origin, step, span, is_rounded, is_coarse)

    def entered(self, s: mpc.Session, holder: str, steps: mpc.Secret | Array) -> Grid:
        """The grid for both parties, of its steps as they were laid out."""
        owner = None if isinstance(steps, mpc.Secret) else holder
        return Grid(steps, self.bits, owner, self.scale(s, holder))


def check_size(numbers: Array) -> None:
    """Refuse a party's own numbers if an expression has made them too large."""
    if abs(numbers).max(initial=0) > LARGEST:
        raise mpc.InputError(f"A derived number is beyond {LARGEST:g}. Derive it in another unit.")


def _two_values(series: Series) -> tuple[float, float]:
    """The origin and the step of a condition, or of a column that lists two numbers."""
    first, second = map(float, series.values) if series.type == "number" else (0, 1)
    return first, second - first


def _in_units(number: float | Fraction) -> int:
    return round(Fraction(number) * (1 << FRACTION))


def hidden_grid(people: Selection, series: Series, bits: int) -> Grid:
    """The grid of a column's hidden copy, which a circuit measures among the rows that count."""
    s, [x] = people.s, people.hide(series)
    never = s.constant(False, mpc.Bit)
    if x.values:
        origin, step, span = s.constant([*map(_in_units, _two_values(x)), 1], MAGNITUDE)
        return Grid(
            x.equals(1).data.astype(mpc.UInt(1)), 1, None, Scale(origin, step, span, never, never)
        )
    counts, is_too_large = people.counts(), never
    if x.exact:
        unit = s.constant(_in_units(x.exact.unit), MAGNITUDE)
    else:
        x, exponent = aligned(x, counts)
        is_too_large = exponent + 53 > math.frexp(LARGEST)[1]
        unit = s.constant(1, MAGNITUDE) << mpc.minimum(exponent + FRACTION, 65).astype(mpc.UInt(7))
    type = x.data.type
    least = mpc.where(counts, x.data, type.highest).min()
    offsets = mpc.where(counts, x.data.astype(mpc.Int(type.bits + 1)) - least, 0)
    bits, span = min(bits, type.bits), offsets.max()
    length = np.frexp(span.astype(float))[1].astype(mpc.UInt(6))
    steps, span = (_filling(each, length, bits) for each in (offsets, span))
    step = (unit.astype(mpc.Int(MAGNITUDE.bits + bits)) << length >> bits).astype(MAGNITUDE)
    origin = mpc.where(counts.any(), least, 0).astype(MAGNITUDE) * unit
    # Numbers that are too large get no steps, and so count as rounded away.
    steps = mpc.where(is_too_large, 0, steps) if series.exact is None else steps
    scale = Scale(
        origin, step, span.astype(MAGNITUDE), (length > bits) | is_too_large, is_too_large
    )
    return Grid(steps, bits, None, scale)


@mpc.fuse
def _filling(offsets: mpc.Secret, length: mpc.Secret, bits: int) -> mpc.Secret:
    """Numbers of `length` bits, shifted to have `bits`."""
    shifted: mpc.Secret = offsets.astype(mpc.Int(offsets.type.bits + bits)) << bits >> length
    return shifted.astype(mpc.UInt(bits))


def linked_grids(people: Selection, columns: Sequence[Series], bits: int) -> list[Grid]:
    """A grid for each column, by the rows of a linked frame. Each is made only once."""
    new = [each for each in dict.fromkeys(columns) if (each, bits) not in people.grids]
    people.grids.update(zip([(x, bits) for x in new], _new_grids(people, new, bits), strict=True))
    return [people.grids[each, bits] for each in columns]


def _new_grids(people: Selection, columns: Sequence[Series], bits: int) -> list[Grid]:
    layout = people.layout
    assert isinstance(layout, Layout)
    private = [each for each in columns if not (each.is_hidden or each.fetched)]
    own = {each: OwnGrid.of(people, each, bits) for each in private}
    far = [each for each in own if each.holder != layout.base]
    parts = [(each.holder, own[each].steps, mpc.UInt(own[each].bits)) for each in far]
    steps: dict[Series, mpc.Secret | Array] = dict(zip(far, layout.hide(parts), strict=True))
    steps |= {each: layout.by_row(grid.steps) for each, grid in own.items() if each not in steps}
    return [
        own[each].entered(people.s, str(each.holder), steps[each])
        if each in own
        else hidden_grid(people, each, bits)
        for each in columns
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Block:
    """Rows on which both parties work together: whether each counts, and a grid for each column."""

    counts: mpc.Secret
    grids: Sequence[Grid]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> "Block":
        return Block(self.counts[rows], [each[rows] for each in self.grids])


def blocks(people: Selection, columns: Sequence[Series], bits: int) -> list[Block]:
    """All rows, with `bits` bits for a number: one block if linked, and else one for each party."""
    s, layout = people.s, people.layout
    if isinstance(layout, Layout):
        return [Block(people.counts(), linked_grids(people, columns, bits))]
    own, made = [OwnGrid.of(people, each, bits) for each in columns], []
    for party in s.parties:
        passes = layout.by_row(party, people.passes_at(None))
        grids = [each.entered(s, party, layout.by_row(party, each.steps)) for each in own]
        made.append(Block(s.input(passes, mpc.Bit, owner=party, shape=len(passes)), grids))
    return made


def scales(grids: Sequence[Grid]) -> Scale:
    """The grids' scales together, with a vector for each part."""
    return Scale(*(mpc.stack(part) for part in zip(*(each.scale for each in grids), strict=True)))


def from_digits(digits: mpc.Shares, bits: int) -> mpc.Shares:
    """Σ digits[i]·2^(bits·i), along the first axis."""
    weights = np.array([1 << bits * i for i in range(len(digits))], object)
    total: mpc.Shares = (digits.T * weights).T.sum(axis=0)
    return total
