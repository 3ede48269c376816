"""ID3 in the clear, in exact arithmetic."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np

from protocols.trees import Leaf, Split


def weight(rows, attribute):
    """e to the power of the score, as an exact fraction: so a tie is a true tie."""
    groups = Counter(row[attribute] for row in rows).values()
    cells = Counter((row[attribute], row[-1]) for row in rows).values()
    return Fraction(math.prod(n**n for n in groups), math.prod(n**n for n in cells))


def shares_of(counts):
    return tuple(int(Fraction(100 * n, sum(counts)) + Fraction(1, 2)) / 100 for n in counts)


def clear_id3(rows, schema, max_depth=None, min_rows=1, probabilities=False):
    """The root of the tree."""
    classes = range(len(schema.classes))

    def grow(rows, depth, unused, parents_class, parents_shares):
        if len(rows) < min_rows:
            return Leaf(schema.classes[parents_class], parents_shares)
        tally = Counter(row[-1] for row in rows)
        commonest = min(tally, key=lambda label: (-tally[label], label))
        shares = shares_of([tally[each] for each in classes]) if probabilities else ()
        if len(tally) == 1 or not unused or depth == max_depth:
            return Leaf(schema.classes[commonest], shares)
        best = min(unused, key=lambda attribute: weight(rows, attribute))
        below = depth + 1, [a for a in unused if a != best], commonest, shares
        children = {
            value: grow([row for row in rows if row[best] == code], *below)
            for code, value in enumerate(schema.attributes[best].values)
        }
        return Split(schema.attributes[best].name, children, shares)

    even = (round(100 / len(classes)) / 100,) * len(classes) if probabilities else ()
    return grow(rows, 0, range(len(schema.attributes)), 0, even)


def as_lists(rows):
    return np.column_stack([*rows.codes, rows.classes]).tolist()
