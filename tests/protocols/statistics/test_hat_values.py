"""A linked fit is refused just where it would pass through one person."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import mpc
from protocols.frames import sharding
from protocols.statistics import Model, NoFit, analyse
from tests.protocols.statistics.people import columns_of, holders

slow = pytest.mark.slow
LINKED = 200
ALICE = ["sex", "age", "year", "given"]


def patients(deviants, others=0):
    """Alice has the first 200. So many of those, and 20 whom only bob has, break each relation."""
    random, rows = np.random.default_rng(0), np.arange(LINKED + 40 + others)
    deviates = (rows < deviants) | (rows >= LINKED) & (rows < LINKED + 20)
    sex, ill, arm = rows % 2, rows // 2 % 2, rows % 3
    numbers = {
        "age": random.integers(60, 66, len(rows)),
        "year": random.integers(2015, 2021, len(rows)),
        "dose": 10.0 * arm + 2.5 * deviates,
        "x": random.normal(27, 4, len(rows)).round(2),
        "t": random.uniform(0.1, 3, len(rows)).round(3),
        "visits": random.poisson(3, len(rows)) + 1,
        "given": 10.0 * arm,
    }
    flags = {"sex": sex, "ill": ill, "treated": ill ^ deviates, "both": sex & ill ^ deviates}
    flags = {name: np.array(["no", "yes"])[each] for name, each in flags.items()}
    return pd.DataFrame({**numbers, **flags, "arm": np.array([*"abc"])[arm]})


def fit(frame, model, options=None, **public):
    columns = ALICE, [each for each in frame if each not in ALICE]
    tables, _ = holders(frame, slice(LINKED), slice(None), columns)
    public = {"schema": columns_of(tables), "analysis": model, **public}
    return mpc.simulate(analyse, **tables, public=public, options=options)["alice"]


def outcome(has_fit):
    return nullcontext() if has_fit else pytest.raises(NoFit, match="but for one person")


@pytest.mark.parametrize("deviants", [pytest.param(0, marks=slow), 1, pytest.param(4, marks=slow)])
@pytest.mark.parametrize(
    "model",
    [
        Model("linear", "x ~ arm + dose"),
        pytest.param(Model("linear", "x ~ ill + treated"), marks=slow),
        pytest.param(Model("linear", "x ~ sex * ill + both"), marks=slow),
        pytest.param(Model("linear", "x ~ given + dose"), marks=slow),
        pytest.param(Model("linear", "x ~ age + I(given + dose) + arm"), marks=slow),
        pytest.param(Model("logistic", "ill ~ given + dose"), marks=slow),
        pytest.param(Model("poisson", "visits ~ age + ill + treated"), marks=slow),
        pytest.param(Model("cox", "given + dose", time="t", event="visits > 2"), marks=slow),
    ],
    ids=lambda model: f"{model.kind} {model.formula}",
)
def test_terms_that_one_linked_person_sets_apart_give_no_fit(model, deviants):
    with outcome(deviants > 1):
        assert fit(patients(deviants), model).people.about == LINKED


@slow
def test_a_logistic_fit_does_not_show_that_person_s_class():
    """The noise keeps the classes from being separated, and the sign of `dose` would tell."""
    frame = patients(1)
    frame["dose"] += np.random.default_rng(1).normal(0, 0.003, len(frame)).round(3)
    with outcome(False):
        fit(frame, Model("logistic", "ill ~ given + dose"))


@slow
def test_a_code_in_many_rows_of_which_one_is_linked_gives_no_fit():
    frame = patients(0)
    frame.loc[[0, *range(LINKED, LINKED + 12)], "x"] = 999
    with pytest.raises(NoFit, match="beside an extreme value"):
        fit(frame, Model("linear", "age ~ x"))


@slow
def test_a_column_that_is_too_coarse_for_a_cox_model_is_named():
    frame = patients(0)
    frame["dose"] = frame.x + np.random.default_rng(1).normal(0, 1, len(frame))
    frame.loc[LINKED : LINKED + 15, "x"] = 4e6
    with pytest.raises(NoFit, match='"x" has an extreme value'):
        fit(frame, Model("cox", "x + dose", time="t", event="visits > 2"))


@slow
@pytest.mark.parametrize("others", [0, 4_000])
@pytest.mark.parametrize(("hat_value", "has_fit"), [(0.87, True), (0.93, False)])
def test_the_limit_is_a_hat_value_of_nine_tenths(hat_value, has_fit, others):
    """With 4,000 others, bob's columns are fetched at once."""
    frame = patients(0, others)
    noise = np.random.default_rng(1).normal(0, 0.01, len(frame))
    frame["dose"] += noise
    frame.loc[0, "dose"] = np.sqrt((noise[1:LINKED] ** 2).sum() * hat_value / (1 - hat_value))
    x = frame[:LINKED][["year", "given", "dose"]].assign(one=1).to_numpy()
    assert (np.linalg.qr(x).Q ** 2).sum(axis=1).max() == pytest.approx(hat_value, abs=0.01)
    with outcome(has_fit):
        assert len(fit(frame, Model("linear", "x ~ year + given + dose")).terms) == 4


@slow
@pytest.mark.parametrize("row", [0, 100, LINKED - 1])
def test_that_person_is_found_in_any_shard(row, monkeypatch):
    monkeypatch.setattr(sharding, "SHARD_BYTES", 1)
    monkeypatch.setattr(sharding, "FEWEST_ROWS", 64)
    frame = patients(0)
    frame.loc[row, "dose"] += 2.5
    with outcome(False):
        fit(frame, Model("linear", "x ~ given + dose"))


@slow
@pytest.mark.parametrize(
    "model",
    [
        Model("linear", "x ~ year * ill + age + I(age ** 2)"),
        Model("linear", "x ~ year + I(year ** 2) + arm"),
        Model("logistic", "I(visits > 3) ~ year * ill + age"),
        Model("poisson", "visits ~ year * ill + arm"),
        Model("cox", "age * ill + sex", time="t", event="visits > 2"),
    ],
    ids=lambda model: f"{model.kind} {model.formula}",
)
def test_terms_that_are_nearly_collinear_for_everyone_have_a_fit(model):
    assert fit(patients(0), model, {"overflow": True}).people.about == LINKED


@slow
def test_both_parties_can_allow_it():
    frame = patients(1)
    found = fit(frame, Model("linear", "x ~ given + dose"), min_cell=1)
    others = np.polynomial.Polynomial.fit(frame.given[1:LINKED], frame.x[1:LINKED], 1)
    assert others(0) + 2.5 * found.estimates[2] == pytest.approx(frame.x[0], abs=0.3)
