"""Columns of numbers whose mean or coefficient would be about a few people."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Groups
from protocols.frames.groups import COUNT
from protocols.frames.selection import Selection
from protocols.frames.series import Series, applied, condition
from protocols.release.counts import counts_that_matter
from protocols.release.rules import Rules


def has_two_values(people: Selection, number: Series) -> Any:
    """Whether a column has just two numbers, so that its mean would be a count."""
    if number.is_hidden:
        x, counts = number.data, people.counts()
        far = number.exact.bound if number.exact else np.inf
        least, greatest = mpc.where(counts, x, far).min(), mpc.where(counts, x, -far).max()
        return ~(counts & (x != least) & (x != greatest)).any()
    has_two = len(np.unique(_own_numbers(people, number))) == 2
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


def rest_on_few(
    people: Selection, numbers: Sequence[Series], rules: Rules
) -> tuple[mpc.Secret, mpc.Secret]:
    """For a fit: whether in any column too few people differ from the rest, and for each column
    whether one row of its holder's could outweigh them all.

    The line would pass through that row, and give its holder the other's value. The row need not
    be linked, so the answer does not say whether it is.
    """
    s, unusual = people.s, [_unusual(people, each) for each in numbers]
    none = s.constant(np.zeros(len(numbers), bool), mpc.Bit)
    if not numbers:
        return s.constant(False, mpc.Bit), none
    if people.is_pooled:
        counts = mpc.stack([counts_that_matter(Groups(people.where(x), [])) for x in unusual])
        return ((counts > 0) & (counts < rules.min_cell)).any(), none
    counts = (mpc.stack([x.data for x in people.hide(*unusual)]) & people.counts()).sum(axis=1)
    own = [_people_to_outweigh(_own_numbers(people, x)) if x.is_own else 0 for x in numbers]
    needed = mpc.maximum(*s.inputs(np.array(own), COUNT, shape=len(numbers)))
    return (counts < rules.min_cell).any(), counts < needed


def _people_to_outweigh(numbers: Array) -> int:
    """How many people of the usual spread have as large a sum of squares as the farthest alone."""
    distances = np.sort(abs(numbers - np.median(numbers))) if len(numbers) else numbers
    usual = distances[distances > 0][:-1]
    if not len(usual):
        return 0
    return int(min(distances[-1] ** 2 / np.mean(usual**2), COUNT.highest))


def _unusual(people: Selection, number: Series) -> Series:
    """The condition that a number is not the commonest."""
    if number.is_hidden or number.fetched:  # Its holder's answer would take another pass.
        [x] = people.hide(number)
        return condition(x.data != _majority(x.data, people.counts()))
    distinct, times = np.unique(_own_numbers(people, number), return_counts=True)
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


def _own_numbers(people: Selection, number: Series) -> Array:
    """The `data` of those of this party's people who meet its own conditions."""
    is_used = people.passes_at(number.holder) & ~number.is_null
    return np.asarray(number.data[np.broadcast_to(is_used, number.data.shape)])
