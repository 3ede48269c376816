"""Truth values, and what is found by comparing."""

import operator
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Shares, Value
from mpc.values.functions.folding import fold
from mpc.values.functions.shapes import leader
from mpc.values.layout import Axis
from mpc.values.plain import plain
from mpc.values.secret.arithmetic import truth
from mpc.values.secret.wiring import PUBLIC, constant, stacked_bits
from mpc.values.table import operation
from mpc.values.types import Bit, Int, promote
from transport.errors import InputError


def as_array(x: object) -> Any:
    """A hidden array as it is, and public numbers as a checked array."""
    return x if isinstance(x, Value) else plain(x, PUBLIC, finite=False)


def as_bits(x: object) -> Any:
    """Whether each number is not zero."""
    return truth(x) if isinstance(x, Secret) else as_array(x) != 0


operation("logical_and")(lambda x1, x2: as_bits(x1) & as_bits(x2))
operation("logical_or")(lambda x1, x2: as_bits(x1) | as_bits(x2))
operation("logical_xor")(lambda x1, x2: as_bits(x1) ^ as_bits(x2))
operation("logical_not")(lambda x: ~as_bits(x))


@operation("any")
def any_of(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return as_bits(a)._reduce(lambda bits: fold(bits, operator.or_), axis, keepdims)


@operation("all")
def all_of(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return ~any_of(~as_bits(a), axis, keepdims=keepdims)


@operation("count_nonzero")
def count_nonzero(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return as_bits(a).sum(axis, keepdims=keepdims)


@operation("sign")
def sign(x: Secret | Shares) -> Any:
    signs = stacked_bits(as_bits(x), (x < 0).view(Int(1)))
    if isinstance(x, Shares):
        return signs.to_shares(x.modulus)
    return signs.astype(promote(x.type, signs.type))


@operation("array_equal")
def array_equal(a1: Any, a2: Any) -> Any:
    if np.shape(a1) != np.shape(a2):
        return constant(leader([a1, a2], "array_equal")._context, False, Bit)
    return all_of(as_array(a1) == as_array(a2))


@operation("searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    """The number of elements that go before each of `v`."""
    if np.ndim(a) != 1 or side not in ("left", "right"):
        raise InputError('np.searchsorted takes a sorted vector, and the side "left" or "right".')
    a, v = as_array(a), as_array(v)[..., None]
    return (a < v if side == "left" else a <= v).sum(-1)


@operation("digitize")
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    steps = None if isinstance(bins, Value) else np.diff(as_array(bins).astype(object).ravel())
    if steps is None or (steps < 0).any():
        raise InputError("np.digitize takes public bins that rise. Else use np.searchsorted.")
    return searchsorted(bins, x, "left" if right else "right")
