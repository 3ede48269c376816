"""For each of the seeker's rows, the best of the rows that its keys find in the owner's file.

Each key is a join, whose value is a row's number and the sketches of the fields that the key does
not settle. Where several of the owner's rows have one key, one of them takes
part. Nothing is opened, not even whether a key found anything.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.match_keys import (
    Key,
    KeyValues,
    as_join_keys,
    choose_keys,
    compared_kinds,
)
from protocols.linkage.keys.scoring import KEY, LEVEL_BITS, Circuit, Entry, Side
from protocols.linkage.keys.sketches import mixed
from protocols.linkage.tiling import even_tiles

_BYTES_AT_ONCE = 3 << 23
"""Of the owner's rows in one join. A secret bit takes a byte of memory, and has a few copies."""
_SWAP_RATIO = 1.25
_KEYS_AT_ONCE = 1 << 20
_CANDIDATES_AT_ONCE = 1 << 22


class Candidates(NamedTuple):
    """The last axis of each array is the seeker's rows. Without a candidate, the score is 0."""

    score: mpc.Secret
    pattern: mpc.Secret
    number: mpc.Secret
    levels: mpc.Secret
    """The level of each of the seeker's fields, the first lowest."""


class Roles(NamedTuple):
    """Which holder looks its keys up, and in whose file."""

    seeker: str
    owner: str

    @classmethod
    def of(cls, sizes: tuple[int, int]) -> "Roles":
        """A seeker's row costs some 30 times what an owner's does, so a smaller file seeks."""
        return cls("bob", "alice") if sizes[0] > _SWAP_RATIO * sizes[1] else cls("alice", "bob")

    def in_order(self, sizes: tuple[int, int]) -> tuple[int, int]:
        """The seeker's and the owner's, of alice's and bob's."""
        return sizes if self.seeker == "alice" else (sizes[1], sizes[0])


@dataclass(frozen=True)
class Batch:
    """Keys that share their joins, of which there is one for each tile of the seeker's rows."""

    keys: list[Key]
    circuit: Circuit
    tiles: list[slice]


def batches(kinds: tuple[str, ...], sizes: tuple[int, int], number_bits: int) -> Iterator[Batch]:
    """Few and large, to save rounds, as far as memory allows. The seeker's size comes first."""
    families = choose_keys(kinds, max(sizes))
    for compared, group in itertools.groupby(families, lambda each: compared_kinds(each, kinds)):
        circuit, alike = Circuit(kinds, compared, number_bits), list(group)
        most = min(_KEYS_AT_ONCE, _BYTES_AT_ONCE // circuit.row_bytes("owner"))
        for part in even_tiles(len(alike), max(1, most // (max(map(len, alike)) * max(sizes)))):
            keys = [key for family in alike[part] for key in family]
            yield Batch(keys, circuit, even_tiles(sizes[0], most // len(keys)))


def best_candidates(
    s: mpc.Session,
    roles: Roles,
    fields: Sequence[Field],
    values: KeyValues,
    agreeing: Sequence[int],
    numbers: Array | None,
    work: Sequence[Batch],
) -> Candidates:
    """`numbers` are the owner's for its rows. Of equal candidates, the earliest key's counts."""
    side: Side = "seeker" if s.me == roles.seeker else "owner"
    found, done = [], 0
    total = sum(len(batch.keys) * len(batch.tiles) for batch in work)
    for batch in work:
        keys, rows = _own_side(side, fields, agreeing, numbers, values, batch)
        parts = []
        for tile in batch.tiles:
            s.progress("Comparing by match keys", done, total)
            parts.append(_scored(s, roles, keys, rows, batch, tile))
            done += len(batch.keys)
        found.append(_joined(parts, axis=1))
        if sum(each.score.size for each in found) >= _CANDIDATES_AT_ONCE:
            found = [_best(s, _joined(found, axis=0))]
    best = _best(s, _joined(found, axis=0))
    s.progress("Comparing by match keys", total, total)
    return Candidates(*(each[0] for each in best))


def _own_side(
    side: Side,
    fields: Sequence[Field],
    agreeing: Sequence[int],
    numbers: Array | None,
    values: KeyValues,
    batch: Batch,
) -> tuple[Array, Array]:
    """For each key and row, the key's value, masked where it takes no part, and a row of bytes."""
    hashes, has_key = map(np.stack, zip(*map(values, batch.keys), strict=True))
    rows = [batch.circuit.packed(side, _entries(fields, agreeing, numbers, k)) for k in batch.keys]
    if side == "owner":
        has_key = _one_for_each_key(fields, hashes, has_key)
    return as_join_keys(hashes, has_key), np.stack(rows)


def _entries(
    fields: Sequence[Field], agreeing: Sequence[int], numbers: Array | None, key: Key
) -> dict[Entry, Array]:
    zeros = np.zeros(len(fields[0].equal), np.int16)
    entries = {
        ("equal", KEY): sum((fields[f].equal for f in key.whole), zeros),
        ("personal", KEY): sum((fields[f].is_personal for f in key.whole), zeros) > 0,
        ("number", KEY): zeros if numbers is None else numbers,
    }
    for place, number in enumerate(key.compared):
        field = fields[number]
        entries["sketch", place], entries["equal", place] = field.sketch, field.equal
        entries["close limit", place], entries["far limit", place] = field.limits
        entries["close", place], entries["far", place] = field.weights
        entries["must", place] = zeros + (number in agreeing)
        entries["personal", place] = field.is_personal
    return entries


def _one_for_each_key(fields: Sequence[Field], hashes: Array, has_key: Array) -> Array:
    """Of rows with one key, that with the fewest fields, which has the fewest other keys. Among
    those a hash decides, so that the rows take turns from key to key."""
    contents = np.sum([mixed(field.sketch) for field in fields], axis=0)
    filled = np.sum([field.equal > 0 for field in fields], axis=0, dtype=np.uint64)
    places = np.flatnonzero(has_key)
    ranks = (filled << 58 | mixed(contents ^ hashes[..., 0]) >> 6).ravel()[places]
    words = hashes.reshape(-1, 2)[places]
    order = np.lexsort((ranks, *words.T))
    is_first = np.ones(len(order), bool)
    is_first[1:] = np.diff(words[order], axis=0).any(axis=1)
    is_chosen = np.zeros(has_key.shape, bool)
    is_chosen.flat[places[order[is_first]]] = True
    return is_chosen


def _scored(
    s: mpc.Session, roles: Roles, keys: Array, rows: Array, batch: Batch, tile: slice
) -> Candidates:
    if s.me == roles.seeker:
        keys, rows = keys[:, tile], rows[:, tile]
    rows, shape = rows.reshape(keys.size, -1), (len(batch.keys), tile.stop - tile.start)
    with s.section("join"):
        _, found = s.join(keys.ravel(), rows, mpc.UInt(8), owner=roles.owner)
    with s.section("score"):
        own_shape = len(found), batch.circuit.row_bytes("seeker")
        own = s.input(rows, mpc.UInt(8), owner=roles.seeker, shape=own_shape)
        score, pattern, number, *by_place = (e.reshape(shape) for e in batch.circuit(own, found))
        return Candidates(score, pattern, number, _by_field(s, by_place, batch, shape))


def _by_field(
    s: mpc.Session, by_place: Sequence[mpc.Secret], batch: Batch, shape: tuple[int, int]
) -> mpc.Secret:
    """The levels of the compared fields in one word, where a key's whole fields are equal."""
    word = mpc.UInt(LEVEL_BITS * len(batch.circuit.kinds))
    keys = []
    for number, key in enumerate(batch.keys):
        levels = s.constant(0, word).broadcast_to(shape[1])
        for each, field in zip(by_place, key.compared, strict=True):
            levels ^= each[number].astype(word) << LEVEL_BITS * field
        keys.append(levels)
    by_key: mpc.Secret = mpc.stack(keys)
    return by_key


def _joined(parts: Sequence[Candidates], axis: int) -> Candidates:
    return Candidates(*(mpc.concatenate(each, axis) for each in zip(*parts, strict=True)))


def _best(s: mpc.Session, found: Candidates) -> Candidates:
    """A tournament along the first axis."""
    with s.section("best"):
        while (count := len(found.score)) > 1:
            even = count - count % 2
            winners = _better(*(each[side:even:2] for side in (0, 1) for each in found))
            found = _joined([Candidates(*winners), Candidates(*(x[even:] for x in found))], axis=0)
    return found


@mpc.fuse
def _better(*both: mpc.Secret) -> tuple[mpc.Secret, ...]:
    first, second = Candidates(*both[:4]), Candidates(*both[4:])
    is_second = second.score > first.score
    return tuple(mpc.where(is_second, y, x) for x, y in zip(first, second, strict=True))
