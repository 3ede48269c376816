"""The regression protocol: from each party's table to the fit."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import mpc
from protocols.frames import Cohort, Frame
from protocols.frames.expressions import names_in
from protocols.release import Rules
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Column, DraftOptions, Rows, Schema
from protocols.statistics import declarations, inputs
from protocols.statistics.regression.fit import Fit, Kind
from protocols.statistics.regression.formula import Factor, Formula
from protocols.statistics.regression.model import DEFAULT_MAX_STEPS, Model, not_two_classes
from protocols.tables.text import quoted

Family = Literal["gaussian", "binomial", "poisson"]
FAMILIES: dict[str, Kind] = {"gaussian": "linear", "binomial": "logistic", "poisson": "poisson"}


class Request:
    """The columns that a call of `regress` names, before there is a schema."""

    def __init__(
        self,
        target: str | None,
        use: Sequence[str],
        formula: str | None,
        family: str,
        exposure: str | None,
    ) -> None:
        if family not in FAMILIES:
            raise mpc.InputError(f"`family=` is {' or '.join(FAMILIES)}, not {family!r}.")
        if formula is not None and (target or use):
            raise mpc.InputError("Give either `formula=`, or `target=` and `use=`.")
        if formula is None and not (target and use):
            raise mpc.InputError(
                "Name a `target=` and at least one column with `use=`, or give a `formula=`."
            )
        if formula is None:
            self.names, self.categorical, outcome = [*use, str(target)], [], target
        else:
            parsed = Formula.parse(formula)
            factors = [each for each in (*parsed.factors, parsed.target) if each]
            self.names = list(
                dict.fromkeys(n for each in factors for n in names_in(each.expression))
            )
            self.categorical = [
                each.name for each in factors if each.is_categorical and each.name in self.names
            ]
            outcome = (
                parsed.target.name if parsed.target and parsed.target.name in self.names else None
            )
        self.names += [exposure] if exposure and exposure not in self.names else []
        self.two_classes = outcome if family == "binomial" else None
        """The target of a logistic model, if it is a plain column."""


def _plan(
    *,
    schema: Schema,
    target: str | None,
    use: Sequence[str],
    formula: str | None,
    family: Family,
    exposure: str | None,
    categorical: Sequence[str],
    reference: Mapping[str, str] | None,
    event: str | None,
    cohort: Cohort,
    max_steps: int,
    **_: int,
) -> tuple[Model, list[Column]]:
    """The analysis, and the columns to read."""
    used = inputs.named(schema, use, "use")
    request = Request(target, use, formula, family, exposure)
    inputs.check_cohort(schema.linked, cohort)
    named = inputs.named(schema, request.names, "target")
    if unused := [c for c in inputs.named(schema, categorical, "categorical") if c not in named]:
        raise mpc.InputError(
            f"`categorical=` names {quoted(unused[0].name)}. Give it with `use=` too."
        )
    if request.two_classes and len((classes := schema.typed(request.two_classes)).values) != 2:
        raise not_two_classes(classes.name, classes.values)
    references = [f"{column}={value}" for column, value in (reference or {}).items()]
    choices = DraftOptions(
        categorical=[*categorical, *request.categorical], reference=references, event=event
    )
    adjusted = schema.adjusted(choices, request.two_classes)
    terms = tuple((Factor.of_column(each.name),) for each in used)
    parsed = formula or Formula(Factor.of_column(schema.typed(str(target)).name), terms)
    model = Model(FAMILIES[family], parsed, exposure, max_steps=max_steps)
    return model, [adjusted.typed(each.name) for each in named]


def _own_rows(data: Any, me: str, **public: Any) -> Rows:
    return inputs.own_rows(data, me, _plan(**public)[1], public["schema"].linked)


def _declaration(*, min_cell: int, round_to: int, **public: Any) -> mpc.Declaration:
    model, columns = _plan(**public)
    frame = Frame.empty(columns, public["cohort"])
    return declarations.of_analysis(model, frame, columns, Rules(min_cell, round_to))


@mpc.protocol("alice", "bob", name="stats.regress", declares=_declaration, prepares=_own_rows)
def regress(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema,
    family: Family,
    target: str | None = None,
    use: Sequence[str] = (),
    formula: str | None = None,
    exposure: str | None = None,
    categorical: Sequence[str] = (),
    reference: Mapping[str, str] | None = None,
    event: str | None = None,
    cohort: Cohort = "both",
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
    max_steps: int = DEFAULT_MAX_STEPS,
) -> Fit:
    """Fit a linear, logistic or Poisson model, and open it under the release rules.

    Args:
        data: This party's file or data frame, and for linked data a `Linked` one.
        schema: The public columns.
        family: "gaussian" for a linear model, "binomial" for a logistic one, or "poisson".
        target: The column to explain.
        use: The columns that explain it. Anyone who lacks a value is left out.
        formula: In place of those two, such as "stroke ~ smoking * sex + age".
        exposure: For Poisson, a column such as the time at risk.
        categorical: The columns whose numbers stand for categories.
        reference: For a category, the value to compare with, in place of the schema's first.
        event: The class whose odds a logistic model gives, in place of the schema's last.
        cohort: For linked data: "both" for the people in both tables, or a holder for all its own.
        min_cell: The fewest people in a category.
        round_to: The numbers of people and events are rounded to multiples of this.
        max_steps: The most Newton steps.

    Example:
        public = {"schema": schema, "target": "stroke", "use": ["smoker"], "family": "binomial"}
        print(mpc.run_local(regress, alice=ours, bob=theirs, public=public)["alice"].text())
    """
    model, columns = _plan(
        schema=schema,
        target=target,
        use=use,
        formula=formula,
        family=family,
        exposure=exposure,
        categorical=categorical,
        reference=reference,
        event=event,
        cohort=cohort,
        max_steps=max_steps,
    )
    return model.run(inputs.frame_of(s, data, columns, cohort), Rules(min_cell, round_to))
