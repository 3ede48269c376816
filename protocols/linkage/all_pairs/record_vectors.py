"""One short vector for each record, and the rule by which two of them match without a matcher."""

import functools
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import bands
from protocols.linkage.all_pairs.comparison import Operand, Rule
from protocols.linkage.embedding import coordinates
from protocols.linkage.embedding.unit_vectors import (
    ROWS_AT_ONCE,
    draw_vectors,
    rotation,
    unit,
)
from protocols.linkage.kinds import KINDS, MAX_LETTERS, is_numeric
from protocols.linkage.messages import Seed
from protocols.linkage.methods import ByDistance, Scored
from protocols.linkage.records import Records, Values, generated

WIDTH = 320
FULL_SCORE = 2 * WIDTH
"""Σ|y| of bob's vector y, and so the product of equal records."""
LEAST_THRESHOLD, HIGHEST_DEFAULT = 0.25, 0.97
RECORDS_PER_FALSE_LINK = 1700

_LARGEST = 7
_MISSING_LENGTH = 0.4
"""The length of a missing field's random vector. At 0, two records of one common name and nothing
else would be equal. At 1, a missing field would count as a different one."""
_FOURIER_SCALE, _FOURIER_SHARE = 2.0, 0.3
_SAMPLE, _STEPS = 1500, 400
_NOISE = 0.05
"""The deviation that signs, rounding and the other name add to a cosine."""


@dataclass(frozen=True)
class Comparison:
    """One holder's side of the secure comparison. A pair at the threshold has the margin 0."""

    operand: Operand
    """A row for each record, and a last one that matches nothing and stands for all the padding."""
    rule: Rule
    threshold: float
    """The least score or the greatest distance, as a user gives it."""
    band_margins: tuple[int, int]
    """The least margins of the second and of the third band."""
    vectors: Array | None = None
    """With the paper's methods, each record's vector."""


class RecordVectors:
    """Embeds a whole record as one vector: the weighted sum of its fields' vectors, rotated."""

    def __init__(self, seed: Seed, settings: Scored) -> None:
        self._seed, self._kinds = seed, settings.fields
        self._unit_vectors, self._fourier = {}, {}
        for kind in set(self._kinds):
            k, random = settings.k or 256, seed.random(kind)
            width = min(k - 1, 128 if is_numeric(kind) else 192)
            self._unit_vectors[kind] = draw_vectors(random, kind, settings, k, width)
            frequencies = _FOURIER_SCALE * generated.normal(random, width, width)
            phases = 2 * np.pi * generated.uniform(random, width)
            self._fourier[kind] = frequencies.astype(np.float32), phases.astype(np.float32)
        # All names have one place, so that swapping them changes nothing.
        self._places = [
            self._kinds.index(kind) if kind == "name" else field
            for field, kind in enumerate(self._kinds)
        ]
        places = sorted(set(self._places))
        widths = [len(self._fourier[self._kinds[place]][1]) for place in places]
        # Fields that have more dimensions than the record's vector also disturb each other.
        self._noise = (_NOISE**2 + max(0, 1 / WIDTH - 1 / sum(widths))) ** 0.5
        whole = rotation(seed.random("rotation"), sum(widths), WIDTH)
        self._rotations = dict(zip(places, np.split(whole, np.cumsum(widths)), strict=False))

    def _field(self, kind: str, texts: list[str]) -> Array:
        vectors = self._unit_vectors[kind].embed(texts)
        if not is_numeric(kind):
            return vectors
        # Numbers are often alike by chance. Random Fourier features favour the nearly equal.
        frequencies, phases = self._fourier[kind]
        features = unit(np.cos(vectors @ frequencies + phases))
        return unit((1 - _FOURIER_SHARE) ** 0.5 * vectors + _FOURIER_SHARE**0.5 * features)

    def embed(self, fields: list[Values]) -> Array:
        total, private = np.zeros((len(fields[0].codes), WIDTH), np.float32), mpc.Random()
        for kind, place, values in zip(self._kinds, self._places, fields, strict=True):
            used, codes = np.unique(values.codes, return_inverse=True)
            vectors = self._field(kind, [values.texts[code] for code in used.tolist()])[codes]
            is_missing = ~values.is_present
            noise = generated.normal(private, int(is_missing.sum()), vectors.shape[1])
            vectors[is_missing] = _MISSING_LENGTH * unit(noise)
            total += KINDS[kind].vector_length * vectors @ self._rotations[place]
        return total

    def default_threshold(self, sizes: tuple[int, int]) -> float:
        """The least score at which generated people give one false link in so many records.

        It uses the settings, the sizes and the seed, and no record.
        """
        above = self._shares_above()
        least = np.count_nonzero(above * max(sizes) * RECORDS_PER_FALSE_LINK > 1) - len(above) // 2
        return float(np.clip(least / _STEPS, LEAST_THRESHOLD, HIGHEST_DEFAULT))

    def share_above(self, score: float) -> float:
        """Of pairs of generated strangers, the share with at least this score."""
        above = self._shares_above()
        return float(above[len(above) // 2 + round(score * _STEPS)])

    def _shares_above(self) -> Array:
        """`share_above` in steps of 1 / `_STEPS`, with the score 0 in the middle.

        Fields are taken to be independent, so the distribution of a sum of their cosines is the
        convolution of their own.
        """
        scale = _STEPS / sum(KINDS[kind].vector_length ** 2 for kind in self._kinds)
        steps = np.arange(-_STEPS, _STEPS + 1)
        density = np.exp(-0.5 * (steps / _STEPS / self._noise) ** 2)
        cosines = {kind: self._stranger_cosines(kind) for kind in set(self._kinds)}
        for kind in self._kinds:
            top = KINDS[kind].vector_length ** 2 * scale
            found = np.rint(cosines[kind] * top).astype(int) + _STEPS
            field = np.bincount(found, minlength=len(steps)) / len(found)
            field[round(top) + _STEPS] += KINDS[kind].equal_by_chance
            density = np.convolve(density, field, "full")
        above: Array = np.cumsum(density[::-1])[::-1] / density.sum()
        return above

    def _stranger_cosines(self, kind: str) -> Array:
        texts = generated.values(self._seed.random(f"chance {kind}"), kind, _SAMPLE)
        vectors = self._field(kind, list(dict.fromkeys(texts)))
        cosines: Array = (vectors @ vectors.T)[np.tri(len(vectors), k=-1, dtype=bool)]
        return cosines


@functools.lru_cache
def share_above_score(settings: Scored) -> float:
    """Of pairs of generated strangers, the share that reach the threshold of `scored`."""
    assert settings.threshold is not None
    return RecordVectors(Seed(b"strangers"), settings).share_above(settings.threshold)


def by_score(
    s: mpc.Session, records: Records, seed: Seed, settings: Scored, sizes: tuple[int, int]
) -> Comparison:
    """The comparison of `scored`, by sign random projection (SimHash) on alice's side.

    Alice keeps only the signs x of a record's vector, and bob rounds his to small integers y. Then

        score = x·y / Σ|y|

    estimates the cosine of the two records. Each of alice's bits costs an oblivious transfer,
    whereas bob's finer numbers cost nothing more.
    """
    embedding, is_alice = RecordVectors(seed, settings), s.me == "alice"
    threshold = _threshold(s, embedding, settings, sizes)
    vectors = np.zeros((len(records) + 1, WIDTH), np.int8)
    for part in mpc.tiles(len(records), ROWS_AT_ONCE):
        s.progress(f"Embedding {s.names[s.me]}'s records", part.start, len(records))
        whole = embedding.embed([Values(v.texts, v.codes[part]) for v in records.fields])
        vectors[part] = whole > 0 if is_alice else _rounded(whole)
    s.progress(f"Embedding {s.names[s.me]}'s records", len(records), len(records))
    most = _LARGEST * WIDTH
    if is_alice:
        operand = Operand(vectors, np.where(np.arange(len(vectors)) < len(records), 0, -most))
    else:  # With alice's bits b, x = 2b − 1.
        operand = Operand(2 * vectors, -vectors.sum(axis=1) - threshold)
    rule = Rule((mpc.Bit, mpc.Int(5)), WIDTH, 2 * most + FULL_SCORE)
    third = (FULL_SCORE - threshold) // 3
    return Comparison(operand, rule, round(threshold / FULL_SCORE, 4), (third, 2 * third))


def _rounded(vectors: Array) -> Array:
    """Small whole numbers in proportion, whose sizes add up to `FULL_SCORE`."""
    sizes = np.abs(vectors)
    sizes = np.minimum(sizes * FULL_SCORE / sizes.sum(axis=1, keepdims=True), _LARGEST - 0.5)
    whole = np.floor(sizes)
    ranks = np.argsort(np.argsort(whole - sizes, axis=1), axis=1)
    whole += ranks < FULL_SCORE - whole.sum(axis=1, keepdims=True)
    return np.copysign(whole, vectors)  # type: ignore[no-any-return]


def _threshold(
    s: mpc.Session, embedding: RecordVectors, settings: Scored, sizes: tuple[int, int]
) -> int:
    if settings.threshold is not None:
        return int(np.ceil(round(settings.threshold * FULL_SCORE, 6)))
    # Either could compute it, but two machines may round differently.
    if s.me == "bob":
        threshold = round(embedding.default_threshold(sizes) * FULL_SCORE)
        s.send(threshold, random=True)
        return threshold
    sent = s.receive(limit=0)
    if type(sent) is not int or not LEAST_THRESHOLD * FULL_SCORE <= sent <= FULL_SCORE:
        raise mpc.PeerError.malformed("bob", "threshold")
    return sent


def by_distance(s: mpc.Session, records: Records, settings: ByDistance) -> Comparison:
    """The paper's vectors and a greatest distance t: the margin is t² − |a|² − |b|² + 2a·b."""
    real = np.hstack(coordinates.embed(records, coordinates.share(s, settings)))
    is_alice, most = s.me == "alice", real.shape[1] * MAX_LETTERS**2
    threshold = min(settings.squared_threshold, most)
    vectors = np.pad(real, ((0, 1), (0, 0))).astype(np.int16)
    offsets = -np.einsum("ij,ij->i", vectors, vectors, dtype=np.int64)
    offsets[len(real) :] = -threshold - 1
    operand = Operand(vectors, offsets) if is_alice else Operand(2 * vectors, offsets + threshold)
    rule = Rule((mpc.UInt(8), mpc.UInt(9)), real.shape[1], 2 * most + 2)
    second, third = (threshold - square for square in bands.greatest_squares(threshold))
    return Comparison(operand, rule, round(threshold**0.5, 4), (second, third), real)
