"""A shared number in XOR-shared bits as an index: it places a value in a row, or picks one out.

Both take a round for each bit, and a ring element each way for each entry of the row.
"""

from collections.abc import Callable

import numpy as np

from mpc.primitives.blocks import tiles
from mpc.primitives.rings import Ring
from mpc.sharing.multiplexer import Multiplexer
from mpc.typing import Array

MakeMultiplexer = Callable[[Array], Multiplexer]
"""From secret bits: a row for each number, the lowest bit first."""

_BYTES_AT_ONCE = 16 << 20


def place(digits: Multiplexer, ring: Ring, values: Array, width: int) -> Array:
    """Shares of rows of `width` zeros, with each value at its digit if the row has that place.
    From the highest bit b down, each entry e becomes e − b·e and b·e."""
    rows = values[:, None]
    for bit in reversed(range(digits.bits.shape[1])):
        upper = digits[:, bit].multiply(ring, rows)
        rows = np.stack([rows - upper, upper], 2).reshape(len(rows), -1)[:, : -(-width >> bit)]
    return rows


def pick(digits: Multiplexer, ring: Ring, rows: Array) -> Array:
    """Shares of each row's entry at its digit, for rows with an entry for every digit."""
    for bit in range(digits.bits.shape[1]):
        rows = rows[:, ::2] + digits[:, bit].multiply(ring, rows[:, 1::2] - rows[:, ::2])
    return rows[:, 0]


def sums_by_digit(
    multiplexer: MakeMultiplexer, ring: Ring, bits: Array, values: Array, width: int
) -> Array:
    """Shares of the sum of the values that have each digit below `width`."""
    sums = np.zeros(width, ring.dtype)
    for tile in tiles(len(bits), _BYTES_AT_ONCE // (width * ring.pad_size + 16 * bits.shape[1])):
        sums += place(multiplexer(bits[tile]), ring, values[tile], width).sum(0, ring.dtype)
    return sums
