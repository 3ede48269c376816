"""The overflow check of a simulation. It opens operands and results, at no counted cost."""

from collections.abc import Callable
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
    if result._context.checks_overflow and np.any(is_wrong(*map(_peek, values))):
        if isinstance(result, Secret):
            problem = f"overflows {result.type}. Use a wider type."
        else:
            problem = "on shares overflows. Use a larger modulus or more bits."
        raise InputError(f"{author_line()}: the result of `{name}` {problem}")
    return result


def _peek(value: Known) -> Array:
    if not isinstance(value, np.ndarray):
        channel, mine = value._context.backend.channel, opening.half(value)
        value._context.begin("overflow check", value._fingerprint)
        with channel.uncounted():
            value = opening.integers(value, mine, channel.exchange(mine))
    return value[None].astype(object)
