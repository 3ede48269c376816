"""The logistic and Poisson likelihoods: the gradient Xᵀ(y − μ), and the Hessian XᵀWX."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import mpc
from protocols.frames import Frame, Groups, operations
from protocols.frames.coercion import as_number, floats
from protocols.frames.grids import WIDE, Block, Grid, blocks, scales
from protocols.frames.groups import COUNT
from protocols.frames.moments import ROWS_AT_ONCE, in_units, sums_bytes, weighted_sums
from protocols.frames.series import FRACTION, Exact, Series
from protocols.frames.sharding import map_rows, total
from protocols.statistics.regression import curves, failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import Derivatives, as_coefficients, rough_maximum
from protocols.statistics.regression.predictor import COEFFICIENT, LARGEST, LINEAR, Predictor
from protocols.statistics.regression.solver import Solution

BITS = 24
"""Of a number. A fit pays for each of them in every step."""
_ROW_BYTES = 2_500
"""What a row costs in a step beside its sums."""
_MANY_ROWS, _SAMPLE, _SAMPLE_STEPS = 80_000, 32, 4
"""From so many rows on, a logistic fit takes its next steps on every 32nd."""


class Fitted(NamedTuple):
    """Of some rows, with 0 for those that do not count."""

    residuals: mpc.Shares
    weights: mpc.Shares
    log_likelihood: Callable[[], Any]


Fit = Callable[[mpc.Session, Block, slice, Predictor], Fitted]
"""A model's fitted values in some rows. It goes to the workers, and so holds no rows itself."""


class _Model:
    """What both likelihoods share. A block's grids are the terms, any offset, and the target."""

    factor: Any = 1.0
    slack: Any = 1.0
    overshoots: bool
    _fit: Fit

    def __init__(
        self, design: Design, columns: Sequence[Series], fractions: tuple[int, int]
    ) -> None:
        """`fractions` are the bits after the point of the residuals and of the weights."""
        self._s, self.names = design.people.s, list(design.terms)
        self._blocks = blocks(design.people, [*design.terms.values(), *columns], BITS)
        half = fractions[1] // 2
        self.exponents = np.array(
            [-half, *[-half - FRACTION] * len(self.names), half - fractions[0]]
        )
        self.start = self._s.constant(np.zeros(len(self.names) + 1), COEFFICIENT)
        self.step_bytes = sum(len(each) * self._row_bytes(each) for each in self._blocks)

    def derivatives(self, coefficients: mpc.Secret) -> Derivatives:
        s, moments, values = self._s, [], []
        step = functools.partial(
            _of_rows, fit=self._fit, terms=len(self.names), evaluates=self.overshoots
        )
        for block in self._blocks:
            columns = [block, self._predictor(coefficients, block)]
            parts = map_rows(s, step, columns, self._row_bytes(block))
            moments.append(in_units(total([sums for sums, _ in parts]), self._terms(block)))
            values.append([value for _, value in parts])

        def log_likelihood() -> Any:
            found = values if self.overshoots else [s.map(_evaluated, each) for each in values]
            return self._log_likelihood(mpc.stack([x for each in found for x in each]).sum())

        return Derivatives(total(moments), log_likelihood)

    def bound(self, coefficients: mpc.Secret) -> mpc.Secret:
        predictors = (Predictor(self._s, coefficients, self._terms(each)) for each in self._blocks)
        greatest: mpc.Secret = mpc.stack([each.bound() for each in predictors]).max()
        return greatest

    def _terms(self, block: Block) -> Sequence[Grid]:
        return block.grids[: len(self.names)]

    def _row_bytes(self, block: Block) -> int:
        return sums_bytes(self._terms(block)) + _ROW_BYTES

    def _log_likelihood(self, of_rows: Any) -> Any:
        return of_rows

    def _predictor(self, coefficients: mpc.Secret, block: Block) -> Predictor:
        return Predictor(self._s, coefficients, self._terms(block))


def _of_rows(
    s: mpc.Session,
    block: Block,
    predictor: Predictor,
    *,
    fit: Fit,
    terms: int,
    evaluates: bool,
) -> tuple[mpc.Shares, Any]:
    """The moments of one shard, and its log-likelihood. Unless it `evaluates` that now, it gives
    what `_evaluated` needs for it."""
    sums, values = [], []
    for rows in mpc.tiles(len(block), ROWS_AT_ONCE):
        s.progress("Rows of this step", rows.stop, len(block))
        with s.section("fitted values"):
            fitted = fit(s, block, rows, predictor)
        with s.section("moments"):
            grids = block.grids[:terms]
            sums.append(weighted_sums(s, grids, rows, fitted.weights, [fitted.residuals]))
        values.append(fitted.log_likelihood)
    return total(sums), _evaluated(s, values) if evaluates else values


def _evaluated(_: mpc.Session, log_likelihoods: Sequence[Callable[[], Any]]) -> Any:
    return mpc.stack([each() for each in log_likelihoods]).sum()


class Logistic(_Model):
    """A `Likelihood`. The design's target is a condition: whether a person has the event.

    Args:
        linear: The target's least squares. Newton's first step from 0 is 4 times those of y − 1/2.
    """

    overshoots = False

    def __init__(self, design: Design, linear: Solution) -> None:
        super().__init__(design, [design.target], (curves.FRACTION, curves.WEIGHT_FRACTION))
        first = as_coefficients(4 * (linear.coefficients - np.eye(len(self.start))[0] / 2))
        is_sound = ~linear.is_collinear & (self.bound(first) < LARGEST)
        self.start, self._fit = mpc.where(is_sound, first, self.start), self._fitted
        if sum(len(each.counts) for each in self._blocks) >= _MANY_ROWS:
            sample = copy.copy(self)
            sample._blocks = [each[::_SAMPLE] for each in self._blocks]
            self.start = rough_maximum(self._s, sample, _SAMPLE_STEPS)

    @staticmethod
    def _fitted(s: mpc.Session, block: Block, rows: slice, predictor: Predictor) -> Fitted:
        counts, is_event = block.counts[rows], block.grids[-1].condition(s, rows)
        linear = predictor.of(rows)
        is_low = linear < 0
        sizes = linear ^ (linear >> LINEAR.bits - 1)  # one unit short for a negative η, and free
        place, is_wrong = curves.Place(sizes, counts), counts & (is_low == is_event)
        tail, weights = place.tail_and_weight()
        # p is the tail for a negative η, and else 1 − the tail.
        whole = mpc.where(is_wrong, 2 * is_event.astype(mpc.Int(3)) - 1, 0).astype(mpc.Int(2))
        residuals = whole.to_shares() * (1 << curves.FRACTION) + mpc.where(is_low, -tail, tail)

        def log_likelihood() -> Any:
            wrong = np.ldexp(mpc.where(is_wrong, sizes, 0).sum().astype(float), -LINEAR.fraction)
            return -wrong - curves.total([place.softplus().sum()], curves.FRACTION)

        return Fitted(residuals, weights, log_likelihood)


class Poisson(_Model):
    """A `Likelihood`, with the logarithm of the design's exposure as an offset.

    Counts and fitted values are divided by a power of two near the mean count, so that they fit the
    fast ring whatever their size. A step that makes one 4,096 times that has gone too far.
    """

    overshoots = True
    _RESIDUAL, _WEIGHT = 32, 18
    """Bits after the point."""
    _HEADROOM = curves.FRACTION - _RESIDUAL
    """log₂ of the greatest such fitted value."""

    def __init__(self, design: Design) -> None:
        people, y = design.people, design.people.apply(as_number, design.target)
        factorials = people.apply(_log_factorial, y)
        uncounted = _uncounted(people, factorials)
        self._offsets = [] if design.exposure is None else [design.log_exposure()]
        super().__init__(design, [*self._offsets, y], (self._RESIDUAL, self._WEIGHT))
        targets = scales([each.grids[-1] for each in self._blocks])
        is_coarse = (targets.is_rounded & (targets.step >> FRACTION - 6 != 0)).any()
        stops = failures.extreme_values([design.outcome], is_coarse[None])
        failures.check(people.s, {failures.NO_COUNTS: uncounted > 0, **stops})
        count, self._events = _totals(people, y)
        time = count if design.exposure is None else _totals(people, design.exposure)[1]
        self._constant = _totals(people, factorials)[1]
        self._exponent = np.frexp(self._events / count)[1]
        self.factor = np.ldexp(self._s.constant(1.0), self._exponent)
        self._fit = functools.partial(self._fitted, self._exponent)
        self.slack = 1 + self._events * 1e-5
        intercept = as_coefficients(np.log(self._events / time))
        self.start = self.start.at[0].set(intercept)

    def _predictor(self, coefficients: mpc.Secret, block: Block) -> Predictor:
        """Of the logarithm of a fitted value over `factor`, less the headroom."""
        shift = as_coefficients((self._exponent + self._HEADROOM) * np.log(2))
        ones = self._s.constant(np.ones(len(self._offsets)), COEFFICIENT)
        shifted = mpc.concatenate([coefficients[:1] - shift, coefficients[1:], ones])
        return Predictor(self._s, shifted, block.grids[:-1])

    @classmethod
    def _fitted(
        cls, exponent: Any, s: mpc.Session, block: Block, rows: slice, predictor: Predictor
    ) -> Fitted:
        counts, target = block.counts[rows], block.grids[-1]
        sizes = -predictor.of(rows)
        fitted = curves.Place(sizes, counts).decay()
        weights = (fitted / (1 << cls._RESIDUAL - cls._WEIGHT)).rescale(1)
        ends = mpc.stack([target.scale.origin, target.scale.step]).astype(float)
        scaled = np.ldexp(ends, cls._RESIDUAL - FRACTION - exponent)
        origin, step = np.nan_to_num(np.rint(scaled).astype(mpc.Int(60))).to_shares()
        observed = (target.times(s, step, rows) + origin) * counts

        def log_likelihood() -> Any:
            clipped = mpc.where(counts, sizes.clip(0, 64 << LINEAR.fraction), 0).astype(
                mpc.UInt(25)
            )
            logs = clipped.to_shares()[:, None]
            sums = (
                target.dot(s, logs, rows) * target.scale.step
                + logs.sum(axis=0).to_shares(WIDE) * target.scale.origin
            )
            summed = fitted.sum().to_secret()
            value = -curves.total([sums], LINEAR.fraction + FRACTION) - np.ldexp(
                summed.astype(float), exponent - cls._RESIDUAL
            )
            is_far = (counts & (sizes < 0)).any() | (
                summed >> 63 - BITS - cls._WEIGHT + cls._RESIDUAL > 0
            )
            return mpc.where(is_far, -np.inf, value)

        return Fitted(observed - fitted, weights, log_likelihood)

    def _log_likelihood(self, of_rows: Any) -> Any:
        return (
            of_rows
            + self._events * ((self._exponent + self._HEADROOM) * np.log(2))
            - self._constant
        )


def total_events(design: Design) -> mpc.Secret:
    """The sum of a Poisson model's counts, as far as a count can hold it."""
    events = _totals(design.people, design.people.apply(as_number, design.target))[1]
    count: Any = np.nan_to_num(np.rint(events).clip(0, COUNT.highest // 2).astype(COUNT))
    return count  # type: ignore[no-any-return]


def _uncounted(people: Frame, factorials: Series) -> mpc.Secret:
    """The people whose target is no count. A holder answers for all its own, linked or not."""
    groups = Groups(people.where(people.apply(operations.is_null, factorials)), [])
    if factorials.holder is None:
        return groups.counts()
    return groups.counts_at_each_party()[people.s.parties.index(factorials.holder)]


def _totals(people: Frame, number: Series) -> tuple[Any, Any]:
    return Groups(people, []).moments(number).totals()


def _log_factorial(y: Series) -> Series:
    """ln y!, which is NULL for what is no count. A circuit looks it up, to 2^−20."""
    if not y.is_hidden:
        return Series("number", special.gammaln(abs(floats(y)) + 1), y.is_null | (y.data < 0))
    is_whole = y.exact is not None and y.exact.unit == 1
    counts = (
        y.data
        if is_whole
        else np.nan_to_num(np.rint(floats(y)).clip(-1, 2**16).astype(mpc.Int(18)))
    )
    table = special.gammaln(np.arange(min(2**16, counts.type.highest + 1)) + 1.0)
    exact = Exact(Fraction(1, 2**20), 2**40)
    logs = mpc.lookup(table, counts, scale=2**20).raw.to_secret(exact.type)
    return replace(
        y, data=logs, is_null=y.is_null | (counts < 0) | (counts >= 2**16), exact=exact, values=()
    )
