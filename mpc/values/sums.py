"""Adding up the rows of a secret matrix, in a number of steps that grows with their logarithm."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mpc.primitives.blocks import tiles
from mpc.values import operations as ops
from mpc.values.context import broadcast
from mpc.values.types import Bit, Fixed, Int, Type, UInt
from transport.errors import InputError

if TYPE_CHECKING:
    from mpc.values.secret import Secret

_LABELS_AT_ONCE = 1 << 21


def _resized(t: Type, bits: int) -> Type:
    if isinstance(t, Fixed):
        return Fixed(bits, t.fraction)
    return Int(bits) if t.signed else UInt(bits)


def total_type(t: Type, count: int) -> Type:
    """Holds any sum of `count` values. As in NumPy, a count of bits is signed."""
    bits = t.bits + max(0, count - 1).bit_length()
    if t == Bit:
        return Int(max(32, bits + 1))
    return _resized(t, bits if isinstance(t, Fixed) else max(32, bits))


def fold(x: "Secret", combine: "Callable[[Secret, Secret], Secret]") -> "Secret":
    """Combine the rows in pairs. No rows give zeros."""
    if not len(x):
        [x] = x._alike([np.zeros((1, x.shape[1]), int)])
    while len(x) > 1:
        half = len(x) // 2
        combined = combine(x[:half], x[half : 2 * half])
        x = combined._join([x[-1:].astype(combined.type)]) if len(x) % 2 else combined
    return x


def _add_widening(a: "Secret", b: "Secret") -> "Secret":
    return a._run(ops.WIDENING_ADD, _resized(a.type, a.type.bits + 1), a, b)


def total(x: "Secret") -> "Secret":
    return fold(x, _add_widening).astype(total_type(x.type, len(x)))


def mean(x: "Secret") -> "Secret":
    if not len(x):
        raise InputError("An empty array has no mean.")
    t, exact = x.type, total(x)
    result = t if isinstance(t, Fixed) else Fixed(t.bits + (not t.signed) + 16, 16)
    raw = exact.astype(Fixed(exact.type.bits + result.fraction + 2, result.fraction))
    return (raw.view(Int(raw.type.bits)) // len(x)).astype(Int(result.bits)).view(result)


def running_totals(x: "Secret") -> "Secret":
    """Brent and Kung's scan: the totals at odd places come from the sums of pairs."""
    if len(x) < 2:
        return x
    odd = running_totals(x[0 : len(x) - 1 : 2] + x[1::2])
    even = x[:1]._join([odd[: (len(x) - 1) // 2] + x[2::2]])
    places = np.arange(len(x))
    return even._join([odd])[places // 2 + places % 2 * len(even)]


def matrix_product(x: "Secret | np.ndarray", y: "Secret | np.ndarray", bits: int) -> "Secret":
    """NumPy's matmul, as the products' `sum`. A few terms at a time bound the memory."""
    if not (x.ndim and y.ndim) or x.shape[-1] != y.shape[-min(2, y.ndim)]:
        raise InputError(f"The shapes {x.shape} and {y.shape} do not fit a matrix product.")
    a = (x[None] if x.ndim == 1 else x)[..., None]
    b = (y[:, None] if y.ndim == 1 else y)[..., None, :, :]
    terms, size = x.shape[-1], int(np.prod(broadcast(a.shape, b.shape)))
    result = None
    for tile in tiles(terms, _LABELS_AT_ONCE * terms // max(1, size * bits)) or [slice(0)]:
        products = a[..., tile, :] * b[..., tile, :]
        part = products.sum(axis=-2).astype(total_type(products.type, terms))
        result = part if result is None else result + part
    assert result is not None
    product: Secret = result[
        ..., 0 if x.ndim == 1 else slice(None), 0 if y.ndim == 1 else slice(None)
    ]
    return product
