"""The secret choice of links is the greedy walk."""

import numpy as np
import pytest

import mpc
from mpc.testing import record_views
from protocols.linkage.all_pairs.assignment import assign_secretly
from protocols.linkage.links import assign


@mpc.protocol("alice", "bob")
def choose(s, margins, *, rows, columns, many):
    secret = s.input(margins, mpc.Int(13), owner="alice", shape=rows.shape)
    return assign_secretly(s, rows, columns, secret, many, mpc.Random(b"ties"))


@pytest.mark.parametrize("many", [None, "alice", "bob"])
@pytest.mark.parametrize("pairs", [1, 2, 255, 256])
def test_it_is_the_choice_in_the_clear(many, pairs):
    rng = np.random.default_rng(pairs)
    rows, columns = np.divmod(rng.permutation(20 * 30)[:pairs], 30)
    margins = 4095 - 16 * rng.permutation(pairs)
    public = {"rows": rows, "columns": columns, "many": many}
    run = mpc.simulate(choose, alice=margins, public=public, options={"overflow": True})
    assert sorted(run["bob"]) == sorted(assign(rows, columns, margins, many))


def test_equal_records_are_all_linked_in_few_rounds():
    rows, columns = np.divmod(np.arange(40 * 40), 40)
    public = {"rows": rows, "columns": columns, "many": None}
    margins = np.full(len(rows), 7)
    run = mpc.simulate(choose, alice=margins, public=public)
    views = record_views(choose, alice=margins, public=public)
    assert sorted(rows[run["bob"]]) == sorted(columns[run["bob"]]) == list(range(40))
    assert sum(e.kind == "reveal" for e in views["bob"]) < 12
