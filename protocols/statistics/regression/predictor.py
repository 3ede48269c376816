"""The linear predictor η = Xβ of each row, for secret coefficients."""

import copy
from collections.abc import Sequence

import mpc
from protocols.frames.grids import WIDE, Grid, scales
from protocols.frames.series import FRACTION

COEFFICIENT = mpc.Fixed(192, 96)
"""It keeps 46 bits of a product with 10^15, and holds the slope of a column as small as 10^−20."""
LINEAR = mpc.Fixed(41, 18)
STEP_FRACTION = 40
LARGEST = 1 << 22
"""The bound on |η| up to which `Predictor.of` is right."""


def for_steps(coefficients: mpc.Secret, grids: Sequence[Grid]) -> mpc.Secret:
    """An intercept and slopes, along the last axis, for the grids' steps in place of their numbers.
    They count in units of 2^−`STEP_FRACTION`."""
    scale, raw = scales(grids), coefficients.view(mpc.Int(COEFFICIENT.bits)).to_shares(WIDE)
    intercept, slopes = raw[..., :1], raw[..., 1:]
    intercept = intercept * (1 << FRACTION) + (slopes * scale.origin).sum(axis=-1, keepdims=True)
    exact = mpc.concatenate([intercept, slopes * scale.step], axis=-1)
    dropped = COEFFICIENT.fraction + FRACTION - STEP_FRACTION
    cut: mpc.Secret = (exact / (1 << dropped)).to_secret(mpc.Int(WIDE.bit_length() - 1 - dropped))
    return cut


class Predictor:
    """Coefficients for one block's grids: an intercept, and a slope for each step."""

    def __init__(self, s: mpc.Session, coefficients: mpc.Secret, grids: Sequence[Grid]) -> None:
        self._s, self._grids, self._steps = s, grids, for_steps(coefficients, grids)

    def __getitem__(self, rows: slice) -> "Predictor":
        """The same coefficients, for some of the rows."""
        part = copy.copy(self)
        part._grids = [each[rows] for each in self._grids]
        return part

    def bound(self) -> mpc.Secret:
        """A bound on |η| for all rows, in fixed point."""
        spans = scales(self._grids).span.astype(mpc.UInt(32))
        steps = self._steps.astype(mpc.Int(self._steps.type.bits + 40))
        ends = steps[1:] * spans
        total = abs(2 * steps[0] + ends.sum()) + abs(ends).sum() >> 1
        fixed: mpc.Secret = total.view(mpc.Fixed(total.type.bits, STEP_FRACTION))
        return fixed

    def of(self, rows: slice) -> mpc.Secret:
        """η·2^18 for some rows, as integers. It is wrong unless `bound` is below `LARGEST`."""
        steps = self._steps.astype(mpc.Int(64)).to_shares()
        parts = (grid.times(self._s, steps[i], rows) for i, grid in enumerate(self._grids, 1))
        total: mpc.Shares = sum(parts, steps[0]) / (1 << STEP_FRACTION)
        return total.to_secret(LINEAR).view(mpc.Int(LINEAR.bits))
