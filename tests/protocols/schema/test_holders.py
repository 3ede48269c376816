"""Schemas of linked data, and schemas without a target."""

import tomllib

import polars as pl
import pytest
from click.testing import CliRunner

from mpc import InputError
from protocols.linked import Linked
from protocols.schema import DraftOptions, Schema, draft_linked, draft_schema, load_rows
from scripts.schema import main

A = pl.DataFrame({"key": ["p", "q"], "smoker": ["yes", "no"], "Born": [1950, 1960]})
A = pl.concat([A] * 8)
B = pl.DataFrame({"born": [1950, 1970], "ill": ["no", "yes"], "town": ["gone", "Ayr"]})
B = pl.concat([B] * 8)


def held(schema):
    return " ".join(f"{each.holder}/{each.name}" for each in schema.columns)


@pytest.mark.parametrize(
    ("target", "choices", "expected"),
    [
        (None, {}, "alice/smoker bob/ill bob/town"),
        ("ILL", {}, "alice/smoker bob/town bob/ill"),
        ("smoker", {"keep": ["alice:born"]}, "alice/Born bob/ill bob/town alice/smoker"),
        ("ill", {"drop": ["alice:born", "town"]}, "alice/smoker bob/born bob/ill"),
        ("bob:born", {}, "alice/smoker bob/ill bob/town bob/born"),
        (
            "bob:born",
            {"keep": ["Alice:born"], "drop": ["ill", "town"]},
            "alice/smoker alice/alice:Born bob/bob:born",
        ),
    ],
)
def test_tables_and_their_drafts_unite_alike(target, choices, expected, tmp_path):
    tables = [Linked(A, "unread.json", "key"), B]
    drafts = [draft_linked([table]).schema for table in tables]
    united = draft_linked(tables, target, choices=DraftOptions(**choices))
    assert held(united.schema) == expected
    assert any("both holders" in note for note in united.notes) == ("born" not in expected.lower())
    assert draft_linked(drafts, target, choices=DraftOptions(**choices)).schema == united.schema
    united.schema.save(tmp_path / "s.toml")
    assert Schema.load(tmp_path / "s.toml") == united.schema


def test_named_columns_are_found_with_or_without_their_holder():
    schema = draft_linked([A, B], columns=["alice:born", "bob:born", "ill"]).schema
    assert held(schema) == "alice/alice:Born bob/bob:born bob/ill"
    assert schema.column("bob:ILL") == schema.column("ill")
    assert schema.column("alice:born").column == "Born"
    for name, message in [("born", "more than one"), ("alice:ill", "no column")]:
        with pytest.raises(InputError, match=message):
            schema.column(name)


def test_a_missing_text_of_one_holder_leaves_the_others_columns_alone():
    alices = draft_linked([A], choices=DraftOptions(missing=["gone"])).schema
    assert draft_linked([alices, B]).schema.column("town").words == ("Ayr", "gone")
    choices = DraftOptions(missing=["bob:born=1950"], keep=["alice:born", "bob:born"])
    schema = draft_linked([A, B], choices=choices).schema
    assert [schema.typed(f"{who}:born").missing for who in ("alice", "bob")] == [(), ("1950",)]


@pytest.mark.parametrize(
    ("sources", "target", "message"),
    [
        ([A, B], "born", "Both holders have"),
        ([A, B], "alice:ill", "no column"),
        ([A, B, A], None, "alice's and then bob's"),
        ([A, A], None, "No column is left"),
    ],
)
def test_mistakes(sources, target, message):
    with pytest.raises(InputError, match=message):
        draft_linked(sources, target)


def test_pooled_rows_need_a_pooled_schema_with_a_target():
    with pytest.raises(InputError, match="no target"):
        load_rows(A, draft_schema(A).schema)
    with pytest.raises(InputError, match="linked="):
        load_rows(A, draft_linked([A, B], "ill").schema)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A.write_csv("a.csv")
    B.select("ill").write_csv("b.csv")

    def run(arguments):
        done = CliRunner().invoke(main, arguments.split())
        assert done.exit_code == 0, done.output
        return tomllib.loads(done.stdout)

    for name in "ab":
        run(f"{name}.csv --linked --target ill -o {name}.toml")
    merged = run("a.toml b.toml --linked")
    assert merged == run("a.csv b.csv --linked --target ill") == run("a.toml b.toml")
    assert (merged["format"], merged["target_holder"]) == (3, "bob")
    run("a.csv -o pooled.toml")
    assert run("pooled.toml pooled.toml --target smoker") == run("a.csv --target smoker")
