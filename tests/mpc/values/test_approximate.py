"""`mpc.approximate` against the functions themselves, on plain floats."""

import functools
import math

import numpy as np
import pytest
from scipy.special import expit

import mpc
from mpc import Fixed, Int, UInt
from tests.support import both, cost

checked = functools.partial(both, runner=mpc.simulate, options={"overflow": True})


def grid(low, high, scale, count=300):
    """Multiples of 1/`scale`: both ends, their neighbours, and random ones."""
    first, last = math.ceil(low * scale), math.floor(high * scale)
    inner = np.random.default_rng(count).integers(first, last + 1, count)
    return np.array([first, first + 1, last - 1, last, *inner])


@pytest.mark.parametrize(
    ("f", "ends", "error", "scale"),
    [
        (expit, (-8, 8), 1e-4, 2**16),
        (expit, (-16, 16), 1e-9, 2**30),
        (np.log, (0.01, 10), 1e-5, 100_000),
        (np.sqrt, (0, 300), 1e-3, 1),
        (np.exp, (-3.3, 12.1), 1e-3, 3 * 2**20),
        (math.erf, (-4, 0.7), 1e-6, 2**24),
        (lambda t: np.sin(t - 1e6), (1e6, 1e6 + 7), 1e-5, 2**16),
        (np.ones_like, (-1, 1), 0.1, 2**40),
        (np.abs, (-5, -1), 1e-7, 2**32),
    ],
)
def test_the_error_holds_over_the_whole_range(f, ends, error, scale):
    raw = grid(*ends, scale)

    def program(s):
        x = s.shares(raw * (s.me == "bob")) / scale
        return s.reveal(mpc.approximate(f, x, ends, error=error, clip=True))

    assert abs(checked(program) - np.vectorize(f)(raw / scale)).max() <= error


@pytest.mark.parametrize("t", [Fixed(32, 16), Fixed(12, 4), Int(8), UInt(3), Fixed(80, 50)])
def test_a_secret_array_gives_fixed_point_and_clips_to_the_ends(t):
    x = np.array([[0, 1, 2], [3, 4, 7]]) * (-1 if t.signed else 1) + 2 * t.signed

    def program(s):
        y = mpc.approximate(np.exp, s.input(x, t, owner="bob"), (-2, 3), error=1e-5, clip=True)
        assert isinstance(y.type, Fixed)
        return s.reveal(y)

    assert abs(checked(program) - np.exp(x.clip(-2, 3))).max() <= 1e-5


@pytest.mark.parametrize("modulus", [2**64, 2**48, 2**127 - 1])
def test_a_row_of_values_with_an_error_for_each(modulus):
    def f(t):
        return np.stack([expit(t) * expit(-t), expit(t), np.logaddexp(0, t)], axis=-1)

    x, errors = np.array([-1e4, -16, -0.3125, 0, 2.5, 16, 1e4]), [1e-3, 1e-6, 1e-5]

    def program(s):
        z = s.input(x, Fixed(40, 18), owner="alice").to_shares(modulus)
        y = mpc.approximate(f, z, (-16, 16), error=errors, clip=True)
        return y.modulus, s.reveal(y)

    kept, found = both(program)
    assert kept == modulus
    assert (abs(found - f(x.clip(-16, 16))) <= errors).all()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 3)])
def test_any_shape(shape):
    def program(s):
        x = s.shares(np.full(shape, 0.25), scale=100)
        return s.reveal(mpc.approximate(np.cos, x, (0, 1), clip=True))

    found = checked(program)
    assert np.shape(found) == shape
    assert np.allclose(found, np.cos(0.5), atol=1e-4)


def test_the_table_does_not_depend_on_the_last_bit_of_the_function():
    def program(s):
        off = 1 + (s.me == "bob") * 2.0**-52
        x = s.shares(0.25, scale=2**18)
        return s.reveal(mpc.approximate(lambda t: expit(t) * off, x, (-16, 16), clip=True))

    assert checked(program) == pytest.approx(expit(0.5), abs=1e-4)


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("not finite at 0", (np.log, (0, 1), 1e-4)),
        ("No table gives", (np.sign, (-1, 1.1), 1e-4)),
        ("No table gives", (lambda t: t > 0.3, (-1, 1.1), 1e-4)),
        ("two finite public numbers", (np.exp, (1, 1), 1e-4)),
        ("two finite public numbers", (np.exp, (0, np.inf), 1e-4)),
        ("`error` is a positive", (np.exp, (0, 1), 0)),
        ("`error` is a positive", (np.exp, (0, 1), [1, 2])),
        ("a row of values for each", (lambda t: [t, t], (0, 1), 1e-4)),
        ("takes a function", (3, (0, 1), 1e-4)),
    ],
)
def test_what_cannot_be_approximated_is_refused(message, arguments):
    f, ends, error = arguments
    with pytest.raises(mpc.InputError, match=message):
        cost(lambda s: mpc.approximate(f, s.shares(0, scale=2**30), ends, error=error, clip=True))


@pytest.mark.parametrize("runner", [mpc.simulate, mpc.run_local])
def test_a_number_outside_the_range_is_invalid(runner):
    x = np.array([-1e6, -1.01, -1, 0.1, 2.5, 2.51, 4])

    def program(s):
        given = s.shares(x / 2, scale=2**20), s.input(x, Fixed(40, 16), owner="bob")
        return s.reveal([mpc.approximate(np.arctan, each, (-1, 2.5)) for each in given])

    for found in both(program, runner=runner):
        wanted = np.where((x >= -1) & (x <= 2.5), np.arctan(x), np.nan)
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def spread(scale):
    """Multiples of 1/`scale`, dense where the functions bend, and some far out."""
    far = [-1e5, -700, -40, 0, 1 / scale, 40, 1e5]
    return np.rint(np.append(np.random.default_rng(0).normal(0, 6, 150), far) * scale) / scale


@pytest.mark.parametrize("f", [expit, np.tanh])
@pytest.mark.parametrize("scale", [1, 100, 2**16, 10**6, 2**30, 2**36])
def test_the_sigmoid_and_tanh_of_shares_are_within_a_step(f, scale):
    x = spread(scale)
    found = checked(lambda s: s.reveal(f(s.shares(x * (s.me == "bob"), scale=scale))))
    assert abs(found - f(x)).max() <= 1 / max(scale, 2**16)


@pytest.mark.parametrize("f", [expit, np.tanh])
@pytest.mark.parametrize("t", [Fixed(8, 4), Fixed(12, 10), Fixed(48, 16), Fixed(60, 36)], ids=repr)
def test_fixed_point_keeps_its_type(f, t):
    unit = 2**t.fraction
    x = spread(unit).clip(t.lowest / unit, t.highest / unit)

    def program(s):
        y = f(s.input(x, t, owner="bob"))
        assert y.type == t
        return s.reveal(y)

    assert abs(checked(program) - f(x)).max() <= 1 / unit


@pytest.mark.parametrize("scale", [1, 100, 2**16, 10**6, 2**30])
def test_exp_and_log_of_shares(scale):
    x, step = spread(scale), 1 / max(scale, 2**16)

    def program(s):
        z = s.shares(x * (s.me == "bob"), scale=scale)
        return s.reveal((np.exp(z), np.log(z), np.exp(z.clip(-2, 2)), np.log(abs(z) + 1)))

    powers, logs, near, positive = both(program, runner=mpc.simulate)
    is_held = x < 17
    assert (abs(powers[is_held] - np.exp(x[is_held])) <= step * (1 + np.exp(x[is_held]))).all()
    assert np.isnan(powers[x > 30]).all()
    np.testing.assert_allclose(near, np.exp(x.clip(-2, 2)), rtol=step, atol=step)
    np.testing.assert_allclose(logs, np.log(np.where(x > 0, x, np.nan)), rtol=0, atol=step)
    np.testing.assert_allclose(positive, np.log(abs(x) + 1), rtol=0, atol=step)


def test_a_sigmoid_in_a_batch_takes_under_4_kb():
    spent = cost(lambda s: expit(s.shares(np.zeros(2000), scale=2**16)))
    assert spent.bytes < 2000 * 4000
