"""A stable radix sort of shared rows by shuffles (Hamada, Ikarashi, Chida and Takahashi 2014).

For each digit of the key, from the lowest:

1. Running sums of the digits' one-hot vectors give shares of each row's place in a stable order.
2. The first party shuffles the rows together with their places.
3. The places are opened to the second party, which moves the rows there. They are a permutation
   whatever the keys are, so after the shuffle it sees a uniform one.

The paper has both parties shuffle, and opens to both. That takes as many networks, but the places
go through both. Wide rows stay where they are until the end, and their numbers are sorted instead.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from mpc.ot.correlated import Duplex
from mpc.primitives.integers import to_bits
from mpc.primitives.networks import ROUND
from mpc.primitives.randomness import Random
from mpc.primitives.rings import Ring, ring
from mpc.sharing import digits, products, waksman
from mpc.sharing.multiplexer import Multiplexer
from mpc.sharing.permutation import inverse, permute
from mpc.sharing.rows import Rows
from mpc.typing import Array
from transport.errors import PeerError

_DIGIT_BITS = 4
"""A digit costs twice as much with each further bit, and a shuffle the same for any digit."""


def sort(
    ots: Duplex, multiplexer: digits.MakeMultiplexer, keys: Array, tables: Sequence[Rows], run: int
) -> list[Rows]:
    """Shares of the tables, with each `run` consecutive rows in the order of their keys. These
    are XOR shares of unsigned numbers: a row of bits for each, the lowest first."""
    (count, key_bits), row_size = keys.shape, sum(table.size for table in tables)
    by_rows, by_numbers = _switch_prices(ots.channel.network.ot_cost, count, key_bits, row_size)
    bits, carried = keys, list(tables)
    if by_numbers < by_rows:
        numbers = to_bits(np.arange(count) * ots.is_first, count.bit_length())
        bits, carried = np.concatenate([keys, numbers], axis=1), []
    for width in _digit_widths(key_bits):
        places = _places(multiplexer(bits[:, :width]), run, ots.is_first)
        rest, *carried = _scatter(ots, [Rows.of_bits(bits[:, width:]), *carried], places)
        bits = rest.bits(bits.shape[1] - width)
    return _gather(ots, tables, rest) if by_numbers < by_rows else carried


def _places(digit: Multiplexer, run: int, is_first: bool) -> Rows:
    """A row's place is the count of rows in earlier runs, of those with a lower digit in its run,
    and of those before it with the same digit."""
    counting, values = _ring_of_places(len(digit.bits)), 1 << digit.bits.shape[1]
    ones = np.full(len(digit.bits), is_first, counting.dtype)
    ranks = digits.place(digit, counting, ones, values).reshape(-1, run, values)
    ranks.cumsum(1, counting.dtype, ranks)
    counts = ranks[:, -1]
    ranks += (counts.cumsum(dtype=counting.dtype).reshape(counts.shape) - counts)[:, None]
    return Rows((digits.pick(digit, counting, ranks.reshape(-1, values)) - ones)[:, None], counting)


def _scatter(ots: Duplex, tables: Sequence[Rows], places: Rows) -> list[Rows]:
    """Each row at its place, for shares of a permutation."""
    count = len(places.data)
    mask = Random().permutation(count) if ots.is_first else None
    places, *tables = permute(ots, [places, *tables], mask, count, True)
    opened = _open_to_second(ots, places)
    return permute(ots, tables, None if opened is None else inverse(opened), count, True)


def _gather(ots: Duplex, tables: Sequence[Rows], order: Rows) -> list[Rows]:
    """Each table[order], for shares of a permutation: table[order[mask]], and the mask undone."""
    count = len(order.data)
    mask = Random().permutation(count) if ots.is_first else None
    opened = _open_to_second(ots, *permute(ots, [order], mask, count, True))
    tables = permute(ots, tables, opened, count, True)
    return permute(ots, tables, None if mask is None else inverse(mask), count, True)


def _open_to_second(ots: Duplex, shares: Rows) -> Array | None:
    """A permutation that the first party has just shuffled."""
    count = len(shares.data)
    if ots.is_first:
        ots.channel.send(shares.pack(shares.data))
        return None
    total = shares.add(shares.data, shares.unpack(ots.channel.receive(count * shares.size)))
    opened = (shares.pack(total).view(np.uint8) @ 256 ** np.arange(shares.size)).astype(np.int64)
    if not np.array_equal(np.sort(opened), np.arange(count)):
        raise PeerError.malformed(ots.channel.peer, "permutation")
    return opened


def _ring_of_places(count: int) -> Ring:
    return ring(1 << count.bit_length())


def _digit_widths(bits: int) -> list[int]:
    passes = -(-bits // _DIGIT_BITS)
    return [(bits + i) // passes for i in range(passes)]


def price(ot: float, count: int, key_bits: int, row_size: int) -> float:
    """Roughly that of `sort` in bytes, for rows of `row_size` bytes and an OT at the price `ot`."""
    entry, widths = products.element_size(_ring_of_places(count)), _digit_widths(key_bits)
    places = count * sum(2 * ot * width + 4 * entry * (2**width - 1) for width in widths)
    networks = waksman.switches(count) * min(_switch_prices(ot, count, key_bits, row_size))
    return places + networks + ROUND * (2 * key_bits + 6 * len(widths))


def _switch_prices(ot: float, count: int, key_bits: int, row_size: int) -> tuple[float, float]:
    """For one switch of every network: if the rows go through all passes, and if only their
    numbers do."""
    rests = [key_bits - done for done in itertools.accumulate(_digit_widths(key_bits))]

    def passes(carried_bits: int) -> float:
        place = _ring_of_places(count).size
        return 2 * ot * len(rests) + sum(place + 2 * -(-(n + carried_bits) // 8) for n in rests)

    gather = 3 * ot + -(-count.bit_length() // 8) + 2 * row_size
    return passes(8 * row_size), passes(count.bit_length()) + gather
