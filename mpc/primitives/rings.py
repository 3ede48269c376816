"""The integers modulo m, on arrays: where additive shares live."""

import functools

import numpy as np

from mpc.primitives.integers import from_bytes, to_bytes
from mpc.typing import Array


class Ring:
    """A power of two up to 2^64 uses NumPy's wrapping integers, and any other modulus Python's.

    Between reductions, values may be out of range.
    """

    def __init__(self, modulus: int) -> None:
        self.modulus = modulus
        self.bits = (modulus - 1).bit_length()
        self.is_binary = modulus == 1 << self.bits
        self.is_native = self.is_binary and self.bits <= 64
        self.lowest, self.highest = -(modulus // 2), (modulus - 1) // 2
        """The range of representatives."""
        self.size = -(-self.bits // 8)
        """Bytes of an element on the wire."""
        if self.is_native:
            self.size = 1 << (self.size - 1).bit_length()
        self.dtype = np.dtype(f"<u{self.size}" if self.is_native else object)
        self.pad_size = self.size if self.is_binary else self.size + 16
        """Bytes of hash that give an element, within 2^-128 of uniform."""

    def reduce(self, values: Array) -> Array:
        """Integers of any dtype as elements."""
        values = np.asarray(values)
        if values.dtype == object or not self.is_native:
            return np.asarray(values.astype(object) % self.modulus, object).astype(self.dtype)
        values = values.astype(self.dtype, copy=False)
        return values if self.bits == 8 * self.size else np.asarray(values & (self.modulus - 1))

    def centre(self, elements: Array) -> Array:
        """The representatives in [−m/2, m/2), as int64 or Python integers."""
        flat = elements.reshape(-1)
        if self.is_native:
            spare = 64 - self.bits
            flat = (flat.astype(np.uint64) << spare).view(np.int64) >> spare
        else:
            flat = (flat - self.lowest) % self.modulus + self.lowest
        return flat.reshape(elements.shape)

    def from_pads(self, pads: Array) -> Array:
        """Elements from rows of pseudorandom bytes, `pad_size` for each."""
        if self.is_native:
            return pads.view(self.dtype)
        return self.reduce(from_bytes(pads.reshape(len(pads), -1, self.pad_size)))

    def pack(self, values: Array) -> Array:
        elements = self.reduce(values)
        return elements if self.is_native else to_bytes(elements, self.size)

    def unpack(self, data: Array) -> Array:
        if self.is_native:
            return data.view(self.dtype)
        return from_bytes(data.reshape(-1, self.size))


@functools.lru_cache(64)
def ring(modulus: int) -> Ring:
    return Ring(modulus)
