"""A party that knows a person's columns applies the model, to learn the other party's label.

It has learnt something about that person if it is right more often than for strangers, who were not
in the training. That works on the models of the earlier defaults, and not on today's.
"""

import random

import numpy as np
import polars as pl
import pytest

import mpc
from protocols import id3
from protocols.schema import Attribute, Schema
from protocols.trees import Tree, boost
from tests.protocols.coded import Coded
from tests.protocols.id3.reference import as_lists, clear_id3
from tests.protocols.id3.samples import by_columns
from tests.protocols.trees.boost import reference
from tests.protocols.trees.boost.samples import divided, part
from tests.support import between_sites

pytestmark = pytest.mark.slow

COLUMNS, VALUES, STRANGERS = 10, "abcde", 20_000
SCHEMA = Schema("y", ("no", "yes"), [Attribute(f"x{i}", tuple(VALUES)) for i in range(COLUMNS)])


def people(count, seed):
    """Two of the columns say a little about the label."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(VALUES), size=(COLUMNS, count), dtype=np.uint8)
    chance = 0.25 + 0.3 * (codes[0] < 2) + 0.2 * (codes[1] < 2)
    return Coded(codes, (rng.random(count) < chance).astype(np.uint8), SCHEMA)


def share_recovered(model, rows):
    frame = pl.DataFrame({f"x{i}": np.array([*VALUES])[each] for i, each in enumerate(rows.codes)})
    return np.mean((np.array(model.predict(frame)) == "yes") == rows.classes)


def advantage(model, members):
    """Over the strangers, and over knowing no more than which label most members have."""
    found = share_recovered(model, members), share_recovered(model, people(STRANGERS, 99))
    print("{:.0%} of the members, {:.0%} of the strangers".format(*found))
    return found[0] - max(found[1], np.bincount(members.classes).max() / len(members))


@pytest.mark.parametrize(("linked", "runs"), [(50, 4), (1000, 2)])
def test_a_linked_tree(linked, runs):
    """Alice has the columns and bob the label. Fifty people are the fewest that get a tree."""
    full, default = [], []
    for seed in range(runs):
        rows = people(linked, seed)
        full.append(advantage(Tree(SCHEMA, clear_id3(as_lists(rows), SCHEMA)), rows))
        holders = ["alice"] * COLUMNS + ["bob"]
        schema, inputs = by_columns(rows, holders, random.Random(seed), (linked, linked))
        tree = between_sites(id3.train, {"schema": schema}, **inputs)["alice"]
        default.append(advantage(tree, rows))
    assert min(full) > 0.2
    assert max(default) < 0.02


def test_boosting():
    """Alice recovers bob's labels. 8,000 rows each are the fewest that get the default size."""
    few, public = people(500, 0), {"schema": SCHEMA}
    assert advantage(reference.train(few), part(few, slice(250, None))) > 0.15
    with pytest.raises(mpc.InputError, match="Agree on `trees=`"):
        between_sites(boost.train, public, **divided(few, 250))

    enough = people(16_000, 0)
    model = between_sites(boost.train, public, **divided(enough, 8_000))["alice"]
    assert advantage(model, part(enough, slice(8_000, None))) < 0.04


def test_linked_boosting():
    """Alice has the columns and bob the label. 8,000 linked people are the fewest that get the
    default size, whose model is the clear reference's."""
    schema, inputs = by_columns(people(7_999, 0), ["alice"] * COLUMNS + ["bob"], random.Random(0))
    with pytest.raises(mpc.InputError, match="Fewer than 8,000 people are linked"):
        between_sites(boost.train, {"schema": schema}, **inputs)
    samples = [people(8_000, seed) for seed in range(3)]
    assert max(advantage(reference.train(rows), rows) for rows in samples) <= 0.06
