"""Round cut points that divide a numeric column into bins of about equal size."""

import calendar
import datetime
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from protocols.schema.attribute import EPOCH, date_text


def propose_cuts(numbers: NDArray[np.float64], counts: NDArray[np.int64], bins: int) -> list[float]:
    """At most `bins - 1` cuts for rising distinct `numbers`, which occur `counts` times.

    A number that fills more than a bin's share counts as just one bin's worth, so the other
    numbers get the remaining bins.
    """
    weights = np.minimum(counts, _share(counts, bins))
    totals = weights.cumsum()
    step = totals[-1] / min(bins, len(numbers))
    goals = step * np.arange(1, min(bins, len(numbers)))
    cuts = set()
    for goal in goals:
        # A cut after numbers[i] has totals[i] below it, and may stray a quarter of a bin.
        distance = np.abs(totals[:-1] - goal)
        near = np.flatnonzero(distance <= max(step / 4, distance.min()))
        best = int(distance.argmin())
        first, last = int(near[0]), int(near[-1])
        if weights[best] < counts[best]:
            first = last = best
        cuts.add(_roundest(float(numbers[first]), float(numbers[last + 1]), float(numbers[best])))
    return sorted(cuts)


def propose_date_cuts(
    days: NDArray[np.float64], counts: NDArray[np.int64], bins: int
) -> list[float]:
    """The same for days from 1970. As yyyymmdd, the roundest are ends of years and months."""
    numbers = np.array([float(date_text(day).replace("-", "")) for day in days.tolist()])
    return sorted({_last_day_up_to(int(cut)) for cut in propose_cuts(numbers, counts, bins)})


def with_full_bins(
    cuts: Sequence[float], numbers: NDArray[np.float64], counts: NDArray[np.int64], least: int
) -> list[float]:
    """Those of `cuts` that leave at least `least` rows in every bin."""
    totals = np.concatenate([[0], counts.cumsum()])
    kept, below = [], 0
    for cut, rows in zip(cuts, totals[np.searchsorted(numbers, cuts, "right")], strict=True):
        if rows - below >= least and totals[-1] - rows >= least:
            kept.append(cut)
            below = rows
    return kept


def _last_day_up_to(number: int) -> float:
    year, month, day = number // 10_000, number // 100 % 100, number % 100
    if not 1 <= month <= 12:
        year, month, day = year - (month == 0), 12, 31
    start = (datetime.date(year, month, 1) - EPOCH).days
    return start - 1 + min(day, calendar.monthrange(year, month)[1])


def _share(counts: NDArray[np.int64], bins: int) -> float:
    """The rows in a bin, once each number that overfills a bin has one of its own."""
    rest = int(counts.sum())
    for count in np.sort(counts)[::-1][: bins - 1].tolist():
        if count * bins <= rest or count == rest:
            break
        rest -= count
        bins -= 1
    return rest / bins


def _roundest(low: float, high: float, ideal: float) -> float:
    """The number in [low, high) with the fewest digits, and of those the nearest to `ideal`."""
    if low <= 0 < high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(top, max(top - 15, -300), -1):
        for digit, power in ((1, exponent), (5, exponent - 1)):
            nearest = round(ideal / (digit * 10.0**power))
            fitting = [
                cut
                for multiple in (nearest, nearest - 1, nearest + 1)
                if low <= (cut := float(f"{multiple * digit}e{power}")) < high
            ]
            if fitting:
                return min(fitting, key=lambda cut: abs(cut - ideal))
    return ideal


def merge_cuts(lists: Sequence[Sequence[float]]) -> list[float]:
    """Evenly spaced picks from all the drafts' cuts, as many as the longest draft has.

    A cut that every draft has is always picked.
    """
    pooled = sorted(cut for cuts in lists for cut in cuts)
    wanted = max(map(len, lists))
    return sorted({pooled[(2 * i + 1) * len(pooled) // (2 * wanted)] for i in range(wanted)})
