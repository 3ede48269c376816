"""The order of a category's values, which decides a model's reference and its event."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from protocols.schema.column import MISSING, OTHER
from protocols.tables.numbers import parse_numbers
from protocols.tables.text import fold

BOOLEANS = [("false", "true"), ("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero")]
NO_AND_YES = [
    *BOOLEANS,
    *(("0", "1"), ("f", "t"), ("no", "yes"), ("n", "y")),
    *(("nein", "ja"), ("nee", "ja"), ("non", "oui"), ("no", "sí"), ("no", "si")),
]

_RANGE = re.compile(
    r"(?:(?P<below><=?|≤|under|below|up to|less than)|(?P<above>>=?|≥|over|above|more than))?"
    r"[\s(\[$£€]*(?P<number>-inf|-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(?P<thousands>k\b)?"
    r"(?P<or_less> or (?:less|fewer|under|younger))?"
)


def in_order(texts: Iterable[str]) -> list[str]:
    """No before yes, numbers and ranges such as <=20 by size, and words by the alphabet.

    "?" comes last, and "other" after any numbers.
    """
    ordered = sorted(texts, key=lambda text: (fold(text), text))
    present = [text for text in ordered if text != MISSING]
    if pair := no_and_yes(present):
        present = list(pair)
    elif sizes := _sizes([text for text in present if text != OTHER]):
        present.sort(key=lambda text: sizes.get(text, (np.inf, text == OTHER)))
    return present + [MISSING] * (MISSING in ordered)


def no_and_yes(values: Sequence[str]) -> tuple[str, str] | None:
    """The two `values` in that order, if they are no and yes, false and true, or 0 and 1."""
    by_key = {fold(value): value for value in values}
    for no, yes in NO_AND_YES if len(values) == 2 else ():
        if by_key.keys() == {no, yes}:
            return by_key[no], by_key[yes]
    return None


def _sizes(texts: Sequence[str]) -> dict[str, tuple[float, int]]:
    """A key for each number or range. There are none if some other text has a digit."""
    sizes = {}
    numbers = parse_numbers(pl.Series(texts, dtype=pl.String)).point.tolist()
    for text, number in zip(texts, numbers, strict=True):
        if not np.isnan(number):
            sizes[text] = (number, 0)
        elif found := _RANGE.match(fold(text)):
            start = float(found["number"].replace(",", "")) * (1000 if found["thousands"] else 1)
            side = bool(found["above"]) - bool(found["below"] or found["or_less"])
            sizes[text] = (start, side)
        elif any(map(str.isdigit, text)):
            return {}
    return sizes if len(sizes) > 1 else {}
