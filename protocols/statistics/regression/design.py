"""What the secure part of a regression is given: the public shape, and one party's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.regression.solver import Moments
from protocols.statistics.variables import Variable

STEP_BOUND = 1 << 30
"""It stands for yᵀWy in a Newton step, which needs only a number above gᵀH⁻¹g."""


@dataclass(frozen=True, eq=False)
class Design:
    """A party's rows that lack no value. In linked data, the other holder's columns are all 0."""

    columns: Array
    """By row: the terms without the intercept, and then the target."""
    is_indicator: tuple[bool, ...]
    holders: tuple[str | None, ...]
    groups: Array
    """By row: whether it is in each group that needs `min_cell` rows of every class."""
    group_holders: tuple[str | None, ...]
    classes: Array
    """By row: whether it is in each class. A target of more than two numbers is one class."""

    @classmethod
    def of(cls, variables: Sequence[Variable], values: Array, me: str) -> "Design":
        """The last of `variables` is the target. A category is a group, and so is each value of a
        column that has just two numbers."""
        columns: list[tuple[Array, bool, str | None]] = []
        groups: list[tuple[Array, str | None]] = []
        for variable, own in zip(variables, values.T, strict=True):
            is_own, holder = variable.holder in (None, me), variable.holder
            has_groups = not variable.is_number or len(variable.levels) == 2
            members = [is_own & (own == n) for n in variable.numbers] if has_groups else []
            if variable.is_number:
                columns.append((own, has_groups and set(variable.numbers) == {0, 1}, holder))
            else:
                columns += [(each, True, holder) for each in members[1:]]
            if variable is not variables[-1]:
                groups += [(each, holder) for each in members]
        numbers, is_indicator, holders = zip(*columns, strict=True)
        return cls(
            np.column_stack(numbers).astype(float),
            is_indicator,
            holders,
            np.array([each for each, _ in groups], bool).reshape(len(groups), len(values)).T,
            tuple(holder for _, holder in groups),
            np.column_stack(members or [np.full(len(values), is_own)]),
        )


def term_names(variables: Sequence[Variable]) -> tuple[str, ...]:
    """A category's first value is its reference, and has no term."""
    names = ["(Intercept)"]
    for each in variables[:-1]:
        names += [each.name] if each.is_number else [f"{each.name}={v}" for v in each.levels[1:]]
    return tuple(names)


class Sample(Protocol):
    """Both parties' rows together, pooled or linked."""

    def counts(self) -> mpc.Shares:
        """The rows of each class: first of all rows, and then of each group."""

    def moments(self) -> Moments:
        """Those of least squares."""

    def newton_moments(self, coefficients: Array) -> Moments:
        """The Hessian of the logistic model, with its gradient as the last row and column."""
