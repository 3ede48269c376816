"""Signs that two parties write the same thing differently, which would split it into two values."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from mpc import InputError
from protocols.schema.column import MISSING, OTHER, Column
from protocols.schema.encoding import are_listed
from protocols.schema.order import BOOLEANS, NO_AND_YES
from protocols.schema.quantities import are_plain_numbers
from protocols.tables import Table
from protocols.tables.missing import NO_NUMBER
from protocols.tables.numbers import parse_numbers
from protocols.tables.text import fold, listing, quoted, without_fraction

_FEW = 10
_LONGEST_SCALE = 4
"""Codes from 0 and from 1 are told from two samples of a count only while they are this few."""
_SHORT_FORMS = [("y", "yes"), ("n", "no"), ("m", "male"), ("f", "female"), ("t", "true")]


def check_codings(column: Column, lists: Sequence[Sequence[str]], is_target: bool) -> list[str]:
    """Refuse a column for which the parties' `lists` of values seem to follow two codings.

    It returns notes on those differences that may well be real.
    """
    keyed = [_by_key(values) for values in lists]
    notes = [
        note
        for a, b in itertools.combinations(keyed, 2)
        for note in _compare(column, a, b, is_target)
    ]
    _check_together(column, {key: value for each in keyed for key, value in each.items()})
    return notes


def find_code_na(tables: Sequence[Table], name: str) -> str | None:
    """Where the column has NA beside other codes of two letters, as Namibia is among countries."""
    found = [are_listed(table[name].texts, ["NA"]) for table in tables]
    if not any(each.any() for each in found):
        return None
    texts = pl.concat(table[name].texts for table in tables).unique().head(1000)
    others = set(map(fold, texts)) - NO_NUMBER - {word for pair in NO_AND_YES for word in pair}
    if 2 * sum(len(text) == 2 and text.isalpha() for text in others) <= len(others):
        return None
    table, marked = next(pair for pair in zip(tables, found, strict=True) if pair[1].any())
    return table.place(table[name].first_row(marked))


def _by_key(values: Sequence[str]) -> dict[str, str]:
    """The values by a key that is equal where a cell of one would match the other."""
    numbers = np.fmax(*parse_numbers(pl.Series(values, dtype=pl.String))).tolist()
    keys = (fold(v) if np.isnan(n) else f"{n:.15g}" for v, n in zip(values, numbers, strict=True))
    return {key: value for key, value in zip(keys, values, strict=True) if value != MISSING}


def _compare(
    column: Column, a: dict[str, str], b: dict[str, str], is_target: bool
) -> Iterator[str]:
    real_a, real_b = (each.keys() - NO_NUMBER - {OTHER} for each in (a, b))
    if not (real_a and real_b):
        return
    name = quoted(column.name)
    ones, others = (listing([*each.values()], 6) for each in (a, b))
    both = f"{name} has {ones} for one party, and {others} for the other"
    for first, second in ((real_a, real_b), (real_b, real_a)):
        if second <= {"1", "0"} and any(first <= {*pair} for pair in BOOLEANS):
            raise _refusal(column, f"{both}. Replace TRUE by 1 and FALSE by 0 in the one file")
        is_whole = len(first) == 2 or OTHER not in (*a, *b)
        if is_whole and not column.real and _is_shifted(first, second):
            raise _refusal(column, f"{both}. Give both files the same codes")
    only_a, only_b = (
        [each[key] for key in each if key not in other and key != OTHER]
        for each, other in ((a, b), (b, a))
    )
    is_disjoint = not real_a & real_b
    if pairs := _same_things(only_a, only_b):
        # One word may begin another by chance, as with the blood groups A and AB.
        is_chance = len(pairs) == 1 and not is_disjoint and _may_differ(*pairs[0])
        if not is_chance:
            raise _two_spellings(column, pairs)
        yield f"{name} has {pairs[0][0]} for one party and {pairs[0][1]} for the other: two values."
    if is_disjoint and is_target and OTHER not in (*a, *b):
        raise _refusal(
            column, f"The parties share no class. {both}. Write them alike in both files"
        )
    if is_disjoint and all(2 <= len(each) <= _FEW for each in (real_a, real_b)):
        if are_plain_numbers([*real_a]) != are_plain_numbers([*real_b]):
            raise _refusal(column, f"The parties share no value. {both}. Write them alike")
        if column.type == "category":
            yield f"The parties share no value. {both}."


def _is_shifted(first: set[str], second: set[str]) -> bool:
    """Whether the first are 0, 1, … and the second as many from 1."""
    codes = [str(code) for code in range(len(first) + 1)]
    return 2 <= len(first) <= _LONGEST_SCALE and (first, second) == ({*codes[:-1]}, {*codes[1:]})


def _may_differ(first: str, second: str) -> bool:
    short, long = sorted(map(_loosely, (first, second)), key=len)
    return short != long and long.startswith(short) and (short, long) not in _SHORT_FORMS


def _check_together(column: Column, values: dict[str, str]) -> None:
    """Refuse a short list that has one value twice, from whichever files they come."""
    if len(values) > _FEW:
        return
    words = [value for key, value in values.items() if key not in NO_NUMBER]
    pairs = [
        (x, y)
        for x, y in itertools.combinations(words, 2)
        if fold(x) != fold(y) and any(map(str.isalpha, x)) and _loosely(x) == _loosely(y)
    ]
    pairs += [(values[x], values[y]) for x, y in _SHORT_FORMS if x in values and y in values]
    answers = [pair for pair in NO_AND_YES if {*pair} <= values.keys()]
    if len(answers) > 1 and len(words) <= 2 * len(answers):
        pairs.append((values[answers[0][1]], values[answers[1][1]]))
    if pairs:
        raise _two_spellings(column, pairs)


def _two_spellings(column: Column, pairs: Sequence[tuple[str, str]]) -> InputError:
    shown = listing([f"{first} and {second}" for first, second in pairs], 5)
    cause = f"One value of {quoted(column.name)} is spelt in two ways: {shown}. Write them alike"
    return _refusal(column, cause)


def _refusal(column: Column, cause: str) -> InputError:
    return InputError(
        f"{cause}. If they do differ, make a schema with `mpc schema` and `keep={column.name!r}`."
    )


def _same_things(a: Sequence[str], b: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs that differ in accents, punctuation or zeros, or where one is short for the other."""
    loose = {_loosely(value): value for value in b}
    pairs = [(value, loose[key]) for value in a if (key := _loosely(value)) and key in loose]
    if not pairs and max(len(a), len(b)) <= _FEW:
        pairs = [(x, y) for x in a for y in b if _is_synonym(_loosely(x), _loosely(y))]
    return pairs


def _loosely(value: str) -> str:
    plain = unicodedata.normalize("NFD", without_fraction(fold(value)))
    # A sign or a decimal mark is part of a number, and + and − tell blood groups apart.
    plain = re.sub(r"[\u0300-\u036f\s_'’]|(?<=\w)-(?=\w)|\.(?!\d)", "", plain)
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", re.sub(r"(?<=[aou])e", "", plain))


def _is_synonym(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if short.isalpha() and long.isalpha() and long.startswith(short):
        return True
    return any({first, second} <= {*map(_loosely, side)} for side in zip(*NO_AND_YES, strict=True))
