"""The measures of a model on linked people, against scikit-learn on the joined rows."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import mpc
from mpc.testing import check_leaks
from protocols.linked import Linked
from protocols.schema import Attribute, Column, Schema
from protocols.scoring import Equation, evaluate
from protocols.trees import boost
from tests.protocols.coded import Coded
from tests.protocols.id3.samples import HOLDERS, aligned, by_columns
from tests.protocols.scoring.people import holders, joined, trained

slow = pytest.mark.slow


def measured(model, inputs, runner=mpc.simulate, **public):
    run = runner(evaluate, **inputs, public={"model": model, **public})
    assert run["alice"] == run["bob"]
    return run["alice"]


def assert_rounded(figure, exact):
    """Within half of its last digit, which is the second or a later one."""
    assert figure.as_tuple().exponent <= -2
    assert abs(float(figure) - exact) <= 0.51 * 10 ** figure.as_tuple().exponent


def assert_calibration(found, chances, is_event):
    assert len(found.bands) > 1 and (found.bands[0].low, found.bands[-1].high) == (0, 1)
    for band in found.bands:
        within = (chances >= band.low) & ((chances < band.high) | (band.high == 1))
        events, others = (within & is_event).sum(), (within & ~is_event).sum()
        assert min(events, others) >= 8
        assert abs(band.events - events) <= 2.5 and abs(band.people - band.events - others) <= 2.5
        assert abs((band.expected or 4) - chances[within].sum()) <= 4


@pytest.mark.parametrize(
    ("kind", "cohort"),
    [
        ("boost", "both"),
        pytest.param("boost", "bob", marks=slow),
        pytest.param("id3", "both", marks=slow),
        pytest.param("id3", "bob", marks=slow),
    ],
)
def test_two_classes(kind, cohort):
    model, (_, inputs) = trained(kind, 2), holders(2)
    found, rows = measured(model, inputs, mpc.run_local, cohort=cohort), joined(inputs, cohort)
    chances, is_event = model.predict_proba(rows)[:, 1], rows["y"].to_numpy() == "b"
    assert_rounded(found.figures["auc"], metrics.roc_auc_score(is_event, chances))
    assert abs(found["accuracy"] - metrics.accuracy_score(rows["y"], model.predict(rows))) < 0.011
    assert found.people.about == len(rows) and abs(found.events - is_event.sum()) <= 2.5
    assert_calibration(found, chances, is_event)
    assert found.roc_points()[0] == (0, 0) and found.roc_points()[-1] == (1, 1)


@slow
@pytest.mark.parametrize("kind", ["boost", "id3"])
def test_more_classes_have_an_accuracy_alone(kind):
    model, (_, inputs) = trained(kind, 3), holders(3)
    found, rows = measured(model, inputs), joined(inputs)
    assert list(found.figures) == ["accuracy"] and not found.bands
    assert abs(found["accuracy"] - metrics.accuracy_score(rows["y"], model.predict(rows))) < 0.011


@slow
def test_a_number_has_r2():
    model, (_, inputs) = trained("boost", 0), holders(0)
    bobs = inputs["bob"].source.filter(pl.col("id") != "0")  # the outlier
    inputs["bob"] = replace(inputs["bob"], source=bobs)
    found, rows = measured(model, inputs), joined(inputs)
    assert_rounded(
        found.figures["r2"], metrics.r2_score(rows["y"].cast(float), model.predict(rows))
    )


FIT_SCHEMA = Schema(
    Column("ill", "category", holder="bob"),
    ("no", "yes"),
    [
        Attribute(Column("sex", "category", holder="bob"), ("F", "M")),
        Attribute.binned(Column("age", "number", holder="alice"), [50]),
        Attribute.binned(Column("level", "number", holder="bob"), [0]),
    ],
    linked=True,
)
TERMS = ("(Intercept)", "age", "sex=M", "age:sex=M")


def for_a_fit(count=800):
    rng = np.random.default_rng(0)
    age, is_male = rng.normal(50, 10, count).round(1), rng.random(count) < 0.5
    linear = -4 + 0.06 * age - is_male + 0.03 * age * is_male
    level, is_ill = linear + rng.normal(size=count), rng.logistic(size=count) < linear
    ids = list(map(str, range(count)))
    bobs = {"sex": np.where(is_male, "M", "F"), "ill": np.where(is_ill, "yes", "no")}
    tables = [
        pl.DataFrame({"id": ids, "age": age}),
        pl.DataFrame({"id": ids, "level": level, **bobs}),
    ]
    alignment = aligned(ids, ids, random.Random(0))
    inputs = {who: Linked(own, alignment, "id") for who, own in zip(HOLDERS, tables, strict=True)}
    return inputs, linear, level, is_ill


@slow
def test_a_logistic_and_a_linear_fit():
    inputs, linear, level, is_ill = for_a_fit()
    estimates = (-4, 0.06, -1, 0.03)
    found = measured(Equation("ill=yes", TERMS, estimates), inputs, schema=FIT_SCHEMA)
    assert_rounded(found.figures["auc"], metrics.roc_auc_score(is_ill, linear))
    assert abs(found["accuracy"] - np.mean((linear > 0) == is_ill)) < 0.011
    found = measured(Equation("level", TERMS, estimates), inputs, schema=FIT_SCHEMA)
    assert_rounded(found.figures["r2"], metrics.r2_score(level, linear))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (("age", "sex=M"), "Only a linear or a logistic fit"),
        (("(Intercept)", "sex=X"), "F, M"),
        (("(Intercept)", "weight"), "weight"),
    ],
)
def test_a_fit_that_does_not_suit_the_schema_is_refused(terms, message):
    with pytest.raises(mpc.InputError, match=message):
        measured(Equation("ill=yes", terms, (1.0, 1.0)), for_a_fit(30)[0], schema=FIT_SCHEMA)


X = Schema("y", ("no", "yes"), [Attribute("x", ("a", "b"))])


def x_and_y(cells, unlinked=(0, 0)):
    """So many people with each x and y: a and no, a and yes, b and no, b and yes."""
    x, y = np.divmod(np.repeat(np.arange(4, dtype=np.uint8), cells), 2)
    return by_columns(Coded(x[None], y, X), HOLDERS, random.Random(0), unlinked)


@pytest.fixture(scope="module")
def stump():
    schema, inputs = x_and_y([40, 10, 10, 40])
    public = {"schema": schema, "trees": 1, "max_depth": 1, "learning_rate": 1}
    return mpc.simulate(boost.train, **inputs, public=public)["alice"]


def test_too_few_people_or_a_rare_class_open_nothing(stump):
    with pytest.raises(mpc.InputError, match="The measures need 30 "):
        measured(stump, x_and_y([8, 7, 7, 7], (40, 40))[1])
    with pytest.raises(mpc.InputError, match="8 people of each class"):
        measured(stump, x_and_y([40, 3, 40, 4])[1])


@slow
def test_a_perfect_model_looks_like_one_with_a_few_mistakes(stump):
    """Else the holder of x would learn everyone's y."""
    perfect, nearly = (measured(stump, x_and_y(c)[1]) for c in ([50, 0, 0, 50], [49, 1, 1, 49]))
    assert perfect["auc"] < 1 and perfect["accuracy"] == nearly["accuracy"] < 1
    assert len(perfect.bands) <= 1 and len(nearly.bands) <= 1


@slow
def test_traffic_does_not_depend_on_the_overlap(stump):
    runs = [
        mpc.run_local(evaluate, **x_and_y([n] * 4, (200 - 4 * n,) * 2)[1], public={"model": stump})
        for n in (10, 50)
    ]
    assert runs[0]["bob"].people != runs[1]["bob"].people
    assert len({(each.cost.bytes, each.cost.rounds) for each in runs}) == 1


@slow
@pytest.mark.parametrize(("party", "other"), [HOLDERS, HOLDERS[::-1]])
def test_a_holders_view_does_not_depend_on_who_is_linked(stump, party, other):
    inputs = x_and_y([20, 20, 20, 20])[1]
    table = inputs[other].source
    cases = [
        {**inputs, other: replace(inputs[other], source=table.filter(table["id"] != out))}
        for out in ("0", "7")
    ]
    check_leaks(evaluate, cases, party=party, public={"model": stump})
