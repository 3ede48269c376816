"""Excel workbooks."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from mpc import InputError
from protocols.tables.grid import HEADER_SEARCH_ROWS, Block, Grid, find_header
from protocols.tables.text import Names, listing, quoted

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


def read_workbook(data: bytes, source: str, expected: Sequence[str], sheet: str | None) -> Grid:
    """The sheet called `sheet`, or else the one visible sheet with the most `expected` columns."""
    try:
        _check_size(data, source)
        book = fastexcel.read_excel(data)
        grids: dict[int, list[tuple[str, Grid]]] = {}
        for name in _candidates(book.sheet_names, sheet, source):
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet is None and loaded.visible != "visible":
                continue
            label = source if len(book.sheet_names) == 1 else f"{source}, sheet {quoted(name)}"
            if found := _grid(book, loaded, label, expected):
                grids.setdefault(found[0], []).append((name, found[1]))
    except _DAMAGE as error:
        raise InputError(
            f"{source} is not a workbook that can be read: it is damaged, has a password, or is "
            "another kind of file. Save it as .xlsx or CSV."
        ) from error
    if not grids:
        raise InputError(f"{source} is empty: it has no header row that names the columns.")
    best = grids[max(grids)]
    if len(best) > 1 and (max(grids) or not expected):
        raise InputError(
            f"{source} has such a table on several sheets: {listing([name for name, _ in best])}. "
            "Choose one with --sheet."
        )
    return best[0][1]


def _check_size(data: bytes, source: str) -> None:
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{source} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    _check_extent(sheet, source)


def _check_extent(sheet: IO[bytes], source: str) -> None:
    """The parser allocates the rectangle around all filled cells, and aborts if it cannot."""
    rows = columns = 0
    tail = b""
    while piece := sheet.read(16_000_000):
        text = pl.Series([(tail + piece).decode("ascii", "ignore")])
        tail = piece[-200:]
        filled = text.str.extract_all(r'c r="[A-Z]{1,3}[0-9]{1,9}"[^<>/]*><[^/]')[0]
        if len(filled):
            rows = max(rows, filled.str.extract("([0-9]+)").cast(pl.Int64).max())
            for letters in filled.str.extract("([A-Z]+)").unique():
                columns = max(
                    columns, sum(26**i * (ord(c) - 64) for i, c in enumerate(letters[::-1]))
                )
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{source} has a sheet that reaches row {rows:,} and column {columns:,}, which is over "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
        )


def _candidates(names: list[str], sheet: str | None, source: str) -> list[str]:
    if sheet is None:
        return names
    if found := Names(names).find(sheet):
        return [names[position] for position in found]
    raise InputError(f"{source} has no sheet {quoted(sheet)}. It has: {listing(names)}.")


def _grid(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, source: str, expected: Sequence[str]
) -> tuple[int, Grid] | None:
    """A sheet's table, and how many of the `expected` columns it has."""
    # A workbook stores a date as a time at midnight.
    cells = sheet.to_polars().select(pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    rows = cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()
    header = find_header(rows, expected)
    if header is None:
        return None
    first = header.row + 1
    numbers = _stored_numbers(book, sheet.name, first, cells[first:])
    body = cells[first:].with_columns(numbers.get_columns())
    # Only a cell stored as text can have a point between thousands.
    doubtful = [i for i, name in enumerate(body.columns) if name not in numbers]
    block = Block(body, np.arange(first + 1, len(cells) + 1, dtype=np.uint32))
    return header.names_found, Grid(source, rows[header.row], [block], doubtful_points=doubtful)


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
