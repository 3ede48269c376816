"""Inputs on which a figure could show a few people, or be wrong beside an extreme value."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import mpc
from protocols.statistics import Describe, KaplanMeier, Model, NoFit, Rates, Table, analyse
from tests.protocols.statistics.people import columns_of, holders, pooled

slow = pytest.mark.slow
ALICE = ["ward", "age"]


def patients():
    """Of 40 renal patients, 39 have HIV. Alice lacks the last 60 people, and bob none."""
    random, rows = np.random.default_rng(0), np.arange(460)
    return pd.DataFrame(
        {
            "ward": np.where(rows < 40, "renal", "other"),
            "age": np.where(rows == 50, 101, random.integers(20, 90, 460)),
            "hiv": np.where((rows < 39) | (rows >= 300), "yes", "no"),
            "x": random.normal(27, 4, 460).round(2),
            "t": random.uniform(0.1, 3, 460).round(3),
            "visits": random.poisson(3, 460),
        }
    )


def run(frame, analysis, **public):
    tables, _ = holders(
        frame, slice(400), slice(None), (ALICE, [c for c in frame if c not in ALICE])
    )
    return run_on(tables, analysis, **public)


def run_on(tables, analysis, **public):
    public = {"schema": columns_of(tables), "analysis": analysis, **public}
    return mpc.simulate(analyse, **tables, public=public)["alice"]


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("CASE WHEN age > 100 THEN 1 ELSE 0 END", "category has fewer"),
        ("greatest(age, 100)", "differ from all the others"),
        ("(age > 100) * t", "differ from all the others"),
    ],
)
def test_a_number_that_singles_one_person_out_gives_no_fit(old, message):
    with pytest.raises(NoFit, match=message):
        run(patients(), Model("linear", "x ~ old"), derive={"old": old})


def test_a_mean_shows_no_count():
    with pytest.raises(mpc.InputError, match="two values"):
        run(patients(), Table(["ward"], "h"), derive={"h": "CASE WHEN hiv THEN 2.5 ELSE 0 END"})
    found = run(patients(), Table(["hiv"], "h"), derive={"h": "greatest(age, 100)"}).to_frame()
    assert found["mean"].count() == 0


@pytest.mark.parametrize(("wild", "median"), [(999_999, 27), (1.234e14, None)])
def test_an_extreme_value_leaves_the_median_right_or_withheld(wild, median):
    frame = patients()
    frame.loc[0, "x"] = wild
    [found] = run(frame, Describe(["x"])).to_frame().filter(column="x", value="")["median"]
    assert found == (median and pytest.approx(frame.x[:400].median(), abs=0.05))


@slow
def test_an_unlinked_extreme_value_makes_no_poisson_fit_and_no_rate_wrong():
    frame = patients()
    frame.loc[450, ["visits", "t"]] = 123_456_789, 1_234_567_890_123
    with pytest.raises(NoFit, match='"visits" has an extreme value'):
        run(frame, Model("poisson", "visits ~ ward"))
    assert run(frame, Rates("t", "hiv")).to_frame().row(0)[:3] == (140, None, None)


def test_nearly_all_of_a_group_is_withheld_however_it_is_asked_for():
    found = run(patients(), Table(["hiv"]), where="(ward = 'renal' AND hiv)")
    assert found.to_frame()["count"].count() == 0
    assert "It counts those who are left of the people who are in both" in found.text()
    found = run(patients(), Describe(["ward"], ["hiv"])).to_frame().filter(hiv="yes")
    assert found["count"].to_list() == [140, None, None, None]
    alone = run(patients(), KaplanMeier("t", "hiv", [1.5, 3]), where="ward = 'renal'")
    beside = run(patients(), KaplanMeier("t", "hiv", [1.5, 3], ["ward"])).to_frame()
    assert alone.events is None
    for curve in (alone.to_frame(), beside.filter(ward="renal")):
        assert curve["survival"].is_null().to_list() == [False, True]


@slow
@pytest.mark.parametrize(("event", "by"), [("hiv", []), ("ward = 'other'", ["hiv"])])
@pytest.mark.parametrize(("without", "is_shown"), [(7, False), (8, True)])
def test_no_step_of_a_curve_has_nearly_all_whom_the_holder_of_the_times_knows(
    event, by, without, is_shown
):
    """Alice knows whose time ends between 40 and 50. All but a few of those have HIV."""
    frame = patients()
    is_in_step = (frame.age > 40) & (frame.age <= 50)
    has_hiv = np.where(is_in_step, is_in_step.cumsum() > without, frame.index % 2)
    frame["hiv"] = np.where(has_hiv, "yes", "no")
    frame["ward"] = np.where(is_in_step | (frame.index % 3 > 0), "other", "renal")
    curves = run(frame, KaplanMeier("age", event, [40, 50, 60], by)).to_frame()
    points = (curves.filter(hiv="yes") if by else curves)["survival"]
    assert points.is_not_null().to_list() == [True, is_shown, True]


@slow
def test_which_points_are_withheld_does_not_say_when_an_event_fell():
    """Bob knows who had an event in each of these steps, which is seldom more than two people."""
    curves = run(patients(), KaplanMeier("t", "hiv", [n / 30 for n in range(1, 31)], ["ward"]))
    assert not curves.to_frame()["survival"].count()


@pytest.mark.parametrize(("events", "has_fit"), [(11, False), pytest.param(12, True, marks=slow)])
@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_a_fit_needs_three_events_for_each_term(kind, events, has_fit):
    frame = patients().assign(hiv=lambda f: np.where(f.index < events, "yes", "no"))
    terms = "age + x + visits + I(age ** 2)"
    model = (
        Model(kind, f"hiv ~ {terms}")
        if kind == "logistic"
        else Model(kind, terms, None, "t", "hiv")
    )
    with nullcontext() if has_fit else pytest.raises(NoFit, match="needs 12 people"):
        assert run(frame, model).events == 10


@pytest.mark.parametrize("others", [0, pytest.param(4_000, marks=slow)])
@pytest.mark.parametrize("row", [5, 450])
@pytest.mark.parametrize(
    ("column", "value", "formula", "message"),
    [
        (lambda f: 100, 50, "age ~ it", "differ from all the others"),
        (lambda f: f.x, 412, "age ~ it", '"it" has an extreme value'),
        (lambda f: f.x, 412, "it ~ age", '"it" has an extreme value'),
        (lambda f: f.visits, -2, "poisson", "needs counts"),
    ],
)
def test_one_odd_row_gives_no_fit_whether_or_not_it_is_linked(
    column, value, formula, message, row, others
):
    """With 4,000 others, bob's file is so much the larger that its columns are fetched at once."""
    frame = patients().assign(it=column)
    frame = pd.concat([frame, frame.sample(others, replace=True)], ignore_index=True)
    frame.loc[row, "it"] = value
    model = Model("poisson", "it ~ age") if formula == "poisson" else Model("linear", formula)
    with pytest.raises(NoFit, match=message):
        run(frame, model)


@pytest.mark.parametrize(("renal", "has_fit"), [(29, False), pytest.param(30, True, marks=slow)])
def test_a_category_needs_people_for_each_of_its_own_terms(renal, has_fit):
    frame = patients().assign(ward=lambda f: np.where(f.index < renal, "renal", "other"))
    with nullcontext() if has_fit else pytest.raises(NoFit, match="too few for its interactions"):
        assert len(run(frame, Model("linear", "x ~ ward * age + ward * t")).terms) == 6


def test_a_number_that_is_nearly_always_zero_needs_its_events_too():
    frame = patients().assign(it=lambda f: np.where(f.index < 11, f.t, 0))
    with pytest.raises(NoFit, match="needs 12 people whose target"):
        run(frame, Model("linear", "it ~ age + x + visits + I(age ** 2)"))


@pytest.mark.parametrize(
    ("rows", "has_fit"),
    [([350], False), ([450], False), (range(350, 357), False), (range(350, 358), True)],
)
def test_two_columns_that_few_rows_set_apart_give_no_fit(rows, has_fit):
    frame = patients().assign(treated=lambda f: np.where(f.index.isin(rows), "no", f.hiv))
    with nullcontext() if has_fit else pytest.raises(NoFit, match="set two of its columns apart"):
        assert len(run(frame, Model("linear", "age ~ hiv + treated")).terms) == 3


def test_several_extreme_values_do_not_hide_each_other():
    frame = patients()
    frame.loc[[5, *range(450, 454)], "x"] = 9_412
    with pytest.raises(NoFit, match="have extreme values"):
        run(frame, Model("linear", "age ~ x"))


@slow
def test_an_extreme_value_in_a_column_from_both_holders_gives_no_fit():
    frame = patients()
    assert run(frame, Model("linear", "t ~ I(x / age)")).people.about == 400
    frame.loc[5, "x"] = 412
    with pytest.raises(NoFit, match="has an extreme value"):
        run(frame, Model("linear", "t ~ I(x / age)"))


def test_a_column_from_both_holders_is_judged_by_its_commonest_number():
    with pytest.raises(NoFit, match="differ from all the others"):
        run(patients(), Model("linear", "x ~ it"), derive={"it": "greatest(age + t, 100)"})


def test_negative_times_are_left_out_and_counted():
    frame = patients()
    frame.loc[100:139, "t"] = -5.5
    found = run(frame, Rates("t", "hiv"))
    assert found.to_frame()["time"][0] == pytest.approx(frame.t[:400].clip(0).sum(), abs=5)
    assert found.people.about == 360
    assert "Left out: about 40." in found.text()


@pytest.mark.parametrize(("in_group", "in_rest"), [(0, 0), (1, 30), (4, 30)])
def test_a_pooled_party_needs_events_of_its_own(in_group, in_rest):
    """Bob has 12 people in the group, and 188 others."""
    rows = np.arange(400)
    is_ill = (rows < 200) & (rows % 3 == 0) | np.isin(
        rows, [*range(200, 200 + in_group), *range(300, 300 + in_rest)]
    )
    group = np.where((rows < 40) | (rows >= 200) & (rows < 212), "yes", "no")
    tables = pooled(
        pd.DataFrame({"group": group, "ill": np.where(is_ill, "yes", "no"), "t": rows % 17}), 200
    )
    with pytest.raises(NoFit, match="fewer than"):
        run_on(tables, Model("logistic", "ill ~ group"))
    assert run_on(tables, KaplanMeier("t", "ill", [5], ["group"])).log_rank is None


@pytest.mark.parametrize("analysis", [Table(["ward"], "flag"), Describe(["flag"], ["ward"])])
def test_a_column_of_0_and_1_that_is_declared_a_number_has_no_mean(analysis):
    """That of the renal ward would show that one of its 30 has a 0."""
    frame = patients().assign(flag=lambda f: 1 * (f.hiv == "yes"))
    frame["flag"] = frame.flag.mask((frame.index < 10) | (frame.index // 20 == 5))
    found = run(frame, analysis).to_frame()
    assert found["count"].count() and not found["mean"].count()


def test_a_cox_model_withholds_its_events_where_nearly_everyone_has_one():
    frame = patients().assign(ill=lambda f: np.where(f.index < 7, "no", "yes"))
    fit = run(frame, Model("cox", "x", time="t", event="ill"))
    assert (fit.people.about, fit.events) == (400, None)


@pytest.mark.parametrize(
    "column",
    [
        "ward = 'renal' AND hiv",
        "NOT (ward <> 'renal' OR NOT hiv)",
        "CASE WHEN ward = 'renal' THEN visits + (hiv = 'yes') * 100 END > 99",
        "CASE WHEN NOT hiv THEN 'no' WHEN ward = 'renal' THEN 'renal' ELSE 'other' END",
    ],
)
@pytest.mark.parametrize("cohort", ["both", pytest.param("alice", marks=slow)])
def test_a_group_inside_an_expression_is_withheld_with_the_cells_that_give_it_back(column, cohort):
    frame = patients().assign(hiv=lambda f: f.hiv.mask(f.index >= 370, "no"))
    derive = {"c": column}
    found = run(frame, Table(["c"]), derive=derive, cohort=cohort).to_frame()
    assert found["count"].count() == 0
    frame.loc[:14, "hiv"] = "no"
    found = run(frame, Table(["c"]), derive=derive, cohort=cohort).to_frame()
    assert 25 in found["count"]


def test_a_group_inside_a_derived_condition_is_withheld():
    derive = {"both": "ward = 'renal' AND hiv"}
    assert (
        run(patients(), Table(["hiv"]), derive=derive, where="both").to_frame()["count"].count()
        == 0
    )


def test_a_hidden_number_with_two_values_has_no_mean():
    for text, means in (("(age > 50) * (visits > 2) * 7", 0), ("(age > 50) * visits", 1)):
        found = run(patients(), Table(["hiv"], "h"), derive={"h": text}).to_frame()
        assert found["mean"].count() == means
