"""A model's prediction for each of one holder's people, as a band, from both holders' columns.

Gives:  each holder its columns and its half of the alignment. The model and the cuts are public.
Gets:   one holder a band for each of its own people. The other gets nothing.
Learns: those bands. Someone without a link is scored with missing values, and looks like any other.
        But a band depends on the other's values, so it can tell of them, and of the link.
Costs:  an OT for each slot and leaf, and a comparison for each person and cut.
"""

import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

import mpc
from protocols.schema import Schema, declarations
from protocols.schema.column import HOLDERS
from protocols.scoring import inputs, scores
from protocols.tables.text import listing, number_text
from protocols.trees import BoostedTrees, Tree
from protocols.trees.inputs import MASKED

MAX_CUTS = 9
"""More bands come close to the score, from which a holder can solve for the other's values."""

_LEAST_CHANCE = 1e-4


def _checked(*, model: Any, schema: Schema | None, to: str, cuts: Any) -> dict[str, Any]:
    schema = inputs.held_schema(model, schema, needs_target=False)
    if to not in HOLDERS:
        raise mpc.InputError(f"`to=` is alice or bob, not {to!r}.")
    is_listed = isinstance(cuts, list | tuple | np.ndarray)
    if not is_listed or not all(isinstance(each, numbers.Real) for each in cuts):
        raise mpc.InputError("`cuts=` is a list of numbers.")
    cuts = tuple(map(float, cuts))
    if len(schema.classes) not in (0, 2):
        if cuts:
            raise mpc.InputError(
                f"The model has {len(schema.classes)} classes, so a band is the likeliest class. "
                "Leave out `cuts=`."
            )
        return {"schema": schema, "cuts": cuts}
    is_rising = all(a < b for a, b in itertools.pairwise([-math.inf, *cuts, math.inf]))
    if not (1 <= len(cuts) <= MAX_CUTS and is_rising):
        raise mpc.InputError(
            f"`cuts=` takes 1 to {MAX_CUTS} numbers in rising order: where each new band begins."
        )
    if schema.classes and not _LEAST_CHANCE <= cuts[0] <= cuts[-1] <= 1 - _LEAST_CHANCE:
        raise mpc.InputError(
            f"`cuts=` are probabilities of {schema.target} = {schema.classes[1]}, from "
            f"{_LEAST_CHANCE:g} to {1 - _LEAST_CHANCE:g}."
        )
    return {"schema": schema, "cuts": cuts}


def _read(source: Any, me: str, *, model: Any, schema: Schema, **_: Any) -> inputs.Holding:
    return inputs.read_holding(source, me, model, schema, needs_target=False)


def _names(schema: Schema, cuts: Sequence[float]) -> list[str]:
    if not cuts:
        return list(schema.classes)
    texts = list(map(number_text, cuts))
    between = (f"{low} to below {high}" for low, high in itertools.pairwise(texts))
    return [f"below {texts[0]}", *between, f"{texts[-1]} or more"]


def _declaration(*, model: Any, schema: Schema, to: str, cuts: Sequence[float]) -> mpc.Declaration:
    [other] = {*HOLDERS} - {to}
    used = inputs.used_columns(model, schema, needs_target=False)
    theirs = listing([each.header for each in used if each.holder == other], most=30)
    what = f"predicted {schema.target}"
    if len(schema.classes) == 2:
        what = f"probability of {schema.target} = {schema.classes[1]}"
    band = f"For EACH of its own people, the {what}, as one of: {'; '.join(_names(schema, cuts))}."
    risks = [
        f"{{{to}}} LEARNS ABOUT SINGLE PEOPLE. It can work out the band that each of its people "
        f"would have without a link. Anyone with another band IS IN {{{other}}}'S TABLE.",
        f"It can also try the model on all values of {{{other}}}'s columns {theirs}, and rule out "
        "those that give another band. Where few are left, it learns that person's values.",
        "No minimum of people and no rounding guards a band. Fewer cuts disclose less.",
        "Each further run, with other cuts, another model or changed values of the same person, "
        "narrows this down. A party that changes its values on purpose can read the other's, so "
        "agree on the number of runs.",
    ]
    return mpc.Declaration(
        f"Give {{{to}}} a model's prediction for each of its people, as a band. Anyone whom "
        f"{{{other}}} does not have is scored with missing values. {{{other}}} gets no result.",
        [
            mpc.Learns(to, band, by="reveal in bands"),
            mpc.Learns(HOLDERS, "The model and the cuts, which both hold beforehand.", by="shape"),
            declarations.SAME_LINKAGE,
            declarations.SIZES,
            MASKED,
        ],
        uses=declarations.columns_used(used),
        hidden=[
            "Any score or probability, and anything of the people who are only in "
            f"{{{other}}}'s table."
        ],
        risks=risks if theirs else [],
    )


@mpc.protocol(
    "alice", "bob", name="model.predict", declares=_declaration, prepares=_read, converts=_checked
)
def predict(
    s: mpc.Session,
    data: Any,
    *,
    model: Tree | BoostedTrees,
    to: Literal["alice", "bob"],
    cuts: Sequence[float] = (),
    schema: Schema | None = None,
) -> pl.DataFrame | None:
    """Give one holder a band for each row of its table, and the other None.

    Args:
        data: This holder's `Linked` table.
        model: A tree, or boosted trees.
        to: The holder who gets the bands.
        cuts: Where each band after the first begins: probabilities of the second class, or values
            of a number. With more than two classes there are none, and a band is a class.
        schema: For linked data, to say who holds each column, if not as in the model's training.

    Returns:
        The columns `id`, `band`, which counts from 1, and `prediction`, which names the band.

    Example:
        public = {"model": load_model("model.json"), "to": "alice", "cuts": [0.1, 0.3]}
        mpc.run_local(predict, alice=ours, bob=theirs, public=public)["alice"]["band"]
    """
    assert schema
    people, attributes = inputs.people_of(s, data, to)
    found = scores.of_trees(model, people, attributes)
    with s.section("bands"):
        # A row of padding has the slot of someone who is only in the other's table.
        opened = s.reveal(mpc.where(people.counts(), _band(found, cuts), 0), to=to)
    if s.me != to:
        return None
    bands = np.asarray(opened, np.int64)[np.argsort(np.argsort(data.rows.slots))]
    names = pl.Series(_names(schema, cuts)).gather(bands)
    ids = pl.Series(data.ids, dtype=pl.String)
    return pl.DataFrame({"id": ids, "band": bands + 1, "prediction": names})


def _band(found: scores.Scores, cuts: Sequence[float]) -> Any:
    if found.value is None:
        assert found.label
        return found.label.data
    assert found.value.exact
    bound = found.value.exact.bound
    if found.label:
        steps = scores.steps_of(cuts)
    else:
        steps = np.ceil((np.array(cuts) - found.center) / found.scale - 1e-9)
    below = (steps - 1).clip(-bound - 1, bound).astype(np.int64)
    return (found.value.data[:, None] > below).sum(axis=1)
