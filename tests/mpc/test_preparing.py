"""A protocol's `prepares`, which runs before its party connects."""

import socket
import time

import pytest

import mpc
from tests.scripts.operators import site_fixture  # noqa: F401
from tests.transport.support import PATIENCE


def count(rows, me, *, values, pause):
    time.sleep(pause * (me == "bob"))
    if unknown := set(rows) - set(values):
        raise mpc.InputError(f"{me} has {unknown}.")
    return [rows.count(value) for value in values]


@mpc.protocol("alice", "bob", prepares=count)
def pooled(s, counts, *, values="ab", pause=0):
    return s.reveal(s.shares(counts)).tolist()


@pytest.mark.parametrize("processes", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_protocol_gets_the_prepared_input(processes):
    run = mpc.run_local(pooled, alice="abb", bob="b", processes=processes)
    assert run["alice"] == [1, 3]


def test_inside_another_protocol_it_is_prepared_once():
    @mpc.protocol("alice", "bob")
    def late(s, rows):
        return pooled(s, counts=rows, values="ba")

    @mpc.protocol("alice", "bob", prepares=lambda rows, me: pooled.prepare(rows, me, values="ba"))
    def early(s, prepared):
        return pooled(s, prepared, values="ba")

    for outer in (late, early):
        assert mpc.simulate(outer, alice="abb", bob="b")["bob"] == [3, 1]


def test_an_input_prepared_for_another_protocol_is_refused():
    other = mpc.protocol("alice", "bob", name="other")(lambda s, rows: rows)
    with pytest.raises(mpc.InputError, match="prepared for pooled, not other"):
        mpc.simulate(other, alice=pooled.prepare("a", "alice"))


def test_a_bad_input_names_its_party():
    with pytest.raises(mpc.InputError, match="bob has") as caught:
        mpc.run_local(pooled, alice="a", bob="z")
    assert caught.value.party == "bob"


@pytest.mark.slow
def test_no_time_out_runs_while_a_local_party_prepares():
    assert mpc.simulate(pooled, alice="a", bob="b", public={"pause": 3}, timeout=2)["bob"] == [1, 1]


@pytest.mark.slow
def test_a_party_does_not_listen_while_it_prepares(site):
    def is_listening(_, me):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", site.port)) == 0

    @mpc.protocol("alice", "bob", name="network", prepares=is_listening)
    def probing(s, was_listening):
        return was_listening

    bob = site.run("bob", "network")
    files = {"parties": site.folder / "parties.toml", "key": site.folder / "alice.key"}
    assert mpc.run_party(probing, me="alice", timeout=PATIENCE, **files)["alice"] is False
    bob.ends(0)


@pytest.mark.slow
def test_a_peer_that_waits_is_told_of_a_bad_input(site):
    alice = site.run("alice", "network")
    site.wait_for_alice()
    files = {"parties": site.folder / "parties.toml", "key": site.folder / "bob.key"}
    with pytest.raises(mpc.InputError, match="bob has"):
        mpc.run_party(pooled, "z", me="bob", timeout=PATIENCE, **files)
    alice.ends(3, "bob")
