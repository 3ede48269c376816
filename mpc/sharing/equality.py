"""Whether two parties' 64-bit words are equal, by 1-of-16 OT: 84 OTs and 42 bytes for each.

Input: each party's words. Output: XOR shares of whether they are equal.

For each four bits, the sender draws a random bit as its share of "these differ". For each of the 16
digits that the receiver might have it offers the other share, and the receiver fetches its own. All
16 such bits are 0 exactly if the two parties' shares of them are equal. So the same step takes 64
bits to 16, these to 4, and these to 1. The parties swap roles each time, to save a flight.
"""

import numpy as np

from mpc.ot.correlated import Duplex
from mpc.primitives.randomness import Random
from mpc.sharing.bit_tables import fetch, offer
from mpc.typing import Array

_DIGIT = 4
_PLACES = np.arange(_DIGIT, dtype=np.uint8)[:, None]


def equal(ots: Duplex, words: Array) -> Array:
    """For a matrix with eight bytes in a row."""
    digits = np.concatenate([words.T & 15, words.T >> 4]).reshape(-1)
    for step in range(3):
        if (step % 2 == 0) == ots.is_first:
            differs = Random().bytes(len(digits)) & 1
            offer(ots.sender, ~(np.uint16(1) << digits) ^ -differs.astype(np.uint16), _DIGIT)
        else:
            differs = fetch(ots.receiver, digits, _DIGIT)
        if step < 2:
            digits = np.bitwise_or.reduce(differs.reshape(_DIGIT, -1) << _PLACES)
    return differs ^ ots.is_first
