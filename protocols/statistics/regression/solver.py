"""Least squares from shared moments, whatever the columns' units. It opens nothing.

For M = [[XᵀWX, XᵀWy], [·, yᵀWy]]:

1. Scale each row and column by a secret power of two, so that the diagonal is near 1.
2. Factor M = LLᵀ (Cholesky), and apply the same column operations to the identity, which gives
   R = L⁻ᵀ. Products add up exactly on shares, and each entry is rounded once.
3. Before its division, R's last column is (−β, 1), and the last pivot is the residual sum of
   squares. The squares of a row of R add up to that entry of the inverse's diagonal.

1 / (M⁻¹)ₖₖ is what is left of column k after a regression on all the others. If that is not far
above the column's rounding errors, the columns count as collinear.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.grids import WIDE
from protocols.frames.moments import Moments

_MOMENT = mpc.Int(292)
"""It holds the weighted squares of 2^27 numbers up to 10^15."""
_FRACTION = 84
_CONDITION = 52
"""What is left of a column must be 2^−52 of its sum of squares, which leaves 32 bits of it."""
_COARSE = 24
"""The fraction bits of one factor in a square of R."""
_FACTOR = mpc.Int(_FRACTION + 2)
_ENTRY = mpc.Int(_FRACTION + _CONDITION + 10)
"""It holds any entry of R up to the first that shows collinearity."""
_ROOT = mpc.Fixed(_FRACTION + _CONDITION // 2 + 3, _FRACTION)


@dataclass(frozen=True)
class Solution:
    """Secret floats, and two secret bits."""

    coefficients: Any
    variances: Any
    """The diagonal of (XᵀWX)⁻¹."""
    residual: Any
    explained: Any
    """The sums of squares that make up yᵀWy."""
    is_collinear: mpc.Secret
    is_exact: mpc.Secret
    """Whether the target is collinear with the terms."""
    whitening: Callable[[], Any]
    """Gives Rᵀ for the terms alone. Each row weights them, and those sums are orthonormal."""


def solve(s: mpc.Session, moments: Moments, exponents: Array) -> Solution:
    """Regress the last column on the others.

    Args:
        exponents: Entry (i, j) of the moments counts in units of 2^(exponents[i] + exponents[j]).
    """
    with s.section("solving"):
        matrix, shifts = _equilibrated(moments.matrix)
        pivots, last, squares, columns = _factor(s, matrix)
        inverse = np.ldexp(squares.astype(float), -_FRACTION - _COARSE - 2 * shifts)
        noise = moments.noise.to_secret(_MOMENT).astype(float)
        is_lost = (squares >> _FRACTION + _COARSE + _CONDITION != 0) | (inverse * noise > 1)
        is_flat = pivots >> _FRACTION - _CONDITION - 2 <= 0

        units = shifts + exponents
        total = _cut(matrix[-1, -1], _FRACTION, _FACTOR)
        return Solution(
            coefficients=np.ldexp(-last.astype(float), units[-1] - units[:-1] - _FRACTION),
            variances=np.ldexp(inverse[0], -2 * exponents)[:-1],
            residual=np.ldexp(pivots[-1].astype(float), 2 * units[-1] - _FRACTION),
            explained=np.ldexp((total - pivots[-1]).astype(float), 2 * units[-1] - _FRACTION),
            is_collinear=is_flat[:-1].any() | is_lost[0].any(),
            is_exact=is_flat[-1] | is_lost[1].any(),
            whitening=lambda: _triangle(columns[:-1], -units[:-1] - _FRACTION),
        )


def _triangle(rows: list[mpc.Secret], exponents: mpc.Secret) -> Any:
    """A lower triangle of floats, with each column times a power of two."""
    size, entries = len(rows), mpc.concatenate(rows)
    i, j = np.tril_indices(size)
    places = np.full((size, size), len(i))
    places[i, j] = np.arange(len(i))
    floats: Any = np.ldexp(entries.astype(float), exponents[j])
    return mpc.concatenate([floats, (entries[:1] & 0).astype(float)])[places]


def _cut(x: mpc.Shares, bits: int, type: mpc.Type) -> mpc.Secret:
    """Without its lowest `bits`."""
    kept: mpc.Secret = (x / (1 << bits)).to_secret(type)
    return kept


def _equilibrated(matrix: mpc.Shares) -> tuple[mpc.Shares, mpc.Secret]:
    """Entry (i, j) over 2^(shifts[i] + shifts[j]), with 2·`_FRACTION` bits after the point."""
    i, j = np.tril_indices(len(matrix))
    lower = matrix[i, j].to_secret(_MOMENT)
    shifts = (np.frexp(lower[i == j].astype(float))[1] + 1 >> 1).astype(mpc.UInt(9))
    scaled = _shifted(lower, shifts[i] + shifts[j]).to_shares(WIDE)
    places = np.empty(matrix.shape, int)
    places[i, j] = places[j, i] = np.arange(len(i))
    return scaled[places] * (1 << _FRACTION), shifts.astype(mpc.Int(16))


@mpc.fuse
def _shifted(entry: mpc.Secret, shift: mpc.Secret) -> mpc.Secret:
    padded = entry.astype(mpc.Int(_MOMENT.bits + _FRACTION)) << _FRACTION
    scaled: mpc.Secret = (padded >> shift).astype(_FACTOR)
    return scaled


@mpc.fuse
def _inverse_root(pivot: mpc.Secret) -> mpc.Secret:
    root = mpc.sqrt(pivot.view(mpc.Fixed(_FACTOR.bits, _FRACTION)))
    inverse: mpc.Secret = 1 / root.astype(_ROOT)
    return inverse.view(mpc.Int(_ROOT.bits))


def _factor(
    s: mpc.Session, matrix: mpc.Shares
) -> tuple[mpc.Secret, mpc.Secret, mpc.Secret, list[mpc.Secret]]:
    """The pivots; −β; the sums of squares of R's rows, without and with its last column; and its
    columns down to the diagonal."""
    size = len(matrix)
    identity = s.shares(np.zeros((size, size), int), modulus=WIDE) + np.eye(size, dtype=object) * (
        1 << 2 * _FRACTION
    )
    work = mpc.concatenate([matrix, identity])
    pivots, columns, squares = [], [], [s.shares(np.zeros(size, int), modulus=WIDE)]
    for j in range(size):
        rows = np.arange(j, size + j + 1)  # the column is 0 in the identity's later rows
        column = work[rows, j]
        pivots.append(_cut(column[0], _FRACTION, _FACTOR))
        entries = _cut(column * _inverse_root(pivots[-1]), 2 * _FRACTION, _ENTRY)
        shared = entries.to_shares(WIDE)
        columns.append(entries[-j - 1 :])
        coarse = columns[-1] >> _FRACTION - _COARSE
        coarse = coarse.astype(mpc.Int(_ENTRY.bits - _FRACTION + _COARSE))
        squares.append(squares[-1].at[: j + 1].add(shared[-j - 1 :] * coarse))
        if j < size - 1:
            below, right = np.tril_indices(size, m=size - j - 1)
            products = shared[below + 1] * entries[right + 1].astype(_FACTOR)
            work = work.at[rows[below + 1], j + right + 1].add(-products)
    last = _cut(column[1:-1], _FRACTION, _ENTRY)
    return (
        mpc.stack(pivots),
        last,
        mpc.stack(squares[-2:]).to_secret(mpc.UInt(2 * _ENTRY.bits - 56)),
        columns,
    )
