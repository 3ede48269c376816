"""Decoys: a holder links one half of its own file to the other, in the clear.

The pairs that it finds are strangers, namesakes, housemates and neighbours, in their true mix. So
their scores say how many false links to expect, where a model of independent fields says far too
few. None of this leaves the holder but as a private input.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mpc.typing import Array
from protocols.linkage import households
from protocols.linkage.keys import sketches
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.match_keys import Key, KeyValues, choose_keys
from protocols.linkage.keys.scoring import DIFFERING, HOUSEHOLD, INCOMPLETE, PATTERNS, SINGLE
from protocols.linkage.kinds import KINDS, is_exact

MAX_SCORE = 63
_SAMPLE = 50_000


def decoy_rates(fields: Sequence[Field], values: KeyValues, rows: int) -> Array:
    """By pattern and score, the share of all pairs of the first `rows` that would be linked.

    A hash of its values decides a row's half. So the order of the rows changes nothing, and the
    copies of a row are in one half.
    """
    rates = np.zeros((len(PATTERNS), MAX_SCORE + 1))
    if not fields:
        return rates
    contents = sketches.mixed(np.sum([sketches.mixed(f.sketch[:rows]) for f in fields], axis=0))
    sample = np.argsort(contents, kind="stable")[:_SAMPLE]
    is_odd = contents[sample] % 2 == 1
    if not (pairs := 2 * int(is_odd.sum()) * int((~is_odd).sum())):
        return rates
    found = [
        (these, those, *_scored(fields, key, met, these, those))
        for key, met, these, those in _candidates(fields, values, rows, sample, is_odd)
    ]
    these, those, scores, patterns = map(np.concatenate, zip(*found, strict=True))
    best = np.lexsort([contents[those], contents[these], -scores])[: np.count_nonzero(scores)]
    for side in (these, those):  # Each row keeps its best candidate, and then each candidate.
        best = best[np.sort(np.unique(side[best], return_index=True)[1])]
    np.add.at(rates, (patterns[best], scores[best].clip(0, MAX_SCORE)), 1 / pairs)
    return rates


def _candidates(
    fields: Sequence[Field], values: KeyValues, rows: int, sample: Array, is_odd: Array
) -> Iterator[tuple[Key, Key, Array, Array]]:
    """For each two keys that can meet, the rows that have one, and a row of the other half each."""
    for family in choose_keys([field.kind for field in fields], rows):
        hashed = {key: values(key, sample) for key in family}
        for met, (theirs, is_there) in hashed.items():
            # The lowest bit says which half a row is in, or which half it looks in.
            table, first = np.unique((theirs[:, 0] << 1 | is_odd)[is_there], return_index=True)
            for key, (own, has_key) in hashed.items():
                sought = own[:, 0] << 1 | ~is_odd
                hits = np.flatnonzero(has_key & np.isin(sought, table))
                partners = sample[is_there][first[np.searchsorted(table, sought[hits])]]
                yield key, met, sample[hits], partners


def _scored(
    fields: Sequence[Field], key: Key, met: Key, these: Array, those: Array
) -> tuple[Array, Array]:
    """The score and the pattern of each pair, by the rules of scoring.py."""
    kinds = [field.kind for field in fields]
    own, other = ([*sorted(k.whole, key=kinds.__getitem__), *k.compared] for k in (key, met))
    counts = np.zeros((8, len(these)), int)
    score, personal, names, addresses, conflicts, opposed, differing, lacking = counts
    for x, y in ((fields[f], fields[g]) for f, g in zip(own, other, strict=True)):
        equal = np.minimum(x.equal[these], y.equal[those])
        distance = sketches.distances(x.sketch[these], y.sketch[those], x.kind)
        is_present, (close, far) = equal > 0, (limit[these] for limit in x.limits)
        levels = [~is_present | (distance == 0), distance <= close, distance <= far]
        weights = [equal, *(each[these] for each in x.weights)]
        score += np.select(levels, weights, KINDS[x.kind].weights.different)
        agrees = is_present & (distance <= close)
        personal += agrees & (x.is_personal[these] & y.is_personal[those] > 0)
        if x.kind == "name":
            names += agrees & ((distance == 0) | (far > households.SHORT_NAME + 1))
        addresses += agrees & households.is_address(x.kind)
        if households.tells_housemates_apart(x.kind):
            conflicts += is_present & ~agrees
            opposed += is_present & (distance > far)
        if not is_exact(x.kind):
            differing += is_present & (distance > 0)
            lacking += ~is_present
    may_be = households.may_be_housemates(addresses > 0, conflicts > 0, personal > 0, names > 1)
    is_single = lacking >= max(1, len(kinds) - sum(map(is_exact, kinds)) - 1)
    cases = [may_be, is_single, differing > 0, lacking > 0]
    is_forbidden = may_be & households.are_two_people(kinds, conflicts, opposed > 0)
    return score.clip(0) * ~is_forbidden, np.select(
        cases, [HOUSEHOLD, SINGLE, DIFFERING, INCOMPLETE]
    )
