"""What a holder is shown of how well a link agrees: one of three bands, from 1 to 3.

A holder knows how values are compared. Given an exact score or distance, it could try every name on
a list, and keep the one that fits.
"""

import numpy as np

from mpc.typing import Array

PROBABILITIES = np.array([0.85, 0.98, 0.9999])
"""The score that stands for each band, where the method estimates probabilities. With the other
methods, the score is the band itself."""
EVEN_ODDS = 0.5

_LEAST_PROBABILITIES = (0.97, 0.999)
"""Of the second and the third band. With these, Σ(1 − score) stays near Σ(1 − probability)."""


def of_probabilities(probabilities: Array) -> Array:
    return (1 + np.digitize(probabilities, _LEAST_PROBABILITIES)).astype(np.uint8)


def probabilities(bands: Array, threshold: float = EVEN_ODDS) -> Array:
    """The score of each link. None is below the `threshold` that it has passed, and a threshold
    that lets strangers in stands for the lowest band itself."""
    scores = np.maximum(PROBABILITIES, threshold)
    if threshold < EVEN_ODDS:
        scores[0] = threshold
    found: Array = scores[bands - 1]
    return found


def greatest_squares(squared_threshold: int) -> tuple[int, int]:
    """The squared distances that the second and the third band reach: ⅔ and ⅓ of the threshold."""
    return 4 * squared_threshold // 9, squared_threshold // 9


def of_squares(squares: Array, squared_threshold: int) -> Array:
    second, third = greatest_squares(squared_threshold)
    bands: Array = np.uint8(1) + (squares <= second) + (squares <= third)
    return bands
