"""Comparing shares with shares, secret arrays and public numbers. The result is a secret bit."""

import math
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Shares, Value
from mpc.values.interval import Interval
from mpc.values.plain import rounded
from mpc.values.secret.arithmetic import select, truth
from mpc.values.shares.arithmetic import aligned, constant, difference, leader
from mpc.values.shares.conversions import bounds_of
from mpc.values.table import operation
from mpc.values.types import Bit, Int
from mpc.values.validity import elementwise


@elementwise
def _is_negative(x: Shares) -> Secret:
    made = x._context.begin("compare", x._fingerprint)
    wires = x._context.backend.sign(x._ring, x._data.reshape(-1), x.bits)
    return Secret(x._context, wires.reshape(*x.shape, 1), Bit, made)


def _comparable(a: Any, b: Any, towards: int) -> tuple[Secret, Secret] | tuple[Shares, Shares]:
    """The operands as shares of one scale, or as secret integers if the ring is too small for that.

    A public number between two steps becomes the next one up or down, as `towards` says for b.
    Beside fixed point it is rounded as an input would be, so shares of 0.1 are not above 0.1.
    """
    like = leader([a, b])
    other = b if a is like else a
    if isinstance(other, Secret):
        scale = math.lcm(like.scale, 1 << other.type.fraction)
        factors = [scale // like.scale, scale >> other.type.fraction]
        bounds = bounds_of(other.type) * Interval(factors[1], factors[1])
        if bounds != bounds.within(like._ring):
            raw = [like.raw.to_secret(), _as_integer(other)]
            x, y = (_times(*each) for each in zip(raw, factors, strict=True))
            return (x, y) if a is like else (y, x)
    elif not isinstance(other, Value):
        raw_, shortfall = rounded(other, like.scale, "A public operand")
        if shortfall.any() and not like._scale.is_fixed_point:
            towards = towards if a is like else -towards
            raw_ = raw_.astype(object) + np.where(shortfall == towards, towards, 0)
        bounds = Interval.of_values(raw_ := np.asarray(raw_))
        if bounds == bounds.within(like._ring):
            public = constant(like, raw_, like.scale)
            return (like, public) if a is like else (public, like)
    first, second = aligned([a, b])
    return first, second


def _as_integer(x: Secret) -> Secret:
    return x.view(Int(x.type.bits)) if x.type.signed else x


def _times(x: Secret, factor: int) -> Secret:
    product: Secret = x.astype(Int(x.type.bits + factor.bit_length() + 1)) * factor
    return product


@operation("less", "shares")
@elementwise
def less(a: object, b: object) -> Secret:
    x, y = _comparable(a, b, 1)
    if isinstance(x, Secret):
        return x < y
    assert isinstance(y, Shares)
    is_below, bounds = _is_negative(difference(x, y)), x._bounds + -y._bounds
    if bounds == bounds.within(x._ring):
        return is_below
    # The difference can wrap, but only where the signs differ.
    x_sign = _is_negative(x)
    return select(x_sign ^ _is_negative(y), x_sign, is_below)


@operation("not_equal", "shares")
@elementwise
def not_equal(a: object, b: object) -> Secret:
    x, y = _comparable(a, b, 0)
    if isinstance(x, Secret):
        return x != y
    assert isinstance(y, Shares)
    differs = truth(difference(x, y).raw.to_secret())
    like = leader([a, b])
    other = b if a is like else a
    if isinstance(other, Value) or like._scale.is_fixed_point:
        return differs
    is_between = rounded(other, like.scale, "A public operand")[1] != 0
    either: Secret = differs | is_between if is_between.any() else differs
    return either


operation("greater", "shares")(lambda a, b: less(b, a))
operation("less_equal", "shares")(lambda a, b: ~less(b, a))
operation("greater_equal", "shares")(lambda a, b: ~less(a, b))
operation("equal", "shares")(lambda a, b: ~not_equal(a, b))
