"""The frames of one link: numbered, typed, and held back by a credit window.

A frame has a `Kind` (1 byte), a number that counts from 0 (8 bytes, little-endian) and a body, in
at most 256 KiB. A gap in the numbers is fatal. A party that is blocked passes a WAITING on, and one
that gets its own back is in a deadlock.
"""

import struct
import time
from collections import deque
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import msgpack

from transport.errors import Error, MismatchError, PeerError
from transport.link import MAX_FRAME, Link

WINDOW = 16 * 1024 * 1024
"""Bytes that may be unread at the peer. It covers 3 Gbit/s at a round trip of 40 ms."""

HEADROOM = 1024
"""Bytes of a frame that are kept for its prefix and a message's header."""

_LEAST_CHARGE = 4096  # so that the window bounds the number of frames too
_PREFIX = struct.Struct("<BQ")
PREFIX_SIZE = _PREFIX.size
_NUMBER = struct.Struct("<Q")


class Kind(IntEnum):
    OPEN = 0  # the dialler's first frame, from which the listener knows the connection
    FIRST = 1  # a message's header and first bytes
    MORE = 2  # further bytes of that message
    CREDIT = 3  # so many bytes were read
    WAITING = 4  # the sender is blocked on this party; used to find deadlocks
    DONE = 5  # the sender's protocol has returned
    BYE = 6  # the listener has seen DONE, so the dialler may hang up
    ABORT = 7  # the sender gives up, for a `Reason`
    LANE = 8  # the number of a lane, and a frame of the workers on it


_CHARGED = (Kind.FIRST, Kind.MORE, Kind.LANE)


class Reason(IntEnum):
    """All that a peer is told about a failure."""

    ERROR = 0
    INTERRUPTED = 1
    MISMATCH = 2
    OTHER_PEER = 3


_REASONS = {
    Reason.ERROR: "stopped with an error of its own. Its operator has the details.",
    Reason.INTERRUPTED: "was interrupted by its operator. Start the run again on both sides.",
    Reason.MISMATCH: "found that the parties are out of step. Its operator has the details.",
    Reason.OTHER_PEER: "lost another party, or its link failed. Its operator has the details.",
}


class Frames:
    """Sends frames, and sorts those that arrive."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.peer, self.name = link.route.peer, link.route.name
        self.inbox: deque[tuple[int, memoryview]] = deque()
        self.waiters: list[tuple[int, list[str]]] = []
        self.said_done = self.said_bye = False
        self.abort: Reason | None = None
        self.heard_at = time.monotonic()
        self.progress_sent = self.progress_received = 0
        """Counts of the frames that can end a wait: all but WAITING."""
        self._sent = self._received = 0
        self._credit = WINDOW
        self._unread = self._owed = 0
        self._has_greeted = link.route.listens
        self._buffer = memoryview(bytearray(MAX_FRAME))
        self.room = self._buffer[HEADROOM:]
        """For a payload that is made in place, and so is not copied into a frame."""

    @property
    def can_send(self) -> bool:
        return self._credit > 0

    def send(self, kind: Kind, *parts: bytes | memoryview) -> None:
        self._put(kind, b"".join((_PREFIX.pack(kind, self._sent), *parts)))

    def send_room(self, kind: Kind, head: Sequence[bytes | memoryview], size: int) -> None:
        """Send `head`, and then the first `size` bytes of `room`."""
        start = b"".join((_PREFIX.pack(kind, self._sent), *head))
        frame = self._buffer[HEADROOM - len(start) : HEADROOM + size]
        frame[: len(start)] = start
        self._put(kind, frame)

    def _put(self, kind: Kind, frame: bytes | memoryview) -> None:
        self.link.send(frame)
        self._sent += 1
        self.progress_sent += kind != Kind.WAITING
        if kind in _CHARGED:
            self._credit -= max(len(frame) - PREFIX_SIZE, _LEAST_CHARGE)

    def take(self) -> tuple[int, memoryview]:
        """The next frame of a message, for which the peer gets its credit back."""
        kind, body = self.inbox.popleft()
        self._owed += max(len(body), _LEAST_CHARGE)
        if self._owed >= WINDOW // 8:
            self.send(Kind.CREDIT, _NUMBER.pack(self._owed))
            self._unread -= self._owed
            self._owed = 0
        return kind, body

    def announce_wait(self, chain: list[str]) -> None:
        """Tell the peer that each party of `chain` waits for the next, and the last for it."""
        self.send(Kind.WAITING, msgpack.packb([self.progress_received, chain]))

    def service(self) -> None:
        self.link.service()
        if self.link.is_open and not self._has_greeted:
            self._has_greeted = True
            self.send(Kind.OPEN)
        self.drain()

    def drain(self) -> None:
        while (frame := self.link.receive()) is not None:
            self.heard_at = time.monotonic()
            if frame.more or len(frame) < PREFIX_SIZE:
                raise PeerError.malformed(self.peer, "frame")
            kind, number = _PREFIX.unpack_from(frame.buffer)
            # Ctrl-C can come between sending a frame and counting it.
            if number != self._received and kind != Kind.ABORT:
                raise PeerError(f"A frame from {self.name} was lost. Start the run again.")
            self._received += 1
            self.progress_received += kind != Kind.WAITING
            self._sort(kind, frame.buffer[PREFIX_SIZE:])

    def _sort(self, kind: int, body: memoryview) -> None:
        if kind in _CHARGED and self._unread < WINDOW:
            self._unread += max(len(body), _LEAST_CHARGE)
            self.inbox.append((kind, body))
        elif kind == Kind.CREDIT and len(body) == _NUMBER.size:
            self._credit += _NUMBER.unpack(body)[0]
        elif kind == Kind.WAITING:
            match self.unpack(body):
                case [int(seen), list(chain)] if all(map(is_printable, chain)):
                    self.waiters.append((seen, chain))
                case _:
                    raise PeerError.malformed(self.peer, "frame")
        elif kind == Kind.DONE:
            self.said_done = True
        elif kind == Kind.BYE:
            self.said_bye = True
        elif kind == Kind.ABORT and len(body) == 1 and body[0] in _REASONS:
            self.abort = Reason(body[0])
        elif kind != Kind.OPEN:
            raise PeerError.malformed(self.peer, "frame")

    def unpack(self, header: memoryview) -> Any:
        try:
            return msgpack.unpackb(header, max_array_len=64, max_map_len=0, max_str_len=1024)
        except ValueError:
            raise PeerError.malformed(self.peer, "header") from None

    def failure(self, timeout: float) -> Error | None:
        """The error to raise if the peer has given up or gone."""
        if self.abort is not None:
            kind = MismatchError if self.abort == Reason.MISMATCH else PeerError
            error = kind(f"{self.name} {_REASONS[self.abort]}")
            error.is_echo = True
            return error
        if not self.link.is_lost:
            return None
        # ZeroMQ counts from when the last frame arrived, which may be a while before it was read.
        is_silent = time.monotonic() - self.heard_at >= 0.9 * timeout
        if is_silent and self.link.outage:
            return PeerError(
                f"{self.name} has been silent for {timeout:g} s. {self.link.outage} Start the run "
                "again."
            )
        if is_silent:
            return PeerError(
                f"{self.name} has been silent for {timeout:g} s and the connection is gone: its "
                "process is stopped or dead, or the network is down. Start the run again."
            )
        return PeerError(
            f"The connection to {self.name} was lost: its process was killed, or the network "
            "broke. Start the run again."
        )


def is_printable(text: object) -> bool:
    """Whether a peer's value is text that is safe to show."""
    return isinstance(text, str) and text.isprintable()
