"""Made-up holders' tables with missing values, as frames and as DuckDB joins them."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import mpc
from protocols.alignment import AlignedIds
from protocols.frames import Frame
from protocols.linked import Linked
from protocols.schema import Column, read_rows

COLUMNS = [
    Column(name, type, values=values, holder=holder, real=type == "number")
    for holder, letter in (("alice", "a"), ("bob", "b"))
    for name, type, values in (
        (f"{letter}x", "number", ()),
        (f"{letter}day", "date", ()),
        (f"{letter}kind", "category", ("p", "q", "r") if letter == "a" else ("r", "s", "p")),
        (f"{letter}code", "text", ()),
    )
]


def table(letter, ids, seed):
    """A row for each of `ids`. Few different values make for many ties."""
    random, count = np.random.default_rng(seed), len(ids)
    days = np.datetime64("2020-01-01") + random.integers(-3, 4, count) * 487
    columns = {
        "x": random.choice([-2.5, 0, 0.1, 1, 3, 1e6], count),
        "day": days.astype(str),
        "kind": random.choice([*"pqr"] if letter == "a" else [*"rsp"], count),
        "code": random.choice(["I63.1", "I639", "i63", "E11", "50%"], count),
    }
    frame = pd.DataFrame({f"{letter}{name}": values for name, values in columns.items()})
    is_missing = random.random(frame.shape) < 0.15
    is_missing[0] = False
    return frame.mask(is_missing).assign(id=ids)


def linked(alice, bob):
    """Each holder's input, in which equal ids are linked."""
    people = {"alice": sorted(set(alice.id)), "bob": sorted(set(bob.id))}
    size = sum(map(len, people.values()))
    everyone = sorted({*people["alice"], *people["bob"]})
    slot = dict(zip(everyone, np.random.default_rng(1).permutation(size).tolist(), strict=False))
    aligned = AlignedIds(
        "run", size, {p: {str(i): slot[i] for i in ids} for p, ids in people.items()}
    )
    return {
        name: Linked(rows, aligned.half(name), "id", repeated=not rows.id.is_unique)
        for name, rows in (("alice", alice), ("bob", bob))
    }


def on_frame(work, alice, bob, cohort="both", repeated=(), runner=mpc.simulate):
    """The run of `work(s, frame)`."""

    @mpc.protocol("alice", "bob")
    def protocol(s, own):
        return work(s, Frame.linked(s, read_rows(own, s.me, COLUMNS), COLUMNS, cohort, repeated))

    return runner(protocol, **linked(alice, bob), timeout=60)


def opened(s, frame, expression):
    """The values of those who count, sorted, with None for NULL."""
    [series] = frame.hide(frame.evaluate(expression))
    data, is_null = s.reveal(series.data), series.is_null
    is_null = np.broadcast_to(
        s.reveal(is_null) if isinstance(is_null, mpc.Secret) else is_null, data.shape
    )
    if series.type == "category":
        data = np.array(series.values)[np.where(is_null, 0, data)]
    elif series.exact:
        data = data * series.exact.unit.numerator / series.exact.unit.denominator
    counts = s.reveal(frame.counts())
    return [
        None if null else x for x, null in zip(data[counts].tolist(), is_null[counts], strict=True)
    ]


def database(alice, bob):
    """With the tables `a` and `b`. What is no finite number is NULL, as in a frame."""
    connection = duckdb.connect()
    for letter, rows in (("a", alice), ("b", bob)):
        connection.register("given", rows)
        connection.sql(
            f"CREATE TABLE {letter} AS SELECT * REPLACE ({letter}day::DATE AS {letter}day) "
            "FROM given"
        )
    connection.sql("SET ieee_floating_point_ops = false")
    return connection


def assert_same(found, expected, what, **tolerance):
    """The same values in any order, with dates as days from 1970."""

    def known(values):
        plain = (x.toordinal() - 719_163 if hasattr(x, "toordinal") else x for x in values)
        return sorted(x if isinstance(x, str) else float(x) for x in plain if x is not None)

    assert (len(found), len(known(found))) == (len(expected), len(known(expected))), what
    is_text = any(isinstance(x, str) for x in expected)
    wanted = known(expected) if is_text else pytest.approx(known(expected), **tolerance)
    assert known(found) == wanted, what
