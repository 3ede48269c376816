"""Which of a frame's rows count, and the step from private values to hidden ones."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.layout import Layout, Part, Stack
from protocols.frames.operations import is_true, logical_and
from protocols.frames.outcomes import Outcome, can_be
from protocols.frames.series import Series, applied

Cohort = Literal["alice", "bob", "both"]
Copies = weakref.WeakKeyDictionary[Series, Series]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """People of whom some count. A condition keeps every row, so no size depends on the data."""

    layout: Layout | Stack
    cohort: Cohort
    private_conditions: Mapping[str | None, Series]
    """For a holder, which of its people pass. The base always has one, as have pooled rows."""
    in_file: Mapping[str, Series] = field(default_factory=dict)
    """For each holder of linked people, the condition that it has a person."""
    hidden_condition: Series | None = None
    is_filtered: bool = False
    """Whether a user's condition has chosen them."""
    _copies: Copies = field(default_factory=Copies, compare=False)
    grids: dict[tuple[Series, int], Any] = field(default_factory=dict, compare=False, init=False)
    """Those made for just these people, by their column and bits."""

    @property
    def s(self) -> mpc.Session:
        return self.layout.s

    @property
    def is_pooled(self) -> bool:
        return next(iter(self.private_conditions)) is None

    def where(self, *conditions: Series) -> Self:
        """The people for whom all of `conditions` are true."""
        private, hidden = dict(self.private_conditions), self.hidden_condition
        for each in (applied(is_true, each) for each in conditions):
            if each.is_hidden:
                hidden = applied(logical_and, hidden, each) if hidden else each
            elif not (each.is_constant and each.data):
                each = self.placed(each)
                before = private.get(each.holder)
                private[each.holder] = applied(logical_and, before, each) if before else each
        return replace(self, private_conditions=private, hidden_condition=hidden)

    def complete(self, *columns: Series) -> Self:
        """The people for whom none of `columns` is NULL."""
        return self.where(*(each.known() for each in columns))

    def all_of(self, holder: str) -> Self:
        """Those of a holder's people who would count, were it not for its own conditions."""
        conditions = {**self.private_conditions, holder: self.in_file[holder]}
        return replace(self, private_conditions=conditions)

    def placed(self, series: Series) -> Series:
        """A constant as a private column of the base. Any other is left as it is."""
        if not series.is_constant:
            return series
        holder, people = next(iter(self.private_conditions.items()))
        data = np.full(len(people.data), series.data)
        is_null = np.full(len(data), True) if series.is_null else np.False_
        return replace(series, data=data, is_null=is_null, holder=holder)

    def passes_at(self, holder: str | None) -> Array:
        """Which of a holder's people meet its own conditions, as private values."""
        own = self.private_conditions.get(holder)
        return np.ones(1, bool) if own is None else np.asarray(own.data)

    def can_count_at(self, holder: str | None) -> Array:
        """Which of a holder's people can meet all the conditions, as far as it can tell."""
        hidden = self.hidden_condition
        return self.passes_at(holder) & (can_be(hidden, True) if hidden else True)

    def counts(self) -> mpc.Secret:
        """For each row, whether it counts."""
        conditions = [*self.private_conditions.values(), *filter(None, [self.hidden_condition])]
        counts: mpc.Secret = mpc.stack([each.data for each in self.hide(*conditions)]).all(axis=0)
        return counts

    def hide(self, *columns: Series) -> list[Series]:
        """The same columns, with the private ones hidden. Each is fetched only once."""
        return hidden_copies(columns, self.layout.hide, self._copies)


def hidden_copies(
    columns: Sequence[Series], hide: Callable[[list[Part]], list[Any]], copies: Copies
) -> list[Series]:
    """`columns`, of which those that are private and not yet among `copies` go through `hide`."""
    private = (each for each in columns if not (each.is_hidden or each.is_constant or each.fetched))
    new = [each for each in dict.fromkeys(private) if each not in copies]
    parts: list[Part] = []
    for each in new:
        parts.append((each.holder, each.data, each.secret_type))
        parts += [(each.holder, each.is_null, mpc.Bit)] * np.ndim(each.is_null)
    arrays = iter(hide(parts))
    for each in new:
        data, is_null = next(arrays), next(arrays) if np.ndim(each.is_null) else each.is_null
        own = (Outcome(replace(each)),) if each.is_own else ()
        copies[each] = replace(each, data=data, is_null=is_null, holder=None, outcomes=own)
    return [each.fetched or copies.get(each, each) for each in columns]
