"""Rows that are not people: labels under the header, and totals."""

import functools
import logging
import re
from collections.abc import Callable

import numpy as np

from mpc import InputError
from mpc.typing import Array
from protocols import tables
from protocols.schema.encoding import are_spelt
from protocols.schema.values import LARGEST
from protocols.tables import Table, missing
from protocols.tables.amounts import split_amounts
from protocols.tables.numbers import parse_numbers
from protocols.tables.text import fold, quoted, tidy

logger = logging.getLogger(__name__)

_MOST_LABEL_ROWS = 4
_LAST_ROWS = 6
"""A footer may have a total, a mean, a deviation and more."""
_LEAST_ROWS = 5
_SAMPLE = 99
_MOST_TOTALS = 1000
_TOLERANCE = 1e-3
"""A total is often rounded, or was taken before its terms were."""
_SUMMARY = (
    r"(?i)^\W*(?:(?:\w+\s+){0,2}(?:sub-?)?totals?(?:\s+\w+){0,2}|totale|totaal|totalt|sum|summe"
    r"|zwischensumme|gesamt\w*|insgesamt|合计|合計|итого|all|overall|mean|average|avg|mittelwert"
    r"|durchschnitt|moyenne|median|sd|std\.? ?dev|min|max|count)\W*$"
)


def without_stray_rows(table: Table) -> Table:
    """The people of a table. A row that is surely none is skipped with a warning, and one that is
    probably none is refused."""
    if len(table) < _LEAST_ROWS or not table.columns:
        return table
    if labels := _label_rows(table):
        table = _skipped(table, np.arange(labels), "holds labels for the columns")
    if len(totals := _total_rows(table)):
        table = _skipped(table, totals, "sums up the other rows")
    return table


def _skipped(table: Table, rows: Array, cause: str) -> Table:
    others = f", as do {len(rows) - 1} more" * (len(rows) > 2)
    if len(rows) == 2:
        others = f", as does {table.unit} {table.positions[rows[1]]}"
    logger.warning(
        "%s %s%s. Such a row is no person, and is skipped.", table.place(rows[0]), cause, others
    )
    return table.where(~np.isin(np.arange(len(table)), rows))


def _label_rows(table: Table) -> int:
    """How many rows under the header hold questions, units or types, as surveys export them."""
    firsts = [table.columns[0].cell(row) for row in range(_MOST_LABEL_ROWS)]
    for row, text in enumerate(firsts):
        if text.startswith('{"ImportId"'):  # Qualtrics ends its rows of labels with this one.
            return row + 1
    count = 0
    while count < min(_MOST_LABEL_ROWS, len(table) - _LEAST_ROWS):
        evidence = 0
        for column in table.columns:
            if (weight := _as_label(column, count)) is None:
                return count
            evidence += weight
        # A row of units may have just one, in a row that is otherwise empty.
        filled = sum(fold(each.cell(count)) not in missing.NO_NUMBER for each in table.columns)
        if evidence < (2 if filled == 1 and len(table.columns) > 2 else 4):
            break
        count += 1
    return count


def _as_label(column: tables.Column, row: int) -> int | None:
    """How strongly a cell suggests a label. None if it is a value like the others below it."""
    text = tidy(column.cell(row))
    if fold(text) in missing.NO_NUMBER:
        return 0
    if re.match(r"\W*\d", text):
        return None
    below = column.texts.gather(column.codes[_MOST_LABEL_ROWS:][:1000])
    below = below.filter(~are_spelt(below, missing.NO_NUMBER))
    if (below.str.to_lowercase() == text.lower()).any():
        return None
    if 10 * below.str.contains(r"^\W*\d").sum() > 9 * len(below):
        return 2
    return int(len(below) >= 20 and 5 * below.n_unique() <= len(below))


def _total_rows(table: Table) -> Array:
    """The rows that are called "Total" or the like, and whose numbers bear that out."""
    numbers_of = functools.cache(_numbers)
    last = len(table) - 1
    for labels in table.columns if table.first is None else (table.first, *table.columns):
        is_label = labels.texts.str.contains(_SUMMARY).to_numpy()
        rows = np.flatnonzero(is_label[labels.codes])
        if not 0 < len(rows) <= min(_MOST_TOTALS, len(table) / 2):
            continue
        # "Average" may be an answer, and "Total" a kind of operation or the name of a firm.
        are_sums = labels.texts.filter(is_label).str.contains("(?i)total|sum|gesamt").all()
        has_ids = 2 * len(labels.texts) > len(table)
        footer = rows[rows > last - _LAST_ROWS]
        if are_sums and all(_summarises(table, numbers_of, row, rows) for row in rows.tolist()):
            return rows
        if len(footer) and (has_ids or (are_sums and len(rows) == 1)) and footer[-1] == last:
            if not any(_summarises(table, numbers_of, row, footer) for row in footer.tolist()):
                raise _doubt(table, last, f"is called {quoted(labels.cell(last))}")
            return footer
    if any(map(_ends_with_its_sum, table.columns)):
        raise _doubt(table, last, "holds the sum of the rows above")
    return np.zeros(0, int)


def _summarises(
    table: Table, numbers_of: Callable[[tables.Column], Array], row: int, labelled: Array
) -> bool:
    """Whether a row has the sum or the mean of all people, or of those since the last label."""
    since = labelled[labelled < row].max(initial=-1) + 1
    for column in table.columns:
        numbers = numbers_of(column)
        own = numbers[column.codes[row]]
        if np.isnan(own):
            continue
        for codes in (column.codes[since:row], np.delete(column.codes, labelled)):
            if _is_sum(own, numbers[codes], least=2) or _is_mean(own, numbers[codes]):
                return True
    return False


def _ends_with_its_sum(column: tables.Column) -> bool:
    # Most columns are ruled out by their last cell and a few others, which spares reading all.
    sample = np.append(column.codes[:-1][:_SAMPLE], column.codes[-1])
    *first, last = abs(_numbers(tables.Column(column.texts.gather(sample), sample)))
    if not last > np.nanmax([0, *first]):
        return False
    numbers = _numbers(column)[column.codes]
    return _is_sum(numbers[-1], numbers[:-1], least=10)


def _numbers(column: tables.Column) -> Array:
    """The number in each of the column's `texts`, whatever its unit, or NaN."""
    point, comma = parse_numbers(column.texts)
    if np.isnan(np.fmax(point, comma)).mean() > 0.5 and column.texts.str.contains(r"\d").any():
        point, comma = parse_numbers(split_amounts(column.texts)["number"])
    return comma if np.isnan(point).sum() > np.isnan(comma).sum() else point


def _is_sum(number: float, terms: Array, least: int) -> bool:
    """Whether it is the sum of `terms`, of which `least` are not 0."""
    terms = terms[abs(terms) < LARGEST]
    if np.count_nonzero(terms) < least:
        return False
    # A sum that is no larger than its terms, as of changes around 0, may be met by chance.
    total = abs(terms.sum())
    return bool(abs(number - terms.sum()) <= _TOLERANCE * total and total > abs(terms).max())


def _is_mean(number: float, terms: Array) -> bool:
    terms = terms[abs(terms) < LARGEST]
    if len(terms) < 2 or terms.min() == terms.max():
        return False
    return bool(abs(number - terms.mean()) <= _TOLERANCE * abs(terms.mean()))


def _doubt(table: Table, row: int, cause: str) -> InputError:
    return InputError(
        f"{table.place(row)} {cause}, so it seems to be no person. Delete that {table.unit}. "
        "If it is a person, move it further up."
    )
