"""A table of linked people by the columns of either holder: its protocol and its result."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

import mpc
from mpc.files import FilePath
from mpc.typing import Array
from protocols.schema.schema import Schema
from protocols.statistics import cells, declarations
from protocols.statistics.printing import in_columns
from protocols.statistics.variables import (
    DEFAULT_MIN_CELL,
    MAX_MIN_CELL,
    Observations,
    Variable,
    check_kind,
    check_whole,
    named,
)
from protocols.tables.text import quoted

if TYPE_CHECKING:
    import polars as pl

MAX_CELLS = 2_000


@dataclass(frozen=True)
class Summary:
    """A row for each cell, of which the last column varies fastest. A suppressed one has None."""

    by: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    min_cell: int
    figures: dict[str, tuple[Decimal | None, ...]]
    """`count`, and with a number also `mean` and `sd`."""

    def to_frame(self) -> "pl.DataFrame":
        import polars as pl

        names = [name + "_" * (name in self.figures) for name in self.by]
        figures = (
            pl.Series(name, [None if x is None else float(x) for x in values], pl.Float64)
            for name, values in self.figures.items()
        )
        frame = pl.DataFrame(self.cells, names, orient="row").with_columns(figures)
        return frame.cast({"count": pl.Int64})

    def text(self) -> str:
        return in_columns([[*self.by, *self.figures], *self._rows()], len(self.by))

    def save(self, path: FilePath) -> None:
        """Write the table as CSV."""
        import polars as pl

        from protocols.tables import write_csv

        write_csv(path, pl.DataFrame(self._rows(), orient="row"), [*self.by, *self.figures])

    def _rows(self) -> list[list[str]]:
        suppressed = [f"<{self.min_cell}", "", ""][: len(self.figures)]
        return [
            [*cell, *(suppressed if figures[0] is None else (f"{x:f}" for x in figures))]
            for cell, *figures in zip(self.cells, *self.figures.values(), strict=True)
        ]


def _declaration(
    *, schema: Schema, by: Sequence[str], mean: str | None, min_cell: int
) -> mpc.Declaration:
    variables = table_variables(schema, by, mean, min_cell)
    count = math.prod(len(each.levels) for each in variables[: len(by)])
    return declarations.of_table(schema, variables, count, min_cell)


@mpc.protocol("alice", "bob", name="stats.table", declares=_declaration)
def table(
    s: mpc.Session,
    data: Any,
    *,
    schema: Schema,
    by: Sequence[str],
    mean: str | None = None,
    min_cell: int = DEFAULT_MIN_CELL,
) -> Summary:
    """Count the linked people in each cell, and describe a number. `data` is a `Linked` table."""
    variables = table_variables(schema, by, mean, min_cell)
    own = Observations.load(data, s.me, variables, schema)
    check_observations(own, variables)
    values, rows = own.complete()
    assert own.layout and rows
    own.layout.agree(s)

    groups = variables[: len(by)]
    sizes = {p: math.prod(len(v.levels) for v in groups if v.holder == p) for p in s.parties}
    index = np.zeros(len(values), int)
    for variable, codes in zip(groups, values.T, strict=False):
        if variable.holder == s.me:
            index = index * len(variable.levels) + codes.astype(int)
    index = rows.spread(index + 1) - 1

    def in_order(by_holder: Array) -> list[int]:
        axes = np.argsort([each.holder == s.parties[1] for each in groups], kind="stable")
        grid = by_holder.reshape([len(groups[axis].levels) for axis in axes])
        return list(grid.transpose(np.argsort(axes)).ravel().tolist())

    if mean is None:
        counts, described = in_order(cells.count(s, index, sizes, min_cell)), {}
    else:
        holder, numbers = str(variables[-1].holder), cells.Decimals.of(rows.spread(values[:, -1]))
        opened = cells.describe(s, index, sizes, min_cell, holder, numbers)
        counts, means, deviations, places = map(in_order, opened)
        described = {
            name: list(map(_decimal, digits, places, deviations))
            for name, digits in (("mean", means), ("sd", deviations))
        }
    figures = {
        name: tuple(x if count else None for x, count in zip(column, counts, strict=True))
        for name, column in {"count": list(map(Decimal, counts)), **described}.items()
    }
    labels = itertools.product(*(each.levels for each in groups))
    return Summary(tuple(each.name for each in groups), tuple(labels), min_cell, figures)


def _decimal(digits: int, place: int, deviation: int) -> Decimal:
    number = Decimal(f"{digits}e{place}")
    return number if deviation else number.normalize()


def table_variables(
    schema: Schema, by: Sequence[str], mean: str | None, min_cell: int
) -> list[Variable]:
    """Those of `by`, and then that of `mean`. It refuses what `table` cannot do."""
    columns = named(schema, by, "by")
    check_kind(schema, is_linked=True)
    # One row has no deviation.
    check_whole(min_cell, "--min-cell", 1 if mean is None else 2, MAX_MIN_CELL)
    variables = [Variable.categories(each, with_missing=True) for each in columns]
    if not variables:
        raise mpc.InputError("Name at least one column with --by.")
    if (count := math.prod(len(each.levels) for each in variables)) > MAX_CELLS:
        raise mpc.InputError(
            f"The table would have {count:,} cells, and the limit is {MAX_CELLS:,}. Use fewer "
            "columns, or merge some of their values."
        )
    if mean is None:
        return variables
    number = Variable.inferred(named(schema, [*by, mean], "mean")[-1])
    if len(number.levels) == 2:
        raise _two_valued(number)
    if not number.is_number or number.attribute.kind == "date":
        raise mpc.InputError(f"{quoted(number.name)} does not hold numbers. Give it with --by.")
    return [*variables, number]


def check_observations(own: Observations, variables: Sequence[Variable]) -> None:
    """Refuse numbers whose mean would be a count, or whose digits would be lost."""
    if not (number := variables[-1]).is_number:
        return
    values = np.unique(own.complete()[0][:, -1])
    if len(values) == 2:
        raise _two_valued(number)
    if len(values) > 2 and abs(values).max() > 10 ** (cells.DIGITS - 4) * _spread(values):
        raise mpc.InputError(
            f"{quoted(number.name)} varies too little beside its largest number, of which "
            f"{cells.DIGITS} digits are kept. Correct any extreme value, or subtract a constant."
        )


def _spread(distinct: Array) -> float:
    return float(np.median(abs(distinct - np.median(distinct))))


def _two_valued(variable: Variable) -> mpc.InputError:
    return mpc.InputError(
        f"{quoted(variable.name)} has two values, so its mean would show a count below "
        "--min-cell. Give it with --by, not with --mean."
    )
