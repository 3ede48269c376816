"""Arithmetic on secret arrays that takes the bits it needs, where the operators would wrap."""

import math

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.values import overflow
from mpc.values.arrays import Secret, Value
from mpc.values.types import Bit, Fixed, Float, Int, Type, UInt
from mpc.values.validity import elementwise


def resized(t: Type, bits: int) -> Type:
    if isinstance(t, Fixed):
        return Fixed(bits, t.fraction)
    return Int(bits) if t.signed else UInt(bits)


def total_type(t: Type, count: int) -> Type:
    """Holds any sum of `count` values. As in NumPy, a count of bits is signed."""
    bits = t.bits + max(0, count - 1).bit_length()
    if t == Bit:
        return Int(max(32, bits + 1))
    return resized(t, bits if isinstance(t, Fixed) else max(32, bits))


def roomy(x: Secret) -> Secret:
    """An integer result in at least 32 bits, as a sum has, so that the next operator has room."""
    return x if isinstance(x.type, Float) else x.astype(total_type(x.type, 1))


def widened(x: Secret, bits: int) -> Secret:
    """The same values with a sign, in a type whose range is 2^`bits` times as large."""
    t = x.type
    return x.astype(resized(t, t.bits + bits) if t.signed else Int(t.bits + bits + 1))


def integers(x: Value) -> tuple[Secret, int]:
    """Secret integers and a public scale, whose quotients are the values of `x`."""
    if isinstance(x, Secret):
        assert not isinstance(x.type, Float)
        return x.view(Int(x.type.bits)) if x.type.signed else x, 1 << x.type.fraction
    return x.raw.to_secret(), x.scale  # type: ignore[attr-defined]


def floor_divided(x: Secret, divisor: int) -> Secret:
    """Integers divided by a public positive one of any size."""
    if divisor.bit_count() == 1:
        return x >> divisor.bit_length() - 1
    return widened(x, max(0, divisor.bit_length() + 1 - x.type.bits)) // divisor


def ratio(numerator: Secret, denominator: int, type_: Type) -> Secret:
    """The nearest values of a signed type, which must hold them. A tie goes up."""
    common = math.gcd(1 << type_.fraction, denominator)
    shift, divisor = type_.fraction + 1 - common.bit_length(), denominator // common
    room = shift + 1 + max(0, divisor.bit_length() - numerator.type.bits)
    quotient = floor_divided((widened(numerator, room) << shift) + divisor // 2, divisor)
    return quotient.astype(Int(type_.bits)).view(type_)


@elementwise
def product(x: Secret, y: Secret, limit: Type | None = None) -> Secret:
    """x·y in a type that holds it. With a `limit`, it has no more bits than that on either side of
    the point: it is rounded down, and beyond that integers wrap and fixed point is invalid."""
    if x.type == y.type == Bit:
        return x & y
    if x.type.signed != y.type.signed:
        x, y = widened(x, 0), widened(y, 0)
    exact = x.type.fraction + y.type.fraction
    whole, fraction = x.type.bits + y.type.bits - exact, exact
    if limit:
        whole, fraction = min(whole, limit.bits - limit.fraction), min(exact, limit.fraction)
    is_fixed = isinstance(x.type, Fixed) or isinstance(y.type, Fixed)
    if is_fixed and x._context.is_checked and whole < x.type.bits + y.type.bits - exact:
        return product(x, y).astype(Fixed(whole + fraction, fraction))
    t = Fixed(whole + fraction, fraction) if is_fixed else resized(x.type, whole)
    x._context.admit(y._context)
    dropped = exact - fraction
    [out] = x._context.apply("product", _product, [x._operand(), y._operand()], t, dropped)
    result = Secret(x._context, out.data, t, out.fingerprint)
    result._with_bounds((x._bounds * y._bounds).shifted(-dropped))
    return overflow.checked("product", result, lambda a, b: a * b >> dropped, x, y)


def _product(c: Builder, x: Word, y: Word, t: Type, dropped: int) -> list[Word]:
    return [ints.multiply(c, x, y, t.bits + dropped, t.signed)[dropped:]]
