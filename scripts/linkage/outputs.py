"""The files that a linkage writes."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

import mpc
from protocols.alignment import AlignedIds
from protocols.linkage.links import Links, distances, joined
from protocols.linkage.matcher.matching import read_pairs
from protocols.linkage.records import Records
from protocols.tables import write_csv
from protocols.tables.writer import draft_csv

_LOCAL = ("id_a", "id_b", "score")


def write_own_links(s: mpc.Session, path: str | None, records: Records, links: Links) -> None:
    """What a holder that runs alone gets. Its tokens mean nothing without the other holder's file,
    so both replace theirs, or neither does."""
    with s.replacing(path) as draft:
        if path is None:
            write_csv(None, links.to_frame(records))
        else:
            draft_csv(draft, path, [links.to_frame(records)])


def write_half(s: mpc.Session, path: str | None, half: AlignedIds) -> None:
    """The same for a holder's half of an alignment."""
    with s.replacing(path, private=True) as draft:
        if path is None:
            write_alignment(None, half)
        else:
            draft.write_text(half.to_json(), encoding="utf-8")


def write_alignment(path: str | None, aligned: AlignedIds) -> None:
    if path is None:
        sys.stdout.buffer.write(aligned.to_json().encode())
        sys.stdout.buffer.flush()
    else:
        aligned.save(path)


def write_links(path: str | None, records: Sequence[Records], links: Sequence[Links]) -> None:
    """What a run of every role gets, in the order of the first file.

    With the paper's methods, the score is minus the distance.
    """
    *rows, scores = joined(*links)
    if links[0].vectors is not None:
        scores = 0 - distances(*links).round(4)
    ids = [
        pl.Series(each.ids, dtype=pl.String).gather(some)
        for each, some in zip(records, rows, strict=True)
    ]
    write_csv(
        path, pl.DataFrame(dict(zip(_LOCAL, [*ids, scores], strict=True)))[np.lexsort(rows[::-1])]
    )


def write_distances(path: str | None, pair_file: str) -> None:
    """The list of a matcher that runs alone, which knows no ids."""
    header = ("pseudonym_a", "pseudonym_b", "distance")
    write_csv(path, _listed(pair_file), header)


def write_named_distances(
    path: str | None, pair_file: str, records: Sequence[Records], links: Sequence[Links]
) -> None:
    """The matcher's list in a run of every role: with ids, and minus the distance as the score."""
    a, b = (pl.Series(r.ids).gather(own.order) for r, own in zip(records, links, strict=True))
    batches = (
        pl.DataFrame(
            {"a": a.gather(f["a"]), "b": b.gather(f["b"]), "score": 0 - f["distance"].to_numpy()}
        )
        for f in _listed(pair_file)
    )
    write_csv(path, batches, _LOCAL)


def _listed(pair_file: str) -> Iterator[pl.DataFrame]:
    for pairs in read_pairs(pair_file):
        roots = np.sqrt(pairs["squared_distance"]).round(4)
        yield pl.DataFrame({"a": pairs["a"].copy(), "b": pairs["b"].copy(), "distance": roots})
