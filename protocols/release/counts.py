"""Numbers of people, suppressed and rounded before they are opened."""

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.groups import COUNT
from protocols.release.rules import Rules

WITHHELD = -1
"""What is opened in place of a count that the rules hold back, whatever the reason."""


def as_count(counts: mpc.Secret | mpc.Shares) -> mpc.Secret:
    """Numbers of people as a secret array of one type."""
    return counts.to_secret(COUNT) if isinstance(counts, mpc.Shares) else counts.astype(COUNT)


def counts_that_matter(groups: Groups) -> mpc.Secret:
    """What a minimum applies to, along a new first axis: each pooled party's people, since the
    other can subtract its own. A linked frame has one entry there, for all its people."""
    parts = groups.counts_at_each_party() if groups.people.is_pooled else [groups.counts()]
    counts: mpc.Secret = mpc.stack(parts)
    return counts


def round_counts(counts: mpc.Secret, rules: Rules) -> mpc.Secret:
    """Each count in whole steps of `rules.round_to`, to the nearest. It stays secret."""
    step = rules.round_to
    steps: mpc.Secret = counts if step == 1 else (counts + step // 2) // step
    return steps


def open_counts(
    s: mpc.Session,
    counts: mpc.Secret | mpc.Shares,
    rules: Rules,
    withhold: mpc.Secret | None = None,
) -> Array:
    """Open each count as the nearest multiple of `rules.round_to`, or as `WITHHELD`.

    Args:
        counts: Numbers of people, in any shape.
        rules: A count below `rules.min_cell`, zero included, is withheld.
        withhold: Secret bits for counts to withhold as well. They look the same as small ones.

    Example:
        open_counts(s, s.shares(own), Rules())  # [-1, 10, 115] for the sums [7, 8, 114]
    """
    exact = as_count(counts)
    is_withheld = exact < rules.min_cell
    if withhold is not None:
        is_withheld |= withhold
    opened = np.asarray(s.reveal(mpc.where(is_withheld, WITHHELD, round_counts(exact, rules))))
    return np.where(opened == WITHHELD, WITHHELD, opened * rules.round_to)
