"""The explanation that competes with a match: two people of one household.

They agree in a surname and in every field of their address at once, which a model of independent
fields takes for overwhelming evidence. So a link is also weighed as a household, where each field
is shared with some probability q, and otherwise is as between strangers:

    weight as a household = the sum over the fields of log₂(q · m/u + 1 − q)
"""

import numpy as np

from mpc.typing import Array
from protocols.linkage.matcher.comparator import CLOSE, FieldComparator

_PRIOR_HOUSEMATES, _PRIOR_MATCHES = 2, 6
_EDGE = 1.5
"""Where only one field is personal, housemates and matches that differ in it look just the same.
This makes the fit settle on housemates."""
_SHARED = {"name": 0.0, "date": 0.0, "text": 0.95, "digits": 0.95, "exact": 0.001}
_LONG_CODE, _LONG_CODE_SHARED = 7, 0.02
"""A long code is more often one person's number than a household's telephone or postcode."""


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
    if not {"text", "digits"} & {*kinds} or not (len(names) > 1 or "date" in kinds):
        return np.zeros(len(rows))
    shared = np.array([[_SHARED[kind]] for kind in kinds], np.float32).repeat(len(rows), axis=1)
    if names:
        # The matcher does not know which name is the surname, and takes the one that agrees best.
        surname = np.array(names)[weights[names].argmax(axis=0)]
        shared[surname, np.arange(len(rows))] = _SHARED["text"]
    for field, kind in enumerate(kinds):
        if kind == "digits":
            alice, bob = (each[field][:, 0] for each in comparator.outlines)
            shared[field, np.minimum(alice[rows], bob[columns]) >= _LONG_CODE] = _LONG_CODE_SHARED
        elif kind in ("name", "text"):
            is_own = comparator.are_personal(field, rows, columns) & (levels[field] >= CLOSE)
            shared[field, is_own] = _SHARED["exact"]
    odds: Array = np.prod(shared + (1 - shared) * np.exp2(-weights, dtype=float), axis=0)
    return odds
