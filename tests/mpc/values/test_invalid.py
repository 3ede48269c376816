"""Invalid elements spread as NaN does in NumPy, and are never opened."""

import numpy as np
import pytest

import mpc
from mpc.values import opening
from tests.support import both

X = np.array([[1.5, -2, 3], [4, 0.25, -6], [7, 8, 0.5]])
IS_BAD = np.array([[False, True, False], [False, False, False], [False, False, True]])
WITH_NAN = np.where(IS_BAD, np.nan, X)


def spoiled(s, kind):
    """`WITH_NAN` as hidden numbers. A lookup outside its table is invalid."""
    index = s.input(IS_BAD * 2, mpc.UInt(2), owner="bob")
    x = s.shares(X / 2, scale=2**16, bits=24) + mpc.lookup([0, 0], index)
    return x if kind == "shares" else x.to_secret(mpc.Fixed(40, 16))


@mpc.fuse
def doubled_if_positive(x):
    return mpc.where(x > 0, x + x, x)


FUNCTIONS = {
    "arithmetic": lambda x: -(x * x + x[0]) / 4 - abs(x[:, :1]),
    "sums": lambda x: np.stack([x.sum(0), x.mean(1), x.cumsum(1)[:, 1], x.max(1), x.prod(0)]),
    "spread": lambda x: np.stack([x.var(1), x.std(0)]),
    "median": lambda x: np.median(x, axis=1),
    "moving": lambda x: np.concatenate([x.T, np.roll(x, 1), np.tile(x[0], (2, 1))]),
    "products": lambda x: np.stack([x @ x, x @ X, X @ x, np.dot(x, x), np.outer(x[0], x[1])]),
    "rounding": lambda x: np.stack([np.floor(x), np.round(x), np.sign(x), x.clip(0, 3), x // 2]),
    "discarded": lambda x: np.stack([np.where(x[1] > 0, x, 9), np.nan_to_num(x, nan=-1)]),
    "updated": lambda x: np.diff(x) + np.triu(x)[:, 1:],
    "functions": lambda x: np.stack([np.tanh(x), np.exp(x / 8), np.log(abs(x)), np.sqrt(abs(x))]),
}


@pytest.mark.parametrize("kind", ["secret", "shares"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_they_spread_as_nan_does(name, kind):
    found = both(lambda s: s.reveal(FUNCTIONS[name](spoiled(s, kind))), runner=mpc.simulate)
    np.testing.assert_allclose(found, FUNCTIONS[name](WITH_NAN), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("kind", ["secret", "shares"])
def test_they_move_with_their_rows(kind, run_mpc):
    @mpc.protocol("alice", "bob")
    def program(s):
        x, key = spoiled(s, kind), s.input([2, 0, 1], mpc.UInt(2), owner="alice")
        moved = mpc.sort(x, 0, key=key), s.permute(x, [1, 2, 0], owner="bob")
        sums = s.bincount([1, 1, 0], x[:, 1], 2, owner="alice")
        picked = (key[None] < 2) @ x[:, :2]
        return s.reveal((*moved, x[key], sums, picked, np.sort(x, 1), mpc.shuffle(x)))

    by_key, permuted, indexed, sums, picked, rows, shuffled = run_mpc(program)["alice"]
    np.testing.assert_equal([by_key, permuted], [WITH_NAN[[1, 2, 0]]] * 2)
    np.testing.assert_equal(indexed, WITH_NAN[[2, 0, 1]])
    np.testing.assert_equal((sums, picked), ([8, np.nan], [[11, np.nan]]))
    np.testing.assert_equal(rows, [[np.nan] * 3, [-6, 0.25, 4], [np.nan] * 3])
    np.testing.assert_equal(shuffled[np.argsort(shuffled[:, 0])], WITH_NAN)


def test_a_fused_function_passes_them_on():
    found = both(lambda s: s.reveal(doubled_if_positive(spoiled(s, "secret"))))
    np.testing.assert_equal(found, np.where(X > 0, 2 * WITH_NAN, WITH_NAN))


def test_an_invalid_integer_is_an_error_unless_it_is_discarded():
    with pytest.raises(mpc.InputError, match=r"line \d+: the revealed value at index \[0, 1\] is"):
        both(lambda s: s.reveal(spoiled(s, "shares") > 0))

    def program(s):
        x = spoiled(s, "shares")
        return s.reveal((~np.isnan(x) & (x > 0), np.isnan(x) | (x > 0)))

    np.testing.assert_equal(both(program), (WITH_NAN > 0, IS_BAD | (X > 0)))


@pytest.mark.parametrize("kind", ["secret", "shares"])
def test_the_number_in_an_invalid_element_is_not_opened(kind, monkeypatch):
    opened, integers = [], opening.integers
    monkeypatch.setattr(opening, "integers", lambda *a: opened.append(integers(*a)) or integers(*a))
    both(lambda s: s.reveal(spoiled(s, kind)))
    assert np.array_equal(opened[0] == 0, IS_BAD)


def test_they_are_saved_and_keep_local_from_hiding_them(tmp_path):
    both(lambda s: s.save(spoiled(s, "shares"), tmp_path / s.me))
    np.testing.assert_equal(both(lambda s: s.reveal(s.load(tmp_path / s.me))), WITH_NAN)
    with pytest.raises(mpc.InputError, match="may have invalid elements"):
        both(lambda s: spoiled(s, "shares").local)
