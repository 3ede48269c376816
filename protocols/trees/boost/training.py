"""Gradient-boosted trees, for two parties with different rows of the same columns.

Gives:  each party its rows. The schema and the options are public.
Gets:   both the model of all rows together.
Learns: each tree's splits and rounded leaf values, and nothing else: no gain, no count, and not how
        many rows the other party has. docs/security.md says what the model itself discloses.
Costs:  a product and about 550 AND gates for each node, candidate split and output. The model so
        far is public, so a party's own sums of gradients are its shares, and rows cost nothing.
        Every tree is computed to its full depth, so the traffic follows from public values alone.
"""

import numbers
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.schema.rows import Rows
from protocols.schema.schema import Schema
from protocols.trees.binary import MAX_DEPTH, BinaryNode, BinarySplit
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.declaration import declaration
from protocols.trees.boost.gain import best_candidates
from protocols.trees.boost.histograms import Histograms, Sums
from protocols.trees.boost.leaves import first_values, newton_steps
from protocols.trees.boost.loss import Bounds, Loss
from protocols.trees.boosted import LEAF_BITS, MAX_TREES, BoostedTrees, outputs
from protocols.trees.inputs import DEFAULT_MAX_ROWS, MAX_ROWS, check_whole, own_rows
from protocols.trees.nodes import MAX_NODES

DEFAULT_BINS = 32
DEFAULT_TREES = 50
DEFAULT_DEPTH = 4
DEFAULT_MIN_ROWS = 20
DEFAULT_RATE = 0.2
MAX_GAINS = 4_000_000
"""Leaves, times candidates, times outputs: about twice the gains of one level."""

_GAINS_AT_ONCE = 1 << 15


@mpc.protocol("alice", "bob", name="boost.train", declares=declaration)
def train(
    s: mpc.Session,
    rows: Any,
    *,
    schema: Schema,
    trees: int = DEFAULT_TREES,
    max_depth: int = DEFAULT_DEPTH,
    min_rows: int = DEFAULT_MIN_ROWS,
    learning_rate: float = DEFAULT_RATE,
    max_rows: int = DEFAULT_MAX_ROWS,
) -> BoostedTrees:
    """Train on both parties' `rows`: each a file, a pandas or polars frame, or from `load_rows`."""
    options = checked_options(trees, max_depth, min_rows, learning_rate, max_rows)
    own = own_rows(rows, schema, max_rows)
    candidates = checked_candidates(schema, max_depth)
    loss = Loss(own)
    bounds = Bounds(2 * int(max_rows), int(min_rows), loss.unit)
    rate = 1.0 if trees == 1 else float(learning_rate)
    grown = []
    for number in range(trees):
        s.progress("Trees", number, trees)
        histograms = Histograms(own, candidates, loss.derivatives())
        levels = []
        for depth in range(max_depth):
            levels.append(_choose_splits(s, histograms, 2**depth, len(candidates), bounds))
            histograms.split(levels[-1])
        with s.section("leaves"):
            sums = Sums(*(each[:, 0] for each in histograms.whole()))
            if number == 0:
                by_class = _class_counts(own, histograms.nodes, 2**max_depth)
                values = s.reveal(first_values(s, sums, by_class, rate, bounds))
            else:
                values = s.reveal(newton_steps(s, sums, rate, bounds))
        loss.scores += values.astype(np.int32)[histograms.nodes]
        grown.append(_tree(levels, values, candidates))
    s.progress("Trees", trees, trees)
    return BoostedTrees(schema, tuple(grown), options)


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


def _class_counts(rows: Rows, nodes: Array, leaves: int) -> Array | None:
    if not (classes := len(rows.schema.classes)):
        return None
    cells = nodes.astype(np.intp) * classes + rows.classes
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


def checked_candidates(schema: Schema, max_depth: int) -> Candidates:
    """The schema's candidate splits, unless boosting cannot use it."""
    if len(schema.classes) == 1:
        raise mpc.InputError("The schema has only one class, so there is nothing to predict.")
    candidates = Candidates(schema)
    if max(len(candidates), candidates.first[-1]) * outputs(schema) << max_depth > MAX_GAINS:
        raise mpc.InputError(
            f"A tree's leaves, times the possible splits, times the classes, may be {MAX_GAINS:,}. "
            "Lower --max-depth, use fewer bins, or leave some columns out."
        )
    return candidates


def checked_options(
    trees: int, max_depth: int, min_rows: int, learning_rate: float, max_rows: int
) -> dict[str, Any]:
    """The options as a model records them. Refuses any that `train` cannot use."""
    options: dict[str, Any] = {
        "trees": check_whole("trees", trees, 1, MAX_TREES),
        "max_depth": check_whole("max-depth", max_depth, 1, MAX_DEPTH),
        "min_rows": check_whole("min-rows", min_rows, 1, MAX_ROWS),
        "max_rows": check_whole("max-rows", max_rows, 1, MAX_ROWS),
    }
    if min_rows > 2 * max_rows:
        raise mpc.InputError("--min-rows is more than both parties may have under --max-rows.")
    if int(trees) << max_depth + 1 > MAX_NODES:
        raise mpc.InputError(
            f"The model could grow past {MAX_NODES:,} nodes. Lower --trees or --max-depth."
        )
    if not isinstance(learning_rate, numbers.Real) or not 0.01 <= learning_rate <= 1:
        raise mpc.InputError("--learning-rate is from 0.01 to 1.")
    return options | {"learning_rate": float(learning_rate)}
