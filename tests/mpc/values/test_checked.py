"""Fixed point and scaled shares are right or invalid, and pay only where bounds leave it open."""

import functools
import operator as op
import random
from fractions import Fraction

import numpy as np
import pytest

import mpc
from mpc import Fixed, Int, UInt
from mpc.testing import check_leaks
from tests.support import as_protocol, both, cost, exact

simulated = functools.partial(both, runner=mpc.simulate)
T = Fixed(48, 16)
FACTORS = [0.001, -0.37, 1 / 3, np.pi, 1e-9, 12345.678, -1e-30, 2.5e9, 1 - 2**-40]


def raw_values(bits, count, seed=0):
    rng = random.Random(seed)
    drawn = [rng.getrandbits(rng.randrange(bits)) * rng.choice([1, -1]) for _ in range(count)]
    return np.array([0, 1, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1)), *drawn], object)


def assert_near(found, wanted, t):
    """Within one unit, and invalid only at or beyond the type's ends."""
    for got, true in zip(np.ravel(found), np.ravel(wanted), strict=True):
        assert not t.lowest + 1 <= true <= t.highest - 1 if got is None else abs(got - true) < 1


@pytest.mark.parametrize("t", [T, Fixed(9, 9), Fixed(12, 0), Fixed(70, 33)], ids=repr)
def test_a_public_factor_keeps_its_precision(t):
    raw = raw_values(t.bits, 60)

    def program(s):
        x = s.input(raw, Int(t.bits), owner="bob").view(t)
        singly = [exact(s, each * x) for each in FACTORS]
        return singly, exact(s, x[:, None] * FACTORS), exact(s, x[:, None] / FACTORS)

    singly, products, quotients = simulated(program)
    fractions = np.array([Fraction(each) for each in FACTORS])
    assert_near(singly, fractions[:, None] * raw, t)
    assert_near(products, raw[:, None] * fractions, t)
    assert_near(quotients, raw[:, None] / fractions, t)


def test_exact_results_with_public_fractions():
    def program(s):
        x = s.input([90000, -700], T, owner="bob")
        fused = mpc.fuse(lambda each: each * 0.01)(x)
        return s.reveal(
            (x * 0.001, fused, x / 0.1, x // 0.3, x % 0.75e3, 1e12 / x, x @ [1e-3, 1e-2])
        )

    *found, total = both(program)
    wanted = [
        [90, -0.7],
        [900, -7],
        [9e5, -7e3],
        [3e5, -2334],
        [0, 50],
        1e12 / np.array([9e4, -700]),
    ]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=2**-16)
    assert (found[0][0], *found[1], total) == (90, 900, -7, 83)


def test_a_matrix_product_with_public_fractions():
    raw = raw_values(40, 19).reshape(4, 6)
    matrix = np.random.default_rng(0).normal(size=(6, 3)) * [1e-7, 1, 3e3]

    def program(s):
        x = s.input(raw, Int(40), owner="bob").view(Fixed(40, 16))
        return exact(s, x @ matrix), exact(s, matrix.T @ x.T), (x @ matrix).type

    right, left, t = both(program)
    wanted = raw @ np.frompyfunc(Fraction, 1, 1)(matrix)
    assert_near(right, wanted, t)
    assert_near(left, wanted.T, t)


def test_where_discards_a_division_by_zero(run_mpc):
    @mpc.protocol("alice", "bob")
    def rates(s, own):
        x, y = s.inputs(own, T)
        ratios = x / y, x.to_shares() / y.to_shares(), x.to_shares() % y.to_shares()
        return s.reveal((*ratios, np.where(y != 0, ratios[0], -1), np.log(y), np.sqrt(y - 1)))

    found = run_mpc(rates, alice=[3, 5], bob=[1, 0])["bob"]
    np.testing.assert_equal(found, [[3, np.nan]] * 2 + [[0, np.nan], [3, -1]] + [[0, np.nan]] * 2)


def test_whether_an_element_is_invalid_stays_secret():
    def program(s, own):
        x = s.input(own, T, owner="bob")
        y = x.to_shares()
        s.reveal((np.nan_to_num(x * x / x) * 0, np.nan_to_num(y * y * y) * 0))

    check_leaks(as_protocol(program), [{"bob": [1, 2]}, {"bob": [0, 2e9]}], party="alice")


SHARED = {
    "+": lambda s, x, y, m: x + y,
    "-": lambda s, x, y, m: x - y * 3,
    "*": lambda s, x, y, m: x * y,
    "square": lambda s, x, y, m: x * x,
    "cube": lambda s, x, y, m: x**3,
    "factors": lambda s, x, y, m: np.stack([x * 1000, y * np.pi * 1e4, x / 1e-6]),
    "scales": lambda s, x, y, m: x / 7 + y / 13 + 0.5,
    "sum": lambda s, x, y, m: np.stack([x, y, x, y, x]).sum(0),
    "cumsum": lambda s, x, y, m: np.stack([x, y, x, x]).cumsum(0),
    "@": lambda s, x, y, m: (np.stack([x, y], 1)[:, None] @ np.stack([y, y], 1)[..., None]).ravel(),
    "public @": lambda s, x, y, m: m @ np.stack([x, y]),
    "private @": lambda s, x, y, m: (
        s.matmul(m, np.stack([x, y]), T, owner="bob") if s else m @ [x, y]
    ),
    "/": lambda s, x, y, m: x / y,
    "maximum": lambda s, x, y, m: np.maximum(x / 3, y / 1000),
    "rescale": lambda s, x, y, m: x.rescale(2**30) if s else x,
    "modulus": lambda s, x, y, m: x.to_shares(2**40) if s else x,
    "to_secret": lambda s, x, y, m: x.to_secret(T) if s else x,
}


@pytest.mark.parametrize("name", SHARED)
def test_scaled_shares_are_right_or_invalid(name):
    """Over the whole ring. No result of an ordinary size may be invalid."""
    x, y = raw_values(64, 150, 1), np.roll(raw_values(64, 150, 2), 1) | 1
    matrix = np.array([[3, -2000.5], [0.25, 1]])

    def program(s):
        a, b = (s.input(each, Int(64), owner="bob").to_shares() / 2**16 for each in (x, y))
        return s.reveal(SHARED[name](s, a, b, matrix))

    found = simulated(program)
    a, b = x.astype(float) / 2**16, y.astype(float) / 2**16
    wanted = SHARED[name](None, a, b, matrix)
    is_invalid = np.isnan(found)
    error = 2**-14 * (1 + abs(wanted) + (name == "cube") * abs(a))
    assert (is_invalid | (abs(found - wanted) <= error)).all()
    is_ordinary = (abs(a) < 400) & (abs(b) < 400)
    assert is_invalid.any() and is_ordinary.any() and not (is_invalid & is_ordinary).any()


@pytest.mark.parametrize("large", [1, 2**14])
def test_inner_products_and_sums_by_key_are_right_or_invalid(large):
    rows = np.full((2, 40), 1.5 * large)

    def program(s):
        weights = s.input([large * 2.0**32] * 4, Fixed(64, 16), owner="bob").to_shares()
        keys = s.input([0, 0, 0, 1], mpc.Bit, owner="bob")
        sums = s.bincount([0, 0, 0, 1], weights, 2, owner="alice"), np.bincount(keys, weights, 2)
        return s.reveal((s.inner_products(rows, Fixed(32, 16))[0], *sums, (~keys)[None] @ weights))

    wanted = [90, 90], *[[3 * 2**32, 2**32]] * 2, [3 * 2**32]
    for found, right in zip(simulated(program), wanted, strict=True):
        assert found.tolist() == right if large == 1 else np.isnan(found[0])


@pytest.mark.parametrize("modulus", [2**64, 2**89 - 1])
def test_products_of_own_addends_are_right_or_invalid(modulus):
    raw = np.stack([raw_values(54, 300, seed) for seed in range(4)]).astype(float) / 2**16

    def program(s, own):
        x, y = s.shares(own, scale=2**16, modulus=modulus)
        return s.reveal(x * y)

    found, wanted = simulated(program, raw[:2], raw[2:]), (raw[0] + raw[2]) * (raw[1] + raw[3])
    is_invalid, is_small = np.isnan(found), (abs(raw) < 2**13).all(0)
    np.testing.assert_allclose(found[~is_invalid], wanted[~is_invalid], rtol=1e-12)
    assert is_invalid.any() and is_small.any() and not (is_invalid & is_small).any()


def test_sums_of_own_addends_are_checked_for_nothing():
    def program(s, own):
        x = s.shares(own, scale=2**16)
        return (((x + x) * 0.3 - x[0]).cumsum() @ np.ones(1000)).shape

    assert cost(program, np.arange(1000), np.ones(1000)).ots == 0
    with pytest.raises(
        mpc.InputError, match=r"line \d+: the result of `cumsum` on shares overflows"
    ):
        cost(program, np.full(1000, 1e12), np.ones(1000))
    with pytest.raises(mpc.InputError, match="`shares` on shares overflows"):
        cost(lambda s: s.shares(1e14, scale=2**16))


@pytest.mark.parametrize("index", [3, -4, 100])
def test_an_index_or_key_out_of_range_is_invalid(index):
    def program(s):
        x, i = s.input([1.5, 2, 3], T, owner="bob"), s.input([-1, index], Int(8), owner="alice")
        return s.reveal((x[i], x.to_shares()[i], x.at[i].set(0), np.bincount(abs(i), x[:2], 3)))

    np.testing.assert_equal(simulated(program), [[3, np.nan]] * 2 + [[np.nan] * 3] * 2)


def gates(work, is_checked=True):
    def program(s):
        x, y = s.inputs(np.ones(4), T)
        if is_checked:
            return work(x, y).shape
        with s.unchecked():
            return work(x, y).shape

    return cost(program).and_gates


@pytest.mark.parametrize(
    "work",
    [
        lambda x, y: x.clip(-9, 9) * y.clip(0, 1) + 1,
        lambda x, y: x.astype(Fixed(50, 16)) - y + x,
        lambda x, y: x / 3 + y * 0.25 + y % 7,
        lambda x, y: np.log(1 + np.exp(x.clip(-9, 9))),
        lambda x, y: mpc.stack([x.cumsum()[-1], x.mean(), x.std(), x.sum(), np.dot(x, y)]),
        lambda x, y: x[y.argmax()],
    ],
)
def test_nothing_is_paid_where_the_bounds_prove_it(work):
    assert gates(work) <= gates(work, is_checked=False)


@pytest.mark.parametrize("work", [op.add, op.mul, op.truediv, lambda x, y: np.exp(x) * y - x])
def test_a_check_costs_little(work):
    assert gates(work, is_checked=False) < gates(work) < 1.5 * gates(work, is_checked=False)


def test_a_rotation_takes_no_gate():
    def program(s):
        x = s.input([0x12345678], UInt(32), owner="bob")
        swapped = (x & 0xFF00FF) << 8 | (x >> 8) & 0xFF00FF
        return s.reveal(mpc.concatenate([(x << 4) | (x >> 28), swapped])).tolist()

    assert (both(program), cost(program).and_gates) == ([0x23456781, 0x34127856], 0)


def test_bits_that_may_overlap_are_still_ored():
    def program(s):
        x = s.input([-1, 77], Int(8), owner="bob")
        mixed = mpc.concatenate([x << 4, x])
        return s.reveal(((x << 4) | (x >> 4), mixed | (x[0] & 15)))

    np.testing.assert_equal(both(program), ([-1, -44], [-1, -33, -1, 79]))


@pytest.mark.counts
@pytest.mark.parametrize("total", [-3.7, 0.001, 1e6, 0])
def test_many_dividends_give_the_same_quotients_for_less(total):
    raw = raw_values(48, 40)

    @as_protocol
    def divide(s, *, copies, is_whole):
        x = s.input(raw, Int(48), owner="bob").view(T).to_shares()
        y = s.input([total] * copies, T, owner="alice").to_shares()
        return s.reveal(np.nan_to_num(x // y, nan=-1) if is_whole else x / y)

    for is_whole in (False, True):
        once, singly = (
            mpc.simulate(divide, public={"copies": copies, "is_whole": is_whole})
            for copies in (1, len(raw))
        )
        np.testing.assert_equal(once["bob"], singly["bob"])
        assert once.cost.bytes < singly.cost.bytes / 3


@pytest.mark.parametrize("kind", ["secret", "shares", "public", "float"])
@pytest.mark.parametrize("count", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_isin_on_both_sides_of_its_switch(kind, count):
    a, b = np.random.default_rng(count).integers(-count, count, (2, count))
    if kind == "float":
        a, b = np.append(a / 4, [np.nan, -0.0]), np.append(b[b != 0] / 4, [np.nan, 0.0])

    def program(s):
        t = mpc.Float(32) if kind == "float" else Int(12)
        x, y = s.input(a.reshape(2, -1), t, owner="alice"), s.input(b, t, owner="bob")
        return s.reveal(np.isin(x, {"shares": y.to_shares, "public": b.copy}.get(kind, y.copy)()))

    assert np.array_equal(simulated(program), np.isin(a, b).reshape(2, -1))
