"""A column means what its owner means: files as people have them, through `load`."""

import builtins
import datetime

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

ROWS = 200
START = datetime.date(2021, 1, 1)


def people(seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"p{seed}-{i}" for i in range(ROWS)],
            "age": rng.integers(18, 91, ROWS),
            "smoker": rng.integers(0, 2, ROWS),
            "years": rng.integers(5, 20, ROWS),
            "cost": rng.lognormal(5, 1.5, ROWS).round(2),
            "seen": [START + datetime.timedelta(int(n)) for n in rng.integers(0, 700, ROWS)],
            "ill": rng.choice(["no", "yes"], ROWS),
        }
    ).cast(pl.String)


A, B = people(1), people(2)


def edited(table, name, *cells):
    """The table with these cells from its line 4 on."""
    return table.with_columns(table[name].clone().scatter(range(2, 2 + len(cells)), cells))


def with_rows(table, *rows, at=ROWS):
    added = pl.DataFrame([dict.fromkeys(table.columns) | row for row in rows], table.schema)
    return pl.concat([table[:at], added, table[at:]])


@pytest.fixture
def loaded(tmp_path):
    def loaded(a, names, b=B, schema=None, two_classes=None, grouped=(), **choices):
        files = {"alice": tmp_path / "a.csv", "bob": tmp_path / "b.csv"}
        a.write_csv(files["alice"])
        b.write_csv(files["bob"])
        return load(files, names.split(), schema, DraftOptions(**choices), grouped, two_classes)

    return loaded


def test_a_clean_file_gives_its_values_by_type(loaded):
    schema, rows, notes = loaded(A, "age smoker cost seen ill")
    types = {each.name: (each.type, each.values) for each in schema.typed_columns}
    assert types == {
        "age": ("number", ()),
        "smoker": ("number", ("0", "1")),
        "cost": ("number", ()),
        "seen": ("date", ()),
        "ill": ("category", ("no", "yes")),
    }
    assert rows["bob"]["cost"].tolist() == B["cost"].cast(float).to_list()
    assert rows["alice"]["seen"].tolist() == A["seen"].str.to_date().cast(int).to_list()
    assert rows["alice"]["ill"].tolist() == (A["ill"] == "yes").to_list()
    assert not notes


def test_each_file_is_read_once(loaded, monkeypatch):
    opened, real = [], builtins.open

    def recording(path, *args, **kwargs):
        opened.append(str(path)[-5:])
        return real(path, *args, **kwargs)

    monkeypatch.setattr(builtins, "open", recording)
    loaded(A, "age ill")
    assert (opened.count("a.csv"), opened.count("b.csv")) == (1, 1)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("age", "999"),
        ("age", "-99"),
        ("age", "888"),
        ("age", "<5"),
        ("smoker", "9"),
        ("cost", "9999999"),
        ("cost", "-999"),
        ("seen", "9999-12-31"),
        ("seen", "1900-01-01"),
    ],
)
def test_a_code_among_numbers_is_refused_until_it_is_called_missing_or_real(loaded, name, code):
    table = edited(A, name, code, code)
    with pytest.raises(
        InputError, match=rf'a\.csv, line 4: {name} is "{code}".*{name}={code}.*number'
    ):
        loaded(table, name)
    found = loaded(table, name, missing=[f"{name}={code}"]).rows["alice"][name]
    assert np.flatnonzero(np.isnan(found)).tolist() == [2, 3]
    assert not np.isnan(loaded(table, name, number=[name]).rows["alice"][name]).any()


def test_a_code_does_no_harm_in_bins(loaded):
    schema, rows, _ = loaded(edited(A, "age", "999", "<5"), "", grouped=["age"])
    assert rows["alice"]["age"][2:4].tolist() == [schema.column("age").bins - 1, 0]


def test_a_code_is_found_under_a_given_schema_and_can_be_named_there(loaded):
    schema, table = loaded(A, "age").schema, edited(A, "age", "999")
    with pytest.raises(InputError, match=r"line 4: age is .999"):
        loaded(table, "age", schema=schema)
    assert np.isnan(
        loaded(table, "age", schema=schema, missing=["age=999"]).rows["alice"]["age"][2]
    )
    schema, rows, _ = loaded(table, "", schema=schema, grouped=["age"], missing=["age=999"])
    assert schema.column("age").values[rows["alice"]["age"][2]] == "?"


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_code_belongs_to_its_column(loaded, has_schema):
    table = edited(A, "smoker", "9", "9")
    schema = loaded(A, "smoker years").schema if has_schema else None
    with pytest.raises(InputError, match=r"years is 9, .* ambiguous"):
        loaded(table, "smoker years", schema=schema, missing=["9"])
    rows = loaded(table, "smoker years", schema=schema, missing=["smoker=9"]).rows["alice"]
    assert (np.isnan(rows["smoker"]).sum(), np.isnan(rows["years"]).sum()) == (2, 0)
    with pytest.raises(InputError, match='no column "smokr"'):
        loaded(table, "smoker years", schema=schema, missing=["smokr=9"])


def test_a_code_that_is_odd_everywhere_needs_no_column(loaded):
    table = edited(edited(A, "age", "-99"), "cost", "-99.0")
    rows = loaded(table, "age cost years", missing=["-99"]).rows["alice"]
    assert [np.isnan(rows[name]).sum() for name in ("age", "cost", "years")] == [1, 1, 0]


def test_na_is_missing_among_categories_unless_it_may_be_a_code(loaded):
    assert loaded(edited(A, "ill", "NA", "N/A"), "ill").rows["alice"]["ill"][2:4].tolist() == [
        -1,
        -1,
    ]
    a, b = (
        each.with_columns(ill=pl.col("ill").replace({"no": "ZA", "yes": "BW"})) for each in (A, B)
    )
    a = edited(a, "ill", "NA")
    with pytest.raises(InputError, match='line 4: ill is "NA", beside other codes'):
        loaded(a, "ill", b)
    assert loaded(a, "ill", b, missing=["ill=NA"]).rows["alice"]["ill"][2] == -1
    schema, rows, _ = loaded(a, "ill", b, categorical=["ill"])
    assert schema.typed("ill").values[rows["alice"]["ill"][2]] == "NA"


@pytest.mark.parametrize("count", [1, 6, 60, 190])
@pytest.mark.parametrize("form", ["about {}", "too high {:c}"])
def test_texts_among_numbers_are_refused_however_many_they_are(loaded, count, form):
    texts = [form.format(97 + i % 26 if "c" in form else 100 + i) for i in range(count)]
    with pytest.raises(InputError, match=f'line 4: cost is "{texts[0]}", which is no number'):
        loaded(edited(A, "cost", *texts), "cost")


@pytest.mark.parametrize("cells", [["2", "4", "more", "2"], ["<65", ">=65"] * 2, ["none", *"123"]])
def test_a_few_numbers_beside_a_common_word_are_a_category(loaded, cells):
    a, b = (each.with_columns(x=pl.Series(cells * 50)) for each in (A, B))
    assert set(loaded(a, "x", b).schema.typed("x").values) == set(cells)


def test_a_surveys_labels_are_found_in_one_column_of_words(loaded):
    table = with_rows(A, {"ill": "Were you ill?"}, {"ill": '{"ImportId":"QID1"}'}, at=0)
    assert loaded(table, "ill").schema.typed("ill").values == ("no", "yes")


def test_none_before_1_2_3_is_not_taken_for_missing(loaded):
    a, b = (each.with_columns(x=pl.Series(["none", *"123" * 3] * 20)) for each in (A, B))
    with pytest.raises(InputError, match='x is "none", which is no number'):
        loaded(a, "x", b)


@pytest.mark.parametrize("name", ["age", "ill"])
def test_a_column_without_any_value_stops_its_party(loaded, name):
    with pytest.raises(InputError, match=rf'a\.csv: "{name}" has no value in any row'):
        loaded(A.with_columns(pl.lit("").alias(name)), f"cost {name}")


def summary(rows, label, how="sum"):
    return {"id": label, **{n: str(getattr(rows[n].cast(float), how)()) for n in ("age", "cost")}}


@pytest.mark.parametrize(
    "table",
    [
        with_rows(A, summary(A, "Total")),
        with_rows(A, summary(A, "Gesamt:"), summary(A, "Mean", "mean"), summary(A, "SD", "std")),
        with_rows(A, summary(A, "Grand total"), at=0),
        with_rows(with_rows(A, summary(A[90:], "South total")), summary(A[:90], "Subtotal"), at=90),
        with_rows(A, {"age": "How old are you?", "cost": "Cost", "ill": "Were you ill?"}, at=0),
        with_rows(A, {"age": "years", "cost": "EUR"}, {"age": "int", "cost": "float"}, at=0),
        with_rows(A, {"age": "-", "cost": "$"}, at=0),
        with_rows(A, dict.fromkeys(A.columns, '{"ImportId":"QID1"}'), at=0),
    ],
)
def test_totals_and_labels_are_skipped_with_a_warning(loaded, table, caplog):
    rows = loaded(table, "age cost ill").rows["alice"]
    assert rows["cost"].tolist() == A["cost"].cast(float).to_list()
    assert "is no person, and is skipped" in caplog.text


@pytest.mark.parametrize("row", [summary(A, ""), {"id": "Total", "age": "5", "cost": "7"}])
def test_a_last_row_that_may_be_a_total_is_refused(loaded, row):
    with pytest.raises(InputError, match=r"a\.csv, line 202 .* no person"):
        loaded(with_rows(A, row), "age cost")


def test_people_who_only_look_like_totals_stay(loaded):
    a, b = (
        each.with_columns(x=pl.Series(["Partial", "Average", "Total", "Total"] * 50))
        for each in (A, B)
    )
    assert len(loaded(edited(a, "id", "Total SA"), "x age smoker", b).rows["alice"]) == ROWS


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
