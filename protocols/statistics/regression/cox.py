"""Cox's partial likelihood, with strata and Efron's rule for ties.

With w = e^η, the k-th of d tied events has the denominator Dₖ = Σ w over those at risk, in which
the tied events count with the share gₖ = k/d. Its mean of x, with the same weights, is aₖ. A
person's expected events are W = w·Σ share/Dₖ. Then, with δ = 1 for an event:

    gradient = Σ (δ − W)·x            negative Hessian = Σ W·x·xᵀ − Σ aₖ·aₖᵀ

Everything is an integer in the fast 64-bit ring. So w is scaled to make the greatest 1.
"""

from dataclasses import replace
from typing import Any

import numpy as np

import mpc
from protocols.frames.grids import MAGNITUDE, Grid, hidden_grid, linked_grids
from protocols.frames.moments import ROWS_AT_ONCE, Moments, in_units, sums_bytes, weighted_sums
from protocols.frames.series import FRACTION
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
        ones = sets.is_event.to_shares()
        k, rest = (
            each.to_secret(mpc.UInt(22))
            for each in (sets.earlier_in_tie(ones), sets.later_in_tie(ones))
        )
        wide = k.astype(mpc.UInt(22 + _SHARE)) + 1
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
        s, sets = self._s, self._sets
        with s.section("fitted values"):
            sizes, w = self._risks(coefficients)
        with s.section("risk sets"):
            products = (self._by_tiles(grid, w) for grid in self._grids)
            sums = self._denominators(mpc.stack([w, *products], axis=1))
            denominators = mpc.where(sets.is_event, sums[:, 0].to_secret(_SUM), _SUM.highest)
            inverses = mpc.where(sets.is_event, _inverse(denominators), 0)
            expected = self._expected(w, inverses)
            means = (sums[:, 1:] * inverses[:, None] / (1 << _INVERSE - BITS)).to_secret(
                mpc.Int(BITS + 3)
            )
        with s.section("moments"):
            moments = self._moments(expected, means.clip(0, (1 << BITS) - 1).astype(mpc.UInt(BITS)))

        def log_likelihood() -> Any:
            own = mpc.where(sets.has_event, sizes, 0).sum().astype(float)
            scaled = np.ldexp(denominators.astype(mpc.Float(32)), -self._fraction)
            logs = mpc.where(sets.is_event, np.log(scaled), 0.0).astype(float).sum()
            value = -np.ldexp(own, -LINEAR.fraction) - logs
            return mpc.where((denominators < _LEAST_SUM).any(), -np.inf, value)

        return Derivatives(moments, log_likelihood)

    def _predictor(self, coefficients: mpc.Secret) -> Predictor:
        """Adding a constant to every η changes nothing, so each column is taken from its origin."""
        grids = [replace(g, scale=g.scale._replace(origin=g.scale.origin & 0)) for g in self._grids]
        return Predictor(self._s, mpc.concatenate([self.start[:1], coefficients]), grids)

    def _risks(self, coefficients: mpc.Secret) -> tuple[mpc.Secret, mpc.Shares]:
        """How far each η is below the greatest, and w."""
        counts = self._sets.counts
        if coefficients is self.start:
            return (counts & False).astype(mpc.Int(2)), counts.to_shares() * (1 << self._fraction)
        predictor, tiles = self._predictor(coefficients), mpc.tiles(len(counts), ROWS_AT_ONCE)
        linear = mpc.concatenate([predictor.of(rows) for rows in tiles])
        greatest = mpc.where(counts, linear, linear.type.lowest).max()
        sizes = greatest.astype(mpc.Int(LINEAR.bits + 1)) - linear
        decay = curves.Place(sizes, counts).decay()
        return sizes, (decay / (1 << curves.FRACTION - self._fraction)).rescale(1).narrow(
            self._fraction + 2
        )

    def _by_tiles(self, grid: Grid, w: mpc.Shares) -> mpc.Shares:
        """w·x, with x as a part of its grid's range."""
        parts = [grid.times(self._s, w[rows], rows) for rows in mpc.tiles(len(w), ROWS_AT_ONCE)]
        scaled: mpc.Shares = (mpc.concatenate(parts) / (1 << grid.bits)).rescale(1)
        return scaled

    def _denominators(self, values: mpc.Shares) -> mpc.Shares:
        """By event, the sums over its risk set by Efron's rule."""
        sets = self._sets
        own, running = sets.at_events(values)
        up_to_own = sets.earlier_in_tie(own) + own
        tied = (up_to_own + sets.later_in_tie(own)).narrow(_SUM.bits)
        part = (tied * self._shares[:, None] / (1 << _SHARE)).rescale(1)
        sums: mpc.Shares = (running - up_to_own + part).narrow(_SUM.bits)
        return sums

    def _expected(self, w: mpc.Shares, inverses: mpc.Secret) -> mpc.Shares:
        """W of each person, in units of 2^−`_RESIDUAL`."""
        sets = self._sets
        whole, shared = (_high_and_low(x) for x in (inverses, _share_of(inverses, self._shares)))
        # An event counts only with its shares in its own tie, and there in the earlier rows too.
        own = sets.earlier_in_tie(shared) - sets.later_in_tie(whole - shared) - (whole - shared)
        high, low = (
            sets.to_people(whole, own) * w.to_secret(mpc.UInt(self._fraction + 1))[:, None]
        ).T
        expected: mpc.Shares = high + (low / (1 << _LOW)).rescale(1)
        return expected.narrow(63)

    def _moments(self, expected: mpc.Shares, means: mpc.Secret) -> Moments:
        """Both sums are taken about the events' mean, so that their difference keeps its digits."""
        s, sets = self._s, self._sets
        residuals = sets.has_event.to_shares() * (1 << _RESIDUAL) - expected
        weights = (expected / (1 << _RESIDUAL - _WEIGHT)).rescale(1).narrow(63 - BITS)
        of_people = _summed(s, self._grids, weights, [residuals])
        totals = of_people[0, :-1].to_secret(mpc.Int(64))
        grids, of_means = [], []
        for i, (grid, centre) in enumerate(zip(self._grids, totals[1:] // totals[0], strict=True)):
            scale = grid.scale._replace(origin=-grid.scale.step * centre.astype(MAGNITUDE))
            grids.append(replace(grid, scale=scale))
            finer = scale._replace(
                step=scale.step >> BITS - grid.bits, is_rounded=scale.is_rounded | True
            )
            of_means.append(Grid(means[:, i], BITS, None, finer))
        people = in_units(of_people, grids)
        events = in_units(
            _summed(s, of_means, sets.is_event.to_shares(), []) * (1 << _WEIGHT), of_means
        )
        hessian = people.matrix[1:, 1:-1] - events.matrix[1:, 1:]
        matrix = mpc.concatenate([hessian, people.matrix[1:, -1:]], axis=1)
        return Moments(matrix, people.noise[1:] + events.noise[1:], people.is_coarse)


def _summed(
    s: mpc.Session, grids: list[Grid], weights: mpc.Shares, further: list[mpc.Shares]
) -> mpc.Shares:
    parts = []
    for rows in mpc.tiles(len(weights), ROWS_AT_ONCE):
        s.progress("Rows of this step", rows.stop, len(weights))
        parts.append(weighted_sums(s, grids, rows, weights[rows], [each[rows] for each in further]))
    return sum(parts[1:], parts[0])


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
