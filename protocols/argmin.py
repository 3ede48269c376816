"""Secure argmin.

Gives:  additive shares of an array.
Gets:   the secret index of the least value. The lowest index wins a tie.
Learns: nothing: no value and no comparison is opened.
Costs:  one comparison and one selection for each element, and with a tolerance two comparisons.
"""

import math
import numbers
from fractions import Fraction

import mpc

__all__ = ["argmin"]

_AT_ONCE = 1 << 19
_FEW = 1 << 10


def argmin(
    s: mpc.Session,
    values: mpc.Shares,
    axis: int | None = None,
    tolerance: float | mpc.Shares = 0,
) -> mpc.Secret:
    """The lowest index whose value is within `tolerance` of the least, along `axis` or over all.

    The tolerance is a public number, or shares: one value, or one for each result. It must not be
    negative.
    """
    if not isinstance(values, mpc.Shares):
        raise mpc.InputError("argmin takes mpc.Shares. For a secret array, use its own .argmin().")
    if not isinstance(tolerance, mpc.Shares):
        if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance < math.inf:
            raise mpc.InputError("The tolerance of argmin is shares, or a number of at least 0.")
        # No gap is wider than the values' range, so a larger tolerance changes nothing.
        slack = min(math.floor(Fraction(str(tolerance)) * values.scale), 2**values.bits - 1)
        if 2 * slack >= values.modulus:
            raise mpc.InputError("The tolerance of argmin must be below half of the modulus.")
        if not slack:
            return values.argmin(axis)
    if axis is None:
        values = values.ravel()
    else:
        others = [i for i in range(values.ndim) if i != axis % max(1, values.ndim)]
        values = values.transpose((*others, axis))
    if not values.shape[-1]:
        raise mpc.InputError("An empty array has no least or greatest value.")
    shape, rows = values.shape[:-1], values.reshape(-1, values.shape[-1])
    if isinstance(tolerance, mpc.Shares):
        margin = tolerance.broadcast_to(shape).ravel()
    else:
        margin = (rows[:, 0].raw * 0 + slack) / values.scale
    if s.network == "wan" and rows.size <= _FEW:
        return _in_one_conversion(rows, margin).reshape(shape)
    least, height = rows.min(axis=1), _AT_ONCE // rows.shape[1]
    tiles = mpc.tiles(len(rows), height) or [slice(0)]
    found: mpc.Secret = mpc.concatenate(
        [_first_within(s, rows[t], least[t], margin[t]) for t in tiles]
    )
    return found.reshape(shape)


def _in_one_conversion(rows: mpc.Shares, margin: mpc.Shares) -> mpc.Secret:
    """On secret arrays: more bytes than on shares, but the rounds of one conversion."""
    both = mpc.concatenate([rows, margin[:, None]], axis=1).raw.to_secret()
    values, room = both[:, :-1], mpc.Int(both.type.bits + 2)
    limit = values.min(axis=1).astype(room) + both[:, -1].astype(room)
    found: mpc.Secret = (values.astype(room) <= limit[:, None]).argmax(axis=1)
    return found


def _first_within(
    s: mpc.Session, rows: mpc.Shares, least: mpc.Shares, margin: mpc.Shares
) -> mpc.Secret:
    """From the last block of columns to the first, so that the earliest find stands."""
    found = None
    for start in reversed(range(0, rows.shape[1], _AT_ONCE)):
        block = rows[:, start : start + _AT_ONCE]
        if 2 ** (rows.bits + 1) < rows.modulus:
            is_close = block - least[:, None] <= margin[:, None]
        else:
            # A wide gap wraps around to a negative one. On the parties' own halves, that is meant.
            own = block.local - least.local[:, None]
            gaps = s.shares(own, modulus=rows.modulus) / rows.scale
            is_close = (gaps <= margin[:, None]) & (gaps >= 0)
        index = is_close.argmax(axis=1) | start
        found = index if found is None else mpc.where(is_close.any(axis=1), index, found)
    assert found is not None
    return found
