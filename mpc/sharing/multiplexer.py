"""A multiplexer: secret bits that multiply shared vectors, in one exchange of messages each time.

With b = b0 ⊕ b1 and y = y0 + y1, a party's part b·yᵢ is bᵢ·yᵢ + (the other's bit)·(1 − 2bᵢ)·yᵢ:
one OT in each direction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.rings import Ring
from mpc.sharing import products
from mpc.typing import Array


@dataclass(frozen=True)
class Multiplexer:
    sender: Sender
    receiver: Receiver
    bits: Array
    """This party's XOR shares."""
    sending_keys: Array
    receiving_keys: Array

    def __getitem__(self, key: tuple[slice, int | slice]) -> "Multiplexer":
        parts = (self.bits[key], self.sending_keys[key], self.receiving_keys[key])
        return Multiplexer(self.sender, self.receiver, *parts)

    def multiply(self, ring: Ring, y: Array) -> Array:
        """Fresh additive shares of each bit times its row of `y`."""
        return _multiply([(self, ring, y)])[0]

    def multiply_numbers(self, ring: Ring, y: Array, signed: bool) -> Array:
        """Shares of the number in each row of the bits, times its element of the column `y`."""
        digits = products.digits(ring, self.bits.shape[1], signed, len(y))
        jobs = [
            (self[:, d.bits], d.ring, (d.ring.reduce(y) * d.weights).reshape(-1, 1)) for d in digits
        ]
        total = np.zeros(len(y), ring.dtype)
        for digit, terms in zip(digits, _multiply(jobs), strict=True):
            total += digit.lift(terms.reshape(len(y), -1).sum(axis=1, dtype=terms.dtype), ring)
        return total

    def mask(self, y: Array) -> Array:
        """The same for rows of bytes that are XOR shares."""
        choices = self.bits.reshape(-1, 1)
        zero, one = self.sender.pads(self.sending_keys, y.shape[1])
        answer = self.sender.channel.exchange(zero ^ one ^ y).reshape(y.shape)
        zero ^= self.receiver.pads(self.receiving_keys, y.shape[1])
        zero ^= (y ^ answer) * choices
        return np.asarray(zero)


def _multiply(jobs: Sequence[tuple[Multiplexer, Ring, Array]]) -> list[Array]:
    """Several of `Multiplexer.multiply` in one exchange."""
    shares, messages = [], []
    for each, ring, y in jobs:
        own = y * each.bits.reshape(-1, 1).astype(ring.dtype)
        message, pads = products.mask(each.sender, ring, each.sending_keys, y - own - own)
        own -= pads
        shares.append(own)
        messages.append(message)
    answer = each.sender.channel.exchange(np.concatenate(messages) if jobs[1:] else message)
    for (each, ring, _), own, message in zip(jobs, shares, messages, strict=True):
        theirs, answer = answer[: len(message)], answer[len(message) :]
        keys, choices = each.receiving_keys.reshape(-1), each.bits.reshape(-1)
        own += products.unmask(each.receiver, ring, keys, choices, theirs)
    return shares
