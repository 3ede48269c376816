"""Embedded values as unit vectors, whose cosine says how alike two values are."""

import hashlib
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.embedding.references import References
from protocols.linkage.kinds import is_exact, is_numeric
from protocols.linkage.methods import Scored
from protocols.linkage.records import generated

_SAMPLE = 3000
_RIDGE = 0.02
"""Of the mean variance. It keeps whitening from blowing up components that hold only noise."""
_FULL_WORD = 3

ROWS_AT_ONCE = 1 << 14


def unit(vectors: Array) -> Array:
    """Rows of length 1. A zero row stays zero."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    return scaled


def rotation(random: mpc.Random, rows: int, columns: int) -> Array:
    """A uniform matrix whose rows or columns, whichever are fewer, are orthonormal."""
    q, r = np.linalg.qr(generated.normal(random, max(rows, columns), min(rows, columns)))
    signed: Array = (q * np.sign(np.diag(r))).astype(np.float32)
    return signed if rows >= columns else signed.T


@dataclass(frozen=True, repr=False)
class UnitVectors:
    """The embedding of one kind of field as unit vectors.

    A value's vector is (c − `mean`) @ `matrix`, scaled to length 1. Here c is its edit distances to
    the `references`, less their average. The matrix whitens, so that no coordinate dominates the
    cosine, and then rotates at random.
    """

    references: References
    mean: Array
    matrix: Array

    @classmethod
    def draw(
        cls, random: mpc.Random, kind: str, settings: Scored, k: int, width: int
    ) -> "UnitVectors":
        """Draw k reference sets, and keep the first `width` principal components.

        The components are those of generated values, so they depend on no holder's data.
        """
        length = settings.length or (14 if is_numeric(kind) else 20)
        references = References.draw(
            random, k, settings.n, length, settings.letters(kind), settings.distance
        )
        sample = _centred(references.embed(generated.values(random, kind, _SAMPLE))).astype(float)
        variances, axes = np.linalg.eigh(np.cov(sample.T))
        variances, axes = variances[-width:], axes[:, -width:]
        # The product with the axes twice is the same whichever signs a machine gives them.
        scales = (np.abs(variances) + _RIDGE * variances.mean() + 1e-9) ** -0.5
        left, _, right = np.linalg.svd(axes.T @ generated.normal(random, k, width))
        matrix = (axes * scales) @ left @ right
        return cls(references, sample.mean(axis=0).astype(np.float32), matrix.astype(np.float32))

    def embed(self, texts: list[str]) -> Array:
        """A unit vector for each normalised text, and the zero vector for a missing one.

        That of a whole name is the sum of its words' vectors. A word of few letters counts less.
        """
        if not any(" " in text for text in texts):
            return self._embed_words(texts)
        words = [text.split(" ") for text in texts]
        flat = [word for some in words for word in some]
        weights = np.minimum([[len(word) / _FULL_WORD] for word in flat], 1, dtype=np.float32)
        starts = np.cumsum([0, *map(len, words[:-1])])
        return unit(np.add.reduceat(weights * self._embed_words(flat), starts))

    def _embed_words(self, texts: list[str]) -> Array:
        vectors = np.empty((len(texts), self.matrix.shape[1]), np.float32)
        for part in mpc.tiles(len(texts), ROWS_AT_ONCE):
            coordinates = _centred(self.references.embed(texts[part]))
            vectors[part] = unit((coordinates - self.mean) @ self.matrix)
        vectors[[not text for text in texts]] = 0
        return vectors


@dataclass(frozen=True, repr=False)
class HashedVectors:
    """The embedding of the kind `exact`: a keyed hash, so that unequal values are never alike."""

    key: bytes
    width: int

    def embed(self, texts: list[str]) -> Array:
        digests = (hashlib.shake_128(self.key + text.encode()).digest(self.width) for text in texts)
        numbers = np.frombuffer(b"".join(digests), np.uint8).reshape(len(texts), self.width)
        vectors = unit(numbers.astype(np.float32) - 127.5)
        vectors[[not text for text in texts]] = 0
        return vectors


def draw_vectors(
    random: mpc.Random, kind: str, settings: Scored, k: int, width: int
) -> UnitVectors | HashedVectors:
    """The embedding of a kind, in `width` dimensions."""
    if is_exact(kind):
        return HashedVectors(random.bytes(32).tobytes(), width)
    return UnitVectors.draw(random, kind, settings, k, width)


def _centred(coordinates: Array) -> Array:
    """A text's length moves all of its coordinates alike, and says little about it."""
    floats = coordinates.astype(np.float32)
    centred: Array = floats - floats.mean(axis=1, keepdims=True)
    return centred
