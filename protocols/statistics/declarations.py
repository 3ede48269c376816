"""What tables and regression declare that each party learns, after docs/statistics-method.md."""

from collections.abc import Sequence

import mpc
from protocols.frames import Cohort
from protocols.release import Rules
from protocols.schema import Attribute, Column, Schema, declarations
from protocols.schema.declarations import BOTH

_PROBING = (
    "A party that chooses its rows in order to probe one person, or gives that person an extreme "
    "number, can learn about that person from the result. The rules do not stop a party that "
    "cheats in this way."
)
_TWO_RUNS = (
    "Two runs that differ by one row can show that person's part in the result, so agree on the "
    "runs beforehand."
)
_SCHEMA = mpc.Learns(
    BOTH,
    "The schema, which both hold beforehand: the columns and the values that they may have.",
    by="shape",
)
_SIZES = mpc.Learns(
    BOTH, "Again, the numbers of records that the linkage has shown.", by="reveal in sizes", most=2
)


def of_table(
    schema: Schema,
    groups: Sequence[Attribute],
    numbers: Sequence[Column],
    cells: int,
    cohort: Cohort,
    rules: Rules,
) -> mpc.Declaration:
    if schema.linked:
        unless = f"or leaves fewer than {rules.min_cell:,} of one holder's own group outside it"
    else:
        unless = "at either party"
    figures = (
        f"For each of the {cells:,} cells, its number of people, rounded to {rules.round_to:,}. It "
        f"is withheld if it is below {rules.min_cell:,} {unless}."
    )
    for number in numbers:
        figures += (
            f" From {rules.people_for_mean:,} people on, also the mean of {number.name}, to the "
            "first digit of its standard error, and its standard deviation, to two digits."
        )
    by = ", ".join(each.name for each in groups)
    return _declared(
        schema,
        [*groups, *numbers],
        f"Count {_whom(schema, cohort)}, by {by}.",
        [mpc.Learns(BOTH, figures, by="reveal in cells", most=cells * (5 if numbers else 1))],
        "Any row of the other's table, any exact count or total, or why a cell is withheld.",
    )


def of_fit(
    schema: Schema, columns: Sequence[Column], terms: int, steps: int, cohort: Cohort, rules: Rules
) -> mpc.Declaration:
    """`steps` is the most Newton steps of a logistic fit, and 0 for a linear one."""
    each = "" if schema.linked else " at each party"
    minimums = (
        f"Whether there are {rules.people_for_fit(terms):,} people with all values{each}, and "
        f"{rules.min_cell:,} in each category."
    )
    status = "Whether there is a fit, or else why not, and which column has an extreme value."
    if steps:
        status += f" Also how many Newton steps it took, of at most {steps:,}."
    fit = (
        f"The fit: {terms:,} rounded estimates and their standard errors. Also the number of "
        f"people{' and of events' * bool(steps)}, rounded to {rules.round_to:,}."
    )
    learns = [
        mpc.Learns(BOTH, f"{minimums} {status}", by="reveal in status", most=1 + (steps or 1)),
        mpc.Learns(BOTH, fit, by="reveal in rounding", most=2 * terms + 2),
    ]
    if steps and not schema.linked:
        rows = "The other's number of people with all values, rounded up by at most an eighth."
        learns.append(mpc.Learns(BOTH, rows, by="reveal in sizes", most=2))
    kind = "logistic" if steps else "linear"
    return _declared(
        schema,
        columns,
        f"Fit a {kind} regression of {columns[-1].name}, to {_whom(schema, cohort)}.",
        learns,
        "Any row of the other's table, which rows were left out, any exact count or sum, or any "
        "estimate on the way to the fit.",
    )


def _whom(schema: Schema, cohort: Cohort) -> str:
    if cohort == "both":
        return declarations.tables(schema)
    return f"all of {{{cohort}}}'s people, with the other's columns for those who are linked"


def _declared(
    schema: Schema,
    columns: Sequence[Attribute | Column],
    purpose: str,
    learns: Sequence[mpc.Learns],
    hidden: str,
) -> mpc.Declaration:
    return mpc.Declaration(
        purpose,
        [*learns, _SCHEMA, *[declarations.SAME_LINKAGE, _SIZES] * schema.linked],
        uses=declarations.columns_used(columns),
        hidden=[*[declarations.NO_LINKS] * schema.linked, hidden],
        risks=[_PROBING, _TWO_RUNS],
    )
