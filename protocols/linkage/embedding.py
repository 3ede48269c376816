"""The embedding of Bachteler, Reiher and Schnell: a coordinate is the least edit distance from a
text to one set of random strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mpc
from protocols.linkage import generated
from protocols.linkage.records import Array
from protocols.linkage.settings import MAX_LETTERS
from protocols.linkage.spelling import spell

_DISTANCES_AT_ONCE = 1 << 23


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size`, and at least 1, that cover `count` items."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def metric(distance: str) -> Any:
    from rapidfuzz.distance import OSA, DamerauLevenshtein, Levenshtein

    return {"levenshtein": Levenshtein, "osa": OSA, "damerau": DamerauLevenshtein}[distance]


def edit_distances(texts: Sequence[str], others: Sequence[str], distance: str) -> Array:
    from rapidfuzz.process import cdist

    table: Array = cdist(
        texts, others, scorer=metric(distance).distance, dtype=np.uint8, workers=-1
    )
    return table


@dataclass(frozen=True, repr=False)
class References:
    """Row i of `sets` has the numbers of the `strings` in reference set i."""

    strings: list[str]
    sets: Sequence[Array]
    alphabet: str
    distance: str

    @classmethod
    def draw(
        cls, random: mpc.Random, k: int, n: int, length: int, alphabet: str, distance: str
    ) -> "References":
        """k sets of n random strings."""
        strings = generated.strings(random, alphabet, k * n, length)
        return cls(strings, list(np.arange(k * n).reshape(k, n)), alphabet, distance)

    def embed(self, texts: list[str]) -> Array:
        """A row of coordinates for each canonical text."""
        spelled = [text[:MAX_LETTERS] for text in spell(texts, self.alphabet)]
        vectors = np.empty((len(texts), len(self.sets)), np.uint8)
        for span in spans(len(texts), _DISTANCES_AT_ONCE // len(self.strings)):
            vectors[span] = self._coordinates(spelled[span])
        return vectors

    def _coordinates(self, texts: list[str]) -> Array:
        table = edit_distances(self.strings, texts, self.distance)
        return np.stack([table[members].min(axis=0) for members in self.sets], axis=1)
