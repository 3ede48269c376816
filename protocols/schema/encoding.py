"""Categorical encoding: from the text of a cell to the index of its value in the schema."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mpc import InputError
from protocols import tables
from protocols.schema.attribute import Attribute
from protocols.schema.column import MISSING, Column
from protocols.schema.quantities import read_quantities
from protocols.tables import Table, missing
from protocols.tables.numbers import parse_numbers, read_numbers
from protocols.tables.table import Mask
from protocols.tables.text import fold, listing, quoted, tidy

# The codes of a text that the schema does not allow, and of a missing value that it does not.
UNKNOWN, ABSENT = -1, -2

Key = TypeVar("Key", bound=Hashable)


def are_spelt(texts: pl.Series, keys: Collection[str]) -> Mask:
    """Which of `texts` are among the folded `keys`."""
    # A column may hold millions of different numbers or dates, which Python must not visit.
    has_digit = texts.str.contains("[0-9]")
    digits = [digits for key in keys if (digits := "".join(filter(str.isdecimal, key)))]
    if digits and has_digit.any():
        has_digit &= ~texts.str.replace_all(r"\D", "").is_in(digits)
    may_be = ~has_digit.to_numpy()
    words = tables.Column(texts.filter(may_be), np.arange(may_be.sum())).distinct()
    found = np.zeros(len(texts), bool)
    found[may_be] = np.array([fold(text) in keys for text in words.texts], bool)[words.codes]
    return found


def are_listed(texts: pl.Series, listed: Sequence[str]) -> Mask:
    """Which of `texts` are among the `listed` ones, in any letter case, or as -99.0 is -99."""
    if not listed:
        return np.zeros(len(texts), bool)
    found = are_spelt(texts, set(map(fold, listed)))
    numbers = np.fmin(*parse_numbers(pl.Series(listed, dtype=pl.String)))
    if not np.isnan(numbers).all():
        point, comma = parse_numbers(texts)
        found |= np.isin(np.where(np.isnan(point), comma, point), numbers)
    return found


def declared_missing(table: Table, column: Column) -> Mask:
    """Which of the column's `texts` it names as missing. A value label goes by its code too."""
    name = column.header
    found = are_listed(table[name].texts, column.missing)
    if table.spelling(name) in table.value_labels:
        found |= are_listed(table.with_codes(name)[name].texts, column.missing)
    return found


def value_codes(table: Table, attribute: Attribute) -> NDArray[np.int16]:
    """For each of the column's `texts`, an index into `attribute.values`, UNKNOWN or ABSENT."""
    column, values = attribute.typed, attribute.values
    texts = table[column.header].texts
    gap = values.index(MISSING) if MISSING in values else ABSENT
    other = UNKNOWN if column.other is None else values.index(column.other)
    found = np.full(len(texts), UNKNOWN, np.int16)
    found[are_spelt(texts, missing.BLANK) | declared_missing(table, column)] = gap
    if column.codes:
        _match(found, table, attribute, column.codes, [*map(values.index, column.values)])
    _match(found, table, attribute, attribute.words, range(attribute.bins, len(values)))
    # A schema that lists NA wants it as a value, so such spellings count only now.
    if (rest := found == UNKNOWN).any():
        spellings = missing.NO_NUMBER if column.is_numeric else missing.MISSING
        is_missing = are_spelt(texts.filter(rest), spellings)
        found[rest] = np.where(is_missing, other if gap < 0 <= other else gap, UNKNOWN)
    if table.spelling(column.header) in table.value_labels:
        return np.where(
            found == UNKNOWN, value_codes(table.with_codes(column.header), attribute), found
        )
    if attribute.cuts and (rest := found == UNKNOWN).any():
        numbers = read_quantities(table, column, skipped=~rest)
        rest &= ~np.isnan(numbers)
        found[rest] = np.searchsorted(attribute.cuts, numbers[rest])
    found[found == UNKNOWN] = other
    return found


def _match(
    found: NDArray[np.int16],
    table: Table,
    attribute: Attribute,
    words: Sequence[str],
    indices: Sequence[int],
) -> None:
    """Where `found` is UNKNOWN and the text is one of `words`, put that word's index there."""
    texts = table[attribute.header].texts
    exact = _unambiguous(map(tidy, words), indices)
    folded = _unambiguous(map(fold, words), indices)
    rest = found == UNKNOWN
    if attribute.cuts:
        rest &= are_spelt(texts, folded)
    cells = tables.Column(texts.filter(rest), np.arange(rest.sum())).distinct()
    matches = [
        exact[text] if text in exact else folded.get(fold(text), UNKNOWN)
        for text in map(tidy, cells.texts)
    ]
    found[rest] = np.array(matches, np.int16)[cells.codes]
    if not attribute.cuts and (rest := found == UNKNOWN).any():
        # 2.0 and 2,0 are the value "2".
        point, comma = parse_numbers(pl.Series(words, dtype=pl.String))
        listed = _unambiguous(np.where(np.isnan(point), comma, point).tolist(), indices)
        if any(not math.isnan(number) for number in listed):
            numbers = read_numbers(table, attribute.header)[rest]
            found[rest] = [listed.get(number, UNKNOWN) for number in numbers.tolist()]


def _unambiguous(keys: Iterable[Key], indices: Sequence[int]) -> dict[Key, int]:
    """Each key's index. A schema that lists both "a" and "A" wants them told apart."""
    found: dict[Key, int] = {}
    for index, key in zip(indices, keys, strict=True):
        found[key] = UNKNOWN if key in found else index
    return found


def checked_value_codes(table: Table, attribute: Attribute) -> NDArray[np.int16]:
    """As `value_codes`, but refuses the first row that has none of the attribute's values."""
    found = value_codes(table, attribute)
    if (found >= 0).all():
        return found
    cells, column = table[attribute.header], attribute.typed
    row = cells.first_row(found < 0)
    start = f"{table.place(row)}: {column.header} is"
    if found[cells.codes[row]] == ABSENT:
        raise InputError(
            f"{start} missing, but the schema allows no missing value there. "
            f'Fill the cell, or add "{MISSING}" to the attribute\'s values in the schema.'
        )
    numbers = (
        "dates" if column.type == "date" else "numbers" + f" in {column.unit}" * bool(column.unit)
    )
    allowed = [numbers, *attribute.words] if attribute.cuts else column.codes or attribute.words
    text = cells.cell(row)
    raise InputError(
        f"{start} {quoted(text)}, but the schema allows {listing(allowed)}."
        + code_hint(text) * bool(attribute.cuts)
    )


def code_hint(text: str) -> str:
    """Why digits may be no number, to follow a message about them."""
    return " Digits after a leading zero, or more than 15, are a code." * tidy(text).isdigit()
