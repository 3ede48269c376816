"""Indexing by a secret."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from mpc.primitives.blocks import tiles
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares, V, Value
from mpc.values.context import broadcast
from mpc.values.functions.moving import moved
from mpc.values.functions.selection import choose
from mpc.values.joining import join
from mpc.values.secret.arithmetic import can_be_outside, locate
from mpc.values.secret.wiring import shifted
from mpc.values.table import operation
from mpc.values.types import Bit, UInt
from mpc.values.validity import bare, either, mark
from transport.errors import InputError

AT_ONCE = 1 << 19
"""Elements that are selected among together."""
_MASK = (
    "A secret mask cannot pick elements, since the result's length would give it away. Use "
    "np.where(mask, x, 0) or x.at[mask].set(v), or mask.astype(mpc.UInt(1)) for indices."
)


def _picked(options: V, index: Secret, columns: Array | None = None) -> V:
    """options[index, columns] of an array with three axes, or else options[index, 0], by a tree of
    selections that has a level for each bit of the index."""
    count, _, width = options.shape
    if not count:
        raise InputError("An empty array cannot be indexed.")
    flat, is_open = bare(locate(index, count)), can_be_outside(index, count)
    is_outside: Any = flat >= count if is_open else None
    is_zeroed = not index._context.is_checked and is_outside is not None
    flat = flat.astype(UInt(max(flat.type.bits, count.bit_length())))
    parts = []
    for tile in tiles(len(index), AT_ONCE // max(1, count * width)) or [slice(0)]:
        bits = flat[tile, None]
        left = options if columns is None else options[:, columns[tile]]
        left = left.broadcast_to((count, len(bits), width))
        while len(left) > 1:
            chosen = choose(shifted(bits, 0, Bit), left[1::2], left[0 : len(left) - 1 : 2])
            left, bits = join([chosen, left[-1:]]) if len(left) % 2 else chosen, bits >> 1
        parts.append(choose(is_outside[tile, None], 0, left[0]) if is_zeroed else left[0])
    invalid = either(index._invalid, None if is_zeroed else is_outside)
    picked: V = join(parts)
    return picked if invalid is None else mark(picked, invalid[:, None])


def as_index(index: Any) -> Secret:
    secret: Secret = index.to_secret() if isinstance(index, Shares) else index
    return secret


def _by_secret(x: V, index: Secret, axis: int) -> V:
    before, count, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    others = [i for i in range(x.ndim) if i != axis]
    options = x.transpose((axis, *others)).reshape(count, 1, math.prod(before + after))
    taken = _picked(options, index.ravel()).reshape((*index.shape, *before, *after))
    ranks = list(range(taken.ndim))
    end = index.ndim + len(before)
    return taken.transpose((*ranks[index.ndim : end], *ranks[: index.ndim], *ranks[end:]))


@operation("take")
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    if not isinstance(indices, Value):
        return moved(np.take, [a], indices, axis, mode=mode)
    if mode != "raise":
        raise InputError("A secret index has no `mode`. Use np.clip(i, 0, n - 1) or i % n.")
    a = a.ravel() if axis is None else a
    return _by_secret(a, as_index(indices), *a._axes(axis))


@operation("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if not isinstance(indices, Value):
        return moved(np.take_along_axis, [arr], np.asarray(indices), axis)
    if not isinstance(arr, Value):
        raise InputError("To index a public array by a secret, use mpc.lookup(table, index).")
    arr = arr.ravel() if axis is None else arr
    [along] = arr._axes(axis)
    if indices.ndim != arr.ndim:
        raise InputError(f"Indices need {arr.ndim} axes here. Give argmax keepdims=True.")
    lanes = tuple(1 if i == along else size for i, size in enumerate(arr.shape))
    shape = broadcast(lanes, indices.shape)
    columns = np.broadcast_to(np.arange(math.prod(lanes)).reshape(lanes), shape)
    options = np.moveaxis(arr, along, 0).reshape(arr.shape[along], math.prod(lanes), 1)
    index = as_index(indices).broadcast_to(shape)
    return _picked(options, index.ravel(), columns.ravel()).reshape(shape)


@operation("compress")
def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    if isinstance(condition, Value):
        raise InputError(_MASK)
    return moved(lambda places: np.compress(condition, places, axis), [a])


def _has_public_arrays(parts: Sequence[Any]) -> bool:
    """Whether they are one secret index beside public integers, of which some are arrays."""
    public = [np.asarray(part) for part in parts if not isinstance(part, Value)]
    are_integers = all(each.dtype.kind in "iu" for each in public)
    return len(public) == len(parts) - 1 and are_integers and any(each.ndim for each in public)


def _by_arrays(x: Any, parts: Sequence[Any]) -> Any:
    """As A[np.arange(n), i]. The public indices choose a lane, and the secret one a place in it."""
    [axis] = [i for i, part in enumerate(parts) if isinstance(part, Value)]
    index, public = as_index(parts[axis]), (*parts[:axis], *parts[axis + 1 :])
    if index.type == Bit and index.ndim:
        raise InputError(_MASK)
    lanes = np.moveaxis(x, axis, 0)[(slice(None), *public)]
    rest = x.shape[len(parts) :]
    own = lanes.shape[1 : lanes.ndim - len(rest)]
    shape = broadcast(own, index.shape)
    columns = np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape).ravel()
    options = lanes.reshape(len(lanes), math.prod(own), math.prod(rest))
    picked = _picked(options, index.broadcast_to(shape).ravel(), columns)
    return picked.reshape((*shape, *rest))


@operation("index")
def index_by_secrets(x: V, parts: Sequence[Any]) -> V:
    if _has_public_arrays(parts) and len(parts) <= x.ndim:
        picked: V = _by_arrays(x, parts)
        return picked
    secrets: list[Any] = [p for p in parts if not isinstance(p, slice | numbers.Integral)]
    if (
        len(parts) > x.ndim
        or not all(isinstance(part, Value) for part in secrets)
        or sum(part.ndim > 0 for part in secrets) > 1
    ):
        raise InputError(
            "Beside a secret index, there may be slices, integers and secret scalars, or else "
            "public arrays of integers, one for each axis."
        )
    picks = [i for i, part in enumerate(parts) if not isinstance(part, slice)]
    if picks[-1] - picks[0] >= len(picks) and any(part.ndim for part in secrets):
        raise InputError(
            "NumPy reorders the axes where a slice parts an index array from another index. To "
            "make your meaning plain, index in two steps, as in x[0][:, i]."
        )
    for axis, part in reversed(list(enumerate(parts))):
        if isinstance(part, slice | numbers.Integral):
            x = x[(*[slice(None)] * axis, part)]
            continue
        index = as_index(part)
        if index.type == Bit and index.ndim:
            raise InputError(_MASK)
        x = _by_secret(x, index, axis)
    return x
