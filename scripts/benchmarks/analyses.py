"""The workloads of `mpc stats`, from each party's frame to the result, on generated people."""

from typing import TYPE_CHECKING, Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.release import Rules
from protocols.schema import Attribute, Schema
from protocols.statistics import Fit, Summary, regress, table

from .job import Job, Setup

if TYPE_CHECKING:
    import polars as pl


def _uniform(random: mpc.Random, *shape: int) -> Array:
    return random.integers(2**40, shape) / 2**40


def _frame(columns: dict[str, Array], rows: slice) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame({name: values[rows] for name, values in columns.items()})


def _linked(me: str, columns: dict[str, Array], schema: Schema, count: int) -> Linked:
    """Alice has the first `count` people, and bob the last."""
    people = len(next(iter(columns.values())))
    rows = slice(count) if me == "alice" else slice(people - count, people)
    ids, slots = np.arange(people).astype(str), mpc.Random(b"slots").permutation(2 * count)
    own = {each.name: columns[each.name] for each in schema.columns if each.holder == me}
    half = dict(zip(ids[rows].tolist(), slots[rows].tolist(), strict=True))
    return Linked(_frame({"id": ids, **own}, rows), AlignedIds("run", 2 * count, {me: half}), "id")


def _number(name: str, holder: str | None) -> Attribute:
    return Attribute(name, Attribute.binned(name, [0]).values, (0,), holder=holder)


def cells(s: mpc.Session, given: Setup) -> Job:
    count, random = given.size(100_000), mpc.Random(b"benchmark")
    people = count + count // 2
    a, b = random.integers(2, people), random.integers(10, people)
    x = np.round(100 * _uniform(random, people), 1)
    attributes = [
        Attribute(name, tuple(map(str, range(values))), holder=holder)
        for name, values, holder in (("a", 2, "alice"), ("b", 10, "bob"))
    ]
    schema = Schema("", (), (*attributes, _number("x", "bob")), linked=True)
    data = _linked(s.me, {"a": a, "b": b, "x": x}, schema, count)

    def check(summary: Summary) -> bool:
        index, values = (10 * a + b)[people - count : count], x[people - count : count]
        return all(
            _is_right(values[index == cell], rows, mean)
            for cell, (rows, mean, _) in enumerate(zip(*summary.figures.values(), strict=True))
        )

    return Job(lambda: table(s, data, schema=schema, by=["a", "b"], mean="x"), check, count)


def _is_right(values: Array, count: Any, mean: Any) -> bool:
    if count is None:
        return len(values) < Rules().min_cell
    if mean is None:
        return abs(count - len(values)) <= 2 and len(values) < Rules().people_for_mean
    error = values.std(ddof=1) / np.sqrt(len(values))
    return abs(count - len(values)) <= 2 and bool(abs(float(mean) - values.mean()) <= error / 2)


def _clear_fit(x: Array, y: Array, is_logistic: bool) -> tuple[Array, Array]:
    x = np.column_stack([np.ones(len(x)), x])
    estimates = np.zeros(x.shape[1])
    for _ in range(15):
        fitted = 1 / (1 + np.exp(-x @ estimates)) if is_logistic else x @ estimates
        spread = ((y - fitted) ** 2).sum() / (len(x) - x.shape[1])
        weights = fitted * (1 - fitted) if is_logistic else np.ones(len(x))
        inverse = np.linalg.inv(x.T * weights @ x)
        estimates += inverse @ x.T @ (y - fitted)
    return estimates, np.sqrt(inverse.diagonal() * (1 if is_logistic else spread))


def regression(
    s: mpc.Session,
    given: Setup,
    rows: int,
    terms: int,
    family: Any,
    is_linked: bool,
) -> Job:
    """Every term is a number, which is the costly kind, and their sizes differ a millionfold."""
    count, random = max(200 * terms, given.size(rows)), mpc.Random(b"benchmark")
    people = count + count // 2 if is_linked else 2 * count
    x, chance = _uniform(random, people, terms - 1), _uniform(random, people)
    y = (x - 0.5).sum(axis=1) - 1 + np.log(chance / (1 - chance))
    y = y if family == "gaussian" else (y > 0).astype(int)
    x = x * np.logspace(-1, 5, terms - 1)
    use = [f"x{i}" for i in range(terms - 1)]
    columns = {**dict(zip(use, x.T, strict=True)), "y": y}
    holders = s.parties if is_linked else (None, None)
    attributes = [_number(name, holders[i % 2]) for i, name in enumerate(columns)]
    if family == "binomial":
        attributes[-1] = Attribute("y", ("0", "1"), holder=attributes[-1].holder)
    schema = Schema("", (), tuple(attributes), linked=is_linked)
    half = slice(s.parties.index(s.me), None, 2)
    data: Any = _linked(s.me, columns, schema, count) if is_linked else _frame(columns, half)

    def check(fit: Fit) -> bool:
        used = slice(people - count, count) if is_linked else slice(None)
        estimates, errors = _clear_fit(x[used], y[used], family == "binomial")
        found = np.array([fit.estimates, fit.std_errors])
        return bool((abs(found - [estimates, errors]) < errors / 100).all())

    return Job(
        lambda: regress(s, data, schema=schema, target="y", use=use, family=family), check, count
    )
