"""The two secure decisions of ID3: whether a node is a leaf, and which attribute splits it."""

import math
from fractions import Fraction

import numpy as np

import mpc
from mpc.typing import Array
from protocols.argmin import argmin
from protocols.id3.counts import Counts
from protocols.xlnx import xlnx

ERRORS_PER_DELTA = 13
"""How much finer than `delta` x·ln x must be.

Let x·ln x be computed to within e·x. A score of n rows is then within 2·e·n of the truth, so two
equal scores can differ by 4·e·n. That is the tolerance within which the earlier attribute wins.
The winner is then truly within 8·e·n of the best. Divided by n·ln 2, that is 11.6·e bits of
entropy, and 13 leaves room for the rounding of the tolerance.
"""

LABEL = mpc.UInt(16)


def leaves(
    s: mpc.Session,
    counts: mpc.Shares,
    inherited: mpc.Secret,
    is_last: bool,
    bound: int,
    min_rows: int,
) -> tuple[Array, mpc.Secret]:
    """Reveal each node's class if it is a leaf, and else −1, but never why.

    `counts` are by node and class. A node with too few rows takes its `inherited` class.
    Also gives each node's majority class, which stays secret.
    """
    totals = counts.to_secret(mpc.UInt(bound.bit_length()))
    outcomes, majority = _leaf_test(inherited, *totals.T, is_last=is_last, min_rows=min_rows)
    return s.reveal(outcomes) - 1, majority


@mpc.fuse
def _leaf_test(
    inherited: mpc.Secret, most: mpc.Secret, *others: mpc.Secret, is_last: bool, min_rows: int
) -> tuple[mpc.Secret, mpc.Secret]:
    """From the class counts: 1 + its label if it is a leaf, else 0; and its majority."""
    total, majority = most, inherited & 0
    for label, count in enumerate(others, 1):
        wins = count > most
        most, majority = mpc.where(wins, count, most), mpc.where(wins, label, majority)
        total += count
    is_small = total < min_rows
    is_leaf = is_small | (most == total) | is_last
    bits = mpc.UInt((len(others) + 1).bit_length())
    chosen = mpc.where(is_small, inherited, majority).astype(bits)
    return mpc.where(is_leaf, chosen + 1, 0), majority


def best_attributes(
    s: mpc.Session,
    level: Counts,
    nodes: slice,
    unused: Array,
    method: str,
    delta: float,
) -> mpc.Secret:
    """Each node's attribute of least conditional entropy, counted among its unused ones.

    Times its rows and ln 2, an attribute's entropy is
    Σⱼ |T(aⱼ)|·ln|T(aⱼ)| − Σⱼ Σᵢ |T(aⱼ,cᵢ)|·ln|T(aⱼ,cᵢ)|. Reveals nothing.
    """
    error = delta / ERRORS_PER_DELTA
    counts, widths, bound = level.value_counts(nodes, unused), level.widths, level.bound
    by_class = counts[unused.repeat(widths, axis=1)]
    cells = mpc.concatenate([by_class.sum(axis=1)[:, None], by_class], axis=1)
    with s.section("x·ln x"):
        terms = xlnx(s, cells, bound, method=method, error=error)
    by_value = terms.raw[:, 0] - terms.raw[:, 1:].sum(axis=1)
    lengths = np.broadcast_to(widths, unused.shape)[unused]
    attribute_of_value = np.arange(len(lengths)).repeat(lengths)
    by_attribute = (by_value[: len(lengths)] * 0).at[attribute_of_value].add(by_value)
    # An entropy is at most ln(classes), which is less than the bits of their number.
    most = bound * counts.shape[2].bit_length() * terms.scale
    scores = by_attribute.narrow(most.bit_length() + 1).reshape(len(counts), -1)
    is_first = np.arange(len(widths)) == unused.argmax(axis=1)[:, None]
    rows = level.sizes(
        (counts.sum(axis=2) * is_first.repeat(widths, axis=1)).sum(axis=1), terms.modulus
    )
    tolerance = rows * math.ceil(4 * Fraction(error) * terms.scale)
    with s.section("argmin"):
        return argmin(s, scores, axis=-1, tolerance=tolerance)
