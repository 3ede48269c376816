"""Choosing among elements without showing which: extremes, and indexing by a secret."""

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from mpc.primitives.blocks import tiles
from mpc.values.types import Bit, Fixed, Int, UInt
from transport.errors import InputError

if TYPE_CHECKING:
    from mpc.values.arrays import Shaped
    from mpc.values.secret import Secret

S = TypeVar("S", bound="Shaped")

_AT_ONCE = 1 << 19
"""Elements in one tournament. A power of two, so that indices within blocks line up."""


def best(x: S, greatest: bool, with_index: bool) -> "tuple[S, Secret | None]":
    """The extreme of each column of a matrix, or else its first row, in as few bits as fit."""
    rows, columns = x.shape
    if not rows:
        raise InputError("An empty array has no least or greatest value.")
    if rows > _AT_ONCE:
        parts = [_tournament(x[t], None, greatest, with_index, True) for t in tiles(rows, _AT_ONCE)]
        return _tournament(*_joined(parts, 0), greatest, with_index, not with_index)
    groups = tiles(columns, _AT_ONCE // rows) or [slice(0)]
    parts = [_tournament(x[:, t], None, greatest, with_index, not with_index) for t in groups]
    return _joined(parts, 1)


def best_index(x: "Shaped", greatest: bool) -> "Secret":
    index = best(x[[0, 0]] if len(x) == 1 else x, greatest, True)[1]
    assert index is not None
    return index.astype(Int(32))


def _joined(parts: "list[tuple[S, Secret | None]]", axis: int) -> "tuple[S, Secret | None]":
    values = [value for value, _ in parts]
    if (first := parts[0][1]) is not None:
        # Only a last block of one row has no index, and its index is 0.
        rest = [first & 0 if index is None else index.astype(first.type) for _, index in parts[1:]]
        first = first._join(rest, axis)
    return values[0]._join(values[1:], axis), first


def _tournament(
    x: S, index: "Secret | None", greatest: bool, with_index: bool, needs_value: bool
) -> "tuple[S, Secret | None]":
    """Neighbours meet, so each round adds one bit on top of the index, and the first wins a tie."""
    while (count := len(x)) > 1:
        firsts, seconds = slice(0, count - 1, 2), slice(1, None, 2)
        first, second = x[firsts], x[seconds]
        second_wins = first < second if greatest else second < first
        winners = first if count == 2 and not needs_value else second._choose(second_wins, first)
        x = winners._join([x[-1:]]) if count % 2 else winners
        if with_index:
            grown = second_wins
            if index is not None:
                grown = index[seconds]._choose(second_wins, index[firsts])._below(second_wins)
            if count % 2:
                grown = grown._join(
                    [grown[:1] & 0 if index is None else index[-1:].astype(grown.type)]
                )
            index = grown
    return x, index


def locate(index: "Secret", count: int) -> "Secret":
    """An unsigned index. A negative one counts from the end, or ends up beyond it."""
    if isinstance(index.type, Fixed):
        raise InputError("An index must be an integer. Convert it with .astype(mpc.Int(32)).")
    if index.type.signed:
        index = index.astype(Int(max(index.type.bits, count.bit_length() + 1)))
        index = (index + count)._choose(index < 0, index).view(UInt(index.type.bits))
    return index


def take(x: S, index: "Secret", axis: int) -> S:
    """A tree of selections, one level for each bit of the index."""
    before, count, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if not count:
        raise InputError("An empty array cannot be indexed.")
    flat = locate(index.ravel(), count)
    is_inside = flat < count
    flat = flat.astype(UInt(max(flat.type.bits, count.bit_length())))
    others = [i for i in range(x.ndim) if i != axis]
    options = x.transpose((axis, *others)).reshape(count, 1, x.size // count)
    parts = []
    for tile in tiles(index.size, _AT_ONCE // max(1, x.size)) or [slice(0)]:
        bits = flat[tile, None]
        left = options.broadcast_to((count, len(bits), options.shape[2]))
        while len(left) > 1:
            chosen = left[1::2]._choose(bits._shifted(0, Bit), left[0 : len(left) - 1 : 2])
            left, bits = chosen._join([left[-1:]]) if len(left) % 2 else chosen, bits >> 1
        parts.append(left[0]._choose(is_inside[tile, None], 0))
    taken = parts[0]._join(parts[1:]).reshape((*index.shape, *before, *after))
    ranks = list(range(taken.ndim))
    moved = index.ndim + len(before)
    return taken.transpose((*ranks[index.ndim : moved], *ranks[: index.ndim], *ranks[moved:]))


def index_by_secrets(x: S, parts: Sequence[Any]) -> S:
    secrets = [p for p in parts if not isinstance(p, slice | numbers.Integral)]
    if (
        len(parts) > x.ndim
        or not all(hasattr(part, "_origin") for part in secrets)
        or sum(part.ndim > 0 for part in secrets) > 1
    ):
        raise InputError(
            "Beside a secret index, there may be slices, integers and secret scalars, one for "
            "each axis."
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
        index = part.to_secret() if hasattr(part, "to_secret") else part
        if index.type == Bit and index.ndim:
            raise InputError(
                "A secret mask cannot pick elements, since the result's length would give it "
                "away. Use mpc.where(mask, x, 0), or mask.astype(mpc.UInt(1)) for indices."
            )
        x = take(x, index, axis)
    return x
