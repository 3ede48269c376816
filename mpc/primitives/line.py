"""The engine's end of a channel: messages named after the current step, and counts of work."""

import contextlib
from collections.abc import Iterator

from mpc.primitives.blocks import Array
from transport.channel import Channel, Payload


class Line:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.room = channel.room
        self.step = ""
        self.and_gates = 0
        self.ots = 0

    def send(self, payload: Payload) -> None:
        self.channel.send(self.step, payload)

    def send_room(self, size: int) -> None:
        self.channel.send_room(self.step, size)

    def receive(self, size: int) -> Array:
        """The next message, as uint8. It may be read-only."""
        return self.channel.receive(self.step, size)

    def exchange(self, payload: Array) -> Array:
        """The peer's message of the same size."""
        return self.channel.exchange(self.step, payload, payload.nbytes)

    def pretend(self, size: int, *, sends: bool) -> None:
        """In a simulation, count a message of `size` bytes that is not needed."""
        if sends:
            self.send(b"")
        else:
            self.receive(0)
        self.channel.bytes += size

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        """In a simulation, for work that a real run does not do."""
        before = self.and_gates, self.ots
        with self.channel.uncounted():
            yield
        self.and_gates, self.ots = before
