"""A secret table of people: its columns, and the conditions that say which rows count."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.layout import Layout, public_sizes
from protocols.frames.series import MISSING, Hidden, Private, Series, private_condition
from protocols.schema import Attribute, Column, Rows, Schema
from protocols.schema.quantities import listed_numbers

Cohort = Literal["alice", "bob", "both"]
Declared = Sequence[Column | Attribute]
LINKED = "linked"


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """People with columns at either party or at neither. Make one with `pooled` or `linked`.

    A frame never changes, and no method opens anything. A filter keeps every row and changes a
    secret bit, so no size depends on the data.
    """

    s: mpc.Session
    columns: Mapping[str, Series]
    conditions: tuple[Series, ...]
    """A row counts if all of them are true."""
    layout: Layout | None = None
    """None for pooled rows, which stay at their parties."""
    cohort: Cohort = "both"

    @classmethod
    def pooled(cls, s: mpc.Session, own: Rows, schema: Schema | Declared) -> "Frame":
        """Both parties' people together, who have the same columns.

        Args:
            own: This party's rows, from `protocols.schema.read_rows`.
            schema: The public columns.
        """
        columns = {each.name: _private(each, own, s.me) for each in _declared(schema)}
        return cls(s, columns, (private_condition(_is_person(len(own)), None),))

    @classmethod
    def linked(
        cls, s: mpc.Session, own: Rows, schema: Schema | Declared, cohort: Cohort = "both"
    ) -> "Frame":
        """People with columns at both holders, and the condition `linked`.

        Args:
            own: This party's rows, which `protocols.schema.read_rows` read from a `Linked` table.
            schema: The public columns, each with its holder.
            cohort: "both" for the people in both files. Or a holder, for all its people: the
                other's columns are then NULL where there is no link.

        Example:
            people = Frame.linked(s, own, schema, cohort="alice")
        """
        if own.half is None or own.slots is None:
            raise mpc.InputError("A linked frame needs the rows of a `Linked` table.")
        own.half.agree(s)
        declared, sizes = _declared(schema), public_sizes(s, own.half)
        base = _cheaper_base(declared, sizes) if cohort == "both" else cohort
        layout = Layout(s, base, sizes, mpc.Alignment(own.half.size, own.slots))
        has = {
            holder: private_condition(_is_person(len(own) if holder == s.me else 0), holder)
            for holder in s.parties
        }
        columns: dict[str, Series] = {LINKED: has[layout.other]}
        for each in declared:
            series = _private(each, own, s.me)
            may_be_unlinked = cohort not in ("both", series.holder)
            columns[each.name] = replace(series, is_nullable=series.is_nullable or may_be_unlinked)
        conditions = tuple(has.values()) if cohort == "both" else (has[base],)
        return cls(s, columns, conditions, layout, cohort)

    def __getitem__(self, name: str) -> Series:
        return self.columns[name]

    def where(self, *conditions: Series) -> "Frame":
        """The people for whom all of `conditions` are true."""
        return replace(self, conditions=(*self.conditions, *conditions))

    def complete(self, *columns: Series) -> "Frame":
        """The people for whom none of `columns` is NULL."""
        return self.where(*(each.known() for each in columns))

    def passes_at(self, holder: str | None) -> Array:
        """Which of a holder's people meet its own conditions, in the manner of `Private.data`."""
        own = (each for each in self.conditions if isinstance(each, Private))
        tests = [each.data == 1 for each in own if each.holder == holder]
        return np.asarray(functools.reduce(np.logical_and, tests, np.ones(1, bool)))

    @property
    def hidden_conditions(self) -> list[mpc.Secret]:
        return [each.data for each in self.conditions if isinstance(each, Hidden)]


def _declared(schema: Schema | Declared) -> Declared:
    return schema.typed_columns if isinstance(schema, Schema) else schema


def _is_person(people: int) -> Array:
    return np.arange(people + 1) < people


def _private(declared: Column | Attribute, own: Rows, me: str) -> Private:
    """An attribute is the category of its bins or branches."""
    holder = declared.holder
    data = own[declared.name] if holder in (None, me) else np.zeros(0)
    if isinstance(declared, Attribute):
        data, values = np.append(data, np.nan), declared.values
        if MISSING in values:
            data[data == values.index(MISSING)] = np.nan
        return Private(
            "category", data, holder=holder, values=values, is_nullable=MISSING in values
        )
    if declared.type == "text":
        return Private("text", np.append(data.astype(object), [None]), holder=holder)
    if declared.type == "category":
        data, values = np.where(data < 0, np.nan, data), declared.values
    else:
        values = tuple(map(str, listed_numbers(declared.values, declared.unit).tolist()))
    return Private(declared.type, np.append(data, np.nan), holder=holder, values=values)


def _cheaper_base(declared: Declared, sizes: Mapping[str, int]) -> str:
    """The other holder's columns are hidden, and a product with one costs twice as much."""

    def bits(each: Column | Attribute) -> int:
        return len(each.values) or 24

    def cost(base: str) -> int:
        return sizes[base] * sum(bits(each) * (1 + (each.holder != base)) for each in declared)

    return min(sizes, key=lambda base: (cost(base), sizes[base]))
