"""From each row's best candidate to links: one to one, above a threshold, and in three bands.

A score is log₂ of how much more often matches look like this than strangers do. If M of N pairs are
matches, a candidate has the odds 2^score · M / N. So the threshold is the least t at which the M
candidates that reach it have high enough odds. It rises where few people are in common, and is
never opened. Each pattern has its own M, N and threshold: in files whose matches are all complete
and equal, a candidate that lacks a field or differs in one is most likely a stranger.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys.candidates import Candidates
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.scoring import PATTERNS
from protocols.linkage.kinds import is_exact

_BAND_MARGINS = (0, 3, 7)
"""The bits that a score has at least above the threshold, in each band."""
BAND = mpc.UInt(2)
"""0 for no link, and else the band, from 1 on."""

_STEP_BITS = 4
_STEPS = (1 << _STEP_BITS) - 1
_LEAST_THRESHOLDS = np.array([9, 9, 9, 12])
"""By pattern. They hold in small files, where a name alone would otherwise do."""
_LEAST_ODDS = np.array([2, 2, 0.5, 4])
"""By pattern. Up to N / 2^t pairs of strangers reach t, so odds of 1 can be mere chance. Scores
with a difference are spread so widely that far fewer do."""
_SAMPLE = 64
_LEAST_PAIRS = 2 * _SAMPLE
"""Of the `_SAMPLE`² pairs: those of one row at each holder, which the sample may have missed."""


def one_to_one(s: mpc.Session, best: Candidates) -> tuple[Array | None, Candidates]:
    """Of the rows that claim one of bob's, only the best keeps its score, or the earliest of those.

    The rows come back in a uniform order, which alice alone is told.
    """
    count = len(best.score)
    rows = s.constant(np.arange(count), mpc.UInt(max(1, (count - 1).bit_length())))
    score, pattern, number, rows = mpc.sort(
        (*best, rows), key=(best.number, best.score), descending=(False, True)
    )
    kept = _unless_claimed(score[1:], number[1:], number[:-1])
    *claims, rows = mpc.shuffle(mpc.concatenate([score[:1], kept]), pattern, number, rows)
    return s.reveal(rows, to="alice", random=True), Candidates(*claims)


@mpc.fuse
def _unless_claimed(score: mpc.Secret, number: mpc.Secret, before: mpc.Secret) -> mpc.Secret:
    kept: mpc.Secret = mpc.where(number == before, 0, score)
    return kept


def sampled_pairs(s: mpc.Session, fields: Sequence[Field], rows: int) -> mpc.Secret:
    """How many of `_SAMPLE`² pairs can have each pattern. A holder's first `rows` are real, and its
    sample is evenly spaced among them, in the order of which fields they have."""
    present = [field.equal[:rows] > 0 for field in fields if not is_exact(field.kind)]
    sample = np.zeros((_SAMPLE, len(present)), bool)
    if rows and present:
        places = (2 * np.arange(_SAMPLE) + 1) * rows // (2 * _SAMPLE)
        sample = np.transpose(present)[np.lexsort(present)[places]]
    alice, bob = s.inputs(sample, mpc.Bit, shape=sample.shape)
    common = (alice[:, None] & bob).sum(axis=2).astype(mpc.UInt(5))
    lacks = common < len(present)
    incomplete, single = ((lacks & each).sum() for each in (common > 1, common == 1))
    counts = mpc.stack([_SAMPLE**2, incomplete, _SAMPLE**2, single])
    pairs: mpc.Secret = mpc.maximum(counts, _LEAST_PAIRS).astype(mpc.UInt(13))
    return pairs


def bands(claims: Candidates, sizes: tuple[int, int], pairs: mpc.Secret) -> mpc.Secret:
    """The band of each claim. `pairs` are the `sampled_pairs`."""
    lowest = max(int(_LEAST_THRESHOLDS.min()), (max(sizes) - 1).bit_length() - 1)
    scores = lowest + np.arange(_STEPS)
    groups = _group(claims.score, claims.pattern, lowest)
    counts = np.bincount(groups, minlength=len(PATTERNS) << _STEP_BITS).reshape(len(PATTERNS), -1)
    reaching: Any = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
    # M · 2^t ≥ odds · N, with N = pairs · a·b / _SAMPLE², and both sides doubled.
    wide, factors = mpc.UInt(72), (2 * _LEAST_ODDS).astype(int) * sizes[0] * sizes[1]
    needed = (pairs.astype(wide) * factors)[:, None]
    is_enough = reaching.astype(wide) * (2 * _SAMPLE**2 << scores) >= needed
    is_enough &= scores >= _LEAST_THRESHOLDS[:, None]
    thresholds = mpc.where(is_enough, scores, lowest + _STEPS).min(axis=1).astype(mpc.UInt(6))
    return _band(claims.score, claims.pattern, *(thresholds[each] for each in PATTERNS))


@mpc.fuse
def _group(score: mpc.Secret, pattern: mpc.Secret, lowest: int) -> mpc.Secret:
    """The pattern, and below it how many of the possible thresholds the score reaches."""
    steps = (score.astype(mpc.Int(score.type.bits + 2)) - (lowest - 1)).clip(0, _STEPS)
    wide = mpc.UInt(pattern.type.bits + _STEP_BITS)
    group: mpc.Secret = pattern.astype(wide) << _STEP_BITS ^ steps.astype(wide)
    return group


@mpc.fuse
def _band(score: mpc.Secret, pattern: mpc.Secret, *thresholds: mpc.Secret) -> mpc.Secret:
    threshold = thresholds[0]
    for each in PATTERNS[1:]:
        threshold = mpc.where(pattern == each, thresholds[each], threshold)
    signed = mpc.Int(max(score.type.bits, threshold.type.bits) + 1)
    margin = score.astype(signed) - threshold.astype(signed)
    low, middle, high = ((margin >= least).astype(BAND) for least in _BAND_MARGINS)
    band: mpc.Secret = middle << 1 ^ low ^ middle ^ high
    return band
