"""What ID3 needs of its rows: shares of their counts. For pooled data, each counts its own."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from mpc import Session, Shares, tiles
from mpc.typing import Array
from protocols.schema import Rows, Schema

_ROWS_AT_ONCE = 1 << 17


class Counts(Protocol):
    """Shares of the counts at the nodes of one level, which are numbered from 0."""

    widths: Array
    """Each attribute's number of values."""
    bound: int
    """The public bound on any count."""

    def class_counts(self, nodes: slice) -> Shares:
        """Rows by node and class."""

    def keep(self, is_kept: Array) -> None:
        """Drop the other nodes, and number the rest from 0."""

    def value_counts(self, nodes: slice, unused: Array) -> Shares:
        """Rows by node, value and class. The values of all attributes are in one list, and only
        those of `unused[node, attribute]` need be counted. Nodes are asked for once, in order."""

    def sizes(self, counts: Shares, modulus: int) -> Shares:
        """Sums of these counts, modulo another `modulus`."""

    def split(self, attributes: Array) -> None:
        """Go on to the next level: a child for each value of each node's attribute."""


class PooledCounts:
    """`Counts` of pooled rows. A party's share is its own count, so they cost nothing.

    `_members` lists the rows that have not reached a leaf, sorted by node, and `_nodes` has the
    node of each.
    """

    def __init__(self, s: Session, rows: Rows, schema: Schema, max_rows: int) -> None:
        self._s, self.bound = s, 2 * max_rows
        *self._codes, self._labels = (rows[column.name] for column in schema.columns)
        self._classes = len(schema.classes)
        self.widths = np.array([len(attribute.values) for attribute in schema.attributes])
        self._members = np.arange(len(rows), dtype=np.int32)
        self._nodes = np.zeros(len(rows), np.int32)

    def class_counts(self, nodes: slice) -> Shares:
        counts = np.zeros((nodes.stop - nodes.start) * self._classes, np.int64)
        for members, places in self._chunks(nodes):
            cells = places * self._classes + self._labels[members]
            counts += np.bincount(cells, minlength=len(counts))
        return self._s.shares(counts.reshape(-1, self._classes))

    def value_counts(self, nodes: slice, unused: Array) -> Shares:
        counts = np.zeros((self.widths.sum(), (nodes.stop - nodes.start) * self._classes), np.int64)
        by_attribute = np.split(counts, self.widths.cumsum()[:-1])
        for members, places in self._chunks(nodes):
            cells = places * self._classes + self._labels[members]
            for codes, table in zip(self._codes, by_attribute, strict=True):
                found = codes[members] * np.intp(table.shape[1]) + cells
                table += np.bincount(found, minlength=table.size).reshape(table.shape)
        return self._s.shares(counts.reshape(len(counts), -1, self._classes).swapaxes(0, 1))

    def sizes(self, counts: Shares, modulus: int) -> Shares:
        own = counts.local.astype(np.int64)
        return self._s.shares(own, modulus=modulus, bits=self.bound.bit_length() + 1)

    def keep(self, is_kept: Array) -> None:
        stays = is_kept[self._nodes]
        self._members = self._members[stays]
        self._nodes = (is_kept.cumsum(dtype=np.int32) - 1)[self._nodes[stays]]

    def split(self, attributes: Array) -> None:
        """Move each row to the child for its value of its node's attribute."""
        widths = self.widths[attributes]
        first_child = (widths.cumsum() - widths).astype(np.int32)
        for tile in tiles(len(self._nodes), _ROWS_AT_ONCE):
            nodes, members = self._nodes[tile], self._members[tile]
            chosen, values = attributes[nodes], np.empty_like(nodes)
            for attribute in np.unique(attributes):
                asking = chosen == attribute
                values[asking] = self._codes[attribute][members[asking]]
            nodes[:] = first_child[nodes] + values
        order = np.argsort(self._nodes.astype(np.min_scalar_type(widths.sum())), kind="stable")
        self._members, self._nodes = self._members[order], self._nodes[order]

    def _chunks(self, nodes: slice) -> Iterator[tuple[Array, Array]]:
        """The rows of these nodes, and each one's node counted from the first of them."""
        first, end = self._nodes.searchsorted(np.array([nodes.start, nodes.stop], np.int32))
        members, places = self._members[first:end], self._nodes[first:end]
        for tile in tiles(len(members), _ROWS_AT_ONCE):
            yield members[tile].astype(np.intp), places[tile].astype(np.intp) - nodes.start
