"""What costs nothing on a secret array: picking its bits, and bringing in public numbers."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import Context, Operand, fingerprint
from mpc.values.plain import has_floats
from mpc.values.secret import gates
from mpc.values.table import call, kind_of, operation
from mpc.values.types import Bit, Fixed, Float, Int, Type, UInt, checked, of_dtype, promote
from mpc.values.validity import elementwise, mark
from transport.errors import InputError

PUBLIC = "A public operand"


def public(value: object, type_: Type) -> Operand:
    return Operand.public(type_.encode(value, PUBLIC), type_.bits)


def constant(context: Context, value: object, type_: Type) -> Secret:
    """Public numbers as a secret array."""
    given = public(value, type_)
    [out] = context.apply("constant", gates.COPY, [given])
    return Secret(context, out.data, type_, out.fingerprint)._with_bounds(given._bounds)


def is_float(value: object) -> bool:
    return kind_of(value) == "float"


def is_public_float(value: object) -> bool:
    return not isinstance(value, Value | Operand) and has_floats(value, PUBLIC)


def counted(value: Any) -> Any:
    """Secret bits as NumPy's integers. Any other value stays."""
    return astype(value, Int(64)) if isinstance(value, Secret) and value.type == Bit else value


def hidden_type(values: Sequence[object]) -> Type:
    """That of the secret arrays among `values`, of which there is at least one."""
    secrets = [each for each in values if isinstance(each, Secret)]
    return secrets[0]._context.common_type(secrets)


def common_type(values: Sequence[object]) -> Type:
    """The `hidden_type`, but that integers become floats beside public floats."""
    type_ = hidden_type(values)
    if isinstance(type_, Float) and any(isinstance(each, Shares) for each in values):
        return Float(64)
    return Float(64) if type_.is_integer and any(map(is_public_float, values)) else type_


def float_type(values: Sequence[object]) -> Float:
    """The type of NumPy's arithmetic on these. A Python number takes that of the others."""
    has_secrets = any(isinstance(each, Secret) for each in values)
    if not has_secrets or hidden_type(values) != Float(32):
        return Float(64)
    others = [
        of_dtype(each.dtype if isinstance(each, Shares) else np.asarray(each).dtype) or Float(64)
        for each in values
        if not isinstance(each, Secret) and type(each) not in (bool, int, float)
    ]
    return Float(functools.reduce(promote, [Float(32), *others]).bits)


def alike(context: Context, values: Sequence[object], type_: Type) -> list[Secret]:
    """Hidden and public values as secret arrays of one type."""
    return [
        astype(each, type_) if isinstance(each, Value) else constant(context, each, type_)
        for each in values
    ]


@operation("astype")
def astype(x: Any, type_: Any) -> Any:
    if not isinstance(type_, Type) and (ours := of_dtype(type_)):
        if ours == Bit:
            return x != 0
        has_fraction = x.scale > 1 if isinstance(x, Shares) else isinstance(x.type, Fixed)
        return astype(np.trunc(x) if has_fraction and ours.is_integer else x, ours)
    if isinstance(x, Shares):
        return x.to_secret(type_)
    if checked(type_, floats=True) == x.type:
        return x
    if isinstance(type_, Float) or isinstance(x.type, Float):
        return call("convert", x, type_)
    shift = type_.fraction - x.type.fraction
    result = overflow.checked(
        "astype", shifted(x, shift, type_), lambda v: v << shift if shift >= 0 else v >> -shift, x
    )
    if isinstance(type_, Fixed) and x._context.is_checked:
        return mark(result, needs_more_bits(x, type_.bits - shift))
    return result


def needs_more_bits(x: Secret, bits: int) -> Secret | None:
    """Where a raw integer needs more bits, with its sign. None if the bounds rule that out."""
    if x._bounds.bits <= bits:
        return None
    settings = x.type.signed, x._bounds.bits, bits
    [out] = x._context.apply("range check", gates.beyond_bits, [x._operand()], *settings)
    return Secret(x._context, out.data, Bit, out.fingerprint)


@operation("view", "secret")
@elementwise
def view(x: Secret, type_: Type) -> Secret:
    if checked(type_, floats=True).bits != x.type.bits:
        raise InputError(f"{x.type} and {type_} differ in width. Use .astype instead.")
    viewed = Secret(x._context, x._data, type_, fingerprint(x._fingerprint, type_))
    return viewed._with_bounds(x._bounds)


@elementwise
def shifted(x: Secret, shift: int, type_: Type) -> Secret:
    """The bits moved up by `shift`, or down, and cut or extended to fit `type_`."""
    shift = max(-x.type.bits, min(shift, type_.bits))
    kept = x._data[..., max(0, -shift) : max(0, type_.bits - shift)]
    if kept.shape[-1] == type_.bits:
        data = kept
    else:
        data = np.zeros((*kept.shape[:-1], type_.bits), kept.dtype)
        end = max(0, shift) + kept.shape[-1]
        data[..., max(0, shift) : end] = kept
        if x.type.signed:
            data[..., end:] = x._data[..., -1:]
    result = Secret(x._context, data, type_, fingerprint(x._fingerprint, shift, type_))
    zeros = x._zeros if x.type.signed else x._zeros | -1 << x.type.bits
    result._zeros = (~(~zeros << shift) if shift >= 0 else zeros >> -shift) % (1 << type_.bits)
    return result._with_bounds(x._bounds.shifted(shift))


@elementwise
def stacked_bits(lower: Secret, upper: Secret) -> Secret:
    """A number with the bits of `upper` on top of those of `lower`."""
    bits = lower.type.bits + upper.type.bits
    data = np.concatenate(lower._context.backend.in_one_form([lower._data, upper._data]), -1)
    type_ = Int(bits) if upper.type.signed else UInt(bits)
    return Secret(lower._context, data, type_, fingerprint(lower._fingerprint, upper._fingerprint))
