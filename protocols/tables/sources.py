"""What can be read as a table, and the choices that settle an ambiguous file."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from mpc import InputError
from mpc.files import FilePath

MAX_ROWS = 2**26
MAX_COLUMNS = 16_384
DATE_ORDERS = ("dmy", "mdy", "ymd")


class Frame(Protocol):
    """A pandas or polars frame, described so that neither need be imported."""

    @property
    def columns(self) -> Any: ...


Source = FilePath | Frame


@dataclass(frozen=True)
class ReadOptions:
    """`sheet` names a workbook's sheet. `decimal` is the decimal mark in numbers like 1,234.
    `encoding` is that of a text file, where it is not UTF-8, UTF-16 or cp1252. `date_order` says
    how to read 01/02/1970, `latest_year` is the last year that two digits can mean, and
    `date_origin` names the program whose count of days a date such as 21143 is."""

    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    date_order: str | None = None
    latest_year: int | None = None
    date_origin: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f'decimal is {self.decimal!r}, but must be "point" or "comma".')

    def for_files(self, count: int) -> list["ReadOptions"]:
        """The options for each of so many files. Some may name one for each file, as A=B."""
        options = [self] * count
        for name in ("encoding", "date_order", "date_origin"):
            parts = (getattr(self, name) or "").split("=")
            if len(parts) == count:
                changes: list[dict[str, Any]] = [{name: part.strip() or None} for part in parts]
                options = [
                    replace(own, **change) for own, change in zip(options, changes, strict=True)
                ]
        return options


class TooManyRows(InputError):
    """The table in `source` has more rows than its reader asked for."""

    source: str


def check_row_count(count: int, max_rows: int | None, source: str) -> None:
    """Refuse more rows than the user allowed, or than any table may have."""
    if max_rows is not None and count > max_rows:
        error = TooManyRows(
            f"{source} has more than {max_rows:,} rows. Raise `max_rows=`, on every side alike."
        )
        error.source = source
        raise error
    if count > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit.")
