"""Square root, logarithm and exponential on signed fixed point, by shifting and adding."""

import decimal
from fractions import Fraction

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ONE, ZERO


def scaled_log(value: Fraction, scale: int) -> int:
    """ln(value)·scale, rounded. `decimal` rounds correctly, so every machine agrees."""
    with decimal.localcontext(decimal.Context(prec=scale.bit_length() // 3 + 30)):
        return round((decimal.Decimal(value.numerator) / value.denominator).ln() * scale)


def _step_log(i: int, precision: int, bits: int) -> Word:
    return ints.constant(scaled_log(1 + Fraction(1, 2**i), 1 << precision), bits)


def _with_guard(precision: int) -> int:
    """Each of about `precision` steps errs by a few units, which must stay below half of one."""
    return precision + (precision + 16).bit_length() + 5


def _rounded(c: Builder, x: Word, dropped: int) -> Word:
    return ints.add(c, x[dropped:], ints.constant(0, len(x) - dropped), x[dropped - 1])


def log_of_inverse(c: Builder, x: Word) -> Word:
    """−ln x for x in [½, 1). All bits of both follow the point, and it errs by a unit for each.

    Factors 1 + 2^-i are multiplied into x while it stays below 1. After half of them, what it lacks
    of 1 is its own logarithm.
    """
    precision, taken = len(x), []
    for i in range(1, precision // 2 + 1):
        x = x[: precision - i + 2] + [ONE] * (i - 2)  # it is within 2^(1−i) of 1
        grown, overflows = ints.add_with_carry(c, x, ints.resize(x[i:], precision))
        x = ints.select(c, overflows, x, grown)
        taken.append(c.not_(overflows))
    total = ints.invert(c, x[: precision - len(taken) + 1])
    for i, is_taken in reversed(list(enumerate(taken, 1))):
        width = min(precision, precision - i + 2)
        term = ints.keep_if(c, is_taken, _step_log(i, precision, width))
        total = ints.add(c, ints.resize(total, width), term)
    return total


def take_off(c: Builder, x: Word, part: Word) -> tuple[Word, int]:
    """x − part and 1 if that is not negative, else x and 0. x must fit the width of `part`."""
    x = ints.resize(x, len(part))
    difference, fits = ints.try_subtract(c, x, part)
    return ints.select(c, fits, difference, x), fits


def exp_of_fraction(c: Builder, x: Word) -> Word:
    """eˣ for x in [0, ln 2], all of whose bits follow the point. The result has two more before
    it, and errs by two units for each bit.

    x is written as r + Σ ln(1 + 2^-i), where r² is below a unit. So it is (1 + r)·Π(1 + 2^-i).
    """
    precision, taken = len(x), []
    for i in range(1, precision // 2 + 2):
        x, fits = take_off(c, x, _step_log(i, precision, min(precision, precision - i + 2)))
        taken.append(fits)
    for i, is_taken in reversed(list(enumerate(taken, 1))):  # x is what the product has above 1
        width = precision - i + 2
        term = ints.keep_if(c, is_taken, [*ints.resize(x, precision), ONE][i:])
        x = ints.add(c, ints.resize(x, width), ints.resize(term, width))
    return [*x[:-1], c.not_(x[-1]), x[-1]]


def sqrt(c: Builder, x: Word, fraction: int) -> Word:
    """Rounded down, digit by digit. A negative x gives 0, and a result above the type's range its
    greatest value."""
    root, _ = ints.square_root(c, [ZERO] * fraction + x[:-1])
    *root, is_too_high = ints.resize(root, len(x))
    return ints.keep_if(c, c.not_(x[-1]), [*(c.or_(bit, is_too_high) for bit in root), ZERO])


def log(c: Builder, x: Word, fraction: int) -> Word:
    """Within one unit of the last place. x ≤ 0, and results below the type's range, give its
    least value.

    With x = m·2^e and m in [½, 1), it is e·ln 2 + ln m.
    """
    precision = _with_guard(fraction) + len(x).bit_length()
    width = max(precision + len(x).bit_length() + 2, precision - fraction + len(x))
    c.expect(ints.ADDER * (precision * fraction + len(x) * len(x).bit_length() // 2))
    mantissa, shift = ints.normalise(c, x)
    is_positive = c.and_(mantissa[-1], c.not_(x[-1]))
    mantissa = ([ZERO] * precision + mantissa)[-precision:]
    ln2 = scaled_log(Fraction(2), 1 << precision)
    lost = ints.multiply(c, ints.resize(shift or [ZERO], width), ints.constant(ln2, width), width)
    lost = ints.add(c, lost, ints.resize(log_of_inverse(c, mantissa), width))
    total = ints.subtract(c, ints.constant((len(x) - fraction) * ln2, width), lost)
    result = _rounded(c, total, precision - fraction)
    is_too_low = c.and_(result[-1], ints.any_of(c, ints.invert(c, result[len(x) - 1 :])))
    least = ints.constant(1 << len(x) - 1, len(x))
    return ints.select(c, c.and_(is_positive, c.not_(is_too_low)), result[: len(x)], least)


def exp(c: Builder, x: Word, fraction: int) -> Word:
    """Within one unit of the last place. A result above the type's range gives its greatest value.

    x + (fraction + 2)·ln 2 is written as q·ln 2 + r, so the result is 2^q·e^r in quarters of the
    last place.
    """
    steps = _with_guard(len(x) + 2)
    stages = (len(x) + 2).bit_length()
    precision = steps + stages
    c.expect(ints.ADDER * steps**2)
    ln2 = scaled_log(Fraction(2), 1 << precision)
    width = precision + max(len(x) - fraction, stages) + 2
    wide = ints.resize([ZERO] * (precision - fraction) + x, width, signed=True)
    rest = ints.add(c, wide, ints.constant((fraction + 2) * ln2, width))
    is_tiny = rest[-1]
    is_huge = c.not_(ints.less(c, rest, ints.constant((len(x) + 1) * ln2, width)))
    doublings = []
    for j in reversed(range(stages)):
        rest, fits = take_off(c, rest, ints.constant(ln2 << j, precision + j + 1))
        doublings.append(fits)
    value = exp_of_fraction(c, rest[:precision])
    value = ints.shift_left(c, ints.resize(value, precision + len(x) + 3), doublings[::-1])
    result = _rounded(c, value, precision + 2)
    is_huge = c.or_(is_huge, ints.any_of(c, result[len(x) - 1 :]))
    greatest = ints.constant((1 << len(x) - 1) - 1, len(x))
    return ints.keep_if(c, c.not_(is_tiny), ints.select(c, is_huge, greatest, result[: len(x)]))
