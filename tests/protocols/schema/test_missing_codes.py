import numpy as np
import pytest

from protocols.schema.missing_codes import suspected_codes

ORDINARY = {
    "children": lambda rng, n: rng.poisson(1.6, n),
    "visits": lambda rng, n: rng.negative_binomial(1, 0.3, n),
    "age": lambda rng, n: rng.integers(18, 100, n),
    "old age": lambda rng, n: rng.normal(68, 10, n).round(),
    "cost": lambda rng, n: rng.lognormal(4, 1.5, n).round(),
    "stay": lambda rng, n: rng.lognormal(1, 0.9, n).round(),
    "change": lambda rng, n: rng.normal(0, 3, n).round(),
    "scale": lambda rng, n: rng.integers(-3, 4, n),
    "score": lambda rng, n: rng.integers(0, 10, n),
    "saturation": lambda rng, n: 99 - rng.poisson(2, n),
    "measure": lambda rng, n: rng.normal(6, 1, n).round(1),
}


def suspected(values):
    return suspected_codes(*np.unique(np.asarray(values, float), return_counts=True)).tolist()


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_columns_pass(kind):
    rng = np.random.default_rng(0)
    samples = [ORDINARY[kind](rng, n) for n in (20, 50, 200, 1000, 5000) for _ in range(60)]
    assert [codes for codes in map(suspected, samples) if codes] == []


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3] * 30, [9]),
        ([1, 2, 3, 4, 5] * 30, [8, 9] * 3),
        (list(range(1, 8)) * 30, [9] * 10),
        (range(18, 91), [999]),
        (range(18, 91), [997, 998, 999]),
        ([*range(18, 66)] * 4, [99] * 3),
        (range(18, 91), [-9, 999]),
        ([1, 2, 3, 4, 5] * 20, [-1, -2, -8]),
        ([0, 1, 2, 3, 4] * 20, [-1] * 5),
        (np.linspace(17, 42, 100), [99.9]),
    ],
)
def test_codes_are_found(values, codes):
    assert suspected([*values, *codes]) == sorted(set(codes))
