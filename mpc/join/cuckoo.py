"""A cuckoo table with three distinct bins for each key, and no stash.

It overflows with probability below 2^-40 at every size.

Insertion searches breadth first, so it finds a placement whenever there is one. If there is none,
Hall's theorem gives a least set of k ≥ 4 of the n keys that have only k − 1 of the m bins among
them, each chosen at least twice. For any z > 0, that has a probability of at most

    Σₖ C(n, k) · C(m, k − 1) · min(C(k − 1, 3)ᵏ, (3k)! · (eᶻ − 1 − z)ᵏ⁻¹ / (6z³)ᵏ) / C(m, 3)ᵏ.

The second term of the minimum counts the choices that use each bin twice, and without it the sum
diverges for large tables. With z = 2.149 the sum is largest at n = 70, where it is 2^−40.6.
"""

import numpy as np

from mpc import kernel
from mpc.typing import Array
from transport.errors import ProtocolError

CHOICES = 3
HASH_SIZE = 8 * CHOICES
"""Bytes of a key's hash that choose its bins."""


def size(keys: int) -> int:
    """The number of bins: ⌈1.3·keys⌉ + 112."""
    return -(-13 * keys // 10) + 112


def choices(hashes: Array, bins: int) -> Array:
    """Three distinct uniform bins for each row of `HASH_SIZE` bytes."""
    words = np.ascontiguousarray(hashes).view("<u8")
    first, second, third = ((words[:, i] % (bins - i)).astype(np.int32) for i in range(CHOICES))
    second += second >= first
    third += third >= np.minimum(first, second)
    third += third >= np.maximum(first, second)
    return np.stack([first, second, third], axis=1)


def place(options: Array, bins: int) -> Array:
    """A bin of its own for each key, from its row of `options`."""
    table = np.empty(bins, np.int32)
    if not kernel.current().place(options, table):
        # Trying another seed would tell the peer that these keys collide under this one.
        raise ProtocolError(
            "The cuckoo table of a join overflowed, by a chance of less than 1 in 2**40. Run again."
        )
    places, used = np.empty(len(options), np.int64), np.flatnonzero(table >= 0)
    places[table[used]] = used
    return places
