"""Adding up the rows of a secret matrix, in a number of steps that grows with their logarithm."""

import math
import operator
from typing import Any

from mpc.primitives.blocks import tiles
from mpc.values.arrays import Secret
from mpc.values.context import broadcast
from mpc.values.functions.folding import fold, scan
from mpc.values.layout import Axis, as_matrices
from mpc.values.plain import plain
from mpc.values.secret import gates
from mpc.values.secret.arithmetic import check_rounding, run
from mpc.values.secret.exact import resized, total_type
from mpc.values.secret.wiring import PUBLIC, common_type, public, shifted
from mpc.values.table import operation
from mpc.values.types import Bit, Fixed, Int, UInt
from transport.errors import InputError

_WIRES_AT_ONCE = 1 << 21


def _add_widening(a: Secret, b: Secret) -> Secret:
    return run(gates.WIDENING_ADD, resized(a.type, a.type.bits + 1), a, b)


def _total(x: Secret) -> Secret:
    return fold(x, _add_widening).astype(total_type(x.type, len(x)))


@operation("bitwise_count", "secret")
def bitwise_count(x: Secret) -> Secret:
    """The bits that are set in each absolute value, as in NumPy."""
    if not x.type.is_integer:
        raise InputError(f"np.bitwise_count works on integers, and this is {x.type}.")
    sign = shifted(x, 1 - x.type.bits, Bit) if x.type.signed else public(0, Bit)
    return run(gates.BIT_COUNT, UInt(max(8, x.type.bits.bit_length())), x, sign)


def _mean(x: Secret) -> Secret:
    if not len(x):
        raise InputError("An empty array has no mean.")
    result, exact = x.type, _total(x)
    raw = exact.astype(Fixed(exact.type.bits + result.fraction + 2, result.fraction))
    quotient: Secret = raw.view(Int(raw.type.bits)) // len(x)
    return quotient.astype(Int(result.bits)).view(result)


@operation("sum", "secret")
def total(x: Secret, axis: Axis = None, *, keepdims: bool = False) -> Secret:
    return x._reduce(_total, axis, keepdims)


@operation("mean", "secret")
def mean(x: Secret, axis: Axis = None, *, keepdims: bool = False) -> Secret:
    return x._reduce(_mean, axis, keepdims)


@operation("cumsum", "secret")
def cumsum(x: Secret, axis: int | None = None) -> Secret:
    x = x if x.ndim else x.ravel()
    count = math.prod(x.shape[i] for i in x._axes(axis))
    return scan(x.astype(total_type(x.type, count)), operator.add, axis)


def matrix_product(left: Any, right: Any, is_exact: bool) -> Secret:
    """The `sum` of the products. In fixed point it is rounded once. Unless it `is_exact`, it has
    no more room or precision for a product than the operands' type has."""
    t = common_type([left, right])
    x, y = (e.astype(t) if isinstance(e, Secret) else plain(e, PUBLIC) for e in (left, right))
    for each in (x, y):
        if not isinstance(each, Secret):
            check_rounding(each, t.encode(each, PUBLIC), t, "factor", in_sum=True)
    x, y, index = as_matrices(x, y)
    a, b, terms = x[..., None], y[..., None, :, :], x.shape[-1]
    each_type = Fixed(2 * t.bits, 2 * t.fraction) if t.fraction else t
    if is_exact and t != Bit:
        each_type = each_type if t.fraction else resized(t, 2 * t.bits)
    wires = math.prod(broadcast(a.shape, b.shape)) * each_type.bits
    result = None
    for tile in tiles(terms, _WIRES_AT_ONCE * terms // max(1, wires)) or [slice(0)]:
        factors = a[..., tile, :], b[..., tile, :]
        operands = (e if isinstance(e, Secret) else public(e, t) for e in factors)
        products = run(
            gates.MULTIPLY if each_type == t else gates.EXACT_MULTIPLY, each_type, *operands
        )
        part = products.sum(axis=-2).astype(total_type(each_type, terms))
        result = part if result is None else result + part
    assert result is not None
    kept = each_type if is_exact else t
    if (dropped := kept.fraction - max(t.fraction, 16)) > 0:
        kept = Fixed(kept.bits - dropped, kept.fraction - dropped)
    return result.astype(total_type(kept, terms))[index]


operation("matmul", "secret")(lambda x1, x2: matrix_product(x1, x2, False))
