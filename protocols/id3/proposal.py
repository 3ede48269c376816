"""What a draft makes of one column: a list of values, bins, or nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from protocols.id3.census import Census, Words, in_order
from protocols.id3.cuts import propose_cuts
from protocols.id3.schema import MAX_TEXT_LENGTH, MAX_VALUES, MISSING, Attribute
from protocols.tables.text import fold, listing, number_text, quoted

FEW_NUMBERS = 10
FEW_WORDS = 5
MANY_VALUES = 200
RARE_ROWS = 5

_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|nr|uuid|ssn|e-?mail|phone)$|^name$)|[a-z]I[Dd]$"
)
_CODE = re.compile(r"0[0-9]+(?:[.,][0-9]+)?|[0-9]{16,}")


@dataclass(frozen=True)
class Proposal:
    """An attribute or the reason for none, notes on how it was read, and its rare values."""

    attribute: Attribute | None
    notes: list[str] = field(default_factory=list)
    rare: list[str] = field(default_factory=list)


def propose(name: str, census: Census, *, bins: int, keep: bool, categorical: bool) -> Proposal:
    """`keep` overrules the signs of an identifier. `categorical` also rules out bins."""
    keep = keep or categorical
    words = census.words(with_numbers=False)
    if words and _is_numeric(census, words):
        numbers, counts = census.numbers()
        if not keep and _numbers_identify(name, numbers, counts):
            return _identifier(name)
        if len(numbers) > FEW_NUMBERS and not categorical:
            return _binned(name, propose_cuts(numbers, counts, bins), words)
        if not words.rows and len(numbers) < MAX_VALUES:
            rows = dict(zip(map(number_text, numbers.tolist()), counts.tolist(), strict=True))
            return _listed(name, Words(rows, census.number_variants(), words.missing))
    words = census.words(with_numbers=True)
    if words is None or len(words.rows) + bool(words.missing) > MAX_VALUES:
        return _left_out(name, f"it has more than {MAX_VALUES:,} different values, the limit.")
    if any(len(text) > MAX_TEXT_LENGTH for text in words.rows):
        return _left_out(name, f"it has a text of over {MAX_TEXT_LENGTH:,} characters, the limit.")
    if not keep:
        if not words.rows:
            return _left_out(name, "it has no values. Use --keep to have it.")
        if _texts_identify(name, len(words.rows), sum(words.rows.values())):
            return _identifier(name)
        if len(words.rows) > MANY_VALUES:
            return _left_out(
                name, f"it has {len(words.rows)} different values. Use --keep to have it."
            )
    return _listed(name, words)


def _is_numeric(census: Census, words: Words) -> bool:
    """All numbers, or many numbers and a few `words` such as "n/a" and "<5"."""
    if not census.has_numbers or len(words.rows) > FEW_WORDS:
        return False
    if not words.rows:
        return True
    # One code such as 01234 shows that the column's other digits are codes too.
    if any(_CODE.fullmatch(text) or len(text) > MAX_TEXT_LENGTH for text in words.rows):
        return False
    everything = census.words(with_numbers=True)
    return everything is None or len(everything.rows) - len(words.rows) > FEW_NUMBERS


def _texts_identify(name: str, distinct: int, rows: int) -> bool:
    return 2 * distinct > rows and distinct >= (3 if _IDENTIFIER_NAME.search(name) else 10)


def _numbers_identify(name: str, numbers: NDArray[np.float64], counts: NDArray[np.int64]) -> bool:
    """Measurements are often all different too, so that alone proves nothing."""
    distinct, rows = len(numbers), int(counts.sum())
    if (numbers != np.floor(numbers)).any():
        return False
    if _IDENTIFIER_NAME.search(name):
        return _texts_identify(name, distinct, rows)
    if distinct < max(rows, 10):
        return False
    low, high = int(numbers[0]), int(numbers[-1])
    # Each organisation may number its rows in a range of its own, so the widest gap is left out.
    is_serial = high - low - np.diff(numbers).max() + 1 < rows * (10 if rows >= 100 else 1)
    return is_serial or (low >= 10**7 and len(str(low)) == len(str(high)))


def _identifier(name: str) -> Proposal:
    return _left_out(name, "it looks like an identifier. Use --keep to have it.")


def _left_out(name: str, reason: str) -> Proposal:
    return Proposal(None, [f"Left out {quoted(name)}: {reason}"])


def _values(words: Words) -> list[str]:
    return in_order([*words.rows, *([MISSING] if words.missing else [])])


def _rare(words: Words) -> list[str]:
    return in_order(text for text, rows in words.rows.items() if rows < RARE_ROWS)


def _binned(name: str, cuts: Sequence[float], words: Words) -> Proposal:
    notes = []
    if words.rows:
        notes.append(
            f"{quoted(name)} has numbers, and also texts that each get a branch: "
            f"{listing(sorted(words.rows, key=fold))}. If one means no value, use --missing."
        )
    return Proposal(Attribute.binned(name, cuts, _values(words)), notes, _rare(words))


def _listed(name: str, words: Words) -> Proposal:
    notes = []
    if words.variants:
        sets = listing([" = ".join(spellings) for spellings in words.variants], most=5)
        notes.append(
            f"In {quoted(name)}, these spellings count as one value: {sets}. "
            "To tell them apart, list each in the schema."
        )
    return Proposal(Attribute(name, tuple(_values(words)) or (MISSING,)), notes, _rare(words))
