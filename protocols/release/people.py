"""Whom a result counts and about how many, and the check that they are enough."""

from dataclasses import dataclass
from typing import Literal

import mpc
from protocols.release.counts import COUNT, WITHHELD, as_count, open_counts
from protocols.release.rules import Rules, first_that_holds


@dataclass(frozen=True)
class People:
    """The people behind a result.

    Args:
        whom: "pooled" for the rows of both tables, or "linked" for the people who are in both.
        about: Their rounded number, or None where the rules withhold it.

    Example:
        str(People("linked", 235)) == "the people who are in both tables: about 235"
    """

    whom: Literal["pooled", "linked"]
    about: int | None

    def __str__(self) -> str:
        whom = "the people who are in" if self.whom == "linked" else "the rows of"
        number = "their number is withheld" if self.about is None else f"about {self.about:,}"
        return f"{whom} both tables: {number}"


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
    return People("pooled", _about(s, total, rules, fewer < rules.min_cell))


def linked_people(
    s: mpc.Session, rows: int, linked: mpc.Secret, least: int, rules: Rules
) -> People | None:
    """The linked people, or None if they are fewer than `least`. Nothing else is opened then.

    Their number is withheld where it would be nearly all of one holder's rows.

    Args:
        rows: This holder's number of rows.
        linked: The number of people who are in both tables.
    """
    fewer, count = mpc.minimum(*s.inputs(rows, COUNT, shape=())), as_count(linked)
    if first_that_holds(s, count < least) is not None:
        return None
    return People("linked", _about(s, count, rules, fewer - count < rules.min_cell))


def _about(s: mpc.Session, count: mpc.Secret, rules: Rules, withhold: mpc.Secret) -> int | None:
    opened = int(open_counts(s, count, rules, withhold))
    return None if opened == WITHHELD else opened
