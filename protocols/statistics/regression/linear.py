"""Least squares. It opens one status, and leaves the estimates secret."""

import numpy as np

from protocols.frames import Groups
from protocols.frames.moments import moments
from protocols.frames.series import FRACTION
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import Estimates
from protocols.statistics.regression.solver import solve


def least_squares(design: Design) -> Estimates:
    s, columns = design.people.s, [*design.terms.values(), design.target]
    sums = moments(design.people, columns)
    solution = solve(s, sums, np.array([0, *[-FRACTION] * len(columns)]))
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
    variances = solution.variances * (solution.residual / (people - len(columns)))
    log_likelihood = people * -0.5 * (np.log(solution.residual / people * (2 * np.pi)) + 1)
    return Estimates(solution.coefficients, variances, log_likelihood, 0)
