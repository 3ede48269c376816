"""`/`, `//` and `%` on shares. A public divisor is cheap, and a hidden one takes a circuit."""

from fractions import Fraction
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values.arrays import Shares, Value
from mpc.values.plain import exactly, plain
from mpc.values.scale import Scale
from mpc.values.shares.arithmetic import aligned, over
from mpc.values.shares.fractions import Fractions
from mpc.values.shares.rounding import quotient
from mpc.values.table import operation
from mpc.values.types import Int
from mpc.values.validity import elementwise
from transport.errors import InputError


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
    return quotient("//", x, up, down, Scale(is_managed=x._scale.is_managed))


@operation("remainder", "shares")
@elementwise
def remainder(x: Any, y: Any) -> Shares:
    """With the divisor's sign. A hidden zero gives 0, as it does on secret arrays."""
    if not isinstance(y, Value):
        rest: Shares = x - floor_divide(x, y) * y
        return rest
    a, b = aligned([x, y])
    return _as_shares(
        a.raw.to_secret(Int(a.bits)) % b.raw.to_secret(Int(b.bits)), a, a._scale | b._scale
    )


def _by_circuit(x: object, y: object, has_fraction: bool) -> Shares:
    """Rounded down, to whole numbers or to the precision. A zero divisor gives 0."""
    a, b = aligned([x, y])
    unit = Scale.of_input((a._scale | b._scale).precision).managed()
    scale = unit.moved_to(unit.for_factor(a._ring)) if has_fraction else Scale()
    dividend = a.raw.to_secret(Int(a.bits)).astype(Int(a.bits + scale.total.bit_length()))
    return _as_shares(dividend * scale.total // b.raw.to_secret(Int(b.bits)), a, scale)


@elementwise
def _as_shares(raw: Any, like: Shares, scale: Scale) -> Shares:
    shares: Shares = raw.to_shares(like.modulus)
    return shares._new(shares._data, shares._bounds, scale.total, scale=scale)
