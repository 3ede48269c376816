"""Least squares. It opens one status, and leaves the estimates secret."""

import numpy as np

from protocols.frames import Groups
from protocols.frames.grids import FRACTION
from protocols.frames.moments import moments
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import Estimates
from protocols.statistics.regression.solver import solve


def least_squares(design: Design) -> Estimates:
    s, columns = design.people.s, [*design.terms, design.target]
    sums = moments(design.people, columns)
    solution = solve(s, sums, np.array([0, *[-FRACTION] * len(columns)]))
    is_lost = solution.is_collinear | solution.is_exact
    failures.check(
        s,
        {
            **failures.extreme_values(design.names, sums.is_coarse & is_lost),
            failures.COLLINEAR: solution.is_collinear,
            failures.EXACT: solution.is_exact,
        },
    )
    degrees = Groups(design.people, []).counts() - len(columns)
    return Estimates(solution.coefficients, solution.variances * (solution.residual / degrees), 0)
