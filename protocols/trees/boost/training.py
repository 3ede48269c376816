"""Gradient-boosted trees, for two parties with different rows of the same columns.

Gives:  each party its rows. The schema and the options are public.
Gets:   both the model of all rows together.
Learns: each tree's splits and rounded leaf values, and the rounded number of rows. No gain, and
        no other count. docs/security.md says what the model itself discloses.
Costs:  a product and about 550 AND gates for each node, candidate split and output. The model so
        far is public, so a party's own sums of gradients are its shares, and rows cost nothing.
        Every tree is computed to its full depth, so the traffic follows from public values alone.
"""

from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.release import People, Rules, pooled_people
from protocols.release.rules import MIN_CELL, ROUND_TO
from protocols.schema.rows import Rows, load_rows
from protocols.schema.schema import Schema
from protocols.trees.binary import BinaryNode, BinarySplit
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.declaration import declaration
from protocols.trees.boost.gain import best_candidates
from protocols.trees.boost.histograms import Histograms, Sums
from protocols.trees.boost.leaves import first_values, newton_steps
from protocols.trees.boost.loss import Bounds, Loss
from protocols.trees.boost.options import (
    DEFAULT_DEPTH,
    DEFAULT_MIN_ROWS,
    DEFAULT_RATE,
    DEFAULT_TREES,
    ROWS_A_LEAF,
    checked_parameters,
    rows_between_sites,
)
from protocols.trees.boosted import LEAF_BITS, BoostedTrees
from protocols.trees.inputs import DEFAULT_MAX_ROWS, too_few_rows

_GAINS_AT_ONCE = 1 << 15


def _read(source: Any, me: str, *, schema: Schema, max_rows: int, **_: Any) -> Any:
    return load_rows(source, schema, me=me, max_rows=max_rows)


@mpc.protocol(
    "alice",
    "bob",
    name="boost.train",
    declares=declaration,
    prepares=_read,
    converts=checked_parameters,
)
def train(
    s: mpc.Session,
    rows: Rows,
    *,
    schema: Schema,
    trees: int | None = None,
    max_depth: int = DEFAULT_DEPTH,
    min_rows: int = DEFAULT_MIN_ROWS,
    learning_rate: float = DEFAULT_RATE,
    max_rows: int = DEFAULT_MAX_ROWS,
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> BoostedTrees:
    """Train gradient-boosted trees on both parties' rows.

    Args:
        rows: A path, a pandas or polars frame, or what `load_rows` gives.
        schema: The columns, their bins, and the classes or the target's scale.
        trees: How many trees. Without it there are 50, for which each party needs 10 rows for
            each possible leaf, unless the run is local.
        max_depth: The most splits on the way to a leaf.
        min_rows: The fewest rows on each side of a split.
        learning_rate: The part of its full step that each tree takes.
        max_rows: The public bound on each party's rows.
        min_cell: The number of rows is withheld unless each party has so many.
        round_to: That number is rounded to a multiple of this.

    Example:
        public = {"schema": Schema.load("schema.toml"), "trees": 10}
        model = mpc.run_local(train, alice="a.csv", bob="b.csv", public=public)["alice"]
    """
    rules = Rules(min_cell, round_to)
    with s.section("people"):
        people = _people(s, len(rows), trees, max_depth, min_rows, rules)
    trees = trees or DEFAULT_TREES
    candidates, loss = Candidates(schema), Loss(rows, schema)
    codes = [rows[attribute.name] for attribute in schema.attributes]
    bounds = Bounds(2 * max_rows, min_rows, loss.unit)
    rate = 1.0 if trees == 1 else learning_rate
    grown = []
    for number in range(trees):
        s.progress("Trees", number, trees)
        histograms = Histograms(codes, candidates, loss.derivatives())
        levels = []
        for depth in range(max_depth):
            with s.section("splits"):
                levels.append(_choose_splits(s, histograms, 2**depth, len(candidates), bounds))
            histograms.split(levels[-1])
        with s.section("leaves"):
            sums = Sums(*(each[:, 0] for each in histograms.whole()))
            if number == 0:
                by_class = _class_counts(rows, schema, histograms.nodes, 2**max_depth)
                values = s.reveal(first_values(s, sums, by_class, rate, bounds))
            else:
                values = s.reveal(newton_steps(s, sums, rate, bounds))
        loss.scores += values.astype(np.int32)[histograms.nodes]
        grown.append(_tree(levels, values, candidates))
    s.progress("Trees", trees, trees)
    options = {
        "trees": trees,
        "max_depth": max_depth,
        "min_rows": min_rows,
        "max_rows": max_rows,
        "learning_rate": learning_rate,
        **vars(rules),
    }
    return BoostedTrees(schema, tuple(grown), options, people)


def _people(
    s: mpc.Session, rows: int, trees: int | None, max_depth: int, min_rows: int, rules: Rules
) -> People:
    """Whom the model counts. Refuses too few rows for a model of this size."""
    least = min_rows if s.is_local else rows_between_sites(trees, max_depth, min_rows)
    if people := pooled_people(s, rows, least, rules):
        return people
    if least == min_rows:
        raise too_few_rows(min_rows, s.is_local)
    raise mpc.InputError(
        f"A table has fewer than {least:,} rows. {DEFAULT_TREES} trees of depth {max_depth} would "
        "fit so few closely enough to show single people's outcomes. Agree on `trees=`: one tree "
        f"for every {ROWS_A_LEAF << max_depth:,} rows of the smaller table."
    )


def _choose_splits(
    s: mpc.Session, histograms: Histograms, nodes: int, candidates: int, bounds: Bounds
) -> Array:
    """The candidate that each node of a level splits by, which both parties learn."""
    gains = candidates * histograms.whole().gradients.shape[-1]
    chosen = [
        s.reveal(best_candidates(s, histograms.left(tile), histograms.whole(tile), bounds))
        for tile in mpc.tiles(nodes, _GAINS_AT_ONCE // gains)
    ]
    return np.concatenate(chosen)


def _class_counts(rows: Rows, schema: Schema, nodes: Array, leaves: int) -> Array | None:
    if not (classes := len(schema.classes)):
        return None
    cells = nodes.astype(np.intp) * classes + rows[schema.target]
    return np.bincount(cells, minlength=leaves * classes).reshape(leaves, classes)


def _tree(levels: list[Array], values: Array, candidates: Candidates) -> BinaryNode:
    """The complete tree, without the nodes that did not split."""
    nodes: list[BinaryNode] = [tuple(leaf) for leaf in (values / 2**LEAF_BITS).tolist()]
    for chosen in reversed(levels):
        nodes = [
            BinarySplit(*candidates.describe(candidate), left, right) if candidate else right
            for candidate, left, right in zip(chosen, nodes[::2], nodes[1::2], strict=True)
        ]
    return nodes[0]
