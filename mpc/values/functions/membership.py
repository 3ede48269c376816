"""`np.isin`, by comparing all pairs or, for two large arrays, by sorting them together."""

from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Value
from mpc.values.functions.folding import scan
from mpc.values.functions.logic import any_of, as_array
from mpc.values.functions.shapes import concatenate, stack
from mpc.values.functions.sorting import sort
from mpc.values.secret.wiring import constant
from mpc.values.table import operation
from mpc.values.types import Bit, UInt
from mpc.values.validity import flags_of
from transport.errors import InputError

_SORTING = 128
"""Sorting costs each value about as much as so many comparisons."""


@operation("isin")
def isin(element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    sought, listed = as_array(element), as_array(test_elements).ravel()
    is_large = sought.size * listed.size > _SORTING * (sought.size + listed.size)
    if (
        is_large
        and not flags_of([sought, listed])
        and (both := _joined(listed, sought)) is not None
    ):
        found = _follows_a_listed_one(both, len(listed)).reshape(sought.shape)
    else:
        found = any_of(sought[..., None] == listed, -1)
    return ~found if invert else found


def _joined(listed: Any, sought: Any) -> Value | None:
    """Both as one vector, unless public numbers do not fit the type of the secret ones."""
    try:
        both: Value = concatenate([listed, sought.ravel()])
    except InputError:
        return None
    return None if flags_of([both]) else both


def _follows_a_listed_one(values: Value, listed: int) -> Secret:
    """For each value after the first `listed`, whether it is among those. The sort is stable, so a
    run of equal values starts with a listed one if it has any."""
    count, context = len(values), values._context
    places = constant(context, np.arange(count), UInt(count.bit_length()))
    places, values = sort((places, values), key=values)
    is_repeat = concatenate([constant(context, [False], Bit), values[1:] == values[:-1]])
    is_found = scan(stack([places < listed, is_repeat], 1), _joined_stretches, 0)[:, 0]
    found: Secret = sort(is_found, key=places)[listed:]
    return found


def _joined_stretches(first: Secret, second: Secret) -> Any:
    """A stretch of rows is two bits: whether its last run has a listed value, and whether that run
    began before it."""
    return stack([second[:, 0] | (second[:, 1] & first[:, 0]), first[:, 1] & second[:, 1]], 1)
