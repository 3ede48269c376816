"""Expressions in a part of SQL. They are parsed by sqlglot, and never run as code.

An operation on one holder's columns runs in the clear at that holder. Only where the two holders'
values meet are they hidden, and the rest runs in a circuit.
"""

import difflib
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

import mpc
from protocols.frames import coercion, operations
from protocols.frames.series import Series, applied, condition
from protocols.tables.text import Names, listing, quoted

MAX_LENGTH = 10_000
MAX_DEPTH = 100
"""Of operations inside each other, where `a + b + c` has two. Python's stack holds so many."""

_UNARY: dict[type, Callable[[Series], Series]] = {
    exp.Neg: operations.negate,
    exp.Not: operations.logical_not,
    exp.Abs: operations.absolute,
    exp.Floor: operations.floor,
    exp.Ln: operations.of_floats(np.log),
    exp.Exp: operations.of_floats(np.exp),
    exp.Sqrt: operations.of_floats(np.sqrt),
}
_BINARY: dict[type, Callable[[Series, Series], Series]] = {
    exp.Add: operations.add,
    exp.Sub: operations.subtract,
    exp.Mul: operations.multiply,
    exp.Div: operations.divide,
    exp.Pow: operations.power,
    exp.EQ: functools.partial(operations.compare, operator.eq),
    exp.NEQ: functools.partial(operations.compare, operator.ne),
    exp.LT: functools.partial(operations.compare, operator.lt),
    exp.LTE: functools.partial(operations.compare, operator.le),
    exp.GT: functools.partial(operations.compare, operator.gt),
    exp.GTE: functools.partial(operations.compare, operator.ge),
    exp.Like: operations.like,
    exp.ILike: functools.partial(operations.like, ignores_case=True),
    exp.And: operations.logical_and,
    exp.Or: operations.logical_or,
}
_FOLDED: dict[type, Callable[[Series, Series], Series]] = {
    exp.Coalesce: operations.coalesce,
    exp.Least: functools.partial(operations.extreme, operator.lt),
    exp.Greatest: functools.partial(operations.extreme, operator.gt),
}
_AGGREGATES: dict[type, str] = {
    exp.Count: "count",
    exp.Sum: "sum",
    exp.Avg: "avg",
    exp.Min: "min",
    exp.Max: "max",
    exp.LogicalOr: "bool_or",
}
_UNDERSTOOD = {"this", "expression", "expressions", "negate", "big_int", "ignore_nulls"}
"""The parts of a function's or an operator's node that are given a meaning here."""


def parse(text: str) -> exp.Expr:
    """The tree of one expression."""
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_LENGTH:
        raise mpc.InputError(f"An expression is a text of up to {MAX_LENGTH:,} characters.")
    try:
        tree = sqlglot.parse_one(text, read="duckdb", into=exp.Condition)
        if any(node.depth > MAX_DEPTH for node in tree.walk()):
            raise RecursionError
        return tree
    except RecursionError:
        raise mpc.InputError(
            f"{quoted(text)} is nested too deeply. Derive a part of it first, or use IN for a list."
        ) from None
    except sqlglot.errors.SqlglotError as error:
        near = [each["highlight"] for each in getattr(error, "errors", ()) if each["highlight"]]
        where = f" near {quoted(near[0])}" if near else ""
        raise mpc.InputError(f"{quoted(text)} cannot be read as an expression{where}.") from None


@dataclass(frozen=True)
class Aggregate:
    """`function(argument) FILTER (WHERE filter)`. `count(*)` has no argument."""

    function: str
    argument: exp.Expr | None
    filter: exp.Expr | None

    @classmethod
    def of(cls, node: exp.Expr) -> "Aggregate | None":
        """None for any other kind of node."""
        call, filter = (
            (node.this, node.expression.this) if isinstance(node, exp.Filter) else (node, None)
        )
        if type(call) not in _AGGREGATES or call.expressions:
            return None
        is_every_row = isinstance(call, exp.Count) and isinstance(call.this, exp.Star | None)
        return cls(_AGGREGATES[type(call)], None if is_every_row else call.this, filter)

    @property
    def parts(self) -> list[exp.Expr]:
        return [each for each in (self.argument, self.filter) if each is not None]


def column_names(node: exp.Expr) -> list[str]:
    """The columns that a node names outside any aggregate. `bob.age` stands for `bob:age`."""
    found = node.walk(prune=lambda each: Aggregate.of(each) is not None)
    columns = (each for each in found if isinstance(each, exp.Column))
    return [":".join(part.name for part in each.parts) for each in columns]


def names_in(text: str) -> list[str]:
    """All the columns that an expression names, inside aggregates too."""
    return [name for each in parse(text).find_all(exp.Column) for name in column_names(each)]


def resolve(name: str, holders: Mapping[str, str | None]) -> str:
    """The one of the columns that a user means by COL or `bob:COL`, in any letter case.

    Args:
        holders: Each column's holder, if it has one.
    """
    names = list(holders)
    found = [names[i] for i in Names(names).find(name)]
    found = found or [names[i] for i in Names(f"{holders[n]}:{n}" for n in names).find(name)]
    found = found or [names[i] for i in Names(n.partition(":")[2] for n in names).find(name)]
    if len(found) > 1:
        raise mpc.InputError(f"{quoted(name)} could be {listing(found)}. Write it as alice.COL.")
    if not found:
        near = difflib.get_close_matches(name, names, 1)
        hint = (
            f"Did you mean {quoted(near[0])}?" if near else f"There are {listing(names, most=30)}."
        )
        raise mpc.InputError(f"There is no column {quoted(name)}. {hint}")
    return found[0]


@dataclass(frozen=True)
class Scope:
    """What an expression is evaluated in: a frame's people, or one holder's repeated rows."""

    lookup: Callable[[exp.Expr], Series | None]
    """The value of a column or an aggregate, and None for a node that is to be taken apart."""
    hide: Callable[..., list[Series]]
    """Gives the same values, with those that were private hidden."""

    def evaluate(self, node: exp.Expr) -> Series:
        """The node's value. An error names the smallest part that has it."""
        try:
            return self.lookup(node) or self._taken_apart(node)
        except _Placed:
            raise
        except mpc.InputError as error:
            place = "" if isinstance(node, exp.Column) else f"In {quoted(node.sql('duckdb'))}: "
            raise _Placed(f"{place}{error}") from None

    def apply(self, operation: Callable[..., Series], *operands: Series) -> Series:
        """An operation, in the clear if one holder has all its operands."""
        places = {(each.is_hidden, each.holder) for each in operands if not each.is_constant}
        if len(places) <= 1:
            return applied(operation, *operands)
        if any(each.type == "text" for each in operands):
            raise mpc.InputError("A text stays at its holder, and cannot meet the other's columns.")
        return applied(operation, *self.hide(*operands))

    def _taken_apart(self, node: exp.Expr) -> Series:
        value, apply, kind = self.evaluate, self.apply, type(node)
        is_plain = not any(part for key, part in node.args.items() if key not in _UNDERSTOOD)
        if node.args.get("negate"):
            positive = node.copy()
            positive.set("negate", None)
            return apply(operations.logical_not, value(positive))
        if kind in _UNARY and is_plain:
            return apply(_UNARY[kind], value(node.this))
        if kind in _BINARY and is_plain:
            return apply(_BINARY[kind], value(node.this), value(node.expression))
        if kind in _FOLDED:
            return self._folded(_FOLDED[kind], [*map(value, [node.this, *node.expressions])])
        match node:
            case exp.Paren():
                return value(node.this)
            case exp.Is(expression=exp.Null()):
                return apply(operations.is_null, value(node.this))
            case exp.Is(expression=exp.Boolean()):
                return apply(operations.is_true, value(node.this.eq(node.expression)))
            case exp.In() if is_plain and node.expressions:
                x = value(node.this)
                tests = [apply(_BINARY[exp.EQ], x, value(each)) for each in node.expressions]
                return self._folded(operations.logical_or, tests)
            case exp.Between() if not node.args.get("symmetric"):
                x, low, high = (value(node.args[key]) for key in ("this", "low", "high"))
                tests = [apply(_BINARY[exp.GTE], x, low), apply(_BINARY[exp.LTE], x, high)]
                return self._folded(operations.logical_and, tests)
            case exp.Case():
                return self._case(node)
        return _constant(node)

    def _folded(
        self, operation: Callable[[Series, Series], Series], operands: list[Series]
    ) -> Series:
        return functools.reduce(functools.partial(self.apply, operation), operands)

    def _case(self, node: exp.Case) -> Series:
        """From the last branch to the first, so that texts become values in their written order."""
        default = node.args.get("default")
        result = coercion.NULL if default is None else self.evaluate(default)
        subject = None if node.this is None else self.evaluate(node.this)
        for branch in reversed(node.args["ifs"]):
            test = self.evaluate(branch.this)
            if subject is not None:
                test = self.apply(_BINARY[exp.EQ], subject, test)
            result = self.apply(operations.choose, test, self.evaluate(branch.args["true"]), result)
        return result


class _Placed(mpc.InputError):
    """An error that says already in which part of an expression it lies."""


def _constant(node: Any) -> Series:
    match node:
        case exp.Null():
            return coercion.NULL
        case exp.Boolean():
            return condition(np.bool_(node.this))
        case exp.Literal(is_string=True):
            return coercion.text_constant(node.this)
        case exp.Literal():
            return coercion.number_constant(node.this)
        case exp.Cast(this=exp.Literal(is_string=True)) if node.to.is_type("date"):
            return coercion.date_constant(node.this.this)
    raise mpc.InputError(
        "This part of SQL is not offered. There are arithmetic, comparisons, AND, OR, NOT, CASE, "
        "IN, BETWEEN, IS NULL, LIKE, coalesce, least, greatest, abs, floor, ln, exp and sqrt, and "
        "for repeated rows count, sum, avg, min, max and bool_or."
    )
