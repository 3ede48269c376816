"""What a column holds, counted over all tables, in a way that no order of rows can change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from protocols.schema.column import MAX_VALUES, Column
from protocols.schema.quantities import blanked
from protocols.schema.values import missing_texts, tally
from protocols.tables.numbers import Numbers, parse_numbers, read_numbers
from protocols.tables.table import Table
from protocols.tables.text import fold, tidy

# Past this many spellings, no attribute could list a column's texts, so they are only counted.
_MOST_SPELLINGS = 50 * MAX_VALUES


@dataclass(frozen=True)
class Categories:
    """A column's different texts.

    `rows` counts each under its most common spelling. `variants` lists the sets of spellings that
    were taken as one text, and `missing` counts the rows that have no value.
    """

    rows: dict[str, int]
    variants: list[list[str]]
    missing: int


class ColumnProfile:
    """The texts and numbers of one column in several tables, and how many rows have each."""

    def __init__(
        self,
        tables: Sequence[Table],
        name: str,
        read: Callable[[Table, str], Numbers] | None = None,
    ) -> None:
        """Only an empty cell is missing. `read` gives the number in each text, if not plain."""
        self.tables, self._name, self._read = tables, name, read
        self._texts = pl.concat(
            pl.DataFrame({"text": table[name].texts, "rows": table[name].counts()})
            for table in tables
        )
        found = self._numbers if read else np.fmax(*parse_numbers(self._texts["text"]))
        self._numeric = ~np.isnan(found)

    @classmethod
    def of(cls, tables: Sequence[Table], column: Column) -> "ColumnProfile":
        """The profile of a column whose type is not yet known, but whose missing texts are."""
        name = column.header
        tables = [blanked(each, name, missing_texts(each, column)) for each in tables]
        return cls([each.with_codes(name) for each in tables] if column.real else tables, name)

    def labels(self) -> list[str]:
        """The value labels that the files declare, folded, in the order of their codes."""
        own = (each.value_labels.get(each.spelling(self._name), ()) for each in self.tables)
        return [fold(label) for labels in own for label in labels]

    def read_by(self, read: Callable[[Table, str], Numbers]) -> "ColumnProfile":
        """The same column, with other texts as its numbers."""
        return ColumnProfile(self.tables, self._name, read)

    def shares(self, pattern: str) -> list[float]:
        """For each table, the share of the cells with a digit that match `pattern`."""
        shares = []
        for table in self.tables:
            cells = table[self._name]
            some, every = (cells.texts.str.contains(p).to_numpy() for p in (pattern, r"\d"))
            counts = cells.counts()
            shares.append(float(counts[some].sum() / max(1, counts[every].sum())))
        return shares

    @cached_property
    def _numbers(self) -> Numbers:
        read = self._read or read_numbers
        return np.concatenate([read(table, self._name) for table in self.tables])

    @property
    def number_rows(self) -> int:
        """How many rows have a number."""
        return int(self._texts["rows"].filter(self._numeric).sum())

    def near_numbers(self) -> pl.DataFrame:
        """The `text` and `rows` of the cells that have a digit, and yet are no number."""
        return self._texts.filter(~self._numeric).filter(pl.col("text").str.contains(r"\d"))

    @property
    def has_numbers(self) -> bool:
        """Whether any cell reads as a number."""
        return bool(self._numeric.any())

    def categories(self, *, with_numbers: bool) -> Categories | None:
        """The texts, with or without those that are numbers. None if there are far too many."""
        texts = self._texts if with_numbers else self._texts.filter(~self._numeric)
        if texts["text"].head(2 * _MOST_SPELLINGS).n_unique() > _MOST_SPELLINGS:
            return None
        texts = texts.group_by("text").sum()
        if len(texts) > _MOST_SPELLINGS:
            return None
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for text, rows in texts.iter_rows():
            groups[fold(text)][tidy(text)] += rows
        missing = groups.pop("", Counter()).total()
        spellings = [sorted(group, key=lambda s: (-group[s], s)) for group in groups.values()]
        return Categories(
            rows={s[0]: group.total() for s, group in zip(spellings, groups.values(), strict=True)},
            variants=sorted(s for s in spellings if len(s) > 1),
            missing=missing,
        )

    def numbers(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The distinct numbers in rising order, and the rows of each."""
        return tally(self._numbers, self._texts["rows"].to_numpy())

    def medians(self) -> NDArray[np.float64]:
        """For each table, about the middle of its different numbers, or NaN if it has none."""
        ends = np.cumsum([len(table[self._name].texts) for table in self.tables])
        own = [part[~np.isnan(part)] for part in np.split(self._numbers, ends[:-1])]
        return np.array([np.median(part) if len(part) else np.nan for part in own])

    def number_variants(self) -> list[list[str]]:
        """Spellings in one table of one number, such as 1.1 and 1.10, which may be two codes."""
        variants = set()
        for table in self.tables:
            spellings = defaultdict(set)
            column = table[self._name]
            pairs = pl.DataFrame({"n": read_numbers(table, self._name), "text": column.texts})
            for number, text in pairs.drop_nans("n").unique().iter_rows():
                spellings[number].add(tidy(text))
            variants |= {tuple(sorted(texts)) for texts in spellings.values() if len(texts) > 1}
        return sorted(map(list, variants))
