"""Lindell and Pinkas's private ID3, for two parties' pooled rows or linked columns.

Gives:  each party its rows, and for linked data its half of the alignment. The schema and the
        options are public.
Gets:   both the tree of all rows together, or of the linked people, in which each split is within
        `delta` bits of the best.
Learns: the tree and nothing else: no count, no score, no reason for a leaf, and not how many rows
        the other party brings, or how many are linked. docs/security.md says
        what a tree itself discloses. With `probabilities`, it has each node's rounded class shares.
Costs:  for each split, x·ln x once for each value of each unused attribute, and once more for
        each class of those. A level's nodes go through each step together. For linked data,
        also a few bytes for each slot, split and attribute.
"""

import numbers
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import mpc
from mpc.typing import Array
from protocols.id3.counts import Counts, PooledCounts
from protocols.id3.declaration import declaration
from protocols.id3.linked import LinkedCounts
from protocols.id3.probabilities import percentages
from protocols.id3.scoring import LABEL, best_attributes, leaves
from protocols.linked import Linked
from protocols.schema.schema import Schema
from protocols.schema.slots import Slots, load_slots
from protocols.trees.inputs import (
    DEFAULT_MAX_ROWS,
    check_loaded,
    check_schema,
    check_whole,
    own_rows,
)
from protocols.trees.nodes import MAX_NODES, Leaf, Node, Split
from protocols.trees.tree import Tree
from protocols.xlnx import METHODS

MIN_ROWS_WITH_PROBABILITIES = 20
DEFAULT_DELTA = 1e-6
LEAST_DELTA = {"fast": 1e-8, "taylor": 1e-15}
MAX_CELLS = 2_000_000
"""Values of all attributes, times classes: the counts of one node."""

_CELLS_AT_ONCE = 1 << 20
_LEAF_COUNTS_AT_ONCE = 1 << 16


class _NotGiven(int):
    """A default that can be told from the same number as an argument."""


_NOT_GIVEN = _NotGiven(1)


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


@mpc.protocol(
    "alice",
    "bob",
    name="id3.train",
    declares=lambda schema, **options: declaration(schema, **checked_options(**options)),
)
def train(
    s: mpc.Session,
    rows: Any,
    *,
    schema: Schema,
    max_rows: int = DEFAULT_MAX_ROWS,
    max_depth: int | None = None,
    min_rows: int = _NOT_GIVEN,
    xlnx: Literal["fast", "taylor"] = "fast",
    delta: float = DEFAULT_DELTA,
    probabilities: bool = False,
) -> Tree:
    """Train on both parties' `rows`: each a file, a pandas or polars frame, or from `load_rows`.

    With a schema for linked data, each is a `Linked`. `min_rows` is 1 by default, and 20 with
    `probabilities`.
    """
    options = checked_options(max_rows, max_depth, min_rows, xlnx, delta, probabilities)
    counts = _counts(s, rows, schema, int(max_rows))
    attributes = len(schema.attributes)
    last = attributes if max_depth is None else min(max_depth, attributes)
    top: dict[str, Node] = {}
    first_class = s.constant([0], LABEL)
    classes = len(schema.classes)
    even = np.full((1, classes if probabilities else 0), round(100 / classes))
    level = _Level([(top, "")], np.zeros(1, int), first_class, np.ones((1, attributes), bool), even)
    nodes = 1
    for depth in range(last + 1):
        with s.section("leaves"):
            labels, majority, shares = _find_leaves(
                s, counts, level, schema, depth == last, options["min_rows"]
            )
        for (siblings, key), label, own in zip(
            level.places, labels.tolist(), (shares / 100).tolist(), strict=True
        ):
            siblings[key] = (
                Leaf(schema.classes[label], tuple(own)) if label >= 0 else Split("", {}, tuple(own))
            )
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
                f"The tree grows past {MAX_NODES:,} nodes. Limit it with --max-depth or --min-rows."
            )
        with s.section("splits"):
            counts.split(chosen)
        unused[np.arange(len(splits)), chosen] = False
        places = _attach_splits([level.places[i] for i in splits], chosen, schema)
        level = _Level(
            places,
            np.arange(len(splits)).repeat(counts.widths[chosen]),
            majority,
            unused,
            shares[splits],
        )
    return Tree(schema.joined(), top[""], options)


def _find_leaves(
    s: mpc.Session,
    counts: Counts,
    level: _Level,
    schema: Schema,
    is_last: bool,
    min_rows: int,
) -> tuple[Array, mpc.Secret, Array]:
    """Each node's class or −1, the majority class of those that are not leaves, and any shares."""
    labels, majority, shares = [], [], level.percentages[level.parents]
    for nodes in mpc.tiles(len(level.places), _LEAF_COUNTS_AT_ONCE // len(schema.classes)):
        inherited = level.majority[level.parents[nodes]]
        by_class = counts.class_counts(nodes)
        with s.section("labels"):
            found, most = leaves(s, by_class, inherited, is_last, counts.bound, min_rows)
        labels.append(found)
        majority.append(most[found < 0])
        if shares.size:
            with s.section("shares"):
                shares[nodes] = percentages(s, by_class, shares[nodes], counts.bound, min_rows)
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


def _counts(s: mpc.Session, rows: Any, schema: Schema, max_rows: int) -> Counts:
    """Check this party's input in full, before the first message."""
    check_schema(schema)
    if schema.scale is not None:
        raise mpc.InputError(
            "ID3 needs classes, but the target is a number. Use `mpc boost`, or draft with "
            "`mpc id3 schema`."
        )
    if sum(len(each.values) for each in schema.attributes) * len(schema.classes) > MAX_CELLS:
        raise mpc.InputError(
            f"The schema's values times its classes may be {MAX_CELLS:,}. Leave some columns out."
        )
    if isinstance(rows, Linked):
        rows = load_slots(rows, s.me, schema, max_rows=max_rows)
    if isinstance(rows, Slots):
        check_loaded(rows, schema, max_rows)
        return LinkedCounts(s, rows, max_rows)
    return PooledCounts(s, own_rows(rows, schema, max_rows), max_rows)


def checked_options(
    max_rows: int,
    max_depth: int | None,
    min_rows: int | None,
    xlnx: str,
    delta: float,
    probabilities: bool,
) -> dict[str, Any]:
    """The options as a tree records them. Refuses any that `train` cannot use."""
    if min_rows is None or isinstance(min_rows, _NotGiven):
        min_rows = MIN_ROWS_WITH_PROBABILITIES if probabilities else 1
    options: dict[str, Any] = {
        "max_rows": check_whole("max-rows", max_rows, 1),
        "max_depth": None if max_depth is None else check_whole("max-depth", max_depth, 0),
        "min_rows": check_whole("min-rows", min_rows, 1),
    }
    if xlnx not in METHODS:
        raise mpc.InputError(f"--xlnx is {' or '.join(METHODS)}, not {xlnx!r}.")
    if not isinstance(delta, numbers.Real) or not LEAST_DELTA[xlnx] <= delta <= 1:
        hint = " For a smaller one, use --xlnx taylor." * (xlnx == "fast")
        raise mpc.InputError(f"With {xlnx}, --delta is from {LEAST_DELTA[xlnx]:g} to 1 bit.{hint}")
    return options | {"xlnx": xlnx, "delta": float(delta), "probabilities": bool(probabilities)}
