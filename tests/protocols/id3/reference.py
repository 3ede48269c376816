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


def clear_id3(rows, schema, max_depth=None, min_rows=1, unused=None, inherited=0):
    unused = range(len(schema.attributes)) if unused is None else unused
    if len(rows) < min_rows:
        return Leaf(schema.classes[inherited])
    tally = Counter(row[-1] for row in rows)
    commonest = min(tally, key=lambda label: (-tally[label], label))
    if len(tally) == 1 or not unused or max_depth == 0:
        return Leaf(schema.classes[commonest])
    best = min(unused, key=lambda attribute: weight(rows, attribute))
    below = (
        None if max_depth is None else max_depth - 1,
        min_rows,
        [a for a in unused if a != best],
        commonest,
    )
    children = {
        value: clear_id3([row for row in rows if row[best] == code], schema, *below)
        for code, value in enumerate(schema.attributes[best].values)
    }
    return Split(schema.attributes[best].name, children)


def as_lists(rows):
    return np.column_stack([*rows.codes, rows.classes]).tolist()
