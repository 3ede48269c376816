"""Rounding to whole numbers or decimals, and the real functions, for values of any scale."""

import functools
import operator
from typing import Any

from mpc.values.arrays import Secret, Shares
from mpc.values.functions.selection import choose
from mpc.values.plain import whole
from mpc.values.scale import FINE, Scale
from mpc.values.secret import arithmetic
from mpc.values.secret.exact import floor_divided, integers, ratio, roomy, widened
from mpc.values.shares.rounding import quotient
from mpc.values.table import operation
from mpc.values.types import Fixed, Int

MAX_DECIMALS = 300


def fraction_for(scale: int) -> int:
    """Fraction bits for multiples of 1/`scale`: exact where that can be, and at least 16."""
    least = FINE.bit_length() - 1
    bits = scale.bit_length() - 1
    return max(least, bits) if scale.bit_count() == 1 else least + bits


def _quotient(x: Secret | Shares, up: int, down: int, offset: int) -> Any:
    """⌊(raw·`up` + `offset`) / `down`⌋: secret integers, or shares of scale `up`."""
    if isinstance(x, Shares):
        scale = Scale.of_input(up)
        return quotient("round", x, up, down, scale, offset=offset)
    room = up.bit_length() + 1 + max(0, down.bit_length() - x.type.bits)
    return floor_divided(widened(integers(x)[0], room) * up + offset, down)


def _rounded(way: str, x: Secret | Shares, /, decimals: int = 0) -> Any:
    decimals = whole(decimals, "decimals", -MAX_DECIMALS, MAX_DECIMALS)
    up, step = 10 ** max(0, decimals), 10 ** max(0, -decimals)
    down = step * (x.scale if isinstance(x, Shares) else 1 << x.type.fraction)
    if up % down == 0:
        return x
    with_offset = functools.partial(_quotient, x, up, down)
    if way == "trunc":
        steps = choose(x < 0, with_offset(down - 1), with_offset(0))
    elif way == "rint":  # the two differ only in a tie, which goes to the even one
        upper = with_offset(down // 2)
        steps = choose(integers(upper)[0] & 1, with_offset((down - 1) // 2), upper)
    else:
        steps = with_offset(down - 1 if way == "ceil" else 0)
    if isinstance(x, Shares):
        return steps * step
    if isinstance(t := x.type, Fixed):
        return ratio(steps * step, up, Fixed(max(t.bits, t.fraction + 1) + 1, t.fraction))
    return roomy((steps * step).astype(Int(t.bits + 2)))


for _way in ("floor", "ceil", "trunc", "rint"):
    operation(_way)(functools.partial(_rounded, _way))
operation("round")(functools.partial(_rounded, "rint"))
operation("positive")(operator.pos)
operation("divmod")(lambda x1, x2: (x1 // x2, x1 % x2))


def in_fixed_point(x: Secret | Shares, before_point: int = 0) -> Secret:
    """Integers and shares become fixed point, with at least so many bits before the point."""
    if isinstance(x, Secret) and isinstance(x.type, Fixed):
        return x
    bits, scale = (x.bits, x.scale) if isinstance(x, Shares) else (x.type.bits, 1)
    fraction = fraction_for(scale)
    needed = max(before_point, bits + 2 - scale.bit_length(), fraction.bit_length() + 1)
    t = Fixed(needed + fraction, fraction)
    return x.to_secret(t) if isinstance(x, Shares) else x.astype(t)


operation("sqrt")(lambda x: arithmetic.sqrt(in_fixed_point(x)))
operation("log", "secret")(lambda x: arithmetic.log(in_fixed_point(x)))
operation("exp", "secret")(lambda x: arithmetic.exp(in_fixed_point(x, 48)))
