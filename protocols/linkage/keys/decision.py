"""From each row's best candidate to links: above a threshold, and in three bands.

A score is log₂ of how much more often matches look like this than strangers do. If M of N pairs are
matches, a candidate has the odds 2^score · M / N. So the threshold is the least t at which the M
candidates that reach it have high enough odds. It rises where few people are in common, and is
never opened. Each pattern has its own M, N and threshold: in files whose matches are all complete
and equal, a candidate that lacks a field or differs in one is most likely a stranger.

That takes fields to be independent. The holders' decoys say where they are not: where they expect
many false links among the claims of one pattern and score, those get a lower band, or none.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys import fitting
from protocols.linkage.keys.candidates import Candidates
from protocols.linkage.keys.decoys import MAX_SCORE
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.fitting import SURE_MARGIN
from protocols.linkage.keys.roles import Roles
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
_OF_MANY = np.array([4, 1, 1, 1, 1])
"""Factors of those where several rows may have one link, so that all namesakes would get it."""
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
_ROWS_AT_ONCE = 1 << 18


class Claims(NamedTuple):
    """Each row's best candidate, with its fitted score, or 0."""

    score: mpc.Secret
    number: mpc.Secret
    pattern: mpc.Secret
    range: mpc.Secret
    """0 if the unfitted score is below the decoys' ranges, and else its range from 1 on."""


Rows = TypeVar("Rows", Candidates, Claims)


def claims(s: mpc.Session, best: Candidates, kinds: Sequence[str], roles: Roles) -> Claims:
    least_sure = max(1, roles.crowd_bits + SURE_MARGIN)
    gains = None
    if not all(map(is_exact, kinds)):
        counts = s.map(functools.partial(fitting.sure_counts, kinds, least_sure), _tiles(best))
        gains = fitting.gains(_total(counts), kinds)
    fitted = s.map(functools.partial(_fitted, kinds, gains, roles), _tiles(best))
    return Claims(*map(mpc.concatenate, zip(*fitted, strict=True)))


def _fitted(
    kinds: Sequence[str], gains: mpc.Secret | None, roles: Roles, _: mpc.Session, best: Candidates
) -> Claims:
    score = best.score if gains is None else fitting.fitted_scores(best, kinds, gains)
    return Claims(score, best.number, best.pattern, _range(best.score, roles.crowd_bits - 2))


def _tiles(arrays: Rows) -> list[Rows]:
    tiles = mpc.shards(len(arrays[0]), _ROWS_AT_ONCE)
    return [type(arrays)(*(each[tile] for each in arrays)) for tile in tiles]


def _total(counts: Sequence[Any]) -> Any:
    return mpc.stack(counts).sum(axis=0) if len(counts) > 1 else counts[0]


@mpc.fuse
def _range(score: mpc.Secret, start: int) -> mpc.Secret:
    signed = score.astype(mpc.Int(max(score.type.bits, 6) + 2))
    ranges = (signed - start >> _RANGE_BITS) + 1
    return ranges.clip(0, _RANGES).astype(mpc.UInt(_RANGES.bit_length()))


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


def bands(
    s: mpc.Session, claims: Claims, roles: Roles, pairs: mpc.Secret, own_false: Array
) -> mpc.Secret:
    """The band of each claim. `pairs` are the `sampled_pairs`, and `own_false` is this holder's
    `expected_false`."""
    lowest = max(int(_LEAST_THRESHOLDS.min()), roles.crowd_bits - 3)
    counts = s.map(functools.partial(_counts, lowest), _tiles(claims))
    by_score, by_range = map(_total, zip(*counts, strict=True))
    limits = _thresholds(by_score, lowest, roles, pairs), _highest_bands(s, by_range, own_false)
    band: mpc.Secret = mpc.concatenate(s.map(functools.partial(_banded, *limits), _tiles(claims)))
    return band


def _counts(lowest: int, _: mpc.Session, claims: Claims) -> tuple[Any, Any]:
    """How many claims of each pattern reach each threshold and no higher, and are in each range."""
    groups = _group(claims.score, claims.pattern, lowest)
    by_score = np.bincount(groups, minlength=len(PATTERNS) << _STEP_BITS)
    groups = _decoy_group(claims.score, claims.pattern, claims.range)
    by_range = np.bincount(groups, minlength=len(PATTERNS) * _RANGES + 1)[:-1]
    return by_score.reshape(len(PATTERNS), -1), by_range.reshape(len(PATTERNS), -1)


def _banded(
    thresholds: mpc.Secret, highest: mpc.Secret, _: mpc.Session, claims: Claims
) -> mpc.Secret:
    band = _band(claims.score, claims.pattern, *(thresholds[each] for each in PATTERNS))
    allowed: mpc.Secret = mpc.minimum(band, highest.ravel()[_cell(claims.pattern, claims.range)])
    return allowed


def _thresholds(counts: Any, lowest: int, roles: Roles, pairs: mpc.Secret) -> mpc.Secret:
    scores = lowest + np.arange(_STEPS)
    reaching = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
    odds = _LEAST_ODDS * (_OF_MANY if roles.is_many else 1)
    # M · 2^t ≥ odds · N, with N = pairs · a·b / _SAMPLE², and both sides times 16.
    wide, factors = mpc.UInt(80), (16 * odds).astype(int) * roles.sought * roles.owned
    needed = (pairs.astype(wide) * factors)[:, None]
    is_enough = reaching.astype(wide) * (16 * _SAMPLE**2 << scores) >= needed
    is_enough &= scores >= _LEAST_THRESHOLDS[:, None]
    thresholds: mpc.Secret = mpc.where(is_enough, scores, lowest + _STEPS).min(axis=1)
    return thresholds.astype(mpc.UInt(6))


def expected_false(rates: Array, rows: int, roles: Roles, me: str) -> Array:
    """A holder's part of the false claims to expect, by pattern and range, times `_CLAIMS`.

    It has these `decoy_rates` and so many real `rows`. The larger file has more pairs to judge by,
    and so the greater part. A file that may have each person many times has none.
    """
    own, theirs = (roles.sought, roles.owned)[:: 1 if me == roles.seeker else -1]
    part = me == roles.owner if roles.is_many else own**2 / (own**2 + theirs**2)
    ranges = (np.arange(MAX_SCORE + 1) - (roles.crowd_bits - 2) >> _RANGE_BITS) + 1
    by_range = rates @ (ranges.clip(0, _RANGES)[:, None] == np.arange(1, _RANGES + 1))
    pairs = _UNMATCHED * rows * theirs * part
    expected: Array = np.rint(by_range * pairs * _CLAIMS).clip(0, 2**31).astype(np.int64)
    return expected


def _highest_bands(s: mpc.Session, counts: Any, own_false: Array) -> mpc.Secret:
    """The highest band that the decoys allow, by pattern and range."""
    wide = mpc.UInt(34)
    alice, bob = s.inputs(own_false, wide, shape=own_false.shape)
    allowed = counts.astype(wide)[..., None] * _MOST_FALSE + _CHANCE_DECOYS * _CLAIMS
    highest = ((alice + bob)[..., None] <= allowed).sum(axis=2).astype(BAND)
    # Decoys of high scores may be people who are in a file twice. They drop only housemates.
    is_safe = (np.arange(len(PATTERNS)) != HOUSEHOLD)[:, None] & (np.arange(_RANGES) > 0)
    allowed_bands: mpc.Secret = mpc.maximum(highest, is_safe.astype(int))
    return allowed_bands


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
