"""x·ln x modulo 2^64, by a lookup in a public table.

A small bound has the whole function in the table. For a larger one, write x = w·2^t + r, where
the window w has at most 16 bits and r is what was shifted out. Then

    x·ln x = x·(ln w + t·ln 2) + r + x·c,    with 0 ≤ c < 1/(2w²), and c = 0 if t = 0.

The table holds ln w + 1/(4w²), which halves that error. The shifts are as coarse as the error
allows: for 10^-7, w needs 12 significant bits, so a bound of 2^21 takes a single shift by 5.
"""

import functools
import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import mpc

LEAST_ERROR = 7e-10
_WINDOW = 16
_LN2 = 0.6931471805599453


class Fast:
    batches: ClassVar = {"lan": 1 << 14, "wan": 1 << 17}
    """Values that go through each step together: few for the cache, or many for few rounds."""

    def __init__(self, bound: int, error: float) -> None:
        if error < LEAST_ERROR:
            raise mpc.InputError(
                f'The fast method reaches an error of {LEAST_ERROR:g}. Below, use method="taylor".'
            )
        self._bound = bound
        self._scale = 1 << min(31, 4 - math.frexp(error)[1])
        least_window = 2
        while 1 / (4 * least_window**2) + 1 / self._scale > error:
            least_window *= 2
        self._least_window = least_window
        self._step = _WINDOW + 1 - least_window.bit_length()

    def run(self, s: mpc.Session, x: mpc.Secret) -> mpc.Shares:
        scale = self._scale
        if self._bound < 2 ** (_WINDOW + 1):
            return mpc.lookup(_whole_table(self._bound, scale), x, default=0) / scale
        window, rest, *shifted = _take_window(x, self._step)
        logarithm = mpc.lookup(_window_table(self._least_window, scale), window)
        # Differences of rounded multiples, so that the roundings do not add up.
        multiples = np.rint(np.arange(len(shifted) + 1) * self._step * _LN2 * scale)
        made: mpc.Secret = mpc.stack(shifted, axis=-1)
        logarithm += made.to_shares() @ np.diff(multiples)
        dropped = rest.to_shares()  # before the product, so that it takes no round of its own
        return (logarithm * x + dropped * scale) / scale


@mpc.fuse
def _take_window(x: mpc.Secret, step: int) -> list[mpc.Secret]:
    """w, r, and for each shift by `step` whether it was made."""
    window, rest, shifted = x, x & 0, []
    while window.type.bits > _WINDOW:
        shifted.append(window >= 2**_WINDOW)
        narrower = mpc.UInt(max(_WINDOW, window.type.bits - step))
        window = mpc.where(shifted[-1], window >> step, window).astype(narrower)
        dropped = min(step * len(shifted), x.type.bits)
        rest = mpc.where(shifted[-1], x & 2**dropped - 1, rest)
    return [window, rest.astype(mpc.UInt(dropped)), *shifted]


@functools.lru_cache(4)
def _whole_table(bound: int, scale: int) -> NDArray[np.int64]:
    return np.asarray(np.rint(np.arange(bound + 1) * _logarithms(bound + 1) * scale), np.int64)


@functools.lru_cache(4)
def _window_table(least_window: int, scale: int) -> NDArray[np.int64]:
    logarithms = _logarithms(2**_WINDOW)
    windows = np.arange(least_window, 2**_WINDOW, dtype=float)
    logarithms[least_window:] += 1 / (4 * windows * windows)
    return np.asarray(np.rint(logarithms * scale), np.int64)


def _logarithms(count: int) -> NDArray[Any]:
    """ln 1 for 0, then ln 1, ln 2, … Both parties need the very same table, and `np.log` differs
    between machines in its last bit. The four basic operations do not."""
    mantissa, exponent = np.frexp(np.maximum(np.arange(count, dtype=float), 1))
    z = (2 * mantissa - 1) / (2 * mantissa + 1)
    series, square = np.zeros(count), z * z
    for odd in range(33, 0, -2):  # ln((1 + z)/(1 − z)) = 2·(z + z³/3 + …), with z < 1/3
        series *= square
        series += 1 / odd
    logarithms: NDArray[Any] = 2 * z * series + (exponent - 1) * _LN2
    return logarithms
