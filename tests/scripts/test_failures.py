"""A party whose peer, network or operator lets it down says so, and leaves nothing behind."""

import json
import os
import re
import signal
import socket

import pytest

from tests.scripts.operators import PROGRAMS, SHORT, site_fixture  # noqa: F401
from tests.transport.support import PATIENCE, wait_until

pytestmark = pytest.mark.slow

ROLES = [("alice", "bob"), ("bob", "alice")]
REPORTS = ["alice-cost.json", "bob-cost.json"]


def both_running(site, *words):
    """Both parties in the middle of a run, which ends once go.in exists."""
    site.start_together()
    parties = {
        me: site.run(me, "until_told", "-o", f"{me}.json", "--report", f"{me}-cost.json", *words)
        for me in ("alice", "bob")
    }
    return {me: party.says(f"{me} runs") for me, party in parties.items()}


@pytest.mark.parametrize(("victim", "other"), ROLES)
def test_a_killed_peer_is_noticed_long_before_the_timeout(site, victim, other):
    parties = both_running(site, "--timeout", 10 * PATIENCE)
    parties[victim].signal(signal.SIGKILL)
    parties[other].ends(3, f"The connection to {victim} was lost: its process was killed")
    assert site.outputs() == [f"{other}-cost.json"]


@pytest.mark.parametrize(("victim", "other", "megabytes"), [(*ROLES[0], 0), (*ROLES[1], 40)])
def test_a_stopped_peer_is_noticed_and_fails_when_it_wakes(site, victim, other, megabytes):
    parties = both_running(site, "--timeout", SHORT, "--set", f"megabytes={megabytes}")
    parties[victim].signal(signal.SIGSTOP)
    parties[other].ends(3, victim, "its process", "Start the run again")
    if not megabytes:
        assert f"{victim} has been silent for {SHORT} s" in parties[other].err
    parties[victim].signal(signal.SIGCONT)
    parties[victim].ends(3, other)
    assert site.outputs() == REPORTS


@pytest.mark.parametrize(("me", "cause"), [("alice", "Nobody dialled"), ("bob", "is closed")])
def test_a_peer_that_never_comes(site, me, cause):
    party = site.run(me, "total", "--timeout", 1, "-o", "out.json")
    party.ends(3, "did not appear within 1 s", cause, f"127.0.0.1:{site.port}")
    assert site.outputs() == []


def test_a_port_in_use(site):
    taken = site.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    address = "{}:{}".format(*taken.getsockname())
    site.write_parties(alice=address)
    site.run("alice", "total").ends(3, f"Cannot listen on {address}: the port is in use")


def test_a_key_file_of_another_party(site):
    site.run("alice", "total", "--key", "bob.key").ends(2, "The key file is not alice's")


def test_wrong_keys_and_strays_are_turned_away_before_and_during_a_run(site):
    def intrude():
        with socket.create_connection(("127.0.0.1", site.port)) as browser:
            browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
        site.stack.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        own = ("--parties", site.with_strangers_key_for("bob"), "--key", "stranger.key")
        impostor = site.run("bob", "until_told", *own)
        misled = site.run("bob", "until_told", "--parties", site.with_strangers_key_for("alice"))
        impostor.ends(3, "alice refused this party's key")
        misled.ends(3, "does not hold the key that the parties file gives for alice")

    alice = site.run("alice", "until_told")
    site.wait_for_alice()
    intrude()
    alice.says("Still waiting for bob")
    bob = site.run("bob", "until_told").says("bob runs")
    intrude()
    (site.folder / "go.in").touch()
    assert json.loads(alice.ends(0).out) == {"alice": "done"}
    assert json.loads(bob.ends(0).out) == {"bob": "done"}


@pytest.mark.parametrize(
    ("victim", "other", "name"),
    [(*ROLES[0], "SIGINT"), (*ROLES[1], "SIGTERM"), (*ROLES[0], "SIGHUP")],
)
def test_an_interrupted_party_tells_its_peer_and_keeps_the_old_output(site, victim, other, name):
    (site.folder / f"{victim}.json").write_text("old")
    parties = both_running(site, "--set", "megabytes=1")
    parties[victim].signal(getattr(signal, name))
    parties[victim].ends(130, "Interrupted")
    parties[other].ends(3, f"{victim} was interrupted by its operator")
    assert site.outputs() == sorted([f"{victim}.json", *REPORTS])
    assert (site.folder / f"{victim}.json").read_text() == "old"


def test_ctrl_c_while_waiting_for_the_peer(site):
    alice = site.run("alice", "total")
    site.wait_for_alice()
    alice.signal(signal.SIGINT)
    alice.ends(130, "Interrupted")


def test_an_exception_in_a_protocol_names_its_line_and_tells_the_peer_nothing(site):
    alice, bob = site.run("alice", "faulty", "--input", 'alice="Foggy"'), site.run("bob", "faulty")
    alice.ends(2, "alice: KeyError: 'Foggy'", f"at {PROGRAMS}, line ")
    assert "Foggy" not in bob.ends(3, "alice stopped with an error of its own").err


def test_a_party_that_computes_alone_past_the_timeout_is_not_taken_for_dead(site):
    """TWOPARTY_ALONE sets the seconds."""
    seconds = int(os.environ.get("TWOPARTY_ALONE", SHORT + 2))
    site.start_together()
    alice = site.run("alice", "alone", "--timeout", SHORT)
    bob = site.run("bob", "alone", "--timeout", SHORT, "--input", f"bob={seconds}")
    assert bob.wait(seconds + PATIENCE) == 0, bob.err
    assert json.loads(alice.ends(0).out) == {"alice": "bob"}


def local_run(site):
    """A local run in progress, and the process of each party."""
    run = site.start("run", f"{PROGRAMS}:until_told", "-o", "out.json", "--timeout", SHORT)
    run.says("alice runs").says("bob runs")
    return run, {me: int(pid) for me, pid in re.findall(r"(\w+) runs as process (\d+)", run.err)}


def test_ctrl_c_in_a_local_run(site):
    run, _ = local_run(site)
    run.signal(signal.SIGINT)
    assert run.ends(130).err.splitlines()[2:] == ["Interrupted. No file was left half written."]
    assert site.outputs() == []


def test_ctrl_c_while_a_local_run_starts_its_parties(site):
    listing = f"/proc/{os.getpid()}/task/{os.getpid()}/children"
    if not os.path.exists(listing):
        pytest.skip("this system does not list a process's children")
    run = site.start("run", f"{PROGRAMS}:until_told")

    def has_a_party():
        with open(listing.replace(str(os.getpid()), str(run.pid))) as children:
            return len(children.read().split()) > 1  # the first is Python's resource tracker

    wait_until(has_a_party, "a party to start")
    run.signal(signal.SIGINT)
    run.ends(130, "Interrupted")


def test_the_parties_of_a_local_run_end_with_their_killed_parent(site):
    run, _ = local_run(site)
    os.kill(run.pid, signal.SIGKILL)
    run.ends(-signal.SIGKILL)
    assert site.outputs() == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("SIGKILL", "bob's process ended with status -9"), ("SIGSTOP", "bob has been silent")],
)
def test_a_local_run_loses_a_party(site, name, message):
    run, pids = local_run(site)
    os.kill(pids["bob"], getattr(signal, name))
    run.ends(3, message)
    assert site.outputs() == []
