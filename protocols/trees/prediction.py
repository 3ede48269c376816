"""What any model says of a table's rows: reading them, and the result with its score and file."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mpc import InputError, tiles
from mpc.files import FilePath
from protocols.schema.attribute import Attribute
from protocols.schema.encoding import ABSENT, UNKNOWN, value_codes
from protocols.schema.quantities import nearest_values, read_quantities
from protocols.schema.schema import Schema
from protocols.schema.stray_rows import without_stray_rows
from protocols.schema.values import missing_texts
from protocols.tables import ReadOptions, Source, Table, read_table, write_csv
from protocols.tables.text import counted, listing, quoted, tidy
from protocols.trees import metrics
from protocols.trees.text import escaped

logger = logging.getLogger(__name__)

_MANY_ROWS = 20
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """`values[r]` is the number for row r of `table`, or the index of its class.

    `unseen` maps an attribute's name to the rows that met a value of it which has no branch, and
    `rule` says what became of those.
    """

    schema: Schema
    table: Table
    values: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    unseen: dict[str, NDArray[np.intp]]
    rule: str

    def labels(self) -> list[Any]:
        """The predicted class or number of each row."""
        values: list[Any] = self.values.tolist()
        return [self.schema.classes[index] for index in values] if self.schema.classes else values

    def checked_probabilities(self) -> NDArray[np.float64]:
        """The probabilities by row and class, unless the model has none."""
        if self.probabilities is not None:
            return self.probabilities
        if self.schema.classes:
            raise InputError("The tree has no probabilities. Train it with `probabilities=True`.")
        raise InputError("The model predicts a number, so it has no probabilities.")

    def warn(self) -> None:
        """Log how many rows had an unseen value, with the first one of each column."""
        if not self.unseen:
            return
        count = len(np.unique(np.concatenate([*self.unseen.values()])))
        lines = [f"Warning: {counted(count, 'row')} had an unseen value, {self.rule}."]
        for name, rows in self.unseen.items():
            row = int(rows.min())
            text = self.table[name].cell(row)
            example = (
                f"{self.table.place(row)}: {name} is {quoted(text) if tidy(text) else 'empty'}"
            )
            lines.append(f"  {escaped(example)} ({counted(len(rows), 'row')} in this column)")
        logger.warning("%s", "\n".join(lines))

    def score_text(self) -> str | None:
        """How well the predictions fit the rows that have the target, if there are any."""
        if self.schema.target not in self.table:
            return None
        actual, classes = self._actual(), self.schema.classes
        is_person = np.isin(self.table.positions, without_stray_rows(self.table).positions)
        known = is_person & (actual != ABSENT if classes else ~np.isnan(actual))
        if not known.any():
            return None
        actual, predicted = actual[known], self.values[known]
        if classes:
            lines = [metrics.accuracy_line(actual, predicted)]
        else:
            lines = [*metrics.number_lines(actual, predicted)]
        if left_out := int(is_person.sum()) - len(actual):
            what = "class" if classes else "number"
            lines.append(f"Not scored: {counted(left_out, 'row')} without a {what}")
        if self.probabilities is not None:
            lines += metrics.probability_lines(
                classes, actual, predicted, self.probabilities[known]
            )
        if classes:
            lines += ["", *metrics.confusion_lines(classes, actual, predicted)]
        return "\n".join(lines)

    def _actual(self) -> NDArray[Any]:
        """Each row's number or NaN, or its class or ABSENT. An unlisted class follows the last."""
        schema, column = self.schema, self.table[self.schema.target]
        if not schema.classes:
            outcome = schema.typed_columns[-1]
            is_missing = missing_texts(self.table, outcome)
            return read_quantities(self.table, outcome, skipped=is_missing)[column.codes]
        found = value_codes(self.table, schema.columns[-1])
        found[found == UNKNOWN] = len(schema.classes)
        return found[column.codes]

    def write(
        self, path: FilePath | None, column: str = "prediction", probabilities: bool = False
    ) -> None:
        """Write the table's cells as they were, and the new ones, as CSV. No path means stdout."""
        if column in self.table:
            raise InputError(
                f"{self.table.source} already has a column {quoted(column)}. "
                "Give the new one another name with `column=`."
            )
        shares = self.checked_probabilities() if probabilities else np.empty((len(self.table), 0))
        names = [f"probability_{name}" for name in self.schema.classes if probabilities]
        if taken := [name for name in names if name in self.table or name == column]:
            raise InputError(f"The output would have two columns {quoted(taken[0])}. Rename one.")
        write_csv(path, self._batches(shares), [*self.table.names, column, *names])

    def _batches(self, shares: NDArray[np.float64]) -> Iterator[pl.DataFrame]:
        columns, classes = self.table.columns, pl.Series(self.schema.classes)
        for tile in tiles(len(self.table), _CELLS_AT_ONCE // (len(columns) + 1 + shares.shape[1])):
            cells = [column.texts.gather(column.codes[tile]) for column in columns]
            values = pl.Series(self.values[tile])
            cells.append(classes.gather(values) if len(classes) else values.round_sig_figs(12))
            cells += map(pl.Series, shares[tile].round(6).T)
            yield pl.DataFrame({str(i): column for i, column in enumerate(cells)})


def read_codes(
    schema: Schema,
    attributes: Sequence[Attribute],
    source: Source,
    all_columns: bool,
    options: ReadOptions | None,
) -> tuple[Table, NDArray[np.int16]]:
    """The table, and by attribute and row the index of its value. An unseen one is negative."""
    table = read_table(
        source,
        [attribute.name for attribute in attributes],
        optional=[schema.target],
        others=all_columns,
        # The caller will put the labels beside the frame, so each of its rows needs one.
        keep_empty_rows=not isinstance(source, str | os.PathLike),
        options=options,
    )
    codes = np.empty((len(attributes), len(table)), np.int16)
    for row, attribute in zip(codes, attributes, strict=True):
        row[:] = branches(table, attribute)[table[attribute.name].codes]
    return table, codes


def branches(table: Table, attribute: Attribute) -> NDArray[np.int16]:
    """As `value_codes`, but a number that is not listed goes with the nearest that is.

    A column that is mostly unknown is refused: the predictions would be guesses.
    """
    found = value_codes(table, attribute)
    if attribute.ordered and (is_new := found == UNKNOWN).any():
        nearest = nearest_values(table, attribute)
        is_new &= nearest >= 0
        found[is_new] = nearest[is_new]
        if rows := int(table[attribute.header].counts()[is_new].sum()):
            logger.warning(
                "%s has a number that the tree does not list in %s, and the nearest was taken.",
                escaped(quoted(attribute.name)),
                counted(rows, "row"),
            )
    cells, is_new = table[attribute.header], found == UNKNOWN
    if (rows := int(cells.counts()[is_new].sum())) >= max(_MANY_ROWS, len(table) / 2):
        row = cells.first_row(is_new)
        raise InputError(
            f"{table.place(row)}: {attribute.name} is {quoted(cells.cell(row))}. The model knows "
            f"the value of just {len(table) - rows:,} of {len(table):,} rows there, so this file "
            f"seems to write the column differently. It knows: {listing(attribute.values)}."
        )
    return found
