"""How fields and blocks are written: COL:KIND, and parts joined by +."""

from collections.abc import Sequence

from mpc import InputError
from protocols.linkage.kinds import BLOCK_KINDS, COMPARED_AS
from protocols.tables import fold


def field_parts(field: str) -> tuple[str, str]:
    """The column and the kind. The matcher has no columns, and may give the kind alone."""
    column, _, kind = field.rpartition(":")
    if kind.strip().lower() not in COMPARED_AS:
        raise InputError(
            f"Write the field {field!r:.80} as COL:KIND, where KIND is one of "
            f"{', '.join(COMPARED_AS)}."
        )
    return column or kind, kind.strip().lower()


def block_parts(block: str, fields: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The column and kind of each part. Without a kind it is read as its field is, or as text."""
    kinds = {fold(column): kind for column, kind in fields}
    parts = []
    for part in block.split("+"):
        column, kind = split_kind(part)
        parts.append((column, kind.lower() or kinds.get(fold(column), "text")))
    return parts


def split_kind(text: str) -> tuple[str, str]:
    """The column and the kind of `COL:KIND`, or all of the text and no kind."""
    column, _, kind = text.rpartition(":")
    return (column, kind.strip()) if column and kind.strip().lower() in BLOCK_KINDS else (text, "")
