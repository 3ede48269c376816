"""Opening a value: each party's half as bytes, and the integers that two halves make."""

import numpy as np

from mpc.primitives.integers import from_bits
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares
from mpc.values.context import author_line
from mpc.values.plain import divided, position
from transport.errors import InputError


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


def numbers(value: Secret | Shares, mine: Array, theirs: Array) -> Array:
    """What the author gets."""
    raw = integers(value, mine, theirs)
    if isinstance(value, Secret):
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
