"""What a user says about columns, for a draft or on top of a schema."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mpc import InputError
from protocols.schema.column import MAX_VALUES
from protocols.tables.text import quoted, tidy

DEFAULT_BINS = 8
MAX_BINS = MAX_VALUES // 10
SHARED_MIN_ROWS = 8
"""The fewest rows behind anything that a draft shows the other party."""

_LISTS = ("keep", "drop", "categorical", "missing", "number", "reference")


@dataclass(frozen=True)
class DraftOptions:
    """The user's choices.

    Args:
        bins: The most bins of a number or a date.
        keep: Columns to keep as they are, although they look like identifiers or like two codings.
        drop: Columns to leave out.
        categorical: Columns whose numbers, or whose NA, are categories.
        missing: Texts for no value, each as "COL=TEXT", or as "TEXT" for every column.
        numeric_target: Whether a target of many numbers is a number, and not a list of classes.
        number: Columns whose odd values, such as 999, are real numbers.
        reference: For any category its first value, as "COL=VALUE".
        event: The class that a model of two classes predicts.
        min_rows: The fewest rows behind a listed value or a bin. By default 8 for one table, whose
            draft is to be shared, and 1 for both parties' tables together.

    Example:
        DraftOptions(missing=["age=999"], categorical=["stage"], reference=["stage=1"])
    """

    bins: int = DEFAULT_BINS
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    numeric_target: bool = False
    number: Sequence[str] = ()
    reference: Sequence[str] = ()
    event: str | None = None
    min_rows: int | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.bins <= MAX_BINS:
            raise InputError(f"`bins=` is {self.bins}, but must be from 2 to {MAX_BINS}.")
        if self.min_rows is not None and self.min_rows < 1:
            raise InputError(f"`min_rows=` is {self.min_rows}, but must be 1 or more.")
        for name in _LISTS:
            given = getattr(self, name)
            if isinstance(given, Mapping):
                given = [f"{column}={text}" for column, text in given.items()]
            if isinstance(given, str) or not all(isinstance(each, str) for each in given):
                raise InputError(f"`{name}=` must be a list of texts.")
            object.__setattr__(self, name, tuple(given))

    def least_rows(self, tables: int) -> int:
        """`min_rows` for a draft of so many tables."""
        return self.min_rows or (SHARED_MIN_ROWS if tables == 1 else 1)

    def missing_pairs(self, is_column: Callable[[str], bool]) -> list[tuple[str | None, str]]:
        """Each of `missing` as a column and a text. The column is None where none is named."""
        pairs = [_split(each, is_column) for each in self.missing]
        return [(column, text) for column, text in pairs if text]

    def reference_pairs(self, is_column: Callable[[str], bool]) -> list[tuple[str, str]]:
        """Each of `reference` as a column and its value."""
        pairs = []
        for each in self.reference:
            column, value = _split(each, is_column)
            if column is None:
                raise InputError(f"`reference=` takes COL=VALUE, and not {quoted(each)}.")
            pairs.append((column, value))
        return pairs


def _split(given: str, is_column: Callable[[str], bool]) -> tuple[str | None, str]:
    """COL=TEXT, of which either side may hold "=" too. A misspelt COL is left to the caller."""
    ways = [(given[:at], tidy(given[at + 1 :])) for at, c in enumerate(given) if c == "="]
    named = [way for way in ways if is_column(way[0])]
    misspelt = [way for way in ways if any(map(str.isalpha, way[0]))]
    return next(iter(named + misspelt), (None, tidy(given)))
