"""Rows through which a linked fit would pass. Their holder could read the other's values off it.

A holder judges its own columns in the clear, over all its rows that may count. So a refusal does
not say whether such a row is linked.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.coercion import floats
from protocols.frames.groups import COUNT
from protocols.frames.selection import Selection
from protocols.frames.series import Series
from protocols.release.means import spread_of
from protocols.release.numbers import extremes, own_numbers
from protocols.release.rules import Rules

_NEARLY_ALL = 0.97
"""Of a sum of squares. Seven rows have 7/8 of that of the least category."""
_ROWS_AT_ONCE = 1 << 16


def has_outlier(people: Selection, number: Series, unusual: mpc.Secret, rules: Rules) -> Any:
    """Whether one row's square could be as large as those of all the others together.

    Args:
        unusual: How many people differ from its commonest number.
    """
    if number.is_hidden:  # No holder can judge it, so the people who count are judged.
        spread = spread_of(Groups(people, []).moments(number))
        least, greatest = (floats(replace(number, data=x)) for x in extremes(people, number))
        farthest = np.fmax(greatest - spread.mean, spread.mean - least)
        squares = spread.deviation * spread.deviation * spread.people
        return farthest * farthest * (2 * rules.strictness) > squares
    needed = int(_people_to_outweigh(own_numbers(people, number)) * rules.strictness)
    return unusual < people.s.input(needed, COUNT, owner=str(number.holder), shape=())


def has_lone_rows(people: Selection, columns: Sequence[Series], rules: Rules) -> mpc.Secret:
    """Whether some sum of a holder's columns is nearly constant but for a few of its rows, as the
    difference of `diabetic` and `treated` may be."""
    s, own = people.s, [own_numbers(people, each) for each in columns if each.is_own]
    share = _share_of_few(own, rules.min_cell - 1) if own and len(own[0]) else 0
    first, second = s.inputs(share > _NEARLY_ALL, mpc.Bit, shape=())
    return first | second


def _people_to_outweigh(numbers: Array) -> int:
    """How many people of the usual spread have as large a sum of squares as the farthest alone."""
    distances = np.sort(abs(numbers - np.median(numbers))) if len(numbers) else numbers
    usual = distances[distances > 0][:-1]
    if not len(usual):
        return 0
    return int(min(distances[-1] ** 2 / np.mean(usual**2), COUNT.highest))


def _share_of_few(columns: Sequence[Array], few: int) -> float:
    """The greatest share that the rows of highest leverage have in the centred sum of squares of
    any weighted sum of the columns."""
    means = np.array([each.mean() for each in columns])
    deviations = np.array([each.std() or 1 for each in columns])

    def standardized(rows: slice | Array) -> Array:
        return np.asarray((np.column_stack([each[rows] for each in columns]) - means) / deviations)

    tiles = mpc.tiles(len(columns[0]), _ROWS_AT_ONCE)
    variances, axes = np.linalg.eigh(sum(x.T @ x for x in map(standardized, tiles)))
    varies = variances > 1e-12 * variances[-1]
    whitening = axes[:, varies] / np.sqrt(variances[varies])
    leverages = np.concatenate([((standardized(rows) @ whitening) ** 2).sum(1) for rows in tiles])
    highest = standardized(np.argsort(-leverages)[:few]) @ whitening
    return float(np.linalg.svdvals(highest).max(initial=0) ** 2)
