"""Table 1 and totals, against pandas."""

import numpy as np
import pytest

import mpc
from protocols.statistics import Describe, Table, analyse
from tests.protocols.statistics.people import columns_of, holders, people, pooled

slow = pytest.mark.slow


def described(tables, analysis, **public):
    run = mpc.simulate(
        analyse, **tables, public={"schema": columns_of(tables), "analysis": analysis, **public}
    )
    assert run["alice"] == run["bob"]
    return run["alice"]


def rounded(figure, error):
    return pytest.approx(round(figure, -int(np.floor(np.log10(error)))), rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "number"),
    [
        ("linked", "income"),
        *(pytest.param("linked", name, marks=slow) for name in ("year", "pressure", "mixed")),
        pytest.param("pooled", "pressure", marks=slow),
        pytest.param("a large file", "pressure", marks=slow),
    ],
)
def test_a_numbers_figures(kind, number):
    frame = people(3500 if kind == "a large file" else 400)
    frame.loc[::6, ["income", "pressure"]] = None
    tables, rows = (
        (pooled(frame, 200), frame)
        if kind == "pooled"
        else holders(frame, slice(300), slice(60, None))
    )
    rows = rows.assign(mixed=rows.pressure - rows.year)
    cohort = "both" if kind == "pooled" else "alice"
    where = None if kind == "pooled" else "linked"
    public = {"derive": {"mixed": "pressure - year"}, "cohort": cohort, "where": where}
    found = described(tables, Describe([number], ["ill"]), **public).to_frame()
    for ill, numbers in rows.groupby("ill")[number]:
        [figures] = found.filter(column=number, value="", ill=ill).to_dicts()
        low, median, high = numbers.quantile([0.25, 0.5, 0.75])
        error = 0.93 * (high - low) / numbers.count() ** 0.5
        assert figures["count"] == 5 * round(numbers.count() / 5)
        assert figures["mean"] == rounded(numbers.mean(), numbers.sem())
        assert figures["sd"] == rounded(numbers.std(), numbers.std() / 9.95)
        quartiles = [rounded(x + 1e-9, error) for x in (low, median, high)]
        assert [figures[name] for name in ("q1", "median", "q3")] == quartiles
        [missing] = found.filter(column=number, value="?", ill=ill)["count"]
        assert missing == (5 * round(numbers.isna().sum() / 5) or None)


def test_by_linked_it_shows_who_failed_to_link():
    tables, joined = holders(people(300), slice(200), slice(80, None))
    found = described(tables, Describe(["smoker", "year"], ["linked"]), cohort="alice")
    alone = tables["alice"].source[:80]
    smokers = [5 * round((rows.smoker == "yes").sum() / 5) for rows in (alone, joined)]
    header, everyone, _, smoking, mean, median = found.rows()
    assert (header, everyone) == (["", "linked=false", "linked=true"], ["People", "80", "120"])
    assert smoking == [
        "smoker: yes",
        *(f"{n} ({n / of:.1%})" for n, of in zip(smokers, (80, 120), strict=True)),
    ]
    assert (mean[0], median[0]) == ("year, mean (sd)", "year, median [quartiles]")
    assert float(median[2].split()[0]) == pytest.approx(joined.year.median(), abs=0.5)
    assert "all of alice's people, linked or not: about 200" in found.text()


def test_totals_and_percentages_come_from_the_counts_that_are_shown():
    frame = people(200).assign(
        smoker=np.repeat(["no", "yes"], 100), region=np.tile(np.repeat([*"abc"], [62, 33, 5]), 2)
    )
    tables, _ = holders(frame, slice(None), slice(None))
    found = described(tables, Table(["smoker", "region"], totals=True), where="smoker = 'no'")
    assert found.to_frame().drop("smoker").rows()[:5] == [
        ("a", 60, 63.2), ("b", 35, 36.8), ("c", None, None), ("?", None, None), ("(all)", 95, 100),
    ]  # fmt: skip


@pytest.mark.parametrize(("unlinked", "shown"), [(20, 20), (21, None)])
def test_a_group_that_is_wholly_linked_is_shown_only_where_nearly_everyone_is(unlinked, shown):
    frame = people(200).assign(smoker=lambda f: np.where(f.index < len(f) - 20, "no", "yes"))
    tables, _ = holders(frame, slice(None), slice(unlinked, None))
    found = described(tables, Describe(["year"], ["smoker"])).to_frame().filter(column="(people)")
    assert found["count"].to_list()[:2] == [160, shown]
