"""The nearest-neighbour search: each record's best candidates, tile by tile in bounded memory."""

from typing import NamedTuple

import numpy as np

from mpc.typing import Array
from protocols.linkage.matcher.blocks import Tile, excluded
from protocols.linkage.tiling import even_tiles

CANDIDATES_PER_RECORD = 4
SIDE = 8192
_SUBTILE = 1024
_GROUP = 32


class TopK(NamedTuple):
    """Each record's k greatest `values`, and the `partners` in the other file that give them.

    A value of −∞ marks an empty place.
    """

    values: Array
    partners: Array

    @classmethod
    def none(cls, records: int, depth: int) -> "TopK":
        return cls(np.full((records, depth), -np.inf), np.zeros((records, depth), np.int32))

    def merge(self, records: Array | slice, values: Array, partners: Array) -> None:
        values = np.hstack([self.values[records], values])
        partners = np.hstack([self.partners[records], partners])
        top = np.argsort(-values, axis=1, kind="stable")[:, : self.values.shape[1]]
        self.values[records] = np.take_along_axis(values, top, 1)
        self.partners[records] = np.take_along_axis(partners, top, 1)


class Candidates:
    """The best partners so far of each of both holders' records."""

    def __init__(self, sizes: tuple[int, int], depth: int) -> None:
        self._sides = [TopK.none(size, depth) for size in sizes]

    def add(self, tile: Tile, of_rows: TopK, of_columns: TopK) -> None:
        self._sides[0].merge(tile.rows, of_rows.values, tile.columns[of_rows.partners])
        self._sides[1].merge(tile.columns, of_columns.values, tile.rows[of_columns.partners])

    def pairs(self) -> tuple[Array, Array, Array]:
        """Alice's record, bob's record and the value of each pair, once."""
        count, codes, values = len(self._sides[1].values), [], []
        for side, best in enumerate(self._sides):
            filled = best.values > -np.inf
            own, other = filled.nonzero()[0], best.partners[filled].astype(np.int64)
            codes.append(other * count + own if side else own * count + other)
            values.append(best.values[filled])
        distinct, first = np.unique(np.concatenate(codes), return_index=True)
        rows, columns = np.divmod(distinct, count)
        return rows.astype(np.int32), columns.astype(np.int32), np.concatenate(values)[first]


def products(a: Array, b: Array, labels: tuple[Array, Array]) -> Array:
    """a @ b.T, with −∞ for the pairs that blocking leaves out."""
    table: Array = a @ b.T
    if (mask := excluded(*labels)) is not None:
        table[mask] = -np.inf
    return table


def top_of_rows(table: Array, depth: int) -> TopK:
    """The `depth` greatest of each row. `table` is changed meanwhile, and restored."""
    rows, best = np.arange(len(table)), TopK.none(len(table), depth)
    for place in range(depth):
        best.partners[:, place] = found = table.argmax(axis=1)
        best.values[:, place] = table[rows, found]
        table[rows, found] = -np.inf
    for place in reversed(range(depth)):
        table[rows, best.partners[:, place]] = best.values[:, place]
    return best


def top_of_columns(table: Array, depth: int) -> TopK:
    """The same for columns. NumPy's argmax down a column is slow, and its max is not."""
    if depth > 1 or len(table) < _GROUP:
        return top_of_rows(np.ascontiguousarray(table.T), depth)
    whole = len(table) // _GROUP * _GROUP
    maxima = np.vstack([table[:whole].reshape(-1, _GROUP, table.shape[1]).max(1), table[whole:]])
    group = maxima.argmax(axis=0)
    start = np.minimum(group * _GROUP, len(table) - _GROUP)
    near = table[start[:, None] + np.arange(_GROUP), np.arange(table.shape[1])[:, None]]
    return TopK(near.max(axis=1, keepdims=True), (start + near.argmax(axis=1))[:, None])


def search_tile(a: Array, b: Array, rows: Array, columns: Array) -> tuple[TopK, TopK]:
    """Candidates for each row of `a` and of `b`, by the inner products of these int8 vectors.

    `rows` and `columns` are their blocks. A large tile is cut into subtiles, and a record keeps
    only the best of each, which is faster than a true top k. The records are shuffled, so a true
    partner is lost only if a better candidate falls into the same subtile, for both of its records.
    The products are exact in float32.
    """
    a, b = a.astype(np.float32), b.astype(np.float32)
    down, across = even_tiles(len(a), _SUBTILE), even_tiles(len(b), _SUBTILE)
    row_depth, column_depth = (
        -(-CANDIDATES_PER_RECORD // len(subtiles)) for subtiles in (across, down)
    )
    of_rows = TopK.none(len(a), row_depth * len(across))
    of_columns = TopK.none(len(b), column_depth * len(down))
    for i, some in enumerate(down):
        for j, others in enumerate(across):
            table = products(a[some], b[others], (rows[:, some], columns[:, others]))
            found, places = top_of_rows(table, row_depth), np.s_[some, j :: len(across)]
            of_rows.values[places] = found.values
            of_rows.partners[places] = found.partners + others.start
            found, places = top_of_columns(table, column_depth), np.s_[others, i :: len(down)]
            of_columns.values[places] = found.values
            of_columns.partners[places] = found.partners + some.start
    return of_rows, of_columns
