"""Record linkage by match keys, between the two holders alone."""

from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linkage import bands
from protocols.linkage.field_order import check_order
from protocols.linkage.keys import candidates, decision, shortlist
from protocols.linkage.keys.claims import best_claims
from protocols.linkage.keys.decision import BAND
from protocols.linkage.keys.declaration import declaration
from protocols.linkage.keys.encoding import Encoded, encode
from protocols.linkage.keys.ids import equal_ids
from protocols.linkage.keys.plan import KeysPlan, Work
from protocols.linkage.keys.roles import Roles
from protocols.linkage.links import TOKEN_BYTES, Links
from protocols.linkage.messages import Seed
from protocols.linkage.methods import HOLDERS, MAX_RECORDS, Keys
from protocols.linkage.planning import check_pad_to
from protocols.linkage.records import checked
from protocols.linkage.settings import as_keys

_DOUBT_BITS = 20


class SecretLinks(NamedTuple):
    """A band for each of the seeker's rows, and where that is not 0, the owner's row's number."""

    order: Array | None
    """Which of its rows is at each place. It is uniform, and the seeker alone knows it. Rows of
    which several may have one link stay in their own order."""
    band: mpc.Secret
    number: mpc.Secret


def check_options(settings: Keys, count_only: bool, pad_to: int | None, hide_links: bool) -> None:
    if settings.many and hide_links:
        raise mpc.InputError(
            "An alignment is one to one, so `hide_links=True` cannot go with "
            f"`many={settings.many!r}`. Give the rows of one person the same id."
        )
    if count_only and hide_links:
        raise mpc.InputError("`hide_links=True` opens no count. Leave it or `count_only=True` out.")
    check_pad_to(pad_to, MAX_RECORDS)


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
    check_options(settings, count_only, pad_to, hide_links)
    is_many = settings.many == me
    return encode(checked(records, settings), pad_to, sizes_only=dry_run, is_many=is_many)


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
    """Find the records that two holders have in common, with no third party.

    Each holder gets its `Links`, each with one of three probabilities. Both learn the two numbers
    of rows, and nothing else. Messages follow from those and from the kinds of the fields, and
    their bytes grow with the rows.

    Args:
        own: This holder's `Records`, from `load_records`.
        settings: From `records.settings()`. Its options are `must_agree`, and `many`: the holder
            of whose rows several may link to one of the other's. Otherwise links are one to one.
        count_only: Give just the number of links.
        pad_to: Hide the sizes, as if both files had so many rows.
        dry_run: Give just the `KeysPlan`.
        hide_links: Give each holder its half of an alignment, and no link and no count.

    Example:
        public = {"settings": a.settings(), "hide_links": True}
        half = mpc.run_local(link_by_keys, alice=a, bob=b, public=public)["alice"]
    """
    check_order(s, own.records)
    numbering, plan, work = _planned(s, own, settings)
    if dry_run:
        return plan
    seed, links = _secret_links(s, own, settings, numbering, work)
    with s.section("open"):
        if count_only:
            return int(s.reveal((links.band != 0).to_shares(2**32).sum()))
        if hide_links:
            return _half(s, own, links, numbering, seed)
        opened = _opened_groups if work.roles.is_many else _opened
        return opened(s, work.roles, links, numbering, seed)


def hidden_links(s: mpc.Session, own: Encoded, settings: Keys) -> tuple[AlignedIds, mpc.Secret]:
    """As `link_by_keys` with `hide_links`, for a protocol that goes on to analyse the people.

    Returns:
        This holder's half, and the secret number of false links to expect: Σ(1 − probability) over
        the links, to the nearest whole number.
    """
    numbering, _, work = _planned(s, own, settings)
    seed, links = _secret_links(s, own, settings, numbering, work)
    with s.section("open"):
        half = _half(s, own, links, numbering, seed)
    doubts = np.round((1 - bands.PROBABILITIES) * 2**_DOUBT_BITS).astype(int).tolist()
    total = s.constant(1 << _DOUBT_BITS - 1, mpc.Int(48))
    for band, doubt in enumerate(doubts, 1):
        total += (links.band == band).sum().astype(total.type) * doubt
    return half, total >> _DOUBT_BITS


def _planned(s: mpc.Session, own: Encoded, settings: Keys) -> tuple[mpc.Numbering, KeysPlan, Work]:
    """Tell each other the numbers of rows, from which all the work follows."""
    rows = own.padded_rows
    numbering = s.number_rows(rows, owner="bob")
    theirs = numbering.size - rows
    if theirs > MAX_RECORDS:
        raise mpc.PeerError.malformed(s.peer, "number of records")
    sizes = (rows, theirs) if s.me == "alice" else (theirs, rows)
    work = Work.of(settings, sizes)
    if work.roles.owner != "bob":
        numbering = s.number_rows(rows, owner="alice")
    plan = KeysPlan.of(settings, sizes, s.network)
    if own.records.announce:
        own.records.announce(plan)
    return numbering, plan, work


def _secret_links(
    s: mpc.Session, own: Encoded, settings: Keys, numbering: mpc.Numbering, work: Work
) -> tuple[Seed, SecretLinks]:
    with s.section("seed"):
        seed = Seed.agree(s)
    if not (work.batches or work.shortlist):
        return seed, _equal_ids(s, work.roles, own, numbering, seed)
    holder = candidates.Holder(
        "seeker" if s.me == work.roles.seeker else "owner",
        own.fields,
        own.key_values,
        settings.agreeing,
        numbering.numbers,
    )
    if work.shortlist:
        order, best = shortlist.best_candidates(s, work.shortlist, holder, seed)
    else:
        order, best = None, candidates.best_candidates(s, work.roles, holder, work.batches)
    s.progress("Choosing the links", 0, 2)
    with s.section("fit"):
        claims = decision.claims(s, best, settings.fields, work.roles)
        del best
    if work.batches and not work.roles.is_many:
        with s.section("one to one"):
            order, settled = best_claims(s, work.roles.seeker, *claims)
            claims = decision.Claims(*settled)
    s.progress("Choosing the links", 1, 2)
    with s.section("bands"):
        pairs = decision.sampled_pairs(s, own.fields, len(own.ids))
        false = decision.expected_false(own.decoy_rates, len(own.ids), work.roles, s.me)
        band = decision.bands(s, claims, work.roles, pairs, false)
    s.progress("Choosing the links", 2, 2)
    return seed, SecretLinks(order, band, claims.number)


def _equal_ids(
    s: mpc.Session, roles: Roles, own: Encoded, numbering: mpc.Numbering, seed: Seed
) -> SecretLinks:
    s.progress("Joining the ids", 0, 1)
    with s.section("join"):
        order, found, number = equal_ids(s, roles, own.id_keys, numbering, seed)
    s.progress("Joining the ids", 1, 1)
    return SecretLinks(order, found.astype(BAND) ^ found.astype(BAND) << 1, number)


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
    return _owners_links(numbering, numbers[places], tokens, scores)


def _opened_groups(
    s: mpc.Session, roles: Roles, links: SecretLinks, numbering: mpc.Numbering, seed: Seed
) -> Links:
    """The seeker sees each of its rows' band and number, and so which rows share a link. The owner
    sees each of its linked rows once, with the best band, and not how many rows link to it."""
    _, firsts = best_claims(s, roles.seeker, links.band, links.number)
    views = {}
    for holder, (band, number) in {roles.seeker: links[1:], roles.owner: firsts}.items():
        seen = s.reveal(band, to=holder, random=holder == roles.owner)
        views[holder] = seen, s.reveal(mpc.where(band, number, 0), to=holder, random=True)
    opened, numbers = views[s.me]
    places = np.flatnonzero(opened)
    every_token = seed.random("tokens").bytes(TOKEN_BYTES * numbering.size)
    tokens = every_token.reshape(-1, TOKEN_BYTES)[numbers[places]]
    scores = bands.probabilities(opened[places])
    if s.me == roles.seeker:
        return Links.of(places, tokens, scores, np.arange(roles.sought))
    return _owners_links(numbering, numbers[places], tokens, scores)


def _owners_links(numbering: mpc.Numbering, numbers: Array, tokens: Array, scores: Array) -> Links:
    assert numbering.numbers is not None
    rows = np.argsort(numbering.numbers)
    return Links.of(np.searchsorted(numbering.numbers[rows], numbers), tokens, scores, rows)
