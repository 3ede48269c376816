"""Links through a relay: cuts, restarts and failures, and the leg that each error names."""

import os
import random
import ssl
import threading
import time

import numpy as np
import pytest

import mpc
from mpc.files.parties import save_key
from tests.transport import relay as tcp
from tests.transport.relayed.support import (  # noqa: F401
    Cutter,
    hub_fixture,
    make_certificate,
    no_proxy_fixture,
    use_proxy,
)
from tests.transport.support import PATIENCE, assert_error, greet, on_channel, reserved_ports
from transport.errors import PeerError
from transport.keys import Key

DATA = random.Random(0).randbytes(1 << 20)


def swap(megabytes, halfway=lambda: None):
    def program(channel):
        for number in range(megabytes):
            if number == megabytes // 2:
                halfway()
            mine = DATA[number:] + DATA[:number]
            assert channel.exchange("swap", mine, len(mine)).tobytes() == mine
        return "right"

    return on_channel(program)


def tls_for(hub, monkeypatch, host="127.0.0.1"):
    certificate, key = make_certificate(hub.folder, host)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    return context


def test_a_run_outlasts_cuts_and_a_restart_of_the_relay(hub):
    cutter = hub.behind(Cutter(hub.port))
    cutter.places = [100, 1500, 3_000_000, 50_000_000]
    relay = hub.serve()

    def restart():
        relay.__exit__()
        hub.serve()

    # More than the ring holds, so that it wraps.
    assert hub.run(alice=swap(22, restart), bob=swap(22)) == ["right", "right"]
    assert cutter.cuts == 4


@pytest.mark.slow
def test_three_parties(hub):
    hub.serve()
    outcomes = hub.run(alice=greet, bob=greet, matcher=greet)
    assert outcomes == [["bob", "matcher"], ["alice", "matcher"], ["alice", "bob"]]


@mpc.protocol("alice", "bob")
def inner_product(s, values):
    a, b = s.inputs(values, mpc.UInt(32))
    return int(s.reveal((a * b).sum()))


@pytest.mark.slow
def test_200_seeded_cuts_each_end_in_the_right_result(hub, monkeypatch):
    """In the short runs they strike the handshakes and the farewells, and in the others data."""
    cutter = hub.behind(Cutter(hub.port), "wss")
    hub.serve(tls_for(hub, monkeypatch))
    for name, key in hub.keys.items():
        save_key(key, hub.folder / name)
    parties, rng = hub.write(), random.Random(19)

    def short():
        assert hub.run(alice=greet, bob=greet) == [["bob"], ["alice"]]

    def long():
        values = {me: [rng.randrange(4000) for _ in range(100)] for me in ("alice", "bob")}
        results = []

        def run(me):
            files = {"parties": parties, "key": hub.folder / me}
            run = mpc.run_party(inner_product, values[me], me=me, timeout=PATIENCE, **files)
            results.append(run[me])

        (bob := threading.Thread(target=run, args=["bob"])).start()
        run("alice")
        bob.join()
        assert results == [np.dot(values["alice"], values["bob"])] * 2

    sizes = {}
    for run in (short, long):
        cutter.count = 0
        run()
        sizes[run] = cutter.count
    for_each = int(os.environ.get("TWOPARTY_CUTS", 8))
    while cutter.cuts < 200:
        for run, size in sizes.items():
            cutter.count = 0
            cutter.places = sorted(rng.sample(range(size), for_each))
            run()


@pytest.mark.slow
def test_connections_that_each_last_only_a_few_kilobytes(hub):
    cutter = hub.behind(Cutter(hub.port))
    cutter.places = list(range(0, 10**7, 30_000))
    hub.serve()
    program = on_channel(lambda channel: channel.exchange("x", DATA[:200_000], 200_000).tobytes())
    assert hub.run(alice=program, bob=program) == [DATA[:200_000]] * 2
    assert cutter.cuts > 20


@pytest.mark.slow
@pytest.mark.parametrize("place", [3_000_000, 3_500_000])
def test_a_connection_that_falls_silent_one_way_is_replaced(hub, place):
    cutter = hub.behind(Cutter(hub.port))
    cutter.places, cutter.is_silent = [place], True
    hub.serve()
    assert hub.run(6, alice=swap(4), bob=swap(4)) == ["right", "right"]
    assert cutter.cuts == 1


@pytest.mark.slow
def test_the_relay_sees_no_plain_text_and_cannot_alter_a_byte_unnoticed(hub, monkeypatch):
    from transport.relay import server

    seen, send = [], server._Caller.send

    async def spy(caller, message):
        seen.append(message)
        if len(message) > 100_000 and sum(map(len, seen)) > 3_000_000:
            message = message[:-1000] + bytes([message[-1000] ^ 1]) + message[-999:]
        await send(caller, message)

    monkeypatch.setattr(server._Caller, "send", spy)
    hub.serve()
    for outcome in hub.run(alice=swap(8), bob=swap(8)):
        assert_error(outcome, PeerError)
    assert not any(DATA[5000:5016] in message for message in seen)


@pytest.mark.slow
def test_a_party_that_fails_during_a_cut_is_still_heard(hub):
    middle = hub.behind(tcp.Relay(hub.port))
    hub.serve()

    def fail():
        middle.cut()
        raise mpc.InputError("private")

    started = time.monotonic()
    _, bob = hub.run(alice=swap(2, fail), bob=swap(2))
    assert_error(bob, PeerError, "alice stopped with an error of its own")
    assert time.monotonic() - started < PATIENCE / 2


@pytest.mark.slow
def test_the_end_of_a_party_overtakes_what_a_slow_link_still_holds(hub):
    hub.behind(Cutter(hub.port)).seconds_a_byte = 1 / 500_000
    hub.serve()

    def fail(channel):
        channel.send("bulk", DATA * 15)
        raise mpc.InputError("private")

    receive = on_channel(lambda channel: channel.receive("bulk", 15 << 20))
    _, bob = hub.run(10 * PATIENCE, alice=on_channel(fail), bob=receive)
    assert_error(bob, PeerError, "The connection to alice was lost")


@pytest.mark.slow
def test_a_relay_that_stays_down_is_named(hub):
    relay = hub.serve()
    for outcome in hub.run(4, alice=swap(2, relay.__exit__), bob=swap(2)):
        assert_error(outcome, PeerError, "silent for 4 s", f"relay at {hub.url} cannot be reached")


def test_a_key_that_the_relay_does_not_know(hub):
    hub.serve()
    outcome = hub.start("alice", greet, alice=Key.generate()).outcome()
    assert_error(outcome, PeerError, f"The relay at {hub.url} refused this party's key")


@pytest.mark.slow
def test_each_leg_that_fails_is_named(hub, monkeypatch):
    def fails(*parts, **keys):
        outcome = hub.start("alice", greet, 3, **keys).outcome()
        assert_error(outcome, PeerError, *parts)
        assert "hunter2" not in str(outcome)

    fails(f"The relay at {hub.url} cannot be reached")
    hub.url = hub.url.replace("ws:", "wss:")
    relay = hub.serve(tls_for(hub, monkeypatch, "127.0.0.2"))
    fails("The certificate of the relay", "mismatch")
    relay.__exit__()
    hub.serve(tls_for(hub, monkeypatch))
    fails("The relay is reached, but the peer bob has not dialled it")
    fails("does not know the key that this parties file has for bob", bob=Key.generate())
    hub.url += "elsewhere"
    fails("has another URL")
    monkeypatch.delenv("SSL_CERT_FILE")
    fails("The certificate of the relay", "self-signed")
    with reserved_ports() as closed:
        use_proxy(monkeypatch, f"me:hunter2@127.0.0.1:{closed}")
        fails(f"The proxy at 127.0.0.1:{closed} cannot be reached")
        use_proxy(monkeypatch, f"ftp://me:hunter2@127.0.0.1:{closed}")
        fails("The proxy setting cannot be used")
