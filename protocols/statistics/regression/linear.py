"""Least squares. It opens one status, and leaves the estimates secret."""

from collections.abc import Sequence

import numpy as np

from protocols.frames import Frame, Groups
from protocols.frames.moments import Moments, moments
from protocols.frames.series import FRACTION, Series
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import Estimates
from protocols.statistics.regression.solver import Solution, solve


def least_squares(design: Design) -> Estimates:
    s, terms = design.people.s, list(design.terms.values())
    sums, solution = regressed(design.people, terms, design.target)
    is_lost = solution.is_collinear | solution.is_exact
    failures.check(
        s,
        {
            **failures.extreme_values([*design.terms, design.outcome], sums.is_coarse & is_lost),
            failures.COLLINEAR: solution.is_collinear,
            failures.EXACT: solution.is_exact,
        },
    )
    people = Groups(design.people, []).counts().astype(float)
    variances = solution.variances * (solution.residual / (people - (len(terms) + 1)))
    log_likelihood = people * -0.5 * (np.log(solution.residual / people * (2 * np.pi)) + 1)
    return Estimates(solution.coefficients, variances, log_likelihood, 0)


def regressed(people: Frame, terms: Sequence[Series], target: Series) -> tuple[Moments, Solution]:
    """The target on an intercept and the terms."""
    sums = moments(people, [*terms, target])
    return sums, solve(people.s, sums, np.array([0, *[-FRACTION] * (len(terms) + 1)]))
