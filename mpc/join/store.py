"""An oblivious key-value store of random bands (Bienstock, Patel, Seo and Yeo 2023).

A key's hash selects among 128 consecutive cells, and its value is their XOR. Encoding solves that
linear system, with the free cells at random. So if the values are uniform, the cells are, and say
nothing about the keys. It fails with probability below 2^-42.

If the bands are dependent, a least dependent set covers an unbroken run of s + 127 cells, with its
starts among the first s. If X bands start there, some subset of them covers the run and sums to
zero with a probability of at most min(1, 2^(X − s − 127)) ≤ e^(θ(X − s − 127)), for θ = 0.42. X is
binomial with a mean of at most 0.8s, so that averages at most e^(−127θ − 0.0024s). The sum over all
s is below 2⁻⁶⁸, for each cell at which the run could begin.
"""

import numpy as np

from mpc import kernel
from mpc.kernel.reference_join import BAND
from mpc.primitives.randomness import Random
from mpc.typing import Array
from transport.errors import ProtocolError

HASH_SIZE = 8 + BAND // 8
"""Bytes of a key's hash that choose its band."""


def size(entries: int) -> int:
    """The number of cells: a band can start at any of ⌈1.25·entries⌉."""
    return -(-5 * entries // 4) + BAND - 1


def encode(hashes: Array, values: Array) -> Array:
    """Cells of the values' width, from a row of bytes of each for every entry."""
    count, words = size(len(values)), _padded(values)
    cells = Random().bytes(count * 8 * words.shape[1]).view("<u8").reshape(count, -1)
    if not kernel.current().solve_bands(_bands(hashes, count), words, cells):
        raise ProtocolError(
            "The store of a join has no solution, by a chance of less than 1 in 2**40. Run again."
        )
    return cells.view(np.uint8)[:, : values.shape[1]]


def decode(cells: Array, hashes: Array) -> Array:
    """The value of each key. That of a key that was not stored is arbitrary."""
    padded = _padded(cells)
    values = np.zeros((len(hashes), padded.shape[1]), "<u8")
    kernel.current().add_bands(_bands(hashes, len(cells)), padded, values)
    return values.view(np.uint8)[:, : cells.shape[1]]


def _bands(hashes: Array, cells: int) -> Array:
    bands = np.array(hashes, order="C").view("<u8")
    bands[:, 0] %= cells - BAND + 1
    return bands


def _padded(rows: Array) -> Array:
    """A copy of rows of bytes, as the kernel's pairs of words."""
    padded = np.zeros((len(rows), -(-rows.shape[1] // 16) * 16), np.uint8)
    padded[:, : rows.shape[1]] = rows
    return padded.view("<u8")
