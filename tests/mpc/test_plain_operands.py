"""A private value that is used as a plain operand ends in an error, and is not given away."""

import contextlib
import threading

import msgpack
import numpy as np
import pytest

import mpc
from tests.modes import short_keys
from tests.support import as_protocol, both, cost
from transport.channel import Channel

WORD = mpc.UInt(8)
CANDIDATES = [2, 4, 5]
GUESS = 3


@mpc.fuse
def times(x, factor):
    return x * factor


MISTAKES = {
    "factor": lambda s, x, own: s.reveal(x * own),
    "comparison": lambda s, x, own: s.reveal(own < x),
    "array": lambda s, x, own: s.reveal(np.maximum(x, [own] * 6)),
    "index": lambda s, x, own: s.reveal(x[own] + x[0]),
    "slice": lambda s, x, own: s.reveal(x[:own].sum()),
    "list": lambda s, x, own: s.reveal(list(x)[own], to="bob"),
    "fused": lambda s, x, own: s.reveal(times(x, own)),
    "constant": lambda s, x, own: s.reveal(s.constant(own, WORD) + x),
    "where": lambda s, x, own: s.reveal(mpc.where(x > x[0], own, x)),
    "table": lambda s, x, own: s.reveal(mpc.lookup([own, 1], x)),
    "function": lambda s, x, own: s.reveal(mpc.approximate(lambda t: t**own, x, (0, 9), clip=True)),
    "update": lambda s, x, own: s.reveal(x.at[own].set(x[0])),
    "shares": lambda s, x, own: s.reveal(s.shares(1, bits=8) * own**8 < 0),
    "seen on another line": lambda s, x, own: s.reveal(
        (
            x * 5,
            x * own,
        )
    ),
    "sent": lambda s, x, own: s.exchange((s.shares(7) * own).local),
    "returned": lambda s, x, own: (s.shares(7) + own).local,
}


@pytest.fixture
def received(monkeypatch):
    """What bob can read of each message that comes: its whole step, and its size."""
    headers, read = [], Channel._read_header

    def recording(channel, body, *expected):
        if threading.current_thread().name == "bob":
            headers.append(msgpack.unpackb(body[2 : 2 + int.from_bytes(body[:2], "little")])[:2])
        return read(channel, body, *expected)

    monkeypatch.setattr(Channel, "_read_header", recording)
    return headers


def view(mistake, own, guess, received, is_checked=True):
    protocol = as_protocol(lambda s, own: mistake(s, s.input([1] * 6, WORD, owner="alice"), own))
    protocol.is_bundled = not is_checked
    received.clear()
    with contextlib.nullcontext() if own == guess else pytest.raises(mpc.MismatchError):
        mpc.run_local(protocol, alice=own, bob=guess)
    return received[1:]  # after the handshake


def fitting_candidates(mistake, own, received, is_checked, seen=lambda header: header):
    """The trial: bob runs both parties at home with each candidate, and compares what comes."""
    real = list(map(seen, view(mistake, own, GUESS, received, is_checked)))
    tried = {each: view(mistake, each, each, received, is_checked) for each in CANDIDATES}
    return [each for each, got in tried.items() if list(map(seen, got))[: len(real)] == real]


@pytest.fixture(autouse=True)
def quick_base_ots(monkeypatch):
    short_keys(monkeypatch)


@pytest.mark.parametrize("name", MISTAKES)
def test_every_candidate_fits_what_the_peer_received(name, received):
    assert fitting_candidates(MISTAKES[name], 5, received, True) == CANDIDATES


@pytest.mark.parametrize(
    ("name", "seen"),
    [("index", lambda header: header[0]), ("factor", lambda header: header[1])],
    ids=["checksums", "gate counts"],
)
@pytest.mark.counts
def test_the_trial_finds_the_value_without_the_check(name, seen, received):
    assert fitting_candidates(MISTAKES[name], 5, received, False, seen) == [5]


@pytest.mark.parametrize("is_checked", [True, False])
def test_a_peer_with_another_index_cannot_read_the_half_that_it_is_sent(is_checked, monkeypatch):
    secret, sent, split = 0x1122334455667788, [], Channel._split

    def recording(channel, step, payload):
        sent.append(bytes(payload))
        return split(channel, step, payload)

    monkeypatch.setattr(Channel, "_split", recording)
    protocol = as_protocol(lambda s, own: s.reveal(s.shares([0, secret * own])[own], to="bob"))
    protocol.is_bundled = not is_checked
    with pytest.raises(mpc.MismatchError):
        mpc.run_local(protocol, alice=1, bob=0)
    assert any(secret.to_bytes(8, "little") in each for each in sent) != is_checked


def test_nothing_is_saved(tmp_path):
    with pytest.raises(mpc.MismatchError, match="other values"):
        both(lambda s, own: s.save(s.shares([1, 2])[own], tmp_path / s.me), 0, 1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "operands",
    [
        (3, np.uint8(3)),
        (3, 3.0),
        ([1, 2], np.array([1, 2], ">i2")),
        ([0.0, 2], np.array([-0.0, 2], object)),
        (0.1, np.nextafter(0.1, 1)),
    ],
)
def test_equal_operands_in_other_forms_pass(operands):
    def program(s, operand):
        return s.reveal(s.input([1, 2], mpc.Fixed(16, 8), owner="alice") + operand)

    assert np.allclose(both(program, *operands), np.add([1, 2], operands[0]), atol=2**-8)


@pytest.mark.counts
@pytest.mark.parametrize(
    ("work", "tests", "rounds"),
    [
        (lambda x: x[0] < x[1], 1, 1),
        (lambda x: sum((x[i] * x[0] for i in range(1, 6)), x[0]), 1, 1),
        (lambda x: np.median(x), 1, 1),
        (lambda x: [x * 5 for _ in range(6)], 2, 3),
        (lambda x: [x * (2 * i + 3) for i in range(6)], 7, 13),
    ],
)
def test_what_the_check_costs(work, tests, rounds):
    def program(s):
        s.reveal(work(s.input([1] * 6, WORD, owner="bob", shape=6)))

    bundled = as_protocol(program)
    bundled.is_bundled = True
    checked, plain = cost(program), mpc.simulate(bundled).cost
    assert (checked.bytes - plain.bytes, checked.rounds - plain.rounds) == (96 * tests, rounds)
