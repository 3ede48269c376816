"""A column's values in a frame: private to one holder, or hidden from both."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

import mpc
from mpc.typing import Array

Type = Literal["number", "date", "category", "condition", "text"]
MISSING = "?"
FALSE_AND_TRUE = ("false", "true")


@dataclass(frozen=True, eq=False, repr=False)
class Private:
    """Values that their holder has in the clear.

    `data` has an entry for each of the holder's people, and a last one for a person whom it does
    not have. The other party has only that last entry, so both run the same NumPy code. Numbers,
    days from 1970, indices into `values` and truth values are all floats, with NaN for NULL.
    """

    type: Type
    data: Array
    _: KW_ONLY
    holder: str | None
    """None in pooled rows, where each party holds the values of its own people."""
    values: tuple[str, ...] = ()
    """Those of a category or a condition, or the two that a number can be."""
    is_nullable: bool = True
    """Whether the public columns allow it to be NULL."""

    def known(self) -> "Private":
        """The condition that it is not NULL."""
        return private_condition(~np.isnan(self.data), self.holder)

    def equals(self, index: int) -> "Private":
        """The condition that a category has this one of its values. It is false for NULL."""
        return private_condition(self.data == index, self.holder)

    def as_category(self) -> "Private":
        """A column of two numbers as the category of those two. Any other is one already."""
        if self.type != "number":
            return self
        data = np.where(np.isnan(self.data), np.nan, self.data == float(self.values[1]))
        return replace(self, type="category", data=data)

    def with_null_as_value(self) -> "Private":
        """A category in which NULL is the value `?`, if it can be NULL."""
        if not self.is_nullable:
            return self
        values = values_with_missing(self.values)
        data = np.nan_to_num(self.data, nan=values.index(MISSING))
        return replace(self, type="category", data=data, values=values, is_nullable=False)


@dataclass(frozen=True, eq=False, repr=False)
class Hidden:
    """Values that neither party has: one for each row of a linked frame, and 0 where NULL."""

    type: Type
    data: mpc.Secret
    is_null: mpc.Secret
    _: KW_ONLY
    values: tuple[str, ...] = ()
    is_nullable: bool = True

    def known(self) -> "Hidden":
        """The condition that it is not NULL."""
        return hidden_condition(~self.is_null)

    def equals(self, index: int) -> "Hidden":
        """The condition that a category has this one of its values. It is false for NULL."""
        return hidden_condition((self.data == index) & ~self.is_null)

    def as_category(self) -> "Hidden":
        """Itself: no hidden number lists its values."""
        return self

    def with_null_as_value(self) -> "Hidden":
        """A category in which NULL is the value `?`, if it can be NULL."""
        if not self.is_nullable:
            return self
        values = values_with_missing(self.values)
        wide = self.data.astype(mpc.UInt(len(values).bit_length()))
        data = mpc.where(self.is_null, values.index(MISSING), wide)
        return Hidden("category", data, self.is_null & False, values=values, is_nullable=False)


Series = Private | Hidden


def private_condition(holds: Array, holder: str | None) -> Private:
    data = holds.astype(float)
    return Private("condition", data, holder=holder, values=FALSE_AND_TRUE, is_nullable=False)


def hidden_condition(holds: mpc.Secret) -> Hidden:
    return Hidden("condition", holds, holds & False, values=FALSE_AND_TRUE, is_nullable=False)


def values_with_missing(values: tuple[str, ...]) -> tuple[str, ...]:
    return values if MISSING in values else (*values, MISSING)
