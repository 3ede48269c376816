"""Weights that are fitted to the files, inside the computation.

A holder's weights rest on usual rates m of close, far and different values among matches. Here the
sure candidates are counted by each field's level. Where a level is 2ᵏ times as common among them as
usual, it gains k bits. It never loses any: sure candidates have fewer errors than matches do, so
their rates are too low. The counts and the gains stay secret.
"""

from collections.abc import Sequence

import numpy as np

import mpc
from mpc import Secret, UInt
from protocols.linkage.keys.candidates import Candidates
from protocols.linkage.keys.scoring import HOUSEHOLD, LEVEL_BITS, MISSING
from protocols.linkage.kinds import KINDS, is_exact

SURE_MARGIN = 2
"""A sure candidate's score is so many bits above log₂ of the larger file's rows."""
_MOST_GAIN = 3
_PRIOR_MATCHES = 16
"""The usual rates count as so many sure candidates."""
_M_DIFFERENT = {"letters": 0.07, "digits": 0.08}
_UNIT = 1024
_COUNT = UInt(24)


def sure_counts(kinds: Sequence[str], least_sure: int, _: mpc.Session, best: Candidates) -> Secret:
    """How many sure candidates are at each level, for each field that is not exact."""
    is_sure = (best.score >= least_sure) & (best.pattern != HOUSEHOLD)
    counts: Secret = (_is_at_level(best, kinds) & is_sure).sum(axis=2)
    return counts.astype(_COUNT)


def _is_at_level(best: Candidates, kinds: Sequence[str]) -> Secret:
    """By field, level and row."""
    fields = [field for field, kind in enumerate(kinds) if not is_exact(kind)]
    levels = mpc.stack([(best.levels >> LEVEL_BITS * f) & (1 << LEVEL_BITS) - 1 for f in fields])
    is_at: Secret = levels.astype(UInt(LEVEL_BITS))[:, None] == np.arange(MISSING)[:, None]
    return is_at


def fitted_scores(best: Candidates, kinds: Sequence[str], gains: Secret) -> Secret:
    """The scores with each field's gain. A row that has no candidate keeps its 0."""
    is_at = _is_at_level(best, kinds)
    by_field = np.bitwise_xor.reduce(mpc.where(is_at[:, 1:], gains[..., None], 0), axis=1)
    most = best.score.type.highest + _MOST_GAIN * len(gains)
    wide = UInt(most.bit_length())
    total = best.score.astype(wide) + by_field.sum(axis=0).astype(wide)
    fitted: Secret = mpc.where(best.score == 0, 0, total)
    return fitted


def gains(counts: Secret, kinds: Sequence[str]) -> Secret:
    """The bits for close, far and different values, from each field's counts of equal ones and of
    those: log₂ of the fitted rate over the usual one, to the nearest whole number."""
    kinds = [kind for kind in kinds if not is_exact(kind)]
    usual = np.array(
        [[*(e.m for e in KINDS[k].levels), _M_DIFFERENT[KINDS[k].compared_by]] for k in kinds]
    )[..., None]
    counts = counts.astype(UInt(40))
    seen = counts[:, 1:, None] * _UNIT + np.rint(_PRIOR_MATCHES * usual * _UNIT).astype(int)
    matches = counts.sum(axis=1).astype(counts.type) + _PRIOR_MATCHES
    factors = np.rint(usual * 2 ** (np.arange(_MOST_GAIN) + 0.5) * _UNIT).astype(int)
    bits: Secret = (seen >= matches[:, None, None] * factors).sum(axis=2)
    return bits.astype(UInt(_MOST_GAIN.bit_length()))
