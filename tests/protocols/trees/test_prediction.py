import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.schema import Schema
from protocols.trees.descent import predict
from protocols.trees.nodes import Leaf, Split, walk
from protocols.trees.tree import Tree

SCHEMA = Schema("y", ("no", "yes"), tuple(Attribute(name, ("p", "q", "r")) for name in "abcd"))
BELOW = Split("b", {"p": Leaf("yes"), "q": Leaf("yes"), "r": Leaf("no")})
TREE = Tree(SCHEMA, Split("a", {"p": Leaf("no"), "q": BELOW, "r": Leaf("no")}))


def random_node(rng, names):
    if not names or (len(names) < 4 and rng.random() < 0.3):
        return Leaf(rng.choice(SCHEMA.classes))
    name = rng.choice(names)
    rest = [other for other in names if other != name]
    return Split(name, {value: random_node(rng, rest) for value in rng.sample("pqr", 3)})


def label_by_definition(node, row):
    while isinstance(node, Split) and row[node.attribute] in node.children:
        node = node.children[row[node.attribute]]
    leaves = Counter(step.node.label for step in walk(node) if isinstance(step.node, Leaf))
    return max(SCHEMA.classes, key=leaves.__getitem__)


@pytest.mark.parametrize("seed", range(10))
def test_random_trees_label_rows_by_the_definition(seed):
    rng = random.Random(seed)
    tree = Tree(SCHEMA, random_node(rng, list("abcd")))
    rows = [{name: rng.choice("pqrpqrz?") for name in "abcd"} for _ in range(200)]
    assert tree.predict(pl.DataFrame(rows)) == [label_by_definition(tree.root, r) for r in rows]


def test_only_an_unseen_value_on_a_rows_path_is_counted(caplog):
    frame = pd.DataFrame({"a": ["p", "q", "q", None], "b": ["new", "new", "r", None]})
    assert TREE.predict(frame) == ["no", "yes", "no", "no"]
    assert "2 rows had an unseen value" in caplog.text
    assert 'row 2: b is "new" (1 row in this column)' in caplog.text


def test_only_the_columns_in_the_tree_are_needed():
    assert TREE.predict(pl.DataFrame({"a": ["q"], "b": ["p"]})[:0]) == []
    with pytest.raises(InputError, match='no column "b"'):
        TREE.predict(pl.DataFrame({"a": ["p"]}))


def test_the_score_counts_rows_that_have_a_class():
    frame = pl.DataFrame({"a": list("pqqqq"), "b": "p", "y": ["no", "YES", "no", "odd", None]})
    assert predict(TREE.schema, TREE.root, frame).score_text().split("\n") == [
        "Accuracy: 0.5000 (2 of 4 rows)",
        "Not scored: 1 row without a class",
        "",
        "actual \\ predicted   no  yes",
        "no                    1    1",
        "yes                   0    1",
        "(not in the schema)   0    1",
    ]
    assert predict(TREE.schema, TREE.root, frame.drop("y")).score_text() is None
    assert predict(TREE.schema, TREE.root, frame[4:]).score_text() is None


def test_a_column_that_is_written_differently_is_refused():
    schema = Schema("y", ("a", "b"), (Attribute("x", ("no", "yes")),))
    tree = Tree(schema, Split("x", {"no": Leaf("a"), "yes": Leaf("b")}))
    assert len(tree.predict(pl.DataFrame({"x": ["yes"] * 21 + ["1"] * 20}))) == 41
    with pytest.raises(InputError, match=r'row 21: x is "1".* just 20 of 40 rows'):
        tree.predict(pl.DataFrame({"x": ["yes"] * 20 + ["1"] * 20}))


def test_a_row_of_totals_is_not_scored():
    schema = Schema("y", ("a", "b"), (Attribute.binned("x", [3]),))
    tree = Tree(schema, Split("x", {"up to 3": Leaf("a"), "over 3": Leaf("b")}))
    rows = pl.DataFrame({"x": [1, 2, 3, 4, 5, 15], "y": [*"aaabb", "Total"]})
    assert tree.apply(rows).score_text().startswith("Accuracy: 1.0000 (5 of 5 rows)")
