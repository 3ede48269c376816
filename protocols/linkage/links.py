"""From scored pairs to links, and each holder's part of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

import mpc
from mpc.typing import Array
from protocols.linkage.methods import HOLDERS
from protocols.linkage.records import Records

TOKEN_BYTES = 12


@dataclass(frozen=True, repr=False)
class Links:
    """A holder's linked `rows`, each with a token that the other holder has too.

    A link's score stands for one of three bands, and a higher one is a better match.
    """

    rows: Array
    tokens: list[str]
    scores: Array
    order: Array
    """The row behind each of this holder's pseudonyms."""
    vectors: Array | None = None
    """After comparing all pairs by one of the paper's methods, the vector of each linked row."""

    @classmethod
    def of(cls, pseudonyms: Array, tokens: Array, scores: Array, order: Array) -> "Links":
        by_row = np.argsort(order[pseudonyms])
        # The letter keeps a spreadsheet from reading a token such as 12e4 as a number.
        texts = [f"L{token.tobytes().hex()}" for token in tokens[by_row]]
        return cls(order[pseudonyms][by_row], texts, scores[by_row], order)

    def to_frame(self, records: Records) -> pl.DataFrame:
        """The columns id, link and score, for the holder of `records`."""
        ids, tokens = (pl.Series(each, dtype=pl.String) for each in (records.ids, self.tokens))
        return pl.DataFrame({"id": ids.gather(self.rows), "link": tokens, "score": self.scores})

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} linked rows>"


def joined(alice: Links, bob: Links) -> tuple[Array, Array, Array]:
    """Alice's row, bob's row and the score of each link, for someone who has both results.

    Example:
        rows_a, rows_b, scores = joined(run["alice"], run["bob"])
    """
    ours, theirs = _paired(alice, bob)
    return alice.rows[ours], bob.rows[theirs], np.minimum(alice.scores[ours], bob.scores[theirs])


def distances(alice: Links, bob: Links) -> Array:
    """The distance of each link in `joined`, from both holders' `vectors`."""
    assert alice.vectors is not None and bob.vectors is not None
    ours, theirs = _paired(alice, bob)
    found: Array = np.linalg.norm(alice.vectors[ours].astype(float) - bob.vectors[theirs], axis=1)
    return found


def _paired(alice: Links, bob: Links) -> tuple[Array, Array]:
    """The positions in both results of each link."""
    many, one = (bob, alice) if len(bob) > len(alice) else (alice, bob)
    position_of = {token: position for position, token in enumerate(one.tokens)}
    partners = np.array([position_of[token] for token in many.tokens], np.int64)
    return (partners, np.arange(len(bob))) if many is bob else (np.arange(len(alice)), partners)


def assign(rows: Array, columns: Array, scores: Array, many: str | None) -> Array:
    """Greedy assignment: take the pairs best first, and link each whose records are both still
    free.

    Pair i is alice's record `rows[i]` and bob's `columns[i]`. The result has the positions of the
    linked pairs. Several records of the holder `many` may link to the same record of the other.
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


def holders_parts(
    rows: Array, columns: Array, bands: Array, many: str | None, random: mpc.Random
) -> list[tuple[Array, Array, Array]]:
    """What each holder is told: its own linked records, with a token and a band for each.

    The records are sorted, so their order says nothing about the other file. One with several
    partners appears once, with its best band, and all its partners get its token.
    """
    groups, group = np.unique(rows if many == "bob" else columns, return_inverse=True)
    tokens = random.bytes(TOKEN_BYTES * len(groups)).reshape(-1, TOKEN_BYTES)[group]
    order, results = np.argsort(bands, kind="stable")[::-1], []
    for side in (rows, columns):
        records, first = np.unique(side[order], return_index=True)
        results.append((records.astype("<i8"), tokens[order[first]], bands[order[first]]))
    return results
