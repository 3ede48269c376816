"""Boosting's public parameters: their defaults and limits."""

import numbers
from typing import Any

from mpc import InputError
from protocols.release import Rules
from protocols.release.rules import check_whole
from protocols.schema.schema import Schema
from protocols.trees.binary import MAX_DEPTH
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boosted import MAX_TREES, outputs
from protocols.trees.inputs import MAX_ROWS, check_cohort, check_schema
from protocols.trees.nodes import MAX_NODES

DEFAULT_BINS = 32
DEFAULT_TREES = 50
DEFAULT_DEPTH = 4
DEFAULT_MIN_ROWS = 20
DEFAULT_RATE = 0.2
ROWS_A_LEAF = 10
MAX_GAINS = 4_000_000
"""Leaves, times candidates, times outputs: about twice the gains of one level."""


def rows_between_sites(trees: int | None, max_depth: int, min_rows: int) -> int:
    """The rows of each party, or the linked people. A model with few for each leaf learns them by
    heart, so it takes both parties' word: a number of `trees`."""
    return min_rows if trees else max(min_rows, ROWS_A_LEAF * DEFAULT_TREES << max_depth)


def people_of_a_class(trees: int | None, max_depth: int, min_rows: int, min_cell: int) -> int:
    """The same for each class of linked people. The leaves of a large model single out the few
    who have a rare one, and a holder knows who those rows are."""
    return min(min_rows, min_cell) if trees else DEFAULT_TREES << max_depth


def checked_parameters(
    *,
    schema: Schema,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    learning_rate: float,
    max_rows: int,
    cohort: str,
    min_cell: int,
    round_to: int,
) -> dict[str, Any]:
    """The options as the parties compare them. Refuses a schema or option that cannot be used."""
    options: dict[str, Any] = {
        "trees": None if trees is None else check_whole("trees", trees, 1, MAX_TREES),
        "max_depth": check_whole("max_depth", max_depth, 1, MAX_DEPTH),
        "min_rows": check_whole("min_rows", min_rows, 1, MAX_ROWS),
        "max_rows": check_whole("max_rows", max_rows, 1, MAX_ROWS),
    }
    if min_rows > 2 * max_rows:
        raise InputError("`min_rows=` is more than both parties may have under `max_rows=`.")
    if int(trees or DEFAULT_TREES) << max_depth + 1 > MAX_NODES:
        raise InputError(
            f"The model could grow past {MAX_NODES:,} nodes. Lower `trees=` or `max_depth=`."
        )
    if not isinstance(learning_rate, numbers.Real) or not 0.01 <= learning_rate <= 1:
        raise InputError("`learning_rate=` is from 0.01 to 1.")
    Rules(min_cell, round_to)
    _check_schema(schema, max_depth)
    check_cohort(schema, cohort)
    rules = {"min_cell": int(min_cell), "round_to": int(round_to)}
    return options | rules | {"learning_rate": float(learning_rate)}


def _check_schema(schema: Schema, max_depth: int) -> None:
    check_schema(schema)
    if len(schema.classes) == 1:
        raise InputError("The schema has only one class, so there is nothing to predict.")
    candidates = Candidates(schema)
    if max(len(candidates), candidates.first[-1]) * outputs(schema) << max_depth > MAX_GAINS:
        raise InputError(
            f"A tree's leaves, times the possible splits, times the classes, may be {MAX_GAINS:,}. "
            "Lower `max_depth=`, use fewer bins, or leave some columns out."
        )
