"""Events, time at risk and rates, and which points of a survival curve may be shown."""

from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.series import Series
from protocols.release.cells import Cells, open_cells, withheld
from protocols.release.counts import WITHHELD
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
    people = groups.people
    withhold, _ = withheld(groups, groups.counts(), rules, spares_the_usual=True)
    with people.s.section("cells"):
        return np.asarray(people.s.reveal(~withhold))


def shown_points(events: mpc.Secret, people: mpc.Secret, rules: Rules) -> mpc.Secret:
    """Whether each point may be shown: no step from one to the next rests on too few events, and
    enough of the group are still without one.

    Args:
        events: By party that could subtract its own, by group and by time: the events so far.
        people: By such party and group. A point before any event needs as many as a mean does.
    """
    last_shown, shown = events[..., 0] * 0, []
    for time in range(events.shape[-1]):
        so_far = events[..., time]
        step = so_far - last_shown
        is_enough = ((step == 0) | (step >= rules.min_cell)) & (
            (so_far > 0) | (people >= rules.people_for_mean)
        )
        is_enough &= people - so_far >= rules.min_cell
        shown.append(is_enough.all(axis=0))
        last_shown = mpc.where(shown[-1], so_far, last_shown)
    points: mpc.Secret = mpc.stack(shown, axis=-1)
    return points
