"""Columns in which nearly all people have the same number, or one of two."""

import functools
import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.selection import Selection
from protocols.frames.series import Series, applied, condition
from protocols.release.counts import counts_that_matter
from protocols.release.rules import Rules


def has_two_values(people: Selection, number: Series) -> Any:
    """Whether a column has just two numbers, so that its mean would be a count."""
    if number.is_hidden:
        x, (least, greatest) = number.data, extremes(people, number)
        return ~(people.counts() & (x != least) & (x != greatest)).any()
    has_two = len(np.unique(own_numbers(people, number))) == 2
    first, second = people.s.inputs(has_two, mpc.Bit, shape=())
    return first | second


def are_nearly_alike(groups: Groups, number: Series, rules: Rules) -> mpc.Secret:
    """Whether all but a few of each group have the commonest number, or 0."""
    tests = [_unusual(groups.people, number)]
    if number.is_hidden:  # One group's commonest is often 0, where that of all is not.
        tests.append(applied(lambda x: condition((x.data != 0) & ~x.is_null), number))
    others = mpc.concatenate(
        [counts_that_matter(Groups(groups.people.where(each), groups.by)) for each in tests]
    )
    are_alike: mpc.Secret = ((others > 0) & (others < rules.min_cell)).any(axis=0)
    return are_alike


def count_unusual(people: Selection, numbers: Mapping[str, Series]) -> dict[str, mpc.Secret]:
    """For each column, the `counts_that_matter` of those who differ from its commonest number."""
    unusual = [_unusual(people, each) for each in numbers.values()]
    if people.is_pooled or not unusual:
        counts: Any = [counts_that_matter(Groups(people.where(x), [])) for x in unusual]
    else:
        bits = mpc.stack([x.data for x in people.hide(*unusual)]) & people.counts()
        counts = bits.sum(axis=1, keepdims=True)
    return dict(zip(numbers, counts, strict=True))


def extremes(people: Selection, number: Series) -> tuple[Any, Any]:
    """The least and the greatest `data` of a hidden number, among those who count."""
    x, counts = number.data, people.counts()
    far = number.exact.bound if number.exact else np.inf
    return mpc.where(counts, x, far).min(), mpc.where(counts, x, -far).max()


def _unusual(people: Selection, number: Series) -> Series:
    """The condition that a number is not the commonest."""
    if number.is_hidden or number.fetched:  # Its holder's answer would take another pass.
        [x] = people.hide(number)
        return condition(x.data != _majority(x.data, people.counts()))
    distinct, times = np.unique(own_numbers(people, number), return_counts=True)
    usual = distinct[times.argmax()] if len(distinct) else 0
    return replace(condition((number.data != usual) & ~number.is_null), holder=number.holder)


def _majority(x: mpc.Secret, counts: mpc.Secret) -> mpc.Secret:
    """The value of more than half of those who count, if there is one: bit by bit."""
    whole = x.view(mpc.UInt(x.type.bits))
    places = range(x.type.bits)
    bits = mpc.stack([(whole >> place & 1).astype(mpc.Bit) for place in places])
    votes = ((bits & counts).sum(axis=1) > counts.sum() >> 1).astype(whole.type)
    value: mpc.Secret = functools.reduce(operator.xor, (votes[i] << i for i in places))
    return value.view(x.type)


def own_numbers(people: Selection, number: Series) -> Array:
    """The `data` of those of this party's people who meet its own conditions."""
    is_used = people.passes_at(number.holder) & ~number.is_null
    return np.asarray(number.data[np.broadcast_to(is_used, number.data.shape)])
