"""Who is still at risk at each event. Neither party learns the order of the times, or any event.

The rows are sorted once: by stratum, by falling time, and with the censored before the events of
the same time. A risk set is then a run of rows up to an event's last tie, and a sum over it a
running sum. A second order brings the events to the front, so that work on them pays for no others.
"""

from collections.abc import Sequence
from typing import Any

import mpc
from protocols.frames import Frame, scans
from protocols.frames.orders import Order
from protocols.frames.series import Series
from protocols.release import Rules

MAX_ROWS = 1 << 25


class RiskSets:
    """Sums between the people and the events. Arrays *by event* have `events` rows, of which the
    last few are padding.

    Args:
        people: Nobody who counts may have NULL for the others.
        event: A condition: whether the time ends with the event, and not by censoring.
        events: A public bound on their number.
    """

    def __init__(
        self, people: Frame, time: Series, event: Series, strata: Sequence[Series], events: int
    ) -> None:
        s, self.counts = people.s, people.counts()
        if len(self.counts) >= MAX_ROWS:
            raise mpc.InputError(f"A survival analysis takes fewer than {MAX_ROWS:,} people.")
        self._events = min(events, len(self.counts))
        *keys, ends = (each.data for each in people.hide(*strata, time, event))
        self.has_event = self.counts & ends
        descending = (*[False] * len(strata), True, False)
        self._by_time = Order(s, (*keys, self.has_event), descending)
        *keys, has_event = self._by_time.sort((*keys, self.has_event))
        self._same_stratum = _same_as_before(keys[:-1]) if strata else None
        self._events_first = Order(s, (~has_event,))
        *keys, self.is_event = self._of_events((*keys, has_event))
        self._is_tied = _same_as_before([*keys, self.is_event])

    def at_events(self, values: mpc.Shares) -> tuple[mpc.Shares, mpc.Shares]:
        """By event: its own row of `values`, and the sum over those at risk up to its own row. That
        lacks the later events of its tie."""
        ordered = self._by_time.sort(values)
        own, running = self._of_events((ordered, _running(ordered, self._same_stratum)))
        return own, running

    def by_event(self, x: mpc.Secret) -> mpc.Secret:
        """Each event's own row."""
        own: mpc.Secret = self._of_events((self._by_time.sort(x),))[0]
        return own

    def earlier_in_tie(self, x: Any) -> Any:
        """By event, the sum over the rows of its tie before its own."""
        return _running(x, self._is_tied) - x

    def later_in_tie(self, x: Any) -> Any:
        return _running(x[::-1], _backwards(self._is_tied))[::-1] - x

    def to_people(self, by_event: mpc.Shares, own: mpc.Shares) -> mpc.Shares:
        """For each person, the sum of `by_event` over the events from its own row on, for which it
        is at risk. A person who has the event adds its row of `own`. Padding must be 0 in both."""
        both = mpc.stack([by_event, own], axis=1)
        zeros = (both[:1] * 0).broadcast_to((len(self.counts) - self._events, *both.shape[1:]))
        ordered = self._events_first.unsort(mpc.concatenate([both, zeros]))
        same = None if self._same_stratum is None else _backwards(self._same_stratum)
        sums: mpc.Shares = self._by_time.unsort(
            _running(ordered[::-1, 0], same)[::-1] + ordered[:, 1]
        )
        return sums

    def _of_events(self, ordered: tuple[Any, ...]) -> list[Any]:
        return [each[: self._events] for each in self._events_first.sort(ordered)]


def most_events(opened: int | None, rules: Rules) -> int:
    """A bound on the number of events, from their count as it was opened or withheld."""
    return MAX_ROWS if opened is None else opened + rules.round_to // 2 + 1


def _same_as_before(keys: Sequence[mpc.Secret]) -> mpc.Secret:
    same = mpc.stack([each[1:] == each[:-1] for each in keys]).all(axis=0)
    bits: mpc.Secret = mpc.concatenate([same[:1] & False, same])
    return bits


def _backwards(continues: mpc.Secret) -> mpc.Secret:
    """The same runs, for the rows in reverse."""
    bits: mpc.Secret = mpc.concatenate([continues[:1], continues[:0:-1]])
    return bits


def _running(x: Any, continues: mpc.Secret | None) -> Any:
    return x.cumsum(axis=0) if continues is None else scans.scan(x, continues, scans.add)
