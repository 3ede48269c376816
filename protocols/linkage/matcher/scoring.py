"""Match probabilities by the model of Fellegi and Sunter, fitted without ground truth.

A pair's cosine in each field falls into one of nine levels of agreement, and a tenth is for a
shorter form of a date or code. For each field and level, m is the share of matches at that level,
and u the share of non-matches. Then

    odds of a match = prior odds × the product over the fields of m / u

Random pairs give u. Expectation-maximisation gives m and the prior: it scores the pairs, estimates
both from the links, and repeats. A missing field has the factor 1.
"""

from collections.abc import Callable

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.agreement import EQUAL, M_BY_STEP, MISSING, SHORTER
from protocols.linkage.links import assign
from protocols.linkage.matcher import households
from protocols.linkage.matcher.comparator import FieldComparator
from protocols.linkage.methods import HOLDERS, Scored

_PRIOR_MATCHES = 4
"""The prior rates count as so many observed matches."""
_LEAST_EQUAL = 0.3
"""The least share of matches that agree in a field. Without it, files with nobody in common would
be explained as matches that look like chance."""
_THINNING, _SLOWEST_FALL = (4, 3), 0.8
"""Matches thin out towards these levels, but do not stop. With a single field, a level's m could
otherwise stay at 0, since no other field shows that a pair there is a match."""
_GROUP_PRIOR = 2
"""A group of sparse records starts out with so many that are linked as often as all records are."""
_PRUNING_BITS = 12
_ROUNDS = 60


def score(
    comparator: FieldComparator,
    rows: Array,
    columns: Array,
    settings: Scored,
    progress: Callable[..., None],
) -> tuple[Array, Array, Array]:
    """The links among candidate pairs, and the probability that each is a match."""
    m = prior_m = _prior_m(comparator)
    rows, columns, levels, adjustments = _plausible(comparator, m, rows, columns, progress)
    groups = [_groups(norms) for norms in comparator.norms]
    matches: float = min(comparator.sizes) / 10
    housemates = households.per_match(0, 0)
    sparseness = np.ones(len(rows))
    for done in range(_ROUNDS):
        progress("Fitting the model", done, None)
        by_field, name_order = comparator.weights(m, levels, adjustments)
        weights = by_field.sum(axis=0)
        prior = _prior_odds(matches, comparator.sizes, settings.many) * sparseness
        odds = prior * np.exp2(np.minimum(weights, 500), dtype=float)
        links = assign(rows, columns, weights, settings.many)
        linked, seen = (
            (rows[links], columns[links]),
            levels[comparator.name_orders[name_order[links]].T, links],
        )
        against = housemates * households.odds_against_match(
            comparator, *linked, seen, by_field[:, links]
        )
        probabilities = _posteriors(comparator, rows, columns, odds, links, settings.many)
        probabilities /= 1 + probabilities * against
        m = _m_probabilities(seen, probabilities, prior_m)
        before, matches = matches, float(probabilities.sum())
        housemates = households.per_match(float(probabilities @ against), matches)
        alice, bob = (
            _group_factors(*each, probabilities) for each in zip(groups, linked, strict=True)
        )
        sparseness = alice[rows] * bob[columns]
        if done > 1 and abs(matches - before) < 1e-4 * (before + 1):
            break
    return *linked, probabilities


def _prior_m(comparator: FieldComparator) -> Array:
    """Where one file has shorter values than the other, matches are not expected to be equal."""
    m = np.tile(M_BY_STEP, (len(comparator.fields), 1))
    shortened = 0.95 * np.array([comparator.shortened(field) for field in comparator.fields])
    m[:, SHORTER] += shortened * m[:, EQUAL]
    m[:, EQUAL] *= 1 - shortened
    return m


def _plausible(
    comparator: FieldComparator,
    m: Array,
    rows: Array,
    columns: Array,
    progress: Callable[..., None],
) -> list[Array]:
    """The rows, columns, levels and adjustments of the pairs that could become links."""
    least = np.log2(max(comparator.sizes)) - _PRUNING_BITS
    kept = []
    for part in mpc.tiles(len(rows), 1 << 18) or [slice(0)]:
        progress("Scoring candidates", part.stop, len(rows))
        levels = comparator.levels(rows[part], columns[part])
        adjustments = comparator.adjustments(rows[part], columns[part], levels)
        is_plausible = comparator.weights(m, levels, adjustments)[0].sum(axis=0) > least
        is_plausible &= (levels != MISSING).any(axis=0)
        found = (rows[part], columns[part], levels, adjustments)
        kept.append([each[..., is_plausible] for each in found])
    return [np.hstack(parts) for parts in zip(*kept, strict=True)]


def _groups(norms: list[Array]) -> Array:
    """Each record's group: those that lack the same fields. Group 0 lacks none."""
    groups: Array = 2 ** np.arange(len(norms)) @ (np.array(norms) == 0)
    return groups


def _group_factors(groups: Array, linked: Array, probabilities: Array) -> Array:
    """A factor on each record's prior odds, where its group has fewer matches than the others.

    Sparse records are often of another kind than the rest, such as people who never came back.
    """
    overall = (probabilities.sum() + 0.5) / (len(groups) + 1)
    sizes = np.bincount(groups)
    found = np.bincount(groups[linked], probabilities, len(sizes))
    shares = (found + _GROUP_PRIOR * overall) / (sizes + _GROUP_PRIOR)
    factors: Array = np.minimum(shares / overall, 1)
    factors[0] = 1
    return factors[groups]


def _prior_odds(matches: float, sizes: tuple[int, int], many: str | None) -> float:
    """The odds that two records which have no other partner are a match.

    Some records are always taken to have no partner, so that the odds stay finite.
    """
    free = [max(size - matches, size / 50) + 1 for size in sizes]
    if many is not None:
        one = 1 - HOLDERS.index(many)
        free[one] = sizes[one]
    return (matches + 0.1) / (free[0] * free[1])


def _posteriors(
    comparator: FieldComparator,
    rows: Array,
    columns: Array,
    odds: Array,
    links: Array,
    many: str | None,
) -> Array:
    """The probability that each link is a match.

    Its odds are set against the alternatives: that its records have no partner (odds 1), or a
    competing candidate. A competitor counts less the more firmly it is linked elsewhere.
    """
    against, sides = np.ones(len(links)), (rows, columns)
    for own in (0, 1) if many is None else (HOLDERS.index(many),):
        records, partners = sides[own], sides[1 - own]
        taken, chosen = np.zeros(comparator.sizes[1 - own]), np.full(comparator.sizes[own], -1)
        if many is None:
            taken[partners[links]] = odds[links]
        # A copy of the chosen partner is the same person, and so no competitor.
        contents = comparator.records[1 - own][partners]
        chosen[records[links]] = contents[links]
        competing = np.where(contents == chosen[records], 0, odds / (1 + taken[partners]))
        against += np.bincount(records, competing, comparator.sizes[own])[records[links]]
    probabilities: Array = odds[links] / (odds[links] + against)
    return probabilities


def _m_probabilities(levels: Array, probabilities: Array, prior: Array) -> Array:
    """Each field's m at each level, from the links, each weighted by its probability."""
    seen, squares = (
        np.array([np.bincount(each, weights, MISSING + 1)[:MISSING] for each in levels])
        for weights in (probabilities, probabilities**2)
    )
    # Less one average link, so that a false one does not vouch for itself.
    seen = seen - squares / np.maximum(seen, 1e-9) + _PRIOR_MATCHES * prior
    for level in _THINNING if len(levels) == 1 else ():
        seen[:, level] = np.maximum(seen[:, level], _SLOWEST_FALL * seen[:, level + 1])
    least = seen[:, :EQUAL].sum(axis=1) * _LEAST_EQUAL / (1 - _LEAST_EQUAL)
    seen[:, EQUAL:] *= np.maximum(least / seen[:, EQUAL:].sum(axis=1), 1)[:, None]
    rates: Array = seen / seen.sum(axis=1, keepdims=True)
    return rates
