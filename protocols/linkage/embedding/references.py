"""The embedding of Bachteler, Reiher and Schnell: a coordinate is the least edit distance from a
text to one set of random strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import OSA, DamerauLevenshtein, Levenshtein
from rapidfuzz.process import cdist

import mpc
from mpc.typing import Array
from protocols.linkage.kinds import MAX_LETTERS
from protocols.linkage.records import generated
from protocols.linkage.records.normalization import to_alphabet

_DISTANCES_AT_ONCE = 1 << 23


def metric(distance: str) -> Any:
    return {"levenshtein": Levenshtein, "osa": OSA, "damerau": DamerauLevenshtein}[distance]


def edit_distances(texts: Sequence[str], others: Sequence[str], distance: str) -> Array:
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
        """A row of coordinates for each normalised text."""
        spelled = [text[:MAX_LETTERS] for text in to_alphabet(texts, self.alphabet)]
        vectors = np.empty((len(texts), len(self.sets)), np.uint8)
        for part in mpc.tiles(len(texts), _DISTANCES_AT_ONCE // len(self.strings)):
            vectors[part] = self._coordinates(spelled[part])
        return vectors

    def _coordinates(self, texts: list[str]) -> Array:
        table = edit_distances(self.strings, texts, self.distance)
        return np.stack([table[members].min(axis=0) for members in self.sets], axis=1)
