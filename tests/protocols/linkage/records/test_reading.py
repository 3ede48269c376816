import unicodedata

import polars as pl
import pytest

import mpc
from protocols.linkage import load_records
from protocols.linkage.records.normalization import normalize, to_alphabet


def read(cells, kind, **options):
    frame = pl.DataFrame({"id": [str(i) for i in range(len(cells))], "x": cells})
    [values] = load_records(frame, "id", [f"x:{kind}"], **options).fields
    return [values.texts[code] for code in values.codes]


@pytest.mark.parametrize(
    "spellings",
    [
        ["Müller", "MUELLER", "muller", unicodedata.normalize("NFD", "MÜLLER"), " Ｍüller "],
        ["O'Brien", "O’BRIEN", "o brien", "OʼBrien"],
        ["Strauß", "STRAUSS"],
        ["Łukasz Søren", "lukasz-soeren"],
        ["Иванов", "ИВАНОВ", "Ivanov"],
        ["김민수", unicodedata.normalize("NFD", "김민수")],
    ],
)
def test_spellings_of_one_name_are_equal(spellings):
    assert len(set(read(spellings, "name"))) == 1


def test_names_in_other_scripts_stay_apart():
    names = [
        "иванов",
        "王伟",
        "汪伟",
        "王威",
        "حسن",
        "هسن",
        "김민수",
        "कमल",
        "कमला",
        "𠮷田",
        "吉田",
    ]
    spelled = to_alphabet([normalize(name, "name") for name in names], "abcdefghijklmnopqrstuvwxyz")
    assert len(set(spelled)) == len(names)
    assert all(text.isascii() and text.isalpha() for text in spelled)


def test_digits_survive_a_spreadsheet():
    assert read(["0800", "800", "800.0", "8 00", "٨٠٠"], "digits") == ["800"] * 5
    with pytest.raises(mpc.InputError, match="rounded"):
        read(["1.23457E+11"], "digits")


def test_forms_of_one_date_are_equal():
    forms = ["1970-01-24", "24.01.1970", "24.1.1970", "19700124", "24 Jan 1970", "1970/1/24"]
    forms += ["January 24th, 1970", "24. Jänner 1970", "1970-01-24T00:00:00Z", "24/01/1970 0:00"]
    assert set(read(forms, "date")) == {"19700124"}


def test_an_impossible_date_keeps_its_digits():
    assert read(["1970-02-31", "45.01.1970", "19701399"], "date") == [
        "19700231",
        "19700145",
        "19701399",
    ]


def test_a_date_without_digits_or_of_zeros_is_missing():
    assert read(["0000-00-00", "00.00.00", "unknown", "1970"], "date") == ["1970"]


def test_the_order_of_day_and_month_is_shown_or_asked_for():
    with pytest.raises(mpc.InputError, match=r"row 2.*01/02/1970.*date_order"):
        read(["03/03/1980", "01/02/1970"], "date")
    assert read(["01/02/1970"], "date", date_order="mdy") == ["19700102"]
    assert read(["01/02/1970", "24/01/1970"], "date")[0] == "19700201"
    assert read(["01/02/1970", "01/24/1970"], "date")[0] == "19700102"
    assert read(["01021970", "24011970"], "date")[0] == "19700201"
    with pytest.raises(mpc.InputError, match="`date_order="):
        read(["01/02/1970", "01/24/1970", "24/01/1970"], "date")


def test_a_century_is_asked_for():
    with pytest.raises(mpc.InputError, match="latest_year"):
        read(["24-Jan-70"], "date")
    assert read(["24-Jan-70", "24.01.05"], "date", latest_year=2020) == ["19700124", "20050124"]


def test_rows_without_values_are_counted():
    frame = pl.DataFrame({"id": ["1", "2", "3"], "x": ["NA", "Ng", "Li"], "y": ["", "", "7"]})
    records = load_records(frame, "id", ["x:name"], ["y"], missing=["na"])
    assert records.ids == ["2", "3"]
    assert "left out 1 row" in records.notes[0] and "no block covers 1 row" in records.notes[1]


@pytest.mark.parametrize(
    ("text", "field", "message"),
    [
        ("id,x\n1,a\n1,b\n", "x:name", 'line 3: the id "1" is also in line 2'),
        ("id,x\n,a\n", "x:name", "needs an id"),
        ("id,x\n1,a\n", "y:name", 'no column "y"'),
        ("id,x\n", "x:name", "0 rows"),
        ("id,x\n1,\n", "x:name", "no row with a value"),
        ("id,x\n1,a\n", "x:surname", "COL:KIND"),
        ("id,x\n1,week 3\n", "x:date", "no known form"),
        ("id,x\n1," + "ab" * 101, "x:text", "200 letters"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, field, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(mpc.InputError, match=message):
        load_records(tmp_path / "a.csv", "id", [field])


def test_rows_with_one_id_become_one_record_with_the_commonest_values():
    rows = [
        ("7", "Ana", "", "1970-01-24"),
        ("2", "Bert", "Holm", "1951-05-06"),
        ("7", "Anna", "", "1970-01-24"),
        ("9", "", "", ""),
        (" 7", "ANNA", "Berg", "1970-01-25"),
        ("2", "Berta", "Holm", "1951-05-06"),
        ("9", "", "", ""),
    ]
    frame = pl.DataFrame(rows, ["id", "given", "surname", "born"], orient="row")
    records = load_records(frame, "id", ["given:name", "surname:name", "born:date"], ["born:year"])
    assert (records.ids, records.empty_ids) == (["7", "2"], ("9",))
    values = [[each.texts[code] for code in each.codes] for each in records.fields + records.blocks]
    assert values == [
        ["anna", "bert"],
        ["berg", "holm"],
        ["19700124", "19510506"],
        ["1970", "1951"],
    ]
    assert any("7 rows have 3 ids" in note for note in records.notes)


def test_a_households_number_is_no_id():
    frame = pl.DataFrame(
        {
            "house": ["1", "1", "2", "2"],
            "given": ["Anna", "Bert", "Carl", "Dora"],
            "surname": ["Berg", "Berg", "Holm", "Holm"],
            "born": ["1970-01-24", "1968-03-02", "1951-05-06", "1955-07-08"],
        }
    )
    with pytest.raises(mpc.InputError, match=r"row 2: the id .1. is also in row 1, .* another"):
        load_records(frame, "house", ["given:name", "surname:name", "born:date"])
