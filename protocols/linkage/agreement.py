"""The levels at which two values can agree: equal, close, far or different.

Close is one typing error, and counts as agreeing wherever a rule asks whether a field agrees. Keys
measure the distance of two sketches, and each kind of field says which distances are close and far.
The matcher measures the cosine of two vectors, and has finer steps between the levels.

In the model of Fellegi and Sunter, a level weighs log₂(m / u) bits: m is the share of matches at
that level, and u the share of strangers. The rates here hold until the files show better ones.
"""

from typing import NamedTuple

import numpy as np

from mpc.typing import Array


class Level(NamedTuple):
    """Two values are at this level if their sketches are within `distance`, and they have at least
    `length` characters. In a shorter value, so many errors leave nothing to recognise."""

    distance: int
    length: int
    m: float
    u: float

    def limit(self, lengths: Array) -> Array:
        """The greatest distance at this level for values of these lengths, or 0 if too short."""
        return np.where(lengths >= self.length, np.minimum(self.distance, lengths + 1), 0)


COSINES = np.array([0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.999], np.float32)
"""A pair of vectors is at the step i if its cosine is above the first i of these."""
CLOSE = int(np.count_nonzero(COSINES <= 0.8))
"""The lowest step of close values."""
EQUAL, SHORTER, MISSING = range(len(COSINES), len(COSINES) + 3)
"""The last steps. At SHORTER, one value is a shorter form of the other, as a year is of a date."""
M_BY_STEP = np.array([0.04, 0.01, 0.02, 0.03, 0.05, 0.06, 0.05, 0.04, 0.7, 0.005])
U_BY_STEP = np.array([0.9, 0.06, 0.025, 0.007, 0.003, 0.0015, 0.0005, 0.0005, 0.0025, 0.0025])
