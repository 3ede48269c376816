"""Secret floating-point numbers, so that results of any size are opened to the same digits.

In fixed point, the trailing zeros of a result would show the secret scale that it was computed in.
"""

from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array

DIGITS = 36
"""The bits of a mantissa."""
EXPONENT = mpc.Int(16)
OCTAVE = 1 << DIGITS - 1
"""What a factor of two adds to `Floats.log`."""

_ZERO = -(1 << 13)


@mpc.fuse
def bit_length(x: mpc.Secret) -> mpc.Secret:
    """Of numbers that are not negative, by binary search."""
    length = (x != 0).astype(EXPONENT)
    for power in reversed(range(x.type.bits.bit_length())):
        high = x >> (1 << power)
        is_long = high != 0
        x = mpc.where(is_long, high, x).astype(mpc.UInt(1 << power))
        length += is_long.astype(EXPONENT) << power
    return length


@dataclass(frozen=True)
class Floats:
    """`mantissa`·2^`exponent`. A mantissa has `DIGITS` significant bits, or is 0."""

    mantissa: mpc.Secret
    exponent: mpc.Secret

    @classmethod
    def of(cls, integers: mpc.Secret, exponent: mpc.Secret | int) -> "Floats":
        """`integers`·2^`exponent`, rounded down."""
        length = bit_length(abs(integers))
        padded = integers.astype(mpc.Int(integers.type.bits + DIGITS + 1)) << DIGITS
        mantissa = (padded >> length.astype(mpc.UInt(9))).astype(mpc.Int(DIGITS + 2))
        return cls(mantissa, mpc.where(length > 0, length + exponent - DIGITS, _ZERO))

    @property
    def log(self) -> mpc.Secret:
        """log₂ of positive numbers, in steps of 1/`OCTAVE`, and at most 0.09 too small."""
        whole = (self.exponent + (DIGITS - 2)).astype(mpc.Int(DIGITS + 18))
        total: mpc.Secret = (whole << DIGITS - 1) + self.mantissa
        return total

    def scaled(self, exponent: mpc.Secret) -> "Floats":
        """Times 2^`exponent`."""
        moved = mpc.where(self.mantissa != 0, self.exponent + exponent, _ZERO)
        return Floats(self.mantissa, moved)

    def times(self, factor: "Floats", divisor: mpc.Secret) -> "Floats":
        """Times `factor`, and divided by a positive integer below 2^(`DIGITS` − 2)."""
        product = self.mantissa.astype(mpc.Int(2 * DIGITS + 2)) * factor.mantissa
        return Floats.of(product // divisor, self.exponent + factor.exponent)

    def rounded(self, place: Array | mpc.Secret) -> "Floats":
        """The nearest multiples of 2^`place`, only for opening: the mantissas are short."""
        exponent = mpc.maximum(self.exponent, place)
        dropped = mpc.minimum(exponent - self.exponent, DIGITS + 2).astype(mpc.UInt(6))
        halves = (self.mantissa.astype(mpc.Int(DIGITS + 3)) << 1) >> dropped
        return Floats(halves + 1 >> 1, exponent)

    def shortened(self, digits: int) -> "Floats":
        """`rounded` to so many significant bits."""
        return self.rounded(self.exponent + (DIGITS - digits))

    def reveal(self, s: mpc.Session) -> Array:
        mantissa, exponent = s.reveal((self.mantissa, self.exponent))
        return np.asarray(np.ldexp(mantissa, exponent))
