"""Least squares. It opens one status, and leaves the estimates secret."""

import numpy as np

import mpc
from protocols.frames import Groups
from protocols.frames.moments import Moments, moments
from protocols.frames.series import FRACTION, Series, condition
from protocols.release import Rules
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.hat_values import has_lone_person
from protocols.statistics.regression.newton import Estimates
from protocols.statistics.regression.solver import Solution, solve


def least_squares(design: Design, rules: Rules) -> Estimates:
    sums, solution = _regressed(design, design.target)
    is_lost = solution.is_collinear | solution.is_exact
    failures.check(
        design.people.s,
        {
            **failures.extreme_values([*design.terms, design.outcome], sums.is_coarse & is_lost),
            failures.COLLINEAR: _is_collinear(design, solution, rules),
            failures.EXACT: solution.is_exact,
        },
    )
    people = Groups(design.people, []).counts().astype(float)
    variances = solution.variances * (solution.residual / (people - (len(design.terms) + 1)))
    log_likelihood = people * -0.5 * (np.log(solution.residual / people * (2 * np.pi)) + 1)
    return Estimates(solution.coefficients, variances, log_likelihood, 0)


def check_terms(design: Design, rules: Rules) -> None:
    """Refuse the terms that a linear fit would refuse, for a model of another kind."""
    sums, solution = _regressed(design, design.people.placed(condition(np.False_)))
    is_spoilt = sums.is_coarse[:-1] & solution.is_collinear
    failures.check(
        design.people.s,
        {
            **failures.extreme_values(list(design.terms), is_spoilt),
            failures.COLLINEAR: _is_collinear(design, solution, rules),
        },
    )


def _regressed(design: Design, target: Series) -> tuple[Moments, Solution]:
    columns = [*design.terms.values(), target]
    sums = moments(design.people, columns)
    return sums, solve(design.people.s, sums, np.array([0, *[-FRACTION] * len(columns)]))


def _is_collinear(design: Design, solution: Solution, rules: Rules) -> mpc.Secret:
    """Or so but for one linked person. One failure for both does not say whether there is one."""
    if design.people.is_pooled or rules.min_cell == 1:
        return solution.is_collinear
    return solution.is_collinear | has_lone_person(design, solution.whitening())
