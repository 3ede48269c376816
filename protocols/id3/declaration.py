"""What ID3 declares that each party learns. docs/trees.md has the argument."""

from typing import Any

import mpc
from protocols.id3.options import pooled_min_rows
from protocols.release import Rules
from protocols.schema import declarations
from protocols.schema.declarations import BOTH
from protocols.schema.schema import Schema
from protocols.trees.inputs import MASKED, people_learnt

_POOLED_RISK = (
    "A party can compare the tree with its own rows, and so infer what the other has in a branch."
)
_LINKED_RISK = (
    "A holder knows who its own rows are. Where it has hardly more of them in a branch than a "
    "question needs, it learns that most of THOSE PEOPLE ARE IN THE OTHER'S TABLE. It can bring "
    "chosen rows to that end."
)


def declaration(
    *,
    schema: Schema,
    max_rows: int,
    max_depth: int | None,
    min_rows: int | None,
    probabilities: bool,
    cohort: str,
    min_cell: int,
    round_to: int,
    **_: Any,
) -> mpc.Declaration:
    min_rows = min_rows or pooled_min_rows(probabilities, is_local=True)
    rules = Rules(min_cell, round_to)
    opened = learns(schema, rules, schema.linked, max_depth, min_rows, probabilities)
    opened.append(declarations.shared_schema(max_rows, by=()))
    if schema.linked:
        opened += [declarations.SAME_LINKAGE, declarations.SIZES]
        hidden = [
            declarations.NO_LINKS,
            "Any row of the other's table, or any other count or score.",
        ]
    else:
        hidden = ["Any row of the other's table, or any other count or score."]
    whom = declarations.whom(schema.linked, cohort)
    return mpc.Declaration(
        f"Build a decision tree that predicts {schema.target}, from {whom}.",
        opened,
        uses=declarations.columns_used(schema.columns),
        hidden=hidden,
        risks=[
            *risks(min_rows, schema.linked),
            declarations.RERUNS,
            declarations.DRAFTED,
        ],
    )


def learns(
    schema: Schema,
    rules: Rules,
    is_linked: bool,
    max_depth: int | None,
    min_rows: int | None,
    probabilities: bool,
    **_: Any,
) -> list[mpc.Learns]:
    """What `grow` opens."""
    min_rows = min_rows or pooled_min_rows(probabilities, is_local=True)
    depth = len(schema.attributes) if max_depth is None else min(max_depth, len(schema.attributes))
    tree = mpc.Learns(
        BOTH,
        "The whole tree: the column that each branch asks about, and the prediction at its end. "
        f"Questions on the way to a prediction: at most {depth}.",
        by=["reveal in leaves/labels", "reveal in splits", "shape in splits"],
    )
    shares = mpc.Learns(
        BOTH,
        "For every branch, the share of its people with each outcome, to the nearest 1%. It comes "
        f"from counts that are rounded to {rules.round_to:,}, and withheld below "
        f"{rules.min_cell:,}.",
        by="reveal in leaves/shares",
    )
    people = people_learnt(min_rows, rules.round_to, is_linked)
    return [tree, *[shares] * probabilities, people, *[MASKED] * is_linked]


def risks(min_rows: int, is_linked: bool) -> list[str]:
    """What a party can work out from the tree."""
    return [_smallest_branch(min_rows, is_linked), _LINKED_RISK if is_linked else _POOLED_RISK]


def _smallest_branch(min_rows: int, is_linked: bool) -> str:
    if min_rows <= 1:
        return (
            "A branch can describe a single person, and show that person's outcome. `min_rows=` "
            "and `max_depth=` make that less likely."
        )
    rule = f"A branch with fewer than {min_rows:,} rows shows no outcome of its own."
    if is_linked:
        return f"{rule} That narrows the following risks, and does not end them."
    return (
        f"{rule} That counts both parties' rows, so one that has {min_rows - 1:,} of them can "
        "learn about the last."
    )
