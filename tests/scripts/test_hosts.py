"""Each party on a host of its own."""

import pytest

from tests.scripts.hosts import hosts_fixture, in_turn, ipv4, ipv6  # noqa: F401
from tests.scripts.operators import SHORT, TENNIS_TREE, site_fixture  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("listener", "host", "order"),
    [
        ("alice", ipv4("alice"), ["alice", "bob"]),
        ("alice", f"[{ipv6('alice')}]", ["bob", "alice"]),
        ("bob", "bob.test", ["alice", "bob"]),
    ],
)
def test_id3_when_only_one_party_accepts_connections(site, hosts, listener, host, order):
    site.write_tennis_schema()
    site.write_parties(**{"alice": None, listener: f"{host}:7700"})
    for me in order:
        hosts.firewall(me, "7700" if me == listener else None)
    for party in in_turn(order, lambda me: site.train(me, prefix=hosts.on(me))).values():
        assert party.ends(0).out == TENNIS_TREE


def check(site, hosts, me, *words):
    return site.party(me, "check", *words, prefix=hosts.on(me))


def assert_both_get_through(site, hosts):
    alice, bob = check(site, hosts, "alice"), check(site, hosts, "bob")
    assert alice.ends(0).out.startswith("bob: OK") and bob.ends(0).out.startswith("alice: OK")


@pytest.mark.parametrize("lacks", [f"{ipv4('bob')}/24", f"{ipv6('bob')}/64"])
def test_a_name_of_both_families_is_reached_from_a_host_with_one(site, hosts, lacks):
    hosts.ip("bob", f"address del {lacks} dev eth0")
    site.write_parties(alice="alice.test:7700")
    assert_both_get_through(site, hosts)


def test_a_link_local_address(site, hosts):
    site.write_parties(alice="[fe80::1%eth0]:7700")
    assert_both_get_through(site, hosts)


def test_an_address_of_another_machine_needs_bind(site, hosts):
    site.write_parties(alice="matcher.test:7700")
    check(site, hosts, "alice").ends(3, "it is not an address of this machine", "bind =")
    path = site.folder / site.write_parties(alice=f"{ipv4('alice')}:7700")
    path.write_text(path.read_text().replace("[bob]", 'bind = "[::]:7700"\n[bob]'))
    assert_both_get_through(site, hosts)


def test_check_tells_a_silent_firewall_from_a_closed_port_and_an_unknown_name(site, hosts):
    hosts.firewall("alice", "7701")
    checks = {}
    for number, (address, cause) in enumerate(
        {
            f"{ipv4('alice')}:7700": "does not answer at all. A firewall may be dropping",
            f"{ipv4('alice')}:7701": "is closed",
            "nowhere.test:7700": "The name nowhere.test is unknown",
        }.items()
    ):
        file = site.write_parties(f"{number}.toml", alice=address)
        checks[cause] = check(site, hosts, "bob", "--parties", file, "--timeout", SHORT)
    for cause, process in checks.items():
        assert [each for each in checks if each in process.ends(3).err] == [cause]


def test_a_name_that_means_loopback_on_its_own_host_is_pointed_out(site, hosts):
    hosts.write_names("127.0.1.1 alice.test\n")
    site.write_parties(alice="alice.test:7700")
    check(site, hosts, "alice", "--timeout", 0.1).ends(3, "alice.test means 127.0.1.1", "bind =")


def test_a_cable_pulled_in_a_run_ends_both_parties(site, hosts):
    site.write_parties(alice="alice.test:7700")
    words = ("--timeout", SHORT, "--set", "megabytes=20", "-o", "out.json")
    site.start_together()
    parties = {
        me: site.run(me, "until_told", *words, prefix=hosts.on(me)) for me in ("alice", "bob")
    }
    parties["bob"].says("bob runs")
    hosts.ip("switch", "link set bob nomaster")
    parties["alice"].ends(3, "bob", "network")
    parties["bob"].ends(3, "alice", "network")
    assert site.outputs() == []
