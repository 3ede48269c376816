"""Random and correlated OT, and vectors as messages, as an author calls them."""

import numpy as np
import pytest

import mpc
from mpc.testing import check_leaks
from tests.support import as_protocol, is_uniform
from transport.values import send_value

RNG = np.random.default_rng(0)


def transfer(offers, sender="alice", runner=mpc.run_local):
    """For each (send, choices), what the sender and the receiver get."""

    def program(s):
        return [send(s) if s.me == sender else s.receive_ot(choices) for send, choices in offers]

    results = runner(as_protocol(program)).results
    return list(zip(results.pop(sender), *results.values(), strict=True))


@pytest.mark.parametrize("sender", ["alice", pytest.param("bob", marks=pytest.mark.slow)])
def test_random_ot_is_hashed(sender):
    choices = [RNG.integers(0, 2, shape) for shape in [(2000,), (), (0,), (2, 3)]]
    offers = [(lambda s, c=c: s.send_random_ot(c.shape, 16 + c.ndim // 2), c) for c in choices]
    results = transfer(offers, sender)
    for c, (pairs, got) in zip(choices, results, strict=True):
        assert pairs.shape == (*c.shape, 2, 16 + c.ndim // 2)
        assert np.array_equal(got, np.where(c[..., None], pairs[..., 1, :], pairs[..., 0, :]))
    # The engine's own keys would all differ by one Δ.
    zero, one = results[0][0].view("<u8").transpose(1, 0, 2)
    assert all(is_uniform(each.ravel(), 2**64) for each in (zero, one, zero ^ one))


@pytest.mark.parametrize("vectors", [False, True])
def test_the_callers_own_correlation(vectors):
    cases = [
        (None, np.broadcast_to(RNG.integers(0, 256, 16, np.uint8), (500, 16))),
        (None, RNG.integers(-(2**63), 2**63, (3, 2))),
        (None, np.zeros((0, 4), np.uint16)),
        (2**64, RNG.integers(-(2**63), 2**63, (500, 4))),
        (2**5, RNG.integers(0, 99, 7)),
        (2**127 - 1, np.array([[2**100, -1]], object)),
        (1009, np.zeros((0, 4), int)),
    ]
    choices = [RNG.integers(0, 2, d.shape[:-1] if vectors else d.shape) for _, d in cases]
    offers = [
        (lambda s, m=m, d=d: s.send_correlated_ot(d, modulus=m, vectors=vectors), c)
        for (m, d), c in zip(cases, choices, strict=True)
    ]
    results = transfer(offers)
    for (modulus, deltas), c, (x, got) in zip(cases, choices, results, strict=True):
        x, chosen = x.astype(object), deltas.astype(object) * (c[..., None] if vectors else c)
        assert got.tolist() == ((x + chosen) % modulus if modulus else x ^ chosen).tolist()
    assert is_uniform(results[0][0].view("<u8").ravel(), 2**64)
    assert is_uniform(results[3][0].ravel(), 2**64)


def test_vectors_as_messages():
    messages = [RNG.random((4, 3, 5)), RNG.integers(0, 9, (2, 1)), np.zeros((0, 2, 3))]
    choices = [RNG.integers(0, each.shape[-2], each.shape[:-2]) for each in messages]
    offers = [
        (lambda s, m=m: s.send_ot(m, vectors=True), c)
        for m, c in zip(messages, choices, strict=True)
    ]
    for m, c, (_, got) in zip(messages, choices, transfer(offers), strict=True):
        assert np.array_equal(got, np.take_along_axis(m, c[..., None, None], -2)[..., 0, :])


@pytest.mark.slow
@pytest.mark.parametrize("modulus", [None, 2**32])
def test_neither_the_correlation_nor_the_choice_shows(modulus):
    def program(s, own):
        return s.send_correlated_ot(own, modulus=modulus) if s.me == "alice" else s.receive_ot(own)

    protocol = as_protocol(program)
    check_leaks(protocol, [{"alice": d, "bob": 1} for d in (0, 2**31)], party="bob")
    check_leaks(protocol, [{"alice": 5, "bob": c} for c in (0, 1)], party="alice")


@pytest.mark.parametrize(
    ("send", "choices", "message"),
    [
        (lambda s: s.send_random_ot(2), [0, 2], "below 2"),
        (lambda s: s.send_random_ot(2), [0], "need that shape"),
        (lambda s: s.send_random_ot(1, 0), [0], "`size`"),
        (lambda s: s.send_random_ot(1, 2**24), [0], "bytes together"),
        (lambda s: s.send_correlated_ot(np.ones(1)), [0], "are integers"),
        (lambda s: s.send_correlated_ot([0.5], modulus=7), [0], "not a whole number"),
        (lambda s: s.send_correlated_ot(5, vectors=True), 0, "There is none"),
        (lambda s: s.send_ot([1, 2], vectors=True), 0, "the one before"),
    ],
)
def test_bad_transfers_are_refused(send, choices, message):
    with pytest.raises(mpc.InputError, match=message):
        transfer([(send, choices)], runner=mpc.simulate)


@pytest.mark.parametrize(
    "header",
    [
        ["sum", 1, 2, [], []],
        ["sum", "|u1", 2, [], []],
        ["random", "|u1", 3, [], [1]],
        ["chosen", "|O", 2, [], []],
        ["chosen", "|u1", -2, [], [-1]],
        ["xor", "|u1", 2, [], [2**40]],
        ["other", "|u1", 2, [], []],
    ],
)
def test_a_malformed_offer(header):
    def send(s):
        s._pair().context.begin_source("OT")
        send_value(s._pair().channel.transport, s._pair().channel.step, header)

    with pytest.raises(mpc.PeerError, match="OT"):
        transfer([(send, 0)], runner=mpc.simulate)
