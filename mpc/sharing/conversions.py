"""From XOR shares of a number's bits to additive shares of the number, and the circuit back."""

import functools

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word, build_circuit
from mpc.circuits.circuit import Circuit
from mpc.ot.correlated import Duplex
from mpc.primitives.integers import from_bits
from mpc.primitives.rings import Ring
from mpc.sharing import products
from mpc.typing import Array


def to_additive(ots: Duplex, ring: Ring, bits: Array, keys: Array, signed: bool) -> Array:
    """Additive shares of the numbers whose bits are the rows of `bits`.

    `bits` are this party's XOR shares, g at the first party and e at the second. `keys` are those
    of OTs in which the second party chose e. As a number, g ⊕ e is g + e·(1 − 2g): the first party
    knows g, and one OT gives shares of the product.
    """
    if not ots.is_first:
        return products.receive_numbers(ots.receiver, ring, keys[:, None], bits[:, None], 1)[:, 0]
    signs = (1 - 2 * bits.view(np.int8))[:, None, :, None]
    sums = products.send_numbers(ots.sender, ring, keys[:, None], signs, signed)
    total: Array = sums[:, 0] + ring.reduce(from_bits(bits, signed))
    return total


@functools.lru_cache(512)
def adder(bits: int, modulus: int | None, kept: range) -> Circuit:
    """The `kept` bits of the sum of two shares, modulo `modulus` or else 2^`bits`."""

    def add_gates(c: Builder) -> list[Word]:
        x, y = c.input(bits), c.input(bits)
        if modulus is None:
            total = ints.add(c, x, y)
        else:
            total = ints.centred_sum(c, x, y, modulus, kept.stop)
        return [ints.resize(total, kept.stop, signed=True)[kept.start :]]

    return build_circuit(add_gates)
