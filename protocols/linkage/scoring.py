"""Match probabilities by the model of Fellegi and Sunter, fitted without ground truth.

Each field's cosine falls into a level. A pair's odds are the prior's, times m/u for each field:
how often matches are at that level, over how often random pairs are. Random pairs give u, and
expectation-maximisation gives m and the prior. A missing field counts for nothing.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

import mpc
from protocols.linkage.assignment import assign
from protocols.linkage.embedding import spans
from protocols.linkage.records import Array
from protocols.linkage.settings import HOLDERS, Settings

_EDGES = np.array([0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.999], np.float32)
_EQUAL, _MISSING = len(_EDGES), len(_EDGES) + 1
_USUAL_M = np.array([0.04, 0.01, 0.02, 0.03, 0.05, 0.06, 0.05, 0.04, 0.7])
_USUAL_U = np.array([0.9, 0.06, 0.025, 0.007, 0.003, 0.0015, 0.0005, 0.0005, 0.0025])
_USUAL_WEIGHT = 50
"""The usual rates count as so many observed pairs. They decide only in very small files."""
_LEAST_EQUAL = 0.3
"""The least share of matches that agree in a field. Without it, files with nobody in common would
be explained as matches that look like chance."""
_IDENTIFYING = 3
"""Rows of one file that are equal in so many fields are one person, and make no value common."""
_SWAP_BITS = 4.0
_HOPELESS_BITS = 12
_SAMPLE = 1000
_ROUNDS = 20
_PAIRS_AT_ONCE = 1 << 12


class Evidence:
    """Both holders' int8 vectors, `vectors[holder][field]`, and what follows from them alone."""

    def __init__(self, vectors: Sequence[Sequence[Array]], settings: Settings) -> None:
        kinds, self.many = settings.fields, settings.many
        self.vectors = vectors
        self.sizes = len(vectors[0][0]), len(vectors[1][0])
        self.norms = [[np.sqrt(_dots(each, each)) for each in fields] for fields in vectors]
        self.names = [field for field, kind in enumerate(kinds) if kind == "name"]
        self.fields = range(len(kinds))
        self.comparisons = [(f, f) for f in self.fields] + [*itertools.permutations(self.names, 2)]
        straight = np.arange(len(kinds))
        readings = [straight]
        for i, j in itertools.combinations(self.names, 2):
            readings.append(straight.copy())
            readings[-1][[i, j]] = self.comparisons.index((i, j)), self.comparisons.index((j, i))
        self.readings = np.array(readings)
        """The comparison for each field: first as given, then with any two names swapped."""
        self._count_equal_values()
        self.u = np.array([self._chance_levels(field) for field in self.fields])

    def _count_equal_values(self) -> None:
        """Number the records so that equal ones share a number, and count each value's people."""
        values, records = [], np.zeros(sum(self.sizes), np.int64)
        for field in self.fields:
            mixer = mpc.Random(b"equal values").integers(2**40, self.vectors[0][field].shape[1])
            hashes = [np.einsum("ij,j->i", fields[field], mixer) for fields in self.vectors]
            values.append(np.unique(np.hstack(hashes), return_inverse=True)[1])
            records = np.unique(records * len(records) + values[-1], return_inverse=True)[1]
        self.records = np.split(records, self.sizes[:1])
        self.is_original = [np.count_nonzero(norms, axis=0) < _IDENTIFYING for norms in self.norms]
        for is_original, numbers in zip(self.is_original, self.records, strict=True):
            is_original[np.unique(numbers, return_index=True)[1]] = True
        if self.many is not None:  # Rows that may share a partner say nothing of what is common.
            self.is_original[HOLDERS.index(self.many)][:] = False
        people = np.hstack(self.is_original)
        self.people = int(people.sum())
        self.counts = [np.split(np.bincount(v, people)[v], self.sizes[:1]) for v in values]

    def _chance_levels(self, field: int) -> Array:
        """u, from pairs within each file: its order is random, and it holds few matches."""
        seen = _USUAL_WEIGHT * _USUAL_U
        for fields, norms, people in zip(self.vectors, self.norms, self.is_original, strict=True):
            rows = np.flatnonzero(norms[field] * people)[:_SAMPLE]
            sample = fields[field][rows] / norms[field][rows, None]
            cosines = (sample @ sample.T)[np.tri(len(rows), k=-1, dtype=bool)]
            seen = seen + np.bincount(np.searchsorted(_EDGES, cosines), minlength=_MISSING)
        rates: Array = seen / seen.sum()
        return rates

    def levels(self, rows: Array, columns: Array) -> Array:
        """`levels[comparison, pair]`."""
        levels = np.empty((len(self.comparisons), len(rows)), np.uint8)
        for span in spans(len(rows), _PAIRS_AT_ONCE):
            these, those = rows[span], columns[span]
            a = [each[these].astype(np.float32) for each in self.vectors[0]]
            b = [each[those].astype(np.float32) for each in self.vectors[1]]
            for number, (i, j) in enumerate(self.comparisons):
                scale = self.norms[0][i][these] * self.norms[1][j][those]
                found = np.searchsorted(_EDGES, np.vecdot(a[i], b[j]) / np.maximum(scale, 1))
                levels[number, span] = np.where(scale > 0, found, _MISSING)
        return levels

    def rarity(self, rows: Array, columns: Array, levels: Array) -> Array:
        """The bits that an agreement gains on a rare value, or loses on a common one."""
        bits = np.zeros(levels.shape, np.float32)
        for number, (i, j) in enumerate(self.comparisons):
            equal = np.flatnonzero(levels[number] == _EQUAL)
            count = np.maximum(self.counts[i][0][rows[equal]], self.counts[j][1][columns[equal]])
            own = 2 if i == j and self.many is None else 1
            others, usual = np.maximum(count - own, 0), self.u[i, _EQUAL]
            bits[number, equal] = np.log2((usual * self.people + 1) / (others + 1))
        return bits

    def weights(self, m: Array, levels: Array, rarity: Array) -> tuple[Array, Array]:
        """Each pair's log₂ likelihood ratio, and the reading of its names that gives it."""
        table = np.log2(m / self.u).astype(np.float32)
        # Rates are noisy, but a closer value is never less of a sign than a farther one.
        table[:, :_EQUAL] = np.maximum.accumulate(table[:, :_EQUAL], axis=1)
        table[:, :_EQUAL] = np.minimum(table[:, :_EQUAL], table[:, _EQUAL:])
        table = np.pad(table, ((0, 0), (0, 1)))
        parts = [table[i][levels[c]] + rarity[c] for c, (i, _) in enumerate(self.comparisons)]
        totals = np.array([sum(parts[c] for c in reading) for reading in self.readings])
        totals[1:] -= _SWAP_BITS
        return totals.max(axis=0), totals.argmax(axis=0)


def _dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", a, b, dtype=np.int32).astype(np.float32)
    return dots


def score(
    evidence: Evidence, rows: Array, columns: Array, settings: Settings, tick: Callable[..., None]
) -> tuple[Array, Array, Array]:
    """The links among candidate pairs, and the probability that each is a match."""
    m = np.tile(_USUAL_M, (len(evidence.fields), 1))
    least = np.log2(max(evidence.sizes)) - _HOPELESS_BITS
    kept = []
    for span in spans(len(rows), 1 << 18) or [slice(0)]:
        tick("Scoring candidates", span.stop, len(rows))
        levels = evidence.levels(rows[span], columns[span])
        rarity = evidence.rarity(rows[span], columns[span], levels)
        has_hope = evidence.weights(m, levels, rarity)[0] > least
        kept.append([each[..., has_hope] for each in (rows[span], columns[span], levels, rarity)])
    rows, columns, levels, rarity = (np.hstack(parts) for parts in zip(*kept, strict=True))
    matches = min(evidence.sizes) / 10
    for done in range(_ROUNDS):
        tick("Fitting the model", done, None)
        weights, reading = evidence.weights(m, levels, rarity)
        prior = _prior_odds(matches, evidence.sizes, settings.many)
        odds = prior * np.exp2(np.minimum(weights, 500), dtype=float)
        links = assign(rows, columns, weights, settings.many)
        chances = _probabilities(evidence, rows, columns, odds, links, settings.many)
        m = _match_levels(levels[evidence.readings[reading[links]].T, links], chances)
        before, matches = matches, float(chances.sum())
        if done > 1 and abs(matches - before) < 5e-4 * (before + 1):
            break
    return rows[links], columns[links], chances


def _prior_odds(matches: float, sizes: tuple[int, int], many: str | None) -> float:
    """That two records without another partner are a match. Some always have no partner."""
    free = [max(size - matches, size / 50) + 1 for size in sizes]
    if many is not None:
        one = 1 - HOLDERS.index(many)
        free[one] = sizes[one]
    return (matches + 0.1) / (free[0] * free[1])


def _probabilities(
    evidence: Evidence, rows: Array, columns: Array, odds: Array, links: Array, many: str | None
) -> Array:
    """A link's odds against no partner, and against each rival that is itself free."""
    against, sides = np.ones(len(links)), (rows, columns)
    for own in (0, 1) if many is None else (HOLDERS.index(many),):
        records, partners = sides[own], sides[1 - own]
        taken, chosen = np.zeros(evidence.sizes[1 - own]), np.full(evidence.sizes[own], -1)
        if many is None:
            taken[partners[links]] = odds[links]
        # A copy of the chosen partner is the same person, and so no rival.
        contents = evidence.records[1 - own][partners]
        chosen[records[links]] = contents[links]
        rivals = np.where(contents == chosen[records], 0, odds / (1 + taken[partners]))
        against += np.bincount(records, rivals, evidence.sizes[own])[records[links]]
    chances: Array = odds[links] / (odds[links] + against)
    return chances


def _match_levels(levels: Array, chances: Array) -> Array:
    seen = np.array([np.bincount(each, chances, _MISSING + 1)[:_MISSING] for each in levels])
    seen = seen + _USUAL_WEIGHT * _USUAL_M
    unequal = seen[:, :_EQUAL].sum(axis=1)
    seen[:, _EQUAL] = np.maximum(seen[:, _EQUAL], unequal * _LEAST_EQUAL / (1 - _LEAST_EQUAL))
    rates: Array = seen / seen.sum(axis=1, keepdims=True)
    return rates
