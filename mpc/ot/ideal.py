"""Correlated OT as if from a trusted party, for simulations and tests. It hides nothing.

The receiver's keys, and random choices, come from a stream that both ends know. Other choices it
tells the sender.
"""

import numpy as np

from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import BLOCK, add_where
from mpc.primitives.hashing import Hash
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.randomness import Random, draw_bits, draw_blocks
from mpc.typing import Array


class Traffic:
    """The messages that the ideal OTs of one direction count as. By default there are none."""

    def chosen(self, count: int) -> int:
        """Count `count` more OTs and any set-up for them, and give the bytes of their choices."""
        return 0

    def random(self, count: int) -> None:
        """Count `count` more OTs with random choices, and all their messages."""


class IdealSender(Sender):
    def __init__(
        self, channel: MeteredChannel, hash_: Hash, delta: Array, seed: bytes, traffic: Traffic
    ) -> None:
        super().__init__(channel, hash_, delta)
        self._stream = Random(seed)
        self._traffic = traffic

    def correlated(self, count: int) -> Array:
        if not count:
            return np.empty(0, BLOCK)
        size = self._traffic.chosen(count)
        packed = self.channel.pretend(size, sends=False, instead=np.empty(-(-count // 8), np.uint8))
        return self._keys(np.unpackbits(packed, count=count))

    def random(self, count: int) -> Array:
        self._traffic.random(count)
        return self._keys(draw_bits(self._stream, count))

    def _keys(self, choices: Array) -> Array:
        return add_where(draw_blocks(self._stream, len(choices)), choices, self.delta)


class IdealReceiver(Receiver):
    def __init__(self, channel: MeteredChannel, hash_: Hash, seed: bytes, traffic: Traffic) -> None:
        super().__init__(channel, hash_)
        self._stream = Random(seed)
        self._traffic = traffic

    def correlated(self, choices: Array) -> Array:
        if not len(choices):
            return np.empty(0, BLOCK)
        size = self._traffic.chosen(len(choices))
        self.channel.pretend(size, sends=True, instead=np.packbits(choices))
        return draw_blocks(self._stream, len(choices))

    def random(self, count: int) -> tuple[Array, Array]:
        self._traffic.random(count)
        return draw_bits(self._stream, count), draw_blocks(self._stream, count)
