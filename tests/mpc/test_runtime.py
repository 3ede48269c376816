"""Sessions, runners, the cost report, and simulation."""

import dataclasses
import itertools
import multiprocessing
import os
import threading

import numpy as np
import pytest

import mpc
from mpc import kernel
from tests.support import as_protocol, both


@mpc.protocol("alice", "bob")
def cheapest(s, costs, *, bits=32):
    a, b = s.inputs(costs, mpc.UInt(bits))
    return s.reveal((a + b).argmin())


@mpc.protocol("alice", "bob")
def everything(s, own, *, kernels=None):
    """Uses every kind of step."""
    with s.section("garbled"):
        a, b = s.inputs(own, mpc.Int(12))
        with s.section("inner"):
            product = a * b
    with s.section("shared"):
        x, y = a.to_shares(), s.shares(own, bits=14)
        results = [product, x * y, x @ y, (x * b).argmax(), mpc.lookup(np.arange(999) ** 2, a)]
    if s.me == "bob":
        s.send_ot([[1, 2], [3, 4]])
    chosen = s.exchange(s.receive_ot([1, 0]) if s.me == "alice" else None)
    return s.reveal(results), s.reveal(a[0], to="bob"), chosen


ALICE, BOB = np.arange(300) % 37, np.arange(300) % 11 - 5


def check_everything(run):
    total = ALICE + BOB
    expected = (ALICE * BOB, ALICE * total, ALICE @ total, (ALICE * BOB).argmax(), ALICE**2)
    np.testing.assert_equal(run["alice"], (expected, None, None))
    np.testing.assert_equal(run["bob"], (expected, 0, [2, 3]))


@pytest.mark.parametrize("processes", [False, True])
@pytest.mark.slow
def test_the_first_example(processes):
    run = mpc.run_local(
        cheapest, alice=[3, 1], bob=[2, 3], public={"bits": 16}, processes=processes
    )
    assert (run["alice"], run["bob"], run.cost.and_gates) == (1, 1, 2 * 15 + 16)
    assert run.cost.ots == 128 + 32
    assert run.cost.seconds > 0
    assert not multiprocessing.active_children()


def test_a_simulation_has_the_results_and_the_counts_of_a_real_run():
    runs = [runner(everything, alice=ALICE, bob=BOB) for runner in (mpc.run_local, mpc.simulate)]
    runs.append(mpc.simulate(everything, alice=ALICE // 9, bob=BOB, options={"overflow": True}))
    for run in runs[:2]:
        check_everything(run)
    counts = {(r.cost.bytes, r.cost.rounds, r.cost.and_gates, r.cost.ots) for r in runs}
    assert len(counts) == 1
    assert min(*counts) > 0


@pytest.mark.parametrize("names", [*itertools.permutations(kernel.available(), 2)], ids="-".join)
@pytest.mark.slow
def test_parties_on_different_kernels_finish_together(names, monkeypatch):
    by_thread, used = dict(zip(("alice", "bob"), names, strict=True)), set()

    def current():
        used.add(name := by_thread[threading.current_thread().name])
        return kernel.available()[name]

    monkeypatch.setattr(kernel, "current", current)
    monkeypatch.setattr(kernel, "note_if_slow", lambda: None)
    check_everything(mpc.run_local(everything, alice=ALICE, bob=BOB))
    assert used == set(names)


@pytest.mark.counts
def test_the_report_has_sections_and_every_opening():
    cost = mpc.simulate(everything, alice=ALICE, bob=BOB).cost
    garbled, inner, shared = cost.sections.values()
    assert list(cost.sections) == ["garbled", "garbled/inner", "shared"]
    assert inner.and_gates == garbled.and_gates == 300 * 133
    assert (inner.bytes, inner.ots, inner.rounds) == (32 * inner.and_gates, 0, 1)
    assert garbled.and_gates + shared.and_gates == cost.and_gates
    assert garbled.bytes + shared.bytes < cost.bytes
    opened = [(each.step, each.to, each.what, each.values) for each in cost.revealed]
    assert ("reveal", ("bob",), "Int(12)", 1) in opened
    assert ("reveal", ("alice", "bob"), "Int(12)", 300) in opened
    assert ("ot", ("alice",), "1 of 2", 2) in opened
    assert {each.step for each in cost.revealed} == {"shape", "reveal", "ot", "message"}
    assert all(each.where.startswith("test_runtime.py, line ") for each in cost.revealed)
    assert "garbled/inner" in str(cost)


def test_three_parties_compute_in_pairs():
    @mpc.protocol("alice", "bob", "carol")
    def relay(s, own):
        if s.me == "carol":
            return s.receive("alice"), s.exchange("thanks", "bob")
        pair = s.between("bob", "alice")
        bob, alice = pair.inputs(own, mpc.Int(8))
        gap = pair.reveal(bob - alice)
        return s.send({"gap": gap}, "carol") if s.me == "alice" else s.exchange(pair.peer, "carol")

    run = mpc.run_local(relay, alice=3, bob=10)
    assert run.results == {"alice": None, "bob": "thanks", "carol": ({"gap": 7}, "alice")}
    assert run.cost.and_gates == 7


def test_a_protocol_calls_another_and_reports_progress():
    seen = []

    def outer(s, own):
        s.progress("halfway", 1, 2)
        return cheapest(s, own, bits=4)

    assert both(outer, [1, 0], [1, 0], options={"progress": lambda *step: seen.append(step)}) == 1
    assert seen == [("halfway", 1, 2)] * 2


def test_public_parameters_of_any_plain_kind():
    @dataclasses.dataclass
    class Plan:
        steps: tuple

    def program(s, *, plan):
        return len(plan.steps)

    plan = Plan((mpc.Fixed(8, 2), np.eye(2), {3, 1}, range(2), {"a": np.int8(1)}, None, 2**99))
    assert both(program, public={"plan": plan}, runner=mpc.simulate) == 7
    with pytest.raises(mpc.InputError, match="'plan' holds a builtin_function"):
        both(program, public={"plan": os.getpid})


def test_the_same_seed_gives_the_same_uniform_values():
    a, b = mpc.Random(b"seed"), mpc.Random(b"seed")
    values = a.integers(5, (100, 500))
    assert np.array_equal(values, b.integers(5, (100, 500)))
    assert abs(np.bincount(values.ravel()) - 10_000).max() < 500
    assert sorted(order := a.permutation(50).tolist()) == list(range(50)) != order
    assert bytes(mpc.Random().bytes(20)) != bytes(mpc.Random().bytes(20))


OVERFLOWS = {
    "+": lambda a, x: a + 100,
    "-": lambda a, x: -100 - a,
    "*": lambda a, x: a * a,
    "<<": lambda a, x: a << 1,
    "negate": lambda a, x: -(a * 0 - 127 - 1),
    "astype": lambda a, x: a.astype(mpc.UInt(6)),
    "/": lambda a, x: a.astype(mpc.Fixed(12, 4)) / 0.5,
    "narrow": lambda a, x: x.narrow(7),
    "to_secret": lambda a, x: x.to_secret(mpc.Int(7)),
    "sum": lambda a, x: mpc.stack([x] * 6).sum(),
    "@": lambda a, x: x[None] @ x[None],
    "* ": lambda a, x: x * a,
    "+ ": lambda a, x: mpc.fuse(lambda b: b + 100)(a),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_a_simulation_points_at_the_line_that_overflowed(name):
    def program(s, own):
        a = s.input(own, mpc.Int(8), owner="alice")
        OVERFLOWS[name](a, a.to_shares(2**10))

    both(program, 100, runner=mpc.simulate)
    if name != "negate":
        both(program, 3, runner=mpc.simulate, options={"overflow": True})
    with pytest.raises(mpc.InputError) as caught:
        both(program, 100, runner=mpc.simulate, options={"overflow": True})
    line = OVERFLOWS[name].__code__.co_firstlineno
    assert f"test_runtime.py, line {line}: the result of `{name.strip()}`" in str(caught.value)


def test_the_fixture_runs_a_protocol(run_mpc):
    assert run_mpc(as_protocol(lambda s, own: s.exchange(own)), alice=1, bob=2)["alice"] == 2
