"""Boosting on linked columns, against the clear reference on the joined rows."""

import random
from dataclasses import replace

import numpy as np
import pytest

import mpc
from mpc.testing import check_leaks
from protocols.schema import Attribute, Schema
from protocols.trees.boost import linked, loss, train
from protocols.trees.inputs import for_cohort
from tests.protocols.coded import Coded
from tests.protocols.id3.samples import HOLDERS, by_columns
from tests.protocols.trees.boost import reference
from tests.protocols.trees.boost.samples import part, sample
from tests.support import between_sites

SPLIT = ["alice", "bob"] * 3
SMALL = {"trees": 2, "max_depth": 2}


def run(rows, holders, unlinked=(30, 50), runner=mpc.simulate, options=None, **public):
    schema, inputs = by_columns(rows, holders, random.Random(0), unlinked)
    done = runner(train, **inputs, public={"schema": schema, **public}, options=options)
    assert done["alice"] == done["bob"]
    return done


@pytest.mark.parametrize(
    ("classes", "holder"),
    [
        (2, "bob"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(2, "alice"), (3, "alice"), (5, "bob"), (0, "alice"), (0, "bob")]
        ),
    ],
)
def test_the_model_is_the_references(classes, holder):
    rows, options = sample(classes), {"trees": 3, "max_depth": 2}
    model = run(rows, [*SPLIT, holder], runner=mpc.run_local, **options)["alice"]
    assert model == reference.train(rows, **options)
    assert {model.holders[name] for name in model.splits_by_column()} == set(HOLDERS)
    assert (model.people.whom, model.people.about) == ("linked", 300)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_model_is_the_references_under_any_options(seed, monkeypatch):
    monkeypatch.setattr(linked, "_SCORES_AT_ONCE", 300)
    monkeypatch.setattr(linked, "_WEIGHTS_AT_ONCE", 1000)
    monkeypatch.setattr(linked, "_SLOTS_AT_ONCE", 200)
    monkeypatch.setattr("protocols.frames.slots._OTS_TO_KEEP", 2500)
    monkeypatch.setattr("protocols.frames.slots._MEMBERS_AT_ONCE", 1000)
    rng = random.Random(seed)
    rows = sample([2, 4, 0][seed % 3], rng.choice([40, 200]), seed)
    options = {
        "trees": rng.choice([1, 5]),
        "max_depth": rng.randint(1, 4),
        "min_rows": rng.choice([1, 7, 20]),
        "learning_rate": rng.choice([0.05, 1]),
    }
    holders, unlinked = rng.choices(HOLDERS, k=7), rng.choices([0, 1, 90], k=2)
    done = run(rows, holders, unlinked, options={"network": ["lan", "wan"][seed // 3]}, **options)
    assert done["alice"] == reference.train(rows, **options)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3, 0])
def test_shared_derivatives_are_the_clear_ones_out_to_the_extremes(classes):
    schema, rng = sample(classes).schema, np.random.default_rng(0)
    scores = np.arange(-4608, 4609, 1 if classes == 2 else 9)[:, None]
    if classes == 3:
        scores = np.column_stack([scores, rng.integers(-4608, 4609, (len(scores), 2))])
    targets = rng.choice([0, 1] if classes else [-(2**23), -9, 300, 2**23], scores.shape)

    @mpc.protocol(*HOLDERS)
    def both(s, own):
        shared = (s.shares(each * own, modulus=2**32) for each in (scores, targets))
        return s.reveal(loss.shared_derivatives(*shared, schema, 1))

    found = mpc.simulate(both, alice=1, bob=0)["bob"]
    assert np.array_equal(found, loss.derivatives(scores, targets, schema))


@pytest.mark.slow
@pytest.mark.parametrize("bound", [2**19 - 1, 2**19])
def test_sums_at_their_bound_do_not_wrap(bound, monkeypatch):
    """Each gradient is so large that these few people fill the ring as 2¹⁹ would."""
    rows = sample(0, 128)
    rows = Coded(rows.codes, rows.classes, rows.schema, np.full(128, 1e6))
    monkeypatch.setattr("protocols.trees.inputs.Examples.most", bound)
    monkeypatch.setattr(
        linked,
        "shared_derivatives",
        lambda *given: [each * (bound // 128) for each in loss.shared_derivatives(*given)],
    )
    model = run(rows, [*SPLIT, "bob"], **SMALL)["alice"]
    assert model == reference.train(rows, copies=bound // 128, **SMALL)


@pytest.mark.parametrize("classes", [2, pytest.param(0, marks=pytest.mark.slow)])
def test_a_cohorts_unlinked_people_have_missing_values(classes):
    rows, holders = sample(classes), [*SPLIT, "alice"]
    schema, inputs = by_columns(rows, holders, random.Random(0), (0, 40))
    bobs = inputs["bob"].source
    inputs["bob"] = replace(inputs["bob"], source=bobs.filter(~bobs["id"].str.ends_with("0")))
    public = {"schema": schema, "cohort": "alice", **SMALL}
    model = mpc.simulate(train, **inputs, public=public)["bob"]
    joined = for_cohort(schema, "alice").joined()
    for codes, attribute in zip(rows.codes[1::2], joined.attributes[1::2], strict=True):
        codes[::10] = attribute.values.index("?")
    assert model == reference.train(Coded(rows.codes, rows.classes, joined, rows.numbers), **SMALL)
    assert (model.people.whom, model.people.about) == ("alice", 300)
    with pytest.raises(mpc.InputError, match="holder of the target"):
        mpc.simulate(train, **inputs, public={**public, "cohort": "bob"})


@pytest.mark.slow
def test_traffic_does_not_depend_on_the_overlap():
    rows, holders = sample(2), [*SPLIT, "bob"]
    runs = [
        run(part(rows, slice(n)), holders, (300 - n,) * 2, mpc.run_local, **SMALL)
        for n in (20, 150, 300)
    ]
    assert len({each["alice"].trees for each in runs}) == 3
    assert len({(each.cost.bytes, each.cost.rounds) for each in runs}) == 1
    opened = [line for line in runs[0].cost.revealed if line.step == "reveal"]
    assert sum(line.values for line in opened) == 2 + 2 + 2 * (3 + 4)


X = Schema("y", ("no", "yes"), [Attribute("x", ("a", "b"))])


def x_decides_y(linked, unlinked):
    codes = np.arange(linked, dtype=np.uint8) % 2
    return by_columns(Coded(codes[None], codes, X), HOLDERS, random.Random(0), unlinked)


@pytest.mark.slow
@pytest.mark.parametrize(("party", "other"), [HOLDERS, HOLDERS[::-1]])
def test_a_holders_view_does_not_depend_on_who_is_linked(party, other):
    """The other holder leaves out different people, which gives the same model."""
    schema, inputs = x_decides_y(12, (0, 0))
    table = inputs[other].source
    cases = [
        {**inputs, other: replace(inputs[other], source=table.filter(~table["id"].is_in(out)))}
        for out in (["0", "1"], ["4", "7"])
    ]
    public = {"schema": schema, "trees": 2, "max_depth": 1, "min_rows": 2}
    check_leaks(train, cases, party=party, public=public)


@pytest.mark.slow
@pytest.mark.parametrize("cohort", ["both", "bob"])
def test_between_sites_the_default_size_needs_ten_linked_people_a_leaf(cohort, monkeypatch):
    """A cohort's further people do not count: their holder knows all about them."""
    for module in ("options", "training", "declaration"):
        monkeypatch.setattr(f"protocols.trees.boost.{module}.DEFAULT_TREES", 2)
    schema, inputs = x_decides_y(40, (50, 50))
    public = {"schema": schema, "max_depth": 1, "cohort": cohort}
    assert len(between_sites(train, public, **inputs)["bob"].trees) == 2
    _, inputs = x_decides_y(39, (50, 50))
    with pytest.raises(mpc.InputError, match=r"Fewer than 40 people are linked.*Agree on `trees=`"):
        between_sites(train, public, **inputs)
    assert len(between_sites(train, {**public, "trees": 1}, **inputs)["bob"].trees) == 1
    with pytest.raises(mpc.InputError, match="Fewer people are linked than `min_rows=40`"):
        mpc.simulate(train, **inputs, public={**public, "min_rows": 40})


@pytest.mark.slow
def test_between_sites_a_rare_class_is_refused(monkeypatch):
    for module in ("options", "training", "declaration"):
        monkeypatch.setattr(f"protocols.trees.boost.{module}.DEFAULT_TREES", 5)

    def with_events(count, **public):
        codes = (np.arange(120) < count).astype(np.uint8)
        schema, inputs = by_columns(Coded(codes[None], codes, X), HOLDERS, random.Random(0))
        return between_sites(train, {"schema": schema, "max_depth": 1, **public}, **inputs)["bob"]

    assert len(with_events(10).trees) == 5
    with pytest.raises(mpc.InputError, match=r"fewer than 10 people.*Agree on `trees=`"):
        with_events(9)
    assert len(with_events(8, trees=1).trees) == 1
    for count in (7, 0):
        with pytest.raises(mpc.InputError, match="fewer than 8 people"):
            with_events(count, trees=1)
