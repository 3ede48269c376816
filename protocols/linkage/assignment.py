"""From scored pairs to links."""

import numpy as np

import mpc
from protocols.linkage.records import Array
from protocols.linkage.settings import HOLDERS

TOKEN_BYTES = 12


def assign(rows: Array, columns: Array, scores: Array, many: str | None) -> Array:
    """The positions of the pairs that are linked when the best come first.

    Each record is used once, except that `many`'s records may share a partner.
    """
    order = np.argsort(-scores, kind="stable")
    if many is not None:
        return order[_is_first((rows, columns)[HOLDERS.index(many)][order])]
    is_used = [np.zeros(int(side.max(initial=0)) + 1, bool) for side in (rows, columns)]
    linked = [order[:0]]
    while len(order):
        # A pair that is the best left for both of its records is one that the greedy walk takes.
        linked.append(order[_is_first(rows[order]) & _is_first(columns[order])])
        is_used[0][rows[linked[-1]]] = is_used[1][columns[linked[-1]]] = True
        order = order[~(is_used[0][rows[order]] | is_used[1][columns[order]])]
    return np.concatenate(linked)


def _is_first(records: Array) -> Array:
    first = np.full(int(records.max(initial=0)) + 1, len(records))
    np.minimum.at(first, records, np.arange(len(records)))
    is_first: Array = first[records] == np.arange(len(records))
    return is_first


def handouts(
    rows: Array, columns: Array, scores: Array, many: str | None, random: mpc.Random
) -> list[tuple[Array, Array, Array]]:
    """For each holder, its linked records in their own order, with a token and a score each.

    A record with several partners appears once, with its best score. They all get its token.
    """
    groups, group = np.unique(rows if many == "bob" else columns, return_inverse=True)
    tokens = random.bytes(TOKEN_BYTES * len(groups)).reshape(-1, TOKEN_BYTES)[group]
    order, results = np.argsort(-scores, kind="stable"), []
    for side in (rows, columns):
        records, first = np.unique(side[order], return_index=True)
        results.append((records.astype("<i8"), tokens[order[first]], scores[order[first]]))
    return results
