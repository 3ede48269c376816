"""Record linkage by match keys, between the two holders alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linkage import bands
from protocols.linkage.keys import decision
from protocols.linkage.keys.candidates import Batch, Roles, batches, best_candidates
from protocols.linkage.keys.decision import BAND
from protocols.linkage.keys.declaration import declaration
from protocols.linkage.keys.encoding import MAX_ROWS, Encoded, encode
from protocols.linkage.keys.plan import KeysPlan
from protocols.linkage.links import TOKEN_BYTES, Links
from protocols.linkage.messages import Seed
from protocols.linkage.methods import HOLDERS, Keys
from protocols.linkage.planning import check_pad_to
from protocols.linkage.records import checked
from protocols.linkage.settings import as_keys

_DOUBT_BITS = 20


class SecretLinks(NamedTuple):
    """A band for each of the seeker's rows, and where that is not 0, the owner's row's number."""

    order: Array | None
    """Which of its rows is at each place. It is uniform, and the seeker alone knows it."""
    band: mpc.Secret
    number: mpc.Secret


def check_options(count_only: bool, pad_to: int | None, hide_links: bool) -> None:
    if count_only and hide_links:
        raise mpc.InputError("`hide_links=True` opens no count. Leave it or `count_only=True` out.")
    check_pad_to(pad_to, MAX_ROWS)


def _prepare(
    records: object,
    me: str,
    *,
    settings: Keys,
    count_only: bool,
    pad_to: int | None,
    dry_run: bool,
    hide_links: bool,
) -> Encoded:
    check_options(count_only, pad_to, hide_links)
    return encode(checked(records, settings), pad_to, sizes_only=dry_run)


@mpc.protocol(
    *HOLDERS,
    name="linkage.link_by_keys",
    declares=declaration,
    prepares=_prepare,
    converts={"settings": as_keys},
)
def link_by_keys(
    s: mpc.Session,
    own: Encoded,
    *,
    settings: Keys,
    count_only: bool = False,
    pad_to: int | None = None,
    dry_run: bool = False,
    hide_links: bool = False,
) -> Links | AlignedIds | int | KeysPlan:
    """Find the records that two holders have in common, one to one and with no third party.

    Each holder gets its `Links`, each with one of three probabilities. Both learn the two numbers
    of rows, and nothing else. Messages follow from those and from the kinds of the fields, and
    their bytes grow with the rows.

    Args:
        own: This holder's `Records`, from `load_records`.
        settings: From `records.settings()`. Its one option is `must_agree`.
        count_only: Give just the number of links.
        pad_to: Hide the sizes, as if both files had so many rows.
        dry_run: Give just the `KeysPlan`.
        hide_links: Give each holder its half of an alignment, and no link and no count.

    Example:
        public = {"settings": a.settings(), "hide_links": True}
        half = mpc.run_local(link_by_keys, alice=a, bob=b, public=public)["alice"]
    """
    numbering, plan, work = _planned(s, own, settings)
    if dry_run:
        return plan
    seed, links = _secret_links(s, own, settings, numbering, plan.sizes, work)
    with s.section("open"):
        if count_only:
            return int(s.reveal((links.band != 0).to_shares(2**32).sum()))
        if hide_links:
            return _half(s, own, links, numbering, seed)
        return _opened(s, Roles.of(plan.sizes), links, numbering, seed)


def hidden_links(s: mpc.Session, own: Encoded, settings: Keys) -> tuple[AlignedIds, mpc.Secret]:
    """As `link_by_keys` with `hide_links`, for a protocol that goes on to analyse the people.

    Returns:
        This holder's half, and the secret number of false links to expect: Σ(1 − probability) over
        the links, to the nearest whole number.
    """
    numbering, plan, work = _planned(s, own, settings)
    seed, links = _secret_links(s, own, settings, numbering, plan.sizes, work)
    with s.section("open"):
        half = _half(s, own, links, numbering, seed)
    doubts = np.round((1 - bands.PROBABILITIES) * 2**_DOUBT_BITS).astype(int).tolist()
    total = s.constant(1 << _DOUBT_BITS - 1, mpc.Int(48))
    for band, doubt in enumerate(doubts, 1):
        total += (links.band == band).sum().astype(total.type) * doubt
    return half, total >> _DOUBT_BITS


def _planned(
    s: mpc.Session, own: Encoded, settings: Keys
) -> tuple[mpc.Numbering, KeysPlan, list[Batch]]:
    """Tell each other the numbers of rows, from which all the work follows."""
    rows = own.padded_rows
    numbering = s.number_rows(rows, owner="bob")
    theirs = numbering.size - rows
    if theirs > MAX_ROWS:
        raise mpc.PeerError.malformed(s.peer, "number of records")
    sizes = (rows, theirs) if s.me == "alice" else (theirs, rows)
    if Roles.of(sizes).owner != "bob":
        numbering = s.number_rows(rows, owner="alice")
    work = planned_work(settings, sizes, numbering.type.bits)
    plan = KeysPlan.of(sizes, work, s.network)
    if own.records.announce:
        own.records.announce(plan)
    return numbering, plan, work


def planned_work(settings: Keys, sizes: tuple[int, int], number_bits: int) -> list[Batch]:
    """The batches of keys to look up. There are none where one plain join does."""
    is_one_join = settings.fields == ("exact",) or not all(sizes)
    in_roles = Roles.of(sizes).in_order(sizes)
    return [] if is_one_join else list(batches(settings.fields, in_roles, number_bits))


def _secret_links(
    s: mpc.Session,
    own: Encoded,
    settings: Keys,
    numbering: mpc.Numbering,
    sizes: tuple[int, int],
    work: Sequence[Batch],
) -> tuple[Seed, SecretLinks]:
    with s.section("seed"):
        seed = Seed.agree(s)
    if not work:
        return seed, _equal_ids(s, Roles.of(sizes), own.id_keys, numbering)
    return seed, _scored_links(s, own, settings, numbering, sizes, work)


def _equal_ids(s: mpc.Session, roles: Roles, keys: Array, numbering: mpc.Numbering) -> SecretLinks:
    """One plain join."""
    order = mpc.Random().permutation(len(keys)) if s.me == roles.seeker else None
    s.progress("Joining the ids", 0, 1)
    with s.section("join"):
        found, number = s.join(
            keys if order is None else keys[order],
            numbering.numbers,
            numbering.type,
            owner=roles.owner,
            skip_repeats=True,
        )
    s.progress("Joining the ids", 1, 1)
    return SecretLinks(order, found.astype(BAND) ^ found.astype(BAND) << 1, number)


def _scored_links(
    s: mpc.Session,
    own: Encoded,
    settings: Keys,
    numbering: mpc.Numbering,
    sizes: tuple[int, int],
    work: Sequence[Batch],
) -> SecretLinks:
    roles = Roles.of(sizes)
    best = best_candidates(
        s, roles, own.fields, own.key_values, settings.agreeing, numbering.numbers, work
    )
    s.progress("Choosing the links", 0, 2)
    with s.section("fit"):
        claims = decision.claims(best, settings.fields, sizes)
    with s.section("one to one"):
        order, claims = decision.one_to_one(s, claims, roles.seeker)
    s.progress("Choosing the links", 1, 2)
    with s.section("bands"):
        band = decision.bands(claims, sizes, decision.sampled_pairs(s, own.fields, len(own.ids)))
        theirs = sum(sizes) - own.padded_rows
        false = decision.expected_false(own.decoy_rates, len(own.ids), own.padded_rows, theirs)
        band = mpc.minimum(band, decision.highest_bands(s, claims, false))
    s.progress("Choosing the links", 2, 2)
    return SecretLinks(order, band, claims.number)


def _half(
    s: mpc.Session, own: Encoded, links: SecretLinks, numbering: mpc.Numbering, seed: Seed
) -> AlignedIds:
    """The slot of each of this holder's ids."""
    slots = numbering.align(links.band != 0, links.number).slots
    if links.order is not None:
        slots = slots[np.argsort(links.order)]
    by_id = dict(zip(own.ids, slots[: len(own.ids)].tolist(), strict=True))
    return AlignedIds(seed.key("run")[:16].hex(), numbering.size, {s.me: by_id})


def _opened(
    s: mpc.Session, roles: Roles, links: SecretLinks, numbering: mpc.Numbering, seed: Seed
) -> Links:
    """Both see each place's band. The seeker knows its row at each place, and the owner is told its
    linked ones. The places are in a uniform order, so neither sees where the other's row is."""
    opened = s.reveal(links.band, random=True)
    places = np.flatnonzero(opened)
    numbers = s.reveal(mpc.where(links.band, links.number, 0), to=roles.owner, random=True)
    tokens = seed.random("tokens").bytes(TOKEN_BYTES * len(places)).reshape(-1, TOKEN_BYTES)
    scores = bands.probabilities(opened[places])
    if links.order is not None:
        return Links.of(places, tokens, scores, links.order)
    assert numbering.numbers is not None
    rows = np.argsort(numbering.numbers)
    return Links.of(np.searchsorted(numbering.numbers[rows], numbers[places]), tokens, scores, rows)
