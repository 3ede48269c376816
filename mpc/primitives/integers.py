"""Arrays of integers of any size, and their bits. Wide ones are Python integers in an array."""

import itertools
from typing import Any

import numpy as np

from mpc.typing import Array

_LITTLE: Any = "little"


def from_bytes(data: Array) -> Array:
    """Python integers from rows of little-endian bytes."""
    rows = np.frombuffer(data.tobytes(), f"V{data.shape[-1]}").tolist()
    numbers = map(int.from_bytes, rows, itertools.repeat(_LITTLE))
    return np.fromiter(numbers, object, len(rows)).reshape(data.shape[:-1])


def to_bytes(values: Array, size: int) -> Array:
    """Rows of `size` little-endian bytes, from Python integers modulo 256^size."""
    mask = (1 << 8 * size) - 1
    raw = b"".join([(int(v) & mask).to_bytes(size, "little") for v in values.reshape(-1).tolist()])
    return np.frombuffer(raw, np.uint8).reshape(*values.shape, size)


def to_bits(values: Array, count: int) -> Array:
    """The lowest `count` bits of each value in two's complement, along a new last axis."""
    if values.dtype == object or count > 64:
        data = to_bytes(values, -(-count // 8))
    else:
        size = 1 << max(0, (count - 1).bit_length() - 3)
        data = values.astype(f"<u{size}", order="C")[..., None].view(np.uint8)
    bits = np.unpackbits(data.reshape(-1), bitorder="little")
    return bits.reshape(*values.shape, 8 * data.shape[-1])[..., :count]


def from_bits(bits: Array, signed: bool) -> Array:
    """The inverse of `to_bits`: int64 where that fits, else uint64, else Python integers."""
    count = bits.shape[-1]
    padded = np.empty((*bits.shape[:-1], -(-count // 64) * 64), np.uint8)
    padded[..., :count] = bits
    padded[..., count:] = bits[..., -1:] if signed else 0
    data = np.packbits(padded.reshape(-1), bitorder="little")
    if count <= 64:
        return data.view("<i8" if signed or count < 64 else "<u8").reshape(bits.shape[:-1])
    width = padded.shape[-1]
    values = from_bytes(data.reshape(-1, width // 8))
    if signed:
        values -= bits[..., -1].reshape(-1).astype(object) << width
    return values.reshape(bits.shape[:-1])
