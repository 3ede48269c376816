"""Arrays of 128-bit blocks: wire labels, OT keys and seeds."""

import itertools
import math
import os

import numpy as np

from mpc import kernel
from mpc.typing import Array

Shape = tuple[int, ...]

BLOCK = np.dtype("V16")
ZERO = np.zeros(1, BLOCK)
ONES = np.frombuffer(b"\xff" * 16, BLOCK)


def random_blocks(count: int) -> Array:
    return np.frombuffer(bytearray(os.urandom(16 * count)), BLOCK)


def aligned_blocks(count: int) -> Array:
    """Uninitialised blocks from the start of a cache line, so that no vector spans two lines."""
    raw = np.empty(16 * count + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: 16 * count].view(BLOCK)


def colours(blocks: Array) -> Array:
    """The lowest bit of each block, as uint8."""
    result: Array = blocks[..., None].view(np.uint8)[..., 0] & 1
    return result


def times(bits: Array, block: Array) -> Array:
    """`block` where a bit is 1, and the zero block elsewhere."""
    return np.concatenate([ZERO, block]).take(bits)


def add_where(blocks: Array, bits: Array, block: Array) -> Array:
    """XOR `block` into contiguous `blocks`, in place, where a bit is 1."""
    kernel.current().add_where(np.ascontiguousarray(bits, np.uint8), block, blocks)
    return blocks


def xor(a: Array, b: Array) -> Array:
    """The XOR of two arrays of one shape."""
    words = [np.ascontiguousarray(each).reshape(-1).view(np.uint64) for each in (a, b)]
    result: Array = (words[0] ^ words[1]).view(BLOCK).reshape(a.shape)
    return result


def tiles(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size`, or at least 1, that cover `count` items."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def rows(array: Array, shape: Shape, tile: slice) -> Array:
    """Elements `tile`, in C order, of `array` broadcast to `shape` and its own last axis."""
    width = array.shape[-1]
    if array.shape[:-1] != shape:
        array = np.broadcast_to(array, (*shape, width))
    try:
        return np.reshape(array, (math.prod(shape), width), copy=False)[tile]
    except ValueError:  # flattening would copy all of it
        inner = math.prod(shape[1:])
    parts = []
    for at in _aligned(tile, inner):
        first, start = divmod(at.start, inner)
        if at.stop - at.start < inner:
            parts.append(rows(array[first], shape[1:], slice(start, at.stop - first * inner)))
        else:
            parts.append(array[first : at.stop // inner].reshape(-1, width))
    return np.concatenate(parts) if parts else np.empty((0, width), array.dtype)


def _aligned(tile: slice, size: int) -> list[slice]:
    """The tile, cut at the first and the last multiple of `size` in it."""
    inside = (-(-tile.start // size) * size, tile.stop // size * size)
    cuts = {tile.start, tile.stop, *(each for each in inside if tile.start < each < tile.stop)}
    return list(itertools.starmap(slice, itertools.pairwise(sorted(cuts))))
