"""What a linkage by keys will cost, from its public sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from protocols.linkage.keys.candidates import Batch, Roles
from protocols.linkage.planning import expectation
from protocols.tables.text import counted

_BYTES = {"lan": (730, 125, 8000), "wan": (170, 9, 4000)}
"""As measured at 100,000 rows: for each key that is looked up, for scoring each byte that it
finds, and for deciding on each of the seeker's rows."""
_SET_UP = 400_000
_SMALL_STEPS = 14_000_000
"""The steps that are too small for Boolean shares, such as choosing the thresholds."""
_SWITCHES = 2.3
"""Of a join's permutation, for each key and each bit of their number."""
_STORE, _TAG = 3.75, 8
"""A key of the owner's takes so many cells of the join's store, each with a tag and the value."""
_START_SECONDS, _KEY_SECONDS, _BYTE_SECONDS = 1.0, 4e-6, 1.5e-6


@dataclass(frozen=True)
class KeysPlan:
    """`keys` counts those of a row, and `bytes` and `seconds` are estimates."""

    sizes: tuple[int, int]
    keys: int
    bytes: int
    seconds: float

    @classmethod
    def of(cls, sizes: tuple[int, int], work: Sequence[Batch], network: str) -> "KeysPlan":
        """Without `work`, it is one plain join."""
        per_key, per_byte, per_row = _BYTES[network]
        seeker, owner = Roles.of(sizes).in_order(sizes)
        traffic, seconds = 0.0, _START_SECONDS
        if not work:
            traffic += seeker * per_key + owner * _STORE * (_TAG + 3)
            seconds += sum(sizes) * _KEY_SECONDS
        for batch in work:
            sought, owned = (len(batch.keys) * size for size in (seeker, owner))
            width, joins = batch.circuit.row_bytes("owner"), len(batch.tiles)
            switches = _SWITCHES * math.log2(sought / joins)
            traffic += sought * (per_key + width * (switches + per_byte))
            traffic += joins * (_SET_UP + owned * _STORE * (_TAG + width))
            seconds += (sought + owned * joins) * _KEY_SECONDS + sought * width * _BYTE_SECONDS
        traffic += _SET_UP + bool(work) * (_SMALL_STEPS + seeker * per_row)
        return cls(sizes, sum(len(batch.keys) for batch in work) or 1, round(traffic), seconds)

    def __str__(self) -> str:
        pairs = self.keys * Roles.of(self.sizes).in_order(self.sizes)[0]
        return (
            f"{self.sizes[0]:,} and {counted(self.sizes[1], 'row')} with "
            f"{counted(self.keys, 'match key')} each: {counted(pairs, 'pair')} "
            f"to compare. {expectation(self.bytes, self.seconds)}"
        )
