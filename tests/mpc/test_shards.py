"""`s.map`: results, costs, declarations and the leak check."""

import dataclasses
import functools
import os
from pathlib import Path

import numpy as np
import pytest

import mpc
from mpc.testing import Leak, check_leaks, record_views

A, B = np.arange(-6, 6), np.arange(12) * 3 % 7


@dataclasses.dataclass
class Part:
    secret: mpc.Secret
    shares: mpc.Shares
    own: np.ndarray


def larger_and_product(s, part):
    with s.section("inside"):
        other = s.input(part.own, mpc.Int(16), owner="bob", shape=part.secret.shape)
        return {"larger": mpc.maximum(part.secret, other), "product": part.shares * part.shares}


@mpc.protocol("alice", "bob")
def in_shards(s, own, *, most=4):
    x, total = s.input(own, mpc.Int(16), owner="alice", shape=12), s.shares(own)
    with s.section("outside"):
        shards = [Part(x[r], total[r], own[r]) for r in mpc.shards(12, most)]
        parts = s.map(larger_and_product, shards)
    larger, product = (mpc.concatenate([part[name] for part in parts]) for name in parts[0])
    return [each.tolist() for each in s.reveal((larger + x, product))]


EXPECTED = [(np.maximum(A, B) + A).tolist(), ((A + B) ** 2).tolist()]


def counts(cost):
    works = [cost, *cost.sections.values()]
    return [(work.bytes, work.rounds, work.and_gates, work.ots) for work in works]


def simulated(body, **options):
    protocol = mpc.protocol("alice", "bob", declares=options.pop("declares", None))(body)
    return mpc.simulate(protocol, timeout=20, options=options)


@pytest.mark.parametrize("rows", [0, 1, 7, 8, 9, 100])
def test_rows_are_cut_into_the_fewest_even_shards(rows):
    parts = [list(range(rows))[each] for each in mpc.shards(rows, 8)]
    assert [row for part in parts for row in part] == list(range(rows))
    assert len(parts) == max(1, -(-rows // 8))
    assert max(map(len, parts)) <= min(8, min(map(len, parts)) + 1)


def test_values_go_into_shards_and_come_out():
    run = mpc.simulate(in_shards, alice=A, bob=B)
    assert run["alice"] == run["bob"] == EXPECTED
    inside, outside = run.cost.sections["outside/inside"], run.cost.sections["outside"]
    assert 0 < inside.bytes < outside.bytes < run.cost.bytes
    assert inside.and_gates == outside.and_gates > 0


@pytest.mark.slow
@pytest.mark.parametrize("network", ["lan", "wan"])
def test_results_and_counts_are_the_same_for_any_workers_and_in_the_clear(network):
    runs = [
        start(in_shards, alice=A, bob=B, options={"workers": workers, "network": network})
        for start, workers in [(mpc.simulate, 1), (mpc.run_local, 1), (mpc.run_local, 2)]
    ]
    assert all(run["alice"] == run["bob"] == EXPECTED for run in runs)
    assert counts(runs[0].cost) == counts(runs[1].cost) == counts(runs[2].cost)


def test_a_single_shard_costs_nothing():
    def square(s, own):
        return s.reveal(s.shares(own) * s.shares(own))

    direct = simulated(lambda s: square(s, 3))
    mapped = simulated(lambda s: s.map(square, [3])[0])
    assert mapped["bob"] == 36
    assert counts(mapped.cost) == counts(direct.cost)
    assert simulated(lambda s: s.map(square, []))["bob"] == []


def test_steps_may_be_closures_and_nest_and_keep_invalid_elements():
    def body(s):
        x = s.inputs([6, 7, 8], mpc.Fixed(16, 4))[0] / s.inputs([2, 0, 4], mpc.Fixed(16, 4))[1]

        def step(_, i):  # the outer session stands for the shard's own
            return s.map(functools.partial(lambda k, s, j: x[j] + k, i), range(3))

        return [s.reveal(mpc.stack(row)) for row in s.map(step, iter([10, 20]))]

    np.testing.assert_array_equal(simulated(body)["alice"], [[13, np.nan, 12], [23, np.nan, 22]])


def opens(s, value):
    return s.reveal(s.shares([value, value])).tolist()


def test_a_declaration_holds_inside_shards_and_over_all_of_them():
    def body(s):
        with s.section("totals"):
            return s.map(opens, [1, 2, 3])

    def run(**learns):
        declared = mpc.Learns(["alice", "bob"], "totals", **learns)
        return simulated(body, declares=mpc.Declaration("", [declared]))

    allowed = run(by="reveal in totals", most=6)
    assert allowed["bob"] == [[2, 2], [4, 4], [6, 6]]
    [opening] = allowed.cost.revealed
    assert (opening.section, opening.times, opening.values) == ("totals", 3, 6)
    for refused in [{"by": "reveal in other"}, {"most": 5}]:
        with pytest.raises(mpc.ProtocolError, match="than its declaration"):
            run(**refused)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "step",
    [
        lambda s, _: s.noised(s.shares(1), 1.0),
        lambda s, _: s.laplace(1.0),
        lambda s, _: s.reveal(s.random(mpc.Bit), random=True),
        lambda s, _: s.exchange(1, random=True),
        lambda s, _: s.align([1, 2]),
        lambda s, _: s.reveal(s.random(mpc.Bit) | True),
    ],
)
def test_a_step_shows_nothing_that_would_differ_in_a_second_attempt(step, count):
    with pytest.raises(mpc.InputError, match="second sample"):
        simulated(lambda s: s.map(step, range(count)))


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda s: s.map(opens, range(2 + (s.me == "bob"))), mpc.MismatchError, "shards here"),
        (lambda s: s.map(lambda s, i: 1 // i, [1, 0]), mpc.ProtocolError, "ZeroDivisionError"),
        (lambda s: s.map(lambda s, _: s.receive(), [1, 2]), mpc.MismatchError, "wait for each"),
        (lambda s: s.map(opens, [(i for i in "a"), 1]), mpc.InputError, "cannot be copied"),
        (lambda s: s.map(opens, [s.laplace(1.0), 1]), mpc.InputError, "Noise cannot"),
        (lambda s: s.map(opens, [s.number_rows(1, owner="bob"), 1]), mpc.InputError, "numbers"),
        (lambda s: s.map([1], opens), mpc.InputError, "a function and a list"),
    ],
)
def test_mistakes_are_named(body, error, message):
    with pytest.raises(error, match=message):
        simulated(body)


def test_a_private_operand_or_another_order_of_results_is_noticed():
    def scaled(s):
        x = s.constant(1, mpc.Int(8))
        return s.map(lambda s, k: x * k, [2, 3 + (s.me == "bob")])

    def swapped(s):
        parts = s.map(lambda s, k: s.shares(k), [1, 2])
        return s.reveal(parts[s.me == "bob"])

    for body in (scaled, swapped):
        with pytest.raises(mpc.MismatchError, match="other values"):
            simulated(body)


@mpc.protocol("alice", "bob")
def compares(s, own, *, tells=False):
    def step(s, value):
        a, b = s.inputs(value, mpc.Int(8), shape=())
        if tells:
            s.reveal(b)
        return a < b

    return s.reveal(mpc.stack(s.map(step, own)).any())


@pytest.mark.slow
def test_the_leak_check_sees_into_shards():
    cases = [{"alice": [1, 1], "bob": [2, 0]}, {"alice": [1, 1], "bob": [2, 3]}]
    check_leaks(compares, cases, party="alice")
    with pytest.raises(Leak, match="revealed value is 0 in case 0, and 3"):
        check_leaks(compares, cases, party="alice", public={"tells": True})


@pytest.mark.slow
def test_shards_with_equal_inputs_share_no_message():
    view = record_views(compares, alice=[1, 1], bob=[2, 2])["bob"]
    digests = [event.digest for event in view if event.size >= 16]
    assert len(set(digests)) == len(digests) > 10


def dies_once(s, shard):
    folder, number, deaths = shard
    a, b = s.inputs(number, mpc.Int(8), shape=())
    Path(folder, f"{s.me}-{number}-{os.urandom(8).hex()}").touch()
    s.reveal(a == b)  # by now both have left their mark
    if (s.me, number) == ("bob", 1) and len(list(Path(folder).glob("bob-1-*"))) <= deaths:
        os._exit(9)
    return a + b


@mpc.protocol("alice", "bob")
def loses_a_worker(s, folder, *, deaths):
    parts = s.map(dies_once, [(folder, number, deaths) for number in range(3)])
    return s.reveal(mpc.stack(parts)).tolist()


@pytest.mark.slow
def test_a_worker_that_dies_costs_its_shard_only(tmp_path):
    def run(deaths):
        folder = tmp_path / str(deaths)
        folder.mkdir()
        given = {"public": {"deaths": deaths}, "options": {"workers": 2}}
        return mpc.simulate(loses_a_worker, alice=folder, bob=folder, **given)

    once, never = run(1), run(0)
    assert once["alice"] == once["bob"] == [0, 2, 4]
    assert counts(once.cost) == counts(never.cost)
    attempts = sorted(path.name[:-17] for path in (tmp_path / "1").iterdir())
    assert attempts == [f"{me}-{number}" for me in ("alice", "bob") for number in (0, 1, 1, 2)]
    with pytest.raises(mpc.PeerError, match="lost its worker 4 times"):
        run(9)


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2", True, 10**6])
def test_the_number_of_workers_is_checked(workers):
    with pytest.raises(mpc.InputError, match="whole number from 1"):
        mpc.run_local(in_shards, options={"workers": workers})
