"""The rows of a frame, and how each holder's values reach them.

In a linked frame, the rows are the people of one holder, the *base*, in its own order. Its values
are there already. The other's lie in the slots of the alignment, and one `s.permute` by the base's
slots fetches them. So only that step pays for the size of the other's file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds

NOBODY = -1
"""The index of the last entry of private values, which is for a person whom the holder lacks."""

Part = tuple[str | None, Array, mpc.Type]
"""A holder, its private values, and a type that holds them."""


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """What is public about the rows of a linked frame, and this party's own slots."""

    s: mpc.Session
    base: str
    rows: int
    own: mpc.Alignment
    """A slot for each of this party's people."""

    @property
    def other(self) -> str:
        return next(party for party in self.s.parties if party != self.base)

    def by_row(self, data: Array) -> Array:
        """The base's private values with an entry for each row."""
        return padded(data, self.rows)

    def by_slot(self, data: Array) -> Array:
        """Either holder's private values with an entry for each slot."""
        people = np.full(self.own.size, NOBODY)
        people[self.own.slots[: len(data) - 1]] = np.arange(len(data) - 1)
        return np.asarray(data[people])

    def by_place(self, holder: str | None, data: Array) -> Array:
        """A holder's values where it knows its people to be: by row for the base, else by slot."""
        return self.by_row(data) if holder == self.base else self.by_slot(data)

    def hide(self, parts: Sequence[Part]) -> list[mpc.Secret]:
        """Private values as secret arrays by row, in one pass over the slots."""
        hidden = []
        for holder, data, type in parts:
            laid = self.by_place(holder, data)
            hidden.append(self.s.input(laid, type, owner=str(holder), shape=laid.shape))
        far = [i for i, (holder, _, _) in enumerate(parts) if holder != self.base]
        fetched = dict(zip(far, self.to_rows(self.other, [hidden[i] for i in far]), strict=True))
        return [fetched.get(i, each) for i, each in enumerate(hidden)]

    def to_rows(self, holder: str | None, arrays: Sequence[Any]) -> list[Any]:
        """Secret arrays that are by a holder's places, by row."""
        if holder == self.base or not arrays:
            return list(arrays)
        return self._permuted(arrays, self._slots_in_row_order()[: self.rows])

    def to_places(self, holder: str | None, arrays: Sequence[Any]) -> list[Any]:
        """The reverse. A slot that is no row's gets 0."""
        if holder == self.base:
            return list(arrays)
        further = self.own.size - self.rows
        longer = [
            mpc.concatenate([x, self.s.constant(0, x.type).broadcast_to((further, *x.shape[1:]))])
            for x in arrays
        ]
        return self._permuted(longer, self._slots_in_row_order().argsort())

    def _permuted(self, arrays: Sequence[Any], order: Array) -> list[Any]:
        with self.s.section("fetching"):
            own = order if self.s.me == self.base else None
            return self.s.checkpoint(_permute, tuple(arrays), own, self.base, len(order))

    def _slots_in_row_order(self) -> Array:
        """At the base, its people's slots and then all others, which rows of padding take."""
        is_free = ~self.own.spread(np.ones(len(self.own.slots), bool))
        return np.concatenate([self.own.slots, np.flatnonzero(is_free)])


@dataclass(frozen=True, eq=False, repr=False)
class Stack:
    """The rows of a pooled frame: the first party's people, and then the second's.

    Sums need no rows, so the parties open how many they have only when something does.
    """

    s: mpc.Session
    people: int
    """This party's own."""
    _sizes: dict[str, int] = field(default_factory=dict, compare=False)

    def by_row(self, party: str, data: Array) -> Array:
        """A party's private values with an entry for each of its rows."""
        if not self._sizes:
            self._sizes.update({p: open_size(self.s, self.people, p) for p in self.s.parties})
        return padded(data if party == self.s.me else data[NOBODY:], self._sizes[party])

    def hide(self, parts: Sequence[Part]) -> list[mpc.Secret]:
        """Private values as secret arrays by row."""

        def of(party: str, data: Array, type: mpc.Type) -> mpc.Secret:
            laid = self.by_row(party, data)
            return self.s.input(laid, type, owner=party, shape=laid.shape)

        return [mpc.concatenate([of(p, *part[1:]) for p in self.s.parties]) for part in parts]


def _permute(
    s: mpc.Session, arrays: tuple[Any, ...], order: Array | None, owner: str, length: int
) -> list[Any]:
    return list(s.permute(arrays, order, owner=owner, distinct=True, shape=length))


def padded(data: Array, rows: int) -> Array:
    """Private values with so many entries, of which the further ones are nobody's."""
    return np.asarray(data[np.minimum(np.arange(rows), len(data) - 1)])


def open_size(s: mpc.Session, rows: int, owner: str) -> int:
    """Open `owner`'s number of rows, rounded up to four significant bits. It is never 0."""
    unit = 1 << max(0, rows.bit_length() - 4)
    size = s.input(max(1, -(-rows // unit) * unit), mpc.UInt(28), owner=owner, shape=())
    with s.section("sizes"):
        return int(s.reveal(size))


def public_sizes(s: mpc.Session, half: AlignedIds) -> Mapping[str, int]:
    """For each holder, a bound on its number of people that the linkage has made public already.

    An alignment has a slot for each record of both. If the files were padded to one size, that is
    half of the slots. The file does not say whether they were, so a circuit finds out.
    """
    people = mpc.stack(s.inputs(len(half.alignment.slots), mpc.Int(32), shape=()))
    if_padded = mpc.where(people <= half.size // 2, half.size // 2, half.size)
    with s.section("sizes"):
        bounds = s.reveal(mpc.where(people.sum() == half.size, people, if_padded))
    if not bounds.all():
        raise mpc.InputError("One of the linked tables had no rows.")
    return dict(zip(s.parties, bounds.tolist(), strict=True))
