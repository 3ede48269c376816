"""NumPy's promotion: when integers and bits give floats, and when bits give integers."""

import functools
from typing import Any

import numpy as np

from mpc.values.arrays import Secret
from mpc.values.secret.wiring import counted, hidden_type, is_public_float
from mpc.values.table import OPERATIONS, Kind, call, operation
from mpc.values.types import Bit

_ARITHMETIC = "add subtract multiply floor_divide remainder power matmul negative"
_COMPARISONS = "less less_equal greater greater_equal equal not_equal"
_ON_BOOLEANS = {"add": "bitwise_or", "multiply": "bitwise_and"}
"""NumPy's sum of two booleans is their OR."""


def _is_boolean(x: Any) -> bool:
    return x.type == Bit if isinstance(x, Secret) else bool(np.asarray(x).dtype == bool)


def _arithmetic(name: str, *operands: Any) -> Any:
    if any(map(is_public_float, operands)):
        return OPERATIONS[name, "float"](*operands)
    if hidden_type(operands) == Bit:
        are_booleans = all(map(_is_boolean, operands))
        if are_booleans and name in _ON_BOOLEANS:
            return call(_ON_BOOLEANS[name], *operands)
        if not (are_booleans and name == "matmul"):
            operands = tuple(map(counted, operands))
    return OPERATIONS[name, "secret"](*operands)


def _comparison(name: str, x1: Any, x2: Any) -> Any:
    """Exact, but that an infinity or NaN is compared as a float."""
    floats = [np.asarray(each, float) for each in (x1, x2) if is_public_float(each)]
    kind: Kind = "secret" if all(np.isfinite(each).all() for each in floats) else "float"
    return OPERATIONS[name, kind](x1, x2)


for _name in _ARITHMETIC.split():
    operation(_name, "integer")(functools.partial(_arithmetic, _name))
for _name in _COMPARISONS.split():
    operation(_name, "integer")(functools.partial(_comparison, _name))


@operation("left_shift", "integer")
def left_shift(x1: Any, x2: Any) -> Any:
    return OPERATIONS["left_shift", "secret"](counted(x1), x2)


@operation("bincount", "integer")
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    kind: Kind = "float" if is_public_float(weights) else "secret"
    return OPERATIONS["bincount", kind](x, weights, minlength)
