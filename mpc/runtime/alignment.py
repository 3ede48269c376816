"""Alignments: slots in which two parties' linked rows meet, while neither learns any link.

The owner draws a uniform order of slots: one for each of its rows, and a spare for each of the
other party's. For each of those rows, the computation selects the slot of the linked row, or else
the spare, and opens it to the other party alone. That party sees distinct uniform slots, whatever
the links are, and the owner sees nothing.
"""

from dataclasses import dataclass

import numpy as np

from mpc.backends.backend import MAX_KEYS
from mpc.primitives.coins import Coins
from mpc.runtime import joins
from mpc.runtime.exchanges import Pair
from mpc.typing import Array
from mpc.values.arrays import Secret
from mpc.values.functions.selection import where
from mpc.values.plain import plain, whole
from mpc.values.types import Bit, UInt
from transport.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """One party's half of an alignment. It is plain data, and outlives its run.

    Keep it from the peer: the two halves together show the links.
    """

    size: int
    """The number of slots, which is the same at both parties."""
    slots: Array
    """The slot of each of this party's rows."""

    def __post_init__(self) -> None:
        size = whole(self.size, "size", 0, 2 * MAX_KEYS)
        slots = UInt(63).encode(self.slots, "The slot").astype(np.int64)
        if slots.ndim != 1 or (slots >= size).any() or _has_repeats(slots):
            raise InputError(f"The slots of an alignment are distinct numbers below {size:,}.")
        slots.flags.writeable = False
        object.__setattr__(self, "size", size)
        object.__setattr__(self, "slots", slots)

    def __repr__(self) -> str:
        return f"Alignment(size={self.size}, rows={len(self.slots)})"

    def spread(self, values: object) -> Array:
        """An array of `size` rows, with this party's values at its slots and 0 elsewhere."""
        rows = plain(values, "The value to spread")
        if isinstance(values, np.ndarray):  # which keeps its own, perhaps narrower, dtype
            rows = values
        if rows.shape[:1] != self.slots.shape:
            raise InputError(
                f"The alignment has {len(self.slots):,} rows here, and the values have the shape "
                f"{rows.shape}. Give a value, or a row of values, for each."
            )
        spread = np.zeros((self.size, *rows.shape[1:]), rows.dtype)
        spread[self.slots] = rows
        return spread


class Numbering:
    """Secret numbers for the owner's rows, from which one `Alignment` can be made.

    A row's number is its future slot. Looking that up by a secret position in the file would cost
    a secret sort, so a protocol carries the number in place of the position.
    """

    def __init__(self, pair: Pair, rows: int, owner: str) -> None:
        rows = whole(rows, "rows", 0, MAX_KEYS)
        pair.context.begin_source(f"number the rows of {owner}")
        theirs = joins.swap_sizes(pair, "rows", (rows,))[0]
        self.size = rows + theirs
        """The sum of both parties' numbers of rows. Every number is below it."""
        self.type = UInt(max(1, (self.size - 1).bit_length()))
        """The narrowest type that holds the numbers."""
        self.numbers: Array | None = None
        """At the owner, the number of each of its rows. The peer must never see one."""
        self._spares: Array | None = None
        if pair.me == owner:
            self.numbers, self._spares = np.split(Coins().permutation(self.size), [rows])
            self.numbers.flags.writeable = False
        self._pair, self._owner = pair, owner
        self._links = theirs if pair.me == owner else rows
        self._is_spent = False

    def __repr__(self) -> str:
        return f"Numbering(size={self.size}, owner={self._owner!r})"

    def align(self, found: Secret, numbers: Secret) -> Alignment:
        """The alignment of secret links: for each of the other party's rows, whether it has a
        link, and the number of the owner's row. No two rows may be linked to the same one."""
        self._check(found, numbers)
        self._is_spent = True
        pair = self._pair
        [spares] = pair.input(self._spares, self.type, [self._owner], self._links)
        chosen = where(found, numbers.astype(self.type), spares)
        with pair.recorder.random(True):
            [slots] = pair.reveal([chosen], [p for p in pair.parties if p != self._owner])
        if self.numbers is not None:
            return Alignment(self.size, self.numbers)
        if (slots >= self.size).any() or _has_repeats(slots):
            raise InputError(
                "Two rows got the same slot, or one a slot that does not exist. Links must be one "
                "to one, and carry the numbering's `numbers`, not positions."
            )
        return Alignment(self.size, slots)

    def _check(self, found: object, numbers: object) -> None:
        if self._is_spent:
            raise InputError(
                "A numbering makes one alignment, since the slots of two would show which rows "
                "kept their links. Call s.number_rows again."
            )
        if not (
            isinstance(found, Secret)
            and isinstance(numbers, Secret)
            and found.type == Bit
            and found.shape == numbers.shape == (self._links,)
            and numbers.type.highest >= self.size - 1
        ):
            raise InputError(
                f"Links are two secret arrays of the shape ({self._links},): a Bit for whether "
                f"each row has one, and the linked row's number as {self.type} or wider."
            )


def align(pair: Pair, given: object, owner: str) -> Alignment:
    """The alignment that links equal keys."""
    keys = joins.read_keys(given)
    numbering = Numbering(pair, len(keys), owner)
    return numbering.align(*joins.join(pair, keys, numbering.numbers, numbering.type, owner, True))


def _has_repeats(slots: Array) -> bool:
    return bool((np.diff(np.sort(slots)) == 0).any())
