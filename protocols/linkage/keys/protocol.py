"""Record linkage by match keys, between the two holders alone."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linkage.keys import decision
from protocols.linkage.keys.candidates import Batch, batches, best_candidates
from protocols.linkage.keys.decision import BAND, BANDS
from protocols.linkage.keys.declaration import declaration
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.plan import KeysPlan
from protocols.linkage.links import TOKEN_BYTES, Links
from protocols.linkage.messages import Seed
from protocols.linkage.planning import check_pad_to, check_padding
from protocols.linkage.records import Records, Values, checked
from protocols.linkage.settings import HOLDERS, Settings

MAX_ROWS = 4_000_000


class SecretLinks(NamedTuple):
    """A band for each of alice's rows, and where that is not 0, the number of bob's row."""

    order: Array | None
    """Which of her rows is at each place. It is uniform, and alice alone knows it."""
    band: mpc.Secret
    number: mpc.Secret


def check_options(
    settings: Settings, count_only: bool, pad_to: int | None, hide_links: bool
) -> None:
    if settings != Settings(settings.fields, must_agree=settings.must_agree):
        raise mpc.InputError(
            "Linkage by keys takes no block, threshold, many-to-one or embedding option. Leave "
            "those out, or compare all pairs with link_without_matcher."
        )
    if count_only and hide_links:
        raise mpc.InputError("--hide-links opens no count. Leave it or --count-only out.")
    check_pad_to(pad_to, MAX_ROWS)


def check_size(records: Records, pad_to: int | None) -> None:
    check_padding(records, pad_to)
    if len(records) > MAX_ROWS:
        raise mpc.InputError(f"Linkage by keys takes at most {MAX_ROWS:,} rows a file.")


@mpc.protocol(*HOLDERS, name="linkage.link_by_keys", declares=declaration)
def link_by_keys(
    s: mpc.Session,
    records: Records,
    *,
    settings: Settings,
    count_only: bool = False,
    pad_to: int | None = None,
    dry_run: bool = False,
    hide_links: bool = False,
) -> Links | AlignedIds | int | KeysPlan:
    """Find the records that two holders have in common, one to one and with no third party.

    Each holder gives its `Records` and gets `Links`, each with one of three probabilities. Both
    learn the two numbers of records, unless both are padded to `pad_to`, and nothing else. With
    `count_only` they get just the number of links, and with `dry_run` just the `KeysPlan`. With
    `hide_links` each gets its half of an alignment, and learns no link and no count.

    Messages follow from the kinds of the fields and the two sizes. Their bytes grow with the rows.
    """
    check_options(settings, count_only, pad_to, hide_links)
    check_size(checked(records, settings), pad_to)
    rows = pad_to or len(records)
    numbering = s.number_rows(rows, owner="bob")
    theirs = numbering.size - rows
    if theirs > MAX_ROWS:
        raise mpc.PeerError.malformed(s.peer, "number of records")
    sizes = (rows, theirs) if s.me == "alice" else (theirs, rows)
    is_one_join = settings.fields == ("exact",) or not all(sizes)
    work = [] if is_one_join else list(batches(settings.fields, sizes, numbering.type.bits))
    plan = KeysPlan.of(sizes, work, s.network)
    if records.announce:
        records.announce(plan)
    if dry_run:
        return plan
    with s.section("seed"):
        seed = Seed.agree(s)
    if is_one_join:
        links = _equal_ids(s, _padded(records.fields[0], rows), numbering)
    else:
        links = _scored_links(s, records, settings, numbering, sizes, work)
    with s.section("open"):
        if count_only:
            return int(s.reveal((links.band != 0).to_shares(2**32).sum()))
        if hide_links:
            slots = _slots(links, numbering)[: len(records)].tolist()
            own = dict(zip(records.ids, slots, strict=True))
            return AlignedIds(seed.key("run")[:16].hex(), numbering.size, {s.me: own})
        return _opened(s, links, numbering, seed)


def _padded(values: Values, rows: int) -> Values:
    """Padding is rows with no value, which have no key."""
    codes = np.pad(values.codes, (0, rows - len(values.codes)), constant_values=len(values.texts))
    return dataclasses.replace(values, texts=[*values.texts, ""], codes=codes)


def _equal_ids(s: mpc.Session, ids: Values, numbering: mpc.Numbering) -> SecretLinks:
    """One plain join. Of the rows with one id, the first takes part."""
    codes, firsts = np.unique(ids.codes, return_index=True)
    keys = np.full(len(ids.codes), None)
    keys[firsts] = np.array([text or None for text in ids.texts], object)[codes]
    order = mpc.Random().permutation(len(keys)) if s.me == "alice" else None
    s.progress("Joining the ids", 0, 1)
    with s.section("join"):
        found, number = s.join(
            keys if order is None else keys[order],
            numbering.numbers,
            numbering.type,
            owner="bob",
            skip_repeats=True,
        )
    s.progress("Joining the ids", 1, 1)
    return SecretLinks(order, found.astype(BAND) ^ found.astype(BAND) << 1, number)


def _scored_links(
    s: mpc.Session,
    records: Records,
    settings: Settings,
    numbering: mpc.Numbering,
    sizes: tuple[int, int],
    work: Sequence[Batch],
) -> SecretLinks:
    fields: list[Field] = []
    for values, kind in zip(records.fields, records.kinds, strict=True):
        fields.append(Field.of(_padded(values, sizes[HOLDERS.index(s.me)]), kind))
        s.progress(f"Sketching {s.me}'s fields", len(fields), len(records.fields))
    best = best_candidates(s, fields, settings.agreeing, numbering.numbers, work)
    s.progress("Choosing the links", 0, 2)
    with s.section("one to one"):
        order, claims = decision.one_to_one(s, best)
    s.progress("Choosing the links", 1, 2)
    with s.section("bands"):
        band = decision.bands(claims, sizes, decision.sampled_pairs(s, fields, len(records)))
    s.progress("Choosing the links", 2, 2)
    return SecretLinks(order, band, claims.number)


def _slots(links: SecretLinks, numbering: mpc.Numbering) -> Array:
    """The slot of each of this holder's rows."""
    slots = numbering.align(links.band != 0, links.number).slots
    return slots if links.order is None else slots[np.argsort(links.order)]


def _opened(s: mpc.Session, links: SecretLinks, numbering: mpc.Numbering, seed: Seed) -> Links:
    """Both see each place's band. Alice knows her row at each place, and bob is told his linked
    ones. The places are in a uniform order, so that shows neither where the other's row is."""
    bands = s.reveal(links.band, random=True)
    places = np.flatnonzero(bands)
    numbers = s.reveal(mpc.where(links.band, links.number, 0), to="bob", random=True)
    tokens = seed.random("tokens").bytes(TOKEN_BYTES * len(places)).reshape(-1, TOKEN_BYTES)
    scores = np.array(list(BANDS.values()))[bands[places] - 1]
    if links.order is not None:
        return Links.of(places, tokens, scores, links.order)
    assert numbering.numbers is not None
    rows = np.argsort(numbering.numbers)
    return Links.of(np.searchsorted(numbering.numbers[rows], numbers[places]), tokens, scores, rows)
