"""Exponentials, logarithms, powers and sines of floats, within one unit of the last place.

Each works in fixed point, with enough bits to spare, and rounds once. Where a result is near zero,
fixed point has too few significant bits, and two terms of Taylor's series take over.
"""

import functools
import math
from dataclasses import replace
from fractions import Fraction

import gmpy2

from mpc.circuits import floats, reals
from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.circuits.floats import EXPONENT, FORMATS, Number

_GUARD = 9
"""Bits for the errors of the steps in fixed point: about two units for each of a hundred."""
_RANGE = 11
"""From 2^11 on, an exponential is zero or infinite."""


def _public(value: Fraction, bits: int) -> Number:
    """A positive constant, rounded down to so many digits."""
    exponent = math.frexp(value)[1] - 1
    digits = int(value * Fraction(2) ** (bits - 1 - exponent))
    return Number(ZERO, ints.constant(exponent, EXPONENT), ints.constant(digits, bits))


def _ln(base: int) -> Fraction:
    return Fraction(reals.scaled_log(Fraction(base), 1 << 200), 1 << 200)


def _times(c: Builder, x: Number, y: Number, bits: int) -> Number:
    dropped = max(0, len(x.digits) + len(y.digits) - bits)
    digits = ints.upper_product(c, x.digits, y.digits, dropped)
    return floats.normalised(c, floats.product(c, x, y, digits))


def _select(c: Builder, choice: int, x: Number, y: Number, bits: int) -> Number:
    """Of two finite numbers, with so many digits."""
    a, b = ([e.sign, *e.exponent, *floats.shortened(c, e.digits, bits)] for e in (x, y))
    sign, *rest = ints.select(c, choice, a, b)
    return Number(sign, rest[:EXPONENT], rest[EXPONENT:])


def _with_half_square(c: Builder, x: Number, bits: int, subtracts: bool) -> Number:
    """x ± x²/2 to so many bits, for a normal x below 2^(−bits/2)."""
    digits, kept = [*floats.shortened(c, x.digits, bits + 4), ZERO], bits // 2 + 8
    top = floats.shortened(c, x.digits, kept)
    square = ints.upper_product(c, top, top, kept)
    # The top bits of `square` and `digits` stand for 2^(2e + 1) and 2^(e + 1).
    gap = ints.subtract(c, ints.constant(1 + kept - len(digits), EXPONENT), x.exponent)
    term = ints.resize(floats.shift_down(c, square, gap), len(digits))
    shrinks = c.not_(x.sign) if subtracts else x.sign
    digits = ints.add(c, digits, [c.xor(shrinks, bit) for bit in term], shrinks)
    return floats.normalised(c, Number(x.sign, floats.plus(c, x.exponent, 1), digits))


def _exp(c: Builder, x: Number, bits: int) -> Number:
    """eˣ to so many bits. |x| is q·ln 2 + r by long division, and −|x| is ~q·ln 2 + (ln 2 − r)."""
    precision = bits + _GUARD
    fine, ln2 = precision + _RANGE - 4, reals.scaled_log(Fraction(2), 1 << precision + _RANGE - 4)
    rest, is_large = floats.magnitude_at(c, x, fine + _RANGE, fine)
    is_large = c.or_(c.and_(is_large, ints.any_of(c, x.digits)), x.is_special)
    rest, quotient = ints.keep_if(c, ints.any_of(c, x.digits), rest), []
    for j in reversed(range(_RANGE + 1)):
        rest, fits = reals.take_off(c, rest, ints.constant(ln2 << j, fine + j + 1))
        quotient.append(c.or_(fits, is_large))
    rest = [c.xor(x.sign, bit) for bit in rest[:fine]]
    rest = ints.add(c, rest, ints.keep_if(c, x.sign, ints.constant(ln2 + 1, fine)))
    exponent = [c.xor(x.sign, bit) for bit in ints.resize(quotient[::-1], EXPONENT)]
    digits = reals.exp_of_fraction(c, rest[-precision:])
    result = Number(ZERO, floats.plus(c, exponent, 1), digits, x.is_nan, x.is_nan)
    return floats.normalised_once(c, result)


def exp(c: Builder, x: Word, base: int | None) -> Word:
    a, digits = floats.unpack(c, x, normal=False), FORMATS[len(x)].digits
    if base:
        bits = digits + _RANGE + _GUARD
        a = replace(_times(c, a, _public(_ln(base), bits), bits), is_nan=a.is_nan)
    return floats.pack(c, _exp(c, a, digits + 1), len(x))


def expm1(c: Builder, x: Word) -> Word:
    a, bits = floats.unpack(c, x), FORMATS[len(x)].digits + 1
    power = _exp(c, a, bits + bits // 2 + 1)
    whole, is_negative = len(power.digits), power.exponent[-1]
    # Of eˣ and 1, the smaller is shifted to the larger.
    one, gap = ints.constant(1 << whole - 1, whole), ints.negate_if(c, is_negative, power.exponent)
    large = ints.select(c, is_negative, one, power.digits)
    small = floats.shift_down(c, ints.select(c, is_negative, power.digits, one), gap)
    exponent = ints.keep_if(c, c.not_(is_negative), power.exponent)
    far = floats.normalised(c, Number(a.sign, exponent, ints.subtract(c, large, small)))
    is_near = floats.below(c, a.exponent, -(bits // 2) - 1)
    result = _select(c, is_near, _with_half_square(c, a, bits, False), far, bits + 3)
    return floats.pack(c, replace(result, is_special=a.is_nan, is_nan=a.is_nan), len(x))


def _log(c: Builder, x: Number, excess: Number, bits: int) -> Number:
    """ln x to so many significant bits, for a normal x > 0. `excess` is x − 1, if that is small."""
    precision = bits + bits // 2 + _GUARD
    width = precision + EXPONENT
    power = floats.plus(c, x.exponent, 1)[:-1]
    ln2 = ints.constant(reals.scaled_log(Fraction(2), 1 << precision), precision + 1)
    whole = ints.multiply(c, power, ln2, width, signed=True)
    lost = reals.log_of_inverse(c, floats.shortened(c, x.digits, precision))
    total = ints.subtract(c, whole, ints.resize(lost, width))
    is_near = ints.any_of(
        c, [floats.below(c, excess.exponent, -(bits // 2) - 1), c.not_(excess.digits[-1])]
    )
    near, far = (
        _with_half_square(c, excess, bits, True),
        floats.of_integer(c, total, True, precision),
    )
    return _select(c, is_near, near, far, bits + 4)


def _log_of_magnitude(c: Builder, x: Word, bits: int) -> Number:
    """ln |x|, which is infinite for zero."""
    f, a = FORMATS[len(x)], floats.unpack(c, x)
    one = ints.constant(f.bias << f.fraction, len(x))
    excess = floats.unpack(c, floats.subtract(c, [*x[:-1], ZERO], one))
    result, is_zero = _log(c, a, excess, bits), c.not_(a.digits[-1])
    special = c.or_(a.is_special, is_zero)
    return replace(result, sign=c.or_(result.sign, is_zero), is_special=special, is_nan=a.is_nan)


def log(c: Builder, x: Word, base: int | None) -> Word:
    bits = FORMATS[len(x)].digits + (4 if base else 1)
    result = _log_of_magnitude(c, x, bits)
    if base:
        result = _times(c, result, _public(1 / _ln(base), bits + 4), bits + _GUARD)
    nan = c.or_(result.is_nan, c.and_(x[-1], ints.any_of(c, x[:-1])))
    result = replace(result, is_special=c.or_(result.is_special, nan), is_nan=nan)
    return floats.pack(c, result, len(x), can_underflow=False)


def log1p(c: Builder, x: Word) -> Word:
    a, bits = floats.unpack(c, x), FORMATS[len(x)].digits + 1
    whole, is_small = bits + bits // 2 + 4, a.exponent[-1]
    # Of x and 1, the smaller is shifted to the larger.
    one, digits = ints.constant(1 << whole - 1, whole), floats.shortened(c, a.digits, whole)
    large = ints.select(c, is_small, one, digits)
    gap = ints.negate_if(c, is_small, a.exponent)
    small = floats.shift_down(c, ints.select(c, is_small, digits, one), gap)
    total = ints.add(c, [*large, ZERO], [c.xor(a.sign, bit) for bit in [*small, ZERO]], a.sign)
    exponent = floats.plus(c, ints.keep_if(c, c.not_(is_small), a.exponent), 1)
    result = _log(c, floats.normalised(c, Number(ZERO, exponent, total)), a, bits)
    is_outside = c.and_(a.sign, c.not_(is_small))
    nan = c.or_(a.is_nan, c.and_(is_outside, ints.any_of(c, a.exponent + a.digits[:-1])))
    special = c.or_(a.is_special, is_outside)
    return floats.pack(c, replace(result, sign=a.sign, is_special=special, is_nan=nan), len(x))


def power(c: Builder, x: Word, y: Word) -> Word:
    """exp(y·ln |x|), with C's rules for signs, zeros and infinities."""
    f, b = FORMATS[len(x)], floats.unpack(c, y)
    bits = f.digits + f.exponent + 2
    logarithm = _log_of_magnitude(c, x, bits)
    is_one = c.not_(c.and_(b.digits[-1], c.or_(logarithm.digits[-1], logarithm.is_special)))
    exponent = replace(_times(c, logarithm, b, bits + _GUARD), is_nan=ZERO)
    result = floats.pack(c, _exp(c, exponent, f.digits + 3), len(x))
    result = ints.select(c, is_one, ints.constant(f.bias << f.fraction, len(x)), result)
    (fraction, odd, *_), is_huge = floats.magnitude_at(c, b, f.digits + 1, 1)
    fraction, odd = ints.keep_if(c, c.not_(is_huge), [fraction, odd])
    is_negative = floats.all_of(c, x[-1], c.not_(logarithm.is_special))
    x_is_one = c.not_(ints.differ(c, x, ints.constant(f.bias << f.fraction, len(x))))
    nan = [
        c.and_(logarithm.is_nan, b.digits[-1]),
        c.and_(b.is_nan, c.not_(x_is_one)),
        c.and_(is_negative, fraction),
    ]
    sign = floats.all_of(c, x[-1], odd, c.not_(fraction))
    return floats.nan_where(c, ints.any_of(c, nan), [*result[:-1], sign])


@functools.cache
def _half_pi() -> Fraction:
    return Fraction(*map(int, gmpy2.const_pi(1400).as_integer_ratio())) / 2


def _quarter_turns(c: Builder, x: Number, most: int, fraction: int) -> Word:
    """|x|·2/π modulo 4, for an exponent from −`fraction` to `most`. Of the bits of 2/π, only a
    window counts: those above give whole turns (Payne and Hanek 1983)."""
    size = len(x.digits)
    table = int(2 ** (fraction + most + 1) / _half_pi())
    gap = ints.subtract(c, ints.constant(most, EXPONENT), x.exponent)
    window = floats.shift_down(c, ints.constant(table, fraction + most + 1), gap)
    return ints.upper_product(c, window[: fraction + size + 2], x.digits, size)[: fraction + 2]


def sine(c: Builder, x: Word, is_cosine: bool) -> Word:
    """With x = (2k + r)·π/2 and |r| ≤ 1, the sine is ±r·P(r²). The cosine is a quarter turn on."""
    f, a = FORMATS[len(x)], floats.unpack(c, x, normal=False)
    precision = f.digits + _GUARD
    # No float is within 2^(−digits − 10) of a multiple of π/2.
    fraction = precision + f.digits + 10
    turns = floats.plus(c, _quarter_turns(c, a, f.bias, fraction), is_cosine << fraction)
    *rest, is_falling, is_below = turns
    rest = [c.xor(is_falling, bit) for bit in rest]
    top = rest[-precision:]
    square = ints.upper_product(c, top, top, precision)
    terms = [_half_pi() ** n / math.factorial(n) for n in range(1, 41, 2)]
    series: Word = []
    for term in reversed([raw for each in terms if (raw := round(each * 2**precision))]):
        later = ints.upper_product(c, square, series, precision) if series else []
        width = term.bit_length()
        series = ints.subtract(c, ints.constant(term, width), ints.resize(later, width))
    sign = is_below if is_cosine else c.xor(is_below, a.sign)
    r = floats.normalised(c, Number(sign, ints.constant(-1, EXPONENT), rest))
    factor = Number(ZERO, ints.constant(0, EXPONENT), series)
    result = _times(c, replace(r, digits=r.digits[-precision:]), factor, precision)
    result = replace(result, is_special=a.is_special, is_nan=a.is_special)
    packed = floats.pack(c, result, len(x), can_underflow=False)
    is_small = floats.below(c, a.exponent, -(f.digits // 2) - 1)
    return packed if is_cosine else ints.select(c, is_small, x, packed)
