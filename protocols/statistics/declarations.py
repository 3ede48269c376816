"""What an analysis is, and what it declares that each party learns."""

from collections.abc import Sequence
from typing import Any, Protocol

import mpc
from protocols.frames import Frame
from protocols.release import Rules
from protocols.schema import Attribute, Column, declarations
from protocols.schema.declarations import BOTH, SIZES

RISKS = (
    "A party that chooses its rows in order to probe one person, or gives that person an extreme "
    "number, can learn about that person from the result. The rules do not stop a party that "
    "cheats in this way.",
    "Two runs that differ by one row can show that person's part in the result, so agree on the "
    "runs beforehand.",
)
ORDERS = mpc.Learns(
    "bob",
    "A random order of the rows, which says nothing without the one that {alice} keeps.",
    by="reveal in ordering",
)
_SCHEMA = mpc.Learns(
    BOTH,
    "The schema, which both hold beforehand: the columns and the values that they may have.",
    by="shape",
)


class Analysis(Protocol):
    """What `analyse` and a study run on a frame, such as a `Table` or a `Model`."""

    @property
    def purpose(self) -> str: ...

    @property
    def expressions(self) -> list[str]:
        """The columns and expressions that it names."""

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        """What it opens. It takes an empty frame, and refuses what `run` could not do."""

    def run(self, frame: Frame, rules: Rules) -> Any:
        """The opened result, which has `people`, `text()`, `to_frame()` and `save(path)`."""


def both(what: str, section: str, most: int) -> mpc.Learns:
    return mpc.Learns(BOTH, what, by=f"reveal in {section}", most=most)


def people(rules: Rules, whom: str = "people with all values", most: int = 1) -> mpc.Learns:
    return both(f"The number of {whom}, rounded to {rules.round_to:,}.", "people", most)


def count_rule(frame: Frame, rules: Rules) -> str:
    unless = f"or leaves fewer than {rules.min_cell:,} of one holder's own group outside it"
    return (
        f"number of people, rounded to {rules.round_to:,}. It is withheld if it is below "
        f"{rules.min_cell:,} {'at either party' if frame.is_pooled else unless}."
    )


def mean_rule(name: str, rules: Rules) -> str:
    return (
        f"From {rules.people_for_mean:,} people on, also the mean of {name}, to the first digit of "
        "its standard error, and the standard deviation, to two digits."
    )


def of_analysis(
    analysis: Analysis, frame: Frame, columns: Sequence[Attribute | Column], rules: Rules
) -> mpc.Declaration:
    """The whole declaration of a run of one analysis, on an empty frame of its `columns`."""
    is_linked = not frame.is_pooled
    whom = declarations.whom(is_linked, frame.cohort)
    return mpc.Declaration(
        f"{analysis.purpose}, in {whom}.",
        [*analysis.learns(frame, rules), _SCHEMA, SIZES, *[declarations.SAME_LINKAGE] * is_linked],
        uses=declarations.columns_used(columns),
        hidden=[
            *[declarations.NO_LINKS] * is_linked,
            "Any row of the other's table, which rows were left out, any exact count or sum, why a "
            "figure is withheld, or any estimate on the way to a fit.",
        ],
        risks=RISKS,
    )
