"""The one way in for tables: any format, to named columns of text."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mpc import InputError
from protocols.tables.delimited import read_delimited
from protocols.tables.frames import read_pandas, read_parquet, read_polars
from protocols.tables.labelled import read_labelled, reader_for
from protocols.tables.raw import RawTable
from protocols.tables.sources import DATE_ORDERS, MAX_COLUMNS, ReadOptions, Source, check_row_count
from protocols.tables.table import Column, Table, locate
from protocols.tables.text import INVISIBLE, Names, fold, quoted, tidy

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY")


def read_table(
    source: Source,
    columns: Sequence[str] = (),
    *,
    optional: Sequence[str] = (),
    others: bool = False,
    with_first: bool = False,
    keep_empty_rows: bool = False,
    max_rows: int | None = None,
    options: ReadOptions | None = None,
) -> Table:
    """Read a CSV, TSV, Parquet, Excel, Stata, SPSS or SAS file, or a pandas or polars frame.

    The table must have `columns`, and may have those in `optional`. The rest are kept only with
    `others`, or if no column is named. `with_first` fills `Table.first`. Reading stops as soon as
    `max_rows` is passed.
    """
    options = options or ReadOptions()
    if options.date_order not in (None, *DATE_ORDERS):
        raise InputError(
            f"`date_order=` must be one of {', '.join(DATE_ORDERS)}, and not "
            f"{options.date_order!r:.60}."
        )
    expected = [*columns, *optional]
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the frame"

    def collect(raw: RawTable) -> Table:
        kept = _kept_columns(raw, columns, optional, others or not expected)
        if not with_first or 0 in kept or not raw.header:
            return _collect(raw, kept, keep_empty_rows, max_rows, options)
        table = _collect(raw, [0, *kept], keep_empty_rows, max_rows, options)
        first, *rest = table.columns
        return replace(table, names=table.names[1:], columns=tuple(rest), first=first)

    try:
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return collect(_read_file(file, name, expected, options))
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return collect(read_polars(source, name))
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            return collect(read_pandas(source, name))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {name} as a table: {cause[:200]}.") from error
    raise InputError(
        f"A table is a path, or a pandas or polars frame, but this is a {type(source).__name__}."
    )


def _read_file(
    file: io.BufferedReader, source: str, expected: Sequence[str], options: ReadOptions
) -> RawTable:
    # The content decides, since exports are often named wrongly and pipes are not named at all.
    start = file.peek(32)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(file, source)
    if start.startswith(_WORKBOOKS):
        from protocols.tables.workbook import read_workbook

        return read_workbook(file.read(), source, expected, options.sheet)
    if reader := reader_for(start):
        return read_labelled(file.read(), reader, source, options.encoding)
    if start.startswith(_COMPRESSED):
        raise InputError(f"{source} is compressed. Unpack it first.")
    return read_delimited(file, source, expected, options.encoding)


def _kept_columns(
    raw: RawTable, columns: Sequence[str], optional: Sequence[str], others: bool
) -> list[int]:
    if len(raw.header) > MAX_COLUMNS:
        raise InputError(
            f"{raw.source} has {len(raw.header):,} columns, and the limit is {MAX_COLUMNS:,}."
        )
    index = Names(raw.header)
    asked: dict[int, str] = {}
    for name in [*columns, *filter(index.find, optional)]:
        position = locate(name, raw.header, index, raw.source)
        if tidy(asked.setdefault(position, name)) != tidy(name):
            raise InputError(
                f"{raw.source} has one column for both {quoted(asked[position])} and "
                f"{quoted(name)}. Give each its own column, named exactly so."
            )
    return list(range(len(raw.header))) if others else sorted(asked)


def _collect(
    raw: RawTable,
    kept: list[int],
    keep_empty_rows: bool,
    max_rows: int | None,
    options: ReadOptions,
) -> Table:
    parts: list[list[Column]] = [[] for _ in kept]
    positions = [np.empty(0, np.uint32)]
    count = 0
    for columns, numbers, is_empty in raw.batches(kept):
        if is_empty.any() and not keep_empty_rows:
            columns, numbers = [each.filter(~is_empty) for each in columns], numbers[~is_empty]
        count += len(numbers)
        check_row_count(count, max_rows, raw.source)
        positions.append(numbers.astype(np.uint32, copy=False))
        for part, cells in zip(parts, columns, strict=True):
            part.append(Column.of(cells))
    table = Table(
        source=raw.source,
        names=tuple(tidy(raw.header[position]) for position in kept),
        columns=tuple(Column.joined(parts.pop(0)) for _ in kept),
        positions=np.concatenate(positions),
        unit=raw.unit,
        header=tuple(map(tidy, raw.header)),
        decimal=options.decimal,
        date_order=options.date_order,
        latest_year=options.latest_year,
        date_origin=options.date_origin,
        doubtful_points=tuple(tidy(raw.header[p]) for p in kept if p in raw.doubtful_points),
        value_labels={
            tidy(raw.header[p]): {label: code for code, label in labels.items()}
            for p in kept
            if (labels := raw.value_labels.get(p))
        },
    )
    return _without_repeated_header(table) if raw.unit == "line" else table


def _without_repeated_header(table: Table) -> Table:
    """Files joined with `cat` repeat their header, which would pass for a row."""
    if len(table.columns) < 2:
        return table
    repeated = np.ones(len(table), bool)
    for name, column in zip(table.names, table.columns, strict=True):
        same = column.texts.str.strip_chars(" " + INVISIBLE).str.to_lowercase() == fold(name)
        if not same.any():
            return table
        repeated &= same.to_numpy()[column.codes]
    return table.where(~repeated) if repeated.any() else table
