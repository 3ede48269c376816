"""Rows in an order that one party knows, or neither."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mpc.backends.backend import Rows
from mpc.primitives.blocks import Shape
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.context import Context, fingerprint
from mpc.values.plain import position
from mpc.values.validity import bare, flags_of, mark
from transport.errors import InputError
from transport.values import refuse_masked


def shuffle(*arrays: Any) -> Any:
    """The arrays in one uniform order along axis 0, which neither party learns. One array gives
    one, and several a tuple."""
    context = of_one_length(arrays, "mpc.shuffle")
    made = context.begin_source("shuffle", *(each._fingerprint for each in arrays))
    results = move_rows(arrays, context.backend.shuffle, made)
    return tuple(results) if len(results) > 1 else results[0]


def permute(
    arrays: Sequence[Any], order: Array | None, shape: Shape, distinct: bool, made: int
) -> list[Any]:
    """Each array[order], for an order of `shape` that has passed `row_numbers`, or the peer's."""
    backend, flat = arrays[0]._context.backend, None if order is None else order.reshape(-1)
    results = move_rows(
        arrays, lambda tables: backend.permute(tables, flat, math.prod(shape), distinct), made
    )
    return [each.reshape(*shape, *each.shape[1:]) if shape else each[0] for each in results]


def row_numbers(order: object, count: int, distinct: bool) -> Array:
    """A private order, checked, with negative numbers counted from the end."""
    refuse_masked(order, "The order")
    try:
        rows = None if isinstance(order, Value) else np.asarray(order)
    except ValueError:
        rows = None
    if rows is None or (rows.dtype.kind not in "iu" and rows.size):
        raise InputError(
            "The order is its owner's plain array of row numbers. For a mask, use "
            "np.flatnonzero(mask), whose length becomes public; for a secret order, x[order]."
        )
    if (is_outside := (rows < -count) | (rows >= count)).any():
        raise InputError(f"The order{position(is_outside)} is outside the {count:,} rows.")
    rows = np.asarray(rows.astype(np.int64) % max(1, count))
    if distinct and rows.size and np.bincount(rows.reshape(-1)).max() > 1:
        raise InputError("The order repeats a row, which distinct=True rules out.")
    return rows


def several(values: Any) -> list[Any]:
    return list(values) if isinstance(values, tuple | list) else [values]


def hidden(arrays: Sequence[Any], name: str) -> Context:
    """The one context of arrays, which must all be secret arrays or shares."""
    if not arrays or not all(isinstance(each, Value) for each in arrays):
        raise InputError(
            f"{name} needs a secret array or shares. For plain values, use NumPy, or s.constant "
            "if they are to move with secret ones."
        )
    context: Context = arrays[0]._context
    context.allow_rearranging()
    for each in arrays:
        context.admit(each._context)
    return context


def of_one_length(arrays: Sequence[Any], name: str) -> Context:
    """`hidden`, for arrays whose rows belong together."""
    context = hidden(arrays, name)
    if {each.shape[:1] for each in arrays} != {arrays[0].shape[:1]} - {()}:
        shapes = " and ".join(str(each.shape) for each in arrays)
        raise InputError(f"{name} needs arrays with one length along axis 0, and got {shapes}.")
    return context


def with_their_flags(
    move: Callable[[list[Any]], Sequence[Any]], arrays: Sequence[Any]
) -> list[Any]:
    """Move arrays together, with the flags of their invalid elements as further arrays."""
    flags = [np.isnan(each) for each in arrays if each._invalid is not None]
    moved = move([*map(bare, arrays), *flags])
    moved_flags = iter(moved[len(arrays) :])
    return [
        after if before._invalid is None else mark(after, next(moved_flags))
        for before, after in zip(arrays, moved, strict=False)
    ]


def move_rows(
    arrays: Sequence[Any], move: Callable[[list[Rows]], list[Rows]], made: int
) -> list[Any]:
    """The arrays after a step of the backend on their rows. The bits of all secret arrays make
    one table, and each array of shares another."""
    if flags_of(arrays):
        return with_their_flags(lambda columns: move_rows(columns, move, made), arrays)
    backend, count = arrays[0]._context.backend, len(arrays[0])
    widths = {id(each): math.prod(each._data.shape[1:]) for each in arrays}
    secrets = [each for each in arrays if isinstance(each, Secret)]
    ends = np.cumsum([0, *(widths[id(each)] for each in secrets)])
    bits = np.empty((count, ends[-1]), np.uint8)
    for each, start, stop in zip(secrets, ends, ends[1:], strict=False):
        bits[:, start:stop] = backend.xor_shares(each._data).reshape(count, stop - start)
    tables = [Rows.of_bits(bits)] + [
        Rows(each._data.reshape(count, widths[id(each)]), each._ring)
        for each in arrays
        if isinstance(each, Shares)
    ]
    del bits
    packed, *shares = move(tables)
    wires = []
    if secrets:
        wires = np.split(backend.from_xor_shares(packed.bits(ends[-1])), ends[1:], axis=1)
    results = []
    for number, each in enumerate(arrays):
        data = wires.pop(0) if isinstance(each, Secret) else shares.pop(0).data
        data = data.reshape(len(data), *each._data.shape[1:])
        results.append(each._with(data, fingerprint(made, number, len(data))))
    return results
