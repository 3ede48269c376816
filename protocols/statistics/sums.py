"""Sums over all slots of one holder's bits times shared numbers, exact beyond 64 bits.

Each bit is the choice of one OT, which carries a row of the numbers. A wider column is taken bit by
bit, so each sum fits the fast 64-bit ring. Only the few sums move to a wide one.
"""

from collections.abc import Callable

import numpy as np

import mpc
from mpc.typing import Array

WIDE = 1 << 320
"""The modulus of shares that hold sums of squares, and the solver's products."""

_ENTRIES_AT_ONCE = 1 << 21


def bit_sums(s: mpc.Session, owner: str, bits: Array, numbers: mpc.Shares) -> mpc.Shares:
    """Shares of `bits`.T @ `numbers`. Of the other party's `bits`, only the shape counts."""
    return s.matmul(bits.T, numbers, mpc.Bit, owner=owner, shape=bits.shape[::-1])


def cross_sums(
    s: mpc.Session,
    owner: str,
    slots: int,
    bits: Callable[[slice], Array],
    numbers: Callable[[slice], Array],
) -> mpc.Shares:
    """`bit_sums` for the other party's private integers. Both functions give the rows of some
    slots, and zeros of the same shape at the party that does not hold them."""
    shape = bits(slice(0)).shape[1], numbers(slice(0)).shape[1]
    total = s.shares(np.zeros(shape, int))
    for tile in mpc.tiles(slots, _ENTRIES_AT_ONCE // sum(shape)):
        s.progress(f"Sums over {s.names[owner]}'s rows", tile.stop, slots)
        total += bit_sums(s, owner, bits(tile), s.shares(numbers(tile)))
    return total


def binary(column: Array, width: int) -> Array:
    """A row of bits for each number, lowest first."""
    octets = column.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little").view(bool)


def widened(x: mpc.Shares) -> mpc.Shares:
    """The same integers, modulo `WIDE`."""
    return x.to_secret().to_shares(WIDE)


def from_digits(digits: mpc.Shares, bits: int = 1) -> mpc.Shares:
    """Σ digits[i]·2^(bits·i), along the first axis."""
    weights = np.array([1 << bits * i for i in range(len(digits))], object)
    total: mpc.Shares = (digits.T * weights).T.sum(axis=0)
    return total
