"""The logistic tail, its logarithm and the exponential, of the linear predictor of each row.

A table holds a falling function of |η| in steps of 1/128, and is interpolated. Its error is a few
millionths of the value, even far out in the tail, and from |η| = 32 on the value is exactly 0.
Newton's method needs both to tell separation from an extreme value. `mpc.approximate` bounds only
the absolute error.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.regression.predictor import LINEAR

FRACTION = 44
"""The bits after the point of each value."""
WEIGHT_FRACTION = 26

_INDEX_BITS, _OFFSET_BITS = 12, 11
_STEP = 2.0 ** (_OFFSET_BITS - LINEAR.fraction)


class Place:
    """Where in the tables some numbers of 0 or more lie. A row that is not used gets 0.

    Args:
        sizes: In the units of `Predictor.of`.
    """

    def __init__(self, sizes: mpc.Secret, is_used: mpc.Secret) -> None:
        self._index, self._offset = _split(sizes, is_used)

    def tail_and_weight(self) -> tuple[mpc.Shares, mpc.Shares]:
        """t = 1 / (1 + e^x), and t·(1 − t) in 2^−`WEIGHT_FRACTION`, to within 0.4%."""
        start, slope, weight = mpc.lookup(_logistic_table(), self._index).T
        return start + slope * self._offset, weight

    def softplus(self) -> mpc.Shares:
        """ln(1 + e^−x)."""
        return self._interpolated(_softplus)

    def decay(self) -> mpc.Shares:
        """e^−x."""
        return self._interpolated(_decay)

    def _interpolated(self, function: Callable[[Array], Array]) -> mpc.Shares:
        start, slope = mpc.lookup(_table(function), self._index).T
        values: mpc.Shares = start + slope * self._offset
        return values.narrow(FRACTION + 2)


def _tail(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(x)))


def _softplus(x: Array) -> Array:
    return np.asarray(np.log1p(np.exp(-x)))


def _decay(x: Array) -> Array:
    return np.asarray(np.exp(-x))


@functools.cache
def _table(function: Callable[[Array], Array]) -> Array:
    """Each step's start and slope, and zeros at the end. The line errs as much above as below."""
    ends = np.arange(1 << _INDEX_BITS) * _STEP
    values = function(ends)
    sag = (values[:-1] + values[1:]) / 2 - function(ends[:-1] + _STEP / 2)
    columns = [values[:-1] - sag * 2 / 3, np.diff(values) / (1 << _OFFSET_BITS)]
    starts, slopes = np.ldexp(columns, FRACTION)
    return np.pad(
        np.column_stack([np.rint(starts), np.ceil(slopes)]).astype(np.int64), [(0, 1), (0, 0)]
    )


@functools.cache
def _logistic_table() -> Array:
    middles = _tail((np.arange((1 << _INDEX_BITS) - 1) + 0.5) * _STEP)
    weights = np.rint(np.ldexp(middles * (1 - middles), WEIGHT_FRACTION)).astype(np.int64)
    return np.column_stack([_table(_tail), np.append(weights, 0)])


@mpc.fuse
def _split(sizes: Any, is_used: Any) -> tuple[mpc.Secret, mpc.Secret]:
    is_inside = is_used & (sizes >> _INDEX_BITS + _OFFSET_BITS == 0)
    last = (1 << _INDEX_BITS) - 1
    index = (sizes >> _OFFSET_BITS & last).astype(mpc.UInt(_INDEX_BITS))
    offset = (sizes & (1 << _OFFSET_BITS) - 1).astype(mpc.UInt(_OFFSET_BITS))
    return mpc.where(is_inside, index, last), offset


def total(parts: list[mpc.Shares], fraction: int) -> Any:
    """The sum of shared integers in units of 2^−`fraction`, as a secret float."""
    return np.ldexp(mpc.stack(parts).to_secret().sum().astype(float), -fraction)
