import csv
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mpc import InputError
from protocols.schema import DraftOptions, merge_drafts
from protocols.schema.attribute import Attribute
from protocols.schema.binning import propose_cuts
from protocols.schema.schema import Schema
from tests.protocols.coded import coded, draft_and_load, full_draft

DATA = Path(__file__).resolve().parents[4] / "shared" / "data" / "id3"


def draft_column(cells, name="x", **choices):
    frame = pl.DataFrame({name: list(cells), "kept": "k", "y": "a"})
    draft = full_draft(frame, "y", choices=DraftOptions(**choices))
    found = [attribute for attribute in draft.schema.attributes if attribute.name == name]
    return (found[0] if found else None), " ".join(draft.notes + draft.disclosures)


def people(seed, count=300):
    rng = random.Random(seed)
    return pl.DataFrame(
        {
            "town": rng.choices(["Bonn", "bonn", "Aachen", "?", f"Town {seed}"], k=count),
            "age": [rng.randrange(18, 90) for _ in range(count)],
            "gain": [rng.choice([0] * 9 + [rng.uniform(1, 9000)]) * 1.0 for _ in range(count)],
            "y": rng.choices(["no", "yes", f"class {seed}"], k=count),
        }
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["b", "C", "", "a", "?"], ("a", "b", "C", "?")),
        (["10", "9", "2.0", "1,5"], ("1.5", "2", "9", "10")),
        (["007", "7", "none", "NA"], ("007", "7", "none", "?")),
        ([">50", "20-50", "<=20", "unknown"], ("<=20", "20-50", ">50", "unknown")),
        (
            ["10-19", "5 to 9", "under 5", "100+", "20"],
            ("under 5", "5 to 9", "10-19", "20", "100+"),
        ),
        (["(10,20]", "(-Inf,5]", "(5,10]"], ("(-Inf,5]", "(5,10]", "(10,20]")),
        (["ja", "nein"], ("nein", "ja")),
        (["Rain", "Rain ", "RAIN", "é", "e\u0301"], ("Rain", "é")),
        ([f"{n:05}" for n in range(9990, 10020)], tuple(f"{n:05}" for n in range(9990, 10020))),
    ],
)
def test_listed_values(cells, values):
    assert draft_column(cells * 5)[0].values == values


def test_spellings_taken_as_one_are_reported():
    assert "Rain = RAIN" in draft_column(["Rain", "Rain", "RAIN"])[1]
    assert "1.1 = 1.10" in draft_column(["1.1", "1.10"])[1]


def test_rare_values_are_named():
    assert "fewer than 8 rows have: gout." in draft_column(["flu"] * 8 + ["gout"] * 7)[1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Day", [f"D{n}" for n in range(14)]),
        ("row", range(14)),
        ("patient_id", [17, 5003, 92]),
        ("account", range(40_000_000, 50_000_000, 500_001)),
        ("customer", [*range(1000, 3100, 7), *range(90_000, 91_400, 7)]),
    ],
)
def test_identifiers_are_left_out_unless_kept(name, cells):
    attribute, notes = draft_column(cells, name)
    assert attribute is None
    assert f'Left out "{name}": it looks like an identifier' in notes
    assert draft_column(cells, name, keep=[name.upper()])[0] is not None


def test_measurements_that_all_differ_are_binned():
    attribute, _ = draft_column(random.Random(0).sample(range(20_000, 200_000), 200), bins=4)
    assert len(attribute.values) == 4
    assert all(cut % 5000 == 0 for cut in attribute.cuts)


def test_words_among_numbers_get_branches_unless_they_mean_missing():
    cells = [*map(str, range(50)), "refused"] * 2
    attribute, notes = draft_column(cells)
    assert (attribute.bins, attribute.words, "`missing=" in notes) == (8, ("refused",), True)
    assert draft_column(cells, missing=["x=Refused"])[0].words == ("?",)


def test_a_number_that_means_missing_is_found_in_any_spelling():
    frame = pl.DataFrame({"x": ["1", " -99", "-99.0", "-99"], "y": "a"})
    draft, (rows,) = draft_and_load(frame, "y", choices=DraftOptions(missing=["-99"]))
    assert (draft.schema.attributes[0].values, rows.codes.tolist()) == (("1", "?"), [[0, 1, 1, 1]])


@pytest.mark.slow
def test_drafts_of_messy_cells_always_fit_their_rows():
    rng = random.Random(0)
    pool = ["", "?", " ? ", "1", "1.0", "01", "-0", "1e15", "1,5", "1.5", "２", "+3", "a", "A", "ß"]
    pool += ["SS", "²", "2", "'=x", "=x", "1 000", "a  b", "\0", "nan", "1e-400", ".", "-"]
    for _ in range(60):
        tables = []
        for _ in range(2):
            cells = [*rng.sample(pool, rng.randrange(1, 5)), *map(str, range(rng.choice([0, 20])))]
            tables.append(pl.DataFrame({"x": cells, "y": "k"}))
        choices = DraftOptions(keep=["x"], min_rows=1)
        _, loaded = draft_and_load(tables, "y", choices=choices)
        merged = merge_drafts(
            [full_draft(t, "y", choices=choices).schema for t in tables], keep=["x"]
        ).schema
        assert [len(coded(table, merged)) for table in tables] == [*map(len, loaded)]


def test_choices():
    assert len(draft_column([*range(30)] * 2, categorical=["x"])[0].words) == 30
    assert draft_column("ab", drop=["X"])[0] is None
    assert "more than 1,000" in draft_column([f"v{n}" for n in range(1001)], keep=["x"])[1]
    for choice in ("keep", "drop", "categorical"):
        with pytest.raises(InputError, match='"typo"'):
            draft_column("ab", **{choice: ["typo"]})


@pytest.mark.parametrize("common", [0, 500, 999])
def test_a_common_number_takes_only_one_bin(common):
    counts = np.ones(1000, np.int64)
    counts[common] = 100_000
    cuts = propose_cuts(np.arange(1000.0), counts, 8)
    sizes = np.bincount(np.searchsorted(cuts, np.arange(1000)))
    assert len(cuts) == 7
    assert sizes.max() < 1.6 * 1000 / 7


def test_cuts_leave_no_bin_empty_at_any_scale():
    rng = np.random.default_rng(0)
    for scale in (1e-320, 1e-9, 1, 1e12, 1e307):
        for _ in range(20):
            numbers = np.unique(rng.normal(size=rng.integers(11, 60)) * scale)
            cuts = propose_cuts(numbers, rng.zipf(1.5, len(numbers)), int(rng.integers(2, 20)))
            assert set(np.searchsorted(cuts, numbers)) == set(range(len(cuts) + 1)) != {0}


@pytest.mark.parametrize("split", [0, 1, 150, 300])
def test_order_and_division_of_rows_change_nothing(split):
    whole = people(1)
    shuffled = whole.sample(fraction=1, shuffle=True, seed=split)
    parts = [shuffled[:split], shuffled[split:].select(reversed(whole.columns))]
    draft, loaded = draft_and_load(parts, "Y")
    assert draft == full_draft(whole, "y")
    for part, rows in zip(parts, loaded, strict=True):
        np.testing.assert_array_equal(rows.codes, coded(part, draft.schema).codes)


def test_a_column_that_one_table_lacks_is_left_out():
    draft = full_draft([people(1), people(2).drop("age")], "y")
    assert [attribute.name for attribute in draft.schema.attributes] == ["town", "gain"]
    assert any('Left out "age"' in note for note in draft.notes)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (people(1)[:0], "no rows"),
        (people(1).select("y"), "No column is left"),
        (pl.DataFrame({"x": "a", "y": range(300)}), "cannot be the target"),
    ],
)
def test_tables_that_give_no_schema(frame, message):
    with pytest.raises(InputError, match=message):
        full_draft(frame, "y")


def test_merged_drafts_fit_both_parties_rows():
    tables = [people(1), people(2).with_columns(pl.col("age") // 30, extra=pl.lit("e"))]
    a, b = (full_draft(table, "y").schema for table in tables)
    merged, notes, _ = merge_drafts([a, b])
    assert merged == merge_drafts([b, a]).schema
    assert merge_drafts([a, a]).schema == a
    assert merged.classes == ("class 1", "class 2", "no", "yes")
    assert merged.attributes[1] == a.attributes[1]
    assert (merged.attributes[2].cuts[0], merged.attributes[2].bins <= 8) == (0, True)
    assert notes == ['Left out "extra": not every draft has it.']
    assert [len(coded(table, merged)) for table in tables] == [300, 300]


def test_merging_keeps_what_a_party_edited():
    a = Schema("y", ("k",), (Attribute("x", ("a", "A", "rare"), other="rare"),), ("NA",))
    b = Schema("Y", ("K",), (Attribute("X", ("a", "b", "NA")),))
    expected = Attribute("x", ("A", "a", "b", "rare", "?"), other="rare")
    assert merge_drafts([a, b]).schema == Schema("y", ("K",), (expected,), ("NA",))
    with pytest.raises(InputError, match="same `target=`"):
        merge_drafts([a, Schema("z", b.classes, b.attributes)])


@pytest.mark.skipif(not DATA.exists(), reason="needs the public data sets")
@pytest.mark.parametrize("name", ["car", "kr-vs-kp", "nursery", "mushroom"])
def test_public_data_keeps_every_column_and_value(name):
    with open(DATA / f"{name}.csv", newline="") as file:
        columns = [(head, set(cells)) for head, *cells in zip(*csv.reader(file), strict=True)]
    schema = full_draft(DATA / f"{name}.csv", "class").schema
    drafted = [(attribute.name, set(attribute.values)) for attribute in schema.attributes]
    assert [*drafted, ("class", set(schema.classes))] == columns
