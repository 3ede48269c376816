"""For each of the seeker's rows, the best of the rows that its keys find in the owner's file.

Each key is a join, whose value is a row's number and the sketches of the fields that the key does
not settle. Where several of the owner's rows have one key, one of them takes part. Nothing is
opened, not even whether a key found anything. Large files score fewer candidates, by shortlist.py.
"""

import functools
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
from protocols.linkage.keys.parts import OnDemand
from protocols.linkage.keys.roles import Roles
from protocols.linkage.keys.scoring import KEY, LEVEL_BITS, Circuit, Entry, Side
from protocols.linkage.keys.sketches import mixed
from protocols.linkage.tiling import even_tiles

_BYTES_AT_ONCE = 3 << 23
"""Of the owner's rows in one join. A secret bit takes a byte of memory, and has a few copies."""
_KEYS_AT_ONCE = 1 << 20
_CANDIDATES_AT_ONCE = 1 << 22


class Candidates(NamedTuple):
    """The last axis of each array is the seeker's rows. Without a candidate, the score is 0."""

    score: mpc.Secret
    pattern: mpc.Secret
    number: mpc.Secret
    levels: mpc.Secret
    """The level of each of the seeker's fields, the first lowest."""


@dataclass(frozen=True)
class Batch:
    """Keys that share their joins, of which there is one for each tile of the seeker's rows."""

    keys: list[Key]
    circuit: Circuit
    tiles: list[slice]


def batches(kinds: tuple[str, ...], roles: Roles, number_bits: int) -> Iterator[Batch]:
    """Few and large, to save rounds, as far as memory allows."""
    families, rows = choose_keys(kinds, roles.crowd), max(roles.sought, roles.owned)
    for compared, group in itertools.groupby(families, lambda each: compared_kinds(each, kinds)):
        circuit, alike = Circuit(kinds, compared, number_bits), list(group)
        most = min(_KEYS_AT_ONCE, _BYTES_AT_ONCE // circuit.row_bytes("owner"))
        for part in even_tiles(len(alike), max(1, most // (max(map(len, alike)) * rows))):
            keys = [key for family in alike[part] for key in family]
            yield Batch(keys, circuit, even_tiles(roles.sought, most // len(keys)))


@dataclass(frozen=True, repr=False)
class Holder:
    """What a holder brings to the joins."""

    side: Side
    fields: Sequence[Field]
    values: KeyValues
    agreeing: Sequence[int]
    """The fields that must agree."""
    numbers: Array | None
    """The owner's for its rows."""

    def keys(self, keys: Sequence[Key]) -> tuple[Array, Array]:
        """For each key and row, the hash, and whether the row has that key."""
        hashes, has_key = map(np.stack, zip(*map(self.values, keys), strict=True))
        return hashes, has_key

    def distinct_keys(self, keys: Sequence[Key]) -> tuple[Array, Array]:
        """The same, where only one row keeps each hash: that with the fewest fields, which has the
        fewest other keys. Among those a hash decides, so that rows take turns from key to key."""
        hashes, has_key = self.keys(keys)
        contents, filled = self._contents
        # Two keys that share their first word by chance cost one of them its turn, and no more.
        places, words = np.flatnonzero(has_key), hashes[..., 0][has_key]
        order = np.argsort(words)
        is_repeat = np.diff(words[order]) == 0
        rivals = np.zeros(len(words), bool)
        rivals[order[:-1][is_repeat]] = rivals[order[1:][is_repeat]] = True
        places, words = places[rivals], words[rivals]
        rows = places % len(contents)
        order = np.lexsort((filled[rows] << 58 | mixed(contents[rows] ^ words) >> 6, words))
        has_key.flat[places[order[1:][np.diff(words[order]) == 0]]] = False
        return hashes, has_key

    @functools.cached_property
    def _contents(self) -> tuple[Array, Array]:
        """A hash of each row, and the number of its fields."""
        contents = functools.reduce(np.add, (mixed(field.sketch) for field in self.fields))
        filled = np.count_nonzero([field.equal > 0 for field in self.fields], axis=0)
        return contents, filled.astype(np.uint64)

    def packed(self, circuit: Circuit, key: Key, rows: Array | slice = slice(None)) -> Array:
        """For each of the `rows`, this holder's side of a candidate that `key` finds."""
        zeros = np.zeros(len(self.fields[0].equal[rows]), np.int16)
        whole = [self.fields[field] for field in key.whole]
        entries: dict[Entry, Array] = {
            ("equal", KEY): sum((field.equal[rows] for field in whole), zeros),
            ("personal", KEY): sum((field.is_personal[rows] for field in whole), zeros) > 0,
            ("number", KEY): zeros if self.numbers is None else self.numbers[rows],
        }
        for place, number in enumerate(key.compared):
            field = self.fields[number]
            by_name = {"sketch": field.sketch, "equal": field.equal, "personal": field.is_personal}
            by_name["close limit"], by_name["far limit"] = field.limits
            by_name["close"], by_name["far"] = field.weights
            entries |= {(name, place): each[rows] for name, each in by_name.items()}
            entries["must", place] = zeros + (number in self.agreeing)
        return circuit.packed(self.side, entries)


@dataclass(frozen=True, repr=False)
class Lookup:
    """A holder's input to one join and the scoring of what it finds."""

    roles: Roles
    circuit: Circuit
    keys: list[Key]
    values: Array
    """For each key and row, the key's value, masked where it takes no part."""
    rows: Array
    """For each key and row, this holder's side of a candidate."""
    is_turned: mpc.Secret | None = None
    """For the rows of a shortlist, whether the owner's two names are to be swapped."""


def best_candidates(s: mpc.Session, roles: Roles, own: Holder, work: Sequence[Batch]) -> Candidates:
    """Of equal candidates, the earliest key's counts."""
    found = []
    for number, batch in enumerate(work):
        s.progress("Comparing by match keys", number, len(work))
        found.append(joined(s.map(scored, _lookups(roles, own, batch)), axis=1))
        if sum(each.score.size for each in found) >= _CANDIDATES_AT_ONCE:
            found = [best(s, joined(found, axis=0))]
    s.progress("Comparing by match keys", len(work), len(work))
    return Candidates(*(each[0] for each in best(s, joined(found, axis=0))))


def _lookups(roles: Roles, own: Holder, batch: Batch) -> Sequence[Lookup]:
    seeks = own.side == "seeker"
    values = as_join_keys(*(own.keys if seeks else own.distinct_keys)(batch.keys))
    rows = np.stack([own.packed(batch.circuit, key) for key in batch.keys])

    def lookup(number: int) -> Lookup:
        tile = batch.tiles[number] if seeks else slice(None)
        return Lookup(roles, batch.circuit, batch.keys, values[:, tile], rows[:, tile])

    return OnDemand(len(batch.tiles), lookup)


def scored(s: mpc.Session, lookup: Lookup) -> Candidates:
    """The candidate that each key finds for each of the seeker's rows."""
    roles, circuit, is_turned = lookup.roles, lookup.circuit, lookup.is_turned
    keys, rows = lookup.values.ravel(), lookup.rows.reshape(lookup.values.size, -1)
    are_slots = is_turned is not None  # of which none is sought twice
    with s.section("fetch" if are_slots else "join"):
        _, found = s.join(keys, rows, mpc.UInt(8), owner=roles.owner, skip_repeats=are_slots)
    with s.section("score"):
        own_shape = len(found), circuit.row_bytes("seeker")
        own = s.input(rows, mpc.UInt(8), owner=roles.seeker, shape=own_shape)
        results = (each.reshape(len(lookup.keys), -1) for each in circuit(own, found, is_turned))
        score, pattern, number, *by_place = results
        return Candidates(score, pattern, number, _by_field(s, by_place, lookup, score.shape[1]))


def _by_field(
    s: mpc.Session, by_place: Sequence[mpc.Secret], lookup: Lookup, rows: int
) -> mpc.Secret:
    """The levels of the compared fields in one word, where a key's whole fields are equal."""
    word = mpc.UInt(LEVEL_BITS * len(lookup.circuit.kinds))
    keys = []
    for number, key in enumerate(lookup.keys):
        levels = s.constant(0, word).broadcast_to(rows)
        for each, field in zip(by_place, key.compared, strict=True):
            levels ^= each[number].astype(word) << LEVEL_BITS * field
        keys.append(levels)
    by_key: mpc.Secret = mpc.stack(keys)
    return by_key


def joined(parts: Sequence[Candidates], axis: int) -> Candidates:
    return Candidates(*(mpc.concatenate(each, axis) for each in zip(*parts, strict=True)))


def best(s: mpc.Session, found: Candidates) -> Candidates:
    with s.section("best"):
        return Candidates(*highest(*found))


def highest(*arrays: mpc.Secret) -> Sequence[mpc.Secret]:
    """The arrays where the first is highest along axis 0, which stays with the length 1. It is a
    tournament, in which the earlier wins a tie."""
    while (count := len(arrays[0])) > 1:
        even = count - count % 2
        winners = _better(*(each[side:even:2] for side in (0, 1) for each in arrays))
        pairs = zip(winners, arrays, strict=True)
        arrays = tuple(mpc.concatenate([winner, each[even:]]) for winner, each in pairs)
    return arrays


@mpc.fuse
def _better(*both: mpc.Secret) -> tuple[mpc.Secret, ...]:
    first, second = both[: len(both) // 2], both[len(both) // 2 :]
    is_second = second[0] > first[0]
    return tuple(mpc.where(is_second, y, x) for x, y in zip(first, second, strict=True))
