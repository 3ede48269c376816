import numpy as np
import pytest

import mpc
from mpc.testing import Leak, check_leaks
from protocols.linkage.all_pairs import comparison
from protocols.linkage.all_pairs.comparison import Operand, Rule, close_pairs, count_matched

RULE = Rule((mpc.Bit, mpc.Int(5)), 40, 1000)
BLOCKS = [
    (slice(0, 30), slice(0, 45)),
    (slice(30, 31), slice(45, 47)),
    (slice(31, 50), slice(47, 70)),
]


@mpc.protocol("alice", "bob")
def compare(s, side, *, counts=False):
    if counts:
        return count_matched(s, side, RULE, BLOCKS)
    rows, columns, margins = close_pairs(s, side, RULE, BLOCKS)
    return rows, columns, s.reveal(mpc.concatenate(margins))


def sides():
    rng = np.random.default_rng(0)
    a = Operand(rng.integers(0, 2, (50, 40)), rng.integers(-20, 0, 50))
    b = Operand(rng.integers(-16, 16, (70, 40)), rng.integers(-70, -50, 70))
    margins, inside = a.vectors @ b.vectors.T + a.offsets[:, None] + b.offsets, np.zeros((50, 70))
    for block in BLOCKS:
        inside[block] = 1
    return a, b, np.where(inside, margins, -1)


@pytest.mark.parametrize("tile", [None, (100, 16)])
def test_the_comparison_is_the_rule_in_the_clear(monkeypatch, tile):
    if tile:
        monkeypatch.setattr(comparison, "_PAIRS_AT_ONCE", tile[0])
        monkeypatch.setattr(comparison, "_COLUMNS", tile[1])
    a, b, margins = sides()
    expected = sorted((i, j, margins[i, j]) for i, j in np.argwhere(margins >= 0))
    assert 0 in margins and 10 < len(expected) < 200
    for found in mpc.run_local(compare, alice=a, bob=b).results.values():
        assert sorted(zip(*found, strict=True)) == expected
    counts = mpc.run_local(compare, alice=a, bob=b, public={"counts": True}).results
    assert set(counts.values()) == {(margins >= 0).any(axis=1).sum()}


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("party", ["alice", "bob"])
@pytest.mark.slow
def test_records_that_match_nothing_change_nothing(party, counts):
    a, b, margins = sides()
    other, side, axis = ("bob", b, 0) if party == "alice" else ("alice", a, 1)
    case, unmatched = {"alice": a, "bob": b}, ~(margins >= 0).any(axis)
    changed = Operand(side.vectors ^ unmatched[:, None], side.offsets - 300 * unmatched)
    check_leaks(compare, [case, {**case, other: changed}], party=party, public={"counts": counts})
    with pytest.raises(Leak):
        lost = {**case, other: Operand(side.vectors, side.offsets - 300)}
        check_leaks(compare, [case, lost], party=party, public={"counts": counts})


def test_inner_products_take_a_type_for_each_party():
    @mpc.protocol("alice", "bob")
    def products(s, rows):
        return s.reveal(s.inner_products(rows, (mpc.Int(3), mpc.Fixed(12, 2)), modulus=2**32))

    result = mpc.run_local(products, alice=[[-4, 3]], bob=[[0.25, -100], [2, 1.5]])
    assert result["bob"].tolist() == [[-301, -3.5]]
