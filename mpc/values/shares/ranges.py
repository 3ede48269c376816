"""Keeping scaled shares from wrapping around their modulus unnoticed.

Where the public bounds leave it open whether a result fits, its operands are checked, and the
elements that may be too large become invalid. Integer shares are ring elements, and wrap.
"""

from typing import Any, cast

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.primitives.blocks import Shape
from mpc.primitives.integers import to_bits
from mpc.primitives.rings import Ring
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context, author_line
from mpc.values.interval import Interval
from mpc.values.secret.wiring import needs_more_bits
from mpc.values.types import MAX_BITS, Int, UInt
from mpc.values.validity import bare, mark
from transport.errors import InputError


def may_wrap(context: Context, ring: Ring, bounds: Interval, scale: int) -> bool:
    """Whether a result with these exact bounds needs a check."""
    return context.is_checked and scale > 1 and bounds != bounds.within(ring)


def confined(
    name: str,
    x: Shares,
    factors: Interval,
    *,
    scale: int = 1,
    divisor: int = 1,
    ring: Ring | None = None,
) -> Shares:
    """`x`, with bounds under which its raw integers times `factors` over `divisor` fit the `ring`.
    An element beyond them is invalid. `name` and `scale` are those of the operation's result."""

    def is_open(bounds: Interval) -> bool:
        grown = bounds * factors
        grown = Interval(grown.low // divisor, -(-grown.high // divisor))
        return may_wrap(x._context, ring or x._ring, grown, max(scale, x.scale))

    if not is_open(x._bounds):
        return x
    bits = next((n for n in range(x.bits, 0, -1) if not is_open(Interval.of_bits(n))), None)
    if bits is None:
        raise _no_room(name)
    allowed = Interval.of_bits(bits)
    overflow.checked_by(name, x, lambda raw: ~allowed.holds(raw), x)
    narrowed = x._new(x._data, x._bounds & allowed, "confined", bits)._with_flags(x._invalid)
    if not x._has_own_addends:
        return mark(narrowed, needs_more_bits(bare(x).raw.to_secret(Int(x.bits)), bits))
    check_own_addends(name, x._ring.centre(x._data), allowed)
    narrowed._has_own_addends = True
    return narrowed


def check_own_addends(name: str, addends: Array, allowed: Interval) -> None:
    """If each party's addends lie in half of an interval, the sums lie in it. That is free."""
    if not Interval(-(-allowed.low // 2), allowed.high // 2).holds_all(addends):
        raise _no_room(name)


def _no_room(name: str) -> InputError:
    return InputError(
        f"{author_line()}: the result of `{name}` on shares overflows, or comes too near to that. "
        "Use a larger modulus, such as 2**128, or a coarser scale."
    )


def bit_length(x: Secret | Shares) -> Secret:
    """For each raw integer, a small n for which it lies from −2ⁿ to 2ⁿ − 1."""
    if isinstance(x, Shares) and x._has_own_addends and x.bits == x._ring.bits:
        own, is_first = x._ring.centre(x._data[..., 0]), x._context.backend.is_first
        a, b = (
            private_bit_length(x._context, own if is_mine else None, x.shape, x.bits)
            for is_mine in (is_first, not is_first)
        )
        length: Any = np.maximum(a, b) + ((a != 0) & (b != 0)).astype(a.type)
        return cast(Secret, length)
    raw = bare(x).raw.to_secret(Int(x.bits)) if isinstance(x, Shares) else bare(x)
    [out] = x._context.apply("bit length", _bit_length, [raw._operand()], raw.type.signed)
    return Secret(x._context, out.data, UInt(out.bits), out.fingerprint)


def _bit_length(c: Builder, x: Word, signed: bool) -> list[Word]:
    digits = [c.xor(bit, x[-1]) for bit in x[:-1]] if signed else x
    length, has_higher = ints.constant(0, max(1, len(digits).bit_length())), ZERO
    for place, bit in reversed(list(enumerate(digits, 1))):
        is_highest = c.and_(bit, c.not_(has_higher))
        has_higher = c.xor(has_higher, is_highest)
        length = [c.xor(n, is_highest) if place >> i & 1 else n for i, n in enumerate(length)]
    return [length]


def private_bit_length(
    context: Context, numbers: object, shape: Shape = (), most: int = MAX_BITS
) -> Secret:
    """The secret bit lengths, of at `most` so many bits, of one party's integers without their
    signs. The other party passes None."""
    made, t = context.begin_source("bit length", shape), UInt((most + 1).bit_length())
    own = None
    if numbers is not None:
        given = np.asarray(numbers)
        is_wide = given.dtype == object
        lengths = np.frompyfunc(int.bit_length, 1, 1)(given) if is_wide else np.frexp(given)[1]
        own = to_bits(np.asarray(lengths, np.int64), t.bits)
    return Secret(context, context.backend.input(own, (*shape, t.bits)), t, made)


def invalid_if_long(
    name: str, product: Shares, first: Secret, second: Secret, terms: int
) -> Shares:
    """A sum of so many products, invalid where the factors' bit lengths allow it to wrap."""
    room = max(1, product._ring.highest // terms).bit_length() - 1
    wider = UInt(max(first.type.bits, second.type.bits) + 1)
    is_long: Any = first.astype(wider) + second > room
    overflow.checked_by(name, product, lambda flags: flags != 0, is_long)
    bounds = Interval(-terms << room, terms << room)
    return mark(product._new(product._data, bounds, "checked"), is_long)
