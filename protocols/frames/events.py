"""Several rows a person at one holder, and aggregates of them for each person.

The holder sorts its rows by person, so an aggregate is a scan that starts afresh with each person,
and whose last entry for that person is the result. On the holder's own columns, it does all that in
the clear. Else `s.permute` brings the other columns to the rows and the results back, and the scan
runs in a circuit. Only the number of rows is opened then, rounded up.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import operations, scans
from protocols.frames.coercion import aligned, as_condition, as_number, exact_if_small, floats
from protocols.frames.layout import NOBODY, Layout, Part, open_size, padded
from protocols.frames.outcomes import Outcome, can_be, everywhere
from protocols.frames.selection import Copies, Selection, hidden_copies
from protocols.frames.series import FLOAT, Exact, Series, applied, cast, condition

MAX_ROWS = 1 << 25
_COUNT = Exact(Fraction(1), MAX_ROWS)


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """One holder's rows. Private values have an entry for each, and a last one for no row."""

    holder: str
    columns: Mapping[str, Series]
    persons: Array
    """For each row, in rising order, the index of its person. The last is `NOBODY`."""
    _copies: Copies = field(default_factory=Copies, compare=False)
    _size: list[int] = field(default_factory=list, compare=False)

    @property
    def is_row(self) -> Series:
        return replace(condition(self.persons != NOBODY), holder=self.holder)

    def spread(self, people: Selection, series: Series) -> Series:
        """A person's value for each of that person's rows."""
        if series.is_constant:
            return series
        if series.is_private_to(self.holder):
            return _each_array(
                replace(series, fetched=None), lambda xs: [x[self.persons] for x in xs]
            )
        if series.type == "text":
            raise mpc.InputError("A text stays at its holder, and cannot meet the other's rows.")
        if series not in self._copies:
            [by_row] = people.hide(series)
            is_checking = not by_row.is_hidden
            moved = (
                by_row if is_checking else _each_array(by_row, lambda xs: self._fetch(people, xs))
            )
            # The holder's outcomes would have to go by row. The other's stay by person.
            self._copies[series] = replace(moved, outcomes=()) if self.is_row.is_own else moved
        return self._copies[series]

    def hide(self, people: Selection, *columns: Series) -> list[Series]:
        """As `Selection.hide`, for values by row."""

        def enter(parts: list[Part]) -> list[Any]:
            size = self._padded_size(people.s)
            return [
                people.s.input(padded(data, size), type, owner=self.holder, shape=size)
                for _, data, type in parts
            ]

        return hidden_copies(columns, enter, self._copies)

    def aggregate(self, people: Selection, function: str, x: Series, passes: Series) -> Series:
        """SQL's `function` of x over each person's rows that pass, for none of which x is NULL."""
        if function == "count":
            ones = Series(
                "number", cast(passes.data, _COUNT.type), exact=_COUNT, holder=passes.holder
            )
            return self._by_person(people, ones, scans.add)
        if function == "avg":
            both = (self.aggregate(people, each, x, passes) for each in ("sum", "count"))
            return applied(operations.divide, *both)
        if function == "bool_or":
            greatest = self.aggregate(people, "max", as_number(as_condition(x)), passes)
            return applied(lambda x: condition((x.data == 1) & ~x.is_null, x.is_null), greatest)
        if function == "sum":
            return self._sum(people, applied(as_number, x), passes)
        return self._extreme(people, x, passes, np.less if function == "min" else np.greater)

    def with_outcomes(self, result: Series, passes: Series) -> Series:
        """A hidden aggregate. Without a row that can pass, it is NULL or a count of 0."""
        has_row = can_be(passes, True)
        if self.is_row.is_own:
            rows = np.broadcast_to(has_row, self.persons.shape)
            has_row = np.append(np.bincount(self.persons[:NOBODY], rows[:NOBODY]) > 0, False)
        of_no_row = everywhere(result, None if result.is_nullable else 0)
        return replace(result, outcomes=(Outcome(of_no_row), Outcome(None, has_row)))

    def _extreme(self, people: Selection, x: Series, passes: Series, is_before: Any) -> Series:
        """A row that does not pass has a value beyond all others."""
        if x.type not in ("number", "date"):
            raise mpc.InputError(f"min and max need numbers or dates, and this is a {x.type}.")
        [x] = self.hide(people, x) if passes.is_hidden else [x]
        wider = x.exact and x.exact._replace(bound=x.exact.bound + 1)
        beyond = (wider.bound if wider else np.inf) * (1 if is_before is np.less else -1)
        type = wider.type if wider else FLOAT
        keys = cast(np.where(passes.data, cast(x.data, type), beyond), type)
        found = self._by_person(
            people,
            Series(x.type, keys, exact=wider, holder=passes.holder),
            lambda a, b, is_same: np.where(is_same & is_before(a, b), a, b),
        )
        is_null = found.data == beyond
        return replace(
            found,
            data=cast(np.where(is_null, 0, found.data), x.secret_type),
            is_null=is_null,
            exact=x.exact,
        )

    def _sum(self, people: Selection, x: Series, passes: Series) -> Series:
        """A circuit adds floats as whole multiples of about 2^−53 of the largest."""
        exponent = None
        if passes.is_hidden and x.exact is None:
            x, exponent = aligned(x, ~x.is_null)
            if not x.is_hidden and not x.is_constant:
                exponent = people.s.input(exponent, mpc.Int(16), owner=self.holder, shape=())
        [x] = self.hide(people, x) if passes.is_hidden else [x]
        exact = x.exact and x.exact._replace(bound=x.exact.bound * MAX_ROWS)
        if not passes.is_hidden and not (exact and exact_if_small(*exact)):
            x, exact = Series("number", floats(x)), None
        type = exact.type if exact else FLOAT
        terms = cast(np.where(passes.data, cast(x.data, type), 0), type)
        total = self._by_person(
            people, Series("number", terms, exact=exact, holder=passes.holder), scans.add
        )
        none = self.aggregate(people, "count", x, passes).data == 0
        if exact and exponent is None and exact_if_small(*exact):
            return replace(total, is_null=none)
        data = floats(total) if exponent is None else np.ldexp(floats(total), exponent)
        return Series("number", data, none | ~np.isfinite(data), holder=total.holder)

    def _by_person(self, people: Selection, x: Series, join: scans.Join) -> Series:
        """The scan's result for each person. Anyone without rows gets that of no row."""
        last_rows = np.append(np.flatnonzero(np.diff(self.persons)), NOBODY)
        if not x.is_hidden:
            with np.errstate(all="ignore"):
                return replace(
                    x, data=scans.scan(x.data, _continues(self.persons), join)[last_rows]
                )
        s, layout = people.s, _layout(people)

        def enter(bits: Array) -> mpc.Secret:
            return s.input(bits, mpc.Bit, owner=self.holder, shape=len(bits))

        with s.section("aggregates"):
            scanned = scans.scan(x.data, _continues(padded(self.persons, len(x.data))), join, enter)
            order = layout.by_place(self.holder, last_rows)
            results = s.permute(scanned, order, owner=self.holder, shape=len(order))
        return replace(x, data=layout.to_rows(self.holder, [results])[0])

    def _fetch(self, people: Selection, arrays: list[Any]) -> list[Any]:
        s, layout = people.s, _layout(people)
        places = np.arange(layout.rows) if self.holder == layout.base else layout.own.slots
        order = padded(np.append(places[self.persons[:NOBODY]], 0), self._padded_size(s))
        arrays = layout.to_places(self.holder, arrays)
        with s.section("fetching"):
            return list(s.permute(tuple(arrays), order, owner=self.holder, shape=len(order)))

    def _padded_size(self, s: mpc.Session) -> int:
        """With at least one row of padding, which stands for no row."""
        if not self._size:
            self._size.append(open_size(s, len(self.persons) - 1, self.holder) + 1)
        return self._size[0]


def _continues(persons: Array) -> Array:
    return np.append(False, persons[1:] == persons[:-1])


def _layout(people: Selection) -> Layout:
    assert isinstance(people.layout, Layout)
    return people.layout


def _each_array(x: Series, move: Callable[[list[Any]], Sequence[Any]]) -> Series:
    """`x` with its data moved, and `is_null` too unless it is constant."""
    if isinstance(x.is_null, np.bool_):
        return replace(x, data=move([x.data])[0])
    data, is_null = move([x.data, x.is_null])
    return replace(x, data=data, is_null=is_null)
