"""`/`, `//` and `%` on shares. A public divisor is cheap, and a hidden one takes a circuit."""

from fractions import Fraction
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values.arrays import Shares, Value
from mpc.values.plain import exactly, plain
from mpc.values.scale import Scale
from mpc.values.shares.arithmetic import aligned, over
from mpc.values.shares.conversions import within_ring
from mpc.values.shares.fractions import Fractions
from mpc.values.shares.rounding import quotient
from mpc.values.table import operation
from mpc.values.types import Int
from mpc.values.validity import bare, elementwise, mark
from transport.errors import InputError

_MANY_FOR_ONE = 8
"""From so many dividends for each divisor on, its reciprocal is worth computing."""
_NARROW = 32
"""Up to so many bits of both together, a division takes few gates."""


def _divisors(value: object) -> Array:
    divisors = plain(value, "A public divisor")
    if not divisors.all():
        raise InputError("A public divisor is zero.")
    return divisors


@operation("divide", "shares")
@elementwise
def divide(x: Any, y: object) -> Shares:
    if isinstance(y, Value):
        return _by_circuit(x, y, has_fraction=True)
    divisors = _divisors(y)
    if not divisors.ndim and isinstance(divisors.item(), int) and divisors > 0:
        return over(x, int(divisors))
    product: Shares = x * np.frompyfunc(lambda each: 1 / exactly(each), 1, 1)(divisors)
    return product


@operation("floor_divide", "shares")
@elementwise
def floor_divide(x: Any, y: object) -> Shares:
    """Exact, as whole numbers."""
    if isinstance(y, Value):
        return _by_circuit(x, y, has_fraction=False)
    divisors = _divisors(y)
    if simple := Fractions.simple(divisors):
        exact = [Fraction(int(each), simple.scale.total) for each in simple.numerators.flat]
    else:
        exact = [exactly(each) for each in divisors.flat]
    ratios = [(1 / (each * x.scale)).as_integer_ratio() for each in exact]
    up, down = np.array(ratios, object).reshape(-1, 2).T.reshape(2, *divisors.shape)
    return quotient("//", x, up, down, Scale())


@operation("remainder", "shares")
@elementwise
def remainder(x: Any, y: Any) -> Shares:
    """With the divisor's sign."""
    if not isinstance(y, Value):
        rest: Shares = x - floor_divide(x, y) * y
        return rest
    a, b = aligned([x, y])
    divisor = b.raw.to_secret(Int(b.bits))
    return _as_shares(a.raw.to_secret(Int(a.bits)) % divisor, divisor, a, a._scale | b._scale)


def _by_circuit(x: object, y: object, has_fraction: bool) -> Shares:
    """Rounded down, to whole numbers or to the precision."""
    a, b = aligned([x, y])
    unit = Scale.of_input((a._scale | b._scale).precision)
    scale = unit.moved_to(unit.for_factor(a._ring)) if has_fraction else Scale()
    divisor = b.raw.to_secret(Int(b.bits))
    if a.size >= _MANY_FOR_ONE * b.size > 0 and a.bits + b.bits > _NARROW:
        return _by_reciprocal(a, divisor, scale)
    dividend = a.raw.to_secret(Int(a.bits)).astype(Int(a.bits + scale.total.bit_length()))
    return _as_shares(dividend * scale.total // divisor, divisor, a, scale)


def _by_reciprocal(x: Shares, divisor: Any, scale: Scale) -> Shares:
    """The same quotients, by one division for each divisor and a product for each dividend. The
    reciprocal has so many places that its error never carries a product past a whole number."""
    places = x.bits + divisor.type.bits
    one = scale.total << places
    reciprocal = one // divisor.astype(Int(one.bit_length() + 1))
    wide = x.raw.to_shares(1 << x.bits + reciprocal.type.bits + 1)
    exact = quotient("/", wide * reciprocal, 1, 1 << places, Scale(), offset=1 << x.bits - 1)
    result = quotient("/", exact, 1, 1, scale, target=x._ring)
    is_checked = x._context.is_checked and max(x.scale, scale.total) > 1
    return mark(result, bare(divisor) == 0 if is_checked else None)


def _as_shares(raw: Any, divisor: Any, like: Shares, scale: Scale) -> Shares:
    """The result of a division. Among whole numbers a zero divisor gives 0, as in NumPy."""
    if like._context.is_checked and max(like.scale, scale.total) > 1:
        raw = mark(within_ring(raw, like._ring), bare(divisor) == 0)
    shares: Shares = raw.to_shares(like.modulus)
    return mark(shares._new(shares._data, shares._bounds, scale.total, scale=scale), raw._invalid)
