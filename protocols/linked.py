"""A holder's table together with the alignment: its input to any analysis of linked data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.files import FilePath
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.tables import ReadOptions, Source, Table, fold, read_table

__all__ = ["Linked"]


@dataclass(frozen=True, eq=False, repr=False)
class Linked:
    """A table whose people were linked. It may have any subset of them, in any order.

    Args:
        source: A file, or a pandas or polars frame.
        alignment: What the hidden linkage gave, or its file.
        id: The column of the ids that were linked.
        repeated: Whether a person may have several rows.

    Example:
        table, half = Linked("clinic.csv", "alignment.json", "mrn").read("alice", ["age"])
    """

    source: Source
    alignment: AlignedIds | FilePath
    id: str
    repeated: bool = False

    def read(
        self,
        holder: str,
        columns: Sequence[str] = (),
        *,
        optional: Sequence[str] = (),
        others: bool = False,
        options: ReadOptions | None = None,
    ) -> tuple[Table, AlignedIds]:
        """The table as `read_table` gives it, with its id column, and what `lay_out` gives."""
        wanted = [self.id, *(name for name in columns if fold(name) != fold(self.id))]
        table = read_table(self.source, wanted, optional=optional, others=others, options=options)
        return table, self.lay_out(holder, table)

    def lay_out(self, holder: str, table: Table) -> AlignedIds:
        """The holder's half with just the ids of `table`, in the order of its rows."""
        return _select(self._aligned(), holder, table.ids(self.id), table)

    def slots(self, holder: str, table: Table) -> tuple[AlignedIds, Array]:
        """The holder's whole half, and the slot of each row of `table`."""
        aligned = self._aligned()
        if self.repeated:
            people, persons = table.people(self.id)
        else:
            people, persons = table.ids(self.id), np.arange(len(table))
        slots = _select(aligned, holder, people, table).alignment.slots[persons]
        return aligned.half(holder), slots

    def _aligned(self) -> AlignedIds:
        given = self.alignment
        return given if isinstance(given, AlignedIds) else AlignedIds.load(given)


def _select(aligned: AlignedIds, holder: str, ids: Sequence[str], table: Table) -> AlignedIds:
    try:
        return aligned.select(holder, ids)
    except mpc.InputError as error:
        raise mpc.InputError(f"{table.source}: {error}") from None
