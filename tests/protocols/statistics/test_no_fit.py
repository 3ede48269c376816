"""Rows that allow no fit, and calls that are refused."""

import contextlib

import numpy as np
import pytest

import mpc
import mpc.testing
from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.statistics import NoFit, regress
from tests.protocols.statistics.fits import (
    KINDS,
    USE,
    assert_matches,
    fitted,
    model,
)
from tests.protocols.statistics.people import (
    holders,
    people,
    pooled,
    schema_of,
)

slow = pytest.mark.slow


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
    frame = people(600)
    frame.loc[frame.index % 5 > 0, "ill"] = "no"
    with pytest.raises(NoFit, match="did not converge"):
        fitted(frame, "pooled", "ill", ["share"], max_steps=2)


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
