"""A numeric target's public centre and scale, which are round so that they disclose little."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mpc import InputError

LARGEST = 1e100


def check_scale(center: object, scale: object) -> None:
    """Refuse a centre and scale that a file or a caller gave, unless they are usable numbers."""
    for name, value, least in [("center", center, -LARGEST), ("scale", scale, 1 / LARGEST)]:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"A numeric target needs `{name}` to be a number, without quotes.")
        if not least <= value <= LARGEST:
            raise InputError(f"The target's `{name}` must be from {least:g} to {LARGEST:g}.")


def propose_scale(parts: Sequence[NDArray[np.float64]]) -> tuple[float, float]:
    """About the mean and the standard deviation of all numbers, in whatever order they come.

    A wild number, such as a code of 9999999, would make every other difference too small to count.
    So none counts as further from the middle nine tenths of the distinct numbers than four times
    their range.
    """
    numbers = np.sort(np.concatenate(parts)).clip(-LARGEST, LARGEST)
    if len(distinct := np.unique(numbers)) > 3:
        outer = math.ceil(len(distinct) / 20)
        low, high = distinct[outer], distinct[-1 - outer]
        numbers = numbers.clip(low - 4 * (high - low), high + 4 * (high - low))
    return rounded_scale(float(numbers.mean()), float(numbers.std()))


def merge_scales(drafts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The centre and scale of the drafts' rows together, as if each had equally many."""
    centers, scales = np.array(drafts).T
    return rounded_scale(float(centers.mean()), math.sqrt(np.mean(scales**2) + centers.var()))


def rounded_scale(center: float, scale: float) -> tuple[float, float]:
    """The scale to one digit, and the centre to the same place."""
    text = f"{max(scale, 1 / LARGEST):.0e}"
    return round(center, -int(text.partition("e")[2])) + 0.0, float(text)
