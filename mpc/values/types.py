"""The types of secret numbers, and how plain numbers turn into them."""

import math
import numbers
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.primitives.blocks import Array
from transport.errors import InputError

MAX_BITS = 1 << 20


def whole(value: object, name: str, least: int, most: int | None = None) -> int:
    """An integer argument, checked."""
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= (most or int(value)):
        limits = f"from {least:,} to {most:,}" if most else f"of at least {least:,}"
        raise InputError(f"`{name}` must be a whole number {limits}, not {value!r:.40}.")
    return int(value)


@dataclass(frozen=True)
class Type:
    """Numbers of `bits` bits in two's complement, of which `fraction` follow the point."""

    bits: int
    signed: bool
    fraction: int = 0

    @property
    def lowest(self) -> int:
        """The least raw value, in units of the last place."""
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    def encode(self, value: object, what: str) -> Array:
        """The raw integers of plain numbers, which must fit."""
        raw = scaled(
            value, 1 << self.fraction, isinstance(self, Fixed), what, "Round it, or use mpc.Fixed."
        )
        if raw.size and not self.lowest <= int(raw.min()) <= int(raw.max()) <= self.highest:
            low, high = (_brief(end, self.fraction) for end in (self.lowest, self.highest))
            outside = (raw.astype(object) < self.lowest) | (raw.astype(object) > self.highest)
            raise InputError(
                f"{what}{position(outside)} does not fit {self}, which holds {low} to {high}. "
                "Use a wider type, or widen the secret operand with .astype."
            )
        return raw

    def decode(self, raw: Array) -> Array:
        return raw


class UInt(Type):
    """Integers from 0 to 2^bits − 1."""

    def __init__(self, bits: int) -> None:
        super().__init__(whole(bits, "bits", 1, MAX_BITS), False)

    def __repr__(self) -> str:
        return f"UInt({self.bits})"


class Int(Type):
    """Integers from −2^(bits−1) to 2^(bits−1) − 1."""

    def __init__(self, bits: int) -> None:
        super().__init__(whole(bits, "bits", 1, MAX_BITS), True)

    def __repr__(self) -> str:
        return f"Int({self.bits})"


class Fixed(Type):
    """An Int(bits) divided by 2^fraction."""

    def __init__(self, bits: int, fraction: int) -> None:
        bits = whole(bits, "bits", 1, MAX_BITS)
        super().__init__(bits, True, whole(fraction, "fraction", 0, bits))

    def decode(self, raw: Array) -> Array:
        return divided(raw, 1 << self.fraction)

    def __repr__(self) -> str:
        return f"Fixed({self.bits}, {self.fraction})"


class _Bit(Type):
    def decode(self, raw: Array) -> Array:
        return raw.astype(bool)

    def __repr__(self) -> str:
        return "Bit"


Bit = _Bit(1, False)


def checked(type_: object) -> Type:
    if not isinstance(type_, Type):
        raise InputError(
            f"{type_!r:.60} is not a secret type. Use mpc.Bit, mpc.UInt(32), mpc.Int(32) or "
            "mpc.Fixed(32, 16), at any width."
        )
    return type_


def promote(a: Type, b: Type) -> Type:
    """The narrowest type that holds every value of both."""
    if a == b:
        return a
    if not (a.signed or b.signed):
        return UInt(max(a.bits, b.bits))
    before_point = max(t.bits - t.fraction + (not t.signed) for t in (a, b))
    fraction = max(a.fraction, b.fraction)
    if isinstance(a, Fixed) or isinstance(b, Fixed):
        return Fixed(before_point + fraction, fraction)
    return Int(before_point)


def plain(value: object, what: str) -> Array:
    """Finite numbers as an array, with none of them rounded on the way."""
    if type(value).__name__ == "MaskedArray":
        raise InputError(f"{what} is a masked array. Fill it first, as in values.filled(0).")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "f" and not isinstance(value, np.ndarray):
            exact = np.asarray(value, object)  # NumPy makes floats of [-1, 2**63]
            array = exact if (abs(array) >= 2**53).any() else array
    except ValueError:
        raise InputError(f"{what} has rows of different lengths. Pad them.") from None
    if array.dtype.kind in "biu":
        return array.astype(np.uint64 if array.dtype == np.uint64 else np.int64, copy=False)
    if array.dtype.kind == "f":
        bad = ~np.isfinite(array)
    else:
        bad = np.array([not _is_number(each) for each in array.flat], bool).reshape(array.shape)
    if bad.any():
        found = array[bad][0]
        kind = "not finite" if isinstance(found, float | np.floating) else type(found).__name__
        kind = {"NoneType": "None. Give this party its input", "str_": "text"}.get(kind, kind)
        raise InputError(f"{what}{position(bad)} must be a number, and is {kind}.")
    return array


def _is_number(value: object) -> bool:
    if isinstance(value, numbers.Rational | np.bool_):
        return True
    return isinstance(value, float | np.floating) and math.isfinite(value)


def exactly(value: Any) -> Fraction:
    return Fraction(value.item() if isinstance(value, np.generic) else value)


def scaled(value: object, scale: int, rounds: bool, what: str, remedy: str) -> Array:
    """`value`·`scale` as integers: the nearest ones if it `rounds`, and else exactly."""
    array = plain(value, what)
    if array.dtype.kind in "iu" and scale == 1:
        return array
    is_small = array.dtype != object and scale.bit_count() == 1 and scale < 2**53
    if is_small and np.abs(array.astype(float)).max(initial=0) < 2**53 / scale:
        exact = array.astype(float) * scale
        raw = np.asarray(np.rint(exact)).astype(np.int64)
    else:
        exact = np.array([exactly(each) * scale for each in array.flat], object)
        raw = np.array([int(round(each)) for each in exact], object).reshape(array.shape)  # noqa: RUF046
    if not rounds and (inexact := np.asarray(raw != exact.reshape(raw.shape))).any():
        raise InputError(f"{what}{position(inexact)} is not a whole number. {remedy}")
    return raw


def rounded(value: object, scale: int, what: str) -> tuple[Array, Array]:
    """The integers nearest to `value`·`scale`, and the sign of what each falls short by. A float
    that is the nearest one to a multiple of 1/`scale`, as 0.01 is at 100, is that multiple."""
    array, raw = plain(value, what), scaled(value, scale, True, what, "")
    if array.dtype.kind in "iu":
        return raw, np.zeros(raw.shape, int)
    if array.dtype != object:
        return raw, np.asarray(np.sign(array - divided(raw, scale))).astype(int)
    gaps = [
        each - int(n) / scale if isinstance(each, float) else exactly(each) * scale - int(n)
        for each, n in zip(array.flat, raw.flat, strict=True)
    ]
    return raw, np.array([(gap > 0) - (gap < 0) for gap in map(exactly, gaps)]).reshape(raw.shape)


def divided(raw: Array, scale: int) -> Array:
    """The nearest floats to raw / scale."""
    if raw.dtype != object and scale < 2**1000:
        return np.asarray(raw / float(scale))
    return np.array([int(each) / scale for each in raw.flat], float).reshape(raw.shape)


def position(mask: Array) -> str:
    """Where the first bad value is. The value itself may be private, and stays out of errors."""
    return f" at index {np.argwhere(mask)[0].tolist()}" if np.ndim(mask) else ""


def _brief(raw: int, fraction: int) -> str:
    if abs(raw) >> fraction >= 2**65:
        return f"about {'-' * (raw < 0)}2**{(abs(raw) - 1).bit_length() - fraction}"
    return repr(raw / (1 << fraction)) if fraction else f"{raw:,}"
