"""Cox's partial likelihood, with strata and Efron's rule for ties.

With w = e^η, the k-th of d tied events has the denominator Dₖ = Σ w over those at risk, in which
the tied events count with the share gₖ = k/d. Its mean of x, with the same weights, is aₖ. A
person's expected events are W = w·Σ share/Dₖ. Then, with δ = 1 for an event:

    gradient = Σ (δ − W)·x            negative Hessian = Σ W·x·xᵀ − Σ aₖ·aₖᵀ

Everything is an integer in the fast 64-bit ring. So w is scaled to make the greatest 1.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import mpc
from protocols.frames.grids import MAGNITUDE, Grid, hidden_grid, linked_grids
from protocols.frames.moments import ROWS_AT_ONCE, Moments, in_units, sums_bytes, tiled_sums
from protocols.frames.series import FRACTION
from protocols.frames.sharding import join_rows, map_rows, sum_rows
from protocols.statistics.regression import curves
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import Derivatives
from protocols.statistics.regression.predictor import COEFFICIENT, LINEAR, Predictor
from protocols.statistics.risk_sets import RiskSets

BITS = 20
"""Of a number, and of a mean aₖ."""
_SUM = mpc.Int(64 - BITS)
"""It holds any sum of w."""
_LEAST_SUM = 1 << 9
"""A smaller denominator would keep too few digits."""
_SHARE = 16
"""The bits of gₖ after the point."""
_INVERSE, _LOW = 60, 20
"""2^60/Dₖ is cut into its lowest 20 bits and the rest, whose products with w both fit the ring."""
_RESIDUAL, _WEIGHT = _INVERSE - _LOW, 20
"""Bits after the point."""
_SIZES = mpc.Int(LINEAR.bits + 27)
"""It holds a sum of η over all rows."""
_EVENT_BYTES = 20_000
"""About what an event costs in a step, beside its terms."""


class Cox:
    """A `Likelihood`. The design's target is whether a person's time ends in the event.

    Args:
        events: A public bound on their number.
    """

    overshoots = True
    factor = 1.0

    def __init__(self, design: Design, events: int) -> None:
        assert design.time
        people, terms = design.people, list(design.terms.values())
        self._s, self.names = people.s, list(design.terms)
        self._sets = sets = RiskSets(people, design.time, design.target, design.strata, events)
        if people.is_pooled:
            self._grids = [hidden_grid(people, each, BITS) for each in terms]
        else:
            self._grids = linked_grids(people, terms, BITS)
        rows = len(sets.counts)
        self._fraction = _SUM.bits - 1 - rows.bit_length()
        ones, bits = sets.is_event.to_shares(), len(sets.is_event).bit_length() + 1
        k, rest = (
            each.to_secret(mpc.UInt(bits))
            for each in (sets.earlier_in_tie(ones), sets.later_in_tie(ones))
        )
        wide = k.astype(mpc.UInt(bits + _SHARE)) + 1
        self._shares = ((wide << _SHARE) // (wide + rest)).astype(mpc.UInt(_SHARE + 1))
        self.slack = 1 + rows * 1e-5
        half = _WEIGHT // 2
        self.exponents = np.array([*[-half - FRACTION] * len(terms), half - _RESIDUAL])
        self.start = self._s.constant(np.zeros(len(terms)), COEFFICIENT)
        self.step_bytes = (rows + 2 * events) * (
            sums_bytes(self._grids) + 1_000 * len(terms) + 4_000
        )

    def bound(self, coefficients: mpc.Secret) -> mpc.Secret:
        return self._predictor(coefficients).bound()

    def derivatives(self, coefficients: mpc.Secret) -> Derivatives:
        moments, value = self._s.checkpoint(self._derivatives, coefficients)
        return Derivatives(moments, lambda: value)

    def _derivatives(self, s: mpc.Session, coefficients: mpc.Secret) -> tuple[Moments, Any]:
        sets, terms = self._sets, len(self._grids)
        with s.section("fitted values"):
            own, w = self._risks(coefficients)
        with s.section("risk sets"):
            row_bytes = sum(16 * grid.bits + 500 for grid in self._grids)
            sums = self._denominators(join_rows(s, _weighted, [w, self._grids], row_bytes))
            step = functools.partial(_of_events, fraction=self._fraction)
            columns = [sums, sets.is_event, self._shares]
            parts = map_rows(s, step, columns, _EVENT_BYTES + 1_500 * terms)
            whole, shared, means, logs, is_small = map(mpc.concatenate, zip(*parts, strict=True))
            expected = self._expected(w, whole, shared)
        with s.section("moments"):
            moments = self._moments(expected, means)
        value = -np.ldexp(own.astype(float), -LINEAR.fraction) - logs.sum()
        return moments, mpc.where(is_small.any(), -np.inf, value)

    def _predictor(self, coefficients: mpc.Secret) -> Predictor:
        """Adding a constant to every η changes nothing, so each column is taken from its origin."""
        grids = [replace(g, scale=g.scale._replace(origin=g.scale.origin & 0)) for g in self._grids]
        return Predictor(self._s, mpc.concatenate([self.start[:1], coefficients]), grids)

    def _risks(self, coefficients: mpc.Secret) -> tuple[mpc.Secret, mpc.Shares]:
        """How far the events' η are below the greatest in all, and each person's w."""
        s, counts = self._s, self._sets.counts
        if coefficients is self.start:
            return s.constant(0, mpc.Int(2)), counts.to_shares() * (1 << self._fraction)
        row_bytes = sum(16 * grid.bits for grid in self._grids) + 1_000
        linear, highs = join_rows(s, _linear, [counts, self._predictor(coefficients)], row_bytes)
        step = functools.partial(_decayed, greatest=highs.max(), fraction=self._fraction)
        sizes, w = join_rows(s, step, [linear, counts, self._sets.has_event], 2_500)
        return sizes.sum(), w

    def _denominators(self, values: mpc.Shares) -> mpc.Shares:
        """By event, the sums over its risk set by Efron's rule."""
        sets = self._sets
        own, running = sets.at_events(values)
        up_to_own = sets.earlier_in_tie(own) + own
        tied = (up_to_own + sets.later_in_tie(own)).narrow(_SUM.bits)
        part = (tied * self._shares[:, None] / (1 << _SHARE)).rescale(1)
        sums: mpc.Shares = (running - up_to_own + part).narrow(_SUM.bits)
        return sums

    def _expected(self, w: mpc.Shares, whole: mpc.Shares, shared: mpc.Shares) -> mpc.Shares:
        """W of each person, in units of 2^−`_RESIDUAL`, from each event's 1/Dₖ and gₖ/Dₖ."""
        sets = self._sets
        # An event counts only with its shares in its own tie, and there in the earlier rows too.
        own = sets.earlier_in_tie(shared) - sets.later_in_tie(whole - shared) - (whole - shared)
        step = functools.partial(_times_risk, fraction=self._fraction)
        expected: mpc.Shares = join_rows(self._s, step, [w, sets.to_people(whole, own)], 1_500)
        return expected

    def _moments(self, expected: mpc.Shares, means: mpc.Secret) -> Moments:
        """Both sums are taken about the events' mean, so that their difference keeps its digits."""
        s, sets = self._s, self._sets
        columns = [expected, sets.has_event, self._grids]
        of_people = sum_rows(s, _sums_of_people, columns, sums_bytes(self._grids))
        totals = of_people[0, :-1].to_secret(mpc.Int(max(64, 42 + len(means).bit_length())))
        grids, of_means = [], []
        for i, (grid, centre) in enumerate(zip(self._grids, totals[1:] // totals[0], strict=True)):
            scale = grid.scale._replace(origin=-grid.scale.step * centre.astype(MAGNITUDE))
            grids.append(replace(grid, scale=scale))
            finer = scale._replace(
                step=scale.step >> BITS - grid.bits, is_rounded=scale.is_rounded | True
            )
            of_means.append(Grid(means[:, i], BITS, None, finer))
        people = in_units(of_people, grids)
        sums = sum_rows(s, tiled_sums, [sets.is_event.to_shares(), of_means], sums_bytes(of_means))
        events = in_units(sums * (1 << _WEIGHT), of_means)
        hessian = people.matrix[1:, 1:-1] - events.matrix[1:, 1:]
        matrix = mpc.concatenate([hessian, people.matrix[1:, -1:]], axis=1)
        return Moments(matrix, people.noise[1:] + events.noise[1:], people.is_coarse)


def _linear(
    _: mpc.Session, counts: mpc.Secret, predictor: Predictor
) -> tuple[mpc.Secret, mpc.Secret]:
    """Each η, and the greatest that counts."""
    linear = mpc.concatenate([predictor.of(rows) for rows in mpc.tiles(len(counts), ROWS_AT_ONCE)])
    return linear, mpc.where(counts, linear, linear.type.lowest).max()[None]


def _decayed(
    _: mpc.Session,
    linear: mpc.Secret,
    counts: mpc.Secret,
    has_event: mpc.Secret,
    *,
    greatest: mpc.Secret,
    fraction: int,
) -> tuple[mpc.Secret, mpc.Shares]:
    """How far the events' η are below the greatest in all, and each w."""
    sizes = greatest.astype(mpc.Int(LINEAR.bits + 1)) - linear
    decay = curves.Place(sizes, counts).decay()
    w = (decay / (1 << curves.FRACTION - fraction)).rescale(1).narrow(fraction + 2)
    return mpc.where(has_event, sizes, 0).sum().astype(_SIZES)[None], w


def _weighted(s: mpc.Session, w: mpc.Shares, grids: Sequence[Grid]) -> mpc.Shares:
    """w, and w·x for each term, with x as a part of its grid's range."""
    columns = [w]
    for grid in grids:
        parts = [grid.times(s, w[rows], rows) for rows in mpc.tiles(len(w), ROWS_AT_ONCE)]
        columns.append((mpc.concatenate(parts) / (1 << grid.bits)).rescale(1))
    weighted: mpc.Shares = mpc.stack(columns, axis=1)
    return weighted


def _of_events(
    _: mpc.Session, sums: mpc.Shares, is_event: mpc.Secret, shares: mpc.Secret, *, fraction: int
) -> tuple[Any, ...]:
    """By event 1/Dₖ, gₖ/Dₖ and aₖ. Then Σ ln Dₖ, and whether any Dₖ is too small."""
    denominators = mpc.where(is_event, sums[:, 0].to_secret(_SUM), _SUM.highest)
    inverses = mpc.where(is_event, _inverse(denominators), 0)
    means = (sums[:, 1:] * inverses[:, None] / (1 << _INVERSE - BITS)).to_secret(mpc.Int(BITS + 3))
    scaled = np.ldexp(denominators.astype(mpc.Float(32)), -fraction)
    return (
        _high_and_low(inverses),
        _high_and_low(_share_of(inverses, shares)),
        means.clip(0, (1 << BITS) - 1).astype(mpc.UInt(BITS)),
        mpc.where(is_event, np.log(scaled), 0.0).astype(float).sum()[None],
        (denominators < _LEAST_SUM).any()[None],
    )


def _times_risk(_: mpc.Session, w: mpc.Shares, hazards: mpc.Shares, *, fraction: int) -> mpc.Shares:
    high, low = (hazards * w.to_secret(mpc.UInt(fraction + 1))[:, None]).T
    expected: mpc.Shares = high + (low / (1 << _LOW)).rescale(1)
    return expected.narrow(63)


def _sums_of_people(
    s: mpc.Session, expected: mpc.Shares, has_event: mpc.Secret, grids: Sequence[Grid]
) -> mpc.Shares:
    residuals = has_event.to_shares() * (1 << _RESIDUAL) - expected
    weights = (expected / (1 << _RESIDUAL - _WEIGHT)).rescale(1).narrow(63 - BITS)
    return tiled_sums(s, weights, grids, [residuals])


@mpc.fuse
def _inverse(denominator: Any) -> Any:
    least = mpc.maximum(denominator, _LEAST_SUM).astype(mpc.UInt(_SUM.bits - 1))
    return ((1 << _INVERSE) // least.astype(mpc.UInt(_INVERSE + 1))).astype(mpc.UInt(_INVERSE - 8))


@mpc.fuse
def _share_of(inverse: Any, share: Any) -> Any:
    wide = mpc.UInt(inverse.type.bits + _SHARE + 1)
    return (inverse.astype(wide) * share.astype(wide) >> _SHARE).astype(inverse.type)


def _high_and_low(x: mpc.Secret) -> mpc.Shares:
    high, low = (
        (x >> _LOW).astype(mpc.UInt(x.type.bits - _LOW)),
        (x & (1 << _LOW) - 1).astype(mpc.UInt(_LOW)),
    )
    both: mpc.Shares = mpc.stack([high.to_shares(), low.to_shares()], axis=1)
    return both
