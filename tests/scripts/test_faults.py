"""A seeded campaign: one fault at a random byte of a run between two real processes.

TWOPARTY_FAULTS=200 runs that many seeds, and TWOPARTY_FAULTS=50:100 a slice. TWOPARTY_RESUMES does
the same for the runs that are resumed. With `-rP`, pytest shows a line for each run.
"""

import functools
import os
import random
import re
import shutil
import signal
import socket
import time

import pytest

from tests.scripts.operators import SHORT, open_site, site_fixture  # noqa: F401
from tests.scripts.works import WORKS, results, words_of, write_inputs
from tests.transport.relay import Relay
from tests.transport.relayed.support import no_proxy_fixture, parties_file  # noqa: F401
from transport.relay import server

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("TWOPARTY_FAULTS", "8").split(":")))
RESUMED = range(*map(int, os.environ.get("TWOPARTY_RESUMES", "12").split(":")))
FAULTS = ["kill", "cut", "corrupt", "stop", "stall"]
BOTH = ("alice", "bob")
CLEAR = re.compile(
    r"Error: \w+: (The connection to \w+ was lost|\w+ has been silent|\w+ did not appear"
    # ZeroMQ does not authenticate a frame's flags, so the frame numbers catch a flipped one.
    r"|A frame from \w+ was lost|\w+ sent a malformed frame|\w+ lost another party, or its link"
    r"|.*\brelay\b)"
)


def start(site, work, is_relayed, middle, timeout, options=()):
    """Both parties. Bob dials through `middle`, or else both do, to reach `mpc relay`'s server."""
    files = {"alice": "parties.toml", "bob": "parties.toml"}
    if is_relayed:
        url, keys = f"ws://127.0.0.1:{middle.port}/", {me: site.keys[me] for me in BOTH}
        (site.folder / "parties.toml").write_text(parties_file(url, keys))
        names = {key.public: me for me, key in keys.items()}
        listener = socket.create_server(("127.0.0.1", site.port))
        site.stack.enter_context(server.Relay(url, names, [listener], None))
    else:
        files["bob"] = site.write_parties("middle.toml", alice=f"127.0.0.1:{middle.port}")
    site.start_together()
    return {
        me: site.party(me, *words_of(work, me), "--parties", file, "--timeout", timeout, *options)
        for me, file in files.items()
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("inputs"))
    return folder


@pytest.fixture(scope="module")
def without_a_fault(inputs, tmp_path_factory):
    """The bytes that a run puts on the wire, and its results."""

    @functools.cache
    def run(work, is_relayed):
        folder = shutil.copytree(inputs, tmp_path_factory.mktemp("clean"), dirs_exist_ok=True)
        with open_site(folder) as site, Relay(site.port) as middle:
            for party in start(site, work, is_relayed, middle, 60).values():
                party.ends(0)
        return len(middle.recorded), results(folder, work, BOTH)

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_ends_with_the_right_result_or_a_clear_error(site, inputs, without_a_fault, seed):
    rng = random.Random(seed)
    fault, work = FAULTS[seed % len(FAULTS)], list(WORKS)[seed % len(WORKS)]
    victim, is_relayed = rng.choice(BOTH), rng.random() < 0.5
    length, right = without_a_fault(work, is_relayed)
    shutil.copytree(inputs, site.folder, dirs_exist_ok=True)
    # The first and last bytes open and close the link, and a uniform choice would never hit them.
    low, high = rng.choice([(0, 1500), (length - 500, length), (0, length), (0, length)])
    point, struck_at, parties = rng.randrange(low, high), [], {}

    def strike(chunk, place):
        struck_at.append(time.monotonic())
        if fault == "corrupt":
            chunk[place] ^= 1 << rng.randrange(8)
        elif fault in ("kill", "stop"):
            parties[victim].signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        else:
            getattr(middle, fault)()

    with Relay(site.port, point, strike) as middle:
        parties.update(start(site, work, is_relayed, middle, SHORT))
        others = [me for me in parties if me != victim or fault not in ("kill", "stop")]
        statuses = {me: parties[me].wait() for me in others}
        took = max(parties[me].ended_at for me in others) - struck_at[0] if struck_at else 0
        parties[victim].signal(signal.SIGCONT)
        statuses[victim] = parties[victim].wait()

    finished = [me for me in BOTH if statuses[me] == 0]
    # Heartbeats make runs differ by some bytes, so one can end just before its point.
    assert struck_at or (point >= length - 500 and len(finished) == 2), parties["bob"].err
    assert len(finished) == 2 or not (is_relayed and fault == "cut"), parties["bob"].err
    for me, status in statuses.items():
        if status and (me, fault, status) != (victim, "kill", -signal.SIGKILL):
            assert status == 3 and CLEAR.search(parties[me].err), parties[me].err
    # A party can be killed between writing its output and ending. Links are written before the
    # parties disconnect, so any fault can come after that.
    may_be_written = [me for me in BOTH if statuses[me] < 0 or "links" in work]
    whole = [
        me
        for me in BOTH
        if me in finished or (me in may_be_written and f"{me}.out" in site.outputs())
    ]
    assert site.outputs() == [f"{me}.out" for me in whole]
    found = results(site.folder, work, whole)
    assert found == {name: right[name] for name in found}
    print(
        f"seed {seed}: {fault if struck_at else 'missed'} in {work}{' by relay' * is_relayed} at "
        f"{point} of {length}; statuses {statuses['alice']} {statuses['bob']} after {took:.2f} s"
    )


@pytest.mark.parametrize("seed", RESUMED)
def test_after_a_kill_or_a_cut_the_same_command_ends_right(site, inputs, without_a_fault, seed):
    rng = random.Random(seed)
    work = list(WORKS)[seed % 30] if seed % 30 < len(WORKS) else "shards"
    victim, (length, right) = rng.choice([*BOTH, "link"]), without_a_fault(work, False)
    options = ["--resume", "kept", "--workers", rng.choice([1, 1, 2])]
    shutil.copytree(inputs, site.folder, dirs_exist_ok=True)
    point, parties = rng.randrange(rng.choice([0, 0, 0, length - 1500]), length), {}

    def strike(*_):
        middle.cut() if victim == "link" else parties[victim].signal(signal.SIGKILL)

    with Relay(site.port, point, strike) as middle:
        parties.update(start(site, work, False, middle, SHORT, options))
        first = {me: party.wait() for me, party in parties.items()}
    # One whose last message may be lost has its outputs, and is told that the other may need it.
    unsettled = [me for me in BOTH if "both must run again" in parties[me].err]
    again = [me for me in BOTH if first[me] or (me in unsettled and any(first.values()))]
    assert again or point >= length - 1500
    for out in (site.folder / f"{me}.out" for me in again if me in unsettled):
        out.rename(out.with_suffix(".first"))
    if len(again) == 2:
        site.start_together()
    for party in [
        site.party(me, *words_of(work, me), "--timeout", SHORT, *options) for me in again
    ]:
        party.ends(0)
        assert "other inputs than before" not in party.err
    assert results(site.folder, work, BOTH) == right
    if len(again) == 2 or not (again or unsettled):
        # One that ends alone cannot know that the other has its outputs.
        assert not [path for path in (site.folder / "kept").rglob("*") if path.is_file()]
    print(f"seed {seed}: {victim} in {work} at {point} of {length}; {again} ran again")
