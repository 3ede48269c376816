"""A protocol's coins: the random values on which its results depend, such as noise or an order.

A run that is resumed must compute the same values as before, so there the coins follow from a seed
that the party has kept. The engine's own masks, keys and labels are never coins, and always fresh.
"""

import builtins
import contextlib
import contextvars
import os
from collections.abc import Iterator

from mpc.primitives.randomness import Random, derive


class Source:
    """The keys of the coins in one part of a run. Without a `seed` they are fresh."""

    def __init__(self, seed: bytes | None = None) -> None:
        self.draws = 0
        self._seed, self._process = seed, os.getpid()

    def key(self) -> bytes:
        self.draws += 1
        if self._seed is None or self._process != os.getpid():  # a fork would repeat the keys
            return os.urandom(16)
        return derive(self._seed, f"draw {self.draws}")


_source: contextvars.ContextVar[Source | None] = contextvars.ContextVar("coins", default=None)


@contextlib.contextmanager
def drawn_from(source: Source) -> Iterator[None]:
    """For this thread, until the block ends."""
    before = _source.set(source)
    try:
        yield
    finally:
        _source.reset(before)


class Coins(Random):
    """Cryptographic random values, seeded by the operating system. It is `mpc.Random`.

    Parties that share a `seed` draw the same values, on any machine. Threads that share an
    instance never get the same ones. A run that is resumed draws what it drew before.
    """

    def _new_key(self) -> builtins.bytes:
        source = _source.get()
        return source.key() if source else super()._new_key()
