"""The overflow check of a simulation. It opens operands and results, at no counted cost."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from mpc.typing import Array
from mpc.values import opening
from mpc.values.arrays import Secret, Shares
from mpc.values.context import author_line
from transport.errors import InputError

V = TypeVar("V", Secret, Shares)
Known = Secret | Shares | Array


def checked(name: str, result: V, exact: Callable[..., Any], *operands: Known) -> V:
    """`result`, which must equal `exact` of the operands' raw integers."""
    return checked_by(name, result, lambda got, *given: exact(*given) != got, result, *operands)


def checked_by(name: str, result: V, is_wrong: Callable[..., Any], *values: Known) -> V:
    """`result`, unless `is_wrong` of the raw integers of `values` holds anywhere. It gets Python
    integers, in arrays with one more leading axis so that a scalar stays an array."""
    if not result._context.checks_overflow or _has_invalid(values):
        return result
    if np.any(is_wrong(*map(_peek, values))):
        if isinstance(result, Secret):
            problem = f"overflows {result.type}. Use a wider type."
        else:
            problem = "on shares overflows. Use a larger modulus or more bits."
        raise InputError(f"{author_line()}: the result of `{name}` {problem}")
    return result


@contextlib.contextmanager
def unless_invalid(flags: Sequence[Secret]) -> Iterator[None]:
    """Check nothing meanwhile if a flag is set, since an invalid element may hold any number."""
    if not (flags and flags[0]._context.checks_overflow and any(_peek(f).any() for f in flags)):
        yield
        return
    flags[0]._context.checks_overflow = False
    try:
        yield
    finally:
        flags[0]._context.checks_overflow = True


def _has_invalid(values: Sequence[Known]) -> bool:
    flags = (getattr(each, "_invalid", None) for each in values)
    return any(flag is not None and _peek(flag).any() for flag in flags)


def _peek(value: Known) -> Array:
    if not isinstance(value, np.ndarray):
        channel, mine = value._context.backend.channel, opening.half(value)
        value._context.begin("overflow check", value._fingerprint)
        with channel.uncounted():
            value = opening.integers(value, mine, channel.exchange(mine))
    return value[None].astype(object)
