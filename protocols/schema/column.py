"""A typed column: what its cells mean, and who holds it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar, get_args

from mpc import InputError
from protocols.tables.missing import BLANK
from protocols.tables.text import Names, fold, listing, name_key, quoted, tidy

ColumnType = Literal["category", "number", "date", "text"]

MISSING = "?"
"""How a list of values names the missing one."""
OTHER = "other"
"""The value under which a draft gathers those that it does not list."""
HOLDERS = ("alice", "bob")
MAX_VALUES = 1_000
MAX_TEXT_LENGTH = 1_000


@dataclass(frozen=True)
class Column:
    """The public description of one column.

    Args:
        name: Its name in the schema. Where both holders have one so called, it is `alice:COL`.
        type: "category", "number", "date" or "text".
        values: A category's values, of which the first is the reference and the last the event.
            A number has them only if it takes just two.
        codes: What the file holds for each of `values`, if not the values themselves.
        other: The value that stands for every text that is not listed, or "?" if those are missing.
        missing: Its own texts for no value, such as "999". An empty cell and NA need no mention.
        range: The least and the greatest number allowed. For dates, in days from 1970.
        unit: A number's currency or unit, which a cell may leave out.
        real: Whether 999 and other values that look like codes are real numbers, and <5 is 5.
        holder: In linked data, "alice" or "bob".

    Example:
        Column("age", "number", range=(0, 120), missing=("999",))
        Column("smoking", values=("never", "current"), codes=("1", "2"), missing=("9",))
    """

    name: str
    type: ColumnType = "category"
    values: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    other: str | None = None
    missing: tuple[str, ...] = ()
    range: tuple[float, float] | None = None
    unit: str = ""
    real: bool = False
    holder: str | None = None

    def __post_init__(self) -> None:
        check_texts([self.name], "column names", 1)
        name = quoted(self.name)
        for field in ("values", "codes", "missing"):
            if isinstance(texts := getattr(self, field), str):
                raise InputError(f"`{field}` of {name} must be a list of texts, not one text.")
            object.__setattr__(self, field, tuple(texts))
            if texts:
                check_texts(
                    texts, f"{field.replace('missing', 'missing texts')} of {name}", MAX_VALUES
                )
        if self.type not in get_args(ColumnType):
            raise InputError(f"The type of {name} is one of {listing(get_args(ColumnType))}.")
        if self.holder not in (None, *HOLDERS):
            raise InputError(f'The holder of {name} must be "alice" or "bob".')
        if self.unit and self.type != "number":
            raise InputError(f'{name} has a unit, so its type must be "number".')
        if self.range is not None:
            self._check_range(self.range)
        self._check_values()

    def _check_range(self, ends: tuple[float, float]) -> None:
        if not self.is_numeric:
            raise InputError(f"{quoted(self.name)} has a `range`, which needs numbers or dates.")
        if len(ends) != 2 or not all(map(math.isfinite, ends)) or ends[0] > ends[1]:
            raise InputError(f"The `range` of {quoted(self.name)} is its least and its greatest.")
        object.__setattr__(self, "range", (float(ends[0]), float(ends[1])))

    def _check_values(self) -> None:
        name = quoted(self.name)
        if (
            self.values
            and self.type != "category"
            and (self.type, len(self.values)) != ("number", 2)
        ):
            raise InputError(f"{name} lists values, so it must be a category.")
        if self.codes and (self.type != "category" or len(self.codes) != len(self.values)):
            raise InputError(f"With `codes`, {name} must be a category with one for each value.")
        if MISSING in self.values:
            raise InputError(
                f'"{MISSING}" means a missing value, so it cannot be a class or a level.'
            )
        if self.type == "category" and self.other not in (None, MISSING, *self.values):
            raise InputError(f"`other` must be one of the values of {name}.")
        self.check_not_missing([*self.values, *self.codes])

    def check_not_missing(self, values: Sequence[str]) -> None:
        """Refuse a value that is among the column's texts for no value."""
        absent = set(map(fold, self.missing)) - BLANK
        if both := [text for text in values if fold(text) in absent]:
            raise InputError(
                f"{quoted(both[0])} is in `missing`, so it cannot be a value of "
                f'{quoted(self.name)} too. Among values, write "{MISSING}" in its place.'
            )

    @property
    def header(self) -> str:
        """Its name in its holder's table, which is COL for the name `alice:COL`."""
        return self.name.removeprefix(f"{self.holder}:") if self.holder else self.name

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers or dates."""
        return self.type in ("number", "date")


class _Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def header(self) -> str: ...
    @property
    def holder(self) -> str | None: ...


Named = TypeVar("Named", bound=_Named)


def find_column(columns: Sequence[Named], name: str) -> Named:
    """The one of `columns` that a user means.

    Args:
        columns: Columns, or attributes.
        name: COL, `alice:COL` or `bob:COL`, in any letter case.

    Example:
        find_column([Column("Age", "number", holder="bob")], "bob:age").name  # "Age"
    """
    found = matching_columns(columns, name)
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"The schema has {'more than one' if found else 'no'} column {quoted(name)}. "
        f"It has: {listing([each.name for each in found or columns], most=30)}."
    )


def matching_columns(columns: Sequence[Named], name: str) -> list[Named]:
    """All that `name` could mean."""
    if found := [columns[i] for i in Names(each.name for each in columns).find(name)]:
        return found
    holder, header = split_holder(name)
    held = [each for each in columns if holder in (None, each.holder)]
    return [each for each in held if name_key(each.header) == name_key(header)]


def split_holder(name: str) -> tuple[str | None, str]:
    """The holder and the column in `alice:COL` or `bob:COL`. Any other name has no holder."""
    holder, _, column = name.partition(":")
    holder = holder.strip().lower()
    return (holder, column) if holder in HOLDERS and column else (None, name)


def check_texts(texts: Sequence[str], what: str, most: int) -> None:
    """Refuse anything but 1 to `most` different texts. `what` names them in the message."""
    if not texts:
        raise InputError(f"There are no {what}, and at least one is needed.")
    if len(texts) > most:
        raise InputError(f"There are {len(texts):,} {what}, and the limit is {most:,}.")
    for text in texts:
        if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
            raise InputError(f"The {what} must be Unicode text.")
        if not tidy(text):
            raise InputError(f"One of the {what} is empty.")
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{quoted(text)}, one of the {what}, is longer than {MAX_TEXT_LENGTH:,} characters."
            )
    text, times = Counter(map(tidy, texts)).most_common(1)[0]
    if times > 1:
        raise InputError(f"{quoted(text)} is listed twice among the {what}.")
