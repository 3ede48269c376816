"""How fields and blocks are written: COL:KIND, COL_A=COL_B, and parts joined by +."""

from collections.abc import Sequence

from mpc import InputError
from protocols.linkage.settings import BLOCK_KINDS, KINDS
from protocols.tables import fold


def field_parts(field: str) -> tuple[str, str]:
    """The column and the kind. The matcher has no columns, and may give the kind alone."""
    column, _, kind = field.rpartition(":")
    if kind.strip().lower() not in KINDS:
        raise InputError(
            f"Write the field {field!r:.80} as COL:KIND, where KIND is one of {', '.join(KINDS)}."
        )
    return column or kind, kind.strip().lower()


def block_parts(block: str, fields: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The column and kind of each part. Without a kind it is read as its field is, or as text."""
    kinds = {fold(column): kind for column, kind in fields}
    parts = []
    for part in block.split("+"):
        column, kind = _split_kind(part)
        parts.append((column, kind.lower() or kinds.get(fold(column), "text")))
    return parts


def of_holder(text: str, holder: int) -> str:
    """One holder's side of `A=B` or `A=B:KIND`."""
    both, kind = _split_kind(text)
    sides = both.split("=")
    if len(sides) > 2 or not all(sides):
        raise InputError(f"Write {text!r:.80} with one name for both files, or as COL_A=COL_B.")
    return sides[-holder] + f":{kind}" * bool(kind)


def _split_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition(":")
    return (column, kind.strip()) if column and kind.strip().lower() in BLOCK_KINDS else (text, "")
