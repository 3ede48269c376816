"""Counts for many selections at once, each by the holders' own columns, as the nodes of a tree are.

Each holder knows whether a slot passes its own conditions, and it counts if it passes both.
So nothing is fetched. For each slot and selection:

1. One correlated OT multiplies one holder's bit by the other's, which is spread over some classes.
2. For any category, `s.bincount` adds these shares up by the value that its holder knows.
"""

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.layout import Layout
from protocols.frames.selection import Selection
from protocols.frames.series import Series


class SlotCounts:
    """The slots of a linked frame whose conditions are all private.

    Args:
        classes: A private category, which nobody who counts may lack.
        modulus: Of the counts' shares.
    """

    def __init__(self, people: Selection, classes: Series, modulus: int) -> None:
        assert isinstance(people.layout, Layout) and not people.hidden_condition
        self._s, self._layout, self._modulus = people.s, people.layout, modulus
        self.passes = self._layout.by_slot(people.passes_at(self._s.me))
        """By slot, whether this holder's own conditions hold."""
        self._classes, self._class_indices = len(classes.values), self.indices(classes)

    def indices(self, category: Series) -> Array | None:
        """By slot, the index of each value at its holder, and None at the other."""
        if category.holder != self._s.me:
            return None
        return self._layout.by_slot(category.data).astype(np.min_scalar_type(len(category.values)))

    def members(self, passes: Array, slots: slice) -> mpc.Shares:
        """Shares of 1 or 0 by slot, selection and class. `passes` is by slot and selection."""
        s, bits = self._s, np.ascontiguousarray(passes).view(np.uint8)
        with s.section("members"):
            if self._class_indices is None:
                own = s.receive_ot(bits)
            else:
                of_class = np.eye(self._classes, dtype=np.uint8)[self._class_indices[slots]]
                both = bits[..., None] & of_class[:, None]
                own = -s.send_correlated_ot(both, modulus=self._modulus, vectors=True)
        return s.shares(own, modulus=self._modulus)

    def by_value(
        self, members: mpc.Shares, category: Series, indices: Array | None, slots: slice
    ) -> mpc.Shares:
        """The sums of `members` for each value of a category, whose `indices` these are."""
        keys, holder = None if indices is None else indices[slots], str(category.holder)
        with self._s.section("histograms"):
            return self._s.bincount(keys, members, len(category.values), owner=holder)
