"""Events, time at risk and their rate, by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from scipy import special

import mpc
from protocols.frames import Frame, Groups
from protocols.frames.series import Series
from protocols.release import Rules
from protocols.release.people import count_group, count_left_out, left_out_text
from protocols.release.rates import open_rates
from protocols.statistics import declarations, inputs
from protocols.statistics.summary import Figure, Summary, flat, flat_counts
from protocols.statistics.tables import MAX_CELLS


@dataclass(frozen=True)
class Rates:
    """For each group of `by`: events, the sum of `time`, and events for each unit of that time.

    Args:
        time: A number: how long each person was at risk.
        event: A condition: whether that time ended with the event.
    """

    time: str
    event: str
    by: Sequence[str] = ()

    @property
    def purpose(self) -> str:
        return f"Find the rate of {self.event}" + f" by {', '.join(self.by)}" * bool(self.by)

    @property
    def expressions(self) -> list[str]:
        return [self.time, self.event, *self.by]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        groups = inputs.count_groups(self._columns(frame)[2])
        what = (
            f"For each of the {groups:,} groups, of those with the event: the "
            f"{declarations.count_rule(frame, rules)} Where it is shown, also the group's time at "
            "risk and its rate, each to the first digit of its standard error."
        )
        return [
            declarations.both(what, "cells", 5 * groups),
            declarations.people(rules, "people with all values, and of those left out", 2),
        ]

    def run(self, frame: Frame, rules: Rules) -> Summary:
        time, event, by = self._columns(frame)
        people = inputs.followed(frame, time, event)
        opened = open_rates(Groups(people, list(by.values())), time, event, rules)
        figures = {
            "events": flat_counts(opened.events.counts),
            "time": flat(opened.times),
            "rate": flat(opened.rates),
        }
        figures["ci_low"], figures["ci_high"] = zip(
            *map(_interval, figures["events"], figures["rate"]), strict=True
        )
        may_be_large = tuple(np.ravel(opened.events.may_be_large).tolist())
        counted = count_group(people, rules)
        left_out = left_out_text(count_left_out(frame, people, rules), counted.whom, rules)
        labels = inputs.labels(by)
        return Summary(tuple(by), labels, figures, "events", may_be_large, counted, rules, left_out)

    def _columns(self, frame: Frame) -> tuple[Series, Series, dict[str, Series]]:
        time, event = inputs.number(frame, self.time, "time"), inputs.condition(frame, self.event)
        return time, event, inputs.categories(frame, self.by, MAX_CELLS)


def _interval(events: Figure, rate: Figure) -> tuple[Figure, Figure]:
    """Garwood's exact 95% interval for the opened figures, with one digit more than the rate."""
    if not events or not isinstance(rate, Decimal):
        return None, None
    ends = special.gammaincinv([int(events), int(events) + 1], [0.025, 0.975]) / int(events)
    low, high = (round(rate * Decimal(end), 1 - int(rate.as_tuple().exponent)) for end in ends)
    return low, high
