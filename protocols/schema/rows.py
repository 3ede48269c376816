"""One party's rows, encoded by typed columns: what every protocol on tables takes."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

import mpc
from mpc import InputError
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.schema.attribute import Attribute
from protocols.schema.column import Column
from protocols.schema.encoding import ABSENT, value_codes
from protocols.schema.schema import Schema
from protocols.schema.stray_rows import without_stray_rows
from protocols.schema.values import missing_texts, read_values
from protocols.tables import ReadOptions, Source, Table, read_table
from protocols.tables.sources import check_row_count
from protocols.tables.table import Mask
from protocols.tables.text import counted, fold, quoted

logger = logging.getLogger(__name__)

Declared = Column | Attribute


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """A party's own columns, by name. `rows[name]` has an entry for each row:

    | Declared as | Entry | A missing value |
    |---|---|---|
    | A number, or a date in days from 1970 | float64 | NaN |
    | A category | Its index in `values`, as int16 | −1 |
    | A text | A `str` | None |
    | An `Attribute` | Its index in `values`, unsigned | The index of "?" |
    """

    declared: tuple[Declared, ...]
    """What the table was read by, the other holder's columns too."""
    values: Mapping[str, Array]
    count: int
    half: AlignedIds | None = None
    """For linked data, the holder's whole half of the alignment."""
    slots: Array | None = None
    """For linked data, each row's slot."""

    @classmethod
    def of(cls, declared: Sequence[Declared], columns: Sequence[Array]) -> "Rows":
        """Pooled rows that are encoded already, from an array for each of `declared`."""
        values = {each.name: column for each, column in zip(declared, columns, strict=True)}
        return cls(tuple(declared), values, len(columns[0]))

    def __len__(self) -> int:
        return self.count

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def spread(self, values: object) -> Array:
        """For each slot, the one of `values` whose row is there, or 0."""
        if self.half is None or self.slots is None:
            raise InputError("Only the rows of a `Linked` table have slots.")
        return mpc.Alignment(self.half.size, self.slots).spread(values)


def read_rows(
    source: Source | Linked | Rows,
    me: str | None,
    columns: Sequence[Declared],
    options: ReadOptions | None = None,
    max_rows: int | None = None,
    *,
    target: Declared | None = None,
    skip_unlabelled: bool = False,
) -> Rows:
    """Read and check a party's table. A protocol calls it in `prepares=`, before it connects.

    Args:
        source: A file, a pandas or polars frame, a `Linked` one, or rows that were read already.
        me: The party. Of linked data, it reads only the columns that it holds.
        columns: Typed columns, or attributes for those that are wanted by their bins.
        options: How to read the file.
        max_rows: The most rows allowed.
        target: The one of `columns` that every row must have.
        skip_unlabelled: Whether to skip rows without it, rather than refuse them.

    Example:
        rows = read_rows("clinic.csv", "alice", [Column("age", "number", missing=("999",))])
        np.nanmean(rows["age"])
    """
    if isinstance(source, Rows):
        check_kind(columns, source.half is not None)
        if not set(columns) <= set(source.declared):
            raise InputError("The rows were loaded with another schema than the public one.")
        check_row_count(len(source), max_rows, "The table")
        return source
    check_kind(columns, isinstance(source, Linked))
    headers = [each.header for each in columns if each.holder in (None, me)]
    table = read_people(source, headers, options, None if skip_unlabelled else max_rows)
    if target and target.holder in (None, me):
        table = with_target(table, target, skip_unlabelled)
    return encode_rows(table, source, me, columns, max_rows)


def load_rows(
    source: Source | Linked | Rows,
    schema: Schema,
    *,
    me: str | None = None,
    skip_unlabelled: bool = False,
    max_rows: int | None = None,
    options: ReadOptions | None = None,
) -> Rows:
    """Read the rows that a model is trained on: `read_rows` for the attributes and the target.

    Example:
        rows = load_rows("clinic.csv", Schema.load("schema.toml"), skip_unlabelled=True)
    """
    columns = schema.model_columns
    check_kind(columns, is_linked(source), schema.linked)
    return read_rows(
        source, me, columns, options, max_rows, target=columns[-1], skip_unlabelled=skip_unlabelled
    )


def is_linked(source: object) -> bool:
    return isinstance(source, Linked) or (isinstance(source, Rows) and source.half is not None)


def check_kind(columns: Sequence[Declared], is_linked: bool, is_for_linked: bool = False) -> None:
    """Refuse columns that are declared for the other kind of data."""
    has_holders = [each.holder is not None for each in columns]
    if not is_linked and (is_for_linked or any(has_holders)):
        raise InputError("The schema is for linked data. Give the alignment too, as `linked=`.")
    if is_linked and not all(has_holders):
        raise InputError(
            "Linked data needs a schema that says who holds which column. Merge both holders' "
            "drafts with `mpc schema` and `linked=True`."
        )


def read_people(
    source: Source | Linked,
    headers: Sequence[str],
    options: ReadOptions | None,
    max_rows: int | None = None,
    optional: Sequence[str] = (),
    others: bool = False,
) -> Table:
    """The table without rows of labels or totals. It has a `Linked` table's id column too."""
    wanted = list(headers)
    if isinstance(source, Linked):
        wanted = [source.id, *(name for name in wanted if fold(name) != fold(source.id))]
        source = source.source
    table = read_table(
        source,
        wanted,
        optional=optional,
        others=others,
        with_first=True,
        max_rows=max_rows,
        options=options,
    )
    return replace(without_stray_rows(table), first=None)


def with_target(table: Table, target: Declared, skip: bool, quietly: bool = False) -> Table:
    """The rows that have the target. Others are refused, or with `skip` counted in a warning."""
    if isinstance(target, Attribute):
        absent: Mask = value_codes(table, target.with_details(other=None)) == ABSENT
    else:
        absent = missing_texts(table, target)
    if not absent.any():
        return table
    rows = absent[table[target.header].codes]
    if not skip:
        raise InputError(
            f"{table.place(int(rows.argmax()))}: {target.header} is missing, so the row has no "
            f"class ({counted(int(rows.sum()), 'such row')} in all). Fill it in, or give "
            "`skip_unlabelled=True`."
        )
    if not quietly:
        logger.warning("%s: skipped %s without a class.", table.source, counted(rows.sum(), "row"))
    return table.where(~rows)


def encode_rows(
    table: Table,
    source: Source | Linked,
    me: str | None,
    columns: Sequence[Declared],
    max_rows: int | None = None,
) -> Rows:
    """The rows of a table that `read_people` has read from `source`."""
    check_row_count(len(table), max_rows, table.source)
    values = {}
    for each in columns:
        if each.holder in (None, me):
            values[each.name] = read_values(table, each)
            if isinstance(each, Column):
                _check_filled(table, each, values[each.name])
    if not isinstance(source, Linked):
        return Rows(tuple(columns), values, len(table))
    return Rows(tuple(columns), values, len(table), *source.slots(str(me), table))


def _check_filled(table: Table, column: Column, values: Array) -> None:
    """An analysis leaves out rows that lack a value, so this party would take part in name only."""
    if column.type == "text" or not len(values):
        return
    if (np.isnan(values) if column.is_numeric else values < 0).all():
        raise InputError(
            f"{table.source}: {quoted(column.header)} has no value in any row, so none of the "
            "rows would count. Fill the column, or leave it out."
        )
