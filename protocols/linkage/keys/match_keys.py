"""Match keys: parts of a record's fields, of which an error in the record leaves some intact.

Two records are compared if they agree in a key. Which keys there are follows from the kinds of the
fields and from the public sizes, and never from what a file contains.

A part is a whole field or a piece of one, such as a name's first letter or a date's year. Two names
and a date have these 13 keys at 100,000 rows:

    all three fields
    the date; the date with either name
    both names: alone, with the year, with the month and day
    the date with both first letters, or with both last letters
    either name, with the other's first letter and the year
    either name, with the other's last letter and the month and day

Smaller files get looser keys too, and larger ones lose those that too many rows would share. Each
further field is a key alone and in pairs. Where those would be too common, the next fields join
them.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpc.typing import Array
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.sketches import digests, lengths, mixed
from protocols.linkage.kinds import HEAD, KINDS, TAIL, WHOLE, is_exact
from protocols.linkage.records import Values

_USUAL = {
    1: "w",
    2: "ww -w w- hw tw wh wt",
    3: "www --w w-w -ww ww- wwh wwt hhw ttw whh hwh wtt twt",
}
_LOOSE = {1: "", 2: "hh tt", 3: "hhh w-t -wt w-h -wh wh- hw- wt- tw- w-- -w-"}
_COSTLY = {3: "hht tht ttt"}
"""The keys of one, two or three main fields, with a piece or - for each. Where three fields are
two names and a date, `wtt` is a name, the other's last letter, and the month and day."""
_SLACK = 3
"""A usual key may fall short of log₂(rows) by so many bits, and a loose one by none. A costly one
settles no field, and must have 2 bits to spare, so that only small files pay for it."""
_PAIRS = 16
_START = 14
_GAPS = {f"gap {place}": place for place in range(_START + 1)}
_TURNED_GAPS = {"turned gap": 0, "turned": _START}
"""A single name has no other field to be found by. Its keys are its start with any one letter left
out, or none: two names that are one typing error apart have one of those in common. A wrong first
letter can move a word of a whole name to its end, so two more keys start with the last word."""
_MAIN_KINDS = ("name", "date", "digits", "text")


class Part(NamedTuple):
    field: int
    piece: str


@dataclass(frozen=True)
class Key:
    parts: tuple[Part, ...]
    compared: tuple[int, ...]
    """The fields of which it has less than the whole, in the order of their kinds."""

    @property
    def whole(self) -> list[int]:
        return [part.field for part in self.parts if part.piece == WHOLE]


Family = tuple[Key, ...]
"""Keys of which any of one holder's can meet any of the other's: a key and the same with the two
names swapped, or the gaps of a single name."""


def choose_keys(kinds: Sequence[str], rows: int) -> list[Family]:
    """The keys for files of at most so many rows."""
    swap = dict(zip(_names(kinds), _names(kinds)[::-1], strict=True))
    families: dict[tuple[Part, ...], Family] = {}
    for parts in _wanted(kinds, math.log2(max(rows, 1))):
        mirrored = tuple(sorted(Part(swap.get(field, field), piece) for field, piece in parts))
        if mirrored not in families:
            others = (f for f in range(len(kinds)) if Part(f, WHOLE) not in parts)
            key = Key(parts, tuple(sorted(others, key=lambda f: kinds[f])))
            mirror = Key(mirrored, tuple(swap.get(f, f) for f in key.compared))
            families[parts] = (key,) if mirrored == parts else (key, mirror)
    if tuple(kinds) == ("name",):
        families[()] = tuple(Key((Part(0, gap),), (0,)) for gap in _GAPS | _TURNED_GAPS)
    return sorted(families.values(), key=lambda family: compared_kinds(family, kinds))


def no_key(kinds: Sequence[str]) -> Key:
    """What stands for the key of a candidate of which every field is compared."""
    return Key((), tuple(sorted(range(len(kinds)), key=lambda field: kinds[field])))


def compared_kinds(family: Family, kinds: Sequence[str]) -> tuple[str, ...]:
    """Keys for which these are the same can share a join and a circuit."""
    return tuple(kinds[field] for field in family[0].compared)


def _names(kinds: Sequence[str]) -> list[int]:
    """The names that may be swapped."""
    return [field for field, kind in enumerate(kinds) if kind == "name"][:2]


def _wanted(kinds: Sequence[str], needed: float) -> Iterator[tuple[Part, ...]]:
    """All fields; pieces of the main fields; each other field; the ends of texts; and pairs."""
    fields = range(len(kinds))

    def bits(parts: Sequence[Part]) -> int:
        return sum(KINDS[kinds[field]].pieces[piece].bits for field, piece in parts)

    def whole(chosen: Sequence[int]) -> tuple[Part, ...]:
        """Fields that are too common for the sizes are joined by those that follow them."""
        parts = {Part(field, WHOLE) for field in chosen}
        for step in fields:
            if bits(list(parts)) < needed - _SLACK:
                parts.add(Part((chosen[-1] + step) % len(kinds), WHOLE))
        return tuple(sorted(parts))

    yield whole(fields)
    main = _main_fields(kinds)
    for table, slack in ((_USUAL, _SLACK), (_LOOSE, 0), (_COSTLY, -2)):
        for pattern in table.get(len(main), "").split():
            parts = sorted(
                Part(*each) for each in zip(main, pattern, strict=True) if each[1] != "-"
            )
            # A run's only name may be a whole name, and two fields have few keys anyway.
            if bits(parts) >= needed - slack or (table is _USUAL and len(kinds) == 2):
                yield tuple(parts)
    yield from (whole([field]) for field in fields if field not in main)
    for field, piece in itertools.product(fields, (HEAD, TAIL)):
        if kinds[field] == "text" and bits([Part(field, piece)]) >= needed - _SLACK:
            yield (Part(field, piece),)
    # An id is a key by itself. The other fields take turns, so that each is in about as many pairs.
    others = [field for field in fields if not is_exact(kinds[field])]
    pairs = [pair for pair in itertools.combinations(others, 2) if not set(pair) <= set(main)]
    pairs.sort(key=lambda pair: min(pair[1] - pair[0], pair[0] - pair[1] + len(kinds)))
    yield from map(whole, pairs[:_PAIRS])


def _main_fields(kinds: Sequence[str]) -> list[int]:
    """Two names and a date, or whichever three fields come nearest to that."""
    names = _names(kinds)
    others = [
        field for field, kind in enumerate(kinds) if not is_exact(kind) and field not in names
    ]
    order = (*_MAIN_KINDS[1:], "name")
    return [*names, *sorted(others, key=lambda field: order.index(kinds[field]))][:3]


class KeyValues:
    """One holder's value of each key in each row.

    It hashes at once every part that a key may have, whatever the size of the other file.
    """

    def __init__(self, fields: Sequence[Field]) -> None:
        kinds = [field.kind for field in fields]
        self._fields, self._names = fields, _names(kinds)
        self._parts: dict[Part, tuple[Array, Array, Array]] = {}
        keys = (key for family in choose_keys(kinds, 1) for key in family)
        for part in dict.fromkeys(part for key in keys for part in key.parts):
            field = fields[part.field]
            pieces = Values.of(_pieces(field, part.piece), field.values.codes)
            # Both names have one role, and parts are added up, so their order does not matter.
            piece = part.piece if part.piece in KINDS[field.kind].pieces else "gap"
            role = f"{'name' if part.field in _names(kinds) else part.field} {piece}"
            self._parts[part] = hashed(pieces.texts, role), lengths(pieces.texts) > 0, pieces.codes

    def __call__(self, key: Key, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """For each row, its hash as two words, and whether the row has every part of the key."""
        parts = [(*self._parts[part][:2], self._parts[part][2][rows]) for part in key.parts]
        return (
            functools.reduce(np.add, (hashes[codes] for hashes, _, codes in parts)),
            np.all([is_present[codes] for _, is_present, codes in parts], axis=0),
        )

    def is_turned(self, key: Key, rows: slice = slice(None)) -> Array:
        """A bit for each row. Where two rows have the same value of a family's keys, their bits
        differ if one's first name is in it as the other's second."""
        words = np.zeros((2, len(self._fields[0].equal[rows])), np.uint64)
        for part in key.parts:
            if part.field in self._names and len(self._names) == 2:
                hashes, _, codes = self._parts[part]
                words[self._names.index(part.field)] = hashes[codes[rows], 0]
        is_turned: Array = words[0] < words[1]
        return is_turned

    def rarity(self, key: Key, rows: slice) -> Array:
        """About how many bits each row's value of the key tells."""
        total = np.zeros(len(self._fields[0].equal[rows]), np.int16)
        for number, piece in key.parts:
            field = self._fields[number]
            if piece == WHOLE:
                total += field.equal[rows]
            elif piece in KINDS[field.kind].pieces:
                total += KINDS[field.kind].pieces[piece].bits
        return total


def _pieces(field: Field, piece: str) -> list[str]:
    """That piece of each of the field's texts, which is empty where a text lacks it."""
    texts, pieces = field.values.texts, KINDS[field.kind].pieces
    if piece in pieces:
        return [text[pieces[piece].characters] for text in texts]
    if piece in _TURNED_GAPS:
        texts = ["".join(text.rpartition(" ")[::-1]) * (" " in text) for text in texts]
    gap = (_GAPS | _TURNED_GAPS)[piece]
    return [text[:gap] + text[gap + 1 : _START] for text in texts]


def hashed(texts: Sequence[str], role: str) -> Array:
    """A hash of 128 bits for each text, as two words.

    Two files have up to 2⁵⁶ pairs of keys, and a pair that agrees by chance counts as equal values.
    """
    halves = [mixed(digests(texts, salt) ^ digests([role], salt)) for salt in (b"", b"second")]
    return np.stack(halves, axis=1)


def as_join_keys(hashes: Array, has_key: Array) -> Array:
    """The `hashes` as keys of `s.join`, masked where a row takes no part."""
    return np.ma.MaskedArray(np.ascontiguousarray(hashes, "<u8").view("V16")[..., 0], ~has_key)
