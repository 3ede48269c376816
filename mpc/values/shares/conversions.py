"""Between shares and secret arrays, and from one scale or modulus to another."""

from mpc.primitives.rings import Ring, ring
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.interval import Interval
from mpc.values.plain import whole
from mpc.values.scale import FINE, Scale
from mpc.values.secret.wiring import needs_more_bits, shifted
from mpc.values.shares.rounding import quotient, round_to
from mpc.values.table import call, operation
from mpc.values.types import MAX_BITS, Fixed, Float, Int, Type, UInt, checked
from mpc.values.validity import elementwise, mark
from transport.errors import InputError


def ring_of(modulus: object) -> Ring:
    if whole(modulus, "modulus", 2) >> MAX_BITS:
        raise InputError(f"A modulus may have {MAX_BITS} bits.")
    return ring(whole(modulus, "modulus", 2))


def ring_for(bounds: Interval) -> Ring:
    """That of the least power of 2^64 that holds the integers."""
    return ring_of(1 << -(-bounds.bits // 64) * 64)


def bounds_of(type_: Type) -> Interval:
    return Interval(type_.lowest, type_.highest)


def within_ring(x: Secret, ring_: Ring) -> Secret:
    """Signed `x`, invalid where its raw integers may not fit the ring."""
    return mark(x, needs_more_bits(x, ring_.modulus.bit_length() - 1))


@operation("to_shares", "secret")
@elementwise
def to_shares(x: Secret, modulus: int | None = None) -> Shares:
    bounds = bounds_of(x.type)
    ring_ = ring_for(bounds) if modulus is None else ring_of(modulus)
    made = x._context.begin("to_shares", x._fingerprint, ring_.modulus)
    local = x._context.backend.to_shares(ring_, x._data.reshape(-1, x.type.bits), x.type.signed)
    scale = Scale.of_input(1 << x.type.fraction)
    shares = Shares(x._context, local.reshape(*x.shape, 1), ring_, scale, bounds, made)
    overflow.checked("to_shares", shares, lambda raw: raw, x)
    is_checked = isinstance(x.type, Fixed) and x._context.is_checked
    return mark(shares, within_ring(x, ring_)._invalid) if is_checked else shares


@operation("to_shares", "shares")
def change_modulus(x: Shares, modulus: int) -> Shares:
    return quotient("to_shares", x, 1, 1, x._scale, target=ring_of(modulus))


@operation("to_secret", "shares")
@elementwise
def to_secret(x: Shares, type_: Type | None = None) -> Secret:
    if isinstance(type_, Float):
        converted: Secret = call("convert", x, type_)
        return converted
    if x.scale.bit_count() > 1:
        x = _in_binary(x, type_)
    fraction = x.scale.bit_length() - 1
    if type_ is None and fraction:
        type_ = Fixed(max(x.bits, fraction), fraction)
    elif type_ is None:
        type_ = Int(x.bits) if x._bounds.low < 0 else UInt(max(1, x.bits - 1))
    gained = checked(type_).fraction - fraction
    if isinstance(type_, Fixed) and x._context.is_checked and x.bits + gained > type_.bits:
        return to_secret(x, Fixed(x.bits + gained, type_.fraction)).astype(type_)
    kept = range(max(0, -gained), max(1, type_.bits - gained))
    made = x._context.begin("to_secret", x._fingerprint, type_)
    wires = x._context.backend.to_wires(x._ring, x._data.reshape(-1), x.bits, kept)
    part = Secret(x._context, wires.reshape(*x.shape, len(kept)), Int(len(kept)), made)
    result = shifted(part, max(0, gained), type_)
    overflow.checked(
        "to_secret", result, lambda raw: raw << gained if gained >= 0 else raw >> -gained, x
    )
    return result._with_bounds(x._bounds.shifted(gained))


def _in_binary(x: Shares, type_: Type | None) -> Shares:
    """At the type's scale, rounded down. Without a type, at one that tells all values apart."""
    scale = max(FINE, 1 << x.scale.bit_length()) if type_ is None else 1 << checked(type_).fraction
    target = ring_for(x._bounds * Interval(0, scale // x.scale + 1))
    if type_ is None:
        return round_to(x, scale, target)
    return quotient("to_secret", x, scale, x.scale, Scale(scale), target=target)


@operation("narrow", "shares")
@elementwise
def narrow(x: Shares, bits: int) -> Shares:
    promised = Interval.of_bits(whole(bits, "bits", 1))
    narrowed = x._new(x._data, x._bounds & promised, "narrow", bits)
    return overflow.checked_by("narrow", narrowed, lambda raw: ~promised.holds(raw), x)
