"""Fixed point on shares, against exact fractions and NumPy's floats."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest

import mpc
from mpc import Fixed, Int, UInt
from mpc.testing import check_leaks
from tests.mpc.values.rings import centred, draw, plain, split
from tests.support import as_protocol, both, cost

simulated = functools.partial(both, runner=mpc.simulate)
checked = functools.partial(simulated, options={"overflow": True})
VALUES = np.array([-1234.5, -3.25, -0.125, 0, 0.5, 1, 7.75, 20_000])


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def nearest(values, up, down):
    return np.array([math.floor(Fraction(v * up, down) + Fraction(1, 2)) for v in values], object)


@pytest.mark.parametrize(
    "modulus", [2, 2**64, 1000, *map(slow, [2**7, 2**37, 2**65, 3, 2**61 - 1])]
)
def test_rescale_gives_the_nearest_step_over_the_whole_ring(modulus):
    x = draw(modulus, 130, 5)

    def program(s):
        for old, new in [(16, 1), (3, 1), (2**40, 8), (1000, 16), (7, 10), (10**30, 3), (2, 6)]:
            with s.unchecked():
                moved = (split(s, x, modulus) / old).rescale(new)
            assert moved.scale == new
            assert plain(s, moved.raw) == centred(nearest(x, new, old), modulus)

    both(program, runner=mpc.run_local if modulus == 2**64 else mpc.simulate)


@pytest.mark.parametrize("modulus", [2**4, 13])
def test_every_pair_of_shares(modulus):
    first, second = np.divmod(np.arange(modulus**2), modulus)
    x = np.array(centred(first + second, modulus))
    is_narrow = (x >= -2) & (x < 2)

    def program(s):
        shares = s.shares(first if s.me == "alice" else second, modulus=modulus)
        for d in (2, 3, 4, 5, -3):
            assert plain(s, shares // d) == (x // d).tolist()
            assert plain(s, shares[is_narrow].narrow(2) // d) == (x[is_narrow] // d).tolist()

    simulated(program)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 3)])
def test_any_shape(shape):
    def program(s):
        x = s.shares(np.full(shape, 1.25), scale=100)
        return s.reveal((x.rescale(2), x // 2, x**2, x * math.sqrt(2), x / x, x.to_secret()))

    for found, wanted in zip(checked(program), (2.5, 1, 6.25, 3.53553, 1, 2.5), strict=True):
        assert np.shape(found) == shape
        assert np.allclose(found, wanted)


def test_rounding_shows_nothing_of_the_addends():
    def program(s, own):
        return s.reveal((s.shares(own) / 1000).rescale(1).sum())

    cases = [{"alice": [700] * 4, "bob": each} for each in ([0, 100, 799, -200], [-5, 0, 0, 300])]
    check_leaks(as_protocol(program), cases, party="alice")


@pytest.mark.parametrize("scale", [3, 100, 2**16 * 7, 10**12])
def test_to_secret_at_any_scale(scale):
    raw = np.array([-(10**15) - 1, -scale, -1, 0, 1, scale - 1, 7 * scale, 10**15 + 1], object)

    def program(s):
        x = s.shares(raw + 99 if s.me == "alice" else [-99] * 8) / scale
        whole, fixed, default = x.to_secret(Int(64)), x.to_secret(Fixed(70, 9)), x.to_secret()
        assert plain(s, whole) == (raw // scale).tolist()
        assert plain(s, fixed.view(Int(70))) == (raw * 512 // scale).tolist()
        assert plain(s, default == [Fraction(each, scale) for each in raw]) == [True] * 8
        assert plain(s, default.to_shares().rescale(scale).raw) == raw.tolist()

    checked(program)


EXPRESSIONS = """
x * 0.1; -0.37 * x; x * np.pi; x * 1e-9 * 1e9; x * 12345.678; x * np.float32(0.1); x / 0.3; x / -7
x * np.geomspace(1e-3, 1e3, 8); x / np.arange(1, 9) ** 5; x / 7.0; x * Fraction(2, 3) - 0.123456789
x // 2; x // -0.25; x // np.arange(1, 9); x % 3; x % -1.5; x // np.pi; x % (x + 9); x // (x - 3)
x ** 0; x ** 1; x ** 2.0; (x / 1000) ** 5; (x + 2) ** -2; 1 / (x + 2); x / (x - 3); x.mean() ** 2
(x * 1e-6) * (x * 1e3); (x * 1e-3) ** 2 + x / 7 / 11 / 13 / 17 / 19 / 23; x * 1e-12 * 1e-12 + 5
x @ np.linspace(-1, 1, 8); np.sin(np.arange(16)).reshape(2, 8) @ (x / 100)
x @ np.full(8, np.pi / 1e7)
(x * 1e-12 * 1e-12 < 1) * x; abs(x * 0.3) * 0.3 * 0.3 * 0.3 * 0.3 * 0.3 * 0.3 * 0.3
"""


@pytest.mark.parametrize("text", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
@pytest.mark.parametrize("scales", [(), slow((16, 10**5, 2**24))], ids=["declared", "unbounded"])
@pytest.mark.slow
def test_an_expression_gives_what_numpy_gives(text, scales):
    def compute(x):
        return eval(text, {"np": np, "Fraction": Fraction, "x": x})

    def program(s):
        declared = s.input(VALUES, Fixed(32, 16), owner="bob").to_shares()
        unbounded = [s.shares(VALUES / 2, scale=scale) for scale in scales]
        return s.reveal([compute(x) for x in unbounded or [declared]])

    for found in checked(program):
        assert found == pytest.approx(compute(VALUES).astype(float), rel=1e-4, abs=1e-4)


def test_simple_fractions_are_exact_and_free():
    def program(s):
        x = s.shares([1, 2], bits=8) * 0.1 * [0.5, 1 / 3] + 0.25
        return s.reveal(x * (0.1 / 2000) / -0.2).tolist()

    wanted = [Fraction(7, 20), Fraction(23, 60)]
    assert simulated(program) == [float(each / -4000) for each in wanted]
    assert cost(program).ots == 0


@pytest.mark.slow
def test_a_long_chain_neither_wraps_nor_fades():
    def program(s):
        average = decayed = grown = s.shares(500.25, scale=2**16)
        for step in range(100):
            average, decayed, grown = (
                0.9 * average + 0.1 * step,
                decayed * 0.9,
                grown * 0.001 * 1100,
            )
        return s.reveal((average, decayed, grown))

    average = functools.reduce(lambda a, step: 0.9 * a + 0.1 * step, range(100), 1000.5)
    wanted = (average, 1000.5 * 0.9**100, 1000.5 * 1.1**100)
    assert checked(program) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("type_", "rate", "is_private"),
    [
        (Fixed(16, 8), 0.1, True),
        slow(Fixed(32, 16), 0.003, False),
        slow(Fixed(32, 16), 0.5**0.5, True),
        slow(Fixed(40, 24), 0.25, False),
    ],
)
def test_gradient_descent_needs_no_thought_about_scales(type_, rate, is_private):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(7, 2)).round(1) // 0.125 / 8
    y = x @ [300, -2] + rng.normal(size=7)

    def descend(times, times_transposed, y):
        w = speed = np.zeros(2)
        for _ in range(12):
            speed = 0.5 * speed + times_transposed(times(w) - y) / len(x) + 1e-4 * w
            w = w - rate * speed
        return w

    def program(s):
        def times(matrix):
            if is_private:
                return lambda v: s.matmul(matrix, v, type_, owner="bob")
            return s.input(matrix, type_, owner="bob").to_shares().__matmul__

        return s.reveal(descend(times(x), times(x.T), s.shares(y / 2, scale=2**16)))

    assert checked(program) == pytest.approx(descend(x.dot, x.T.dot, y), abs=1e-3)


def test_shares_that_are_known_to_fit_are_not_rounded():
    def program(s):
        x = s.shares(1, bits=3) / 2**30 + s.shares(1, bits=3) / 3**15
        return x.scale, s.reveal((x * 5 + 1).raw)

    assert simulated(program) == (2**30 * 3**15, 10 * (2**30 + 3**15) + 2**30 * 3**15)


def test_a_divided_factor_keeps_a_product_exact():
    def program(s):
        x, y = s.shares(2**-20, scale=2**20) / 3, s.shares(3 * 2**-16, scale=2**16)
        return (x * y).scale, s.reveal((x * y).raw)

    assert simulated(program) == (3 * 2**36, 12)


@pytest.mark.parametrize("owner", ["alice", "bob"])
@pytest.mark.parametrize("modulus", [slow(2**16), 2**64, slow(2**89 - 1)])
def test_a_private_matrix_times_shares(owner, modulus):
    rng = np.random.default_rng(2)
    shapes = [((3, 4), (4,)), ((3, 4), (4, 2)), ((4,), (4,)), ((2, 3, 4), (4, 2))]
    shapes += [((0, 2), (2,)), ((2, 0), (0, 3)), ((2, 2), (2, 0))]
    cases = [
        (rng.integers(t.lowest, t.highest + 1, a), draw(modulus, math.prod(b), 3).reshape(b), t)
        for a, b in shapes
        for t in (Int(5), UInt(7), mpc.Bit)
    ]

    def program(s):
        for matrix, w, t in cases:
            own = matrix if s.me == owner else None
            product = s.matmul(own, split(s, w, modulus), t, owner=owner)
            assert plain(s, product) == centred(matrix.astype(object) @ w, modulus)

    both(program, runner=mpc.run_local if modulus == 2**64 else mpc.simulate)


@pytest.mark.slow
def test_matmul_pays_for_the_width_of_the_matrix_and_shows_nothing_of_it():
    def program(s, matrix, bits=8):
        w = s.input(np.zeros(64, int), Int(40), owner="alice").to_shares()
        s.matmul(matrix, w, Int(bits), owner="bob")  # and with it the set-up
        with s.section("product"):
            return s.reveal(s.matmul(matrix, w, Int(bits), owner="bob", shape=(2, 64)))

    ones = np.ones((2, 64), int)
    narrow, wide = (cost(lambda s, m, *, b=b: program(s, m, b), bob=ones) for b in (8, 16))
    assert [each.sections["product"].ots for each in (narrow, wide)] == [128 * 8, 128 * 16]
    cases = [{"bob": ones}, {"bob": ones * -77}]
    check_leaks(as_protocol(lambda s, m: program(s, m)), cases, party="alice")


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("rescale", lambda s: s.shares(2**50).rescale(2**16)),
        ("matmul", lambda s: s.matmul([[100]], s.shares([2**60]), Int(8), owner="bob")),
        (r"\*", lambda s: s.shares(2**50) * np.pi),
    ],
)
def test_the_overflow_check_covers_them(name, use):
    with pytest.raises(mpc.InputError, match=f"the result of `{name}`"):
        checked(lambda s: use(s))
