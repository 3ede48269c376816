"""Reading a tile of an array that cannot be flattened in place."""

import itertools

import numpy as np
import pytest

from mpc.primitives.blocks import rows

WHOLE = np.arange(120).reshape(3, 4, 5, 2)


@pytest.mark.parametrize(
    "array", [WHOLE, WHOLE[:, :1], WHOLE[0], WHOLE[:, :, :1], WHOLE[::-1], np.asfortranarray(WHOLE)]
)
def test_every_tile_is_that_of_a_flat_copy(array):
    flat = np.broadcast_to(array, WHOLE.shape).reshape(-1, 2)
    for start, stop in itertools.combinations_with_replacement(range(61), 2):
        assert np.array_equal(rows(array, WHOLE.shape[:-1], slice(start, stop)), flat[start:stop])
