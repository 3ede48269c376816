"""One party's shares of a table, of either kind, for the steps that only move its rows."""

from dataclasses import dataclass

import numpy as np

from mpc.primitives.rings import Ring
from mpc.typing import Array


@dataclass(frozen=True)
class Rows:
    """A matrix of additive shares in `ring`. Without a ring, of bytes that are XOR shares."""

    data: Array
    ring: Ring | None = None

    @classmethod
    def of_bits(cls, bits: Array) -> "Rows":
        """From a matrix of XOR shares of bits."""
        return cls(np.packbits(bits, axis=1, bitorder="little"))

    def bits(self, count: int) -> Array:
        """The inverse of `of_bits`."""
        return np.unpackbits(self.data, axis=1, count=count, bitorder="little")

    def like(self, data: Array) -> "Rows":
        return Rows(data, self.ring)

    def take(self, order: Array) -> "Rows":
        return self.like(self.data.take(order, axis=0))

    def put(self, places: Array, rows: Array) -> None:
        """data[places] = rows. NumPy is several times as fast if a row is one item."""
        if self.data.dtype == object:
            self.data[places] = rows
        else:
            item = f"V{self.data.itemsize * self.data.shape[1]}"
            self.data.view(item)[:, 0][places] = rows.view(item)[:, 0]

    @property
    def add(self) -> np.ufunc:
        return np.add if self.ring else np.bitwise_xor

    @property
    def subtract(self) -> np.ufunc:
        return np.subtract if self.ring else np.bitwise_xor

    @property
    def size(self) -> int:
        """Bytes of a row on the wire."""
        return int(self.data.shape[1]) * (self.ring.size if self.ring else 1)

    @property
    def pad_size(self) -> int:
        """Bytes of hash that mask a row."""
        return int(self.data.shape[1]) * (self.ring.pad_size if self.ring else 1)

    def from_pads(self, pads: Array) -> Array:
        return self.ring.from_pads(pads) if self.ring else pads

    def pack(self, rows: Array) -> Array:
        return self.ring.pack(rows) if self.ring else rows

    def unpack(self, message: Array) -> Array:
        return (self.ring.unpack(message) if self.ring else message).reshape(-1, self.data.shape[1])
