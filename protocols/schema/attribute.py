"""A model's view of a column: its bins or categories, each of which is a branch."""

import datetime
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from mpc import InputError
from protocols.schema.column import MAX_VALUES, MISSING, Column, check_texts
from protocols.tables.missing import NO_NUMBER
from protocols.tables.text import fold, number_text, quoted

EPOCH = datetime.date(1970, 1, 1)


def date_text(days: float) -> str:
    """The date that is so many days from 1970, as 2024-01-31."""
    try:
        return str(EPOCH + datetime.timedelta(days))
    except (OverflowError, ValueError):
        raise InputError("A cut between dates must be in the years 1 to 9999.") from None


def bin_names(cuts: Sequence[float], kind: str | None = None) -> tuple[str, ...]:
    """The names of the bins between `cuts`. Tree files hold these names, so they never change."""
    if not cuts:
        return ()
    texts = [date_text(cut) if kind == "date" else number_text(cut) for cut in cuts]
    between = (f"over {low} up to {high}" for low, high in pairwise(texts))
    return (f"up to {texts[0]}", *between, f"over {texts[-1]}")


@dataclass(frozen=True, init=False)
class Attribute:
    """A typed column, divided into `values`. A tree has one branch for each, and a table one row.

    Args:
        typed: The column. A name stands for a category, or with `cuts` for a number.
        values: The bins between any cuts, and then the texts allowed. "?" is a missing value.
        cuts: Rising numbers, or days from 1970. A number equal to a cut falls below it.
        **details: What else `Column` takes, such as `other` and `holder`.

    Example:
        Attribute("Wind", ("Strong", "Weak"))
        Attribute.binned("Age", [18, 65], ["?"], missing=["999"])
    """

    typed: Column
    values: tuple[str, ...]
    cuts: tuple[float, ...]

    def __init__(
        self, typed: Column | str, values: Iterable[str], cuts: Iterable[float] = (), **details: Any
    ) -> None:
        object.__setattr__(self, "values", tuple(values))
        object.__setattr__(self, "cuts", tuple(float(cut) + 0.0 for cut in cuts))
        if not isinstance(typed, Column):
            typed = Column(typed, "number" if self.cuts else "category")
        name, type = quoted(typed.name), details.get("type", typed.type)
        if not all(map(math.isfinite, self.cuts)) or any(a >= b for a, b in pairwise(self.cuts)):
            raise InputError(f"The cuts of {name} must be finite numbers in rising order.")
        check_texts(self.values, f"values of {name}", MAX_VALUES)
        if type == "text":
            raise InputError(f"{name} is a text, which has no branches. Make it a category.")
        if self.cuts and type == "category":
            raise InputError(f'{name} has cuts, so its type must be "number" or "date".')
        if self.values[: self.bins] != bin_names(self.cuts, type):
            raise InputError(
                f"The values of {name} must begin with its bins: use Attribute.binned."
            )
        other = details.get("other", typed.other)
        if other is not None and other not in self.words:
            raise InputError(f"`other` must be one of the values of {name}.")
        typed = replace(typed, **details, values=self._column_values(type, other))
        typed.check_not_missing(self.words)
        object.__setattr__(self, "typed", typed)

    def _column_values(self, type: str, other: str | None) -> tuple[str, ...]:
        if type == "category":
            return tuple(word for word in self.words if word != MISSING)
        listed = tuple(word for word in self.words if fold(word) not in NO_NUMBER)
        is_binary = type == "number" and len(listed) == 2 and not self.cuts and other is None
        return listed if is_binary else ()

    @classmethod
    def binned(
        cls, typed: Column | str, cuts: Sequence[float], words: Iterable[str] = (), **details: Any
    ) -> "Attribute":
        """The bins between `cuts`, and then the `words`, such as "?", allowed beside numbers."""
        type = details.get("type", typed.type if isinstance(typed, Column) else None)
        return cls(typed, (*bin_names(cuts, type), *words), cuts, **details)

    def with_details(self, **details: Any) -> "Attribute":
        """The same branches, of a column that differs in these `details`."""
        return Attribute(self.typed, self.values, self.cuts, **details)

    @property
    def name(self) -> str:
        return self.typed.name

    @property
    def header(self) -> str:
        """Its name in its holder's table, which is COL for the name `alice:COL`."""
        return self.typed.header

    column = header

    @property
    def holder(self) -> str | None:
        return self.typed.holder

    @property
    def other(self) -> str | None:
        return self.typed.other

    @property
    def unit(self) -> str:
        return self.typed.unit

    @property
    def kind(self) -> str | None:
        """What the bins hold, unless it is plain numbers: "date", or "amount" with a unit."""
        if not self.cuts:
            return None
        return "date" if self.typed.type == "date" else "amount" if self.unit else None

    @property
    def ordered(self) -> bool:
        """Whether it lists numbers, which in a prediction stand for those nearest to them."""
        return self.typed.type == "number" and not self.cuts

    @property
    def bins(self) -> int:
        """How many of the values are bins."""
        return len(self.cuts) + 1 if self.cuts else 0

    @property
    def words(self) -> tuple[str, ...]:
        """The values that are not bins."""
        return self.values[self.bins :]
