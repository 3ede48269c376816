"""Shares made straight from the parties' private numbers, without circuits."""

import math
from collections.abc import Callable

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context
from mpc.values.interval import Interval
from mpc.values.plain import scaled, whole
from mpc.values.scale import Scale
from mpc.values.shares.conversions import bounds_of, ring_for, ring_of
from mpc.values.shares.ranges import (
    bit_length,
    check_own_addends,
    confined,
    invalid_if_long,
    may_wrap,
    private_bit_length,
)
from mpc.values.shares.room import (
    Factor,
    brought_back,
    multiply_without_wrapping,
    product_of,
    ring_for_product,
)
from mpc.values.types import Type, UInt, checked
from mpc.values.validity import any_invalid, bare, flags_of, mark
from transport.errors import InputError

MAX_PRODUCTS = 1 << 28
MAX_GROUPS = 1 << 20


def _exact_sum(context: Context, addend: Array, bits: int) -> Shares:
    """For the overflow check: shares in a ring so wide that addends of `bits` bits cannot wrap."""
    bounds = Interval.of_bits(bits + 2)
    return Shares(context, addend[..., None], ring_for(bounds), Scale(), bounds, 0)


def from_addends(
    context: Context, addend: object, modulus: int, scale: int, bits: int | None
) -> Shares:
    ring, scale = ring_of(modulus), whole(scale, "scale", 1)
    raw = scaled(addend, scale, scale > 1, "The addend", "Give a `scale`.")
    if not Interval(ring.lowest, ring.modulus - 1).holds_all(raw):
        raise InputError("An addend times `scale` does not fit the modulus. Use a larger one.")
    made = context.begin_source("shares", raw.shape, ring.modulus, scale)
    data, bounds = np.array(ring.reduce(raw[..., None])), Interval(ring.lowest, ring.highest)
    shares = Shares(context, data, ring, Scale.of_input(scale), bounds, made)
    if context.checks_overflow:
        # Addends of the dtype that `.local` has are shares already, and are meant to wrap.
        is_share = np.array(getattr(addend, "dtype", None) == ring.dtype, int)
        overflow.checked_by(
            "shares",
            shares,
            lambda got, exact, sharers: (got != exact) & (sharers.item() == 0),
            shares,
            _exact_sum(context, raw, ring.bits),
            _exact_sum(context, is_share, 1),
        )
    if scale > 1 and context.is_checked:
        check_own_addends("shares", raw, bounds)
    shares = shares if bits is None else shares.narrow(bits)
    shares._has_own_addends = scale > 1
    return shares


def inner_products(
    context: Context,
    rows: object,
    types: Type | tuple[Type, Type],
    modulus: int,
    is_first: bool,
    swap_shapes: Callable[[Shape], Shape],
) -> Shares:
    is_pair = isinstance(types, tuple) and len(types) == 2
    first, second = map(checked, types if is_pair else (types, types))  # type: ignore[arg-type]
    wanted, mine = ring_of(modulus), (first if is_first else second).encode(rows, "The matrix")
    made = context.begin_source(f"inner products of {first} and {second}", wanted.modulus)
    theirs = swap_shapes(mine.shape)
    a, b = (mine.shape, theirs) if is_first else (theirs, mine.shape)
    if len(a) != 2 or len(b) != 2 or a[1] != b[1] or a[0] * b[0] > MAX_PRODUCTS:
        raise InputError(
            f"Inner products need two matrices with rows of one length, and at most "
            f"{MAX_PRODUCTS:,} pairs of rows. The shapes are {a} and {b}."
        )
    x, y = Factor.of_type(first), Factor.of_type(second)
    ring, known = ring_for_product(wanted, x, y, a[1]), product_of(x, y, a[1])
    if is_first:
        local = context.backend.receive_products(ring, mine, first.bits, b[0])
    else:
        columns = np.broadcast_to(np.ascontiguousarray(ring.reduce(mine).T), (*a, b[0]))
        local = context.backend.send_products(ring, columns, first.bits, first.signed)
    products = Shares(context, local[..., None], ring, known.scale, known.bounds, made)
    if ring is not wanted:
        return brought_back(products, wanted)
    if context.checks_overflow:
        own = (mine, np.zeros(b, int)) if is_first else (np.zeros(a, int), mine)
        matrices = (_exact_sum(context, each, max(first.bits, second.bits)) for each in own)
        overflow.checked("inner_products", products, lambda u, v: u[0] @ v[0].T, *matrices)
    if may_wrap(context, ring, known.bounds, products.scale):
        # No inner product exceeds the product of its rows' lengths.
        longest = math.isqrt(int((mine.astype(object) ** 2).sum(1).max(initial=0))) + 1
        ours = (longest, None) if is_first else (None, longest)
        first_bits, second_bits = (private_bit_length(context, each) for each in ours)
        return invalid_if_long("inner_products", products, first_bits, second_bits, 1)
    return products


def private_product(
    context: Context, matrix: Array | None, shape: Shape, type_: Type, right: object, source: int
) -> Shares:
    """`matrix` @ `right`, for one party's raw integers. The other party passes None.

    The owner multiplies its own shares itself. One OT for each bit of the matrix carries a row of
    the other's (Gilboa).
    """
    if not isinstance(right, Shares):
        right = _as_shares(context, right)
    context.admit(right._context)
    if not shape or right.ndim not in (1, 2) or shape[-1] != len(right):
        raise InputError(
            f"s.matmul takes a matrix, and a vector or matrix with a row for each of its columns. "
            f"The shapes are {shape} and {right.shape}."
        )
    rows, terms, columns = math.prod(shape[:-1]), shape[-1], math.prod(right.shape[1:])
    entries = np.zeros((0, 0), int) if matrix is None else matrix.reshape(rows, terms)

    def multiply(factor: Factor, y: Shares) -> Shares:
        ring, known = y._ring, product_of(factor, y, terms)
        made = context.begin("matmul", source, shape, y._fingerprint)
        own = y._data[..., 0]
        if matrix is None:
            offered = np.broadcast_to(own, (rows, terms, columns))
            local = context.backend.send_products(ring, offered, type_.bits, type_.signed)
        else:
            local = context.backend.receive_products(ring, entries, type_.bits, columns)
            local = local + ring.reduce(entries) @ own
        product = y._new(local[..., None], known.bounds, made, scale=known.scale)
        if context.checks_overflow:
            addend = np.zeros((rows, terms), int) if matrix is None else entries
            left = _exact_sum(context, addend, type_.bits)
            overflow.checked("matmul", product, lambda u, v: u[0] @ v[0], left, y)
        if may_wrap(context, ring, known.bounds, product.scale):
            most = int(abs(entries.astype(object)).sum(1).max(initial=0))
            length = private_bit_length(context, None if matrix is None else most)
            return invalid_if_long("matmul", product, length, bit_length(y).max(0), 1)
        return product

    factor = Factor(Scale.of_input(1 << type_.fraction), bounds_of(type_))
    right_matrix = right.reshape(terms, columns)
    with overflow.unless_invalid(flags_of([right])):
        product = multiply_without_wrapping(multiply, factor, bare(right_matrix), terms)
    product = mark(product, any_invalid(right_matrix, 0))
    return product.reshape((*shape[:-1], *right.shape[1:]))


def private_bincount(
    context: Context,
    keys: object,
    is_owner: bool,
    weights: object,
    length: int,
    step: str,
    kept: list[Array] | None = None,
) -> Shares:
    """The sum of the rows of `weights` with each of one party's keys."""
    y = weights if isinstance(weights, Shares) else _as_shares(context, weights)
    context.admit(y._context)
    y = confined("bincount", y, Interval(0, len(y))) if y.ndim else y
    if y._invalid is not None:
        with overflow.unless_invalid([y._invalid]):
            sums = private_bincount(context, keys, is_owner, bare(y), length, step, kept)
        counts = private_bincount(context, keys, is_owner, np.isnan(y), length, step, kept)
        return mark(sums, counts != 0)
    length, columns = whole(length, "length", 1, MAX_GROUPS), math.prod(y.shape[1:])
    if not y.ndim or length * columns > MAX_PRODUCTS:
        raise InputError(
            f"s.bincount takes a weight or a row of weights for each key, and gives at most "
            f"{MAX_PRODUCTS:,} sums. The weights have the shape {y.shape}."
        )
    own = UInt(63).encode(keys, "The key").astype(np.intp) if is_owner else np.zeros(len(y), int)
    if own.shape != (len(y),) or (own >= length).any():
        raise InputError(f"s.bincount needs {len(y):,} keys, as many as weights, below {length:,}.")
    made = context.begin_source(step, length, y._fingerprint)
    rows = y._data.reshape(len(y), columns)
    local = context.backend.sums_by_private_key(
        y._ring, own if is_owner else None, rows, length, kept
    )
    bounds = y._bounds * Interval(0, len(y))
    sums = y._new(local.reshape(length, *y._data.shape[1:]), bounds, made)
    if not context.checks_overflow:
        return sums

    def exact(chosen: Array, terms: Array) -> Array:
        totals = np.zeros(sums.shape, object)
        np.add.at(totals, chosen[0].astype(int), terms[0])
        return totals

    return overflow.checked("bincount", sums, exact, _exact_sum(context, own, 32), y)


def _as_shares(context: Context, value: object) -> Shares:
    """A secret array or public numbers."""
    if isinstance(value, Secret):
        return value.to_shares()
    zero = Shares(context, np.zeros(1, int), ring_of(2**64), Scale(), Interval(0, 0), 0)
    return zero + value
