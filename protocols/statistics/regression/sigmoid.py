"""The residual y − p and the weight p·(1 − p) of each row, for p = 1 / (1 + e^−η).

A table holds the tail t = 1 / (1 + e^|η|) in steps of 1/128. The tail is interpolated, to within
10⁻⁶. The weight is that of the step's middle, to within 0.4%, and changes no estimate.
"""

import functools

import numpy as np

import mpc
from mpc.typing import Array

RESIDUAL_FRACTION, WEIGHT_FRACTION = 38, 26

_LINEAR = mpc.Fixed(41, 18)
_INDEX_BITS, _OFFSET_BITS = 12, 11


@functools.cache
def _table() -> Array:
    """For each step: the tail at its start, its slope, and the weight. The last has zeros."""
    steps = np.arange(1 << _INDEX_BITS) / (1 << _LINEAR.fraction - _OFFSET_BITS)
    tails = 1 / (1 + np.exp(steps))
    middles = (tails[:-1] + tails[1:]) / 2
    columns = [
        np.ldexp(tails[:-1], RESIDUAL_FRACTION),
        np.ldexp(np.diff(tails), RESIDUAL_FRACTION - _OFFSET_BITS),
        np.ldexp(middles * (1 - middles), WEIGHT_FRACTION),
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
    sign = linear >> _LINEAR.bits - 1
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
    linear: mpc.Shares | None, is_event: mpc.Secret, is_used: mpc.Secret
) -> tuple[mpc.Shares, mpc.Shares]:
    """Both as integers, and 0 where a row is not used. `linear` is η, or None where all are 0."""
    if linear is None:
        used, events = is_used.to_shares(), (is_used & is_event).to_shares()
        return (2 * events - used) * (1 << RESIDUAL_FRACTION - 1), used * (1 << WEIGHT_FRACTION - 2)
    raw = linear.to_secret(_LINEAR).view(mpc.Int(_LINEAR.bits))
    is_low, step, offset, rough = _split(raw, is_event, is_used)
    start, slope, weight = mpc.lookup(_table(), step).T
    tail = start + slope * offset
    return rough.to_shares() * (1 << RESIDUAL_FRACTION) + mpc.where(is_low, -tail, tail), weight
