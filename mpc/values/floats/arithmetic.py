"""The element-wise functions of floats: a circuit each, or a formula of those."""

import functools
import math
import numbers
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np

from mpc.circuits import elementary, floats
from mpc.circuits.builder import Builder, Word
from mpc.values.arrays import Secret, Value
from mpc.values.context import Operand
from mpc.values.floats.conversions import Gates, as_float, as_floats, as_operands, run
from mpc.values.interval import Interval
from mpc.values.plain import plain, whole
from mpc.values.secret.wiring import PUBLIC, is_float, public
from mpc.values.table import operation
from mpc.values.types import Bit, Float, Int
from mpc.values.validity import bare, flags_of, mark
from transport.errors import InputError

MAX_DECIMALS = 300
_SMALL_POWER = 4
"""Up to this whole exponent, products cost less than a logarithm, and lose under two units."""


def _unary(gates: Gates, settings: tuple[Hashable, ...], x: Value) -> Any:
    x = as_float(x)
    return run(gates, x.type, [x], *settings)


def _binary(gates: Gates, x1: object, x2: object) -> Any:
    return run(gates, *as_operands(x1, x2))


def _test(gates: Gates, *values: object) -> Any:
    return run(gates, Bit, as_operands(*values)[1])


def _at_most(c: Builder, x: Word, y: Word) -> int:
    return floats.less(c, x, y, or_equal=True)


def _copy_sign(c: Builder, x: Word, y: Word) -> Word:
    return [*x[:-1], y[-1]]


_ELEMENTARY: dict[str, tuple[Any, ...]] = {
    "sqrt": (floats.sqrt,),
    "exp": (elementary.exp, None),
    "exp2": (elementary.exp, 2),
    "expm1": (elementary.expm1,),
    "log": (elementary.log, None),
    "log2": (elementary.log, 2),
    "log10": (elementary.log, 10),
    "log1p": (elementary.log1p,),
    "sin": (elementary.sine, False),
    "cos": (elementary.sine, True),
}
_FORMULAS: dict[str, Any] = {
    "less": lambda x1, x2: _test(floats.less, x1, x2),
    "greater": lambda x1, x2: _test(floats.less, x2, x1),
    "less_equal": lambda x1, x2: _test(_at_most, x1, x2),
    "greater_equal": lambda x1, x2: _test(_at_most, x2, x1),
    "equal": lambda x1, x2: _test(floats.equal, x1, x2),
    "not_equal": lambda x1, x2: ~_test(floats.equal, x1, x2),
    "isnan": lambda x: _test(floats.is_nan, x),
    "isfinite": lambda x: ~_test(floats.is_special, x),
    "isinf": lambda x: abs(x) == np.inf,
    "absolute": lambda x: np.copysign(x, 1),
    "sign": lambda x: np.where(np.isnan(x), x, np.where(x == 0, 0, np.copysign(1, x))),
    "square": lambda x: x * x,
    "fmin": lambda x1, x2: np.where((x2 < x1) | np.isnan(x1), x2, x1),
    "fmax": lambda x1, x2: np.where((x2 > x1) | np.isnan(x1), x2, x1),
}
for _name, (_gates, *_settings) in _ELEMENTARY.items():
    operation(_name, "to float")(functools.partial(_unary, _gates, tuple(_settings)))
for _way in ("floor", "ceil", "trunc", "rint"):
    operation(_way, "float")(functools.partial(_unary, floats.to_whole, (_way,)))
operation("negative", "float")(functools.partial(_unary, floats.negative, ()))
operation("add", "float")(functools.partial(_binary, floats.add))
operation("subtract", "float")(functools.partial(_binary, floats.subtract))
operation("divide", "to float")(functools.partial(_binary, floats.divide))
operation("fmod", "to float")(functools.partial(_binary, floats.fmod))
operation("copysign", "to float")(functools.partial(_binary, _copy_sign))
operation("reciprocal", "to float")(lambda x: 1 / x)
operation("tan", "to float")(lambda x: np.sin(x) / np.cos(x))
for _name, _formula in _FORMULAS.items():
    operation(_name, "float")(_formula)


def _refuse(name: str, *_: object) -> NoReturn:
    raise InputError(
        f"np.{name} and its operator work on integers and bits, and this is a float. Compare it "
        "first, as in (x > 0) & (y > 0), or convert it with .astype(int)."
    )


for _name in ("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"):
    operation(_name, "float")(functools.partial(_refuse, _name))


@operation("multiply", "float")
def multiply(x1: Any, x2: Any) -> Any:
    """A product with a bit is a choice, which takes far fewer gates."""
    for bit, other in ((x1, x2), (x2, x1)):
        if isinstance(bit, Secret) and bit.type == Bit and is_float(other):
            zero = np.where(np.isfinite(other), np.copysign(0, other), np.nan)
            return np.where(bit, other, zero)
    return _binary(floats.multiply, x1, x2)


@operation("power", "float")
def power(x1: Any, x2: Any) -> Any:
    type_, operands = as_operands(x1, x2)
    if isinstance(x2, numbers.Real) and isinstance(x := operands[0], Secret):
        if x2 == 0.5:  # as NumPy's `**` does
            return np.sqrt(x)
        if x2 == -1:
            return 1 / x
        if x2 in range(1, _SMALL_POWER + 1):
            square = x * x if x2 != 1 else x
            return square * x if x2 == 3 else square * square if x2 == 4 else square
    return run(elementary.power, type_, operands)


@operation("float_power", "to float")
def float_power(x1: Any, x2: Any) -> Any:
    return power(*(as_float(e, Float(64)) if isinstance(e, Value) else e for e in (x1, x2)))


@operation("divmod", "float")
def divmod_(x1: Any, x2: Any) -> tuple[Any, Any]:
    """NumPy's own steps, so that the bits are the same."""
    x1, x2 = as_floats(x1, x2)
    rest, wraps = _rest(x1, x2)
    near = (x1 - rest) / x2 - wraps
    floor = np.floor(near)
    exact = x1 / x2
    quotient = np.where(near == 0, np.copysign(0, exact), floor + (near - floor > 0.5))
    return np.where(x2 == 0, exact, quotient), _wrapped(rest, wraps, x2)


def _rest(x1: Any, x2: Any) -> tuple[Any, Any]:
    """The rest of a division towards zero, and whether one that rounds down takes another step."""
    rest = _binary(floats.fmod, x1, x2)
    return rest, (rest != 0) & ((rest < 0) ^ (x2 < 0))


def _wrapped(rest: Any, wraps: Any, divisor: Any) -> Any:
    return np.copysign(np.where(wraps, rest + divisor, rest), divisor)


operation("floor_divide", "float")(lambda x1, x2: divmod_(x1, x2)[0])


@operation("remainder", "float")
def remainder(x1: Any, x2: Any) -> Any:
    x1, x2 = as_floats(x1, x2)
    return _wrapped(*_rest(x1, x2), x2)


@operation("round", "float")
def round_(a: Secret, decimals: int = 0) -> Any:
    decimals = whole(decimals, "decimals", -MAX_DECIMALS, MAX_DECIMALS)
    if not decimals:
        return np.rint(a)
    step = float(10 ** abs(decimals))
    return np.rint(a * step) / step if decimals > 0 else np.rint(a / step) * step


@operation("ldexp", "to float")
def ldexp(x1: Any, x2: Any) -> Any:
    """x1·2^x2, for hidden or public whole numbers x2."""
    type_, [x] = as_operands(x1)
    power: Secret | Operand
    if isinstance(x2, Value):
        secret = x2 if isinstance(x2, Secret) else x2.to_secret()  # type: ignore[attr-defined]
        is_whole = secret.type.is_integer
        power = bare(secret).astype(Int(secret.type.bits + 1)) if is_whole else secret
    else:
        given = plain(x2, PUBLIC)
        is_whole = given.dtype.kind != "f"
        power = public(given if is_whole else 0, Int(Interval.of_values(given).bits))
    if not is_whole:
        raise InputError("The exponent of np.ldexp is an integer. Convert it with .astype(int).")
    return mark(run(floats.ldexp, type_, [x, power]), *flags_of([x2]))


@operation("frexp", "to float")
def frexp(x: Value) -> tuple[Secret, Secret]:
    x = as_float(x)
    mantissa, exponent = run(floats.frexp, (x.type, Int(floats.EXPONENT)), [x])
    return mantissa, exponent.astype(Int(32))


@operation("tanh", "to float")
def tanh(x: Value) -> Any:
    x = as_float(x)
    gap = np.expm1(-2 * abs(x))
    return np.copysign(gap / (gap + 2), x)


@operation("expit", "to float")
def expit(x: Value) -> Any:
    x = as_float(x)
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


@operation("logaddexp", "to float")
def logaddexp(x1: Any, x2: Any) -> Any:
    x1, x2 = as_floats(x1, x2)
    excess = np.where(x1 == x2, math.log(2), np.log1p(np.exp(-abs(x1 - x2))))
    return np.maximum(x1, x2) + excess


@operation("hypot", "to float")
def hypot(x1: Any, x2: Any) -> Any:
    """Scaled by a power of two, so that no square overflows."""
    x1, x2 = as_floats(x1, x2)
    power = np.frexp(np.maximum(abs(x1), abs(x2)))[1]
    root = np.ldexp(np.sqrt(np.ldexp(x1, -power) ** 2 + np.ldexp(x2, -power) ** 2), power)
    return np.where(np.isinf(x1) | np.isinf(x2), np.inf, root)


@operation("nan_to_num", "float")
def nan_to_num(
    x: Secret, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    assert isinstance(x.type, Float)
    most = np.finfo(x.type.dtype).max
    ends = most if posinf is None else posinf, -most if neginf is None else neginf
    return np.select([np.isnan(x), x == np.inf, x == -np.inf], [nan, *ends], x)
