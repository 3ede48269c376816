"""Moments of pooled data: each party adds up its own rows, and the two sums are the shares.

The sums are integers of 320 bits in the columns' own units, so the parties need no common scale.
Nothing is sent, and the cost of a regression does not depend on the rows.
"""

from fractions import Fraction

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.regression.design import STEP_BOUND, Design
from protocols.statistics.regression.floats import EXPONENT
from protocols.statistics.regression.solver import Moments, with_origin
from protocols.statistics.sums import WIDE

_FRACTION = 184
"""It leaves room for the squares of 2^27 numbers up to 2^50."""
_NOISE = 2.0**-32
"""Of a sum of squares about the mean. Floats err by about 2^−50 of it."""


class PooledSample:
    def __init__(self, s: mpc.Session, design: Design) -> None:
        self._s, self._design = s, design

    def counts(self) -> mpc.Shares:
        groups, classes = self._design.groups, self._design.classes
        by_class = [[each.sum(), *groups[each].sum(axis=0)] for each in classes.T]
        return self._s.shares(np.transpose(by_class))

    def moments(self) -> Moments:
        columns = self._design.columns
        centred, origin = _centred(columns, np.ones(len(columns)))
        return self._shared(centred.T @ centred, origin)

    def newton_moments(self, coefficients: Array) -> Moments:
        terms, is_event = self._design.columns[:, :-1], self._design.columns[:, -1] > 0
        linear = coefficients[0] + terms @ coefficients[1:]
        event, other = np.exp(-np.logaddexp(0, [-linear, linear]))
        weights = event * other
        centred, origin = _centred(terms, weights)
        gradient = centred.T @ np.where(is_event, other, -event)
        hessian = centred.T @ (centred * weights[:, None])
        matrix = np.block([[hessian, gradient[:, None]], [gradient, STEP_BOUND / 2]])
        return self._shared(matrix, np.append(origin, 0))

    def _shared(self, matrix: Array, origin: Array) -> Moments:
        """Floats are precise only about the mean, so the origin is put back exactly."""
        s, exact = self._s, np.frompyfunc(Fraction, 1, 1)
        whole = with_origin(exact(matrix), exact(origin)) * (1 << _FRACTION) // 1
        spreads = np.append(0, matrix.diagonal()[1:])
        noise = exact(spreads * _NOISE) * (1 << _FRACTION) // 1 + round(1 / _NOISE)
        exponents = s.constant([-_FRACTION // 2] * len(matrix), EXPONENT)
        return Moments(s.shares(whole, modulus=WIDE), exponents, s.shares(noise, modulus=WIDE))


def _centred(columns: Array, weights: Array) -> tuple[Array, Array]:
    """The intercept's column and the others less their weighted means, and those means."""
    means = weights @ columns / (weights.sum() or 1)
    return np.column_stack([np.ones(len(columns)), columns - means]), np.append(0, means)
