"""Bands for one holder's people, against the model's predictions for the joined rows."""

import numpy as np
import pytest

import mpc
from protocols.scoring import predict
from tests.protocols.scoring.people import holders, joined, trained

slow = pytest.mark.slow


def bands(model, inputs, to, cuts=(), runner=mpc.simulate):
    return runner(predict, **inputs, public={"model": model, "to": to, "cuts": cuts})


@pytest.mark.parametrize(
    ("kind", "to"),
    [
        ("boost", "alice"),
        pytest.param("boost", "bob", marks=slow),
        pytest.param("id3", "alice", marks=slow),
    ],
)
def test_each_own_person_gets_a_band_and_the_unlinked_have_missing_values(kind, to):
    model, (_, inputs), cuts = trained(kind, 2), holders(2), [0.21, 0.63]
    run, rows = bands(model, inputs, to, cuts, mpc.run_local), joined(inputs, to)
    expected = np.digitize(model.predict_proba(rows)[:, 1], cuts) + 1
    assert run[to]["id"].to_list() == rows["id"].to_list()
    assert run[to]["band"].to_list() == expected.tolist() and len(set(expected)) == 3
    assert set(run[to]["prediction"]) == {"below 0.21", "0.21 to below 0.63", "0.63 or more"}
    assert run["bob" if to == "alice" else "alice"] is None


@slow
def test_a_number_and_more_classes():
    model, (_, inputs) = trained("boost", 0), holders(0)
    expected = np.digitize(model.predict(joined(inputs, "alice")), [100.5, 130.5]) + 1
    assert bands(model, inputs, "alice", [100.5, 130.5])["alice"]["band"].to_list() == [*expected]
    model, (_, inputs) = trained("boost", 3), holders(3)
    found = bands(model, inputs, "alice")["alice"]
    assert found["prediction"].to_list() == model.predict(joined(inputs, "alice"))


@slow
def test_the_cost_and_what_is_opened_do_not_depend_on_the_overlap():
    model = trained("boost", 2)
    runs = [
        bands(model, holders(2, n, unlinked=(300 - n,) * 2)[1], "alice", [0.5], mpc.run_local)
        for n in (10, 300)
    ]
    assert len({(each.cost.bytes, each.cost.rounds) for each in runs}) == 1
    assert runs[0].cost.revealed == runs[1].cost.revealed


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ([], "1 to 9 numbers"),
        ([0.3, 0.1], "rising order"),
        (np.linspace(0.05, 0.95, 10), "1 to 9 numbers"),
        ([10, 30], "are probabilities"),
        ([float("nan")], "rising order"),
        ("0.1", "list of numbers"),
    ],
)
def test_bad_cuts_are_refused(cuts, message):
    with pytest.raises(mpc.InputError, match=message):
        bands(trained("boost", 2), holders(2, 30)[1], "alice", cuts)
