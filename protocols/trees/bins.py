"""From a frame's columns to a model's attributes, where no schema was drafted beforehand.

A model needs public cuts for each number. A holder proposes those of its own column as a draft
would, from all its people, so they say nothing of any link or exclusion. For a number that neither
party has, they follow from what a Table 1 would show of it.
"""

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame, Groups
from protocols.frames.coercion import floats
from protocols.frames.layout import NOBODY
from protocols.frames.series import Series, applied, cast
from protocols.release import Cells, Rules, open_cells
from protocols.release.rules import TooFew
from protocols.schema import Attribute, Column
from protocols.schema.binning import merge_cuts, propose_cuts, propose_date_cuts, with_full_bins
from protocols.schema.column import MISSING
from protocols.schema.declarations import BOTH
from protocols.schema.scale import merge_scales, propose_scale, rounded_scale

SECTION = "bins"
_FIGURES = 11
"""That are opened of a hidden number: a count, and five figures with the places of their digits."""


def needs_cuts(column: Series) -> bool:
    return not column.values


def lacks_holder(people: Frame, column: Series) -> bool:
    """Whether neither party has it. Unlike `is_hidden`, this holds in an empty frame too."""
    return not people.is_pooled and column.holder is None


def attribute_of(typed: Column, column: Series, cuts: Sequence[float]) -> Attribute:
    """The branches of a column. `cuts` count only where it `needs_cuts`."""
    if needs_cuts(column):
        return Attribute.binned(typed, cuts, [MISSING] * column.is_nullable)
    has_gap = column.is_nullable and MISSING not in column.values
    return Attribute(typed, (*column.values, *[MISSING] * has_gap))


def category_of(attribute: Attribute, column: Series) -> Series:
    """Each person's branch."""

    def binned(x: Series) -> Series:
        found = Series("category", 0, values=attribute.values[: attribute.bins])
        index = (floats(x)[:, None] > np.array(attribute.cuts)).sum(axis=1)
        return replace(found, data=cast(index, found.secret_type), is_null=x.is_null)

    column = replace(column, fetched=None, outcomes=())
    return (applied(binned, column) if attribute.cuts else column).with_null_as_value()


def agree_on_cuts(people: Frame, column: Series, bins: int, rules: Rules) -> list[float]:
    """Open cuts for up to so many bins. Where there is nothing to go by, the one cut is 0."""
    if lacks_holder(people, column):
        cuts = _around(_described(people, column, rules), bins)
        is_whole = column.exact and column.exact.unit.denominator == 1
        return sorted({float(math.floor(each)) if is_whole else each for each in cuts}) or [0.0]

    def propose(own: Array) -> list[float]:
        numbers, counts = np.unique(own, return_counts=True)
        if len(numbers) < 2:
            return []
        cuts = (propose_date_cuts if column.type == "date" else propose_cuts)(numbers, counts, bins)
        return with_full_bins(cuts, numbers, counts, rules.min_cell)

    return merge_cuts(_proposals(people, column, propose)) or [0.0]


def agree_on_scale(people: Frame, target: Series, rules: Rules) -> tuple[float, float]:
    """Open about the mean and the standard deviation of a target that is a number."""

    def propose(own: Array) -> list[float]:
        return list(propose_scale([own])) if len(own) >= rules.people_for_mean else []

    if lacks_holder(people, target):
        cells = _described(people, target, rules)
        found = [] if cells is None else [rounded_scale(cells[0], cells[1])]
    else:
        found = [(each[0], each[1]) for each in _proposals(people, target, propose) if each[1:]]
    if not found:
        raise TooFew(
            f"The target needs {rules.people_for_mean:,} people, and more than two different "
            "numbers. For two classes, make it a condition."
        )
    return merge_scales(found)


def learns(
    people: Frame, columns: dict[str, Series], target: dict[str, Series], rules: Rules
) -> list[mpc.Learns]:
    """What those two open, for these columns and perhaps a target, by their names."""
    every, learnt = columns | target, []
    hidden = [name for name, each in every.items() if lacks_holder(people, each)]
    if own := [name for name in every if name not in hidden]:
        cuts = ", ".join(name for name in own if name in columns)
        what = [f"round cuts of {cuts}, with at least {rules.min_cell:,} people in each bin"]
        what = what * bool(cuts)
        what += [f"the mean and spread of {name}, to one digit" for name in own if name in target]
        text = f"From all the people of each column's holder, linked or not: {', and '.join(what)}."
        learnt.append(mpc.Learns(BOTH, text, by=f"message in {SECTION}", most=len(own)))
    if hidden:
        text = (
            f"To choose bins for {', '.join(hidden)}: the people with a value, its mean, deviation "
            "and quartiles, rounded and withheld as in a Table 1."
        )
        by = f"reveal in {SECTION}/cells"
        learnt.append(mpc.Learns(BOTH, text, by=by, most=_FIGURES * len(hidden)))
    return learnt


def _proposals(
    people: Frame, column: Series, propose: Callable[[Array], list[float]]
) -> list[list[float]]:
    """Each party's, from its own numbers. One that does not hold the column has none."""
    s, numbers = people.s, column.numbers()[:NOBODY]
    own = [float(each) for each in propose(numbers[~np.isnan(numbers)])]
    with s.section(SECTION):
        received = s.exchange(own)
    try:
        theirs = msgspec.convert(received, list[float])
    except msgspec.ValidationError:
        raise mpc.PeerError.malformed(s.peer, "cuts") from None
    return [own, theirs] if s.me == s.parties[0] else [theirs, own]


def _described(people: Frame, column: Series, rules: Rules) -> list[float] | None:
    """The mean, the deviation, and any quartiles that are shown."""
    number = replace(column, type="number")
    with people.s.section(SECTION):
        cells: Cells = open_cells(
            Groups(people.complete(number), []), rules, number, describes=True
        )
    figures = np.hstack([cells.means, cells.deviations, cells.quartiles])  # type: ignore[list-item]
    return None if None in figures[:2] else [float(each) for each in figures if each is not None]


def _around(figures: list[float] | None, bins: int) -> list[float]:
    """The quartiles, and between them and beyond those of a normal distribution."""
    if figures is None:
        return []
    mean, deviation, *quartiles = figures
    quartiles = quartiles if bins > len(quartiles) else []
    further, normal = bins - len(quartiles), statistics.NormalDist(mean, deviation)
    digits = functools.partial(round, ndigits=1 - math.floor(math.log10(deviation)))
    return [*quartiles, *(digits(normal.inv_cdf(i / further)) for i in range(1, further))]
