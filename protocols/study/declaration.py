"""What a whole study declares that each party learns. It follows from the study file alone."""

from collections.abc import Iterable
from dataclasses import replace

import mpc
from protocols.frames import Frame
from protocols.linkage.keys.declaration import declaration as of_linkage
from protocols.linkage.records.columns import field_parts
from protocols.schema.declarations import BOTH, NO_LINKS, SAME_LINKAGE, SIZES, columns_used
from protocols.statistics.declarations import RISKS
from protocols.study.holding import in_a_study
from protocols.study.methods import described, whom
from protocols.study.plan import Link, Study
from protocols.study.training import Training

LINKING, FALSE_LINKS, LINKED, FLOW = "linkage", "false links", "linked people", "flow"
"""The sections of a run, beside one for each analysis."""

_STUDY = mpc.Learns(
    BOTH, "The study, which both hold beforehand, and sizes that follow from the above.", by="shape"
)
_DIFFERENCES = (
    "The rules guard each result by itself. Two analyses whose people differ by a few show the "
    "part of those few, up to rounding. One's total can give back what another withholds."
)
_HALVES = (
    "Each holder keeps its half of the alignment. The two halves together show every link, so each "
    "must keep its own from the other."
)


def of_study(*, study: Study, stored_links: bool, save_links: bool) -> mpc.Declaration:
    link, rules = study.link, study.rules
    guarded = f"rounded to {rules.round_to:,} and withheld below {rules.min_cell:,}"
    learns = _of_link(stored_links, guarded) if link else []
    reasons = "".join(f'; after "{each.reason}" ({each.where})' for each in study.exclusions)
    learns.append(
        mpc.Learns(
            BOTH,
            f"The flow chart, with each number {guarded}: the people in the cohort{reasons}.",
            by=f"reveal in {FLOW}/people",
            most=1 + len(study.exclusions),
        )
    )
    people = study.stages(study.empty_frame())[-1]
    for analysis in study.analyses:
        own = _within(analysis.section, analysis.method.learns(analysis.people(people), rules))
        for number, each in enumerate(own):
            start = f", {described(analysis)}. " if number == 0 else ", also: "
            learns.append(replace(each, what=f'Of "{analysis.name}"{start}{each.what}'))
    # A frame opens a size in the first step that needs it.
    sections = [LINKED, FLOW, *(each.section for each in study.analyses)]
    sizing = [str(SIZES.by), *(_within(each, [SIZES])[0].by[0] for each in sections)]
    derived = "; ".join(f"{name} = {expression}" for name, expression in study.derived)
    return mpc.Declaration(
        f'The study "{study.title}", of {whom(study, "{alice}", "{bob}")}. No third party takes '
        "part, and each party gives its rows once for all the analyses."
        + f" These columns are derived, and never opened: {derived}."
        * bool(derived),
        [*learns, replace(SIZES, by=sizing), _STUDY],
        uses={
            role: text + (_identifying(link, role, stored_links) if link else "")
            for role, text in columns_used(study.columns).items()
        },
        hidden=[
            *[NO_LINKS] * bool(link),
            *["How many rows any one person has."] * bool(link and link.repeated),
            "Any row of the other's table, any derived value, or who was excluded.",
        ],
        risks=[*RISKS, _DIFFERENCES, *_of_models(study, people), *[_HALVES] * save_links],
        ignores=[] if link else ["stored_links", "save_links"],
    )


def _of_models(study: Study, people: Frame) -> list[str]:
    return [
        f'Of "{each.name}": {in_a_study(risk)}'
        for each in study.analyses
        if isinstance(each.method, Training)
        for risk in each.method.risks(people)
    ]


def _of_link(is_stored: bool, guarded: str) -> list[mpc.Learns]:
    linked = mpc.Learns(
        BOTH,
        f"The number of people in both files, {guarded}.",
        by=f"reveal in {LINKED}/people",
        most=1,
    )
    if is_stored:
        return [SAME_LINKAGE, linked]
    linkage = of_linkage(count_only=False, pad_to=None, hide_links=True)
    false = mpc.Learns(
        BOTH,
        f"The estimated number of false links, {guarded}.",
        by=f"reveal in {FALSE_LINKS}",
        most=1,
    )
    agreement = replace(SAME_LINKAGE, what="That both go on with the same linkage.")
    return [*_within(LINKING, linkage.learns), agreement, linked, false]


def _within(section: str, learns: Iterable[mpc.Learns]) -> list[mpc.Learns]:
    """The same openings, by steps that run inside `section`."""

    def moved(rule: str) -> str:
        step, _, inner = rule.partition(" in ")
        return f"{step} in {section}" + f"/{inner}" * bool(inner)

    return [
        replace(each, by=[*map(moved, [each.by] if isinstance(each.by, str) else each.by)])
        for each in learns
    ]


def _identifying(link: Link, role: str, is_stored: bool) -> str:
    holder = link.holders[role]
    fields = ", ".join("{} (as {})".format(*field_parts(each)) for each in holder.fields)
    return (
        f" To link: {fields}." * (not is_stored)
        + f" The column {holder.id} names its people, and is not sent."
    )
