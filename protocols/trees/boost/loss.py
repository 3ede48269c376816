"""What a party computes in the clear for each of its rows: the derivatives of the loss.

They are rounded to integers row by row, so that their sums do not depend on who has which row.
"""

from dataclasses import dataclass

import numpy as np

from mpc import tiles
from mpc.typing import Array
from protocols.schema import Rows, Schema
from protocols.trees.boosted import LEAF_BITS, class_probabilities, outputs

MAX_GRADIENT = 1 << 12
MAX_HESSIAN = 1 << 10

_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Bounds:
    """Public limits on the sums of both parties' rows."""

    rows: int
    min_rows: int
    unit: int
    """The integer that stands for a derivative of 1. It is also the penalty λ."""

    @property
    def gradient(self) -> int:
        return self.rows * MAX_GRADIENT

    @property
    def hessian(self) -> int:
        return self.rows * MAX_HESSIAN


class Loss:
    """The log loss for classes, or half the squared error for a number, under the model so far.

    `scores[row, output]` is the sum of the row's leaves, in units of 2⁻⁸.
    """

    def __init__(self, rows: Rows, schema: Schema) -> None:
        self._targets, self._schema = rows[schema.target], schema
        self.scores = np.zeros((len(rows), outputs(schema)), np.int32)
        self.unit = MAX_GRADIENT if schema.classes else 1 << LEAF_BITS

    def derivatives(self) -> Array:
        """By output and row: the gradients, signed to lower the loss, and then the hessians."""
        found = np.empty((2, *self.scores.T.shape), np.int16)
        for tile in tiles(len(self.scores), _CELLS_AT_ONCE // self.scores.shape[1]):
            residuals, curvatures = self._exact(tile)
            found[0, :, tile] = np.rint(residuals * self.unit).clip(-MAX_GRADIENT, MAX_GRADIENT).T
            found[1, :, tile] = np.rint(curvatures * self.unit).clip(1, MAX_HESSIAN).T
        return found.reshape(2 * self.scores.shape[1], -1)

    def _exact(self, tile: slice) -> tuple[Array, Array]:
        schema, scores = self._schema, self.scores[tile] / 2**LEAF_BITS
        if schema.scale:
            targets = (self._targets[tile, None] - schema.center) / schema.scale
            return targets - scores, np.ones_like(scores)
        # Of two classes, only the second has an output.
        classes = np.arange(len(schema.classes))[-scores.shape[1] :]
        chances = class_probabilities(scores)[:, classes]
        return (self._targets[tile, None] == classes) - chances, chances * (1 - chances)
