"""Codes for missing values, and rows of totals, in files as people have them."""

import builtins

import numpy as np
import polars as pl
import pytest

from mpc import InputError
from tests.protocols.schema.people import ROWS, A, B, edited, with_rows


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
