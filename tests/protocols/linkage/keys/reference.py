"""Linkage by keys in the clear, which the secure protocol has to equal link for link.

It shares the holders' local work with the protocol, and none of the steps on secrets.
"""

import numpy as np

from protocols.linkage.keys.decision import expected_false
from protocols.linkage.keys.decoys import decoy_rates
from protocols.linkage.keys.fields import fields_of
from protocols.linkage.keys.match_keys import Key, KeyValues, choose_keys
from protocols.linkage.keys.roles import Roles
from protocols.linkage.keys.shortlist import Shortlist
from protocols.linkage.keys.sketches import ABSENT, distances, lengths, mixed
from protocols.linkage.kinds import KINDS


def link_in_the_clear(a, b, agreeing=(), pad_to=None, many=None):
    """The probability of each link, by its pair of ids."""
    sizes = (pad_to, pad_to) if pad_to else (len(a), len(b))
    if many == "bob" or (not many and sizes[0] > 1.25 * sizes[1]):
        turned = link_in_the_clear(b, a, agreeing, pad_to, many and "alice")
        return {pair[::-1]: p for pair, p in turned.items()}
    alice, bob = fields_of(a.fields, a.kinds, bool(many)), fields_of(b.fields, b.kinds)
    roles, crowd = Roles.of(sizes, many), sizes[1] if many else max(sizes)
    if shortlist := Shortlist.of(a.kinds, roles, 1):
        best = best_of_shortlists(alice, bob, agreeing, crowd, shortlist.length)
    else:
        best = best_candidates(alice, bob, agreeing, crowd)
    raw, pattern, partner, *levels = best
    bits = int(np.ceil(np.log2(crowd)))
    score = fitted(raw, (raw >= bits + 2) & (pattern != 4), levels, a.kinds)
    rows = np.argsort(-score, kind="stable")[: np.count_nonzero(score)]
    if not many:
        rows = rows[np.unique(partner[rows], return_index=True)[1]]
    lowest, links = max(7, bits - 3), {}
    shares = [*shares_of_pairs(a, b), 1]
    false = sum(
        expected_false(decoy_rates(fields, KeyValues(fields), len(r)), len(r), roles, holder)
        for fields, r, holder in ((alice, a, "alice"), (bob, b, "bob"))
    )
    if_equal = 8 if many else 2
    for each, (least, odds) in enumerate([(9, if_equal), (9, 0.5), (9, 0.5), (12, 4), (7, 1 / 16)]):
        alike = rows[pattern[rows] == each]
        threshold = max(lowest, least)
        while threshold < lowest + 15 and (
            (score[alike] >= threshold).sum() * 2.0**threshold
            < odds * shares[each] * sizes[0] * sizes[1]
        ):
            threshold += 1
        ranges = np.minimum((raw[alike] - bits + 2) // 4, 7)
        claims = np.bincount(ranges[ranges >= 0], minlength=8)
        highest = (false[each] - 400 <= np.outer([120, 16, 1], claims)).sum(axis=0)
        highest[1:] = highest[1:].clip(each != 4)
        bands = np.digitize(score[alike] - threshold, [0, 3, 7]).clip(0, highest[ranges.clip(0)])
        for row, band in zip(alike[bands > 0].tolist(), bands[bands > 0].tolist(), strict=True):
            links[a.ids[row], b.ids[partner[row]]] = [0.85, 0.98, 0.9999][band - 1]
    return links


def fitted(raw, is_sure, levels, kinds):
    score = raw.copy()
    for level, kind in zip(levels, kinds, strict=True):
        if kind != "exact":
            usual = np.array([0.15, 0.03, 0.07] if kind in ("name", "text") else [0.08, 0.02, 0.08])
            counts = np.bincount(level[is_sure], minlength=5)[:4]
            steps = np.rint(1024 * np.outer([2**0.5, 2**1.5, 2**2.5], usual)) * (counts.sum() + 16)
            gains = (1024 * counts[1:] + np.rint(16 * 1024 * usual) >= steps).sum(axis=0)
            score += np.array([0, *gains, 0])[level] * (raw > 0)
    return score


def shares_of_pairs(a, b):
    """By pattern, from 64 evenly spaced rows of each file."""
    fields = [f for f, kind in enumerate(a.kinds) if kind != "exact"]
    samples = []
    for records in (a, b):
        masks = sum(
            (records.fields[f].is_present << f for f in fields), np.zeros(len(records), int)
        )
        samples.append(np.sort(masks)[((np.arange(64) + 0.5) * len(records) / 64).astype(int)])
    common = np.bitwise_count(samples[0][:, None] & samples[1])
    lacks = common < len(fields)
    return np.maximum([1, (lacks & (common > 1)).mean(), 1, (lacks & (common == 1)).mean()], 1 / 32)


def best_candidates(alice, bob, agreeing, size):
    """For each of alice's rows: the score, the pattern, bob's row, and each field's level."""
    kinds, count = [field.kind for field in alice], len(bob[0].equal)
    own, theirs = KeyValues(alice), KeyValues(bob)
    best = np.zeros((3 + len(kinds), len(alice[0].equal)), int)
    for family in choose_keys(kinds, size):
        table, entries = bobs_table(bob, [theirs(key) for key in family])
        for key in family if len(table) else ():
            hashes, has_key = own(key)
            hashes = as_bytes(hashes)
            at = np.searchsorted(table, hashes).clip(0, len(table) - 1)
            for number, met in enumerate(family):
                rows = np.flatnonzero(
                    has_key & (table[at] == hashes) & (entries[at] // count == number)
                )
                columns = entries[at[rows]] % count
                score, pattern, levels = scored((alice, key, rows), (bob, met, columns), agreeing)
                found = np.array([score, pattern, columns, *levels])
                is_better = found[0] > best[0, rows]
                best[:, rows[is_better]] = found[:, is_better]
    return best


def best_of_shortlists(alice, bob, agreeing, size, length):
    """The same, where a row has only so many candidates, and each of bob's rows is one at most."""
    count, kinds = len(alice[0].equal), [field.kind for field in alice]
    rarity, column, is_turned = hits(alice, bob, size)
    listed, everyone = [], np.arange(count)
    for _ in range(length):
        at = rarity.argmax(axis=0), everyone
        listed.append((rarity[at], column[at], is_turned[at]))
        rarity = rarity * (column != column[at])
    rarity, column, is_turned = map(np.concatenate, zip(*listed, strict=True))
    order = np.argsort(-rarity, kind="stable")[: np.count_nonzero(rarity)]
    kept = order[np.unique(column[order], return_index=True)[1]]
    fields, names = range(len(kinds)), [f for f, kind in enumerate(kinds) if kind == "name"][:2]
    swap = dict(zip(names, names[::-1], strict=True))
    keys = Key((), tuple(fields)), Key((), tuple(swap.get(f, f) for f in fields))
    best = np.zeros((3 + len(kinds), count), int)
    for place, turned in np.ndindex(length, 2):
        some = kept[(kept // count == place) & (is_turned[kept] == turned)]
        rows, columns = some % count, column[some]
        score, *rest = scored((alice, keys[0], rows), (bob, keys[turned], columns), agreeing)
        is_better = score > best[0, rows]
        best[:, rows[is_better]] = np.array([score, rest[0], columns, *rest[1]])[:, is_better]
    return best


def hits(alice, bob, size):
    """By key and alice's row: the key's rarity or 0, bob's row, and whether names are swapped."""
    own, theirs, found = KeyValues(alice), KeyValues(bob), []
    for family in choose_keys([field.kind for field in alice], size):
        (sought, askers), (table, entries) = (
            bobs_table(fields, [values(key) for key in family])
            for fields, values in ((alice, own), (bob, theirs))
        )
        _, here, there = np.intersect1d(sought, table, return_indices=True)
        askers, entries = askers[here], entries[there]
        mine, other = (np.concatenate([v.is_turned(key) for key in family]) for v in (own, theirs))
        rarities = np.concatenate([own.rarity(key, slice(None)) for key in family]).clip(1, 63)
        each = np.zeros((3, len(mine)), int)
        is_turned = mine[askers] ^ other[entries]
        each[:, askers] = rarities[askers], entries % len(bob[0].equal), is_turned
        found.append(each.reshape(3, len(family), -1))
    return np.concatenate(found, axis=1)


def as_bytes(hashes):
    return hashes.view("S16")[:, 0]


def bobs_table(bob, values):
    """The sorted keys, and for each the entry that takes part."""
    hashes, has_key = map(np.concatenate, zip(*values, strict=True))
    filled = np.tile(sum(field.equal > 0 for field in bob), len(values))
    contents = np.tile(sum(mixed(field.sketch) for field in bob), len(values))
    order = np.lexsort([mixed(contents ^ hashes[:, 0]), filled])
    order = order[has_key[order]]
    table, first = np.unique(as_bytes(hashes[order]), return_index=True)
    return table, order[first]


def scored(these, those, agreeing):
    (alice, key, rows), (bob, met, columns) = these, those
    zeros = np.zeros(len(rows), int)
    score = np.minimum(
        *(sum((x[f].equal[at] for f in k.whole), zeros) for x, k, at in (these, those))
    )
    personal = sum((alice[f].is_personal[rows] for f in key.whole), zeros)
    names = zeros + sum(alice[f].kind == "name" for f in key.whole)
    addresses = zeros + sum(alice[f].kind in ("text", "digits") for f in key.whole)
    conflicts, forbidden, differs, lacks = np.zeros((4, len(rows)), bool)
    levels = np.zeros((len(alice), len(rows)), int)
    in_common = zeros + sum(alice[f].kind != "exact" for f in key.whole)
    for f, g in zip(key.compared, met.compared, strict=True):
        x, y, kind = alice[f], bob[g], alice[f].kind
        equal = np.minimum(x.equal[rows], y.equal[columns])
        distance = distances(x.sketch[rows], y.sketch[columns], kind)
        is_close, is_far = (distance <= limit[rows] for limit in x.limits)
        levels[f] = np.select([equal == 0, distance == 0, is_close, is_far], [4, 0, 1, 2], 3)
        score += np.select(
            [equal == 0, distance == 0, is_close, is_far],
            [0, equal, x.weights[0][rows], x.weights[1][rows]],
            KINDS[kind].weights.different,
        )
        agrees, conflict = (equal > 0) & is_close, (equal > 0) & ~is_close
        letters = lengths(x.values.texts)[x.values.codes[rows]]
        has_day = kind != "date" or y.sketch[columns] >> 28 != ABSENT
        personal += agrees & (x.is_personal[rows] > 0) & has_day
        names += agrees & (kind == "name") & ((distance == 0) | (letters >= 5))
        addresses += agrees & (kind in ("text", "digits"))
        conflicts |= conflict & (kind in ("name", "date"))
        forbidden |= conflict & (f in agreeing)
        differs |= (equal > 0) & (distance > 0) & (kind != "exact")
        lacks |= (equal == 0) & (kind != "exact")
        in_common += (equal > 0) & (kind != "exact")
    housemates = (addresses > 0) & conflicts & (personal == 0) & (names < 2)
    own = [f for f, field in enumerate(alice) if field.kind in ("name", "date")]
    beside_surname = len(own) - any(field.kind == "name" for field in alice)
    far, different = ((levels[own] == level).sum(axis=0) for level in (2, 3))
    forbidden |= housemates & ((beside_surname < 2) | (far + different > 1) & (different > 0))
    pattern = np.select([housemates, lacks & (in_common <= 1), differs, lacks], [4, 3, 2, 1])
    return np.where(forbidden, 0, score.clip(0)), pattern, levels
