"""The greedy choice of links among the close pairs, whose margins stay secret.

It gives what `links.assign` gives in the clear. Both holders know the close pairs. Each round opens
which of the pairs left are the best of both their records, and those are the links.
"""

import functools
import operator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.methods import HOLDERS


def assign_secretly(
    s: mpc.Session,
    rows: Array,
    columns: Array,
    margins: mpc.Secret,
    many: str | None,
    random: mpc.Random,
) -> Array:
    """The positions of the linked pairs. Pair i is alice's `rows[i]` and bob's `columns[i]`.

    Both holders must have the same `random`, which settles ties. In the order of the pairs, a
    group of equal records would take a round for each link.
    """
    sides = [rows, columns] if many is None else [(rows, columns)[HOLDERS.index(many)]]
    tie_bits = len(margins).bit_length()
    wide = mpc.UInt(margins.type.bits + tie_bits)
    ranks = margins.astype(wide) << tie_bits ^ s.constant(random.permutation(len(margins)), wide)
    left, linked = np.arange(len(margins)), []
    while len(left):
        own = ranks[left]
        is_best = (own == _greatest_in_group(own, side[left]) for side in sides)
        linked.append(left[s.reveal(functools.reduce(operator.and_, is_best), random=True)])
        left = left[~np.any([np.isin(side[left], side[linked[-1]]) for side in sides], axis=0)]
    return np.concatenate(linked)


def _greatest_in_group(values: mpc.Secret, groups: Array) -> mpc.Secret:
    """For each value, the greatest of its group. The groups' tournaments share their rounds."""
    names, own_group = np.unique(groups, return_inverse=True)
    while len(groups) > len(names):
        order = np.argsort(groups, kind="stable")
        ordered = groups[order]
        is_second = (np.arange(len(order)) - np.searchsorted(ordered, ordered)) % 2 == 1
        is_first = np.roll(is_second, -1)
        first, second, single = order[is_first], order[is_second], order[~(is_first | is_second)]
        values = mpc.concatenate([mpc.maximum(values[first], values[second]), values[single]])
        groups = np.concatenate([groups[first], groups[single]])
    return values[np.argsort(groups)[own_group]]
