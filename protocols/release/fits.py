"""What a fit must rest on, and its estimates, rounded before they are opened."""

from collections.abc import Sequence

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame, Groups
from protocols.frames.series import Series
from protocols.release.rules import Rules

_PEOPLE_FOR_FINE = 100
"""For each term. So many people are too many unknowns for a few fine numbers."""
_COARSE, _FINE = (4, 6), (7, 11)
"""An estimate's bits below its standard error, and the significant bits of its variance."""
_PLACE = mpc.Int(16)


def has_too_few(frame: Frame, least: int) -> mpc.Secret:
    """Whether fewer than `least` people count: in a linked frame, or at either pooled party."""
    everyone = Groups(frame, [])
    if frame.layout is None:
        return mpc.minimum(*everyone.counts_at_each_party()) < least
    return everyone.counts() < least


def has_rare_category(
    frame: Frame, categories: Sequence[Series], classes: Series | None, rules: Rules
) -> mpc.Secret:
    """Whether any value of `categories` or `classes` has too few people, or too few of a class.

    A pooled party can subtract its own people, so each must have enough of a value or none.
    """
    is_rare = frame.s.constant(False, mpc.Bit)
    by_class = [] if classes is None else [classes]
    for by in [*([each, *by_class] for each in categories), *([each] for each in by_class)]:
        groups = Groups(frame, by)
        counts, others = groups.counts(), tuple(range(1, len(by)))
        is_rare |= (counts.sum(axis=others) < rules.min_cell).any()
        if others:
            is_rare |= (counts < rules.class_in_category).any()
        if frame.layout is None:
            own = mpc.stack([each.sum(axis=others) for each in groups.counts_at_each_party()])
            is_rare |= ((own > 0) & (own < rules.min_cell)).any()
    return is_rare


def open_estimates(
    s: mpc.Session, estimates: mpc.Secret, variances: mpc.Secret, people: int
) -> tuple[Array, Array]:
    """Open each standard error to 1%, and its estimate to a power of two from 1/32 to 1/16 of it.

    From 100 people for each term on, that is 0.03%, and 1/256 to 1/128.

    Args:
        people: Their number as it was opened, so that the choice tells nothing more.
    """
    estimate_bits, variance_bits = _FINE if people >= _PEOPLE_FOR_FINE * len(estimates) else _COARSE
    # Constants in place of public operands leave the traffic the same for all results.
    dropped = np.frexp(variances)[1] - s.constant(variance_bits, _PLACE)
    errors = np.sqrt(s.reveal(np.ldexp(np.rint(np.ldexp(variances, -dropped)), dropped)))
    places = np.frexp(errors)[1] - 1 - estimate_bits
    steps = np.rint(np.ldexp(estimates, s.constant(-places, _PLACE))).astype(mpc.Int(64))
    return np.ldexp(s.reveal(steps), places), errors
