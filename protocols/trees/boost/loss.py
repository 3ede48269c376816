"""The derivatives of the loss for each row: the log loss for classes, or half the squared error.

They are integers that follow from a row's integer scores and target. So their sums do not depend on
who has which row, nor on whether the scores are in the clear, as in pooled rows, or shared.
A score is the sum of the row's leaves, in units of 2⁻⁸.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.schema import Schema
from protocols.trees.boosted import LEAF_BITS

ONE_BITS = 12
ONE = MAX_GRADIENT = 1 << ONE_BITS
"""The integer that stands for a probability of 1."""
MAX_HESSIAN = ONE // 4
MAX_STEP = 2 << LEAF_BITS
"""Of a leaf after the first tree. One of the first is at most `MAX_GRADIENT`."""
MAX_TARGET = 1 << 23
"""No score comes within `MAX_GRADIENT` of it, so a number beyond it can be cut off."""

_SURE = 2400
"""From this score on, a probability of two classes rounds to 1."""
_WEIGHT_BITS, _LONGEST_GAP = 20, 4095


@dataclass(frozen=True)
class Bounds:
    """Public limits on the sums of all rows."""

    rows: int
    min_rows: int
    unit: int
    """The integer that stands for a derivative of 1. It is also the penalty λ."""
    has_own_counts: bool
    """Whether a party's addend of a count is its own rows, and not a random share."""

    @property
    def gradient(self) -> int:
        return self.rows * MAX_GRADIENT

    @property
    def hessian(self) -> int:
        return self.rows * MAX_HESSIAN


def unit_of(schema: Schema) -> int:
    return ONE if schema.classes else 1 << LEAF_BITS


def as_scores(numbers: Any, schema: Schema) -> Any:
    """A target's floats, secret or not, rounded to the units of a score."""
    scores = (numbers - schema.center) / schema.scale * 2.0**LEAF_BITS
    return np.rint(np.clip(scores, -MAX_TARGET, MAX_TARGET))


def derivatives(scores: Array, targets: Array, schema: Schema) -> tuple[Array, Array]:
    """By row and output: the gradients, signed to lower the loss, and the hessians.

    Args:
        targets: By row and output: 1 for its class and else 0, or its number `as_scores`.
    """
    if schema.scale:
        errors = (targets - scores).clip(-MAX_GRADIENT, MAX_GRADIENT)
        return errors, np.full_like(errors, unit_of(schema))
    if scores.shape[1] == 1:
        found = _of_two_classes()[scores.clip(-_SURE, _SURE) + _SURE]
    else:
        weights = _weights()[np.minimum(scores.max(axis=1, keepdims=True) - scores, _LONGEST_GAP)]
        found = _of_chances()[_chances(weights, weights.sum(axis=1, keepdims=True))]
    return targets * ONE - found[..., 0], found[..., 1]


def shared_derivatives(
    scores: mpc.Shares, targets: mpc.Shares, schema: Schema, trees: int
) -> tuple[mpc.Shares, mpc.Shares]:
    """The same on shares, after so many `trees`. Reveals nothing."""
    modulus = scores.modulus
    if schema.scale:
        errors = (targets - scores).to_secret(mpc.Int(MAX_TARGET.bit_length() + 2))
        errors = errors.clip(-MAX_GRADIENT, MAX_GRADIENT).astype(mpc.Int(ONE_BITS + 2))
        return errors.to_shares(modulus), scores * 0 + unit_of(schema)
    secret = scores.to_secret(mpc.Int((MAX_GRADIENT + MAX_STEP * trees).bit_length() + 2))
    if scores.shape[1] == 1:
        found = _look_up(_of_two_classes(), secret.clip(-_SURE, _SURE) + _SURE, modulus)
    else:
        gaps = mpc.minimum(secret.max(axis=1)[:, None] - secret, _LONGEST_GAP)
        weights = _look_up(_weights(), gaps, modulus)
        totals = weights.sum(axis=1).to_secret(
            mpc.UInt(_WEIGHT_BITS + scores.shape[1].bit_length())
        )
        wide = weights.to_secret(mpc.UInt(_WEIGHT_BITS + 1)).astype(
            mpc.UInt(_WEIGHT_BITS + ONE_BITS + 2)
        )
        found = _look_up(_of_chances(), _chances(wide, totals[:, None]), modulus)
    return targets * ONE - found[..., 0], found[..., 1]


def _look_up(table: Array, index: mpc.Secret, modulus: int) -> mpc.Shares:
    narrow = index.astype(mpc.UInt((len(table) - 1).bit_length()))
    return mpc.lookup(table, narrow, modulus=modulus, default=0)


def _chances(weights: Any, totals: Any) -> Any:
    """The softmax, as the nearest multiples of 1/`ONE`."""
    return ((weights << ONE_BITS + 1) // totals + 1) >> 1


@functools.cache
def _weights() -> Array:
    """By a score's gap below the row's greatest, its exponential."""
    gaps = np.arange(_LONGEST_GAP + 1) / 2**LEAF_BITS
    return np.asarray(np.rint(np.exp(-gaps) * 2**_WEIGHT_BITS).astype(np.int64))


@functools.cache
def _of_two_classes() -> Array:
    """`_rounded` for each score from −`_SURE` up."""
    return _rounded(1 / (1 + np.exp(-np.arange(-_SURE, _SURE + 1) / 2**LEAF_BITS)))


@functools.cache
def _of_chances() -> Array:
    """`_rounded` for each multiple of 1/`ONE`."""
    return _rounded(np.arange(ONE + 1) / ONE)


def _rounded(chances: Array) -> Array:
    """A row for each probability p, with p and the hessian p·(1 − p), which is never 0."""
    columns = [np.rint(chances * ONE), np.rint(chances * (1 - chances) * ONE).clip(1)]
    return np.column_stack(columns).astype(np.int32)
