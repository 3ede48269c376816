"""The residual y − p and the weight p·(1 − p) of each slot, for p = 1 / (1 + e^−η).

A table holds the tail t = 1 / (1 + e^|η|) in steps of 1/128. The tail is interpolated, to within
10⁻⁶. The weight is that of the step's middle, to within 0.4%, and changes no estimate.
"""

import functools

import numpy as np

import mpc
from mpc.typing import Array

LINEAR_FRACTION = 18
LINEAR_BITS = 46
RESIDUAL_FRACTION = 38

_INDEX_BITS, _OFFSET_BITS = 12, 11


@functools.cache
def _table(weight_fraction: int) -> Array:
    """For each step: the tail at its start, its slope, and the weight. The last has zeros."""
    steps = np.arange(1 << _INDEX_BITS) / (1 << LINEAR_FRACTION - _OFFSET_BITS)
    tails = 1 / (1 + np.exp(steps))
    middles = (tails[:-1] + tails[1:]) / 2
    columns = [
        np.ldexp(tails[:-1], RESIDUAL_FRACTION),
        np.ldexp(np.diff(tails), RESIDUAL_FRACTION - _OFFSET_BITS),
        np.ldexp(middles * (1 - middles), weight_fraction),
    ]
    return np.pad(np.rint(columns).astype(np.int64).T, [(0, 1), (0, 0)])


def _lowest(x: mpc.Secret, bits: int) -> mpc.Secret:
    kept: mpc.Secret = x & (1 << bits) - 1
    return kept.astype(mpc.UInt(bits))


@mpc.fuse
def _split(
    linear: mpc.Secret, is_event: mpc.Secret, is_used: mpc.Secret
) -> tuple[mpc.Secret, mpc.Secret, mpc.Secret, mpc.Secret]:
    """Whether η < 0; the step and offset of |η|; and y − p if the tail were 0."""
    sign = linear >> LINEAR_BITS - 1
    is_low = _lowest(sign, 1).astype(mpc.Bit)
    size = linear ^ sign  # one unit short for a negative η, and free
    is_inside = is_used & (size >> _INDEX_BITS + _OFFSET_BITS == 0)
    step = _lowest(size >> _OFFSET_BITS, _INDEX_BITS)
    rough = is_event.astype(mpc.Int(2)) - (~is_low).astype(mpc.Int(2))
    return (
        is_low,
        mpc.where(is_inside, step, (1 << _INDEX_BITS) - 1),
        _lowest(size, _OFFSET_BITS),
        mpc.where(is_used, rough, 0),
    )


def residuals_and_weights(
    linear: mpc.Shares, is_event: mpc.Secret, is_used: mpc.Secret, weight_fraction: int
) -> tuple[mpc.Shares, mpc.Shares]:
    """Both as integers, and 0 where a slot is not used. `linear` is η·2^`LINEAR_FRACTION`."""
    is_low, step, offset, rough = _split(linear.to_secret(mpc.Int(LINEAR_BITS)), is_event, is_used)
    start, slope, weight = mpc.lookup(_table(weight_fraction), step).T
    tail = start + slope * offset
    return rough.to_shares() * (1 << RESIDUAL_FRACTION) + mpc.where(is_low, -tail, tail), weight
