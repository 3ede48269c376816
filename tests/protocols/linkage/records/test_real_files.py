"""Files as people have them: placeholders, exported dates, damaged codes and whole names."""

import datetime
import random

import polars as pl
import pytest

import mpc
from protocols.linkage import load_records
from protocols.linkage.records.diagnosis import explain
from protocols.tables import ReadOptions

RANDOM = random.Random(0)
DAYS = [datetime.date(1930, 1, 1) + datetime.timedelta(n) for n in RANDOM.sample(range(30_000), 40)]
CODES = [str(number) for number in RANDOM.sample(range(10**8, 10**9), 40)]
NAMES = [f"{start}{end}" for start in ("Ash", "Bur", "Hol", "Nor") for end in ("by", "ton", "ley")]


def load(fields, blocks=(), options=None, **columns):
    ids = [str(row) for row in range(len(next(iter(columns.values()))))]
    frame = pl.DataFrame({"id": ids, **{k: [*map(str, v)] for k, v in columns.items()}})
    return load_records(frame, "id", fields, blocks, **options or {})


def texts(values):
    return [values.texts[code] for code in values.codes]


def read(cells, kind, **options):
    records = load([f"x:{kind}"], options=options, x=cells)
    return texts(records.fields[0]), " ".join(records.notes)


def since(day, year, month=1, first=1):
    return (day - datetime.date(year, month, first)).days


@pytest.mark.parametrize(
    ("kind", "real", "placeholders"),
    [
        ("name", NAMES, ["Unknown", "UNK", "NULL", "#N/A", "n/a", "NaN", "\\N", "XXX", "Baby Boy"]),
        ("text", NAMES, ["Not stated", "None", "NA", "<NA>", "unbekannt", "#VALUE!"]),
        ("date", DAYS, ["1900-01-01", "01/01/1900", "9999-12-31", "30.12.1899", "99/99/9999"]),
        ("digits", CODES, ["999999999", "999-99-9999", "000000000", "123456789", "-1", "NULL"]),
        ("exact", CODES, ["1111111111", "0", "unknown"]),
    ],
)
def test_placeholders_are_missing_and_keep_their_rows(kind, real, placeholders):
    found, notes = read([*real, *placeholders], kind)
    assert found == [*read(real, kind)[0], *[""] * len(placeholders)]
    assert f"missing in {len(placeholders)} rows" in notes and "`not_missing=`" in notes
    assert all(read([*real, *placeholders], kind, not_missing=placeholders)[0])


def test_null_is_a_surname_beside_real_fields():
    given, surname = ["Ann", "Na", "Null", "", "Tom"], ["Null", "Li", "Null", "Null", "NULL"]
    records = load(["given:name", "surname:name"], given=given, surname=surname)
    assert texts(records.fields[0]) == ["ann", "na", "", "", "tom"]
    assert texts(records.fields[1]) == ["null", "li", "", "", ""]


def test_only_dates_and_numbers_can_be_too_common():
    assert read([*DAYS, *["1970-01-01"] * 6], "date")[0][40:] == [""] * 6
    assert read([*CODES, *["555000111"] * 9], "digits")[0][40:] == [""] * 9
    assert all(read([*NAMES, *["Nguyen"] * 30], "name")[0])
    assert all(read([0, 1] * 30, "digits")[0])
    assert all(read([10_000 + n for n in range(1, 60) for _ in range(60 // n)], "digits")[0])
    # One person with many visits makes no date common.
    records = load(["x:date", "n:digits"], x=DAYS + DAYS[:1] * 9, n=CODES + CODES[:1] * 9)
    assert all(values.is_present.all() for values in records.fields)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        *[
            (f"{{:{form}}}".format, {"latest_year": 2020})
            for form in [
                "%d%b%Y",
                "%d%b%Y:00:00:00",
                "%d-%b-%y 12.00.00.000000 AM",
                "%F-00.00.00.000000",
                "%F 00:00:00.000+01",
                "%F+01:00",
                "%a %b %d 00:00:00 CET %Y",
                "%b %d %Y 12:00AM",
                "%m/%d/%Y 12:00:00 AM",
                "%Y%m%d000000",
                "%Y%m%d.0",
                "%Y年%m月%d日",
                "%y%m%d",
                "%d%m%y",
            ]
        ],
        (lambda day: since(day, 1899, 12, 30), {}),
        (lambda day: f"{since(day, 1899, 12, 30)},75", {}),
        (lambda day: since(day, 1899, 12, 30) if day.day < 13 else day, {}),
        (lambda day: since(day, 1904), {"date_origin": "excel1904"}),
        (lambda day: since(day, 1960), {"date_origin": "sas"}),
        (lambda day: since(day, 1960) * 86_400_000, {"date_origin": "stata"}),
        (lambda day: since(day, 1970) * 86_400, {}),
        (lambda day: since(day, 1970) * 86_400 * 10**9, {}),
        (lambda day: f"/Date({(since(day, 1970) * 24 - 1) * 3_600_000})/", {}),
        (lambda day: since(day, 1582, 10, 14) * 86_400, {}),
        (lambda day: f"{day - datetime.timedelta(1)}T23:00:00.000Z", {}),
    ],
)
def test_dates_as_programs_export_them(write, options):
    assert read([*map(write, DAYS)], "date", **options)[0] == [f"{day:%Y%m%d}" for day in DAYS]


@pytest.mark.parametrize("form", ["%Y", "%Y.0", "%Y-00-00", "%Y-01-01", "01.07.%Y"])
def test_years(form):
    assert read([day.strftime(form) for day in DAYS], "date")[0] == [f"{d:%Y}" for d in DAYS]


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b %Y", "%Y%m", "%Y-%m-15"])
def test_months(form):
    assert read([day.strftime(form) for day in DAYS], "date")[0] == [f"{d:%Y%m}" for d in DAYS]


def test_years_and_placeholders_among_excel_s_days():
    found, _ = read([21143, 19664, 37719, 33831, 1980, 1, 2958465], "date")
    assert found == ["19571119", "19531101", "20030408", "19920815", "1980", "", ""]


def test_days_that_excel_cannot_have_ask_for_their_origin():
    with pytest.raises(mpc.InputError, match="date_origin"):
        read([since(day, 1960) for day in DAYS], "date")


def test_a_few_unreadable_cells_are_missing():
    found, notes = read([*DAYS, "week 3", "01/02/1970", "24 Jan 70"], "date")
    assert found[40:] == ["", "1970", ""] and "date_order" in notes
    found, notes = read([*CODES, "5.55E+016", "7" * 100 + "1" * 101], "digits")
    assert found[40:] == ["", ""] and "rounded" in notes and "200 letters" in notes


@pytest.mark.parametrize(
    ("block", "cells"),
    [
        ("x", ["02134", "2134", "2134.0", "2134,00", "2.134E+03", '="02134"']),
        ("x", ["100000", "1e+05", "1.0E5", "100,000.00"]),
        ("x", ["1970-01-24", "24.01.1970", "24 Jan 1970"]),
        ("zip", ["02134", "02134-1234", "21341234"]),
        ("x:first5", ["12345", "123450789", "12345-0789"]),
    ],
)
def test_forms_of_one_value_share_a_block(block, cells):
    records = load(["n:name"], [block], n=NAMES[: len(cells)], **{block.split(":")[0]: cells})
    assert len(set(texts(records.blocks[0]))) == 1 and records.blocks[0].is_present.all()


def test_the_words_of_a_whole_name_come_in_any_order():
    names = ["Jan van der Berg", "BERG, Jan van der", "van der Berg Jan", "Berg^Jan^van der"]
    assert len(set(read(names, "name")[0])) == 1
    assert len(set(read(["van der Berg", "Vanderberg", "Van Der Berg"], "name")[0])) == 1
    records = load(["a:name", "b:name"], a=["Berg, Jan"], b=["Jan Berg"])
    assert texts(records.fields[0]) == texts(records.fields[1])


def test_another_encoding_is_hinted_at_and_read(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("id,x\n1,赵磊\n".encode("gbk"))

    def loaded(encoding):
        return load_records(path, "id", ["x:name"], options=ReadOptions(encoding=encoding))

    assert "`encoding=" in loaded(None).notes[0]
    assert (loaded("gbk").fields[0].texts, loaded("gbk").notes) == (["赵磊"], ())
    assert [own.encoding for own in ReadOptions(encoding="gbk=").for_files(2)] == ["gbk", None]
    for wrong, message in (
        ("utf-8", "is not utf-8"),
        ("klingon", "no encoding"),
        ("hex", "no enc"),
    ):
        with pytest.raises(mpc.InputError, match=message):
            loaded(wrong)


def test_a_poor_result_explains_itself():
    fields = ["n:name", "born:date", "nr:digits"]
    records = load(fields, n=NAMES, born=DAYS[:12], nr=CODES[:3] + [""] * 9)
    assert not [*explain(records, "alice", None, 6, 12)]
    notes = " ".join(explain(records, "alice", None, 0, 12))
    assert all(part in notes for part in ['"nr" is mostly empty', "1 n, 2 born", "`encoding="])
    records = load(
        fields, n=[*NAMES, "Ashbi"], born=DAYS[:12] + DAYS[:1], nr=CODES[:12] + CODES[:1]
    )
    assert "`many='bob'`" in next(explain(records, "bob", None, 6, 12))
    assert not [*explain(records, "bob", "bob", 6, 12)]
