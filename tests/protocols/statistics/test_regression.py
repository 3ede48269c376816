"""Regression against statsmodels, its failures, and what it opens."""

import contextlib
import math

import numpy as np
import pandas as pd
import pytest

import mpc
import mpc.testing
from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.release import People
from protocols.schema import DraftOptions
from protocols.statistics import NoFit, regress
from protocols.statistics.regression import glm
from tests.protocols.statistics.people import (
    ALICE,
    assert_close,
    holders,
    people,
    pooled,
    schema_of,
)
from tests.support import data_file

slow = pytest.mark.slow
USE = ["income", "region", "smoker", "share", "year"]
KINDS = ["pooled", "linked"]


def prepared(frame, kind):
    """Each party's input, the schema, and the rows of the fit."""
    if kind == "pooled":
        tables = pooled(frame, len(frame) * 2 // 5)
        return tables, schema_of(tables), frame
    tables, joined = holders(frame, columns=(ALICE, [c for c in frame if c not in ALICE]))
    return tables, schema_of(tables), joined


def model(target, use, **public):
    family = "binomial" if target in ("ill", "income") else "gaussian"
    return {"target": target, "use": use, "family": family, **public}


def fitted(frame, kind, target, use, runner=mpc.simulate, options=None, **public):
    inputs, schema, rows = prepared(frame, kind)
    public = model(target, use, schema=schema, **public)
    run = runner(regress, **inputs, public=public, options=options)
    assert run["alice"] == run["bob"]
    return run["alice"], rows


def in_the_clear(fit, rows, use, categorical=()):
    import statsmodels.api as sm

    rows = rows[[*use, fit.target]].dropna().astype(dict.fromkeys(categorical, str))
    x = pd.get_dummies(rows[use], prefix_sep="=", dtype=float).assign(**{"(Intercept)": 1.0})
    x, y = x[list(fit.terms)], rows[fit.target]
    if fit.event is None:
        return sm.OLS(y, x).fit(method="qr")
    return sm.Logit(y.astype(str) == fit.event, x).fit(disp=False, maxiter=100)


def assert_matches(fit, rows, use, categorical=()):
    """Within 1% of a standard error. A small fit may be off by its rounding too."""
    expected = in_the_clear(fit, rows, use, categorical)
    found = fit.to_frame().select("estimate", "std_error", "ci_low", "ci_high").to_numpy()
    wanted = np.column_stack([expected.params, expected.bse, expected.conf_int()])
    is_fine = fit.people.about >= 100 * len(fit.terms)
    allowed = 0.01 if is_fine else np.array([1 / 32 + 0.003, 0.01, 0.055, 0.055])
    assert (abs(found - wanted) / wanted[:, 1:2] < allowed).all()
    assert fit.people.about == 5 * round(expected.nobs / 5)
    assert fit.log_likelihood == pytest.approx(expected.llf, abs=0.06)
    if fit.event:
        assert fit.events == 5 * round(expected.model.endog.sum() / 5)
    atol = 0.005 if is_fine else 0.03
    np.testing.assert_allclose(fit.to_frame()["p_value"], expected.pvalues, atol=atol)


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
    frame["ill"] = np.where(frame.index % 7 < 5, "no", frame.ill)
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


def only(frame, rows, yes, no):
    return np.where(frame.index.isin(rows), yes, no)


FAILURES = {
    "copy": (lambda f: 3 * f.income - 7, "pressure", "collinear"),
    "constant": (lambda f: 0.1, "ill", "is constant"),
    "same category": (lambda f: f.smoker, "ill", "collinear"),
    "no rows": (lambda f: only(f, [60, 61, 150], f.share, None), "pressure", "Too few people"),
    "rare": (lambda f: only(f, range(30, 37), "b", "a"), "pressure", "fewer than 8"),
    "rare reference": (lambda f: only(f, range(30, 37), "a", "b"), "pressure", "fewer than 8"),
    "rare number": (lambda f: only(f, range(30, 37), 7, 3), "pressure", "fewer than 8"),
    "one class": (lambda f: only(f, f.index[f.ill == "no"][::2], "b", "a"), "ill", "of one class"),
    "exact": (lambda f: f.pressure / 7, "pressure", "almost exactly"),
    "separated": (lambda f: (f.ill == "yes") + 400 * f.share, "ill", "separate the classes"),
    "partly": (lambda f: (f.ill == "yes") * (f.index % 3), "ill", "separate the classes"),
}


@slow
@pytest.mark.parametrize("case", FAILURES)
@pytest.mark.parametrize("kind", KINDS)
def test_each_failure_has_its_message(kind, case):
    column, target, message = FAILURES[case]
    use = ["x"] if "separate" in message else ["income", "smoker", "x"]
    with pytest.raises(NoFit, match=message):
        fitted(people(160).assign(x=column), kind, target, use)


@pytest.mark.parametrize(("use", "least"), [(["income"], 50), (USE, 70)])
def test_a_fit_needs_fifty_people_and_ten_for_each_term(use, least):
    assert fitted(people(least + 40), "linked", "pressure", use)[0].people.about == least
    with pytest.raises(NoFit, match=f"Too few people .* needs {least}"):
        fitted(people(least + 39), "linked", "pressure", use)


def test_each_pooled_party_must_bring_the_minimum():
    frame = people(300)
    public = model("pressure", ["income"], schema=schema_of(pooled(frame, 50)))
    assert mpc.simulate(regress, **pooled(frame, 50), public=public)["bob"].people.about == 300
    for at_alice in (49, 251):
        with pytest.raises(NoFit, match="needs 50 at each party"):
            mpc.simulate(regress, **pooled(frame, at_alice), public=public)


@pytest.mark.parametrize(("at_alice", "has_fit"), [(0, True), (1, False), (7, False), (8, True)])
def test_a_pooled_party_has_enough_of_a_category_or_none(at_alice, has_fit):
    frame = people(200).assign(x=lambda f: only(f, [*range(at_alice), *range(150, 170)], "b", "a"))
    with contextlib.nullcontext() if has_fit else pytest.raises(NoFit, match="at one party"):
        assert_matches(*fitted(frame, "pooled", "pressure", ["x"]), ["x"])


def test_no_convergence_gives_no_fit():
    with pytest.raises(NoFit, match="did not converge"):
        fitted(people(140), "pooled", "ill", ["smoker"], max_steps=2)


@slow
@pytest.mark.parametrize("target", ["pressure", "ill"])
def test_an_unlinked_extreme_value_is_named(target):
    frame = people()
    frame.loc[0, "income"] = 1.234e13
    with pytest.raises(NoFit, match='"income" has an extreme value'):
        fitted(frame, "linked", target, ["smoker", "income"])


@slow
@pytest.mark.parametrize("outcome", ["yes", "no"])
def test_one_extreme_value_is_no_separation(outcome):
    frame = people(500)
    frame.loc[100, ["share", "ill"]] = 3.21, outcome
    assert_matches(*fitted(frame, "pooled", "ill", ["smoker", "share"]), ["smoker", "share"])
    with pytest.raises(NoFit, match='"share" has an extreme value'):
        fitted(frame, "linked", "ill", ["smoker", "share"])


def views(tables, **public):
    return mpc.testing.record_views(regress, **tables, public=public)["alice"]


@slow
@pytest.mark.parametrize("target", ["pressure", "ill"])
def test_traffic_does_not_depend_on_the_overlap(target):
    """The fits differ, and take equally many steps. Missing values change nothing either."""
    frame, seen = people(600), []
    public = model(target, ["smoker", "share"], schema=schema_of(holders(frame)[0]))
    for start, gaps in ((0, 0), (100, 0), (0, 40)):
        frame.loc[: gaps - 1, "share"] = None
        events = views(holders(frame, slice(300), slice(start, start + 300))[0], **public)
        seen.append([(each.kind, each.step, each.size) for each in events])
    assert seen[0] == seen[1] == seen[2]


@slow
def test_only_one_status_for_each_step_is_opened_before_the_fit():
    tables, schema, _ = prepared(people(140), "linked")
    public = model("ill", ["smoker"], schema=schema)
    fit = mpc.simulate(regress, **tables, public=public)["alice"]
    sizes, *opened = [each.value for each in views(tables, **public) if each.kind == "reveal"]
    assert sizes.tolist() == [120, 120]
    assert [np.shape(each) for each in opened] == [()] * (3 + fit.steps) + [(2,)] * 2 + [()] * 2
    assert opened[3 : 3 + fit.steps].count(0) == fit.steps - 1


@slow
def test_a_party_learns_neither_the_other_scale_nor_its_rows():
    """Each of bob's tables gives the same fit: exact numbers with another unlinked extreme, and in
    pooled data further rows that lack a value."""
    frame = people(700).assign(share=lambda f: f.index % 17, pressure=lambda f: f.pressure // 1)
    cases = []
    for extreme in (3, -73):
        frame.loc[699, "share"] = extreme
        cases.append(holders(frame)[0])
    public = model("pressure", ["year", "share"], schema=schema_of(cases[0]))
    mpc.testing.check_leaks(regress, cases, party="alice", public=public)
    inputs, public["schema"], _ = prepared(frame, "pooled")
    longer = pd.concat([inputs["bob"], frame.assign(share=None).astype({"share": float})])
    cases = [inputs, {**inputs, "bob": longer}]
    mpc.testing.check_leaks(regress, cases, party="alice", public=public)


@pytest.mark.parametrize(
    ("public", "message"),
    [
        (model("ill", ["weight"]), "no column"),
        (model("ill", ["ill"]), "named twice"),
        (model("ill", []), "at least one"),
        (model("region", ["year"]), "needs numbers"),
        (model("income", ["year"]), "needs two classes"),
        (model("ill", ["year"], family="gamma"), "`family=`"),
        (model("ill", ["year"], categorical=["share"]), "with `use=` too"),
    ],
)
@pytest.mark.slow
def test_refusals(public, message):
    tables = holders(people(60))[0]
    with pytest.raises(mpc.InputError, match=message):
        mpc.simulate(regress, **tables, public={"schema": schema_of(tables), **public})


def test_inputs_that_do_not_belong_together_are_refused():
    tables = holders(people(60))[0]
    public, bob = model("ill", ["year"], schema=schema_of(tables)), tables["bob"]
    another = AlignedIds("another", bob.alignment.size, bob.alignment.slots)
    for own, message in [
        (Linked(bob.source, another, "id"), "different runs"),
        (Linked(bob.source.assign(id=range(40)), bob.alignment, "id"), "no slot for 40 ids"),
        (Linked(bob.source.drop(columns="ill"), bob.alignment, "id"), "no column"),
        (bob.source, "for linked data"),
    ]:
        with pytest.raises(mpc.Error, match=message):
            mpc.simulate(regress, alice=tables["alice"], bob=own, public=public)


@pytest.mark.parametrize(("cell", "message"), [("refused", "no number"), ("1e300", "another unit")])
def test_a_bad_number_is_refused(cell, message):
    frame = people(100).astype({"share": str})
    frame.loc[30, "share"] = cell
    with pytest.raises(mpc.InputError, match=message):
        fitted(frame, "linked", "pressure", ["share"])
