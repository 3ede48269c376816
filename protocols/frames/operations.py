"""SQL's operations, with its rules for NULL. One code serves values in the clear and secret ones.

Nobody can be told of an error in a secret value, so whatever is no finite number is NULL.
"""

import functools
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

import mpc
from protocols.frames.coercion import (
    as_condition,
    as_number,
    common,
    common_exact,
    exact_if_small,
    floats,
    in_unit,
    number_constant,
    text_constant,
)
from protocols.frames.series import Exact, Series, cast, condition
from protocols.tables.text import listing, number_text, quoted

_HIGHEST_POWER = 16


def negate(x: Series) -> Series:
    x = as_number(x)
    return replace(x, data=-x.data, values=())


def absolute(x: Series) -> Series:
    x = as_number(x)
    return replace(x, data=abs(x.data), values=())


def add(a: Series, b: Series) -> Series:
    """A date and a whole number of days give a date."""
    if a.type == b.type == "date":
        raise mpc.InputError("Two dates cannot be added.")
    total = _combined(operator.add, a, b)
    return _date(total) if "date" in (a.type, b.type) else total


def subtract(a: Series, b: Series) -> Series:
    """Two dates give the days between them."""
    if b.type == "date" or (a.type, b.type) == ("date", "category"):
        return _combined(operator.sub, *common(a, b))
    difference = _combined(operator.sub, a, b)
    return _date(difference) if a.type == "date" else difference


def _combined(combine: Callable[[Any, Any], Any], *operands: Series) -> Series:
    a, b = (each if each.type == "date" else as_number(each) for each in operands)
    if exact := common_exact([a, b], are_added=True):
        data = combine(in_unit(a, exact), in_unit(b, exact))
        return Series("number", data, a.is_null | b.is_null, exact=exact)
    return _finite(combine(floats(a), floats(b)), a, b)


def _date(days: Series) -> Series:
    """A part of a day is dropped."""
    return replace(floor(days), type="date")


def multiply(a: Series, b: Series) -> Series:
    a, b = as_number(a), as_number(b)
    x, y = a.exact, b.exact
    if x and y and (exact := exact_if_small(x.unit * y.unit, x.bound * y.bound)):
        data = cast(a.data, exact.type) * cast(b.data, exact.type)
        return Series("number", data, a.is_null | b.is_null, exact=exact)
    return _finite(floats(a) * floats(b), a, b)


def divide(a: Series, b: Series) -> Series:
    """An exact number over a constant stays exact, and costs nothing."""
    a, b = as_number(a), as_number(b)
    x, y = a.exact, b.exact if b.is_constant and b.data and not b.is_null else None
    if x and y and (exact := exact_if_small(x.unit / y.unit / abs(int(b.data)), x.bound)):
        return Series("number", a.data if b.data > 0 else -a.data, a.is_null, exact=exact)
    return _finite(floats(a) / floats(b), a, b)


def power(x: Series, exponent: Series) -> Series:
    count = float(as_number(exponent).numbers()) if exponent.is_constant else 0
    if count not in range(1, _HIGHEST_POWER + 1):
        raise mpc.InputError(f"An exponent must be a whole number from 1 to {_HIGHEST_POWER}.")
    result = x = as_number(x)
    for _ in range(int(count) - 1):
        result = multiply(result, x)
    return result


def floor(x: Series) -> Series:
    x = as_number(x)
    if x.exact is None:
        return Series("number", np.floor(x.data), x.is_null)
    unit, bound = x.exact
    whole = in_unit(
        x, Exact(Fraction(1, unit.denominator), max(bound * unit.numerator, unit.denominator))
    )
    exact = Exact(Fraction(1), int(bound * unit) + 1)
    return Series("number", cast(whole // unit.denominator, exact.type), x.is_null, exact=exact)


def of_floats(function: Callable[[Any], Any]) -> Callable[[Series], Series]:
    """The operation of a NumPy function, such as `np.log`."""
    return lambda x: _finite(function(floats(as_number(x))), x)


def _finite(data: Any, first: Series, second: Series | None = None) -> Series:
    is_null = first.is_null | (second or first).is_null
    return Series("number", data, is_null | ~np.isfinite(data))


def compare(test: Callable[[Any, Any], Any], a: Series, b: Series) -> Series:
    """`test` is one of `operator.eq`, `operator.lt` and so on."""
    a, b = _as_listed(a, b), _as_listed(b, a)
    a, b = common(a, b)
    if a.type == "category" and test not in (operator.eq, operator.ne):
        raise mpc.InputError("A category has no order. List the values that you mean, with IN.")
    x, y = (cast(each.data, mpc.UInt(1)) if a.type == "condition" else each.data for each in (a, b))
    is_null = a.is_null | b.is_null
    return condition(test(x, y) & ~is_null, is_null)


def _as_listed(constant: Series, column: Series) -> Series:
    """A constant that is compared with a category must be one of its values."""
    if column.type != "category" or column.is_constant or not constant.is_constant:
        return constant
    if constant.type == "number":
        constant = text_constant(number_text(float(constant.numbers())))
    if (
        constant.type == "category"
        and (text := constant.values[constant.data]) not in column.values
    ):
        raise mpc.InputError(f"{quoted(text)} is not among the values {listing(column.values)}.")
    return constant


def like(x: Series, pattern: Series, *, ignores_case: bool = False) -> Series:
    """In the pattern, % stands for any text, and _ for any one character."""
    if x.type not in ("text", "category") or not pattern.is_constant or pattern.type != "category":
        raise mpc.InputError("LIKE takes a text or a category, and a pattern in single quotes.")
    # Each part is matched at its first place, and never again: the time stays linear.
    first, *others = (
        ".".join(map(re.escape, part.split("_"))) for part in pattern.values[0].split("%")
    )
    middle = "".join(f"(?>.*?{part})" for part in others[:-1])
    regex = re.compile(
        first + middle + "".join(f".*{part}" for part in others[-1:]), re.S | re.I * ignores_case
    )
    if x.type == "text":
        texts, index = np.unique(x.data.astype(str), return_inverse=True)
        holds = np.array([bool(regex.fullmatch(text)) for text in texts])[index]
    else:
        matches = (x.data == i for i, value in enumerate(x.values) if regex.fullmatch(value))
        holds = functools.reduce(operator.or_, matches, x.data != x.data)
    return condition(holds & ~x.is_null, x.is_null)


def logical_not(x: Series) -> Series:
    x = as_condition(x)
    return condition(~(x.data | x.is_null), x.is_null)


def logical_and(a: Series, b: Series) -> Series:
    """False if either is false, and else NULL if either is NULL."""
    a, b = as_condition(a), as_condition(b)
    holds = a.data & b.data
    if not (a.is_nullable or b.is_nullable):
        return condition(holds)
    return condition(holds, holds ^ ((a.data | a.is_null) & (b.data | b.is_null)))


def logical_or(a: Series, b: Series) -> Series:
    return logical_not(logical_and(logical_not(a), logical_not(b)))


def is_true(x: Series) -> Series:
    """The same condition, with false for NULL."""
    return condition(as_condition(x).data)


def is_null(x: Series) -> Series:
    return condition(x.is_null)


def choose(test: Series, a: Series, b: Series) -> Series:
    """`a` where `test` is true, and `b` where it is false or NULL."""
    chosen = _chosen(as_condition(test).data, *common(a, b))
    if chosen.type != "number":
        return chosen
    listed = [_listed_numbers(each) for each in (a, b) if each.type != "null"]
    numbers = sorted(set().union(*listed))
    return (
        replace(chosen, values=tuple(map(number_text, numbers)))
        if all(listed) and len(numbers) == 2
        else chosen
    )


def _listed_numbers(x: Series) -> set[float]:
    """All that it can be, if that is public."""
    if x.type == "condition":
        return {0.0, 1.0}
    return {float(x.numbers())} if x.is_constant else set(map(float, x.values))


def coalesce(a: Series, b: Series) -> Series:
    a, b = common(a, b)
    return replace(_chosen(~a.is_null, a, b), is_null=_both_null(a, b))


def extreme(is_before: Callable[[Any, Any], Any], a: Series, b: Series) -> Series:
    """The least with `operator.lt`, or the greatest with `operator.gt`. NULL is left out."""
    a, b = common(a, b)
    takes_first = compare(is_before, a, b).data | b.is_null
    return replace(_chosen(takes_first, a, b), is_null=_both_null(a, b))


def _both_null(a: Series, b: Series) -> Any:
    return a.is_null & b.is_null if a.is_nullable and b.is_nullable else np.False_


def _chosen(takes_first: Any, a: Series, b: Series) -> Series:
    data = np.where(takes_first, a.data, b.data)[()]
    is_null = np.False_
    if a.is_nullable or b.is_nullable:
        is_null = np.where(takes_first, a.is_null, b.is_null)[()]
    narrowed = data.astype(a.secret_type) if isinstance(data, mpc.Secret) else data
    return replace(a, data=narrowed, is_null=is_null)


def is_positive(x: Series) -> Series:
    return compare(operator.gt, as_number(x), number_constant("0"))


def is_not_negative(x: Series) -> Series:
    return compare(operator.ge, as_number(x), number_constant("0"))
