"""Public numbers that are not whole, as integers over a common denominator."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mpc.typing import Array
from mpc.values.interval import Interval
from mpc.values.plain import exactly, scaled
from mpc.values.scale import FINE, Scale
from mpc.values.shares.room import Factor

_FLOAT_ERROR = 2.0**-50
"""The relative error of a float after a few operations, as in 0.1 / 2000."""


@dataclass(frozen=True)
class Fractions(Factor):
    """`numerators` / `scale.total`."""

    numerators: Array

    @classmethod
    def nearest(cls, values: Array, denominator: int) -> "Fractions":
        return cls.of_integers(
            scaled(values, denominator, True, "A public number", ""), denominator
        )

    @classmethod
    def of_integers(cls, numerators: Array, denominator: int) -> "Fractions":
        bounds = Interval.of_values(numerators)
        scale = Scale(denominator, max(1, -bounds.low, bounds.high))
        return cls(scale, bounds, numerators)

    @classmethod
    def simple(cls, values: Array) -> "Fractions | None":
        """The values exactly, if they are whole or need no numerator above 2^16. A float counts
        as the fraction that it was rounded from, as 0.1 does for 1/10."""
        if values.dtype.kind in "iu" or np.all(values % 1 == 0):
            return cls.nearest(values, 1)
        floats, denominator = values.astype(float), 1
        sizes = np.abs(floats).reshape(-1)
        while denominator < 2**1000 and sizes.max() <= (FINE + 0.5) / denominator:
            multiples = sizes * denominator
            others = sizes[abs(multiples - np.rint(multiples)) > _FLOAT_ERROR * multiples]
            if not others.size:
                return cls.of_integers(np.array(np.rint(floats * denominator), int), denominator)
            wanted = (1 / Fraction(others[0])).limit_denominator(FINE).numerator
            if not wanted or denominator % wanted == 0:
                break
            denominator = math.lcm(denominator, wanted)
        return None


def magnitude(values: Array) -> Scale:
    """The scale of a factor that is as large as the largest of `values`."""
    largest = abs(exactly(values.flat[np.argmax(abs(values))]))
    return Scale(largest.denominator, max(1, largest.numerator))
