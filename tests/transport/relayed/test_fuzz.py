"""Seeded mutations of the messages that the relay and a tunnel read."""

import asyncio
import contextlib
import logging
import os
import random
import socket

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import mutated
from tests.transport.relayed.support import (  # noqa: F401
    hub_fixture,
    next_message,
    no_proxy_fixture,
)
from tests.transport.support import PATIENCE
from transport.relay.tunnel import Tunnel
from transport.relay.wire import HEAD, Kind, Malformed, Refusal

TIMES = int(os.environ.get("TWOPARTY_FUZZ", 1))


def test_the_relay_admits_no_changed_hello_and_a_run_goes_on(hub, caplog):
    hub.serve()
    rng, token = random.Random(1), b"a" * 16
    (alice, _), (bob, _) = hub.join("alice", "bob", token), hub.join("bob", "alice")
    hello = hub.hello("alice", "bob", token)
    for _ in range(40 * TIMES):
        with hub.call() as call:
            answer = hello.prove(hub.keys["alice"].secret, call.recv(PATIENCE))
            call.send(mutated(rng, answer))
            with pytest.raises(ConnectionClosed, match=str(Refusal.KEY.value)):
                call.recv(PATIENCE)
    request = (
        b"GET / HTTP/1.1\r\nHost: relay\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    )
    frames = b"\x89\x81mask!" + b"\x02\x84maskdata" + b"\x80\xfe\x00\x80mask" + bytes(128)
    for number in range(100 * TIMES):
        with (
            socket.create_connection(("127.0.0.1", hub.port), PATIENCE) as raw,
            contextlib.suppress(ConnectionError),
        ):
            if number % 2:
                raw.sendall(request)
                assert raw.recv(12) == b"HTTP/1.1 101"
            raw.sendall(mutated(rng, frames if number % 2 else request))
            raw.shutdown(socket.SHUT_WR)
            while raw.recv(4096):
                pass
    alice.send(b"still here")
    assert next_message(bob) == b"still here"
    assert [each.getMessage() for each in caplog.records if each.levelno >= logging.ERROR] == []


class Script:
    """In place of a connection to the relay, and of ZeroMQ's to the tunnel."""

    def __init__(self, messages):
        self.messages, self.delivered = iter(messages), b""

    async def recv(self, decode):
        return next(self.messages, HEAD.pack(Kind.END, 0))

    def write(self, data):
        self.delivered += data

    def is_closing(self):
        return False

    def resume_reading(self):
        pass


def test_a_tunnel_delivers_in_order_or_not_at_all(hub, monkeypatch):
    monkeypatch.setattr("transport.relay.stream.CAPACITY", 1000)
    hello = hub.hello("alice", "bob")
    rng, text = random.Random(2), random.Random(3).randbytes(120)
    ack = [HEAD.pack(Kind.ACK, 10) + b"b" * 16]
    data = [HEAD.pack(Kind.DATA, at) + text[at : at + 40] for at in (0, 40, 80)]
    valid = [HEAD.pack(Kind.ALONE, 0), *ack, *data[:2], *ack, HEAD.pack(Kind.PAIRED, 0), data[2]]

    async def play(messages):
        tunnel, script = Tunnel(hello, b"", "bob", 1, str), Script(messages)
        tunnel.stream.written = 50
        tunnel.stream.connection_made(script)
        try:
            await tunnel._receive(script)
        except (Malformed, TimeoutError):
            return False, script.delivered
        finally:
            assert 0 <= tunnel.stream.acknowledged <= 50
            assert tunnel.stream.received == len(script.delivered)
        return True, script.delivered

    async def fuzz():
        assert await play(valid) == (True, text)
        refused = 0
        for _ in range(300 * TIMES):
            messages, at = valid.copy(), rng.randrange(len(valid))
            if is_reordered := rng.random() < 0.3:
                messages[at : at + rng.randrange(2)] = rng.sample(valid, rng.randrange(3))
            else:
                messages[at] = mutated(rng, messages[at])
            is_accepted, delivered = await play(messages)
            refused += not is_accepted
            # A change within the data is for CURVE to notice.
            assert text.startswith(delivered) or (not is_reordered and valid[at] in data)
        assert 100 * TIMES < refused < 300 * TIMES

    asyncio.run(fuzz())
