"""Columns as people have them: amounts, dates, record numbers, and two parties' spellings."""

import datetime
import random

import polars as pl
import pytest

from mpc import InputError
from protocols.schema import Attribute, DraftOptions, Schema, merge_drafts
from protocols.tables import ReadOptions
from protocols.trees import Leaf, Split, Tree, remarks
from tests.protocols.coded import coded, draft_and_load, full_draft

NUMBERS = random.Random(0).choices(range(100, 9000, 25), k=120)
DAYS = [datetime.date(2023, 11, 1) + datetime.timedelta(number // 60) for number in NUMBERS]


def frame(cells, name="x", y="a"):
    return pl.DataFrame({name: [str(cell) for cell in cells], "kept": "k", "y": y})


def drafted(cells, name="x", **options):
    draft, [rows] = draft_and_load(frame(cells, name), "y", **options)
    return draft.schema.attributes[0], rows.codes[0].tolist(), " ".join(draft.notes)


def german(number):
    return f"{number:,}".replace(",", ".")


@pytest.mark.parametrize(
    "write",
    [
        "${:,.2f}".format,
        "${:,}".format,
        " USD {} ".format,
        "{} kg".format,
        "{}%".format,
        "{} mg/dL".format,
        "{} °C".format,
        lambda n: f"{german(n)} €",
        lambda n: f"{german(n)},00\xa0€",
        lambda n: f"£{n}" if n % 2 else n,
        lambda n: "<300" if n < 300 else ">8800" if n > 8800 else n,
    ],
)
def test_amounts_fall_into_the_bins_of_plain_numbers(write):
    attribute, codes, _ = drafted(map(write, NUMBERS))
    assert (attribute.bins, attribute.words) == (8, ())
    assert codes == [sum(number > cut for cut in attribute.cuts) for number in NUMBERS]


def test_bounds_and_losses_fall_on_the_right_side_of_a_cut():
    schema = Schema("y", ("a",), (Attribute.binned("x", [0, 5], unit="$"),))
    cells = ["<5", ">5", "≤ $5", "($3.00)", "-$3", "$-3", "$3"]
    assert coded(frame(cells), schema).codes[0].tolist() == [1, 2, 1, 0, 0, 0, 1]
    with pytest.raises(InputError, match=r"allows numbers in \$"):
        coded(frame(["3 €"]), schema)


def test_codes_and_several_units_are_not_binned():
    assert drafted([f"J{number % 15 + 10}" for number in range(120)])[0].bins == 0
    attribute, _, notes = drafted([f"{n} {'kg' if n % 2 else 'lb'}" for n in [*range(30)] * 4])
    assert attribute.bins == 0 and "several units" in notes


def test_numbers_among_many_spellings_of_no_value():
    gaps = ["NA", "N/A", "null", ".", "-", "missing", "n.d.", "#N/A"] * 40
    attribute, codes, _ = drafted([*NUMBERS, *gaps])
    assert (attribute.bins, attribute.words, set(codes[120:])) == (8, ("?",), {8})


@pytest.mark.parametrize("form", ["%F", "%d.%m.%Y", "%m/%d/%Y 14:30", "%d%b%Y", "%B %d, %Y"])
def test_dates_are_binned(form):
    attribute, codes, _ = drafted(day.strftime(form) for day in DAYS)
    cuts = [datetime.date.fromisoformat(name[-10:]) for name in attribute.values[:-1]]
    assert len(cuts) == 7 and codes == [sum(day > cut for cut in cuts) for day in DAYS]


def test_ambiguous_dates_name_a_remedy_that_works():
    cells = [day.strftime("%m/%d/%y") for day in DAYS]
    assert "latest_year" in drafted(cells)[2]
    assert drafted(cells, options=ReadOptions(latest_year=2030))[:2] == drafted(DAYS)[:2]


@pytest.mark.parametrize("name", ["mrn", "MRN", "Record No.", "patient_number", "ticket #"])
def test_a_record_number_is_left_out(name):
    numbers = random.Random(1).sample(range(100_000, 999_999), 60)
    assert drafted(numbers, name)[0].name == "kept"
    assert drafted(numbers, "price")[0].bins == 8


def test_each_type_survives_a_file(tmp_path):
    for cells, type in (
        (NUMBERS, "number"),
        ([1, 2], "number"),
        (DAYS, "date"),
        ("ab", "category"),
    ):
        schema = full_draft(frame(cells), "y").schema
        schema.save(tmp_path / "s.toml")
        assert schema.typed("x").type == type
        assert Schema.load(tmp_path / "s.toml") == schema


@pytest.mark.parametrize("form", ["{}", "{} mg"])
def test_a_few_numbers_keep_their_order_unless_the_schema_lacks_the_mark(tmp_path, form):
    cells = [form.format(number) for number in (10, 20, 30, 60, 70)]
    root = Split("x", {cell: Leaf("yes" if cell >= "6" else "no") for cell in cells})
    rows = frame(form.format(number) for number in (65, 200, 45, 46, -1))

    def predicted(**choices):
        draft = full_draft(
            frame(cells, y=[*["no"] * 4, "yes"]), "y", choices=DraftOptions(**choices)
        )
        Tree(merge_drafts([draft.schema] * 2).schema, root).save(tmp_path / "t.json")
        return Tree.load(tmp_path / "t.json").predict(rows)

    assert predicted() == ["yes", "yes", "no", "yes", "no"]
    assert predicted(categorical=["x"]) == ["no"] * 5


def merged(a, b, keep=()):
    return merge_drafts([full_draft(each, "y").schema for each in (a, b)], keep=keep)


def together(a, b, keep=()):
    return full_draft([a, b], "y", DraftOptions(keep=keep))


@pytest.mark.parametrize("draft", [merged, together])
@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (["02134", "10001"], ["2134.0", "10001"], "02134 and 2134"),
        (["Zürich", "Bern"], ["Zuerich", "Bern"], "Zürich and Zuerich"),
        (["non-smoker", "smoker"], ["nonsmoker", "smoker"], "non-smoker and nonsmoker"),
        (["M", "F"], ["male", "female"], "M and male"),
        (["yes", "no"], ["1", "0"], "yes and 1"),
        (["TRUE", "FALSE"], ["1", "0"], "Replace TRUE by 1"),
        (["m", "f"], ["1", "2"], "share no value"),
        ([0, 1], [1, 2], '"x" has 0, 1 for one party, and 1, 2 for the other'),
        ([1, 2, 3], [0, 1, 2], "the same codes"),
    ],
)
def test_two_codings_are_refused_unless_the_column_is_kept_as_it_is(draft, a, b, cause):
    with pytest.raises(InputError, match=f"{cause}.*keep='x'"):
        draft(frame(a), frame(b))
    assert len(draft(frame(a), frame(b), keep=["x"]).schema.column("x").values) > len(a)


@pytest.mark.parametrize("draft", [merged, together])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (["A+", "B"], ["A-", "b"]),
        (["A", "O"], ["AB", "O"]),
        (["1.5", "2"], ["15", "2.0"]),
        ([0, 1, 2], [0, 1, 2, 3]),
        (["Ayr", "Perth"], ["Leeds", "York"]),
        (["north"], ["south"]),
    ],
)
def test_values_that_do_differ_pass(draft, a, b):
    schema = draft(frame(a), frame(b)).schema
    assert [len(coded(frame(cells), schema)) for cells in (a, b)] == [len(a), len(b)]


@pytest.mark.parametrize(
    "cells", [["yes", "no", "Y"], ["0", "1", "no", "yes"], ["ex-smoker", "exsmoker"]]
)
def test_two_spellings_in_one_file_are_refused(cells):
    with pytest.raises(InputError, match="spelt in two ways"):
        full_draft(frame(cells), "y")


@pytest.mark.parametrize("draft", [merged, together])
def test_classes_that_the_parties_do_not_share(draft):
    a, b = (frame("ab", y=y) for y in (["dead", "alive"], ["1", "0"]))
    with pytest.raises(InputError, match="share no class"):
        draft(a, b)
    cases, controls = (frame("ab", y=y) for y in ("case", "control"))
    assert draft(cases, controls, keep=["y"]).schema.classes == ("case", "control")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([f"${n:,}" for n in NUMBERS], NUMBERS),
        ([f"${n:,}" for n in NUMBERS], ["$5", "$7"]),
        (DAYS, ["24.01.2024", "25.01.2024"]),
    ],
)
def test_merged_bins_fit_both_parties(a, b):
    schema = merge_drafts([full_draft(frame(cells), "y").schema for cells in (b, a)]).schema
    assert (schema.attributes[0].bins, schema.attributes[0].words) == (8, ())
    assert [len(coded(frame(cells), schema)) for cells in (a, b)] == [len(a), len(b)]


def test_drafts_in_different_units_are_not_merged():
    drafts = [full_draft(frame(f"{n} {u}" for n in NUMBERS), "y").schema for u in ("kg", "lb")]
    assert "the units kg, lb" in merge_drafts(drafts).notes[0]


def test_remarks_on_a_target_and_a_tree():
    x = (Attribute("x", ("a", "b")),)
    assert "11 different numbers" in next(remarks.on_target(Schema("y", [*map(str, range(11))], x)))
    schema = Schema("y", ("0", "1"), x)
    assert not [*remarks.on_target(schema)]
    leaf, split = (
        Tree(schema, Leaf("0")),
        Tree(schema, Split("x", {"a": Leaf("0"), "b": Leaf("1")})),
    )
    assert "never predicts y = 1" in next(remarks.on_tree(leaf))
    assert not [*remarks.on_tree(split)]
