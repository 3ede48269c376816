"""Opening a value: each party's half as bytes, and the integers that two halves make."""

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.primitives.integers import from_bits
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares
from mpc.values.context import author_line
from mpc.values.interval import Interval
from mpc.values.plain import divided, position
from mpc.values.types import Fixed, Float, Int
from transport.errors import InputError

_FLOAT_DIGITS = 53


def without_unshown_digits(value: Secret | Shares) -> Secret | Shares:
    """What is opened for a value. If it is revealed as floats, which may drop digits of its raw
    integers, those are first rounded to the digits that a float keeps. All NaNs are one."""
    if isinstance(value, Secret) and isinstance(value.type, Float):
        return np.where(np.isnan(value), np.nan, value)  # type: ignore[return-value]
    if isinstance(value, Secret):
        is_exact = not isinstance(value.type, Fixed) or value.type.bits <= _FLOAT_DIGITS + 1
        return value if is_exact else _rounded(value, _FLOAT_DIGITS)
    # Dividing by any other scale than a power of two rounds again, and could merge neighbours.
    digits = _FLOAT_DIGITS - (value.scale.bit_count() > 1)
    if value.scale == 1 or value.bits <= digits + 1:
        return value
    return _rounded(value.raw.to_secret(Int(value.bits)), digits)


def _rounded(x: Secret, digits: int) -> Secret:
    [out] = x._context.apply("round for reveal", _to_digits, [x._operand()], digits)
    return Secret(x._context, out.data, Int(out.bits), out.fingerprint)


def _to_digits(c: Builder, x: Word, digits: int) -> list[Word]:
    """The nearest signed integer with so many significant bits. A tie goes to the even one."""
    is_dropped = [ZERO]
    for bit in reversed(x[digits:-1]):
        is_dropped.insert(0, c.or_(is_dropped[0], c.xor(bit, x[-1])))
    is_odd = ZERO
    for place in range(1, len(is_dropped)):
        is_last_kept = c.xor(is_dropped[place - 1], is_dropped[place])
        is_odd = c.xor(is_odd, c.and_(is_last_kept, x[place]))
    bits = len(x) + 1
    total = ints.add(c, ints.resize(x, bits, True), ints.resize(is_dropped[1:], bits), is_odd)
    pairs = zip(total, ints.resize(is_dropped, bits), strict=True)
    return [[c.and_(bit, c.not_(drops)) for bit, drops in pairs]]


def half(value: Secret | Shares) -> Array:
    if isinstance(value, Secret):
        return np.packbits(value._context.backend.xor_shares(value._data).reshape(-1))
    return np.ascontiguousarray(value._ring.pack(value._data)).reshape(-1).view(np.uint8)


def integers(value: Secret | Shares, mine: Array, theirs: Array) -> Array:
    """The raw integers, in units of the last place."""
    if isinstance(value, Secret):
        bits = np.unpackbits(np.asarray(mine ^ theirs, np.uint8), count=value._data.size)
        return from_bits(bits.reshape(value._data.shape), value.type.signed)
    ring = value._ring
    return ring.centre(ring.reduce(ring.unpack(mine) + ring.unpack(theirs))).reshape(value.shape)


def numbers(value: Secret | Shares, raw: Array) -> Array:
    """What the author gets for the raw integers."""
    if isinstance(value, Secret):
        # A sum of int64 has more bits here, and an author who chose no type expects NumPy's array.
        is_wide = raw.dtype == object and value.type.is_integer and value._context.has_untyped_input
        if is_wide and Interval.of_bits(64).holds_all(raw):
            return raw.astype(np.int64)
        return value.type.decode(raw)
    if value.scale > 1:
        return divided(raw, value.scale)
    return raw.astype(np.int64) if value.bits <= 64 else raw


def with_nan(opened: Array, is_invalid: Array) -> Array:
    """NaN in place of the invalid numbers. Integers and bits have no NaN, and give an error."""
    if opened.dtype.kind == "f":
        return np.where(is_invalid, np.nan, opened)
    if is_invalid.any():
        raise InputError(
            f"{author_line()}: the revealed value{position(is_invalid)} is invalid. It comes from "
            "an overflow, a division by zero, or an index or argument out of range. Discard it "
            "first with np.where or np.nan_to_num, or reveal np.isnan(x) to find it."
        )
    return opened
