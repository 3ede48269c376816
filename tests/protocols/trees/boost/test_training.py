"""The secure model is that of the clear reference, and its traffic says nothing about the rows."""

import numpy as np
import pytest

import mpc
from mpc.testing import Leak, check_leaks
from protocols import id3
from protocols.schema import Attribute, Schema
from protocols.trees import BinarySplit
from protocols.trees.boost import histograms, train, training
from tests.protocols.coded import Coded
from tests.protocols.trees.boost import reference
from tests.protocols.trees.boost.samples import divided, part, sample

SMALL = {"trees": 2, "max_depth": 2}


def run(rows, cut=100, runner=mpc.simulate, network="lan", **public):
    public = {"schema": rows.schema, **SMALL, **public}
    done = runner(train, **divided(rows, cut), public=public, options={"network": network})
    assert done["alice"] == done["bob"]
    return done


@pytest.mark.parametrize("classes", [2, 3, 0])
def test_the_model_is_the_references(classes):
    rows = sample(classes)
    model = run(rows, runner=mpc.run_local, trees=3)["alice"]
    assert model == reference.train(rows, trees=3, max_depth=2)
    assert sum(model.splits_by_column().values()) > 6
    assert model.options == {
        "trees": 3,
        "max_depth": 2,
        "min_rows": 20,
        "max_rows": 1_000_000,
        "learning_rate": 0.2,
        "min_cell": 8,
        "round_to": 5,
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_model_is_the_references_under_any_options(seed, monkeypatch):
    monkeypatch.setattr(histograms, "_ROWS_AT_ONCE", 64)
    monkeypatch.setattr(training, "_GAINS_AT_ONCE", 100)
    rng = np.random.default_rng(seed)
    rows = sample([2, 4, 0][seed % 3], int(rng.choice([40, 500])), seed)
    options = {
        "trees": int(rng.choice([1, 6])),
        "max_depth": int(rng.integers(1, 5)),
        "min_rows": int(rng.choice([1, 7, 20])),
        "learning_rate": float(rng.choice([0.05, 1])),
    }
    max_rows, network = [len(rows), 2**26][seed % 2], ["lan", "wan"][seed // 6]
    done = run(rows, rng.integers(len(rows)), network=network, max_rows=max_rows, **options)
    assert done["alice"] == reference.train(rows, **options)


@pytest.mark.parametrize("sign", [1, -1])
def test_sums_at_their_bound_do_not_wrap(sign):
    rows = sample(0, 128)
    rows = Coded(
        rows.codes, rows.classes, rows.schema, np.where(np.arange(128) < 120, sign, -sign) * 1e6
    )
    rows.codes[3] = np.arange(128) < 120
    for each in (rows, Coded(rows.codes, rows.classes, rows.schema, np.full(128, sign * 1e6))):
        model = run(each, 64, max_rows=64, min_rows=2)["alice"]
        assert model == reference.train(each, min_rows=2, **SMALL)


def test_the_split_is_within_a_twentieth_of_the_best_true_gain():
    sizes = np.unique(np.geomspace(1, 2**39, 50_000).astype(np.int64))
    errors = reference.log2(sizes) / 256 - np.log2(sizes)
    # A score has four such terms, and two scores are compared.
    assert 2 ** (4 * np.ptp(errors)) < 1.05


def one_column(values, codes, classes):
    schema = Schema("y", ("no", "yes"), (values,))
    return Coded(np.array([codes], np.uint8), np.array(classes, np.uint8), schema)


@pytest.mark.parametrize(("gap_class", "left"), [(0, ("up to 5", "?")), (1, ("up to 5",))])
def test_missing_values_choose_their_side(gap_class, left):
    column = Attribute.binned("x", [5], ["?"])
    rows = one_column(column, [0, 1, 2] * 20, [0, 1, gap_class] * 20)
    [root] = run(rows, 30, trees=1)["alice"].trees
    # Both sides are pure, so they split no further, and their values do not tell their sizes.
    assert root == BinarySplit("x", left, (-1244 / 256,), (1244 / 256,))


@pytest.mark.parametrize(("few", "splits"), [(19, {}), (20, {"x": 1})])
def test_min_rows_counts_both_parties_rows(few, splits):
    codes = [0] * 40 + [1] * few + [0] * 40
    rows = one_column(Attribute("x", ("a", "b")), codes, codes)
    assert run(rows, 50, trees=1)["alice"].splits_by_column() == splits


def test_traffic_depends_neither_on_the_division_nor_on_the_rows():
    rows = sample(2)
    runs = [run(rows, cut) for cut in (0, 1, 150, 300)]
    assert all(each["alice"] == runs[0]["alice"] for each in runs)
    runs += [run(sample(2, 30_000, seed=1), 9), run(sample(2, 20), 0)]
    assert len({(each.cost.bytes, each.cost.rounds) for each in runs}) == 1
    opened = sum(line.values for line in runs[0].cost.revealed)
    assert opened == 2 + 2 * (3 + 4)


@mpc.protocol("alice", "bob")
def leaky(s, rows, *, schema, trees, max_depth):
    s.reveal(s.shares(len(rows)))
    return train(s, rows, schema=schema, trees=trees, max_depth=max_depth)


@pytest.mark.parametrize(("party", "other"), [("alice", "bob"), ("bob", "alice")])
@pytest.mark.slow
def test_other_rows_with_the_same_model_look_the_same(party, other):
    column = Attribute("x", ("a", "b"))
    rows = one_column(column, [0, 1] * 200, [0, 1] * 200)
    cases = [{party: part(rows, slice(30)), other: part(rows, slice(n))} for n in (10, 12)]
    public = {"schema": rows.schema, "trees": 1, "max_depth": 2}
    check_leaks(train, cases, party=party, public=public)
    with pytest.raises(Leak, match="reveal"):
        check_leaks(leaky, cases, party=party, public=public)


@pytest.mark.parametrize(
    ("public", "message"),
    [
        ({"trees": 0}, "`trees=` is a whole number from 1"),
        ({"max_depth": 11}, "`max_depth=` is a whole number from 1 to 10"),
        ({"trees": 10_000, "max_depth": 10}, "could grow past"),
        ({"learning_rate": float("nan")}, "`learning_rate=`"),
        ({"min_rows": 1.5}, "`min_rows=`"),
        ({"min_rows": 500, "max_rows": 200}, "more than both parties may have"),
        ({"max_rows": 150}, "rows. Raise `max_rows"),
        ({"schema": sample(3).schema}, "another schema"),
    ],
)
def test_unusable_options_are_refused(public, message):
    with pytest.raises(mpc.InputError, match=message):
        run(sample(2), **public)


def test_unusable_schemas_are_refused():
    with pytest.raises(mpc.InputError, match="only one class"):
        run(sample(1))
    wide = [Attribute(str(i), tuple(f"v{n}" for n in range(1000))) for i in range(5)]
    with pytest.raises(mpc.InputError, match="Lower `max_depth=`"):
        run(sample(2), schema=Schema("y", ("a", "b"), wide), max_depth=10)
    rows = sample(0)
    with pytest.raises(mpc.InputError, match="ID3 needs classes"):
        mpc.simulate(id3.train, **divided(rows, 9), public={"schema": rows.schema})
