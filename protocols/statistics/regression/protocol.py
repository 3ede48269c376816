"""The regression protocol: from each party's table to the fit."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import mpc
from protocols.frames import Cohort, Frame, Groups
from protocols.release import People, Rules
from protocols.release.fits import has_rare_category, has_too_few, open_estimates
from protocols.release.people import about, whom_counted
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Column, DraftOptions, Rows, Schema
from protocols.statistics import declarations, inputs
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.fit import Fit
from protocols.statistics.regression.linear import least_squares
from protocols.statistics.regression.logistic import Logistic
from protocols.statistics.regression.newton import maximize
from protocols.tables.text import counted, listing, quoted

Family = Literal["gaussian", "binomial"]
FAMILIES = get_args(Family)
DEFAULT_MAX_STEPS = 50
MAX_TERMS = 100


def model_columns(
    *,
    schema: Schema,
    target: str,
    use: Sequence[str],
    family: Family,
    categorical: Sequence[str],
    reference: Mapping[str, str] | None,
    event: str | None,
    cohort: Cohort,
    max_steps: int,
    **_: int,
) -> list[Column]:
    """Those of `use`, and then the target. It refuses what `regress` cannot do."""
    if family not in FAMILIES:
        raise mpc.InputError(f"`family=` is {' or '.join(FAMILIES)}, not {family!r}.")
    inputs.check_whole("max_steps", max_steps, 2, 100)
    if not (used := inputs.named(schema, use, "use")):
        raise mpc.InputError("Name at least one column with `use=`.")
    inputs.check_cohort(schema, cohort)
    _check_target(inputs.named(schema, [*use, target], "target")[-1], family)
    if unused := [
        c.name for c in inputs.named(schema, categorical, "categorical") if c not in used
    ]:
        raise mpc.InputError(f"`categorical=` names {quoted(unused[0])}. Give it with `use=` too.")
    choices = DraftOptions(categorical=categorical, reference=reference or {}, event=event)
    adjusted = schema.adjusted(choices, two_classes=target if family == "binomial" else None)
    columns = [adjusted.typed(name) for name in (*use, target)]
    if flat := [each.name for each in columns if each.type == "category" and not each.values[1:]]:
        raise mpc.InputError(f"{quoted(flat[0])} has fewer than two values. Leave it out.")
    if (terms := _count_terms(columns)) > MAX_TERMS:
        raise mpc.InputError(
            f"The model would have {terms:,} terms, and the limit is {MAX_TERMS}. Use fewer "
            "columns, or merge some of their values."
        )
    return columns


def _count_terms(columns: Sequence[Column]) -> int:
    return 1 + sum(len(each.values) - 1 if each.type == "category" else 1 for each in columns[:-1])


def _check_target(target: Column, family: Family) -> None:
    name, values = quoted(target.name), target.values
    if family == "gaussian" and target.type not in ("number", "date"):
        raise mpc.InputError(
            f"A linear regression needs numbers, and {name} has {listing(values)}. For two "
            "classes, use `family=binomial`."
        )
    if family == "binomial" and len(values) != 2:
        has = f"{counted(len(values), 'value')}: {listing(values)}" if values else "other numbers"
        raise mpc.InputError(
            f"A logistic regression needs two classes, and {name} has {has}. If a value stands for "
            "none, name it with `missing=`. For a number, use `family=gaussian`."
        )


def _own_rows(data: Any, me: str, **public: Any) -> Rows:
    return inputs.own_rows(data, me, public["schema"], model_columns(**public))


def _declaration(**public: Any) -> mpc.Declaration:
    columns, rules = model_columns(**public), Rules(public["min_cell"], public["round_to"])
    steps = public["max_steps"] if public["family"] == "binomial" else 0
    return declarations.of_fit(
        public["schema"], columns, _count_terms(columns), steps, public["cohort"], rules
    )


@mpc.protocol("alice", "bob", name="stats.regress", declares=_declaration, prepares=_own_rows)
def regress(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema,
    target: str,
    use: Sequence[str],
    family: Family,
    categorical: Sequence[str] = (),
    reference: Mapping[str, str] | None = None,
    event: str | None = None,
    cohort: Cohort = "both",
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
    max_steps: int = DEFAULT_MAX_STEPS,
) -> Fit:
    """Fit a linear or logistic model, and open it under the release rules.

    Args:
        data: This party's file or data frame, and for linked data a `Linked` one.
        schema: The public columns.
        target: The column to explain.
        use: The columns that explain it. Anyone who lacks a value is left out.
        family: "gaussian" for a linear model, and "binomial" for a logistic one.
        categorical: Those of `use` whose numbers stand for categories.
        reference: For a category, the value to compare with, in place of the schema's first.
        event: The class whose odds a logistic model gives, in place of the schema's last.
        cohort: For linked data: "both" for the people in both tables, or a holder for all its own.
        min_cell: The fewest people in a category.
        round_to: The numbers of people and events are rounded to multiples of this.
        max_steps: The most Newton steps of a logistic fit.

    Example:
        public = {"schema": schema, "target": "stroke", "use": ["smoker"], "family": "binomial"}
        print(mpc.run_local(regress, alice=ours, bob=theirs, public=public)["alice"].text())
    """
    columns = model_columns(
        schema=schema,
        target=target,
        use=use,
        family=family,
        categorical=categorical,
        reference=reference,
        event=event,
        cohort=cohort,
        max_steps=max_steps,
    )
    *names, last = (each.name for each in columns)
    frame = inputs.frame_of(s, data, columns, cohort)
    return fit_model(frame, last, names, family, Rules(min_cell, round_to), max_steps)


def fit_model(
    frame: Frame,
    target: str,
    use: Sequence[str],
    family: Family,
    rules: Rules,
    max_steps: int = DEFAULT_MAX_STEPS,
) -> Fit:
    """The fit of a frame, as `regress` opens it."""
    s, design, is_logistic = frame.s, Design.of(frame, use, target), family == "binomial"
    terms = ("(Intercept)", *design.names[:-1])
    _check_minimums(design, len(terms), rules)
    found = maximize(s, Logistic(design), max_steps) if is_logistic else least_squares(design)
    with s.section("rounding"):
        people = about(s, Groups(design.people, []).counts(), rules)
        with_event = design.people.where(design.target)
        events = about(s, Groups(with_event, []).counts(), rules) if is_logistic else None
        at_least = max(people or 0, rules.people_for_fit(len(terms)))
        estimates, errors = open_estimates(s, found.values, found.variances, at_least)
    return Fit(
        target=target,
        event=frame[target].values[-1] if is_logistic else None,
        terms=terms,
        estimates=tuple(estimates.tolist()),
        std_errors=tuple(errors.tolist()),
        references=design.references,
        people=People(whom_counted(frame), people),
        events=events,
        degrees=math.inf if is_logistic else at_least - len(terms),
        steps=found.steps,
    )


def _check_minimums(design: Design, terms: int, rules: Rules) -> None:
    people, is_pooled = design.people, design.people.layout is None
    too_few = failures.too_few(rules, terms, is_pooled)
    rare = failures.rare_category(rules, design.classes is not None, is_pooled)
    failures.check(
        people.s,
        {
            too_few: has_too_few(people, rules.people_for_fit(terms)),
            rare: has_rare_category(people, design.categories, design.classes, rules),
        },
    )
