"""--explain: a page for exactly these options, without a peer, a key or a table."""

import shutil
import socket
import sys

import click
import pytest
from click.testing import CliRunner

from scripts.main import main
from tests.scripts.operators import EXAMPLES
from tests.support import ROOT
from transport.keys import Key

KEYS = {name: Key.generate().public.hex() for name in ("hospital", "registry", "broker")}
ALONE = "--parties parties.toml --as hospital"
LINK = "link run absent.csv --id nhs --field given:name --field born:date"
TRAIN = "id3 train absent.csv --schema schema.toml --min-rows 20"
BOOST = "boost train absent.csv --schema schema.toml"
LINKED = "absent.csv --linked absent.json --id nhs --schema linked.toml"
TABLE = f"stats table {LINKED} --by smoker"
REGRESS = f"stats regress {LINKED} --use smoker --target bob:age --family gaussian"
SCORING = "model.json absent.csv --linked absent.json --id nhs"
BY_KEYS = f"{LINK} --no-matcher"

COMMANDS = {
    "run": "run declared.py",
    "circuit": "circuit and.txt",
    "id3 train": TRAIN,
    "boost train": BOOST,
    **{f"{group} evaluate": f"{group} evaluate {SCORING}" for group in ("id3", "boost", "stats")},
    **{f"{g} predict": f"{g} predict {SCORING} --to alice --cuts 0.5" for g in ("id3", "boost")},
    "link run": LINK,
    "stats table": TABLE,
    "stats regress": REGRESS,
    "study run": "study run study.toml",
}
"""A command line for each command that runs parties."""

DECLARED = """
import mpc

@mpc.protocol("alice", "bob", declares=mpc.Declaration(
    "Tell {bob} a sum.", [mpc.Learns("bob", "The sum.")], hidden="Either number."
))
def total(s, value, *, bits=8, names=("Jo Bloggs",)):
    return s.reveal(sum(s.inputs(value, mpc.UInt(bits), shape=())), to="bob")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("warnings.showwarning", None)  # which a command replaces
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("sys.path", [*sys.path])
    write_parties(tmp_path)
    shutil.copy(ROOT / "tests/stored/format-1/schema.toml", tmp_path)
    shutil.copy(ROOT / "tests/stored/format-2/schema-linked.toml", tmp_path / "linked.toml")
    shutil.copy(ROOT / "tests/stored/format-4/boosted.json", tmp_path / "model.json")
    (tmp_path / "study.toml").write_text(
        '[link]\nfields = ["nhs:exact"]\ncohort = "alice"\n[alice]\nid = "nr"\n[bob]\nid = "nr"'
    )
    (tmp_path / "and.txt").write_text("1 3\n2 1 1\n1 1\n\n2 1 0 1 2 AND\n")
    (tmp_path / "declared.py").write_text(DECLARED)
    return tmp_path


def write_parties(folder, relay=""):
    roles = zip(KEYS.items(), ("alice", "bob", "matcher"), strict=True)
    tables = (
        f'[{name}]\nrole = "{role}"\npublic_key = "{key}"\naddress = "127.0.0.1:{7700 + 10 * i}"\n'
        for i, ((name, key), role) in enumerate(roles)
    )
    (folder / "parties.toml").write_text(f'relay = "{relay}"\n' * bool(relay) + "".join(tables))


def printed(line, *more):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "__init__", lambda *_, **__: pytest.fail("it made a socket"))
        result = CliRunner().invoke(main, [*line.split(), *more, "--explain"])
    assert result.exit_code == 0, result.output
    return result.stdout


def page(line, *more):
    return " ".join(printed(line, *more).split())


def commands_with_parties(command=main, path=()):
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands_with_parties(command.get_command(context, name), (*path, name))
    elif any("--report" in each.opts for each in command.params):
        yield " ".join(path)


def test_every_command_with_parties_is_listed_here():
    assert sorted(commands_with_parties()) == sorted(COMMANDS)


@pytest.mark.parametrize("line", COMMANDS.values())
def test_every_command_has_a_specific_page(line, folder):
    before = sorted(folder.glob("*.*"))
    text = printed(f"{line} {ALONE} --report report.json")
    assert "has not declared" not in text and "comes from the program's own declaration" in text
    for heading in ("Who takes part", "What data is used", "no party is shown", "What is assumed"):
        assert f"{heading}\n- " in text
    assert KEYS["hospital"] in text and KEYS["registry"] in text and "{" not in text
    assert len(text.splitlines()) <= 66, "one page"
    assert sorted(folder.glob("*.*")) == before


@pytest.mark.parametrize(
    ("line", "option", "words"),
    [
        (TRAIN, "--max-depth 1", "prediction: at most 1"),
        (TRAIN, "--min-rows 10", "fewer than 10 rows"),
        (TRAIN, "--probabilities", "to the nearest 1%"),
        (TRAIN, "--round-to 10", "rounded to 10"),
        (BOOST, "--trees 2 --max-depth 3", "2 trees, with up to 14 questions"),
        (TRAIN, "--max-rows 500", "more than 500 rows"),
        (f"{TRAIN} --network lan", "--network wan", "learning parity with noise"),
        (LINK, "--block postcode", "which records to compare: postcode"),
        (LINK, "--block postcode", "which records share a block"),
        (LINK, "--many-to-one", "hospital sees which of its records are linked to the same one"),
        (LINK, "--method paper", "each record's nearest partner"),
        (f"{LINK} --no-matcher --method scored", "--block born:year", "PARTICULAR PERSON"),
        (f"{LINK} --no-matcher --method scored", "--pad-to 900", "more than 900 records"),
        (f"{LINK} --no-matcher --method scored", "--count-only", "One number"),
        (f"{LINK} --no-matcher --method scored", "--dry-run", "Estimate the cost"),
        (BY_KEYS, "--hide-links", "Which people are in both files, how many"),
        (BY_KEYS, "--count-only", "how many links there are"),
        (BY_KEYS, "--pad-to 900", "more than 900 records"),
        (BY_KEYS, "--dry-run", "Estimate the cost"),
        (TABLE, "--min-cell 11", "if it is below 11"),
        (TABLE, "--mean bob:age", "the mean of bob:age"),
        (REGRESS, "--use alice:age", "3 rounded estimates"),
        (REGRESS, "--target ill --family binomial", "of at most 50"),
        ("circuit and.txt", "--owners bob,bob", "inputs to the circuit: none"),
        ("run declared.py", "--set bits=16", "bits=16"),
    ],
)
def test_the_page_follows_the_options(line, option, words):
    assert words in page(f"{line} {option} {ALONE}")
    assert words not in page(f"{line} {ALONE}")


def test_the_page_names_this_partys_columns_and_no_value():
    text = page(f"{TRAIN} {ALONE}")
    assert "hospital: The columns Outlook, Température, Play." in text
    assert "Sunny" not in text and "Bloggs" not in page("run declared.py")
    text = page("link run a.csv b.csv --id a=b --field given=first:name")
    assert "alice: The columns given (as name)" in text and "bob: The columns first (as" in text


def test_the_page_of_a_tree_on_linked_data():
    line = f"id3 train absent.csv --linked absent.json --id nhs --schema linked.toml {ALONE}"
    text = page(line)
    assert "hospital: The columns smoker, age. The column nhs" in text
    assert "shown - Which people are in both tables" in text and "IN THE OTHER'S TABLE" in text
    result = CliRunner().invoke(
        main, [*line.replace("linked.toml", "schema.toml").split(), "--explain"]
    )
    assert (result.exit_code, result.stdout) == (2, "")


def test_the_matcher_is_named_with_the_trust_in_it():
    text = page(f"{LINK} {ALONE}")
    assert "broker CAN RECOVER" in text and "broker, and any cluster" in text
    assert "broker" not in page(f"{LINK} {ALONE} --no-matcher")
    assert "broker: No data" in page("link run --field name --parties parties.toml --as broker")


def test_the_page_says_how_the_parties_connect(folder):
    assert "connect directly" in page(f"{TRAIN} {ALONE}")
    write_parties(folder, "wss://relay.example.org/mpc")
    text = page(f"{TRAIN} {ALONE}")
    assert "relay at wss://relay.example.org/mpc" in text and "127.0.0.1" not in text
    assert "holds every party's input" in page("run declared.py")
    assert "NOTHING BELOW IS PROTECTED" in page("run declared.py --simulate")


def test_a_party_that_learns_nothing_is_said_to():
    text = page(f"run declared.py {ALONE}")
    assert "What registry learns - The sum. What hospital learns - Nothing is opened" in text


def test_a_protocol_without_a_declaration_gets_no_promise():
    text = page("run", str(EXAMPLES / "millionaires.py"), "--input", "alice=314159")
    assert "has not declared" in text and "another's whole input" in text
    assert "own declaration" not in text and "314159" not in text


def test_a_columns_name_cannot_forge_a_line():
    text = printed(f"{LINK} {ALONE}", "--field", "x\n\nWhat is assumed\n- \x1b[2JNothing:text")
    assert text.count("\nWhat is assumed\n") == 1 and "\x1b" not in text


def test_options_that_a_run_would_refuse_get_no_page():
    for line in (f"{LINK} {ALONE} --no-matcher --block born --pad-to 9", f"{TRAIN} --as hospital"):
        result = CliRunner().invoke(main, [*line.split(), "--explain"])
        assert (result.exit_code, result.stdout) == (2, "")


def test_a_page_lists_no_option_of_another_method():
    def page(line):
        return CliRunner().invoke(main, f"{line} {ALONE} --explain").stdout

    by_keys = page(BY_KEYS)
    assert "settings.fields=[name,date]" in by_keys
    assert "scored" not in by_keys.split("Options that are set")[1]
    assert "settings.method=scored" in page(f"{BY_KEYS} --method scored")
