"""`mpc check` on loopback. A silent firewall is among the tests with hosts."""

import signal

import pytest

from tests.scripts.operators import SHORT, site_fixture  # noqa: F401

pytestmark = pytest.mark.slow


def test_three_parties_each_reach_both_others(site):
    site.write_parties(matcher=f"127.0.0.1:{site.reserve_port()}")
    checks = {me: site.party(me, "check") for me in ("matcher", "bob", "alice")}
    for me, check in checks.items():
        peers = [line.partition(": OK")[0] for line in check.ends(0).out.splitlines()]
        assert peers == sorted(set(checks) - {me})
    assert f"reached at 127.0.0.1:{site.port + 1}" in checks["matcher"].out


def test_a_good_link_is_reported_beside_a_closed_port(site):
    closed = f"127.0.0.1:{site.reserve_port()}"
    site.write_parties(matcher=closed)
    alice = site.party("alice", "check", "--peer", "bob")
    site.wait_for_alice()
    bob = site.party("bob", "check", "--timeout", SHORT)
    assert bob.ends(3, "matcher did not appear", f"{closed} is closed").out.startswith("alice: OK")
    assert alice.ends(0).out.startswith("bob: OK")


def test_a_wrong_key_is_named_on_both_sides(site):
    alice = site.party("alice", "check", "--parties", site.with_strangers_key_for("bob"))
    site.party("bob", "check").ends(3, "alice refused this party's key")
    alice.says(f"had the key {site.keys['bob'].public.hex()}, which is not bob's")
    alice.signal(signal.SIGINT)
    assert alice.ends(130).out == ""


def test_a_peer_that_already_runs_the_protocol_is_told_so(site):
    alice, bob = site.run("alice", "total"), site.party("bob", "check")
    bob.ends(2, "alice runs 'total'")
    alice.ends(2, "bob runs 'mpc check'")


def test_faulty_files_and_names_need_no_peer(site):
    site.party("alice", "check", "--peer", "carol").ends(2, "parties.toml has no [carol]")
    site.party("alice", "check", "--peer", "alice").ends(2, "no party but alice")
    site.party("alice", "check", "--key", "parties.toml").ends(2, "is not a key file")
