"""Workbooks: .xlsx, .xlsb, .xls and .ods."""

import functools
import zipfile
import zlib
from collections.abc import Sequence

import fastexcel
import numpy as np
import polars as pl

from mpc import InputError
from protocols.tables.frames import as_text
from protocols.tables.raw import HEADER_SEARCH_ROWS, Batch, RawTable, find_header, picking
from protocols.tables.text import Names, listing, quoted
from protocols.tables.workbook_size import check_size, too_large

_DURATIONS_END = "1910"
"""A column of durations has one that, read as a date, is earlier."""
_ODS_MEMBER = b"content.xml"
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


def read_workbook(data: bytes, source: str, expected: Sequence[str], sheet: str | None) -> RawTable:
    """The sheet called `sheet`, or else the one visible sheet with the most `expected` columns."""
    try:
        check_size(data, source)
        book = fastexcel.read_excel(data)
        by_names_found: dict[int, list[tuple[str, RawTable]]] = {}
        for name in _candidates(book.sheet_names, sheet, source):
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet is None and loaded.visible != "visible":
                continue
            label = source if len(book.sheet_names) == 1 else f"{source}, sheet {quoted(name)}"
            if found := _sheet_table(book, loaded, label, expected):
                by_names_found.setdefault(found[0], []).append((name, found[1]))
    except _DAMAGE as error:
        if isinstance(error, fastexcel.CalamineError) and _ODS_MEMBER in data:
            # For .ods the parser has a limit of its own, and does not say that it met it.
            raise too_large(source, ", or is damaged or has a password") from error
        raise InputError(
            f"{source} is not a workbook that can be read: it is damaged, has a password, or is "
            "another kind of file. Save it as .xlsx or CSV."
        ) from error
    if not by_names_found:
        raise InputError(f"{source} is empty: it has no header row that names the columns.")
    best = by_names_found[max(by_names_found)]
    if len(best) > 1 and (max(by_names_found) or not expected):
        raise InputError(
            f"{source} has such a table on several sheets: {listing([name for name, _ in best])}. "
            "Choose one with `sheet=`."
        )
    return best[0][1]


def _candidates(names: list[str], sheet: str | None, source: str) -> list[str]:
    if sheet is None:
        return names
    if found := Names(names).find(sheet):
        return [names[position] for position in found]
    raise InputError(f"{source} has no sheet {quoted(sheet)}. It has: {listing(names)}.")


def _sheet_table(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, source: str, expected: Sequence[str]
) -> tuple[int, RawTable] | None:
    """A sheet's table, and how many of the `expected` columns it has."""
    # A workbook stores a time of day as one on its day 0, and a date as a time at midnight.
    stored = sheet.to_polars()
    times = pl.all().str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "${1}")
    cells = stored.select(times.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    rows = cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()
    header = find_header(rows, expected)
    if header is None:
        return None
    first = header.row + 1
    numbers = _stored_numbers(book, sheet.name, first, cells[first:])
    durations = _durations(book, sheet.name, first, stored[first:])
    body = cells[first:].with_columns(*numbers.get_columns(), *durations)
    # Only a cell stored as text can have a point between thousands.
    exact = {*numbers.columns, *(each.name for each in durations)}
    doubtful = [i for i, name in enumerate(body.columns) if name not in exact]
    batch = Batch(body, np.arange(first + 1, len(cells) + 1, dtype=np.uint32))
    table = RawTable(source, rows[header.row], picking([batch]), doubtful_points=doubtful)
    return header.names_found, table


def _durations(
    book: fastexcel.ExcelReader, sheet: str, first: int, texts: pl.DataFrame
) -> list[pl.Series]:
    """The columns of durations, in days. As text, fastexcel gives 30 hours as a time on 1 January
    1900. It tells durations from dates only where no text is among them, so one cell is asked."""
    found = []
    for column in texts:
        is_time = column.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
        if not (is_time & (column < _DURATIONS_END)).any():
            continue
        load = functools.partial(
            book.load_sheet,
            sheet,
            header_row=None,
            use_columns=lambda each, name=column.name: each.name == name,
        )
        row = first + is_time.arg_true()[0]
        if load(skip_rows=row, n_rows=1).to_polars().dtypes == [pl.Duration]:
            days = as_text(load(skip_rows=first, dtypes="duration").to_polars().to_series(), sheet)
            found.append(days.fill_null(column))
    return found


def _stored_numbers(
    book: fastexcel.ExcelReader, sheet: str, first: int, texts: pl.DataFrame
) -> pl.DataFrame:
    """The columns of numbers, in full. fastexcel's text has nine decimals, so 1e-10 would be 0."""
    numeric = {
        column.name
        for column in texts
        if column.cast(pl.Float64, strict=False).null_count() == column.null_count() < len(column)
    }
    stored = book.load_sheet(
        sheet,
        header_row=None,
        skip_rows=first,
        schema_sample_rows=None,
        use_columns=lambda column: column.name in numeric,
    )
    numbers = pl.col(pl.Float64, pl.Int64).cast(pl.Float64).round_sig_figs(15)
    return stored.to_polars().select(numbers.cast(pl.String).str.strip_suffix(".0"))
