"""Least squares. It opens one status, and leaves the estimates secret."""

import numpy as np

import mpc
from protocols.frames import Groups
from protocols.frames.moments import BITS, Moments, moments
from protocols.frames.series import FRACTION, Series, condition
from protocols.release import Rules
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.hat_values import has_lone_person
from protocols.statistics.regression.newton import Estimates
from protocols.statistics.regression.solver import Solution, solve


def least_squares(design: Design, rules: Rules) -> Estimates:
    sums, solution = _regressed(design, design.target, BITS)
    is_lost = solution.is_collinear | solution.is_exact
    failures.check(
        design.people.s,
        {
            **failures.extreme_values([*design.terms, design.outcome], sums.is_coarse & is_lost),
            **_collinearity(design, solution, BITS, rules),
            failures.EXACT: solution.is_exact,
        },
    )
    people = Groups(design.people, []).counts().astype(float)
    variances = solution.variances * (solution.residual / (people - (len(design.terms) + 1)))
    log_likelihood = people * -0.5 * (np.log(solution.residual / people * (2 * np.pi)) + 1)
    return Estimates(solution.coefficients, variances, log_likelihood, 0)


def check_terms(design: Design, bits: int, rules: Rules) -> None:
    """Refuse the terms that a linear fit would refuse for one person's sake, in a model of another
    kind that keeps so many `bits` of a number."""
    if _needs_hat_values(design, rules):
        checked_solution(design, design.people.placed(condition(np.False_)), bits, rules)


def checked_solution(design: Design, target: Series, bits: int, rules: Rules) -> Solution:
    """`check_terms`, with the least squares of a target, which cost little more."""
    sums, solution = _regressed(design, target, bits)
    if _needs_hat_values(design, rules):
        is_spoilt = sums.is_coarse[:-1] & solution.is_collinear
        stops = failures.extreme_values(list(design.terms), is_spoilt)
        failures.check(design.people.s, stops | _collinearity(design, solution, bits, rules))
    return solution


def _regressed(design: Design, target: Series, bits: int) -> tuple[Moments, Solution]:
    columns = [*design.terms.values(), target]
    sums = moments(design.people, columns, bits)
    return sums, solve(design.people.s, sums, np.array([0, *[-FRACTION] * len(columns)]))


def _needs_hat_values(design: Design, rules: Rules) -> bool:
    return not design.people.is_pooled and rules.min_cell > 1


def _collinearity(
    design: Design, solution: Solution, bits: int, rules: Rules
) -> dict[str, mpc.Secret]:
    """It is one failure whether nobody sets the terms apart, or one linked person."""
    if not _needs_hat_values(design, rules):
        return {failures.COLLINEAR: solution.is_collinear}
    is_lone = has_lone_person(design, solution.whitening(), bits)
    return {failures.COLLINEAR_OR_LONE: solution.is_collinear | is_lone}
