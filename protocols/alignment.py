"""An alignment by ids, and its file: what hidden linkage writes, and analyses of linked data read.

    {"format": 1, "run": TOKEN, "size": N, "slots": {"alice": {ID: SLOT, …}, "bob": {…}}}

A holder that runs alone has only its own entry of `slots`. The two halves together show the links.
"""

import functools
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

import mpc
from mpc.files import FilePath, check_entries, check_format, read_text, replacing
from mpc.typing import Array
from protocols.tables.text import counted, quoted

__all__ = ["AlignedIds"]

MAX_SLOTS = 32_000_000
MAX_FILE_BYTES = 2_000_000_000

_HOLDERS = ("alice", "bob")
_TOKEN = re.compile(r"[!-~]{1,128}")


@dataclass(frozen=True, repr=False)
class AlignedIds:
    """Each holder's slot for each of its ids. Two ids with one slot are linked.

    An analysis runs over all slots, since to skip the empty ones would show the peer which of its
    rows are linked. A holder lays its table out like this:

        half = AlignedIds.load("alignment.json").select(s.me, table["id"])
        half.agree(s)
        ages = half.spread(table["age"].to_numpy())  # a number for each slot
    """

    run: str
    """A token that both halves of one run have."""
    size: int
    """The number of slots."""
    slots: Mapping[str, Mapping[str, int]]
    """For alice, bob or both."""

    def __post_init__(self) -> None:
        if not (isinstance(self.run, str) and _TOKEN.fullmatch(self.run)):
            raise mpc.InputError(
                "`run` must be a token of 1 to 128 ASCII characters, without spaces."
            )
        if type(self.size) is not int or not 0 <= self.size <= MAX_SLOTS:
            raise mpc.InputError(f"`size` must be a whole number from 0 to {MAX_SLOTS:,}.")
        if not (isinstance(self.slots, Mapping) and self.slots):
            raise mpc.InputError("`slots` must have an entry for alice, for bob or for both.")
        check_entries(self.slots, _HOLDERS, "`slots`")
        for holder, slots in self.slots.items():
            _check_slots(holder, slots, self.size)
        if sum(map(len, self.slots.values())) > self.size:
            raise mpc.InputError("`size` must be at least the number of both holders' ids.")

    def __repr__(self) -> str:
        return f"<alignment of {self.size:,} slots, with the ids of {' and '.join(self.slots)}>"

    def half(self, holder: str) -> "AlignedIds":
        """What `holder` may see."""
        return AlignedIds(self.run, self.size, {holder: self._own(holder)})

    def merge(self, other: "AlignedIds") -> "AlignedIds":
        """Both halves of one run, for someone who may see the links."""
        if (self.run, self.size) != (other.run, other.size):
            raise mpc.InputError("These halves of an alignment come from different runs.")
        return AlignedIds(self.run, self.size, {**self.slots, **other.slots})

    def select(self, holder: str, ids: Iterable[str]) -> "AlignedIds":
        """`holder`'s half for a table whose rows have these `ids`, in their order.

        The table may be any subset of the rows that were linked.
        """
        own, wanted = self._own(holder), list(ids)
        if unknown := [each for each in wanted if each not in own]:
            raise mpc.InputError(
                f"The alignment has no slot for {counted(len(unknown), 'id')} of {holder}, such as "
                f"{quoted(str(unknown[0]))}. Use the id column that was linked, or link again."
            )
        if len(selected := {each: own[each] for each in wanted}) < len(wanted):
            [(repeated, _)] = Counter(wanted).most_common(1)
            raise mpc.InputError(
                f"{holder} has the id {quoted(repeated)} twice. Each row needs an id of its own."
            )
        return AlignedIds(self.run, self.size, {holder: selected})

    def rows(self, holder: str, ids: Iterable[str]) -> mpc.Alignment:
        """The slots of `select(holder, ids)`, without the ids."""
        return self.select(holder, ids).alignment

    @property
    def holder(self) -> str:
        """Whose half this is."""
        if len(self.slots) > 1:
            raise mpc.InputError(
                "This alignment has both halves. Take one with select(holder, ids) or half(holder)."
            )
        return next(iter(self.slots))

    @functools.cached_property
    def alignment(self) -> mpc.Alignment:
        """A half's slots, in the order of its ids."""
        own = self.slots[self.holder]
        return mpc.Alignment(self.size, np.fromiter(own.values(), np.int64, len(own)))

    @property
    def present(self) -> Array:
        """For each slot, whether this half has an id there."""
        return self.spread(np.ones(len(self.alignment.slots), bool))

    def spread(self, values: object) -> Array:
        """A row for each slot: `values`, one for each id of this half, and 0 elsewhere."""
        return self.alignment.spread(values)

    def agree(self, s: mpc.Session) -> None:
        """Refuse halves that do not belong together. Call it before any other step."""
        if self.holder != s.me:
            raise mpc.InputError(f"These rows were laid out for {self.holder}, not for {s.me}.")
        own = [self.run, self.size]
        if s.exchange(own) != own:
            raise mpc.MismatchError(
                "The two alignments come from different runs. Each holder must use the file that "
                "it got from the same hidden linkage."
            )

    def save(self, path: FilePath) -> None:
        """Write the file, which only its owner can read."""
        with replacing(path, unnamed=True, private=True) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    def to_json(self) -> str:
        slots = {holder: self.slots[holder] for holder in _HOLDERS if holder in self.slots}
        content = {"format": 1, "run": self.run, "size": self.size, "slots": slots}
        return json.dumps(content, ensure_ascii=False, default=dict) + "\n"

    @classmethod
    def load(cls, path: FilePath, *others: FilePath) -> "AlignedIds":
        """The alignment in a file, or in the files of its two halves."""
        stored = _read(path)
        try:
            aligned = cls(stored.run, stored.size, {str(k): v for k, v in stored.slots.items()})
        except mpc.InputError as error:
            raise mpc.InputError(f"{path}: {error}") from None
        return aligned.merge(cls.load(*others)) if others else aligned

    def _own(self, holder: str) -> Mapping[str, int]:
        if holder not in self.slots:
            raise mpc.InputError(
                f"This alignment has the ids of {' and '.join(self.slots)}, and not of {holder}. "
                "Each holder uses the file that its own run wrote, in the role that it had then."
            )
        return self.slots[holder]


def _check_slots(holder: str, slots: object, size: int) -> None:
    if not isinstance(slots, Mapping):
        raise mpc.InputError(f"The slots of {holder} must be an object, with a slot for each id.")
    is_taken = bytearray(size)
    for id, slot in slots.items():
        if not (isinstance(id, str) and id):
            raise mpc.InputError(f"Each id of {holder} must be a text, and not empty.")
        if type(slot) is not int or not 0 <= slot < size or is_taken[slot]:
            raise mpc.InputError(
                f"The slot of {holder}'s id {quoted(id)} must be a whole number below {size:,} "
                f"that no other id of {holder} has."
            )
        is_taken[slot] = True


class _Header(msgspec.Struct):
    """It is read first, since a later format may have other entries."""

    format: int


class _File(_Header, forbid_unknown_fields=True):
    run: str
    size: int
    slots: dict[Literal["alice", "bob"], dict[str, int]]


def _read(path: FilePath) -> _File:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        check_format(msgspec.json.decode(text, type=_Header).format, path)
        stored = msgspec.json.decode(text, type=_File)
        # msgspec lets the last of two equal names count, and then holds fewer texts than the file.
        names = len(_File.__struct_fields__) + sum(1 + len(own) for own in stored.slots.values())
        if _count_texts(text) > names + 1:  # The one text that is no name is the run's token.
            json.loads(text, object_pairs_hook=_refuse_repeats)
    except (ValueError, RecursionError) as error:
        raise mpc.InputError(f"{path} is not an alignment in JSON. {error}.") from None
    return stored


def _count_texts(valid_json: str) -> int:
    return valid_json.replace("\\\\", "").replace('\\"', "").count('"') // 2


def _refuse_repeats(pairs: list[tuple[str, object]]) -> None:
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"The name {quoted(name)} is repeated")
