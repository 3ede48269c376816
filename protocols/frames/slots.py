"""Sums for many selections at once, each by conditions on some columns, as the nodes of a tree are.

It works on the alignment's slots, where each holder has its own columns in the clear, so nothing is
fetched. A slot is in a selection if it passes both holders' conditions. For each slot:

1. One correlated OT for each selection multiplies one holder's bit by the other's.
2. For any category, `s.bincount` adds shares up by the value that its holder knows.

A hidden column is moved to the slots once. A condition on it is then a secret bit, and a sum by it
takes a product for each of its values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.groups import decoded
from protocols.frames.layout import Layout
from protocols.frames.selection import Selection
from protocols.frames.series import Series

Path = Mapping[int, Array]
"""Conditions on some categories: by the number of each, whether each of its values passes."""

_BITS_AT_ONCE = 1 << 20
_MEMBERS_AT_ONCE = 1 << 21
_OTS_TO_KEEP = 1 << 25
"""They take 512 MB."""


def narrowed(path: Path, number: int, allowed: Array) -> Path:
    """The path with one more condition."""
    return {**path, number: allowed & path.get(number, True)}


@dataclass(frozen=True, eq=False, repr=False)
class Category:
    """By slot, the index of each value: secret, or in the clear at `holder` and 0 at the other."""

    width: int
    holder: str | None
    indices: Array | mpc.Secret

    def is_among(self, allowed: Array, slots: slice) -> mpc.Secret:
        """Of a hidden one, by slot and row of `allowed`: whether it has a value allowed there."""
        bits = self.one_hot(slots)
        bits = mpc.concatenate([bits, bits[:, :1] & False], axis=1)
        found: mpc.Secret = bits[:, np.where(allowed, np.arange(self.width), self.width)]
        while (width := found.shape[-1]) > 1:  # At most one bit is set, so XOR adds them for free.
            halves = found[..., : width // 2] ^ found[..., width // 2 : width // 2 * 2]
            found = mpc.concatenate([halves, found[..., width // 2 * 2 :]], axis=-1)
        among: mpc.Secret = found[..., 0]
        return among

    def one_hot(self, slots: slice) -> mpc.Secret:
        indices = self.indices[slots]
        assert isinstance(indices, mpc.Secret)
        category = Series("category", indices, values=("",) * self.width)
        return decoded((indices & 0 | 1).astype(mpc.Bit), [category], slice(None))


class Slots:
    """The slots of a linked frame.

    Args:
        categories: Columns that list their values, which nobody who counts may lack.
        modulus: Of all shares: 2¹⁶, 2³² or 2⁶⁴.
        keeps_ots: Whether `by_value` comes back to the same slots often enough to keep their OTs.
    """

    def __init__(
        self, people: Selection, categories: Sequence[Series], modulus: int, keeps_ots: bool = False
    ) -> None:
        assert isinstance(people.layout, Layout)
        self.s, self._layout, self.modulus = people.s, people.layout, modulus
        self.size = self._layout.own.size
        self.categories = [self.category(each) for each in categories]
        self._passes = self._layout.by_slot(people.passes_at(self.s.me))
        hidden = people.hidden_condition
        self._hidden_condition = None if hidden is None else self._moved(hidden.data)
        self._bins: dict[tuple[int, int, int], mpc.Bins] = {}
        self._room = _OTS_TO_KEEP * keeps_ots

    def category(self, column: Series) -> Category:
        width = len(column.values)
        if column.is_hidden:
            return Category(width, None, self._moved(column.data))
        indices = self._layout.by_slot(column.data) * (column.holder == self.s.me)
        return Category(width, column.holder, indices.astype(np.min_scalar_type(width)))

    def shares(self, column: Series) -> mpc.Shares:
        """By slot, a column of whole numbers or a condition."""
        if column.is_hidden:
            return self._moved(column.data).to_shares(self.modulus)
        own = self._layout.by_slot(column.data).astype(np.int64) * (column.holder == self.s.me)
        return self.s.shares(own, modulus=self.modulus)

    def to_rows(self, by_slot: mpc.Shares) -> mpc.Shares:
        """The same values by the frame's rows."""
        moved: mpc.Shares = self._layout.to_rows(self._layout.other, [by_slot])[0]
        return moved

    def members(
        self, paths: Sequence[Path], slots: slice, classes: Category | None = None
    ) -> mpc.Shares:
        """Shares of 1 or 0 by slot, path and class: whether the slot counts, and passes."""
        return self._members(paths, slots, classes, self._hidden_condition)

    def _members(
        self,
        paths: Sequence[Path],
        slots: slice,
        classes: Category | None,
        condition: mpc.Secret | None,
    ) -> mpc.Shares:
        s, bits = self.s, self._own_bits(paths, slots)
        with s.section("members"):
            if s.me != ((classes and classes.holder) or s.parties[0]):
                own = s.receive_ot(bits)
            else:
                both = bits[..., None]
                if classes and classes.holder:
                    both = (
                        both & np.eye(classes.width, dtype=np.uint8)[classes.indices[slots], None]
                    )
                own = -s.send_correlated_ot(both, modulus=self.modulus, vectors=True)
            members = s.shares(own, modulus=self.modulus)
            if (hidden := self._hidden_bits(paths, slots, condition)) is not None:
                members *= hidden[..., None]
            if classes and not classes.holder:
                members = members * classes.one_hot(slots)[:, None]
        return members

    def passing(self, paths: Sequence[Path], slots: slice) -> mpc.Secret:
        """The same without classes, as secret bits by slot and path, to multiply shares by."""
        own = self._own_bits(paths, slots)
        with self.s.section("members"):
            first, second = self.s.inputs(own, mpc.Bit, shape=own.shape)
            hidden = self._hidden_bits(paths, slots, self._hidden_condition)
            bits: mpc.Secret = first & second if hidden is None else first & second & hidden
        return bits

    def sum_of_values(self, paths: Sequence[Path], values: Array) -> mpc.Shares:
        """By slot, the sum of the rows of `values` whose paths it passes: public whole numbers.
        It is arbitrary for a slot that does not count, but never more than such a sum."""
        parts = []
        for slots in mpc.tiles(self.size, _MEMBERS_AT_ONCE // len(paths)):
            own = self._members(paths, slots, None, None)[..., 0].local
            parts.append(own @ values.astype(own.dtype))  # It wraps around, as shares do.
        return self.s.shares(np.concatenate(parts), modulus=self.modulus)

    def by_value(self, weights: mpc.Shares, number: int, slots: slice) -> mpc.Shares:
        """The sums of these slots' `weights` for each value of a category."""
        category = self.categories[number]
        with self.s.section("histograms"):
            if category.holder:
                return self._by_private_value(weights, number, slots)
            flat = weights.reshape(len(weights), -1)
            sums = flat.sum(axis=0)[None]
            if category.width > 1:  # The first value has what the others leave.
                parts = [
                    category.one_hot(_within(slots, tile)).T[1:] @ flat[tile]
                    for tile in mpc.tiles(len(flat), _BITS_AT_ONCE // category.width)
                ]
                others = sum(parts[1:], parts[0])
                sums = mpc.concatenate([sums - others.sum(axis=0), others])
            return sums.reshape(category.width, *weights.shape[1:])

    def _by_private_value(self, weights: mpc.Shares, number: int, slots: slice) -> mpc.Shares:
        category, place = self.categories[number], (number, slots.start, slots.stop)
        keys, width, holder = category.indices[slots], category.width, str(category.holder)
        if place not in self._bins:
            if len(keys) * width > self._room:
                return self.s.bincount(keys, weights, width, owner=holder)
            self._room -= len(keys) * width
            self._bins[place] = self.s.bins(keys, width, owner=holder)
        return self._bins[place].sums(weights)

    def _own_bits(self, paths: Sequence[Path], slots: slice) -> Array:
        """By slot and path, whether it meets this holder's own conditions."""
        passes = np.tile(self._passes[slots], (len(paths), 1))
        for row, path in zip(passes, paths, strict=True):
            for number, allowed in path.items():
                if (category := self.categories[number]).holder == self.s.me:
                    row &= allowed[category.indices[slots]]
        return np.ascontiguousarray(passes.T).view(np.uint8)

    def _hidden_bits(
        self, paths: Sequence[Path], slots: slice, condition: mpc.Secret | None
    ) -> mpc.Secret | None:
        """The same for their hidden conditions and a further one, if there are any."""
        bits = None if condition is None else condition[slots, None]
        for number, category in enumerate(self.categories):
            if not category.holder and any(number in path for path in paths):
                every = np.ones(category.width, bool)
                allowed = np.array([path.get(number, every) for path in paths])
                distinct, places = np.unique(allowed, axis=0, return_inverse=True)
                passes = category.is_among(distinct, slots)[:, places.ravel()]
                bits = passes if bits is None else bits & passes
        return bits

    def _moved(self, by_row: mpc.Secret) -> mpc.Secret:
        moved: mpc.Secret = self._layout.to_places(self._layout.other, [by_row])[0]
        return moved


def _within(slots: slice, part: slice) -> slice:
    return slice(slots.start + part.start, slots.start + part.stop)
