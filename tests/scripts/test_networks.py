"""`--network` is a public parameter, whose default with a parties file is wan."""

import pytest

import mpc
from tests.scripts import programs
from tests.scripts.operators import site_fixture  # noqa: F401
from tests.transport.support import PATIENCE

pytestmark = pytest.mark.slow


def test_the_default_with_a_parties_file_is_wan(site):
    alice = site.run("alice", "network")
    files = {"parties": site.folder / "parties.toml", "key": site.folder / "bob.key"}
    assert mpc.run_party(programs.network, me="bob", timeout=PATIENCE, **files)["bob"] == "wan"
    assert "wan" in alice.ends(0).out


def test_different_networks_are_named_on_both_sides(site):
    alice, bob = site.run("alice", "network", "--network", "lan"), site.run("bob", "network")
    alice.ends(2, "bob runs network with --network='wan', and alice with --network='lan'")
    bob.ends(2, "alice runs network with --network='lan', and bob with --network='wan'")
