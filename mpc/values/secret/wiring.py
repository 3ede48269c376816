"""What costs nothing on a secret array: picking its bits, and bringing in public numbers."""

from collections.abc import Sequence

import numpy as np

from mpc.values import overflow
from mpc.values.arrays import Secret
from mpc.values.context import Context, Operand, fingerprint
from mpc.values.secret import gates
from mpc.values.table import operation
from mpc.values.types import Int, Type, UInt, checked
from mpc.values.validity import elementwise
from transport.errors import InputError

PUBLIC = "A public operand"


def public(value: object, type_: Type) -> Operand:
    return Operand.public(type_.encode(value, PUBLIC), type_.bits)


def constant(context: Context, value: object, type_: Type) -> Secret:
    """Public numbers as a secret array."""
    [out] = context.apply("constant", gates.COPY, [public(value, type_)])
    return Secret(context, out.data, type_, out.fingerprint)


def common_type(values: Sequence[object]) -> Type:
    """That of the secret arrays among `values`, of which there is at least one."""
    secrets = [each for each in values if isinstance(each, Secret)]
    return secrets[0]._context.common_type(secrets)


def alike(context: Context, values: Sequence[object], type_: Type) -> list[Secret]:
    """Secret and public values as secret arrays of one type."""
    return [
        astype(each, type_) if isinstance(each, Secret) else constant(context, each, type_)
        for each in values
    ]


@operation("astype", "secret")
def astype(x: Secret, type_: Type) -> Secret:
    if checked(type_) == x.type:
        return x
    shift = type_.fraction - x.type.fraction
    return overflow.checked(
        "astype", shifted(x, shift, type_), lambda v: v << shift if shift >= 0 else v >> -shift, x
    )


@operation("view", "secret")
@elementwise
def view(x: Secret, type_: Type) -> Secret:
    if checked(type_).bits != x.type.bits:
        raise InputError(f"{x.type} and {type_} differ in width. Use .astype instead.")
    return Secret(x._context, x._data, type_, fingerprint(x._fingerprint, type_))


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
    return Secret(x._context, data, type_, fingerprint(x._fingerprint, shift, type_))


@elementwise
def stacked_bits(lower: Secret, upper: Secret) -> Secret:
    """A number with the bits of `upper` on top of those of `lower`."""
    bits = lower.type.bits + upper.type.bits
    data = np.concatenate(lower._context.backend.in_one_form([lower._data, upper._data]), -1)
    type_ = Int(bits) if upper.type.signed else UInt(bits)
    return Secret(lower._context, data, type_, fingerprint(lower._fingerprint, upper._fingerprint))
