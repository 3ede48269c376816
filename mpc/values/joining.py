"""Putting arrays of one kind and type end to end."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from mpc.values.arrays import Secret, Shares, V
from mpc.values.table import call
from mpc.values.validity import bare, flags_of


def join(parts: Sequence[V], axis: int = 0) -> V:
    """Secret arrays must have one type, and shares one modulus and scale."""
    if flags_of(parts):
        flags = [call("isnan", each) for each in parts]
        return join([bare(each) for each in parts], axis)._with_flags(join(flags, axis))
    if isinstance(parts[0], Secret) and len({each._data.dtype for each in parts}) > 1:
        wires = parts[0]._context.backend.in_one_form([each._data for each in parts])
        parts = [each._with(w, each._fingerprint) for each, w in zip(parts, wires, strict=True)]
    first, *others = parts
    rest = [each._elements() for each in others]
    details = [each._fingerprint for each in others]
    first = first._with_noise(None) if first._noise else first
    joined = first._rearrange(lambda own: np.concatenate([own, *rest], axis), axis, *details)
    if isinstance(joined, Shares):
        shares = [each for each in parts if isinstance(each, Shares)]
        joined._bounds = functools.reduce(operator.or_, [each._bounds for each in shares])
        joined._has_own_addends = all(each._has_own_addends for each in shares)
        joined._scale = functools.reduce(operator.or_, [each._scale for each in shares])
    elif isinstance(joined, Secret):
        secrets = [each for each in parts if isinstance(each, Secret)]
        joined._narrower = functools.reduce(operator.or_, [each._bounds for each in secrets])
        joined._zeros = functools.reduce(operator.and_, [each._zeros for each in secrets])
    return joined
