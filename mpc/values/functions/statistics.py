"""Variances and quantiles. They are computed on exact integers, and rounded once at the end."""

import math
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Shares, Value
from mpc.values.functions.reals import fraction_for
from mpc.values.interval import Interval
from mpc.values.layout import Axis
from mpc.values.plain import exactly, plain, whole
from mpc.values.secret.arithmetic import sqrt
from mpc.values.secret.exact import integers, ratio, widened
from mpc.values.secret.wiring import float_type
from mpc.values.shares.conversions import bounds_of, ring_for
from mpc.values.table import call, kind_of, operation
from mpc.values.types import Fixed, Int
from mpc.values.validity import mark
from transport.errors import InputError


def _described(x: Value) -> tuple[Interval, int]:
    """The bounds of the raw integers, and their scale."""
    if isinstance(x, Shares):
        return x._bounds, x.scale
    assert isinstance(x, Secret)
    return bounds_of(x.type), 1 << x.type.fraction


def _variance(rows: Value, ddof: int) -> Secret:
    """(n·Σx² − (Σx)²) / (n·(n − ddof)), with the sums on shares in a ring that holds them."""
    n, (bounds, scale) = len(rows), _described(rows)
    if n <= whole(ddof, "ddof", 0):
        raise InputError(f"A variance with ddof={ddof} needs more than {n} values.")
    largest = max(-bounds.low, bounds.high, 1)
    needed = Interval(-2 * (n * largest) ** 2, 2 * (n * largest) ** 2)
    if isinstance(rows, Shares) and needed == needed.within(rows._ring):
        x = rows.raw
        squares = x * x
    else:
        raw = integers(rows)[0]
        x = raw.to_shares(ring_for(needed).modulus)
        squares = x * raw
    total, most = x.sum(0), (n * (bounds.high - bounds.low)) ** 2 // 4
    numerator = (squares.sum(0) * n - total * total).narrow(most.bit_length() + 1).to_secret()
    denominator, fraction = n * (n - ddof) * scale**2, 2 * fraction_for(scale)
    if kind_of(rows) == "integer":
        return numerator / float(denominator)
    result = Fixed((most // denominator + 1).bit_length() + 1 + fraction, fraction)
    return ratio(numerator, denominator, result)


@operation("var")
def var(a: Value, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Secret:
    return _widened_like_a_sum(a._reduce(lambda rows: _variance(rows, ddof), axis, keepdims))


@operation("std")
def std(a: Value, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Secret:
    """The raw integer of the root is the root of the variance's, at half the fraction bits."""
    variance = a._reduce(lambda rows: _variance(rows, ddof), axis, keepdims)
    t = variance.type
    root = sqrt(variance.view(Fixed(t.bits, 0)))
    return _widened_like_a_sum(root.view(Fixed(t.bits, t.fraction // 2)), t.bits // 2 + 2)


def _widened_like_a_sum(x: Secret, needed: int | None = None) -> Secret:
    """With the `needed` bits, and at least the 32 before the point that a sum of integers has."""
    if kind_of(x) == "float":
        return x
    fraction = x.type.fraction
    with x._context.unchecked():
        return x.astype(Fixed(max(needed or x.type.bits, 32 + fraction), fraction))


def _positions(count: int, q: object, method: str, whole_range: int) -> Any:
    """Where quantiles lie among the sorted values: they are those of 0, 1, …, count − 1."""
    if not count:
        raise InputError("An empty array has no median or quantile.")
    if isinstance(q, Value):
        raise InputError("`q` must be public. For a secret rank, use np.sort(x)[rank].")
    try:
        parts = plain(q, "`q`").astype(float) / whole_range
        return np.asarray(np.quantile(np.arange(count), parts, method=method), float)  # type: ignore[call-overload]
    except ValueError as error:
        raise InputError(f"`q` goes from 0 to {whole_range}. NumPy says: {error}.") from None


def _interpolated(ordered: Value, positions: Any) -> Any:
    """The rows at fractional positions. Shares get the least finer scale that is good enough."""
    if kind_of(ordered) in ("float", "integer"):
        return _interpolated_floats(ordered, positions)
    bounds, scale = _described(ordered)
    below = np.floor(positions).astype(np.int64)
    parts = [exactly(each) for each in positions - below]
    finer = 1 << max(1, fraction_for(scale) + 1 - scale.bit_length())
    unit = min(math.lcm(*(each.denominator for each in parts)), finer << bounds.bits + 1)
    weights = np.array([round(each * unit) for each in parts], object)[:, None]
    ends = integers(ordered[np.stack([below, np.ceil(positions).astype(np.int64)])])[0]
    low, high = widened(ends, unit.bit_length() + 1)
    exact = low * unit + (high - low) * weights
    if isinstance(ordered, Shares):
        finer = min(finer, unit)
        bounds *= Interval(finer, finer)
        raw = ratio(exact, unit // finer, Int(bounds.bits))
        shares, moved = raw.to_shares(ordered.modulus), ordered._scale.moved_to(scale * finer)
        return mark(shares._new(shares._data, bounds, moved.total, scale=moved), shares._invalid)
    fraction = (scale * finer).bit_length() - 1
    result = Fixed(bounds.bits + finer.bit_length() - 1, fraction)
    return _widened_like_a_sum(ratio(exact, unit * scale, result))


def _interpolated_floats(ordered: Any, positions: Any) -> Any:
    """From the nearer neighbour, as in NumPy. A NaN is sorted last, and makes every result NaN."""
    below, above = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    type_ = float_type([ordered])
    low, high = (ordered[rows].astype(type_) for rows in (below, above))
    part = (positions - below).astype(type_.dtype)[:, None]
    between = np.where(part < 0.5, low, high) + (high - low) * np.where(part < 0.5, part, part - 1)
    return np.where(np.isnan(ordered[-1]), np.nan, np.where(part == 0, low, between))


def _quantile(a: Any, q: object, axis: Axis, method: str, keepdims: bool, whole_range: int) -> Any:
    if not isinstance(a, Value):
        raise InputError("`q` must be public. For a secret rank, use mpc.lookup(sorted, rank).")
    rows, shape = a._as_rows(axis, keepdims)
    positions = _positions(len(rows), q, method, whole_range)
    result = _interpolated(call("sort", rows, 0), positions.ravel())
    return result.reshape((*positions.shape, *shape))


@operation("quantile")
def quantile(
    a: Value, q: object, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    return _quantile(a, q, axis, method, keepdims, 1)


@operation("percentile")
def percentile(
    a: Value, q: object, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    return _quantile(a, q, axis, method, keepdims, 100)


@operation("median")
def median(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return quantile(a, 0.5, axis, keepdims=keepdims)
