"""The element-wise operators of secret arrays: operands get one type, and a circuit runs."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import Operand
from mpc.values.plain import exactly, plain
from mpc.values.secret import factors, gates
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
    needs_more_bits,
    public,
    shifted,
)
from mpc.values.table import call, operation
from mpc.values.types import Bit, Fixed, Float, Int, Type, UInt
from mpc.values.validity import bare, chosen_flags, flags_of, mark
from transport.errors import InputError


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
    context, flags = first._context, flags_of(operands)
    inputs = [each._operand() if isinstance(each, Secret) else each for each in operands]
    known = [each._bounds for each in operands] if op.bounds and context.is_checked else None
    bounds = op.bounds(*known, type_) if op.bounds and known else None
    is_safe = bounds and type_.lowest <= bounds.low and bounds.high <= type_.highest
    if op.guarded and isinstance(type_, Fixed) and context.is_checked and not is_safe:
        words = [*inputs, *(each._operand() for each in flags)]
        out, flag = context.apply(op.name, gates.with_flag, words, op, type_, len(inputs))
        flags = [Secret(context, flag.data, Bit, flag.fingerprint)]
    else:
        [out] = context.apply(op.name, op, inputs, type_)
    result = Secret(context, out.data, Bit if op.gives_bit else type_, out.fingerprint)
    if context.checks_overflow:
        _checked(op, result, operands)
    return mark(result._with_bounds(bounds), *flags)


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
    if isinstance(common, Fixed) and (result := _with_fine_number(op, x, y)) is not None:
        return result
    a, b = _as(x, common), _as(y, common)
    if op in gates.DIVISIONS and isinstance(b, Operand) and not b.data.all():
        raise InputError("A public divisor is zero.")
    if op is gates.OR and isinstance(a, Secret) and isinstance(b, Secret):
        # As in a rotation, no bit can be set in both. XOR is free.
        op = gates.XOR if (a._zeros | b._zeros).bit_count() == common.bits else op
    result = run(op, common, a, b)
    if op is gates.AND:
        result._zeros = _zeros(a, common) | _zeros(b, common)
    return result


def _zeros(x: Secret | Operand, t: Type) -> int:
    if isinstance(x, Secret):
        return x._zeros
    return 0 if x.shape else ~int(x.data) % (1 << t.bits)


def _with_fine_number(op: Operation, x: Any, y: Any) -> Secret | None:
    """Fixed point with a public factor, dividend or divisor that it does not hold, or else None."""
    secret, given = (x, y) if isinstance(x, Secret) else (y, x)
    if isinstance(given, Value) or op not in (gates.MULTIPLY, *gates.DIVISIONS):
        return None
    t, numbers = secret.type, plain(given, PUBLIC)
    if factors.holds(t, numbers) or (op in gates.DIVISIONS and given is y and not numbers.all()):
        return None
    if op is gates.MULTIPLY:
        return factors.times(secret, numbers)
    if op is gates.DIVIDE and given is y:
        inverses = np.frompyfunc(lambda each: 1 / exactly(each), 1, 1)(numbers)
        return factors.times(secret, np.asarray(inverses))
    sizes = [math.frexp(each)[1] for each in np.unique(abs(numbers[numbers != 0]))]
    fraction = max(t.fraction, min(t.bits + 2, 53) - min(sizes))
    whole = max(t.bits - t.fraction, max(sizes) + 2)
    finer = astype(secret, Fixed(whole + fraction, fraction))
    exact = public(numbers, finer.type)
    result: Secret = astype(
        run(op, finer.type, *((finer, exact) if given is y else (exact, finer))), t
    )
    return result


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
    _checked(op, result, [x, Operand.public(amounts, 64)])
    if op is gates.SHIFT_LEFT and isinstance(t, Fixed) and x._context.is_checked:
        return mark(result, needs_more_bits(x, t.bits - int(amounts)))
    return result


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
    """In fixed point it is rounded down, and invalid for a negative x."""
    return _real(gates.SQRT, x)


def log(x: Secret) -> Secret:
    """In fixed point it is within one unit of the last place, and invalid for x ≤ 0."""
    return _real(gates.LOG, x)


def exp(x: Secret) -> Secret:
    """In fixed point it is within one unit of the last place, and invalid beyond the type."""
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
    return index._bounds.low < -count or index._bounds.high >= count


def fitting(values: Sequence[object]) -> Type:
    """A type for public numbers that meet no secret one."""
    if any(map(is_public_float, values)):
        return Float(64)
    arrays = [plain(value, PUBLIC) for value in values]
    if all(np.asarray(value).dtype == bool for value in values):
        return Bit
    ends = [int(end) for array in arrays if array.size for end in (array.min(), array.max())]
    return Int(max([31, *(end.bit_length() for end in ends)]) + 1)
