"""Random values from AES in counter mode."""

import hashlib
import math
import os
import threading

import numpy as np

from mpc import kernel
from mpc.primitives.blocks import BLOCK, Shape
from mpc.typing import Array
from transport.errors import InputError

_COUNTING = threading.Lock()
if hasattr(os, "register_at_fork"):  # or a child could inherit the lock while it is held
    os.register_at_fork(
        before=_COUNTING.acquire,
        after_in_parent=_COUNTING.release,
        after_in_child=_COUNTING.release,
    )


def derive(seed: bytes, purpose: str) -> bytes:
    """An independent 16-byte key for each purpose."""
    return hashlib.sha256(hashlib.sha256(seed).digest() + purpose.encode()).digest()[:16]


class Random:
    """Cryptographic random values, seeded by the operating system.

    Parties that share a `seed` draw the same values, on any machine. Threads that share an
    instance never get the same ones.
    """

    def __init__(self, seed: bytes | None = None) -> None:
        if not isinstance(seed, bytes | None):
            raise InputError("A seed is bytes, such as the 32 of os.urandom(32).")
        self._key = None if seed is None else derive(seed, "random")
        self._kernel = kernel.current()
        self._counter = 0

    def _new_key(self) -> bytes:
        return os.urandom(16)

    def bytes(self, count: int) -> Array:
        """`count` uniform bytes, as uint8."""
        out = np.empty(-(-count // 16), BLOCK)
        with _COUNTING:
            # Without a seed each call has its own key, so no copy or forked process can repeat it.
            key, counter = (self._key, self._counter) if self._key else (self._new_key(), 0)
            self._counter += len(out)
        self._kernel.stream(self._kernel.expand(np.frombuffer(key, BLOCK)), counter, out)
        return out.view(np.uint8)[:count]

    def integers(self, bound: int, shape: int | Shape) -> Array:
        """Uniform int64 from 0 to `bound` − 1, by rejection and so without bias."""
        if not 0 < bound <= 2**63:
            raise InputError("The bound of random integers is from 1 to 2**63.")
        count = shape if isinstance(shape, int) else math.prod(shape)
        values = np.empty(0, np.uint64)
        while len(values) < count:
            drawn = self.bytes(8 * (count - len(values))).view("<u8")
            drawn &= (1 << (bound - 1).bit_length()) - 1
            values = np.concatenate([values, drawn[drawn < bound]])
        return values.astype(np.int64).reshape(shape)

    def permutation(self, count: int) -> Array:
        """A uniform order of 0 … `count` − 1: the ranks of 128-bit values, which do not tie."""
        low, high = self.bytes(16 * count).view("<u8").reshape(2, count)
        order = np.argsort(high)  # many times as fast as a sort by both halves
        return order if np.diff(high[order]).all() else np.lexsort((low, high))


def draw_blocks(random: Random, count: int) -> Array:
    return random.bytes(16 * count).view(BLOCK)


def draw_bits(random: Random, count: int) -> Array:
    return np.unpackbits(random.bytes(-(-count // 8)), count=count)
