"""SparseMap (Hristescu and Farach-Colton), which the original protocol embeds with."""

import functools
from dataclasses import dataclass

import numpy as np
from rapidfuzz.process import cpdist

import mpc
from mpc.typing import Array
from protocols.linkage.embedding.references import References, metric
from protocols.linkage.methods import ByDistance, SparseMap
from protocols.linkage.records import generated
from protocols.linkage.records.normalization import to_alphabet

_SAMPLED_PAIRS = 1000


def draw(random: mpc.Random, kind: str, settings: SparseMap) -> References:
    """From N random strings, ⌊log₂N⌋ rows of ⌊log₂N⌋ sets. Those of row i have 2^i members."""
    alphabet, size, rows = settings.letters(kind), settings.pool_size, settings.set_sizes
    pool = generated.strings(random, alphabet, size, settings.length)
    sets = [random.permutation(size)[: 2 << row] for row in range(rows) for _ in range(rows)]
    references = References(pool, sets, alphabet, settings.distance)
    if settings.resample:
        # Sets that were chosen on a holder's own values would depend on private data.
        left, right = (
            to_alphabet(generated.values(random, kind, _SAMPLED_PAIRS), alphabet) for _ in range(2)
        )
        half = _SAMPLED_PAIRS // 2
        right[:half] = generated.mistype(random, left[:half], alphabet)
        differences = references.embed(left).astype(float) - references.embed(right)
        true = _paired_distances(left, right, settings.distance)
        sets = [sets[number] for number in resample(differences, true.astype(float), settings.sets)]
    return with_sets(pool, sets, kind, settings)


def with_sets(strings: list[str], sets: list[Array], kind: str, settings: ByDistance) -> References:
    if isinstance(settings, SparseMap) and settings.approximate:
        return Approximate(strings, sets, settings.letters(kind), settings.distance, settings.sigma)
    return References(strings, sets, settings.letters(kind), settings.distance)


def resample(differences: Array, true: Array, k: int) -> list[int]:
    """Greedy resampling: add the coordinate that most lowers the stress, k times.

    `differences[pair, coordinate]` is how far apart a pair's two values are in that coordinate. The
    stress is Σ(c·e − t)² / Σt², for the embedded distances e, the `true` ones t, and the scale c
    that makes it least.
    """
    squares, total = differences**2, np.zeros((len(differences), 1))
    chosen: list[int] = []
    for _ in range(k):
        grown = total + squares
        stress = 1 - (true @ np.sqrt(grown)) ** 2 / np.maximum(grown.sum(axis=0) * (true @ true), 1)
        stress[chosen] = np.inf
        chosen.append(int(stress.argmin()))
        total = grown[:, chosen[-1:]]
    return chosen


@dataclass(frozen=True, repr=False)
class Approximate(References):
    """Distance approximation: the first coordinate is exact. For each later one, only the `sigma`
    members that are nearest by the earlier coordinates have their edit distance computed."""

    sigma: int

    @functools.cached_property
    def _members(self) -> Array:
        return self._approximate(self.strings, None)

    def _coordinates(self, texts: list[str]) -> Array:
        return self._approximate(texts, self._members)

    def _approximate(self, texts: list[str], pool: Array | None) -> Array:
        """`pool` has the coordinates of the reference strings, unless `texts` are those."""
        vectors = np.zeros((len(texts), len(self.sets)))
        pool = vectors if pool is None else pool
        left, right = np.array(texts, object), np.array(self.strings, object)
        for done, members in enumerate(self.sets):
            tried = np.broadcast_to(members, (len(texts), len(members)))
            if done and len(members) > self.sigma:
                earlier = pool[members, :done]
                # The fraction settles ties, which both holders must do alike.
                ranks = vectors[:, :done] @ (-2 * earlier.T)
                ranks += (earlier**2).sum(axis=1) + np.arange(len(members)) / len(members)
                tried = members[np.argpartition(ranks, self.sigma, axis=1)[:, : self.sigma]]
            pairs = left.repeat(tried.shape[1]).tolist(), right[tried.ravel()].tolist()
            found = _paired_distances(*pairs, self.distance)
            vectors[:, done] = found.reshape(tried.shape).min(axis=1)
        return vectors


def _paired_distances(left: list[str], right: list[str], distance: str) -> Array:
    found: Array = cpdist(left, right, scorer=metric(distance).distance, workers=-1)
    return found
