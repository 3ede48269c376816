"""A table of text in memory. A repeated text is held once, so most cells cost one byte."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mpc import InputError
from protocols.tables.text import Names, listing, quoted, tidy

Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_SAMPLE = 20_000
_FEW = 100


def _narrow(codes: Indices, count: int) -> Indices:
    return codes.astype(np.min_scalar_type(max(count - 1, 0)), copy=False)


@dataclass(frozen=True, eq=False)
class Column:
    """The cell of row `i` is `texts[codes[i]]`, as written. An empty cell is ""."""

    texts: pl.Series
    codes: Indices

    @classmethod
    def of(cls, cells: pl.Series) -> "Column":
        """The column of these cells. Where few of them repeat, `texts` is simply all of them."""
        cells = cells.fill_null("")
        column = cls(cells, _narrow(np.arange(len(cells)), len(cells)))
        is_varied = len(cells) > _SAMPLE // 2 and cells.head(_SAMPLE).n_unique() > _SAMPLE // 2
        return column if is_varied else column.distinct()

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        """The rows of `parts`, one after another."""
        pooled = cls.of(pl.concat([pl.Series(dtype=pl.String), *(part.texts for part in parts)]))
        codes = np.empty(sum(len(part.codes) for part in parts), pooled.codes.dtype)
        row = offset = 0
        for part in parts:
            codes[row : row + len(part.codes)] = pooled.codes[offset:][part.codes]
            row += len(part.codes)
            offset += len(part.texts)
        return cls(pooled.texts, codes)

    def distinct(self) -> "Column":
        """The same column, with no text twice in `texts`."""
        if len(self.texts) <= _FEW:  # where the fixed cost of polars outweighs its speed
            seen: dict[str, int] = {}
            places = np.array(
                [seen.setdefault(t, len(seen)) for t in self.texts.to_list()], np.uint8
            )
            return Column(pl.Series(list(seen), dtype=pl.String), places[self.codes])
        kind = pl.Enum(self.texts.unique(maintain_order=True))
        positions = self.texts.cast(kind).to_physical().to_numpy()
        texts = kind.categories
        if len(texts) <= _SAMPLE:
            # A view of a long text would keep the whole batch that it was parsed from alive.
            texts = pl.Series(texts.to_list(), dtype=pl.String)
        return Column(texts, _narrow(positions, len(texts))[self.codes])

    def where(self, keep: Mask) -> "Column":
        """The rows that `keep` marks, without the texts that only other rows had."""
        codes = self.codes[keep]
        used = np.zeros(len(self.texts), bool)
        used[codes] = True
        return Column(self.texts.filter(used), _narrow(used.cumsum() - 1, len(used))[codes])

    def counts(self) -> NDArray[np.int64]:
        """How many rows have each of `texts`."""
        return np.bincount(self.codes, minlength=len(self.texts))

    def first_row(self, marked: Mask) -> int:
        """The first row that has one of the marked `texts`."""
        return int(marked[self.codes].argmax())

    def cell(self, row: int) -> str:
        """The text of one row, as written."""
        return str(self.texts[int(self.codes[row])])

    def cells(self) -> pl.Series:
        """The text of every row: trimmed, with single spaces, in Unicode form NFC."""
        return pl.Series(list(map(tidy, self.texts.to_list())), dtype=pl.String).gather(self.codes)


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, and where in `source` each row came from.

    `positions` counts `unit`s from 1. `decimal` and the choices for dates are what the
    user stated, and `doubtful_points` names the columns in which 1.234 may well be a thousand.
    `value_labels` has the columns whose cells are labels, with each label's code in the file.
    """

    source: str
    names: tuple[str, ...]
    columns: tuple[Column, ...]
    positions: Indices
    unit: Literal["line", "row"]
    decimal: Literal["point", "comma"] | None = None
    doubtful_points: tuple[str, ...] = ()
    date_order: str | None = None
    latest_year: int | None = None
    date_origin: str | None = None
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    header: tuple[str, ...] = ()
    """The names of all the source's columns, also of those that were not read."""
    first: Column | None = None
    """The source's first column, if `read_table` was asked for it. It labels a row of totals."""

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, name: str) -> bool:
        return bool(self._index.find(name))

    def __getitem__(self, name: str) -> Column:
        return self.columns[locate(name, self.names, self._index, self.source)]

    @cached_property
    def _index(self) -> Names:
        return Names(self.names)

    def spelling(self, name: str) -> str:
        """The name of a column as this table has it."""
        return self.names[locate(name, self.names, self._index, self.source)]

    def place(self, row: int) -> str:
        """The start of a message about a row, as in "clinic.csv, line 212"."""
        return f"{self.source}, {self.unit} {self.positions[row]}"

    def ids(self, name: str) -> list[str]:
        """The cells of a column in which each row must have a text of its own."""
        cells = self[name].cells()
        if len(faulty := ((cells == "") | ~cells.is_first_distinct()).arg_true()):
            row = faulty[0]
            if not cells[row]:
                raise InputError(
                    f"{self.place(row)}: {quoted(name)} is empty. Each row needs an id."
                )
            first = (cells == cells[row]).arg_true()[0]
            raise InputError(
                f"{self.place(row)}: the id {quoted(cells[row])} is also in {self.unit} "
                f"{self.positions[first]}. Each row needs an id of its own."
            )
        return cells.to_list()

    def people(self, name: str) -> tuple[list[str], Indices]:
        """The ids in a column where they may repeat, in the order in which they first appear, and
        each row's index among them."""
        cells = self[name].cells()
        if len(empty := (cells == "").arg_true()):
            raise InputError(
                f"{self.place(empty[0])}: {quoted(name)} is empty. Each row needs an id."
            )
        column = Column(cells, np.arange(len(cells)))
        if cells.n_unique() < len(cells):
            column = column.distinct()
        return column.texts.to_list(), column.codes.astype(np.int64)

    def with_codes(self, name: str) -> "Table":
        """The table with a column's codes in place of its value labels, if it has such."""
        at = locate(name, self.names, self._index, self.source)
        labels, columns = dict(self.value_labels), list(self.columns)
        if codes := labels.pop(self.names[at], None):
            columns[at] = Column(columns[at].texts.replace(codes), columns[at].codes)
        return replace(self, columns=tuple(columns), value_labels=labels)

    def without(self, name: str) -> "Table":
        """All other columns."""
        at = locate(name, self.names, self._index, self.source)
        names, columns = list(self.names), list(self.columns)
        del names[at], columns[at]
        return replace(self, names=tuple(names), columns=tuple(columns))

    def where(self, keep: Mask) -> "Table":
        """The rows that `keep` marks."""
        columns = tuple(column.where(keep) for column in self.columns)
        first = self.first and self.first.where(keep)
        return replace(self, columns=columns, first=first, positions=self.positions[keep])


def only_column(table: Table, name: str, column: Column) -> Table:
    """`table` with nothing but `column`, which stands for its column `name`."""
    return replace(table, names=(table.spelling(name),), columns=(column,))


def locate(name: str, names: Sequence[str], index: Names, source: str) -> int:
    """The position of the one column called `name`."""
    found = index.find(name)
    if not found:
        raise InputError(
            f"{source} has no column {quoted(name)}. "
            f"Its header has: {listing([n for n in names if tidy(n)], most=30)}."
        )
    if len(found) > 1:
        raise InputError(
            f"{source}: columns {found[0] + 1} and {found[1] + 1} are both called "
            f"{quoted(name)}. Rename or remove one."
        )
    return found[0]
