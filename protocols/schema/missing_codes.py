"""Numbers that are probably codes for no value: an age of 999, a −99, or a 9 after 1, 2, 3.

Such a value must lie apart: a geometric tail, fitted to the ten nearest rows, gives its rows a
chance below e⁻⁹. For codes that real ages and changes reach, such as 99 and −9, it is e⁻¹⁸.
"""

import datetime
import math

import numpy as np

from mpc.typing import Array
from protocols.schema.attribute import EPOCH

_LONG_CODES = [
    float(digit * length + last + fraction)
    for length in range(1, 12)
    for digit, lasts in (("9", "9876"), ("8", "8"), ("7", "7"))
    for last in lasts
    for fraction in (("", ".9", ".99") if last == "9" else ("",))
]
_CODES = np.array([9, 9.9, 9.99, *_LONG_CODES, *(-code for code in _LONG_CODES), -1, -7, -8, -9])
_DATES = ["9999-12-31", "9999-09-09", "9999-01-01", "2999-12-31", "2099-12-31", "2100-01-01"]
_DATES += ["1900-01-01", "1899-12-30", "1899-12-31", "1800-01-01", "1753-01-01", "0001-01-01"]
_DATES += ["1970-01-01", "1960-01-01", "1901-01-01", "1582-10-14"]
_DAYS = np.array([(datetime.date.fromisoformat(date) - EPOCH).days for date in _DATES])

_TAIL_ROWS = 10
_SURPRISE = 9.0
"""A value is odd if the tail of the other values gives it a chance below e⁻⁹."""


def suspected_codes(numbers: Array, counts: Array, is_date: bool = False) -> Array:
    """Those of a column's values that look like a code, and lie apart from all the others.

    Args:
        numbers: The distinct values, rising. Dates count days from 1970.
        counts: How many rows have each.

    Example:
        suspected_codes(np.array([1.0, 2, 3, 9]), np.array([50, 60, 40, 5]))  # [9.0]
    """
    is_code = np.isin(numbers, _DAYS if is_date else _CODES)
    if 9 in numbers and not is_date:  # Beside it, surveys use 7 and 8 for "refused" and the like.
        is_code |= np.isin(numbers, [7, 8])
    if not is_code.any() or is_code.all():
        return numbers[:0]
    high = _apart_at_top(numbers, counts, is_code)
    rest = len(numbers) - high
    # A low 9 or 99 is no code: codes are chosen above the real values, or below zero.
    is_low_code = is_code[:rest] & (is_date | (numbers[:rest] < 0))
    doubt = 2 if (numbers[~is_code] < 0).any() else 1  # A change may well be −9.
    low = _apart_at_top(-numbers[:rest][::-1], counts[:rest][::-1], is_low_code[::-1], doubt)
    if not is_date:
        low = max(low, _only_negatives(numbers, counts, is_code))
    return np.concatenate([numbers[:low], numbers[rest:]])


def _apart_at_top(numbers: Array, counts: Array, is_code: Array, doubt: int = 1) -> int:
    """How many of the greatest values are codes that the tail of the others cannot explain."""
    ordinary = np.flatnonzero(~is_code)
    for first in range(max(2, ordinary.max(initial=0) + 1), len(numbers)):
        step = np.diff(numbers[:first]).min()
        gap = numbers[first] - numbers[first - 1] - step
        surprise = counts[first:].sum() * gap / _tail_scale(numbers[:first], counts[:first], step)
        # Real ages and percentages do reach 88 and 99, so those need twice the evidence.
        if surprise > _SURPRISE * (2 if 10 < numbers[first] < 100 else doubt):
            return len(numbers) - first
    return 0


def _tail_scale(numbers: Array, counts: Array, step: float) -> float:
    """The distance over which the greatest values thin out by a factor e, in a geometric tail."""
    length = int(np.searchsorted(counts[::-1].cumsum(), _TAIL_ROWS)) + 1
    top, rows = numbers[-length:], counts[-length:]
    # One step more keeps a tail that ends at once, as 1, 2, 3 does, from ruling out everything.
    mean_excess = (float((top - top[0]) @ rows) + step) / float(rows.sum())
    return step / math.log1p(step / mean_excess)


def _only_negatives(numbers: Array, counts: Array, is_code: Array) -> int:
    """How many negative values there are, if they are a few codes below a count or an amount.

    Such codes lie too near to 0 for any gap to show.
    """
    negatives = int(np.searchsorted(numbers, 0))
    low, rest = numbers[:negatives], numbers[negatives:]
    if not 0 < negatives <= 4 or len(rest) < 3 or counts[negatives:].sum() < 30:
        return 0
    if rest[0] == 0:  # The scale may go on below 0, but would hardly end with a pile at a code.
        is_odd = is_code[:negatives].all() and counts[:negatives].sum() >= 3 and len(rest) > 3
    else:
        is_symmetric = low[0] == -rest[-1]
        is_odd = (is_code[:negatives] | np.isin(low, [-2, -3, -4])).all() and not is_symmetric
    return negatives if is_odd and is_code[:negatives].any() else 0


def lies_among(number: float, numbers: Array) -> bool:
    """Whether `number` is one of a column's distinct, rising `numbers`, and as ordinary as any."""
    others = numbers[numbers != number]
    if len(others) == len(numbers) or len(others) < 2:
        return False
    step = np.diff(others).min()
    return bool(max(others[0] - step, min(others[0], 0)) <= number <= others[-1] + step)
