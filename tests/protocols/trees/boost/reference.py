"""Boosting in the clear, on all rows together, as docs/trees.md describes it.

It shares no code with the protocol: it recurses, has a mask for each split, and uses NumPy.
"""

import math

import numpy as np

from protocols.trees import BinarySplit, BoostedTrees

CORRECTIONS = np.array(
    [round(256 * (math.log2(1 + m / 64) - m / 64)) for m in range(1, 64, 2)], np.int64
)


def log2(x):
    """About 256·log₂ x."""
    fraction, exponent = np.frexp(x)
    mantissa = (fraction * 512).astype(np.int64) - 256
    return 256 * (exponent - 1) + mantissa + CORRECTIONS[mantissa // 8]


def left_sides(attribute):
    present = [value for value in attribute.values if value != "?"]
    ordered = list(attribute.values[: attribute.bins])
    if not attribute.bins and all(value.isdigit() for value in present):
        ordered = present
    sides = []
    for side in [ordered[: i + 1] for i in range(len(ordered))] + [[w] for w in attribute.words]:
        rest = [value for value in present if value not in side]
        if rest and side != ["?"] and side not in sides and rest not in sides:
            sides.append(side)
    if "?" in attribute.values:
        sides = [each for side in sides for each in (side, [*side, "?"])] + [["?"]] * bool(present)
    return [np.isin(attribute.values, side) for side in sides]


def derivatives(rows, scores, unit):
    schema, scores = rows.schema, scores / 256
    if schema.scale:
        g = np.rint((rows.numbers - schema.center) / schema.scale * 256)[:, None] / 256 - scores
        h = np.ones_like(g)
    else:
        if len(schema.classes) == 2:
            p, y = 1 / (1 + np.exp(-scores)), rows.classes[:, None]
        else:
            weights = np.rint(np.exp(scores - scores.max(axis=1, keepdims=True)) * 2**20)
            p = np.floor(weights * 4096 / weights.sum(axis=1, keepdims=True) + 0.5) / 4096
            y = np.eye(len(schema.classes))[rows.classes]
        g, h = y - p, p * (1 - p)
    g, h = np.rint(g * unit).clip(-4096, 4096), np.rint(h * unit).clip(1)
    return g.astype(np.int64), h.astype(np.int64)


def best_split(codes, masks, g, h, unit, min_rows):
    """The attribute and mask of greatest gain, or None."""
    count, outputs = g.shape
    if count < 2 * min_rows:
        return None
    columns = [*g.T.astype(float), *h.T.astype(float), None]
    parts = [
        sides @ np.column_stack([np.bincount(own, each, sides.shape[1]) for each in columns])
        for own, sides in zip(codes, masks, strict=True)
    ]
    g_left, h_left, n_left = np.split(np.vstack(parts).astype(np.int64), [outputs, 2 * outputs], 1)
    big_g, big_h = g.sum(axis=0), h.sum(axis=0)

    def score(d, h_left):
        size = np.where(d < 0, ~d, d) | 1
        return (2 * log2(size) - log2(h_left + unit) - log2(big_h - h_left + unit)).max(axis=-1)

    scores = score((g_left << 16) - (big_g << 16) // big_h * h_left >> 17, h_left)
    scores[np.minimum(n_left, count - n_left)[:, 0] < min_rows] = -(10**9)
    if not len(scores) or scores.max() <= score(np.array([unit // 32]), 0):
        return None
    return [(a, mask) for a, sides in enumerate(masks) for mask in sides][scores.argmax()]


def best_fit(rows, members, g, h):
    """The scores that fit these rows best, times 2²⁴."""
    if rows.schema.scale:
        return np.array([(int(g[members].sum()) << 24) // int(h[members].sum())])
    counts = np.bincount(rows.classes[members], minlength=len(rows.schema.classes))
    counts = counts + len(members) / 128
    return 2**24 * np.log(counts[1:] / counts[0] if len(counts) == 2 else counts / counts.sum())


def train(rows, trees=50, max_depth=4, min_rows=20, learning_rate=0.2, copies=1):
    """Each row stands for `copies` equal ones, though it counts once towards `min_rows`."""
    schema, everyone = rows.schema, np.arange(len(rows))
    masks = [np.array(left_sides(a), bool).reshape(-1, len(a.values)) for a in schema.attributes]
    unit, rate = 256 if schema.scale else 4096, round(65536 * (learning_rate if trees > 1 else 1))
    scores = np.zeros((len(rows), len(schema.classes) if len(schema.classes) > 2 else 1), np.int64)
    grown = []

    def leaf(members):
        if len(members) < min_rows:
            return np.zeros(scores.shape[1], np.int64)
        if not grown:
            own, overall = best_fit(rows, members, g, h), best_fit(rows, everyone, g, h)
            return ((rate * own + (65536 - rate) * overall + 2**31) // 2**32).astype(np.int64)
        divisor = 256 * (h[members].sum(axis=0) + unit)
        return ((2 * rate * g[members].sum(axis=0) + divisor) // (2 * divisor)).clip(-512, 512)

    def grow(members, depth):
        found = depth < max_depth and best_split(
            rows.codes[:, members], masks, g[members], h[members], unit, min_rows
        )
        if not found:
            scores[members] += (values := leaf(members))
            return tuple((values / 256).tolist())
        attribute, mask = schema.attributes[found[0]], found[1]
        is_left = mask[rows.codes[found[0], members]]
        sides = grow(members[is_left], depth + 1), grow(members[~is_left], depth + 1)
        return BinarySplit(attribute.name, tuple(np.array(attribute.values)[mask].tolist()), *sides)

    for _ in range(trees):
        g, h = (copies * each for each in derivatives(rows, scores, unit))
        grown.append(grow(everyone, 0))
    return BoostedTrees(schema, tuple(grown))
