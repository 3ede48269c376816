"""A column's values in a frame: private to one holder, or hidden from both."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.outcomes import Outcomes, follow

Type = Literal["number", "date", "category", "condition", "text", "null"]
MISSING = "?"
FALSE_AND_TRUE = ("false", "true")
FLOAT = mpc.Float(64)
FRACTION = 68
"""Sums count in units of 2^−68, which keeps 28 bits of a number as small as 10^−12."""


class Exact(NamedTuple):
    """Says that numbers are k·`unit`, for whole k from −`bound` to `bound`, which both are public.

    Dates and counts are such numbers, and in a circuit they cost far less than floats.
    """

    unit: Fraction
    bound: int

    @property
    def type(self) -> mpc.Type:
        return mpc.Int(self.bound.bit_length() + 1)


DAYS = Exact(Fraction(1), 2_932_896)
"""From 1970 to the end of the year 9999."""


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Values, each of which may be NULL. `data` and `is_null` are arrays of one of three kinds.

    - *Private:* NumPy arrays with an entry for each of the holder's people, and a last one for a
      person whom it does not have. The other party has only that last entry, so both run the same
      code.
    - *Hidden:* secret arrays with an entry for each row of the frame.
    - *Constant:* public, with no axis. `is_null` is that too where nothing can be NULL.

    `data` has truth values for a condition, indices into `values` for a category, k for an `exact`
    number or date, and else floats or texts. Where it is NULL it is arbitrary, but never true.
    """

    type: Type
    data: Any
    is_null: Any = np.False_
    _: KW_ONLY
    values: tuple[str, ...] = ()
    """Those of a category or a condition, or the two that a number can be."""
    exact: Exact | None = None
    holder: str | None = None
    """Of private values. It is None in pooled rows, where each party has those of its people."""
    fetched: "Series | None" = None
    """The hidden copy of private values, if a large file's were fetched once for all uses."""
    outcomes: Outcomes = ()
    """What hidden values can be as far as this party can tell, if it can tell anything."""

    def __getitem__(self, rows: slice) -> "Series":
        """Some rows of hidden values. A constant stays as it is."""
        data, is_null = (x[rows] if np.ndim(x) else x for x in (self.data, self.is_null))
        return replace(self, data=data, is_null=is_null)

    @property
    def is_hidden(self) -> bool:
        return isinstance(self.data, mpc.Secret) or isinstance(self.is_null, mpc.Secret)

    @property
    def is_constant(self) -> bool:
        return not self.is_hidden and np.ndim(self.data) == np.ndim(self.is_null) == 0

    @property
    def is_own(self) -> bool:
        """Whether they are private values, and this party has people among them."""
        return not self.is_hidden and np.size(self.data) > 1

    @property
    def is_nullable(self) -> bool:
        """Whether the public columns allow it to be NULL."""
        is_fixed = not isinstance(self.is_null, mpc.Secret) and not np.ndim(self.is_null)
        return not is_fixed or bool(self.is_null)

    @property
    def secret_type(self) -> mpc.Type:
        """The type of `data` once it is hidden."""
        if self.type == "condition":
            return mpc.Bit
        if self.type == "category":
            return mpc.UInt(max(1, len(self.values) - 1).bit_length())
        return self.exact.type if self.exact else FLOAT

    def is_private_to(self, holder: str | None) -> bool:
        return not self.is_hidden and self.holder == holder

    def numbers(self) -> Array:
        """Private values as floats, with NaN for NULL."""
        unit = self.exact.unit if self.exact else Fraction(1)
        return np.where(self.is_null, np.nan, self.data * float(unit.numerator) / unit.denominator)

    def data_of(self, index: int) -> float:
        """What `data` has for this one of its `values`."""
        if self.type != "number":
            return index
        number = float(self.values[index])
        return round(number / self.exact.unit) if self.exact else number

    def known(self) -> "Series":
        """The condition that it is not NULL."""
        return applied(lambda x: condition(~x.is_null), self)

    def equals(self, index: int) -> "Series":
        """The condition that it has this one of its `values`. It is false for NULL."""

        def test(x: Series) -> Series:
            return condition((x.data == x.data_of(index)) & ~x.is_null)

        return applied(test, self)

    def as_category(self) -> "Series":
        """A column that lists its `values`, as the category of those."""

        def convert(x: Series) -> Series:
            index = x.data == x.data_of(1) if x.type == "number" else x.data
            return Series("category", cast(index, mpc.UInt(1)), x.is_null, values=x.values)

        return self if self.type == "category" else applied(convert, self)

    def with_null_as_value(self) -> "Series":
        """Its category, in which NULL is the value `?` if it can be NULL."""

        def fill(x: Series) -> Series:
            filled = Series("category", 0, values=values_with_missing(x.values))
            index = cast(x.data, filled.secret_type)
            return replace(filled, data=np.where(x.is_null, filled.values.index(MISSING), index))

        return applied(fill, self.as_category()) if self.is_nullable else self.as_category()


def applied(operation: Callable[..., Series], *operands: Series) -> Series:
    """An operation on hidden values, or on one holder's private ones, and on any constants."""
    with np.errstate(all="ignore"):
        result = operation(*(replace(x, outcomes=()) if x.outcomes else x for x in operands))
        outcomes = follow(operation, operands, result)
    private = [each for each in operands if not each.is_hidden and not each.is_constant]
    if not private:
        return replace(result, holder=None, fetched=None, outcomes=outcomes)
    fetched = None
    if all(each.fetched for each in private):
        fetched = applied(operation, *(each.fetched or each for each in operands))
    return replace(result, holder=private[0].holder, fetched=fetched)


def condition(holds: Any, is_null: Any = np.False_) -> Series:
    return Series("condition", holds, is_null, values=FALSE_AND_TRUE)


def cast(data: Any, type: mpc.Type) -> Any:
    """Secret values in `type`, or values in the clear as the NumPy numbers that stand for it."""
    if isinstance(data, mpc.Secret):
        return data.astype(type)
    return np.asarray(data).astype(float if type == FLOAT else np.int64)[()]


def values_with_missing(values: tuple[str, ...]) -> tuple[str, ...]:
    return values if MISSING in values else (*values, MISSING)
