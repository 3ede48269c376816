"""Linear and logistic regression on a sample that neither party sees.

Gives:  each party its rows, as a `Sample`.
Gets:   both the estimates and their variances, or the reason why there are none.
Learns: for a linear fit, the degrees of freedom as far as the t distribution needs them. For a
        logistic fit, the coefficients after each Newton step. No gradient, Hessian or count.
"""

import enum
import math
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.regression.design import Sample
from protocols.statistics.regression.floats import OCTAVE
from protocols.statistics.regression.solver import Solution, solve

_COUNT = mpc.Int(30)
_DEGREES = 240
"""A 95% interval reaches about 1.96 + 2.4/df standard errors. So round(240/df) gives it to 0.5% of
a standard error."""
_ESTIMATE_BITS, _VARIANCE_BITS = 7, 11
"""A linear estimate is opened to at most 2^−7 of its standard error. With every digit, it would be
an exact sum, and the holder of the numbers could search for the rows that add up to it."""
_CONVERGED, _FLAT = -18, -10
"""log₂ of the squared length of a step, in standard errors."""


class Status(enum.IntEnum):
    GOING_ON = 0
    CONVERGED = 1
    TOO_FEW_ROWS = 2
    SMALL_CELL = 3
    COLLINEAR = 4
    EXACT = 5
    SEPARATED = 6
    NOT_CONVERGED = 7


_MESSAGES = {
    Status.TOO_FEW_ROWS: "There are too few rows with all values. A fit needs --min-cell more rows "
    "than terms, and --min-cell rows of each class. Use fewer columns, or more rows.",
    Status.SMALL_CELL: "A category has fewer than --min-cell rows, or fewer of one class. Which "
    "one stays secret. Merge rare categories, or leave their column out.",
    Status.COLLINEAR: "The columns are collinear: one is constant, follows from the others, or "
    "varies very little beside its extreme values. Leave one out, or correct those values.",
    Status.EXACT: "The target is constant or follows almost exactly from the columns, so there is "
    "no error to estimate. Leave out any column that it was computed from, and correct any extreme "
    "values.",
    Status.SEPARATED: "The columns separate the classes, wholly or in part, so an estimate grows "
    "without bound. Leave out the column that decides the target, and correct any extreme values.",
    Status.NOT_CONVERGED: "The fit did not converge. Raise --max-steps, or look for a column that "
    "almost decides the target.",
}


class NoFit(mpc.InputError):
    """The rows allow no fit. Both parties get this error, with the same message."""


class Estimates(NamedTuple):
    values: Array
    variances: Array
    degrees: float
    """Of the t distribution. They are infinite for the normal one."""
    steps: int


def linear(s: mpc.Session, sample: Sample, min_cell: int) -> Estimates:
    solution, degrees = _least_squares(s, sample, min_cell, Status.EXACT)
    variances = solution.variances.times(solution.residual, degrees)
    opened = variances.shortened(_VARIANCE_BITS).reveal(s)
    places = np.floor(np.log2(opened) / 2).astype(int) - _ESTIMATE_BITS
    level = s.reveal((2 * _DEGREES + degrees) // (2 * degrees))
    coarse = round(_DEGREES / level) if level else math.inf
    return Estimates(solution.coefficients.rounded(places).reveal(s), opened, coarse, 0)


def logistic(s: mpc.Session, sample: Sample, min_cell: int, max_steps: int) -> Estimates:
    """Newton's method from 0, where every weight is 1/4, so that its first step is least squares.

    Under separation the likelihood flattens while a variance grows e-fold with every step. So a fit
    has converged only once the variances have settled too.
    """
    solution, _ = _least_squares(s, sample, min_cell, Status.SEPARATED)
    coefficients = 4 * solution.coefficients.reveal(s)
    coefficients[0] -= 2
    before, was_drifting = solution.variances.log + 2 * OCTAVE, s.constant(False, mpc.Bit)
    for step in range(2, max_steps + 1):
        s.progress("Newton steps", step - 1)
        solution = solve(s, sample.newton_moments(coefficients))
        length, variances = solution.explained.log, solution.variances.log
        has_grown = (variances - before > OCTAVE // 2).any()
        is_drifting = has_grown & (length < _FLAT * OCTAVE)
        status = _open_status(
            s,
            (Status.SEPARATED, solution.is_collinear | (is_drifting & was_drifting)),
            (Status.NOT_CONVERGED, solution.is_exact),
            (Status.CONVERGED, ~has_grown & (length < _CONVERGED * OCTAVE)),
        )
        coefficients += solution.coefficients.reveal(s)
        if status == Status.CONVERGED:
            opened = solution.variances.shortened(_VARIANCE_BITS).reveal(s)
            return Estimates(coefficients, opened, math.inf, step)
        before, was_drifting = variances, is_drifting
    raise NoFit(_MESSAGES[Status.NOT_CONVERGED])


def _least_squares(
    s: mpc.Session, sample: Sample, min_cell: int, if_exact: Status
) -> tuple[Solution, mpc.Secret]:
    """The secret solution and its degrees of freedom, once all checks have passed."""
    counts, moments = sample.counts(), sample.moments()
    solution = solve(s, moments)
    degrees = counts[0].sum().to_secret(_COUNT) - (len(moments.matrix) - 1)
    is_small = counts.to_secret(_COUNT) < min_cell
    _open_status(
        s,
        (Status.TOO_FEW_ROWS, (degrees < min_cell) | is_small[0].any()),
        (Status.SMALL_CELL, is_small.any()),
        (Status.COLLINEAR, solution.is_collinear),
        (if_exact, solution.is_exact),
    )
    return solution, degrees


def _open_status(s: mpc.Session, *cases: tuple[Status, mpc.Secret]) -> Status:
    """Open the first status whose condition holds, and nothing else. A failure is raised."""
    code = np.select([holds for _, holds in cases], [int(status) for status, _ in cases])
    if (status := Status(s.reveal(code))) in _MESSAGES:
        raise NoFit(_MESSAGES[status])
    return status
