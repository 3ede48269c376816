"""Two holders' tables of the same people, and models that were trained on them."""

import functools
import random

import polars as pl

import mpc
from protocols import id3
from protocols.trees import boost
from tests.protocols.id3.samples import by_columns
from tests.protocols.trees.boost.samples import sample

HELD_BY = ["alice", "bob"] * 3 + ["bob"]
"""The attributes alternate, and bob has the target."""


def holders(classes, count=600, seed=1, unlinked=(30, 50)):
    return by_columns(sample(classes, count, seed), HELD_BY, random.Random(seed), unlinked)


@functools.cache
def trained(kind, classes):
    schema, inputs = holders(classes, 500, seed=0)
    train, options = {
        "boost": (boost.train, {"trees": 3, "max_depth": 2, "learning_rate": 1}),
        "id3": (id3.train, {"max_depth": 2, "probabilities": True}),
    }[kind]
    return mpc.simulate(train, **inputs, public={"schema": schema, **options})["alice"]


def joined(inputs, cohort="both"):
    """The rows as one table. A cohort's are in its holder's order."""
    first, second = ("bob", "alice") if cohort == "bob" else ("alice", "bob")
    how = "inner" if cohort == "both" else "left"
    rows = inputs[first].source.join(inputs[second].source, "id", how, maintain_order="left")
    return rows.with_columns(pl.all().fill_null("?"))
