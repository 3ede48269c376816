"""The workloads of a cohort study, on generated people: frames, Table 1, curves and a Cox model.

Alice has a cohort. Bob has half of it, and as many other people. Only the analysis is timed.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.frames import Frame
from protocols.release import Rules
from protocols.schema import Column, Rows
from protocols.statistics import Describe, Fit, KaplanMeier, Model, Summary, Table

from .job import Job, Setup

_NO_AND_YES = ("no", "yes")
_DERIVED = {
    "earlier": "count(*) FILTER (WHERE code AND admitted <= entered)",
    "first": "min(admitted) FILTER (WHERE code AND admitted > entered AND admitted <= left_on)",
    "years": "(coalesce(first, left_on) - entered) / 365.25",
}


class People:
    """Everyone's columns. Alice has the first `count` people, and bob's start in her middle."""

    def __init__(self, s: mpc.Session, count: int, others: int | None = None) -> None:
        self.s, self.count, self.random = s, count, _seeded(0)
        self.ids = {"alice": np.arange(count), "bob": count // 2 + np.arange(others or count)}
        self.everyone = int(self.ids["bob"][-1]) + 1
        self.is_linked = np.isin(self.ids["alice"], self.ids["bob"])
        self.columns: dict[Column, Array] = {}

    def add(self, name: str, holder: str, type: Any, values: Array) -> Array:
        listed = _NO_AND_YES if type == "category" else ()
        self.columns[Column(name, type, listed, holder=holder)] = values
        return values

    def number(self, name: str, holder: str) -> Array:
        return self.add(name, holder, "number", self.random.normal(50, 10, self.everyone).round(2))

    def category(self, name: str, holder: str) -> Array:
        return self.add(name, holder, "category", self.random.integers(2, size=self.everyone))

    def rows(self, persons: Array | None = None) -> Rows:
        """This party's. With `persons`, bob's columns have a row for each of those."""
        me, size = self.s.me, sum(map(len, self.ids.values()))
        slots, ids = _seeded(1).permutation(size), self.ids[me]
        half = AlignedIds(
            "run", size, {me: dict(zip(map(str, ids), slots[ids].tolist(), strict=True))}
        )
        own, at = (persons, slice(None)) if me == "bob" and persons is not None else (ids, ids)
        values = {c.name: x[at] for c, x in self.columns.items() if c.holder == me}
        return Rows(tuple(self.columns), values, len(own), half, slots[own])

    def frame(self, rows: Rows, **options: Any) -> Frame:
        return Frame.linked(self.s, rows, list(self.columns), "alice", **options)

    def follow_up(self, hazards: Array) -> tuple[Array, Array]:
        """Entry at alice, and exit and its cause at bob. It gives the days and the events."""
        entered = self.add(
            "entered", "alice", "date", self.random.integers(1000, size=self.everyone) + 1e4
        )
        event, end = (
            self.random.exponential(12e3 / hazards),
            self.random.uniform(1e3, 4e3, self.everyone),
        )
        days = self.add("left_on", "bob", "date", entered + np.minimum(event, end) // 1) - entered
        return days[: self.count], self.add("ill", "bob", "category", 1 * (event < end))[
            : self.count
        ] > 0


def aggregates(s: mpc.Session, given: Setup) -> Job:
    people = People(s, max(200, given.size(100_000)))
    random, rows = people.random, 3 * people.count
    entered = people.add(
        "entered", "alice", "date", random.integers(1000, size=people.everyone) + 1e4
    )
    left_on = people.add("left_on", "alice", "date", entered + 3e3)
    persons = np.append(people.ids["bob"], random.choice(people.ids["bob"], rows - people.count))
    admitted = people.add("admitted", "bob", "date", random.integers(5000, size=rows) + 1e4)
    is_stroke = people.add("code", "bob", "category", random.integers(2, size=rows)) > 0
    own = people.rows(persons)

    def run() -> Any:
        frame = people.frame(own, repeated=["bob"]).with_columns(**_DERIVED).filter("earlier = 0")
        [years] = frame.hide(frame["years"])
        return s.reveal(mpc.where(frame.counts(), years.data, 0).sum())

    def check(days: int) -> bool:
        end = left_on.copy()
        np.minimum.at(end, persons[is_stroke], admitted[is_stroke])
        return bool(days == np.maximum(end - entered, 0)[: people.count].sum())

    return Job(run, check, people.count)


def table_one(s: mpc.Session, given: Setup) -> Job:
    """Five numbers and five categories, from both holders and from a circuit."""
    people = People(s, max(400, given.size(100_000)))
    numbers = {name: people.number(name, holder) for name, holder in _held("x", 4).items()}
    for name, holder in _held("c", 5).items():
        people.category(name, holder)
    group = people.category("group", "alice")[: people.count]
    people.follow_up(np.ones(people.everyone))
    own, analysis = people.rows(), Describe([*numbers, "years", *_held("c", 5)], ["group"])

    def check(found: Summary) -> bool:
        medians = found.to_frame().filter(column="x0", value="")["median"][:2]
        x = numbers["x0"][: people.count]
        return all(
            abs(medians[i] - np.median(x[group == i])) < 10 / np.sqrt(len(x)) for i in (0, 1)
        )

    return Job(lambda: analysis.run(_with_years(people.frame(own)), Rules()), check, people.count)


def curves(s: mpc.Session, given: Setup) -> Job:
    people = People(s, max(1_000, given.size(20_000)))
    group = people.category("group", "alice")
    days, is_ill = people.follow_up(1.0 + group)
    own, analysis = people.rows(), KaplanMeier("years", "ill", [1, 2, 4, 6, 8], ["group"])

    def check(found: Summary) -> bool:
        """Before the first censoring, survival is a plain share."""
        shown = found.to_frame().filter(time=2)["survival"]
        lasts = ~is_ill | (days > 730.5)
        members = (people.is_linked & (group[: people.count] == i) for i in (0, 1))
        return all(
            abs(x - lasts[m].mean()) < 0.2 / np.sqrt(m.sum())
            for x, m in zip(shown, members, strict=False)
        )

    return Job(lambda: analysis.run(_with_years(people.frame(own)), Rules()), check, people.count)


def cox(s: mpc.Session, given: Setup) -> Job:
    people = People(s, max(1_600, given.size(20_000)))
    x = np.column_stack([people.number(name, holder) for name, holder in _held("x", 8).items()])
    days, is_ill = people.follow_up(np.exp((x - 50).sum(axis=1) * 0.02))
    own, analysis = (
        people.rows(),
        Model("cox", " + ".join(_held("x", 8)), time="years", event="ill"),
    )

    def check(fit: Fit) -> bool:
        """A step of Newton's method in the clear, from the estimates, goes nowhere."""
        used = np.flatnonzero(people.is_linked)
        step = _efron_step(x[used] - 50, days[used], is_ill[used], np.array(fit.estimates))
        return bool((abs(step) < np.array(fit.std_errors) / 100).all())

    return Job(lambda: analysis.run(_with_years(people.frame(own)), Rules()), check, people.count)


def against(s: mpc.Session, given: Setup, others: int) -> Job:
    """The pass over the slots is made beforehand, so that this is what each analysis then costs."""
    people = People(s, max(800, given.size(10_000)), max(800, given.size(others)))
    for name, holder in _held("x", 4).items():
        people.number(name, holder)
    people.category("group", "alice")
    is_ill = people.category("ill", "bob")[: people.count]
    frame = people.frame(people.rows())
    analyses: list[Any] = [
        Table(["group", "ill"], "x1"),
        Model("logistic", f"ill ~ {' + '.join(_held('x', 4))}"),
    ]

    def check(found: list[Any]) -> bool:
        return bool(found[1].events == 5 * round(is_ill[people.is_linked].sum() / 5))

    return Job(lambda: [each.run(frame, Rules()) for each in analyses], check, people.count)


def _seeded(seed: int) -> Any:
    return np.random.default_rng(seed)  # noqa: TID251  Both parties make up the same people.


def _held(letter: str, count: int) -> Mapping[str, str]:
    return {f"{letter}{i}": ("alice", "bob")[i % 2] for i in range(count)}


def _with_years(frame: Frame) -> Frame:
    return frame.with_columns(years="(left_on - entered) / 365.25")


def _efron_step(x: Array, time: Array, is_event: Array, estimates: Array) -> Array:
    w, gradient, hessian = (
        np.exp(x @ estimates),
        x[is_event].sum(axis=0),
        np.zeros((len(estimates),) * 2),
    )
    for t in np.unique(time[is_event]):
        at_risk = np.flatnonzero(time >= t)
        is_tied, own = is_event[at_risk] & (time[at_risk] == t), x[at_risk]
        for k in range(is_tied.sum()):
            weights = w[at_risk] * (1 - is_tied * k / is_tied.sum())
            mean = weights @ own / weights.sum()
            gradient -= mean
            hessian += own.T * weights @ own / weights.sum() - np.outer(mean, mean)
    return np.asarray(np.linalg.solve(hessian, gradient))
