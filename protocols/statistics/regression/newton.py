"""Newton's method for a concave log-likelihood, with secret steps.

Gives:  both parties their part of the likelihood.
Gets:   the estimates and their variances, still secret.
Learns: one status for each step: a failure, "converged", or "going on". A holder could solve
        opened steps for who is linked, however they were rounded.

The fit has converged once a step is shorter than half a standard error and moves no row's linear
predictor by 0.008. Or else it is shorter than 0.002 standard errors, and no variance has changed by
2%: under separation the steps get that short too, but a variance grows e-fold with each. A step
that lowers the likelihood is cut back, and nobody learns that it was.
"""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.moments import Moments
from protocols.statistics.regression import failures
from protocols.statistics.regression.predictor import COEFFICIENT, LARGEST
from protocols.statistics.regression.solver import Solution, solve

logger = logging.getLogger(__name__)

_CORNER = 40
"""2^40 stands for yᵀWy in a step, which needs only a number above gᵀH⁻¹g."""
_FLAT, _SHORT = 2.0**-18, 0.25
"""Squared lengths of a step, in standard errors."""
_GROWN, _SETTLED = 1.4, 0.02
"""How a variance compares with that of the step before."""
_STILL = 2.0**-7
"""If a short step moves no η by more, the next would be below 0.2% of a standard error."""
_HUGE = 2.0 ** (COEFFICIENT.bits - COEFFICIENT.fraction - 4)
_NEAR = 100
"""The greatest η of a rough maximum."""
_LONG_STEP = 200e6
"""From so many bytes a step on, a fit says what it will cost."""


class Estimates(NamedTuple):
    """Secret floats, and the number of steps that they took."""

    values: Any
    variances: Any
    log_likelihood: Any
    steps: int


class Derivatives(NamedTuple):
    moments: Moments
    """The negative Hessian, with the gradient as a further column."""
    log_likelihood: Callable[[], Any]
    """It is −∞ where the coefficients are too far out to compute it."""


class Likelihood(Protocol):
    """A model of the linear predictor η = Xβ."""

    names: list[str]
    """Of the columns of X without any intercept, for messages."""
    exponents: Array
    """The units of the moments, as `solve` takes them. The last is the gradient's."""
    factor: Any
    """What the moments must be multiplied by, beside those units."""
    start: mpc.Secret
    overshoots: bool
    """Whether a step can go too far, as one of an exponential can."""
    slack: Any
    """By how much rounding errors may seem to lower the log-likelihood."""
    step_bytes: int

    def derivatives(self, coefficients: mpc.Secret) -> Derivatives: ...

    def bound(self, coefficients: mpc.Secret) -> mpc.Secret:
        """A bound on |η| for all rows, or on how far apart they are if only that counts."""


def maximize(s: mpc.Session, likelihood: Likelihood, max_steps: int) -> Estimates:
    """Find the maximum, or raise `NoFit`.

    Under separation the likelihood flattens while a variance grows e-fold with every step. So a
    flat step ends the search only once the variances have settled too. A step that lowers the
    likelihood is taken back in part, and nobody learns that it was.
    """
    _announce(s, likelihood.step_bytes)
    coefficients, never = likelihood.start, s.constant(False, mpc.Bit)
    last: _Step | None = None
    for count in range(1, max_steps + 1):
        s.progress("Newton steps", count - 1)
        moments, log_likelihood = likelihood.derivatives(coefficients)
        solution = solve(s, _bordered(moments, likelihood.exponents[-1]), likelihood.exponents)
        value = log_likelihood() if likelihood.overshoots else s.constant(0.0)
        step = _Step.of(solution, likelihood, value, last)
        is_worse = never if last is None else value < last.value - likelihood.slack
        moved = coefficients + step.change

        has_run_away = ~step.is_moderate | (likelihood.bound(moved) >= LARGEST)
        is_drifting = step.is_drifting & (never if last is None else last.is_drifting)
        is_lost = ~is_worse & (solution.is_collinear | has_run_away | is_drifting)
        stops = {
            **failures.extreme_values(likelihood.names, moments.is_coarse & is_lost),
            failures.COLLINEAR if last is None else failures.SEPARATED: is_lost,
            failures.NOT_CONVERGED: ~is_worse & solution.is_exact,
        }
        is_still = (step.length < _SHORT) & (likelihood.bound(step.change) < _STILL)
        if failures.check(s, stops, done=~is_worse & (is_still | step.is_settled)):
            reached = (value if likelihood.overshoots else log_likelihood()) + step.length / 2
            return Estimates(moved.astype(float), step.variances, reached, count)
        if last is not None and likelihood.overshoots:
            shorter = _shortened(last.change, likelihood)
            moved = mpc.where(is_worse, coefficients - last.change + shorter, moved)
            kept = last._replace(change=shorter)
            step = _Step(*(mpc.where(is_worse, a, b) for a, b in zip(kept, step, strict=True)))
        coefficients, last = moved, step
    raise failures.NoFit(failures.NOT_CONVERGED)


def rough_maximum(s: mpc.Session, likelihood: Likelihood, steps: int) -> mpc.Secret:
    """Where so many whole steps lead, or the start if that is no maximum. It opens nothing."""
    coefficients, is_near = likelihood.start, s.constant(True, mpc.Bit)
    for _ in range(steps):
        moments = _bordered(likelihood.derivatives(coefficients).moments, likelihood.exponents[-1])
        solution = solve(s, moments, likelihood.exponents)
        coefficients = coefficients + as_coefficients(solution.coefficients)
        is_near &= ~solution.is_collinear
    is_near &= (solution.explained < len(coefficients)) & (likelihood.bound(coefficients) < _NEAR)
    found: mpc.Secret = mpc.where(is_near, coefficients, likelihood.start)
    return found


class _Step(NamedTuple):
    change: mpc.Secret
    is_moderate: mpc.Secret
    length: Any
    """Squared, in standard errors."""
    variances: Any
    value: Any
    """The log-likelihood where it starts."""
    is_drifting: mpc.Secret
    is_settled: mpc.Secret

    @classmethod
    def of(
        cls, found: Solution, likelihood: Likelihood, value: Any, last: "_Step | None"
    ) -> "_Step":
        length, variances = found.explained * likelihood.factor, found.variances / likelihood.factor
        growth = variances / (variances if last is None else last.variances)
        return cls(
            as_coefficients(found.coefficients),
            (abs(found.coefficients) < _HUGE).all(),
            length,
            variances,
            value,
            is_drifting=(length < _FLAT) & (growth > _GROWN).any(),
            is_settled=(length < _FLAT) & (abs(growth - 1) < _SETTLED).all(),
        )


def as_coefficients(floats: Any) -> mpc.Secret:
    """Secret floats in fixed point. One that does not fit is 0."""
    fixed: Any = np.nan_to_num(floats.astype(COEFFICIENT))
    return fixed  # type: ignore[no-any-return]


def _shortened(change: mpc.Secret, likelihood: Likelihood) -> mpc.Secret:
    """A step that moved η by δ, cut to ln(1 + δ) as an exponential needs, or to half."""
    moved = likelihood.bound(change).astype(float)
    return as_coefficients(change.astype(float) * np.fmin(np.log1p(moved) / moved, 0.5))


def _bordered(sums: Moments, exponent: int) -> Moments:
    """A Newton step is the least squares of a matrix with the gradient as its last row too."""
    zero = sums.noise[:1] * 0
    last_row = mpc.concatenate([sums.matrix[:, -1], zero + (1 << _CORNER - 2 * int(exponent))])
    matrix = mpc.concatenate([sums.matrix, last_row[None]])
    return Moments(matrix, mpc.concatenate([sums.noise, zero]), sums.is_coarse)


def _announce(s: mpc.Session, step_bytes: float) -> None:
    if step_bytes >= _LONG_STEP and not (s.is_local and s.me != s.parties[0]):
        logger.warning(
            "This fit sends about %.1f GB in each step. Most fits take 4 to 9 steps.",
            step_bytes / 1e9,
        )
