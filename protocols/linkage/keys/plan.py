"""The work of a linkage by keys and its cost, both from the public sizes."""

import math
from dataclasses import dataclass

import mpc
from protocols.linkage.keys.candidates import Batch, batches
from protocols.linkage.keys.ids import cut_of
from protocols.linkage.keys.parts import Cut
from protocols.linkage.keys.roles import Roles
from protocols.linkage.keys.shortlist import Shortlist
from protocols.linkage.methods import Keys
from protocols.linkage.planning import expectation
from protocols.tables.text import counted

_MOST_WITH_MANY = 4_000_000
"""Of either file's rows, where several may link to one. No shortlist and no parts serve there."""

_BYTES = {"lan": (730, 125, 8000, 280, 4), "wan": (170, 9, 4000, 14, 0.2)}
"""As measured at 100,000 rows: for each key that is looked up, for scoring each byte that it
finds, for deciding on each of the seeker's rows, for each key and place of a shortlist, and for
an OT."""
_CANDIDATE_BYTES = 6
_SET_UP = 400_000
_SMALL_STEPS = 14_000_000
"""The steps that are too small for Boolean shares, such as choosing the thresholds."""
_SWITCHES, _DISTINCT_SWITCHES = 2.3, 1.3
"""Of a join's permutation, for each key and each bit of their number: with repeats, and without."""
_STORE, _TAG = 3.75, 8
"""A key of the owner's takes so many cells of the join's store, each with a tag and the value."""
_START_SECONDS, _KEY_SECONDS, _BYTE_SECONDS = 1.0, 4e-6, 8e-9
"""Beside reading the keys, the work is in step with the bytes that it would take on `lan`."""


@dataclass(frozen=True)
class Work:
    """Small files score all that their `batches` of keys find, and large ones a `shortlist`. With
    neither, one plain join does."""

    roles: Roles
    batches: list[Batch]
    shortlist: Shortlist | None

    @classmethod
    def of(cls, settings: Keys, sizes: tuple[int, int]) -> "Work":
        roles, kinds = Roles.of(sizes, settings.many), settings.fields
        if roles.is_many and max(sizes) > _MOST_WITH_MANY:
            raise mpc.InputError(
                f"With `many={settings.many!r}`, a file may have at most {_MOST_WITH_MANY:,} rows. "
                "Give the rows of one person the same id instead."
            )
        if kinds == ("exact",) or not all(sizes):
            return cls(roles, [], None)
        number_bits = max(1, (sum(sizes) - 1).bit_length())
        shortlist = Shortlist.of(kinds, roles, number_bits)
        return cls(roles, [] if shortlist else list(batches(kinds, roles, number_bits)), shortlist)


@dataclass(frozen=True)
class KeysPlan:
    """`keys` counts those of a row, and `pairs` those that are scored. `bytes` and `seconds` are
    estimates."""

    sizes: tuple[int, int]
    keys: int
    pairs: int
    bytes: int
    seconds: float

    @classmethod
    def of(cls, settings: Keys, sizes: tuple[int, int], network: str) -> "KeysPlan":
        per_key, per_byte, per_row, per_listing, per_ot = _BYTES[network]
        work = Work.of(settings, sizes)
        seeker, owner = work.roles.sought, work.roles.owned
        traffic, seconds = float(_SET_UP), _START_SECONDS

        def add_joins(count: int, sought: int, owned: int, width: int, switches: float) -> None:
            """So many joins have `sought` keys in all, and `owned` keys each."""
            nonlocal traffic, seconds
            traffic += sought * (per_key + width * switches * math.log2(max(2, sought / count)))
            traffic += count * (_SET_UP + owned * _STORE * (_TAG + width))
            seconds += (sought + owned * count) * _KEY_SECONDS

        def add_parts(cut: Cut, owned: int, width: int, result_width: int) -> None:
            nonlocal traffic
            sought = cut.parts * cut.sought
            add_joins(cut.parts, sought, owned // cut.parts, width, _DISTINCT_SWITCHES)
            if cut.parts > 1:
                traffic += round(sought * (result_width + per_ot) * math.log2(cut.parts * cut.cell))

        keys = sum(len(batch.keys) for batch in work.batches) or 1
        pairs = keys * seeker
        for batch in work.batches:
            count, width = len(batch.keys), batch.circuit.row_bytes("owner")
            add_joins(len(batch.tiles), count * seeker, count * owner, width, _SWITCHES)
            traffic += count * seeker * width * per_byte
        if listed := work.shortlist:
            keys, pairs = len(listed.keys), listed.places
            width = (owner + pairs).bit_length() // 8 + 1
            for cut in (cut for batch in listed.batches() for cut in batch.values()):
                add_parts(cut, cut.keys * owner, width, width)
            width = listed.circuit.row_bytes("owner")
            add_parts(listed.fetching, owner, width, _CANDIDATE_BYTES)
            traffic += pairs * width * per_byte
            traffic += _SMALL_STEPS + pairs * (per_row + keys * per_listing)
        elif work.batches:
            traffic += _SMALL_STEPS + seeker * per_row
        else:
            traffic += seeker * per_key + owner * _STORE * (_TAG + 3)
            seconds += sum(sizes) * _KEY_SECONDS
            if (cut := cut_of(work.roles)).parts > 1:
                traffic += seeker * (4 + per_ot) * math.log2(cut.parts * cut.cell)
        on_lan = traffic if network == "lan" else cls.of(settings, sizes, "lan").bytes
        return cls(sizes, keys, pairs, round(traffic), seconds + on_lan * _BYTE_SECONDS)

    def __str__(self) -> str:
        return (
            f"{self.sizes[0]:,} and {counted(self.sizes[1], 'row')} with "
            f"{counted(self.keys, 'match key')} each: {counted(self.pairs, 'pair')} "
            f"to compare. {expectation(self.bytes, self.seconds)}"
        )
