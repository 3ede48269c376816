"""The paper's experiments, on two files and their true pairs. They run in the clear."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import mpc
from mpc.typing import Array
from protocols.linkage.embedding import coordinates
from protocols.linkage.embedding.references import edit_distances
from protocols.linkage.evaluation.accuracy import Curve, plain_ids, read_pairs
from protocols.linkage.matcher.matching import squared_distance_factors
from protocols.linkage.methods import ByDistance
from protocols.linkage.records import Records
from protocols.linkage.settings import as_embedding
from protocols.tables import ReadOptions, Source
from protocols.tables.text import quoted

PRECISIONS = tuple(step / 10 for step in range(1, 11))
PLAIN = {"plain text": False, "plain text, over the length": True}
"""Damerau-Levenshtein distance between the values themselves, and whether it is relative."""
MAX_PAIRS = 2_000_000_000
_PAIRS_AT_ONCE = 1 << 20
_PLAIN_STEPS = 10_000


def _variant(k: int, n: int, length: int) -> tuple[str, dict[str, object]]:
    return f"variant k={k} n={n} L={length}", {"method": "paper", "k": k, "n": n, "length": length}


def _original(k: int) -> tuple[str, dict[str, object]]:
    return f"original k={k} L=20", {"method": "sparsemap", "k": k}


_BEST = [_variant(100, 1, 15), *((name, dict[str, object]()) for name in PLAIN)]
FIGURES: dict[str, list[tuple[str, dict[str, object]]]] = {
    "Fig. 1: string length": [_variant(50, 10, length) for length in (5, 15, 25)],
    "Fig. 2: strings in a set": [_variant(50, n, 15) for n in (1, 5, 10)],
    "Fig. 3: dimensions": [_variant(k, 1, 15) for k in (25, 50, 100)],
    "Fig. 4: dimensions of the original": [_original(k) for k in (16, 32, 64)],
    "Fig. 5: original (k = 64) and variant": [_original(64), *_BEST],
    "Fig. 6: original (k = 100) and variant": [_original(100), *_BEST],
}
TIMED = [_original(64)[0], _original(100)[0], _variant(100, 1, 15)[0]]
"""The settings in the paper's table of times."""


@dataclass
class Trials:
    """For each draw of one setting: the recall at each of `PRECISIONS`, and the seconds that
    embedding and matching took."""

    recalls: list[list[float]] = field(default_factory=list)
    seconds: list[tuple[float, float]] = field(default_factory=list)

    @property
    def summary(self) -> Array:
        """The mean, least and most recall, by precision."""
        return np.array([pick(self.recalls, axis=0) for pick in (np.mean, np.min, np.max)])


def true_rows(a: Records, b: Records, truth: Source, options: ReadOptions | None) -> Array:
    """The true pairs as two arrays of rows."""
    pairs, sides = read_pairs(truth, options), []
    for records, ids, name in zip((a, b), pairs, ("first", "second"), strict=True):
        row_of = {each: row for row, each in enumerate(plain_ids(pl.Series(records.ids)))}
        sides.append([row_of.get(each, -1) for each in ids])
        if len(ids) and max(sides[-1]) < 0:
            raise mpc.InputError(
                f"No {ids.name} of the truth, such as {quoted(ids[0])}, is in the {name} file."
            )
    if not len(pairs):
        raise mpc.InputError("The truth has no pairs, so there is no recall to measure.")
    return np.array(sides)


def run_experiments(
    a: Records,
    b: Records,
    truth: Array,
    draws: int,
    distance: str | None,
    progress: Callable[[str, int, int | None], None],
) -> dict[str, Trials]:
    """Every setting of `FIGURES`, each with `draws` fresh reference sets."""
    if len(a) * len(b) > MAX_PAIRS:
        raise mpc.InputError(f"The experiments compare all pairs, and take {MAX_PAIRS:,} at most.")
    settings = {name: options for lines in FIGURES.values() for name, options in lines}
    results = {name: Trials() for name in settings}
    for number, (name, options) in enumerate(settings.items()):
        for draw in range(1 if name in PLAIN else draws):
            progress("Experiments", number * draws + draw, len(settings) * draws)
            started = time.perf_counter()
            if name in PLAIN:
                distances = _plain_distances(a, b, PLAIN[name])
            else:
                distances = _embedded_distances(a, b, distance=distance, **options)
            embedded = time.perf_counter()
            curve = _curve(distances, truth, len(a), len(b))
            results[name].seconds.append((embedded - started, time.perf_counter() - embedded))
            results[name].recalls.append([curve.recall_at(each) for each in PRECISIONS])
    return results


def _embedded_distances(a: Records, b: Records, **options: object) -> Callable[[slice], Array]:
    settings = as_embedding(a.settings(**options))
    assert isinstance(settings, ByDistance)
    references = {kind: coordinates.create(mpc.Random(), kind, settings) for kind in set(a.kinds)}
    x, y = squared_distance_factors(*(np.hstack(coordinates.embed(r, references)) for r in (a, b)))
    y = -y
    return lambda part: (y[part] @ x.T).astype(np.intp)


def _plain_distances(a: Records, b: Records, is_relative: bool) -> Callable[[slice], Array]:
    """The fields' distances are added up. A relative one is over the longer value's length."""

    def distances(part: slice) -> Array:
        total = np.zeros((part.stop - part.start, len(a)))
        for ours, theirs in zip(a.fields, b.fields, strict=True):
            texts = [theirs.texts[code] for code in theirs.codes[part]]
            table = edit_distances(texts, ours.texts, "damerau")
            if is_relative:
                longer = np.maximum.outer([*map(len, texts)], [len(t) or 1 for t in ours.texts])
                table = table / longer * _PLAIN_STEPS
            total += table[:, ours.codes]
        return np.rint(total).astype(np.intp)

    return distances


def _curve(distances: Callable[[slice], Array], truth: Array, rows: int, columns: int) -> Curve:
    """`distances` gives whole numbers, with a row for each of some of the second file's records."""
    links, true = np.zeros(0, np.intp), []
    for part in mpc.tiles(columns, _PAIRS_AT_ONCE // rows):
        table = distances(part)
        i, j = truth[:, (truth[0] >= 0) & (part.start <= truth[1]) & (truth[1] < part.stop)]
        true.append(table[j - part.start, i])
        counts = np.bincount(table.ravel(), minlength=len(links))
        counts[: len(links)] += links
        links = counts
    right, steps = np.bincount(np.concatenate(true), minlength=len(links)), np.flatnonzero(links)
    return Curve(-steps, links.cumsum()[steps], right.cumsum()[steps], truth.shape[1])
