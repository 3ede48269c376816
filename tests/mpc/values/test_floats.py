"""Floats against NumPy's: to the bit where IEEE 754 says how to round, and else nearly."""

import itertools

import numpy as np
import pytest
import scipy.special

import mpc
from mpc import Bit, Fixed, Float, Int, UInt
from mpc.testing import Leak, check_leaks
from tests.support import as_protocol, both, cost

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
slow = pytest.mark.slow
DTYPES = [np.float32, pytest.param(np.float64, marks=slow)]


def computed(function, *operands, runner=mpc.simulate):
    def program(s):
        return s.reveal(function(*(s.input(each, owner="bob") for each in operands)))

    return both(program, runner=runner)


def edges(dtype):
    info = np.finfo(dtype)
    tiny, least = info.smallest_subnormal, info.smallest_normal
    some = [0, tiny, 3 * tiny, least - tiny, least, info.eps / 2, 0.5, 1 - info.epsneg, 1]
    some += [1 + info.eps, 1.5, 2, 2.5, 3, 1 / info.eps + 1, info.max / 2, info.max, np.inf]
    return np.array([*some, *np.negative(some), np.nan], dtype)


def drawn(dtype, count, seed):
    """Any patterns of bits, everyday sizes, and numbers with few digits, whose results tie."""
    rng = np.random.default_rng(seed)
    patterns = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    everyday = rng.normal(size=count) * 10 ** rng.uniform(-5, 3, count)
    short = rng.integers(-64, 64, count) * 2.0 ** rng.integers(-30, 30, count)
    small = np.ldexp(rng.normal(size=count), np.finfo(dtype).minexp + rng.integers(-9, 9, count))
    return np.concatenate([patterns, everyday, short, small], dtype=dtype)


def singles(dtype):
    return np.concatenate([edges(dtype), drawn(dtype, 400, 0)])


def pairs(dtype):
    x, y = np.transpose(list(itertools.product(edges(dtype), repeat=2)))
    a, b = drawn(dtype, 400, 1), drawn(dtype, 400, 2)
    near = -a * (1 + np.finfo(dtype).eps * (np.arange(len(a)) % 5).astype(dtype))
    return np.concatenate([x, a, a, a]), np.concatenate([y, b, near, np.roll(b, 400)])


def assert_same(got, wanted):
    """To the bit, but for which NaN it is."""
    assert got.dtype == wanted.dtype
    np.testing.assert_array_equal(got, wanted)
    assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


def assert_near(got, exact, units):
    wanted = exact.astype(got.dtype)
    is_finite = np.isfinite(wanted)
    np.testing.assert_array_equal(got[~is_finite], wanted[~is_finite])
    unit = np.spacing(np.minimum(abs(wanted), np.finfo(got.dtype).max / 2))
    assert (abs(got - exact) / unit)[is_finite].max() <= units


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "name",
    [
        *"add subtract multiply divide less less_equal greater greater_equal".split(),  # noqa: SIM905
        *("equal", "not_equal", "logical_and"),
        *(pytest.param(name, marks=slow) for name in ("fmod", "remainder", "floor_divide")),
    ],
)
def test_two_operands_to_the_bit(dtype, name):
    function, (x, y) = getattr(np, name), pairs(dtype)
    assert_same(computed(function, x, y), function(x, y))


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_operand_to_the_bit(dtype):
    names = "sqrt negative absolute floor ceil trunc rint square reciprocal isnan isinf isfinite"
    functions = [getattr(np, name) for name in [*names.split(), "nan_to_num"]]
    functions += [lambda x: x.round(2), lambda x: np.ldexp(x, -140), lambda x: np.frexp(x)[0]]
    functions += [lambda x: x.astype(np.float32), lambda x: x.astype(float), lambda x: x * (x > 1)]
    functions += [lambda x: 0.1 * x, lambda x: 3 - x, lambda x: x / 7, lambda x: x < 0.1]
    x = singles(dtype)
    results = computed(lambda x: [each(x) for each in functions], x)
    for function, got in zip(functions, results, strict=True):
        assert_same(got, function(x))


def test_choices_treat_nan_as_numpy_does():
    x, y = pairs(np.float32)
    functions = [np.minimum, np.maximum, np.fmin, np.fmax, lambda x, y: np.clip(x, -1, y)]
    functions += [lambda x, y: np.sign(x), lambda x, y: np.maximum(x, np.nan), np.isclose]
    results = computed(lambda x, y: [each(x, y) for each in functions], x, y)
    for function, got in zip(functions, results, strict=True):
        np.testing.assert_array_equal(got, function(x, y))


ELEMENTARY = {
    **dict.fromkeys([np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p], 1),
    np.sin: 1,
    np.cos: 1,
    np.tan: 3,
    np.tanh: 3,
    scipy.special.expit: 3,
}
"""The greatest error, in units of the last place."""


def precisely(function, *operands):
    """Where long doubles are no longer than doubles, NumPy's own error is in the result."""
    return function(*(np.asarray(each, np.longdouble) for each in operands))


def slack(dtype):
    return int(np.finfo(np.longdouble).eps == np.finfo(dtype).eps)


@slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", ELEMENTARY, ids=lambda each: each.__name__)
def test_elementary_functions(dtype, function):
    x = singles(dtype)
    x = np.concatenate([x, 1 + x[-1200:-800], np.arange(1, 99, dtype=dtype) * (np.pi / 2)])
    assert_near(computed(function, x), precisely(function, x), ELEMENTARY[function] + slack(dtype))


@slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("function", "units"), [(np.power, 1), (np.hypot, 2)])
def test_functions_of_two_numbers(dtype, function, units):
    x, y = pairs(dtype)
    assert_near(computed(function, x, y), precisely(function, x, y), units + slack(dtype))


@slow
def test_public_exponents_and_logaddexp():
    x = singles(np.float32)
    for exponent in (0, 1, 2, 3, 4, 5, -1, -2, 1 / 4, 1.5):
        assert_near(computed(lambda x, e=exponent: x**e, x), precisely(np.power, x, exponent), 2)
    x, y = pairs(np.float32)
    np.testing.assert_allclose(computed(np.logaddexp, x, y), np.logaddexp(x, y), 1e-6, 1e-7)


@pytest.mark.parametrize("dtype", DTYPES)
def test_conversions(dtype):
    rng = np.random.default_rng(0)
    whole = rng.integers(-(2**63), 2**63, 500) >> rng.integers(0, 64, 500)
    whole[:4] = -(2**63), 2**63 - 1, 2**24 + 1, 2**53 + 1
    for given in (whole, whole.astype(np.uint64), whole.astype(np.int8), whole > 0):
        assert_same(computed(lambda k: k.astype(dtype), given), given.astype(dtype))
    x = singles(dtype)
    assert_same(computed(lambda x: x.astype(bool), x), x.astype(bool))
    fits = abs(x) < 2**31
    assert_same(computed(lambda x: x.astype(np.int32), x[fits]), x[fits].astype(int))
    fixed = np.where(fits, np.rint(x.astype(float) * 256) / 256, np.nan)
    fixed[x == -(2**31)] = -(2**31)
    np.testing.assert_array_equal(computed(lambda x: x.astype(Fixed(40, 8)), x), fixed)
    with pytest.raises(mpc.InputError, match="invalid"):
        computed(lambda x: x.astype(int), np.array([1, np.nan], dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("terms", [2, 3, 200])
def test_sums_and_matrix_products_round_once(dtype, terms):
    rng, eps = np.random.default_rng(terms), np.finfo(dtype).eps
    x, y = (rng.normal(size=(2, 8, terms)) * 10 ** rng.uniform(-6, 6, (2, 8, terms))).astype(dtype)
    sums, dots, public = computed(lambda a, b: (a.sum(1), a @ b.T, a @ y.T), x, y)
    products = precisely(np.multiply, x[:, None], y)
    for got, each in ((sums, x.astype(np.longdouble)), (dots, products), (public, products)):
        allowed = eps * (abs(each.sum(-1)) + abs(each).max(-1) / 2) * (1 + terms * slack(dtype))
        assert got.dtype == dtype and (abs(got - each.sum(-1)) <= allowed).all()


def test_special_values_in_reductions():
    some = np.array([0, 1e-45, -2, 3e38, np.inf, -np.inf, np.nan], np.float32)
    x = np.array(list(itertools.product(some, repeat=3)))
    functions = [np.min, np.max, np.argmin, np.argmax, np.sort, np.median, np.any]
    functions += [lambda x, axis: np.argsort(x, axis, kind="stable")]
    results = computed(lambda x: [each(x, axis=1) for each in functions], x)
    for function, got in zip(functions, results, strict=True):
        np.testing.assert_array_equal(got, function(x, axis=1), function.__name__)
    for function in (lambda x: x.sum(1), lambda x: x @ some[:3], lambda x: np.nansum(x, 1)):
        wanted = function(x.astype(float)).astype(np.float32)
        np.testing.assert_allclose(computed(function, x), wanted, 1e-6, 1e-44)


def test_a_small_group_keeps_its_digits_beside_a_large_one():
    keys, weights = np.array([0, 1, 0, 1, 3]), np.array([1e30, 1e-30, 2e30, 3e-30, np.nan])
    got = computed(lambda k, w: np.bincount(k, w, minlength=4), keys, weights)
    np.testing.assert_allclose(got, [3e30, 4e-30, 0, np.nan], 1e-15)


PROMOTED = {
    "k / 2": lambda k, x: k / 2,
    "k * 0.5": lambda k, x: k * 0.5,
    "k * 2.0": lambda k, x: k * 2.0,
    "fractional power": lambda k, x: abs(k) ** 0.3,
    "signs": lambda k, x: (x > 0) * 2 - 1,
    "count": lambda k, x: sum(k > x),
    "or": lambda k, x: (k > 0) + (x > 0),
    "and": lambda k, x: (k > 0) * (x > 0),
    "shifted bit": lambda k, x: (k > 0) << 3,
    "complement": lambda k, x: 1 - (k > 0),
    "bits beside numbers": lambda k, x: np.where(x > 0, k > 0, 0) + np.where(k > 0, 1, x > 0),
    "share": lambda k, x: (k > 0).mean(),
    "k + x": lambda k, x: k + x,
    "short + x": lambda k, x: k.astype(np.int16) + x,
    "python": lambda k, x: x * 0.1,
    "numpy": lambda k, x: x * np.float64(0.1),
    "array": lambda k, x: x + np.arange(4),
    "choice": lambda k, x: np.where(k > 0, 1e-30, 0),
    "mixed choice": lambda k, x: np.where(k > 0, k, 0.5),
    "maximum": lambda k, x: np.maximum(k, 0.5),
    "joined": lambda k, x: np.concatenate([k, [0.5]]),
    "root": lambda k, x: np.sqrt(abs(k)),
    "variance": lambda k, x: (k > 50).var() + k.std(),
    "quantile": lambda k, x: np.quantile(k, 0.25),
    "powers": lambda k, x: 2.0**k + k**0,
    "product": lambda k, x: k @ np.array([0.5, 1, 2, 4]),
    "infinity": lambda k, x: k < np.inf,
    "cut": lambda k, x: x.astype(int),
}


@pytest.mark.parametrize("name", PROMOTED)
def test_integers_and_bits_promote_as_in_numpy(name):
    k, x = np.array([7, -3, 0, 100]), np.array([0.25, -8.5, 3, 99], np.float32)

    def program(s, own):
        result = PROMOTED[name](*s.inputs(own))
        return s.reveal(result), result.dtype

    (got, dtype), wanted = both(program, k, x, runner=mpc.simulate), PROMOTED[name](k, x)
    assert dtype == wanted.dtype
    np.testing.assert_allclose(got, wanted, 1e-15)


@pytest.mark.parametrize(
    ("value", "type_"),
    [(0.1, Float(64)), (5, Int(64)), (True, Bit), ([1, 2.5], Float(64)), (np.uint8(200), UInt(8))],
)
def test_an_input_takes_its_owners_dtype(value, type_):
    def program(s, own):
        x = s.input(own, owner="bob")
        assert x.type == type_ == s.constant(value).type
        return s.reveal(x)

    np.testing.assert_equal(both(program, "ignored", value), value)


def test_a_sum_of_integers_is_numpys_array_and_yet_never_wraps():
    assert computed(lambda k: k.sum(1), [[1, 2], [3, 4]]).dtype == np.int64
    assert computed(lambda k: k.sum(1), [[2**62, 2**62]]).tolist() == [2**63]


def test_the_leak_check_sees_a_dtype():
    protocol = as_protocol(lambda s, own: s.reveal(s.input(own, owner="bob") > 5))
    check_leaks(protocol, [{"bob": 1.5}, {"bob": -np.inf}], party="alice")
    with pytest.raises(Leak):
        check_leaks(protocol, [{"bob": 1.5}, {"bob": 1}], party="alice")


def test_floats_meet_fixed_point_and_shares():
    def program(s, own):
        x, cents = s.input(own, owner="bob"), s.shares([0.25, -1000.01], scale=100)
        fixed = s.constant([1.5, 4], Fixed(32, 16))
        mixed = [x * cents, np.where(x > 1, x, cents), np.stack([x, cents])[1], fixed * x]
        return s.reveal([*mixed, np.sin(cents), fixed**0.5, cents.astype(float), x.to_shares()])

    x, cents, fixed = np.array([1e-9, 3]), np.array([0.5, -2000.02]), np.array([1.5, 4])
    wanted = [x * cents, [0.5, 3], cents, fixed * x, np.sin(cents), fixed**0.5, cents, [0, 3]]
    np.testing.assert_allclose(both(program, bob=x, runner=mpc.simulate), wanted, 1e-15)


def test_floats_are_joined_shuffled_drawn_and_fused():
    def step(x, k, public):
        return np.where(k > 1, x * public, k / 3)

    def program(s):
        _, x = s.join(
            ["b", "a"] if s.me == "alice" else ["a", "b"], [0.1, -2], Float(32), owner="bob"
        )
        k = s.constant([1, 2])
        fused = [mpc.fuse(step)(x, k, np.array([0.1, 0.3], dtype)) for dtype in ("f4", "f8")]
        halves = mpc.fuse(lambda k, public: k * public / 2)(k, np.array([1.0, 3.0]))
        return s.reveal([*fused, halves, mpc.shuffle(x).min(), s.random(Float(64), 2000)])

    *fused, halves, least, drawn = both(program)
    for got, dtype in zip(fused, ("f4", "f8"), strict=True):
        x, public = np.array([-2, 0.1], "f4"), np.array([0.1, 0.3], dtype)
        assert_same(got, step(x, np.array([1, 2]), public))
    assert (halves.tolist(), least) == ([0.5, 3], -2)
    assert 0 <= drawn.min() < 0.02 and 0.98 < drawn.max() < 1 and abs(drawn.mean() - 0.5) < 0.05


@slow
@pytest.mark.parametrize("network", ["lan", "wan"])
def test_a_large_batch_on_the_engine(network):
    def program(s, own):
        a, b = s.inputs(own)
        return s.reveal((a + b, a * b))

    x, y = pairs(np.float32)
    total, product = both(program, x, y, options={"network": network})
    assert_same(total, x + y)
    assert_same(product, x * y)


@pytest.mark.counts
def test_a_long_sum_takes_fewer_gates_than_its_additions():
    def gates(function):
        return cost(lambda s: function(s.input(np.ones(256, "f4"), owner="bob"))).and_gates

    assert gates(np.sum) < 0.7 * gates(lambda x: x + x[::-1])


@pytest.mark.parametrize(
    ("message", "function"),
    [
        ("work on integers", lambda s, x: x & 1),
        ("index must be an integer", lambda s, x: x[x[0]]),
        ("whole numbers", lambda s, x: np.bincount(x, minlength=2)),
        ("32 or 64 bits", lambda s, x: Float(16)),
        (r"too large for Float\(32\)", lambda s, x: s.inputs(1e300, Float(32))),
        (r"too large for Float\(64\)", lambda s, x: s.inputs(10**400, Float(64))),
        (r"mpc.Int\(128\)", lambda s, x: s.inputs(2**70)),
        ("must be a number", lambda s, x: s.inputs("7")),
        ("integers or mpc.Fixed", lambda s, x: s.inner_products([[1.0]], Float(32))),
        ("integers or mpc.Fixed", lambda s, x: s.matmul([[1.0]], [1], Float(32), owner="bob")),
        (r"astype\(float\)", lambda s, x: x.astype(int) ** -1),
    ],
)
def test_what_cannot_work_says_why(message, function):
    with pytest.raises(mpc.InputError, match=message):
        both(lambda s: function(s, s.constant([1.0, 2.0])), runner=mpc.simulate)


def test_an_opened_nan_has_no_sign_and_no_payload():
    marked = np.array([0x7FC00123, 0xFFC00001], np.uint32).view(np.float32)
    remainders = computed(np.remainder, np.float32([np.inf] * 2), np.float32([3, -3]))
    opened = np.concatenate([remainders, computed(np.negative, marked)])
    assert np.isnan(opened).all() and len(set(opened.view(np.uint32).tolist())) == 1
