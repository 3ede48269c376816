"""What every way of training starts with: the number of rows, and checks of options."""

import numbers

from mpc import InputError, Learns
from protocols.schema.declarations import BOTH
from protocols.schema.schema import Schema
from protocols.tables.text import counted

DEFAULT_MAX_ROWS = 1_000_000
MAX_ROWS = 1 << 26


def check_schema(schema: object) -> None:
    """Refuse a public parameter that is no schema."""
    if not isinstance(schema, Schema):
        raise InputError("`schema` must be a Schema, such as Schema.load gives.")


def check_whole(option: str, value: object, least: int, most: int = MAX_ROWS) -> int:
    """The value of an option, which must be a whole number in a range."""
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"`{option}=` is a whole number from {least} to {most:,}.")
    return int(value)


def people_learnt(least: int, round_to: int, is_linked: bool) -> Learns:
    """The declaration of the section `people`, which checks and counts them."""
    if is_linked:
        whom, enough = "linked people", f"the linked people are at least {least:,}"
    else:
        whom, enough = "rows", f"each table has at least {counted(least, 'row')}"
    return Learns(
        BOTH,
        f"Whether {enough}. If so, how many {whom} there are in all, rounded to {round_to:,}.",
        by="reveal in people",
        most=2,
    )


def too_few_rows(min_rows: int, is_local: bool) -> InputError:
    """The refusal of pooled rows that are too few for one leaf."""
    if is_local:
        return InputError(f"The two tables together have fewer rows than `min_rows={min_rows}`.")
    return InputError(
        f"A table has fewer rows than `min_rows={min_rows}`. Each needs so many, since the other "
        "party can take its own rows out of the result."
    )
