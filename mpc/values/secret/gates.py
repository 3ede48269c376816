"""The circuit of each operator on secret arrays, and its exact result on plain integers."""

import decimal
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits import reals
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.values.interval import Interval
from mpc.values.types import Type


@dataclass(frozen=True)
class Operation:
    """`gates` takes a builder, the operands and their type. `exact` takes the raw operands and
    the type; it is given where the result can wrap. `saturates` takes the same, and says where the
    true result lies outside the type.

    `bounds` takes the operands' bounds and the type, and gives those of the exact result, or None
    if there may be no result. `guarded` is `gates` for fixed point, with one more bit that says
    whether the result is invalid.
    """

    name: str
    gates: Callable[..., Word]
    exact: Callable[..., Any] | None = None
    gives_bit: bool = False
    saturates: Callable[..., Any] | None = None
    bounds: Callable[..., Interval | None] | None = None
    guarded: Callable[..., tuple[Word, int]] | None = None

    def __call__(self, c: Builder, *arguments: Any) -> list[Word]:
        return [self.gates(c, *arguments)]


def with_flag(c: Builder, *arguments: Any) -> list[Word]:
    """An operation's `guarded` gates. Its `count` operands are followed by their flags."""
    *words, op, t, count = arguments
    result, is_invalid = op.guarded(c, *words[:count], t)
    return [result, [ints.any_of(c, [is_invalid, *(flag for [flag] in words[count:])])]]


def _cut(c: Builder, exact: Word, bits: int) -> tuple[Word, int]:
    """The lowest `bits` of a signed number, and whether it needs more."""
    return exact[:bits], ints.any_of(c, (c.xor(exact[bits - 1], bit) for bit in exact[bits:]))


def beyond_bits(c: Builder, x: Word, signed: bool, known: int, bits: int) -> list[Word]:
    """Whether a number that is `known` to fit so many bits with its sign does not fit `bits`."""
    x = ints.resize(x, known, signed)
    return [[_cut(c, x, bits)[1] if bits > 0 else ints.any_of(c, x)]]


def _one_bit_wider(gates: Callable[..., Word]) -> Callable[..., tuple[Word, int]]:
    def guarded(c: Builder, *arguments: Any) -> tuple[Word, int]:
        *words, t = arguments
        return _cut(c, gates(c, *([*each, each[-1]] for each in words), t), t.bits)

    return guarded


def _guarded_multiply(c: Builder, x: Word, y: Word, t: Type) -> tuple[Word, int]:
    return _cut(c, ints.multiply(c, x, y, 2 * t.bits + 1, True)[t.fraction :], t.bits)


def _guarded_division(before: bool, c: Builder, x: Word, y: Word, t: Type) -> tuple[Word, int]:
    """The fraction's zeros are put on `before` dividing for `/`, and afterwards for `//`."""
    zeros = [ZERO] * t.fraction
    quotient = ints.divide(c, zeros * before + x + x[-1:], y, True)[0]
    result, is_too_large = _cut(c, zeros * (not before) + quotient, t.bits)
    return result, c.or_(is_too_large, c.not_(ints.any_of(c, y)))


def _guarded_shift(c: Builder, x: Word, amount: Word, t: Type) -> tuple[Word, int]:
    result = ints.shift_left(c, x, amount)
    return result, ints.differ(c, ints.shift_right(c, result, amount, result[-1]), x)


def _quotient_bounds(x: Interval, y: Interval) -> Interval | None:
    if y.low <= 0 <= y.high:
        return None
    corners = [a // b for a in (x.low, x.high) for b in (y.low, y.high)]
    return Interval(min(corners), max(corners))


def _whole_quotient_bounds(x: Interval, y: Interval, t: Type) -> Interval | None:
    bounds = _quotient_bounds(x, y)
    return bounds and bounds.shifted(t.fraction)


def _remainder_bounds(x: Interval, y: Interval, t: Type) -> Interval | None:
    return None if y.low <= 0 <= y.high else Interval(min(0, y.low + 1), max(0, y.high - 1))


def _mask_bounds(x: Interval, y: Interval, t: Type) -> Interval | None:
    ends = [each.high for each in (x, y) if each.low >= 0]
    return Interval(0, min(ends)) if ends else None


def _multiply(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ints.multiply(c, x, y, t.bits + t.fraction, t.signed)[t.fraction :]


def _divide(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ints.divide(c, [ZERO] * t.fraction + x, y, t.signed)[0][: t.bits]


def _floor_divide(c: Builder, x: Word, y: Word, t: Type) -> Word:
    return ([ZERO] * t.fraction + ints.divide(c, x, y, t.signed)[0])[: t.bits]


def _quotient(x: Any, y: Any) -> Any:
    return np.where(y == 0, 0, x) // np.where(y == 0, 1, y)


def _real(
    gates: Callable[[Builder, Word, int], Word],
    true: Callable[[Any], Any],
    inverse: Callable[[Any], Any],
    least: int | None,
) -> Operation:
    """A rising function, which is defined from the raw integer `least` on. Its plain `gates` give
    the type's nearest end for a result beyond it."""

    @functools.cache
    def domain(t: Type) -> Interval:
        """The raw integers whose results the type holds."""
        below, above = (_in_units(inverse, end, t) for end in (t.lowest - 1, t.highest + 1))
        low = t.lowest if least is None else max(least, math.floor(below) + 1)
        return Interval(low, t.highest if above > t.highest else math.ceil(above) - 1)

    def is_beyond(raw: int, t: Type) -> bool:
        return (least is None or raw >= least) and not domain(t).low <= raw <= domain(t).high

    def bounds(x: Interval, t: Type) -> Interval | None:
        if x & domain(t) != x:
            return None
        low, high = (int(_in_units(true, end, t)) for end in (x.low, x.high))
        return Interval(low - 2, high + 2) & Interval(t.lowest, t.highest)

    def guarded(c: Builder, x: Word, t: Type) -> tuple[Word, int]:
        result, wide = gates(c, x, t.fraction), [*x, x[-1]]
        low, high = (ints.constant(end, t.bits + 1) for end in (domain(t).low, domain(t).high))
        return result, c.or_(ints.less(c, wide, low, True), ints.less(c, high, wide, True))

    return Operation(
        gates.__name__,
        lambda c, x, t: gates(c, x, t.fraction),
        saturates=np.frompyfunc(is_beyond, 2, 1),
        bounds=bounds,
        guarded=guarded,
    )


def _in_units(function: Callable[[Any], Any], raw: int, t: Type) -> Any:
    """A function of decimals, from and to units of the type's last place."""
    with decimal.localcontext(decimal.Context(prec=t.bits // 3 + 30, traps=[])):
        return function(decimal.Decimal(raw) / (1 << t.fraction)) * (1 << t.fraction)


def _bitwise(name: str, gate: Callable[[Builder, int, int], int], bounds: Any = None) -> Operation:
    return Operation(
        name, lambda c, x, y, t: [gate(c, a, b) for a, b in zip(x, y, strict=True)], bounds=bounds
    )


def _linear(
    name: str,
    gates: Callable[..., Word],
    exact: Callable[..., Any],
    bounds: Callable[..., Interval],
) -> Operation:
    """An operation whose exact result needs at most one more bit."""
    return Operation(name, gates, exact, bounds=bounds, guarded=_one_bit_wider(gates))


def _test(name: str, gates: Callable[[Builder, Word, Word, Type], int]) -> Operation:
    return Operation(name, lambda *arguments: [gates(*arguments)], gives_bit=True)


ADD = _linear(
    "+", lambda c, x, y, t: ints.add(c, x, y), lambda x, y, t: x + y, lambda x, y, t: x + y
)
WIDENING_ADD = Operation(
    "sum",
    lambda c, x, y, t: ints.add(
        c, ints.resize(x, t.bits, t.signed), ints.resize(y, t.bits, t.signed)
    ),
    bounds=ADD.bounds,
)
EXACT_MULTIPLY = Operation("@", lambda c, x, y, t: ints.multiply(c, x, y, t.bits, t.signed))
SUBTRACT = _linear(
    "-", lambda c, x, y, t: ints.subtract(c, x, y), lambda x, y, t: x - y, lambda x, y, t: x + -y
)
MULTIPLY = Operation(
    "*",
    _multiply,
    lambda x, y, t: x * y >> t.fraction,
    bounds=lambda x, y, t: (x * y).shifted(-t.fraction),
    guarded=_guarded_multiply,
)
DIVIDE = Operation(
    "/",
    _divide,
    lambda x, y, t: _quotient(x << t.fraction, y),
    bounds=lambda x, y, t: _quotient_bounds(x.shifted(t.fraction), y),
    guarded=functools.partial(_guarded_division, True),
)
FLOOR_DIVIDE = Operation(
    "//",
    _floor_divide,
    lambda x, y, t: _quotient(x, y) << t.fraction,
    bounds=_whole_quotient_bounds,
    guarded=functools.partial(_guarded_division, False),
)
MODULO = Operation(
    "%",
    lambda c, x, y, t: ints.divide(c, x, y, t.signed)[1],
    bounds=_remainder_bounds,
    guarded=lambda c, x, y, t: (ints.divide(c, x, y, True)[1], c.not_(ints.any_of(c, y))),
)
DIVISIONS = (DIVIDE, FLOOR_DIVIDE, MODULO)

AND = _bitwise("&", Builder.and_, _mask_bounds)
OR = _bitwise("|", Builder.or_)
XOR = _bitwise("^", Builder.xor)
INVERT = Operation("~", lambda c, x, t: ints.invert(c, x))
BITWISE = (AND, OR, XOR, INVERT)

NEGATE = _linear(
    "negate",
    lambda c, x, t: ints.subtract(c, ints.constant(0, len(x)), x),
    lambda x, t: -x,
    lambda x, t: -x,
)
ABSOLUTE = _linear(
    "abs",
    lambda c, x, t: ints.negate_if(c, x[-1], x) if t.signed else x,
    lambda x, t: abs(x),
    lambda x, t: Interval(max(0, x.low, -x.high), max(-x.low, x.high)),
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
    guarded=_guarded_shift,
)
SHIFT_RIGHT = Operation(
    ">>", lambda c, x, amount, t: ints.shift_right(c, x, amount, x[-1] if t.signed else ZERO)
)

SQRT = _real(reals.sqrt, decimal.Decimal.sqrt, lambda y: y * abs(y), 0)
LOG = _real(reals.log, decimal.Decimal.ln, decimal.Decimal.exp, 1)
EXP = _real(reals.exp, decimal.Decimal.exp, decimal.Decimal.ln, None)

SELECT = Operation(
    "where",
    lambda c, condition, x, y, t: ints.select(c, condition[0], x, y),
    bounds=lambda _, x, y, t: x | y,
)
COPY = Operation("constant", lambda c, x: x)
