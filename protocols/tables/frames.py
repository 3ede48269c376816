"""Tables whose cells have types (Parquet, polars, pandas), as the text that a CSV would hold."""

import datetime
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from mpc import InputError, tiles
from protocols.tables.raw import RawTable, Rows, empty_rows
from protocols.tables.sources import MAX_ROWS, check_row_count
from protocols.tables.text import number_text, quoted

Columns = Callable[[slice, Sequence[int]], Iterable[pl.Series]]
"""Gives the text of some rows, for the columns at some positions."""

_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, InputError)

_BATCH_CELLS = 4_000_000
_DAY = datetime.timedelta(days=1)
_PERIODS = {"D": "D", "M": "M", "Y-DEC": "Y", "A-DEC": "Y"}
"""Of pandas' periods, those that count from 1970 as a unit of NumPy's does."""


def read_parquet(file: BinaryIO, source: str) -> RawTable:
    """The table in a Parquet file, of which each batch is read only when it is needed."""
    # Or polars refuses the whole file for one column of intervals, or in a zone such as +05:30.
    os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    pl.Config.reload_env_vars()
    scan = pl.scan_parquet(file if file.seekable() else file.read())
    names, length = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    check_row_count(length, None, source)

    def columns(rows: slice, positions: Sequence[int]) -> Iterable[pl.Series]:
        return (as_text(each, source) for each in scan[rows].select(pl.nth(positions)).collect())

    return in_batches(source, names, length, columns)


def read_polars(frame: pl.DataFrame | pl.LazyFrame, source: str) -> RawTable:
    """The table in a polars frame."""
    # A query runs once, not once for each batch: its rows might come in another order each time.
    whole = frame.head(MAX_ROWS + 1).collect() if isinstance(frame, pl.LazyFrame) else frame
    check_row_count(len(whole), None, source)

    def columns(rows: slice, positions: Sequence[int]) -> Iterable[pl.Series]:
        return (as_text(whole.to_series(position)[rows], source) for position in positions)

    return in_batches(source, whole.columns, len(whole), columns)


def read_pandas(frame: Any, source: str) -> RawTable:
    """The table in a pandas frame, without its index. polars would need pyarrow to convert it."""

    def columns(rows: slice, positions: Sequence[int]) -> Iterable[pl.Series]:
        return (_from_pandas(frame.iloc[rows, position], source) for position in positions)

    return in_batches(source, [str(name) for name in frame.columns], len(frame), columns)


def in_batches(source: str, names: list[str], length: int, columns: Columns) -> RawTable:
    """A table of `length` rows, of which only the columns that are asked for become text."""

    def batches(kept: Sequence[int]) -> Iterator[Rows]:
        others = sorted(set(range(len(names))) - set(kept))
        for rows in tiles(length if names else 0, _BATCH_CELLS // max(len(names), 1)):
            texts = list(columns(rows, kept)) if kept else []
            is_empty = empty_rows(texts, rows.stop - rows.start)
            # The first of the others is most often an id, and spares reading the rest.
            for some in (others[:1], others[1:]):
                if some and is_empty.any():
                    try:
                        is_empty &= empty_rows(columns(rows, some), len(is_empty))
                    except _UNREADABLE:
                        is_empty[:] = False
            yield Rows(texts, np.arange(rows.start + 1, rows.stop + 1, dtype=np.uint32), is_empty)

    return RawTable(source, names, batches)


def as_text(column: pl.Series, source: str) -> pl.Series:
    """Each cell as a CSV would have it, and a duration as its number of days."""
    kind = column.dtype
    if kind.is_float():
        # Whole numbers become floats as soon as one of them is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(kind, pl.Decimal) and kind.scale:
        return column.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if isinstance(kind, pl.Datetime):
        local = _local_times(column, kind.time_zone)
        return local.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if isinstance(kind, pl.Duration):
        days = column.dt.total_microseconds() / (_DAY / datetime.timedelta(microseconds=1))
        return as_text(days.round_sig_figs(15), source)
    if isinstance(kind, pl.BaseExtension):
        if kind.ext_name() == "pandas.period":
            return _periods(column.ext.storage(), json.loads(kind.ext_metadata() or "{}"), source)
        return as_text(column.ext.storage(), source)
    if kind.is_nested() or kind in (pl.Object, pl.Binary):
        cells = _with_uuids(column.to_list())
        return pl.Series([c if c is None else _cell_text(c) for c in cells], dtype=pl.String)
    return column.cast(pl.String)


def _local_times(times: pl.Series, zone: str | None) -> pl.Series:
    """The times on the clocks of their own zone, so that each is on the day that it was there."""
    if not (offset := re.fullmatch(r"([+-]\d\d):?(\d\d)", zone or "")):
        return times
    minutes = int(offset[1]) * 60 + int(offset[1][0] + offset[2])
    return times.dt.convert_time_zone("UTC") + datetime.timedelta(minutes=minutes)


def _periods(counts: pl.Series, about: dict[str, str], source: str) -> pl.Series:
    if (unit := _PERIODS.get(about.get("freq", ""))) is None:
        raise InputError(
            f"{source}: {quoted(counts.name)} holds periods other than days, months or years. "
            "Save them as text or as dates."
        )
    texts = pl.Series(counts.fill_null(0).to_numpy().astype(f"datetime64[{unit}]").astype(str))
    return texts.set(counts.is_null(), None)


def _with_uuids(cells: list[Any]) -> list[Any]:
    """Parquet's UUIDs reach us as plain bytes: 16 in each cell, and no text."""
    filled = [cell for cell in cells if cell is not None]
    if all(isinstance(cell, bytes) and len(cell) == 16 for cell in filled) and not all(
        cell.decode(errors="surrogateescape").isprintable() for cell in filled
    ):
        return [cell and uuid.UUID(bytes=cell) for cell in cells]
    return cells


def _from_pandas(column: Any, source: str) -> pl.Series:
    if isinstance(kind := column.dtype, np.dtype):
        if kind.kind in "iufb" and kind.itemsize <= 8:
            native = column.to_numpy().astype(kind.newbyteorder("="), copy=False)
            return as_text(pl.Series(native), source)
        if kind.kind in "fc":  # which pandas would round, or refuse if they are big-endian
            column = column.astype(object)
    if column.dtype == object:
        cells = _with_uuids(column.where(column.notna(), None).tolist())
        column = type(column)(cells, dtype=object, name=column.name)
        column = column.map(_cell_text, na_action="ignore")
    codes, distinct = column.factorize()
    try:
        texts = pl.Series([*map(_cell_text, distinct), None], dtype=pl.String)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{source}: column {column.name!r} has text that is not Unicode."
        ) from error
    return texts.gather(codes)  # pandas marks a missing cell with -1, which is the last text.


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if cell is np.ma.masked:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, np.longdouble) and np.isfinite(cell) and float(cell) != cell:
        return np.format_float_positional(cell, trim="-")
    if isinstance(cell, float | np.floating):
        return number_text(float(str(cell)))
    if isinstance(cell, Decimal):
        return re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", format(cell, "f"))
    if isinstance(cell, datetime.timedelta):
        return number_text(float(f"{cell / _DAY:.15g}"))
    if isinstance(cell, datetime.datetime):
        cell = cell.replace(tzinfo=None)
    return str(cell).removesuffix(" 00:00:00")
