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


def shares_of(counts, parents, min_cell=8, round_to=5):
    """As docs/trees.md describes them. The shares are in whole per cent."""
    shown = [math.floor(n / round_to + 0.5) * round_to * (n >= min_cell) for n in counts]
    if not any(shown):
        return parents
    weights = [
        own if n >= min_cell else min(Fraction(parent * sum(shown), 100), Fraction(min_cell - 1, 2))
        for n, own, parent in zip(counts, shown, parents, strict=True)
    ]
    return [int(Fraction(100 * each, sum(weights)) + Fraction(1, 2)) for each in weights]


def clear_id3(rows, schema, max_depth=None, min_rows=1, probabilities=False, copies=1, **rules):
    """The root of the tree. In its class shares, each row counts as `copies` equal ones."""
    classes = range(len(schema.classes))

    def grow(rows, depth, unused, label, percents):
        tally = Counter(row[-1] for row in rows)
        if len(rows) >= min_rows:
            label = min(tally, key=lambda label: (-tally[label], label))
            percents = shares_of([tally[each] * copies for each in classes], percents, **rules)
        shares = tuple(each / 100 for each in percents if probabilities)
        if len(rows) < min_rows or len(tally) == 1 or not unused or depth == max_depth:
            return Leaf(schema.classes[label], shares)
        best = min(unused, key=lambda attribute: weight(rows, attribute))
        below = depth + 1, [a for a in unused if a != best], label, percents
        children = {
            value: grow([row for row in rows if row[best] == code], *below)
            for code, value in enumerate(schema.attributes[best].values)
        }
        return Split(schema.attributes[best].name, children, shares)

    even = [round(100 / len(classes))] * len(classes)
    return grow(rows, 0, range(len(schema.attributes)), 0, even)


def as_lists(rows):
    return np.column_stack([*rows.codes, rows.classes]).tolist()
