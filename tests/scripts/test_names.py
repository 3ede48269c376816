"""Parties with names of their own, which say their roles in the parties file."""

import json
import re
import threading

import pytest

import mpc
from mpc.files.parties import load_parties
from tests.scripts.operators import EXAMPLES, TENNIS_TREE, site_fixture  # noqa: F401
from tests.transport.relayed.support import no_proxy_fixture  # noqa: F401
from transport.parties import find_routes

# Their order in the alphabet is not that of their roles.
NAMES = {"alice": "registry", "bob": "hospital", "matcher": "broker"}


def name_parties(site, names=NAMES, file="parties.toml", top=""):
    """Give the site's alice, bob and matcher these names."""
    site.write_parties(file, matcher=f"127.0.0.1:{site.reserve_port()}")
    text = (site.folder / file).read_text()
    text = re.sub(r"\[(\w+)\]", lambda m: f'[{names[m[1]]}]\nrole = "{m[1].title()}"', text)
    (site.folder / file).write_text(top + text)
    return site.folder / file


def start(site, role, *words):
    return site.start(
        *words, "--as", NAMES[role], "--key", f"{role}.key", "--parties", "parties.toml"
    )


def run_both(site, program, files=("parties.toml",) * 2, names=NAMES):
    outcomes = {}

    def run(role, file):
        paths = {"parties": site.folder / file, "key": site.folder / f"{role}.key"}
        try:
            protocol = mpc.protocol("alice", "bob")(program)
            outcomes[role] = mpc.run_party(protocol, me=names[role], timeout=60, **paths)
        except mpc.Error as error:
            outcomes[role] = str(error)

    (bob := threading.Thread(target=run, args=("bob", files[1]))).start()
    run("alice", files[0])
    bob.join()
    return outcomes["alice"], outcomes["bob"]


@pytest.mark.parametrize("names", [NAMES, {**NAMES, "alice": "bob", "bob": "alice"}])
def test_a_program_sees_roles_and_its_report_names(site, names):
    def program(s):
        return s.exchange(s.me), s.names[s.peer]

    name_parties(site, names)
    alice, _ = run_both(site, program, names=names)
    assert alice[names["alice"]] == alice["alice"] == ("bob", names["bob"])
    assert [opening.to for opening in alice.cost.revealed] == [(names["bob"],), (names["alice"],)]


def fails(s):
    return s.exchange(1 // (s.me == "alice"))


def waits(s):
    return s.receive()


def branches(s):
    return s.exchange(None) if s.me == "alice" else s.inputs(1, mpc.UInt(8))


def complains(s):
    raise mpc.PeerError.malformed(s.peer, "number")


@pytest.mark.parametrize("program", [fails, waits, branches, complains])
def test_errors_use_the_names(site, program):
    name_parties(site)
    registry, hospital = run_both(site, program)
    assert registry.startswith("registry: ") and "hospital" in registry
    assert hospital.startswith("hospital: ")
    assert not re.search("alice|bob", re.sub("`.*?`", "", registry + hospital))  # but for steps


def test_copies_may_differ_in_names_but_not_in_roles(site):
    text = name_parties(site).read_text()
    (site.folder / "other.toml").write_text(text.replace("registry", "them"))
    runs = run_both(site, lambda s: s.exchange(s.names[s.peer]), ("parties.toml", "other.toml"))
    assert [runs[0]["registry"], runs[1]["hospital"]] == ["them", "hospital"]
    swapped = re.sub("Alice|Bob", lambda m: "Bob" if m[0] == "Alice" else "Alice", text)
    (site.folder / "other.toml").write_text(swapped)
    registry, _ = run_both(site, waits, ("parties.toml", "other.toml"))
    assert "hospital does not take the role bob" in registry


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('role = "Bob"', "", 'no party with role = "bob"'),
        ("Matcher", "bob", "hospital and broker have the same role, bob"),
        ('"Bob"', "2", "role must be a party of the protocol"),
    ],
)
def test_faulty_roles(site, old, new, message):
    path = name_parties(site)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mpc.InputError, match=message):
        find_routes(load_parties(path), ["alice", "bob"], "alice", site.keys["alice"])


@pytest.mark.slow
@pytest.mark.parametrize("has_relay", [False, True])
def test_the_commands_take_and_show_the_names(site, has_relay):
    address = f"127.0.0.1:{site.reserve_port()}"
    name_parties(site, top=f'relay = "ws://{address}"\n' * has_relay)
    if has_relay:
        site.start("relay", "--parties", "parties.toml", "--bind", address).says("registry")

    def run(*roles, **words):
        parties = [start(site, role, *words.get(role, roles)) for role in words or NAMES]
        for party in parties:
            assert not re.search("alice|bob", party.ends(0).out + party.err)
        return [party.out for party in parties]

    assert re.findall(r"(\w+): OK", run("check")[0]) == ["hospital", "broker"]

    site.write_tennis_schema()
    train = ["id3", "train", "--schema", "schema.toml", "--min-rows", "1", "--report"]
    tables = {me: [*train, f"{me}.json", EXAMPLES / f"tennis-{me}.csv"] for me in ("alice", "bob")}
    assert run(**tables) == [TENNIS_TREE] * 2
    report = json.loads((site.folder / "bob.json").read_text())
    assert {name for each in report["revealed"] for name in each["to"]} == {"registry", "hospital"}

    rich = ["run", EXAMPLES / "millionaires.py", "--input"]
    printed = run(alice=[*rich, "registry=5"], bob=[*rich, "bob=3"])
    assert [list(json.loads(each)) for each in printed] == [["registry"], ["hospital"]]

    (site.folder / "and.in").write_text("1 3\n2 1 1\n1 1\n\n2 1 0 1 2 AND\n")
    gate = ["circuit", "and.in", "--owners", "hospital,registry", "--input"]
    assert run(alice=[*gate, "registry=1"], bob=[*gate, "hospital=1"]) == ["1\n"] * 2

    fields = ["--id", "id", "--field", "given:name", "--field", "surname:name"]
    link = {me: ["link", "run", EXAMPLES / f"people-{me[0]}.csv", *fields] for me in tables}
    for links in (
        run(**link, matcher=["link", "run", "--field", "name", "--field", "name"]),
        run(**{me: [*words, "--no-matcher"] for me, words in link.items()}),
    ):
        assert links[0].count("\n") == links[1].count("\n") > 10


@pytest.mark.slow
def test_names_without_roles_are_explained(site):
    path = name_parties(site)
    path.write_text(re.sub("role.*", "", path.read_text()))
    start(site, "alice", "run", EXAMPLES / "millionaires.py").ends(2, 'as in role = "alice"')
    start(site, "alice", "check", "--timeout", 0.1).ends(3, "need the roles alice and bob")
