"""Reductions with `where=`, and those that skip NaN. The mask may be secret."""

import functools
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Value
from mpc.values.functions.logic import as_array, as_bits
from mpc.values.layout import Axis
from mpc.values.table import operation
from transport.errors import InputError

_NEUTRAL = {"sum": 0, "prod": 1, "any": False, "all": True}


def _mask(a: Any, where: Any) -> Any:
    return np.broadcast_to(as_bits(where), np.shape(a))


def _with_neutral(
    name: str, a: Any, axis: Axis = None, *, where: Any = True, keepdims: bool = False
) -> Any:
    filled = np.where(_mask(a, where), a, _NEUTRAL[name])
    return getattr(np, name)(filled, axis, keepdims=keepdims)


def _extreme(
    name: str,
    a: Any,
    axis: Axis = None,
    *,
    where: Any = True,
    initial: Any = None,
    keepdims: bool = False,
) -> Any:
    if initial is None:
        raise InputError(f"With where=, np.{name} needs initial=, as in NumPy.")
    best = getattr(np, name)(np.where(_mask(a, where), a, initial), axis, keepdims=keepdims)
    return getattr(np, f"{name}imum")(best, initial)


def _as_quotient(total: Any, count: Any) -> Any:
    """With no term it is NaN, or invalid."""
    if isinstance(total, Secret) and not isinstance(count, Value):
        count = count.astype(total.dtype if total.dtype.kind == "f" else float)
    elif isinstance(total, Secret) and total.dtype == np.float32:
        count = count.astype(total.type)
    return total / count


@operation("mean where")
def mean(a: Any, axis: Axis = None, *, where: Any, keepdims: bool = False) -> Any:
    mask = _mask(a, where)
    total = _with_neutral("sum", a, axis, where=mask, keepdims=keepdims)
    return _as_quotient(total, mask.sum(axis, keepdims=keepdims))


@operation("var where")
def var(a: Any, axis: Axis = None, *, where: Any, ddof: int = 0, keepdims: bool = False) -> Any:
    mask = _mask(a, where)
    gaps = np.where(mask, as_array(a) - mean(a, axis, where=mask, keepdims=True), 0)
    freedom = np.maximum(mask.sum(axis, keepdims=keepdims) - ddof, 0)
    return _as_quotient(np.square(gaps).sum(axis, keepdims=keepdims), freedom)


@operation("std where")
def std(a: Any, axis: Axis = None, *, where: Any, ddof: int = 0, keepdims: bool = False) -> Any:
    return np.sqrt(var(a, axis, where=where, ddof=ddof, keepdims=keepdims))


@operation("add.reduce where")
def _sum_of_public(a: Any, axis: Axis = 0, *, where: Any, keepdims: bool = False) -> Any:
    """What NumPy makes of np.sum, where only the mask is secret."""
    return _with_neutral("sum", a, axis, where=where, keepdims=keepdims)


def _skipping_nan(name: str, a: Value, axis: Axis = None, **options: Any) -> Any:
    return getattr(np, name)(a, axis, where=~np.isnan(a), **options)


for _name in _NEUTRAL:
    operation(f"{_name} where")(functools.partial(_with_neutral, _name))
for _name in ("min", "max"):
    operation(f"{_name} where")(functools.partial(_extreme, _name))
for _name in ("sum", "mean", "var", "std"):
    operation(f"nan{_name}")(functools.partial(_skipping_nan, _name))
