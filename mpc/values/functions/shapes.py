"""Functions that only move elements, of arrays of any kinds."""

from collections.abc import Sequence
from typing import Any, cast

from mpc.values.arrays import Secret, Shares, Value
from mpc.values.joining import join
from mpc.values.secret import wiring
from mpc.values.shares.arithmetic import aligned
from mpc.values.table import operation
from transport.errors import InputError


def leader(values: Sequence[object], name: str) -> Value:
    """The operand that decides the kind of the result: floats if there are any, else shares."""
    for value in filter(wiring.is_float, values):
        return cast(Value, value)
    for kind in (Shares, Secret):
        for value in values:
            if isinstance(value, kind):
                return value
    raise InputError(f"mpc.{name} needs a secret array or shares. For plain values, use NumPy.")


def alike(like: Value, values: Sequence[object]) -> list[Any]:
    """`values`, which may be public, in the kind of `like` and in one type or scale."""
    if isinstance(like, Shares):
        return aligned(values)
    return wiring.alike(like._context, values, wiring.common_type(values))


@operation("concatenate")
def concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Any:
    """Join arrays along an axis. Public ones may be among them."""
    if isinstance(axis, Value):
        raise InputError("mpc.concatenate takes a list, as in mpc.concatenate([a, b]).")
    arrays = list(arrays)
    parts = alike(leader(arrays, "concatenate"), arrays)
    if axis is None:
        return join([each.ravel() for each in parts])
    return join(parts, *parts[0]._axes(axis))


@operation("stack")
def stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    """Join arrays of one shape along a new axis."""
    arrays = list(arrays)
    joined = join([each[None] for each in alike(leader(arrays, "stack"), arrays)])
    [place] = joined._axes(axis)
    return joined.transpose((*range(1, place + 1), 0, *range(place + 1, joined.ndim)))
