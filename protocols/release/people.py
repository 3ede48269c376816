"""Whom a result counts and about how many, and the check that they are enough."""

from dataclasses import dataclass
from typing import Literal

import mpc
from protocols.frames import Frame, Groups
from protocols.frames.groups import COUNT
from protocols.frames.series import Series
from protocols.release.cells import withheld_group
from protocols.release.counts import WITHHELD, counts_that_matter, open_counts
from protocols.release.rules import Rules, first_that_holds

Whom = Literal["pooled", "linked", "alice", "bob"]
_WHOM = {
    "pooled": "the rows of both tables",
    "linked": "the people who are in both tables",
    "alice": "all of alice's people, linked or not",
    "bob": "all of bob's people, linked or not",
}


@dataclass(frozen=True)
class People:
    """The people behind a result.

    Args:
        whom: "pooled" for the rows of both tables, "linked" for the people who are in both, or the
            holder of a cohort.
        about: Their rounded number, or None where the rules withhold it.

    Example:
        str(People("linked", 235)) == "the people who are in both tables: about 235"
    """

    whom: Whom
    about: int | None

    def __str__(self) -> str:
        number = "their number is withheld" if self.about is None else f"about {self.about:,}"
        return f"{_WHOM[self.whom]}: {number}"


class Remaining(People):
    """Those who are left after exclusions or a condition."""

    def __str__(self) -> str:
        return f"those who are left of {super().__str__()}"


def people_of(frame: Frame, about: int | None) -> People:
    """Whom a result of this frame counts, with their opened number."""
    return (Remaining if frame.is_filtered else People)(whom_counted(frame), about)


def whom_counted(frame: Frame) -> Whom:
    """Whom the results of a frame count, before any of its conditions."""
    if frame.is_pooled:
        return "pooled"
    return "linked" if frame.cohort == "both" else frame.cohort


def count_people(frame: Frame, rules: Rules) -> People:
    """Open about how many of a frame's people count. In pooled rows each party must have enough.

    Example:
        count_people(people.filter("age >= 18"), Rules())  # People("linked", 235)
    """
    return people_of(frame, _open_total(frame, _at_each_party(frame), rules))


def count_group(frame: Frame, rules: Rules) -> People:
    """As `count_people`, but withheld as a Table 1's group would be. It is for a result that may
    show nothing else, so that the number may be small for all that anyone can tell."""
    everyone = Groups(frame, [])
    counts, withhold = everyone.counts(), withheld_group(everyone, rules)
    with frame.s.section("people"):
        return people_of(frame, about(frame.s, counts, rules, withhold))


def count_events(frame: Frame, event: Series, rules: Rules) -> int | None:
    """Open about how many have the event, unless that is few of them or nearly all."""
    events = _at_each_party(frame.where(event))
    is_telling = mpc.minimum(events, _at_each_party(frame) - events) < rules.min_cell
    with frame.s.section("people"):
        return about(frame.s, events.sum(), rules, is_telling.any())


def count_left_out(frame: Frame, kept: Frame, rules: Rules) -> int | None:
    """Open about how many of a frame's people `kept`, with its further conditions, lacks."""
    return _open_total(frame, _at_each_party(frame) - _at_each_party(kept), rules)


def left_out_text(count: int | None, whom: Whom, rules: Rules) -> str:
    """What `count_left_out` gave, as a sentence."""
    where = " at one party or both" * (count is None and whom == "pooled")
    return f"Left out: {rules.about(WITHHELD if count is None else count)}{where}."


def _at_each_party(frame: Frame) -> mpc.Secret:
    return counts_that_matter(Groups(frame, []))


def _open_total(frame: Frame, counts: mpc.Secret, rules: Rules) -> int | None:
    with frame.s.section("people"):
        return about(frame.s, counts.sum(), rules, (counts < rules.min_cell).any())


def pooled_people(s: mpc.Session, rows: int, least: int, rules: Rules) -> People | None:
    """The rows of both parties, or None if they are too few. Nothing else is opened then.

    A party can subtract its own rows from any result. So between sites each must have `least`,
    and the number is withheld unless each has `rules.min_cell`.

    Args:
        rows: This party's number of rows.
        least: The fewest that the result needs. A local run needs so many in all.
    """
    first, second = s.inputs(rows, COUNT, shape=())
    total, fewer = first + second, mpc.minimum(first, second)
    if first_that_holds(s, (total if s.is_local else fewer) < least) is not None:
        return None
    return People("pooled", about(s, total, rules, fewer < rules.min_cell))


def linked_people(frame: Frame, telling: Frame, least: int, rules: Rules) -> People | None:
    """A linked frame's people, or None if they are too few. Nothing else is opened then.

    Their number is opened even where it is nearly all of a holder's rows. Unlike a table's cell it
    cannot be small, so to withhold it would say the same.

    Args:
        telling: Those of them who must be at least `least`: all, or those who are linked.
    """
    count = Groups(frame, []).counts()
    fewest = count if telling is frame else Groups(telling, []).counts()
    if first_that_holds(frame.s, fewest < least) is not None:
        return None
    return people_of(frame, about(frame.s, count, rules))


def about(
    s: mpc.Session, count: mpc.Secret, rules: Rules, withhold: mpc.Secret | None = None
) -> int | None:
    """Open one count. It is None if the rules withhold it."""
    opened = int(open_counts(s, count, rules, withhold))
    return None if opened == WITHHELD else opened
