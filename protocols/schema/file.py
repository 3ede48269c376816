"""The entries of a stored schema, in its TOML file or in a model, and their migration."""

import datetime
import math
from typing import Any, Literal

import msgspec
import tomli_w

from mpc import InputError
from protocols.schema.attribute import EPOCH, Attribute, date_text
from protocols.schema.column import MISSING, OTHER, Column, ColumnType
from protocols.schema.quantities import listed_unit
from protocols.tables.text import quoted

FORMAT = 3
MAX_SCHEMA_BYTES = 4_000_000
_PREFACE = """\
# A schema. It is public: both parties hold the same copy, and a trained tree includes it.
# Of equally good attributes or equally common classes, the earlier wins. "?" is a missing value.
"""

Texts = list[str | bool | int]
"""People write values = [1, 2, 3] and [true, false], and mean the texts."""


class _Entries(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class AttributeEntries(_Entries):
    """An [[attribute]] section."""

    name: str
    type: ColumnType | None = None
    holder: str | None = None
    unit: str = ""
    range: list[Any] | None = None
    missing: Texts = []
    real: bool = False
    cuts: list[Any] | None = None
    values: Texts = []
    codes: Texts = []
    other: str | None = None
    kind: Literal["amount", "date"] | None = None
    """Of format 2, where `type` is now."""


class SchemaEntries(_Entries):
    """The whole file, without `format`."""

    linked: bool = False
    target: str | None = None
    target_type: ColumnType | None = None
    target_holder: str | None = None
    target_range: list[Any] | None = None
    target_missing: Texts = []
    target_real: bool = False
    target_codes: Texts = []
    target_other: str | None = None
    classes: Texts = []
    center: float = 0.0
    scale: float | None = None
    unit: str = ""
    attribute: list[AttributeEntries] = []
    missing: Texts = []
    """Of formats 1 and 2, for all columns alike."""


def read_entries(content: object) -> SchemaEntries:
    """The entries of any format, checked and migrated to the newest."""
    try:
        entries = msgspec.convert(content, SchemaEntries)
    except msgspec.ValidationError as error:
        raise InputError(f"The schema has a faulty entry. {error}.") from None
    _migrate(entries)
    return entries


def _migrate(entries: SchemaEntries) -> None:
    """Give each column its type and its own missing texts, which formats 1 and 2 lack.

    It goes by the entries and not by the format's number, which a file written by hand may omit.
    """
    for each in entries.attribute:
        if each.type is None:
            # An empty list of cuts marked numbers that were too few for bins.
            is_number = each.cuts is not None or each.kind or each.unit or each.range
            each.type = "date" if each.kind == "date" else "number" if is_number else "category"
            if each.cuts == [] and not each.unit:
                each.unit = listed_unit(texts(each.values))
        each.kind, each.missing = None, list(dict.fromkeys([*each.missing, *entries.missing]))
    if entries.target is not None:
        entries.target_missing = list(dict.fromkeys([*entries.target_missing, *entries.missing]))
    entries.missing = []


def texts(items: Texts) -> tuple[str, ...]:
    return tuple(item if isinstance(item, str) else str(item).lower() for item in items)


def to_attribute(entries: AttributeEntries) -> Attribute:
    """The attribute that a migrated section describes."""
    column = Column(entries.name, entries.type or "category")
    cuts, words, other = (
        to_numbers(entries.cuts, column, "cuts"),
        texts(entries.values),
        entries.other,
    )
    if column.is_numeric and not cuts and not set(words) - {MISSING}:
        words, other = (OTHER, *words), OTHER  # Statistics need no bins. A tree gets one branch.
    return Attribute.binned(
        column,
        cuts,
        words,
        codes=texts(entries.codes),
        other=other,
        missing=texts(entries.missing),
        range=to_numbers(entries.range, column, "range") or None,
        unit=entries.unit,
        real=entries.real,
        holder=entries.holder,
    )


def from_attribute(attribute: Attribute) -> AttributeEntries:
    column = attribute.typed
    return AttributeEntries(
        name=column.name,
        type=column.type,
        holder=column.holder,
        unit=column.unit,
        range=from_numbers(column.range, column),
        missing=list(column.missing),
        real=column.real,
        cuts=from_numbers(attribute.cuts, column),
        values=list(attribute.words),
        codes=list(column.codes),
        other=column.other,
    )


def to_numbers(items: list[Any] | None, column: Column, entry: str) -> tuple[float, ...]:
    """The numbers of an entry such as `cuts`. Dates become days from 1970."""
    needs = f"{quoted(column.name)} needs `{entry}` to be"
    try:
        if column.type == "date":
            days = (datetime.date.fromisoformat(str(item)) - EPOCH for item in items or ())
            return tuple(each.days for each in days)
        return msgspec.convert(items or (), tuple[float, ...])
    except (ValueError, msgspec.ValidationError):
        if column.type == "date":
            raise InputError(f'{needs} dates, as in ["2024-01-31"].') from None
        raise InputError(f"{needs} a list of numbers, as in [18, 65.5].") from None


def from_numbers(numbers: tuple[float, ...] | None, column: Column) -> list[Any] | None:
    if not numbers:
        return None
    return [date_text(math.floor(n)) if column.type == "date" else n for n in numbers]


def schema_toml(entries: dict[str, Any]) -> str:
    """The text of a schema file."""
    text = tomli_w.dumps({"format": FORMAT, **entries})
    # Two people agree on this file by reading it, so no character in it may be invisible.
    text = _PREFACE + "".join(c if c.isprintable() or c == "\n" else _escape(c) for c in text)
    if len(text.encode()) > MAX_SCHEMA_BYTES:
        raise InputError(f"The schema is over {MAX_SCHEMA_BYTES:,} bytes. Leave some columns out.")
    return text


def _escape(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
