"""Lanes: connections between the two parties' workers, all carried over the parties' one link.

    worker ──── party ════════ party ──── worker
    worker ────╯                    ╰──── worker

A worker dials its own party, with keys that serve that lane alone. The party passes its frames on
unread. So the two workers number their frames, hold each other back and find their deadlocks just
as two parties do, and a lane that stalls holds up no other.
"""

import socket
import struct
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import msgpack

from transport.errors import PeerError
from transport.frames import Kind
from transport.keys import Key
from transport.listener import Listener
from transport.network import Network
from transport.parties import Address, Route

_NUMBER = struct.Struct("<I")
_NOTES = 0
"""The number of the lane on which the parties themselves speak."""
_DIALLING = 30.0
"""Seconds in which a worker must reach its party, which listens before it gives out the ticket."""


@dataclass(frozen=True)
class Ticket:
    """All that a worker needs to use a lane."""

    me: str
    route: Route
    key: Key
    timeout: float


@dataclass
class Lane:
    link: Listener
    """To this party's worker."""
    has_started: bool = False
    has_ended: bool = False
    """Whether the worker has taken its leave, with a result or with an error."""
    has_failed: bool = False
    """Whether that was with an error."""
    waiting: deque[memoryview] = field(default_factory=deque)
    """The frames that came before the worker did. The other worker's window bounds them."""

    @property
    def is_lost(self) -> bool:
        return self.link.is_lost and not self.has_ended


class Lanes:
    """A party's end of its lanes to one peer. Its workers reach it at the address `host`."""

    def __init__(self, network: Network, peer: str, host: str) -> None:
        self._network, self._frames, self._host = network, network.frames[peer], host
        self._lanes: dict[int, Lane] = {}
        self._outbox: deque[tuple[int, bytes | memoryview]] = deque()

    @property
    def has_sent_all(self) -> bool:
        return not self._outbox

    def open(self, number: int) -> tuple[Lane, Ticket]:
        """A new lane. Both parties give it the same `number`, which is above 0."""
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        server = socket.create_server((self._host, 0), family=family)
        address, own, workers = Address.of(server.getsockname()), Key.generate(), Key.generate()
        timeout, route = self._network.timeout, self._frames.link.route
        link = Listener(Route("a worker", workers.public, address, True, server), own, timeout)
        self._lanes[number] = Lane(link)
        to_party = Route(route.peer, own.public, address, False, names=route.names)
        return self._lanes[number], Ticket(self._network.me, to_party, workers, timeout)

    def close(self, number: int) -> None:
        """A worker that still uses the lane finds it lost. Frames that still come are dropped."""
        if lane := self._lanes.pop(number, None):
            lane.link.close()

    def close_all(self) -> None:
        for number in list(self._lanes):
            self.close(number)

    def tell(self, *note: str | int) -> None:
        """Send the peer a note, after all frames so far."""
        self._outbox.append((_NOTES, msgpack.packb(note)))
        self._flush()

    def carry(self, milliseconds: int) -> list[Any]:
        """Wait at most so long for frames, pass them on, and give the peer's new notes."""
        can_send = self._frames.can_send
        links = [lane.link for lane in self._lanes.values() if can_send]
        self._network.sleep(links, 0 if self._has_frame() else milliseconds)
        self._network.check()
        notes = self._from_peer()
        self._flush()
        for number, lane in list(self._lanes.items()):
            self._from_worker(number, lane)
        if self._lanes:  # so that the same lane does not always get the credit
            first = next(iter(self._lanes))
            self._lanes[first] = self._lanes.pop(first)
        return notes

    def _has_frame(self) -> bool:
        """Any other kind is from a peer that has left its lanes, and waits for its turn."""
        return bool(self._frames.inbox) and self._frames.inbox[0][0] == Kind.LANE

    def _from_peer(self) -> list[Any]:
        notes = []
        while self._has_frame():
            body = self._frames.take()[1]
            if len(body) < _NUMBER.size:
                raise PeerError.malformed(self._frames.peer, "frame")
            [number], frame = _NUMBER.unpack_from(body), body[_NUMBER.size :]
            if number == _NOTES:
                # It may open a lane for the frames that follow, so those wait.
                notes.append(self._frames.unpack(frame))
                break
            if (lane := self._lanes.get(number)) and lane.has_started:
                lane.link.send(frame)
            elif lane:
                lane.waiting.append(frame)
        return notes

    def _from_worker(self, number: int, lane: Lane) -> None:
        lane.link.service()
        while self._frames.can_send and (frame := lane.link.receive()) is not None:
            lane.has_started = True
            while lane.waiting:
                lane.link.send(lane.waiting.popleft())
            if frame.buffer[0] in (Kind.BYE, Kind.ABORT):
                lane.has_ended, lane.has_failed = True, frame.buffer[0] == Kind.ABORT
                self.close(number)
                return
            self._outbox.append((number, frame.buffer))
            self._flush()

    def _flush(self) -> None:
        while self._outbox and self._frames.can_send:
            number, body = self._outbox.popleft()
            self._frames.send(Kind.LANE, _NUMBER.pack(number), body)


class WorkersEnd(Network):
    """A worker's end of a lane. Its one channel leads to the peer's worker."""

    def __init__(self, ticket: Ticket) -> None:
        # Dask gives a dead worker's job to another, which must not wait at the closed lane.
        address = ticket.route.address
        try:
            socket.create_connection((address.host, address.port), _DIALLING).close()
        except OSError as error:
            raise PeerError(f"The worker cannot reach its party at {address}: {error}.") from None
        super().__init__(ticket.me, [ticket.route], ticket.key, ticket.timeout)
        self._connecting = min(ticket.timeout, _DIALLING)

    def _finish(self) -> None:
        """BYE is for the worker's own party, which hangs up on it."""
        [peer] = self._peers
        peer.send(Kind.DONE)
        self._await_done(peer)
        peer.send(Kind.BYE)
        self._linger([peer], lambda _: False, self.timeout)
