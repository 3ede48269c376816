"""From a holder's table to its records."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mpc import InputError
from protocols.linkage.kinds import COMPARED_AS
from protocols.linkage.methods import MAX_RECORDS, check_choice
from protocols.linkage.records import Records
from protocols.linkage.records.columns import block_parts, field_parts
from protocols.linkage.records.fields import FieldReader
from protocols.linkage.records.repeats import check_same_people, commonest
from protocols.linkage.records.variants import with_key
from protocols.tables import ReadOptions, Source, Table, dates, fold, read_table
from protocols.tables.sources import DATE_ORDERS, TooManyRows
from protocols.tables.text import counted

_LIMIT = f"A linkage takes 1 to {MAX_RECORDS:,}."


def load_records(
    source: Source,
    id: str,
    fields: Sequence[str],
    blocks: Sequence[str] = (),
    *,
    date_order: str | None = None,
    latest_year: int | None = None,
    missing: Sequence[str] = (),
    options: ReadOptions | None = None,
    keep_empty: bool = False,
    date_origin: str | None = None,
    not_missing: Sequence[str] = (),
) -> Records:
    """Read a holder's table, and normalise the values that a linkage compares.

    Args:
        source: A file, or a pandas or polars frame.
        id: The column that names each person. Rows with one id become one record.
        fields: The columns to compare, each as `COL:KIND`, or `COL+COL:exact` for one key.
        blocks: For each pass, `COL` or `COL:year`, or several of these joined by `+`.
        date_order, latest_year, date_origin: How to read dates, in place of those in `options`.
        missing: Texts that stand for no value, as an empty cell and Unknown do.
        options: What settles an ambiguous file.
        keep_empty: Keep a row with no field among the records, and accept a table with no row.
        not_missing: Real values that would be taken for placeholders.

    Example:
        records = load_records("patients.csv", "nr", ["surname:name", "born:date"])
    """
    check_choice("`date_order=`", date_order or "dmy", DATE_ORDERS)
    named = [field_parts(field) for field in fields]
    parts = [*named, *(part for block in blocks for part in block_parts(block, named))]
    keys = [column for column, kind in named if _may_be_key(column, kind)]
    wanted = [id, *(column for column, _ in parts if column not in keys)]
    optional = [name for key in keys for name in (key, *key.split("+"))]
    wanted = list({fold(column): column for column in wanted}.values())
    try:
        table = read_table(source, wanted, optional=optional, max_rows=MAX_RECORDS, options=options)
    except TooManyRows as error:
        raise InputError(f"{error.source} has too many rows. {_LIMIT}") from None
    table = replace(
        table,
        date_order=date_order or table.date_order,
        latest_year=latest_year or table.latest_year,
        date_origin=date_origin or table.date_origin,
    )
    return records_of(table, id, fields, blocks, missing, not_missing, keep_empty)


def _may_be_key(column: str, kind: str) -> bool:
    """Whether it stands for several columns, unless the table has one of that very name."""
    return "+" in column and COMPARED_AS[kind] == "exact"


def records_of(
    table: Table,
    id: str,
    fields: Sequence[str],
    blocks: Sequence[str] = (),
    missing: Sequence[str] = (),
    not_missing: Sequence[str] = (),
    keep_empty: bool = False,
) -> Records:
    """As `load_records`, for a table that has been read."""
    named = [field_parts(field) for field in fields]
    passes = [block_parts(block, named) for block in blocks]
    columns = [column for column, _ in named]
    if len(set(map(fold, columns))) < len(columns):
        raise InputError("A column is given as a field twice, so it would count twice.")
    if len(table) > MAX_RECORDS or not (len(table) or keep_empty):
        raise InputError(f"{table.source} has {counted(len(table), 'row')}. {_LIMIT}")
    for column, kind in named:
        if _may_be_key(column, kind) and column not in table:
            table = with_key(table, column, kind, {*map(fold, missing)})
    date_options = dates.DateOptions(table.date_order, table.latest_year, table.date_origin)
    reader = FieldReader(table, date_options, missing, not_missing)
    values = reader.fields(named)
    keys = [reader.block(parts) for parts in passes]
    is_filled = reader.is_filled
    ids, people = table.people(id)  # not before, so that they reuse the memory of the cells
    if len(ids) < len(table):
        strangers = check_same_people(table, id, people, values)
        reader.note(
            f"{len(table):,} rows have {counted(len(ids), 'id')}. Each id is one record, with the "
            "commonest value of each field."
            + f" Rows that differ from their id's first in most fields: {strangers:,}."
            * bool(strangers)
        )
        values, keys = ([commonest(each, people) for each in part] for part in (values, keys))
        is_filled = np.bincount(people, is_filled) > 0
    # A row of placeholders stays, so that the number of records says nothing about them.
    rows = np.flatnonzero(is_filled)
    if keep_empty:
        if len(rows) < len(ids):
            reader.note(f"no field to compare in {counted(len(ids) - len(rows), 'row')}.")
        rows = np.arange(len(ids))
    elif not len(rows):
        raise InputError(f"{table.source} has no row with a value in any field.")
    if len(rows) < len(ids):
        reader.note(f"left out {counted(len(ids) - len(rows), 'row')} with no field to compare.")
    if keys and (lost := int((~np.any([key.is_present for key in keys], axis=0))[rows].sum())):
        reader.note(f"no block covers {counted(lost, 'row')}, for lack of a value to block on.")
    return Records(
        ids if len(rows) == len(ids) else [ids[row] for row in rows.tolist()],
        tuple(COMPARED_AS[kind] for _, kind in named),
        tuple(each.take(rows) for each in values),
        tuple(tuple(kind for _, kind in parts) for parts in passes),
        tuple(key.take(rows) for key in keys),
        tuple(reader.notes),
        columns=tuple(columns),
        source=table.source,
        foreign_text=reader.foreign_text,
        empty_ids=() if keep_empty else tuple(ids[r] for r in np.flatnonzero(~is_filled)),
        given_kinds=tuple(kind for _, kind in named),
        hints=tuple(reader.hints),
    )
