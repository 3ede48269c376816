"""ID3's class shares, against those counted in the clear."""

import random
from fractions import Fraction

import numpy as np
import pytest

import mpc
from mpc.testing import Leak, check_leaks
from protocols.id3 import Attribute, Schema, Split, train
from protocols.schema.draft import draft_and_load
from protocols.schema.rows import Rows
from tests.protocols.id3.samples import by_columns
from tests.protocols.trees.boost.samples import divided, part, sample
from tests.support import data_file


def check_shares(node, rows, parents, min_rows):
    """Gives the number of nodes that were too small."""
    counts = np.bincount(rows.classes, minlength=len(rows.schema.classes)).tolist()
    is_small = len(rows) < min_rows
    if not is_small:
        parents = tuple(int(Fraction(100 * n, len(rows)) + Fraction(1, 2)) / 100 for n in counts)
    assert node.probabilities == parents
    if not isinstance(node, Split):
        return is_small
    attribute = rows.schema.column(node.attribute)
    codes = rows.codes[rows.schema.attributes.index(attribute)]
    return sum(
        check_shares(node.children[value], part(rows, codes == code), parents, min_rows)
        for code, value in enumerate(attribute.values)
    )


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(("classes", "given", "min_rows"), [(2, {}, 20), (3, {"min_rows": 1}, 1)])
@pytest.mark.slow
def test_each_node_has_its_rounded_shares(is_linked, classes, given, min_rows):
    rows = sample(classes, 120)
    schema, inputs = rows.schema, divided(rows, 50)
    if is_linked:
        rows = Rows(
            rows.codes[1:4], rows.classes, Schema("y", schema.classes, schema.attributes[1:4])
        )
        holders = ["alice", "bob", "alice", "bob"]
        schema, inputs = by_columns(rows, holders, random.Random(0), (3, 5))
    public = {"schema": schema, "max_depth": 2, "probabilities": True, **given}
    tree = mpc.run_local(train, **inputs, public=public)["bob"]
    assert tree.options["min_rows"] == min_rows
    assert bool(check_shares(tree.root, rows, None, min_rows)) == (min_rows == 20)


def root_of(yes, no):
    schema = Schema("y", ("no", "yes"), (Attribute("x", ("a",)),))
    return Rows(np.zeros((1, yes + no), np.uint8), np.repeat(np.uint8([1, 0]), [yes, no]), schema)


@pytest.mark.parametrize(
    ("yes", "no", "shares"), [(0, 19, (0.5, 0.5)), (0, 200, (1, 0)), (1, 199, (1, 0.01))]
)
def test_small_pure_and_halfway_roots(yes, no, shares):
    rows = root_of(yes, no)
    public = {"schema": rows.schema, "probabilities": True, "max_rows": 100}
    tree = mpc.simulate(train, **divided(rows, 100), public=public)["bob"]
    assert tree.root.probabilities == shares


@pytest.mark.slow
def test_counts_with_the_same_rounded_shares_look_the_same():
    own = root_of(5, 5)
    public = {"schema": own.schema, "probabilities": True, "max_depth": 0}

    def check(*others):
        cases = [{"alice": own, "bob": root_of(*counts)} for counts in others]
        check_leaks(train, cases, party="alice", public=public)

    check((25, 65), (296, 697))
    check((0, 9), (5, 5))  # too small a root, and one that is evenly divided
    with pytest.raises(Leak, match="reveal"):
        check((25, 65), (27, 63))


def test_the_default_of_min_rows_differs_from_a_stated_1():
    rows = root_of(5, 5)

    @mpc.protocol("alice", "bob")
    def differently(s):
        given = {"min_rows": 1} if s.me == "alice" else {}
        return train(s, rows, schema=rows.schema, probabilities=True, **given)

    with pytest.raises(mpc.MismatchError):
        mpc.run_local(differently, timeout=30)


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
