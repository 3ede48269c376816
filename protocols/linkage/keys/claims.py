"""One to one: of the seeker's rows that claim one of the owner's, only the best keeps it.

A sort brings the claims on one row together. Where there are too many for one shard, they are first
sorted into buckets by the lowest bits of the row's number. The numbers are uniform, so in a sorted
tile each bucket lies within a public window, but for a chance that Hoeffding's inequality bounds.
A bucket's shard takes its window of every tile, and marks what belongs to a neighbour as a copy.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys.parts import LOG_SECURITY, OnDemand, overflowed

_CLAIMS_AT_ONCE = 1 << 19
_MOST_BUCKET_BITS = 3
"""With more buckets, the windows would be mostly copies."""


def best_claims(
    s: mpc.Session, seeker: str, score: mpc.Secret, number: mpc.Secret, *others: mpc.Secret
) -> tuple[Array | None, tuple[mpc.Secret, ...]]:
    """Of the claims with one `number`, the highest keeps its `score`, or the earliest of those.
    The rest get 0.

    Returns:
        Which claim is at each place, for the seeker alone, and all the arrays in that order. The
        order is uniform, whatever the claims are.
    """
    *shuffled, places = mpc.shuffle(*_settled(score, number, *others, _places(s, len(score))))
    return s.reveal(places, to=seeker, random=True), tuple(shuffled)


def best_of_few_claims(
    s: mpc.Session, seeker: str, claims: Sequence[mpc.Secret], most: int, random: mpc.Random
) -> tuple[Array | None, tuple[mpc.Secret, ...]]:
    """As `best_claims`, in shards. The numbers are those of a numbering, and none has more than
    the `most` claims of a score above 0. Both holders have the same `random`."""
    count = len(claims[0])
    bits = min(_MOST_BUCKET_BITS, ((count - 1) // _CLAIMS_AT_ONCE).bit_length())
    if not bits:
        return best_claims(s, seeker, *claims)
    buckets = 1 << bits
    tiles, places = mpc.shards(count, -(-count // buckets)), _places(s, count)
    idle = random.integers(buckets, count).astype(np.uint8)

    def tile(number: int) -> tuple[Array, list[mpc.Secret]]:
        return idle[tiles[number]], [each[tiles[number]] for each in (*claims, places)]

    by_tile = s.map(functools.partial(_by_bucket, bits), OnDemand(len(tiles), tile))

    def windows(bucket: int) -> tuple[int, list[mpc.Secret]]:
        return bucket, [
            mpc.concatenate([each[window(len(each), bucket, buckets, most)] for each in arrays])
            for arrays in zip(*by_tile, strict=True)
        ]

    settled = s.map(functools.partial(_in_bucket, bits), OnDemand(buckets, windows))
    by_tile.clear()
    joined = [mpc.concatenate(each) for each in zip(*settled, strict=True)]
    del settled
    *shuffled, places, is_own = mpc.shuffle(*joined)
    del joined
    own = np.flatnonzero(s.reveal(is_own, random=True))  # so many places, drawn uniformly
    if len(own) != count:
        raise overflowed()
    return s.reveal(places[own], to=seeker, random=True), tuple(each[own] for each in shuffled)


def window(count: int, bucket: int, buckets: int, most: int) -> slice:
    """Where a bucket lies among so many sorted claims, which move in groups of at `most`.

    The lowest bits of a number are not quite uniform, which shifts a bound by less than `buckets`.
    """
    margin = math.ceil(math.sqrt(most * count * LOG_SECURITY / 2)) + buckets
    start, stop = (count * each // buckets for each in (bucket, bucket + 1))
    return slice(max(0, start - margin), stop + margin)


def _places(s: mpc.Session, count: int) -> mpc.Secret:
    return s.constant(np.arange(count), mpc.UInt(max(1, (count - 1).bit_length())))


def _by_bucket(
    bits: int, _: mpc.Session, tile: tuple[Array, list[mpc.Secret]]
) -> tuple[mpc.Secret, ...]:
    """A claim with no score has no uniform number, and takes its `idle` one."""
    idle, (score, number, *rest) = tile
    number = mpc.where(score == 0, idle, number).astype(number.type)
    arrays: tuple[mpc.Secret, ...] = mpc.sort((score, number, *rest), key=_lowest(number, bits))
    return arrays


def _in_bucket(
    bits: int, _: mpc.Session, windows: tuple[int, list[mpc.Secret]]
) -> tuple[mpc.Secret, ...]:
    bucket, (score, number, *rest) = windows
    is_own = _lowest(number, bits) == bucket
    highest = (number >> bits).astype(mpc.UInt(number.type.bits - bits))
    score, highest, *rest = _settled(mpc.where(is_own, score, 0), highest, *rest, is_own)
    return score, highest.astype(number.type) << bits ^ bucket, *rest


def _lowest(number: mpc.Secret, bits: int) -> mpc.Secret:
    lowest: mpc.Secret = (number & (1 << bits) - 1).astype(mpc.UInt(bits))
    return lowest


def _settled(score: mpc.Secret, number: mpc.Secret, *others: mpc.Secret) -> tuple[mpc.Secret, ...]:
    """All the arrays by number, with 0 for each score but a number's best."""
    score, number, *rest = mpc.sort(
        (score, number, *others), key=(number, score), descending=(False, True)
    )
    kept = _unless_claimed(score[1:], number[1:], number[:-1])
    return mpc.concatenate([score[:1], kept]), number, *rest


@mpc.fuse
def _unless_claimed(score: mpc.Secret, number: mpc.Secret, before: mpc.Secret) -> mpc.Secret:
    kept: mpc.Secret = mpc.where(number == before, 0, score)
    return kept
