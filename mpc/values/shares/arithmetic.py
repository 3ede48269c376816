"""The linear arithmetic of shares, which costs nothing."""

import functools
import math
import operator
from collections.abc import Sequence

import numpy as np

from mpc.primitives.rings import Ring
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import broadcast, fingerprint
from mpc.values.interval import Interval
from mpc.values.layout import Axis
from mpc.values.plain import plain, rounded, scaled
from mpc.values.scale import FINE, Scale
from mpc.values.secret.wiring import PUBLIC
from mpc.values.shares.fractions import Fractions
from mpc.values.shares.ranges import confined, may_wrap
from mpc.values.shares.rounding import round_to
from mpc.values.table import call, operation
from mpc.values.validity import bare, elementwise, flags_of, mark
from transport.errors import InputError


def leader(operands: Sequence[object]) -> Shares:
    """The first shares among the operands. The others take their ring."""
    return next(each for each in operands if isinstance(each, Shares))


def shared(like: Shares, value: Value) -> Shares:
    """A hidden operand as shares in the ring of `like`."""
    like._context.admit(value._context)
    if isinstance(value, Secret):
        return value.to_shares(like.modulus)
    assert isinstance(value, Shares)
    if value.modulus != like.modulus:
        raise InputError(
            "Shares with different moduli cannot be combined. Convert one with "
            "x.to_shares(y.modulus)."
        )
    return value


def constant(like: Shares, raw: Array, scale: int) -> Shares:
    """Public integers as shares in the ring of `like`, which stand for `raw` / `scale`."""
    bounds = Interval.of_values(raw)
    if bounds != bounds.within(like._ring):
        raise InputError("A public operand does not fit the modulus. Use a larger one.")
    data = like._ring.reduce(raw[..., None])
    own = data if like._context.backend.is_first else np.zeros_like(data)
    return linear(Shares(like._context, own, like._ring, Scale(scale), bounds, fingerprint(data)))


def aligned(operands: Sequence[object]) -> list[Shares]:
    """The operands, of which some are shares, as shares of one scale."""
    like = leader(operands)
    values = [
        shared(like, each) if isinstance(each, Value) else plain(each, PUBLIC) for each in operands
    ]
    hidden = [each for each in values if isinstance(each, Shares)]
    total = math.lcm(*(each.scale for each in hidden))
    scale = functools.reduce(operator.or_, [each._scale.moved_to(total) for each in hidden])
    for each in values:
        if not isinstance(each, Shares):
            scale = _holding(each, scale)
    if _is_crowded(like._ring, scale, values):
        scale = scale.moved_to(scale.for_result(like._ring))
    return [_at(like, each, scale) for each in values]


def _holding(public: Array, scale: Scale) -> Scale:
    """A scale that is fine enough for public numbers."""
    if scale.total >= FINE or not rounded(public, scale.total, PUBLIC)[1].any():
        return scale
    simple = Fractions.simple(public)
    total = math.lcm(scale.total, simple.scale.total if simple else FINE)
    return scale.moved_to(total)


def _is_crowded(ring: Ring, scale: Scale, values: Sequence[Shares | Array]) -> bool:
    """Whether bringing values to `scale` makes integers that might wrap."""
    if not scale.is_too_fine(ring):
        return False
    bounds, grows = Interval(0, 0), False
    for each in values:
        if isinstance(each, Shares):
            factor = scale.total // each.scale
            bounds, grows = bounds + each._bounds * Interval(factor, factor), grows or factor > 1
        elif each.any():
            most = math.ceil(abs(each).max()) * scale.total
            bounds, grows = bounds + Interval(-most, most), True
    return grows and bounds != bounds.within(ring)


def _at(like: Shares, value: Shares | Array, scale: Scale) -> Shares:
    if isinstance(value, Shares):
        is_exact = scale.total % value.scale == 0
        return refined(value, scale.total) if is_exact else round_to(value, scale.total)
    return constant(like, scaled(value, scale.total, True, PUBLIC, ""), scale.total)


def refined(x: Shares, scale: int) -> Shares:
    """The same values at a multiple of their scale."""
    if scale == x.scale:
        return x
    return times_integers(x, np.array(scale // x.scale, object), x._scale.moved_to(scale))


def linear(result: Shares, *operands: Shares) -> Shares:
    """The `result` of a step that each party takes on its own shares, with the operands' flags."""
    result._has_own_addends = all(each._has_own_addends for each in operands)
    return mark(result, *flags_of(operands))


@elementwise
def times_integers(x: Shares, factors: Array, scale: Scale) -> Shares:
    """The shared integers times public ones, as shares of `scale`."""
    broadcast(x.shape, factors.shape)
    elements, bounds = x._ring.reduce(factors[..., None]), Interval.of_values(factors)
    if bounds | Interval(-1, 1) != Interval(-1, 1):
        x = confined("*", x, bounds, scale=scale.total)
    product = x._new(
        x._data * elements, x._bounds * bounds, "*", elements, scale.total, scale=scale
    )
    return linear(overflow.checked("*", product, operator.mul, x, factors), x)


@elementwise
def difference(x: Shares, y: Shares) -> Shares:
    """x − y for aligned shares. It may wrap, which the caller allows for."""
    broadcast(x.shape, y.shape)
    bounds = x._bounds + -y._bounds
    return x._new(x._data - y._data, bounds, "-", y._fingerprint, scale=x._scale | y._scale)


def _terms(name: str, a: object, b: object) -> list[Shares]:
    """Aligned shares whose sum or difference does not wrap."""
    x, y = aligned([a, b])
    bounds = x._bounds + (y._bounds if name == "+" else -y._bounds)
    if may_wrap(x._context, x._ring, bounds, x.scale):
        return [confined(name, each, Interval(2, 2)) for each in (x, y)]
    return [x, y]


@operation("add", "shares")
@elementwise
def add(a: object, b: object) -> Shares:
    x, y = _terms("+", a, b)
    broadcast(x.shape, y.shape)
    bounds = x._bounds + y._bounds
    total = x._new(x._data + y._data, bounds, "+", y._fingerprint, scale=x._scale | y._scale)
    return linear(overflow.checked("+", total, operator.add, x, y), x, y)


@operation("subtract", "shares")
@elementwise
def subtract(a: object, b: object) -> Shares:
    x, y = _terms("-", a, b)
    return linear(overflow.checked("-", difference(bare(x), bare(y)), operator.sub, x, y), x, y)


@operation("negative", "shares")
@elementwise
def negative(x: Shares) -> Shares:
    negated = x._new(-x._data, -x._bounds, "negate")
    return linear(overflow.checked("negate", negated, operator.neg, x), x)


@elementwise
def over(x: Shares, divisor: int) -> Shares:
    """Exact division by a public positive integer: only the scale changes."""
    return linear(x._new(x._data, x._bounds, "/", divisor, scale=x._scale.divided(divisor)), x)


@operation("sum", "shares")
def total(x: Shares, axis: Axis = None, *, keepdims: bool = False) -> Shares:
    def add_rows(rows: Shares) -> Shares:
        data = rows._data.sum(axis=0, dtype=rows._data.dtype)
        sums = rows._new(data, rows._bounds * Interval(len(rows), len(rows)), "sum")
        return linear(overflow.checked("sum", sums, functools.partial(np.sum, axis=1), rows), rows)

    count = math.prod(x.shape[i] for i in x._axes(axis))
    return confined("sum", x, Interval(count, count))._reduce(add_rows, axis, keepdims)


@operation("mean", "shares")
def mean(x: Shares, axis: Axis = None, *, keepdims: bool = False) -> Shares:
    if not (count := math.prod(x.shape[i] for i in x._axes(axis))):
        raise InputError("An empty array has no mean.")
    return over(total(x, axis, keepdims=keepdims), count)


@operation("cumsum", "shares")
def cumsum(x: Shares, axis: int | None = None) -> Shares:
    x = x.ravel() if axis is None else x
    [along] = x._axes(axis)
    x = confined("cumsum", x, Interval(0, x.shape[along]))
    if x._invalid is not None:
        with overflow.unless_invalid([x._invalid]):
            return mark(
                cumsum(bare(x), along), call("logical_or.accumulate", call("isnan", x), along)
            )
    data = x._data.cumsum(axis=along, dtype=x._data.dtype)
    totals = x._new(data, x._bounds * Interval(1, max(1, x.shape[along])), "cumsum", along)
    overflow.checked("cumsum", totals, functools.partial(np.cumsum, axis=along + 1), x)
    return linear(totals, x)
