"""Made-up rows with every kind of attribute, and each kind of target."""

import numpy as np

from protocols.schema import Attribute, Schema
from tests.protocols.coded import Coded

ATTRIBUTES = (
    Attribute.binned("age", [20, 40, 60], ["?"]),
    Attribute("colour", ("blue", "green", "red", "?")),
    Attribute("stage", ("1", "2", "3", "4")),
    Attribute("smoker", ("no", "yes")),
    Attribute.binned("level", [1], ["n/a"]),
    Attribute("site", ("one",)),
)


def sample(classes, count=300, seed=0):
    """With 0 `classes` the target is a number, with one outlier."""
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(len(a.values), size=count) for a in ATTRIBUTES], np.uint8)
    signal = 1.5 * np.isin(codes[0], [0, 4]) + (codes[1] == 1) - 0.5 * codes[2] * codes[3]
    signal += rng.normal(size=count) / 2
    if not classes:
        numbers = 100 + 30 * signal
        numbers[:1] = 1e9
        schema = Schema("y", (), ATTRIBUTES, center=100, scale=30)
        return Coded(codes, np.zeros(count, np.uint8), schema, numbers)
    labels = np.digitize(signal, np.linspace(-1, 2, classes + 1)[1:-1]).astype(np.uint8)
    return Coded(codes, labels, Schema("y", tuple("abcde"[:classes]), ATTRIBUTES))


def part(rows, which):
    numbers = None if rows.numbers is None else rows.numbers[which]
    return Coded(rows.codes[:, which], rows.classes[which], rows.schema, numbers)


def divided(rows, cut):
    return {"alice": part(rows, slice(cut)), "bob": part(rows, slice(cut, None))}
