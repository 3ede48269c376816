"""Sorting: by a network of comparisons, or by shuffles where that costs less."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.primitives.networks import ROUND
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context, broadcast
from mpc.values.floats.ordering import as_key, from_key
from mpc.values.functions.permuting import hidden, move_rows, several, with_their_flags
from mpc.values.functions.selection import choose
from mpc.values.joining import join
from mpc.values.secret.wiring import constant, is_float, stacked_bits
from mpc.values.table import operation
from mpc.values.types import Int, UInt
from mpc.values.validity import any_invalid, bare, either, flags_of, mark
from transport.errors import InputError


@operation("sort")
def sort(
    values: Any,
    axis: int | None = -1,
    *,
    key: Any = None,
    descending: bool | Sequence[bool] = False,
) -> Any:
    """Sort along an axis, by the values or else by `key`, in which case equal keys keep their
    order. A key has the shape of the values, or is a vector along that axis.

    A tuple of arrays is put in one order, and gives a tuple. Of a tuple of keys the first counts
    most, and `descending` may have an entry for each.
    """
    arrays = several(values)
    keys = arrays if key is None else several(key)
    hidden(arrays, "mpc.sort").admit(hidden(keys, "The key of mpc.sort"))
    directions = _directions(descending, len(keys))
    if axis is None:
        arrays, keys, axis = [each.ravel() for each in arrays], [each.ravel() for each in keys], 0
    for each in arrays:
        _check_keys(keys, each, axis)
    if flags_of([*arrays, *keys]):
        results = _with_invalid(arrays, None if key is None else keys, axis, directions)
        return tuple(results) if isinstance(values, tuple | list) else results[0]
    if any(map(is_float, keys)):
        if key is None and len(arrays) == 1:
            own = from_key(sort(as_key(arrays[0], merges_zeros=False), axis, descending=directions))
            return (own,) if isinstance(values, tuple | list) else own
        keys = key = list(map(as_key, keys))
    by_vectors = all(each.ndim == 1 for each in keys)
    columns = [_in_runs(each, axis, by_vectors) for each in arrays]
    is_own_key = key is None and len(arrays) == 1
    runs, count, _ = columns[0].shape
    if count > 1 and any(each.size for each in columns):
        keys = [_in_runs(each, axis if each.ndim > 1 else 0, False) for each in keys]
        if _shuffles_cost_less(columns, sum(map(_key_bits, keys)), is_own_key):
            columns = _by_shuffles(columns, _unsigned_key(keys, directions))
        elif is_own_key:
            columns = _by_network(columns, directions[0])
        else:
            positions = _indices(keys[0]._context, (runs, count, 1), 1)
            unique = stacked_bits(positions, _unsigned_key(keys, directions))
            columns = _by_network([unique, *columns], False)[1:]
    results = [_from_runs(*each, axis, by_vectors) for each in zip(columns, arrays, strict=True)]
    return tuple(results) if isinstance(values, tuple | list) else results[0]


@operation("argsort")
def argsort(
    values: Any, axis: int | None = -1, *, descending: bool | Sequence[bool] = False
) -> Secret:
    """The secret indices that sort `values`, which may be a tuple of keys as in `sort`. Equal
    values keep their order."""
    keys = several(values)
    context = hidden(keys, "mpc.argsort")
    if axis is None:
        keys, axis = [each.ravel() for each in keys], 0
    widest = max(keys, key=lambda each: each.ndim)
    indices = _indices(context, widest.shape, *widest._axes(axis))
    ordered: Secret = sort(indices, axis, key=keys, descending=descending)
    return ordered.astype(Int(32))


@operation("lexsort")
def lexsort(keys: Any, axis: int = -1) -> Secret:
    """As in NumPy, the last key counts most."""
    return argsort(list(keys)[::-1], axis)


def _with_invalid(
    arrays: list[Any], keys: list[Any] | None, axis: int, descending: list[bool]
) -> list[Any]:
    """An invalid key has no place in the order, so it makes its whole run invalid. Other invalid
    elements move with their rows."""
    with overflow.unless_invalid(flags_of([*arrays, *(keys or [])])):
        if keys is None:
            results = sort([bare(each) for each in arrays], axis, descending=descending)
        else:
            by = [bare(each) for each in keys]
            results = with_their_flags(
                lambda columns: sort(columns, axis, key=by, descending=descending), arrays
            )
    runs = (any_invalid(e, axis if e.ndim > 1 else 0, keepdims=True) for e in keys or arrays)
    invalid = either(*runs)
    return [mark(each, invalid) for each in results]


def _directions(descending: Any, keys: int) -> list[bool]:
    if not np.ndim(descending):
        return [bool(descending)] * keys
    if len(descending) != keys:
        raise InputError(f"`descending` is one bool, or one for each of the {keys} keys.")
    return [bool(each) for each in descending]


def _check_keys(keys: Sequence[Any], values: Any, axis: int) -> None:
    [along] = values._axes(axis)
    for key in keys:
        if key.shape not in (values.shape, values.shape[along : along + 1]):
            raise InputError(
                f"A key must have the shape {values.shape} or {(values.shape[along],)}, not "
                f"{key.shape}. To sort the rows of a matrix by a vector, give axis=0."
            )


def _axis_order(x: Any, axis: int, is_first: bool) -> list[int]:
    [along] = x._axes(axis)
    others = [i for i in range(x.ndim) if i != along]
    return [along, *others] if is_first else [*others, along]


def _in_runs(x: Any, axis: int, is_one_run: bool) -> Any:
    """With the axes (run, row, column). Each run is sorted by itself, and a row stays whole."""
    count = x.shape[axis]
    others = math.prod(x.shape[i] for i in _axis_order(x, axis, True)[1:])
    shape = (1, count, others) if is_one_run else (others, count, 1)
    return x.transpose(tuple(_axis_order(x, axis, is_one_run))).reshape(shape)


def _from_runs(runs: Any, like: Any, axis: int, is_one_run: bool) -> Any:
    order = _axis_order(like, axis, is_one_run)
    moved = runs.reshape(tuple(like.shape[i] for i in order))
    return moved.transpose(tuple(np.argsort(order).tolist()))


def _indices(context: Context, shape: Shape, along: int) -> Secret:
    """Each element's position along an axis."""
    places = np.arange(shape[along]).reshape(-1, *[1] * (len(shape) - along - 1))
    indices = constant(context, places, UInt(max(1, (len(places) - 1).bit_length())))
    return indices.broadcast_to(shape)


def _key_bits(key: Secret | Shares) -> int:
    return key.type.bits if isinstance(key, Secret) else key.bits


def _unsigned_key(keys: Sequence[Any], descending: Sequence[bool]) -> Secret:
    """One unsigned number, whose ascending order is the one asked for."""
    shape, parts = broadcast(*(key.shape for key in keys)), []
    for key, is_descending in zip(keys, descending, strict=True):
        secret = key.raw.to_secret() if isinstance(key, Shares) else key
        bits = secret.view(UInt(secret.type.bits))
        flipped = secret.type.highest if is_descending else -secret.type.lowest
        parts.append((bits ^ flipped if flipped else bits).broadcast_to(shape))
    whole: Secret = functools.reduce(stacked_bits, reversed(parts))
    return whole


def _shuffles_cost_less(columns: Sequence[Any], key_bits: int, is_own_key: bool) -> bool:
    """By rough prices in bytes, from shapes and types."""
    (runs, count, _), backend = columns[0].shape, columns[0]._context.backend
    shares = [each for each in columns if isinstance(each, Shares)]
    share_bytes = sum(each.shape[2] * each._ring.size for each in shares)
    bits = sum(each.shape[2] * each.type.bits for each in columns if isinstance(each, Secret))
    levels = (count - 1).bit_length()
    pairs = runs * count * 3 // 8  # in an average layer
    gates = bits + (key_bits if is_own_key else 2 * (key_bits + levels))
    layer = backend.gates_price(pairs, gates) + 2 * (pairs * share_bytes + ROUND * len(shares))
    shuffles = backend.sort_price(runs * count, key_bits, share_bytes + -(-bits // 8))
    return bool(shuffles < layer * levels * (levels + 1) / 2)


def _by_shuffles(columns: Sequence[Any], key: Secret) -> list[Any]:
    (runs, count, _), context = key.shape, key._context
    rows = [each.reshape(runs * count, each.shape[2]) for each in columns]
    made = context.begin("sort", key._fingerprint, *(each._fingerprint for each in rows))
    bits = context.backend.xor_shares(key._data).reshape(-1, key.type.bits)
    rows = move_rows(rows, lambda tables: context.backend.sort(bits, tables, count), made)
    return [each.reshape(runs, count, each.shape[1]) for each in rows]


def _by_network(columns: Sequence[Any], descending: bool) -> list[Any]:
    """In the order of the first column."""
    columns, count = list(columns), columns[0].shape[1]
    for firsts, seconds in _merge_exchange(count):
        a, b = columns[0][:, firsts], columns[0][:, seconds]
        swapped = a < b if descending else b < a
        others = np.setdiff1d(np.arange(count), np.concatenate([firsts, seconds]))
        back = np.argsort(np.concatenate([firsts, seconds, others]))
        for i, column in enumerate(columns):
            a, b = column[:, firsts], column[:, seconds]
            first = choose(swapped, b, a)
            columns[i] = join([first, _other(first, a, b), column[:, others]], 1)[:, back]
    return columns


def _other(chosen: Any, a: Any, b: Any) -> Any:
    """For elements that are each one of `a` and `b`, the other one. It costs nothing."""
    if isinstance(chosen, Shares):
        return chosen._new(a._data + b._data - chosen._data, chosen._bounds, "other")
    bits = UInt(chosen.type.bits)
    return (chosen.view(bits) ^ a.view(bits) ^ b.view(bits)).view(chosen.type)


def _merge_exchange(count: int) -> Iterator[tuple[Array, Array]]:
    """The layers of Batcher's sorting network, for any length (Knuth, algorithm 5.2.2M)."""
    top = p = (1 << max(0, count - 1).bit_length()) // 2
    while p:
        q, r, d = top, 0, p
        while d:
            firsts = np.flatnonzero(np.arange(count - d) & p == r)
            yield firsts, firsts + d
            d, q, r = q - p, q // 2, p
        p //= 2
