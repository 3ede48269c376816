"""What can be read as a table, and the choices that settle an ambiguous file."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from mpc import InputError
from mpc.files import FilePath

MAX_ROWS = 2**26
MAX_COLUMNS = 16_384


class Frame(Protocol):
    """A pandas or polars frame, described so that neither need be imported."""

    @property
    def columns(self) -> Any: ...


Source = FilePath | Frame


@dataclass(frozen=True)
class ReadOptions:
    """`sheet` names a workbook's sheet. `decimal` is the decimal mark in numbers like 1,234."""

    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f'decimal is {self.decimal!r}, but must be "point" or "comma".')
