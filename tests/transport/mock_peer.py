"""A peer with the right key that sends whatever it is told to, written on ZeroMQ alone."""

import struct
from collections.abc import Callable
from typing import Any

import msgpack
import zmq

from tests.transport.support import Wiring, on_channel

OPEN, FIRST, MORE, CREDIT, WAITING, DONE, BYE, ABORT = range(8)

Frame = tuple[int, bytes] | bytes | list[bytes]
"""A kind and a body, which get the next number; or raw bytes; or the parts of a ZeroMQ message."""


def first(header: object, payload: bytes = b"") -> tuple[int, bytes]:
    packed = header if isinstance(header, bytes) else msgpack.packb(header)
    padding = bytes(-(11 + len(packed)) % 16)
    return FIRST, struct.pack("<H", len(packed)) + packed + padding + payload


def message(step: str, payload: bytes) -> list[Frame]:
    pieces = [payload[start : start + 200_000] for start in range(0, len(payload) or 1, 200_000)]
    return [first([step, len(payload), 1], pieces[0]), *((MORE, piece) for piece in pieces[1:])]


def feed(frames: list[Frame], program: Callable[[Any], Any]) -> Any:
    """What `program` returns or raises at alice, when bob sends `frames` and then is done."""
    wiring = Wiring()
    alice = wiring.start("alice", on_channel(program))
    with zmq.Context() as context, context.socket(zmq.PAIR) as bob:
        bob.linger = bob.sndhwm = 0
        bob.curve_secretkey = wiring.keys["bob"].secret
        bob.curve_publickey = wiring.keys["bob"].public
        bob.curve_serverkey = wiring.keys["alice"].public
        bob.connect(f"tcp://127.0.0.1:{wiring.port}")
        for number, frame in enumerate([(OPEN, b""), *frames, (DONE, b"")]):
            if isinstance(frame, tuple):
                frame = struct.pack("<BQ", frame[0], number) + frame[1]
            bob.send_multipart(frame if isinstance(frame, list) else [frame])
        while alice.is_alive() and not (bob.poll(20) and bob.recv()[0] in (BYE, ABORT)):
            pass
    return alice.outcome()
