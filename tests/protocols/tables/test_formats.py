"""Typed files read as the CSV that their own programs would write."""

import base64
import datetime
import sys
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from mpc import InputError
from protocols.tables import ReadOptions, read_table

GUIDS = ["cd613e30-d8f1-4adf-91b7-584a2265b1f5", "00000000-0000-0000-0000-000000000001"]


def cells(source, name, **options):
    return read_table(source, [name], **options)[name].cells().to_list()


def parquet(tmp_path, query):
    duckdb.sql(f"COPY ({query}) TO '{tmp_path / 't.parquet'}'")
    return tmp_path / "t.parquet"


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("DECIMAL(38, 10)", ["900", "-12.5", "0", "0.0000000001", "1234567890123456789012345670"]),
        ("DECIMAL(9, 0)", ["900", "0"]),
        ("UUID", GUIDS),
        ("BLOB", ["sixteen letters!", "0123456789abcdef"]),
        ("TIME", ["08:56:00"]),
    ],
)
def test_a_databases_types(tmp_path, kind, texts):
    path = parquet(tmp_path, f"SELECT 1 AS id, unnest({texts} || [NULL])::{kind} AS x")
    assert cells(path, "x") == [*texts, ""]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frames_decimals_uuids_and_durations(library):
    frame = library.DataFrame(
        {
            "no": [Decimal("900.00"), Decimal("10.50"), None],
            "guid": [*(uuid.UUID(each).bytes for each in GUIDS), None],
            "stay": [datetime.timedelta(hours=36), datetime.timedelta(hours=-8), None],
        }
    )
    assert cells(frame, "no", keep_empty_rows=True) == ["900", "10.5", ""]
    assert cells(frame, "guid") == GUIDS
    assert cells(frame, "stay") == ["1.5", "-0.333333333333333"]


@pytest.mark.parametrize(
    ("zone", "local"),
    [
        ("+05:30", "2020-01-02"),
        ("-03:30", "2020-01-01 15:00:00"),
        ("-02:00", "2020-01-01 16:30:00"),
        ("Etc/UTC", "2020-01-01 18:30:00"),
        ("Asia/Tokyo", "2020-01-02 03:30:00"),
    ],
)
def test_a_time_is_that_of_its_own_zone(tmp_path, monkeypatch, zone, local):
    moment = pd.Series([pd.Timestamp("2020-01-01 18:30Z")])
    assert cells(pd.DataFrame({"at": moment.dt.tz_convert(zone)}), "at") == [local]
    # polars writes no offset, so one takes the place of a name of its length.
    path, name = tmp_path / "t.parquet", "Turkey" if ":" in zone else zone
    pl.Series("at", [moment[0].value]).cast(pl.Datetime("ns", name)).to_frame().write_parquet(path)
    schema = pl.read_parquet_metadata(path)["ARROW:schema"].encode()
    changed = base64.b64encode(base64.b64decode(schema).replace(name.encode(), zone.encode()))
    path.write_bytes(path.read_bytes().replace(schema, changed))
    monkeypatch.delenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", raising=False)
    assert cells(tmp_path / "t.parquet", "at") == [local]


def periods(tmp_path, freq, counts):
    kind = pl.Extension("pandas.period", pl.Int64, f'{{"freq": "{freq}"}}')
    frame = pl.DataFrame({"id": range(len(counts)), "when": pl.Series(counts).ext.to(kind)})
    frame.write_parquet(tmp_path / "t.parquet")
    return tmp_path / "t.parquet"


@pytest.mark.parametrize("freq", ["D", "M", "Y-DEC"])
def test_periods(tmp_path, freq):
    period = pd.Period("2020-03-14", freq)
    assert cells(periods(tmp_path, freq, [period.ordinal, None]), "when") == [str(period), ""]


def test_a_column_that_is_not_asked_for_spoils_nothing(tmp_path):
    path = periods(tmp_path, "W-SUN", [1, 2])
    assert cells(path, "id") == ["0", "1"]
    with pytest.raises(InputError, match='"when" holds periods'):
        read_table(path)
    others = "INTERVAL 1 MONTH, MAP {1: 2}, {'a': [1]}, '1'::BIT, TIMETZ '08:00:00+01', 2::HUGEINT"
    assert cells(parquet(tmp_path, f"SELECT unnest([7, NULL]) AS x, {others}"), "x") == ["7", ""]
    frame = pd.DataFrame({"x": [7, None], "text": ["\udc80", "\udc81"]})
    assert cells(frame, "x") == ["7", ""]


def test_a_row_is_empty_only_if_the_other_columns_are_too():
    frame = pl.DataFrame(
        {"a": [1, None, None, None], "x": [None] * 3 + [4], "b": ["", "2", " ", ""]}
    )
    assert read_table(frame, ["x"]).positions.tolist() == [1, 2, 4]


@pytest.mark.parametrize("date_1904", [False, True])
def test_excels_durations_are_days_and_its_times_are_times(tmp_path, date_1904):
    columns = [
        ("stay", "[h]:mm", [0.25, 1.5, 0, 75], ["0.25", "1.5", "0", "75"]),
        ("wait", "[mm]:ss", [0.125, "NA", None, 2], ["0.125", "NA", "", "2"]),
        ("born", "yyyy-mm-dd", [datetime.date(1905, 1, 2), "?"] * 2, ["1905-01-02", "?"] * 2),
    ]
    if not date_1904:
        columns += [("at", "hh:mm", [0.25, 0.5] * 2, ["06:00:00", "12:00:00"] * 2)]
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        for number, (name, style, values, _) in enumerate(columns):
            sheet.write_column(
                2, number + 1, [name, *values], book.add_format({"num_format": style})
            )
    for name, _, _, texts in columns:
        assert cells(path, name) == texts


SURVEY = {
    "smoker": [2, 1, None, 1],
    "pain": [0, 4, 10, 97],
    "weight": [70.1, 80, None, 1e-3],
    "seen": [datetime.date(2021, 3, 14), datetime.date(1950, 1, 2), None, None],
    "town": ["Köln", "007", "", "Ely"],
}
LABELS = {"smoker": {2: "current", 1: "never"}, "pain": {0: "none", 10: "worst", 97: "Refused"}}


@pytest.mark.parametrize(
    ("writer", "options"),
    [
        *(("write_dta", {"version": version}) for version in (8, 12, 13, 15)),
        ("write_sav", {}),
        ("write_sav", {"compress": True}),
        ("write_xport", {"file_format_version": 5}),
        ("write_xport", {"file_format_version": 8}),
    ],
)
def test_stata_spss_and_sas(tmp_path, writer, options):
    has_labels, path = writer != "write_xport", tmp_path / "survey.data"
    labels = {"variable_value_labels": LABELS} if has_labels else {}
    getattr(pyreadstat, writer)(pl.DataFrame(SURVEY), path, **options, **labels)
    table = read_table(path, options=ReadOptions(encoding="utf-8"))
    assert {name: table[name].cells().to_list() for name in SURVEY} == {
        "smoker": ["current", "never", "", "never"] if has_labels else ["2", "1", "", "1"],
        "pain": ["0", "4", "10", "Refused" if has_labels else "97"],
        "weight": ["70.1", "80", "", "0.001"],
        "seen": ["2021-03-14", "1950-01-02", "", ""],
        "town": SURVEY["town"],
    }
    assert table.with_codes("Smoker")["smoker"].cells().to_list() == ["2", "1", "", "1"]
    assert table.with_codes("pain")["pain"].cell(3) == table["pain"].cell(3)
    assert list(table.value_labels.get("smoker", [])) == ["never", "current"] * has_labels
    assert cells(path, "weight") == ["70.1", "80", "", "0.001"]


def test_a_stata_file_that_pandas_wrote(tmp_path):
    frame = pd.DataFrame({"dose": pd.Series([0.1, 2], dtype="float32"), "town": ["Köln", "Ely"]})
    frame.assign(sex=pd.Categorical(["F", "M"])).to_stata(tmp_path / "t.dta", write_index=False)
    table = read_table(tmp_path / "t.dta")
    assert [column.cell(0) for column in table.columns] == ["0.1", "Köln", "F"]


def test_declared_missing_values_are_empty(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "age": [40, 999, -5, 9], "sex": [*"FM?X"]})
    missing = {"age": [{"lo": -9, "hi": -1}, 999], "sex": ["X"]}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges=missing)
    assert cells(tmp_path / "t.sav", "age") == ["40", "", "", "9"]
    assert cells(tmp_path / "t.sav", "sex") == ["F", "M", "?", ""]
    pyreadstat.write_dta(
        frame.assign(age=[40, "a", "b", 9]),
        tmp_path / "t.dta",
        missing_user_values={"age": ["a", "b"]},
        variable_value_labels={"age": {"a": "not asked"}},
    )
    assert cells(tmp_path / "t.dta", "age") == ["40", "", "", "9"]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav"])
def test_a_file_that_is_cut_short_or_lacks_its_library(tmp_path, monkeypatch, writer):
    getattr(pyreadstat, writer)(pl.DataFrame({"n": range(500)}), path := tmp_path / "t")
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="as a file of Stata, SPSS or SAS"):
        read_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"twoparty\[readstat\]"):
        read_table(path)


def test_a_line_break_in_a_workbooks_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:  # which stores \r as _x000D_
        book.add_worksheet().write_column("A1", ["street", "1 High St\r\nEly"])
    assert cells(tmp_path / "t.xlsx", "street") == ["1 High St Ely"]
