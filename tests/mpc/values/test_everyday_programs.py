"""Programs as a new author writes them, on incomes, counts and probabilities."""

import numpy as np
import pytest
from scipy.special import expit

import mpc
from tests.support import both

pytestmark = pytest.mark.slow

rng = np.random.default_rng(0)
N = 24
INCOME = rng.lognormal(10.8, 0.6, N).round(2)
AGE = rng.integers(20, 80, N)
SPENDING = (0.3 * INCOME + 90 * AGE + rng.normal(0, 2000, N)).round(2)
RISK = rng.uniform(0.001, 0.999, N)
ILL = rng.random(N) < RISK
GROUP = np.arange(N) % 3
MONTHS = rng.integers(0, 6, N)
POINTS = rng.normal(0, 300, (N, 2)) + 2000 * (np.arange(N)[:, None] % 2)

PROGRAMS = {}


def program(alice, bob):
    return lambda function: PROGRAMS.setdefault(function.__name__, (function, alice, bob))


def standardised(x):
    return (x - x.mean(0)) / x.std(0)


@program(INCOME[:12], INCOME[12:])
def pooled_variance(a, b):
    x = np.concatenate([a, b])
    return (x**2).mean() - x.mean() ** 2


@program(np.array([1_210, 98_000]), np.array([1_330, 97_500]))
def a_b_test(a, b):
    p = (a[0] + b[0]) / (a[1] + b[1])
    return (b[0] / b[1] - a[0] / a[1]) / np.sqrt(p * (1 - p) * (1 / a[1] + 1 / b[1]))


@program(INCOME[:12], INCOME[12:])
def welch_t(a, b):
    return (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))


@program(np.array([[4100, 960], [3800, 1210]]), np.array([[9000, 2100], [7700, 2500]]))
def chi_squared(a, b):
    seen = a + b
    expected = np.outer(seen.sum(1), seen.sum(0)) / seen.sum()
    return ((seen - expected) ** 2 / expected).sum()


@program(INCOME, SPENDING)
def correlation(x, y):
    dx, dy = x - x.mean(), y - y.mean()
    return np.stack([dx @ dy / np.sqrt((dx @ dx) * (dy @ dy)), np.corrcoef(x, y)[0, 1]])


@program(np.column_stack([INCOME, AGE]), SPENDING)
def ridge_regression(x, y):
    x = np.column_stack([np.ones(len(x)), x])
    return np.linalg.solve(x.T @ x + 0.1 * np.eye(3), x.T @ y)


@program(np.column_stack([INCOME, AGE]), ILL)
def logistic_regression(x, y):
    x, w = standardised(x), np.zeros(2)
    for _ in range(3):
        w = w - 0.5 * x.T @ (expit(x @ w) - y) / len(y)
    return w


@program(POINTS[:12], POINTS[12:])
def k_means(a, b):
    x = np.concatenate([a, b])
    centres = x[:2]
    for _ in range(2):
        nearest = ((x[:, None] - centres) ** 2).sum(2).argmin(1)
        is_in = nearest[:, None] == np.arange(2)
        centres = is_in.T @ x / is_in.sum(0)[:, None]
    return centres


@program(np.column_stack([INCOME, AGE]), SPENDING)
def principal_component(x, y):
    covariance, v = np.cov(np.column_stack([x, y]).T), np.ones(3)
    for _ in range(4):
        v = covariance @ v
        v = v / np.linalg.norm(v)
    return v


@program(INCOME[:12], INCOME[12:])
def gini(a, b):
    x = np.sort(np.concatenate([a, b]))
    return 2 * (np.arange(1, N + 1) * x).sum() / (N * x.sum()) - (N + 1) / N


@program(RISK, ILL)
def log_loss(p, y):
    return -np.mean(y * np.log(p) + (1 - y) * np.log1p(-p))


@program(RISK, ILL)
def area_under_the_curve(p, y):
    pairs = (y[:, None] > 0) & (y == 0)
    return np.sum((p[:, None] > p) & pairs) / np.sum(pairs)


@program(np.column_stack([MONTHS, ILL]), GROUP > 0)
def log_rank(patients, treated):
    at_risk = patients[:, :1] >= np.arange(5)
    events = (patients[:, :1] == np.arange(5)) & (patients[:, 1:] > 0)
    n, d = at_risk.sum(0), events.sum(0)
    n1, d1 = ((each & (treated[:, None] > 0)).sum(0) for each in (at_risk, events))
    variance = d * (n1 / n) * (1 - n1 / n) * (n - d) / (n - 1)
    return (d1 - d * n1 / n).sum() ** 2 / variance.sum()


@program(GROUP, INCOME)
def means_by_group(group, income):
    return np.bincount(group, income, minlength=3) / np.bincount(group, minlength=3)


@program(np.array([120_000, 45_000, 0, 800]), np.array([99_000, 61_000, 0, 15]))
def entropy(a, b):
    p = (a + b) / (a + b).sum()
    return -np.where(p > 0, p * np.log2(np.where(p > 0, p, 1)), 0).sum()


@program(np.array([2.5, -1, 30]), np.array([18, 4.5, -7]))
def softmax(a, b):
    powers = np.exp(a + b)
    return powers / powers.sum()


@program(np.array(350_000.0), np.array(0.0425))
def monthly_payment(loan, rate):
    return loan * (rate / 12) / (1 - (1 + rate / 12) ** -360)


@program(RISK[:8], RISK[8:16])
def naive_bayes(if_ill, if_well):
    ill, well = 1e-4 * np.prod(if_ill), (1 - 1e-4) * np.prod(if_well)
    return 1e6 * ill / (ill + well)


@program(INCOME, AGE)
def tax_by_age(income, age):
    tax = np.interp(income, [0, 12_570, 50_270, 1e6], [0, 0, 7_540, 387_432])
    return np.stack([tax.mean(where=age >= 50), np.average(tax, weights=age), np.median(tax)])


@program(np.column_stack([INCOME, AGE]), np.array([48_000, 41.5]))
def mahalanobis_distance(x, point):
    gap = point - x.mean(0)
    return np.sqrt(np.einsum("i,ij,j", gap, np.linalg.inv(np.cov(x.T)), gap))


@pytest.mark.parametrize("name", PROGRAMS)
def test_with_no_type(name):
    function, alice, bob = PROGRAMS[name]
    got = both(lambda s, own: s.reveal(function(*s.inputs(own))), alice, bob, runner=mpc.simulate)
    np.testing.assert_allclose(got, function(alice, bob), 1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_in_fixed_point(name):
    function, alice, bob = PROGRAMS[name]

    def in_fixed_point(s, own):
        inputs = (x.astype(mpc.Fixed(48, 16)) if x.dtype == float else x for x in s.inputs(own))
        return s.reveal(function(*inputs))

    got = np.array(both(in_fixed_point, alice, bob, runner=mpc.simulate))
    is_right = np.isclose(got, function(alice, bob), 0.01, 1e-3)
    assert (is_right | np.isnan(got)).all(), (got, function(alice, bob))
