"""The columns that an analysis names, and one party's values of them."""

import logging
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linked import Layout, Linked
from protocols.schema.attribute import MISSING, Attribute
from protocols.schema.schema import Schema
from protocols.tables.text import fold, quoted

if TYPE_CHECKING:
    from protocols.tables import Table

logger = logging.getLogger(__name__)

DEFAULT_MIN_CELL = 5
MAX_MIN_CELL = 1_000_000
LARGEST, SMALLEST = 1e15, 1e-12
"""The limits of a column's largest number."""


@dataclass(frozen=True)
class Variable:
    """A column of the schema, taken as numbers or as categories."""

    attribute: Attribute
    is_number: bool
    levels: tuple[str, ...]
    """Its categories, or those of its numbers that the schema lists."""

    @classmethod
    def categories(cls, attribute: Attribute, *, with_missing: bool) -> "Variable":
        levels = (value for value in attribute.values if with_missing or value != MISSING)
        return cls(attribute, False, tuple(levels))

    @classmethod
    def inferred(cls, attribute: Attribute) -> "Variable":
        """Numbers if the schema has bins or lists nothing but numbers, and else categories."""
        from protocols.schema.spellings import NO_VALUE

        if attribute.cuts:
            return cls(attribute, True, ())
        words = (word for word in attribute.values if fold(word) not in {MISSING, *NO_VALUE})
        listed = cls(attribute, True, tuple(words))
        if listed.levels and not np.isnan(listed.numbers).any():
            return listed
        return cls.categories(attribute, with_missing=False)

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def holder(self) -> str | None:
        return self.attribute.holder

    @property
    def numbers(self) -> Array:
        """What `read` gives for each of the levels."""
        import polars as pl

        from protocols.tables.numbers import parse_numbers

        if not self.is_number:
            return np.arange(len(self.levels))
        point, comma = parse_numbers(pl.Series(self.levels, dtype=pl.String))
        return np.where(np.isnan(point), comma, point)

    def read(self, table: "Table", missing: Sequence[str]) -> Array:
        """Each row's number or the index of its category, and NaN where it has none."""
        from protocols.schema.encoding import checked_value_codes

        attribute = replace(self.attribute, name=self.attribute.column, holder=None)
        if MISSING not in self.levels and MISSING not in attribute.values:
            attribute = replace(attribute, values=(*attribute.values, MISSING))
        codes = table[attribute.name].codes
        if self.is_number:
            by_text = _read_numbers(table, attribute, missing)
            if len(self.levels) == 2:  # Each has a minimum of rows, so there may be no third.
                checked_value_codes(table.where(~np.isnan(by_text)[codes]), attribute, missing)
        else:
            places = {level: i for i, level in enumerate(self.levels)}
            indices = np.array([places.get(value, math.nan) for value in attribute.values], float)
            by_text = indices[checked_value_codes(table, attribute, missing)]
        return np.asarray(by_text[codes])


def _read_numbers(table: "Table", attribute: Attribute, missing: Sequence[str]) -> Array:
    """For each of the column's texts. Among numbers, a text such as NA can only mean no value."""
    from protocols.schema.encoding import value_codes
    from protocols.schema.quantities import read_quantities
    from protocols.schema.spellings import NO_VALUE

    column, name = table[attribute.name], attribute.name
    is_missing = value_codes(table, attribute, missing) == attribute.values.index(MISSING)
    found = np.where(is_missing, np.nan, read_quantities(table, attribute))
    is_bad = np.isnan(found) & ~is_missing
    is_bad[is_bad] = [fold(text) not in NO_VALUE for text in column.texts.filter(is_bad)]
    if is_bad.any():
        row = column.first_row(is_bad)
        raise mpc.InputError(
            f"{table.place(row)}: {name} is {quoted(column.cell(row))}, which is no number. "
            "Correct it, or if it means no value, draft the schema with --missing."
        )
    if not SMALLEST <= (np.nanmax(abs(found), initial=0) or 1) <= LARGEST:
        raise mpc.InputError(
            f"{table.source}: the largest number of {quoted(name)} must be from {SMALLEST:g} to "
            f"{LARGEST:g} in size. Correct it, or give the column in another unit."
        )
    if attribute.kind == "amount" and column.texts.str.contains(r"^\s*[<>≤≥]").any():
        logger.warning("%s: in %s, a cell such as <5 counts as 5.", table.source, quoted(name))
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """A party's values of each variable, which are 0 for those of the other holder."""

    values: Array
    layout: Layout | None

    @classmethod
    def of(
        cls, table: "Table", layout: Layout | None, variables: Sequence[Variable], schema: Schema
    ) -> "Observations":
        values = np.zeros((len(table), len(variables)))
        for column, variable in zip(values.T, variables, strict=True):
            if layout is None or variable.holder == layout.holder:
                column[:] = variable.read(table, schema.missing)
        return cls(values, layout)

    @classmethod
    def load(
        cls, data: Any, me: str, variables: Sequence[Variable], schema: Schema
    ) -> "Observations":
        """From a protocol's input: a file or frame, or a `Linked` one."""
        from protocols.tables import read_table

        if isinstance(data, cls):
            return data
        check_kind(schema, isinstance(data, Linked))
        names = own_columns(variables, me)
        if isinstance(data, Linked):
            return cls.of(*data.read(me, names), variables, schema)
        return cls.of(read_table(data, names), None, variables, schema)

    def complete(self) -> tuple[Array, mpc.Alignment | None]:
        """The rows that lack no value, and for linked data their slots."""
        keep = ~np.isnan(self.values).any(axis=1)
        if self.layout is None:
            return self.values[keep], None
        return self.values[keep], mpc.Alignment(self.layout.rows.size, self.layout.rows.slots[keep])


def own_columns(variables: Sequence[Variable], me: str) -> list[str]:
    """The columns that this party's table must have."""
    return [each.attribute.column for each in variables if each.holder in (None, me)]


def check_kind(schema: Schema, is_linked: bool) -> None:
    """Refuse a schema for the other kind of data."""
    if schema.linked and not is_linked:
        raise mpc.InputError("The schema is for linked data. Give the alignment, with --linked.")
    if is_linked and not schema.has_holders:
        raise mpc.InputError(
            "Linked data needs a schema that says who holds which column. Merge both holders' "
            "drafts with `mpc schema alice.toml bob.toml --linked`."
        )


def named(schema: Schema, names: Sequence[str], option: str) -> list[Attribute]:
    """The columns that `option` names. Each may be named once."""
    if not isinstance(schema, Schema):
        raise mpc.InputError("`schema` must be a Schema, such as Schema.load gives.")
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise mpc.InputError(f"`{option}` takes column names: a text, or a list where many may be.")
    columns = [schema.column(name) for name in names]
    if repeated := [each for i, each in enumerate(columns) if each in columns[:i]]:
        raise mpc.InputError(f"{quoted(repeated[0].name)} is named twice. Give each column once.")
    return columns


def check_whole(value: object, option: str, least: int, most: int) -> None:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise mpc.InputError(f"{option} is a whole number from {least} to {most:,}.")
