"""`mpc id3 train` in real processes, when things go wrong."""

import contextlib
import json
import os
import random
import signal
from pathlib import Path

import pytest

from protocols.trees.tree import Tree
from tests.scripts.operators import EXAMPLES, TENNIS_SCHEMA, TENNIS_TREE, site_fixture  # noqa: F401
from tests.transport.support import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def schema(site):
    site.write_tennis_schema()


def test_both_parties_get_the_tree(site):
    bob = site.train("bob")
    site.train("alice", "-o", "tree.json", "--report", "cost.json").ends(0)
    assert bob.ends(0).out == TENNIS_TREE
    assert Tree.load(site.folder / "tree.json").text() + "\n" == TENNIS_TREE
    assert json.loads((site.folder / "cost.json").read_text())["bytes"] > 0
    assert site.outputs() == ["cost.json", "tree.json"]


def test_a_different_option_is_named_on_both_sides(site):
    alice = site.train("alice", "--max-depth", 5, "-o", "a.json")
    bob = site.train("bob", "--max-depth", 4, "-o", "b.json")
    alice.ends(2, "bob runs id3.train with max_depth=4, and alice with max_depth=5")
    bob.ends(2, "alice runs id3.train with max_depth=5, and bob with max_depth=4")
    assert site.outputs() == []


def test_a_different_schema_is_named_on_both_sides_and_shown_on_neither(site):
    text = (site.folder / TENNIS_SCHEMA).read_text()
    (site.folder / "other.toml").write_text(text.replace('"Rain"', '"Rain", "Snow"'))
    for party in [site.train("alice"), site.train("bob", "--schema", "other.toml")]:
        assert party.ends(2, "id3.train with another value of schema than").out == ""
        assert "Snow" not in party.err and "Outlook" not in party.err


def test_a_value_outside_the_schema_is_located_and_kept_from_the_peer(site):
    rows = (EXAMPLES / "tennis-bob.csv").read_text().replace("Rain", "Foggy", 1)
    (site.folder / "clinic.csv").write_text(rows)
    alice = site.train("alice", "-o", "a.json")
    site.wait_for_alice()
    site.train("bob", "-o", "b.json", table="clinic.csv").ends(
        2, "clinic.csv, line 4", 'Outlook is "Foggy"'
    )
    assert alice.ends(3).err.splitlines()[-1] == (
        "Error: alice: bob stopped with an error of its own. Its operator has the details."
    )
    assert site.outputs() == []


def test_more_rows_than_the_bound(site):
    header, *rows = (EXAMPLES / "tennis-bob.csv").read_text().splitlines(keepends=True)
    (site.folder / "big.csv").write_text("".join([header, *rows, *rows]))
    alice = site.train("alice", "--max-rows", 10)
    site.wait_for_alice()
    bob = site.train("bob", "--max-rows", 10, table="big.csv")
    bob.ends(2, "big.csv has more than 10 rows", "--max-rows")
    assert "rows" not in alice.ends(3, "bob stopped with an error of its own").err


@pytest.fixture
def local_run(site):
    """A long local run in progress, and the processes of its parties."""
    if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        pytest.skip("this system does not list a process's children")
    draw = random.Random(1)
    rows = [list("abcdefghijkl"), *(draw.choices("xyz", k=12) for _ in range(2000))]
    (site.folder / "noise.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    words = ["noise.csv", "noise.csv", "--target", "a", "--xlnx", "taylor", "-o", "tree.json"]
    run = site.start("id3", "train", *words)
    parent = Path(f"/proc/{run.pid}/task/{run.pid}")

    parties = set()

    def have_sockets():
        with contextlib.suppress(OSError):  # a thread may end while it is looked at
            for pid in (parent / "children").read_text().split():
                if any("ZMQ" in f.read_text() for f in Path("/proc", pid).glob("task/*/comm")):
                    parties.add(int(pid))
        return len(parties) == 2

    wait_until(have_sockets, "both parties to open their sockets")
    return run, sorted(parties)


def test_ctrl_c_in_a_local_run(site, local_run):
    run, _ = local_run
    run.signal(signal.SIGINT)
    run.ends(130, "Interrupted")
    assert site.outputs() == []


def test_the_parties_of_a_local_run_end_with_their_killed_parent(site, local_run):
    run, _ = local_run
    os.kill(run.pid, signal.SIGKILL)
    run.ends(-signal.SIGKILL)
    assert site.outputs() == []


@pytest.mark.parametrize("victim", [0, 1])
def test_a_local_run_loses_a_party(site, local_run, victim):
    run, pids = local_run
    os.kill(pids[victim], signal.SIGKILL)
    run.ends(3, "process ended with status -9")
    assert site.outputs() == []
