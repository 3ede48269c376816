"""How well a trained model does on linked people, of whom neither holder has all columns.

Gives:  each holder its columns and its half of the alignment. The model is public.
Gets:   both the measures: AUC, accuracy and a calibration table, or R².
Learns: only those, under the release rules, and the rounded number of people. No score, no link.
Costs:  an OT for each slot and leaf, and for two classes a sort of the people by their scores.
"""

from typing import Any

import mpc
from protocols.frames import Cohort, Frame
from protocols.release import Rules
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Attribute, Column, Schema, declarations
from protocols.schema.column import matching_columns
from protocols.scoring import inputs, measures, scores
from protocols.scoring.equation import Equation
from protocols.scoring.measures import Measures
from protocols.statistics import Fit
from protocols.statistics.declarations import RISKS
from protocols.statistics.inputs import own_rows
from protocols.trees import BoostedTrees, Tree
from protocols.trees.inputs import MASKED, Examples, check_cohort

Evaluated = Tree | BoostedTrees | Equation

_MODEL = mpc.Learns(declarations.BOTH, "The model, which both hold beforehand.", by="shape")


def _checked(
    *, model: Any, schema: Schema | None, cohort: str | None, min_cell: int, round_to: int
) -> dict[str, Any]:
    Rules(min_cell, round_to)
    model = Equation.of(model) if isinstance(model, Fit) else model
    if isinstance(model, Equation):
        if not (isinstance(schema, Schema) and schema.has_holders):
            raise mpc.InputError("A fit needs the `schema=` of linked data that has its columns.")
        model.applied_to(Frame.empty(_columns(model, schema), _cohort(cohort or "both")))
        return {"model": model, "cohort": cohort or "both"}
    schema = inputs.held_schema(model, schema, needs_target=True)
    if cohort is None:
        is_cohort = model.people and model.people.whom == schema.target_holder
        cohort = schema.target_holder if is_cohort else "both"
    check_cohort(schema, str(cohort))
    return {"schema": schema, "cohort": cohort}


def _cohort(cohort: str) -> Cohort:
    if cohort not in ("both", *declarations.BOTH):
        raise mpc.InputError(f"`cohort=` is alice, bob or both, not {cohort!r}.")
    return cohort  # type: ignore[return-value]


def _columns(model: Evaluated, schema: Schema) -> list[Attribute | Column]:
    if not isinstance(model, Equation):
        return inputs.used_columns(model, schema, needs_target=True)
    names = model.columns(lambda name: bool(matching_columns(schema.typed_columns, name)))
    return list(dict.fromkeys(map(schema.typed, names)))


def _read(source: Any, me: str, *, model: Evaluated, schema: Schema, **_: Any) -> Any:
    if isinstance(model, Equation):
        return own_rows(source, me, _columns(model, schema), for_linked=True)
    return inputs.read_holding(source, me, model, schema, needs_target=True)


def _declaration(
    *, model: Evaluated, schema: Schema, cohort: str, min_cell: int, round_to: int
) -> mpc.Declaration:
    if isinstance(model, Equation):
        target, classes = model.target, 0 if model.event is None else 2
    else:
        target, classes = schema.target, len(schema.classes)
    opened = measures.learns(classes, Rules(min_cell, round_to), is_pooled=False)
    return mpc.Declaration(
        f"Measure how well a model predicts {target}, in {declarations.whom(True, cohort)}.",
        [*opened, _MODEL, declarations.SAME_LINKAGE, declarations.SIZES, MASKED],
        uses=declarations.columns_used(_columns(model, schema)),
        hidden=[declarations.NO_LINKS, "Any row of the other's table, or any person's score."],
        risks=RISKS,
    )


@mpc.protocol(
    "alice", "bob", name="model.evaluate", declares=_declaration, prepares=_read, converts=_checked
)
def evaluate(
    s: mpc.Session,
    data: Any,
    *,
    model: Evaluated | Fit,
    schema: Schema | None = None,
    cohort: Cohort | None = None,
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> Measures:
    """Measure a model on linked people. Anyone without the target, or a fit's value, is left out.

    Args:
        data: This holder's `Linked` table.
        model: A tree, boosted trees, or a linear or logistic `Fit` or its `Equation`.
        schema: For linked data. A fit needs its columns, and trees need its holders unless they
            were trained on linked data.
        cohort: "both" for the people in both tables, or the holder of the target for all its own.
            By default it is that of the trees' training.
        min_cell: The fewest people of each class, in all and in a band of the calibration table.
        round_to: Counts are rounded to a multiple of this.

    Example:
        public = {"model": load_model("model.json")}
        mpc.run_local(evaluate, alice=ours, bob=theirs, public=public)["alice"]["auc"]
    """
    assert schema and cohort and not isinstance(model, Fit)
    rules = Rules(min_cell, round_to)
    if isinstance(model, Equation):
        frame = Frame.linked(s, data, _columns(model, schema), cohort)
        people, target, terms = model.applied_to(frame)
        measures.check(people, people, target, rules)
        found = model.scores(people, terms, target.values)
        return measures.measure(people, found, target, model.target, rules)
    frame, attributes = inputs.people_of(s, data, cohort)
    target = frame.columns[schema.target]
    people = frame.complete(target)
    measures.check(people, Examples(people, attributes, target).telling(), target, rules)
    found = scores.of_trees(model, people, attributes)
    return measures.measure(people, found, target, schema.target, rules)
