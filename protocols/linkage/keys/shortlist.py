"""For large files: each of the seeker's rows has only a few candidates fetched and scored.

1. Each key is a join whose value is just a row's number, and which way round its names are.
2. Each of the seeker's rows keeps the hits of its rarest keys: its shortlist.
3. Of the rows that list one of the owner's, only that with the rarest key keeps it.
4. An alignment gives the seeker a slot for each place on its shortlists: the number of the row
   there, or else a spare.
5. A join by slot fetches the sketches, and a circuit scores them.

The seeker is shown an order in step 3 and the slots in step 4. The order is uniform, and the slots
are distinct and uniform, whatever the keys hit. The owner is shown nothing. The slots' numbering
serves nothing else: if the links were aligned by it too, the slots that stayed would show them.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys import candidates, parts
from protocols.linkage.keys.candidates import Candidates, Holder
from protocols.linkage.keys.claims import best_of_few_claims
from protocols.linkage.keys.match_keys import Family, Key, choose_keys, no_key
from protocols.linkage.keys.parts import PADDING, Cut, Deal, OnDemand
from protocols.linkage.keys.roles import Roles
from protocols.linkage.keys.scoring import Circuit
from protocols.linkage.messages import Seed
from protocols.linkage.methods import MAX_RECORDS

_FEW_ROWS, _OWNED_FOR_ONE_SOUGHT = 50_000, 30
"""Up to so many rows of the seeker's, or their cost in the owner's, every hit is scored."""
_LONGEST = 4
_KEYS_FOR_ONE_CANDIDATE, _OWNED_FOR_ONE_CANDIDATE = 12, 4
"""A shortlist is longer where that adds little to the cost of the keys."""
_KEYS_AT_ONCE = 1 << 21
_HITS_AT_ONCE = 1 << 21
_HITS_IN_MEMORY = 1 << 25
"""A secret bit takes a byte, so these are about 1 GB."""
_FETCHED_BYTES_AT_ONCE, _OFFERED_BYTES_AT_ONCE = 1 << 23, 1 << 25
_PLACES_AT_ONCE = 1 << 20
_RARITY = mpc.UInt(6)


@dataclass(frozen=True)
class Shortlist:
    """What is public about it: the keys, and so many candidates for each of the seeker's rows."""

    roles: Roles
    families: list[Family]
    length: int
    circuit: Circuit

    @classmethod
    def of(cls, kinds: tuple[str, ...], roles: Roles, number_bits: int) -> "Shortlist | None":
        """There is none where the files are small, or a row may be claimed several times."""
        if roles.is_many or roles.sought + roles.owned // _OWNED_FOR_ONE_SOUGHT <= _FEW_ROWS:
            return None
        families = choose_keys(kinds, roles.crowd)
        by_keys = sum(map(len, families)) // _KEYS_FOR_ONE_CANDIDATE
        by_rows = roles.owned // (_OWNED_FOR_ONE_CANDIDATE * roles.sought)
        most = min(_LONGEST, MAX_RECORDS // roles.sought)
        circuit = Circuit(kinds, tuple(sorted(kinds)), number_bits)
        return cls(roles, families, min(most, max(1, by_keys, by_rows)), circuit)

    @property
    def keys(self) -> list[Key]:
        return [key for family in self.families for key in family]

    @property
    def places(self) -> int:
        """On all the shortlists."""
        return self.length * self.roles.sought

    def batches(self) -> Iterator[dict[Family, Cut]]:
        """The families whose hits are kept at one time, and how the join of each is cut."""
        roles, batches = self.roles, [list[Family]()]
        for family in self.families:
            keys = sum(map(len, batches[-1]))
            if keys and (keys + len(family)) * roles.sought > _HITS_IN_MEMORY:
                batches.append([])
            batches[-1].append(family)
        for batch in batches:
            tiles = mpc.shards(roles.sought, max(1, _HITS_AT_ONCE // sum(map(len, batch))))
            counts = {family: -(-len(family) * roles.crowd // _KEYS_AT_ONCE) for family in batch}
            yield {family: Cut(roles, counts[family], len(family), tiles) for family in batch}

    @property
    def fetching(self) -> Cut:
        size = self.circuit.row_bytes("owner")
        count = max(
            -(-self.places * size // _FETCHED_BYTES_AT_ONCE),
            -(-self.roles.owned * size // _OFFERED_BYTES_AT_ONCE),
        )
        tiles = mpc.shards(self.roles.sought, _PLACES_AT_ONCE // self.length)
        return Cut(self.roles, count, self.length, tiles)


def best_candidates(
    s: mpc.Session, plan: Shortlist, own: Holder, seed: Seed
) -> tuple[Array | None, Candidates]:
    """The best candidate of each of the seeker's rows. No two are the same row of the owner's.

    The rows come back in a uniform order, which the seeker alone knows.
    """
    roles, batches = plan.roles, list(plan.batches())
    seeks, steps = own.side == "seeker", len(batches) + 2
    numbering = s.number_rows(plan.places if seeks else roles.owned, owner=roles.owner)
    listed: list[mpc.Secret] = []
    for done, batch in enumerate(batches):
        s.progress("Comparing by match keys", done, steps)
        listed = _shortlists(s, plan, own, batch, listed, numbering, seed)
    s.progress("Comparing by match keys", steps - 2, steps)
    with s.section("one to one"):
        order, (rarity, number, is_turned) = s.checkpoint(_one_to_one, plan, listed, seed)
        slots = numbering.align(rarity != 0, number).slots
        del listed, rarity, number, numbering
    s.progress("Comparing by match keys", steps - 1, steps)
    rows = places = None
    if order is not None:
        rows = mpc.Random().permutation(roles.sought)
        places = np.argsort(order).reshape(plan.length, -1)[:, rows]
    best = _fetched_and_scored(s, plan, own, rows, places, slots, is_turned, seed)
    s.progress("Comparing by match keys", steps, steps)
    return rows, best


def _one_to_one(
    s: mpc.Session, plan: Shortlist, listed: Sequence[mpc.Secret], seed: Seed
) -> tuple[Array | None, tuple[mpc.Secret, ...]]:
    """A key finds a row of the owner's for one of the seeker's at most, which bounds the claims."""
    claims, random = [each.ravel() for each in listed], seed.random("idle claims")
    return best_of_few_claims(s, plan.roles.seeker, claims, len(plan.keys), random)


@dataclass(frozen=True, repr=False)
class _Tile:
    """A holder's input to step 2, for some of the seeker's rows."""

    plan: Shortlist
    earlier: list[mpc.Secret]
    """The shortlists from the keys before."""
    hits: list[parts.Cells]
    """For each family: whether a key found a row, and its number above a bit for turned names."""
    notes: Array | None
    """The seeker's, for each key and row: the rarity, above a bit for turned names."""


def _shortlists(
    s: mpc.Session,
    plan: Shortlist,
    own: Holder,
    batch: dict[Family, Cut],
    earlier: Sequence[mpc.Secret],
    numbering: mpc.Numbering,
    seed: Seed,
) -> list[mpc.Secret]:
    """Steps 1 and 2. For each place on a shortlist and each row: the key's rarity or else 0, the
    number, and whether the names are to be swapped."""
    seeks, value_type = own.side == "seeker", mpc.UInt(numbering.type.bits + 1)

    @functools.lru_cache(1)
    def keys_of(family: Family) -> tuple[Array, Array, Array | None]:
        values = None
        if numbering.numbers is not None:
            is_turned = np.stack([own.values.is_turned(key) for key in family])
            values = (numbering.numbers.astype(np.uint32) << 1 | is_turned).ravel()
        return *own.distinct_keys(family), values

    @functools.cache
    def deal_of(family: Family) -> Deal:
        secret = seed.key(f"parts of key {plan.families.index(family)}")
        return Deal(batch[family], seeks, *keys_of(family)[:2], secret)

    def join(family: Family, part: int) -> parts.Join:
        (hashes, has_key, values), deal = keys_of(family), deal_of(family)
        values = None if values is None else values[deal.entries(part)]
        keys = deal.join_keys(part, hashes, has_key)
        return parts.Join(plan.roles.owner, keys, values, value_type)

    def tile(number: int) -> _Tile:
        rows, notes = tiles[number], None
        if seeks:
            keys = [key for family in batch for key in family]
            rarities = np.stack([own.values.rarity(key, rows) for key in keys])
            is_turned = np.stack([own.values.is_turned(key, rows) for key in keys])
            notes = rarities.clip(1, _RARITY.highest) << 1 | is_turned
        hits = [deal_of(family).cells(number, by_part[family]) for family in batch]
        return _Tile(plan, [each[:, rows] for each in earlier], hits, notes)

    joins = [(family, part) for family, cut in batch.items() for part in range(cut.parts)]
    with s.section("join"):
        found = iter(s.map(parts.look_up, OnDemand(len(joins), lambda n: join(*joins[n]))))
    by_part = {family: [next(found) for _ in range(cut.parts)] for family, cut in batch.items()}
    keys_of.cache_clear()
    tiles = next(iter(batch.values())).tiles
    with s.section("shortlist"):
        by_tile = s.map(_rarest_hits, OnDemand(len(tiles), tile))
    return [mpc.concatenate(each, axis=1) for each in zip(*by_tile, strict=True)]


def _rarest_hits(s: mpc.Session, tile: _Tile) -> list[mpc.Secret]:
    by_family = (parts.in_order(s, cells) for cells in tile.hits)
    is_found, value = map(mpc.concatenate, zip(*by_family, strict=True))
    note_type = mpc.UInt(_RARITY.bits + 1)
    notes = s.input(tile.notes, note_type, owner=tile.plan.roles.seeker, shape=value.shape)
    hits = _unpacked(is_found, value, notes)
    if tile.earlier:
        hits = [mpc.concatenate(each) for each in zip(tile.earlier, hits, strict=True)]
    rarity, number, is_turned = hits
    listed = [candidates.highest(rarity, number, is_turned)]
    while len(listed) < tile.plan.length:
        rarity = mpc.where(number == listed[-1][1], 0, rarity)
        listed.append(candidates.highest(rarity, number, is_turned))
    return [mpc.concatenate(each) for each in zip(*listed, strict=True)]


@mpc.fuse
def _unpacked(is_found: mpc.Secret, value: mpc.Secret, note: mpc.Secret) -> Sequence[mpc.Secret]:
    rarity = mpc.where(is_found, (note >> 1).astype(_RARITY), 0)
    number = (value >> 1).astype(mpc.UInt(value.type.bits - 1))
    return rarity, number, (value & 1).astype(mpc.Bit) ^ (note & 1).astype(mpc.Bit)


def _fetched_and_scored(
    s: mpc.Session,
    plan: Shortlist,
    own: Holder,
    rows: Array | None,
    places: Array | None,
    slots: Array,
    is_turned: mpc.Secret,
    seed: Seed,
) -> Candidates:
    """Step 5, for the seeker's `rows` in that order. `places` says where each one's candidates are
    among the `slots` and in `is_turned`."""
    roles, cut, key = plan.roles, plan.fetching, no_key(plan.circuit.kinds)
    slots = slots[None] if places is None else slots[places]
    hashes, has_key = np.zeros((*slots.shape, 2), np.uint64), np.ones(slots.shape, bool)
    hashes[..., 0] = slots
    deal = Deal(cut, places is not None, hashes, has_key, seed.key("parts of the slots"))
    with s.section("score"):
        is_turned = _dealt_bits(s, deal, is_turned, places)

    def part(number: int) -> candidates.Lookup:
        at = deal.entries(number)
        sides = own.packed(plan.circuit, key, at if rows is None else rows[at % len(rows)])
        keys = deal.join_keys(number, hashes, has_key)
        return candidates.Lookup(
            roles, plan.circuit, [key], keys[None], sides[None], is_turned[number]
        )

    scored = s.map(candidates.scored, OnDemand(cut.parts, part))
    by_part = [[each[0] for each in found] for found in scored]
    with s.section("best"):
        tiles = OnDemand(len(cut.tiles), lambda tile: deal.cells(tile, by_part))
        return Candidates(*(each[0] for each in candidates.joined(s.map(_best, tiles), axis=1)))


def _dealt_bits(s: mpc.Session, deal: Deal, bits: mpc.Secret, places: Array | None) -> mpc.Secret:
    """bits[places] by part, with 0 for the padding."""
    cut, order = deal.cut, None
    shape = cut.parts, cut.sought
    if places is not None:
        entries = np.stack([deal.entries(part) for part in range(cut.parts)])
        order = places.ravel()[entries]
        order[entries == PADDING] = np.arange(places.size, entries.size)
    padding = s.constant(0, mpc.Bit).broadcast_to(cut.parts * cut.sought - len(bits))
    padded = mpc.concatenate([bits, padding])
    dealt: mpc.Secret = s.permute(padded, order, owner=cut.roles.seeker, distinct=True, shape=shape)
    return dealt


def _best(s: mpc.Session, cells: parts.Cells) -> Candidates:
    return Candidates(*candidates.highest(*parts.in_order(s, cells)))
