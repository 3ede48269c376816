"""A holder's private input: its rows, with each value normalised."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc import InputError
from mpc.typing import Array
from protocols.linkage.methods import Embedding, Method
from protocols.linkage.settings import Settings, field_numbers

OWN_VALUES = 0.8
"""A column of ids has at least so many distinct values for each person."""


@dataclass(frozen=True, repr=False)
class Values:
    """Row i has the normalised text `texts[codes[i]]`, which is empty if the value is missing.

    A date is yyyymmdd, or yyyymm or yyyy where no more is known. A whole name has its words in
    alphabetical order, with spaces between them. No other field's text has a space.
    """

    texts: list[str]
    codes: Array
    is_personal: bool = False
    """Whether they are ids, whole names or e-mail addresses, which a household does not share."""

    @classmethod
    def of(cls, texts: Sequence[str], codes: Array | None = None) -> "Values":
        """The same values with no text twice, so that each is embedded once."""
        # Only texts whose hashes repeat go into a dictionary, which for ids would take much memory.
        hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
        order, firsts = np.argsort(hashes), np.arange(len(texts), dtype=np.int32)
        ties = np.flatnonzero(np.diff(hashes[order]) == 0)
        suspects, seen = distinct(np.r_[order[ties], order[ties + 1]]).tolist(), dict[str, int]()
        firsts[suspects] = [seen.setdefault(texts[index], index) for index in suspects]
        is_first = firsts == np.arange(len(texts))
        merged = (np.cumsum(is_first, dtype=np.int32) - 1)[firsts]
        kept = list(itertools.compress(texts, is_first.tolist()))
        return cls(kept, merged if codes is None else merged[codes])

    @property
    def is_present(self) -> Array:
        present: Array = np.fromiter(map(bool, self.texts), bool, len(self.texts))[self.codes]
        return present

    def take(self, rows: Array) -> "Values":
        return Values(self.texts, self.codes[rows], self.is_personal)


def distinct(numbers: Array) -> Array:
    """As `np.unique`, which without counts takes a hash table, and many times as long."""
    return np.unique(numbers, return_counts=True)[0]


def same_rows(fields: Sequence[Values]) -> Array:
    """A number from 0 on for each row, which rows share if they are equal in all `fields`."""
    numbers = np.zeros(len(fields[0].codes), np.int64)
    for values in fields:
        numbers = np.unique(numbers * len(values.texts) + values.codes, return_inverse=True)[1]
    return numbers


def are_ids(fields: Sequence[Values], others: Sequence[Values] = ()) -> bool:
    """Whether nearly each person has values of their own in these fields together.

    Rows that are equal in them and in some `others` are one person.
    """
    present = np.all([values.is_present for values in fields], axis=0)
    people = len(distinct(same_rows([*fields, *others])[present])) if others else present.sum()
    return bool(len(distinct(same_rows(fields)[present])) >= OWN_VALUES * people)


@dataclass(frozen=True, repr=False)
class Records:
    """One holder's rows. No part of them leaves the holder."""

    ids: list[str]
    kinds: tuple[str, ...]
    fields: tuple[Values, ...]
    block_kinds: tuple[tuple[str, ...], ...] = ()
    blocks: tuple[Values, ...] = ()
    notes: tuple[str, ...] = ()
    """What the holder should know about its file."""
    announce: Callable[[Any], None] | None = None
    """Is given the `Plan` of a run without a matcher, before the comparison starts."""
    columns: tuple[str, ...] = ()
    """The name of each field's column."""
    source: str = "the table"
    foreign_text: str = ""
    """A cell with letters beyond ASCII, by which the holder can check the file's encoding."""
    empty_ids: tuple[str, ...] = ()
    """The ids of the rows that were left out for having no field. An alignment still has them."""
    given_kinds: tuple[str, ...] = ()
    """The kinds as the user named them, where `kinds` has digits for phone, and so on."""
    hints: tuple[str, ...] = ()
    """What to try if there are few links."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<records with the fields {', '.join(self.kinds)}>"

    def settings(self, **options: Any) -> Settings:
        """The `Settings` for these fields and blocks. Here `must_agree` may also name columns.

        Example:
            records.settings(must_agree=["given"])
        """
        options["must_agree"] = field_numbers(options.get("must_agree", ()), self.columns)
        return Settings(self.given_kinds or self.kinds, self.block_kinds, **options)


def checked(records: object, settings: Method) -> Records:
    if not isinstance(records, Records):
        raise InputError("A holder's input must come from load_records.")
    blocks = settings.blocks if isinstance(settings, Embedding) else ()
    if (records.given_kinds or records.kinds, records.block_kinds) != (settings.kinds, blocks):
        raise InputError(
            "These records have other fields or blocks than the settings. Use records.settings()."
        )
    return records
