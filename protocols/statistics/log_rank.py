"""The log-rank test of whether some groups have the same hazard.

At an event with n at risk, d tied, and the share p of those in each group, a group expects p of it.
The variance gains (n − d)/(n − 1)·(diag p − p·pᵀ). The statistic is zᵀV⁻¹z, for z = observed −
expected in all groups but one.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

import mpc
from mpc.typing import Array
from protocols.release.fits import open_estimates
from protocols.statistics.inverses import of_numbers_at_risk
from protocols.statistics.risk_sets import RiskSets

_FRACTION = 20


class LogRank(NamedTuple):
    statistic: float
    degrees: int
    p_value: float


def log_rank(
    s: mpc.Session,
    sets: RiskSets,
    own: mpc.Secret,
    running: mpc.Shares,
    is_enough: mpc.Secret,
    people: int,
) -> LogRank | None:
    """Open the test, rounded as a fit's z would be, if `is_enough`.

    Args:
        own: By event, a bit for each group.
        running: By event, each group's number at risk, as `RiskSets.at_events` gives it.
        people: Their opened number.
    """
    events, rows, degrees = own.to_shares(), len(sets.counts), own.shape[1] - 1
    later = sets.later_in_tie(events)
    at_risk = running + later
    total = at_risk.sum(axis=1)
    tied = (sets.earlier_in_tie(events) + events + later).sum(axis=1)
    index = mpc.where(own.any(axis=1), total.to_secret(mpc.UInt(rows.bit_length())), 0)
    of_all, of_others = of_numbers_at_risk(
        s, index, _inverses, rows, [[1, 0], [0, 1]], 2 * _FRACTION
    ).T
    shares = _cut(at_risk[:, :degrees] * of_all[:, None])
    weighted = _cut(shares * _cut((total - tied) * of_others)[:, None])
    diagonal = weighted.sum(axis=0) * np.eye(degrees, dtype=int) * (1 << _FRACTION)
    variance = _floats(diagonal - weighted.T @ shares, 2 * _FRACTION)
    z = _floats((events[:, :degrees] * (1 << _FRACTION) - shares).sum(axis=0), _FRACTION)
    root = np.sqrt(z @ np.linalg.solve(variance, z))
    is_shown = is_enough & np.isfinite(root)
    with s.section("cells"):
        if not s.reveal(is_shown):
            return None
        [opened], _ = open_estimates(s, root[None], s.constant([1.0]), people // (degrees + 1))
    return LogRank(float(opened**2), degrees, float(special.chdtrc(degrees, opened**2)))


def _inverses(most: int) -> Array:
    """1/n and 1/(n − 1), or else 0, for each n up to `most`."""
    inverses = np.rint(2.0 ** (2 * _FRACTION) / np.arange(1, most + 1)).astype(np.int64)
    return np.column_stack([np.r_[0, inverses], np.r_[0, 0, inverses[:-1]]])


def _cut(product: mpc.Shares) -> mpc.Shares:
    """A number from 0 to 1, from twice `_FRACTION` bits to those."""
    cut: mpc.Shares = (product.narrow(2 * _FRACTION + 2) / (1 << _FRACTION)).rescale(1)
    return cut


def _floats(x: mpc.Shares, fraction: int) -> Any:
    return np.ldexp(x.to_secret().astype(float), -fraction)
