"""Lindell and Pinkas's private ID3, for two parties' pooled rows or linked columns.

Gives:  each party its rows, and for linked data its half of the alignment. The schema and the
        options are public.
Gets:   both the tree of all rows together, or of the linked people, in which each split is within
        `delta` bits of the best.
Learns: the tree, and the rounded number of people behind it. No other count, no score, and no
        reason for a leaf. docs/trees.md says what a tree itself discloses. With
        `probabilities`, it has each node's class shares, from rounded counts.
Costs:  for each split, x·ln x once for each value of each unused attribute, and once more for
        each class of those. A level's nodes go through each step together. For linked data,
        also a few bytes for each slot, split and attribute.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Cohort
from protocols.id3.counts import Counts, PooledCounts
from protocols.id3.declaration import declaration
from protocols.id3.linked import LinkedCounts
from protocols.id3.options import DEFAULT_DELTA, checked_parameters, pooled_min_rows
from protocols.id3.probabilities import percentages
from protocols.id3.scoring import LABEL, best_attributes, leaves
from protocols.release import People, Rules, linked_people, pooled_people
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema.rows import Rows, load_rows
from protocols.schema.schema import Schema
from protocols.trees.inputs import DEFAULT_MAX_ROWS, Examples, for_cohort, too_few_rows
from protocols.trees.nodes import MAX_NODES, Leaf, Node, Split
from protocols.trees.tree import Tree

_CELLS_AT_ONCE = 1 << 20
_LEAF_COUNTS_AT_ONCE = 1 << 16


@dataclass
class _Level:
    """The nodes at one depth, of which only their places in the tree are public."""

    places: list[tuple[dict[str, Node], str]]
    """For each node, its parent's children and its key among them."""
    parents: Array
    """For each node, its parent's index in the arrays below."""
    majority: mpc.Secret
    """By parent, its majority class."""
    unused: Array
    """By parent, the attributes that are left for its children."""
    percentages: Array
    """By parent, its class shares. There are none unless probabilities were asked for."""


def _read(source: Any, me: str, *, schema: Schema, max_rows: int, **_: Any) -> Rows:
    return load_rows(source, schema, me=me, max_rows=max_rows)


@mpc.protocol(
    "alice",
    "bob",
    name="id3.train",
    declares=declaration,
    prepares=_read,
    converts=checked_parameters,
)
def train(
    s: mpc.Session,
    rows: Rows,
    *,
    schema: Schema,
    max_rows: int = DEFAULT_MAX_ROWS,
    max_depth: int | None = None,
    min_rows: int | None = None,
    xlnx: Literal["fast", "taylor"] = "fast",
    delta: float = DEFAULT_DELTA,
    probabilities: bool = False,
    cohort: Cohort = "both",
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> Tree:
    """Train one tree on both parties' rows.

    Args:
        rows: A path, a pandas or polars frame, or what `load_rows` gives. With a schema for linked
            data, a `Linked`.
        schema: The columns, their branches and the classes.
        max_rows: The public bound on each party's rows.
        max_depth: The most splits on the way to a leaf.
        min_rows: The fewest rows that a label may rest on. For linked data it is 50. For pooled
            rows it must be given between sites, and else is 1, or 20 with `probabilities`.
        xlnx: How to compute x·ln x. "taylor" is the paper's way.
        delta: The bits of entropy by which a split may miss the best.
        probabilities: Whether to open each node's class shares too.
        cohort: For linked data: "both" for the people in both tables, or the holder of the class
            for all its own. Those without a link take the branch `?` of the other's columns.
        min_cell: The least count that a share or the number of people may show.
        round_to: Those counts are rounded to a multiple of this.

    Example:
        public = {"schema": Schema.load("schema.toml"), "min_rows": 20}
        tree = mpc.run_local(train, alice="a.csv", bob="b.csv", public=public)["alice"]
    """
    min_rows = min_rows or pooled_min_rows(probabilities, s.is_local)
    data = rows if rows.half is None else Examples.linked(s, rows, schema, cohort)
    return grow(
        s,
        data,
        for_cohort(schema, cohort),
        Rules(min_cell, round_to),
        max_rows=max_rows,
        max_depth=max_depth,
        min_rows=min_rows,
        xlnx=xlnx,
        delta=delta,
        probabilities=probabilities,
    )


def grow(
    s: mpc.Session,
    data: Rows | Examples,
    schema: Schema,
    rules: Rules,
    *,
    max_rows: int,
    max_depth: int | None,
    min_rows: int,
    xlnx: str,
    delta: float,
    probabilities: bool,
) -> Tree:
    """What `train` does with this party's pooled rows, or with the people of a linked frame."""
    counts, people = _start(s, data, schema, max_rows, min_rows, rules)
    attributes, classes = len(schema.attributes), len(schema.classes)
    last = attributes if max_depth is None else min(max_depth, attributes)
    top: dict[str, Node] = {}
    level = _Level(
        places=[(top, "")],
        parents=np.zeros(1, int),
        majority=s.constant([0], LABEL),
        unused=np.ones((1, attributes), bool),
        percentages=np.full((1, classes if probabilities else 0), round(100 / classes)),
    )
    nodes = 1
    for depth in range(last + 1):
        with s.section("leaves"):
            labels, majority, shares = _find_leaves(
                s, counts, level, classes, depth == last, min_rows, rules
            )
        _attach_nodes(level.places, labels, shares, schema)
        splits = np.flatnonzero(labels < 0)
        if not len(splits):
            break
        counts.keep(labels < 0)
        unused = level.unused[level.parents[splits]]
        with s.section("splits"):
            chosen = _choose_splits(s, counts, unused, schema, depth, xlnx, delta)
        nodes += int(counts.widths[chosen].sum())
        if nodes > MAX_NODES:
            raise mpc.InputError(
                f"The tree grows past {MAX_NODES:,} nodes. Limit it with `max_depth=` or "
                "`min_rows=`."
            )
        with s.section("splits"):
            counts.split(chosen)
        unused[np.arange(len(splits)), chosen] = False
        places = _attach_splits([level.places[i] for i in splits], chosen, schema)
        parents = np.arange(len(splits)).repeat(counts.widths[chosen])
        level = _Level(places, parents, majority, unused, shares[splits])
    options = {
        "max_rows": max_rows,
        "max_depth": max_depth,
        "min_rows": min_rows,
        "xlnx": xlnx,
        "delta": delta,
        "probabilities": probabilities,
        **vars(rules),
    }
    return Tree(schema.joined(), top[""], options, people, schema.holders)


def _start(
    s: mpc.Session,
    data: Rows | Examples,
    schema: Schema,
    max_rows: int,
    min_rows: int,
    rules: Rules,
) -> tuple[Counts, People]:
    """The counts at the root, and whom they count. Refuses too few people for any label."""
    with s.section("people"):
        if isinstance(data, Examples):
            people = linked_people(data.people, data.telling(), min_rows, rules)
        else:
            people = pooled_people(s, len(data), min_rows, rules)
    if not people:
        raise too_few_rows(min_rows, isinstance(data, Examples), s.is_local)
    if isinstance(data, Examples):
        return LinkedCounts(data, max_rows), people
    return PooledCounts(s, data, schema, max_rows), people


def _find_leaves(
    s: mpc.Session,
    counts: Counts,
    level: _Level,
    classes: int,
    is_last: bool,
    min_rows: int,
    rules: Rules,
) -> tuple[Array, mpc.Secret, Array]:
    """Each node's class or −1, the majority class of those that are not leaves, and any shares."""
    labels, majority, shares = [], [], level.percentages[level.parents]
    for nodes in mpc.tiles(len(level.places), _LEAF_COUNTS_AT_ONCE // classes):
        inherited = level.majority[level.parents[nodes]]
        by_class = counts.class_counts(nodes)
        with s.section("labels"):
            found, most = leaves(s, by_class, inherited, is_last, counts.bound, min_rows)
        labels.append(found)
        majority.append(most[found < 0])
        if shares.size:
            with s.section("shares"):
                shares[nodes] = percentages(
                    s, by_class, shares[nodes], counts.bound, min_rows, rules
                )
    return np.concatenate(labels), mpc.concatenate(majority), shares


def _choose_splits(
    s: mpc.Session,
    counts: Counts,
    unused: Array,
    schema: Schema,
    depth: int,
    method: str,
    delta: float,
) -> Array:
    """The index of the attribute that each node splits on, which both parties learn."""
    candidates = np.nonzero(unused)[1].reshape(len(unused), -1)
    ranks = np.zeros(len(unused), int)
    cells = int(counts.widths.sum()) * (len(schema.classes) + 1)
    at_once = _CELLS_AT_ONCE // (1 if method == "fast" else 16) // cells
    for nodes in mpc.tiles(len(unused), at_once) if candidates.shape[1] > 1 else []:
        s.progress(f"Splits at depth {depth}", nodes.start, len(unused))
        best = best_attributes(s, counts, nodes, unused[nodes], method, delta)
        ranks[nodes] = s.reveal(best)
    s.progress(f"Splits at depth {depth}", len(unused), len(unused))
    return candidates[np.arange(len(unused)), ranks]


def _attach_nodes(
    places: list[tuple[dict[str, Node], str]], labels: Array, shares: Array, schema: Schema
) -> None:
    """Put a level's nodes into the tree. Those with the label −1 are splits yet to be chosen."""
    for (siblings, key), label, own in zip(
        places, labels.tolist(), (shares / 100).tolist(), strict=True
    ):
        siblings[key] = (
            Leaf(schema.classes[label], tuple(own)) if label >= 0 else Split("", {}, tuple(own))
        )


def _attach_splits(
    places: list[tuple[dict[str, Node], str]], chosen: Array, schema: Schema
) -> list[tuple[dict[str, Node], str]]:
    """Put the splits into the tree, and give the places of their children."""
    below: list[tuple[dict[str, Node], str]] = []
    for (siblings, key), number in zip(places, chosen.tolist(), strict=True):
        attribute = schema.attributes[number]
        split = siblings[key] = Split(attribute.name, {}, siblings[key].probabilities)
        below += [(split.children, value) for value in attribute.values]
    return below
