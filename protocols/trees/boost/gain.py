"""The secure choice of a split: the candidate of greatest gain at each node.

Let G and H be a node's sums of gradients and hessians, and Gₗ, Hₗ and Hᵣ those of a candidate's
sides. With the gradients centred on the node's own step, the left side has D = Gₗ − Hₗ·G/H and the
right side −D. So the gain is

    D²/(Hₗ + λ) + D²/(Hᵣ + λ) = D² / ((Hₗ + λ)·(Hᵣ + λ)) · (H + 2λ).

The last factor is the same for all candidates, and the logarithm of the rest needs neither a
product nor a division. Every step is on integers, so the choice depends on the sums alone.
"""

import math

import numpy as np

import mpc
from protocols.trees.boost.histograms import Sums, shared
from protocols.trees.boost.loss import Bounds

_STEP_BITS = 16  # the fraction bits of G/H
_MANTISSA = 8
_TABLE_BITS = 5
_SCORE = mpc.UInt(_MANTISSA + 8)
# log₂(1 + m) − m, in the middle of each of 32 ranges of m.
_CORRECTIONS = [
    round((math.log2(1 + m) - m) * 2**_MANTISSA)
    for m in (np.arange(2**_TABLE_BITS) + 0.5) / 2**_TABLE_BITS
]


def best_candidates(s: mpc.Session, left: Sums, whole: Sums, bounds: Bounds) -> mpc.Secret:
    """Each node's candidate of greatest gain for any output. The earliest wins a tie.

    This party's sums are by node, candidate and output, and `whole` has one candidate. Candidate 0
    has nothing on its left, and stands for no split. Reveals nothing.
    """
    with s.section("centring"):
        deviations = _deviations(s, left, whole, bounds)
    with s.section("gains"):
        width = mpc.UInt((bounds.hessian + bounds.unit).bit_length())
        sides = shared(s, np.stack([left.hessians, whole.hessians - left.hessians]))
        hessians = (sides + bounds.unit).to_secret(width)
        is_allowed = _has_enough_rows(s, left, whole, bounds)
        scores = _score(deviations, hessians[0], hessians[1], is_allowed)
    with s.section("argmax"):
        best: mpc.Secret = scores.max(axis=2).argmax(axis=1)
        return best


def _deviations(s: mpc.Session, left: Sums, whole: Sums, bounds: Bounds) -> mpc.Secret:
    """⌊D/2⌋, whose size then fits 32 bits under the default bound on rows."""
    # |D| is at most the greater of |Gₗ| and |Gᵣ|, but for the rounding of G/H.
    width = mpc.Int(((bounds.gradient << _STEP_BITS) + bounds.hessian).bit_length() + 1)
    gradient = shared(s, whole.gradients << _STEP_BITS).to_secret(width)
    hessian = shared(s, whole.hessians).to_secret(mpc.UInt(bounds.hessian.bit_length()))
    step = (gradient // hessian).to_shares()
    centred = shared(s, left.gradients << _STEP_BITS) - step * shared(s, left.hessians)
    # With D = λ/16, no split has a gain of about 2⁻⁸, which a real one must beat.
    least = (np.arange(centred.shape[1]) == 0)[:, None] * (bounds.unit << _STEP_BITS - 4)
    exact = (centred + least).to_secret(width)
    halved: mpc.Secret = exact >> _STEP_BITS + 1
    return halved.astype(mpc.Int(width.bits - _STEP_BITS - 1))


def _has_enough_rows(s: mpc.Session, left: Sums, whole: Sums, bounds: Bounds) -> mpc.Secret:
    """Whether both sides have `min_rows`. A party can first cut its own counts off there."""
    own, least, most = np.stack([left.rows, whole.rows - left.rows]), bounds.min_rows, bounds.rows
    if bounds.has_own_counts:
        own, most = np.minimum(own, least), 2 * least
    own[:, :, 0] = least * (s.me == s.parties[0])
    enough = shared(s, own).to_secret(mpc.UInt(most.bit_length())) >= least
    return enough[0] & enough[1]


@mpc.fuse
def _score(
    deviation: mpc.Secret, left: mpc.Secret, right: mpc.Secret, is_allowed: mpc.Secret
) -> mpc.Secret:
    """log₂(D² / (left·right)) plus a constant that makes it positive, or 0 if not allowed."""
    bits = deviation.type.bits - 1
    size = (deviation ^ (deviation >> bits)).astype(mpc.UInt(bits)) | 1
    # The sum is below 2¹⁵, so flipping its 15 bits subtracts it from a constant, for free.
    score = (_log2(size) << 1) + (_log2(left) + _log2(right) ^ 2**15 - 1)
    kept: mpc.Secret = mpc.where(is_allowed, score, 0)
    return kept


def _log2(x: mpc.Secret) -> mpc.Secret:
    """2⁸·log₂ x plus a constant, to within 3, for x ≥ 1: Mitchell's method, with a correction."""
    x = x.astype(mpc.UInt(bits := max(x.type.bits, _MANTISSA + 1)))
    exponent = (x & 0).astype(_SCORE)
    for stage in reversed(range((bits - 1).bit_length())):
        is_large = (x >> bits - 2**stage) != 0
        x = mpc.where(is_large, x, _low_bits(x, bits - 2**stage) << 2**stage)
        exponent ^= is_large.astype(_SCORE) << stage
    mantissa = _low_bits(x >> bits - 1 - _MANTISSA, _MANTISSA).astype(mpc.UInt(_MANTISSA))
    correction = _entry(_CORRECTIONS, mantissa >> _MANTISSA - _TABLE_BITS)
    return (exponent << _MANTISSA) + (mantissa.astype(_SCORE) + correction)


def _entry(table: list[int], index: mpc.Secret) -> mpc.Secret:
    """table[index], from a one-hot form of the index. That takes a gate for each entry."""
    is_at = [(index & 0 | 1).astype(mpc.Bit)]
    for place in range(_TABLE_BITS):
        upper = [each & (index >> place & 1).astype(mpc.Bit) for each in is_at]
        is_at = [each ^ other for each, other in zip(is_at, upper, strict=True)] + upper
    found = (index & 0).astype(_SCORE)
    for entry, is_here in zip(table, is_at, strict=True):
        found ^= mpc.where(is_here, entry, found & 0)
    return found


def _low_bits(x: mpc.Secret, count: int) -> mpc.Secret:
    """Dropping the other bits is free, and tells the overflow check that losing them is meant."""
    low: mpc.Secret = x & 2**count - 1
    return low
