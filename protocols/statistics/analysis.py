"""The protocol that runs any one analysis, after deriving columns and choosing people."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import mpc
from protocols.frames import Cohort, Frame
from protocols.frames.expressions import names_in
from protocols.release import Rules
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Column, Rows, Schema
from protocols.schema.column import matching_columns
from protocols.statistics import declarations, inputs
from protocols.statistics.declarations import Analysis


def _declared(schema: Schema | Sequence[Column]) -> Sequence[Column]:
    return schema.typed_columns if isinstance(schema, Schema) else schema


def columns_named(declared: Sequence[Column], texts: Sequence[str]) -> list[Column]:
    """Those that any of these names or expressions may mean."""
    names = list(texts)
    for text in texts:
        with contextlib.suppress(mpc.InputError):  # A name need not be an expression.
            names += names_in(text)
    meant = [each for name in names for each in matching_columns(declared, name)]
    return [each for each in declared if each in meant]


def _used(
    schema: Any, analysis: Analysis, derive: Any, where: str | None, **_: Any
) -> list[Column]:
    texts = [*analysis.expressions, *(derive or {}).values(), *filter(None, [where])]
    return columns_named(_declared(schema), texts)


def _selected(frame: Frame, derive: Mapping[str, str] | None, where: str | None) -> Frame:
    frame = frame.with_columns(**derive or {})
    return frame if where is None else frame.filter(where)


def _is_linked(schema: Schema | Sequence[Column]) -> bool:
    return any(each.holder for each in _declared(schema))


def _own_rows(data: Any, me: str, **public: Any) -> Rows:
    return inputs.own_rows(data, me, _used(**public), _is_linked(public["schema"]))


def _declaration(**public: Any) -> mpc.Declaration:
    inputs.check_cohort(_is_linked(public["schema"]), public["cohort"])
    empty = Frame.empty(public["schema"], public["cohort"], public["repeated"])
    frame = _selected(empty, public["derive"], public["where"])
    rules = Rules(public["min_cell"], public["round_to"])
    return declarations.of_analysis(public["analysis"], frame, _used(**public), rules)


@mpc.protocol("alice", "bob", name="stats.analyse", declares=_declaration, prepares=_own_rows)
def analyse(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema | Sequence[Column],
    analysis: Analysis,
    derive: Mapping[str, str] | None = None,
    where: str | None = None,
    cohort: Cohort = "both",
    repeated: Sequence[str] = (),
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> Any:
    """Run a `Table`, `Describe`, `Rates`, `KaplanMeier` or `Model`, under the release rules.

    Args:
        data: This party's file or data frame, and for linked data a `Linked` one.
        schema: The public columns. Only those that are named are read.
        derive: Further columns, each as an expression that may use those before it.
        where: A condition for the people to count.
        cohort: For linked data: "both" for the people in both tables, or a holder for all its own.
        repeated: The holders that have several rows a person.
        min_cell: A smaller count is withheld.
        round_to: Any other is rounded to the nearest multiple of this.

    Example:
        cox = Model("cox", "smoking + age", time="years", event="stroke")
        public = {"schema": columns, "analysis": cox, "derive": {"years": "days / 365.25"}}
        print(mpc.run_local(analyse, alice=ours, bob=theirs, public=public)["alice"].text())
    """
    frame = inputs.frame_of(s, data, _used(schema, analysis, derive, where), cohort, repeated)
    return analysis.run(_selected(frame, derive, where), Rules(min_cell, round_to))
