"""Record linkage with a matcher, after Bachteler, Reiher and Schnell.

With `scored`:

1. Each holder turns each value into a unit vector: its edit distances to secret reference strings,
   whitened on generated values so that no coordinate dominates, and rotated by the holders' secret.
2. The matcher ranks all pairs by one inner product each, and keeps four candidates for each record.
3. It scores those by the model of Fellegi and Sunter, with nine levels of agreement whose rates
   expectation-maximisation estimates from the files. Each link is weighed against the record's
   other candidates, and against two people of one household.

Nothing that passes between the holders depends on a record, and their secret is never a public
parameter, so it does not reach the matcher. The distances stay with the matcher, since those to k +
1 known vectors give a vector away.
"""

from collections.abc import Iterator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import bands, disclosure
from protocols.linkage.blocking import block_keys
from protocols.linkage.embedding import coordinates
from protocols.linkage.embedding.strangers import share_within_threshold
from protocols.linkage.embedding.unit_vectors import ROWS_AT_ONCE, draw_vectors
from protocols.linkage.field_order import check_order
from protocols.linkage.kinds import is_numeric
from protocols.linkage.links import TOKEN_BYTES, Links, holders_parts
from protocols.linkage.matcher import outlines
from protocols.linkage.matcher.blocks import Blocks
from protocols.linkage.matcher.declaration import declaration
from protocols.linkage.matcher.matching import (
    Matcher,
    Summary,
    match_distances,
    match_scored,
)
from protocols.linkage.matcher.workers import workers
from protocols.linkage.messages import Seed, expect, expect_below, receive_array
from protocols.linkage.methods import HOLDERS, MAX_RECORDS, ByDistance, Embedding, Scored
from protocols.linkage.records import Records, checked
from protocols.linkage.settings import as_embedding
from protocols.linkage.tiling import one_thread

_ROWS_PER_MESSAGE = 1 << 16


def _prepare(own: object, me: str, *, settings: Embedding) -> Records | Matcher:
    if me == "matcher":
        if not isinstance(own, Matcher | None):
            raise mpc.InputError("The matcher has no records. Give it a Matcher, or nothing.")
        return own or Matcher()
    records = checked(own, settings)
    if not len(records):
        raise mpc.InputError(f"{records.source} has no row. Only linkage by keys takes none.")
    disclosure.warn(_disclosures(records, settings))
    return records


@mpc.protocol(
    *HOLDERS,
    "matcher",
    name="linkage.link",
    declares=declaration,
    prepares=_prepare,
    converts={"settings": as_embedding},
)
def link(s: mpc.Session, own: Records | Matcher, *, settings: Embedding) -> Links | Summary:
    """Find the records that two holders have in common, with a matcher whom both trust.

    The matcher sees each record's vectors and block keys in a shuffled order, and never an id or a
    reference string. Equal values have equal vectors, so a matcher that tries can recover most
    names from their frequencies. It must be trusted not to try, and not to collude with a holder.

    Args:
        own: A holder's `Records`. The matcher gives a `Matcher`, or nothing.
        settings: From `records.settings()`. The method is scored unless they name another.

    Returns:
        For a holder its `Links`, each in one of three bands. For the matcher a `Summary`.

    Example:
        run = mpc.run_local(link, alice=a, bob=b, public={"settings": a.settings(many="bob")})
    """
    if isinstance(own, Matcher):
        return _run_matcher(s, own, settings)
    return _run_holder(s, own, settings)


def _disclosures(records: Records, settings: Embedding) -> Iterator[str]:
    if settings.threshold is None:
        return
    if isinstance(settings, ByDistance):
        yield from disclosure.of_threshold(records, settings, share_within_threshold(settings))
    elif settings.threshold < bands.EVEN_ODDS:
        yield (
            "Pairs that are more likely strangers than not pass "
            f"`threshold={settings.threshold:g}`. A holder then learns which of its records "
            "resemble people whom only the other has. Choose a `threshold=` of "
            f"{bands.EVEN_ODDS} or more."
        )


def _run_holder(s: mpc.Session, records: Records, settings: Embedding) -> Links:
    holders = s.between(*HOLDERS)
    check_order(holders, records)
    with s.section("embed"), one_thread():
        seed = Seed.agree(holders)
        if isinstance(settings, ByDistance):
            # Steps 2 and 5, then 3 and 6. The handshake was step 1.
            fields = coordinates.embed(records, coordinates.share(holders, settings))
        else:
            assert isinstance(settings, Scored)
            fields = list(_unit_vectors(s, records, seed, settings))
    with s.section("send"):  # Steps 4 and 7, with places in a secret order for ids.
        order = mpc.Random().permutation(len(records))
        s.send(len(records), "matcher")
        s.send(block_keys(records, seed)[:, order], "matcher", random=True)
        for vectors in fields:
            for part in mpc.tiles(len(records), _ROWS_PER_MESSAGE):
                s.send(vectors[order[part]], "matcher", random=True)
        del fields, vectors
    with s.section("links"):
        rows, tokens, found = _receive_links(s, len(records))
    if isinstance(settings, Scored):
        found = bands.probabilities(found, settings.threshold or bands.EVEN_ODDS)
    return Links.of(rows, tokens, found, order)


def _receive_links(s: mpc.Session, records: int) -> tuple[Array, Array, Array]:
    """This holder's linked pseudonyms, with the token and the band of each."""
    match s.receive("matcher", limit=records * (9 + TOKEN_BYTES)):
        case [rows, tokens, found]:
            rows = expect_below(rows, "matcher", "list of links", records, None)
            tokens = expect(tokens, "matcher", "list of links", "u1", len(rows), TOKEN_BYTES)
            found = expect(found, "matcher", "list of links", "u1", len(rows))
            if np.isin(found, (1, 2, 3)).all():
                return rows, tokens, found.astype(int)
    raise mpc.PeerError.malformed("matcher", "list of links")


def _run_matcher(s: mpc.Session, own: Matcher, settings: Embedding) -> Summary:
    with workers(own.cluster) as pool:
        with s.section("send"):
            (keys_a, a), (keys_b, b) = (_receive(s, holder, settings) for holder in HOLDERS)
        with s.section("match"):  # Step 8.
            blocks, listed = Blocks(keys_a, keys_b), 0
            if isinstance(settings, Scored):
                links = match_scored((a, b), blocks, settings, pool, s.progress)
            else:
                assert isinstance(settings, ByDistance)
                links, listed = match_distances(
                    (a, b), blocks, settings, pool, s.progress, own.pair_file
                )
    with s.section("links"):
        for holder, part in zip(
            HOLDERS, holders_parts(*links, settings.many, mpc.Random()), strict=True
        ):
            s.send(part, holder, random=True)
    return Summary((len(a[0]), len(b[0])), blocks.pairs, blocks.uncovered, len(links[0]), listed)


def _width(kind: str, settings: Embedding) -> int:
    if isinstance(settings, ByDistance):
        return settings.sets
    return settings.k or (64 if is_numeric(kind) else 128)


def _unit_vectors(
    s: mpc.Session, records: Records, seed: Seed, settings: Scored
) -> Iterator[Array]:
    """Each field as int8. Fields of one kind share their references, so names can be swapped."""
    spaces = {}
    for kind in set(settings.fields):
        width = _width(kind, settings)
        spaces[kind] = draw_vectors(
            seed.random(kind),
            kind,
            settings,
            width * 3 // 2,
            width - outlines.width(kind, settings),
        )
    for number, (kind, values) in enumerate(zip(records.kinds, records.fields, strict=True)):
        s.progress(f"Embedding {s.names[s.me]}'s fields", number, len(records.fields))
        parts, key = [], seed.key(f"outline {kind}")
        for part in mpc.tiles(len(values.texts), ROWS_AT_ONCE):
            vectors = np.rint(127 * spaces[kind].embed(values.texts[part])).astype(np.int8)
            outline = outlines.of(values.texts[part], kind, settings, key, values.is_personal)
            parts.append(np.hstack([vectors, outline]))
        yield np.vstack(parts)[values.codes]
    s.progress(f"Embedding {s.names[s.me]}'s fields", len(records.fields), len(records.fields))


def _receive(s: mpc.Session, holder: str, settings: Embedding) -> tuple[Array, list[Array]]:
    count = s.receive(holder, limit=0)
    if type(count) is not int or not 0 < count <= MAX_RECORDS:
        raise mpc.PeerError.malformed(holder, "number of records")
    keys = receive_array(s, holder, "array of block keys", "<u8", len(settings.blocks), count)
    dtype, fields = "i1" if isinstance(settings, Scored) else "u1", []
    for kind in settings.fields:
        fields.append(np.empty((count, _width(kind, settings)), dtype))
        for part in mpc.tiles(count, _ROWS_PER_MESSAGE):
            fields[-1][part] = receive_array(
                s, holder, "array of vectors", dtype, *fields[-1][part].shape
            )
    return keys, fields
