"""Floats as integers of the same order, on which sorting and tournaments take fewer gates."""

import functools
from typing import Any

from mpc.circuits import floats
from mpc.values.arrays import Secret
from mpc.values.floats.conversions import run
from mpc.values.layout import Axis
from mpc.values.secret.wiring import is_float
from mpc.values.table import call, operation
from mpc.values.types import Float, Int


def as_key(x: Any, *, nan_is_least: bool = False, merges_zeros: bool = True) -> Any:
    """Integers that compare as the floats do, with NaN at one end. Other arrays are their own."""
    if not is_float(x):
        return x
    return run(floats.sort_key, Int(x.type.bits), [x], nan_is_least, merges_zeros)


def from_key(key: Secret) -> Any:
    """The floats again, if their zeros were not merged."""
    return run(floats.flipped, Float(key.type.bits), [key])


def _extreme(name: str, a: Secret, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """As in NumPy, a NaN is both the least and the greatest."""
    is_index = name.startswith("arg")
    key = as_key(a, nan_is_least=name.endswith("min"), merges_zeros=is_index)
    best = call(name, key, axis, keepdims=keepdims)
    return best if is_index else from_key(best)


for _name in ("min", "max", "argmin", "argmax"):
    operation(_name, "float")(functools.partial(_extreme, _name))
