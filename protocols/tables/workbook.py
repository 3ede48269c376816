"""Excel workbooks."""

import io
import zipfile
from collections.abc import Sequence

import fastexcel
import numpy as np
import polars as pl

from mpc import InputError
from protocols.tables.grid import HEADER_SEARCH_ROWS, Block, Grid, find_header
from protocols.tables.text import Names, listing, quoted

MAX_UNPACKED_BYTES = 2_000_000_000
_THOUSAND = r"^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$"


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
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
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
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{source} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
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
    block = Block(cells[first:], np.arange(first + 1, len(cells) + 1, dtype=np.uint32))
    doubtful = [i for i, cell in enumerate(block.cells) if cell.str.contains(_THOUSAND).any()]
    if doubtful:
        # Only a cell stored as text can have a point between thousands.
        typed = book.load_sheet(
            sheet.name, header_row=None, skip_rows=first, schema_sample_rows=None
        )
        doubtful = [i for i in doubtful if typed.selected_columns[i].dtype == "string"]
    return header.names_found, Grid(source, rows[header.row], [block], doubtful_points=doubtful)
