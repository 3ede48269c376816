"""The values of one typed column in a table. Whatever is ambiguous is refused by its line."""

import numpy as np
import polars as pl

from mpc import InputError
from mpc.typing import Array
from protocols.schema.attribute import Attribute, date_text
from protocols.schema.column import MISSING, Column
from protocols.schema.encoding import (
    are_listed,
    are_spelt,
    checked_value_codes,
    code_hint,
    declared_missing,
)
from protocols.schema.missing_codes import suspected_codes
from protocols.schema.quantities import BOUND, listed_numbers, read_quantities
from protocols.tables import Table, missing
from protocols.tables.numbers import Numbers
from protocols.tables.table import Mask
from protocols.tables.text import counted, listing, number_text, quoted, tidy

LARGEST, SMALLEST = 1e15, 1e-12
"""The limits of a column's largest number."""
_FEW_NUMBERS = 10


def read_values(table: Table, declared: Column | Attribute) -> Array:
    """Each row's value, as `Rows` holds it."""
    cells = table[declared.header]
    if isinstance(declared, Attribute):
        indices = checked_value_codes(table, declared)
        return np.asarray(indices.astype(np.min_scalar_type(len(declared.values) - 1))[cells.codes])
    by_text: Array
    if declared.is_numeric:
        by_text = checked_numbers(table, declared)
    elif declared.type == "category":
        by_text = checked_value_codes(table, Attribute(declared, (*declared.values, MISSING)))
        by_text[by_text == len(declared.values)] = -1
    else:
        by_text = np.array([tidy(text) for text in cells.texts], object)
        by_text[missing_texts(table, declared)] = None
    return np.asarray(by_text[cells.codes])


def missing_texts(table: Table, column: Column) -> Mask:
    """Which of the column's `texts` mean that a row has no value."""
    texts = table[column.header].texts
    spellings = missing.NO_NUMBER if column.is_numeric else missing.MISSING
    found = are_spelt(texts, spellings) & ~are_listed(texts, [*column.values, *column.codes])
    if (
        column.type == "number"
        and len(texts) <= _FEW_NUMBERS
        and not are_listed(texts, ["0"]).any()
    ):
        found &= ~are_spelt(texts, {"none", "nil"})  # Before 1, 2, 3, it may well be 0.
    return found | declared_missing(table, column)


def checked_numbers(table: Table, column: Column) -> Numbers:
    """The number in each of the column's `texts`, or NaN for a missing value."""
    cells, name = table[column.header], column.name
    is_missing = missing_texts(table, column)
    numbers = read_quantities(table.with_codes(column.header), column, skipped=is_missing)

    def refuse(marked: Mask, fault: str, remedy: str = "") -> None:
        if marked.any():
            row = cells.first_row(marked)
            text, rows = cells.cell(row), int(cells.counts()[marked].sum())
            more = f" ({counted(rows - 1, 'more row')} like it)" * (rows > 1)
            raise InputError(
                f"{table.place(row)}: {column.header} is {quoted(text)}, {fault}{more}. "
                f"If it means no value, give `missing='{name}={tidy(text)[:60]}'`. "
                f"{remedy or 'Otherwise correct it.'}"
            )

    if (is_text := np.isnan(numbers) & ~is_missing).any():
        remedy = (
            f"If the column holds categories, give `categorical='{name}'`. Otherwise correct it."
        )
        hint = code_hint(cells.cell(cells.first_row(is_text))) * (column.type == "number")
        unit = f" in {column.unit}" * bool(column.unit)
        refuse(is_text, f"which is no {column.type}{unit}", remedy + hint)
    if not column.real:
        is_bound = cells.texts.str.contains(BOUND).to_numpy() & ~is_missing
        remedy = f"To take each bound for the number itself, give `number='{name}'`."
        refuse(is_bound, "which is only a bound", remedy)
    if column.range:
        ends = map(date_text if column.type == "date" else number_text, column.range)
        is_outside = (numbers < column.range[0]) | (numbers > column.range[1])
        refuse(is_outside, f"which is outside the range from {' to '.join(ends)}")
    elif not column.real:
        codes = suspected_codes(*tally(numbers, cells.counts()), is_date=column.type == "date")
        remedy = f"If it is real, give `number='{name}'`."
        refuse(np.isin(numbers, codes), "which lies apart and looks like a code", remedy)
    if column.values:  # A fit needs a minimum of rows for each, so there may be no third.
        is_third = ~np.isin(numbers, listed_numbers(column.values, column.unit)) & ~is_missing
        refuse(is_third, f"but the schema allows {listing(column.values)}")
    if not SMALLEST <= (np.nanmax(abs(numbers), initial=0) or 1) <= LARGEST:
        raise InputError(
            f"{table.place(cells.first_row(abs(numbers) == np.nanmax(abs(numbers))))}: the largest "
            f"number of {quoted(name)} must be from {SMALLEST:g} to {LARGEST:g} in size. Correct "
            "it, or give the column in another unit."
        )
    return numbers


def tally(numbers: Numbers, counts: Array) -> tuple[Numbers, Array]:
    """The distinct numbers in rising order, without NaN, and the sum of `counts` for each."""
    frame = pl.DataFrame({"number": numbers + 0.0, "rows": counts}).drop_nans("number")
    summed = frame.group_by("number").sum().sort("number")
    return summed["number"].to_numpy(), summed["rows"].to_numpy()
