"""ID3's public parameters: their defaults and limits."""

import numbers
from typing import Any

from mpc import InputError
from protocols.release import Rules
from protocols.release.rules import check_whole
from protocols.schema.schema import Schema
from protocols.trees.inputs import MAX_ROWS, check_cohort, check_schema
from protocols.xlnx import METHODS

USUAL_MIN_ROWS = 20
LINKED_MIN_ROWS = 50
DEFAULT_DELTA = 1e-6
LEAST_DELTA = {"fast": 1e-8, "taylor": 1e-15}
MAX_CELLS = 2_000_000
"""Values of all attributes, times classes: the counts of one node."""


def pooled_min_rows(probabilities: bool, is_local: bool) -> int:
    """The default of `min_rows` for pooled rows. Between sites there is none, so this raises."""
    if not is_local:
        raise InputError(
            "Between sites, both must give `min_rows=`: the fewest rows that a label may rest on. "
            f"{USUAL_MIN_ROWS} is usual. 1 gives the paper's full tree, in which a branch can "
            "describe one person."
        )
    return USUAL_MIN_ROWS if probabilities else 1


def checked_parameters(
    *,
    schema: Schema,
    max_rows: int,
    max_depth: int | None,
    min_rows: int | None,
    xlnx: str,
    delta: float,
    probabilities: bool,
    cohort: str,
    min_cell: int,
    round_to: int,
) -> dict[str, Any]:
    """The options as the parties compare them. Refuses a schema or option that ID3 cannot use."""
    _check_schema(schema)
    if xlnx not in METHODS:
        raise InputError(f"`xlnx=` is {' or '.join(METHODS)}, not {xlnx!r}.")
    if not isinstance(delta, numbers.Real) or not LEAST_DELTA[xlnx] <= delta <= 1:
        hint = " For a smaller one, use `xlnx='taylor'`." * (xlnx == "fast")
        raise InputError(f"With {xlnx}, `delta=` is from {LEAST_DELTA[xlnx]:g} to 1 bit.{hint}")
    if min_rows is None and schema.linked:
        min_rows = LINKED_MIN_ROWS
    check_cohort(schema, cohort)
    Rules(min_cell, round_to)
    return {
        "max_rows": check_whole("max_rows", max_rows, 1, MAX_ROWS),
        "max_depth": None
        if max_depth is None
        else check_whole("max_depth", max_depth, 0, MAX_ROWS),
        "min_rows": None if min_rows is None else check_whole("min_rows", min_rows, 1, MAX_ROWS),
        "xlnx": xlnx,
        "delta": float(delta),
        "probabilities": bool(probabilities),
        "min_cell": int(min_cell),
        "round_to": int(round_to),
    }


def _check_schema(schema: Schema) -> None:
    check_schema(schema)
    if schema.scale is not None:
        raise InputError(
            "ID3 needs classes, but the target is a number. Use `mpc boost`, or draft with "
            "`mpc id3 schema`."
        )
    if sum(len(each.values) for each in schema.attributes) * len(schema.classes) > MAX_CELLS:
        raise InputError(
            f"The schema's values times its classes may be {MAX_CELLS:,}. Leave some columns out."
        )
