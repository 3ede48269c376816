import numpy as np
import pandas as pd
import polars as pl
import pytest

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.schema import Schema
from tests.protocols.coded import coded

SKY = Attribute("Sky", ("Sunny", "Trüb", "NA", "?"))
AGE = Attribute.binned("Age", [0, 17.5], ["unknown"])
SCHEMA = Schema("Play", ("No", "Yes"), (SKY, AGE))


@pytest.fixture
def load(tmp_path):
    def load(body, **options):
        (tmp_path / "t.csv").write_text("Age;Sky;Play\n" + body, encoding="utf-8")
        return coded(tmp_path / "t.csv", SCHEMA, **options)

    return load


def codes_of(attribute, cells, missing=()):
    schema = Schema("y", ("k",), (attribute,), missing)
    return coded(pl.DataFrame({attribute.name: cells, "y": "k"}), schema).codes[0].tolist()


def test_cells_become_indices(load):
    rows = load("0; SUNNY ;yes\n17,5;tru\u0308b;No\n18;NA;No\n-3;;Yes\nUnknown;?;Yes\n")
    assert rows.codes.tolist() == [[0, 1, 2, 3, 3], [0, 1, 2, 0, 3]]
    assert rows.classes.tolist() == [1, 0, 0, 1, 1]
    assert rows.codes.dtype == np.uint8


def test_a_party_may_hold_no_rows(load):
    rows = load("")
    assert (rows.codes.shape, rows.classes.shape) == ((2, 0), (0,))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1;Foggy;No", r'Sky is "Foggy", but the schema allows Sunny, Trüb, NA, \?\.'),
        ("old;NA;No", 'Age is "old", but the schema allows numbers, unknown'),
        ("007;NA;No", 'Age is "007", .* a code'),
        (";NA;No", "Age is missing, but the schema allows no missing value"),
        ("1;NA;Maybe", 'Play is "Maybe", but the schema allows No, Yes'),
        ("1;NA;?", "Play is missing, .*skip_unlabelled=True"),
    ],
)
def test_a_bad_cell_is_named_by_file_line_and_column(load, row, message):
    with pytest.raises(InputError, match=rf"t\.csv, line 4: {message}"):
        load(f"1;NA;No\n\n{row}\n{row}\n")


def test_skipped_rows_are_counted_but_neither_checked_nor_held_against_the_limit(load, caplog):
    assert len(load("years;text;\n1;NA;No\n2;NA;?\n", skip_unlabelled=True, max_rows=1)) == 1
    assert "skipped 2 rows without a class" in caplog.text


@pytest.mark.parametrize("skip", [False, True])
def test_more_than_max_rows(load, skip):
    with pytest.raises(InputError, match="max_rows"):
        load("1;NA;No\n" * 3, max_rows=2, skip_unlabelled=skip)


def test_frames():
    data = {"Play": ["Yes", "No"], "Sky": [None, "Sunny"], "Age": [20, 0]}
    for frame in (pd.DataFrame(data), pl.DataFrame(data)):
        assert coded(frame, SCHEMA).codes.tolist() == [[3, 0], [2, 0]]


def test_listed_numbers_match_by_size_and_codes_by_text():
    attribute = Attribute("a", ("7", "007", "1.5"))
    assert codes_of(attribute, ["7.0", "007", "1,50", "7"]) == [0, 1, 2, 0]
    with pytest.raises(InputError, match='"07"'):
        codes_of(attribute, ["07"])


def test_spellings_that_the_schema_tells_apart_stay_apart():
    attribute = Attribute("a", ("aa", "AA", "1.1", "1.10"))
    assert codes_of(attribute, ["AA", "aa", "1.10", "1.1"]) == [1, 0, 3, 2]
    with pytest.raises(InputError, match='"Aa"'):
        codes_of(attribute, ["Aa"])


def test_other_and_missing():
    attribute = Attribute("a", ("x", "rare", "?"), other="rare")
    assert codes_of(attribute, ["x", "new", "n/a", ""], missing=("N/A",)) == [0, 1, 2, 2]
    assert codes_of(Attribute.binned("a", [5], ["?"]), [-99, -98], missing=("-99",)) == [2, 0]


def test_more_values_than_a_byte_holds():
    values = tuple(f"v{n}" for n in range(300))
    assert codes_of(Attribute("a", values), values) == list(range(300))
