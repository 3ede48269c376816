"""Running results within runs of rows, where the ends of the runs are secret."""

from collections.abc import Callable
from typing import Any

import numpy as np

Join = Callable[[Any, Any, Any], Any]
"""Of an earlier part's result, a later one's, and whether the later continues the earlier's run."""


def scan(values: Any, continues: Any, join: Join, enter: Callable[[Any], Any] = lambda x: x) -> Any:
    """For each row, the result of its run up to it, in two joins a row (Brent and Kung).

    Args:
        values: By row, in the clear or hidden.
        continues: Whether each row is in the same run as the one before.
        enter: Makes some of those bits fit to choose among `values`, if one party has them.
    """
    if len(values) == 1:
        return values
    first, second, later = slice(0, len(values) - 1, 2), slice(1, None, 2), slice(2, None, 2)
    pairs = join(values[first], values[second], enter(continues[second]))
    odd = scan(pairs, continues[first] & continues[second], join, enter)
    rows = np.arange(len(values))
    even = join(odd[: len(rows[later])], values[later], enter(continues[later]))
    order = np.concatenate([rows[:1], rows[later], rows[second]]).argsort()
    return np.concatenate([values[:1], even, odd])[order]


def add(earlier: Any, later: Any, continues: Any) -> Any:
    """The join of running sums."""
    return np.where(continues.reshape(-1, *[1] * (earlier.ndim - 1)), earlier, 0) + later
