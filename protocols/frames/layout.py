"""The rows of a linked frame, and how each holder's values reach them.

The rows are the people of one holder, the *base*, in its own order. Its values are there already.
The other's lie in the slots of the alignment, and one `s.permute` by the base's slots fetches them.
So only that step pays for the size of the other's file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds

NOBODY = -1
"""The index of the last entry of `Private.data`."""


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """What is public about the rows, and this party's own slots."""

    s: mpc.Session
    base: str
    sizes: Mapping[str, int]
    """For each holder, a public bound on its number of people."""
    own: mpc.Alignment
    """A slot for each of this party's people."""

    @property
    def other(self) -> str:
        return next(party for party in self.s.parties if party != self.base)

    @property
    def rows(self) -> int:
        return self.sizes[self.base]

    def by_row(self, data: Array) -> Array:
        """The base's `Private.data` with an entry for each row. Rows of padding get the last."""
        people = np.arange(self.rows)
        return np.asarray(data[np.where(people < len(data) - 1, people, NOBODY)])

    def by_slot(self, data: Array) -> Array:
        """Either holder's `Private.data` with an entry for each slot."""
        people = np.full(self.own.size, NOBODY)
        people[self.own.slots[: len(data) - 1]] = np.arange(len(data) - 1)
        return np.asarray(data[people])

    def hide(self, parts: Sequence[tuple[str | None, Array, mpc.Type]]) -> list[mpc.Secret]:
        """Private arrays as secret ones with an entry for each row, in one pass over the slots.

        Each part is a holder, values in the manner of `Private.data`, and a type that holds them.
        """
        s, hidden = self.s, []
        for holder, data, type in parts:
            laid = self.by_row(data) if holder == self.base else self.by_slot(data)
            hidden.append(s.input(laid, type, owner=str(holder), shape=laid.shape))
        if fetched := [i for i, (holder, _, _) in enumerate(parts) if holder != self.base]:
            arrays, order = tuple(hidden[i] for i in fetched), self._slot_of_each_row()
            with s.section("fetching"):
                moved = s.permute(arrays, order, owner=self.base, distinct=True, shape=self.rows)
            for i, array in zip(fetched, moved, strict=True):
                hidden[i] = array
        return hidden

    def _slot_of_each_row(self) -> Array | None:
        """A row of padding takes any slot that is left, and never counts."""
        if self.s.me != self.base:
            return None
        is_free = ~self.own.spread(np.ones(len(self.own.slots), bool))
        return np.concatenate([self.own.slots, np.flatnonzero(is_free)])[: self.rows]


def public_sizes(s: mpc.Session, half: AlignedIds) -> dict[str, int]:
    """For each holder, a bound on its number of people that the linkage has made public already.

    An alignment has a slot for each record of both. If the files were padded to one size, that is
    half of the slots. The file does not say whether they were, so a circuit finds out.
    """
    people = mpc.stack(s.inputs(len(half.alignment.slots), mpc.Int(32), shape=()))
    padded = mpc.where(people <= half.size // 2, half.size // 2, half.size)
    with s.section("sizes"):
        bounds = s.reveal(mpc.where(people.sum() == half.size, people, padded))
    return dict(zip(s.parties, bounds.tolist(), strict=True))
