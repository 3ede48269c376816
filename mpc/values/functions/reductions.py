"""Products and differences along an axis, and the `reduce` and `accumulate` of ufuncs."""

import functools
import operator
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Value
from mpc.values.functions.folding import fold, scan
from mpc.values.functions.logic import as_bits
from mpc.values.functions.shapes import concatenate
from mpc.values.layout import Axis
from mpc.values.plain import whole
from mpc.values.secret.exact import product, roomy, widened
from mpc.values.secret.wiring import is_float
from mpc.values.table import call, operation
from mpc.values.types import Bit, Fixed


def _times(a: Any, b: Any, first: Value) -> Any:
    """A step of a long product. Like NumPy's integers, it stops growing at 64 bits."""
    if not isinstance(first, Secret):
        return a * b
    t = first.type
    before_point, fraction = max(64, t.bits - t.fraction), max(32, 2 * t.fraction)
    return product(a, b, Fixed(before_point + fraction, fraction))


def _widened_like_a_sum(x: Any) -> Any:
    return roomy(x) if isinstance(x, Secret) else x


@operation("prod")
def prod(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    a = a if a.size else _widened_like_a_sum(a)
    times = functools.partial(_times, first=a)
    return _widened_like_a_sum(a._reduce(lambda rows: fold(rows, times, 1), axis, keepdims))


@operation("cumprod")
def cumprod(a: Value, axis: int | None = None) -> Any:
    return _widened_like_a_sum(scan(a, functools.partial(_times, first=a), axis))


@operation("square")
def square(x: Value) -> Any:
    return roomy(product(x, x)) if isinstance(x, Secret) else x * x


def _difference(a: Any, b: Any) -> Any:
    return widened(a, a.type.signed) - b if isinstance(a, Secret) and not is_float(a) else a - b


@operation("ptp")
def peak_to_peak(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return _widened_like_a_sum(
        _difference(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims))
    )


@operation("diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if not whole(n, "n", 0):
        return a
    end = [1 if i - axis in (0, np.ndim(a)) else size for i, size in enumerate(np.shape(a))]
    parts = [each for each in (prepend, a, append) if each is not None]
    x = concatenate([each if np.ndim(each) else np.broadcast_to(each, end) for each in parts], axis)
    is_bit = isinstance(x, Secret) and x.type == Bit
    if is_bit and any(np.asarray(e).dtype != bool for e in parts if not isinstance(e, Value)):
        is_bit = False  # NumPy counts with booleans that meet a number
    x = x.swapaxes(0, axis)
    for _ in range(min(n, len(x))):
        x = x[1:] ^ x[:-1] if is_bit else _difference(x[1:], x[:-1])
    return (x if is_bit else _widened_like_a_sum(x)).swapaxes(0, axis)


@operation("trace")
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(-1)


def _reduce(name: str, array: Value, axis: Axis = 0, *, keepdims: bool = False) -> Any:
    return call(name, array, axis, keepdims=keepdims)


def _accumulate(name: str, array: Value, axis: int = 0) -> Any:
    return call(name, array, axis)


def _scan(name: str, array: Value, axis: int = 0) -> Any:
    x = as_bits(array) if name.startswith("logical") else array
    return scan(x, functools.partial(call, name), axis)


@operation("logical_xor.reduce")
def parity(array: Value, axis: Axis = 0, *, keepdims: bool = False) -> Any:
    return as_bits(array)._reduce(lambda rows: fold(rows, operator.xor), axis, keepdims)


def _reduce_bits(name: str, array: Secret, axis: Axis = 0, *, keepdims: bool = False) -> Secret:
    empty = (-1 if array.type.signed else array.type.highest) if name == "bitwise_and" else 0
    combine = functools.partial(call, name)
    return array._reduce(lambda rows: fold(rows, combine, empty), axis, keepdims)


for _ufunc, _name in {"add": "sum", "multiply": "prod"}.items():
    operation(f"{_ufunc}.reduce")(functools.partial(_reduce, _name))
    operation(f"{_ufunc}.accumulate")(functools.partial(_accumulate, f"cum{_name}"))
for _ufunc, _name in [
    ("minimum", "min"),
    ("maximum", "max"),
    ("logical_and", "all"),
    ("logical_or", "any"),
]:
    operation(f"{_ufunc}.reduce")(functools.partial(_reduce, _name))
for _ufunc in ("minimum", "maximum", "logical_and", "logical_or", "logical_xor"):
    operation(f"{_ufunc}.accumulate")(functools.partial(_scan, _ufunc))
for _ufunc in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    operation(f"{_ufunc}.reduce", "secret")(functools.partial(_reduce_bits, _ufunc))
    operation(f"{_ufunc}.accumulate", "secret")(functools.partial(_scan, _ufunc))
