"""What a party can tell of a hidden value from its own columns alone.

`ward = 'renal' AND hiv` is hidden, yet the holder of `ward` knows that only its renal patients can
have it. The release rules need that, to see when a count says something of them all. So each party
follows every operation on hidden values in the clear, for all that the other's values could be.
None of this is sent, and it may overstate what is possible, but never understates it.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mpc.typing import Array

_MOST_COMBINATIONS = 256
_MOST_NUMBERS = 8
_FAR = 1e100
_EVERYONE = np.ones(1, bool)


class Outcome(NamedTuple):
    """A value that a hidden `Series` can have."""

    value: Any
    """A private `Series`, or None for any value at all."""
    is_possible: Array = _EVERYONE
    """For each of this party's people."""


Outcomes = tuple[Outcome, ...]


def can_be(x: Any, index: int) -> Array:
    """For which of this party's people `x` can have this one of its `values`."""
    return _any(
        is_possible if value is None else is_possible & value.equals(index).data
        for value, is_possible in x.outcomes or [Outcome(None)]
    )


def follow(operation: Callable[..., Any], operands: Sequence[Any], result: Any) -> Outcomes:
    """The outcomes of `result`, which `operation` made from `operands`. Empty, if none is known."""
    if not any(x.outcomes for x in operands):
        return ()
    choices = [_outcomes(x) for x in operands]
    if np.prod([len(each) for each in choices]) > _MOST_COMBINATIONS:
        return ()
    found = (
        each for chosen in itertools.product(*choices) for each in _of(operation, operands, chosen)
    )
    return _merged(result, [each for each in found if each.is_possible.any()])


def _outcomes(x: Any) -> Sequence[Outcome]:
    """With each of its listed values in place of "any value"."""
    if x.is_constant:
        return [Outcome(x)]
    outcomes = x.outcomes or [Outcome(None)]
    if not x.values:
        return outcomes
    is_free = _any(each.is_possible for each in outcomes if each.value is None)
    listed = [Outcome(value, is_free) for value in _listed(x)] if is_free.any() else []
    return [each for each in outcomes if each.value is not None] + listed


def _of(
    operation: Callable[..., Any], operands: Sequence[Any], chosen: Sequence[Outcome]
) -> Iterator[Outcome]:
    """An unknown number is tried as NULL, as the least and as the greatest. Where all three give
    one result, it plays no part: as in a branch that is not taken, or beside a NULL."""
    is_possible = functools.reduce(operator.and_, (each.is_possible for each in chosen))
    if not is_possible.any():
        return
    if all(each.value is not None for each in chosen):
        yield Outcome(operation(*(each.value for each in chosen)), is_possible)
        return
    tries = [
        [each.value] * 3 if each.value is not None else _extremes(x)
        for x, each in zip(operands, chosen, strict=True)
    ]
    first, *others = map(operation, *tries)
    varies = _any(
        (each.is_null != first.is_null) | (each.data != first.data) & ~first.is_null
        for each in others
    )
    yield Outcome(first, is_possible & ~varies)
    yield Outcome(None, is_possible & varies)


def _merged(result: Any, found: Sequence[Outcome]) -> Outcomes:
    """One outcome for each listed value, or else a few for a number."""
    is_free = _any(each.is_possible for each in found if each.value is None)
    known = [each for each in found if each.value is not None]
    if not result.values:
        return (*known, Outcome(None, is_free)) if len(known) <= _MOST_NUMBERS else ()
    tests = [operator.methodcaller("equals", index) for index in range(len(result.values))]
    masks = [_any(each.is_possible & test(each.value).data for each in known) for test in tests]
    masks.append(_any(each.is_possible & each.value.is_null for each in known))
    return tuple(
        Outcome(value, is_free | mask) for value, mask in zip(_listed(result), masks, strict=False)
    )


def _listed(x: Any) -> list[Any]:
    """Each of its `values`, and then NULL if it can be that."""
    values = [everywhere(x, x.data_of(index)) for index in range(len(x.values))]
    return values + [everywhere(x, None)] * x.is_nullable


def _extremes(x: Any) -> list[Any]:
    far = x.exact.bound if x.exact else _FAR
    return [everywhere(x, each) for each in (None, -far, far)]


def everywhere(x: Any, data: float | None) -> Any:
    """Private values of the type of `x` that are all the same. None stands for NULL."""
    dtype = bool if x.type == "condition" else int if x.exact or x.type == "category" else float
    same = np.full(1, data or 0, dtype)
    return replace(x, data=same, is_null=np.full(1, data is None), outcomes=(), fetched=None)


def _any(masks: Iterator[Array]) -> Array:
    return functools.reduce(operator.or_, masks, ~_EVERYONE)
