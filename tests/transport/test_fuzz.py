"""Whatever an authenticated peer or a file holds, the result is a value or a typed error.

TWOPARTY_FUZZ multiplies the number of cases.
"""

import collections
import copy
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest

from mpc.files.parties import load_key, load_parties, save_key
from tests.transport.mock_peer import ABORT, CREDIT, MORE, WAITING, feed, first, message
from tests.transport.support import assert_error, run_pair
from transport.errors import Error, InputError, MismatchError, PeerError
from transport.frames import WINDOW
from transport.handshake import WIRE_VERSION, shake_hands
from transport.keys import Key
from transport.link import MAX_FRAME
from transport.parties import find_routes
from transport.values import MAX_HEADER, exchange_values, pack, receive_value, unpack

SCALE = int(os.environ.get("TWOPARTY_FUZZ", "1"))
ODD = [None, True, -1, 0, 1, 2**31, 2**64 - 1, 1.0, float("nan"), "", "\x1b[2J", b"", [], [[]], {}]


def mutated(rng, data, tokens=()):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        other = rng.randrange(len(data) + 1)
        news = [b"", rng.randbytes(1), rng.randbytes(8), b"\xff" * 4, data[other : other + 20]]
        data[start : start + rng.choice([0, 1, 1, 4, 40])] = rng.choice([*news, *tokens])
    return bytes(data)


def reshaped(rng, value, odd):
    """`value` with one part of it, at any depth, replaced or removed."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.1:
        return rng.choice(odd)
    value = copy.copy(value)
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[place]
    else:
        value[place] = reshaped(rng, value[place], odd)
    return value


def kind_of(call, *args):
    try:
        outcome = call(*args)
    except Error as error:
        outcome = error
    if not isinstance(outcome, Error):
        return "accepted"
    assert len(str(outcome)) < 3000 and str(outcome).isprintable()
    return type(outcome)


def receive(channel):
    return bytes(channel.receive("step", 20))


def test_the_mock_peer_speaks_the_documented_format():
    frames = [first(["step", 20, 1], b"a" * 12), (CREDIT, bytes(8)), (MORE, b"b" * 8)]
    assert feed(frames, receive) == b"a" * 12 + b"b" * 8


BAD_FRAMES = {
    "empty": ([b""], "malformed frame"),
    "two parts": ([[struct.pack("<BQ", 0, 1), b""]], "malformed frame"),
    "gap": ([struct.pack("<BQ", 0, 2)], "A frame from bob was lost"),
    "unknown kind": ([(99, b"")], "malformed frame"),
    "unknown reason": ([(ABORT, b"\x63")], "malformed frame"),
    "short credit": ([(CREDIT, b"\1")], "malformed frame"),
    "more without first": ([(MORE, b"x")], "malformed message"),
    "first twice": ([first(["step", 20, 1])] * 2, "malformed message"),
    "longer than it says": ([first(["step", 20, 1], bytes(21))], "malformed message"),
    "negative length": ([first(["step", -1, 1])], "malformed header"),
    "control characters": ([first(["\x1b[2J", 20, 1])], "malformed header"),
    "nested header": ([first(b"\x91" * 5000)], "malformed header"),
    "oversized": ([(MORE, bytes(MAX_FRAME + 1000))], "connection to bob was lost"),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_is_named(name):
    frames, expected = BAD_FRAMES[name]
    assert_error(feed(frames, receive), PeerError, expected)


def test_a_peer_cannot_queue_more_than_the_window():
    def never_read(channel):
        channel.send("step", bytes(2 * WINDOW))

    frames = [(MORE, bytes(200_000))] * (WINDOW // 200_000 + 2)
    assert_error(feed(frames, never_read), PeerError, "malformed frame")


def test_fuzzed_frames_and_headers():
    rng, tally = random.Random(1), collections.Counter()
    for _ in range(150 * SCALE):
        header, wait = ["step", 20, 1], [0, ["bob"]]
        if (choice := rng.randrange(6)) == 0:
            header = reshaped(rng, header, ODD)
        elif choice == 1:
            wait = reshaped(rng, wait, ODD)
        frames = [
            (WAITING, msgpack.packb(wait)),
            first(header, bytes(12)),
            (CREDIT, bytes(8)),
            (MORE, bytes(8)),
        ]
        kind, body = frames[place := rng.randrange(len(frames))]
        if choice in (2, 3):
            frames[place] = kind, mutated(rng, body)
        elif choice == 4:
            frames[place] = rng.randrange(9), body
        elif choice == 5:
            frames[place] = mutated(rng, struct.pack("<BQ", kind, place + 1) + body)
        tally[kind_of(feed, frames, receive)] += 1
    assert set(tally) == {"accepted", PeerError, MismatchError}


def test_fuzzed_values():
    rng, tally = random.Random(2), collections.Counter()
    header, _ = pack([{"a": np.zeros((2, 3)), (1, 2): -(2**70)}, "é", b"x", np.array(["ab"]), 0.5])
    for number in range(10_000 * SCALE):
        data = mutated(rng, header)
        if number % 4 == 0:
            array = msgpack.packb(reshaped(rng, ["<f8", [2, 3]], [*ODD, "|O", "<U999999", "|V8"]))
            data = msgpack.packb(msgpack.ExtType(2, array))
        tally[kind_of(unpack, np.frombuffer(data, np.uint8), "bob", 10**6)] += 1
        if number % 250 == 1:
            frames = [*message("value", data), *message("value", rng.randbytes(56))]
            tally[kind_of(feed, frames, lambda channel: receive_value(channel, "value"))] += 1
    assert set(tally) == {"accepted", PeerError, MismatchError}


def colliding_keys():
    count = 200_000
    keys = (((2**61 - 1) * n).to_bytes(11, "little") for n in range(count))
    return b"\xdf" + struct.pack(">I", count) + b"".join(b"\xc7\x0b\1" + k + b"\0" for k in keys)


COSTLY_VALUES = {
    "lists that claim millions of items": lambda: (
        (b"\xdd" + struct.pack(">I", MAX_HEADER - 9)) * 1000
    ).ljust(MAX_HEADER, b"\xc1"),
    "keys with one hash": colliding_keys,
    "deep lists": lambda: b"\x91" * 100_000,
    "a deep key": lambda: b"\x81" + b"\x91" * 1020 + b"\0\0",
    "a timestamp": lambda: msgpack.packb(msgpack.Timestamp(1)) + b"\0",
}


@pytest.mark.parametrize("name", COSTLY_VALUES)
def test_a_costly_value_is_refused(name):
    frames = message("value", COSTLY_VALUES[name]())
    outcome = feed(frames, lambda channel: receive_value(channel, "value"))
    assert_error(outcome, PeerError, "bob sent a malformed value")


@pytest.mark.parametrize("array", [np.array([True] * 4), np.array(["a"]), np.array(["a"], ">U1")])
def test_an_array_whose_bytes_its_type_forbids_is_refused(array):
    frames = [*message("value", pack(array)[0]), *message("value", b"\x7f" * 4)]
    outcome = feed(frames, lambda channel: receive_value(channel, "value"))
    assert_error(outcome, PeerError, "bob sent a malformed value")


def test_fuzzed_handshakes():
    rng, count = random.Random(3), 600 * SCALE
    public = {"bits": 8, "kinds": [["a", "b"], []], "cut": 0.5}
    hello = [WIRE_VERSION, bytes(32), "sum", ["alice", "bob"], public, {}, {"scratch": 1}]
    deep = []
    for _ in range(500):
        deep = [deep]
    odd = [*ODD, deep, 10**5000, "x" * 9999, np.empty(0), np.empty((9, 0)), {1: 2, "\n": 3}]

    def alice(channel):
        arguments = (channel, "alice", "sum", ["alice", "bob"], public, {"scratch": 1}, {})
        return {kind_of(shake_hands, *arguments) for _ in range(count)}

    def bob(channel):
        for _ in range(count):
            exchange_values(channel, "handshake", reshaped(rng, hello, odd))

    assert run_pair(alice, bob) == [{"accepted", PeerError, MismatchError}, None]


def test_fuzzed_parties_and_key_files(tmp_path):
    rng, path = random.Random(4), tmp_path / "file"
    alice, bob = Key(b"a" * 32), Key(b"b" * 32)
    save_key(alice, path)
    parties = (
        f'format = 1\n[alice]\npublic_key = "{alice.public.hex()}"\naddress = "a.test:7700"\n'
        f'bind = "[::]:7700"\n[bob]\npublic_key = "{bob.public.hex()}"\n'
    )
    texts = ['"', "'''", "[[", "{", "=", "\n", ".", "\u00a0", "\\u0000", "\\n", "1979-05-27", "٣"]
    tokens = [text.encode() for text in texts] + [b"\xff\xfe", b"\0"]
    for sample, read in [
        (path.read_bytes(), load_key),
        (
            parties.encode(),
            lambda path: find_routes(load_parties(path), ["alice", "bob"], "alice", alice),
        ),
    ]:
        tally = collections.Counter()
        for _ in range(500 * SCALE):
            path.write_bytes(mutated(rng, sample, tokens))
            tally[kind_of(read, path)] += 1
        assert set(tally) == {"accepted", InputError}


COSTLY_FILES = {
    "nested lists": "a = " + "[" * 50_000,
    "nested tables": "a = " + "{a=" * 20_000,
    "a long dotted key": "a" + ".a" * 40_000 + " = 1",
    "a long number": "format = " + "9" * 50_000,
    "a long hex number": "format = 0x" + "f" * 50_000,
    "many tables": "".join(f"[a{n}.b.c.d.e.f.g]\n" for n in range(150_000)),
    "quotes": '"' * 90_000,
}


@pytest.mark.parametrize("name", COSTLY_FILES)
def test_a_costly_file_is_refused(tmp_path, name):
    (tmp_path / "file").write_text(COSTLY_FILES[name])
    assert {kind_of(read, tmp_path / "file") for read in (load_key, load_parties)} == {InputError}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's RLIMIT_DATA")
def test_all_of_this_holds_under_a_memory_cap():
    program = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2); "
        "import pytest; sys.exit(pytest.main(sys.argv[1:]))"
    )
    chosen = "costly or fuzzed_values or window" if SCALE == 1 else "not memory_cap"
    run = subprocess.run(
        [sys.executable, "-c", program, __file__, "-k", chosen, "-n0", "-pno:cacheprovider"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120 * SCALE,
    )
    assert run.returncode == 0, run.stdout + run.stderr
