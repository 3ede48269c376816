"""ID3's class shares, against those counted in the clear."""

import random

import numpy as np
import pytest

import mpc
from mpc.testing import Leak, check_leaks
from protocols.id3 import Attribute, Schema, train
from tests.protocols.coded import Coded, draft_and_load
from tests.protocols.id3.reference import as_lists, clear_id3
from tests.protocols.id3.samples import by_columns
from tests.protocols.trees.boost.samples import ATTRIBUTES, divided, sample
from tests.support import data_file

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("is_linked", "classes", "given", "min_rows"),
    [
        (False, 2, {}, 20),
        (False, 3, {"min_rows": 1, "min_cell": 1, "round_to": 1}, 1),
        pytest.param(False, 5, {"min_rows": 5, "min_cell": 3, "round_to": 20}, 5, marks=slow),
        pytest.param(True, 3, {}, 50, marks=slow),
    ],
)
def test_each_node_has_the_shares_of_its_rounded_counts(is_linked, classes, given, min_rows):
    rows = sample(classes, 300)
    rows = Coded(rows.codes[:4], rows.classes, Schema("y", rows.schema.classes, ATTRIBUTES[:4]))
    schema, inputs = rows.schema, divided(rows, 50)
    if is_linked:
        holders = ["bob", "alice", "bob", "alice", "bob"]
        schema, inputs = by_columns(rows, holders, random.Random(0), (3, 5))
    options = {"max_depth": 2, "probabilities": True, **given}
    public = {"schema": schema, **options}
    tree = mpc.simulate(train, **inputs, public=public, options={"overflow": True})["bob"]
    assert tree.options["min_rows"] == min_rows
    assert tree.root == clear_id3(as_lists(rows), schema, **options | {"min_rows": min_rows})


def root_of(yes, no):
    schema = Schema("y", ("no", "yes"), (Attribute("x", ("a",)),))
    return Coded(np.zeros((1, yes + no), np.uint8), np.repeat(np.uint8([1, 0]), [yes, no]), schema)


EXACT = {"min_cell": 1, "round_to": 1}


@pytest.mark.parametrize(
    ("yes", "no", "given", "shares"),
    [
        (0, 200, {}, (0.98, 0.02)),  # 3.5 of 203.5
        (7, 198, {}, (0.98, 0.02)),
        (8, 192, {}, (0.95, 0.05)),
        (7, 7, {"min_rows": 1}, (0.5, 0.5)),
        (0, 200, EXACT, (1, 0)),
        (1, 199, EXACT, (1, 0.01)),
    ],
)
def test_small_counts_and_halves(yes, no, given, shares):
    rows = root_of(yes, no)
    public = {"schema": rows.schema, "probabilities": True, "max_rows": 105, **given}
    tree = mpc.simulate(train, **divided(rows, 100), public=public)["bob"]
    assert tree.root.probabilities == shares


@pytest.mark.slow
def test_counts_that_round_alike_look_the_same():
    own = root_of(0, 10)
    public = {"schema": own.schema, "probabilities": True, "max_depth": 0}

    def check(*others):
        cases = [{"alice": own, "bob": root_of(*counts)} for counts in others]
        check_leaks(train, cases, party="alice", public=public)

    check((23, 67), (27, 63))
    check((0, 22), (4, 18))
    with pytest.raises(Leak, match="reveal"):
        check((27, 63), (28, 62))


@pytest.mark.slow
def test_adult():
    import polars as pl
    from sklearn.metrics import roc_auc_score

    draft, [rows] = draft_and_load([data_file("id3/adult-train.csv")], "income")
    public = {"schema": draft.schema, "max_depth": 5, "probabilities": True}
    tree = mpc.simulate(train, **divided(rows, 16_000), public=public)["bob"]
    test = data_file("id3/adult-test.csv")
    area = roc_auc_score(pl.read_csv(test)["income"].to_numpy(), tree.predict_proba(test)[:, 1])
    print(f"AUC {area:.4f}")
    assert area >= 0.87
