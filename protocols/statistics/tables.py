"""A table of people by some of their columns: the protocol, and what it accepts."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import mpc
from protocols.frames import Cohort, Frame, Groups
from protocols.frames.series import values_with_missing
from protocols.release import WITHHELD, Rules, open_cells
from protocols.release.people import whom_counted
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema import Attribute, Column, Rows, Schema
from protocols.statistics import declarations, inputs
from protocols.statistics.summary import Summary
from protocols.tables.text import quoted

MAX_CELLS = 2_000


def table_columns(
    schema: Schema, by: Sequence[str], mean: str | None, cohort: Cohort
) -> tuple[list[Attribute], list[Column]]:
    """Those of `by`, and that of `mean` or none. It refuses what `table` cannot do."""
    groups = [schema.column(each.name) for each in inputs.named(schema, by, "by")]
    inputs.check_cohort(schema, cohort)
    if not groups:
        raise mpc.InputError("Name at least one column with `by=`.")
    if (cells := count_cells(groups, cohort)) > MAX_CELLS:
        raise mpc.InputError(
            f"The table would have {cells:,} cells, and the limit is {MAX_CELLS:,}. Use fewer "
            "columns, or merge some of their values."
        )
    if mean is None:
        return groups, []
    number = inputs.named(schema, [*by, mean], "mean")[-1]
    if len(number.values) == 2:
        raise _two_valued(number)
    if number.type != "number":
        raise mpc.InputError(f"{quoted(number.name)} does not hold numbers. Give it with `by=`.")
    return groups, [number]


def count_cells(groups: Sequence[Attribute], cohort: Cohort) -> int:
    """In a cohort, an unlinked person has `?` in each of the other holder's columns."""
    return math.prod(
        len(each.values if cohort in ("both", each.holder) else values_with_missing(each.values))
        for each in groups
    )


def _two_valued(column: Column) -> mpc.InputError:
    return mpc.InputError(
        f"{quoted(column.name)} has two values, so its mean would show a count that is withheld or "
        "rounded. Give it with `by=`, not with `mean=`."
    )


def _own_rows(
    data: Any,
    me: str,
    *,
    schema: Schema,
    by: Sequence[str],
    mean: str | None,
    cohort: Cohort,
    **_: int,
) -> Rows:
    groups, numbers = table_columns(schema, by, mean, cohort)
    own = inputs.own_rows(data, me, schema, [*groups, *numbers])
    for number in numbers:
        if number.holder in (None, me):
            values = own[number.name]
            if len(np.unique(values[~np.isnan(values)])) == 2:
                raise _two_valued(number)
    return own


def _declaration(
    *, schema: Schema, by: Sequence[str], mean: str | None, cohort: Cohort, **rules: int
) -> mpc.Declaration:
    groups, numbers = table_columns(schema, by, mean, cohort)
    cells = count_cells(groups, cohort)
    return declarations.of_table(schema, groups, numbers, cells, cohort, Rules(**rules))


@mpc.protocol("alice", "bob", name="stats.table", declares=_declaration, prepares=_own_rows)
def table(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema,
    by: Sequence[str],
    mean: str | None = None,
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
        cohort: For linked data: "both" for the people in both tables, or a holder for all its own.
        min_cell: A smaller count is withheld.
        round_to: Any other is rounded to the nearest multiple of this.

    Example:
        public = {"schema": schema, "by": ["smoker", "stroke"]}
        print(mpc.run_local(table, alice=ours, bob=theirs, public=public)["alice"].text())
    """
    groups, numbers = table_columns(schema, by, mean, cohort)
    frame = inputs.frame_of(s, data, [*groups, *numbers], cohort)
    names = [each.name for each in groups]
    return tabulate(frame, names, numbers[0].name if numbers else None, Rules(min_cell, round_to))


def tabulate(frame: Frame, by: Sequence[str], mean: str | None, rules: Rules) -> Summary:
    """The table of a frame, as `table` opens it."""
    columns = [frame[name].with_null_as_value() for name in by]
    number = None if mean is None else frame[mean]
    people = frame if number is None else frame.complete(number)
    with frame.s.section("cells"):
        cells = open_cells(Groups(people, columns), rules, number)
    figures = {"count": np.where(cells.counts == WITHHELD, None, cells.counts)}
    if cells.means is not None and cells.deviations is not None:
        figures |= {"mean": cells.means, "sd": cells.deviations}
    return Summary(
        by=tuple(by),
        cells=tuple(itertools.product(*(each.values for each in columns))),
        figures={name: tuple(each.ravel().tolist()) for name, each in figures.items()},
        may_be_large=tuple(cells.may_be_large.ravel().tolist()),
        whom=whom_counted(frame),
        rules=rules,
    )
