"""Between floats and every other kind of number."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from mpc.circuits import floats
from mpc.circuits.builder import Builder, Word
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import Operand
from mpc.values.plain import plain
from mpc.values.secret.wiring import PUBLIC, float_type, public
from mpc.values.table import operation
from mpc.values.types import Bit, Fixed, Float, Type
from mpc.values.validity import bare, mark

Gates = Callable[..., Any]
"""Takes a builder, the operands' wires and the settings. It gives a word, a wire, or words."""

SHARED = Fixed(48, 16)
"""What `to_shares` rounds a float to."""


def _words(c: Builder, *arguments: Any) -> list[Word]:
    *given, gates = arguments
    result = gates(c, *given)
    if isinstance(result, int):
        return [[result]]
    return [result] if isinstance(result[0], int) else result


def run(gates: Gates, type_: Any, operands: list[Any], *settings: Hashable) -> Any:
    """A circuit's result as a secret array of `type_`, or for a tuple of types its results."""
    first, *others = (each for each in operands if isinstance(each, Secret))
    for each in others:
        first._context.admit(each._context)
    inputs = [each._operand() if isinstance(each, Secret) else each for each in operands]
    outputs = first._context.apply(gates.__name__, _words, inputs, *settings, gates)
    types = type_ if isinstance(type_, tuple) else (type_,)
    results = tuple(
        Secret(first._context, out.data, t, out.fingerprint)
        for out, t in zip(outputs, types, strict=True)
    )
    return results if isinstance(type_, tuple) else results[0]


def as_float(x: Any, type_: Float | None = None) -> Any:
    """A hidden array as floats, by default Float(64) unless it has floats already."""
    return x.astype(type_ or float_type([x]))


def _from_shares(x: Shares, type_: Float) -> Any:
    if x.scale.bit_count() == 1:
        return _from_raw(x.raw.to_secret(), x.scale.bit_length() - 1, type_)
    fraction = x.scale.bit_length()
    near = _from_raw(x.raw.to_secret(), fraction, Float(64))
    return (near / (x.scale / 2**fraction)).astype(type_)


def as_floats(*values: Any) -> list[Any]:
    """In one type. Public ones stay public, as arrays."""
    type_, operands = as_operands(*values)
    return [each if isinstance(each, Secret) else type_.decode(each.data) for each in operands]


def as_operands(*values: object) -> tuple[Float, list[Secret | Operand]]:
    """Hidden and public values in the type of float that they meet in."""
    type_ = float_type(values)
    return type_, [
        as_float(each, type_) if isinstance(each, Value) else _public(each, type_)
        for each in values
    ]


def _public(value: object, type_: Float) -> Operand:
    return public(type_.nearest(plain(value, PUBLIC, finite=False)), type_)


def _from_raw(x: Secret, fraction: int, type_: Float) -> Secret:
    result = run(floats.from_fixed, type_, [bare(x)], x.type.signed, fraction, type_.bits)
    marked: Secret = mark(result, x._invalid)
    return marked


@operation("convert")
def convert(x: Any, type_: Type) -> Any:
    """`astype` to or from a float. To an integer it cuts the fraction off, as NumPy does, and to
    fixed point it rounds as an input does. What does not fit is invalid."""
    if isinstance(type_, Float):
        if isinstance(x, Shares):
            return _from_shares(x, type_)
        if isinstance(x.type, Float):
            return run(floats.resized, type_, [x], type_.bits)
        return _from_raw(x, x.type.fraction, type_)
    if type_ == Bit:
        return x != 0
    settings = type_.bits, type_.signed, type_.fraction, isinstance(type_, Fixed)
    return mark(*run(floats.to_fixed, (type_, Bit), [x], *settings))


@operation("to_shares", "float")
def to_shares(x: Secret, modulus: int | None = None) -> Shares:
    return x.astype(SHARED).to_shares(modulus)


@operation("nan_where", "float")
def nan_where(x: Secret, condition: Secret) -> Any:
    return np.where(condition, np.nan, x)
