"""What both kinds of model share: files, probabilities, scores and pictures."""

import copy
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from mpc import InputError
from protocols.release import People
from protocols.schema import Attribute, Schema
from protocols.trees import BinarySplit, BoostedTrees, Leaf, Tree, load_model, metrics
from protocols.trees.picture import dot_source, draw
from protocols.trees.text import tree_lines
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "format-2"
PRICES, TREE = (load_model(STORED / f"{name}.json") for name in ("boosted", "tree-probabilities"))
SKY = Attribute("sky", ("fog", "rain", '"<b>\\'))
THREE = BoostedTrees(
    Schema("y", ("a", "b", "c"), (SKY,)),
    [BinarySplit("sky", ("rain",), (0, 1, 0), (0, 0, 2)), (0.5, 0, 0)],
)


@pytest.mark.parametrize("name", ["boosted.json", "tree-probabilities.json"])
def test_an_older_file_is_saved_whole_in_the_current_format(name, tmp_path):
    model = replace(load_model(STORED / name), people=People("linked", 235))
    assert copy.deepcopy(model) == model
    model.save(tmp_path / name)
    assert (tmp_path / name).read_text().startswith('{"format": 4,')
    again = load_model(tmp_path / name)
    assert (again, again.options, again.people) == (model, model.options, model.people)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("boosted", "[0.125]", "[0.125, 1]", "Each leaf needs 1"),
        ("boosted", "[0.125]", "[1e300]", "Each leaf needs 1"),
        ("boosted", "[0.125]", '["1"]', "Expected `float`"),
        ("boosted", '"left"', '"gain": 1, "left"', "unknown field `gain`"),
        ("boosted", '"up to 50"', '"up to 51"', "has no value up to 51"),
        ("boosted", '"attribute": "Area"', '"attribute": "Age"', "no attribute"),
        (
            "boosted",
            "[0.125]",
            '{"attribute": "Area", "values": [], "left": [0], "right": ' * 900 + "[0]" + "}" * 900,
            "10 splits",
        ),
        ("boosted", "80.0", "0", "`scale` must be from"),
        ("boosted", "80.0", '"80"', "scale"),
        ("boosted", '"trees": 2', '"trees": []', "got `array` - at `..options"),
        ("boosted", '"format": 2', '"format": 5', "Upgrade"),
        ("tree-probabilities", "[0.9, 0.1]", "[0.9]", "one from 0 to 1 for every class"),
        ("tree-probabilities", "[0.9, 0.1]", "[2, 0]", "one from 0 to 1 for every class"),
        ("tree-probabilities", "[0.9, 0.1]", "[[], 0]", "node of the wrong form"),
        ("tree-probabilities", "[0.6, 0.4]", "[]", "Either no node"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_file_is_refused(name, old, new, message, tmp_path):
    (tmp_path / "m.json").write_text((STORED / f"{name}.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=f"m.json.*{message}"):
        load_model(tmp_path / "m.json")


def test_each_kind_names_the_other():
    with pytest.raises(InputError, match=r"BoostedTrees\.load"):
        Tree.load(STORED / "boosted.json")
    with pytest.raises(InputError, match=r"Tree\.load"):
        BoostedTrees.load(STORED / "tree-probabilities.json")


def test_several_classes_and_an_unseen_value(caplog):
    import pandas as pd

    frame = pd.DataFrame({"sky": ["Rain", "fog", "hail", None]})
    weights = np.exp([[0.5, 1, 0], *[[0.5, 0, 2]] * 3])
    assert np.allclose(THREE.predict_proba(frame), weights / weights.sum(axis=1, keepdims=True))
    assert "2 rows had an unseen value, which counted as missing" in caplog.text
    assert THREE.predict(frame) == ["b", "c", "c", "c"]
    assert THREE.predict_proba(frame[:0]).shape == (0, 3)


def test_a_model_without_probabilities_says_so():
    with pytest.raises(InputError, match="predicts a number"):
        PRICES.predict_proba(pl.DataFrame({"Area": [1]}))
    with pytest.raises(InputError, match="Train it with `probabilities=True`"):
        Tree(TREE.schema, Leaf("No")).predict_proba(pl.DataFrame({"Area": [1]}))


def test_the_figures_of_two_classes():
    frame = pl.DataFrame(
        {"Wind": ["Weak"] * 3 + ["Strong"] * 4, "Play": ["Yes", "Yes", "No"] + ["Yes"] + ["No"] * 3}
    )
    assert TREE.apply(frame).score_text().split("\n")[1:4] == [
        f"AUC: {(6 + 5 / 2) / 12:.4f}",
        "Sensitivity: 0.6667 (of the rows that are Yes)",
        "Specificity: 0.7500",
    ]
    assert "AUC: undefined" in TREE.apply(frame[:2]).score_text()


def test_the_figures_of_a_number():
    frame = pl.DataFrame({"Area": [10, 90, 90], "Price": ["$280", "380", None]})
    assert PRICES.apply(frame).score_text().split("\n") == [
        "R²: 0.9600 (2 rows)",
        "Root mean squared error: 10",
        "Mean absolute error: 10",
        "Not scored: 1 row without a number",
    ]


@pytest.mark.slow
def test_the_auc_is_scikit_learns():
    from sklearn.metrics import roc_auc_score

    rng = np.random.default_rng(0)
    scores = rng.integers(9, size=500) / 8
    is_event = rng.random(500) < scores
    assert metrics.auc(scores, is_event) == pytest.approx(roc_auc_score(is_event, scores))


def test_leaves_are_shown_in_the_targets_terms():
    assert TREE.text() == "Wind = Strong: No (Yes 10%)\nWind = Weak: Yes (Yes 75%)"
    assert [list(tree_lines(root)) for root in PRICES.captioned()] == [
        ["Area = up to 50 or ?: 280", "Area = over 50: 360"],
        [": +10"],
    ]


def test_a_picture_has_the_chosen_trees():
    assert "Tree 1" not in dot_source(THREE, trees=[2])
    with pytest.raises(InputError, match="`trees=` is from 1 to 2"):
        dot_source(THREE, trees=[3])
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    picture = draw(THREE, "svg").decode()
    assert all(text in picture for text in ("Tree 1", "Tree 2", "fog or &quot;&lt;b&gt;\\"))
