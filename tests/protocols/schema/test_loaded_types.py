"""A loaded column means what its owner means: dates, classes, labels and linked rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from mpc import InputError
from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.schema import (
    Column,
    DraftOptions,
    Schema,
    draft_linked,
    draft_schema,
    load,
    merge_drafts,
    read_rows,
)
from protocols.tables import ReadOptions
from tests.protocols.schema.people import A, B, edited


def compact(table):
    return table.with_columns(pl.col("seen").str.replace_all("-", ""))


def excel(table):
    return table.with_columns(pl.col("seen").str.to_date().cast(int) + 25569)


@pytest.mark.parametrize(("a", "b"), [(compact(A), compact(B)), (compact(A), B), (excel(A), B)])
def test_dates_in_digits_are_dates(loaded, a, b):
    found, expected = loaded(a, "seen", b).rows, loaded(A, "seen").rows
    assert all((found[who]["seen"] == expected[who]["seen"]).all() for who in found)


@pytest.mark.parametrize(("name", "type"), [("visit_date", "date"), ("salary", "number")])
def test_day_numbers_in_both_files_go_by_the_name(loaded, name, type):
    a, b = (excel(each).rename({"seen": name}) for each in (A, B))
    assert loaded(a, name, b).schema.typed(name).type == type


def test_days_from_another_origin_are_refused_and_read_once_it_is_named():
    files = {"alice": A.with_columns(pl.col("seen").str.to_date().cast(int) + 3653), "bob": B}
    with pytest.raises(InputError, match="date_origin"):
        load(files, ["seen"])
    rows = load(files, ["seen"], options=ReadOptions(date_origin="stata")).rows["alice"]
    assert rows["seen"].tolist() == A["seen"].str.to_date().cast(int).to_list()


def test_drafts_of_day_numbers_and_of_dates_merge_into_dates():
    tables = [each.select(when="seen") for each in (excel(A), B)]
    schema = merge_drafts([draft_schema(each).schema for each in tables]).schema
    days = read_rows(tables[0], "alice", schema.typed_columns)["when"]
    assert days.tolist() == A["seen"].str.to_date().cast(int).to_list()


def test_codes_that_are_equal_as_numbers_stay_apart(loaded):
    a, b = (each.with_columns(icd=pl.Series(["250.1", "250.10"] * 100)) for each in (A, B))
    assert loaded(a, "icd", b, categorical=["icd"]).rows["bob"]["icd"][:2].tolist() == [0, 1]


def test_a_date_that_reads_in_two_ways_is_refused(loaded):
    with pytest.raises(InputError, match=r"line 4: .*03/04/2021.*date_order"):
        loaded(edited(A, "seen", "03/04/2021"), "seen")


def relabelled(no, yes):
    return [each.with_columns(pl.col("ill").replace({"no": no, "yes": yes})) for each in (A, B)]


@pytest.mark.parametrize("pair", [("no", "yes"), ("FALSE", "TRUE"), ("0", "1"), ("nein", "ja")])
def test_an_evident_event_needs_no_word(loaded, pair):
    a, b = relabelled(*pair)
    assert loaded(a, "ill", b, two_classes="ill").schema.typed("ill").values == pair


@pytest.mark.parametrize("pair", [("control", "case"), ("2", "1")])
def test_any_other_event_must_be_named_or_be_last_in_a_given_schema(loaded, pair):
    a, b = relabelled(*pair)
    with pytest.raises(InputError, match="Say which one is the event"):
        loaded(a, "ill", b, two_classes="ill")
    schema, rows, _ = loaded(a, "ill", b, two_classes="ill", event=pair[1].upper())
    assert rows["bob"]["ill"].tolist() == (B["ill"] == "yes").to_list()
    assert loaded(a, "ill", b, schema, two_classes="ill").schema.typed("ill").values == pair
    with pytest.raises(InputError, match='no value "dead" to be its event'):
        loaded(a, "ill", b, two_classes="ill", event="dead")


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_model_takes_an_event_and_missing_codes_too(has_schema):
    a, b = relabelled("control", "case")
    schema = draft_schema([a, b], "ill").schema if has_schema else None
    sources = {"alice": edited(a, "age", "999"), "bob": b}
    choices = DraftOptions(event="case", missing=["age=999"])
    schema, rows, _ = load(sources, schema=schema, choices=choices, target="ill")
    assert schema.classes == ("control", "case")
    assert schema.column("age").values[rows["alice"]["age"][2]] == "?"


def test_a_reference_comes_first_and_makes_a_category(loaded):
    schema, rows, _ = loaded(A, "years ill", reference=["years=12", "ill=YES"])
    assert (schema.typed("years").values[:3], schema.typed("ill").values) == (
        ("12", "5", "6"),
        ("yes", "no"),
    )
    assert (rows["alice"]["years"] == 0).tolist() == (A["years"] == "12").to_list()


def test_a_category_in_the_schema_is_one_everywhere(loaded, tmp_path):
    loaded(A, "smoker", categorical=["smoker"]).schema.save(tmp_path / "s.toml")
    schema, rows, _ = loaded(A, "smoker", schema=tmp_path / "s.toml")
    assert (schema.typed("smoker").type, rows["alice"]["smoker"].dtype) == ("category", np.int16)


def test_a_third_value_of_a_number_with_two_is_refused(loaded):
    schema, shifted = loaded(A, "smoker").schema, B.with_columns(pl.col("smoker").cast(int) + 1)
    with pytest.raises(
        InputError, match=r'b\.csv, line \d+: smoker is "2", but the schema allows 0, 1'
    ):
        loaded(A, "smoker", shifted, schema)


def test_declared_columns():
    columns = [
        Column("smoking", values=("never", "current"), codes=("1", "2"), missing=("9",)),
        Column("age", "number", range=(0, 1000)),
        Column("icd", "text"),
    ]
    table = pl.DataFrame(
        {"smoking": [2.0, 9, 1], "age": [999, None, 3], "icd": [" I63 ", "NA", "x"]}
    )
    rows = read_rows(table, "alice", columns)
    assert rows["smoking"].tolist() == [1, -1, 0] and rows["icd"].tolist() == ["I63", None, "x"]
    np.testing.assert_array_equal(rows["age"], [999, np.nan, 3])
    assert read_rows(rows, "alice", columns[:1]) is rows
    with pytest.raises(InputError, match="another schema"):
        read_rows(rows, "alice", [Column("age", "number")])
    with pytest.raises(
        InputError, match='row 1: age is "1001", which is outside the range from 0 to 1000'
    ):
        read_rows(table.with_columns(age=1001), "alice", columns)


def test_value_labels_keep_their_order_and_their_codes(tmp_path):
    labels = {"health": {1: "poor", 2: "fair", 3: "good", 9: "would not say"}}
    frame = pd.DataFrame({"health": [3, 1, 2, 9] * 10})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    files = dict.fromkeys(["alice", "bob"], tmp_path / "a.sav")
    schema, rows, _ = load(files, ["health"], choices=DraftOptions(missing=["health=9"]))
    assert schema.typed("health").values == ("poor", "fair", "good")
    assert rows["alice"]["health"][:4].tolist() == [2, 0, 1, -1]
    choices = DraftOptions(missing=["health=9"], number=["health"])
    found = load(files, ["health"], choices=choices).rows["alice"]["health"]
    np.testing.assert_array_equal(found[:4], [3, 1, 2, np.nan])


SLOTS = {"alice": {"a": 4, "b": 0, "c": 2}, "bob": {"x": 2, "y": 5, "z": 4}}
ALIGNED = AlignedIds("run", 6, SLOTS)


def test_linked_rows_have_their_slots_and_the_whole_half():
    alices = pl.DataFrame({"id": ["c", "a"], "age": [30, 40], "x": "p"})
    bobs = pl.DataFrame({"id": ["x", "y", "z"], "ill": ["no", "yes", "no"], "x": "q"})
    sources = {"alice": Linked(alices, ALIGNED, "id"), "bob": Linked(bobs, ALIGNED, "id")}
    schema, rows, _ = load(sources, ["age", "ill", "bob:x"], two_classes="ill")
    assert [(c.holder, c.name) for c in schema.typed_columns] == [
        ("alice", "age"),
        ("bob", "ill"),
        ("bob", "x"),
    ]
    own = rows["alice"]
    assert (own.half, "ill" in own) == (ALIGNED.half("alice"), False)
    assert own.spread(own["age"]).tolist() == [0, 0, 30, 0, 40, 0]
    with pytest.raises(InputError, match=r'no column "weight". The columns are: id, age, x, ill'):
        load(sources, ["weight"])
    with pytest.raises(InputError, match="who holds which column"):
        load(sources, ["age"], schema.joined())
    with pytest.raises(InputError, match="for linked data"):
        load({"alice": alices}, ["age"], draft_linked([alices, bobs], columns=["age"]).schema)


def test_several_rows_a_person():
    table, columns = (
        pl.DataFrame({"id": ["z", "x", "z"], "n": 1}),
        [Column("n", "number", holder="bob")],
    )
    rows = read_rows(Linked(table, ALIGNED, "id", repeated=True), "bob", columns)
    assert rows.slots.tolist() == [4, 2, 4]
    with pytest.raises(InputError, match="id of its own"):
        read_rows(Linked(table, ALIGNED, "id"), "bob", columns)


def test_a_number_needs_no_bins_in_a_schema_for_statistics(loaded, tmp_path):
    (tmp_path / "s.toml").write_text('[[attribute]]\nname = "age"\ntype = "number"\n')
    rows = loaded(A, "age", schema=Schema.load(tmp_path / "s.toml")).rows["alice"]
    assert rows["age"].tolist() == A["age"].cast(float).to_list()
