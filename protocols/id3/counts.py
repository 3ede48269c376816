"""A party's own rows, sorted into the nodes of one level of the tree, and their counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocols.id3.rows import Rows

Array = NDArray[Any]

_ROWS_AT_ONCE = 1 << 17


class Partition:
    """`_members` lists the rows that have not reached a leaf, in the order of their `_nodes`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._classes = len(rows.schema.classes)
        self.widths = np.array([len(attribute.values) for attribute in rows.schema.attributes])
        self._members = np.arange(len(rows), dtype=np.int32)
        self._nodes = np.zeros(len(rows), np.int32)

    def class_counts(self, nodes: range) -> Array:
        """Rows by node and class."""
        counts = np.zeros(len(nodes) * self._classes, np.int64)
        for members, places in self._chunks(nodes):
            cells = places * self._classes + self._rows.classes[members]
            counts += np.bincount(cells, minlength=len(counts))
        return counts.reshape(len(nodes), self._classes)

    def value_counts(self, nodes: range) -> Array:
        """Rows by node, value and class. The values of all attributes are in one list."""
        counts = np.zeros((self.widths.sum(), len(nodes) * self._classes), np.int64)
        by_attribute = np.split(counts, self.widths.cumsum()[:-1])
        for members, places in self._chunks(nodes):
            cells = places * self._classes + self._rows.classes[members]
            for codes, table in zip(self._rows.codes, by_attribute, strict=True):
                found = codes[members] * np.intp(table.shape[1]) + cells
                table += np.bincount(found, minlength=table.size).reshape(table.shape)
        return counts.reshape(-1, len(nodes), self._classes).swapaxes(0, 1)

    def keep(self, is_kept: Array) -> None:
        """Drop the other nodes, and number the rest from 0."""
        stays = is_kept[self._nodes]
        self._members = self._members[stays]
        self._nodes = (is_kept.cumsum(dtype=np.int32) - 1)[self._nodes[stays]]

    def split(self, attributes: Array) -> None:
        """Move each row to the child for its value of its node's attribute."""
        widths = self.widths[attributes]
        first_child = (widths.cumsum() - widths).astype(np.int32)
        for start in range(0, len(self._nodes), _ROWS_AT_ONCE):
            nodes, members = (
                a[start : start + _ROWS_AT_ONCE] for a in (self._nodes, self._members)
            )
            nodes[:] = first_child[nodes] + self._rows.codes[attributes[nodes], members]
        order = np.argsort(self._nodes.astype(np.min_scalar_type(widths.sum())), kind="stable")
        self._members, self._nodes = self._members[order], self._nodes[order]

    def _chunks(self, nodes: range) -> Iterator[tuple[Array, Array]]:
        """The rows of these nodes, and each one's node counted from the first of them."""
        first, end = self._nodes.searchsorted(np.array([nodes.start, nodes.stop], np.int32))
        for start in range(first, end, _ROWS_AT_ONCE):
            part = slice(start, min(start + _ROWS_AT_ONCE, end))
            yield (
                self._members[part].astype(np.intp),
                self._nodes[part].astype(np.intp) - nodes.start,
            )
