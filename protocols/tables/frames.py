"""Tables whose cells have types (Parquet, polars, pandas), as the text that a CSV would hold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from mpc import InputError
from protocols.tables.grid import Block, Grid
from protocols.tables.text import number_text

_BLOCK_CELLS = 4_000_000


def read_polars(frame: pl.LazyFrame, source: str) -> Grid:
    """The table in a polars frame or a scanned Parquet file."""
    names = frame.collect_schema().names()

    def blocks() -> Iterator[Block]:
        start = 0
        for batch in frame.collect_batches(chunk_size=_block_rows(names)):
            yield _block([_as_text(column) for column in batch], start)
            start += len(batch)

    return Grid(source, names, blocks())


def read_pandas(frame: Any, source: str) -> Grid:
    """The table in a pandas frame, without its index. polars would need pyarrow to convert it."""
    names = [str(name) for name in frame.columns]

    def blocks() -> Iterator[Block]:
        for start in range(0, len(frame), step := _block_rows(names)):
            batch = frame.iloc[start : start + step]
            yield _block([_from_pandas(column, source) for _, column in batch.items()], start)

    return Grid(source, names, blocks())


def _block_rows(names: list[str]) -> int:
    return _BLOCK_CELLS // max(len(names), 1)


def _block(columns: list[pl.Series], start: int) -> Block:
    cells = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    return Block(cells, np.arange(start + 1, start + 1 + len(cells), dtype=np.uint32))


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # Whole numbers become floats as soon as one of them is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else _cell_text(cell) for cell in column.to_list()]
        return pl.Series(texts, dtype=pl.String)
    return column.cast(pl.String)


def _from_pandas(column: Any, source: str) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        return _as_text(pl.Series(column.to_numpy()))
    if column.dtype == object:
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
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return number_text(float(str(cell)))
    return str(cell).removesuffix(" 00:00:00")
