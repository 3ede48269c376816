"""Fixed point times a public number that its type does not hold, at full precision."""

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ONE, ZERO
from mpc.typing import Array
from mpc.values.arrays import Secret
from mpc.values.context import Operand
from mpc.values.interval import Interval
from mpc.values.plain import rounded, scaled
from mpc.values.secret.wiring import PUBLIC, astype
from mpc.values.types import Fixed, Type
from mpc.values.validity import elementwise


def holds(type_: Type, numbers: Array) -> bool:
    """Whether each public number is a value of the type, with nothing rounded off."""
    raw, shortfall = rounded(numbers, 1 << type_.fraction, PUBLIC)
    return not shortfall.any() and Interval(type_.lowest, type_.highest).holds_all(raw)


@elementwise
def times(x: Secret, factors: Array) -> Secret:
    """In the type of `x`, within one unit of the last place, and exact where that can be."""
    bits = x._bounds.bits
    shift = bits + 2  # so that rounding a factor changes its product by at most 1/16 of a unit
    raw = scaled(factors, 1 << shift, True, PUBLIC, "")
    known = Interval.of_values(raw)
    bounds = (x._bounds * known).shifted(-shift) + Interval(-1, 1)
    exact = Fixed(max(bounds.bits, x.type.fraction), x.type.fraction)
    operands = [x._operand(), Operand.public(raw, known.bits)]
    [out] = x._context.apply("*", _times, operands, bits, shift, exact.bits)
    product = Secret(x._context, out.data, exact, out.fingerprint)._with_bounds(bounds)
    result: Secret = astype(product, x.type)
    return result


def _times(c: Builder, x: Word, factor: Word, bits: int, shift: int, width: int) -> list[Word]:
    """x·factor / 2^shift to the nearest, for an x of so many `bits`. Each row of the product is cut
    off a few places after the point, and all together lose under a quarter of a unit."""
    guard = len(factor).bit_length() + 2
    total = ints.constant(1 << guard - 1, width + guard)
    for place, bit in enumerate(factor):
        start, cut = max(0, place - shift + guard), max(0, shift - guard - place)
        if bit == ZERO or cut >= bits:
            continue
        # Above these bits, the sum so far only repeats its sign.
        end = min(len(total), max(start + bits - cut + 2, guard + 2))
        row = ints.resize(ints.keep_if(c, bit, x[cut:bits]), max(0, end - start), True)
        is_sign = place == len(factor) - 1
        row, carry = (ints.invert(c, row), ONE) if is_sign else (row, ZERO)
        upper = ints.add(c, total[start:end], row, carry)
        total = ints.resize(total[:start] + upper, len(total), True)
    return [total[guard:]]
