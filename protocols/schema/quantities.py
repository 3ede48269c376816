"""The number that a cell stands for: a plain one, an amount, or a date."""

import datetime
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mpc import InputError
from protocols import tables
from protocols.schema.attribute import EPOCH, Attribute
from protocols.schema.column import Column
from protocols.tables import Table
from protocols.tables.amounts import read_amounts, split_amounts, unit_key
from protocols.tables.cells import Cells
from protocols.tables.dates import DateOptions, read_dates
from protocols.tables.numbers import Numbers, parse_numbers, read_numbers
from protocols.tables.table import Indices, Mask, only_column

logger = logging.getLogger(__name__)

_TIME = r"(\d)[T ]\d\d?:\d\d[:.\d]*(?: ?[AaPp][Mm]|Z|[+-][\d:]+)?\s*$"
BOUND = r"^\s*[<>≤≥]"


def read_quantities(table: Table, column: Column, skipped: Mask) -> Numbers:
    """The number in each of the column's `texts`, or NaN. A date counts days from 1970.

    The `skipped` texts are NaN, and have no say in how the others are read.
    """
    name = column.header
    table = blanked(table, name, skipped)
    if column.type == "date":
        return read_days(table, name)
    if not column.unit:
        numbers = read_numbers(table, name)
        if not table[name].texts.filter(np.isnan(numbers)).str.contains(r"\d").any():
            return numbers
    return read_amounts(table, name, column.unit)


def blanked(table: Table, name: str, marked: Mask) -> Table:
    """The table of just this column, in which the `marked` texts are empty."""
    cells = table[name]
    if marked.any():
        cells = replace(cells, texts=cells.texts.clone().scatter(np.flatnonzero(marked), ""))
    return only_column(table, name, cells)


class _StrictCells(Cells):
    """A linkage can bear a few dates that it reads wrongly, but a statistic cannot."""

    def tolerate(self, indices: Sequence[int], fault: str, remedy: str, **_: object) -> None:
        if indices:
            raise InputError(f"{self.place(indices[0])}, {fault}. {remedy}")


def read_days(table: Table, name: str, tell: Callable[[str], None] = logger.warning) -> Numbers:
    """The days from 1970 to each of the column's `texts`, or NaN for one that is no date."""
    column = table[name]
    # Without their times, the texts are few enough for Python to visit.
    texts = column.texts.str.replace(_TIME, "$1")
    days = tables.Column(texts, np.arange(len(texts))).distinct()
    rows = only_column(table, name, tables.Column(days.texts, days.codes[column.codes]))
    cells = _StrictCells(rows, name, tell)
    dates = read_dates(
        cells,
        DateOptions(table.date_order, table.latest_year, table.date_origin),
        leaves_unknown=True,
    )
    # Among whole dates, a bare number such as 9999 or 2021 is a code or too vague.
    has_days = cells.share(i for i, date in enumerate(dates) if len(date) == 8) > 0.5
    dates = ["" if has_days and len(date) == 4 else date for date in dates]
    found = dict(zip(cells.texts, map(_day, dates), strict=True))
    return np.array([found[text] for text in days.texts], float)[days.codes]


def _day(date: str) -> float:
    try:
        return (datetime.date.fromisoformat(date + "0101"[len(date) - 4 :]) - EPOCH).days
    except ValueError:
        return np.nan


def listed_numbers(words: Sequence[str], unit: str) -> Numbers:
    """The number in each of the texts that a schema lists, or NaN."""
    places = np.arange(len(words))
    column = tables.Column(pl.Series(words, dtype=pl.String), places)
    return read_amounts(Table("the schema", ("x",), (column,), places, "row", "point"), "x", unit)


def listed_unit(words: Sequence[str]) -> str:
    """The first unit that these amounts have, or ""."""
    parts = split_amounts(pl.Series(words, dtype=pl.String)).filter(pl.col("number") != "")
    return str(next(filter(None, parts["unit"]), ""))


def nearest_values(table: Table, attribute: Attribute) -> Indices:
    """For each of the column's `texts`, the index of the nearest listed number, or else −1."""
    if not are_ordered(attribute.values):
        return np.full(len(table[attribute.header].texts), -1)
    sizes = listed_numbers(attribute.values, attribute.unit)
    order = np.argsort(sizes)[: np.count_nonzero(~np.isnan(sizes))]
    numbers = read_amounts(table, attribute.header, attribute.unit)
    middles = sizes[order][:-1] / 2 + sizes[order][1:] / 2
    return np.where(np.isnan(numbers), -1, order[np.searchsorted(middles, numbers)])


def are_plain_numbers(words: Sequence[object]) -> bool:
    """Whether there are some, and each is a text that spells a number."""
    if not words or not all(isinstance(word, str) and word.isprintable() for word in words):
        return False
    return not np.isnan(np.fmax(*parse_numbers(pl.Series(words, dtype=pl.String)))).any()


def are_ordered(words: Sequence[str]) -> bool:
    """Whether at least two are numbers of one unit, and none of the others has a digit."""
    if sum(any(map(str.isdigit, word)) for word in words) < 2:
        return False
    parts = split_amounts(pl.Series(words, dtype=pl.String))
    is_number = (parts["number"] != "") & ~parts["number"].str.contains(r"^0\d")
    others = pl.Series(words, dtype=pl.String).filter(~is_number)
    units = {unit_key(unit) for unit in parts["unit"]} - {""}
    return bool(is_number.sum() > 1 and len(units) < 2 and not others.str.contains(r"\d").any())
