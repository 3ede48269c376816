"""How near the vectors of strangers come with the paper's methods, judged by generated people.

A squared distance is the sum of the fields', which are taken to be independent. So its distribution
is the convolution of theirs, and shares far below 1 in the sample can be told.
"""

import functools
import math

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.embedding import coordinates
from protocols.linkage.kinds import KINDS
from protocols.linkage.methods import ByDistance
from protocols.linkage.records import generated

_TOLERATED = 0.01
"""Of a file's records, the share that may be expected to pass a threshold with a stranger."""
_LEAST_FILE = 100
_SAMPLE, _STEPS = 1000, 1000


def tolerated_share(rows: int) -> float:
    """Of pairs of strangers, the share that may pass a threshold in files of so many rows."""
    return _TOLERATED / max(_LEAST_FILE, rows)


def share_within_threshold(settings: ByDistance) -> float:
    """Of pairs of strangers, the share within the `threshold`."""
    return float(_shares_within(settings, settings.squared_threshold)[-1])


def safe_squared_threshold(settings: ByDistance, rows: int) -> int:
    """The greatest squared distance within which few strangers come, other than equal ones."""
    most = int(sum(np.median(_squared_distances(kind, settings)) for kind in settings.fields))
    shares = _shares_within(settings, most)
    equal = math.prod(KINDS[kind].equal_by_chance for kind in settings.fields)
    step = max(0, int(np.count_nonzero(shares <= equal + tolerated_share(rows))) - 1)
    return step * most // max(1, len(shares) - 1)


def _shares_within(settings: ByDistance, most: int) -> Array:
    """The share of pairs within each squared distance, in even steps from 0 to `most`."""
    steps, total = min(_STEPS, most), np.ones(1)
    for kind in settings.fields:
        squares, equal = _squared_distances(kind, settings), KINDS[kind].equal_by_chance
        found = np.rint(squares[squares <= most] * steps / max(most, 1)).astype(int)
        field = np.bincount(found, minlength=steps + 1) / len(squares) * (1 - equal)
        field[0] += equal
        total = np.convolve(total, field)[: steps + 1]
    return total.cumsum()


@functools.lru_cache(len(KINDS))
def _squared_distances(kind: str, settings: ByDistance) -> Array:
    """Between different generated values. A fixed seed gives all parties the same."""
    random = mpc.Random(b"strangers")
    texts = list(dict.fromkeys(generated.values(random, kind, _SAMPLE)))
    vectors = coordinates.create(random, kind, settings).embed(texts).astype(float)
    norms = np.vecdot(vectors, vectors)
    table = norms[:, None] + norms - 2 * vectors @ vectors.T
    squares: Array = table[np.tri(len(texts), k=-1, dtype=bool)]
    return squares
