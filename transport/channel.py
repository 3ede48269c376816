"""Messages to and from one peer. Each names its step, so parties out of step notice at once.

A message's first frame holds the length of a header (2 bytes), the msgpack header [step, length,
depth], padding to 16 bytes, and the start of the payload. The receiver checks the step and the
length before it allocates memory. `depth` is the message's place in a chain of messages that each
waited for the one before, and so counts rounds.
"""

import contextlib
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from transport.errors import MismatchError, PeerError
from transport.frames import HEADROOM, PREFIX_SIZE, Frames, Kind, is_printable
from transport.link import MAX_FRAME

CHUNK = MAX_FRAME - HEADROOM
"""The payload of one frame."""

_MAX_STEP = 200
_ALIGNMENT = 16
"""A payload starts at a multiple of this in its frame, since NumPy is slow on unaligned words."""
_LENGTH = struct.Struct("<H")

Payload = bytes | NDArray[Any]
Wait = Callable[[Frames, Callable[[], bool]], None]
Observer = Callable[[str, bool, memoryview], None]
"""Called with each message's step, whether it was sent rather than received, and its payload."""


@dataclass
class Clock:
    """The longest chain of messages, each sent after the one before arrived.

    Each message carries its place in that chain. So each channel has its own clock: a shared one
    would tell a third party how long the other two have talked.
    """

    received: int = 0
    rounds: int = 0


class Channel:
    """Ordered, authenticated messages.

    A step is a short text that both sides must agree on. What follows a `#` in it is a
    fingerprint, which errors do not show.
    """

    def __init__(self, frames: Frames, wait: Wait) -> None:
        self.peer, self.name = frames.peer, frames.name
        """The peer's role, and its own name for messages."""
        self.names = frames.link.route.names
        self.bytes = 0
        """Payload so far, in both directions."""
        self.clock = Clock()
        self.observer: Observer | None = None
        self.room = np.frombuffer(frames.room, np.uint8)
        """CHUNK bytes for `send_room`."""
        self._frames = frames
        self._wait = wait

    def send(self, step: str, payload: Payload) -> None:
        """Send bytes, or an array in C order. The payload is copied before this returns."""
        for kind, parts in self._split(step, payload):
            self._await_credit()
            self._frames.send(kind, *parts)

    def send_room(self, step: str, size: int) -> None:
        """`send` for the first `size` bytes of `room`, with one copy fewer."""
        [(kind, parts)] = self._split(step, self.room[:size])
        self._await_credit()
        self._frames.send_room(kind, parts[:-1], size)

    def _await_credit(self) -> None:
        if not self._frames.can_send:
            self._wait(self._frames, lambda: self._frames.can_send)

    def receive(self, step: str, size: int, *, exact: bool = True) -> NDArray[np.uint8]:
        """The next message, which has `size` bytes, or at most so many if not `exact`."""
        return self._transfer(iter(()), step, size, exact)

    def exchange(
        self, step: str, payload: Payload, size: int, *, exact: bool = True
    ) -> NDArray[np.uint8]:
        """Send and receive at once, for a step in which both sides send."""
        return self._transfer(self._split(step, payload), step, size, exact)

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        """Messages in this block count for neither bytes nor rounds, and are not observed."""
        before = self.bytes, self.clock.received, self.clock.rounds, self.observer
        self.observer = None
        yield
        self.bytes, self.clock.received, self.clock.rounds, self.observer = before

    def _split(
        self, step: str, payload: Payload
    ) -> Iterator[tuple[Kind, tuple[bytes | memoryview, ...]]]:
        if isinstance(payload, bytes):
            data = memoryview(payload)
        else:
            data = np.ascontiguousarray(payload).reshape(-1).view(np.uint8).data
        depth = self.clock.received + 1
        self.clock.rounds = max(self.clock.rounds, depth)
        self.bytes += len(data)
        if self.observer:
            self.observer(_name(step), True, data)
        header = msgpack.packb([step[-_MAX_STEP:], len(data), depth])
        padding = bytes(-(PREFIX_SIZE + _LENGTH.size + len(header)) % _ALIGNMENT)
        yield Kind.FIRST, (_LENGTH.pack(len(header)), header, padding, data[:CHUNK])
        for start in range(CHUNK, len(data), CHUNK):
            yield Kind.MORE, (data[start : start + CHUNK],)

    def _transfer(
        self,
        outgoing: Iterator[tuple[Kind, tuple[bytes | memoryview, ...]]],
        step: str,
        size: int,
        exact: bool,
    ) -> NDArray[np.uint8]:
        frames = self._frames
        pending = next(outgoing, None)
        message: NDArray[np.uint8] | None = None
        filled = 0

        def can_send() -> bool:
            return pending is not None and frames.can_send

        def is_incomplete() -> bool:
            return message is None or filled < len(message)

        def can_go_on() -> bool:
            return can_send() or (is_incomplete() and bool(frames.inbox))

        while pending or is_incomplete():
            if not can_go_on():
                self._wait(frames, can_go_on)
            if pending and can_send():
                frames.send(pending[0], *pending[1])
                pending = next(outgoing, None)
                continue
            kind, body = frames.take()
            if kind != (Kind.FIRST if message is None else Kind.MORE):
                raise PeerError.malformed(self.peer, "message")
            if message is None:
                length, body = self._read_header(body, step, size, exact)
                if len(body) == length:  # the whole message, which then needs no copy
                    message, filled = np.frombuffer(body, np.uint8), length
                    continue
                message = np.empty(length, np.uint8)
            if filled + len(body) > len(message):
                raise PeerError.malformed(self.peer, "message")
            message.data[filled : filled + len(body)] = body
            filled += len(body)
        assert message is not None
        self.bytes += filled
        if self.observer:
            self.observer(_name(step), False, message.data)
        return message

    def _read_header(
        self, body: memoryview, step: str, size: int, exact: bool
    ) -> tuple[int, memoryview]:
        end = _LENGTH.size + int.from_bytes(body[: _LENGTH.size], "little")
        match self._frames.unpack(body[_LENGTH.size : end]):
            case [str(theirs), int(length), int(depth)] if (
                is_printable(theirs) and length >= 0 and 0 < depth < 2**62
            ):
                pass
            case _:
                raise PeerError.malformed(self.peer, "header")
        if theirs != step[-_MAX_STEP:]:
            raise self._out_of_step(step, theirs)
        if length > size or (exact and length < size):
            raise MismatchError(
                f"At `{_name(step)}`, {self.name} sent {length:,} bytes where "
                f"{'' if exact else 'at most '}{size:,} were expected. Shapes and sizes must be "
                f"the same on both sides."
            )
        self.clock.received = max(self.clock.received, depth)
        self.clock.rounds = max(self.clock.rounds, depth)
        return length, body[end + -(PREFIX_SIZE + end) % _ALIGNMENT :]

    def other_values(self, step: str) -> MismatchError:
        """The error for parties that are at the same step, with different operands."""
        return MismatchError(
            f"At `{_name(step)}`, {self.name} works on other values than this party: an earlier "
            "branch, index, shape or public operand differed. These must be the same on both "
            "sides; a private value must come in through s.inputs."
        )

    def _out_of_step(self, mine: str, theirs: str) -> MismatchError:
        if _name(mine) == _name(theirs):
            return self.other_values(mine)
        return MismatchError(
            f"The parties took different branches: {self.name} is at `{_name(theirs)}`, and this "
            f"party at `{_name(mine)}`. Branch only on public or revealed values, and run the same "
            f"version of the program."
        )


def _name(step: str) -> str:
    return step.partition("#")[0]
