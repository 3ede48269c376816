"""The engine's end of a channel: messages named after the current step, and counts of work."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mpc.primitives.networks import LAN, NetworkModel
from mpc.typing import Array
from transport.channel import Channel, Payload

_NOTHING = np.empty(0, np.uint8)


class MeteredChannel:
    def __init__(self, transport: Channel, network: NetworkModel = LAN) -> None:
        self.transport = transport
        self.network = network
        self.peer = transport.peer
        self.room = transport.room
        self.step = ""
        self.and_gates = 0
        self.ots = 0
        self.is_counted = True

    def send(self, payload: Payload) -> None:
        self.transport.send(self.step, payload)

    def send_room(self, size: int) -> None:
        self.transport.send_room(self.step, size)

    def receive(self, size: int, *, exact: bool = True) -> Array:
        """The next message, as uint8. It may be read-only."""
        return self.transport.receive(self.step, size, exact=exact)

    def exchange(self, payload: Array) -> Array:
        """The peer's message of the same size."""
        return self.transport.exchange(self.step, payload, payload.nbytes)

    def pretend(self, size: int, *, sends: bool, instead: Array = _NOTHING) -> Array:
        """In a simulation, count a message of `size` bytes, and transfer `instead` in its place.
        The receiver passes an array of the right size, and gets the sender's."""
        if sends:
            self.send(instead)
        else:
            instead = self.receive(instead.nbytes)
        self.transport.bytes += size - instead.nbytes
        return instead

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        """In a simulation, for work that a real run does not do."""
        before = self.and_gates, self.ots, self.is_counted
        self.is_counted = False
        with self.transport.uncounted():
            yield
        self.and_gates, self.ots, self.is_counted = before
