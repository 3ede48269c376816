"""NumPy's functions give on secret arrays and shares what they give on clear arrays."""

import re
import zlib

import numpy as np
import pandas as pd
import pytest

import mpc
from mpc import Bit, Fixed, Float, Int, UInt
from tests.mpc.values.numpy_cases import (
    EXACT,
    FORMULAS,
    WRAPPING,
    Draw,
    numpy_function,
    numpy_names,
)
from tests.support import ROOT, both

BITWISE = {name for name in EXACT if "bitwise" in name} | {"invert", "left_shift", "right_shift"}

KINDS = {
    "int": (Int(5), Int(16), None, set()),
    "float": (Float(64), Float(64), None, BITWISE),
    "unsigned": (UInt(4), None, None, set()),
    "bit": (Bit, None, None, set()),
    "fixed": (Fixed(8, 3), Fixed(32, 16), None, BITWISE),
    "fraction": (Fixed(4, 4), None, None, set(EXACT) - {"floor", "ceil", "rint", "trunc", "var"}),
    "shares": (Int(5), Int(16), 1, set()),
    "fixed shares": (Int(22), Int(24), 2**16, set()),
    "cents": (Int(11), Int(16), 100, set()),
}
"""The types for exact and for wrapping cases, the scale of shares, and the names left out."""


def draw_values(rng, type_, scale, is_small):
    """With the ends of the range, zeros and ties."""
    type_ = Fixed(8, 3) if isinstance(type_, Float) else type_
    unit = scale or 1 << type_.fraction
    low, high = (-4 * unit, 4 * unit) if is_small else (type_.lowest, type_.highest)
    shape = (2, *rng.integers(2, 5, 3))
    special = rng.choice([low, high, 0, min(high, unit // 2)], shape)
    raw = np.where(rng.random(shape) < 0.4, special, rng.integers(low, high + 1, shape))
    return raw / unit if unit > 1 else raw.astype(bool if type_ == Bit else int)


def opened(s, result):
    if isinstance(result, list | tuple):
        return [opened(s, each) for each in result]
    return s.reveal(result) if isinstance(result, mpc.Secret | mpc.Shares) else result


def allowed_error(name, type_, scale):
    """Beyond 2^-16: what docs/arrays.md and the rules of the operators allow."""
    if name in ("mean", "round", "around") and type_.fraction:
        return 2.0**-type_.fraction
    if name == "exp" and scale:
        return np.exp(4) * 2**-16  # a step of the precision, as a part of the greatest result
    if name in ("prod", "cumprod", "multiply.reduce", "multiply.accumulate") and scale == 2**16:
        return 2 * 32 * 2**-16  # a rounded product, times a third factor below 32
    return 2**-14 if name in ("power", "remainder", "divmod") else 0


def assert_close(got, wanted, error, name):
    if isinstance(wanted, list | tuple):
        for pair in zip(got, wanted, strict=True):
            assert_close(*pair, error, name)
        return
    assert np.shape(got) == np.shape(wanted), name
    np.testing.assert_allclose(np.asarray(got, float), wanted, 1e-12, error + 2**-16, err_msg=name)


def check_table(kind, seed, part=slice(None), **how):
    exact_type, wrapping_type, scale, left_out = KINDS[kind]
    names = numpy_names("shares" if scale else "secret") - left_out - FORMULAS
    names = sorted(name for name in names if wrapping_type or name in EXACT)[part]

    def run(name, hide):
        r = Draw([seed, zlib.crc32(name.encode())])
        type_ = exact_type if name in EXACT else wrapping_type
        x, y = hide(draw_values(r.rng, type_, scale, name in WRAPPING), type_)
        return (EXACT | WRAPPING)[name](numpy_function(name), x, y, r)

    def program(s):
        def hide(values, type_):
            if scale:
                return s.shares(values * (s.me == "bob"), scale=scale, bits=type_.bits)
            return s.input(values, type_, owner="bob", shape=values.shape)

        return {name: opened(s, run(name, hide)) for name in names}

    for name, got in both(program, **how).items():
        wanted = run(name, lambda values, _: values)
        assert_close(got, wanted, allowed_error(name, exact_type, scale), name)


@pytest.mark.parametrize(("kind", "part"), [("int", slice(None)), ("cents", slice(0, None, 2))])
@pytest.mark.slow
def test_the_table_on_the_engine(kind, part):
    check_table(kind, 100, part)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_the_table_with_the_overflow_check(kind, seed):
    check_table(kind, seed, runner=mpc.simulate, options={"overflow": True})


def test_the_docs_list_the_table_and_each_entry_has_a_case():
    page = (ROOT / "docs/arrays.md").read_text("utf-8")
    rows = re.findall(r"^\| (.*?) \| (`.*) \|$", page.split("\n## ")[1], re.M)
    listed = {group: set(re.findall("`(.*?)`", names)) - {"expit"} for group, names in rows}
    for kind in ("secret", "shares"):
        plain = {name for name in numpy_names(kind) if not name.endswith(("reduce", "accumulate"))}
        assert plain | numpy_names("to float") == set().union(*listed.values())
        listed.pop("On secret arrays only", None)
    assert numpy_names("secret") == {*EXACT, *WRAPPING, *FORMULAS}


def test_the_methods():
    clear = np.array([[3, -1, 4], [1, -5, 2]])

    def methods(x):
        moved = [x.flatten(), x.copy(), x[:1].squeeze(), x.swapaxes(0, 1), x.mT, x.repeat(2, 1)]
        picked = [x.take([2, 0], 1), x.diagonal(1), x.clip(0, None), x.clip(max=2), x.round(-1)]
        summed = [x.trace(), x.dot(x.T), x.prod(1), x.cumprod(0), x.var(0, ddof=1), x.std()]
        return [*moved, *picked, *summed, x.argsort(), x.any(0), x.all(), divmod(x, 2)]

    def program(s):
        x = s.constant(clear, Int(4))
        return opened(s, [methods(x), methods(x.to_shares())])

    assert_close(both(program, runner=mpc.simulate), [methods(clear)] * 2, 0, "methods")


@pytest.mark.parametrize("shares", [False, True])
def test_statistics_of_huge_values_lose_nothing(shares):
    """Floats would lose the differences, and a ring of 64 bits the squares."""
    values = [2**62 + 1, 2**62 + 2, 2**62 + 4, 2**62 + 9]

    def program(s):
        x = s.constant([values, [2**62, -(2**62)] * 2], Int(64))
        x = x.to_shares() if shares else x
        return opened(s, [np.var(x, 1), np.std(x, 1), np.median(x[0] - 2**62)])

    got = both(program, runner=mpc.simulate, options={"overflow": True})
    assert_close(got, [np.array([9.5, 2.0**124]), np.array([9.5**0.5, 2.0**62]), 3], 0, "huge")


def test_a_long_product_wraps_as_in_numpy_and_the_check_says_so():
    def program(s):
        return s.reveal(np.prod(s.constant([127] * 12, Int(8))))

    assert both(program, runner=mpc.simulate) == np.prod([127] * 12) != 127**12
    with pytest.raises(mpc.InputError, match=r"`product` overflows Int.64"):
        both(program, runner=mpc.simulate, options={"overflow": True})


@pytest.mark.parametrize("shares", [False, True])
def test_empty_arrays_and_scalars(shares):
    def functions(x):
        empty = [np.prod(x[:0]), np.cumprod(x[:0]), np.all(x[:0]), np.dot(x[:0], x[:0])]
        empty += [np.diff(x[:1]), np.isin(x, []), np.var(x[:0, None] * [1, 1], 1)]
        empty += [np.median(x[:0, None] * [1, 1], 1), np.quantile(x, []), np.tile(x, 0)]
        return empty + [f(x[0]) for f in (np.prod, np.cumsum, np.var, np.median, np.sign, np.flip)]

    def program(s):
        x = s.constant([3, 1], Int(4))
        return opened(s, functions(x.to_shares() if shares else x))

    assert_close(both(program, runner=mpc.simulate), functions(np.array([3, 1])), 0, "empty")


def test_ufuncs_fuse_and_public_operands_may_come_first():
    def function(x, y):
        return np.where(np.logical_and(x, y > 1), np.square(np.floor(x)), np.clip(y, 0, None))

    def program(s, own):
        x, y = s.inputs(own, Fixed(8, 2))
        firsts = [np.float64(2) * x, np.array([1, 2]) - x, pd.Series([1, 2]) + x]
        return opened(s, [mpc.fuse(function)(x, y), *firsts])

    x, y = np.array([-2.5, 1]), np.array([2, -3])
    assert_close(
        both(program, x, y), [function(x, y), 2 * x, [1, 2] - x, x + np.array([1, 2])], 0, ""
    )


def add_in_place(x):
    total = np.zeros(3)
    total += x


REFUSED = {
    r"mask cannot pick.*np.where\(mask, x, 0\)": lambda x: x[x > 0],
    "mask cannot pick": lambda x: np.compress(x > 0, x),
    "np.nonzero cannot work.*np.count_nonzero": lambda x: x.nonzero(),
    "np.where needs both": lambda x: np.where(x > 0),
    "np.intersect1d cannot work.*np.isin": lambda x: np.intersect1d([1], x),
    r"Write x = x.at\[i\].set\(v\) for": lambda x: x.__setitem__(0, 1),
    r"np.add.at cannot work.*x.at\[i\].add": lambda x: np.add.at(x, [0], 1),
    r"x = np.sort\(x\)": lambda x: x.sort(),
    r"total = total \+ x": add_in_place,
    "join a list with np.stack": lambda x: np.sum([x, x]),
    "mpc.lookup": lambda x: np.arange(9)[x],
    "Reveal it first": lambda x: x.tolist(),
    "np.arctan does not work.*docs/arrays.md": np.arctan,
    "np.linalg.eig does not work": np.linalg.eig,
    "np.subtract.reduce does not work": np.subtract.reduce,
    "no dtype=": lambda x: np.sum(x, dtype=float),
    "takes only.*'initial'": lambda x: np.sum(x, initial=0),
    "takes only.*positional": lambda x: np.var(x, 0, float),
    "Shares have no `invert`": lambda x: np.invert(x.to_shares()),
    "must be public here": lambda x: np.repeat(x, x),
    "`q` must be public": lambda x: np.quantile(x, x[0]),
    "`q` goes from 0 to 100": lambda x: np.percentile(x, 101),
    "no median": lambda x: np.median(x[:0]),
    "ddof=3 needs more than 3": lambda x: np.std(x, ddof=3),
    "do not fit a matrix product": lambda x: np.dot(x, x[:2]),
    "equal division": lambda x: np.split(x, 2),
    "has the modes": lambda x: np.pad(x, 1, "mean"),
    "bins that rise": lambda x: np.digitize(x, [2, 1]),
    "masked array": lambda x: np.ma.array([1, 2, 3], mask=[0, 1, 0]) + x,
    "out of bounds": lambda x: x.at[3].set(1),
    r"shape \(3,\) do not fit": lambda x: x.at[x[0]].set(x),
    "all its places get the same value": lambda x: x.at[x > 0].set(x),
    "one place of each row": lambda x: x[None].at[[0], x].set(1),
    "all indices at once": lambda x: x.at[0][0],
    "too many indices": lambda x: x.at[x, x].add(1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_work_says_why(message):
    with pytest.raises(mpc.InputError, match=message):
        both(lambda s: REFUSED[message](s.constant([1, 2, 3], Int(8))), runner=mpc.simulate)


def test_parties_that_move_elements_differently_are_stopped():
    def program(s, shift):
        return s.reveal(np.roll(s.shares([1, 2, 3]), shift))

    with pytest.raises(mpc.MismatchError):
        both(program, 1, 2, runner=mpc.simulate)
