"""Programs whose numbers are easy to get wrong: each is right, invalid, or gives a clear error."""

import functools
import types
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mpc
from mpc import Fixed, Int, UInt
from mpc.circuits import builder
from protocols.xlnx import xlnx
from tests.support import both, cost

checked = functools.partial(both, runner=mpc.simulate, options={"overflow": True})


@pytest.mark.parametrize(
    ("t", "a", "b"),
    [
        (Fixed(64, 32), 1.5, 4.5),
        (Fixed(48, 24), 200, 200),
        (Fixed(48, 24), -3000.25, 2000.5),
        (Fixed(64, 48), -1.25, 3),
    ],
)
def test_products_with_many_fraction_bits(t, a, b):
    def program(s, own):
        products = s.inner_products([[own, own]], t)
        return s.reveal(products + s.shares(1)).item()

    assert both(program, a, b) == checked(program, a, b) == 2 * a * b + 2


def test_a_product_of_shares_holds_what_its_factors_hold():
    def program(s, own):
        a, b = s.inputs([own], Fixed(48, 24))
        x, y = a.to_shares(), b.to_shares()
        return [np.sum(each) for each in s.reveal((x * y, x * b, x @ y, x * x))]

    assert both(program, -200, 200.5) == [-40100, -40100, -40100, 40000]


@pytest.mark.parametrize("public", [False, True])
def test_a_matrix_product_rounds_once(public):
    x, y = np.resize([1 / 32, -1 / 32], 784), np.full(784, 1 / 32)

    def program(s, own):
        a, b = s.inputs(own, Fixed(16, 8))
        return s.reveal((a @ (y if public else b), abs(a) @ b, (a * 64 * 50) @ (b * 64 * 50)))

    assert checked(program, x, y) == (0, 784 / 1024, 0)


@pytest.mark.parametrize("count", [7, 1000])
def test_the_variance_of_fixed_point_shares(count):
    values = np.arange(count) % 100 * (1 if count > 7 else 3000)

    def program(s):
        x = s.input(values, Fixed(32, 16), owner="bob").to_shares()
        d = x - x.mean()
        return s.reveal(((d * d).mean(), d @ d / count))

    assert checked(program) == pytest.approx((values.var(),) * 2, rel=1e-9)


def test_exact_fractions_stay_exact_in_a_product():
    def program(s):
        rate, x = s.shares(3, bits=20) / 10**6, s.shares(1.5, scale=2**16, bits=24)
        return s.reveal((rate * rate, x / 1000 * x))

    assert both(program) == (float(Fraction(36, 10**12)), 0.009)


@pytest.mark.parametrize(
    ("t", "value"),
    [(UInt(64), 2**63 + 5), (Int(128), 2**64 + 2), (Int(128), -(2**64) + 2), (Fixed(70, 3), 2**61)],
)
def test_shares_beside_a_secret_that_their_ring_cannot_hold(t, value):
    def program(s):
        a = s.input([value, 2], t, owner="alice")
        results = []
        for two in (s.shares(1), s.shares(3) / 3):
            results += [a > two, a == two, two <= a, two != a]
        return [each.tolist() for each in s.reveal(results)]

    expected = [[value > 2, False], [False, True], [value >= 2, True], [True, False]]
    assert checked(program) == expected * 2


OVERFLOWS = {
    "to_shares": lambda s: s.constant(1000, Int(16)).to_shares(256),
    "to_shares ": lambda s: s.constant(2**63, UInt(64)) + s.shares(0),
    "shares": lambda s: s.shares(2**62),
    "shares ": lambda s: s.shares([-100], modulus=256),
    "exp": lambda s: mpc.exp(s.constant([1, 6], Fixed(16, 8))),
    "log": lambda s: mpc.log(s.constant(0.01, Fixed(10, 8))),
    "inner_products": lambda s: s.inner_products([[2**31] * 2], UInt(32)),
    "negate": lambda s: abs(s.shares(-64, modulus=256)),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_the_overflow_check_finds_what_depends_on_the_data(name):
    with pytest.raises(mpc.InputError, match=f"the result of `{name.strip()}`"):
        checked(lambda s: OVERFLOWS[name](s))


@pytest.mark.parametrize("wraps", [False, True])
def test_the_overflow_check_passes_only_a_block_that_is_meant_to_wrap(wraps):
    def program(s):
        x = s.constant(200, UInt(8))
        with s.unchecked(wraps=wraps):
            twice = x + x
        assert s.reveal(twice) == 144
        return x * x

    with pytest.raises(mpc.InputError, match=r"the result of `\*`" if wraps else r"`\+`"):
        checked(program)


def test_the_overflow_check_lets_undefined_results_and_split_shares_pass():
    def program(s):
        x = s.constant([0, -1, 4], Fixed(16, 8))
        again = s.shares(x.to_shares().local, scale=1)
        return s.reveal((mpc.log(x)[0], mpc.sqrt(x)[1], mpc.exp(x[2] * -20), again[2]))

    np.testing.assert_equal(checked(program), (np.nan, np.nan, 0, 1024))


@pytest.mark.parametrize(("value", "scale"), [(0.1, 2**16), (0.7, 2**20), (1 / 3, 10**6)])
def test_shares_equal_the_number_that_they_were_rounded_from(value, scale):
    def program(s, own):
        x = s.shares(own, scale=scale)
        return s.reveal((x == value, x != value, x > value, x < value, x >= value, value >= x))

    assert both(program, value, 0) == (True, False, False, False, True, True)


def test_a_fraction_with_a_large_denominator_compares_exactly():
    def program(s, own):
        x = s.shares(own) / 100_000
        return s.reveal((x == 1 / 3, x >= 1 / 3, x < 1 / 3, x == 0.33333))

    assert both(program, 33_333, 0) == (False, False, True, True)


LIMIT, LIMITS = 2, [2]


class Settings:
    def __init__(self):
        self.limit = 2

    def get(self):
        return self.limit


SETTINGS, NAMESPACE = Settings(), types.SimpleNamespace(limit=2)


def helper(x):
    return x * LIMIT


FUSED, PARTIAL = mpc.fuse(helper), functools.partial(helper)
READERS = {
    "helper": lambda x: helper(x),
    "comprehension": lambda x: [x * LIMIT for _ in "a"],
    "fused helper": lambda x: FUSED(x),
    "partial": lambda x, inner=PARTIAL: inner(x),
    "list": lambda x: x * LIMITS[0],
    "method": lambda x: x * SETTINGS.get(),
    "namespace": lambda x: x * NAMESPACE.limit,
}


@pytest.mark.parametrize("name", READERS)
def test_fuse_notices_whatever_the_function_reads(name, monkeypatch):
    fused = mpc.fuse(READERS[name])

    def program(s):
        return np.sum(s.reveal(fused(s.input(5, UInt(8), owner="bob"))))

    assert both(program, runner=mpc.simulate) == 10
    monkeypatch.setitem(globals(), "LIMIT", 3)
    monkeypatch.setitem(globals(), "LIMITS", [3])
    for each in (SETTINGS, NAMESPACE):
        monkeypatch.setattr(each, "limit", 3)
    assert both(program, runner=mpc.simulate) == 15


@pytest.mark.parametrize(
    "function",
    [
        lambda a, v, w: v / v.size,
        lambda a, v, w: v * len(a) + v.shape[0],
        lambda a, v, w: v * w + a,
        lambda a, v, w: a.astype(v.type) * w,
        lambda a, v, w: a * (w * 100 // 100),
        lambda a, v, w: v * (w / 4),
    ],
)
@pytest.mark.parametrize("weights", [[2, 7], [2, 15]])
def test_fused_is_as_unfused_with_shapes_and_public_arrays(function, weights):
    def program(s):
        a, v = s.input([1, 2], UInt(4), owner="bob"), s.input([3, 9.5], Fixed(16, 4), owner="bob")
        return s.reveal([f(a, v, np.array(weights)) for f in (function, mpc.fuse(function))])

    unfused, fused = both(program, runner=mpc.simulate)
    np.testing.assert_equal(fused, unfused)


def test_a_public_array_of_the_secrets_type_is_still_fused():
    def low(x, w):
        return mpc.where(x > w, x * w, w).astype(UInt(2))

    def gates(function):
        return cost(
            lambda s: function(s.input([1], UInt(16), owner="bob"), np.array([3]))
        ).and_gates

    assert gates(mpc.fuse(low)) < gates(low) / 4


@pytest.mark.parametrize("axis", [0, 1])
def test_the_order_of_bits(axis):
    x = np.array([[1, -1, 1], [-1, 1, -1]])
    order = both(lambda s: s.reveal(mpc.argsort(s.input(x, Int(2), owner="bob") > 0, axis)))
    assert order.tolist() == np.argsort(x > 0, axis, stable=True).tolist()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([2**63 + 1], ">u8"), [2**63 + 1]),
        (pd.DataFrame({"a": [2**60 + 1], "b": [2.0]}), [[2**60 + 1, 2]]),
        (pd.DataFrame({"a": np.array([2**63 + 1], "u8"), "b": [1]}), [[2**63 + 1, 1]]),
        (pl.DataFrame({"a": [2**60 + 1], "b": [2.0]}), [[2**60 + 1, 2]]),
        ([np.array([2**60 + 1]), np.array([2.0])], [[2**60 + 1], [2]]),
    ],
)
def test_wide_integers_come_in_exactly(value, expected):
    assert both(lambda s: s.reveal(s.input(value, UInt(64), owner="bob")).tolist()) == expected


@pytest.mark.parametrize(
    "indices", [([True, True], [1, 1]), (slice(np.array(0), 1), slice(np.array(1), None))]
)
def test_indices_that_only_look_alike_are_a_mismatch(indices):
    with pytest.raises(mpc.MismatchError, match="works on other values"):
        both(lambda s, index: s.reveal(s.input([5, 6], UInt(8), owner="bob")[index]), *indices)


HIDDEN = np.ma.array([1, 2], mask=[0, 1])


@pytest.mark.parametrize("value", [HIDDEN, [HIDDEN, HIDDEN], [1, np.ma.masked]], ids=repr)
@pytest.mark.parametrize(
    "use",
    [
        lambda s, x: s.send({"in": x}),
        lambda s, x: s.exchange(x),
        lambda s, x: s.send_ot(x),
        lambda s, x: s.inputs(x, UInt(8)),
        lambda s, x: s.shares(x),
        lambda s, x: xlnx(s, x, 100),
    ],
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_the_hidden_entries_of_a_masked_array_are_never_used(use, value):
    with pytest.raises(mpc.InputError, match=r"masked array|Each addend"):
        both(lambda s: use(s, value), runner=mpc.simulate)


@pytest.mark.parametrize(
    "use",
    [
        lambda s: (x := s.constant(3, UInt(8192))) * x,
        lambda s: (x := s.constant(3, Int(8192))) % x,
        lambda s: mpc.sqrt(s.constant(3, Fixed(8192, 16))),
        lambda s: mpc.log(s.constant(3, Fixed(8192, 4096))),
        lambda s: mpc.exp(s.constant(3, Fixed(8192, 16))),
    ],
)
def test_too_large_a_circuit_is_refused_before_it_is_built(use, monkeypatch):
    built, gate = [], builder.Builder._gate
    monkeypatch.setattr(builder.Builder, "_gate", lambda *a: built.append(0) or gate(*a))
    with pytest.raises(mpc.InputError, match="One circuit may have"):
        both(use, runner=mpc.simulate)
    assert len(built) < builder.MAX_GATES / 50
