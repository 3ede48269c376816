"""What each file format gives the reader: a header, and the cells beneath it in batches."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from protocols.tables.table import Indices, Mask
from protocols.tables.text import INVISIBLE, name_key, tidy

HEADER_SEARCH_ROWS = 100


class Batch(NamedTuple):
    """Columns of text in the header's order, and each row's line or row number."""

    cells: pl.DataFrame
    positions: Indices

    def where(self, keep: Mask) -> "Batch":
        """The rows that `keep` marks."""
        return Batch(self.cells.filter(keep), self.positions[keep])


class Rows(NamedTuple):
    """The columns that were asked for, each row's number, and whether no column has text in it."""

    columns: Sequence[pl.Series]
    positions: Indices
    is_empty: Mask


def picking(batches: Iterable[Batch]) -> Callable[[Sequence[int]], Iterator[Rows]]:
    """`RawTable.batches` for a format that gives all its columns as text."""
    return lambda kept: (
        Rows([cells.to_series(p) for p in kept], positions, empty_rows(cells, len(positions)))
        for cells, positions in batches
    )


@dataclass(frozen=True)
class RawTable:
    """A table whose rows are still to be read. `batches` gives them for the columns at some
    positions.

    `doubtful_points` are the positions of the columns in which 1.234 may well be a thousand.
    Once a column is read, `value_labels` has the label that stands for each of its codes, if
    labels stand for them all.
    """

    source: str
    header: Sequence[str]
    batches: Callable[[Sequence[int]], Iterable[Rows]]
    unit: Literal["line", "row"] = "row"
    doubtful_points: Container[int] = ()
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


class Header(NamedTuple):
    """The row that looks most like a header. Of two readings of a file, the greater is better."""

    names_found: int
    spans_table: bool
    filled: int
    row: int


def find_header(rows: Sequence[Sequence[str]], expected: Iterable[str]) -> Header | None:
    """The first row with the most `expected` names that is as wide as the rows beneath it.

    The width tells a header from a title, which may well be a column's name too.
    """
    keys = {name_key(name) for name in expected}
    filled = {n: [i for i, cell in enumerate(row) if tidy(cell)] for n, row in enumerate(rows)}
    extents = {n: places[-1] + 1 for n, places in filled.items() if places}
    best = None
    for n, extent in extents.items():
        beneath = [other for m, other in extents.items() if m > n]
        wide = extent >= median_low(beneath or extents.values()) and 2 * len(filled[n]) >= extent
        found = len(keys.intersection(map(name_key, rows[n])))
        # Rows of data are all as wide as each other, so width alone must not promote a later one.
        if best is None or (found, wide) > best[:2]:
            best = Header(found, wide, len(filled[n]), n)
    return best


def empty_rows(columns: Iterable[pl.Series], length: int) -> Mask:
    """Which rows have nothing besides white space in any of the columns."""
    empty = np.arange(length)
    for column in columns:
        cells = column if len(empty) == length else column.gather(empty)
        empty = empty[cells.str.contains(f"^[\\s{INVISIBLE}]*$").fill_null(True).to_numpy()]
        if not len(empty):
            break
    is_empty = np.zeros(length, bool)
    is_empty[empty] = True
    return is_empty


def without_empty_rows(batch: Batch) -> Batch:
    is_empty = empty_rows(batch.cells, len(batch.positions))
    return batch.where(~is_empty) if is_empty.any() else batch
