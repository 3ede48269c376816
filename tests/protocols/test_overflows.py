"""Trees and their building blocks under the overflow check, against their clear versions.

The sizes lie on both sides of each switch of ring or method, with the counts at their bound.
"""

import itertools
import random

import numpy as np
import pytest

import mpc
from protocols import id3
from protocols.argmin import argmin
from protocols.id3.counts import PooledCounts
from protocols.release import People
from protocols.schema import Attribute, Schema
from protocols.trees import boost
from protocols.trees.boost import training
from protocols.trees.boost.histograms import PooledHistograms
from protocols.xlnx import xlnx
from tests.protocols.coded import Coded
from tests.protocols.id3.reference import as_lists, clear_id3
from tests.protocols.id3.samples import by_columns
from tests.protocols.trees.boost import reference
from tests.protocols.trees.boost.samples import divided, part, sample
from tests.support import as_protocol

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def enough_people(monkeypatch):
    """The rows that `multiply` adds are not there to be counted."""
    for module in (id3.training, training):
        monkeypatch.setattr(module, "pooled_people", lambda *_: People("pooled", None))


def checked(protocol, inputs, network="lan", **public):
    options = {"overflow": True, "network": network}
    return mpc.simulate(protocol, **inputs, public=public, options=options)["bob"]


def skewed(classes, count):
    """Rows in which the first attribute says much about the class, and the second a little."""
    rng = np.random.default_rng(classes)
    codes = (rng.random((2, count)) < [[0.3], [0.5]]).astype(np.uint8)
    labels = np.where(rng.random(count) < 0.7, codes[0], rng.integers(classes, size=count))
    labels = np.where(rng.random(count) < 0.2, codes[1], labels).astype(np.uint8)
    attributes = (Attribute("a", ("u", "v")), Attribute("b", ("u", "v")))
    return Coded(codes, labels, Schema("y", tuple("pqrst"[:classes]), attributes))


def multiply(monkeypatch, owner, method, copies):
    """Each row counts as `copies` equal ones, so that 2²⁶ of them need not be made."""
    counted = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: counted(*given) * copies)


@pytest.mark.parametrize(
    ("max_rows", "classes", "network", "options"),
    [
        (64, 2, "lan", {"probabilities": True}),
        (2**16 - 64, 3, "wan", {"probabilities": True, "delta": 1e-8}),  # x·ln x has one table
        (2**16, 5, "lan", {}),
        (2**26, 5, "lan", {"probabilities": True, "delta": 1e-8}),
        (2**26, 2, "wan", {"probabilities": True, "max_depth": 1}),
        pytest.param(64, 3, "wan", {"xlnx": "taylor", "probabilities": True}, marks=slow),
        pytest.param(2**26, 2, "lan", {"xlnx": "taylor", "delta": 1e-15}, marks=slow),
    ],
)
def test_pooled_id3(max_rows, classes, network, options, monkeypatch):
    rows, copies = skewed(classes, 128), max_rows // 64
    multiply(monkeypatch, PooledCounts, "class_counts", copies)
    multiply(monkeypatch, PooledCounts, "value_counts", copies)
    public = {"schema": rows.schema, "max_rows": max_rows, "min_rows": 20 * copies, **options}
    tree = checked(id3.train, divided(rows, 64), network, **public)
    shares = options.get("probabilities", False)
    depth = options.get("max_depth")
    assert tree.root == clear_id3(as_lists(rows), rows.schema, depth, 20, shares, copies)


@pytest.mark.parametrize(
    ("count", "classes", "network", "options"),
    [
        (400, 2, "lan", {}),
        pytest.param(400, 3, "wan", {"xlnx": "taylor"}, marks=slow),
        pytest.param(10_000, 2, "wan", {}, marks=slow),
        pytest.param(2**15 - 1, 3, "lan", {}, marks=slow),  # the last size with 16-bit counts
        pytest.param(2**15, 2, "lan", {}, marks=slow),
    ],
)
def test_linked_id3_with_probabilities(count, classes, network, options):
    rows = skewed(classes, count)
    schema, inputs = by_columns(rows, ["alice", "bob", "bob"], random.Random(0))
    public = {"schema": schema, "probabilities": True, "min_rows": 50, **options}
    tree = checked(id3.train, inputs, network, **public)
    assert tree.root == clear_id3(as_lists(rows), rows.schema, None, 50, True)


@pytest.mark.parametrize(
    ("classes", "max_rows", "network", "rate"),
    [
        (2, 64, "lan", 1.0),
        (0, 2**26, "wan", 0.2),
        *(
            pytest.param(*case, marks=slow)
            for case in [(3, 64, "wan", 0.01), (0, 64, "lan", 1.0), (2, 2**20, "wan", 0.2)]
        ),
        pytest.param(3, 2**26, "lan", 1.0, marks=slow),
    ],
)
def test_boosting(classes, max_rows, network, rate, monkeypatch):
    rows, copies = sample(classes, 128), max_rows // 64
    if not classes:  # every gradient at its bound
        rows = Coded(
            rows.codes,
            rows.classes,
            rows.schema,
            np.where(rows.codes[3] | (rows.codes[1] > 0), 1e6, -1e6),
        )
    multiply(monkeypatch, PooledHistograms, "_count", copies)
    options = {"trees": 2, "max_depth": 1, "learning_rate": rate}
    public = {"schema": rows.schema, "max_rows": max_rows, "min_rows": 8 * copies, **options}
    model = checked(boost.train, divided(rows, 64), network, **public)
    assert model == reference.train(rows, min_rows=8, copies=copies, **options)


@slow
@pytest.mark.parametrize("classes", [2, 0])
def test_boosting_with_empty_nodes(classes):
    rows = part(sample(classes), slice(50))
    options = {"trees": 2, "max_depth": 2, "min_rows": 20}
    model = checked(boost.train, divided(rows, 25), schema=rows.schema, **options)
    assert model == reference.train(rows, **options)


@pytest.mark.parametrize(
    ("method", "bound", "error"),
    [
        *itertools.product(["fast"], [2, 2**17 - 1, 2**17, 2**21, 2**27], [7.5e-10, 0.1]),
        *(pytest.param("taylor", bound, 1e-7, marks=slow) for bound in [2, 255, 256, 2**27]),
    ],
)
def test_xlnx(method, bound, error):
    powers = [2**i + step for i in range(1, bound.bit_length(), 3) for step in (-1, 0)]
    x = np.array([0, 1, bound - 1, bound, *powers])

    def program(s, own):
        return s.reveal(xlnx(s, s.shares(own), bound, method=method, error=error))

    found = checked(as_protocol(program), {"alice": x // 2, "bob": x - x // 2})
    assert (abs(found.astype(float) - x * np.log(np.maximum(x, 1))) <= error * x).all()


@pytest.mark.parametrize("network", ["lan", "wan"])
@pytest.mark.parametrize("count", [2**10, 2**10 + 1])  # on wan, the last size on secret arrays
@pytest.mark.parametrize(("bits", "modulus"), [(8, 2**64), (63, 2**64), (64, 2**64), (16, 2**16)])
def test_argmin(network, count, bits, modulus):
    edge = 2 ** (bits - 1)
    values = np.random.default_rng(count).integers(-edge + 9, edge, count)
    values[[0, 500, 600, 700]] = edge - 1, -edge + 3, -edge + 2, -edge

    def program(s, own):
        shared = s.shares(own, modulus=modulus, bits=bits)
        return [s.reveal(argmin(s, shared, tolerance=each)) for each in (0, 2, 3)]

    found = checked(as_protocol(program), {"alice": values, "bob": values * 0}, network)
    assert found == [700, 600, 500]
