"""The kinds of field, with all that the methods of linkage assume about each."""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from protocols.linkage.agreement import Level

MAX_LETTERS = 200
"""Of a value or a reference string, so that an edit distance fits a byte."""
CHARACTERS = string.ascii_lowercase + string.digits
"""Every script is mapped into these."""

WHOLE, HEAD, TAIL = "w", "h", "t"


class Piece(NamedTuple):
    """The characters of a value that a match key may use, and the bits that they tell."""

    characters: slice
    bits: int


class Weights(NamedTuple):
    """Bits of evidence, as linkage by keys counts them."""

    most: int
    """The greatest weight of equal values."""
    per_character: float
    """What a character adds to that at most."""
    usual: int
    """The weight of a value that occurs once, in a file too small to tell. A whole name and an
    e-mail address have twice that."""
    different: int


@dataclass(frozen=True)
class Kind:
    """How the values of a field are compared, and what it means if they agree."""

    compared_by: Literal["letters", "digits", "equality"]
    alphabet: str
    """Of the reference strings that embed it. It never comes from the data."""
    equal_by_chance: float
    """The probability that two strangers have the same value."""
    shared_in_household: float
    """The probability that two people of one household do. households.py has the rule."""
    levels: tuple[Level, ...]
    """Close and far."""
    weights: Weights
    pieces: Mapping[str, Piece]
    sketch_bits: int
    vector_length: float
    """Its part in a whole record's vector, where all pairs are compared."""


def _pieces(whole: int, head: Piece, tail: Piece) -> dict[str, Piece]:
    return {WHOLE: Piece(slice(None), whole), HEAD: head, TAIL: tail}


_LEVELS_OF_LETTERS = (Level(4, 3, m=0.15, u=0.002), Level(10, 3, m=0.03, u=0.01))

KINDS = {
    "name": Kind(
        compared_by="letters",
        alphabet=string.ascii_lowercase,
        equal_by_chance=1 / 400,
        shared_in_household=0,
        levels=_LEVELS_OF_LETTERS,
        weights=Weights(most=24, per_character=8, usual=10, different=-4),
        pieces=_pieces(8, Piece(slice(1), 4), Piece(slice(-1, None), 3)),
        sketch_bits=64,
        vector_length=1,
    ),
    "text": Kind(
        compared_by="letters",
        alphabet=CHARACTERS,
        equal_by_chance=1 / 30,
        shared_in_household=0.95,
        levels=_LEVELS_OF_LETTERS,
        weights=Weights(most=24, per_character=5, usual=10, different=-2),
        pieces=_pieces(8, Piece(slice(5), 7), Piece(slice(-5, None), 7)),
        sketch_bits=64,
        vector_length=0.8,
    ),
    "date": Kind(
        compared_by="digits",
        alphabet=string.digits,
        equal_by_chance=1 / 30_000,
        shared_in_household=0,
        levels=(Level(1, 8, m=0.08, u=0.001), Level(2, 8, m=0.02, u=0.02)),
        weights=Weights(most=15, per_character=1.9, usual=14, different=-4),
        pieces=_pieces(14, Piece(slice(4), 6), Piece(slice(4, None), 8)),
        sketch_bits=32,
        vector_length=1.5,
    ),
    "digits": Kind(
        compared_by="digits",
        alphabet=string.digits,
        equal_by_chance=1 / 100,
        shared_in_household=0.95,
        levels=(Level(1, 4, m=0.08, u=0.001), Level(2, 7, m=0.02, u=0.01)),
        weights=Weights(most=24, per_character=3.3, usual=16, different=-3),
        pieces=_pieces(11, Piece(slice(3), 7), Piece(slice(-3, None), 8)),
        sketch_bits=64,
        vector_length=1,
    ),
    "exact": Kind(
        compared_by="equality",
        alphabet=CHARACTERS,
        equal_by_chance=0,
        shared_in_household=0.001,
        levels=(),
        weights=Weights(most=60, per_character=60, usual=60, different=0),
        pieces={WHOLE: Piece(slice(None), 40)},
        sketch_bits=32,
        vector_length=1.5,
    ),
}

COMPARED_AS = {kind: kind for kind in KINDS} | {
    "category": "exact",
    "phone": "digits",
    "company": "text",
    "verbatim": "exact",
}
"""Each kind that a user can name. The last four are read in their own way, and then are another."""

BLOCK_KINDS = (*COMPARED_AS, "year", "initial", *(f"first{length}" for length in range(2, 10)))


def is_numeric(kind: str) -> bool:
    return KINDS[kind].compared_by == "digits"


WHOLE_ID_BITS = 20
"""What equal values gain where several exact fields are one id, as a site and a number are."""


def is_exact(kind: str) -> bool:
    """Whether values are equal or else no evidence, as ids are."""
    return KINDS[kind].compared_by == "equality"
