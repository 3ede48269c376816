"""How values of different types meet: in a comparison, a sum, or the branches of a choice."""

import datetime
import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

import mpc
from protocols.frames.series import DAYS, FALSE_AND_TRUE, FLOAT, FRACTION, Exact, Series, cast
from protocols.schema.attribute import EPOCH
from protocols.tables.text import quoted

NULL = Series("null", np.int64(0), np.True_)

_LARGEST_BOUND = 1 << 50
_FINEST_UNIT = Fraction(1, 1 << 20)


def number_constant(text: str) -> Series:
    if not abs(number := float(text)) <= 1e300 or 0 < abs(number) < 1e-300:
        raise mpc.InputError(f"{text} is too large or too small a number.")
    value = Fraction(text) if number else Fraction(0)
    if exact := exact_if_small(abs(value) or Fraction(1), 1):
        return Series("number", np.int64(np.sign(number)), exact=exact)
    return Series("number", np.float64(number))


def text_constant(text: str) -> Series:
    return Series("category", np.int64(0), values=(text,))


def date_constant(text: str) -> Series:
    try:
        days = (datetime.date.fromisoformat(text) - EPOCH).days
    except ValueError:
        raise mpc.InputError(f"{quoted(text)} is no date. Write one as '2024-01-31'.") from None
    return Series("date", np.int64(days), exact=DAYS)


def exact_if_small(unit: Fraction, bound: int) -> Exact | None:
    """None where floats serve better, or where a float could not hold the result."""
    is_small = bound * unit.numerator <= _LARGEST_BOUND and unit >= _FINEST_UNIT
    return Exact(unit, bound) if is_small and unit.denominator <= _LARGEST_BOUND else None


def as_number(x: Series) -> Series:
    """A condition counts as 0 or 1."""
    if x.type in ("condition", "null"):
        exact = Exact(Fraction(1), 1)
        return Series("number", cast(x.data, exact.type), x.is_null, exact=exact)
    if x.type != "number":
        raise mpc.InputError(f"A number is needed here, and this is a {x.type}.")
    return x


def as_condition(x: Series) -> Series:
    """A column whose values are false and true, or 0 and 1, counts as a condition."""
    if x.type == "condition":
        return x
    if x.type == "null":
        return Series("condition", np.False_, x.is_null, values=FALSE_AND_TRUE)
    for pair in (FALSE_AND_TRUE, ("no", "yes"), ("0", "1")):
        if sorted(listed := [value.lower() for value in x.values]) == list(pair):
            return replace(x.equals(listed.index(pair[1])), is_null=x.is_null)
    raise mpc.InputError(f"A condition is needed here, and this is a {x.type}. Compare it.")


def floats(x: Series) -> Any:
    """The data of a number or a date, as floats."""
    if x.exact is None:
        return x.data
    unit = x.exact.unit
    whole = cast(
        in_unit(x, Exact(Fraction(1, unit.denominator), x.exact.bound * unit.numerator)), FLOAT
    )
    return whole if unit.denominator == 1 else whole / float(unit.denominator)


def in_unit(x: Series, exact: Exact) -> Any:
    """The data of an exact number in a unit that divides its own."""
    assert x.exact
    return cast(x.data, exact.type) * int(x.exact.unit / exact.unit)


def common_exact(operands: Sequence[Series], *, are_added: bool = False) -> Exact | None:
    """What holds each of them, or their sum."""
    exacts = [each.exact for each in operands if each.exact]
    if len(exacts) < len(operands):
        return None
    numerators, denominators = zip(*(each.unit.as_integer_ratio() for each in exacts), strict=True)
    unit = Fraction(math.gcd(*numerators), math.lcm(*denominators))
    bounds = [int(each.bound * each.unit / unit) for each in exacts]
    return exact_if_small(unit, sum(bounds) if are_added else max(bounds))


def common(*operands: Series) -> list[Series]:
    """The operands in one type, so that their data can be compared or chosen from."""
    types = {each.type for each in operands} - {"null"}
    if types <= {"condition"}:
        return list(map(as_condition, operands))
    if types <= {"category"}:
        return _categories(operands)
    if types <= {"category", "text"}:
        return list(map(_as_text, operands))
    converted = [_as_date(each) if "date" in types else as_number(each) for each in operands]
    exact = common_exact(converted)
    return [
        Series(
            each.type, in_unit(each, exact) if exact else floats(each), each.is_null, exact=exact
        )
        for each in converted
    ]


def _as_date(x: Series) -> Series:
    if x.type == "category" and x.is_constant:
        return date_constant(x.values[x.data])
    if x.type not in ("date", "null"):
        raise mpc.InputError(f"A date is needed here, and this is a {x.type}.")
    return x if x.type == "date" else replace(x, type="date", exact=DAYS)


def _as_text(x: Series) -> Series:
    if x.type == "text":
        return x
    return Series("text", np.array(x.values or ("",), object)[x.data], x.is_null)


def _categories(operands: Sequence[Series]) -> list[Series]:
    """Their values together, in the order in which they first appear."""
    values = tuple(dict.fromkeys(value for each in operands for value in each.values))
    joined = Series("category", 0, values=values)

    def renumbered(x: Series) -> Any:
        index = cast(x.data, joined.secret_type)
        moves = [(i, values.index(v)) for i, v in enumerate(x.values) if values.index(v) != i]
        return functools.reduce(lambda rest, m: np.where(index == m[0], m[1], rest), moves, index)

    return [replace(joined, data=renumbered(each), is_null=each.is_null) for each in operands]


def aligned(x: Series, is_used: Any) -> tuple[Series, Any]:
    """Floats as k·2^exponent, where the largest of those that are used has a k of 53 bits.

    Any other has the k of 0. The exponent is as private or as hidden as the floats.
    """
    data = np.where(is_used, x.data, 0.0)
    exponent = np.maximum(_greatest_exponent(data) - 53, -FRACTION)
    exact = Exact(Fraction(1), 1 << 53)
    whole = np.nan_to_num(cast(np.ldexp(data, -exponent), exact.type))
    return replace(x, data=whole, exact=exact, fetched=None), exponent


def _greatest_exponent(data: Any) -> Any:
    """As `np.frexp` counts it. A circuit compares only the 11 bits that hold it."""
    if not isinstance(data, mpc.Secret):
        return np.frexp(np.max(abs(data)))[1]
    biased = (data.view(mpc.UInt(64)) >> 52).astype(mpc.UInt(11))
    return biased.max().astype(mpc.Int(16)) - 1022
