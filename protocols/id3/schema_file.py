"""A schema as a TOML file, and as the same entries inside a tree file."""

import json
from typing import Any

from mpc import InputError
from mpc.files import FilePath, check_entries, read_toml, write_text
from protocols.id3.schema import Attribute, Schema
from protocols.tables.text import number_text, quoted

MAX_SCHEMA_BYTES = 4_000_000
_LINE_WIDTH = 100
_PREFACE = """\
# An ID3 schema. It is public: both parties hold the same copy, and the tree includes it.
# Of equally good attributes or equally common classes, the earlier wins. "?" is a missing value.
format = 1
"""


def read_schema(path: FilePath) -> Schema:
    """The schema in a TOML file."""
    return from_entries(read_toml(path, MAX_SCHEMA_BYTES), str(path))


def write_schema(schema: Schema, path: FilePath) -> None:
    """Replace `path` with the schema."""
    text = schema_toml(schema)
    if len(text.encode()) > MAX_SCHEMA_BYTES:
        raise InputError(f"The schema is over {MAX_SCHEMA_BYTES:,} bytes. Leave some columns out.")
    write_text(path, text)


def schema_toml(schema: Schema) -> str:
    """The text of a schema file."""
    entries = to_entries(schema)
    sections = [_PREFACE + _assignments({k: v for k, v in entries.items() if k != "attribute"})]
    sections += ["[[attribute]]\n" + _assignments(table) for table in entries["attribute"]]
    return "\n".join(sections)


def to_entries(schema: Schema) -> dict[str, Any]:
    """The schema as plain data, without the entries that have their default."""
    attributes = [
        {"name": a.name, "cuts": list(a.cuts), "values": list(a.words), "other": a.other}
        for a in schema.attributes
    ]
    entries = {
        "target": schema.target,
        "classes": list(schema.classes),
        "missing": list(schema.missing),
        "attribute": [{k: v for k, v in table.items() if v} for table in attributes],
    }
    return {key: value for key, value in entries.items() if value}


def from_entries(entries: object, source: str) -> Schema:
    """The schema that plain data describes."""
    try:
        if not isinstance(entries, dict):
            raise InputError("The schema must be a table of entries.")
        check_entries(entries, ["target", "classes", "missing", "attribute"], "The schema")
        tables = entries.get("attribute")
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise InputError("The schema needs one [[attribute]] section for each column.")
        return Schema(
            target=_text(entries, "target", "The schema"),
            classes=_texts(entries, "classes", "The schema"),
            attributes=tuple(_attribute(table, n) for n, table in enumerate(tables, 1)),
            missing=_texts(entries, "missing", "The schema"),
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _attribute(table: dict[str, Any], number: int) -> Attribute:
    check_entries(table, ["name", "values", "cuts", "other"], f"Attribute {number}")
    name = _text(table, "name", f"Attribute {number}")
    owner = f"Attribute {quoted(name)}"
    cuts = table.get("cuts", [])
    if not isinstance(cuts, list) or not all(type(cut) in (int, float) for cut in cuts):
        raise InputError(f"{owner} needs `cuts` to be a list of numbers, as in [18, 65.5].")
    try:
        cuts = [float(cut) for cut in cuts]
    except OverflowError:
        raise InputError(f"{owner} has a cut that is too large.") from None
    other = _text(table, "other", owner) if "other" in table else None
    return Attribute.binned(name, cuts, _texts(table, "values", owner), other)


def _text(table: dict[str, Any], key: str, owner: str) -> str:
    text = table.get(key)
    if not isinstance(text, str):
        raise InputError(f'{owner} needs `{key}`, as text in quotes: {key} = "…".')
    return text


def _texts(table: dict[str, Any], key: str, owner: str) -> tuple[str, ...]:
    items = table.get(key, [])
    if isinstance(items, list):
        # People write values = [1, 2, 3] and [true, false], and mean the texts.
        items = [
            str(item).lower() if isinstance(item, int) and abs(item) < 2**63 else item
            for item in items
        ]
        if all(isinstance(item, str) for item in items):
            return tuple(items)
    raise InputError(f'{owner} needs `{key}` to be a list of texts in quotes, as in ["a", "1.5"].')


def _assignments(table: dict[str, Any]) -> str:
    lines = []
    for key, value in table.items():
        if not isinstance(value, list):
            lines.append(f"{key} = {_literal(value)}")
            continue
        items = [_literal(item) for item in value]
        if len(line := f"{key} = [{', '.join(items)}]") <= _LINE_WIDTH:
            lines.append(line)
            continue
        lines += [f"{key} = [", "   "]
        for item in items:
            if lines[-1].strip() and len(lines[-1]) + len(item) + 2 > _LINE_WIDTH:
                lines.append("   ")
            lines[-1] += f" {item},"
        lines.append("]")
    return "\n".join(lines) + "\n"


def _literal(value: str | float) -> str:
    if not isinstance(value, str):
        return number_text(value)
    # Two people agree on this file by reading it, so no character in it may be invisible.
    escaped = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else _escape(ord(c)) for c in escaped)


def _escape(code: int) -> str:
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
