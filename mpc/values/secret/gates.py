"""The circuit of each operator on secret arrays, and its exact result on plain integers."""

import decimal
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits import reals
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.values.types import Type


@dataclass(frozen=True)
class Operation:
    """`gates` takes a builder, the operands and their type. `exact` takes the raw operands and
    the type; it is given where the result can wrap. `saturates` takes the same, and says where the
    true result lies outside the type."""

    name: str
    gates: Callable[..., Word]
    exact: Callable[..., Any] | None = None
    gives_bit: bool = False
    saturates: Callable[..., Any] | None = None

    def __call__(self, c: Builder, *arguments: Any) -> list[Word]:
        return [self.gates(c, *arguments)]


def _multiply(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ints.multiply(c, x, y, t.bits + t.fraction, t.signed)[t.fraction :]


def _divide(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ints.divide(c, [ZERO] * t.fraction + x, y, t.signed)[0][: t.bits]


def _floor_divide(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ([ZERO] * t.fraction + ints.divide(c, x, y, t.signed)[0])[: t.bits]


def _quotient(x: Any, y: Any) -> Any:
    return np.where(y == 0, 0, x) // np.where(y == 0, 1, y)


def _real(gates: Callable[[Builder, Word, int], Word], true: Callable[[Any], Any]) -> Operation:
    """A function that gives the type's nearest end for a result beyond it."""

    def is_beyond(raw: int, t: Type) -> bool:
        context = decimal.Context(prec=t.bits // 3 + 30, traps=[])
        with decimal.localcontext(context):
            value = true(decimal.Decimal(raw) / (1 << t.fraction)) * (1 << t.fraction)
        return not (value.is_nan() or t.lowest - 1 < value < t.highest + 1)

    return Operation(
        gates.__name__,
        lambda c, x, t: gates(c, x, t.fraction),
        saturates=np.frompyfunc(is_beyond, 2, 1),
    )


def _bitwise(name: str, gate: Callable[[Builder, int, int], int]) -> Operation:
    return Operation(name, lambda c, x, y, t: [gate(c, a, b) for a, b in zip(x, y, strict=True)])


def _test(name: str, gates: Callable[[Builder, Word, Word, Type], int]) -> Operation:
    return Operation(name, lambda *arguments: [gates(*arguments)], gives_bit=True)


ADD = Operation("+", lambda c, x, y, t: ints.add(c, x, y), lambda x, y, t: x + y)
WIDENING_ADD = Operation(
    "sum",
    lambda c, x, y, t: ints.add(
        c, ints.resize(x, t.bits, t.signed), ints.resize(y, t.bits, t.signed)
    ),
)
EXACT_MULTIPLY = Operation("@", lambda c, x, y, t: ints.multiply(c, x, y, t.bits, t.signed))
SUBTRACT = Operation("-", lambda c, x, y, t: ints.subtract(c, x, y), lambda x, y, t: x - y)
MULTIPLY = Operation("*", _multiply, lambda x, y, t: x * y >> t.fraction)
DIVIDE = Operation("/", _divide, lambda x, y, t: _quotient(x << t.fraction, y))
FLOOR_DIVIDE = Operation("//", _floor_divide, lambda x, y, t: _quotient(x, y) << t.fraction)
MODULO = Operation("%", lambda c, x, y, t: ints.divide(c, x, y, t.signed)[1])
DIVISIONS = (DIVIDE, FLOOR_DIVIDE, MODULO)

AND = _bitwise("&", Builder.and_)
OR = _bitwise("|", Builder.or_)
XOR = _bitwise("^", Builder.xor)
INVERT = Operation("~", lambda c, x, t: ints.invert(c, x))
BITWISE = (AND, OR, XOR, INVERT)

NEGATE = Operation(
    "negate", lambda c, x, t: ints.subtract(c, ints.constant(0, t.bits), x), lambda x, t: -x
)
ABSOLUTE = Operation(
    "abs", lambda c, x, t: ints.negate_if(c, x[-1], x) if t.signed else x, lambda x, t: abs(x)
)

LESS = _test("<", lambda c, x, y, t: ints.less(c, x, y, t.signed))
GREATER = _test(">", lambda c, x, y, t: ints.less(c, y, x, t.signed))
AT_MOST = _test("<=", lambda c, x, y, t: c.not_(ints.less(c, y, x, t.signed)))
AT_LEAST = _test(">=", lambda c, x, y, t: c.not_(ints.less(c, x, y, t.signed)))
EQUAL = _test("==", lambda c, x, y, t: c.not_(ints.differ(c, x, y)))
UNEQUAL = _test("!=", lambda c, x, y, t: ints.differ(c, x, y))
NONZERO = Operation("nonzero", lambda c, x, t: [ints.any_of(c, x)], gives_bit=True)

BIT_COUNT = Operation(
    "bitwise_count",
    lambda c, x, sign, t: ints.resize(ints.count_ones(c, ints.negate_if(c, sign[0], x)), t.bits),
)

SHIFT_LEFT = Operation(
    "<<",
    lambda c, x, amount, t: ints.shift_left(c, x, amount),
    lambda x, amount, t: operator.lshift(x, np.where(amount < 0, t.bits, amount).clip(0, t.bits)),
)
SHIFT_RIGHT = Operation(
    ">>", lambda c, x, amount, t: ints.shift_right(c, x, amount, x[-1] if t.signed else ZERO)
)

SQRT = _real(reals.sqrt, decimal.Decimal.sqrt)
LOG = _real(reals.log, lambda x: x.ln() if x else decimal.Decimal("NaN"))  # ln 0 is defined here
EXP = _real(reals.exp, decimal.Decimal.exp)

SELECT = Operation("where", lambda c, condition, x, y, t: ints.select(c, condition[0], x, y))
COPY = Operation("constant", lambda c, x: x)
