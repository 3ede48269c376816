"""How well a model fits: its figures, and the bands of a calibration table."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.release.counts import open_counts, round_counts
from protocols.release.means import open_rounded
from protocols.release.rules import Rules


class Known(NamedTuple):
    """What one holder of a linked frame can tell alone, by first band, last band and class."""

    people: mpc.Secret
    """How many of its people can be there, or −1 if someone whom it does not have can."""
    is_usual: mpc.Secret
    """Whether those are sure to be there if they count, and nine in ten of its people count."""


def open_auc(
    s: mpc.Session, pairs: mpc.Secret, classes: mpc.Secret, rules: Rules
) -> Decimal | None:
    """Open the area under the ROC curve, to the first digit of a bound on its standard error.

    An area of 0 or 1 would give every person's class to whoever knows the scores, so it is kept as
    far from those as a withheld number of mistakes would put it.

    Args:
        pairs: Twice the pairs in which the event has the greater score. A tie counts half.
        classes: The people of each of the two classes.
    """
    others, events = classes.astype(float)
    margin = _guess(rules) / (events + others)
    area: Any = np.clip(pairs.astype(float) / (2 * events * others), margin, 1 - margin)
    return _open_share(s, area, np.fmin(events, others))


def open_accuracy(
    s: mpc.Session, right: mpc.Secret, people: mpc.Secret, rules: Rules
) -> Decimal | None:
    """Open the share who were predicted rightly. It comes from rounded counts, with a guess for
    each that would be withheld. Both arguments are by party that could subtract its own."""
    counts = mpc.stack([right, people - right])
    rounded = (round_counts(counts, rules) * rules.round_to).astype(float)
    good, bad = mpc.where(counts < rules.min_cell, _guess(rules), rounded).sum(axis=1)
    return _open_share(s, good / (good + bad), good + bad)


def open_r2(
    s: mpc.Session, r2: Any, people: Any, is_shown: mpc.Secret, rules: Rules
) -> Decimal | None:
    """Open R² to the first digit of 1/√people. It is cut off below 1, as an AUC is, and at −1,
    since further down it would measure one person's extreme error."""
    within = np.clip(mpc.where(is_shown, r2, 0.0), -1.0, 1 - _guess(rules) / people)
    opened: Decimal | None = open_rounded(s, within, 1 / np.sqrt(people), is_shown).item()
    return opened


def _open_share(s: mpc.Session, share: Any, people: Any) -> Decimal | None:
    error = np.fmax(np.sqrt(share * (1 - share) / people), 1 / people)
    opened: Decimal | None = open_rounded(s, share, error, s.constant(True, mpc.Bit)).item()
    return opened


def _guess(rules: Rules) -> float:
    """The middle of the counts that are withheld."""
    return (rules.min_cell - 1) / 2


def open_bands(
    s: mpc.Session, counts: mpc.Secret, expected: mpc.Secret, known: list[Known], rules: Rules
) -> tuple[Array, int]:
    """Open a calibration table. From the lowest band up, bands are joined until each class has
    `min_cell` people there, and not nearly all whom a holder can place there. So no cell is
    withheld that the others would give back.

    Args:
        counts: By party that could subtract its own, band and class: the people up to that band.
        expected: By band, the sum of the probabilities up to it.

    Returns:
        By band, the people of each class and the expected events, all `WITHHELD` where it is
        joined to the next. Then the events in all, or `WITHHELD`.
    """
    bands, everyone = counts.shape[1], counts[:, -1]
    people = mpc.stack([each.people for each in known], axis=2) if known else None
    is_usual = mpc.stack([each.is_usual for each in known], axis=2) if known else None

    def is_fit(own: mpc.Secret, first: Any, last: int) -> Any:
        """Of the bands from `first`, which may be secret, up to `last`."""
        fits = (own >= rules.min_cell).all()
        if people is not None and is_usual is not None:
            can_be = people[:, last][first]
            has_nearly_all = (can_be >= 0) & (can_be - own.sum(axis=0) < rules.min_cell)
            fits &= ~(has_nearly_all & ~is_usual[:, last][first]).any()
        return fits

    is_whole_fit = is_fit(everyone, 0, bands - 1)
    first, below, expected_below = s.constant(0, mpc.UInt(8)), everyone * 0, expected[0] * 0
    rows, ends = [], []
    for band in range(bands):
        own, is_end = counts[:, band] - below, is_whole_fit | (first > 0)
        if band < bands - 1:
            rest = everyone - counts[:, band]
            is_end = is_fit(own, first, band) & is_fit(rest, band + 1, bands - 1)
            first = mpc.where(is_end, band + 1, first)
        rows.append(mpc.concatenate([own.sum(axis=0), (expected[band] - expected_below)[None]]))
        ends.append(is_end)
        below = mpc.where(is_end, counts[:, band], below)
        expected_below = mpc.where(is_end, expected[band], expected_below)
    table = open_counts(s, mpc.stack(rows), rules, ~mpc.stack(ends)[:, None])
    return table, int(open_counts(s, everyone[:, 1].sum(), rules, ~ends[-1]))
