import codecs
import csv

import polars as pl
import pytest

from mpc import InputError
from protocols.tables import fold, read_table, write_csv


def read_back(path, **dialect):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def test_a_formula_is_written_as_text_and_still_matches_when_read(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "\t=x"]
    write_csv(path := tmp_path / "t.csv", pl.DataFrame({"=name": formulas, "x": "x"}))
    assert [row[0] for row in read_back(path)] == ["'" + text for text in ["=name", *formulas]]
    assert fold(read_table(path, ["=name"])["=name"].cell(0)) == fold("=1+1")


def test_other_cells_are_kept(tmp_path):
    texts = ["-1.5", "+", "-", "-1e-3", "<=50K", "007", 'a,"b"', "a\nb", "$1", ""]
    write_csv(path := tmp_path / "t.csv", pl.DataFrame({"text": texts, "n": -2}))
    assert read_back(path) == [["text", "n"], *([text, "-2"] for text in texts)]


def test_a_semicolon_cannot_start_a_cell_of_its_own(tmp_path):
    write_csv(path := tmp_path / "t.csv", pl.DataFrame({"text": ["a;=1+1"]}))
    assert read_back(path, delimiter=";") == [["text"], ["a;=1+1"]]


def test_the_byte_order_mark_comes_only_with_text_beyond_ascii(tmp_path):
    batches = [pl.DataFrame({"a": ["x"], "b": ["y"]}), pl.DataFrame({"a": ["é"], "b": [None]})]
    write_csv(path := tmp_path / "t.tsv", batches[:1])
    assert path.read_bytes() == b"a\tb\nx\ty\n"
    write_csv(path, iter(batches), header=["same", "same"])
    assert path.read_bytes() == codecs.BOM_UTF8 + "same\tsame\nx\ty\né\t\n".encode()


def test_a_failure_leaves_the_old_file(tmp_path):
    def batches():
        yield pl.DataFrame({"a": ["x"]})
        raise InputError("stop")

    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(InputError, match="stop"):
        write_csv(path, batches())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="The output is CSV"):
        write_csv(tmp_path / "t.xlsx", pl.DataFrame({"a": ["x"]}))
