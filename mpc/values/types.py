"""The types of secret numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values.plain import divided, plain, position, scaled, whole
from transport.errors import InputError

MAX_BITS = 1 << 20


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

    @property
    def is_integer(self) -> bool:
        return not isinstance(self, Fixed | Float)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest of NumPy's that holds such numbers."""
        if not self.is_integer:
            return np.dtype(float)
        return np.min_scalar_type(self.lowest or self.highest)

    def encode(self, value: object, what: str) -> Array:
        """The raw integers of plain numbers, which must fit."""
        raw = scaled(
            value, 1 << self.fraction, isinstance(self, Fixed), what, "Round it, or use mpc.Float."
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


class Float(Type):
    """IEEE 754 floats of 32 or 64 bits, as NumPy has them. The raw integer is the pattern of bits.

    Example:
        x = s.input(own, mpc.Float(32), owner="bob")
    """

    def __init__(self, bits: int) -> None:
        if bits not in (32, 64):
            raise InputError(f"A float has 32 or 64 bits, not {bits!r:.40}.")
        super().__init__(int(bits), True)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"float{self.bits}")

    def nearest(self, numbers: Array) -> Array:
        """As in NumPy, a number that is too large for the type counts as infinite."""
        if numbers.dtype == object:
            numbers = np.reshape([_as_float(each) for each in numbers.flat], numbers.shape)
        with np.errstate(over="ignore"):
            return numbers.astype(self.dtype)

    def encode(self, value: object, what: str) -> Array:
        given = plain(value, what, finite=False)
        floats = self.nearest(given)
        if (outside := np.isinf(floats) & np.asarray(abs(given) != np.inf, bool)).any():
            raise InputError(f"{what}{position(outside)} is too large for {self}.")
        # NaNs differ in their bits from machine to machine.
        same = np.where(np.isnan(floats), self.dtype.type("nan"), floats)
        return same.view(f"int{self.bits}").astype(np.int64)

    def decode(self, raw: Array) -> Array:
        return np.asarray(raw).astype(f"int{self.bits}").view(self.dtype)

    def __repr__(self) -> str:
        return f"Float({self.bits})"


class _Bit(Type):
    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(bool)

    def decode(self, raw: Array) -> Array:
        return raw.astype(bool)

    def __repr__(self) -> str:
        return "Bit"


Bit = _Bit(1, False)


def checked(type_: object, *, floats: bool = False) -> Type:
    """A type that an author gave. A step that computes on raw integers takes no `floats`."""
    if not isinstance(type_, Type):
        raise InputError(
            f"{type_!r:.60} is not a secret type. Use mpc.Float(64), or mpc.Bit, mpc.UInt(32), "
            "mpc.Int(32) or mpc.Fixed(32, 16), at any width."
        )
    if isinstance(type_, Float) and not floats:
        raise InputError(f"This step takes integers or mpc.Fixed, and not {type_}.")
    return type_


def of_dtype(dtype: Any) -> Type | None:
    """The type for NumPy's numbers, or for Python's `bool`, `int` or `float`."""
    if not isinstance(dtype, type | np.dtype | str):
        return None
    try:
        kind, bits = np.dtype(dtype).kind, 8 * np.dtype(dtype).itemsize
    except TypeError:
        return None
    if kind == "f":
        return Float(32 if bits <= 32 else 64)
    return Bit if kind == "b" else Int(bits) if kind == "i" else UInt(bits) if kind == "u" else None


def of_values(value: object, what: str) -> Type:
    """The type of plain numbers for which the author gave none."""
    plain(value, what, finite=False)
    if (type_ := of_dtype(np.asarray(value).dtype)) is None:
        raise InputError(
            f"{what} has none of NumPy's types of number. Convert it, as with .astype(float), or "
            "give a type, such as mpc.Int(128) for very large integers."
        )
    return type_


def promote(a: Type, b: Type) -> Type:
    """The narrowest type that holds every value of both. With a float, it is a float."""
    if a == b:
        return a
    if isinstance(a, Float) or isinstance(b, Float):
        fits = all(t.bits <= (32 if isinstance(t, Float) else 16) for t in (a, b))
        return Float(32 if fits else 64)
    if not (a.signed or b.signed):
        return UInt(max(a.bits, b.bits))
    before_point = max(t.bits - t.fraction + (not t.signed) for t in (a, b))
    fraction = max(a.fraction, b.fraction)
    if isinstance(a, Fixed) or isinstance(b, Fixed):
        return Fixed(before_point + fraction, fraction)
    return Int(before_point)


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def _brief(raw: int, fraction: int) -> str:
    if abs(raw) >> fraction >= 2**65:
        return f"about {'-' * (raw < 0)}2**{(abs(raw) - 1).bit_length() - fraction}"
    return repr(raw / (1 << fraction)) if fraction else f"{raw:,}"
