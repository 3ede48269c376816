"""Means and standard deviations, rounded before they are opened.

An exact mean is an exact sum, and the holder of the numbers could search for the rows that add up
to it. So a mean keeps no digit beyond the first of its standard error, and a deviation keeps two.
"""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.grids import ENOUGH_STEPS
from protocols.frames.moments import Moments
from protocols.frames.series import FRACTION
from protocols.release.counts import as_count

_PLACES = np.arange(-24, 25)
"""The powers of ten at which a figure can be rounded."""
_TOTAL = mpc.Int(FRACTION + 80)
_PRECISION = 2.0**-40
"""A standard error must be so much of its mean, whose digits are then all right."""


class Spread(NamedTuple):
    """Secret floats for each group."""

    people: Any
    mean: Any
    deviation: Any
    error: Any
    """The mean's standard error."""
    rounding: Any
    """What the numbers were rounded to, or 0."""
    varies: Any
    """Whether the numbers differ by more than their rounding could explain."""


def spread_of(moments: Moments) -> Spread:
    """The figures of `Groups.moments`. Nothing is opened."""
    count, totals = as_count(moments.matrix[..., 0, 0]), moments.matrix[..., 0, 1]
    people, total = count.astype(float), totals.to_secret(_TOTAL)
    squares = (moments.matrix[..., 1, 1] * count - totals * total).to_secret().astype(float)
    mean = np.ldexp(total.astype(float) / people, -FRACTION)
    deviation = np.ldexp(np.sqrt(squares / (people * (people - 1))), -FRACTION)
    error = deviation / np.sqrt(people)
    noise = np.ldexp(np.sqrt(moments.noise[..., 1].to_secret().astype(float) / people), -FRACTION)
    varies = (error > noise) & (error > abs(mean) * _PRECISION)
    return Spread(people, mean, deviation, error, noise / ENOUGH_STEPS, varies)


def open_means(s: mpc.Session, spread: Spread, is_shown: mpc.Secret) -> tuple[Array, Array]:
    """Open the rounded mean and sample deviation of each group, as `Decimal` or None.

    Args:
        is_shown: Whether each group has enough people, and `spread.varies`. If all its numbers
            were the same, its mean would be each member's number.
    """
    # A deviation of 9.96 has the two digits of 10, which end at the ones.
    two_digits = spread.deviation / 9.95
    return (
        open_rounded(s, spread.mean, spread.error, is_shown),
        open_rounded(s, spread.deviation, two_digits, is_shown),
    )


def open_quartiles(
    s: mpc.Session,
    quartiles: Any,
    rounding: Any,
    is_coarse: mpc.Secret,
    spread: Spread,
    is_shown: mpc.Secret,
) -> Array:
    """Open each group's three to the first digit of the median's standard error.

    That is 0.93·IQR/√n for a normal distribution. Where the quartiles are equal, they get three
    digits at least. They are withheld if the numbers' `rounding` would show in those digits.
    """
    median = abs(quartiles[..., 1])
    errors = 0.93 * (quartiles[..., 2] - quartiles[..., 0]) / np.sqrt(spread.people)
    if_equal = mpc.where(median > rounding, np.fmin(spread.error, median / 100), spread.error)
    errors = mpc.where(errors > 0, errors, if_equal)
    is_shown &= (rounding * 10 <= errors) & ~is_coarse
    return open_rounded(s, quartiles, errors[..., None], is_shown[..., None])


def open_rounded(
    s: mpc.Session, figures: mpc.Secret, errors: mpc.Secret, is_shown: mpc.Secret
) -> Array:
    """Open each figure to the place of its error's first digit, as `Decimal`, or else as None.

    A tie goes up. So 26.58 with an error of 0.41 is 26.6, and with an error of 1.2 it is 27.
    """
    with s.section("digits"):
        reached = (errors[..., None] >= 10.0**_PLACES).sum(axis=-1)
        index = np.asarray(s.reveal(mpc.where(is_shown, reached, 0)))
        # As a constant and not a public operand, it leaves the traffic the same for all results.
        units = s.constant(10.0 ** _PLACES[index - 1], mpc.Float(64))
        is_rounded = s.constant(index > 0, mpc.Bit)
        steps = np.floor(mpc.where(is_rounded, figures / units + 0.5, 0.0))
        digits = s.reveal(steps.astype(mpc.Int(64)))
    decimals = np.frompyfunc(lambda digits, place: Decimal(f"{digits}e{place}"), 2, 1)
    return np.where(index > 0, decimals(digits, _PLACES[index - 1]), np.array(None))
