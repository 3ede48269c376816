"""A secret table of people, on which every analysis stands."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sqlglot import exp

import mpc
from mpc.typing import Array
from protocols.frames import operations
from protocols.frames.coercion import as_number
from protocols.frames.events import MAX_ROWS, Events
from protocols.frames.expressions import Aggregate, Scope, column_names, parse, resolve
from protocols.frames.groups import Groups
from protocols.frames.layout import NOBODY, Layout, Stack, public_sizes
from protocols.frames.selection import Cohort, Selection
from protocols.frames.series import DAYS, MISSING, Series, condition
from protocols.schema import Attribute, Column, Rows, Schema
from protocols.schema.column import HOLDERS
from protocols.schema.quantities import listed_numbers
from protocols.tables.text import Names, number_text, quoted

Declared = Sequence[Column | Attribute]
LINKED = "linked"

_FETCH_ONCE = 10
"""If the other file is so many times the larger, all its columns are fetched at the start."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Frame(Selection):
    """People with columns at either party or at neither. Make one with `pooled` or `linked`.

    A frame never changes, and no method opens a value. Both parties make the same calls.

    Example:
        people = Frame.linked(s, own, schema, cohort="alice")
        people = people.with_columns(years="(last_seen - entered) / 365.25").filter("age >= 18")
        counts = people.group_by("smoking").agg(n="count(*)")["n"]  # still secret
    """

    columns: Mapping[str, Series]
    """Those with one value for each person."""
    events: Sequence[Events] = ()

    @classmethod
    def pooled(cls, s: mpc.Session, own: Rows, schema: Schema | Declared) -> Self:
        """Both parties' people together, who have the same columns.

        Args:
            own: This party's rows, from `protocols.schema.read_rows`.
            schema: The public columns.
        """
        columns = {each.name: _series(each, own[each.name]) for each in _declared(schema)}
        everyone: Any = {None: _everyone(len(own), None)}
        return cls(
            layout=Stack(s, len(own)), cohort="both", private_conditions=everyone, columns=columns
        )

    @classmethod
    def linked(
        cls,
        s: mpc.Session,
        own: Rows,
        schema: Schema | Declared,
        cohort: Cohort = "both",
        repeated: Collection[str] = (),
        *,
        fetches: bool = True,
    ) -> Self:
        """People with columns at both holders, and the condition `linked`.

        Args:
            own: This party's rows, which `protocols.schema.read_rows` read from a `Linked` table.
            schema: The public columns, each with its holder.
            cohort: "both" for the people in both files. Or a holder, for all its people: the
                other's columns are then NULL where there is no link.
            repeated: The holders that have several rows a person. Their columns serve in
                aggregates, such as `count(*) FILTER (WHERE admitted > entered)`.
            fetches: Whether to fetch all columns of a far larger file at once, in one pass.
        """
        if own.half is None or own.slots is None:
            raise mpc.InputError("A linked frame needs the rows of a `Linked` table.")
        slots, persons = np.unique(own.slots, return_inverse=True)
        if len(slots) < len(own) and s.me not in repeated:
            raise mpc.InputError(f"A person has several rows. Name {s.me} in `repeated=`.")
        if len(own) > MAX_ROWS:
            raise mpc.InputError(f"A frame takes up to {MAX_ROWS:,} rows of a holder.")
        own.half.agree(s)
        declared, sizes = _declared(schema), public_sizes(s, own.half)
        base = _cheaper_base(declared, sizes) if cohort == "both" else cohort
        layout = Layout(s, base, sizes[base], mpc.Alignment(own.half.size, slots))
        order = np.argsort(persons, kind="stable")
        values = {name: each[order] for name, each in own.values.items()}
        frame = cls._of_holders(
            layout, base, declared, cohort, repeated, s.me, values, persons[order]
        )
        is_far_larger = sizes[layout.other] >= _FETCH_ONCE * sizes[base]
        return frame._fetched() if fetches and is_far_larger else frame

    @classmethod
    def empty(
        cls, schema: Schema | Declared, cohort: Cohort = "both", repeated: Collection[str] = ()
    ) -> Self:
        """A frame of nobody, without a session, on which to try expressions before reading data."""
        declared, nobody, none = _declared(schema), np.zeros(0, int), _NoRows()
        if any(each.holder for each in declared) or cohort != "both":
            base = HOLDERS[cohort == "bob"]
            return cls._of_holders(none, base, declared, cohort, repeated, None, {}, nobody)
        columns = {each.name: _series(each, nobody) for each in declared}
        everyone = {None: _everyone(0, None)}
        return cls(layout=none, cohort=cohort, private_conditions=everyone, columns=columns)  # type: ignore[arg-type]

    @classmethod
    def _of_holders(
        cls,
        layout: Any,
        base: str,
        declared: Declared,
        cohort: Cohort,
        repeated: Collection[str],
        me: str | None,
        values: Mapping[str, Array],
        persons: Array,
    ) -> Self:
        """`values` are this party's, sorted by `persons`, the index of each row's person."""
        columns: dict[str, Series] = {}
        has, events = {}, []
        for holder in sorted(HOLDERS, key=lambda holder: holder != base):
            own = persons if holder == me else persons[:0]
            has[holder] = _everyone(int(own.max(initial=-1)) + 1, holder)
            may_lack = cohort not in ("both", holder)
            held = {
                each.name: _series(each, values[each.name] if holder == me else own, may_lack)
                for each in declared
                if each.holder == holder
            }
            if holder in repeated:
                events.append(Events(holder, held, np.append(own, NOBODY)))
            else:
                columns |= held
        columns.setdefault(LINKED, has[HOLDERS[base == HOLDERS[0]]])
        conditions: Any = has if cohort == "both" else {base: has[base]}
        return cls(
            layout=layout,
            cohort=cohort,
            private_conditions=conditions,
            in_file=has,
            columns=columns,
            events=events,
        )

    def __getitem__(self, name: str) -> Series:
        """The column that a user means by COL or `bob:COL`, in any letter case."""
        return self.columns[self.name_of(name)]

    def name_of(self, name: str) -> str:
        """That column's own name."""
        if (found := resolve(name, self._holders())) not in self.columns:
            raise mpc.InputError(
                f"{quoted(found)} has several rows a person. Use it through an aggregate, such as "
                f"count(*) FILTER (WHERE …), or min({found})."
            )
        return found

    def with_columns(self, /, **expressions: str) -> Self:
        """The frame with further columns, each of which may use those before it."""
        frame = self
        for name, text in expressions.items():
            if Names(frame._holders()).find(name):
                raise mpc.InputError(
                    f"There is a column {quoted(name)} already. Choose another name."
                )
            frame = replace(frame, columns={**frame.columns, name: frame.evaluate(text)})
        return frame

    def filter(self, expression: str) -> Self:
        """The people for whom a condition is true, and neither false nor NULL."""
        tree = parse(expression).unnest()
        # Apart, one holder's conditions stay private, where the release rules can see them.
        parts = tree.flatten() if isinstance(tree, exp.And) else [tree]
        return replace(self.where(*map(self._of_tree, parts)), is_filtered=True)

    def only_linked(self) -> Self:
        """The people who are in both files, even if a holder has a column called `linked`."""
        others = (each for holder, each in self.in_file.items() if holder != self.cohort)
        return self if self.cohort == "both" else self.where(*others)

    def group_by(self, *names: str) -> "Grouped":
        """The people by the values of some categories or conditions, with `?` for NULL."""
        return Grouped(self, [self.category(name).with_null_as_value() for name in names])

    def category(self, name: str) -> Series:
        """A column that lists its values."""
        if not self[name].values:
            raise mpc.InputError(
                f"{quoted(name)} is a {self[name].type}, and has no list of values to group by. "
                "Derive a category from it, with CASE."
            )
        return self[name]

    def evaluate(self, expression: str) -> Series:
        """An expression's value for each person."""
        return self._of_tree(parse(expression))

    def apply(self, operation: Callable[..., Series], *operands: Series) -> Series:
        """One of `protocols.frames.operations`, in the clear if one holder has all its operands."""
        return Scope(self._lookup, self.hide).apply(operation, *operands)

    def _of_tree(self, tree: exp.Expr) -> Series:
        try:
            series = self.placed(Scope(self._lookup, self.hide).evaluate(tree))
        except RecursionError:
            raise mpc.InputError(
                "The expression is nested too deeply. Derive it in parts."
            ) from None
        if series.type == "null":
            raise mpc.InputError("The expression is NULL for everyone.")
        return series

    def _holders(self) -> dict[str, str | None]:
        every = [self.columns, *(each.columns for each in self.events)]
        return {name: series.holder for columns in every for name, series in columns.items()}

    def _lookup(self, node: exp.Expr) -> Series | None:
        if isinstance(node, exp.Column):
            return self[column_names(node)[0]]
        aggregate = Aggregate.of(node)
        return self._aggregated(aggregate) if aggregate else None

    def _aggregated(self, aggregate: Aggregate) -> Series:
        used = [each for each in self.events if any(self._uses(p, each) for p in aggregate.parts)]
        if len(found := used or self.events) != 1:
            raise mpc.InputError(
                "An aggregate is over the rows of one holder, so name a column of just one."
                if found
                else "An aggregate needs a holder that has several rows a person."
            )
        [events] = found

        def lookup(node: exp.Expr) -> Series | None:
            if not self._uses(node, events):
                return events.spread(self, Scope(self._lookup, self.hide).evaluate(node))
            is_column = isinstance(node, exp.Column)
            return (
                events.columns[resolve(column_names(node)[0], self._holders())]
                if is_column
                else None
            )

        is_checking = isinstance(self.layout, _NoRows)
        scope = Scope(lookup, self.hide if is_checking else functools.partial(events.hide, self))
        x = events.is_row if aggregate.argument is None else scope.evaluate(aggregate.argument)
        filters = [] if aggregate.filter is None else [scope.evaluate(aggregate.filter)]
        passes = events.is_row
        for each in (x.known(), *filters):
            passes = scope.apply(
                operations.logical_and, passes, scope.apply(operations.is_true, each)
            )
        if x.is_hidden:
            [passes] = scope.hide(passes)
        result = events.aggregate(self, aggregate.function, x, passes)
        return events.with_outcomes(result, passes) if result.is_hidden else result

    def _uses(self, node: exp.Expr, events: Events) -> bool:
        holders = self._holders()
        return any(resolve(name, holders) in events.columns for name in column_names(node))

    def _fetched(self) -> Self:
        """The frame with a hidden copy of each of the other's columns, from one pass."""
        assert isinstance(self.layout, Layout)
        other = self.layout.other
        far = [
            each for each in self.columns.values() if each.holder == other and each.type != "text"
        ]
        copies = {a: replace(a, fetched=b) for a, b in zip(far, self.hide(*far), strict=True)}
        return replace(
            self,
            columns={name: copies.get(each, each) for name, each in self.columns.items()},
            private_conditions={p: copies.get(c, c) for p, c in self.private_conditions.items()},
            in_file={p: copies.get(c, c) for p, c in self.in_file.items()},
        )


@dataclass(frozen=True, eq=False, repr=False)
class Grouped:
    """What `Frame.group_by` gives."""

    people: Frame
    by: Sequence[Series]

    @property
    def values(self) -> list[tuple[str, ...]]:
        """For each axis of a result, the values along it."""
        return [each.values for each in self.by]

    def agg(self, /, **aggregates: str) -> dict[str, mpc.Secret]:
        """Secret arrays of `count`, `sum` or `avg` over each group's people, with any FILTER.

        A count is an integer, and the others are floats. The `avg` of nobody is NaN, and so are
        sums of a column in which an extreme value leaves the others no digits.

        Example:
            people.group_by("sex").agg(n="count(*)", age="avg(age) FILTER (WHERE linked)")
        """
        return {name: self._result(text) for name, text in aggregates.items()}

    def _result(self, text: str) -> mpc.Secret:
        people, aggregate = self.people, Aggregate.of(parse(text))
        if aggregate is None or aggregate.function not in ("count", "sum", "avg"):
            raise mpc.InputError(f"`agg` takes count, sum or avg, and not {quoted(text)}.")
        if aggregate.filter is not None:
            people = people.where(people._of_tree(aggregate.filter))
        if aggregate.argument is None:
            return Groups(people, self.by).counts()
        x = people._of_tree(aggregate.argument)
        groups = Groups(people.complete(x), self.by)
        if aggregate.function == "count":
            return groups.counts()
        moments = groups.moments(people.apply(as_number, x))
        count, total = moments.totals()
        found = total if aggregate.function == "sum" else total / count
        result: mpc.Secret = mpc.where(moments.is_coarse.any(), np.nan, found)
        return result


class _NoRows:
    """The layout of an empty frame, where what would be hidden only loses its holder."""

    def hide(self, parts: Sequence[tuple[str | None, Array, mpc.Type]]) -> list[Array]:
        return [data for _, data, _ in parts]


def _declared(schema: Schema | Declared) -> Declared:
    return schema.typed_columns if isinstance(schema, Schema) else schema


def _everyone(people: int, holder: str | None) -> Series:
    return replace(condition(np.arange(people + 1) < people), holder=holder)


def _series(declared: Column | Attribute, own: Array, may_lack: bool = False) -> Series:
    """From values as `Rows` holds them. An attribute is the category of its bins or branches.

    Args:
        may_lack: Whether people count whom the holder does not have.
    """
    holder, values = declared.holder, declared.values
    if isinstance(declared, Attribute):
        missing = values.index(MISSING) if MISSING in values else -1
        is_null = np.append(own == missing, True) if may_lack or missing >= 0 else np.False_
        return Series(
            "category", np.append(own, 0).astype(int), is_null, values=values, holder=holder
        )
    if declared.type == "text":
        is_null = np.append(np.equal(own, np.array(None)), True)
        texts = np.where(is_null, "", np.append(own.astype(object), ""))
        return Series("text", texts, is_null, holder=holder)
    is_null = np.append(own < 0 if declared.type == "category" else np.isnan(own), True)
    data = np.where(is_null, 0.0, np.append(own, 0))
    if declared.type == "number":
        values = tuple(map(number_text, listed_numbers(values, declared.unit).tolist()))
        return Series("number", data, is_null, values=values, holder=holder)
    exact = DAYS if declared.type == "date" else None
    whole = np.floor(data).astype(int)
    return Series(declared.type, whole, is_null, values=values, exact=exact, holder=holder)


def _cheaper_base(declared: Declared, sizes: Mapping[str, int]) -> str:
    """The other holder's columns are hidden, and a product with one costs twice as much."""

    def bits(each: Column | Attribute) -> int:
        return len(each.values) or 24

    def cost(base: str) -> int:
        return sizes[base] * sum(bits(each) * (1 + (each.holder != base)) for each in declared)

    return min(sizes, key=lambda base: (cost(base), sizes[base]))
