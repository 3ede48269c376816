"""What the declarations of several modes of linkage have in common."""

import mpc
from protocols.linkage.methods import HOLDERS

PROBING = (
    "A holder can put any person into its file to learn whether the other has them, and can "
    "compare the results of several runs."
)
BANDS = (
    "A link's band hints at how closely the two records agree. A false link shows that the other "
    "has a stranger with much the same values."
)
NO_VALUES = "Any column that is not compared, or any value as it stands in another party's file."


def sizes(pad_to: int | None, by: str) -> mpc.Learns:
    if pad_to:
        return mpc.Learns(HOLDERS, f"That neither file has more than {pad_to:,} records.", by=by)
    return mpc.Learns(HOLDERS, "The number of records in each file.", by=by)
