"""The sign of an additively shared number, by 1-of-N OT: about 7 bytes a bit.

Input: each party's additive shares. Output: XOR shares of the top bit of their sum.

That bit is the XOR of the two shares' top bits and of the carry into it, so the work is to find
the carry. It is found for five bits at a time, from the lowest digit up:

1. Each party has a digit of its own share, and an XOR share of the carry into that digit. Together
   these six bits are its *option*.
2. The sender draws a random bit, its share of the carry out. For each of the 64 options that the
   receiver might have, it computes the carry out, XOR that bit. This table is one 64-bit word.
3. The receiver fetches the entry of its own option by a 1-of-64 OT.

The sender has its share without waiting, so the two swap roles for the next digit, and a digit
takes one flight.
"""

import functools

import numpy as np

from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import tiles
from mpc.primitives.randomness import Random
from mpc.sharing.bit_tables import fetch, offer
from mpc.typing import Array

_DIGIT = 5


@functools.cache
def _carry_tables(width: int) -> Array:
    """By the sender's option, which is twice its digit plus its share of the carry in."""
    options = range(2 << width)
    carries = [[a // 2 + b // 2 + (a ^ b) % 2 >> width for b in options] for a in options]
    return np.array([sum(c << b for b, c in enumerate(row)) for row in carries], np.uint64)


def sign(ots: Duplex, shares: Array, bits: int) -> Array:
    """XOR shares of bit `bits` − 1 of the sum of both parties' `shares`."""
    carry: Array = np.zeros(len(shares), np.uint8)
    random = Random()
    for step, digit in enumerate(tiles(bits - 1, _DIGIT)):
        width = digit.stop - digit.start
        options = ((shares >> digit.start).astype(np.uint8) & (1 << width) - 1) << 1 | carry
        if (step % 2 == 0) == ots.is_first:
            carry = random.bytes(len(shares)) & 1
            offer(ots.sender, _carry_tables(width)[options] ^ -carry.astype(np.uint64), width + 1)
        else:
            carry = fetch(ots.receiver, options, width + 1)
    top: Array = (shares >> bits - 1).astype(np.uint8) & 1 ^ carry
    return top
