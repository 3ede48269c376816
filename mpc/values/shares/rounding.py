"""Exact division of shares by public numbers, which is all that rounding them takes.

Input: shares of x modulo M, and public integers u, c and d > 0. Output: shares of
⌊(x·u + c) / d⌋, in any ring. It is a function of x alone, with no chance of failure. Truncating
each share would be free, but its last bit would depend on the shares, and so disclose them.

1. x is shifted by its public lower bound. Then it is a + b − w·M, for the shares a and b in [0, M)
   and a secret bit w.
2. Each party divides its own a·u or b·u by d, and both divide M·u. The quotients add up to the
   result, but for what the remainders make together: −1, 0 or 1.
3. Two comparisons of that small sum find it, or one if d divides M·u.
"""

import math
from typing import Any

import numpy as np

from mpc.primitives.rings import Ring, ring
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.context import broadcast
from mpc.values.interval import Interval
from mpc.values.plain import whole
from mpc.values.scale import Scale
from mpc.values.secret.arithmetic import select
from mpc.values.shares.ranges import confined
from mpc.values.table import operation
from mpc.values.types import Bit
from mpc.values.validity import elementwise, mark


@operation("rescale", "shares")
@elementwise
def rescale(x: Shares, scale: int) -> Shares:
    moved = round_to(x, whole(scale, "scale", 1))
    result = moved._new(moved._data, moved._bounds, scale=Scale.of_input(moved.scale))
    return mark(result, moved._invalid)


def round_to(x: Shares, scale: int, target: Ring | None = None) -> Shares:
    """The nearest multiples of 1/`scale`, of which a tie takes the upper."""
    up, down = (each // math.gcd(scale, x.scale) for each in (scale, x.scale))
    moved = x._scale.moved_to(scale)
    return quotient("rescale", x, up, down, moved, offset=down // 2, target=target)


@elementwise
def quotient(
    name: str,
    x: Shares,
    up: int | Array,
    down: int | Array,
    scale: Scale,
    *,
    offset: int = 0,
    target: Ring | None = None,
) -> Shares:
    """⌊(x·`up` + `offset`) / `down`⌋ of the raw integers, as shares of `scale` in `target`."""
    target = target or x._ring
    u, d = (np.array(each, object)[..., None] for each in (up, down))
    broadcast(x.shape, u.shape[:-1], d.shape[:-1])
    made = x._context.begin(name, x._fingerprint, u, d, offset, scale.total, target.modulus)
    least = int(d.min(initial=d.max(initial=1)))
    x = confined(name, x, Interval.of_values(u), scale=scale.total, divisor=least, ring=target)
    ends = x._bounds * Interval.of_values(u)
    divisors = (d.min(), d.max()) if d.size else (1,)
    corners = [(end + offset) // each for end in (ends.low, ends.high) for each in divisors]
    if target.modulus == x.modulus and (d == 1).all():
        data = x._data * target.reduce(u * d) + _public(x, target, np.array([offset], object))
    else:
        data = _divide(x._new(x._data, x._bounds, made), u, offset, d, target)
    result = Shares(x._context, data, target, scale, Interval(min(corners), max(corners)), made)
    overflow.checked(name, result, lambda raw: (raw * u[..., 0] + offset) // d[..., 0], x)
    return mark(result, x._invalid)


def _public(x: Shares, ring_: Ring, integers: Array) -> Array:
    """This party's shares of public integers."""
    return ring_.reduce(integers * int(x._context.backend.is_first))


def _divide(x: Shares, u: Array, c: int, d: Array, target: Ring) -> Array:
    source, low, most = x._ring, x._bounds.low, int(d.max(initial=1))
    own = source.reduce(x._data - _public(x, source, np.array([low], object)))
    wraps = _wraps(x, own)

    start = (low * u + c) * int(x._context.backend.is_first)
    dtype = np.uint64 if source.is_native and (u == 1).all() and most < 2**63 else object
    product, divisor = own.astype(dtype) * u.astype(dtype), d.astype(dtype)
    rest = product % divisor + (start % d).astype(dtype)
    result: Array = target.reduce(product // divisor) + target.reduce(rest // divisor)
    result = result + target.reduce(start // d)
    lost = source.modulus * u
    if target.reduce(lost // d).any():
        result = result - _as_shares(wraps, target) * target.reduce(lost // d)
    if most == 1:
        return result

    is_even = not (lost % d).any()
    bounds = Interval(-most, most - 1) if is_even else Interval(-2 * most, 2 * most - 1)
    small = ring(1 << bounds.bits)
    rest = small.reduce(rest % divisor)
    if not is_even:
        rest = rest - _as_shares(wraps, small) * small.reduce(lost % d)
    gaps = np.stack([rest - _public(x, small, d), rest][: 1 if is_even else 2])
    is_below = Shares(x._context, gaps, small, Scale(), bounds, x._fingerprint) < 0
    below: Any = _as_shares(is_below, target).sum(axis=0, dtype=target.dtype)
    return np.asarray(result + _public(x, target, np.ones(1, int)) - below)


def _wraps(x: Shares, own: Array) -> Secret:
    """Whether the shares `own` add up to the modulus or more. If both are in its upper half they
    do, and if neither is they do not. If one is, they do when the value is in the lower half."""
    context, source = x._context, x._ring
    made = context.begin("wrap", x._fingerprint)
    is_high = (own > source.highest).astype(np.uint8)
    backend = context.backend
    a, b = (
        Secret(context, backend.input(is_high if is_mine else None, own.shape), Bit, made + i)
        for i, is_mine in enumerate((backend.is_first, not backend.is_first))
    )
    if x._bounds.high - x._bounds.low <= source.highest:
        return a | b
    whole_ring = Interval(source.lowest, source.highest)
    return select(a ^ b, x._new(own, whole_ring, "shifted", scale=Scale()) >= 0, a)


def _as_shares(bits: Secret, ring_: Ring) -> Array:
    bits._context.begin("to_shares", bits._fingerprint, ring_.modulus)
    local = bits._context.backend.to_shares(ring_, bits._data.reshape(-1, 1), False)
    return local.reshape(*bits.shape, 1)
