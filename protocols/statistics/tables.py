"""A table of people by some of their columns: the analysis, and its protocol."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import mpc
from protocols.frames import Cohort, Frame, Groups
from protocols.frames.series import Series
from protocols.release import Rules, open_cells
from protocols.release.people import people_of
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Attribute, Column, Rows, Schema
from protocols.statistics import declarations, inputs
from protocols.statistics.summary import Summary, flat, flat_counts, percent
from protocols.tables.text import quoted

MAX_CELLS = 2_000
TOTAL = "(all)"


@dataclass(frozen=True)
class Table:
    """Counts of people, and with `mean` a number's mean and deviation, in each cell of `by`.

    Args:
        by: The columns whose values make the cells.
        mean: A number. Anyone who lacks it is left out.
        totals: Whether to add percentages, and totals over the last column's values.
    """

    by: Sequence[str]
    mean: str | None = None
    totals: bool = False

    @property
    def purpose(self) -> str:
        return f"Count by {', '.join(self.by)}"

    @property
    def expressions(self) -> list[str]:
        return [*self.by, *filter(None, [self.mean])]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        by, number = self._columns(frame)
        cells = inputs.count_groups(by)
        what = f"For each of the {cells:,} cells, its {declarations.count_rule(frame, rules)}"
        if number:
            what += f" {declarations.mean_rule(str(self.mean), rules)}"
        return [declarations.both(what, "cells", cells * (5 if number else 1))]

    def run(self, frame: Frame, rules: Rules) -> Summary:
        by, number = self._columns(frame)
        people = frame if number is None else frame.complete(number)
        cells = open_cells(Groups(people, list(by.values())), rules, number)
        figures = {"count": flat_counts(cells.counts)}
        if number:
            figures |= {"mean": flat(cells.means), "sd": flat(cells.deviations)}
        # No total is opened, since it would give a withheld count back.
        shown = people_of(frame, sum(int(each or 0) for each in figures["count"]))
        may_be_large = tuple(np.ravel(cells.may_be_large).tolist())
        found = Counts(tuple(by), inputs.labels(by), figures, "count", may_be_large, shown, rules)
        return found.with_totals() if self.totals else found

    def _columns(self, frame: Frame) -> tuple[dict[str, Series], Series | None]:
        if not (by := inputs.categories(frame, self.by, MAX_CELLS)):
            raise mpc.InputError("Name at least one column with `by=`.")
        if self.mean is None:
            return by, None
        number = inputs.value(frame, self.mean)
        if len(number.values) == 2:
            raise _two_valued(self.mean)
        if number.type != "number":
            raise mpc.InputError(f"{quoted(self.mean)} does not hold numbers. Give it with `by=`.")
        return by, number


class Counts(Summary):
    """The result of a `Table`. Its `people` are those in the cells that are shown."""

    @property
    def counts_only_shown(self) -> str:
        return "cells"

    def with_totals(self) -> "Counts":
        """With a row `(all)` for each combination of the other columns' values, and each count as a
        `percent` of it. Both come from the counts that are shown."""
        count, *others = self.figures
        cells, may_be_large, rows = [], [], []
        by_cell = zip(self.cells, self.may_be_large, *self.figures.values(), strict=True)
        for start, run in itertools.groupby(by_cell, key=lambda row: row[0][:-1]):
            group = list(run)
            total = sum(row[2] or 0 for row in group)
            if total:
                group.append(((*start, TOTAL), False, total, *[None] * len(others)))
            for cell, is_noted, people, *rest in group:
                cells.append(cell)
                may_be_large.append(is_noted)
                rows.append((people, percent(people, total), *rest))
        figures = dict(zip([count, "percent", *others], zip(*rows, strict=True), strict=True))
        return replace(self, cells=tuple(cells), figures=figures, may_be_large=tuple(may_be_large))


def _two_valued(name: str) -> mpc.InputError:
    return mpc.InputError(
        f"{quoted(name)} has two values, so its mean would show a count that is withheld or "
        "rounded. Give it with `by=`, not with `mean=`."
    )


def _plan(
    *, schema: Schema, by: Sequence[str], mean: str | None, totals: bool, cohort: Cohort, **_: int
) -> tuple[Table, list[Attribute | Column]]:
    """The analysis, and the columns to read: those of `by` by their bins."""
    groups = [schema.column(each.name) for each in inputs.named(schema, by, "by")]
    numbers = [] if mean is None else inputs.named(schema, [*by, mean], "mean")[-1:]
    inputs.check_cohort(schema.linked, cohort)
    analysis = Table([each.name for each in groups], numbers[0].name if numbers else None, totals)
    return analysis, [*groups, *numbers]


def _own_rows(data: Any, me: str, **public: Any) -> Rows:
    analysis, columns = _plan(**public)
    own = inputs.own_rows(data, me, columns, public["schema"].linked)
    if analysis.mean is not None and analysis.mean in own and isinstance(columns[-1], Column):
        values = own[analysis.mean]
        if columns[-1].type == "number" and len(np.unique(values[~np.isnan(values)])) == 2:
            raise _two_valued(analysis.mean)
    return own


def _declaration(*, min_cell: int, round_to: int, **public: Any) -> mpc.Declaration:
    analysis, columns = _plan(**public)
    frame = Frame.empty(columns, public["cohort"])
    return declarations.of_analysis(analysis, frame, columns, Rules(min_cell, round_to))


@mpc.protocol("alice", "bob", name="stats.table", declares=_declaration, prepares=_own_rows)
def table(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema,
    by: Sequence[str],
    mean: str | None = None,
    totals: bool = False,
    cohort: Cohort = "both",
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> Summary:
    """Count the people in each cell, and describe a number, under the release rules.

    Args:
        data: This party's file or data frame, and for linked data a `Linked` one.
        schema: The public columns.
        by: The columns whose values make the cells. A column of many numbers has the schema's bins.
        mean: A column of numbers, for its mean and deviation. Anyone who lacks it is left out.
        totals: Whether to add totals and percentages.
        cohort: For linked data: "both" for the people in both tables, or a holder for all its own.
        min_cell: A smaller count is withheld.
        round_to: Any other is rounded to the nearest multiple of this.

    Example:
        public = {"schema": schema, "by": ["smoker", "stroke"]}
        print(mpc.run_local(table, alice=ours, bob=theirs, public=public)["alice"].text())
    """
    analysis, columns = _plan(schema=schema, by=by, mean=mean, totals=totals, cohort=cohort)
    return analysis.run(inputs.frame_of(s, data, columns, cohort), Rules(min_cell, round_to))
