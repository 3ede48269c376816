"""A holder's field: a sketch for each row, and what agreeing with it is worth.

Weights are whole bits, log₂(m / u), by the model of Fellegi and Sunter: m is the share of matches
that reach a level of agreement, and u the share of strangers. The m are usual rates, which
fitting.py corrects. A holder estimates the u from its own file, for at most `RARITIES` classes of
values from common to rare, so that a link says little about how common its value is there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mpc.typing import Array
from protocols.linkage import households
from protocols.linkage.keys import sketches
from protocols.linkage.kinds import KINDS, WHOLE_ID_BITS, is_exact
from protocols.linkage.records import Values, are_ids

RARITIES = 4

_YEAR_BITS, _MONTH_BITS = 6, 10
_USUAL_CATEGORY, _OTHER_CATEGORY = 10, -4
"""The weights of a category that occurs once, and of two that differ."""
_MOST_ROWS_OF_AN_ID = 4
_OTHER_PART = -32
"""In an id of several fields, the weight of one that differs."""
_PAIRS = 1 << 17
_PRIOR_PAIRS = 2
"""The usual u counts as much as this many pairs that were seen at its level."""
_TYPING_ERROR = 11
"""The weight of a single name that is close. Its keys find it only at one typing error, as they do
about one in 10,000 other surnames, which is far fewer than have a close sketch."""
_LEAST_GAP = 2
"""Bits by which equal values outweigh close ones."""


@dataclass(frozen=True, repr=False)
class Field:
    """Each array has an entry for each row."""

    kind: str
    values: Values
    sketch: Array
    equal: Array
    """The weight of an equal value. It is 0 where the value is missing, and only there."""
    limits: tuple[Array, Array]
    """The greatest distances of a close and of a far value."""
    weights: tuple[Array, Array]
    """The weights of those."""
    is_personal: Array
    """Whether the value tells the people of one household apart."""

    @classmethod
    def of(cls, values: Values, kind: str) -> "Field":
        sizes = sketches.lengths(values.texts)
        counts = np.bincount(values.codes, minlength=len(sizes)) * (sizes > 0)
        sketch, limits = sketches.sketches(values.texts, kind), sketches.limits(sizes, kind)
        equal, words = np.zeros(len(sizes), int), 1 + values.is_personal
        if (is_used := counts > 0).any():
            rarity = _rarity(counts[is_used], sizes[is_used], kind, values.is_personal)
            equal[is_used] = np.maximum(1, np.rint(_in_classes(rarity, counts[is_used])))
        close, far = _near_weights(sketch, limits, equal, counts, kind, words)
        is_personal = households.are_personal(kind, sizes, values.is_personal)
        if is_exact(kind):  # Unequal values count as far. Between ids, that is no evidence.
            limits, far = (
                (limits[0], limits[1] + 1),
                far + _OTHER_CATEGORY * (not values.is_personal),
            )
            is_personal &= counts <= _MOST_ROWS_OF_AN_ID

        def by_row(each: Array) -> Array:
            return each.astype(np.int8)[values.codes]

        return cls(
            kind,
            values,
            sketch[values.codes],
            by_row(equal),
            (by_row(limits[0]), by_row(limits[1])),
            (by_row(close), by_row(far)),
            by_row(is_personal),
        )


def fields_of(values: Sequence[Values], kinds: Sequence[str], is_many: bool = False) -> list[Field]:
    """Where all fields are exact, and only together tell the people apart, they are one id."""
    fields = list(map(Field.of, values, kinds))
    if tuple(kinds) == ("name",):
        return [_as_single_name(fields[0], is_many)]
    if not all(map(is_exact, kinds)) or any(v.is_personal for v in values) or not are_ids(values):
        return fields
    is_whole = np.all([each.is_present for each in values], axis=0)
    fields[0] = replace(fields[0], equal=fields[0].equal + np.int8(WHOLE_ID_BITS) * is_whole)
    other = np.full(len(is_whole), _OTHER_PART, np.int8)
    return [replace(field, weights=(other, other)) for field in fields]


def _as_single_name(name: Field, is_many: bool) -> Field:
    """With `is_many`, a repeated name may be one person, so only the other file can say how common
    an equal one is."""
    close = np.maximum(name.weights[0], np.minimum(name.equal - _LEAST_GAP, _TYPING_ERROR))
    equal = np.int8(KINDS["name"].weights.most) * (name.equal > 0) if is_many else name.equal
    return replace(name, equal=equal, weights=(close, name.weights[1]))


def _rarity(counts: Array, sizes: Array, kind: str, is_personal: bool) -> Array:
    """−log₂ of the share of strangers who have each value.

    A value seen r times is expected in (r + 1)·N(r + 1) / N(r) other rows, where N(r) values are
    seen r times (Good and Turing). From r = 3 on, r − 1 is as good.
    """
    rows, model, seen = int(counts.sum()), KINDS[kind].weights, np.bincount(counts, minlength=4)
    shares = (counts - 1) / rows
    if (
        is_exact(kind) and is_personal
    ):  # An id that only one row has is worth more than any other field.
        shares[counts == 1] = 2.0**-model.usual
    else:
        usual = _USUAL_CATEGORY if is_exact(kind) else model.usual * (1 + is_personal)
        shares[counts == 1] = (2 * seen[2] + 1) / (seen[1] * rows + 2**usual)
        shares[counts == 2] = (3 * seen[3] + 2) / ((seen[2] + 2) * rows)
    most = np.minimum(model.most, model.per_character * sizes)
    if kind == "date":
        most = np.select([sizes < 6, sizes < 8], [_YEAR_BITS, _MONTH_BITS], most)
    rarity: Array = np.minimum(-np.log2(shares), most)
    return rarity


def _in_classes(rarity: Array, counts: Array) -> Array:
    """Each rarity as the nearest of `RARITIES` means (Lloyd's algorithm)."""
    distinct, which = np.unique(rarity, return_inverse=True)
    rows = np.bincount(which, counts)
    means = np.linspace(distinct[0], distinct[-1], RARITIES)
    for _ in range(8):
        nearest = np.abs(distinct[:, None] - means).argmin(axis=1)
        sizes, sums = (np.bincount(nearest, each, RARITIES) for each in (rows, rows * distinct))
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), means)
    return means[nearest][which]  # type: ignore[no-any-return]


def _near_weights(
    sketch: Array, limits: tuple[Array, Array], equal: Array, counts: Array, kind: str, words: int
) -> Array:
    """The weights of close and of far values, from pairs of the holder's own rows.

    In a file too small to tell, a value of two `words` has the square of its level's usual u.
    """
    levels, weights = KINDS[kind].levels, np.zeros((2, len(sketch)))
    if not levels:
        return weights
    m, usual_u = np.array([(level.m, level.u) for level in levels]).T
    by_sketch = np.argsort(sketch)  # so that the order of the rows changes nothing
    everyone = np.repeat(by_sketch, counts[by_sketch])
    for weight in np.unique(equal[equal > 0]).tolist():
        members = everyone[equal[everyone] == weight]
        pairs = len(members) * len(everyone)
        picks = np.arange(min(pairs, _PAIRS), dtype=np.uint64)
        picks = picks if pairs <= _PAIRS else sketches.mixed(picks) % pairs
        these, those = members[picks // len(everyone)], everyone[picks % len(everyone)]
        distances = sketches.distances(sketch[these], sketch[those], kind)
        seen = np.diff([(distances <= each).sum() for each in (0, *(x[these] for x in limits))])
        u = (seen + _PRIOR_PAIRS) / (len(picks) + _PRIOR_PAIRS / usual_u**words)
        bits = np.clip(np.log2(m / u), KINDS[kind].weights.different, weight - _LEAST_GAP)
        weights[:, equal == weight] = np.rint(bits)[:, None]
    return weights
