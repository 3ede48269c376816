"""Sums and matrix products of floats, which align once and round once.

1. Find the greatest exponent among a sum's terms, and which infinities are among them.
2. Shift every term to it, as an integer with some bits to spare.
3. Add the integers, and round the total to a float.

The error is half a unit of the result, and under a quarter of a unit of the largest term. It does
not depend on the order of the terms.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mpc.circuits import float_sums
from mpc.circuits.floats import FORMATS
from mpc.primitives.blocks import tiles
from mpc.values.arrays import Secret, Value
from mpc.values.context import broadcast
from mpc.values.floats.conversions import as_float, as_floats, run
from mpc.values.functions.folding import fold, scan
from mpc.values.functions.logic import as_array
from mpc.values.functions.selection import where
from mpc.values.functions.shapes import concatenate, leader
from mpc.values.layout import Axis, as_matrices
from mpc.values.plain import whole
from mpc.values.secret.wiring import constant, float_type, is_float, public
from mpc.values.table import call, operation
from mpc.values.types import Float, Int, UInt
from mpc.values.validity import bare, flags_of, mark
from transport.errors import InputError

_TERMS_AT_ONCE = 1 << 15
_SUMMARY = UInt(float_sums.SUMMARY)


def _merged(a: Secret, b: Secret) -> Any:
    return run(float_sums.merge, _SUMMARY, [a, b])


def _aligned_type(type_: Float, terms: int) -> Int:
    return Int(FORMATS[type_.bits].digits + float_sums.GUARD + terms.bit_length())


def _sum_of_terms(
    factors: Callable[[slice], list[Any]], terms: int, sums: int, type_: Float
) -> Any:
    """`factors` gives those of some terms, along the first axis. They broadcast to `sums` each."""
    parts, wide = tiles(terms, _TERMS_AT_ONCE // max(1, sums)), _aligned_type(type_, terms)
    summaries = [
        fold(run(float_sums.summary, _SUMMARY, factors(part), type_.bits), _merged)
        for part in parts
    ]
    summary = fold(concatenate(summaries), _merged)[0]
    totals = [
        run(float_sums.aligned, wide, [summary, *factors(part)], type_.bits, wide.bits).sum(0)[None]
        for part in parts
    ]
    total = concatenate(totals).sum(0)
    return run(float_sums.rounded, type_, [summary, total], type_.bits, wide.bits)


@operation("sum", "float")
def total(a: Secret, axis: Axis = None, *, keepdims: bool = False) -> Any:
    def add_rows(rows: Secret) -> Any:
        if len(rows) <= 2:
            return fold(rows, operator.add)
        return _sum_of_terms(lambda part: [rows[part]], len(rows), rows.shape[1], float_type([a]))

    return a._reduce(add_rows, axis, keepdims)


@operation("matmul", "float")
def matmul(x1: Any, x2: Any) -> Any:
    type_, context = float_type([x1, x2]), leader([x1, x2], "matmul")._context
    x, y, index = as_matrices(*as_floats(x1, x2))
    shape = (*broadcast(x.shape[:-2], y.shape[:-2]), x.shape[-2], y.shape[-1])
    if not (terms := x.shape[-1]):
        return constant(context, np.zeros(shape), type_)[index]
    if terms == 1:
        return (x * y)[index]
    sides = [
        np.moveaxis(_unpacked(each, type_)[(None,) * (len(shape) - each.ndim)][key], -2, 0)
        for each, key in ((x, np.s_[..., None]), (y, np.s_[..., None, :, :]))
    ]

    def factors(part: slice) -> list[Any]:
        return [e[part] if isinstance(e, Secret) else public(e[part], type_) for e in sides]

    return _sum_of_terms(factors, terms, math.prod(shape), type_)[index]


def _unpacked(x: Any, type_: Float) -> Any:
    """Each hidden factor is unpacked once, for all its products. For a public one that is free."""
    if not isinstance(x, Value):
        return x
    bits = float_sums.unpacked_bits(type_.bits)
    return run(float_sums.unpacked, UInt(bits), [x])


@operation("bincount", "float")
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """Each group is aligned by itself, so that large weights cost other groups no digits."""
    if is_float(x):
        raise InputError("The keys of np.bincount are whole numbers. Convert them with .astype.")
    type_, context = float_type([weights]), leader([x, weights], "bincount")._context
    weights = as_float(weights) if isinstance(weights, Value) else constant(context, weights, type_)
    x = as_array(x)
    if x.ndim != 1 or weights.shape != x.shape or not len(x) or not minlength:
        return as_float(call("bincount", x, weights.view(Int(type_.bits)), minlength), type_)
    is_in = x[:, None] == np.arange(whole(minlength, "minlength", 1))
    own = run(float_sums.summary, _SUMMARY, [weights], type_.bits)
    summaries = fold(where(is_in, own[:, None], float_sums.NO_TERMS), _merged)[0]
    own = np.bitwise_xor.reduce(np.where(is_in, summaries, 0), 1)
    wide = _aligned_type(type_, len(x))
    terms = run(float_sums.aligned, wide, [own, weights], type_.bits, wide.bits)
    totals = call("bincount", x, terms, minlength)
    totals = totals if isinstance(totals, Secret) else totals.to_secret()
    sums = run(float_sums.rounded, type_, [summaries, bare(totals)], type_.bits, wide.bits)
    return mark(sums, *flags_of([totals]))


def _count(a: Value, axis: Axis) -> int:
    return math.prod(a.shape[i] for i in a._axes(axis))


@operation("mean", "to float")
def mean(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Integers are added up exactly first."""
    if not (count := _count(a, axis)):
        raise InputError("An empty array has no mean.")
    return as_float(a.sum(axis, keepdims=keepdims)) / count


@operation("var", "float")
def var(a: Secret, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    def of_rows(rows: Secret) -> Any:
        if len(rows) <= whole(ddof, "ddof", 0):
            raise InputError(f"A variance with ddof={ddof} needs more than {len(rows)} values.")
        gaps = (rows - rows.mean(0)).T
        return (gaps[:, None, :] @ gaps[:, :, None]).ravel() / (len(rows) - ddof)

    return a._reduce(of_rows, axis, keepdims)


@operation("std", "to float")
def std(a: Value, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    return np.sqrt(a.var(axis, ddof=ddof, keepdims=keepdims))


@operation("prod", "float")
def prod(a: Secret, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return a._reduce(lambda rows: fold(rows, operator.mul, 1), axis, keepdims)


operation("cumsum", "float")(lambda a, axis=None: scan(a, operator.add, axis))
operation("cumprod", "float")(lambda a, axis=None: scan(a, operator.mul, axis))
