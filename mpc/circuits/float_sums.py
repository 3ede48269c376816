"""The steps of a sum of floats, or of their products, that aligns all terms once.

A *summary* of some terms is their greatest exponent, and two bits for whether they have +∞ and −∞.
A NaN counts as both. A term is one float, or two factors. Each of those is `unpacked`, or public.
"""

from dataclasses import replace
from typing import Any

from mpc.circuits import floats
from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.circuits.floats import EXPONENT, FORMATS, Number

SUMMARY = EXPONENT + 2
GUARD = 5
"""Bits of an aligned term beyond a float's and the count's: its sign, a product's leading zero, and
three to spare."""
_OF_ZERO = -3000
"""An exponent so low that a product with zero never sets a sum's."""
NO_TERMS = 2 * _OF_ZERO % (1 << EXPONENT)
"""The summary of no terms."""


def unpacked_bits(bits: int) -> int:
    return 3 + EXPONENT + FORMATS[bits].digits


def unpacked(c: Builder, x: Word) -> Word:
    a = floats.unpack(c, x)
    exponent = ints.select(c, a.digits[-1], a.exponent, ints.constant(_OF_ZERO, EXPONENT))
    return [a.sign, a.is_special, a.is_nan, *exponent, *a.digits]


def _factor(c: Builder, x: Word, bits: int) -> Number:
    sign, is_special, is_nan, *rest = unpacked(c, x) if len(x) == bits else x
    return Number(sign, rest[:EXPONENT], rest[EXPONENT:], is_special, is_nan)


def _term(c: Builder, factors: list[Word], bits: int, has_digits: bool) -> Number:
    if len(factors) == 1:
        return floats.unpack(c, factors[0], normal=False)
    x, y = (_factor(c, each, bits) for each in factors)
    return floats.product(c, x, y, ints.full_product(c, x.digits, y.digits) if has_digits else [])


def summary(c: Builder, *arguments: Any) -> Word:
    *factors, bits = arguments
    term = _term(c, factors, bits, False)
    is_negative = c.and_(term.is_special, term.sign)
    infinities = c.xor(term.is_special, is_negative), is_negative
    return [*term.exponent, *(c.or_(each, term.is_nan) for each in infinities)]


def merge(c: Builder, x: Word, y: Word) -> Word:
    a, b = x[:EXPONENT], y[:EXPONENT]
    greater = ints.select(c, ints.less(c, a, b, signed=True), b, a)
    return [*greater, *map(c.or_, x[EXPONENT:], y[EXPONENT:])]


def aligned(c: Builder, summary: Word, *arguments: Any) -> Word:
    """A term as a signed integer of `width` bits, whose top digit has the summary's exponent."""
    *factors, bits, width = arguments
    term = _term(c, factors, bits, True)
    gap = ints.subtract(c, summary[:EXPONENT], term.exponent)
    digits = ([ZERO] * width + term.digits)[1 - width :]
    return ints.negate_if(c, term.sign, [*floats.shift_down(c, digits, gap), ZERO])


def rounded(c: Builder, summary: Word, total: Word, bits: int, width: int) -> Word:
    """The float of a total of `aligned` terms."""
    *top, has_positive, has_negative = summary
    number = floats.of_integer(c, total, True, width - 2)
    is_special = c.or_(has_positive, has_negative)
    number = replace(
        number,
        sign=c.mux(is_special, has_negative, number.sign),
        exponent=ints.add(c, number.exponent, top),
        is_special=is_special,
        is_nan=c.and_(has_positive, has_negative),
    )
    return floats.pack(c, number, bits)
