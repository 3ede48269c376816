"""Bit-sliced evaluation: a wire is a row of bits, one for each element, 128 to a block."""

import math
from collections.abc import Sequence

import numpy as np

from mpc import kernel
from mpc.circuits.circuit import FIRST_INPUT, ONE, TRUE, Circuit
from mpc.kernel.reference import AND, MASK
from mpc.primitives.blocks import BLOCK, ZERO, Shape, aligned_blocks, rows, tiles
from mpc.typing import Array

LANES = 128
"""Elements in a block."""

_BYTES_AT_ONCE = 1 << 20


class Wires:
    """The slots of a circuit for the elements `tile`, with the inputs in place.

    An input has a byte for each bit. `holds_one` says whether this party's share of a 1 is 1.
    Bit i of a row's bytes holds the i-th eighth of the elements, so that they are packed by
    arithmetic on long runs, and only the packed bytes are transposed.
    """

    def __init__(
        self, slots: int, inputs: Sequence[Array], shape: Shape, tile: slice, holds_one: bool
    ) -> None:
        count = tile.stop - tile.start
        self._size = -(-count // 8)
        self._eighths = tiles(count, self._size)
        self._kernel = kernel.current()
        self._cipher = self._kernel.expand(ZERO)
        self._blocks = aligned_blocks(slots * -(-count // LANES)).reshape(slots, -1)
        self.rows = self._blocks.view(np.uint8)
        self.rows[:FIRST_INPUT] = 0
        self.rows[[TRUE, ONE] if holds_one else TRUE] = 255
        slot = FIRST_INPUT
        for each in inputs:
            bits = rows(each, shape, tile).view(np.uint8)
            packed = np.zeros((self._size, bits.shape[1]), np.uint8)
            for eighth in reversed(self._eighths):
                packed += packed
                packed[: eighth.stop - eighth.start] += bits[eighth]
            self.rows[slot : (slot := slot + bits.shape[1]), : self._size] = packed.T

    def run(self, gates: Array) -> None:
        """Gates that need no message: XOR, and MASK, which is a plain AND."""
        self._kernel.run_gates(self._cipher, gates, self._blocks, None, np.empty(0, BLOCK), 0, 0)

    def read(self, slots: Array, out: Array) -> None:
        """Fill `out` with the bits in `slots`, in a row for each element."""
        packed = np.ascontiguousarray(self.rows[slots, : self._size].T)
        for eighth in self._eighths:
            np.bitwise_and(packed[: eighth.stop - eighth.start], 1, out[eighth])
            packed >>= 1


def evaluate(circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
    """The output bits of a circuit on plain bits, for each element of `shape`."""
    gates = circuit.gates.copy()
    gates[gates[:, 0] == AND, 0] = MASK
    outputs = np.empty((math.prod(shape), len(circuit.output_slots)), np.uint8)
    for tile in tiles(len(outputs), max(1, _BYTES_AT_ONCE // (16 * circuit.slots)) * LANES):
        wires = Wires(circuit.slots, inputs, shape, tile, True)
        wires.run(gates)
        wires.read(circuit.output_slots, outputs[tile])
    return outputs.reshape(*shape, outputs.shape[1])
