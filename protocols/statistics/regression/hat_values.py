"""Whether least squares would pass through one linked person. It opens nothing.

A person's hat value, or leverage, is xᵀ(XᵀX)⁻¹x: the weight of their own target in their fitted
value. It is 1 if a term follows from the others for everyone else, as `dose` may from `arm`. An
estimate then gives that target away. No holder can judge this on its own rows, nor can XᵀX show it.
"""

import functools
from typing import Any

import numpy as np

import mpc
from protocols.frames.grids import Block, blocks
from protocols.frames.sharding import map_rows
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.newton import as_coefficients
from protocols.statistics.regression.predictor import STEP_FRACTION, for_steps

_HIGHEST = 0.9
"""An ordinary fit of 50 people can have 0.5."""
_SPARE = 12
"""The bits of a weight after the point, beyond those of the steps that it multiplies."""
_KEPT = 8
"""The bits of a whitened term after the point. For anyone who counts it is from −1 to 1, however
often its sum wraps on the way."""
_ENTRIES_AT_ONCE = 1 << 17


def has_lone_person(design: Design, whitening: Any, bits: int) -> mpc.Secret:
    """Whether anyone's hat value is nearly 1.

    Args:
        whitening: That of the design's `moments`. A hat value is the squared length of its
            product with a person's row.
        bits: Those of a number in the moments.
    """
    s, [block] = design.people.s, blocks(design.people, list(design.terms.values()), bits)
    with s.section("hat values"), s.unchecked(wraps=True):
        weights = for_steps(as_coefficients(whitening), block.grids)
        fraction = bits + _SPARE
        shared = (weights >> STEP_FRACTION - fraction).to_shares(4 << fraction)
        step = functools.partial(_of_rows, weights=shared)
        row_bytes = len(weights) * (500 + 4 * sum(each.bits for each in block.grids))
        has_one: mpc.Secret = mpc.stack(map_rows(s, step, [block], row_bytes)).any()
    return has_one


def _of_rows(s: mpc.Session, block: Block, *, weights: mpc.Shares) -> mpc.Secret:
    found = []
    for rows in mpc.tiles(len(block), _ENTRIES_AT_ONCE // len(weights)):
        s.progress("Hat values", rows.stop, len(block))
        counts = block.counts[rows]
        own = np.tile(weights[:, 0].local, (len(counts), 1))
        for term, grid in enumerate(block.grids, 1):
            own[:, term:] += grid.outer(s, weights[term:, term], rows).local
        # Each party drops the low bits of its own shares, which is off by one unit at most.
        own = own % weights.modulus // (weights.modulus >> _KEPT + 2)
        whitened = s.shares(own, modulus=4 << _KEPT).to_secret(mpc.Int(_KEPT + 2))
        hat_values = (whitened.to_shares(4 << 2 * _KEPT) * whitened).sum(axis=1)
        found.append((counts & (hat_values > int(_HIGHEST * 4**_KEPT))).any())
    has_one: mpc.Secret = mpc.stack(found).any()
    return has_one
