"""The likelihood of a logistic model: its gradient Xᵀ(y − p), and its Hessian XᵀWX."""

import numpy as np

import mpc
from protocols.frames.grids import FRACTION, Block, blocks
from protocols.frames.moments import ROWS_AT_ONCE, Moments, in_units, weighted_sums
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.predictor import Predictor
from protocols.statistics.regression.sigmoid import (
    RESIDUAL_FRACTION,
    WEIGHT_FRACTION,
    residuals_and_weights,
)

BITS = 24
"""Of a number. A fit pays for each of them in every step."""


class Logistic:
    """A `Likelihood`. The design's target is a condition: whether a person has the event."""

    def __init__(self, design: Design) -> None:
        self._s, self.names = design.people.s, design.names[:-1]
        self._blocks = blocks(design.people, [*design.terms, design.target], BITS)
        half = WEIGHT_FRACTION // 2
        terms = [-half - FRACTION] * len(design.terms)
        self.exponents = np.array([-half, *terms, half - RESIDUAL_FRACTION])

    def derivatives(self, coefficients: mpc.Secret | None) -> Moments:
        first, *others = (self._of_block(each, coefficients) for each in self._blocks)
        return sum(others, first)

    def bound(self, coefficients: mpc.Secret) -> mpc.Secret:
        predictors = (Predictor(self._s, coefficients, each.grids[:-1]) for each in self._blocks)
        return mpc.stack([each.bound() for each in predictors]).max()

    def _of_block(self, block: Block, coefficients: mpc.Secret | None) -> Moments:
        s, (*grids, target), parts = self._s, block.grids, []
        predictor = None if coefficients is None else Predictor(s, coefficients, grids)
        for rows in mpc.tiles(len(block.counts), ROWS_AT_ONCE):
            with s.section("sigmoid"):
                counts, is_event = block.counts[rows], target.condition(s, rows)
                linear = predictor and predictor.of(rows)
                residuals, weights = residuals_and_weights(linear, is_event, counts)
            with s.section("moments"):
                parts.append(weighted_sums(s, grids, rows, weights, [residuals]))
        return in_units(sum(parts[1:], parts[0]), grids)
