"""Adding up the rows of a secret matrix, in a number of steps that grows with their logarithm."""

import math
import operator
from typing import Any

from mpc.primitives.blocks import tiles
from mpc.values.arrays import Secret
from mpc.values.context import broadcast
from mpc.values.functions.folding import fold, scan
from mpc.values.interval import Interval
from mpc.values.layout import Axis, as_matrices
from mpc.values.plain import plain, scaled
from mpc.values.secret import factors, gates
from mpc.values.secret.arithmetic import run
from mpc.values.secret.exact import integers, resized, total_type
from mpc.values.secret.wiring import PUBLIC, common_type, public, shifted
from mpc.values.table import operation
from mpc.values.types import Bit, Fixed, Int, Type, UInt
from mpc.values.validity import any_invalid, bare, mark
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
    with x._context.unchecked():
        totals = scan(x.astype(total_type(x.type, count)), operator.add, axis)
    totals._narrower = x._bounds * Interval(0, max(1, count))
    return totals


def matrix_product(left: Any, right: Any, is_exact: bool) -> Secret:
    """The `sum` of the products. In fixed point it is rounded once. Unless it `is_exact`, it has
    no more room or precision for a product than the operands' type has."""
    t = common_type([left, right])
    x, y = (e.astype(t) if isinstance(e, Secret) else plain(e, PUBLIC) for e in (left, right))
    x, y, index = as_matrices(x, y)
    each_type = Fixed(2 * t.bits, 2 * t.fraction) if isinstance(t, Fixed) else t
    if is_exact and t != Bit and not isinstance(t, Fixed):
        each_type = resized(t, 2 * t.bits)
    kept = each_type if is_exact else t
    if (dropped := kept.fraction - max(t.fraction, 16)) > 0:
        kept = Fixed(kept.bits - dropped, kept.fraction - dropped)
    result = total_type(kept, x.shape[-1])
    if isinstance(x, Secret) and isinstance(y, Secret):
        return _by_gates(x, y, each_type).astype(result)[index]
    return _by_shares(x, y, result)[index]


def _by_gates(x: Secret, y: Secret, each_type: Type) -> Secret:
    a, b, terms = x[..., None], y[..., None, :, :], x.shape[-1]
    wires = math.prod(broadcast(a.shape, b.shape)) * each_type.bits
    multiply = gates.MULTIPLY if each_type == x.type else gates.EXACT_MULTIPLY
    result = None
    with x._context.unchecked():
        for tile in tiles(terms, _WIRES_AT_ONCE * terms // max(1, wires)) or [slice(0)]:
            products = run(multiply, each_type, bare(a)[..., tile, :], bare(b)[..., tile, :])
            part = products.sum(axis=-2).astype(total_type(each_type, terms))
            result = part if result is None else result + part
    assert result is not None
    result._with_bounds(x._bounds * y._bounds * Interval(terms, terms))
    return mark(result, any_invalid(x, -1, keepdims=True), any_invalid(y, -2, keepdims=True))


def _by_shares(x: Any, y: Any, result: Type) -> Secret:
    """With a public matrix, the products are free on shares, and only the conversions cost."""
    secret, matrix = (x, y) if isinstance(x, Secret) else (y, x)
    t, terms = secret.type, x.shape[-1]
    is_rounded = isinstance(t, Fixed) and not factors.holds(t, matrix)
    # Then rounding the entries changes a sum by at most an eighth of the result's last place.
    finer = secret._bounds.bits + terms.bit_length() + result.fraction - t.fraction + 1
    shift = max(finer, t.fraction) if is_rounded else t.fraction
    raw = scaled(matrix, 1 << shift, True, PUBLIC, "") if is_rounded else t.encode(matrix, PUBLIC)
    half = is_rounded << max(0, shift + t.fraction - result.fraction - 1)
    bounds = secret._bounds * Interval.of_values(raw) * Interval(terms, terms) + Interval(
        half, half
    )
    bits = max(bounds.bits, shift + t.fraction, secret._bounds.bits, Interval.of_values(raw).bits)
    shares = integers(secret)[0].to_shares(1 << max(bits, t.bits + 1))
    exact = (shares @ raw if secret is x else raw @ shares) + half
    total = exact.narrow(bits).to_secret(Int(bits))._with_bounds(bounds)
    if isinstance(t, Fixed):
        total = total.view(Fixed(bits, shift + t.fraction))
    converted: Secret = total.astype(result)
    return converted


operation("matmul", "secret")(lambda x1, x2: matrix_product(x1, x2, False))
