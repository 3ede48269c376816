"""Products and matrix products of shares, with shares, secret arrays and public numbers."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from mpc.primitives.blocks import Array
from mpc.values import joint
from mpc.values.arrays import Shaped
from mpc.values.context import broadcast
from mpc.values.secret import Secret
from mpc.values.span import Span
from mpc.values.types import scaled
from transport.errors import InputError

if TYPE_CHECKING:
    from mpc.values.shares import Shares


def _factor(value: object) -> Array:
    return scaled(value, 1, False, "A public factor", "Write a fraction, as in x * 3 / 10.")


def multiply(x: "Shares", other: object) -> "Shares":
    ring = x._ring
    if isinstance(other, Secret):
        product = x._times(other)
        if not x._context.checks_overflow:
            return product
        with x._context.engine.line.uncounted():
            y = other.to_shares(x.modulus)
        return product._check("*", np.multiply, x, y)
    if not isinstance(other, Shaped):
        raw = _factor(other)
        broadcast(x.shape, raw.shape)
        factor = ring.reduce(raw[..., None])
        product = x._new(x._data * factor, x._span * Span.of_values(raw), "*", factor)
        return product._check("*", lambda values: values * raw.astype(object), x)
    y = x._shared(other, 1)
    shape = broadcast(x.shape, y.shape)
    a, b = (np.broadcast_to(each._data, (*shape, 1)).reshape(-1, 1) for each in (x, y))
    origin = x._context.begin("*", x._origin, y._origin)
    data = a * b + joint.cross_terms(x._context.engine, ring, a, b[..., None])
    product = x._new(
        data.reshape(*shape, 1), x._span * y._span, origin, scale=x._scale_times(y.scale)
    )
    return product._check("*", np.multiply, x, y)


def matrix_product(left: Any, right: Any) -> "Shares":
    """NumPy's matmul, where one side is shares."""
    is_left = isinstance(left, Shaped) and not isinstance(left, Secret)
    shares: Shares = left if is_left else right
    x, y = (
        shares._shared(each, 1) if isinstance(each, Shaped) else _factor(each)
        for each in (left, right)
    )
    if not (x.ndim and y.ndim) or x.shape[-1] != y.shape[-min(2, y.ndim)]:
        raise InputError(f"The shapes {x.shape} and {y.shape} do not fit a matrix product.")
    product = _of_matrices(shares, x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y)
    return product[..., 0 if x.ndim == 1 else slice(None), 0 if y.ndim == 1 else slice(None)]


def _of_matrices(shares: "Shares", x: "Shares | Array", y: "Shares | Array") -> "Shares":
    ring, context = shares._ring, shares._context
    stack, (height, terms), width = broadcast(x.shape[:-2], y.shape[:-2]), x.shape[-2:], y.shape[-1]
    a, b = (ring.reduce(e) if isinstance(e, np.ndarray) else e._data[..., 0] for e in (x, y))
    shared = [each for each in (x, y) if not isinstance(each, np.ndarray)]
    spans = [Span.of_values(e) if isinstance(e, np.ndarray) else e._span for e in (x, y)]
    details = [ring.reduce(e) if isinstance(e, np.ndarray) else e._origin for e in (x, y)]
    origin = context.begin("@", *details)
    data = a @ b
    if len(shared) == 2:
        sums = math.prod(stack) * height
        a = np.broadcast_to(a, (*stack, height, terms)).reshape(sums, terms)
        b = np.broadcast_to(b[..., None, :, :], (*stack, height, terms, width))
        crossed = joint.cross_terms(context.engine, ring, a, b.reshape(sums, terms, width))
        data = data + crossed.reshape(data.shape)
    span = spans[0] * spans[1] * Span(terms, terms)
    scale = shared[0]._scale_times(shared[1].scale if len(shared) == 2 else 1)
    product = shares._new(data[..., None], span, origin, scale=scale)

    def exact(*values: Array) -> Any:
        given = iter(values)
        first, second = (
            e.astype(object) if isinstance(e, np.ndarray) else next(given)[0] for e in (x, y)
        )
        return first @ second

    return product._check("@", exact, *shared)
