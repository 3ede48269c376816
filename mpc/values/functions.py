"""The functions of `mpc` that NumPy has too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mpc.circuits import reals
from mpc.circuits.builder import Builder, Word
from mpc.primitives.blocks import Array
from mpc.values.arrays import Shaped
from mpc.values.context import broadcast
from mpc.values.operations import Operation
from mpc.values.secret import Secret, constant
from mpc.values.shares import Shares
from mpc.values.types import Fixed, Int, UInt, plain
from transport.errors import InputError


def _leader(values: Sequence[object], name: str) -> Shaped:
    """The operand that decides the kind of the result: shares if there are any."""
    for kind in (Shares, Secret):
        for value in values:
            if isinstance(value, kind):
                return value
    raise InputError(f"mpc.{name} needs a secret array or shares. For plain values, use NumPy.")


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` where the condition holds and `if_false` elsewhere, without showing which."""
    if isinstance(condition, Shares):
        condition = condition != 0
    leader = _leader([if_true, if_false, condition], "where")
    if not isinstance(condition, Secret):
        mask = plain(condition, "A public condition") != 0
        options = leader._alike([if_false, if_true])
        shape = broadcast(mask.shape, *(each.shape for each in options))
        if not shape:
            return options[bool(mask)]
        flat = concatenate([each.broadcast_to(shape).ravel() for each in options])
        places = np.arange(flat.size // 2).reshape(shape)
        return flat[places + mask * places.size]
    if isinstance(leader, Shares):
        first, second = leader._alike([if_true, if_false])
        return first._choose(condition, second)
    return condition._select(if_true, if_false)


def minimum(a: Any, b: Any) -> Any:
    return where(b < a, b, a)


def maximum(a: Any, b: Any) -> Any:
    return where(b > a, b, a)


def concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Any:
    """Join arrays along an axis. Public ones may be among them."""
    if isinstance(axis, Shaped):
        raise InputError("mpc.concatenate takes a list, as in mpc.concatenate([a, b]).")
    arrays = list(arrays)
    first, *rest = _leader(arrays, "concatenate")._alike(arrays)
    if axis is None:
        return first.ravel()._join([each.ravel() for each in rest])
    return first._join(rest, *first._axes(axis))


def stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    """Join arrays of one shape along a new axis."""
    arrays = list(arrays)
    joined = concatenate([each[None] for each in _leader(arrays, "stack")._alike(arrays)])
    [place] = joined._axes(axis)
    return joined.transpose((*range(1, place + 1), 0, *range(place + 1, joined.ndim)))


def sort(values: Any, axis: int | None = -1, *, key: Any = None, descending: bool = False) -> Any:
    """Sort along an axis, by the values or else by `key`, in which case equal keys keep their
    order. A key has the shape of the values, or is a vector along that axis."""
    if not isinstance(values, Shaped):
        _leader([values], "sort")
    if axis is None:
        values, key, axis = values.ravel(), None if key is None else key.ravel(), 0
    [along] = values._axes(axis)
    order = (along, *(i for i in range(values.ndim) if i != along))
    columns = [values.transpose(order)]
    if key is not None:
        columns.insert(0, _unique_key(key, values, order, descending))
    for firsts, seconds in _merge_exchange(values.shape[along]):
        a, b = columns[0][firsts], columns[0][seconds]
        swapped = a < b if descending else b < a
        others = np.setdiff1d(np.arange(values.shape[along]), np.concatenate([firsts, seconds]))
        back = np.argsort(np.concatenate([firsts, seconds, others]))
        for i, column in enumerate(columns):
            a, b = column[firsts], column[seconds]
            first = b._choose(swapped, a)
            columns[i] = first._join([first._other_of(a, b), column[others]])[back]
    return columns[-1].transpose(tuple(np.argsort(order).tolist()))


def argsort(values: Any, axis: int = -1, *, descending: bool = False) -> Secret:
    """The secret indices that sort `values`. Equal values keep their order."""
    [along] = _leader([values], "argsort")._axes(axis)
    places = np.arange(values.shape[along]).reshape(-1, *[1] * (values.ndim - along - 1))
    indices = constant(values._context, places, UInt(max(1, (len(places) - 1).bit_length())))
    ordered: Secret = sort(
        indices.broadcast_to(values.shape), axis, key=values, descending=descending
    )
    return ordered.astype(Int(32))


def _unique_key(key: Any, values: Shaped, order: tuple[int, ...], descending: bool) -> Secret:
    """The key with its axis first, and each element's position in its lowest bits."""
    _leader([key], "sort")
    count = values.shape[order[0]]
    column = (count, *[1] * (values.ndim - 1))
    if key.shape not in (values.shape, (count,)):
        raise InputError(
            f"A key must have the shape {values.shape} or {(count,)}, not {key.shape}."
        )
    key = key.raw.to_secret() if isinstance(key, Shares) else key
    key = key.transpose(order) if key.shape == values.shape else key.reshape(column)
    positions = np.arange(count)[:: -1 if descending else 1].reshape(column)
    ranks = constant(key._context, positions, UInt(max(1, (count - 1).bit_length())))
    return ranks.broadcast_to(key.shape)._below(key)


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


def _real(gates: Callable[[Builder, Word, int], Word]) -> Callable[[Secret], Secret]:
    operation = Operation(gates.__name__, lambda c, x, t: gates(c, x, t.fraction))

    def function(x: Secret) -> Secret:
        if not isinstance(x, Secret) or not isinstance(x.type, Fixed):
            raise InputError(
                f"mpc.{operation.name} needs a secret array in fixed point. Convert it first, as "
                "in x.astype(mpc.Fixed(48, 16)), or for shares x.to_secret(mpc.Fixed(48, 16))."
            )
        return x._run(operation, x.type, x)

    function.__name__ = function.__qualname__ = gates.__name__
    function.__doc__ = (gates.__doc__ or "").partition("\n\n")[0]
    return function


sqrt, log, exp = _real(reals.sqrt), _real(reals.log), _real(reals.exp)
