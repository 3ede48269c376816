"""The element-wise operators of secret arrays: operands get one type, and a circuit runs."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import Operand, warn
from mpc.values.interval import Interval
from mpc.values.plain import divided, exactly, plain
from mpc.values.secret import gates
from mpc.values.secret.gates import Operation
from mpc.values.secret.wiring import (
    PUBLIC,
    alike,
    astype,
    common_type,
    constant,
    hidden_type,
    is_float,
    is_public_float,
    public,
    shifted,
)
from mpc.values.table import call, operation
from mpc.values.types import Bit, Fixed, Float, Int, Type, UInt
from mpc.values.validity import bare, chosen_flags, elementwise, flags_of, mark
from transport.errors import InputError


@elementwise
def run(op: Operation, type_: Type, *operands: Secret | Operand) -> Secret:
    """An operation's circuit on operands that have their final types."""
    if isinstance(type_, Float) and op is not gates.SELECT:
        raise InputError(f"`{op.name}` works on integers, and an operand is a float.")
    if op in gates.BITWISE and isinstance(type_, Fixed):
        raise InputError(
            f"`{op.name}` works on integers. For the bits of {type_}, use "
            f".view(mpc.Int({type_.bits}))."
        )
    first, *others = (each for each in operands if isinstance(each, Secret))
    for each in others:
        first._context.admit(each._context)
    inputs = [each._operand() if isinstance(each, Secret) else each for each in operands]
    [out] = first._context.apply(op.name, op, inputs, type_)
    result = Secret(first._context, out.data, Bit if op.gives_bit else type_, out.fingerprint)
    return _checked(op, result, operands) if first._context.checks_overflow else result


def _checked(op: Operation, result: Secret, operands: Sequence[Secret | Operand]) -> Secret:
    known = [each if isinstance(each, Secret) else each.data for each in operands]
    if saturates := op.saturates:
        return overflow.checked_by(op.name, result, lambda x: saturates(x, result.type), *known)
    if exact := op.exact:
        return overflow.checked(op.name, result, lambda *x: exact(*x, result.type), *known)
    return result


def _as(value: object, type_: Type) -> Any:
    return astype(value, type_) if isinstance(value, Value) else public(value, type_)


def _logical(op: Operation, x: object, y: object) -> Secret:
    """`&` and `|`. A valid bit that settles the result alone discards an invalid one, so that
    `(b != 0) & (a / b > 1)` is valid."""
    if not flags_of([x, y]) or common_type([x, y]) != Bit:
        return _binary(op, x, y)
    a, b = alike(flags_of([x, y])[0]._context, [x, y], Bit)
    a_needs_b, b_needs_a = (bare(each) if op is gates.AND else ~bare(each) for each in (a, b))
    if a._invalid is not None and b._invalid is not None:
        a_needs_b = a_needs_b | a._invalid
    pairs = (a._invalid, b_needs_a), (b._invalid, a_needs_b)
    flags = (flag & is_needed for flag, is_needed in pairs if flag is not None)
    return mark(_binary(op, bare(a), bare(b)), *flags)


def _unary(op: Operation, x: Secret) -> Secret:
    return run(op, common_type([x]), x)


def _binary(op: Operation, x: object, y: object) -> Secret:
    common = common_type([x, y])
    a, b = _as(x, common), _as(y, common)
    if op in gates.DIVISIONS and isinstance(b, Operand):
        if not b.data.all():
            raise InputError(f"A public divisor is zero as {common}.")
        check_rounding(y, b.data, common, "divisor")
    elif op is gates.MULTIPLY:
        for given, factor in ((x, a), (y, b)):
            if isinstance(factor, Operand):
                check_rounding(given, factor.data, common, "factor")
    return run(op, common, a, b)


def check_rounding(given: object, raw: Array, type_: Type, role: str, in_sum: bool = False) -> None:
    """Refuse a public factor that rounding removes, and warn if it changes one by over 1%. In a
    sum of products, that is 1% of the largest."""
    if not isinstance(type_, Fixed) or not raw.size:
        return
    wanted = plain(given, PUBLIC).astype(float)
    if wanted.any() and not raw.any():
        raise InputError(
            f"A public {role} rounds to zero as {type_}. Divide by its inverse, or use more "
            "fraction bits."
        )
    size = abs(wanted).max() if in_sum else abs(wanted)
    if (abs(divided(raw, 1 << type_.fraction) - wanted) > 0.01 * size).any():
        warn(
            f"Rounding to {type_} changes a public {role} by more than 1%. Use its inverse, or "
            "more fraction bits."
        )


def _compare(op: Operation, x: Any, y: Any) -> Secret:
    """A comparison is exact even with public numbers that the type does not hold."""
    t = hidden_type([x, y])
    try:
        a, b = _as(x, t), _as(y, t)
    except InputError:
        wide = Type(t.bits + 2, True)
        a, b = (shifted(e, 1, wide) if isinstance(e, Secret) else _doubled(e, t) for e in (x, y))
        return run(op, wide, a, b)
    return run(op, t, a, b)


def _doubled(value: object, t: Type) -> Operand:
    """On a doubled scale, an odd number stands for anything between two of the type's."""
    given = plain(value, PUBLIC)
    values = [exactly(each) * (1 << t.fraction) for each in given.flat]
    doubled = [
        2 * round(v) if isinstance(t, Fixed) else math.floor(v) + math.ceil(v) for v in values
    ]
    raw = np.array([max(2 * t.lowest - 1, min(v, 2 * t.highest + 1)) for v in doubled], object)
    return Operand.public(raw.reshape(given.shape), t.bits + 2)


def _shift(op: Operation, x: Any, amount: Any) -> Secret:
    if not isinstance(x, Secret):
        x = constant(amount._context, x, amount.type)
    t = common_type([x])
    if isinstance(amount, Secret) and amount.type.is_integer:
        if amount.type.signed:  # so that any negative amount is out of range
            amount = astype(amount, Int(max(amount.type.bits, t.bits.bit_length() + 1)))
        return run(op, t, x, amount)
    if isinstance(amount, Secret) or (amounts := plain(amount, PUBLIC)).dtype.kind == "f":
        raise InputError("A shift must be by a whole number of bits.")
    if (amounts < 0).any():
        raise InputError("A shift cannot be negative. Use the opposite shift.")
    amounts = np.asarray(np.minimum(amounts, t.bits)).astype(np.int64)
    if amounts.ndim:
        return run(op, t, x, Operand.public(amounts, t.bits.bit_length()))
    result = shifted(x, int(amounts) * (1 if op is gates.SHIFT_LEFT else -1), t)
    return _checked(op, result, [x, Operand.public(amounts, 64)])


def _real(op: Operation, x: object) -> Secret:
    if not isinstance(x, Value):
        raise InputError(f"mpc.{op.name} needs a secret array or shares. Else use np.{op.name}.")
    if isinstance(x, Secret) and isinstance(x.type, Fixed):
        return _unary(op, x)
    result: Secret = call(op.name, x)
    return result


_OPERATORS: dict[Callable[..., Secret], dict[str, Operation]] = {
    _unary: {"negative": gates.NEGATE, "absolute": gates.ABSOLUTE, "invert": gates.INVERT},
    _binary: {
        "add": gates.ADD,
        "subtract": gates.SUBTRACT,
        "multiply": gates.MULTIPLY,
        "divide": gates.DIVIDE,
        "floor_divide": gates.FLOOR_DIVIDE,
        "remainder": gates.MODULO,
        "bitwise_xor": gates.XOR,
    },
    _logical: {"bitwise_and": gates.AND, "bitwise_or": gates.OR},
    _compare: {
        "less": gates.LESS,
        "less_equal": gates.AT_MOST,
        "greater": gates.GREATER,
        "greater_equal": gates.AT_LEAST,
        "equal": gates.EQUAL,
        "not_equal": gates.UNEQUAL,
    },
    _shift: {"left_shift": gates.SHIFT_LEFT, "right_shift": gates.SHIFT_RIGHT},
}
for _function, _named in _OPERATORS.items():
    for _name, _op in _named.items():
        operation(_name, "secret")(functools.partial(_function, _op))


def sqrt(x: Secret) -> Secret:
    """Rounded down. A negative x gives 0, and a result above the type's range its greatest."""
    return _real(gates.SQRT, x)


def log(x: Secret) -> Secret:
    """Within one unit of the last place. x ≤ 0, and a result below the type, give its least."""
    return _real(gates.LOG, x)


def exp(x: Secret) -> Secret:
    """Within one unit of the last place. A result above the type's range gives its greatest."""
    return _real(gates.EXP, x)


@operation("power", "secret")
def power(x: Any, exponent: Any) -> Any:
    if not isinstance(exponent, int | np.integer) or exponent < 0:
        if not common_type([x, exponent]).is_integer:
            return call("float_power", x, exponent)
        raise InputError(
            "The exponent of an integer must be one public whole number, and at least 0. For any "
            "other, convert first, as in x.astype(float) ** y."
        )
    if exponent == 0:
        return np.ones_like(x)
    if exponent == 1:
        return x
    root = power(x, int(exponent) // 2)
    square = _binary(gates.MULTIPLY, root, root)
    return _binary(gates.MULTIPLY, square, x) if exponent % 2 else square


def truth(x: Secret) -> Secret:
    """Whether each number is not zero."""
    if is_float(x):
        return x != 0
    return x if x.type == Bit else run(gates.NONZERO, x.type, x)


def select(condition: Secret, *options: object) -> Secret:
    """`mpc.where`, for options that are secret or public."""
    is_secret = any(isinstance(each, Secret) for each in options)
    common = common_type(options) if is_secret else fitting(options)
    bit, (a, b) = truth(condition), (_as(each, common) for each in options)
    return mark(run(gates.SELECT, common, bare(bit), bare(a), bare(b)), *chosen_flags(bit, a, b))


def locate(index: Secret, count: int) -> Secret:
    """An unsigned index. A negative one counts from the end, or ends up beyond it."""
    if not index.type.is_integer:
        raise InputError("An index must be an integer. Convert it with .astype(int).")
    if not index.type.signed:
        return index
    t = Int(max(index.type.bits, count.bit_length() + 1))
    index = astype(index, t)
    from_end = run(gates.WIDENING_ADD, t, index, public(count, t))
    return select(index < 0, from_end, index).view(UInt(t.bits))


def can_be_outside(index: Secret | Shares, count: int) -> bool:
    """Whether the public bounds of an index reach beyond so many places."""
    known = (
        index._bounds
        if isinstance(index, Shares)
        else Interval(index.type.lowest, index.type.highest)
    )
    return known.low < -count or known.high >= count


def fitting(values: Sequence[object]) -> Type:
    """A type for public numbers that meet no secret one."""
    if any(map(is_public_float, values)):
        return Float(64)
    arrays = [plain(value, PUBLIC) for value in values]
    if all(np.asarray(value).dtype == bool for value in values):
        return Bit
    ends = [int(end) for array in arrays if array.size for end in (array.min(), array.max())]
    return Int(max([31, *(end.bit_length() for end in ends)]) + 1)
