"""Regression against statsmodels."""

import math

import numpy as np
import pandas as pd
import pytest

import mpc
import mpc.testing
from protocols.release import People
from protocols.schema import DraftOptions
from protocols.statistics import regress
from protocols.statistics.regression import glm
from tests.protocols.statistics.fits import (
    KINDS,
    USE,
    assert_matches,
    fitted,
    in_the_clear,
    model,
    prepared,
)
from tests.protocols.statistics.people import (
    assert_close,
    holders,
    people,
    pooled,
    schema_of,
)
from tests.support import data_file

slow = pytest.mark.slow


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "bits"), [(197, (4, 6)), (198, (7, 11))])
def test_a_linear_fit_is_that_of_numpy_rounded(kind, count, bits):
    """From a count that is opened as 100 for each term, the rounding is fine."""
    frame = people(count + 40 * (kind == "linked"))
    fit, rows = fitted(frame, kind, "pressure", ["income"], mpc.run_local)
    (slope, intercept), covariance = np.polyfit(rows.income, rows.pressure, 1, cov=True)
    fractions, exponents = np.frexp(covariance.diagonal()[::-1])
    errors = np.sqrt(np.ldexp(np.rint(fractions * 2 ** bits[1]), exponents - bits[1]))
    units = 2 ** (np.floor(np.log2(errors)) - bits[0])
    assert fit.std_errors == tuple(errors)
    assert fit.estimates == tuple(np.rint([intercept, slope] / units) * units)
    assert (fit.people, fit.events) == (People(kind, 5 * round(count / 5)), None)


@pytest.mark.parametrize("kind", KINDS)
def test_one_indicator_gives_the_odds_ratio_of_its_table(kind):
    fit, rows = fitted(people(260), kind, "ill", ["smoker"])
    counts = a, b, c, d = pd.crosstab(rows.smoker, rows.ill).to_numpy().ravel()
    assert (fit.terms, fit.event) == (("(Intercept)", "smoker=yes"), "yes")
    assert fit.estimates[1] == pytest.approx(math.log(a * d / b / c), abs=fit.std_errors[1] / 200)
    assert fit.std_errors[1] == pytest.approx(math.sqrt((1 / counts).sum()), rel=0.003)
    *_, reference, smoker = (line.split() for line in fit.text().splitlines())
    assert reference == ["smoker=no", "reference"]
    assert float(smoker[4]) == pytest.approx(a * d / b / c, rel=2e-3)
    assert fit.to_frame().row(0)[-3:] == ("ill=yes", fit.people.about, fit.events)


@slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("formula", "clear", "last"),
    [
        ("ill ~ smoker * region", "is_ill ~ smoker * region", "smoker=yes:region=west"),
        (
            "pressure ~ C(region, 'west') + region:year",
            "pressure ~ C(region, Treatment('west')) + region:year",
            "region=west:year",
        ),
        (
            "log(pressure) ~ I(year ** 2) + income:share",
            "np.log(pressure) ~ I(year ** 2) + income:share",
            "income:share",
        ),
        (
            "I(pressure > 120) ~ I(share * income > 20)",
            "I(1 * (pressure > 120)) ~ I(share * income > 20)",
            "I(share * income > 20)=true",
        ),
    ],
)
def test_formulas(kind, formula, clear, last):
    import statsmodels.formula.api as smf

    inputs, schema, rows = prepared(people(700), kind)
    is_logistic = formula.startswith(("ill", "I("))
    public = {"formula": formula, "family": "binomial" if is_logistic else "gaussian"}
    fit = mpc.simulate(regress, **inputs, public={"schema": schema, **public})["bob"]
    rows = rows.assign(is_ill=1 * (rows.ill == "yes"))
    expected = (
        smf.logit(clear, rows).fit(disp=False)
        if is_logistic
        else smf.ols(clear, rows).fit(method="qr")
    )
    assert fit.terms[-1] == last
    assert_close(fit, expected.params, expected.bse)
    assert (fit.log_likelihood, fit.aic) == pytest.approx((expected.llf, expected.aic), abs=0.11)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("ill ~ smoker +", "cannot be read"),
        ("ill ~ smoker - 1", "intercept"),
        ("ill ~ 1", "one or more on its right"),
        ("~ smoker", "on its left"),
        ("ill ~ C(region, 'south')", "no value"),
        ("ill ~ C(region, contr.sum)", "just the reference"),
        ("ill ~ __import__('os').getcwd()", "not offered|cannot be read"),
        ("ill ~ " + " * ".join("abcdefghijklmnopqrstuvwxyz"), "too many interactions"),
    ],
)
def test_a_bad_formula_is_refused(formula, message):
    schema = schema_of(holders(people(60))[0])
    with pytest.raises(mpc.InputError, match=message):
        regress.declaration({"schema": schema, "formula": formula, "family": "binomial"})


@slow
def test_the_reference_and_the_event_can_be_chosen():
    choices = {"reference": {"region": "west"}, "event": "no"}
    fit, rows = fitted(people(), "linked", "ill", ["region"], **choices)
    assert (fit.terms[1:], fit.event) == (("region=east", "region=north"), "no")
    assert_matches(fit, rows, ["region"])


@slow
@pytest.mark.parametrize("cohort", ["alice", "bob"])
def test_a_cohort_leaves_out_the_unlinked_only_for_the_other_holders_columns(cohort):
    tables, joined = holders(people(), slice(-100), slice(100, None))
    target, use = {"alice": ("year", ["smoker"]), "bob": ("ill", ["share"])}[cohort]
    for columns, rows in ((use, tables[cohort].source), (["income", "region"], joined)):
        public = model(target, columns, schema=schema_of(tables), cohort=cohort)
        fit = mpc.simulate(regress, **tables, public=public)["bob"]
        assert fit.people.whom == cohort
        assert_matches(fit, rows, columns)


@slow
@pytest.mark.parametrize("target", ["pressure", "ill"])
@pytest.mark.parametrize("kind", KINDS)
def test_fits_equal_those_of_statsmodels(kind, target):
    frame = people(1100)
    for step, name in enumerate(["income", "region", "pressure", "ill"], 11):
        frame.loc[::step, name] = None
    fit, rows = fitted(frame, kind, target, USE, mpc.run_local)
    terms = "(Intercept) income region=north region=west smoker=yes share year"
    assert fit.terms == tuple(terms.split())
    assert_matches(fit, rows, USE)


@slow
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_columns_overflow_nothing(kind):
    import statsmodels.api as sm

    frame = people(700)
    frame["income"] *= -1e9
    frame["share"] *= 1e-8
    frame["square"] = frame.year**2
    frame["day"] = 30_000_000 + frame.index % 300
    use = ["income", "share", "year", "square", "day"]
    scaled = {"income": 1e-13, "share": 1e11, "square": 1, "year": 1, "day": 1}
    for target in ("pressure", "ill"):
        fit, rows = fitted(frame, kind, target, use, options={"overflow": True})
        # Floats need the columns scaled and centred, which changes only the intercept.
        x = pd.DataFrame({name: rows[name] * factor for name, factor in scaled.items()})
        x = sm.add_constant(x - x.mean())
        expected = (sm.Logit(rows.ill == "yes", x) if fit.event else sm.OLS(rows[target], x)).fit()
        found = np.array([fit.estimates, fit.std_errors])[:, 1:] / [scaled[name] for name in use]
        wanted = np.array([expected.params[use], expected.bse[use]])
        assert (abs(found - wanted) / wanted[1]).max() < 0.01


@slow
def test_few_numbers_are_numbers_unless_named_categorical():
    frame = people().assign(children=lambda f: f.index % 4, sex=lambda f: 1 + f.index // 4 % 2)
    use = ["children", "sex"]
    fit, rows = fitted(frame, "linked", "ill", use)
    assert fit.terms[1:] == ("children", "sex")
    assert_matches(fit, rows, use)
    fit, rows = fitted(frame, "linked", "pressure", use, categorical=["children"])
    assert fit.terms[1:] == ("children=1", "children=2", "children=3", "sex")
    assert_matches(fit, rows, use, ["children"])


@slow
@pytest.mark.parametrize("count", [8, 20, 45, 110])
def test_small_samples_get_the_t_distribution(count):
    """Its 97.5% points are 2.447 for 6 degrees of freedom, and 1.982 for 108."""
    fit, rows = fitted(people(count + 40), "linked", "pressure", ["income"], min_cell=1, round_to=1)
    expected = in_the_clear(fit, rows, ["income"])
    reach = fit.to_frame()["ci_high"].to_numpy() - fit.estimates
    assert reach / fit.std_errors == pytest.approx(
        (expected.conf_int()[1] - expected.params) / expected.bse
    )


@slow
def test_a_small_p_value_is_right():
    frame = people(540).assign(pressure=lambda f: f.pressure + 6e-1 * f.year)
    fit, rows = fitted(frame, "linked", "pressure", ["year"])
    expected = in_the_clear(fit, rows, ["year"]).pvalues["year"]
    assert expected < 1e-30
    assert math.log10(fit.to_frame()["p_value"][1]) == pytest.approx(math.log10(expected), abs=0.1)


@slow
@pytest.mark.parametrize(("use", "saves_steps"), [(["share"], True), (["share", "x"], False)])
def test_many_rows_start_from_a_sample_unless_that_has_no_fit(use, saves_steps, monkeypatch):
    """Nobody in the sample has x."""
    frame = people(4000).assign(x=lambda f: np.where(f.index % 16 == 5, "yes", "no"))
    frame["ill"] = np.where(frame.index % 7 < 6, "no", frame.ill)
    steps = fitted(frame, "pooled", "ill", use)[0].steps
    monkeypatch.setattr(glm, "_MANY_ROWS", 4000)
    monkeypatch.setattr(glm, "_SAMPLE", 16)
    fit, rows = fitted(frame, "pooled", "ill", use)
    assert_matches(fit, rows, use)
    assert fit.steps < steps if saves_steps else fit.steps == steps


@slow
def test_a_rare_outcome():
    frame = people(8000)
    frame.loc[frame.index % 100 > 0, "ill"] = "no"
    assert_matches(*fitted(frame, "linked", "ill", ["smoker", "share"]), ["smoker", "share"])


@slow
def test_adult():
    frame = pd.read_csv(data_file("id3/adult-train.csv"))
    use = ["age", "education-num", "capital-gain", "hours-per-week", "sex", "race", "relationship"]
    tables = pooled(frame[[*use, "income"]], 12_000)
    schema = schema_of(tables).adjusted(DraftOptions(number=["capital-gain", "hours-per-week"]))
    fit = mpc.simulate(regress, **tables, public=model("income", use, schema=schema))["bob"]
    assert_matches(fit, frame, use)
