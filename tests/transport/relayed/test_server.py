"""The relay itself, called with bare WebSocket connections."""

import contextlib
import dataclasses
import hashlib
import hmac
import http.client
import random
import socket
import threading
import time

import pytest
from websockets.exceptions import ConnectionClosed

from tests.transport.relayed.support import (  # noqa: F401
    hub_fixture,
    next_message,
    no_proxy_fixture,
)
from tests.transport.support import PATIENCE, wait_until
from transport.keys import Key
from transport.relay import lobby, server
from transport.relay.wire import ANYONE, GREETING, MAX_MESSAGE, Hello, Kind, Malformed, Refusal

A, B, C = (bytes([n]) * 16 for n in (1, 2, 3))


def close_code(call):
    with pytest.raises(ConnectionClosed) as closed:
        next_message(call)
    return closed.value.rcvd and closed.value.rcvd.code


def assert_paired(first, second):
    for sender, receiver in ((first, second), (second, first)):
        sender.send(message := random.randbytes(20))
        assert next_message(receiver) == message


def test_the_proof_is_an_hmac_under_the_shared_secret_of_rfc_7748():
    secret = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
    public = bytes.fromhex("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f")
    shared = bytes.fromhex("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742")
    hello = Hello(Key(secret).public, b"p" * 32, A, B, "wss://relay.example.org/")
    body = Key(secret).public + b"p" * 32 + A + B + b"wss://relay.example.org/"
    proof = hmac.new(shared, b"twoparty relay 1" + public + body, hashlib.sha256).digest()
    assert hello.prove(secret, GREETING + public) == proof + body
    for challenge in (GREETING + bytes(32), GREETING + public[:31], b"twoparty relay 2" + public):
        with pytest.raises(Malformed):
            hello.prove(secret, challenge)


def test_only_a_fresh_proof_of_a_listed_key_for_this_url_is_admitted(hub):
    hub.serve()
    hello, secret, stranger = hub.hello("alice", "bob"), hub.keys["alice"].secret, Key.generate()

    def changed(**changes):
        return dataclasses.replace(hello, **changes)

    def for_another_relay(challenge):
        return changed(url="wss://other.example.org/").prove(secret, challenge)

    earlier = hello.prove(secret, hub.call().recv(PATIENCE))
    for answer, refusal in [
        (lambda c: hello.prove(stranger.secret, c), Refusal.KEY),
        (lambda c: changed(public_key=stranger.public).prove(stranger.secret, c), Refusal.KEY),
        (lambda c: earlier, Refusal.KEY),
        (for_another_relay, Refusal.URL),
        (lambda c: for_another_relay(c)[:32] + earlier[32:], Refusal.KEY),
        (lambda c: changed(peer_key=stranger.public).prove(secret, c), Refusal.PEER),
        (lambda c: changed(peer_key=hello.public_key).prove(secret, c), Refusal.PEER),
    ]:
        call = hub.call()
        call.send(answer(call.recv(PATIENCE)))
        assert close_code(call) == refusal
    assert hub.join("alice", "bob")[1] == Kind.ALONE


def test_a_second_process_of_a_party_does_not_disturb_a_run(hub):
    hub.serve()
    (alice, _), (bob, state) = hub.join("alice", "bob", A), hub.join("bob", "alice", B)
    assert state == Kind.PAIRED
    assert hub.join("matcher", "alice")[1] == Kind.ALONE
    for _ in range(server.MAX_RUNS - 1):
        assert hub.join("bob", "alice")[1] == Kind.BUSY
    with pytest.raises(ConnectionClosed, match=str(Refusal.FULL.value)):
        hub.join("bob", "alice")
    assert_paired(alice, bob)


def test_a_redial_replaces_its_dead_connection_and_finds_its_own_peer(hub):
    hub.serve()
    (old, _), (bob, _) = hub.join("alice", "bob", A), hub.join("bob", "alice", B)
    alice, state = hub.join("alice", "bob", A, B)
    assert (state, close_code(old), close_code(bob)) == (Kind.ALONE, 1000, 1000)
    assert hub.join("bob", "alice", C, ANYONE)[1] == Kind.BUSY
    assert_paired(alice, hub.join("bob", "alice", B, A)[0])


def test_idle_strangers_are_bounded_and_keep_nobody_out(hub, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_STRANGERS", 8)
    hub.serve()
    alice, _ = hub.join("alice", "bob")
    address = ("127.0.0.1", hub.port)
    idle = [hub.stack.enter_context(socket.create_connection(address, 5)) for _ in range(40)]
    assert [each.recv(1) for each in idle[:32]] == [b""] * 32
    assert_paired(alice, hub.join("bob", "alice")[0])


def test_a_stranger_has_little_time_and_few_bytes(hub, monkeypatch):
    hub.serve()
    talker = hub.call()
    with pytest.raises(ConnectionClosed):
        for _ in range(300):
            talker.ping(random.randbytes(125), ack_on_close=True).wait(PATIENCE)
    monkeypatch.setattr(server, "ADMISSION_SECONDS", 0.05)
    silent = hub.call()
    silent.recv(PATIENCE)
    assert close_code(silent) == 1000


def test_a_message_over_the_limit_ends_the_connection(hub):
    hub.serve()
    alice, _ = hub.join("alice", "bob")
    with contextlib.suppress(ConnectionClosed):
        alice.send(bytes(MAX_MESSAGE + 1))
    assert close_code(alice) in (1009, None)


@pytest.mark.slow
def test_a_party_that_stops_reading_stops_its_peer_and_is_dropped(hub, monkeypatch):
    monkeypatch.setattr(server, "SILENCE_SECONDS", 3.0)
    relay = hub.serve()
    (alice, _), _ = hub.join("alice", "bob"), hub.join("bob", "alice", max_queue=1)
    [guest] = relay._guests[hub.keys["bob"].public, hub.keys["alice"].public]
    sent, most = [], 0

    def flood():
        with contextlib.suppress(ConnectionClosed):
            while len(sent) < 1000:
                sent.append(alice.send(bytes(MAX_MESSAGE)))

    (flooder := threading.Thread(target=flood, daemon=True)).start()
    deadline = time.monotonic() + PATIENCE
    while flooder.is_alive() and time.monotonic() < deadline:
        most = max(most, guest.caller.transport.get_write_buffer_size())
        time.sleep(0.01)
    assert 0 < most < 3 * MAX_MESSAGE
    assert len(sent) < 300  # nearly all of it in the system's buffers
    wait_until(lambda: not any(relay._guests.values()), "both to be dropped")


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 200),
        ("HEAD", {"Connection": "close"}, 200),
        # A party's request, behind a web server that does not pass WebSockets on.
        ("GET", {"Connection": "close", "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}, 426),
    ],
)
def test_a_health_check_gets_200_and_no_name(hub, method, headers, status):
    hub.serve()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", hub.port, PATIENCE)) as web:
        web.request(method, "/health", headers=headers)
        answer = web.getresponse()
        assert answer.status == status
        assert b"alice" not in answer.read()
