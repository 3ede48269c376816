"""The secure values of a tree's leaves, in units of 2⁻⁸. Each is rounded before it is opened.

Both functions take this party's sums by leaf, and give 0 for a leaf below `min_rows`, which is one
that no row reaches.

A leaf's value is the learning rate times G/(H + 1), and at most 2 either way. The first tree also
holds the starting point: its leaves go from what fits all rows best towards what fits their own
best. That is the mean, or the log-odds after each class has gained 1/128 of the rows.
"""

import numpy as np

import mpc
from mpc.typing import Array
from protocols.trees.boost.histograms import Sums, shared
from protocols.trees.boost.loss import MAX_STEP, ONE, ONE_BITS, Bounds
from protocols.trees.boosted import LEAF_BITS

_RATE_BITS = 16
_SMOOTHING = 128
_REAL = mpc.Fixed(64, 24)
_VALUE = mpc.Int(16)


def newton_steps(s: mpc.Session, sums: Sums, rate: float, bounds: Bounds) -> mpc.Secret:
    """rate·G/(H + λ), and at most 2 either way."""
    width = mpc.Int(bounds.gradient.bit_length() + LEAF_BITS + 3)
    # With one more bit, adding 1 and halving rounds to the nearest.
    scaled = shared(s, sums.gradients * round(rate * 2**_RATE_BITS))
    numerator = scaled.to_secret(mpc.Int(width.bits + _RATE_BITS)) >> _RATE_BITS - LEAF_BITS - 1
    hessians = shared(s, sums.hessians) + bounds.unit
    denominator = hessians.to_secret(mpc.UInt((bounds.hessian + bounds.unit).bit_length()))
    steps = (numerator.astype(width) // denominator + 1) >> 1
    return _if_enough_rows(s, steps.clip(-MAX_STEP, MAX_STEP), sums.rows, bounds)


def first_values(
    s: mpc.Session, sums: Sums, classes: int, rate: float, bounds: Bounds
) -> mpc.Secret:
    """rate·(what fits the leaf's rows best) + (1 − rate)·(what fits all rows best).

    So the first tree holds the model's starting point, which is not opened by itself.
    A target that is a number has no `classes`.
    """
    if not classes:
        best = _means(s, _with_total(sums.gradients), _with_total(sums.hessians))
    else:
        best = _log_odds(s, _with_total(_by_class(sums, classes)))
    weight, shift = round(rate * 2**_RATE_BITS), _RATE_BITS + _REAL.fraction - LEAF_BITS
    mixed = best[:-1] * weight + best[-1] * (2**_RATE_BITS - weight)
    return _if_enough_rows(s, (mixed + (1 << shift - 1)) >> shift, sums.rows, bounds)


def _by_class(sums: Sums, classes: int) -> Array:
    """`ONE` times the rows of each class. While all scores are 0, a row's gradient is
    `ONE`·(1 for its class, or else 0) − `ONE`/`classes`, rounded."""
    counts = sums.gradients + sums.rows * round(ONE / classes)
    return np.hstack([sums.rows * ONE - counts, counts]) if classes == 2 else counts


def _with_total(by_leaf: Array) -> Array:
    return np.vstack([by_leaf, by_leaf.sum(axis=0)])


def _means(s: mpc.Session, gradients: Array, hessians: Array) -> mpc.Secret:
    """2²⁴ times the mean target, which is G/H while every score is 0."""
    total, weight = shared(s, np.stack([gradients, hessians])).to_secret(mpc.Int(_REAL.bits + 1))
    means: mpc.Secret = (total << _REAL.fraction) // weight
    return means


def _log_odds(s: mpc.Session, counts: Array) -> mpc.Secret:
    """2²⁴·ln of each class's rows over the first class's, or with more than two, over all rows.

    Each class gains 1/128 of the rows, so a pure leaf's value is finite, whatever its size.
    """
    smoothed = counts * _SMOOTHING + counts.sum(axis=1, keepdims=True)
    if counts.shape[1] > 2:
        smoothed = np.column_stack([smoothed.sum(axis=1), smoothed])
    whole = _REAL.bits - _REAL.fraction
    rows = (shared(s, smoothed).to_secret(mpc.Int(whole + ONE_BITS)) >> ONE_BITS).astype(
        mpc.Int(whole)
    )
    logs = mpc.log(rows.astype(_REAL)).view(mpc.Int(_REAL.bits))
    odds: mpc.Secret = logs[:, 1:] - logs[:, :1]
    return odds


def _if_enough_rows(s: mpc.Session, values: mpc.Secret, rows: Array, bounds: Bounds) -> mpc.Secret:
    enough = shared(s, rows).to_secret(mpc.UInt(bounds.rows.bit_length())) >= bounds.min_rows
    kept: mpc.Secret = mpc.where(enough, values.astype(_VALUE), 0)
    return kept
