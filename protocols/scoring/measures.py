"""How well a model's scores fit the targets of a frame's people, under the release rules.

For two classes, the people of each are counted by their score. The AUC and the calibration table
both follow from those secret counts.
"""

import itertools
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import mpc
from mpc.files import FilePath
from mpc.typing import Array
from protocols.frames import Frame, Groups, operations
from protocols.frames.coercion import floats
from protocols.frames.groups import COUNT
from protocols.frames.layout import NOBODY
from protocols.frames.outcomes import can_be
from protocols.frames.series import Series, applied
from protocols.release import WITHHELD, People, Rules, first_that_holds
from protocols.release.counts import as_count, counts_that_matter
from protocols.release.fits import has_rare_class, has_too_few
from protocols.release.means import spread_of
from protocols.release.measures import Known, open_accuracy, open_auc, open_bands, open_r2
from protocols.release.numbers import are_nearly_alike
from protocols.release.people import count_people
from protocols.release.rules import TooFew
from protocols.schema.declarations import BOTH
from protocols.scoring.scores import UNIT, Scores, is_right, steps_of
from protocols.statistics.summary import in_columns
from protocols.tables import write_csv

CUTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
"""The probabilities at which a band of the calibration table may end."""
SECTION = "measures"

_CHANCE_BITS = 16
_NAMES = {"auc": "AUC", "accuracy": "Accuracy", "r2": "R²"}


class Band(NamedTuple):
    """The people whose probability is at least `low` and below `high`. Each count is rounded."""

    low: float
    high: float
    people: int
    events: int
    expected: int | None
    """The sum of their probabilities, or None if that is below `min_cell`."""


@dataclass(frozen=True)
class Measures:
    """What `evaluate` gives. `measures["auc"]` is one of its `figures`, as a float.

    Args:
        event: The second of two classes, or None for any other target.
        figures: `auc` and `accuracy` for two classes, `accuracy` for more, and `r2` for a number.
            One that the rules withhold is None.
        bands: The calibration table of two classes.
    """

    target: str
    event: str | None
    people: People
    events: int | None
    figures: dict[str, Decimal | None]
    bands: tuple[Band, ...]
    rules: Rules

    def __getitem__(self, name: str) -> float | None:
        figure = self.figures[name]
        return None if figure is None else float(figure)

    def roc_points(self) -> list[tuple[float, float]]:
        """The false and the true positive rate at the lower end of each band, from (0, 0) up."""
        counts = [(each.people - each.events, each.events) for each in reversed(self.bands)]
        running = np.cumsum([(0, 0), *counts], axis=0)
        return [tuple(each) for each in (running / running[-1]).tolist()] if counts else []

    def to_frame(self) -> pl.DataFrame:
        """The columns measure and value, as in the file. What is withheld is null."""
        names, values = zip(*self._entries(), strict=True)
        numbers = [None if each is None else float(each) for each in values]
        return pl.DataFrame({"measure": names, "value": pl.Series(numbers, dtype=pl.Float64)})

    def save(self, path: FilePath) -> None:
        """Write it as CSV."""
        rows = [[name, "" if value is None else str(value)] for name, value in self._entries()]
        write_csv(path, pl.DataFrame(rows, orient="row"), ["measure", "value"])

    def text(self) -> str:
        """What the command prints."""
        table = [in_columns(self.rows(), 1)] if self.bands else []
        return "\n".join([*(in_columns([[line]], 1) for line in self.heading()), *table])

    def heading(self) -> list[str]:
        """Lines that say whom it counts, and give the figures."""
        counted = f"The measures count {self.people}."
        if self.event is not None and self.events is not None:
            counted += f" Of those, {self.rules.about(self.events)} have {self.target}"
            counted += f" = {self.event}."
        figures = (
            f"{_NAMES[name]} {'withheld' if figure is None else figure}."
            for name, figure in self.figures.items()
        )
        return [counted, " ".join(figures)]

    def rows(self) -> list[list[str]]:
        """The calibration table as it is printed, with its header."""
        rows = [["probability", "people", "events", "expected", "observed share"]]
        for each in self.bands:
            expected = f"<{self.rules.min_cell}" if each.expected is None else f"{each.expected:,}"
            counts = [f"{each.people:,}", f"{each.events:,}", expected]
            rows.append([_range(each), *counts, f"{each.events / each.people:.3f}"])
        return rows

    def _entries(self) -> list[tuple[str, Decimal | int | None]]:
        entries: list[tuple[str, Any]] = [*self.figures.items(), ("people", self.people.about)]
        entries += [("events", self.events)] * (self.event is not None)
        for each, name in itertools.product(self.bands, ("people", "events", "expected")):
            entries.append((f"{name} at {_range(each)}", getattr(each, name)))
        return entries


def _range(band: Band) -> str:
    return f"{band.low:g} to {band.high:g}"


def learns(classes: int, rules: Rules, is_pooled: bool) -> list[mpc.Learns]:
    """What `check` and `measure` open, for a target with so many classes. A number has none."""
    of_each = f", and {rules.min_cell:,} of each class that occurs" * bool(classes)
    enough = (
        f"Whether the model is measured on at least {rules.people_for_mean:,} people"
        f"{of_each}{' at each party' * is_pooled}. If so, their number, rounded to "
        f"{rules.round_to:,}."
    )
    figures = "The accuracy" if classes else "R²"
    figures += " and the AUC" * (classes == 2) + ", to the first digit of a standard error."
    if classes == 2:
        figures += (
            f" A calibration table of up to {len(CUTS) + 1} bands of probability, with the people "
            f"of each class and the expected events, rounded to {rules.round_to:,}. Bands are "
            f"joined until each has {rules.min_cell:,} people of each class, and leaves so many of "
            "any holder's own group outside it."
        )
    most = 3 * len(CUTS) + 8 if classes == 2 else 2
    return [
        mpc.Learns(BOTH, enough, by=f"reveal in {SECTION}/people", most=2),
        mpc.Learns(BOTH, figures, by=f"reveal in {SECTION}/figures", most=most),
    ]


def check(people: Frame, telling: Frame, target: Series, rules: Rules) -> None:
    """Refuse people who are too few to measure a model on. Everyone must have a target.

    Args:
        telling: Those of them whom the minimum applies to: all, or those who are linked.
    """
    s, least = people.s, rules.people_for_mean
    failures = [has_too_few(telling, least)]
    if target.type == "category":
        failures.append(has_rare_class(people, target, rules.min_cell))
    with s.section(SECTION), s.section("people"):
        failure = first_that_holds(s, *failures)
    where = " at each party" if people.is_pooled else ""
    if failure == 0:
        whom = "people" if people.is_pooled or telling is people else "linked people"
        raise TooFew(f"The measures need {least:,} {whom} with all their values{where}.")
    if failure == 1:
        raise TooFew(
            f"The measures need two classes, and {rules.min_cell:,} people of each class that "
            f"occurs{where}."
        )


def measure(people: Frame, scores: Scores, target: Series, name: str, rules: Rules) -> Measures:
    """Open the measures of people who have passed `check`.

    Args:
        target: The category whose first values are the model's classes, or the number.
    """
    s = people.s
    with s.section(SECTION):
        found = Measures(name, None, count_people(people, rules), None, {}, (), rules)
        if scores.label is None:
            return replace(found, figures={"r2": _r2(people, scores, target, rules)})
        right = people.where(is_right(people, scores.label, target))
        counts = [counts_that_matter(Groups(each, [])) for each in (right, people)]
        with s.section("figures"):
            accuracy = open_accuracy(s, counts[0], counts[1], rules)
        if scores.value is None:
            return replace(found, figures={"accuracy": accuracy})
        auc, bands, events = _of_two_classes(people, scores, target, rules)
    figures = {"auc": auc, "accuracy": accuracy}
    return replace(found, event=scores.label.values[1], events=events, figures=figures, bands=bands)


def _r2(people: Frame, scores: Scores, target: Series, rules: Rules) -> Decimal | None:
    def in_units(x: Series) -> Series:
        return Series("number", (floats(x) - scores.center) / scores.scale, x.is_null)

    assert scores.value
    actual, groups = applied(in_units, replace(target, fetched=None)), Groups(people, [])
    errors = spread_of(groups.moments(people.apply(operations.subtract, actual, scores.value)))
    spread = spread_of(groups.moments(actual))
    bias = errors.mean**2 * errors.people / (errors.people - 1)
    r2 = 1 - (errors.deviation**2 + bias) / spread.deviation**2
    is_shown = spread.varies & ~are_nearly_alike(groups, target, rules)
    with people.s.section("figures"):
        return open_r2(people.s, r2, spread.people, is_shown, rules)


def _of_two_classes(
    people: Frame, scores: Scores, target: Series, rules: Rules
) -> tuple[Decimal | None, tuple[Band, ...], int | None]:
    assert scores.value and scores.value.exact
    s, bound = people.s, scores.value.exact.bound
    steps = np.arange(-bound, bound + 1)
    ends = np.searchsorted(steps, [*steps_of(CUTS), bound + 1])
    chances = np.rint(2**_CHANCE_BITS / (1 + np.exp(-steps / UNIT))).astype(np.int64)
    with s.unchecked():  # No count passes `COUNT`, so no sum or product here passes 64 bits.
        by_party = _by_score(people, scores.value, target.equals(1), bound)
        by_score = by_party.sum(axis=0)
        others, events = by_score.T
        pairs = ((2 * others.cumsum() - others) @ events).to_secret(mpc.Int(2 * COUNT.bits))
        counts = as_count(_up_to(by_party.swapaxes(0, 1), ends)).swapaxes(0, 1)
        sums = _up_to((others + events) * chances, ends) + (1 << _CHANCE_BITS - 1)
        expected = as_count(sums.to_secret(mpc.Int(COUNT.bits + _CHANCE_BITS)) >> _CHANCE_BITS)
    known = [] if people.is_pooled else _known(people, scores, target, counts[0, -1].sum())
    with s.section("figures"):
        auc = open_auc(s, pairs, counts[:, -1].sum(axis=0), rules)
        table, total = open_bands(s, counts, expected, known, rules)
    bands, low = [], 0.0
    for high, (without, with_event, due) in zip([*CUTS, 1.0], table.tolist(), strict=True):
        if with_event != WITHHELD:
            bands.append(Band(low, high, without + with_event, with_event, _or_none(due)))
            low = high
    return auc, tuple(each for each in bands if each.people), _or_none(total)


def _or_none(count: int) -> int | None:
    return None if count == WITHHELD else count


def _up_to(by_score: mpc.Shares, ends: Array) -> mpc.Shares:
    """Along the first axis, the sums of the entries before each of `ends`."""
    running: mpc.Shares = mpc.concatenate([by_score[:1] * 0, by_score]).cumsum(axis=0)[ends]
    return running


def _by_score(people: Frame, value: Series, is_event: Series, bound: int) -> mpc.Shares:
    """The people by party that could subtract its own, by score from −`bound` up, and by class."""
    s, cells = people.s, 2 * (2 * bound + 1)
    if people.is_pooled:
        keys = ((value.data + bound) * 2 + is_event.data)[people.passes_at(None)]
        own = np.bincount(keys, minlength=cells).reshape(-1, 2)
        return s.shares(np.array([own * (party == s.me) for party in s.parties]))
    value, is_event = people.hide(value, is_event)
    type = mpc.UInt((cells - 1).bit_length())
    places = (value.data.astype(mpc.Int(type.bits + 1)) + bound).astype(type)
    with s.section("counts"):
        weights = people.counts().to_shares(2**32)
        found: Any = np.bincount((places << 1) | is_event.data, weights, minlength=cells)
        by_cell: mpc.Shares = as_count(found).to_shares()
    return by_cell.reshape(1, -1, 2)


def _known(people: Frame, scores: Scores, target: Series, total: mpc.Secret) -> list[Known]:
    """For each holder, what it can tell of who is in a band. `total` is the people who count."""
    assert scores.reach
    s = people.s
    can_count = people.can_count_at(s.me)
    can_have = [
        target.equals(i).data if target.is_private_to(s.me) else can_be(target, i) for i in (0, 1)
    ]
    reach = (np.searchsorted(steps_of(CUTS), each, "right") for each in scores.reach)
    can_count, least, most, *can_have = np.broadcast_arrays(can_count, *reach, *can_have)
    shape = (len(CUTS) + 1, len(CUTS) + 1, 2)
    own, is_sure = np.full(shape, -1), np.zeros(shape, bool)
    for first, last, number in np.ndindex(shape):
        can = can_count & can_have[number] & (most >= first) & (least <= last)
        if first <= last and not can[NOBODY]:
            may_not = can_have[1 - number] | (least < first) | (most > last)
            own[first, last, number] = np.count_nonzero(can)
            is_sure[first, last, number] = not (can & may_not).any()
    sizes = s.inputs(np.count_nonzero(can_count[:NOBODY]), COUNT, shape=())
    wide = mpc.Int(COUNT.bits + 4)
    return [
        Known(counts, sure & (total.astype(wide) * 10 >= size.astype(wide) * 9))
        for counts, sure, size in zip(
            s.inputs(own, COUNT, shape=shape),
            s.inputs(is_sure, mpc.Bit, shape=shape),
            sizes,
            strict=True,
        )
    ]
