"""Choosing between two values without showing which."""

import math
import numbers
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import broadcast
from mpc.values.functions.shapes import alike, leader
from mpc.values.interval import Interval
from mpc.values.joining import join
from mpc.values.operands import compares_operands
from mpc.values.plain import plain
from mpc.values.secret import arithmetic, wiring
from mpc.values.shares import products
from mpc.values.table import kind_of, operation
from mpc.values.types import Bit
from mpc.values.validity import bare, elementwise
from transport.errors import InputError


def choose(condition: Secret, if_true: object, if_false: object) -> Any:
    """`where` for a secret condition."""
    if {kind_of(if_true), kind_of(if_false)} & {"shares", "float"} == {"shares"}:
        return products.select(condition, if_true, if_false)
    return arithmetic.select(condition, if_true, if_false)


@compares_operands
def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` where the condition holds and `if_false` elsewhere, without showing which."""
    if isinstance(condition, Shares):
        condition = condition != 0
    if isinstance(condition, Secret):
        return choose(condition, if_true, if_false)
    options = alike(leader([if_true, if_false], "where"), [if_false, if_true])
    mask = plain(condition, "A public condition") != 0
    shape = broadcast(mask.shape, *(each._data.shape[:-1] for each in options))
    if not shape:
        return options[bool(mask)]
    flat = join([each.broadcast_to(shape).ravel() for each in options])
    places = np.arange(flat.size // 2).reshape(shape)
    return flat[places + mask * places.size]


def _or_nan(condition: Any, x: Any) -> Any:
    """NaN compares false, and yet is the minimum and the maximum of any numbers."""
    if wiring.is_float(x):
        return condition | np.isnan(x)
    if wiring.is_public_float(x) and (is_nan := np.not_equal(x, x).astype(bool)).any():
        return condition | is_nan
    return condition


def _bounded(result: Any, a: Any, b: Any, pick: Callable[..., int]) -> Any:
    """A minimum or maximum with its bounds, so that a clipped value needs no further checks."""
    if kind_of(result) not in ("secret", "integer") or not result._context.is_checked:
        return result
    x, y = (
        each._bounds.shifted(result.type.fraction - each.type.fraction)
        if isinstance(each, Secret)
        else wiring.public(each, result.type)._bounds
        for each in (a, b)
    )
    return result._with_bounds(Interval(pick(x.low, y.low), pick(x.high, y.high)))


@operation("minimum")
@elementwise
def minimum(a: Any, b: Any) -> Any:
    return _bounded(where(_or_nan(b < a, b), b, a), a, b, min)


@operation("maximum")
@elementwise
def maximum(a: Any, b: Any) -> Any:
    return _bounded(where(_or_nan(b > a, b), b, a), a, b, max)


operation("fmin")(minimum)
operation("fmax")(maximum)


@operation("isnan")
def isnan(x: Value) -> Secret:
    """Which elements are invalid."""
    flags = wiring.constant(x._context, False, Bit) if x._invalid is None else x._invalid
    shape = x._data.shape[:-1]
    return flags if flags._data.shape[:-1] == shape else flags.broadcast_to(shape)


operation("isfinite")(lambda x: ~isnan(x))
operation("isinf")(lambda x: isnan(bare(x)))


@operation("nan_to_num")
def nan_to_num(x: Value, *, nan: Any = 0, posinf: Any = None, neginf: Any = None) -> Any:
    """`nan` in place of each invalid element. No element is infinite."""
    return x if x._invalid is None else choose(x._invalid, nan, bare(x))


@operation("where")
def _numpy_where(condition: Any, *options: Any) -> Any:
    if len(options) != 2:
        raise InputError(
            "np.where needs both options on secret values, as in np.where(mask, x, 0). The length "
            "of a list of places would give the mask away."
        )
    is_number = [np.asarray(e).dtype.kind in "iu" for e in options if not isinstance(e, Value)]
    if any(is_number):  # Beside a number, bits count.
        options = tuple(map(wiring.counted, options))
    return where(condition, *options)


@operation("select")
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    """Public choices take the type of the secret ones, or else one that holds them all."""
    if len(condlist) != len(choicelist):
        raise InputError("np.select needs as many choices as conditions.")
    choices = [*choicelist, default]
    if not any(isinstance(each, Value) for each in choices):
        context = leader(condlist, "select")._context
        choices = wiring.alike(context, choices, arithmetic.fitting(choices))
    *choices, result = alike(leader(choices, "select"), choices)
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):
        result = where(condition, choice, result)
    return result


def _can_bind(x: Any, bound: Any, side: int) -> bool:
    """Whether a lower (−1) or upper (1) bound can change any value."""
    if not isinstance(bound, numbers.Real):
        return bound is not None
    if not isinstance(x, Secret) or wiring.is_float(x):
        return bool(bound != side * math.inf)
    end = Fraction(x.type.highest if side > 0 else x.type.lowest, 1 << x.type.fraction)
    given: Any = bound.item() if isinstance(bound, np.generic) else bound
    return not side * given > side * end


@operation("clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise InputError("Give each bound of clip once: by its place, or as `min` or `max`.")
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    raised = np.maximum(a, low) if _can_bind(a, low, -1) else a
    return np.minimum(raised, high) if _can_bind(raised, high, 1) else raised
