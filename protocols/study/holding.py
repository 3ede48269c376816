"""A party's table, read once and checked against the study before anything connects."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mpc import InputError
from mpc.files import FilePath
from mpc.typing import Array
from protocols.alignment import AlignedIds
from protocols.linkage.keys.encoding import Encoded, encode
from protocols.linkage.kinds import COMPARED_AS
from protocols.linkage.records import Records
from protocols.linkage.records.columns import field_parts
from protocols.linkage.records.diagnosis import explain_unseen
from protocols.linkage.records.fields import FieldReader
from protocols.linkage.records.reading import records_of
from protocols.linked import Linked
from protocols.schema import Rows
from protocols.schema.column import HOLDERS
from protocols.schema.rows import encode_rows, read_people
from protocols.study.entries import nearest
from protocols.study.plan import Link, Study
from protocols.tables import ReadOptions, Source, Table
from protocols.tables.dates import DateOptions
from protocols.tables.table import only_column
from protocols.tables.text import Names, counted, name_key, quoted

_IN_A_STUDY = [
    (r"give `missing='[^=`]*=([^`]*)'`", r'add "\1" to `missing` in the study'),
    (r"give `number=[^`]*`", "give the column `real = true` in the study"),
    (r"give `categorical=[^`]*`", "list its `values` in the study"),
    (r"name it with `missing=`", "add it to `missing` in the study"),
    (r"`(missing|not_missing)=[^`]*`", r"`\1` in [link]"),
    (r"`(trees|min_rows)=`", r"`\1`"),
    (r"`min_rows=(\d+)`", r"`min_rows = \1`"),
    (r"Raise `max_steps=`, or look", "Look"),
    (r"\bthe schema\b", "the study"),
    (r"Each row needs an id of its own\.", "If a person has several rows, set `repeated = true`."),
]


@dataclass(frozen=True, eq=False, repr=False)
class Holding:
    """One party's input to `run_study`, from `read_holding`."""

    study: Study
    me: str
    rows: Rows
    """Of a linked study, they have slots only once they are `aligned`."""
    notes: tuple[str, ...] = ()
    """What the party should know about its file."""
    ids: Table | None = None
    records: Records | None = None
    """For the linkage, unless an alignment was given."""
    encoded: Encoded | None = None

    def ready_to_link(self) -> "Holding":
        """With the linkage's work done that depends on the data, where the peer cannot time it."""
        if self.records is None or self.encoded is not None:
            return self
        return replace(self, encoded=encode(self.records, None))

    def aligned(self, alignment: AlignedIds | FilePath) -> "Holding":
        """With a slot for each row."""
        assert self.ids is not None and self.study.link is not None
        holder = self.study.link.holders[self.me]
        linked = Linked(self.ids.source, alignment, holder.id, holder.repeated)
        half, slots = linked.slots(self.me, self.ids)
        return replace(self, rows=replace(self.rows, half=half, slots=slots))


def read_holding(
    study: Study,
    me: str,
    source: Source,
    alignment: AlignedIds | FilePath | None = None,
    options: ReadOptions | None = None,
) -> Holding:
    """Read a party's table by the study. One error has the faults of all its columns.

    Args:
        study: The agreed plan.
        me: "alice" or "bob".
        source: A file, or a pandas or polars frame.
        alignment: That of an earlier linkage, or its file. The table then needs no link fields.
        options: How to read the file.

    Example:
        own = read_holding(study, "alice", "cohort.csv", options=ReadOptions(date_order="dmy"))
    """
    if me not in HOLDERS:
        raise InputError(f"A study has the parties alice and bob, and not {quoted(me)}.")
    link, faults = study.link, _Faults()
    if link is None and alignment is not None:
        raise InputError("This study pools its rows, so it takes no alignment.")
    columns = [each for each in study.columns if each.holder in (None, me)]
    identifying = [link.holders[me].id] if link else []
    if link and alignment is None:
        identifying += [name for each in link.holders[me].fields for name in _headers(each)]
    table = _read(source, [*identifying, *(each.header for each in columns)], options, faults)
    values: dict[str, Array] = {}
    for column in columns:
        if column.header in table:
            with faults.noted():
                values |= encode_rows(table, source, me, [column]).values
    own = Holding(study, me, Rows(study.columns, values, len(table)))
    if link and identifying[0] in table:
        id = identifying[0]
        own = replace(own, ids=only_column(table, id, table[id]))
        if alignment is None:
            own = _with_records(own, table, link, faults)
        else:
            with faults.noted():
                own = own.aligned(alignment)
    faults.refuse(table.source)
    return own


class _Faults:
    def __init__(self) -> None:
        self.found: list[str] = []

    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.append(str(error))

    def refuse(self, source: str) -> None:
        faults = list(dict.fromkeys(map(in_a_study, self.found)))
        if len(faults) > 1:
            heading = f"{source} does not fit the study, in {counted(len(faults), 'way')}:"
            raise InputError("\n- ".join([heading, *faults]))
        if faults:
            raise InputError(faults[0])


def _read(
    source: Source, headers: Sequence[str], options: ReadOptions | None, faults: _Faults
) -> Table:
    """The columns that are there. Each one that is not is a fault."""
    headers = list({name_key(each): each for each in headers}.values())
    table = read_people(source, [], options, optional=headers)
    wanted = Names(headers)
    spare = [each for each in table.header if each and not wanted.find(each)]
    for header in headers:
        if header not in table:
            advice = nearest(header, spare) if spare else ""
            faults.found.append(f"{table.source} has no column {quoted(header)}. {advice}".strip())
    if table.names and not len(table):
        raise InputError(f"{table.source} has no rows.")
    return table


def _headers(field: str) -> list[str]:
    """An id may be made of several columns, as in site+number:exact."""
    column, kind = field_parts(field)
    return column.split("+") if COMPARED_AS[kind] == "exact" else [column]


def _with_records(own: Holding, table: Table, link: Link, faults: _Faults) -> Holding:
    holder = link.holders[own.me]
    fields = [each for each in holder.fields if all(name in table for name in _headers(each))]
    listed = link.missing, link.not_missing
    dates = table.date_order, table.latest_year, table.date_origin
    try:
        if not holder.repeated:
            table.ids(holder.id)
        records = records_of(table, holder.id, fields, (), *listed, True) if fields else None
    except InputError as error:
        faults.found.append(str(error))
        # The reader stopped at its first fault, so try each field alone.
        for column, kind in map(field_parts, fields):
            if column in table:
                with faults.noted():
                    FieldReader(table, DateOptions(*dates), *listed).fields([(column, kind)])
        return own
    notes = [*records.notes, *explain_unseen(records)] if records else []
    return replace(own, records=records, notes=tuple(map(in_a_study, notes)))


def in_a_study(message: str) -> str:
    """The message with the entries of a study file, where it advises a command's options."""
    for pattern, words in _IN_A_STUDY:
        message = re.sub(pattern, words, message)
    return message
