"""Correlated OT as an interface. All arithmetic on shares is built on this alone.

The sender has one secret Δ for the whole run, and gets a random key K for each OT. The receiver
chooses a bit c and gets K ⊕ c·Δ. Hashing K and K ⊕ Δ gives two pads of any width, of which the
receiver can compute only the one that it chose.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from mpc.primitives.blocks import ZERO
from mpc.primitives.hashing import Hash
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.randomness import Random, draw_bits
from mpc.typing import Array


class Sender(ABC):
    def __init__(self, channel: MeteredChannel, hash_: Hash, delta: Array) -> None:
        self.channel = channel
        self.hash = hash_
        self.delta = delta

    @abstractmethod
    def correlated(self, count: int) -> Array:
        """The keys K of `count` OTs."""

    def random(self, count: int) -> Array:
        """The same for OTs with random choices, which can be cheaper."""
        return self.correlated(count)

    def pads(self, keys: Array, width: int) -> list[Array]:
        """Fresh pads of `width` bytes for choice 0 and for choice 1. Keys may be used again."""
        return self.hash.pads(keys, width, ZERO, self.delta)


class Receiver(ABC):
    def __init__(self, channel: MeteredChannel, hash_: Hash) -> None:
        self.channel = channel
        self.hash = hash_

    @abstractmethod
    def correlated(self, choices: Array) -> Array:
        """The keys K ⊕ c·Δ, for a vector of choice bits c."""

    def random(self, count: int) -> tuple[Array, Array]:
        """`count` random choices, and their keys."""
        choices = draw_bits(Random(), count)
        return choices, self.correlated(choices)

    def pads(self, keys: Array, width: int) -> Array:
        """The chosen ones of the sender's pads."""
        return self.hash.pads(keys, width)[0]


@dataclass(frozen=True)
class Duplex:
    """One party's ends of the OTs in both directions. Each direction has its own Δ."""

    sender: Sender
    receiver: Receiver
    is_first: bool
    """Whether this is the first party of the pair, which garbles."""

    @property
    def channel(self) -> MeteredChannel:
        return self.sender.channel
