import numpy as np
import pytest

import mpc
from protocols.release import WITHHELD, Rules, first_that_holds, open_counts


@mpc.protocol("alice", "bob")
def pooled_counts(s, own, *, rules):
    return open_counts(s, s.shares(own), rules).tolist()


def opened(counts, **rules):
    half = np.array(counts) // 2
    public = {"rules": Rules(**rules)}
    return mpc.simulate(pooled_counts, alice=half, bob=counts - half, public=public)["bob"]


def test_small_counts_are_withheld_and_others_rounded():
    counts = [0, 1, 7, 8, 12, 13, 114, 20_000_002]
    assert opened(counts) == [WITHHELD] * 3 + [10, 10, 15, 115, 20_000_000]
    assert opened(counts, min_cell=1, round_to=1) == [WITHHELD, *counts[1:]]
    assert opened([2, 3, 14, 15], min_cell=3, round_to=10) == [WITHHELD, 0, 10, 20]


def test_the_minimums_follow_min_cell():
    def minimums(rules):
        fits = rules.people_for_fit(2), rules.people_for_fit(12)
        return rules.people_for_mean, *fits, rules.for_category(1)[1]

    assert minimums(Rules()) == (30, 50, 120, 5)
    assert minimums(Rules(4)) == (15, 25, 60, 3)
    assert minimums(Rules(1)) == (4, 7, 15, 1)
    assert minimums(Rules(100)) == (100, 100, 120, 100)


@pytest.mark.parametrize("rules", [{"min_cell": 0}, {"round_to": 2.5}, {"min_cell": "8"}])
def test_rules_are_whole_numbers(rules):
    with pytest.raises(mpc.InputError, match="whole number"):
        Rules(**rules)


@pytest.mark.parametrize(("bits", "first"), [([0, 0, 0], None), ([0, 1, 1], 1), ([1, 0, 1], 0)])
def test_only_the_first_failure_is_opened(bits, first):
    @mpc.protocol("alice", "bob")
    def status(s, own):
        return first_that_holds(s, *s.input(own, mpc.Bit, owner="alice"))

    assert mpc.simulate(status, alice=bits, bob=None)["bob"] == first
