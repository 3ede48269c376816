"""Events, time at risk and rates, and which points of a survival curve may be shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.selection import Selection
from protocols.frames.series import Series
from protocols.release.cells import Cells, open_cells, withheld_group
from protocols.release.counts import WITHHELD, counts_that_matter
from protocols.release.means import open_rounded, spread_of
from protocols.release.rules import Rules


class OpenRates(NamedTuple):
    events: Cells
    times: Array
    rates: Array


def open_rates(groups: Groups, time: Series, event: Series, rules: Rules) -> OpenRates:
    """Open each group's events as a count. Where those are shown, open its time and its rate too.

    Both are rounded to the first digit of their standard errors. That of the time is at least
    the time of 2·`round_to` people, since equal times would show their exact number.
    """
    s, with_event = groups.people.s, Groups(groups.people.where(event), groups.by)
    events, spread = open_cells(with_event, rules), spread_of(groups.moments(time))
    count, total = with_event.counts().astype(float), spread.mean * spread.people
    rate, is_shown = count / total, s.constant(events.counts != WITHHELD, mpc.Bit) & (total > 0)
    error = np.fmax(spread.error * spread.people, spread.mean * (2 * rules.round_to))
    is_shown &= spread.rounding * spread.people * 20 <= error
    with s.section("cells"):
        times = open_rounded(s, total, error, is_shown)
        return OpenRates(events, times, open_rounded(s, rate, rate / np.sqrt(count), is_shown))


def shown_curves(groups: Groups, rules: Rules) -> Array:
    """Open which groups have a curve: those whose number of people a Table 1 would show."""
    with groups.people.s.section("cells"):
        return np.asarray(groups.people.s.reveal(~withheld_group(groups, rules)))


def shown_points(
    groups: Groups, event: Series, steps: Sequence[Selection], rules: Rules
) -> mpc.Secret:
    """By group and time, whether a point may be shown.

    A step is judged as a cell is, since a holder may know whose time ends there: by its people,
    and by its events. Steps are never merged, or the first to be shown would say where the eighth
    event fell. Enough of the group must also be left without an event.

    Args:
        steps: For each time, the people whose own ends by then, and after the one before.
    """
    without, shown = counts_that_matter(groups), []
    for people in steps:
        events = Groups(people.where(event), groups.by)
        without = without - counts_that_matter(events)
        withhold = withheld_group(events, rules) | withheld_group(Groups(people, groups.by), rules)
        shown.append(~withhold & (without >= rules.min_cell).all(axis=0))
    points: mpc.Secret = mpc.stack(shown, axis=-1)
    return points
