"""--report as a record: of real parties in processes, and checked by `mpc report`."""

import hashlib
import hmac
import json
import signal
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import click
import pytest
from click.testing import CliRunner

import mpc
import mpc.cli
from scripts import report as report_command
from tests.scripts import programs
from tests.scripts.operators import EXAMPLES, open_site, site_fixture  # noqa: F401
from tests.transport.support import reserved_ports

SECRET = "31415926535"
RICH = ["run", EXAMPLES / "millionaires.py"]


@pytest.fixture(autouse=True)
def _keep_this_process_as_it_is(monkeypatch):
    monkeypatch.setattr("mpc.cli.errors._treat_as_interrupts", lambda *_: None)
    monkeypatch.setattr("warnings.showwarning", None)


def read(site, name):
    return json.loads((site.folder / f"{name}.json").read_text())


def invoke(*words):
    return CliRunner().invoke(report_command.main, list(map(str, words)))


@pytest.fixture(scope="module")
def filed(tmp_path_factory):
    """A site after one run, with both parties' reports."""
    with open_site(tmp_path_factory.mktemp("filed")) as site:
        (site.folder / "wealth.in").write_text(SECRET)
        own = ["--input", "alice=@wealth.in", "-o", "result.txt", "--report", "alice.json"]
        bob = site.party("bob", *RICH, "--input", f"bob={SECRET}1", "--report", "bob.json")
        site.party("alice", *RICH, *own).ends(0)
        bob.ends(0)
        yield site


@pytest.fixture
def in_site(filed, monkeypatch):
    monkeypatch.chdir(filed.folder)
    return filed


def test_the_entries_of_a_finished_run(filed):
    alice, bob = read(filed, "alice"), read(filed, "bob")
    assert alice["run"] == bob["run"] and len(alice["run"]) == 32
    assert timedelta(0) <= datetime.now(UTC) - datetime.fromisoformat(alice["date"]) < timedelta(1)
    expected = {"format": 1, "version": version("twoparty"), "protocol": "alice_is_richer"}
    expected |= {"outcome": "finished", "failure": None, "options": {"--network": "wan"}}
    assert expected.items() <= alice.items() and (alice["me"], bob["me"]) == ("alice", "bob")
    assert alice["parties"] == {
        name: {"role": name, "public_key": filed.keys[name].public.hex()}
        for name in ("alice", "bob")
    }
    assert mpc.Cost().to_dict().keys() <= alice.keys() and alice["bytes"] == bob["bytes"] > 0
    assert alice["revealed"][-1]["step"] == "reveal"


def test_digests_are_keyed_and_no_private_value_is_there(filed):
    alice, bob, secret = read(filed, "alice"), read(filed, "bob"), filed.keys["alice"].secret
    key = hmac.digest(secret, b"twoparty report" + bytes.fromhex(alice["salt"]), "sha256")
    names = [[each["file"] for each in alice[kind]] for kind in ("inputs", "outputs")]
    assert sorted(names[0]) == ["millionaires.py", "parties.toml", "wealth.in"]
    assert names[1] == ["result.txt"] and alice["salt"] != bob["salt"]
    digests = {each["file"]: each["digest"] for each in alice["inputs"] + alice["outputs"]}
    for name in ("wealth.in", "result.txt"):
        assert digests[name] == hmac.digest(key, (filed.folder / name).read_bytes(), "sha256").hex()
    for private in (SECRET, hashlib.sha256(SECRET.encode()).hexdigest(), secret.hex(), key.hex()):
        assert private not in json.dumps([alice, bob])


def test_checking_files(in_site, tmp_path):
    (tmp_path / "renamed").write_text(SECRET)
    (tmp_path / "changed").write_text(f"{SECRET}\n")
    (tmp_path / "page").write_text(read(in_site, "alice")["explanation"], "utf-16", newline="\r\n")
    check = ["check", "alice.json", "--key", "alice.key"]
    result = invoke(*check, tmp_path / "renamed", "result.txt", tmp_path / "page")
    assert result.exit_code == 0 and [
        line.split("it is ")[1] for line in result.stdout.splitlines()
    ] == [
        "the input wealth.in.",
        "the output result.txt.",
        "the explanation of this run.",
    ]
    result = invoke(*check, "result.txt", tmp_path / "changed")
    assert result.exit_code == 2 and f"changed since: {tmp_path / 'changed'}." in result.stderr
    result = invoke("check", "alice.json", "wealth.in", "--key", "bob.key")
    assert result.exit_code == 2 and "not the key that alice used" in result.stderr


def test_showing_a_report(in_site):
    report, shown = read(in_site, "alice"), invoke("show", "alice.json").stdout
    assert report["run"] in shown and shown.endswith(report["explanation"])


def test_a_damaged_report_is_refused(in_site, tmp_path):
    whole, path = read(in_site, "alice"), tmp_path / "damaged.json"
    wrong = [{"salt": "xyz"}, {"inputs": [3]}, {"parties": []}, {"explanation": 1}, {"me": "eve"}]
    cases = [(json.dumps(whole | each), "damaged") for each in wrong]
    cases += [("[]", "damaged"), ("{", "damaged"), (json.dumps(whole | {"format": 2}), "Upgrade")]
    for text, message in [
        *cases,
        (json.dumps(mpc.Cost().to_dict()), "not a file that --report wrote"),
    ]:
        path.write_text(text)
        for words in (["show", path], ["check", path, "wealth.in", "--key", "alice.key"]):
            result = invoke(*words)
            assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (mpc.InputError(SECRET), "input"),
        (mpc.MismatchError(SECRET), "mismatch"),
        (mpc.PeerError(SECRET), "peer"),
        (mpc.ProtocolError(SECRET), "protocol"),
        (KeyboardInterrupt(SECRET), "interrupted"),
        (OSError(28, SECRET), "system"),
        (KeyError(SECRET), "other"),
        (SystemExit(SECRET), "other"),
    ],
)
def test_a_failure_is_filed_by_its_kind_alone(error, kind, tmp_path):
    @click.command(cls=mpc.cli.Command)
    @mpc.cli.party_options
    def fails(launcher):
        raise error

    assert CliRunner().invoke(fails, ["--report", str(tmp_path / "r.json")]).exit_code
    text = (tmp_path / "r.json").read_text()
    assert {"outcome": "failed", "failure": kind}.items() <= json.loads(text).items()
    assert SECRET not in text and f"failure: {kind})" in invoke("show", tmp_path / "r.json").stdout


@pytest.mark.slow
def test_both_parties_file_a_run_that_fails_midway(site):
    bob = site.party("bob", *RICH, "--input", "bob=1", "--report", "bob.json")
    site.party("alice", *RICH, "--input", f"alice=-{SECRET}", "--report", "alice.json").ends(2)
    bob.ends(3)
    alice, bob = read(site, "alice"), read(site, "bob")
    assert (alice["failure"], bob["failure"]) == ("input", "peer")
    assert alice["run"] == bob["run"] is not None and alice["explanation"]
    assert alice["revealed"] is None and SECRET not in json.dumps(alice)


@pytest.mark.slow
def test_an_interrupted_run_claims_no_older_output(site):
    (site.folder / "old.txt").write_text("from another run")
    run = site.start(
        "run", f"{programs.__file__}:until_told", "-o", "old.txt", "--report", "r.json"
    )
    run.says("runs as").signal(signal.SIGTERM)
    run.ends(130)
    report = read(site, "r")
    assert (report["failure"], report["outputs"]) == ("interrupted", [])
    assert report["inputs"] == [{"file": "programs.py", "digest": None}]


@pytest.mark.slow
def test_three_parties_share_the_identifier_and_file_their_own_pages(site):
    site.write_parties(matcher=f"127.0.0.1:{site.stack.enter_context(reserved_ports(2))}")
    fields = ["--field", "given:name", "--field", "surname:name"]
    lines = {me: [EXAMPLES / f"people-{me[0]}.csv", "--id", "id"] for me in ("alice", "bob")}
    lines = {me: ["link", "run", *own, *fields] for me, own in (lines | {"matcher": []}).items()}
    for party in [site.party(me, *lines[me], "--report", f"{me}.json") for me in lines]:
        party.ends(0)
    assert len({read(site, me)["run"] for me in lines}) == 1
    for me, words in lines.items():
        assert read(site, me)["explanation"] == site.party(me, *words, "--explain").ends(0).out


@pytest.mark.slow
def test_a_report_never_replaces_the_program(site):
    (site.folder / "own.py").write_text("not even Python")
    site.start("run", "own.py:total", "--report", "own.py").ends(2, "would replace a file")
    assert (site.folder / "own.py").read_text() == "not even Python"


@pytest.mark.slow
def test_a_command_can_read_its_report_as_soon_as_the_run_returns(tmp_path):
    @click.command(cls=mpc.cli.Command)
    @click.option("--out", type=click.Path(path_type=type(tmp_path)))
    @mpc.cli.party_options
    def command(launcher, out):
        launcher.run(programs.total, lambda: ({}, {}))
        out.write_text(str(json.loads((tmp_path / "r.json").read_text())["bytes"]))

    words = ["--report", str(tmp_path / "r.json"), "--out", str(tmp_path / "bytes.txt")]
    assert CliRunner().invoke(command, words).exit_code == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["bytes"] == int((tmp_path / "bytes.txt").read_text())
    assert [each["file"] for each in report["outputs"]] == ["bytes.txt"]
