"""Shares made straight from the parties' plain numbers, without garbling."""

from collections.abc import Callable

import numpy as np

from mpc.ot import products
from mpc.primitives.blocks import Shape
from mpc.values.context import Context
from mpc.values.shares import Shares, ring_of
from mpc.values.span import Span
from mpc.values.types import Type, checked, scaled, whole
from transport.errors import InputError

MAX_PRODUCTS = 1 << 28


def from_addends(
    context: Context, addend: object, modulus: int, scale: int, bits: int | None
) -> Shares:
    ring, scale = ring_of(modulus), whole(scale, "scale", 1)
    raw = scaled(addend, scale, scale > 1, "The addend", "Give a `scale`.")
    if not Span(ring.lowest, ring.modulus - 1).holds_all(raw):
        raise InputError("An addend times `scale` does not fit the modulus. Use a larger one.")
    origin = context.begin_source("shares", raw.shape, ring.modulus, scale)
    data = np.array(ring.reduce(raw[..., None]))
    shares = Shares(context, data, ring, scale, Span(ring.lowest, ring.highest), origin)
    return shares if bits is None else shares.narrow(bits)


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
    ring, mine = ring_of(modulus), (first if is_first else second).encode(rows, "The matrix")
    origin = context.begin_source(f"inner products of {first} and {second}", ring.modulus)
    theirs = swap_shapes(mine.shape)
    a, b = (mine.shape, theirs) if is_first else (theirs, mine.shape)
    if len(a) != 2 or len(b) != 2 or a[1] != b[1] or a[0] * b[0] > MAX_PRODUCTS:
        raise InputError(
            f"Inner products need two matrices with rows of one length, and at most "
            f"{MAX_PRODUCTS:,} pairs of rows. The shapes are {a} and {b}."
        )
    engine = context.engine
    if is_first:
        local = products.receive(engine.receiver, ring, mine, first.bits, b[0])
    else:
        columns = np.broadcast_to(np.ascontiguousarray(ring.reduce(mine).T), (*a, b[0]))
        local = products.send(engine.sender, ring, columns, first.bits, first.signed)
    span = Span(first.lowest, first.highest) * Span(second.lowest, second.highest)
    span *= Span(a[1], a[1])
    scale = 1 << first.fraction + second.fraction
    return Shares(context, local[..., None], ring, scale, span, origin)
