"""The types of secret numbers."""

from dataclasses import dataclass

from mpc.typing import Array
from mpc.values.plain import divided, position, scaled, whole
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


def _brief(raw: int, fraction: int) -> str:
    if abs(raw) >> fraction >= 2**65:
        return f"about {'-' * (raw < 0)}2**{(abs(raw) - 1).bit_length() - fraction}"
    return repr(raw / (1 << fraction)) if fraction else f"{raw:,}"
