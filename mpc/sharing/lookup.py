"""Shares of an entry of a public table at a secret index, for traffic near √size.

The table is a matrix: the low bits of the index pick a row, and the high bits a column.

1. The parties hold XOR shares of a vector with a single 1. Each further bit b of the index
   doubles it, from e to (e ⊕ b·e, b·e), until it points at the row.
2. Each party adds up the rows that its share selects. The shares differ in that row alone, so the
   difference of the two sums is that row or its negative.
3. The shares' counts of ones differ by +1 or −1 accordingly, so bit 1 of their difference says
   which. The high bits halve the row until one entry is left, and that bit corrects its sign.

Each bit takes one exchange. Where rounds count for more than bytes, a *digit* of several bits takes
one: a circuit makes a bit for each value of the digit but 0, and these all multiply at once.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from mpc import kernel
from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ONE, Circuit
from mpc.primitives.networks import NetworkModel
from mpc.primitives.rings import Ring
from mpc.sharing.multiplexer import Multiplexer
from mpc.typing import Array

FIRST_BITS = 3
"""The bits of the index that a circuit turns into the first byte of the vector."""

_MOST_BYTES = 64 << 20
_DIGIT = 4
_FEW = 4096
"""Up to so many indices, the gates for longer digits cost less than the rounds that they save."""


def _unit_vector(c: Builder, one: int, number: Word) -> Word:
    vector = [one]
    for bit in number:
        upper = ints.keep_if(c, bit, vector)
        vector = [*map(c.xor, vector, upper), *upper]
    return vector


@functools.lru_cache(64)
def _first_step(width: int, digits: tuple[int, ...]) -> Circuit:
    c = Builder()
    index, ends = c.input(width), list(itertools.accumulate(digits, initial=FIRST_BITS))
    # No bit is set for an index beyond the next power of two. Up to there, the table is padded.
    is_inside, index = c.not_(ints.any_of(c, index[ends[-1] :])), ints.resize(index, ends[-1])
    values = [_unit_vector(c, ONE, index[a:b])[1:] for a, b in itertools.pairwise(ends)]
    return c.finish([_unit_vector(c, is_inside, index[:FIRST_BITS]), *values])


def _digits(bits: int, most: int) -> list[int]:
    """The fewest digits that have so many bits in all, of nearly one length."""
    count = -(-bits // most)
    return [(bits + i) // count for i in range(count)]


class Table:
    def __init__(self, entries: Array, ring: Ring, indices: int, network: NetworkModel) -> None:
        """`entries[index]` is a vector of elements of a ring within 2^64."""
        count, self.width = entries.shape
        self.ring = ring
        self.index_bits = max(FIRST_BITS, (count - 1).bit_length())
        balanced = (count * self.width * ring.size * 8 - 1).bit_length() // 2
        self.row_bits = min(max(balanced, FIRST_BITS), self.index_bits)
        most = _DIGIT if network.is_slow and indices <= _FEW else 1
        self._row_digits = _digits(self.row_bits - FIRST_BITS, most)
        self._column_digits = _digits(self.index_bits - self.row_bits, most)
        rows = 1 << self.row_bits
        self._used = -(-count // rows) * self.width
        padded = np.zeros((self._used // self.width * rows, self.width), np.uint64)
        padded[:count] = entries
        matrix = padded.reshape(-1, rows // 4, 4, self.width).transpose(1, 2, 0, 3)
        fours = matrix.reshape(rows // 4, 4, -1)
        self._sums = np.zeros((rows // 4, 16, -(-self._used // 16) * 16), np.uint64)
        sums = self._sums[:, :, : self._used]
        for i in range(4):  # the sum of every subset of four rows
            sums[:, 1 << i : 2 << i] = sums[:, : 1 << i] + fours[:, i, None]
        held = rows // 8 + 8 * self._sums.shape[2] + 32 * self.index_bits
        self.at_once = min(64 * network.batch, _MOST_BYTES) // held
        """Indices that fit in memory together."""

    def first_step(self, width: int) -> Circuit:
        """From an index of `width` bits to the vector's first byte, and its digits' values."""
        return _first_step(width, (*self._row_digits, *self._column_digits))

    def look_up(
        self,
        first_byte: Array,
        index: Multiplexer,
        is_first: bool,
        share: Callable[[Array], Multiplexer],
    ) -> Array:
        """`index` has the digits' values. `share` makes a multiplexer of XOR-shared bits."""
        vector, count = first_byte, len(first_byte)
        digits = self._each_digit(index)
        for digit in itertools.islice(digits, len(self._row_digits)):
            copies = np.broadcast_to(vector[:, None], (*digit.bits.shape, vector.shape[1]))
            upper = digit.mask(copies.reshape(-1, vector.shape[1])).reshape(copies.shape)
            lower = vector ^ np.bitwise_xor.reduce(upper, axis=1)
            vector = np.concatenate([lower, upper.reshape(count, -1)], axis=1)
        ones = np.bitwise_count(vector).sum(axis=1, dtype=np.uint8)
        is_negative = share((ones if is_first else -ones) >> 1 & 1)
        sums = np.empty((len(vector), self._sums.shape[2]), np.uint64)
        kernel.current().select_sums(vector, self._sums, sums)
        row = sums[:, : self._used].astype(self.ring.dtype).reshape(len(vector), -1, self.width)
        row = row if is_first else -row
        for digit in digits:
            step = digit.bits.shape[1] + 1
            kept = row[:, ::step]
            changes = -np.broadcast_to(kept[:, None], (count, step - 1, *kept.shape[1:]))
            for value in range(1, step):
                option = row[:, value::step]
                changes[:, value - 1, : option.shape[1]] += option
            moved = digit.multiply(self.ring, changes.reshape(digit.bits.size, -1))
            row = functools.reduce(np.add, moved.reshape(changes.shape).swapaxes(0, 1), kept)
        entry = row[:, 0]
        return self.ring.reduce(entry + is_negative.multiply(self.ring, -(entry + entry)))

    def _each_digit(self, index: Multiplexer) -> Iterator[Multiplexer]:
        start = 0
        for bits in (*self._row_digits, *self._column_digits):
            yield index[:, start : (start := start + (1 << bits) - 1)]
