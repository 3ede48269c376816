"""What the declarations of all analyses by a schema have in common, pooled or linked."""

from collections.abc import Sequence

import mpc
from protocols.schema.attribute import Attribute
from protocols.schema.column import Column

BOTH = ("alice", "bob")
DRAFTED = "A schema that was drafted from a table lists values that occur in it."
RERUNS = "Each further run with changed rows discloses more, so agree on the number of runs."
SAME_LINKAGE = mpc.Learns(
    BOTH,
    "That both use their half of the same hidden linkage, which has already shown each the other's "
    "number of records.",
    by="message",
    most=1,
)
SIZES = mpc.Learns(
    BOTH,
    "The numbers of records that a linkage has shown. Where the work runs over a party's pooled or "
    "repeated rows, also their number, rounded up by at most an eighth.",
    by="reveal in sizes",
    most=4,
)
NO_LINKS = "Which people are in both tables."


def shared_schema(max_rows: int, by: str | Sequence[str]) -> mpc.Learns:
    return mpc.Learns(
        BOTH,
        "The schema, which both hold beforehand: the columns and the values that they may have. "
        f"Also that neither table has more than {max_rows:,} rows.",
        by=by,
    )


def whom(is_linked: bool, cohort: str = "both") -> str:
    """Whose data an analysis is of, for its purpose."""
    if cohort != "both":
        return f"all of {{{cohort}}}'s people, with the other's columns for those who are linked"
    if is_linked:
        return "the people whom both tables have, where each table has its own columns"
    return "two tables that have the same columns for different people"


def columns_used(columns: Sequence[Attribute | Column]) -> dict[str, str]:
    """By role, its own of these columns. A pooled column is both parties'."""
    own = {role: [c.header for c in columns if c.holder in (None, role)] for role in BOTH}
    return {
        role: f"The column{'s' * (len(names) > 1)} {', '.join(names)}."
        if names
        else "Only which people it has."
        for role, names in own.items()
    }
