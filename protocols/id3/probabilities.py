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
    # The shares' ring has room for a count and no more, so the rest is done on secret arrays.
    both = mpc.concatenate([counts.sum(axis=1)[:, None], counts], axis=1)
    secret = both.to_secret(mpc.UInt(bound.bit_length()))
    parents = s.constant(inherited, PERCENT)
    chosen = _rounded(secret[:, 1:], secret[:, :1], parents, min_rows=min_rows)
    found: Array = s.reveal(chosen)
    return found


@mpc.fuse
def _rounded(
    count: mpc.Secret, total: mpc.Secret, inherited: mpc.Secret, *, min_rows: int
) -> mpc.Secret:
    """(200·count + total) // (2·total) by long division: only seven steps can give a bit."""
    room = mpc.UInt(total.type.bits + PERCENT.bits + 1)
    rest, quotient = count.astype(room) * 200 + total.astype(room), inherited & 0
    for place in reversed(range(PERCENT.bits)):
        part = total.astype(room) << place + 1
        fits = rest >= part
        rest -= mpc.where(fits, part, 0)
        quotient |= fits.astype(PERCENT) << place
    chosen: mpc.Secret = mpc.where(total < min_rows, inherited, quotient)
    return chosen
