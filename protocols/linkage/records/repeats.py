"""One record for each id, from a table with several rows a person."""

import numpy as np

from mpc import InputError
from mpc.typing import Array
from protocols.linkage.records import Values
from protocols.tables import Table
from protocols.tables.text import quoted


def check_same_people(table: Table, id: str, people: Array, fields: list[Values]) -> int:
    """The number of rows that differ from their id's first row in most fields.

    Where most of the later rows do, the column does not name people, and it is refused.

    Args:
        people: For each row, the number of its id, in the order in which the ids first appear.
    """
    first = np.unique(people, return_index=True)[1][people]
    compared = np.array([each.is_present & each.is_present[first] for each in fields])
    equal = np.array([each.codes == each.codes[first] for each in fields]) & compared
    strangers = np.flatnonzero(2 * equal.sum(axis=0) < compared.sum(axis=0))
    if 2 * len(strangers) > len(people) - people.max() - 1:
        row = strangers[0]
        raise InputError(
            f"{table.place(row)}: the id {quoted(table[id].cell(row))} is also in {table.unit} "
            f"{table.positions[first[row]]}, which seems to be another person. Each person needs "
            "an id of their own."
        )
    return len(strangers)


def commonest(values: Values, people: Array) -> Values:
    """For each person, the value that most of their rows have. Of equals, the earliest wins."""
    pairs = people.astype(np.int64) * len(values.texts) + values.codes
    _, rows, counts = np.unique(pairs, return_index=True, return_counts=True)
    ranked = rows[np.lexsort((rows, -counts * values.is_present[rows], people[rows]))]
    return values.take(ranked[np.unique(people[ranked], return_index=True)[1]])
