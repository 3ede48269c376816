"""Cox models and survival curves against lifelines, and Poisson models against statsmodels."""

import lifelines
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from lifelines.statistics import multivariate_logrank_test
from scipy import stats

import mpc
import mpc.testing
from protocols.frames import Frame, moments, sharding
from protocols.release import Rules
from protocols.schema import read_rows
from protocols.statistics import Describe, KaplanMeier, Model, NoFit, Rates, analyse, inverses
from protocols.statistics.regression import cox, glm
from tests.protocols.statistics.people import assert_close, columns_of, holders, pooled
from tests.support import data_file

slow = pytest.mark.slow
KINDS = ["linked", "pooled"]
ALICE = ["age", "smoker", "start", "site"]
DERIVE = {"years": "(stop - start) / 365.25", "ill": "status = 'ill'"}


def cohort(count=500, seed=0, rate=0.1, unit=1):
    """Entry is at alice and exit at bob, in whole `unit`s of days."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 9, count).round(1),
            "smoker": random.choice(["no", "yes"], count),
            "site": random.choice(["east", "north", "west"], count),
            "marker": random.lognormal(0, 0.7, count).round(3),
        }
    )
    risk = rate * np.exp(
        0.04 * (frame.age - 60) + 0.7 * (frame.smoker == "yes") + 0.2 * frame.marker
    )
    event, end = random.exponential(1 / risk), random.uniform(1, 8, count)
    days = (np.minimum(event, end) * 365.25 // unit + 1) * unit
    start = np.datetime64("2010-01-01") + random.integers(900, size=count)
    stop = start + np.asarray(days, int)
    return frame.assign(
        start=start.astype(str), stop=stop.astype(str), status=np.where(event < end, "ill", "well")
    )


def run(
    frame, kind, analysis, alice=ALICE, derive=DERIVE, runner=mpc.simulate, options=None, **public
):
    """The result, and the rows that it is of."""
    if kind == "pooled":
        tables, rows = pooled(frame, len(frame) * 2 // 5), frame
    else:
        tables, rows = holders(
            frame, columns=(alice, [name for name in frame if name not in alice])
        )
    public = {"schema": columns_of(tables), "analysis": analysis, "derive": derive, **public}
    done = runner(analyse, **tables, public=public, options=options)
    assert done["alice"] == done["bob"]
    if derive is DERIVE:
        years = (pd.to_datetime(rows.stop) - pd.to_datetime(rows.start)).dt.days / 365.25
        rows = rows.assign(years=years, ill=rows.status == "ill")
    return done["bob"], rows


def assert_cox(fit, rows, formula, time="years", event="ill", strata=None):
    expected = lifelines.CoxPHFitter().fit(
        rows,
        time,
        event,
        formula=formula,
        strata=strata,
        fit_options={
            "step_size": 0.1 if max(fit.estimates) > 3 else 0.95,
            "precision": 1e-10,
            "r_precision": 1e-14,
        },
    )
    assert_close(fit, expected.params_, expected.standard_errors_)
    assert fit.log_likelihood == pytest.approx(expected.log_likelihood_, abs=0.06)
    assert fit.aic == pytest.approx(expected.AIC_partial_, abs=0.12)
    assert fit.events == 5 * round(rows[event].sum() / 5)


def test_a_small_cox_model():
    fit, rows = run(cohort(140), "linked", Model("cox", "smoker", time="years", event="ill"))
    assert_cox(fit, rows, "smoker")
    assert "hazard ratio" in fit.text()


@slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("unit", "strata"),
    [(1, None), (700, None), (200, ["site"])],
    ids=["days", "heavy ties", "strata"],
)
def test_cox_models(kind, unit, strata):
    formula = "age + smoker * marker"
    model = Model("cox", formula, time="years", event="ill", strata=strata or ())
    fit, rows = run(
        cohort(unit=unit), kind, model, runner=mpc.run_local if unit == 200 else mpc.simulate
    )
    assert fit.terms == ("age", "smoker=yes", "marker", "smoker=yes:marker")
    assert_cox(fit, rows, formula, strata=strata)


@slow
def test_rare_events_a_covariate_far_from_zero_and_a_strong_effect_overflow_nothing():
    frame = cohort(2500, rate=0.003).assign(age=lambda f: f.age + 1e7, gene="no")
    frame.loc[frame.index[frame.status == "ill"][::4], "gene"] = "yes"
    frame.loc[100:108, "gene"] = "yes"
    model = Model("cox", "age + gene", time="years", event="ill")
    fit, rows = run(frame, "linked", model, options={"overflow": True})
    assert fit.estimates[1] > 3
    assert_cox(fit, rows.assign(age=rows.age - 1e7), "age + gene")


@slow
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + I(2 * age)", "collinear"),
        ("I(-years)", "separate|did not converge"),
        ("I(ill)", "5 with an event"),
    ],
)
def test_a_cox_model_that_cannot_be_fitted_says_why(formula, message):
    with pytest.raises(NoFit, match=message):
        run(cohort(120), "linked", Model("cox", formula, time="years", event="ill", max_steps=12))


@slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("mean", "exposure"), [(0.05, "years"), (3, None), (4e4, "marker")])
def test_poisson_models(kind, mean, exposure):
    frame = cohort(600)
    frame["gene"] = np.where(frame.index % 20, "no", "yes")
    rate = mean * np.exp(0.02 * (frame.age - 60) + 3.2 * (frame.gene == "yes"))
    frame["visits"] = np.random.default_rng(0).poisson(
        rate * (frame.marker if exposure == "marker" else 1)
    )
    fit, rows = run(frame, kind, Model("poisson", "visits ~ gene + age", exposure))
    expected = smf.poisson("visits ~ gene + age", rows, exposure=exposure and rows[exposure])
    expected = expected.fit(start_params=[np.log(mean) - 1.2, 3.2, 0.02], disp=False)
    assert_close(fit, expected.params, expected.bse)
    assert fit.log_likelihood == pytest.approx(expected.llf, abs=0.06 + 3e-6 * rows.visits.sum())
    assert fit.events == 5 * round(rows.visits.sum() / 5)


@slow
def test_a_poisson_model_of_a_hidden_count_and_a_refusal_of_what_is_none():
    frame = cohort(400)
    fit, rows = run(frame, "linked", Model("poisson", "I(ill + (years > 3)) ~ smoker"))
    expected = smf.poisson("y ~ smoker", rows.assign(y=1 * rows.ill + (rows.years > 3))).fit(
        disp=False
    )
    assert_close(fit, expected.params, expected.bse)
    assert fit.log_likelihood == pytest.approx(expected.llf, abs=0.06)
    for target in ("I(age - 50)", "I(years - 1)"):
        with pytest.raises(NoFit, match="needs counts"):
            run(frame, "linked", Model("poisson", f"{target} ~ smoker"))


def assert_rounded(found, exact, error):
    """Each is the exact figure, to the place of the first digit of its standard error."""
    for x, y, e in np.broadcast(found, exact, error):
        assert x == pytest.approx(round(y, -int(np.floor(np.log10(e)))), abs=1e-12)


def assert_curves(curves, rows, by, at, time="years", event="ill"):
    for (value,), found in curves.to_frame().drop_nulls("survival").group_by(by):
        group = rows[rows[by].astype(str) == value]
        fitted = lifelines.KaplanMeierFitter().fit(group[time], group[event], timeline=at)
        assert found["time"].to_list() == at
        table = fitted.event_table
        greenwood = (table.observed / table.at_risk / (table.at_risk - table.observed)).cumsum()
        survival = fitted.survival_function_.to_numpy()
        errors = survival * np.sqrt([[greenwood[: float(t)].iloc[-1]] for t in at])
        exact = np.hstack([survival, fitted.confidence_interval_])
        assert_rounded(
            found.select("survival", "ci_low", "ci_high").to_numpy(),
            exact,
            np.where(errors, errors, 0.01),
        )
        assert found["at_risk"].to_list() == [5 * round((group[time] >= t).sum() / 5) for t in at]
    test = multivariate_logrank_test(rows[time], rows[by], rows[event])
    assert curves.log_rank.statistic**0.5 == pytest.approx(test.test_statistic**0.5, abs=1 / 32)
    assert curves.log_rank.degrees == test.degrees_of_freedom
    assert curves.log_rank.p_value == stats.chi2.sf(
        curves.log_rank.statistic, test.degrees_of_freedom
    )


@pytest.mark.parametrize(
    ("kind", "by", "unit"),
    [
        ("linked", "smoker", 1),
        *(pytest.param(k, "site", u, marks=slow) for k in KINDS for u in (1, 487)),
    ],
)
def test_curves_and_their_test(kind, by, unit):
    at = [0.0, 1.5, 4.0]
    curves, rows = run(cohort(700, unit=unit), kind, KaplanMeier("years", "ill", at, [by]))
    assert curves.to_frame()["survival"].count() == 2 * rows[by].nunique()
    assert_curves(curves, rows, by, at[1:])
    start = curves.to_frame().filter(time=0)["at_risk"].drop_nulls()
    assert sorted(start) == sorted(5 * round(n / 5) for n in rows[by].value_counts())


def test_a_point_needs_eight_events_since_the_time_before():
    times = np.repeat([1, 2, 3, 5, 6, 9], [7, 1, 8, 3, 30, 7])
    frame = pd.DataFrame({"other": 1.0, "t": times, "ill": np.where(times == 6, "no", "yes")})
    frame = pd.concat([frame[:20], frame, frame[:20]], ignore_index=True)

    def curve(*at):
        return run(frame, "linked", KaplanMeier("t", "ill", at), ["other"], {})[0]

    assert [row[1:3] for row in curve(0.5, 1, 2, 3, 4, 5).rows()[1:]] == [
        ["<8", ""], ["<8", ""], ["<8", ""], ["50", "0.71"], ["<8", ""], ["<8", ""],
    ]  # fmt: skip
    curves = curve(2, 3, 9)
    assert [row[1:3] for row in curves.rows()[1:]] == [["50", "0.86"], ["50", "0.71"], ["<8", ""]]
    assert curves.rows()[3][-1] == "or withheld with its point"
    assert curves.log_rank is None


@slow
def test_traffic_does_not_depend_on_the_order_of_the_times():
    def view(frame):
        tables, _ = holders(frame, columns=(ALICE, ["stop", "status"]))
        public = {
            "schema": columns_of(tables),
            "derive": DERIVE,
            "analysis": KaplanMeier("years", "ill", [2], ["smoker"]),
        }
        events = mpc.testing.record_views(analyse, **tables, public=public)["alice"]
        return [(each.kind, each.step, each.size) for each in events]

    frame = cohort(200)
    assert view(frame) == view(frame.assign(stop="2019-01-01"))


@pytest.mark.parametrize("kind", KINDS)
def test_rates(kind):
    frame = cohort(900)
    frame.loc[(frame.site == "west") & (frame.index > 30), "status"] = "well"
    found, rows = run(frame, kind, Rates("years", "ill", ["site"]))
    *shown, west, missing = found.to_frame().rows()
    assert (west, missing) == (("west", *[None] * 5), ("?", *[None] * 5))
    assert found.people.about == len(rows)
    for site, events, time, rate, low, high in shown:
        years, count = rows.years[rows.site == site], rows.ill[rows.site == site].sum()
        assert events == 5 * round(count / 5)
        assert_rounded(time, years.sum(), years.std() * len(years) ** 0.5)
        assert_rounded(rate, count / years.sum(), count**0.5 / years.sum())
        exact = stats.chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2]) / 2 / years.sum()
        assert [low, high] == pytest.approx(exact, abs=count**0.5 / years.sum() * 0.6)


PUBLIC = {
    "rotterdam": (
        "dtime",
        "death",
        ["age", "meno", "size", "dtime"],
        "age + size + nodes + pgr + hormon",
        "size",
    ),
    "flchain": (
        "futime",
        "death",
        ["age", "sex", "creatinine", "death"],
        "age + sex + kappa + creatinine",
        "sex",
    ),
    "lung": ("time", "status", ["age", "sex"], "age + sex + karno", "sex"),
}


@slow
@pytest.mark.parametrize("name", PUBLIC)
def test_public_data(name):
    time, event, alice, formula, by = PUBLIC[name]
    frame = pd.read_csv(data_file(f"survival/{name}.csv")).rename(columns={"ph.karno": "karno"})
    frame = frame[list(dict.fromkeys([*alice, time, event, *formula.split(" + ")]))]
    frame[event] = (frame[event] == frame[event].max()).astype(int)
    frame[by] = "is " + frame[by].astype(str)
    fit, rows = run(
        frame, "linked", Model("cox", formula, time=time, event=f"{event} = 1"), alice, {}
    )
    complete = rows[[time, event, *formula.split(" + ")]].dropna()
    assert_cox(fit, complete, formula, time, event)
    assert (fit.left_out or 0) == pytest.approx(len(rows) - len(complete), abs=7)
    at = [frame[time].quantile(q).round() for q in (0.3, 0.6)]
    curves, _ = run(frame, "linked", KaplanMeier(time, f"{event} = 1", at, [by]), alice, {})
    assert curves.to_frame()["survival"].count() == 2 * rows[by].nunique()
    assert_curves(curves, rows, by, at, time, event)


@slow
@pytest.mark.parametrize(
    "analysis",
    [
        Model("logistic", "ill ~ age"),
        Model("poisson", "ill ~ smoker", "years"),
        Model("cox", "marker", time="years", event="ill"),
        KaplanMeier("years", "ill", [2], ["smoker"]),
        Rates("years", "ill"),
        Describe(["years", "marker"]),
    ],
    ids=lambda analysis: analysis.purpose,
)
def test_an_analysis_gives_the_same_inside_a_protocol_of_ones_own(analysis):
    frame = cohort(160)
    tables, _ = holders(frame, columns=(ALICE, ["marker", "stop", "status"]))
    columns = columns_of(tables)

    @mpc.protocol("alice", "bob")
    def own(s, table):
        people = Frame.linked(s, read_rows(table, s.me, columns), columns)
        return analysis.run(people.with_columns(**DERIVE), Rules())

    assert mpc.simulate(own, **tables)["bob"] == run(frame, "linked", analysis)[0]


@slow
@pytest.mark.parametrize(
    "model",
    [
        Model("logistic", "ill ~ age + marker"),
        Model("poisson", "ill ~ age + marker", "marker"),
        Model("cox", "age + marker", time="years", event="ill"),
    ],
    ids=lambda model: model.kind,
)
def test_rows_in_several_tiles_give_the_same_fit(model, monkeypatch):
    frame = cohort(200)
    whole, _ = run(frame, "linked", model)
    for module in (glm, cox, moments):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 70)
    assert run(frame, "linked", model)[0] == whole


@slow
@pytest.mark.parametrize(
    ("kind", "analysis"),
    [
        ("linked", Model("linear", "marker ~ age + smoker")),
        ("linked", Model("linear", "years ~ age + marker")),
        ("pooled", Model("logistic", "ill ~ age")),
        ("linked", Model("poisson", "ill ~ age", "marker")),
        ("linked", Model("cox", "age + marker", time="years", event="ill")),
        ("linked", Rates("years", "ill", ["smoker"])),
    ],
    ids=lambda each: getattr(each, "kind", None),
)
def test_rows_in_several_shards_give_the_same_result(kind, analysis, monkeypatch):
    frame, maps = cohort(200), []
    whole, _ = run(frame, kind, analysis)
    monkeypatch.setattr(sharding, "SHARD_BYTES", 1)
    monkeypatch.setattr(sharding, "FEWEST_ROWS", 90 if kind == "linked" else 50)
    monkeypatch.setattr(sharding, "FEWEST_SHARDS", 1)
    progress = {"progress": lambda description, *_: maps.append(description.startswith("Shards"))}
    assert run(frame, kind, analysis, options=progress)[0] == whole
    assert any(maps)


@slow
def test_a_large_cohorts_divisions_give_the_curves_of_a_small_ones_table(monkeypatch):
    frame, curves = cohort(400), KaplanMeier("years", "ill", [1, 3, 5], ["smoker"])
    whole, _ = run(frame, "linked", curves)
    monkeypatch.setattr(inverses, "MOST_TABULATED", 0)
    monkeypatch.setattr(inverses, "SMALL", 128)
    assert run(frame, "linked", curves)[0] == whole
    assert whole.log_rank and any(whole.figures["survival"])
