"""Record linkage between the two holders alone, who compare every pair of their records.

1. Each holder turns a whole record into one vector: the weighted sum of its fields' unit vectors.
2. Alice keeps only the signs x of hers, and bob rounds his to small integers y. A pair's score is
   x·y / Σ|y|, which estimates the cosine of the two records.
3. `s.inner_products` gives shares of x·y for every pair. The holders compare those with the
   threshold, and open only which pairs reach it.
4. Among those they choose the links, the best first, by comparing the secret scores.

Vectors enter only OTs, whose number and size follow from the public sizes. Padding rows are
shuffled in, and cannot reach the threshold. Block values are compared as records are, in bins of a
fixed size, and their hashes are never sent, since both holders know the key.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import disclosure
from protocols.linkage.all_pairs import record_vectors
from protocols.linkage.all_pairs.assignment import assign_secretly
from protocols.linkage.all_pairs.common_blocks import common_blocks
from protocols.linkage.all_pairs.comparison import Block, close_pairs, count_matched, pair_count
from protocols.linkage.all_pairs.declaration import declaration
from protocols.linkage.all_pairs.record_vectors import Comparison
from protocols.linkage.blocking import block_keys
from protocols.linkage.embedding.strangers import share_within_threshold
from protocols.linkage.field_order import check_order
from protocols.linkage.links import Links, holders_parts
from protocols.linkage.messages import Seed, expect_below
from protocols.linkage.methods import HOLDERS, MAX_RECORDS, ByDistance, Embedding, Scored
from protocols.linkage.planning import check_pad_to, check_padding, expectation
from protocols.linkage.records import Records, checked
from protocols.linkage.settings import as_embedding
from protocols.linkage.tiling import one_thread

_LOCAL_RATE = 300e6
"""Bytes a second between two cores of one machine."""
_SECONDS_PER_BLOCK = 0.001


@dataclass(frozen=True)
class Plan:
    """What the comparison will take. `uncovered` counts own records in no common block."""

    pairs: int
    bytes: int
    seconds: float
    threshold: float
    uncovered: int

    def __str__(self) -> str:
        return (
            f"{self.pairs:,} pairs to compare, at the threshold {self.threshold:.3g}. "
            f"{expectation(self.bytes, self.seconds)}"
        )


def check_options(settings: Embedding, count_only: bool, pad_to: int | None) -> None:
    """Refuse what cannot be done, or not without disclosing more than is promised."""
    if isinstance(settings, ByDistance):
        if settings.pairs not in (None, "close"):
            raise mpc.InputError(
                f"`pairs={settings.pairs!r}` would show the holders distances, from which vectors "
                "can be computed. Leave it out, or use a matcher."
            )
        if settings.threshold is None:
            raise mpc.InputError(
                f"Without a matcher, `method={settings.method!r}` needs a `threshold=`."
            )
    elif isinstance(settings, Scored) and settings.must_agree:
        raise mpc.InputError(
            "Comparing all pairs gives one score for a whole record, so no field can be required "
            "to agree. Use `must_agree=` with a matcher, or with `method='keys'`."
        )
    elif (settings.threshold or 1) < record_vectors.LEAST_THRESHOLD:
        raise mpc.InputError(
            f"Without a matcher, `threshold=` is at least {record_vectors.LEAST_THRESHOLD}. "
            "Below that, which unrelated pairs pass would give the vectors away."
        )
    check_pad_to(pad_to, MAX_RECORDS)
    if pad_to is not None and settings.blocks:
        raise mpc.InputError(
            "`pad_to=` hides the file sizes, and `blocks=` would show them through the sizes of "
            "the blocks. Leave one of them out."
        )
    if count_only and len(settings.blocks) > 1:
        raise mpc.InputError(
            "`count_only=True` takes one `blocks=`. To count a record once over several passes, "
            "the holders would have to show which blocks it is in."
        )


def _prepare(
    own: object,
    me: str,
    *,
    settings: Embedding,
    count_only: bool,
    pad_to: int | None,
    dry_run: bool,
) -> Records:
    check_options(settings, count_only, pad_to)
    records = checked(own, settings)
    check_padding(len(records), pad_to)
    if not (len(records) or pad_to):
        raise mpc.InputError(f"{records.source} has no row. Only linkage by keys takes none.")
    shows_links = not (count_only or dry_run)
    disclosure.warn(disclosure.of_blocks(records, shows_links))
    if shows_links:
        disclosure.warn(_of_threshold(records, settings))
    return records


def _of_threshold(records: Records, settings: Embedding) -> Iterator[str]:
    if isinstance(settings, ByDistance):
        yield from disclosure.of_threshold(records, settings, share_within_threshold(settings))
    elif settings.threshold is not None:  # The default is chosen so that hardly a stranger passes.
        share = record_vectors.share_above_score(settings)
        yield from disclosure.of_threshold(records, settings, share)


@mpc.protocol(
    *HOLDERS,
    name="linkage.link_without_matcher",
    declares=declaration,
    prepares=_prepare,
    converts={"settings": as_embedding},
)
def link_without_matcher(
    s: mpc.Session,
    records: Records,
    *,
    settings: Embedding,
    count_only: bool = False,
    pad_to: int | None = None,
    dry_run: bool = False,
) -> Links | int | Plan:
    """Find the records that two holders have in common, by comparing all pairs securely.

    Both learn the file sizes, each pair that passes the threshold, which of those are the links,
    and a band for each link. The other's record is a place in a secret order. With blocks, they
    also learn how many blocks the other has, which ones both have, and the sizes of those, even
    with `count_only` or `dry_run`. `link_by_keys` discloses less. A pair costs about 740 bytes.

    Args:
        records: This holder's, from `load_records`.
        settings: From `records.settings()`. The method is scored unless they name another.
        count_only: Give just how many of alice's records are in a pair that passes.
        pad_to: Hide the sizes, as if both files had so many rows.
        dry_run: Give just the `Plan`.

    Example:
        public = {"settings": a.settings(method="paper", threshold=6)}
        links = mpc.run_local(link_without_matcher, alice=a, bob=b, public=public)["alice"]
    """
    check_order(s, records)
    own = HOLDERS.index(s.me)
    with s.section("embed"), one_thread():
        sizes = (pad_to, pad_to) if pad_to else _sizes(s, len(records))
        seed = Seed.agree(s)
        if isinstance(settings, Scored):
            comparison = record_vectors.by_score(s, records, seed, settings, sizes)
        else:
            assert isinstance(settings, ByDistance)
            comparison = record_vectors.by_distance(s, records, settings)
    # A dry run compares nothing, so its padding needs no positions.
    order = mpc.Random().permutation(len(records) if dry_run else sizes[own])
    with s.section("blocks"):
        passes = _passes(s, records, seed, order, sizes)
    plan = _plan(comparison, passes, len(order))
    if records.announce:
        records.announce(plan)
    if dry_run:
        return plan
    with s.section("compare"):
        own_rows = np.minimum(order, len(records))  # All padding is the row after the records.
        if count_only:
            [(members, blocks)] = passes
            operand = comparison.operand.arranged(own_rows[members])
            return count_matched(s, operand, comparison.rule, blocks)
        mine, margins = [], []
        for members, blocks in passes:
            operand = comparison.operand.arranged(own_rows[members])
            rows, columns, shared = close_pairs(s, operand, comparison.rule, blocks)
            mine.append(members[columns if own else rows])
            margins += shared
    with s.section("links"):
        rows, columns = _pseudonyms(s, np.concatenate(mine).astype("<i8"), sizes)
        chosen = _choose_links(s, rows, columns, margins, comparison, settings.many, seed)
    links = Links.of(*holders_parts(*chosen, settings.many, seed.random("tokens"))[own], order)
    if comparison.vectors is not None:
        links = replace(links, vectors=comparison.vectors[links.rows])
    return links


def _pseudonyms(s: mpc.Session, mine: Array, sizes: tuple[int, int]) -> tuple[Array, Array]:
    """Alice's and bob's record in each close pair. A record has another place in each pass, so the
    holders name it by its pseudonym."""
    answer = s.exchange(mine, random=True, limit=mine.nbytes)
    size = sizes[HOLDERS.index(s.peer)]
    theirs = expect_below(answer, s.peer, "list of pseudonyms", size, len(mine))
    return (mine, theirs) if s.me == "alice" else (theirs, mine)


def _choose_links(
    s: mpc.Session,
    rows: Array,
    columns: Array,
    margins: list[mpc.Shares],
    comparison: Comparison,
    many: str | None,
    seed: Seed,
) -> tuple[Array, Array, Array]:
    """Alice's record, bob's record and the band of each link among the close pairs."""
    if not len(rows):
        return rows, columns, np.zeros(0, int)
    (rows, columns), once = np.unique([rows, columns], axis=1, return_index=True)
    secret = mpc.concatenate(margins)[once].to_secret()
    links = assign_secretly(s, rows, columns, secret, many, seed.random("ties"))
    reaches = s.reveal(secret[links, None] >= np.array(comparison.band_margins), random=True)
    return rows[links], columns[links], 1 + reaches.sum(axis=1)


def _sizes(s: mpc.Session, mine: int) -> tuple[int, int]:
    theirs = s.exchange(mine, limit=0)
    if type(theirs) is not int or not 0 < theirs <= MAX_RECORDS:
        raise mpc.PeerError.malformed(s.peer, "number of records")
    return (mine, theirs) if s.me == "alice" else (theirs, mine)


def _passes(
    s: mpc.Session, records: Records, seed: Seed, order: Array, sizes: tuple[int, int]
) -> list[tuple[Array, list[Block]]]:
    """For each pass, this holder's pseudonyms block after block, and the blocks."""
    if not records.blocks:
        return [(np.arange(len(order)), [(slice(0, sizes[0]), slice(0, sizes[1]))])]
    keys, bins = (block_keys(records, seed, purpose)[:, order] for purpose in ("block", "bin"))
    return [common_blocks(s, *each) for each in zip(keys, bins, strict=True)]


def _plan(comparison: Comparison, passes: list[tuple[Array, list[Block]]], size: int) -> Plan:
    blocks = [block for _, some in passes for block in some]
    traffic = comparison.rule.traffic(blocks)
    return Plan(
        pair_count(blocks),
        traffic,
        traffic / _LOCAL_RATE + len(blocks) * _SECONDS_PER_BLOCK,
        comparison.threshold,
        size - len(np.unique(np.concatenate([members for members, _ in passes]))),
    )
