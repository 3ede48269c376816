"""Tables against pandas, and what the release rules withhold."""

import math

import numpy as np
import pandas as pd
import pytest

import mpc
import mpc.testing
from protocols.release import People
from protocols.statistics import table
from tests.protocols.statistics.people import holders, people, pooled, schema_of

EXACT = {"min_cell": 1, "round_to": 1}


def summary(tables, runner=mpc.simulate, options=None, **public):
    run = runner(table, **tables, public={"schema": schema_of(tables), **public}, options=options)
    assert run["alice"] == run["bob"]
    return run["alice"]


def released(count):
    return None if count < 8 else 5 * round(count / 5)


def in_cells(*groups, unlinked=8):
    """Bob's numbers, in one of alice's cells for each group. Both have further people."""
    cells = [f"c{i}" for i, group in enumerate(groups) for _ in group]
    others = [f"c{i}" for i in range(len(groups))] * unlinked
    numbers = np.concatenate([[math.nan] * len(others), *groups, np.resize(groups[0], unlinked)])
    frame = pd.DataFrame({"cell": [*others, *cells, *["c0"] * unlinked], "x": numbers})
    ends = slice(len(frame) - unlinked), slice(len(others), None)
    return holders(frame, *ends, (["cell"], ["x"]))[0]


def two_by_two(cells, unlinked):
    """Linked people by alice's `a` and bob's `b`. Each of a0, a1, b0 and b1 has further ones."""
    rows = [("a0", "")] * unlinked[0] + [("a1", "")] * unlinked[1]
    rows += [(f"a{i}", f"b{j}") for (i, j), count in np.ndenumerate(cells) for _ in range(count)]
    ends = slice(len(rows)), slice(sum(unlinked[:2]), None)
    rows += [("", "b0")] * unlinked[2] + [("", "b1")] * unlinked[3]
    return holders(pd.DataFrame(rows, columns=["a", "b"]), *ends, (["a"], ["b"]))[0]


@pytest.mark.parametrize("by", [["region", "smoker", "ill"], ["smoker"], ["ill", "region"]])
def test_counts_are_those_of_pandas_rounded(by):
    tables, joined = holders(people(300), slice(-100), slice(100, None))
    found, counts = summary(tables, by=by).to_frame(), joined.groupby(by).size()
    assert found.columns == [*by, "count"]
    assert found["count"].to_list() == list(map(released, counts))
    assert found.select(by).rows() == list(counts.index.to_frame().itertuples(index=False))
    assert summary(tables, by=by, **EXACT).to_frame()["count"].to_list() == list(counts)


@pytest.mark.parametrize("cohort", ["alice", "bob"])
@pytest.mark.parametrize("by", [["smoker", "ill"], ["ill"], ["smoker"]])
def test_a_cohort_counts_the_unlinked_too(by, cohort):
    tables, _ = holders(people(300), slice(-100), slice(100, None))
    how = "left" if cohort == "alice" else "right"
    joined = tables["alice"].source.join(tables["bob"].source, how=how, rsuffix="_").fillna("?")
    found = summary(tables, by=by, cohort=cohort, **EXACT)
    counts = {tuple(row[:-1]): row[-1] for row in found.to_frame().rows()}
    assert counts == joined.value_counts(by).to_dict()
    assert found.people == People(cohort, 200)


@pytest.mark.parametrize(
    ("cells", "unlinked", "shown"),
    [
        ([[8, 7], [0, 12]], [20, 20, 20, 20], [10, None, None, 10]),
        ([[40, 3], [20, 20]], [5, 0, 20, 20], [40, None, 20, 20]),
        ([[40, 3], [20, 20]], [4, 0, 20, 20], [None, None, 20, 20]),
        ([[40, 20], [0, 20]], [20, 20, 8, 0], [40, 20, None, 20]),
        ([[40, 20], [0, 20]], [20, 20, 7, 0], [None, 20, None, 20]),
    ],
)
def test_small_cells_and_nearly_all_of_a_group_are_withheld(cells, unlinked, shown):
    found = summary(two_by_two(cells, unlinked), by=["a", "b"])
    assert found.to_frame()["count"].to_list() == shown
    assert found.people.about == sum(filter(None, shown))


def test_a_withheld_cell_that_may_be_large_says_so(tmp_path):
    found = summary(two_by_two([[40, 3], [20, 2]], [4, 20, 20, 20]), by=["a", "b"])
    found.save(tmp_path / "table.csv")
    note = "or nearly all of a group"
    lines = [
        "a,b,count,note",
        f"a0,b0,<8,{note}",
        f"a0,b1,<8,{note}",
        "a1,b0,20,",
        f"a1,b1,<8,{note}",
    ]
    assert (tmp_path / "table.csv").read_text().splitlines() == lines
    assert found.text().startswith("It counts the people who are in both tables: about 20 in")


def test_in_a_cohort_the_unlinked_cell_gives_no_withheld_count_back():
    """Bob knows the size of alice's cohort, and nearly all of his b0 are in it."""
    found = summary(two_by_two([[40, 20], [0, 20]], [30, 30, 2, 20]), by=["b"], cohort="alice")
    assert found.to_frame().rows() == [("b0", None), ("b1", 40), ("?", None)]


def test_a_group_whose_members_are_all_linked_looks_like_one_with_none():
    frame = pd.DataFrame({"ward": np.repeat(["renal", "eye", "heart"], [20, 20, 60]), "hiv": "yes"})
    in_registry = (frame.ward == "renal") | (frame.index >= 80)
    tables, _ = holders(frame, slice(-10), in_registry, (["ward"], ["hiv"]))
    found = summary(tables, by=["ward"]).to_frame()
    assert dict(found.rows()) == {"eye": None, "heart": 10, "renal": None}


def test_a_pooled_cell_needs_its_minimum_at_each_party():
    alice = pd.DataFrame({"a": ["p"] * 8 + ["q"] * 7 + ["r"] * 90})
    bob = pd.DataFrame({"a": ["p"] * 8 + ["q"] * 90})
    found = summary({"alice": alice, "bob": bob}, by=["a"])
    assert found.to_frame().rows() == [("p", 15), ("q", None), ("r", None)]
    assert found.text().splitlines()[-1].split() == ["r", "<8", "at", "either", "party"]


@pytest.mark.slow
@pytest.mark.parametrize("number", ["income", "share"])
@pytest.mark.parametrize("kind", ["pooled", "linked", "few columns at its holder"])
def test_a_mean_is_rounded_to_its_standard_error_and_a_deviation_to_two_digits(kind, number):
    frame, by = people(900), ["region", "smoker"]
    frame.loc[::7, number] = None
    frame[number] -= frame[number].median()
    if kind == "pooled":
        tables, rows = pooled(frame, 450), frame
    elif kind == "linked":
        tables, rows = holders(frame, slice(-100), slice(100, None))
    else:  # The rows are then bob's, and the number is hidden.
        tables, rows = holders(frame, slice(-100), slice(500, None), ([number], by))
    found = summary(tables, mpc.run_local, by=by, mean=number).to_frame()
    expected = rows.groupby(by)[number].agg(["count", "mean", "sem", "std"])
    for row, (count, mean, error, deviation) in zip(found.rows(), expected.to_numpy(), strict=True):
        places = (digits - math.floor(math.log10(x)) for x, digits in ((error, 0), (deviation, 1)))
        rounded = map(round, (mean, deviation), places)
        assert row[2:] == pytest.approx((released(count), *rounded), rel=1e-12)


def test_the_file_shows_no_mean_of_few_or_of_equal_numbers(tmp_path):
    groups = [range(30), [*range(29), math.nan], range(7), [12.25] * 30, [0] * 30]
    groups += [[-9.81, 9.81] * 15, [-9.77, 9.77] * 15, [*range(29), -9e4]]
    summary(in_cells(*groups), by=["cell"], mean="x").save(tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines() == [
        "cell,count,mean,sd,note",
        "c0,30,15,8.8,",
        "c1,30,,,",
        "c2,<8,,,or nearly all of a group",
        "c3,30,,,",
        "c4,30,,,",
        "c5,30,0,10,",
        "c6,30,0,9.9,",
        "c7,30,-3000,16000,",
    ]


@pytest.mark.parametrize("value", [0.001, 3e-11, 7e14])
def test_equal_pooled_numbers_have_no_mean(value):
    frame = pd.DataFrame(
        {"a": ["p"] * 37 + ["q"] * 33, "x": value * np.r_[[1] * 37, range(33)] / 32}
    )
    found = summary({"alice": frame, "bob": frame[1:]}, by=["a"], mean="x").to_frame()
    assert found["mean"].to_list() == [None, pytest.approx(value / 2, rel=0.05)]


def test_a_pooled_mean_needs_thirty_people_at_each_party():
    alice, bob = (pd.DataFrame({"a": ["p"] * 30 + ["q"] * n, "x": range(30 + n)}) for n in (29, 99))
    found = summary({"alice": alice, "bob": bob}, by=["a"], mean="x").to_frame()
    assert found.rows() == [("p", 60, 15, 8.7), ("q", 130, None, None)]


def test_a_missing_category_has_its_own_cell():
    frame = people(100)
    frame.loc[10:39, "smoker"] = None
    assert summary(holders(frame)[0], by=["smoker"]).to_frame().row(-1) == ("?", 20)


def test_no_overflow_with_the_largest_numbers():
    tables = in_cells([-9.91e14, 9.91e14, 9.87e14] * 400)
    found = summary(tables, options={"overflow": True}, by=["cell"], mean="x")
    assert found.to_frame().row(0) == ("c0", 1200, 3.3e14, 9.3e14)


@pytest.mark.slow
def test_alice_sees_no_more_than_the_rounded_table():
    """Bob's tables differ in a small cell, in a count, in the digits that are rounded away, and in
    the size of an unlinked number. With looser rules the same check fails."""
    tables = in_cells(np.r_[1:31, 15.5], range(7))
    bob, public = tables["bob"], {"schema": schema_of(tables), "by": ["cell"], "mean": "x"}
    other = bob.source.assign(x=np.r_[1:31, 15.7, [math.nan] * 3, 70:74, 100:900:100])
    other.iloc[0, 0] = 0.9
    cases = [tables, {**tables, "bob": type(bob)(other, bob.alignment, "id")}]
    mpc.testing.check_leaks(table, cases, party="alice", public=public)
    with pytest.raises(mpc.testing.Leak):
        mpc.testing.check_leaks(table, cases, party="alice", public={**public, **EXACT})


@pytest.mark.parametrize("cohort", ["both", "bob"])
@pytest.mark.parametrize("mean", [None, "pressure"])
def test_traffic_does_not_depend_on_the_overlap(mean, cohort):
    frame, costs = people(400), set()
    public = {"schema": schema_of(holders(frame)[0]), "by": ["smoker", "ill"], "mean": mean}
    for start in (0, 130, 200):
        tables, _ = holders(frame, slice(200), slice(start, start + 200))
        cost = mpc.simulate(table, **tables, public={**public, "cohort": cohort}).cost
        costs.add((cost.bytes, cost.rounds))
    assert len(costs) == 1


@pytest.mark.parametrize(
    ("public", "message"),
    [
        ({"by": ["weight"]}, "no column"),
        ({"by": ["ill", "ILL"]}, "named twice"),
        ({"by": "ill"}, "column names"),
        ({"by": []}, "at least one"),
        ({"by": ["smoker"], "mean": "ill"}, "two values"),
        ({"by": ["smoker"], "mean": "region"}, "does not hold numbers"),
        ({"by": ["smoker"], "min_cell": 0}, "`min_cell=`"),
        ({"by": ["smoker"], "cohort": "all"}, "`cohort=`"),
        ({"by": ["income", "share", "year", "pressure"]}, "the limit is 2,000"),
    ],
)
def test_refusals(public, message):
    with pytest.raises(mpc.InputError, match=message):
        summary(holders(people(100))[0], **public)


def test_a_mean_of_two_numbers_is_refused():
    with pytest.raises(mpc.InputError, match="two values"):
        summary(in_cells([0, 1] * 20), by=["cell"], mean="x")
