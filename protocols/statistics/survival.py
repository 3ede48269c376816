"""Kaplan-Meier curves at the times asked for, with Greenwood's intervals, and the log-rank test."""

import itertools
import math
import numbers
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame, Groups, operations
from protocols.frames.coercion import number_constant
from protocols.frames.series import Series
from protocols.release import Rules, open_counts
from protocols.release.cells import withheld_group
from protocols.release.counts import counts_that_matter
from protocols.release.means import open_rounded
from protocols.release.people import count_events, count_group, count_left_out, left_out_text
from protocols.release.rates import shown_curves, shown_points
from protocols.statistics import declarations, inputs
from protocols.statistics.inverses import of_numbers_at_risk
from protocols.statistics.log_rank import LogRank, log_rank
from protocols.statistics.risk_sets import RiskSets, most_events
from protocols.statistics.summary import Summary, flat, flat_counts, p_text
from protocols.tables.text import number_text

MAX_GROUPS, MAX_TIMES = 30, 100
_FRACTION = 56
_NOBODY_LEFT = 30
"""It stands for −ln 0."""


@dataclass(frozen=True)
class Curves(Summary):
    """The result of `KaplanMeier`, with a row for each group and time."""

    events: int | None = None
    log_rank: LogRank | None = None
    """Among the groups that have a curve. It is None for one, or if any has too few events."""

    @property
    def note(self) -> str:
        return "at either party, " * (self.people.whom == "pooled") + "or withheld with its point"

    def heading(self) -> list[str]:
        if (test := self.log_rank) is None:
            return super().heading()
        statistic = f"chi-squared {test.statistic:.3g} on {test.degrees} degrees of freedom"
        return [*super().heading(), f"Log-rank test: {statistic}, p = {p_text(test.p_value)}."]


@dataclass(frozen=True)
class KaplanMeier:
    """For each group of `by` and time `at`: those at risk, and the share without the event.

    Args:
        time: A number: how long each person was followed.
        event: A condition: whether that time ended with the event, and not by censoring.
        at: Rising times. Nothing about the curve between them is opened.
    """

    time: str
    event: str
    at: Sequence[float]
    by: Sequence[str] = ()

    @property
    def purpose(self) -> str:
        return f"Find survival without {self.event}" + f" by {', '.join(self.by)}" * bool(self.by)

    @property
    def expressions(self) -> list[str]:
        return [self.time, self.event, *self.by]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        groups = inputs.count_groups(self._columns(frame)[2])
        what = (
            f"Which of the {groups:,} groups a Table 1 would show. For those, at {len(self.at):,} "
            f"times: the number at risk, withheld below {rules.min_cell:,} and rounded to "
            f"{rules.round_to:,}, and survival with its interval, to the first digit of its "
            "standard error. Both are withheld if a Table 1 would withhold the events since the "
            "time before. Also the rounded log-rank statistic."
        )
        most = groups * (1 + 5 * len(self.at)) + 3
        return [
            declarations.both(what, "cells", most),
            declarations.people(rules, "people, of events and of people left out", 3),
            declarations.ORDERS,
        ]

    def run(self, frame: Frame, rules: Rules) -> Curves:
        s, (time, event, by) = frame.s, self._columns(frame)
        people = inputs.followed(frame, time, event)
        groups = Groups(people, list(by.values()))
        has_curve = shown_curves(groups, rules).ravel()
        counted = count_group(people, rules)
        events, left_out = count_events(people, event, rules), count_left_out(frame, people, rules)
        at_risk = np.full((len(has_curve), len(self.at)), -1)
        points, test = np.full((*at_risk.shape, 3), None), None
        has_point = np.zeros(at_risk.shape, bool)
        if has_curve.any():
            sets = RiskSets(people, time, event, [], most_events(events, rules))
            members = groups.members()[:, has_curve]
            by_event, running = sets.at_events(members.to_shares())
            own = by_event.narrow(2).to_secret(mpc.Bit) & sets.is_event[:, None]
            points[has_curve] = self._open_points(
                groups, time, event, has_curve, sets, own, running, rules
            )
            has_point = np.not_equal(points[..., 0], np.array(None))
            at_risk[has_curve] = self._open_at_risk(groups, time, has_curve, has_point, rules)
            if has_curve.sum() > 1:
                is_enough = _can_be_compared(groups, event, has_curve, rules)
                test = log_rank(s, sets, own, running, is_enough, counted.about or 0)
        labels = inputs.labels(by)
        figures = {
            "time": tuple(Decimal(number_text(float(t))) for t in self.at) * len(labels),
            "at_risk": flat_counts(at_risk),
            **{n: flat(points[..., i]) for i, n in enumerate(("survival", "ci_low", "ci_high"))},
        }
        cells = tuple(label for label in labels for _ in self.at)
        notes = tuple((at_risk < 0).ravel().tolist())
        remark = left_out_text(left_out, counted.whom, rules)
        return Curves(
            tuple(by), cells, figures, "at_risk", notes, counted, rules, remark, events, test
        )

    def _columns(self, frame: Frame) -> tuple[Series, Series, dict[str, Series]]:
        at = self.at
        are_numbers = isinstance(at, Sequence) and all(
            isinstance(t, numbers.Real) and math.isfinite(t) for t in at
        )
        if (
            not are_numbers
            or not 0 < len(at) <= MAX_TIMES
            or any(a >= b for a, b in itertools.pairwise(at))
        ):
            raise mpc.InputError(f"`at` is a list of 1 to {MAX_TIMES} times, in rising order.")
        time, event = inputs.number(frame, self.time, "time"), inputs.condition(frame, self.event)
        return time, event, inputs.categories(frame, self.by, MAX_GROUPS)

    def _compared(self, people: Frame, time: Series, test: Any) -> list[Series]:
        """A condition for each of the times."""
        constants = (number_constant(repr(float(t))) for t in self.at)
        return [
            people.apply(lambda a, b: operations.compare(test, a, b), time, t) for t in constants
        ]

    def _open_at_risk(
        self, groups: Groups, time: Series, has_curve: Array, has_point: Array, rules: Rules
    ) -> Array:
        """Only beside a point that is shown, or at the start. A holder that knows how long it
        followed its people could otherwise read their events off."""
        people: Any = groups.people
        is_later = self._compared(people, time, operator.ge)
        still = [Groups(people.where(each), groups.by) for each in is_later]
        counts = mpc.stack([each.counts().ravel() for each in still], axis=-1)
        withhold = mpc.stack([withheld_group(each, rules).ravel() for each in still], axis=-1)
        withhold |= people.s.constant(~has_point & (np.array(self.at) > 0), mpc.Bit)
        with people.s.section("cells"):
            return open_counts(people.s, counts[has_curve], rules, withhold[has_curve])

    def _open_points(
        self,
        groups: Groups,
        time: Series,
        event: Series,
        has_curve: Array,
        sets: RiskSets,
        own: mpc.Secret,
        running: mpc.Shares,
        rules: Rules,
    ) -> Array:
        people: Any = groups.people
        is_past = self._compared(people, time, operator.le)
        is_ahead = [[], *([people.apply(operations.logical_not, each)] for each in is_past[:-1])]
        steps = [people.where(now, *after) for now, after in zip(is_past, is_ahead, strict=True)]
        is_shown = shown_points(groups, event, steps, rules).reshape(-1, len(self.at))[has_curve]
        by_event = sets.by_event(mpc.stack([each.data for each in people.hide(*is_past)], axis=1))
        hazard, variance = _sums(people.s, own, running, by_event, len(sets.counts))
        survival = np.exp(-hazard)
        # The interval is that of ln(−ln S), as in lifelines and Stata.
        factor = np.exp(np.sqrt(variance) / hazard * 1.959964)
        figures = mpc.stack([survival, np.exp(-hazard * factor), np.exp(-hazard / factor)], axis=-1)
        errors = survival * np.sqrt(variance)
        is_shown &= hazard < _NOBODY_LEFT - 1
        with people.s.section("cells"):
            return open_rounded(people.s, figures, errors[..., None], is_shown[..., None])


def _can_be_compared(groups: Groups, event: Series, has_curve: Array, rules: Rules) -> mpc.Secret:
    """A test needs the people of a fit, and in each group the events of a rate."""
    sizes, events = (
        counts_that_matter(each).reshape(-1, len(has_curve))[:, has_curve]
        for each in (groups, Groups(groups.people.where(event), groups.by))
    )
    has_people = sizes.sum(axis=1) >= rules.people_for_fit(int(has_curve.sum()))
    is_enough: mpc.Secret = has_people.all() & (events >= rules.min_cell).all()
    return is_enough


def _sums(
    s: mpc.Session, own: mpc.Secret, running: mpc.Shares, is_past: mpc.Secret, rows: int
) -> tuple[Any, Any]:
    """By curve and time, −ln S and Greenwood's Σ d / (n·(n − d)), as secret floats.

    Tied events are taken one at a time, each with one fewer at risk. Both sums come out the same.
    """
    at_risk = (running * own).sum(axis=1).to_secret(mpc.UInt(rows.bit_length()))
    with s.unchecked():  # A curve has each n once, so a sum is below `_NOBODY_LEFT` + ln `rows`.
        # −ln(1 − 1/n) is the mean of 1/n and 1/(n − 1), but for about 1/(6n³).
        terms = of_numbers_at_risk(s, at_risk, _terms, rows, [[1, -2], [1, 2]], _FRACTION - 1)
        sums: Any = (own.T[:, None] & is_past.T) @ terms
    floats = np.ldexp(sums.to_secret().astype(float), -_FRACTION)
    return floats[..., 0], floats[..., 1]


def _terms(most: int) -> Array:
    """For each n at risk up to `most`, what an event adds to the two sums."""
    n = np.arange(2.0, most + 1)
    terms = np.vstack([[0, 0], [_NOBODY_LEFT, 0], np.c_[-np.log1p(-1 / n), 1 / (n * (n - 1))]])
    return np.asarray(np.rint(np.ldexp(terms, _FRACTION)), np.int64)
