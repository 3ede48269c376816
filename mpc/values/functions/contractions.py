"""`np.dot` and its kin, each as one matrix product. On secret arrays no product wraps."""

import math
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Shares
from mpc.values.functions.logic import as_array
from mpc.values.interval import Interval
from mpc.values.secret.sums import matrix_product
from mpc.values.secret.wiring import common_type
from mpc.values.table import operation
from mpc.values.types import Float, Int, promote
from transport.errors import InputError


def _holding(x: Any, other: Any) -> Any:
    """A secret array in a type that also holds the other operand, if that is public integers."""
    if not (isinstance(x, Secret) and isinstance(other, np.ndarray) and other.dtype.kind in "iu"):
        return x
    bounds = Interval.of_values(other)
    fits = x.type.lowest <= bounds.low << x.type.fraction
    fits &= bounds.high << x.type.fraction <= x.type.highest
    return x if fits else x.astype(promote(x.type, Int(bounds.bits)))


@operation("tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_array(a), as_array(b)
    try:
        pair = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
        summed_a, summed_b = (
            np.lib.array_utils.normalize_axis_tuple(each, x.ndim)
            for each, x in zip(pair, (a, b), strict=True)
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"For the shapes {a.shape} and {b.shape}: {error}.") from None
    sizes = [a.shape[i] for i in summed_a]
    if sizes != [b.shape[i] for i in summed_b]:
        raise InputError(f"The shapes {a.shape} and {b.shape} do not fit a matrix product.")
    a, b = (
        np.moveaxis(a, summed_a, range(-len(sizes), 0)),
        np.moveaxis(b, summed_b, range(len(sizes))),
    )
    rows, columns = a.shape[: a.ndim - len(sizes)], b.shape[len(sizes) :]
    x = a.reshape(math.prod(rows), math.prod(sizes))
    y = b.reshape(math.prod(sizes), math.prod(columns))
    if isinstance(x, Shares) or isinstance(y, Shares) or isinstance(common_type([x, y]), Float):
        return (x @ y).reshape(rows + columns)
    return matrix_product(_holding(x, y), _holding(y, x), is_exact=True).reshape(rows + columns)


@operation("dot")
def dot(a: Any, b: Any) -> Any:
    return tensordot(a, b, (-1, -min(2, np.ndim(b))) if np.ndim(a) and np.ndim(b) else 0)


@operation("inner")
def inner(a: Any, b: Any) -> Any:
    return tensordot(a, b, (-1, -1) if np.ndim(a) and np.ndim(b) else 0)


@operation("outer")
def outer(a: Any, b: Any) -> Any:
    return tensordot(as_array(a).ravel(), as_array(b).ravel(), 0)
