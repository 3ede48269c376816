"""What a fit must rest on, and its estimates, rounded before they are opened."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame, Groups
from protocols.frames.series import Series
from protocols.release.counts import counts_that_matter
from protocols.release.rules import Rules

_PEOPLE_FOR_FINE = 100
"""For each term. So many people are too many unknowns for a few fine numbers."""
_COARSE, _FINE = (4, 6), (7, 11)
"""An estimate's bits below its standard error, and the significant bits of its variance."""
_PLACE = mpc.Int(16)


def has_too_few(frame: Frame, least: int) -> mpc.Secret:
    """Whether fewer than `least` people count: in a linked frame, or at either pooled party."""
    too_few: mpc.Secret = (counts_that_matter(Groups(frame, [])) < least).any()
    return too_few


def has_rare_category(
    frame: Frame, categories: Sequence[Sequence[Series]], classes: Sequence[Series], rules: Rules
) -> mpc.Secret:
    """Whether any category or class has too few people, or any category too few of a class.

    A pooled party can subtract its own people. So each must have enough of every class, and of a
    category either none or enough.

    Args:
        categories: Each is some columns, whose combinations of values are meant. If they come
            several times, as in `ward * age`, each value has a small fit of so many terms.
        classes: Conditions, such as having the event and not having it.
    """
    is_rare = frame.s.constant(False, mpc.Bit)
    of_class = [frame.where(each) for each in classes]
    for people in of_class:
        is_rare |= has_too_few(people, rules.min_cell)
    for by, terms in Counter(map(tuple, categories)).items():
        least, of_a_class = rules.for_category(1 if frame.is_pooled else terms)
        counts = counts_that_matter(Groups(frame, by))
        is_rare |= _has_rare_count(counts, least)
        for people in of_class:
            is_few = counts_that_matter(Groups(people, by)) < of_a_class
            is_rare |= ((counts > 0) & is_few).any()
    return is_rare


def has_rare_class(frame: Frame, target: Series, least: int) -> mpc.Secret:
    """Whether a class occurs in fewer than `least` people, or fewer than two occur at all."""
    counts = counts_that_matter(Groups(frame, [target]))
    occurs = counts > 0
    is_rare: mpc.Secret = (occurs & (counts < least)).any() | (occurs.sum(axis=1) < 2).any()
    return is_rare


def has_rare_number(unusual: Iterable[mpc.Secret], rules: Rules) -> mpc.Secret:
    """Whether in any column all but a few people have one number. It is a rare category then.

    Args:
        unusual: What `count_unusual` gave.
    """
    return _has_rare_count(mpc.stack(list(unusual), axis=1), rules.min_cell)


def _has_rare_count(counts: mpc.Secret, least: int) -> mpc.Secret:
    """Of `counts_that_matter`. One pooled party may have nobody, if the other has enough."""
    is_rare: mpc.Secret = (counts.sum(axis=0) == 0).any() | ((counts > 0) & (counts < least)).any()
    return is_rare


def open_log_likelihood(s: mpc.Session, value: Any, events: int) -> float:
    """To 0.1. It is right to a millionth of the events, so from 200,000 on it is coarser."""
    place = max(-1, math.floor(math.log10(max(events, 1) * 5e-6)))
    steps = np.rint(value / s.constant(10.0**place)).astype(mpc.Int(64))
    return round(int(s.reveal(steps)) * 10.0**place, 1)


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
