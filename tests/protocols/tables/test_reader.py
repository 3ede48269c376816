import csv
import datetime
import io
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from mpc import InputError
from protocols.tables import ReadOptions, delimited, read_table
from protocols.tables.numbers import read_numbers

CLEAN = "Town,Zip code,Play\nZürich,007,NA\nKöln,,none\nMálaga,12,yes\n"
NAMES = ["Town", "Zip code", "Play"]
ROWS = [("Zürich", "007", "NA"), ("Köln", "", "none"), ("Málaga", "12", "yes")]


def rows_of(table, names=None):
    columns = table.columns if names is None else [table[name] for name in names]
    return list(zip(*(column.cells() for column in columns), strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(hidden=(), corner=(0, 0), **sheets):
        path = tmp_path / "t.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
                if name in hidden:
                    sheet.hide()
        return path

    return save


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Report, 2024\n\n" + CLEAN,
    "title that is a column": "Play\n" + CLEAN,
    "details": "Target,Play\nMade,today\n" + CLEAN,
    "title in quotes": '"Big, bad" report\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "spaces around quotes": CLEAN.replace(",007,", ', "007" ,'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("NA\n", "NA,\n"),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "other names": CLEAN.replace("Town,Zip code", "TOWN ,zip_code"),
    "repeated header": CLEAN.replace("Köln", "Town,Zip code,Play\nKöln"),
    "other columns": ",Play,x,Zip code,Town\n0,NA,1,007,Zürich\n1,none,,,Köln\n2,yes,,12,Málaga\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, form):
    path = saved(FORMS[form])
    assert rows_of(read_table(path, NAMES), NAMES) == ROWS
    assert rows_of(read_table(path, ["Play"], others=True), NAMES) == ROWS
    assert rows_of(read_table(path), NAMES) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,c\n1,2\n", 'no column "b". Its header has: a, c'),
        ("a,b,b\n1,2,3\n", 'columns 2 and 3 are both called "b"'),
        ("a,b\n1,2\n1,2,3\n", 'line 3: the header has 2 columns, but this row goes on with "3"'),
        ('a,b\n"1\n",\n\n1\n', "line 5: the header names 2 columns, but this row has only 1 cell"),
        ('a,b\n1,2\n"1,2\n3,4\n', "line 3: a quote opens a cell"),
        ('a,b\n"1,2\n3,"4"\n', "line 2: a quote opens a cell"),
        ('\n"a,b\n1,2\n', "line 2: a quote opens a cell"),
        (b"a,b\n\x81,2\n", "not text in UTF-8, UTF-16 or cp1252"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (b"PAR1\x15 broken", "Cannot read"),
        ("a,b" + ",c" * 20_000 + "\n", "the limit is 16,384"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content), ["a", "b"])


def test_a_line_without_end_is_refused(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_LENGTH", 80)
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 40)
    assert len(read_table(saved("a\n" + ("x" * 39 + "\n") * 9))) == 9
    with pytest.raises(InputError, match="a line of over 40 characters"):
        read_table(saved("a\n" + "x" * 500))


def test_things_that_are_no_table(tmp_path):
    for source in (tmp_path, tmp_path / "absent.csv", [[1, 2]]):
        with pytest.raises(InputError):
            read_table(source)


def test_stray_quotes_stay_text(saved):
    table = read_table(saved('a,b\n5" nail,"Big" Joe\nx^2,"say ""hi"", then"\n'))
    assert rows_of(table) == [('5" nail', '"Big" Joe'), ("x^2", 'say "hi", then')]


def test_a_comma_in_a_quoted_name_is_no_separator(saved):
    assert read_table(saved('"a";"b, c"\n')).names == ("a", "b, c")


def test_the_header_is_parsed_as_the_rows_are(saved):
    row = '"Big" Joe; "a, b" ;5" nail\n'
    table = read_table(saved(row * 2 + "x;y;z\n"))
    assert table.names == ('"Big" Joe', "a, b", '5" nail')


@pytest.mark.parametrize("name", ["刘洋", "Ñ", "Иванов", "한", "Ã©", "😊"])
def test_valid_utf_8_is_never_read_as_anything_else(saved, name):
    for rows in (0, 26, 2000):
        table = read_table(saved("id,name\n" + "a,Smith\n" * rows + f"b,{name}\n"))
        assert table["name"].cell(rows) == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_sample_of_a_large_file_may_end_anywhere(saved, monkeypatch, encoding):
    path = saved(("\ufeffa,b\n" + "上😊,é\n" * 9).encode(encoding))
    for size in range(16, 70):
        monkeypatch.setattr("mpc.files.reading.SAMPLE_BYTES", size)
        assert rows_of(read_table(path)) == [("上😊", "é")] * 9


def test_the_encoding_of_the_sample_holds_for_the_rest(saved, monkeypatch):
    monkeypatch.setattr("mpc.files.reading.SAMPLE_BYTES", 40)
    start = "a,b\né,1\n" + "x,2\n" * 20
    # The last row alone would be valid UTF-8.
    assert read_table(saved((start + "Ã©,3\n").encode("cp1252")))["a"].cell(21) == "Ã©"
    with pytest.raises(InputError, match="is utf-8 in its first 40 bytes, but not further on"):
        read_table(saved(start.encode() + "é,3\n".encode("cp1252")))


def test_an_empty_file_logs_nothing(saved, caplog):
    with pytest.raises(InputError, match="is empty"):
        read_table(saved(b"\xef\xbb\xbf"))
    assert not caplog.records


def test_the_exact_name_wins_over_a_similar_one(saved):
    table = read_table(saved("x,X\n1,2\n"), ["X", "x"])
    assert rows_of(table, ["X", "x"]) == [("2", "1")]


def test_one_column_cannot_stand_for_two_names(saved):
    with pytest.raises(InputError, match="one column for both"):
        read_table(saved("x,y\n1,2\n"), ["X", "x"])


def test_optional_columns_and_a_header_alone(saved):
    table = read_table(saved("a,b,c"), ["a"], optional=["c", "d"])
    assert (table.names, len(table), "d" in table) == (("a", "c"), 0, False)


def test_the_row_limit(saved):
    assert len(read_table(saved(CLEAN + "\n\n"), max_rows=3)) == 3
    with pytest.raises(InputError, match=r"more than 2 rows. Raise `max_rows=`"):
        read_table(saved(CLEAN), max_rows=2)


@pytest.mark.parametrize("seed", range(8))
def test_cells_and_lines_survive_any_batch_boundary(saved, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "BATCH_LENGTH", rng.randrange(40, 200))
    monkeypatch.setattr("mpc.files.reading.SAMPLE_BYTES", rng.randrange(40, 200))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerow("abc")
    rows, lines = [], []
    for _ in range(60):
        rows.append(["".join(rng.choices('xy,"\n;', k=rng.randrange(5))) for _ in "ab"] + ["z"])
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(rows[-1])
    table = read_table(saved(text.getvalue().encode(rng.choice(["utf-8", "utf-16"]))), list("abc"))
    assert [[column.cell(r) for column in table.columns] for r in range(len(table))] == rows
    assert table.positions.tolist() == lines


def test_a_column_of_all_different_texts(saved):
    texts = [f"record number {n}" for n in range(70_000)]
    table = read_table(saved("id,k\n" + "".join(f"{text},k\n" for text in texts)))
    assert table["id"].cells().to_list() == texts
    assert table["k"].codes.dtype == np.uint8


def test_damaged_files_are_read_or_refused(saved, workbook, tmp_path):
    rng = random.Random(0)
    pl.DataFrame(ROWS, schema=NAMES, orient="row").write_parquet(tmp_path / "t.parquet")
    samples = [(tmp_path / "t.parquet").read_bytes(), workbook(S=[NAMES, *ROWS]).read_bytes()]
    refused = 0
    for sample in [*samples * 15, *[CLEAN.encode()] * 150]:
        data = bytearray(sample)
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.choice(b'",;\n\r\0\xff x')
        try:
            assert len(read_table(saved(bytes(data)), ["Play"])) <= 6
        except InputError:
            refused += 1
    assert 0 < refused < 180


TYPED = {
    "n": [1.0, None, 2.5],
    "flag": [True, False, None],
    "day": [datetime.datetime(1970, 1, 24), None, datetime.datetime(2000, 1, 2, 3, 4, 5)],
    "text": ["007", "NA", None],
}
TYPED_ROWS = [
    ("1", "true", "1970-01-24", "007"),
    ("", "false", "", "NA"),
    ("2.5", "", "2000-01-02 03:04:05", ""),
]


def test_typed_cells_read_alike_in_every_format(workbook, tmp_path):
    pl.DataFrame(TYPED).write_parquet(parquet := tmp_path / "odd [1].data")
    book = workbook(S=[list(TYPED), *zip(*TYPED.values(), strict=True)])
    frames = [pl.DataFrame(TYPED), pl.LazyFrame(TYPED), pd.DataFrame(TYPED)]
    for source in (parquet, book, *frames, pd.DataFrame(TYPED).convert_dtypes()):
        assert rows_of(read_table(source)) == TYPED_ROWS


BIG = 2**60 + 1


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (np.array([BIG, 1]), [str(BIG), "1"]),
        (np.array([BIG, 1.5], object), [str(BIG), "1.5"]),
        (np.array([BIG, 1], np.longdouble), [str(int(np.longdouble(BIG))), "1"]),
        (np.array([2**63 + 1, 1], ">u8"), [str(2**63 + 1), "1"]),
        (np.array([-2, 1], ">i2"), ["-2", "1"]),
        (np.array([2.5, np.nan], ">f8"), ["2.5", ""]),
        (np.array([2, 1j], ">c16"), ["(2+0j)", "1j"]),
        (np.ma.array([7, 8], mask=[False, True]), ["7", ""]),
        (np.array([BIG, np.ma.masked], object), [str(BIG), ""]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_a_frames_numbers_stay_exact_beside_floats(library, cells, texts):
    table = read_table(library.DataFrame({"n": cells, "f": [0.5, 1.5]}))
    assert rows_of(table) == list(zip(texts, ["0.5", "1.5"], strict=True))


def test_frames_and_parquet_are_read_whole_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("protocols.tables.frames._BATCH_CELLS", 14)
    data = {"n": range(100), "m": range(100, 200)}
    pl.DataFrame(data).write_parquet(tmp_path / "t.parquet", row_group_size=30)
    shuffled = pl.LazyFrame(data).select(pl.struct("n", "m").shuffle().alias("s")).unnest("s")
    for source in (tmp_path / "t.parquet", pl.DataFrame(data), pd.DataFrame(data), shuffled):
        table = read_table(source)
        assert sorted(rows_of(table)) == sorted((str(n), str(n + 100)) for n in range(100))
        assert table.positions.tolist() == list(range(1, 101))


def test_nothing_that_polars_calls_unstable_is_used(saved, workbook, tmp_path):
    pl.DataFrame(TYPED).write_parquet(tmp_path / "t.parquet")
    sources = [saved(FORMS["spaces around quotes"]), workbook(S=[["n"], [1], [2], [3]])]
    sources += [tmp_path / "t.parquet", pl.LazyFrame(TYPED), pd.DataFrame(TYPED)]
    with pl.Config(warn_unstable=True), warnings.catch_warnings(action="error"):
        assert [len(read_table(source)) for source in sources] == [3] * 5


def test_odd_columns_of_a_frame_do_not_stop_it():
    data = {"list": [[1], [2, 3]], "kind": ["a", "b"]}
    for frame in (pl.DataFrame(data), pd.DataFrame(data).astype({"kind": "category"})):
        assert rows_of(read_table(frame)) == [("[1]", "a"), ("[2, 3]", "b")]
        assert len(read_table(frame[:0])) == 0


def test_a_workbook_gives_the_sheet_with_the_columns_and_its_own_row_numbers(workbook):
    table = [["Title"], [], NAMES, *ROWS]
    path = workbook(["Old"], (2, 1), Notes=[["Read me"]], Old=table, Data=table, Empty=[])
    found = read_table(path, NAMES)
    assert rows_of(found) == ROWS
    assert found.place(0).endswith('t.xlsx, sheet "Data", row 6')


def test_two_fitting_sheets_need_a_choice(workbook):
    path = workbook(A=[NAMES, ROWS[0]], B=[NAMES, ROWS[1]])
    with pytest.raises(InputError, match=r"several sheets: A, B. Choose one with `sheet=`"):
        read_table(path, NAMES)
    assert rows_of(read_table(path, NAMES, options=ReadOptions(sheet="b"))) == [ROWS[1]]
    with pytest.raises(InputError, match='no sheet "C"'):
        read_table(path, NAMES, options=ReadOptions(sheet="C"))


def numbers_in(source, decimal=None):
    table = read_table(source, ["n"], options=ReadOptions(decimal=decimal))
    return read_numbers(table, "n")[table["n"].codes].tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1\xa0234,5", "1'234.5", " −２ ", "1.5E+03", ",5"], [1234.5, 1234.5, -2, 1500, 0.5]),
        (["007", "1" * 16, "nan", "inf", "1e999", "1,2,3", "", "."], [np.nan] * 8),
    ],
)
def test_numbers_as_people_write_them(saved, cells, numbers):
    path = saved("n;x\n" + "".join(f"{cell};x\n" for cell in cells))
    np.testing.assert_equal(numbers_in(path), numbers)


def test_an_ambiguous_number_is_not_guessed(saved, workbook):
    assert numbers_in(saved("n,x\n1.234,x\n")) == [1.234]
    assert numbers_in(workbook(corner=(2, 1), S=[["x", "n"], ["x", 1.234]])) == [1.234]
    for path in (
        saved("n;x\n1.234;x\n", "a.csv"),
        saved('n,x\n"1,234",x\n', "b.csv"),
        workbook(S=[["n"], ["1.234"]]),
    ):
        with pytest.raises(InputError, match=r"(line|row) 2: n is .*decimal="):
            numbers_in(path)
        assert sorted(numbers_in(path, "point") + numbers_in(path, "comma")) == [1.234, 1234]


def test_a_workbook_keeps_small_numbers_and_may_have_no_rows(workbook):
    numbers = [1e-10, 1.23456789012e-5, 0.3, 123456789012345]
    assert numbers_in(workbook(S=[["n"], *([n] for n in numbers)])) == numbers
    assert numbers_in(workbook(S=[["n", "x"]])) == []


def test_a_duration_among_texts_does_not_spoil_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["n", 1, 2])
        sheet.write_column("B1", ["time", "none", 1.5], book.add_format({"num_format": "[h]:mm"}))
    assert numbers_in(tmp_path / "t.xlsx") == [1, 2]
