"""Files that were made with one release keep working in every later one."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import mpc
from mpc.files.parties import load_key, load_parties
from protocols.alignment import AlignedIds
from protocols.id3 import Schema, Tree
from protocols.release import People
from protocols.schema import Column
from protocols.study import load_study
from protocols.trees import load_model
from scripts import report
from tests.support import ROOT
from transport.parties import Address, find_routes

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def key_file(tmp_path):
    """A private copy, since git does not keep a file's mode."""
    path = Path(shutil.copy(STORED / "format-1/alice-key.toml", tmp_path))
    path.chmod(0o600)
    return path


def test_a_stored_key_and_parties_file(key_file):
    """The keys are the published ones of RFC 7748, section 6.1."""
    key = load_key(key_file)
    assert key.public.hex().startswith("8520f0098930a754")
    [route] = find_routes(
        load_parties(STORED / "format-1/parties.toml"), ["alice", "bob"], "alice", key
    )
    assert (route.peer, route.address, route.listens) == ("bob", Address("0.0.0.0", 7800), True)
    assert route.public_key.hex().startswith("de9edb7d7b7dc1b4")
    [route] = find_routes(
        load_parties(STORED / "format-1/parties-relay.toml"), ["alice", "bob"], "alice", key
    )
    assert (route.peer, route.relay) == ("bob", "wss://relay.example.org/mpc")


def test_a_stored_schema_and_tree():
    schema, tree = (
        Schema.load(STORED / "format-1/schema.toml"),
        Tree.load(STORED / "format-1/tree.json"),
    )
    outlook, temperature = schema.attributes
    assert (schema.target, schema.classes) == ("Play", ("No", "Yes"))
    assert [(each.type, each.missing) for each in schema.typed_columns] == [
        ("category", ("NA",)),
        ("number", ("NA",)),
        ("category", ("NA",)),
    ]
    assert (outlook.values, outlook.other) == (("Rain", "Sunny", "rare", "?"), "rare")
    assert temperature.cuts == (10, 22.5)
    assert tree.schema == schema
    outlooks = ["Rain", "Sunny", "Sunny", "Sunny", "Sunny", "Fog", "NA"]
    rows = pl.DataFrame(
        {"Outlook": outlooks, "Température": [15, 10, 22.5, 23, None, 0, 15]}, strict=False
    )
    assert list(tree.predict(rows)) == ["No", "No", "Yes", "No", "Yes", "Yes", "No"]


def test_a_stored_linked_schema():
    schema = Schema.load(STORED / "format-2/schema-linked.toml")
    assert (schema.linked, schema.target, schema.classes) == (True, "ill", ("no", "yes"))
    assert [(each.holder, each.column) for each in schema.columns] == [
        ("alice", "smoker"),
        ("alice", "age"),
        ("bob", "age"),
        ("bob", "ill"),
    ]
    assert schema.column("bob:age").cuts == (50,)


def test_a_stored_schema_with_typed_columns():
    schema = Schema.load(STORED / "format-3/schema.toml")
    assert schema.typed_columns == (
        Column("age", "number", missing=("999",), range=(0, 120), unit="years", holder="alice"),
        Column("seen", "date", real=True, holder="alice"),
        Column("smoking", values=("never", "current", "other"), other="other", holder="bob"),
        Column("ill", values=("control", "case"), codes=("2", "1"), missing=("9",), holder="bob"),
    )
    assert schema.column("seen").values == ("up to 2024-01-31", "over 2024-01-31")


@pytest.mark.parametrize("path", sorted(STORED.glob("*/schema*.toml")), ids=lambda path: path.stem)
def test_a_stored_schema_loses_nothing_in_the_newest_format(path, tmp_path):
    Schema.load(path).save(tmp_path / "s.toml")
    assert Schema.load(tmp_path / "s.toml") == Schema.load(path)


def test_a_stored_schema_without_a_target():
    schema = Schema.load(STORED / "format-2/schema-no-target.toml")
    assert (schema.target, [each.values for each in schema.columns]) == ("", [("no", "yes")])


def test_stored_boosted_trees_and_probabilities():
    model, tree = (
        load_model(STORED / f"format-2/{name}.json") for name in ("boosted", "tree-probabilities")
    )
    assert model.schema == Schema.load(STORED / "format-2/schema-number.toml")
    assert model.predict(pl.DataFrame({"Area": [50, 51, None]})) == [290, 370, 290]
    assert (model.options["learning_rate"], tree.options["min_rows"]) == (0.3, 20)
    days = pl.DataFrame({"Wind": ["Strong", "Weak", "Calm"]})
    assert tree.predict_proba(days).tolist() == [[0.9, 0.1], [0.25, 0.75], [0.6, 0.4]]
    assert tree.predict(days) == ["No", "Yes", "No"]


def test_stored_models_that_say_whom_they_count():
    model, tree = (load_model(STORED / f"format-3/{name}.json") for name in ("boosted", "tree"))
    assert (model.people, tree.people) == (People("pooled", 8_215), People("linked", None))
    days = pl.DataFrame({"Wind": ["Strong", "Weak"]})
    assert model.predict(days) == tree.predict(days) == ["No", "Yes"]
    assert (model.options["round_to"], tree.options["min_rows"]) == (5, 50)


def test_stored_models_that_say_who_holds_each_column():
    model, tree = (load_model(STORED / f"format-4/{name}.json") for name in ("boosted", "tree"))
    assert model.holders == tree.holders == {"Wind": "alice", "Play": "bob"}
    days = pl.DataFrame({"Wind": ["Strong", "Weak"]})
    assert model.predict(days) == tree.predict(days) == ["No", "Yes"]


def test_a_stored_alignment():
    aligned = AlignedIds.load(STORED / "format-1/alignment.json")
    assert (aligned.run, aligned.size) == ("5f0c9a7e1b3d48e2a6c4f8d07b219e53", 5)
    assert aligned.slots == {"alice": {"a1": 3, "007": 0, "é 3": 4}, "bob": {"b1": 1, "b2": 3}}


def test_a_stored_report(monkeypatch, key_file):
    monkeypatch.chdir(STORED / "format-1")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    words = ["check", "report.json", "schema.toml", "--key", str(key_file)]
    assert "OK, it is the input schema.toml" in CliRunner().invoke(report.main, words).stdout
    assert "Outcome: finished" in CliRunner().invoke(report.main, ["show", "report.json"]).stdout


def test_stored_shares():
    @mpc.protocol("alice", "bob")
    def opened(s):
        x = s.load(STORED / f"format-1/{s.me}.shares")
        return s.reveal(x).tolist(), x.scale, x.bits

    assert mpc.simulate(opened)["bob"] == ([[3.75, -2.99], [0, 999.5]], 100, 20)


def test_stored_shares_with_an_invalid_element():
    @mpc.protocol("alice", "bob")
    def opened(s):
        return s.reveal(s.load(STORED / f"format-2/{s.me}.shares"))

    np.testing.assert_equal(mpc.simulate(opened)["bob"], [1.5, np.nan, -0.25])


def test_a_stored_schema_and_tree_with_amounts_and_dates():
    tree = Tree.load(STORED / "format-2/tree.json")
    assert tree.schema == Schema.load(STORED / "format-2/schema.toml")
    fees, days = ["$1,000.00", "<$5", "1200", ">$1,000"], ["", "", "31 Jan 2024", "2024-02-01"]
    assert tree.predict(pl.DataFrame({"fee": fees, "admitted": days})) == ["no", "no", "yes", "no"]


def test_a_stored_study():
    study = load_study(STORED / "format-1/study.toml")
    assert (study.title, study.rules.min_cell) == ("Smoking and stroke", 10)
    assert (study.link.cohort, study.link.repeated) == ("alice", ["bob"])
    assert study.link.holders["bob"].fields == ("given:name", "surname:name", "born:date")
    values, codes = ("never", "former", "current"), ("1", "2", "3")
    assert Column("smoking", "category", values, codes, missing=("9",), holder="alice") in (
        study.columns
    )
    assert [name for name, _ in study.derived] == ["earlier", "stroke_on", "stroke", "years"]
    assert [each.where for each in study.exclusions] == ["earlier > 0"]
    assert [each.kind for each in study.analyses] == ["describe", "km", "cox"]
    assert study.analyses[2].method.formula == "smoking + sex + age + bmi"
