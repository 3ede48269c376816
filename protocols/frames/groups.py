"""Counts and sums by the values of some columns. Nothing is opened.

In pooled rows, each party's own sums are its shares. In a linked frame, a secret bit for each row
says whether it is in each group of the columns that the base lacks. Those bits pick the row's
numbers, and `s.bincount` adds them up by the group that the base knows.
"""

from collections.abc import Callable, Sequence

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.frame import Frame
from protocols.frames.grids import WIDE, from_digits, linked_grids
from protocols.frames.layout import NOBODY
from protocols.frames.moments import Moments, in_units, own_moments
from protocols.frames.series import Hidden, Private, Series

COUNT = mpc.Int(30)

_HALF = 19
"""Half the bits of a number in a sum of squares. Products of halves add up over 2^25 rows."""
_ENTRIES_AT_ONCE = 1 << 21


class Groups:
    """A frame's people by the values of some categories. Anyone with a NULL among them is in none.

    Each result has an axis for each of `by`, with an entry for each of its values.
    """

    def __init__(self, frame: Frame, by: Sequence[Series]) -> None:
        self.frame, self.by = frame, by
        self.shape = tuple(len(each.values) for each in by)

    def counts(self) -> mpc.Secret:
        """The people in each group."""
        if self.frame.layout is None:
            first, second = self.counts_at_each_party()
            total: mpc.Secret = first + second
            return total
        return self._sums(1, lambda rows: None)[..., 0].to_secret(COUNT)

    def moments(self, number: Series) -> Moments:
        """[[n, Σx], [Σx, Σx²]] on two further axes. Nobody who counts may have NULL for x."""
        s = self.frame.s
        if self.frame.layout is None:
            assert isinstance(number, Private)
            keys, size = self._keys(None)
            ends = np.bincount(keys, minlength=size + 1).cumsum()
            parts = np.split(number.data[np.argsort(keys, kind="stable"), None], ends[:size])
            own = np.array([own_moments(part) for part in parts[:size]])
            matrix = s.shares(own.reshape(*self.shape, 2, 2), modulus=WIDE)
            return Moments(matrix, matrix[..., 0] * 0, s.constant([False], mpc.Bit))
        [grid] = linked_grids(self.frame, [number], 2 * _HALF)
        sums = self._sums(5, lambda rows: _powers(s, grid.steps[rows])).to_shares(WIDE)
        count, total, squares = sums[..., 0], sums[..., 1], from_digits(sums.T[2:], _HALF).T
        matrix = mpc.stack([count, total, total, squares + sums[..., 3] * 2**_HALF], axis=-1)
        return in_units(matrix.reshape(*self.shape, 2, 2), [grid])

    def counts_at_each_party(self) -> list[mpc.Secret]:
        """For each party, how many of its people are in the group as far as it can tell alone.

        In pooled rows, those are its own people there. In a linked frame, a holder knows only its
        own columns and conditions, so the result has one entry along the other axes. It is −1 for
        a group that can hold people whom that holder does not have.
        """
        s, counts = self.frame.s, []
        for party in s.parties:
            holder = party if self.frame.layout else None
            keys, size = self._keys(holder)
            own = np.bincount(keys, minlength=size + 1)
            own[keys[NOBODY]] = -1
            shape = [n if i in self.axes_of(holder) else 1 for i, n in enumerate(self.shape)]
            counts.append(s.input(own[:size].reshape(shape), COUNT, owner=party, shape=shape))
        return counts

    def is_known_to(self, holder: str) -> bool:
        """Whether a holder can tell from its own columns alone who is in each group."""
        deciding = (*self.by, *self.frame.conditions)
        return all(isinstance(each, Private) and each.holder == holder for each in deciding)

    def axes_of(self, holder: str | None) -> list[int]:
        """The axes whose columns `holder` has in the clear."""
        return [
            i
            for i, each in enumerate(self.by)
            if isinstance(each, Private) and each.holder == holder
        ]

    def _keys(self, holder: str | None) -> tuple[Array, int]:
        """Each person's group by the holder's own columns, and how many such groups there are.
        That number is the key of anyone who is in none."""
        keys, size = np.where(self.frame.passes_at(holder), 0, np.nan), 1
        for axis in self.axes_of(holder):
            keys, size = keys * self.shape[axis] + self.by[axis].data, size * self.shape[axis]
        return np.nan_to_num(keys, nan=size).astype(np.int64), size

    def _members(self) -> mpc.Secret:
        """By row, whether it is in each group of the other holder's and the hidden columns."""
        layout = self.frame.layout
        assert layout
        keys, size = self._keys(layout.other)
        [members] = layout.hide([(layout.other, keys[:, None] == np.arange(size), mpc.Bit)])
        for condition in self.frame.hidden_conditions:
            members &= condition[:, None]
        for each in self.by:
            if isinstance(each, Hidden):
                values = mpc.stack([each.equals(i).data for i in range(len(each.values))], axis=1)
                members = (members[:, :, None] & values[:, None]).reshape(layout.rows, -1)
        return members

    def _sums(self, width: int, numbers: Callable[[slice], mpc.Shares | None]) -> mpc.Shares:
        """The sums in each group of `width` shared numbers for each row, or else of 1."""
        s, layout, members = self.frame.s, self.frame.layout, self._members()
        assert layout
        keys, size = self._keys(layout.base)
        keys, parts = layout.by_row(keys), []
        with s.section("sums"):
            for rows in mpc.tiles(layout.rows, _ENTRIES_AT_ONCE // (members.shape[1] * width)):
                s.progress("Sums by group", rows.stop, layout.rows)
                bits, own = members[rows, :, None], numbers(rows)
                picked = bits.to_shares(1 << 32) if own is None else own[:, None] * bits
                parts.append(s.bincount(keys[rows], picked, size + 1, owner=layout.base)[:size])
        axes = [*self.axes_of(layout.base), *self.axes_of(layout.other)]
        axes += [i for i in range(len(self.by)) if i not in axes]
        sums = sum(parts[1:], parts[0]).reshape(*(self.shape[i] for i in axes), width)
        return sums.transpose((*np.argsort(axes).tolist(), len(axes)))


def _powers(s: mpc.Session, steps: mpc.Secret | Array) -> mpc.Shares:
    """For each x = high·2^`_HALF` + low: 1, x, low², high·low and high²."""
    high, low = steps >> _HALF, steps & (1 << _HALF) - 1
    ones = s.shares(np.zeros(len(steps), int), bits=1) + 1
    if not isinstance(steps, mpc.Secret):
        own = np.column_stack([steps, low * low, high * low, high * high])
        return np.column_stack([ones, s.shares(own, bits=2 * _HALF + 1)])
    high, low = (each.astype(mpc.UInt(_HALF)) for each in (high, low))
    upper, lower = high.to_shares(), low.to_shares()
    products = [lower * low, upper * low, upper * high]
    return mpc.stack([ones, upper * 2**_HALF + lower, *products], axis=1)
