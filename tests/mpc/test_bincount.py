"""Sums by keys that one party knows."""

import numpy as np
import pytest

import mpc
from mpc.sharing import histogram
from mpc.testing import check_leaks
from tests.support import as_protocol, both


@pytest.mark.parametrize("owner", ["alice", pytest.param("bob", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("modulus", "shape", "length"),
    [
        (2**16, (70, 3, 5), 9),
        (2**64, (40,), 1),
        (2**20, (9, 300), 4),
        (2**61 - 1, (20, 2), 3),
        (2**128, (20, 2), 30),
        (2**32, (0, 2), 3),
        (2**32, (5, 0), 3),
    ],
)
@pytest.mark.slow
def test_against_numpy(owner, modulus, shape, length, monkeypatch):
    monkeypatch.setattr(histogram, "_PAD_BYTES_AT_ONCE", 1000)
    rng = np.random.default_rng(0)
    keys, addends = rng.integers(length, size=shape[0]), rng.integers(-99, 99, (2, *shape))
    expected = np.zeros((length, *shape[1:]), int)
    np.add.at(expected, keys, addends.sum(axis=0))

    def program(s, own):
        weights = s.shares(own, modulus=modulus)
        return s.reveal(s.bincount(keys if s.me == owner else None, weights, length, owner=owner))

    runs = [
        run(as_protocol(program), alice=addends[0], bob=addends[1])
        for run in (mpc.run_local, mpc.simulate)
    ]
    assert all(np.array_equal(run["bob"], expected) for run in runs)
    assert len({(run.cost.bytes, run.cost.rounds) for run in runs}) == 1


@pytest.mark.counts
def test_bins_take_their_ots_once_and_fresh_pads_for_each_sum():
    keys = np.arange(30_000) % 7
    weights = [np.arange(60_000).reshape(-1, 2), np.zeros(30_000, int), np.zeros(30_000, int)]

    def program(s):
        bins = s.bins(keys if s.me == "bob" else None, 7, owner="bob")
        sums = [bins.sums(s.shares(each * (s.me == "alice"))) for each in weights]
        with pytest.raises(mpc.InputError, match="have 30,000 keys"):
            bins.sums([1, 2])
        return [s.reveal(each) for each in sums], [each.local for each in sums]

    run = mpc.run_local(as_protocol(program))
    (first, *zeros), shares = run["bob"]
    assert np.array_equal(first, [weights[0][key::7].sum(axis=0) for key in range(7)])
    assert not np.any(zeros)
    assert (shares[1] != shares[2]).all()
    assert run.cost.ots < 8 * 30_000


def test_weights_may_be_fractions_secret_or_public():
    def program(s):
        kinds = s.shares([0.25, 1, 2], scale=4), s.constant([1, 2, 3], mpc.UInt(2)), [1, 1, 1]
        return [s.reveal(s.bincount([1, 0, 1], each, 2, owner="bob")).tolist() for each in kinds]

    assert both(program) == [[2, 4.5], [2, 4], [1, 2]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [([0, 2], "below 2"), ([0], "needs 2 keys"), ([0, -1], "does not fit"), ([1, 1], "overflows")],
)
def test_mistakes(keys, message):
    def program(s):
        s.bincount(keys, s.shares([50, 50], modulus=256), 2, owner="bob")

    with pytest.raises(mpc.InputError, match=message):
        both(program, runner=mpc.simulate, options={"overflow": True})


def test_the_keys_change_no_message_size():
    def program(s, keys):
        s.bincount(keys, [1] * 50, 5, owner="bob")

    check_leaks(as_protocol(program), [{"bob": [0] * 50}, {"bob": [3, 4] * 25}], party="alice")


def owner_cannot_unmask(monkeypatch):
    """For a row of zeros, the owner's share must be uniform. So must the message plus all the pads
    that the owner can compute."""
    seen, pads_of = {}, histogram._pads

    def noted(end, *given):
        for rows, strip, pads in pads_of(end, *given):
            seen[hasattr(end, "delta")] = pads.copy()
            yield rows, strip, pads

    def program(s):
        return s.bincount(
            [2], s.shares(np.zeros((1, 4000), int), modulus=256), 4, owner="bob"
        ).local

    with monkeypatch.context() as patch:
        patch.setattr(histogram, "_pads", noted)
        share = mpc.run_local(as_protocol(program))["bob"][2]
    lacking = seen[True].sum(0, np.uint8) - seen[False].sum(0, np.uint8)
    return all(len(np.unique(each)) > 250 for each in (share, lacking))


def test_a_row_is_hidden_by_the_pad_that_the_owner_lacks(monkeypatch):
    assert owner_cannot_unmask(monkeypatch)
    receive = histogram.receive

    def chooses_nothing(receiver, *given):
        real = receiver.correlated
        receiver.correlated = lambda choices: real(0 * choices)
        return receive(receiver, *given)

    monkeypatch.setattr(histogram, "receive", chooses_nothing)
    assert not owner_cannot_unmask(monkeypatch)
