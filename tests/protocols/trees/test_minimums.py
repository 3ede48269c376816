"""The rows that trees need by default, locally and between sites, and whom a model counts."""

import random

import numpy as np
import pytest

import mpc
from protocols import id3
from protocols.release import People
from protocols.trees import boost
from tests.protocols.id3.reference import as_lists, clear_id3
from tests.protocols.id3.samples import by_columns, tennis
from tests.protocols.trees.boost.samples import divided, part, sample
from tests.support import between_sites


def locally(protocol, public, **inputs):
    return mpc.simulate(protocol, public=public, **inputs)


def pooled(runner, protocol, alices, bobs, **public):
    rows = sample(2, alices + bobs)
    return runner(protocol, {"schema": rows.schema, **public}, **divided(rows, alices))["bob"]


def test_the_full_tree_is_the_default_of_a_local_run_only():
    rows = tennis()
    public, inputs = {"schema": rows.schema}, divided(rows, 7)
    tree = locally(id3.train, public, **inputs)["bob"]
    assert tree.root == clear_id3(as_lists(rows), rows.schema)
    assert between_sites(id3.train, public | {"min_rows": 1}, **inputs)["bob"] == tree
    for more in ({}, {"probabilities": True}):
        with pytest.raises(mpc.InputError, match=r"give `min_rows=`.* 20 is usual. 1 .* paper's"):
            between_sites(id3.train, public | more, **inputs)


@pytest.mark.parametrize(
    ("protocol", "size"),
    [(id3.train, {"max_depth": 0}), (boost.train, {"trees": 1, "max_depth": 1})],
)
def test_between_sites_each_party_needs_the_rows_of_a_leaf(protocol, size):
    public = {"min_rows": 20, **size}
    assert pooled(between_sites, protocol, 20, 23, **public).people == People("pooled", 45)
    for rows in [(19, 500), (500, 0)]:
        with pytest.raises(mpc.InputError, match="A table has fewer rows than `min_rows=20`"):
            pooled(between_sites, protocol, *rows, **public)
    assert pooled(locally, protocol, 13, 7, **public).people == People("pooled", None)
    with pytest.raises(mpc.InputError, match="together have fewer rows"):
        pooled(locally, protocol, 12, 7, **public)


def test_between_sites_the_default_size_needs_ten_rows_a_leaf(monkeypatch):
    with pytest.raises(mpc.InputError, match=r"fewer than 8,000 rows.* Agree on `trees=`"):
        pooled(between_sites, boost.train, 20_000, 7_999)
    for module in (boost.options, boost.training):
        monkeypatch.setattr(module, "DEFAULT_TREES", 2)
    with pytest.raises(mpc.InputError, match="fewer than 40 rows"):
        pooled(between_sites, boost.train, 39, 41, max_depth=1)
    model = pooled(between_sites, boost.train, 40, 40, max_depth=1)
    assert model == pooled(locally, boost.train, 39, 41, max_depth=1)
    assert model == pooled(between_sites, boost.train, 39, 41, max_depth=1, trees=2)


def linked(count, unlinked, **public):
    rows = part(tennis(), np.arange(count) % 14)
    schema, inputs = by_columns(rows, ["alice"] * 4 + ["bob"], random.Random(0), unlinked)
    return locally(id3.train, {"schema": schema, "max_depth": 0, **public}, **inputs)["bob"]


def test_a_linked_tree_needs_fifty_people():
    assert linked(50, (8, 9)).options["min_rows"] == 50
    with pytest.raises(mpc.InputError, match="Fewer people are linked than `min_rows=50`"):
        linked(49, (8, 9))


@pytest.mark.parametrize(("people", "unlinked", "about"), [(63, (8, 30), 65), (62, (0, 0), 60)])
def test_the_linked_people_are_counted(people, unlinked, about):
    assert linked(people, unlinked).people == People("linked", about)


def test_a_default_and_the_same_number_agree():
    schema, _ = by_columns(tennis(), ["alice"] * 4 + ["bob"], random.Random(0))
    public = {"schema": schema}
    assert id3.train.complete(public) == id3.train.complete(public | {"min_rows": 50})
