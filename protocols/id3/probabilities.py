"""A node's class shares. They come from rounded counts, and are rounded before they are opened.

A withheld count, zero included, is replaced by a guess that does not depend on it: the parent's
share of that class times the rounded counts, and at most the middle of the withheld counts. A node
with too few rows, or with no count that may show, takes its parent's shares.
"""

import mpc
from mpc.typing import Array
from protocols.release import Rules, round_counts

PERCENT = mpc.UInt(7)


def percentages(
    s: mpc.Session, counts: mpc.Shares, inherited: Array, bound: int, min_rows: int, rules: Rules
) -> Array:
    """Open each class's share of its node, in whole per cent. `counts` are by node and class.

    The counts are rounded as the rules would open them. One that they would withhold is replaced
    by a guess: its `inherited` share of the others, but at most the middle of the withheld range.
    A node has the `inherited` shares if it is below `min_rows`, or all its counts are withheld.
    Which of these applies stays secret.
    """
    # The shares' ring has room for a count and no more, so all this is done on secret arrays.
    most = bound + counts.shape[1] * (rules.round_to + rules.min_cell)
    count, hundredths = mpc.UInt(most.bit_length()), mpc.UInt((100 * most).bit_length())
    exact, parents = counts.to_secret(count), s.constant(inherited, PERCENT)
    is_small = exact < rules.min_cell
    rounded = mpc.where(is_small, 0, round_counts(exact, rules) * rules.round_to)
    others = rounded.sum(axis=1)[:, None]
    guess = _guess(others, parents, most=50 * (rules.min_cell - 1)).astype(hundredths)
    weights = mpc.where(is_small, guess, rounded.astype(hundredths) * 100)
    own = _percent(weights, weights.sum(axis=1)[:, None])
    inherits = (exact.sum(axis=1)[:, None] < min_rows) | (others == 0)
    found: Array = s.reveal(mpc.where(inherits, parents, own))
    return found


@mpc.fuse
def _guess(rows: mpc.Secret, percent: mpc.Secret, *, most: int) -> mpc.Secret:
    """`percent` of `rows`, in hundredths of a row, but at most `most`."""
    room = mpc.UInt(most.bit_length() + PERCENT.bits)
    rows = mpc.minimum(rows.astype(mpc.UInt(max(rows.type.bits, room.bits))), most).astype(room)
    guess: mpc.Secret = mpc.minimum(rows * percent.astype(room), most)
    return guess


@mpc.fuse
def _percent(part: mpc.Secret, whole: mpc.Secret) -> mpc.Secret:
    """⌊100·part/whole + ½⌋ by long division, of which only seven steps can give a bit."""
    room = mpc.UInt(whole.type.bits + PERCENT.bits + 1)
    rest, quotient = part.astype(room) * 200 + whole.astype(room), (part & 0).astype(PERCENT)
    for place in reversed(range(PERCENT.bits)):
        multiple = whole.astype(room) << place + 1
        fits = rest >= multiple
        rest -= mpc.where(fits, multiple, 0)
        quotient |= fits.astype(PERCENT) << place
    return quotient
