"""Additive shares against Python's integers, in rings of every kind."""

import operator as op
import random
from fractions import Fraction

import numpy as np
import pytest

import mpc
from tests.mpc.values.rings import centred, draw, plain, split
from tests.support import both, exact

MODULI = [2, 2**7, 2**16, 2**37, 2**64, 2**65, 3, 1000, 2**61 - 1, 2**127 - 1]


@pytest.mark.parametrize(("source", "target"), [(2**64, 2**320), (2**65, 2**37), (1000, 2**61 - 1)])
def test_shares_move_to_another_modulus(source, target):
    values = draw(min(source, target), 20, 0)

    def move(s):
        moved = split(s, values, source).to_shares(target)
        return moved.modulus, plain(s, moved)

    assert both(move) == (target, values.tolist())


@pytest.mark.parametrize("modulus", [2**32, 2**64, 2**127 - 1])
@pytest.mark.parametrize(
    ("left", "right"), [((3, 40), (40, 2)), ((40,), (40,)), ((2, 3, 5), (5, 20)), ((2, 0), (0, 3))]
)
def test_secret_bits_pick_rows_of_shares(left, right, modulus):
    random = np.random.default_rng(0)
    bits, values = random.integers(2, size=left), random.integers(-999, 999, right)

    def pick(s):
        secret = s.input(bits, mpc.Bit, owner="bob", shape=left)
        return plain(s, secret @ split(s, values, modulus))

    assert both(pick) == (bits @ values).tolist()


@pytest.mark.parametrize("modulus", MODULI)
@pytest.mark.slow
def test_arithmetic_comparisons_and_conversions(modulus):
    x, y = draw(modulus, 150, 1), draw(modulus, 150, 2)

    def program(s):
        a, b = split(s, x, modulus), split(s, y, modulus)
        for f in (op.add, op.sub, op.mul):
            for left, right in ((a, b), (a, y), (x, b), (a, b.to_secret()), (a.to_secret(), b)):
                assert plain(s, f(left, right)) == centred(f(x, y), modulus)
        for f in (op.lt, op.le, op.gt, op.ge, op.eq, op.ne):
            for part in (slice(None), slice(40)):  # by OT, and garbled
                assert plain(s, f(a[part], b[part])) == f(x, y)[part].tolist()
            assert plain(s, f(x, b)) == f(x, y).tolist()
        assert plain(s, a.cumsum()) == centred(x.cumsum(), modulus)
        assert plain(s, -a.sum()) == centred(-x.sum(), modulus)
        assert plain(s, a.to_secret()) == x.tolist()
        assert plain(s, a.to_secret(mpc.Int(200))) == x.tolist()
        assert plain(s, a.to_secret(mpc.UInt(3))) == (x % 8).tolist()
        assert exact(s, a.to_secret(mpc.Fixed(150, 5))) == (x * 32).tolist()
        assert plain(s, a.to_secret().to_shares()) == x.tolist()
        return a.modulus

    assert both(program) == modulus


@pytest.mark.parametrize("bits", [1, 2, 3, 6, 7, 11, 12, 33, 63])
def test_comparison_by_ot_at_every_kind_of_width(bits):
    x = draw(2**bits, 400, bits)

    def program(s):
        return plain(s, split(s, x, 2**64).narrow(bits) < 0)

    assert both(program) == (x < 0).tolist()


@pytest.mark.parametrize("modulus", [2**8, 2**64, 2**61 - 1])
def test_matrix_products(modulus):
    shapes = [
        ((3, 4), (4, 2)),
        ((4,), (4, 2)),
        ((3, 4), (4,)),
        ((4,), (4,)),
        ((2, 1, 3, 2), (3, 2, 2)),
    ]
    shapes += [((2, 0), (0, 3)), ((0, 2), (2, 3)), ((2, 2), (2, 0))]

    def program(s):
        for left, right in shapes:
            x, y = (draw(modulus, np.prod(n), len(n)).reshape(n) for n in (left, right))
            a, b = split(s, x, modulus), split(s, y, modulus)
            for product in (a @ b, a @ y, x @ b, a.to_secret() @ b):
                assert plain(s, product) == centred(x @ y, modulus)

    both(program)


def test_scales_and_public_widths():
    def program(s, own):
        price = s.shares(own, scale=100, bits=20)
        rate = s.input([0.5, -1.25], mpc.Fixed(8, 2), owner="bob")
        assert (price.scale, price.bits, (price + price).bits, (price * 3).bits) == (
            100,
            20,
            21,
            22,
        )
        assert s.reveal(price.raw).tolist() == [335, -50]
        assert s.reveal(rate.to_shares().to_secret(mpc.Int(4))).tolist() == [0, -2]
        results = (price + 0.01, price * rate, price + rate, price / 3 - price, price * price)
        return [each.tolist() for each in s.reveal((*results, price > 3.34))]

    sums = [Fraction(335, 100), Fraction(-1, 2)]
    assert both(program, [1.25, 0.5], [2.1, -1]) == [
        [3.36, -0.49],
        [1.675, 0.625],
        [3.85, -1.75],
        [float(v / 3 - v) for v in sums],
        [float(v * v) for v in sums],
        [True, False],
    ]


@pytest.mark.parametrize(
    ("shape", "modulus"),
    [
        ((1,), 2**64),
        ((5,), 2**8),
        ((8, 3), 2**16),
        ((257,), 2**40),
        ((5000, 2), 2**64),
        ((65537,), 2**64),
    ],
)
def test_lookup(shape, modulus):
    rng, count = np.random.default_rng(shape[0]), shape[0]
    table = rng.integers(-modulus // 2, modulus // 2, shape)
    inside = np.array([0, count - 1, -1, -count, *rng.integers(0, count, 300)])
    outside = np.array([count, -count - 1, 2 * count + 7, 2**19 - 1, -(2**19)])

    def program(s):
        index = s.input(np.concatenate([inside, outside]), mpc.Int(20), owner="alice")
        found = mpc.lookup(table, index, modulus=modulus, default=-7)
        return s.reveal((found, mpc.lookup(table, index[4].to_shares(), modulus=modulus)))

    found, one = both(program)
    assert np.array_equal(found[: len(inside)], table[inside])
    assert (found[len(inside) :] == -7).all()
    assert np.array_equal(one, table[inside[4]])


def test_lookup_rounds_to_its_scale():
    def program(s):
        return s.reveal(mpc.lookup(np.sqrt([1, 2, 3]), s.constant([1, 2], mpc.UInt(2)), scale=1000))

    assert both(program).tolist() == [1.414, 1.732]


@pytest.mark.parametrize("t", [mpc.Bit, mpc.Int(5), mpc.Fixed(6, 2)], ids=repr)
def test_inner_products(t):
    rng = np.random.default_rng(3)
    a, b = (rng.integers(t.lowest, t.highest + 1, (n, 70)) / 2**t.fraction for n in (9, 300))
    found = both(lambda s, own: s.reveal(s.inner_products(own, t, modulus=2**32)), a, b)
    assert np.array_equal(found, a @ b.T)


@pytest.mark.parametrize("owner", ["alice", "bob"])
@pytest.mark.parametrize(("prime", "bits"), [(2**89 - 1, None), (2**89 - 1, 7), (2**64, None)])
def test_oblivious_polynomial_evaluation(owner, prime, bits):
    rng = random.Random(4)
    points = [0, 1, 127, *(rng.randrange(2**bits if bits else prime) for _ in range(4))]
    many = [[rng.randrange(-prime, prime) for _ in range(5)] for _ in points]

    def program(s):
        def run(coefficients):
            own = coefficients if s.me == owner else points
            return plain(s, s.evaluate_polynomial(own, owner=owner, modulus=prime, point_bits=bits))

        return run(many), run(many[0]), run([5])

    def values(rows):
        sums = [
            sum(c * z**i for i, c in enumerate(row)) for row, z in zip(rows, points, strict=True)
        ]
        return centred(sums, prime)

    assert both(program) == (values(many), values([many[0]] * 7), [5] * 7)


def test_comparisons_with_public_numbers_between_the_steps():
    others = [2.5, Fraction(5, 2), Fraction(8, 3), 8 / 3, 2.7, 3]

    def program(s):
        mean = s.shares(4) / 3
        for f in (op.lt, op.le, op.gt, op.ge):
            expected = [f(Fraction(8, 3), Fraction(x).limit_denominator(10)) for x in others]
            assert [s.reveal(f(mean, x)) for x in others] == expected
            assert s.reveal(f(mean, others)).tolist() == expected
        return s.reveal((s.shares(1) < 2.5, mean * 2**16 / 2**16 + 0.1))

    assert both(program, runner=mpc.simulate) == (True, pytest.approx(8 / 3 + 0.1, abs=1e-5))
