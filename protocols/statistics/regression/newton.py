"""Newton's method for a concave log-likelihood, with secret steps.

Gives:  both parties their part of the likelihood.
Gets:   the estimates and their variances, still secret.
Learns: one status for each step: a failure, "converged", or "going on". A holder could solve
        opened steps for who is linked, however they were rounded.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.moments import Moments
from protocols.statistics.regression import failures
from protocols.statistics.regression.predictor import COEFFICIENT, LARGEST
from protocols.statistics.regression.solver import solve

_CORNER = 30
"""2^30 stands for yᵀWy in a step, which needs only a number above gᵀH⁻¹g."""
_FLAT, _SHORT = 2.0**-18, 0.25
"""Squared lengths of a step, in standard errors."""
_GROWN, _SETTLED = 1.4, 0.02
"""How a variance compares with that of the step before."""
_STILL = 2.0**-8
"""If a short step moves no η by more, the next would be below 0.1% of a standard error."""
_HUGE = 2.0 ** (COEFFICIENT.bits - COEFFICIENT.fraction - 4)


class Estimates(NamedTuple):
    values: mpc.Secret
    variances: mpc.Secret
    steps: int


class Likelihood(Protocol):
    """A model of the linear predictor η = Xβ, such as the logistic, Poisson's or Cox's."""

    names: Sequence[str]
    """Of the columns of X, for messages."""
    exponents: Array
    """The units of the moments, as `solve` takes them. The last is the gradient's."""

    def derivatives(self, coefficients: mpc.Secret | None) -> Moments:
        """The negative Hessian, with the gradient as a further column. None stands for all 0."""

    def bound(self, coefficients: mpc.Secret) -> mpc.Secret:
        """A bound on |η| for all rows."""


def maximize(s: mpc.Session, likelihood: Likelihood, max_steps: int) -> Estimates:
    """Find the maximum from β = 0, or raise `NoFit`.

    Under separation the likelihood flattens while a variance grows e-fold with every step. So a
    flat step ends the search only once the variances have settled too.
    """
    coefficients: mpc.Secret | None = None
    before: mpc.Secret | None = None
    was_drifting = s.constant(False, mpc.Bit)
    for count in range(1, max_steps + 1):
        s.progress("Newton steps", count - 1)
        sums = likelihood.derivatives(coefficients)
        solution = solve(s, _bordered(sums, likelihood.exponents[-1]), likelihood.exponents)
        is_moderate = abs(solution.coefficients) < _HUGE
        step = np.nan_to_num(solution.coefficients.astype(COEFFICIENT))
        coefficients = step if coefficients is None else coefficients + step

        has_run_away = ~is_moderate.all() | (likelihood.bound(coefficients) >= LARGEST)
        growth = solution.variances / (solution.variances if before is None else before)
        is_flat = solution.explained < _FLAT
        is_drifting = is_flat & (growth > _GROWN).any()
        is_lost = solution.is_collinear | has_run_away | (is_drifting & was_drifting)
        stops = {
            **failures.extreme_values(likelihood.names, sums.is_coarse & is_lost),
            failures.COLLINEAR if before is None else failures.SEPARATED: is_lost,
            failures.NOT_CONVERGED: solution.is_exact,
        }
        is_still = (solution.explained < _SHORT) & (likelihood.bound(step) < _STILL)
        if failures.check(s, stops, done=is_still | (is_flat & (abs(growth - 1) < _SETTLED).all())):
            return Estimates(coefficients.astype(float), solution.variances, count)
        before, was_drifting = solution.variances, is_drifting
    raise failures.NoFit(failures.NOT_CONVERGED)


def _bordered(sums: Moments, exponent: int) -> Moments:
    """A Newton step is the least squares of a matrix with the gradient as its last row too."""
    zero = sums.noise[:1] * 0
    last_row = mpc.concatenate([sums.matrix[:, -1], zero + (1 << _CORNER - 2 * int(exponent))])
    matrix = np.vstack([sums.matrix, last_row[None]])
    return Moments(matrix, mpc.concatenate([sums.noise, zero]), sums.is_coarse)
