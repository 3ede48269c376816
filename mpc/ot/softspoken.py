"""Correlated OT by SoftSpokenOT (Roy 2022) with k = 4: 4 bytes and 4 AES blocks for each.

The receiver has 32 groups of 16 seeds. The sender has all but one of each group, and the numbers
of those that it lacks are its Δ. They are handed over by 32 transfers of 1-of-16 (see `ggm`).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpc import kernel
from mpc.ot import ggm
from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import BLOCK, ZERO, tiles
from mpc.primitives.hashing import Hash
from mpc.primitives.metered import MeteredChannel
from mpc.typing import Array
from transport.channel import CHUNK

_PER_MESSAGE = CHUNK // 4 // 1024 * 1024


def message_sizes(count: int) -> list[int]:
    """The receiver's messages for `count` OTs: a bit for each OT and group of seeds."""
    return [ggm.GROUPS * -(-(t.stop - t.start) // 8) for t in tiles(count, _PER_MESSAGE)]


class Streams:
    """The AES streams of one side's seeds. They go on from call to call."""

    def __init__(self, seeds: Array) -> None:
        self._kernel = kernel.current()
        self._ciphers: Any = self._kernel.expand(seeds)
        self._counter = 0

    def extend(self, delta: Array, rows: Array, keys: Array) -> Array:
        """Fill the start of `keys`, and return `rows` with this party's streams added."""
        size = rows.shape[-1]
        blocks = -(-size // 16)
        corrections = np.zeros((ggm.GROUPS, 16 * blocks), np.uint8)
        corrections[:, :size] = rows
        self._kernel.extend(self._ciphers, self._counter, delta, corrections, keys[: 128 * blocks])
        self._counter += blocks
        return corrections[:, :size]


def _room(count: int) -> Array:
    """For the keys, in whole blocks of 128."""
    return np.empty(-(-count // 128) * 128, BLOCK)


class SoftSpokenSender(Sender):
    """`fetch` receives the 1-of-16 transfers. It is called at the first OT, since many runs use
    one direction only."""

    def __init__(
        self, channel: MeteredChannel, hash_: Hash, delta: Array, fetch: Callable[[Array], Array]
    ) -> None:
        super().__init__(channel, hash_, delta)
        self._fetch = fetch
        self._streams: Streams | None = None

    def correlated(self, count: int) -> Array:
        keys = _room(count)
        for index, size in enumerate(message_sizes(count)):
            if self._streams is None:
                offers = self._fetch(ggm.missing(self.delta))
                self._streams = Streams(ggm.regrow(self.delta, offers))
            rows = self.channel.receive(size).reshape(ggm.GROUPS, -1)
            self._streams.extend(self.delta, rows, keys[index * _PER_MESSAGE :])
        self.channel.ots += count
        return keys[:count]


class SoftSpokenReceiver(Receiver):
    """`offer` sends the 1-of-16 transfers."""

    def __init__(
        self, channel: MeteredChannel, hash_: Hash, offer: Callable[[Array], None]
    ) -> None:
        super().__init__(channel, hash_)
        self._offer = offer
        self._streams: Streams | None = None

    def correlated(self, choices: Array) -> Array:
        keys = _room(len(choices))
        for tile in tiles(len(choices), _PER_MESSAGE):
            if self._streams is None:
                seeds, offers = ggm.grow()
                self._offer(offers)
                self._streams = Streams(seeds)
            packed = np.packbits(choices[tile], bitorder="little")
            self.channel.send(self._streams.extend(ZERO, packed, keys[tile.start :]))
        self.channel.ots += len(choices)
        return keys[: len(choices)]
