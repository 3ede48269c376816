"""How the matcher weighs each link against two people of one household."""

import numpy as np

from mpc.typing import Array
from protocols.linkage import households
from protocols.linkage.agreement import CLOSE
from protocols.linkage.kinds import KINDS
from protocols.linkage.matcher.comparator import FieldComparator

_PRIOR_HOUSEMATES, _PRIOR_MATCHES = 2, 6
_EDGE = 1.5
"""Where only one field is personal, housemates and matches that differ in it look just the same.
This makes the fit settle on housemates."""


def per_match(housemates: float, matches: float) -> float:
    """The prior odds of a household against a match, from how many of each have been found."""
    return _EDGE * (housemates + _PRIOR_HOUSEMATES) / (matches + _PRIOR_MATCHES)


def odds_against_match(
    comparator: FieldComparator, rows: Array, columns: Array, levels: Array, weights: Array
) -> Array:
    """How much better a household explains each pair than a match does, before any prior.

    `levels` and `weights` are by field and pair.
    """
    kinds, names = comparator.kinds, comparator.names
    beside_surname = sum(map(households.tells_housemates_apart, kinds)) - bool(names)
    if not (beside_surname and any(map(households.is_address, kinds))):
        return np.zeros(len(rows))
    shared = np.array([[KINDS[kind].shared_in_household] for kind in kinds], np.float32)
    shared = shared.repeat(len(rows), axis=1)
    if names:
        # The matcher does not know which name is the surname, and takes the one that agrees best.
        surname = np.array(names)[weights[names].argmax(axis=0)]
        shared[surname, np.arange(len(rows))] = households.SURNAME_SHARED
    for field, kind in enumerate(kinds):
        if kind == "digits" and comparator.is_seldom_shared[field]:
            alice, bob = (each[field][:, 0] for each in comparator.outlines)
            is_long = np.minimum(alice[rows], bob[columns]) >= households.LONG_CODE
            shared[field, is_long] = households.LONG_CODE_SHARED
        elif KINDS[kind].compared_by == "letters":
            is_own = comparator.are_personal(field, rows, columns) & (levels[field] >= CLOSE)
            shared[field, is_own] = households.PERSONAL_SHARED
    return households.odds_of_housemates(shared, weights)
