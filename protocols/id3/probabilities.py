"""A node's class shares, which are rounded to a hundredth before they are opened."""

import mpc
from mpc.typing import Array

PERCENT = mpc.UInt(7)


def percentages(
    s: mpc.Session, counts: mpc.Shares, inherited: Array, bound: int, min_rows: int
) -> Array:
    """Reveal ⌊100·count/total + ½⌋ by node and class, or `inherited` below `min_rows` rows.

    Which of the two it is stays secret.
    """
    totals = counts.sum(axis=1)[:, None]
    both = mpc.concatenate([totals, counts * 200 + totals], axis=1)
    wide = both.to_secret(mpc.UInt((201 * bound).bit_length()))
    total = wide[:, :1].astype(mpc.UInt(max(bound, min_rows).bit_length()))
    chosen = _rounded(wide[:, 1:], total, s.constant(inherited, PERCENT), min_rows=min_rows)
    found: Array = s.reveal(chosen)
    return found


@mpc.fuse
def _rounded(
    numerator: mpc.Secret, total: mpc.Secret, inherited: mpc.Secret, *, min_rows: int
) -> mpc.Secret:
    """numerator // (2·total) by long division, of which only seven steps can give a bit."""
    room = mpc.UInt(max(numerator.type.bits, total.type.bits + PERCENT.bits))
    rest, quotient = numerator.astype(room), inherited & 0
    for place in reversed(range(PERCENT.bits)):
        part = total.astype(room) << place + 1
        fits = rest >= part
        rest -= mpc.where(fits, part, 0)
        quotient |= fits.astype(PERCENT) << place
    chosen: mpc.Secret = mpc.where(total < min_rows, inherited, quotient)
    return chosen
