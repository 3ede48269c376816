"""From each row's best candidate to links: one to one, above a threshold, and in three bands.

A score is log₂ of how much more often matches look like this than strangers do. If M of N pairs are
matches, a candidate has the odds 2^score · M / N. So the threshold is the least t at which the M
candidates that reach it have high enough odds. It rises where few people are in common, and is
never opened. Each pattern has its own M, N and threshold: in files whose matches are all complete
and equal, a candidate that lacks a field or differs in one is most likely a stranger.

That takes fields to be independent. The holders' decoys say where they are not: where they expect
many false links among the claims of one pattern and score, those get a lower band, or none.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys.candidates import Candidates
from protocols.linkage.keys.decoys import MAX_SCORE
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.fitting import SURE_MARGIN, fitted_scores
from protocols.linkage.keys.scoring import HOUSEHOLD, PATTERNS
from protocols.linkage.kinds import is_exact

_BAND_MARGINS = (0, 3, 7)
"""The bits that a score has at least above the threshold, in each band."""
BAND = mpc.UInt(2)
"""0 for no link, and else the band, from 1 on."""

_STEP_BITS = 4
_STEPS = (1 << _STEP_BITS) - 1
_LEAST_THRESHOLDS = np.array([9, 9, 9, 12, 7])
"""By pattern. They hold in small files, where a name alone would otherwise do."""
_LEAST_ODDS = np.array([2, 0.5, 0.5, 4, 1 / 16])
"""By pattern. Up to N / 2^t pairs of strangers reach t, so odds of 1 can be mere chance. Scores
with a difference are spread so widely that far fewer do."""
_SAMPLE = 64
_LEAST_PAIRS = 2 * _SAMPLE
"""Of the `_SAMPLE`² pairs: those of one row at each holder, which the sample may have missed."""
_RANGE_BITS, _RANGES = 2, 8
"""Decoys are counted in so many ranges of 2² scores each, from 2 bits below log₂ of the rows."""
_MOST_FALSE = np.array([120, 16, 1])
"""For each band, how many of `_CLAIMS` the decoys may expect to be false."""
_CLAIMS = 200
_UNMATCHED = 0.6
"""Of the pairs that decoys expect, those that are taken not to lose to a true match."""
_CHANCE_DECOYS = 2
"""So many say nothing."""


class Claims(NamedTuple):
    """Each row's best candidate, with its fitted score, or 0."""

    score: mpc.Secret
    pattern: mpc.Secret
    range: mpc.Secret
    """0 if the unfitted score is below the decoys' ranges, and else its range from 1 on."""
    number: mpc.Secret


def _size_bits(sizes: tuple[int, int]) -> int:
    return (max(sizes) - 1).bit_length()


def claims(best: Candidates, kinds: Sequence[str], sizes: tuple[int, int]) -> Claims:
    fitted = fitted_scores(best, kinds, max(1, _size_bits(sizes) + SURE_MARGIN))
    return Claims(fitted, best.pattern, _range(best.score, _size_bits(sizes) - 2), best.number)


@mpc.fuse
def _range(score: mpc.Secret, start: int) -> mpc.Secret:
    signed = score.astype(mpc.Int(max(score.type.bits, 6) + 2))
    ranges = (signed - start >> _RANGE_BITS) + 1
    return ranges.clip(0, _RANGES).astype(mpc.UInt(_RANGES.bit_length()))


def one_to_one(s: mpc.Session, best: Claims, seeker: str) -> tuple[Array | None, Claims]:
    """Of the rows that claim one of the owner's, only the best keeps its score, or the earliest.

    The rows come back in a uniform order, which the seeker alone is told.
    """
    count = len(best.score)
    rows = s.constant(np.arange(count), mpc.UInt(max(1, (count - 1).bit_length())))
    score, *others, number, rows = mpc.sort(
        (*best, rows), key=(best.number, best.score), descending=(False, True)
    )
    kept = _unless_claimed(score[1:], number[1:], number[:-1])
    *shuffled, rows = mpc.shuffle(mpc.concatenate([score[:1], kept]), *others, number, rows)
    return s.reveal(rows, to=seeker, random=True), Claims(*shuffled)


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
    counts = mpc.stack([_SAMPLE**2, incomplete, _SAMPLE**2, single, _SAMPLE**2])
    pairs: mpc.Secret = mpc.maximum(counts, _LEAST_PAIRS).astype(mpc.UInt(13))
    return pairs


def bands(claims: Claims, sizes: tuple[int, int], pairs: mpc.Secret) -> mpc.Secret:
    """The band of each claim. `pairs` are the `sampled_pairs`."""
    lowest = max(int(_LEAST_THRESHOLDS.min()), _size_bits(sizes) - 3)
    scores = lowest + np.arange(_STEPS)
    groups = _group(claims.score, claims.pattern, lowest)
    counts = np.bincount(groups, minlength=len(PATTERNS) << _STEP_BITS).reshape(len(PATTERNS), -1)
    reaching: Any = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
    # M · 2^t ≥ odds · N, with N = pairs · a·b / _SAMPLE², and both sides times 16.
    wide, factors = mpc.UInt(80), (16 * _LEAST_ODDS).astype(int) * sizes[0] * sizes[1]
    needed = (pairs.astype(wide) * factors)[:, None]
    is_enough = reaching.astype(wide) * (16 * _SAMPLE**2 << scores) >= needed
    is_enough &= scores >= _LEAST_THRESHOLDS[:, None]
    thresholds = mpc.where(is_enough, scores, lowest + _STEPS).min(axis=1).astype(mpc.UInt(6))
    return _band(claims.score, claims.pattern, *(thresholds[each] for each in PATTERNS))


def expected_false(rates: Array, rows: int, own: int, theirs: int) -> Array:
    """A holder's part of the false claims to expect, by pattern and range, times `_CLAIMS`.

    It has these `decoy_rates` and so many real `rows`. Of the public sizes `own` and `theirs`, the
    larger file has more pairs to judge by, and so the greater part.
    """
    ranges = (np.arange(MAX_SCORE + 1) - (_size_bits((own, theirs)) - 2) >> _RANGE_BITS) + 1
    by_range = rates @ (ranges.clip(0, _RANGES)[:, None] == np.arange(1, _RANGES + 1))
    pairs = _UNMATCHED * rows * theirs * own**2 / (own**2 + theirs**2)
    expected: Array = np.rint(by_range * pairs * _CLAIMS).clip(0, 2**31).astype(np.int64)
    return expected


def highest_bands(s: mpc.Session, claims: Claims, own_false: Array) -> mpc.Secret:
    """The highest band that the decoys allow each claim. `own_false` is `expected_false`."""
    wide = mpc.UInt(34)
    alice, bob = s.inputs(own_false, wide, shape=own_false.shape)
    groups = _decoy_group(claims.score, claims.pattern, claims.range)
    counts: Any = np.bincount(groups, minlength=own_false.size + 1)[:-1].reshape(own_false.shape)
    allowed = counts.astype(wide)[..., None] * _MOST_FALSE + _CHANCE_DECOYS * _CLAIMS
    highest = ((alice + bob)[..., None] <= allowed).sum(axis=2).astype(BAND)
    # Decoys of high scores may be people who are in a file twice. They drop only housemates.
    is_safe = (np.arange(len(PATTERNS)) != HOUSEHOLD)[:, None] & (np.arange(_RANGES) > 0)
    highest = mpc.maximum(highest, is_safe.astype(int))
    allowed_band: mpc.Secret = highest.ravel()[_cell(claims.pattern, claims.range)]
    return allowed_band


@mpc.fuse
def _cell(pattern: mpc.Secret, range_: mpc.Secret) -> mpc.Secret:
    """The place in a table by pattern and range. A score below the ranges counts as the first."""
    place = (mpc.maximum(range_, 1) - 1).astype(mpc.UInt(6))
    cell: mpc.Secret = pattern.astype(place.type) * _RANGES ^ place
    return cell


@mpc.fuse
def _decoy_group(score: mpc.Secret, pattern: mpc.Secret, range_: mpc.Secret) -> mpc.Secret:
    is_counted = (score != 0) & (range_ != 0)
    group: mpc.Secret = mpc.where(is_counted, _cell(pattern, range_), len(PATTERNS) * _RANGES)
    return group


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
