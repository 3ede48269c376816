"""Private ID3 against Weka's trees, and against a clear ID3."""

import math
import random

import numpy as np
import pytest

import mpc
from protocols.id3 import counts, train, training
from protocols.schema import Attribute, Schema
from protocols.trees import Leaf
from tests.protocols.coded import Coded, draft_and_load
from tests.protocols.id3.reference import as_lists, clear_id3, weight
from tests.protocols.id3.samples import random_table, tennis
from tests.support import data_file


def secure(rows, is_alices, runner=mpc.run_local, **public):
    alice, bob = (
        Coded(rows.codes[:, m], rows.classes[m], rows.schema) for m in (is_alices, ~is_alices)
    )
    run = runner(train, alice=alice, bob=bob, public={"schema": rows.schema, **public})
    assert run["alice"] == run["bob"]
    return run["alice"], run.cost


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_give_the_clear_tree(seed, monkeypatch):
    rng = random.Random(seed)
    rows = random_table(rng)
    options = {"max_depth": rng.choice([None, None, 0, 1, 2]), "min_rows": rng.choice([1, 1, 2, 5])}
    options["min_rows"] = min(options["min_rows"], len(rows))
    if seed % 3 == 0:
        monkeypatch.setattr(training, "_CELLS_AT_ONCE", 90)
        monkeypatch.setattr(training, "_LEAF_COUNTS_AT_ONCE", 9)
        monkeypatch.setattr(counts, "_ROWS_AT_ONCE", 3)
    tree, _ = secure(
        rows,
        np.array([rng.random() < 0.5 for _ in range(len(rows))], bool),
        mpc.simulate if seed % 4 else mpc.run_local,
        max_rows=rng.choice([40, 40, 4096, 10**6, 2**26]),
        **options,
    )
    assert tree.root == clear_id3(as_lists(rows), rows.schema, **options)


def load(name):
    return draft_and_load([data_file(f"id3/{name}.csv")], "class")[1][0]


def branches(text):
    """Each line of a tree in Weka's layout, as the path that leads to it and its label."""
    path, found = [], {}
    for line in (line for line in text.splitlines() if " = " in line):
        test, _, label = line.replace("|  ", "").partition(": ")
        path[line.count("|  ") :] = [test]
        found[tuple(path)] = label.strip()
    return found


@pytest.mark.parametrize(
    "name", ["car", pytest.param("kr-vs-kp", marks=pytest.mark.slow), "nursery", "mushroom"]
)
@pytest.mark.slow
def test_wekas_trees_with_the_same_traffic_however_the_rows_are_divided(name):
    rows = load(name)
    weka = branches(data_file(f"id3/weka-trees/{name}.txt").read_text())
    count, traffic = len(rows), set()
    for is_alices in (np.arange(count) % 2 == 0, np.arange(count) < 10, np.zeros(count, bool)):
        tree, cost = secure(rows, is_alices)
        ours = branches(tree.text())
        assert ours.keys() <= weka.keys()
        for path, label in weka.items():
            assert ours.get(path) == label or (label == "null" and ours.get(path) != ""), path
        traffic.add((cost.bytes, cost.rounds))
    assert len(traffic) == 1


@pytest.mark.parametrize("name", ["tennis", pytest.param("car", marks=pytest.mark.slow)])
def test_taylor_gives_the_same_tree(name):
    rows = tennis() if name == "tennis" else load(name)
    tree, _ = secure(rows, np.arange(len(rows)) % 3 == 0, xlnx="taylor", max_rows=2000)
    assert tree.root == clear_id3(as_lists(rows), rows.schema)


def shortfalls(node, rows, schema, unused):
    """For each split, the bits of entropy by which it misses the best."""
    if isinstance(node, Leaf):
        return
    chosen = [attribute.name for attribute in schema.attributes].index(node.attribute)
    ratio = weight(rows, chosen) / min(weight(rows, attribute) for attribute in unused)
    yield (math.log2(ratio.numerator) - math.log2(ratio.denominator)) / len(rows)
    for code, value in enumerate(schema.attributes[chosen].values):
        reaching = [row for row in rows if row[chosen] == code]
        yield from shortfalls(node.children[value], reaching, schema, unused - {chosen})


@pytest.mark.parametrize(
    ("method", "delta"),
    [("fast", 0.2), ("fast", 0.01), ("fast", 1e-8), ("taylor", 0.2), ("taylor", 1e-12)],
)
@pytest.mark.slow
def test_every_split_is_within_delta_of_the_best(method, delta):
    rng = np.random.default_rng(5)
    schema = Schema("class", ("p", "q"), tuple(Attribute(f"a{i}", ("u", "v")) for i in range(5)))
    rows = Coded(rng.integers(0, 2, (5, 400), np.uint8), rng.integers(0, 2, 400, np.uint8), schema)
    depth = 2 if method == "taylor" else None
    tree, _ = secure(
        rows, rng.random(400) < 0.5, mpc.simulate, xlnx=method, delta=delta, max_depth=depth
    )
    missed = list(shortfalls(tree.root, as_lists(rows), schema, set(range(5))))
    assert max(missed) <= delta
    assert max(missed) > 0 or delta < 0.2


def test_only_the_tree_is_revealed():
    rows = tennis()
    tree, cost = secure(rows, np.arange(len(rows)) < 5, mpc.simulate)
    assert {(each.step, each.section) for each in cost.revealed} == {
        ("reveal", "people"),
        ("reveal", "leaves/labels"),
        ("reveal", "splits"),
    }
    assert (
        sum(each.values for each in cost.revealed if each.section == "leaves/labels")
        == len(branches(tree.text())) + 1
    )


@pytest.mark.parametrize(
    ("public", "message"),
    [
        ({"max_rows": 3}, "rows. Raise `max_rows"),
        ({"max_rows": 2**26 + 1}, "`max_rows=` is a whole number"),
        ({"min_rows": 0}, "`min_rows=`"),
        ({"delta": 9e-9}, "use `xlnx='taylor'`"),
        ({"delta": float("nan")}, "`delta=`"),
        ({}, "grows past 2 nodes"),
    ],
)
def test_limits(public, message, monkeypatch):
    monkeypatch.setattr(training, "MAX_NODES", 2)
    rows = tennis()
    with pytest.raises(mpc.InputError, match=message):
        secure(rows, np.ones(len(rows), bool), mpc.simulate, **public)
