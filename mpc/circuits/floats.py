"""IEEE 754 arithmetic, rounded to the nearest with ties to even.

A float is a word of its fraction, its biased exponent and its sign. Most operations `unpack` their
operands, compute on integers, and `pack` the result, which rounds it. Every NaN that they make has
the same bits, so it tells nothing of where it came from.
"""

import functools
from dataclasses import dataclass, replace

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ONE, ZERO

EXPONENT = 14
"""The width of an unpacked exponent, which holds that of any product or quotient."""


@dataclass(frozen=True)
class Format:
    exponent: int
    fraction: int

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1

    @property
    def digits(self) -> int:
        """The significant bits, with the one that is not stored."""
        return self.fraction + 1


FORMATS = {32: Format(8, 23), 64: Format(11, 52)}


@dataclass(frozen=True)
class Number:
    """±`digits`, read with the point after the top bit, times 2^`exponent`, which is signed.

    It is normal if that bit is set or all are zero. The lowest may be sticky: set if any bit below
    it was. `is_special` makes it infinite, or with `is_nan` NaN, whatever the digits are.
    """

    sign: int
    exponent: Word
    digits: Word
    is_special: int = ZERO
    is_nan: int = ZERO


def all_of(c: Builder, *bits: int) -> int:
    return c.not_(ints.any_of(c, ints.invert(c, list(bits))))


def plus(c: Builder, x: Word, number: int) -> Word:
    return ints.add(c, x, ints.constant(number, len(x)))


def below(c: Builder, x: Word, number: int) -> int:
    """Whether a signed word is less than a public number."""
    return ints.less(c, x, ints.constant(number, len(x)), signed=True)


def is_special(c: Builder, x: Word) -> int:
    """Whether it is infinite or NaN."""
    return all_of(c, *x[FORMATS[len(x)].fraction : -1])


def is_nan(c: Builder, x: Word) -> int:
    return c.and_(is_special(c, x), ints.any_of(c, x[: FORMATS[len(x)].fraction]))


def nan_where(c: Builder, condition: int, x: Word) -> Word:
    f = FORMATS[len(x)]
    return ints.select(
        c, condition, [*[ZERO] * (f.fraction - 1), *[ONE] * (f.exponent + 1), ZERO], x
    )


def fields(c: Builder, x: Word) -> tuple[Word, Word]:
    """The digits with their leading bit, and the biased exponent, which is 1 for a subnormal."""
    fraction = FORMATS[len(x)].fraction
    lowest, *others = x[fraction:-1]
    leading = ints.any_of(c, [lowest, *others])
    return [*x[:fraction], leading], [c.xor(lowest, c.not_(leading)), *others]


def unpack(c: Builder, x: Word, *, normal: bool = True) -> Number:
    digits, biased = fields(c, x)
    exponent = plus(c, ints.resize(biased, EXPONENT), -FORMATS[len(x)].bias)
    number = Number(x[-1], exponent, digits, is_special(c, x), is_nan(c, x))
    return normalised(c, number) if normal else number


def normalised(c: Builder, x: Number) -> Number:
    digits, shift = ints.normalise(c, x.digits)
    exponent = ints.subtract(c, x.exponent, ints.resize(shift, len(x.exponent)))
    return replace(x, exponent=exponent, digits=digits)


def normalised_once(c: Builder, x: Number) -> Number:
    """For digits that start with at most one zero."""
    top = x.digits[-1]
    digits = ints.select(c, top, x.digits, [ZERO, *x.digits[:-1]])
    return replace(
        x, exponent=ints.add(c, x.exponent, [c.not_(top)] * len(x.exponent)), digits=digits
    )


def shortened(c: Builder, digits: Word, bits: int) -> Word:
    """The top `bits`, of which the lowest is sticky."""
    padded = [ZERO] * (bits - len(digits)) + digits
    return [ints.any_of(c, padded[: 1 - bits]), *padded[1 - bits :]]


def shift_down(c: Builder, x: Word, amount: Word, *, sticky: bool = False) -> Word:
    """x >> amount. One that is too large counts as the largest that the stages can do."""
    stages = len(x).bit_length()
    is_large = ints.any_of(c, amount[stages:])
    for i, bit in reversed(list(enumerate(amount[:stages]))):
        moved = ints.resize(x[1 << i :], len(x))
        if sticky:
            moved[0] = ints.any_of(c, x[: (1 << i) + 1])
        x = ints.select(c, c.or_(bit, is_large), moved, x)
    return x


def pack(c: Builder, x: Number, bits: int, *, can_underflow: bool = True) -> Word:
    """The nearest float to a normal number."""
    f = FORMATS[bits]
    digits = shortened(c, x.digits, f.digits + 2)
    overflows = c.and_(digits[-1], c.not_(below(c, x.exponent, f.bias + 1)))
    biased = plus(c, x.exponent, f.bias)
    if can_underflow:
        *lack, is_normal = ints.subtract(c, ints.constant(0, len(biased)), plus(c, biased, -1))
        digits = shift_down(c, digits, ints.keep_if(c, c.not_(is_normal), lack), sticky=True)
    is_special = c.or_(x.is_special, overflows)
    return _rounded(c, f, x.sign, biased[: f.exponent], digits, is_special, x.is_nan)


def _rounded(
    c: Builder, f: Format, sign: int, biased: Word, digits: Word, is_special: int, is_nan: int
) -> Word:
    """Drop the two lowest digits. A carry raises the exponent, up to infinity."""
    sticky, half, *fraction, leading = digits
    goes_up = all_of(c, half, c.or_(sticky, fraction[0]), c.not_(is_special))
    fraction = ints.keep_if(c, c.not_(is_special), fraction)
    fraction[-1] = c.xor(fraction[-1], is_nan)
    magnitude = fraction + [c.or_(is_special, bit) for bit in ints.keep_if(c, leading, biased)]
    rounded = ints.add(c, magnitude, ints.constant(0, len(magnitude)), goes_up)
    return [*rounded, c.and_(sign, c.not_(is_nan))]


def negative(c: Builder, x: Word) -> Word:
    return [*x[:-1], c.not_(x[-1])]


def add(c: Builder, x: Word, y: Word) -> Word:
    """The smaller operand is shifted to the larger, with three more bits of which one is sticky."""
    f, swaps, subtracts = FORMATS[len(x)], ints.less(c, x[:-1], y[:-1]), c.xor(x[-1], y[-1])
    large = ints.select(c, swaps, y, x)
    small = [functools.reduce(c.xor, bits) for bits in zip(x, y, large, strict=True)]
    (a, biased), (b, lower) = fields(c, large), fields(c, small)
    b = shift_down(c, [ZERO] * 3 + b, ints.subtract(c, biased, lower), sticky=True)
    b = [c.xor(subtracts, bit) for bit in [*b, ZERO]]
    total = ints.add(c, [ZERO, ZERO, ZERO, *a, ZERO], b, subtracts)
    # The top bit has the exponent biased + 1. It moves up no further than to a subnormal's.
    for i in reversed(range((len(total) - 1).bit_length())):
        lowered, has_room = ints.try_subtract(c, biased[i:], ints.constant(1, f.exponent - i))
        moves = c.and_(has_room, c.not_(ints.any_of(c, total[-(1 << i) :])))
        total = ints.select(c, moves, [ZERO] * (1 << i) + total[: -(1 << i)], total)
        biased = biased[:i] + ints.select(c, moves, lowered, biased[i:])
    biased = plus(c, biased, 1)
    cancels = c.and_(subtracts, c.not_(ints.any_of(c, total)))
    nan = c.or_(is_nan(c, large), c.and_(subtracts, is_special(c, small)))
    special = c.or_(is_special(c, large), all_of(c, *biased))
    sign = c.and_(large[-1], c.not_(cancels))
    return _rounded(c, f, sign, biased, shortened(c, total, f.digits + 2), special, nan)


def subtract(c: Builder, x: Word, y: Word) -> Word:
    return add(c, x, negative(c, y))


def product(c: Builder, x: Number, y: Number, digits: Word) -> Number:
    """The product of two normal numbers, given that of their digits. It may start with a zero."""
    special = c.or_(x.is_special, y.is_special)
    has_zero = c.not_(c.and_(x.digits[-1], y.digits[-1]))
    nan = ints.any_of(c, [x.is_nan, y.is_nan, c.and_(special, has_zero)])
    exponent = ints.add(c, x.exponent, y.exponent, ONE)
    return Number(c.xor(x.sign, y.sign), exponent, digits, special, nan)


def multiply(c: Builder, x: Word, y: Word) -> Word:
    a, b = unpack(c, x), unpack(c, y)
    digits = shortened(c, ints.full_product(c, a.digits, b.digits), len(a.digits) + 3)
    return pack(c, normalised_once(c, product(c, a, b, digits)), len(x))


def divide(c: Builder, x: Word, y: Word) -> Word:
    """Non-restoring division: a step that takes off too much is made up for by the next."""
    a, b = unpack(c, x), unpack(c, y)
    rest, divisor, fits = [*a.digits, ZERO], [*b.digits, ZERO], ONE
    quotient: Word = []
    for step in range(len(a.digits) + 2):
        rest = [ZERO, *rest[:-1]] if step else rest
        rest = ints.add(c, rest, [c.xor(fits, bit) for bit in divisor], fits)
        fits = c.not_(rest[-1])
        quotient.append(fits)
    sticky = ints.any_of(c, ints.add(c, rest, ints.keep_if(c, rest[-1], divisor)))
    a_zero, b_zero = c.not_(a.digits[-1]), c.not_(b.digits[-1])
    nan = ints.any_of(
        c, [a.is_nan, b.is_nan, c.and_(a_zero, b_zero), c.and_(a.is_special, b.is_special)]
    )
    result = Number(
        c.xor(a.sign, b.sign),
        ints.subtract(c, a.exponent, b.exponent),
        ints.keep_if(c, c.not_(b.is_special), [sticky, *quotient[::-1]]),
        ints.any_of(c, [a.is_special, b_zero, nan]),
        nan,
    )
    return pack(c, normalised_once(c, result), len(x))


def sqrt(c: Builder, x: Word) -> Word:
    a = unpack(c, x)
    radicand = ints.select(c, a.exponent[0], [ZERO, *a.digits], [*a.digits, ZERO])
    root, rest = ints.square_root(c, [ZERO] * (len(a.digits) + 1) + radicand)
    nan = c.or_(a.is_nan, c.and_(a.sign, a.digits[-1]))
    halved = ints.resize(a.exponent[1:], EXPONENT, signed=True)
    result = Number(a.sign, halved, [ints.any_of(c, rest), *root], c.or_(a.is_special, nan), nan)
    return pack(c, result, len(x), can_underflow=False)


def fmod(c: Builder, x: Word, y: Word) -> Word:
    """The exact rest with the sign of x. For digits a and m, and exponents that differ by d, its
    digits are a·2^d mod m. The power is taken by squaring, so that d may be in the thousands."""
    a, b = unpack(c, x), unpack(c, y)
    gap, size = ints.subtract(c, a.exponent, b.exponent), len(a.digits)

    def reduced(word: Word) -> Word:
        """Modulo m, of a number whose top `size` − 1 bits are less than m."""
        rest = word[1 - size :]
        for bit in reversed(word[: 1 - size]):
            rest = [bit, *ints.resize(rest, size)]
            difference, fits = ints.try_subtract(c, rest, [*b.digits, ZERO])
            rest = ints.select(c, fits, difference, rest)
        return rest[:size]

    bits, direct = gap[: FORMATS[len(x)].exponent + 1], (2 * size).bit_length()
    power = reduced(ints.shift_left(c, ints.constant(1, 1 << direct), bits[-direct:]))
    for bit in reversed(bits[:-direct]):
        square = ints.full_product(c, power, power)
        power = reduced([*ints.select(c, bit, [ZERO, *square], [*square, ZERO]), ZERO])
    rest = reduced([*ints.full_product(c, power, a.digits), ZERO])
    result = pack(c, normalised(c, Number(a.sign, b.exponent, rest)), len(x))
    nan = ints.any_of(c, [a.is_special, b.is_nan, c.not_(b.digits[-1])])
    return nan_where(c, nan, ints.select(c, ints.less(c, x[:-1], y[:-1]), x, result))


def less(c: Builder, x: Word, y: Word, or_equal: bool = False) -> int:
    if or_equal:
        return c.and_(c.not_(_before(c, y, x)), _are_ordered(c, x, y))
    return c.and_(_before(c, x, y), _are_ordered(c, x, y))


def equal(c: Builder, x: Word, y: Word) -> int:
    signs_agree = c.not_(c.and_(c.xor(x[-1], y[-1]), ints.any_of(c, x[:-1])))
    return all_of(c, c.not_(ints.differ(c, x[:-1], y[:-1])), signs_agree, c.not_(is_nan(c, x)))


def _are_ordered(c: Builder, x: Word, y: Word) -> int:
    return c.not_(c.or_(is_nan(c, x), is_nan(c, y)))


def _before(c: Builder, x: Word, y: Word) -> int:
    """x < y. As integers, only −0 and +0 are in the wrong order, so x's zero counts as +0."""
    x = [*x[:-1], c.and_(x[-1], ints.any_of(c, x[:-1]))]
    return ints.less(c, flipped(c, x), flipped(c, y), signed=True)


def flipped(c: Builder, x: Word) -> Word:
    """Between a float and a signed integer that has its order, either way. It takes no gate."""
    return [*(c.xor(x[-1], bit) for bit in x[:-1]), x[-1]]


def sort_key(c: Builder, x: Word, nan_is_least: bool, merges_zeros: bool) -> Word:
    """`flipped`, with every NaN at one end."""
    nan = is_nan(c, x)
    *magnitude, sign = nan_where(c, nan, x)
    sign = c.and_(sign, ints.any_of(c, x[:-1])) if merges_zeros else sign
    return flipped(c, [*magnitude, c.xor(sign, nan) if nan_is_least else sign])


def to_whole(c: Builder, x: Word, way: str) -> Word:
    """`floor`, `ceil`, `trunc` or `rint`. Bits after the point are cleared, or set and carried."""
    f, (*magnitude, sign) = FORMATS[len(x)], x
    exponent = unpack(c, x, normal=False).exponent
    after = shift_down(c, [ONE] * f.fraction, exponent[:-1])
    lost = list(map(c.and_, after, x))
    if way == "rint":
        last = [c.xor(a, b) for a, b in zip([ONE, *after], [*after, ZERO], strict=True)]
        is_odd = functools.reduce(c.xor, map(c.and_, last, x))
        has_half = functools.reduce(c.xor, map(c.and_, last[1:], x))
        goes_up = c.and_(has_half, c.or_(is_odd, ints.any_of(c, map(c.and_, after[1:], x))))
        half = ints.constant(f.bias - 1 << f.fraction, len(magnitude))
        becomes_one = ints.less(c, half, magnitude)
    else:
        is_away = {"floor": sign, "ceil": c.not_(sign), "trunc": ZERO}[way]
        goes_up = c.and_(is_away, ints.any_of(c, lost))
        becomes_one = c.and_(is_away, ints.any_of(c, magnitude))
    filled = map(c.xor, map(c.xor, x, lost), ints.keep_if(c, goes_up, after))
    whole = ints.add(c, [*filled, *x[f.fraction : -1]], ints.constant(0, len(magnitude)), goes_up)
    small = ints.keep_if(c, becomes_one, ints.constant(f.bias << f.fraction, len(magnitude)))
    return [*ints.select(c, exponent[-1], small, whole), sign]


def ldexp(c: Builder, x: Word, power: Word) -> Word:
    """x·2^power, for a signed power of any width."""
    *low, sign = ints.resize(power, max(len(power), EXPONENT - 1), signed=True)
    is_huge = ints.any_of(c, [c.xor(sign, bit) for bit in low[EXPONENT - 2 :]])
    low = ints.select(c, is_huge, [c.not_(sign)] * (EXPONENT - 2), low[: EXPONENT - 2])
    a = unpack(c, x)
    return pack(c, replace(a, exponent=ints.add(c, a.exponent, [*low, sign, sign])), len(x))


def frexp(c: Builder, x: Word) -> list[Word]:
    """A float in ±[½, 1) and a power of two. Zeros, infinities and NaN stay, with the power 0."""
    a = unpack(c, x)
    mantissa = pack(
        c, replace(a, exponent=ints.constant(-1, EXPONENT)), len(x), can_underflow=False
    )
    is_scaled = c.and_(a.digits[-1], c.not_(a.is_special))
    return [mantissa, ints.keep_if(c, is_scaled, plus(c, a.exponent, 1))]


def resized(c: Builder, x: Word, bits: int) -> Word:
    return pack(c, unpack(c, x, normal=bits > len(x)), bits, can_underflow=bits < len(x))


def of_integer(c: Builder, x: Word, signed: bool, fraction: int) -> Number:
    """x / 2^fraction, normal."""
    sign = x[-1] if signed else ZERO
    width = max(EXPONENT, max(len(x), abs(fraction)).bit_length() + 3)
    top = ints.constant(len(x) - 1 - fraction, width)
    return normalised(c, Number(sign, top, ints.negate_if(c, sign, x)))


def from_fixed(c: Builder, x: Word, signed: bool, fraction: int, bits: int) -> Word:
    can_underflow = fraction >= FORMATS[bits].bias
    return pack(c, of_integer(c, x, signed, fraction), bits, can_underflow=can_underflow)


def magnitude_at(c: Builder, x: Number, bits: int, fraction: int) -> tuple[Word, int]:
    """|x|·2^fraction in so many bits, of which the lowest is sticky, and whether it needs more."""
    width = max(len(x.exponent), max(bits, fraction).bit_length() + 3)
    top = ints.constant(bits - 1 - fraction, width)
    *gap, is_large = ints.subtract(c, top, ints.resize(x.exponent, width, signed=True))
    return shift_down(c, shortened(c, x.digits, bits), gap, sticky=True), is_large


def to_fixed(
    c: Builder, x: Word, bits: int, signed: bool, fraction: int, rounds: bool
) -> list[Word]:
    """x·2^fraction, towards zero or else to the nearest, and whether that is outside the type."""
    a = unpack(c, x, normal=fraction - bits >= FORMATS[len(x)].bias - 2)
    (sticky, half, *whole), is_large = magnitude_at(c, a, bits + 2, fraction + 2)
    goes_up = c.and_(half, c.or_(sticky, whole[0])) if rounds else ZERO
    # −(w + up) = ~w + (1 − up)
    wide = [c.xor(a.sign, bit) for bit in [*whole, ZERO, ZERO]]
    wide = ints.add(c, wide, ints.constant(0, bits + 2), c.xor(a.sign, goes_up))
    beyond = [c.xor(wide[bits - 1] if signed else ZERO, bit) for bit in wide[bits:]]
    return [wide[:bits], [ints.any_of(c, [is_large, a.is_special, *beyond])]]
