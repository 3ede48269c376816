"""Correlated OT by SoftSpokenOT (Roy 2022) with k = 4: 4 bytes and 4 AES blocks for each.

The sender has one secret Δ for the whole run and gets a key K for each OT. The receiver gets
K ⊕ choice·Δ. Hashing the keys gives random OTs with pads of any width.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpc import kernel
from mpc.ot.seeds import GROUPS
from mpc.primitives.blocks import BLOCK, ZERO, Array, tiles
from mpc.primitives.hashing import Hash
from mpc.primitives.line import Line
from transport.channel import CHUNK

_PER_MESSAGE = CHUNK // 4 // 1024 * 1024


def message_sizes(count: int) -> list[int]:
    """The receiver's messages for `count` OTs: a bit for each OT and group of seeds."""
    return [GROUPS * -(-(t.stop - t.start) // 8) for t in tiles(count, _PER_MESSAGE)]


class _End:
    def __init__(self, line: Line, hash_: Hash, get_seeds: Callable[[], Array]) -> None:
        self.line = line
        self._hash = hash_
        self._get_seeds = get_seeds
        self._kernel = kernel.current()
        self._ciphers: Any = None
        self._counter = 0

    def _start(self, count: int) -> Array:
        """Room for the keys, in whole blocks of 128."""
        if count and self._ciphers is None:  # only now, since many runs use one direction only
            self._ciphers = self._kernel.expand(self._get_seeds())
        self.line.ots += count
        return np.empty(-(-count // 128) * 128, BLOCK)

    def _extend(self, delta: Array, rows: Array, keys: Array) -> Array:
        """Fill the start of `keys`, and return `rows` with this party's streams added."""
        size = rows.shape[-1]
        blocks = -(-size // 16)
        corrections = np.zeros((GROUPS, 16 * blocks), np.uint8)
        corrections[:, :size] = rows
        self._kernel.extend(self._ciphers, self._counter, delta, corrections, keys[: 128 * blocks])
        self._counter += blocks
        return corrections[:, :size]


class Sender(_End):
    def __init__(
        self, line: Line, hash_: Hash, get_seeds: Callable[[], Array], delta: Array
    ) -> None:
        super().__init__(line, hash_, get_seeds)
        self.delta = delta

    def correlated(self, count: int) -> Array:
        """The keys for choice 0."""
        keys = self._start(count)
        for index, size in enumerate(message_sizes(count)):
            rows = self.line.receive(size).reshape(GROUPS, -1)
            self._extend(self.delta, rows, keys[index * _PER_MESSAGE :])
        return keys[:count]

    def pads(self, keys: Array, width: int) -> list[Array]:
        """Fresh pads for choice 0 and for choice 1. Keys may be used again."""
        return self._hash.pads(keys, width, ZERO, self.delta)


class Receiver(_End):
    def correlated(self, choices: Array) -> Array:
        """The keys for a vector of choice bits."""
        keys = self._start(len(choices))
        for tile in tiles(len(choices), _PER_MESSAGE):
            packed = np.packbits(choices[tile], bitorder="little")
            self.line.send(self._extend(ZERO, packed, keys[tile.start :]))
        return keys[: len(choices)]

    def pads(self, keys: Array, width: int) -> Array:
        return self._hash.pads(keys, width)[0]
