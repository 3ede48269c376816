"""Shares of ID3's counts for linked data, where each holder has some columns of the same people.

The tree so far is public, so each holder knows whether a person passes its own conditions on the
way to a node. Nothing is opened, and every step runs over all slots.
"""

from collections.abc import Iterator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.slots import Slots
from protocols.trees.inputs import Examples

_MEMBERS_AT_ONCE = 1 << 22
"""Slots times nodes times classes."""


class LinkedCounts:
    """`Counts` on a linked frame. `_paths[node, depth]` is an attribute and its value."""

    def __init__(self, examples: Examples, max_rows: int) -> None:
        self._s, self._classes = examples.people.s, len(examples.target.values)
        self.widths = np.array([len(each.values) for each in examples.attributes])
        self.bound = min(max_rows, examples.most)
        self._modulus = 2**16 if self.bound < 2**15 else 2**32
        self._slots = Slots(examples.people, examples.attributes, self._modulus)
        self._target = self._slots.category(examples.target)
        self._paths = np.zeros((1, 0, 2), int)
        self._by_value: list[mpc.Shares] = []
        self._by_class = self._zeros(1, self._classes)
        for _, members in self._members(self._paths):
            self._by_class += members.sum(axis=0)

    def class_counts(self, nodes: slice) -> mpc.Shares:
        return self._by_class[nodes]

    def value_counts(self, nodes: slice, unused: Array) -> mpc.Shares:
        paths = self._paths[nodes]
        tables = [self._zeros(width, len(paths), self._classes) for width in self.widths]
        for slots, members in self._members(paths):
            for number in range(len(self.widths)):
                if len(asking := np.flatnonzero(unused[:, number])):
                    weights = members if len(asking) == len(paths) else members[:, asking]
                    sums = self._slots.by_value(weights, number, slots)
                    tables[number] = tables[number].at[:, asking].add(sums)
        self._by_value.append(mpc.concatenate(tables).swapaxes(0, 1))
        return self._by_value[-1]

    def sizes(self, counts: mpc.Shares, modulus: int) -> mpc.Shares:
        return counts.to_secret(mpc.UInt(self.bound.bit_length())).to_shares(modulus)

    def keep(self, is_kept: Array) -> None:
        self._paths = self._paths[is_kept]

    def split(self, attributes: Array) -> None:
        """A child's counts by class are those of its value at its parent."""
        widths = self.widths[attributes]
        if not self._by_value:  # There was one attribute left, so nothing was scored.
            self.value_counts(slice(None), attributes[:, None] == np.arange(len(self.widths)))
        parents = np.arange(len(attributes)).repeat(widths)
        values = np.arange(len(parents)) - (widths.cumsum() - widths)[parents]
        first_value = (self.widths.cumsum() - self.widths)[attributes]
        self._by_class = mpc.concatenate(self._by_value)[parents, first_value[parents] + values]
        self._by_value = []
        steps = np.stack([attributes[parents], values], axis=1)
        self._paths = np.concatenate([self._paths[parents], steps[:, None]], axis=1)

    def _members(self, paths: Array) -> Iterator[tuple[slice, mpc.Shares]]:
        """Some slots at a time, and shares of 1 or 0 by slot, node and class."""
        s, size, depth = self._s, self._slots.size, paths.shape[1]
        conditions = [
            {number: np.arange(self.widths[number]) == value for number, value in path}
            for path in paths.tolist()
        ]
        for slots in mpc.tiles(size, _MEMBERS_AT_ONCE // (len(paths) * self._classes)):
            s.progress(f"Counts at depth {depth}", slots.start, size)
            yield slots, self._slots.members(conditions, slots, self._target)
        s.progress(f"Counts at depth {depth}", size, size)

    def _zeros(self, *shape: int) -> mpc.Shares:
        return self._s.shares(np.zeros(shape, int), modulus=self._modulus)
