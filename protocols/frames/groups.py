"""Counts and sums by the values of some columns. Nothing is opened.

In pooled rows, each party's own sums are its shares. In a linked frame, a secret bit for each row
says whether it is in each group of the columns that the base lacks. Those bits pick the row's
numbers, and `s.bincount` adds them up by the group that the base knows.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.grids import WIDE, from_digits, linked_grids
from protocols.frames.layout import NOBODY, Layout
from protocols.frames.moments import Moments, in_units, own_moments
from protocols.frames.outcomes import can_be
from protocols.frames.selection import Selection
from protocols.frames.series import Series
from protocols.frames.sharding import sum_rows

COUNT = mpc.Int(30)
NUMBER_BITS = 38

_HALF = NUMBER_BITS // 2
"""Products of two halves of a number add up over 2^25 rows."""
_ENTRIES_AT_ONCE = 1 << 21


class Groups:
    """People by the values of some columns. Anyone with a NULL among them is in no group.

    Each result has an axis for each of `by`, with an entry for each of its values.
    """

    def __init__(self, people: Selection, by: Sequence[Series]) -> None:
        self.people, self.by = people, [each.as_category() for each in by]
        self.shape = tuple(len(each.values) for each in by)
        self.hidden_axes = tuple(i for i, each in enumerate(by) if each.is_hidden)
        self._counts: mpc.Secret | None = None

    def counts(self) -> mpc.Secret:
        """The people in each group."""
        if self.people.is_pooled:
            first, second = self.counts_at_each_party()
            total: mpc.Secret = first + second
            return total
        if self._counts is None:
            self._counts = self._sums(None)[..., 0].to_secret(COUNT)
        return self._counts

    def moments(self, number: Series) -> Moments:
        """[[n, Σx], [Σx, Σx²]] on two further axes. Nobody who counts may have NULL for x."""
        s = self.people.s
        if self.people.is_pooled:
            keys, size = self._keys(None)
            ends = np.bincount(keys, minlength=size + 1).cumsum()
            parts = np.split(number.numbers()[np.argsort(keys, kind="stable"), None], ends[:size])
            own = np.array([own_moments(part) for part in parts[:size]])
            matrix = s.shares(own.reshape(*self.shape, 2, 2), modulus=WIDE)
            return Moments(matrix, matrix[..., 0] * 0, s.constant([False], mpc.Bit))
        [grid] = linked_grids(self.people, [number], NUMBER_BITS)
        sums = self._sums(grid.steps).to_shares(WIDE)
        count, total, squares = sums[..., 0], sums[..., 1], from_digits(sums.T[2:], _HALF).T
        matrix = mpc.stack([count, total, total, squares + sums[..., 3] * 2**_HALF], axis=-1)
        return in_units(matrix.reshape(*self.shape, 2, 2), [grid])

    def members(self) -> mpc.Secret:
        """By row, a bit for each group, of which the last column varies fastest."""
        return decoded(self.people.counts(), self.people.hide(*self.by), slice(None))

    def counts_at_each_party(self) -> list[mpc.Secret]:
        """For each party, how many of its people are in the group as far as it can tell alone.

        In pooled rows, those are its own people there. In a linked frame, a holder knows only its
        own columns and conditions, so the result has one entry along the other axes. It is −1 for
        a group that can hold people whom that holder does not have.
        """
        s, counts = self.people.s, []
        for party in s.parties:
            holder = None if self.people.is_pooled else party
            own = self._own_counts(holder, self.people.can_count_at(holder))
            counts.append(s.input(own, COUNT, owner=party, shape=own.shape))
        return counts

    def narrower_counts(self, holder: str) -> mpc.Secret:
        """As `counts_at_each_party`, but by the hidden columns too, where the holder can tell that
        only some of its people can have their values. Elsewhere it is −1."""
        can_count = self.people.can_count_at(holder)
        wider = self._own_counts(holder, can_count)
        hidden = [n if i in self.hidden_axes else 1 for i, n in enumerate(self.shape)]
        own = np.full(np.broadcast_shapes(wider.shape, hidden), -1)
        for cell in np.ndindex(*hidden) if holder == self.people.s.me else ():
            can_be_there = can_count
            for axis in self.hidden_axes:
                can_be_there = can_be_there & can_be(self.by[axis], cell[axis])
            counts = self._own_counts(holder, can_be_there)
            at = [
                slice(i, i + 1) if n > 1 else slice(None) for i, n in zip(cell, hidden, strict=True)
            ]
            own[tuple(at)] = np.where(counts == wider, -1, counts)
        return self.people.s.input(own, COUNT, owner=holder, shape=own.shape)

    def _own_counts(self, holder: str | None, is_counted: Array) -> Array:
        keys, size = self._keys(holder)
        keys = np.where(is_counted, keys, size)
        own = np.bincount(keys, minlength=size + 1)
        own[keys[NOBODY]] = -1
        shape = [n if i in self.axes_of(holder) else 1 for i, n in enumerate(self.shape)]
        return own[:size].reshape(shape)

    def is_known_to(self, holder: str) -> bool:
        """Whether a holder can tell from its own columns alone who is in each group."""
        deciding = (*self.by, *self.people.private_conditions.values())
        is_own = all(each.is_private_to(holder) for each in deciding)
        return is_own and not self.people.hidden_condition

    def axes_of(self, holder: str | None) -> list[int]:
        """The axes whose columns `holder` has in the clear."""
        return [i for i, each in enumerate(self.by) if each.is_private_to(holder)]

    def _keys(self, holder: str | None) -> tuple[Array, int]:
        """Each person's group by the holder's own columns, and how many such groups there are.
        That number is the key of anyone who is in none."""
        keys, size = np.where(self.people.passes_at(holder), 0, np.nan), 1
        for axis in self.axes_of(holder):
            keys, size = keys * self.shape[axis] + self.by[axis].numbers(), size * self.shape[axis]
        return np.nan_to_num(keys, nan=size).astype(np.int64), size

    def _sums(self, steps: mpc.Secret | Array | None) -> mpc.Shares:
        """The sums in each group of the `_powers` of each row's steps, or else of 1."""
        s, layout = self.people.s, self.people.layout
        assert isinstance(layout, Layout)
        known = self.axes_of(layout.base)
        others = [i for i in range(len(self.by)) if i not in known]
        far = [self.by[i] for i in others]
        self.people.hide(*far, *self.people.private_conditions.values())  # in one pass
        counts, far = self.people.counts(), self.people.hide(*far)
        keys, size = self._keys(layout.base)
        width = 1 if steps is None else 5
        row_size = width * math.prod(self.shape[i] for i in others)
        step = functools.partial(_sums_by_group, row_size=row_size, size=size, base=layout.base)
        columns = [counts, far, layout.by_row(keys) if known else None, steps]
        row_bytes = 32 * row_size + 4 * size + 2_000 * isinstance(steps, mpc.Secret)
        with s.section("sums"):
            sums = sum_rows(s, step, columns, row_bytes)
        axes = [*known, *others]
        sums = sums.reshape(*(self.shape[i] for i in axes), width)
        return sums.transpose((*np.argsort(axes).tolist(), len(axes)))


def _sums_by_group(
    s: mpc.Session,
    counts: mpc.Secret,
    hidden: Sequence[Series],
    keys: Array | None,
    steps: mpc.Secret | Array | None,
    *,
    row_size: int,
    size: int,
    base: str,
) -> mpc.Shares:
    """By the base's `keys`, of which those below `size` count, and by the `hidden` categories."""
    parts = []
    for rows in mpc.tiles(len(counts), _ENTRIES_AT_ONCE // row_size):
        s.progress("Sums by group", rows.stop, len(counts))
        bits = decoded(counts, hidden, rows)[..., None]
        if steps is None:
            picked = bits.to_shares(1 << 32)
        else:
            picked = _powers(s, steps[rows])[:, None] * bits
        if keys is None:
            parts.append(picked.sum(axis=0))
        else:
            parts.append(s.bincount(keys[rows], picked, size + 1, owner=base)[:size])
    return sum(parts[1:], parts[0])


def decoded(counts: mpc.Secret, categories: Sequence[Series], rows: slice) -> mpc.Secret:
    """For some rows, a bit for each group of hidden categories, in about one gate each."""
    members = counts[rows, None]
    for each in categories:
        is_known = members & ~each.is_null[rows, None] if each.is_nullable else members
        split, index = is_known[..., None], each.data[rows, None, None]
        for place in range(index.type.bits):
            chosen = split & (index >> place & 1).astype(mpc.Bit)
            split = mpc.concatenate([split ^ chosen, chosen], axis=-1)
        members = split[..., : len(each.values)].reshape(len(members), -1)
    return members


def _powers(s: mpc.Session, steps: Any) -> Any:
    """For each x = high·2^`_HALF` + low: 1, x, low², high·low and high²."""
    ones = s.shares(np.zeros(len(steps), int), bits=1) + 1
    if not isinstance(steps, mpc.Secret):
        high, low = steps >> _HALF, steps & (1 << _HALF) - 1
        own = np.column_stack([steps, low * low, high * low, high * high])
        return mpc.concatenate([ones[:, None], s.shares(own, bits=NUMBER_BITS + 1)], axis=1)
    low = (steps & min((1 << _HALF) - 1, steps.type.highest)).astype(
        mpc.UInt(min(_HALF, steps.type.bits))
    )
    high = (steps >> _HALF).astype(mpc.UInt(max(1, steps.type.bits - _HALF)))
    upper, lower = high.to_shares(), low.to_shares()
    products = [lower * low, lower * high, upper * high]
    return mpc.stack([ones, upper * 2**_HALF + lower, *products], axis=1)
