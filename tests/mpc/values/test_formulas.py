"""Linear algebra and NumPy's other composite functions, on every kind of number."""

import numpy as np
import pytest
from numpy import linalg

import mpc
from tests.support import both

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
slow = pytest.mark.slow

CASES = {
    "norm": lambda x, y: [
        linalg.norm(x),
        *(linalg.norm(x, ord, 1) for ord in (None, 0, 1, 3, np.inf, -np.inf)),
        *(linalg.norm(x, ord, keepdims=True) for ord in ("fro", 1, -1, np.inf)),
    ],
    "solve": lambda x, y: [
        linalg.solve(x[:3], y[0]),
        linalg.solve(np.stack([x[:3], y[:3]]), x[:2].T),
        linalg.solve(np.array([[0, 2], [3, 1]]), y[0, :2]),
    ],
    "inv det": lambda x, y: [linalg.inv(x[:3]), linalg.det(np.stack([x[:3], y[1:4]]))],
    "cholesky": lambda x, y: [linalg.cholesky(x.T @ x, upper=each) for each in (False, True)],
    "lstsq": lambda x, y: [*linalg.lstsq(x, y[:, 0]), *linalg.lstsq(x[:2], y[:2])],
    "einsum": lambda x, y: [
        np.einsum("ij,ij->i", x, y),
        np.einsum("ij,kj", x, y),
        np.einsum("ii", x[:3]),
        np.einsum("ii->i", x[:3]),
        np.einsum("...j,j", x, np.arange(3)),
        np.einsum("ij,ik,k->j", x, y, x[0], optimize=True),
        np.einsum("i...,j...->...ji", x, y[:2, :1]),
        np.einsum("ij,->", x, y[0, 0]),
    ],
    "cov": lambda x, y: [np.cov(x.T), np.cov(x, y, False, ddof=0), np.cov(x[0])],
    "corrcoef": lambda x, y: [np.corrcoef(x[:, 0], y[:, 0]), np.corrcoef(x, rowvar=False)],
    "average": lambda x, y: [
        np.average(x, 0),
        np.average(x, weights=abs(y) + 1),
        *np.average(x, 0, [1, 2, 3, 4, 5], True),
        np.average(np.arange(3), weights=abs(y[0]) + 1),
    ],
    "histogram": lambda x, y: [
        *np.histogram(x, 4),
        *np.histogram(x, [-np.inf, -2, 0, 3]),
        *np.histogram(x, 3, (-3, 6), weights=y),
        *np.histogram(x, 2, (-4, 4), density=True),
        *np.histogram(x[0, :1], 2),
    ],
    "interp": lambda x, y: [
        np.interp(x, [-5, 0, 1, 4], [1, 0.5, 7, -2]),
        np.interp(x, [-5, 0, 4], y[0], left=9, right=y[1, 1]),
        np.interp([0.5, 99], np.cumsum(abs(x[0]) + 1) - 3, [1, 2, 4]),
    ],
    "polyval": lambda x, y: [np.polyval([2, 0, -1], x), np.polyval(y[0], 0.5), np.polyval([3], x)],
    "convolve": lambda x, y: [
        *(np.convolve(x[0, :2], y[:, 0], mode) for mode in ("full", "same", "valid")),
        np.convolve(x[:, 0], np.ones(3) / 4, "same"),
    ],
    "isclose": lambda x, y: [np.isclose(x, y, atol=2.5), np.allclose(x, x + 1e-9)],
    "where": lambda x, y: [
        x.sum(0, where=y > 0),
        np.sum(np.ones((5, 3)), where=y > 0),
        np.mean(x, where=y > 0),
        x.mean(1, where=np.array([True, False, True]), keepdims=True),
        np.var(x, where=y > 0, ddof=1),
        x.std(where=y > 0),
        x[0].prod(where=y[0] > 0),
        x.max(1, where=y > 0, initial=-50),
        np.min(x, initial=-99),
        np.any(x > 5, 0, where=y > 0),
        (x > -3).all(0, where=y > 0),
        np.nanmean(x, 0) + np.nansum(x) + np.nanvar(x) + np.nanstd(x),
    ],
    "picking": lambda x, y: [
        x[np.arange(5), y.argmax(1)],
        x[y.argmin(0), [0, 1, 2]],
        np.stack([x, y], -1)[np.arange(5)[:, None], np.argsort(y[:2, :2] * 0, 1)[0]],
    ],
    "real": lambda x, y: [
        *(each(x) for each in (np.sin, np.cos, np.tan, np.expm1, np.exp2)),
        *(each(abs(x) + 1) for each in (np.log2, np.log10, np.log1p, np.reciprocal, np.frexp)),
        *(each(x, abs(y) + 1) for each in (np.hypot, np.logaddexp, np.fmod, np.copysign)),
        np.float_power(abs(x), 0.3),
        abs(x) ** 1.5,
        np.ldexp(x, 3),
    ],
}
KINDS = {
    "float": (lambda s, x: s.input(x, owner="bob"), 8, 1e-12),
    "float32": (lambda s, x: s.input(x, mpc.Float(32), owner="bob"), 8, 1e-4),
    "integer": (lambda s, x: s.input(x.astype(int), owner="bob"), 1, 1e-12),
    "fixed": (lambda s, x: s.input(x, mpc.Fixed(40, 20), owner="bob"), 8, 1e-4),
    "shares": (lambda s, x: s.shares(x * (s.me == "bob"), scale=2**16, bits=24), 8, 1e-3),
}
"""How to hide values, their denominator, and the error that is allowed."""


def flat(results):
    return [part for each in results for part in (each if isinstance(each, tuple) else [each])]


def run(function, *values, hide=KINDS["float"][0]):
    def program(s):
        results = flat(function(*(hide(s, np.asarray(each, float)) for each in values)))
        return [s.reveal(e) if isinstance(e, mpc.Secret | mpc.Shares) else e for e in results]

    return both(program, runner=mpc.simulate)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(name, kind, marks=[slow] * (kind != "float32" or name in ("real", "lstsq")))
        for name in CASES
        for kind in KINDS
    ],
)
def test_against_numpy(name, kind):
    hide, unit, error = KINDS[kind]
    x, y = np.random.default_rng(1).integers(-8 * unit, 8 * unit, (2, 5, 3)) / unit
    results = zip(run(CASES[name], x, y, hide=hide), flat(CASES[name](x, y)), strict=True)
    for number, (got, wanted) in enumerate(results):
        assert np.shape(got) == np.shape(wanted), number
        np.testing.assert_allclose(got, wanted, error, error, err_msg=f"result {number}")


@slow
def test_a_matrix_that_numpy_refuses_gives_nan():
    def function(a, b):
        return [linalg.solve(a, b), linalg.inv(a), linalg.cholesky(a), linalg.det(a)]

    *results, determinant = run(function, [[1, 2, 0], [2, 4, 0], [3, 6, 1]], [1, 2, 3])
    assert all(np.isnan(each).all() for each in results) and determinant == 0


@slow
def test_a_tiny_pivot_is_passed_over():
    [x] = run(lambda a: [linalg.solve(a, [1, 2])], [[1e-20, 1], [1, 1]])
    assert x.tolist() == [1, 1]


@slow
@pytest.mark.parametrize("design", ["dummies", "polynomial", "scales"])
def test_least_squares_on_hard_designs(design):
    rng = np.random.default_rng(0)
    t = np.arange(12)
    a = {
        "dummies": np.column_stack([np.ones(12), t % 2, 1 - t % 2, t, np.zeros(12)]),
        "polynomial": np.vander(t + 20.0, 5),
        "scales": rng.normal(1, 1, (12, 8)) * 10.0 ** np.arange(-3, 5),
    }[design]
    b = rng.normal(size=12)
    x, _, rank, singular = run(linalg.lstsq, a, b)
    wanted = linalg.lstsq(a, b)
    assert rank == wanted[2]
    np.testing.assert_allclose(x, wanted[0], 1e-6, 1e-12)
    np.testing.assert_allclose(singular, wanted[3], 1e-6, 1e-12)


@pytest.mark.parametrize(
    ("message", "function"),
    [
        ("square matrices", linalg.inv),
        ("do not fit a system", lambda x: linalg.solve(x[:, :2], x[0])),
        ("do not fit np.linalg.lstsq", lambda x: linalg.lstsq(x, x[0])),
        ("`ord`", lambda x: linalg.norm(x, 2)),
        ("For np.einsum", lambda x: np.einsum("ij,jk", x, x)),
        ("number of bins would give", lambda x: np.histogram(x, "auto")),
        ("needs initial=", lambda x: x.max(where=x > 0)),
        ("only reductions take where=", lambda x: np.add(x, 1, where=x > 0)),
        ("more than 1 observations", lambda x: np.cov(x[:, :1])),
    ],
)
def test_what_cannot_work_says_why(message, function):
    with pytest.raises(mpc.InputError, match=message):
        run(function, np.ones((2, 3)))
