"""The matcher's local work, on vectors in the holders' shuffled order."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import bands
from protocols.linkage.agreement import EQUAL, SHORTER
from protocols.linkage.embedding.strangers import safe_squared_threshold
from protocols.linkage.embedding.unit_vectors import ROWS_AT_ONCE, unit
from protocols.linkage.links import assign
from protocols.linkage.matcher import outlines, search
from protocols.linkage.matcher.blocks import Blocks
from protocols.linkage.matcher.comparator import FieldComparator
from protocols.linkage.matcher.scoring import score
from protocols.linkage.matcher.search import Candidates, TopK
from protocols.linkage.matcher.workers import Workers
from protocols.linkage.methods import ByDistance, Scored

PAIR = np.dtype([("a", "<i4"), ("b", "<i4"), ("squared_distance", "<i4")])
_DISTANCE_SIDE = 1024
_MAX_FIELD_BITS = 12
_SHORTENED = 0.5

Vectors = Sequence[Sequence[Array]]
"""By holder, then by field."""
Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class Matcher:
    """The matcher's own choices, which the holders need not know."""

    cluster: str | None = dataclasses.field(default=None, compare=False)
    """The address of a Dask scheduler to run the tiles on."""
    pair_file: str | None = dataclasses.field(default=None, compare=False)
    """Where the list of distances goes, for `read_pairs`. Without it, no list is kept."""


@dataclass(frozen=True)
class Summary:
    """The matcher's result. `uncovered` records met none of the other holder's in any block."""

    sizes: tuple[int, int]
    compared: int
    uncovered: tuple[int, int]
    links: int
    listed: int


def read_pairs(pair_file: str) -> Iterator[Array]:
    """The matcher's list in batches: the pseudonyms `a` and `b`, and their `squared_distance`.

    Example:
        nearest = min(batch["squared_distance"].min() for batch in read_pairs("pairs.bin"))
    """
    with open(pair_file, "rb") as file:
        while len(batch := np.fromfile(file, PAIR, 1 << 20)):
            yield batch


def match_scored(
    vectors: Vectors, blocks: Blocks, settings: Scored, workers: Workers, progress: Progress
) -> tuple[Array, Array, Array]:
    """The links of `scored`, as alice's record, bob's record and the band.

    One inner product for each pair finds each record's few best candidates. Only those are scored
    field by field.
    """
    comparator = FieldComparator(vectors, settings)
    a, b = (_search_vectors(comparator, holder) for holder in range(2))
    candidates = Candidates(comparator.sizes, search.CANDIDATES_PER_RECORD)
    tiles = blocks.tiles(search.SIDE)
    jobs = ((a[tile.rows], b[tile.columns], *blocks.labels(tile)) for tile in tiles)
    for done, found in enumerate(workers.map(search.search_tile, jobs)):
        candidates.add(tiles[done], *found)
        progress("Comparing tiles", done + 1, len(tiles))
    rows, columns, probabilities = score(comparator, *candidates.pairs()[:2], settings, progress)
    probabilities = probabilities.round(4)
    kept = probabilities >= (settings.threshold or bands.EVEN_ODDS)
    return rows[kept], columns[kept], bands.of_probabilities(probabilities[kept])


def _search_vectors(comparator: FieldComparator, holder: int) -> Array:
    """One vector for each record, whose inner products rank its candidates.

    The fields are joined, each weighted by how rarely it is equal by chance. Names are added up, so
    that their order does not matter. Where one file has shorter dates or codes, outlines join in.
    """
    fields, names = comparator.vectors[holder], comparator.names
    bits = np.sqrt(np.minimum(-np.log2(comparator.u), _MAX_FIELD_BITS), dtype=np.float32)
    weights, shorter = bits[:, EQUAL], {}
    for field in comparator.codes:
        if (share := comparator.shortened(field)) > _SHORTENED:
            shorter[field] = int(comparator.lengths(field).argmax(axis=1).min())
            weights[field] *= max(1 - share, 0) ** 0.5 if comparator.kinds[field] == "date" else 1
    groups = [names] * bool(names) + [[f] for f in comparator.fields if f not in names]
    parts = []
    for part in mpc.tiles(len(fields[0]), ROWS_AT_ONCE):
        sums = [sum(fields[f][part] * weights[group].mean() for f in group) for group in groups]
        for field, length in shorter.items():
            own = comparator.outlines[holder][field][part]
            sums.append(
                bits[field, SHORTER] * outlines.vectors(own, length, comparator.kinds[field])
            )
        parts.append(np.rint(np.clip(unit(np.hstack(sums)) * 254, -127, 127)).astype(np.int8))
    return np.vstack(parts)


def match_distances(
    vectors: Vectors,
    blocks: Blocks,
    settings: ByDistance,
    workers: Workers,
    progress: Progress,
    pair_file: str | None,
) -> tuple[tuple[Array, Array, Array], int]:
    """The paper's step 8. It gives the links, and the length of the list in `pair_file`.

    Without a threshold the list has each record's nearest, however far. The links, which the
    holders are told, then reach only as far as strangers hardly come.
    """
    a, b = (np.hstack(fields) for fields in vectors)
    limit = {"all": 2**30, "close": settings.squared_threshold}.get(settings.listing, -1)
    candidates, listed = Candidates((len(a), len(b)), 1), 0
    tiles = blocks.tiles(_DISTANCE_SIDE)
    jobs = ((a[t.rows], b[t.columns], blocks.labels(t), limit if pair_file else -1) for t in tiles)
    with _appending(pair_file) as write:
        for done, (pairs, *nearest) in enumerate(workers.map(distance_tile, jobs)):
            tile = tiles[done]
            pairs["a"], pairs["b"] = tile.rows[pairs["a"]], tile.columns[pairs["b"]]
            listed += write(pairs)
            candidates.add(tile, *nearest)
            progress("Comparing tiles", done + 1, len(tiles))
        rows, columns, values = candidates.pairs()
        is_close = -values <= settings.squared_threshold
        rows, columns, values = rows[is_close], columns[is_close], values[is_close]
        if settings.listing == "nearest":
            listed += write(_pairs(rows, columns, -values))
    reach = settings.squared_threshold
    if settings.threshold is None:
        reach = safe_squared_threshold(settings, max(len(a), len(b)))
    links = assign(rows, columns, values, settings.many)
    links = links[-values[links] <= reach]
    return (rows[links], columns[links], bands.of_squares(-values[links], reach)), listed


def squared_distance_factors(a: Array, b: Array) -> tuple[Array, Array]:
    """Matrices whose product x @ y.T is −|a − b|², in floats that hold every sum exactly."""
    norms = [np.einsum("ij,ij->i", each, each, dtype=np.int64)[:, None] for each in (a, b)]
    dtype = np.float32 if norms[0].max() + norms[1].max() < 2**23 else np.float64
    x = np.hstack([2 * a.astype(dtype), -norms[0], -np.ones_like(norms[0])], dtype=dtype)
    return x, np.hstack([b, np.ones_like(norms[1]), norms[1]], dtype=dtype)


def distance_tile(
    a: Array, b: Array, labels: tuple[Array, Array], limit: int
) -> tuple[Array, TopK, TopK]:
    """The pairs whose squared distance is at most `limit`, and each record's nearest."""
    table = search.products(*squared_distance_factors(a, b), labels)
    close = np.flatnonzero(table >= -limit)
    pairs = _pairs(*np.divmod(close, len(b)), -table.ravel()[close])
    return pairs, search.top_of_rows(table, 1), search.top_of_columns(table, 1)


def _pairs(*columns: Array) -> Array:
    pairs = np.empty(len(columns[0]), PAIR)
    pairs["a"], pairs["b"], pairs["squared_distance"] = columns
    return pairs


@contextlib.contextmanager
def _appending(pair_file: str | None) -> Iterator[Callable[[Array], int]]:
    if pair_file is None:
        yield lambda _: 0
        return
    try:
        with open(pair_file, "wb") as file:
            yield lambda pairs: file.write(pairs.tobytes()) // PAIR.itemsize
    except OSError as error:
        raise mpc.InputError(f"Cannot write the list of pairs: {error}.") from error
