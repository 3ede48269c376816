"""Record linkage between the two holders alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import disclosure
from protocols.linkage.all_pairs import record_vectors
from protocols.linkage.all_pairs.common_blocks import common_blocks
from protocols.linkage.all_pairs.comparison import Block, close_pairs, count_matched, pair_count
from protocols.linkage.all_pairs.declaration import declaration
from protocols.linkage.all_pairs.record_vectors import Comparison
from protocols.linkage.blocking import block_keys
from protocols.linkage.links import Links, assign, holders_parts
from protocols.linkage.messages import Seed, expect_below
from protocols.linkage.planning import check_pad_to, check_padding, expectation
from protocols.linkage.records import Records, checked
from protocols.linkage.settings import HOLDERS, MAX_RECORDS, Settings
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


def check_options(settings: Settings, count_only: bool, pad_to: int | None) -> None:
    """Refuse what cannot be done, or not without disclosing more than is promised."""
    if settings.must_agree:
        raise mpc.InputError(
            "Comparing all pairs gives one score for a whole record, so no field can be required "
            "to agree. Use --must-agree with a matcher, or with --method keys."
        )
    if settings.pairs not in (None, "close"):
        raise mpc.InputError(
            f"--pairs {settings.pairs} would show the holders distances, from which vectors can be "
            "computed. Leave it out, or use a matcher."
        )
    if settings.method != "scored" and settings.threshold is None:
        raise mpc.InputError(f"Without a matcher, --method {settings.method} needs a --threshold.")
    if settings.method == "scored" and (settings.threshold or 1) < record_vectors.LEAST_THRESHOLD:
        raise mpc.InputError(
            f"Without a matcher, --threshold is at least {record_vectors.LEAST_THRESHOLD}. "
            "Below that, the scores of unrelated pairs would give the vectors away."
        )
    check_pad_to(pad_to, MAX_RECORDS)
    if pad_to is not None and settings.blocks:
        raise mpc.InputError(
            "--pad-to hides the file sizes, and --block would show them through the sizes of the "
            "blocks. Leave one of them out."
        )
    if count_only and len(settings.blocks) > 1:
        raise mpc.InputError(
            "--count-only takes one --block. To count a record once over several passes, the "
            "holders would have to show which blocks it is in."
        )


def disclosures(records: Records, settings: Settings, opens_scores: bool) -> Iterator[str]:
    """The warnings for the holder of `records`. A count and a dry run open no score."""
    yield from disclosure.of_blocks(records, settings)
    if not opens_scores:
        return
    yield from disclosure.of_single_field(records)
    if settings.method != "scored":
        yield from disclosure.of_threshold(records, settings, disclosure.share_within_distance)
    elif settings.threshold is not None:  # The default is chosen so that hardly a stranger passes.
        yield from disclosure.of_threshold(records, settings, record_vectors.share_above_score)


@mpc.protocol(*HOLDERS, name="linkage.link_without_matcher", declares=declaration)
def link_without_matcher(
    s: mpc.Session,
    records: Records,
    *,
    settings: Settings,
    count_only: bool = False,
    pad_to: int | None = None,
    dry_run: bool = False,
) -> Links | int | Plan:
    """Find the records that two holders have in common, with no third party.

    Each holder gives its `Records` and gets `Links`. Both learn the file sizes, unless both files
    are padded to `pad_to`, and each pair at or above the threshold with its score. The other's
    record in such a pair is a place in a secret order. With `count_only` they learn just how many
    of alice's records are in such a pair, and with `dry_run` just the `Plan`.

    With blocks, they also learn how many blocks the other has, which ones both have, and the sizes
    of those, even with `count_only` or `dry_run`. One score can identify the other's value. Where
    the options invite either, a `DisclosureWarning` comes before anything about a record is sent.

    A pair costs about 740 bytes.
    """
    check_options(settings, count_only, pad_to)
    check_padding(checked(records, settings), pad_to)
    disclosure.warn(disclosures(records, settings, not (count_only or dry_run)))
    own = HOLDERS.index(s.me)
    with s.section("embed"), one_thread():
        sizes = (pad_to, pad_to) if pad_to else _sizes(s, len(records))
        seed = Seed.agree(s)
        if settings.method == "scored":
            comparison = record_vectors.by_score(s, records, seed, settings, sizes)
        else:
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
        found = []
        for members, blocks in passes:
            operand = comparison.operand.arranged(own_rows[members])
            *places, margins = close_pairs(s, operand, comparison.rule, blocks, is_shuffled=True)
            found.append((members[places[own]], margins))
    mine, margins = (np.concatenate(parts).astype("<i8") for parts in zip(*found, strict=True))
    with s.section("links"):
        # A record has another place in each pass, so the close ones are named by pseudonym.
        answer = s.exchange(mine, random=True, limit=mine.nbytes)
        theirs = expect_below(answer, s.peer, "list of pseudonyms", sizes[1 - own], len(mine))
    rows, columns = (theirs, mine) if own else (mine, theirs)
    links = assign(rows, columns, margins, settings.many)
    scores = comparison.scores(margins[links])
    parts = holders_parts(rows[links], columns[links], scores, settings.many, seed.random("tokens"))
    return Links.of(*parts[own], order)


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
        abs(float(comparison.scores(np.zeros(1))[0])),
        size - len(np.unique(np.concatenate([members for members, _ in passes]))),
    )
