"""The engine's end of a channel: messages named after the current step, and counts of work."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mpc.primitives.lockstep import Lockstep
from mpc.primitives.networks import LAN, NetworkModel
from mpc.typing import Array
from transport.channel import Channel, Payload

_NOTHING = np.empty(0, np.uint8)


class MeteredChannel:
    def __init__(
        self,
        transport: Channel,
        network: NetworkModel = LAN,
        lockstep: Lockstep | None = None,
        sends_fingerprints: bool = False,
    ) -> None:
        """`lockstep` compares the steps' fingerprints privately. Sending them costs nothing and
        finds a difference at once, but is safe only where no operand can be private."""
        self.transport = transport
        self.network = network
        self.lockstep = lockstep
        self.peer = transport.peer
        self.room = transport.room
        self.step = ""
        self.and_gates = 0
        self.ots = 0
        self.is_counted = True
        self.sends_fingerprints = sends_fingerprints
        self._fingerprint = 0

    def begin(self, step: str, fingerprint: int) -> None:
        """Name the messages that follow."""
        self.step = f"{step}#{fingerprint:x}" if self.sends_fingerprints else step
        self._fingerprint = fingerprint

    def send(self, payload: Payload) -> None:
        self._keep_in_step()
        self.transport.send(self.step, payload)

    def send_room(self, size: int) -> None:
        self._keep_in_step()
        self.transport.send_room(self.step, size)

    def receive(self, size: int, *, exact: bool = True) -> Array:
        """The next message, as uint8. It may be read-only."""
        self._keep_in_step()
        return self.transport.receive(self.step, size, exact=exact)

    def exchange(self, payload: Array) -> Array:
        """The peer's message of the same size."""
        self._keep_in_step()
        return self.transport.exchange(self.step, payload, payload.nbytes)

    def open(self, half: Array, *, sends: bool, receives: bool) -> Array:
        """Send this party's half of a value, or get the peer's, or both. A peer that has computed
        something else gets an error, and cannot read it."""
        if self.lockstep:
            payload, size = half if sends else _NOTHING, len(half) * receives
            return self.lockstep.open(self.step, self._fingerprint, payload, size)
        if not receives:
            self.send(half)
            return _NOTHING
        return self.exchange(half) if sends else self.receive(len(half))

    def for_plain_values(self) -> Channel:
        """The channel itself, once the parties know that their plain operands were the same."""
        if self.lockstep:
            self.lockstep.before_plain_message()
        return self.transport

    def _keep_in_step(self) -> None:
        if self.lockstep and self.is_counted:
            self.lockstep.before_step(self._fingerprint)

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
