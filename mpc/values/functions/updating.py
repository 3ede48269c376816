"""`x.at[index].set(v)` and `.add(v)`. A secret index rewrites every place that it could mean."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from mpc.primitives.blocks import Shape, tiles
from mpc.typing import Array
from mpc.values.arrays import Secret, Value
from mpc.values.context import broadcast
from mpc.values.functions.indexing import AT_ONCE, as_index
from mpc.values.functions.selection import choose
from mpc.values.functions.shapes import alike, concatenate, leader, stack
from mpc.values.secret.arithmetic import can_be_outside, locate
from mpc.values.secret.wiring import shifted
from mpc.values.table import operation
from mpc.values.types import Bit, UInt
from mpc.values.validity import bare, mark
from transport.errors import InputError


@operation("update")
def update(x: Any, key: Any, values: Any, *, adds: bool) -> Any:
    x, values = alike(leader([x, values], "at"), [x, values])
    parts = key if isinstance(key, tuple) else (key,)
    if not any(isinstance(part, Value) for part in parts):
        places = _places(x, key)
        return _at_places(x, places, _fitted(values, places.shape), adds)
    if any(isinstance(part, Secret) and part.type == Bit and part.ndim for part in parts):
        return _under_mask(x, parts, values, adds)
    return _at_secrets(x, parts, values, adds)


def _places(x: Value, key: Any) -> Array:
    try:
        return np.asarray(np.arange(x.size).reshape(x.shape)[key])
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"For a secret array of shape {x.shape}: {error}.") from None


def _fitted(values: Any, shape: Shape) -> Any:
    """As in an assignment, leading axes of length 1 do not count."""
    while values.ndim > len(shape) and len(values) == 1:
        values = values[0]
    if broadcast(values.shape, shape) != shape:
        raise InputError(f"Values of shape {values.shape} do not fit places of shape {shape}.")
    return values.broadcast_to(shape)


def _at_places(x: Any, places: Array, values: Any, adds: bool) -> Any:
    """For public places in the flattened array. Of those that repeat, the last is set."""
    order = np.argsort(places, axis=None, kind="stable")
    places, values, flat = places.ravel()[order], values.ravel()[order], x.ravel()
    if adds:
        places, values = _summed(places, values)
        values = flat[places] + values
    is_last = np.diff(places, append=-1) != 0
    sources = np.arange(x.size)
    sources[places[is_last]] = x.size + np.flatnonzero(is_last)
    return concatenate([flat, values])[sources.reshape(x.shape)]


def _summed(places: Array, values: Any) -> tuple[Array, Any]:
    """Each of the sorted places once, with the sum of its values. A step halves every run."""
    while (is_second := (np.arange(len(places)) - np.searchsorted(places, places)) % 2 == 1).any():
        seconds = np.flatnonzero(is_second)
        sums = values[seconds - 1] + values[seconds]
        places, values = (
            places[~is_second],
            _at_places(values, seconds - 1, sums, False)[~is_second],
        )
    return places, values


def _under_mask(x: Any, parts: Sequence[Any], values: Any, adds: bool) -> Any:
    mask = parts[0]
    if len(parts) > 1 or mask.shape != x.shape[: mask.ndim] or values.ndim > x.ndim - mask.ndim:
        raise InputError(
            "A secret mask must be the whole index and match the first axes, and all its places "
            "get the same value. For the rest, use np.where(mask, new, x)."
        )
    values = _fitted(values, x.shape[mask.ndim :])
    mask = mask.reshape(mask.shape + (1,) * values.ndim)
    return x + choose(mask, values, 0) if adds else choose(mask, values, x)


def _at_secrets(x: Any, parts: Sequence[Any], values: Any, adds: bool) -> Any:
    """The secret axes become the rows of a matrix, and what the slices keep its columns."""
    if not all(isinstance(p, Value | slice | numbers.Integral) or p is Ellipsis for p in parts):
        raise InputError(
            "Beside a secret index, there may be slices, integers and other secret indices. To "
            "write in one place of each row, use np.where(i[:, None] == np.arange(k), new, x)."
        )
    _places(x, tuple(slice(None) if isinstance(part, Value) else part for part in parts))
    picks = [i for i, part in enumerate(parts) if isinstance(part, Value | numbers.Integral)]
    gap = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    axes = [i if i < gap else i + x.ndim - len(parts) for i in picks]
    hidden = {axis: parts[i] for axis, i in zip(axes, picks, strict=True)}
    hidden = {axis: part for axis, part in hidden.items() if isinstance(part, Value)}
    places = _places(x, tuple(_as_slice(part) for part in parts))
    kept = tuple(size for axis, size in enumerate(places.shape) if axis not in axes)
    counts = [x.shape[axis] for axis in hidden]
    places = np.moveaxis(places, axes, range(len(axes))).reshape(math.prod(counts), math.prod(kept))
    # NumPy puts the axes of the indices where they stand, or first if a slice parts them.
    first = axes[0] if picks[-1] - picks[0] < len(picks) else 0
    shape = broadcast(*(part.shape for part in hidden.values()))
    values = _fitted(values, kept[:first] + shape + kept[first:])
    values = np.moveaxis(values, range(first, first + len(shape)), range(len(shape)))
    values = values.reshape(math.prod(shape), 1, places.shape[1])
    indices = [
        _located(i, n).broadcast_to(shape).ravel()
        for i, n in zip(hidden.values(), counts, strict=True)
    ]
    block = x.ravel()[places]
    for tile in tiles(len(values) if places.size else 0, AT_ONCE // max(1, places.size)):
        hits = _one_hot([each[tile] for each in indices], counts)[..., None]
        block = (_added if adds else _overwritten)(block, hits, values[tile])
    updated = _at_places(x, places, block, False)
    for given, index, count in zip(hidden.values(), indices, counts, strict=True):
        if x._context.is_checked and can_be_outside(given, count):
            updated = mark(updated, (bare(index) >= count).any())
    return updated


def _as_slice(part: Any) -> Any:
    """An index that keeps its axis: all of it for a secret, and one place for an integer."""
    if isinstance(part, numbers.Integral):
        return slice(int(part), int(part) + 1 or None)
    return slice(None) if isinstance(part, Value) else part


def _located(index: Any, count: int) -> Secret:
    place = locate(as_index(index), count)
    return place.astype(UInt(max(place.type.bits, count.bit_length())))


def _one_hot(indices: Sequence[Secret], counts: Sequence[int]) -> Secret:
    """A row for each index, in which the bit of its place is set, or none if it lies outside.
    Each bit of an index splits every range of places in two, for one AND gate."""
    inside = stack([index < count for index, count in zip(indices, counts, strict=True)])
    hits: Secret = inside.all(0)[:, None]
    for index, count in zip(indices, counts, strict=True):
        hits = hits[..., None]
        for bit in reversed(range((count - 1).bit_length())):
            upper = hits & shifted(index, -bit, Bit)[:, None, None]
            halves = stack([hits ^ upper, upper], -1).reshape(*hits.shape[:2], -1)
            hits = halves[..., : (count - 1 >> bit) + 1]
        hits = hits.reshape(len(hits), -1)
    return hits


def _added(block: Any, hits: Secret, values: Any) -> Any:
    sums = choose(hits, values, 0).sum(0)
    return block + (sums.astype(block.type) if isinstance(sums, Secret) else sums)


def _overwritten(block: Any, hits: Secret, values: Any) -> Any:
    """Neighbouring writes merge, and the later one wins."""
    values = values.broadcast_to((len(values), *block.shape))
    while (count := len(hits)) > 1:
        earlier, later, rest = slice(0, count - 1, 2), slice(1, None, 2), slice(count & ~1, None)
        values = concatenate([choose(hits[later], values[later], values[earlier]), values[rest]])
        hits = concatenate([hits[earlier] | hits[later], hits[rest]])
    return choose(hits[0], values[0], block)
