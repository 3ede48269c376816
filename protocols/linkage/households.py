"""The explanation that competes with a match: two people of one household.

They agree in a surname and in every field of their address at once, which a model of independent
fields takes for overwhelming evidence. Each kind of field says how often a household shares it:

    an address    nearly always      texts and codes
    a person's    never              names, except for one surname, and dates
    personal      hardly ever        ids, whole names, e-mail addresses and whole dates

Keys drop a pair that `may_be_housemates` if they `are_two_people`, and else judge it by its like in
the holders' own files. The matcher sets `odds_of_housemates` against each link.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.kinds import KINDS

SURNAME_SHARED = KINDS["text"].shared_in_household
PERSONAL_SHARED = KINDS["exact"].shared_in_household
LONG_CODE, LONG_CODE_SHARED = 7, 0.02
"""A long code, in a column whose values few people share, is most often one person's number."""
SHORT_NAME = 4
"""A name of so few letters is close to many others, so it agrees only if it is equal."""

_WHOLE_DATE = len("yyyymmdd")

Bits = TypeVar("Bits", mpc.Secret, Array)


def is_address(kind: str) -> bool:
    return KINDS[kind].shared_in_household > 0.5


def tells_housemates_apart(kind: str) -> bool:
    """Whether a difference in such a field speaks for two people."""
    return not KINDS[kind].shared_in_household


def are_personal(kind: str, lengths: Array, is_personal_column: bool) -> Array:
    """Which values, of these lengths, stand for one person where they agree."""
    if kind == "date":
        return lengths >= _WHOLE_DATE
    return (lengths > 0) & is_personal_column


def are_two_people(kinds: Sequence[str], conflicts: Bits, one_is_unlike: Bits) -> Bits:
    """Whether a pair that `may_be_housemates` surely is.

    Args:
        conflicts: How many of its names and dates are neither equal nor close.
        one_is_unlike: Whether one of those has no likeness at all.
    """
    if sum(map(tells_housemates_apart, kinds)) - ("name" in kinds) < 2:  # beside a surname
        return conflicts > 0
    return (conflicts > 1) & one_is_unlike


def may_be_housemates(
    address_agrees: Bits, person_differs: Bits, personal_agrees: Bits, two_names_agree: Bits
) -> Bits:
    """Whether each pair of records looks like two people of one household."""
    return address_agrees & person_differs & ~(personal_agrees | two_names_agree)


def odds_of_housemates(shared: Array, weights: Array) -> Array:
    """How much better a household explains each pair than a match does, before any prior.

    Both arrays are by field and pair. A household shares a field with the probability q in
    `shared`, and otherwise differs in it as strangers do. With the `weights` log₂(m / u),

        odds = the product over the fields of (q · m/u + 1 − q) / (m/u)
    """
    odds: Array = np.prod(shared + (1 - shared) * np.exp2(-weights, dtype=float), axis=0)
    return odds
