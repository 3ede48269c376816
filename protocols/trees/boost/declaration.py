"""What boosting declares that each party learns. docs/trees.md has the argument."""

from typing import Any

import mpc
from protocols.release import Rules
from protocols.schema import declarations
from protocols.schema.declarations import BOTH
from protocols.schema.schema import Schema
from protocols.tables.text import counted
from protocols.trees.boost.options import DEFAULT_TREES, people_of_a_class, rows_between_sites
from protocols.trees.boosted import outputs
from protocols.trees.inputs import MASKED, people_learnt


def declaration(
    *,
    schema: Schema,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    max_rows: int,
    cohort: str,
    min_cell: int,
    round_to: int,
    **_: Any,
) -> mpc.Declaration:
    opened = learns(schema, Rules(min_cell, round_to), schema.linked, trees, max_depth, min_rows)
    opened.append(declarations.shared_schema(max_rows, by=()))
    hidden = ["Any row of the other's table, or any other count or sum."]
    if schema.linked:
        opened += [declarations.SAME_LINKAGE, declarations.SIZES]
        hidden += [declarations.NO_LINKS, "Any person's score or gradient."]
    drafted = declarations.DRAFTED
    if not schema.classes:
        drafted += f" It also has the rough mean and spread of {schema.target}."
    return mpc.Declaration(
        f"Build a model of boosted trees that predicts {schema.target}, from "
        f"{declarations.whom(schema.linked, cohort)}.",
        opened,
        uses=declarations.columns_used(schema.model_columns),
        hidden=hidden,
        risks=[*risks(min_rows, schema.linked), declarations.RERUNS, drafted],
    )


def learns(
    schema: Schema,
    rules: Rules,
    is_linked: bool,
    trees: int | None,
    max_depth: int,
    min_rows: int,
    **_: Any,
) -> list[mpc.Learns]:
    """What `grow` opens."""
    least = rows_between_sites(trees, max_depth, min_rows)
    of_a_class = people_of_a_class(trees, max_depth, min_rows, rules.min_cell)
    trees = trees or DEFAULT_TREES
    splits, numbers = trees * (2**max_depth - 1), trees * 2**max_depth * outputs(schema)
    model = (
        f"The whole model: {counted(trees, 'tree')}, with up to {counted(splits, 'question')} "
        f"about the columns and {numbers:,} numbers at the ends of the branches."
    )
    enough = f"Between sites, whether each class that occurs has {of_a_class:,} people."
    classes = mpc.Learns(BOTH, enough, by="reveal in people", most=1)
    return [
        mpc.Learns(BOTH, model, by=["reveal in splits", "reveal in leaves"], most=splits + numbers),
        people_learnt(least, rules.round_to, is_linked),
        *[classes] * (is_linked and bool(schema.classes)),
        *[MASKED] * is_linked,
    ]


def risks(min_rows: int, is_linked: bool) -> list[str]:
    """What a party can work out from the model."""
    if is_linked:
        towards = (
            "Each number is an equation in which of a holder's people are linked, and in the "
            "other's values. With few people for each leaf, a holder can work towards both."
        )
        branch = "Two branches of different trees can differ by one person."
    else:
        towards = (
            "From its numbers and its own rows, a party can work towards the other's outcomes in a "
            "group, and with few rows or columns, single rows."
        )
        branch = (
            "That counts both parties' rows, and two branches of different trees can differ by one "
            "person."
        )
    return [
        f"TREAT THE MODEL AS A DETAILED TABLE OF STATISTICS. It has no noise. {towards} Fewer and "
        "shallower trees, and a `min_rows=` in the hundreds, disclose less.",
        "Whoever has the model and a person's record can test whether that record was used.",
        f"Each branch rests on at least {counted(min_rows, 'row')}. {branch}",
    ]
