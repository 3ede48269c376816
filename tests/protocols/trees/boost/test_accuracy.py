"""The algorithm is worth running. These use the clear reference, which gives the same model."""

import numpy as np
import pytest

from protocols.schema import DraftOptions
from tests.protocols.coded import draft_and_load
from tests.protocols.trees.boost import reference
from tests.support import data_file

pytestmark = pytest.mark.slow


def fitted(source, target):
    choices = DraftOptions(bins=32, numeric_target=True)
    return reference.train(draft_and_load([source], target, choices=choices)[1][0])


def test_adult():
    import polars as pl
    from sklearn.metrics import accuracy_score, roc_auc_score

    model, test = (
        fitted(data_file("id3/adult-train.csv"), "income"),
        data_file("id3/adult-test.csv"),
    )
    actual = pl.read_csv(test)["income"].to_numpy()
    area = roc_auc_score(actual, model.predict_proba(test)[:, 1])
    accuracy = accuracy_score(actual, model.predict(test))
    print(f"AUC {area:.4f}, accuracy {accuracy:.4f}")
    assert area >= 0.92
    assert accuracy >= 0.868


@pytest.mark.parametrize("half", [slice(7), slice(7, 14)])
def test_half_of_adults_columns_predict_worse_than_all(half):
    import polars as pl
    from sklearn.metrics import roc_auc_score

    train, test = (pl.read_csv(data_file(f"id3/adult-{name}.csv")) for name in ("train", "test"))
    model = fitted(train.select(*train.columns[half], "income"), "income")
    area = roc_auc_score(test["income"], model.predict_proba(test)[:, 1])
    print(f"AUC {area:.4f}")
    assert 0.8 < area < 0.91


@pytest.mark.parametrize(
    ("name", "margin"), [("breast_cancer", 0.02), ("wine", 0.02), ("diabetes", 0.05)]
)
def test_as_good_as_scikit_learn(name, margin):
    from sklearn import datasets, ensemble, metrics, model_selection
    from threadpoolctl import threadpool_limits

    data = getattr(datasets, f"load_{name}")(as_frame=True)
    folds = list(model_selection.KFold(5, shuffle=True, random_state=0).split(data.frame))
    if name == "diabetes":
        peer, score = ensemble.HistGradientBoostingRegressor(), metrics.r2_score
    else:
        peer, score = ensemble.HistGradientBoostingClassifier(), metrics.accuracy_score
    ours = []
    with threadpool_limits(1):
        theirs = model_selection.cross_val_score(peer, data.data, data.target, cv=folds)
        for known, held_out in folds:
            found = fitted(data.frame.iloc[known], "target").predict(data.data.iloc[held_out])
            ours.append(score(data.target[held_out], np.array(found, float)))
    print(f"{name}: {np.mean(ours):.4f} against {theirs.mean():.4f}")
    assert np.mean(ours) >= theirs.mean() - margin
