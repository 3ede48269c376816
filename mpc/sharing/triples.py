"""Beaver triples on bits, from two random OTs each (Asharov, Lindell, Schneider and Zohner 2013).

A triple is XOR shares of random a and b, and of c = a·b. Here b and c have `width` bits for one a.

As a receiver, a party has its choice a and a pad r. As a sender it has the pads p0 and p1, and
takes b = p0 ⊕ p1. Then one party's r and the other's p0 are shares of the first's a times the
second's b, so each party's share of c is a·b ⊕ r ⊕ p0.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import tiles
from mpc.typing import Array

_OTS_AT_ONCE = 1 << 17
_PAD_BYTES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Triples:
    """Eight to a byte. `b` and `c` have a row for each bit of their width."""

    a: Array
    b: Array
    c: Array

    def __getitem__(self, part: slice) -> "Triples":
        return Triples(self.a[part], self.b[:, part], self.c[:, part])


def pieces(size: int, width: int) -> list[slice]:
    """The bytes of triples for which OTs are made together."""
    return tiles(size, min(_OTS_AT_ONCE // 8, _PAD_BYTES_AT_ONCE // width))


def make(ots: Duplex, sizes: Mapping[int, int]) -> dict[int, Triples]:
    """For each width, so many bytes of triples. The first party's OTs all come first, so that each
    direction streams."""
    made = {
        width: Triples(np.empty(size, np.uint8), *np.zeros((2, width, size), np.uint8))
        for width, size in sizes.items()
    }
    for is_sender in (ots.is_first, not ots.is_first):
        for width, size in sizes.items():
            for piece in pieces(size, width):
                (_send if is_sender else _receive)(ots, made[width][piece])
    for each in made.values():
        each.c[:] ^= each.a & each.b
    return made


def _send(ots: Duplex, into: Triples) -> None:
    width, keys = len(into.b), ots.sender.random(8 * len(into.a))
    zero, one = (_by_bit(pads, width) for pads in ots.sender.pads(keys, -(-width // 8)))
    into.b[:] = zero ^ one
    into.c[:] ^= zero


def _receive(ots: Duplex, into: Triples) -> None:
    width, (choices, keys) = len(into.b), ots.receiver.random(8 * len(into.a))
    into.a[:] = np.packbits(choices, bitorder="little")
    into.c[:] ^= _by_bit(ots.receiver.pads(keys, -(-width // 8)), width)


def _by_bit(pads: Array, width: int) -> Array:
    """Row i has bit i of every pad."""
    columns = np.ascontiguousarray(pads.T)
    rows = np.empty((width, len(pads) // 8), np.uint8)
    for bit in range(min(8, width)):
        rows[bit::8] = np.packbits(columns[: len(rows[bit::8])] & 1 << bit, 1, bitorder="little")
    return rows
