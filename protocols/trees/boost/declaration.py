"""What boosting declares that each party learns. docs/security.md has the argument."""

from typing import Any

import mpc
from protocols.schema import declarations
from protocols.schema.declarations import BOTH
from protocols.schema.schema import Schema
from protocols.tables.text import counted
from protocols.trees.boost.options import DEFAULT_TREES, rows_between_sites
from protocols.trees.boosted import outputs
from protocols.trees.inputs import people_learnt


def declaration(
    *,
    schema: Schema,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    max_rows: int,
    round_to: int,
    **_: Any,
) -> mpc.Declaration:
    least, trees = rows_between_sites(trees, max_depth, min_rows), trees or DEFAULT_TREES
    splits, numbers = trees * (2**max_depth - 1), trees * 2**max_depth * outputs(schema)
    model = (
        f"The whole model: {counted(trees, 'tree')}, with up to {counted(splits, 'question')} "
        f"about the columns and {numbers:,} numbers at the ends of the branches."
    )
    drafted = declarations.DRAFTED
    if not schema.classes:
        drafted += f" It also has the rough mean and spread of {schema.target}."
    return mpc.Declaration(
        f"Build a model of boosted trees that predicts {schema.target}, from "
        f"{declarations.whom(schema.linked)}.",
        [
            mpc.Learns(
                BOTH, model, by=["reveal in splits", "reveal in leaves"], most=splits + numbers
            ),
            people_learnt(least, round_to, is_linked=False),
            declarations.shared_schema(max_rows, by=()),
        ],
        uses=declarations.columns_used(schema.columns),
        hidden="Any row of the other's table, or any other count or sum.",
        risks=[
            "TREAT THE MODEL AS A DETAILED TABLE OF STATISTICS. It has no noise. From its numbers "
            "and its own rows, a party can work towards the other's outcomes in a group, and "
            "with few rows or columns, single rows. Fewer and shallower trees, and "
            "a `min_rows=` in the hundreds, disclose less.",
            "Whoever has the model and a person's record can test whether that record was used.",
            f"Each branch rests on at least {counted(min_rows, 'row')}. That counts both parties' "
            "rows, and two branches of different trees can differ by one person.",
            declarations.RERUNS,
            drafted,
        ],
    )
