"""Shares of ID3's counts for linked data, where each holder has some columns of the same people.

The tree so far is public, so each holder knows whether a slot passes its own conditions on the way
to a node. A slot is in the node if it passes both holders'. So for each slot and node:

1. One correlated OT multiplies one holder's bit by the other's, which is spread over the classes.
2. For each attribute, `s.bincount` adds these shares up by the value that its holder knows.

Nothing is opened, and every step runs over all slots.
"""

from collections.abc import Iterator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.schema import Rows, Schema

_MEMBERS_AT_ONCE = 1 << 22
"""Slots times nodes times classes."""


class LinkedCounts:
    """`Counts` on an alignment. `_paths[node, depth]` is an attribute and its value."""

    def __init__(self, s: mpc.Session, rows: Rows, schema: Schema, max_rows: int) -> None:
        self._s, self._schema = s, schema
        own = {i: column.name for i, column in enumerate(schema.columns) if column.name in rows}
        self._codes = {i: rows.spread(rows[name]) for i, name in own.items()}
        self._present = rows.spread(np.ones(len(rows), bool))
        self._classes = len(schema.classes)
        self.widths = np.array([len(attribute.values) for attribute in schema.attributes])
        # Each link takes a row of both holders, and there is a slot for every row.
        self.bound = max(1, min(max_rows, len(self._present) // 2))
        self._modulus = 2**16 if self.bound < 2**15 else 2**32
        self._paths = np.zeros((1, 0, 2), int)
        self._by_value: list[mpc.Shares] = []
        self._by_class = self._zeros(1, self._classes)
        for _, members in self._members(self._paths):
            self._by_class += members.sum(axis=0)

    def class_counts(self, nodes: slice) -> mpc.Shares:
        return self._by_class[nodes]

    def value_counts(self, nodes: slice, unused: Array) -> mpc.Shares:
        s, paths = self._s, self._paths[nodes]
        tables = [self._zeros(width, len(paths), self._classes) for width in self.widths]
        for slots, members in self._members(paths):
            for number, attribute in enumerate(self._schema.attributes):
                if len(asking := np.flatnonzero(unused[:, number])):
                    keys = self._codes[number][slots] if number in self._codes else None
                    weights = members if len(asking) == len(paths) else members[:, asking]
                    with s.section("histograms"):
                        sums = s.bincount(
                            keys, weights, len(attribute.values), owner=str(attribute.holder)
                        )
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
        s, size, depth = self._s, len(self._present), paths.shape[1]
        labels = self._codes.get(len(self.widths))
        for slots in mpc.tiles(size, _MEMBERS_AT_ONCE // (len(paths) * self._classes)):
            s.progress(f"Counts at depth {depth}", slots.start, size)
            passes = self._passes(paths, slots)
            with s.section("members"):
                if labels is None:
                    own = s.receive_ot(passes)
                else:
                    by_class = passes[..., None] & _one_hot(labels[slots], self._classes)[:, None]
                    own = -s.send_correlated_ot(by_class, modulus=self._modulus, vectors=True)
            yield slots, s.shares(own, modulus=self._modulus)
        s.progress(f"Counts at depth {depth}", size, size)

    def _passes(self, paths: Array, slots: slice) -> Array:
        """By slot and node, whether this holder has a row that meets its own conditions."""
        passes = np.tile(self._present[slots], (len(paths), 1))
        for row, path in zip(passes, paths.tolist(), strict=True):
            for attribute, value in path:
                if attribute in self._codes:
                    row &= self._codes[attribute][slots] == value
        return np.ascontiguousarray(passes.T).view(np.uint8)

    def _zeros(self, *shape: int) -> mpc.Shares:
        return self._s.shares(np.zeros(shape, int), modulus=self._modulus)


def _one_hot(codes: Array, count: int) -> Array:
    return np.eye(count, dtype=np.uint8)[codes]
