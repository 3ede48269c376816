"""Shares of ID3's counts for linked data, where each holder has some columns of the same people.

The tree so far is public, so each holder knows whether a person passes its own conditions on the
way to a node. Nothing is opened, and every step runs over all slots.
"""

from collections.abc import Iterator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame
from protocols.frames.layout import Layout
from protocols.frames.slots import SlotCounts
from protocols.schema import Schema

_MEMBERS_AT_ONCE = 1 << 22
"""Slots times nodes times classes."""


class LinkedCounts:
    """`Counts` on a linked frame. `_paths[node, depth]` is an attribute and its value."""

    def __init__(self, people: Frame, schema: Schema, max_rows: int) -> None:
        assert isinstance(people.layout, Layout)
        self._s, self._classes = people.s, len(schema.classes)
        self._attributes = [
            people.columns[each.name].with_null_as_value() for each in schema.attributes
        ]
        self.widths = np.array([len(each.values) for each in self._attributes])
        # Each link takes a row of both holders, and there is a slot for every row.
        most = people.layout.own.size // 2 if people.cohort == "both" else people.layout.rows
        self.bound = max(1, min(max_rows, most))
        self._modulus = 2**16 if self.bound < 2**15 else 2**32
        self._slots = SlotCounts(people, people.columns[schema.target], self._modulus)
        self._indices = list(map(self._slots.indices, self._attributes))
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
            for number, attribute in enumerate(self._attributes):
                if len(asking := np.flatnonzero(unused[:, number])):
                    weights = members if len(asking) == len(paths) else members[:, asking]
                    sums = self._slots.by_value(weights, attribute, self._indices[number], slots)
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
        s, size, depth = self._s, len(self._slots.passes), paths.shape[1]
        for slots in mpc.tiles(size, _MEMBERS_AT_ONCE // (len(paths) * self._classes)):
            s.progress(f"Counts at depth {depth}", slots.start, size)
            yield slots, self._slots.members(self._passes(paths, slots), slots)
        s.progress(f"Counts at depth {depth}", size, size)

    def _passes(self, paths: Array, slots: slice) -> Array:
        """By slot and node, whether it meets this holder's own conditions."""
        passes = np.tile(self._slots.passes[slots], (len(paths), 1))
        for row, path in zip(passes, paths.tolist(), strict=True):
            for attribute, value in path:
                if (indices := self._indices[attribute]) is not None:
                    row &= indices[slots] == value
        return passes.T

    def _zeros(self, *shape: int) -> mpc.Shares:
        return self._s.shares(np.zeros(shape, int), modulus=self._modulus)
