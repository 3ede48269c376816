"""The cells of a table: which are withheld, and the figures of the others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.groups import COUNT
from protocols.frames.quantiles import quartiles
from protocols.frames.series import MISSING, Series
from protocols.release.counts import WITHHELD, as_count, open_counts
from protocols.release.means import open_means, open_quartiles, spread_of
from protocols.release.numbers import are_nearly_alike, has_two_values
from protocols.release.rules import Rules


class Cells(NamedTuple):
    """Arrays with an axis for each column that the groups are by."""

    counts: Array
    """Rounded, or `WITHHELD`."""
    may_be_large: Array
    """Whether a withheld cell may have `min_cell` people or more, as far as anyone can tell."""
    means: Array | None = None
    deviations: Array | None = None
    quartiles: Array | None = None
    """With a further axis for the three."""


def open_cells(
    groups: Groups,
    rules: Rules,
    number: Series | None = None,
    *,
    describes: bool = False,
    has_totals: bool = False,
) -> Cells:
    """Open each group's count, and the mean and deviation of `number`, as far as the rules allow.

    Args:
        describes: Whether it is for a Table 1, which has quartiles too, and `spares_the_usual`.
        has_totals: Whether the sums along the first axis are opened too. They would give a large
            withheld cell back, so its neighbours along that axis go with it.

    Example:
        open_cells(Groups(people, [people["smoker"], people["stroke"]]), Rules()).counts
    """
    s = groups.people.s
    moments = None if number is None else groups.moments(number)
    counts = groups.counts() if moments is None else as_count(moments.matrix[..., 0, 0])
    withhold, fewest = _withheld(groups, counts, rules, spares_the_usual=describes)
    if has_totals and not groups.people.is_pooled:
        withhold |= (withhold & (counts >= rules.min_cell)).any(axis=0)
    with s.section("cells"):
        opened = open_counts(s, counts, rules, withhold)
    is_withheld = opened == WITHHELD
    are_all_withheld = is_withheld.all(axis=0) if has_totals else False
    cells = Cells(opened, _may_be_large(groups, is_withheld) | are_all_withheld)
    if number is None or moments is None:
        return cells
    spread = spread_of(moments)
    is_sparse = are_nearly_alike(groups, number, rules)
    is_shown = ~withhold & (fewest >= rules.people_for_mean) & spread.varies & ~is_sparse
    is_shown &= ~has_two_values(groups.people, number)
    found = quartiles(groups, number) if describes else None
    with s.section("cells"):
        means, deviations = open_means(s, spread, is_shown)
        three = None if found is None else open_quartiles(s, *found, spread, is_shown)
    return cells._replace(means=means, deviations=deviations, quartiles=three)


def withheld_group(groups: Groups, rules: Rules) -> mpc.Secret:
    """Whether a Table 1 would withhold each group's number of people."""
    return _withheld(groups, groups.counts(), rules, spares_the_usual=True)[0]


def _withheld(
    groups: Groups, counts: mpc.Secret, rules: Rules, *, spares_the_usual: bool
) -> tuple[mpc.Secret, mpc.Secret]:
    """Whether each of the groups' `counts` is withheld, and the people that a minimum applies to.

    Args:
        spares_the_usual: If nine in ten of all a holder's people count, it is no news that nearly
            all of a group by its own columns do. Whether such a cell is shown.
    """
    own = groups.counts_at_each_party()
    if groups.people.is_pooled:
        # A party can subtract its own people, so the other's alone must be enough.
        fewest = mpc.minimum(*own)
        return fewest < rules.min_cell, fewest
    return (counts < rules.min_cell) | _tells_a_holder(
        groups, counts, own, rules, spares_the_usual
    ), counts


def _tells_a_holder(
    groups: Groups, counts: mpc.Secret, own: list[mpc.Secret], rules: Rules, spares_the_usual: bool
) -> mpc.Secret:
    """Whether a cell has nearly all of one holder's own group, and so tells it about each of them.

    In a cohort, the cell of those whom that holder does not have would give the count back, so it
    goes too.
    """
    tells = groups.people.s.constant(False, mpc.Bit)
    for holder, known in zip(groups.people.s.parties, own, strict=True):
        if groups.is_known_to(holder):
            continue
        sums = _telling_sums(groups, counts, holder, spares_the_usual=spares_the_usual)
        nearly_all = _has_nearly_all(sums, known, rules).any(axis=0)
        beside_one = nearly_all.any(axis=tuple(groups.axes_of(holder)), keepdims=True)
        tells = tells | nearly_all | ((known < 0) & beside_one)
        if groups.hidden_axes:
            tells = tells | _tells_through_a_hidden_column(groups, counts, holder, rules)
    return tells


def _has_nearly_all(counts: mpc.Secret, known: mpc.Secret, rules: Rules) -> mpc.Secret:
    """Whether each count is large enough to show, and leaves too few of a holder's `known`."""
    has: mpc.Secret = (known >= 0) & (counts >= rules.min_cell) & (known - counts < rules.min_cell)
    return has


def _telling_sums(
    groups: Groups, counts: mpc.Secret, holder: str, *, spares_the_usual: bool
) -> mpc.Secret:
    """For each cell, along a new first axis, what a holder can set beside its own group: the
    cell's count, and that of all the group's cells together. A sum that is no news is 0."""
    sums = [counts]
    if len(groups.axes_of(holder)) < len(groups.shape):
        if (together := _in_own_groups(groups, counts, holder)) is not None:
            sums.append(_unless_usual(groups, together, holder).broadcast_to(groups.shape))
    elif spares_the_usual:
        sums = [_unless_usual(groups, counts, holder)]
    stacked: mpc.Secret = mpc.stack(sums)
    return stacked


def _unless_usual(groups: Groups, counts: mpc.Secret, holder: str) -> mpc.Secret:
    """The counts, or 0 if nine in ten of all the holder's people would count.

    Those whom its own conditions leave are a group themselves, and never stand for its people.
    """
    s, axes = groups.people.s, _axes_that_need_a_link(groups, holder)
    everyone = Groups(groups.people.all_of(holder), [groups.by[i] for i in axes])
    counted = mpc.where(_have_values(everyone, range(len(axes))), everyone.counts(), 0).sum()
    people = s.input(everyone.people.passes_at(holder).sum(), COUNT, owner=holder, shape=())
    return as_count(mpc.where(counted * 10 >= people * 9, 0, counts))


def _in_own_groups(groups: Groups, counts: mpc.Secret, holder: str) -> mpc.Secret | None:
    """The cells of each of a holder's own groups together, or None if it knows those sums."""
    own = groups.axes_of(holder)
    others = tuple(i for i in range(len(groups.shape)) if i not in own)
    is_counted = _have_values(groups, _axes_that_need_a_link(groups, holder))
    if is_counted.all() and Groups(groups.people, [groups.by[i] for i in own]).is_known_to(holder):
        return None
    return as_count(mpc.where(is_counted, counts, 0).sum(axis=others, keepdims=True))


def _axes_that_need_a_link(groups: Groups, holder: str) -> list[int]:
    """In a holder's cohort, those of the other's columns: who has a value there is linked."""
    known = {*groups.axes_of(holder), *groups.hidden_axes}
    return [
        i for i in range(len(groups.shape)) if i not in known and groups.people.cohort == holder
    ]


def _have_values(groups: Groups, axes: Iterable[int]) -> Array:
    """Whether each cell is for no missing value along those axes."""
    have, indices = np.ones(groups.shape, bool), np.indices(groups.shape)
    for axis in axes:
        have &= np.array(groups.by[axis].values)[indices[axis]] != MISSING
    return have


def _tells_through_a_hidden_column(
    groups: Groups, counts: mpc.Secret, holder: str, rules: Rules
) -> mpc.Secret:
    """The same for a group that is part of an expression, as in `ward = 'renal' AND hiv`.

    The column's other values can have many people, and would give the count back. They are
    withheld with it, and with a small count too, so that nobody can tell which of the two it was.
    A cell of missing values is usually small, so it does not count as such.
    """
    most = groups.narrower_counts(holder)
    nearly_all = _has_nearly_all(counts, most, rules)
    if len(groups.axes_of(holder)) + len(groups.hidden_axes) < len(groups.shape):
        return nearly_all
    has_few = (most >= rules.min_cell) & (counts < rules.min_cell)
    has_values = _have_values(groups, range(len(groups.shape)))
    tells: mpc.Secret = (nearly_all | has_few & has_values).any(
        axis=groups.hidden_axes, keepdims=True
    )
    return tells


def _may_be_large(groups: Groups, is_withheld: Array) -> Array:
    """A cell that has nearly all of a group leaves no other cell of that group to be shown."""
    frame = groups.people
    if frame.is_pooled or frame.cohort != "both":
        return is_withheld
    alone = np.zeros_like(is_withheld)
    for holder in frame.s.parties:
        others = tuple(set(range(len(groups.shape))) - set(groups.axes_of(holder)))
        alone |= is_withheld.all(axis=others, keepdims=True)
    return alone
