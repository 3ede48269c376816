"""Why there is no fit. The checks run on secret sums, and open only which failed first."""

from collections.abc import Mapping, Sequence

import mpc
from protocols.release import Rules, first_that_holds
from protocols.tables.text import quoted

COLLINEAR = (
    "The columns are collinear: one is constant, follows from the others, or varies too little "
    "beside its size. Leave one out."
)
COLLINEAR_OR_LONE = (
    "The columns are collinear, or so but for one person, whom the fit would show. A column is "
    "constant, follows from the others, or varies too little beside its size or beside an extreme "
    "value. Leave it out, or name that value with `missing=`, or cap it with least(…)."
)
EXACT = (
    "The target is constant or follows almost exactly from the columns, so there is no error "
    "to estimate. Leave out any column that it was computed from."
)
SEPARATED = (
    "The columns separate the classes, or those with an event from the others, wholly or in part. "
    "So an estimate grows without bound. Leave out the column that decides the outcome."
)
NO_COUNTS = (
    "A Poisson model needs counts. None may be negative, nor above 65,535 if both holders' columns "
    "make it."
)
NOT_CONVERGED = (
    "The fit did not converge. Raise `max_steps=`, or look for a column that almost decides "
    "the target."
)


class NoFit(mpc.InputError):
    """The rows allow no fit. Both parties get this error, with the same message."""


def check(
    s: mpc.Session, failures: Mapping[str, mpc.Secret], done: mpc.Secret | None = None
) -> bool:
    """Raise the first message whose condition holds. If none does, give `done`."""
    with s.section("status"):
        first = first_that_holds(s, *failures.values(), *([] if done is None else [done]))
    if first is not None and first < len(failures):
        raise NoFit(list(failures)[first])
    return first is not None


def extreme_values(names: Sequence[str], is_coarse: mpc.Secret) -> dict[str, mpc.Secret]:
    """For `check`: a message for each column, if its extreme value has spoilt the fit."""
    return {
        f"{quoted(name)} has an extreme value, beside which its other numbers cannot be told "
        "apart. Correct that value, or name it with `missing=`.": holds
        for name, holds in zip(names, is_coarse, strict=True)
    }


def outlier(name: str) -> str:
    return (
        f"{quoted(name)} has an extreme value, which could outweigh all these people. The fit "
        "would then show that person. Correct it, or use the column's logarithm, or cap it with "
        "least(…)."
    )


def few_events(least: int, classes: int) -> str:
    whom = ("whose target is not its commonest number", "with an event", "of each class")[classes]
    return (
        f"A fit of so many terms needs {least:,} people {whom}, or it would show who they are. "
        "Use fewer columns."
    )


def too_few(rules: Rules, terms: int, is_pooled: bool) -> str:
    where = " at each party, since the other can take its own out of the result" * is_pooled
    return (
        f"Too few people have all values. A fit of {terms} terms needs "
        f"{rules.people_for_fit(terms):,}{where}. Use fewer columns, or more rows."
    )


def rare_numbers(rules: Rules) -> str:
    return (
        f"One column is constant, or fewer than {rules.min_cell:,} people differ from all the "
        "others, and the fit would show their values. Which one stays secret. Leave it out."
    )


def lone_rows(rules: Rules) -> str:
    return (
        f"Fewer than {rules.min_cell:,} rows of one holder, linked or not, have extreme values or "
        "set two of its columns apart. The fit would show those people. Correct the values, or "
        "leave one of the columns out."
    )


def rare_category(rules: Rules, classes: int, is_pooled: bool) -> str:
    whom = "of one class" if classes == 2 else "with an event"
    return (
        f"A category has fewer than {rules.min_cell:,} people"
        + ", in all or at one party" * is_pooled
        + f", or fewer than {rules.for_category(1)[1]:,} {whom}" * bool(classes)
        + ", or too few for its interactions" * (not is_pooled)
        + ". Which one stays secret. Merge rare categories, or leave their column out. A "
        + "drafted schema may also list an empty `other`, which can be deleted."
    )
