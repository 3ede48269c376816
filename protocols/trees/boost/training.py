"""Gradient-boosted trees, for two parties' pooled rows or linked columns.

Gives:  each party its rows, and for linked data its half of the alignment. The schema and the
        options are public.
Gets:   both the model of all rows together, or of the linked people.
Learns: each tree's splits and rounded leaf values, and the rounded number of people. No gain, and
        no other count. docs/trees.md says what the model itself discloses.
Costs:  a product and about 550 AND gates for each node, candidate split and output. The model so
        far is public, so in pooled rows a party's own sums of gradients are its shares, and rows
        cost nothing. Linked data takes about 100 bytes for each slot, column and tree of depth 4.
        Every tree is computed to its full depth, so the traffic follows from public values alone.
"""

from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Cohort
from protocols.release import People, Rules, first_that_holds, linked_people, pooled_people
from protocols.release.fits import has_rare_class
from protocols.release.rules import MIN_CELL, ROUND_TO, TooFew
from protocols.schema.rows import Rows, load_rows
from protocols.schema.schema import Schema
from protocols.trees.binary import BinaryNode, BinarySplit
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.declaration import declaration
from protocols.trees.boost.gain import best_candidates
from protocols.trees.boost.histograms import Histograms, PooledHistograms
from protocols.trees.boost.leaves import first_values, newton_steps
from protocols.trees.boost.linked import LinkedHistograms
from protocols.trees.boost.loss import Bounds, unit_of
from protocols.trees.boost.options import (
    DEFAULT_DEPTH,
    DEFAULT_MIN_ROWS,
    DEFAULT_RATE,
    DEFAULT_TREES,
    ROWS_A_LEAF,
    checked_parameters,
    people_of_a_class,
    rows_between_sites,
)
from protocols.trees.boosted import LEAF_BITS, BoostedTrees
from protocols.trees.inputs import DEFAULT_MAX_ROWS, Examples, for_cohort, too_few_rows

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
    cohort: Cohort = "both",
    min_cell: int = MIN_CELL,
    round_to: int = ROUND_TO,
) -> BoostedTrees:
    """Train gradient-boosted trees on both parties' rows.

    Args:
        rows: A path, a pandas or polars frame, or what `load_rows` gives. With a schema for linked
            data, a `Linked`.
        schema: The columns, their bins, and the classes or the target's scale.
        trees: How many trees. Without it there are 50, for which each possible leaf needs 10
            rows of each party, or 10 linked people and one of each class. A local run has no such
            minimum.
        max_depth: The most splits on the way to a leaf.
        min_rows: The fewest rows on each side of a split.
        learning_rate: The part of its full step that each tree takes.
        max_rows: The public bound on each party's rows.
        cohort: For linked data: "both" for the people in both tables, or the holder of the target
            for all its own. Those without a link have the value `?` in the other's columns.
        min_cell: The number of rows is withheld unless each party has so many.
        round_to: That number is rounded to a multiple of this.

    Example:
        public = {"schema": Schema.load("schema.toml"), "trees": 10}
        model = mpc.run_local(train, alice="a.csv", bob="b.csv", public=public)["alice"]
    """
    data = rows if rows.half is None else Examples.linked(s, rows, schema, cohort)
    return grow(
        s,
        data,
        for_cohort(schema, cohort),
        Rules(min_cell, round_to),
        trees=trees,
        max_depth=max_depth,
        min_rows=min_rows,
        learning_rate=learning_rate,
        max_rows=max_rows,
    )


def grow(
    s: mpc.Session,
    data: Rows | Examples,
    schema: Schema,
    rules: Rules,
    *,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    learning_rate: float,
    max_rows: int,
) -> BoostedTrees:
    """What `train` does with this party's pooled rows, or with the people of a linked frame."""
    with s.section("people"):
        people = _people(s, data, trees, max_depth, min_rows, rules)
        if isinstance(data, Examples) and schema.classes and not s.is_local:
            _check_classes(data, trees, max_depth, min_rows, rules)
    trees, candidates = trees or DEFAULT_TREES, Candidates(schema)
    histograms: Histograms
    if isinstance(data, Examples):
        histograms = LinkedHistograms(data, schema, candidates)
        bounds = Bounds(data.most, min_rows, unit_of(schema), has_own_counts=False)
    else:
        histograms = PooledHistograms(data, schema, candidates)
        bounds = Bounds(2 * max_rows, min_rows, unit_of(schema), has_own_counts=True)
    rate = 1.0 if trees == 1 else learning_rate
    grown = []
    for number in range(trees):
        s.progress("Trees", number, trees)
        histograms.begin()
        levels: list[Array] = []
        for depth in range(max_depth):
            if levels:
                histograms.split(levels[-1])
            with s.section("splits"):
                levels.append(_choose_splits(s, histograms, 2**depth, bounds))
        with s.section("leaves"):
            sums = histograms.children(levels[-1])
            if number == 0:
                values = s.reveal(first_values(s, sums, len(schema.classes), rate, bounds))
            else:
                values = s.reveal(newton_steps(s, sums, rate, bounds))
        grown.append(_tree(levels, values, candidates))
        if len(grown) < trees:
            histograms.finish(levels[-1], values)
    s.progress("Trees", trees, trees)
    options = {
        "trees": trees,
        "max_depth": max_depth,
        "min_rows": min_rows,
        "max_rows": max_rows,
        "learning_rate": learning_rate,
        **vars(rules),
    }
    return BoostedTrees(schema.joined(), tuple(grown), options, people, schema.holders)


def _people(
    s: mpc.Session,
    data: Rows | Examples,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    rules: Rules,
) -> People:
    """Whom the model counts. Refuses too few for a model of this size."""
    least = min_rows if s.is_local else rows_between_sites(trees, max_depth, min_rows)
    if isinstance(data, Examples):
        people = linked_people(data.people, data.telling(), least, rules)
        few, unit = f"Fewer than {least:,} people are linked", "linked people"
    else:
        people = pooled_people(s, len(data), least, rules)
        few, unit = f"A table has fewer than {least:,} rows", "rows of the smaller table"
    if people:
        return people
    if least == min_rows:
        raise too_few_rows(min_rows, isinstance(data, Examples), s.is_local)
    raise TooFew(
        f"{few}. {DEFAULT_TREES} trees of depth {max_depth} would fit so few closely enough to "
        "show single people's outcomes. Agree on `trees=`: one tree for every "
        f"{ROWS_A_LEAF << max_depth:,} {unit}."
    )


def _check_classes(
    data: Examples, trees: int | None, max_depth: int, min_rows: int, rules: Rules
) -> None:
    least = people_of_a_class(trees, max_depth, min_rows, rules.min_cell)
    if first_that_holds(data.people.s, has_rare_class(data.people, data.target, least)) is not None:
        advice = f" Agree on `trees=`: one tree for every {1 << max_depth:,} of the rarest class."
        raise TooFew(
            f"A class has fewer than {least:,} people, whom the trees would single out."
            + advice * (trees is None)
        )


def _choose_splits(s: mpc.Session, histograms: Histograms, nodes: int, bounds: Bounds) -> Array:
    """The candidate that each node of a level splits by, which both parties learn."""
    gains = len(histograms.candidates) * histograms.whole().gradients.shape[-1]
    chosen = [
        s.reveal(best_candidates(s, histograms.left(tile), histograms.whole(tile), bounds))
        for tile in mpc.tiles(nodes, _GAINS_AT_ONCE // gains)
    ]
    return np.concatenate(chosen)


def _tree(levels: list[Array], values: Array, candidates: Candidates) -> BinaryNode:
    """The complete tree, without the nodes that did not split."""
    nodes: list[BinaryNode] = [tuple(leaf) for leaf in (values / 2**LEAF_BITS).tolist()]
    for chosen in reversed(levels):
        nodes = [
            BinarySplit(*candidates.describe(candidate), left, right) if candidate else right
            for candidate, left, right in zip(chosen, nodes[::2], nodes[1::2], strict=True)
        ]
    return nodes[0]
