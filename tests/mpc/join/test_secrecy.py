"""What each step of a join shows. Every check also fails once its mask is taken away."""

import collections
import threading

import numpy as np
import pytest

import mpc
from mpc.join import circuit_psi, oprf, store
from mpc.ot.softspoken import Streams
from mpc.runtime import alignment
from mpc.sharing import equality
from mpc.testing import Leak, check_leaks, record_views
from tests.support import as_protocol

masked_or_not = pytest.mark.parametrize("is_masked", [True, False])


class NotRandom:
    def bytes(self, count):
        return np.zeros(count, np.uint8)

    def permutation(self, count):
        return np.arange(count)


def is_uniform(values, bound=256):
    """By χ², which a uniform sample fails less than once in 10⁸."""
    counts = np.bincount(np.ravel(values), minlength=bound)
    statistic = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    return statistic < bound + 9 * bound**0.5 + 36


def calls(monkeypatch, module, name):
    """The arguments and results of a function, by the thread of the party that called it."""
    seen, function = collections.defaultdict(list), getattr(module, name)

    def spy(*arguments):
        result = function(*arguments)
        seen[threading.get_ident()].append((*arguments, result))
        return result

    monkeypatch.setattr(module, name, spy)
    return seen


def join_all_zeros(runner=mpc.simulate):
    """Every key is in common, and every value is 0. Each party gives the id of its thread."""

    def program(s):
        s.join(range(600), np.zeros((600, 2), int), mpc.UInt(64), owner="bob")
        return threading.get_ident()

    return runner(as_protocol(program))


def ots_of(s):
    backend = s._pair().context.backend
    backend.channel.step = "test"
    return backend._ots


def test_the_receiver_of_the_prf_gets_the_value_of_its_own_word_and_bin_alone():
    codes, bins = np.zeros((200, oprf.CODE_SIZE), np.uint8), np.arange(200)[:, None]
    flipped = np.packbits(np.eye(200, 8 * oprf.CODE_SIZE, dtype=np.uint8), axis=1)

    def program(s):
        if s.me == "alice":
            return [oprf.receive(ots_of(s).sender, codes, bytes(16), 16) for _ in range(2)]
        first, second = (oprf.Sender(ots_of(s).receiver, 200, bytes(16)) for _ in range(2))
        deltas = [first._delta, second._delta, ots_of(s).sender.delta]
        assert len({bytes(d) for delta in deltas for d in delta.view("V16")}) == 13
        return [first.evaluate(bins, words, 16)[:, 0] for words in (codes, ~flipped, ~codes)]

    run = mpc.run_local(as_protocol(program))
    assert np.array_equal(run["alice"][0], run["bob"][0])
    assert len(np.unique(np.concatenate([*run["alice"], run["bob"][2]]), axis=0)) == 600
    assert not (run["bob"][1] == run["alice"][0]).all(axis=1).any()


@masked_or_not
def test_the_sender_of_the_prf_sees_noise(is_masked, monkeypatch):
    class Bare(Streams):
        def extend(self, delta, rows, keys):
            super().extend(delta, rows, keys)
            return rows

    if not is_masked:
        monkeypatch.setattr(oprf, "Streams", Bare)
    seen = calls(monkeypatch, oprf, "_extend")

    def program(s):
        if s.me == "bob":
            oprf.Sender(ots_of(s).receiver, 400, bytes(16))
            return seen[threading.get_ident()][0][2]
        oprf.receive(ots_of(s).sender, np.zeros((400, oprf.CODE_SIZE), np.uint8), bytes(16), 1)

    assert is_uniform(mpc.simulate(as_protocol(program))["bob"]) == is_masked


@masked_or_not
def test_the_store_is_noise(is_masked, monkeypatch):
    if not is_masked:
        monkeypatch.setattr(store, "Random", NotRandom)
    seen = calls(monkeypatch, store, "decode")
    [(cells, _, _)] = seen[join_all_zeros()["alice"]]
    assert is_uniform(cells) == is_masked


@masked_or_not
def test_what_the_seeker_decodes_is_noise_even_where_it_matches(is_masked, monkeypatch):
    if not is_masked:
        monkeypatch.setattr(circuit_psi, "Random", NotRandom)
    seen = calls(monkeypatch, circuit_psi, "_results")
    [(_, _, entries, order, _)] = seen[join_all_zeros()["alice"]]
    tags, values = np.hsplit(entries[order], [8])
    assert is_uniform(tags) == is_uniform(values) == is_masked


@masked_or_not
def test_equality_is_right_and_each_fetched_bit_is_noise(is_masked, monkeypatch):
    if not is_masked:
        monkeypatch.setattr(equality, "Random", NotRandom)
    seen = calls(monkeypatch, equality, "fetch")
    words = np.random.default_rng(0).integers(0, 256, (1000, 8), np.uint8)
    others = words ^ np.packbits(np.eye(1000, 64, dtype=np.uint8), axis=1)
    program = as_protocol(lambda s, own: equality.equal(ots_of(s), own))
    run = mpc.simulate(program, alice=words, bob=others)
    assert (run["alice"] ^ run["bob"]).tolist() == [0] * 64 + [1] * 936
    fetched = [call[-1] for party in seen.values() for call in party]
    assert [is_uniform(bits, 2) for bits in fetched] == [is_masked] * 3


def test_the_shares_of_the_results_are_noise():
    def program(s):
        results = s.join([7] * 500, [0] * 500, mpc.UInt(16), owner="bob", skip_repeats=True)
        results += s.join([7] * (500 if s.me == "alice" else 1), [0], mpc.UInt(16), owner="bob")
        return [s._pair().context.backend.xor_shares(each._data) for each in results]

    run = mpc.run_local(as_protocol(program))
    for mine, theirs in zip(run["alice"], run["bob"], strict=True):
        assert is_uniform(mine, 2) and is_uniform(theirs, 2) and not is_uniform(mine ^ theirs, 2)


OWN = list(range(40))
OTHERS = {
    "nobody": list(range(100, 140)),
    "half": list(range(20, 60)),
    "everybody": OWN[::-1],
    "one key": [3] * 40,
    "no keys": [None] * 40,
    "long texts": [-1, *("x" * 50 * i for i in range(39))],
}


@mpc.protocol("alice", "bob")
def join_and_align(s, keys, *, counts_distinct: bool = False):
    keys = list(dict.fromkeys(keys)) if counts_distinct else keys
    distinct = [None if key in keys[:at] else key for at, key in enumerate(keys)]
    s.join(distinct if s.me == "bob" else keys, range(len(keys)), mpc.UInt(6), owner="bob")
    s.align(keys)


def messages(alice, bob):
    view = record_views(join_and_align, alice=alice, bob=bob)["bob"]
    return [(event.kind, event.step, event.size) for event in view]


def test_messages_do_not_depend_on_the_overlap_or_on_repeats():
    first = messages(OWN, OTHERS["nobody"])
    assert len(first) > 30 and first == messages([3, 4] * 20, OWN)


@pytest.mark.slow
@pytest.mark.parametrize("own", [OWN, [3], []], ids=len)
def test_nor_do_they_at_unequal_sizes_or_with_missing_keys(own):
    for view in (lambda keys: messages(own, keys)), (lambda keys: messages(keys, own)):
        first, *others = map(view, OTHERS.values())
        assert others == [first] * len(others)


@pytest.mark.slow
@pytest.mark.parametrize(("party", "peer"), [("alice", "bob"), ("bob", "alice")])
def test_the_leak_check_passes(party, peer):
    cases = [{party: OWN, peer: OTHERS[name]} for name in ("everybody", "no keys")]
    check_leaks(join_and_align, cases, party=party)
    with pytest.raises(Leak):
        check_leaks(join_and_align, cases, party=party, public={"counts_distinct": True})


@pytest.mark.slow
def test_two_runs_differ_in_every_payload():
    views = [record_views(join_and_align, alice=OWN, bob=OWN)["bob"] for _ in range(2)]
    first, second = ({event.digest for event in view if event.size > 8} for view in views)
    assert len(first) > 30 and not first & second


@masked_or_not
def test_slots_are_uniform_whoever_is_in_common(is_masked, monkeypatch):
    if not is_masked:
        monkeypatch.setattr(alignment, "Coins", NotRandom)

    def program(s):
        return [s.align(np.arange(1000) + gap * (s.me == "bob")).slots for gap in (0, 500, 1000)]

    run = mpc.simulate(as_protocol(program))
    for slots in run["alice"] + run["bob"]:
        assert [is_uniform(half // 200, 10) for half in np.split(slots, 2)] == [is_masked] * 2


@pytest.mark.slow
@pytest.mark.parametrize("found", [[0, 0], [1, 0], [1, 1]])
def test_every_pair_of_slots_is_as_likely_as_any_other(found):
    def program(s):
        for _ in range(1200):
            numbering = s.number_rows(2, owner="bob")
            numbers = s.input(numbering.numbers, numbering.type, owner="bob", shape=2)
            yield numbering.align(s.constant(found, mpc.Bit), numbers).slots

    run = mpc.simulate(as_protocol(lambda s: np.array(list(program(s)))))
    assert ((run["alice"] == run["bob"]) == found).all()
    for slots in run["alice"], run["bob"]:
        first, second = slots.T
        assert is_uniform(3 * first + second - (second > first), 12)
