"""Products and matrix products of shares, with shares, secret arrays and public numbers."""

import dataclasses
import math
import numbers
import operator
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import broadcast
from mpc.values.interval import Interval
from mpc.values.layout import as_matrices
from mpc.values.plain import plain, scaled
from mpc.values.secret.arithmetic import truth
from mpc.values.shares.arithmetic import (
    aligned,
    constant,
    difference,
    leader,
    linear,
    shared,
    times_integers,
)
from mpc.values.shares.fractions import Fractions, magnitude
from mpc.values.shares.ranges import bit_length, confined, invalid_if_long, may_wrap
from mpc.values.shares.room import Factor, is_crowded, multiply_without_wrapping, product_of
from mpc.values.shares.rounding import quotient
from mpc.values.table import call, operation
from mpc.values.types import Bit
from mpc.values.validity import any_invalid, bare, chosen_flags, elementwise, flags_of, mark

_FACTOR = "A public factor"
_FLOAT_BITS = 60
"""More than a float has, and few enough for a comparison in a ring within 2^64."""


@operation("multiply", "shares")
@elementwise
def multiply(a: object, b: object) -> Shares:
    x = leader([a, b])
    other = b if a is x else a
    if isinstance(other, Secret):
        x._context.admit(other._context)
        return multiply_without_wrapping(_times_secret, x, other)
    if isinstance(other, Shares):
        return multiply_without_wrapping(_times_shares, x, shared(x, other))
    return _times_public(x, plain(other, _FACTOR))


def _times_public(x: Shares, factors: Array) -> Shares:
    """Free and exact for simple fractions that have room. Else it is rounded once, to one unit."""
    simple = Fractions.simple(factors)
    if simple and (simple.scale.resolution == 1 or not is_crowded(x._ring, x, simple)):
        return times_integers(x, simple.numerators, product_of(x, simple).scale)
    scale = x._scale * magnitude(factors)
    scale = scale.moved_to(scale.for_factor(x._ring))
    guard = 1 << (min(x.bits, _FLOAT_BITS) if x._ring.is_native else x.bits)
    up = (
        scaled(factors, 2 * scale.total * guard, True, _FACTOR, "").astype(object) // x.scale + 1
    ) >> 1
    return quotient("*", x, up, guard, scale, offset=guard // 2)


def _times_shares(x: Shares, y: Shares) -> Shares:
    ring, backend = x._ring, x._context.backend
    shape, known = broadcast(x.shape, y.shape), product_of(x, y)
    a, b = (np.broadcast_to(each._data, (*shape, 1)).reshape(-1, 1) for each in (x, y))
    made = x._context.begin("*", x._fingerprint, y._fingerprint, x is y)
    if x is not y:
        crossed = backend.multiply(ring, a, b[..., None])
    elif backend.is_first:  # a square's two cross terms are the same
        crossed = backend.send_products(ring, (a + a)[..., None], ring.bits)
    else:
        crossed = backend.receive_products(ring, a, ring.bits, 1)
    product = x._new((a * b + crossed).reshape(*shape, 1), known.bounds, made, scale=known.scale)
    return _checked_product(product, x, y)


def _checked_product(product: Shares, x: Shares, y: Secret | Shares) -> Shares:
    overflow.checked("*", product, operator.mul, x, y)
    is_open = may_wrap(x._context, x._ring, product_of(x, y).bounds, product.scale)
    if not is_open or Factor.of(x).is_sign or Factor.of(y).is_sign:
        return product
    length = bit_length(x)
    return invalid_if_long("*", product, length, length if y is x else bit_length(y), 1)


@operation("power", "shares")
@elementwise
def power(x: Any, exponent: Any) -> Shares:
    if not isinstance(exponent, numbers.Real) or exponent % 1 != 0:
        floats: Shares = call("float_power", x, exponent)
        return floats
    count = int(exponent)  # type: ignore[call-overload]
    if count == 0:
        return constant(x, np.ones(x.shape, int), 1)
    result = x
    for digit in f"{abs(count):b}"[1:]:
        result = multiply(result, result)
        result = multiply(result, x) if digit == "1" else result
    raised: Shares = result if count > 0 else 1 / result
    return raised


def _times_secret(x: Shares, factor: Secret) -> Shares:
    return _checked_product(_multiplexed(x, factor), x, factor)


def _multiplexed(x: Shares, factor: Secret) -> Shares:
    """The product with a secret array, in one OT each way for each of its bits."""
    shape, known = broadcast(x.shape, factor.shape), product_of(x, factor)
    made = x._context.begin("*", x._fingerprint, factor._fingerprint)
    backend = x._context.backend
    local = backend.multiply_wires(x._ring, factor._data, factor.type.signed, x._data, shape)
    return x._new(local.reshape(*shape, 1), known.bounds, made, scale=known.scale)


def select(condition: Secret, a: object, b: object) -> Shares:
    """`mpc.where` with shares among the options: b + condition·(a − b)."""
    x, y = aligned([a, b])
    x._context.admit(condition._context)
    bit = truth(condition)
    moved = _multiplexed(difference(bare(x), bare(y)), bare(bit))
    chosen = moved._new(moved._data + y._data, x._bounds | y._bounds, scale=x._scale | y._scale)
    return mark(chosen, *chosen_flags(bit, x, y))


@operation("absolute", "shares")
@elementwise
def absolute(x: Shares) -> Shares:
    return select(x < 0, -x, x)


@operation("matmul", "shares")
def matrix_product(left: Any, right: Any) -> Shares:
    """NumPy's matmul, where at least one side is shares."""
    like = leader([left, right])
    is_selection = isinstance(left, Secret) and left.type == Bit and like.ndim <= 2
    if is_selection and like.ndim:
        right = like = confined("@", like, Interval(0, len(like)))
    if is_selection and not flags_of([left, like]):
        return _of_bits(left, like)
    x, y, index = as_matrices(
        *(
            shared(like, each) if isinstance(each, Value) else plain(each, _FACTOR)
            for each in (left, right)
        )
    )
    factors = [each if isinstance(each, Shares) else _entries(like, each) for each in (x, y)]
    with overflow.unless_invalid(flags_of([x, y])):
        product = multiply_without_wrapping(
            _of_matrices, bare(factors[0]), bare(factors[1]), x.shape[-1]
        )
    rows, columns = any_invalid(x, -1, keepdims=True), any_invalid(y, -2, keepdims=True)
    return mark(product, rows, columns)[index]


def _of_bits(bits: Secret, right: Shares) -> Shares:
    """Sums of the rows that the bits pick, in one OT each way for each bit."""
    right._context.admit(bits._context)
    x, y, index = as_matrices(bits, right)
    ring, known = y._ring, product_of(x, y, len(y))
    made = y._context.begin("@", x._fingerprint, y._fingerprint)
    wires = x._data.reshape(math.prod(x.shape[:-1]), len(y), 1)
    local = y._context.backend.multiply_bits(ring, wires, y._data[..., 0])
    product = y._new(local.reshape(*x.shape[:-1], y.shape[1], 1), known.bounds, made)
    overflow.checked("@", product, lambda first, second: first[0] @ second[0], x, y)
    result: Shares = product[index]
    return result


def _entries(like: Shares, matrix: Array) -> Fractions:
    """A public matrix exactly if it is simple, and else rounded as shares would be."""
    if simple := Fractions.simple(matrix):
        return simple
    scale = dataclasses.replace(magnitude(matrix), precision=like._scale.precision)
    return Fractions.nearest(matrix, scale.for_factor(like._ring))


def _of_matrices(first: Shares | Fractions, second: Shares | Fractions) -> Shares:
    like = leader([first, second])
    ring, context = like._ring, like._context
    x, y = (each if isinstance(each, Shares) else each.numerators for each in (first, second))
    stack, (height, terms), width = broadcast(x.shape[:-2], y.shape[:-2]), x.shape[-2:], y.shape[-1]
    a, b = (e._data[..., 0] if isinstance(e, Shares) else ring.reduce(e) for e in (x, y))
    known = product_of(first, second, terms)
    details = (e._fingerprint if isinstance(e, Shares) else ring.reduce(e) for e in (x, y))
    made = context.begin("@", known.scale.total, *details)
    data = a @ b
    if isinstance(x, Shares) and isinstance(y, Shares):
        sums = math.prod(stack) * height
        a = np.broadcast_to(a, (*stack, height, terms)).reshape(sums, terms)
        b = np.broadcast_to(b[..., None, :, :], (*stack, height, terms, width))
        crossed = context.backend.multiply(ring, a, b.reshape(sums, terms, width))
        data = data + crossed.reshape(data.shape)
    product = like._new(data[..., None], known.bounds, made, scale=known.scale)
    overflow.checked("@", product, lambda first, second: first[0] @ second[0], x, y)
    if not may_wrap(context, ring, known.bounds, product.scale):
        return product
    if isinstance(x, Shares) and isinstance(y, Shares):
        rows, columns = bit_length(x).max(-1, keepdims=True), bit_length(y).max(-2, keepdims=True)
        return invalid_if_long("@", product, rows, columns, terms)
    matrix, public_axis, axis = (y, -2, -1) if like is x else (x, -1, -2)
    most = int(abs(np.asarray(matrix, object)).sum(public_axis).max(initial=0))
    like = confined("@", like, Interval(-most, most), scale=product.scale)
    product = product._new(product._data, like._bounds * Interval(-most, most), "confined")
    return mark(linear(product, bare(like)), any_invalid(like, axis, keepdims=True))
