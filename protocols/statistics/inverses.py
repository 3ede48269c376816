"""Functions of the number n at risk that follow from 1/n and 1/(n − 1).

A table with a row for each n is cheapest for a small cohort, but every lookup reads all of it. So
in a large one only small n are looked up, and a circuit divides by the others.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.sharding import join_rows

MOST_TABULATED = 1 << 18
SMALL = 1 << 10
_EVENT_BYTES = 30_000


def of_numbers_at_risk(
    s: mpc.Session,
    n: mpc.Secret,
    table: Callable[[int], Array],
    rows: int,
    weights: Sequence[Sequence[int]],
    fraction: int,
) -> mpc.Shares:
    """For each n from 0 to `rows`, its row of the table.

    Args:
        table: Gives the rows from 0 up to some n. The first is all 0.
        weights: From `SMALL` on, a row is [1/n, 1/(n − 1)]·2^`fraction` @ `weights`.
    """
    if rows <= MOST_TABULATED:
        return mpc.lookup(table(rows), n)
    step = functools.partial(_rows, table=table(SMALL - 1), weights=weights, fraction=fraction)
    found: mpc.Shares = join_rows(s, step, [n], _EVENT_BYTES)
    return found


def _rows(_: mpc.Session, n: Any, *, table: Array, weights: Any, fraction: int) -> Any:
    is_small = n < len(table)
    index = mpc.where(is_small, n, 0).astype(mpc.UInt(len(table).bit_length()))
    divisors = mpc.stack([n, n - 1], axis=1).clip(len(table) - 1, None)
    inverses = mpc.where(is_small[:, None], 0, _inverse(divisors, fraction))
    return mpc.lookup(table, index) + inverses.to_shares() @ np.array(weights)


@mpc.fuse
def _inverse(n: Any, fraction: int) -> Any:
    """2^`fraction` / n, to the nearest whole number."""
    wide = mpc.UInt(fraction + 1)
    return ((n >> 1).astype(wide) | 1 << fraction) // n.astype(wide)
