"""Samples of the discrete Laplace distribution, in a time that does not depend on them.

A sample is the difference of two geometric ones. The binary digits of a geometric sample with the
ratio q are independent: digit i is set with the probability 1 / (1 + q^−(2^i)). So each digit takes
one comparison of 128 random bits with a public threshold, and no draw is ever repeated.

The result is within 2^−120 of the exact distribution. A sampler on floats would leave gaps and
uneven steps among its results, which can give away the value that the noise should hide.
"""

import decimal
import math
from fractions import Fraction

import numpy as np

from mpc.primitives.randomness import Random
from mpc.typing import Array

TAIL = 90
"""A sample is beyond so many times b with a probability below 2^-128."""


def sample(random: Random, b: Fraction, count: int) -> Array:
    """Integers k, with probabilities in proportion to exp(−|k| / b), for b < 2^56."""
    geometric = np.zeros((2, count), np.int64)
    for digit in range(math.ceil(TAIL * b).bit_length()):
        upper, lower = divmod(_threshold(2**digit / b), 2**64)
        high, low = random.bytes(32 * count).view("<u8").reshape(2, 2, count)
        is_set = (high < upper) | ((high == upper) & (low < lower))
        geometric |= is_set.astype(np.int64) << digit
    return np.asarray(geometric[0] - geometric[1])


def _threshold(exponent: Fraction) -> int:
    """2^128 / (1 + e^exponent), rounded down."""
    with decimal.localcontext(decimal.Context(prec=60)):
        ratio = (-decimal.Decimal(exponent.numerator) / exponent.denominator).exp()
        return int(2**128 * ratio / (1 + ratio))
