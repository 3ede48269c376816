"""A model's formula, such as `stroke ~ smoking * sex + I(age ** 2)`. It is never run as code.

formulaic parses it into terms, each a product of factors. A factor that is no plain column is an
expression of a frame, in which `I(…)`, `log` and `np.` mean what they do in R and Python.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

import mpc
from protocols.frames.expressions import MAX_LENGTH, parse
from protocols.tables.text import quoted

_MOST_PRODUCTS = 10_000
"""Of a formula that is multiplied out, before equal terms are merged."""
_TRANSLATED = re.compile(r"""('[^']*')|`([^`]*)`|\b(?:np\.|numpy\.)?(I|log)\(|\b(?:np|numpy)\.""")


@dataclass(frozen=True)
class Factor:
    name: str
    expression: str
    is_categorical: bool = False
    reference: str | None = None

    @classmethod
    def of_column(cls, name: str) -> "Factor":
        return cls(name, exp.column(name, quoted=True).sql("duckdb"))


@dataclass(frozen=True)
class Formula:
    target: Factor | None
    terms: tuple[tuple[Factor, ...], ...]
    """Without the intercept: first those of one factor, then those of two, and so on."""

    @classmethod
    def parse(cls, text: str) -> "Formula":
        # formulaic loads pandas, which takes longer than all else that a command imports.
        import formulaic

        if not isinstance(text, str) or len(text) > MAX_LENGTH:
            raise mpc.InputError(f"A formula is a text of up to {MAX_LENGTH:,} characters.")
        try:
            _products(formulaic.parser.DefaultFormulaParser().get_ast(text))
            parsed = formulaic.Formula(text)
            left, right = (parsed.lhs, parsed.rhs) if hasattr(parsed, "lhs") else ((), parsed)
            sides = [[list(term.factors) for term in side] for side in (left, right)]
        except (
            formulaic.errors.FormulaicError,
            SyntaxError,
            AttributeError,
            RecursionError,
        ) as error:
            reason = str(error).splitlines()[0]
            raise mpc.InputError(f"{quoted(text)} cannot be read as a formula: {reason}") from None
        targets, terms = (
            [tuple(map(_factor, term)) for term in side if term != ["1"]] for side in sides
        )
        if ["1"] not in sides[1]:
            raise mpc.InputError("A formula cannot leave out the intercept.")
        if not terms or len(targets) > 1 or any(len(each) > 1 for each in targets):
            raise mpc.InputError(
                "A formula has one column on its left, and one or more on its right."
            )
        return cls(targets[0][0] if targets else None, tuple(terms))

    @property
    def factors(self) -> list[Factor]:
        """Each once, without the target."""
        return list(dict.fromkeys(factor for term in self.terms for factor in term))


def _products(node: Any) -> int:
    """A bound on the terms of a part of formulaic's tree. It refuses a part with too many."""
    if not hasattr(node, "operator"):
        return 1
    counts, sign = list(map(_products, node.args)), node.operator.symbol
    if sign in ("**", "^"):
        power = str(node.args[1])
        count = max(2, counts[0]) ** min(int(power[:9]) if power.isdecimal() else 1, 99)
    else:
        count = sum(counts) * (sign != ":") + math.prod(counts) * (sign in ("*", ":"))
    if count > _MOST_PRODUCTS:
        raise mpc.InputError("The formula has too many interactions. Write out those you need.")
    return int(count)


def _factor(parsed: Any) -> Factor:
    """`C(x)` or `factor(x)` is a category, and any value after x is its reference."""
    text, method = parsed.expr, parsed.eval_method.value
    if method == "lookup":
        return Factor.of_column(text)
    sql = in_sql(text)
    call = parse(sql)
    if not (
        isinstance(call, exp.Anonymous)
        and call.name in ("C", "factor", "relevel")
        and call.expressions
    ):
        return Factor(text, sql)
    column, *options = call.expressions
    references = [value.name for each in options for value in each.find_all(exp.Literal)]
    if options and (len(references) != 1 or re.search(r"contr\.(?!treatment)", text)):
        raise mpc.InputError(f"In {quoted(text)}, give just the reference, as in C(sex, 'F').")
    name = column.name if isinstance(column, exp.Column) else column.sql("duckdb")
    return Factor(name, column.sql("duckdb"), True, next(iter(references), None))


def in_sql(factor: str) -> str:
    """A formula's factor that is no plain column, as an expression of a frame."""
    return _TRANSLATED.sub(_in_sql, factor)


def _in_sql(match: re.Match[str]) -> str:
    text, column, function = match.groups()
    if column is not None:
        return Factor.of_column(column).expression
    return text or {"I": "(", "log": "ln(", None: ""}[function]
