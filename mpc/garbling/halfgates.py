"""Runs a circuit across a batch, in tiles that fit the cache, and streams its tables.

The garbler holds each wire's label for 0, and the label for 1 is that ⊕ Δ. The evaluator holds
the label of the wire's value. Δ's lowest bit is 1, so the lowest bits of the two parties' labels,
their colours, are XOR shares of the value.
"""

import math
from collections.abc import Sequence

import numpy as np

from mpc.circuits.circuit import FIRST_INPUT, Circuit
from mpc.primitives.blocks import BLOCK, ONES, ZERO, Shape, aligned_blocks, rows, tiles, times
from mpc.primitives.hashing import Hash
from mpc.primitives.metered import MeteredChannel
from mpc.typing import Array
from transport.channel import CHUNK

TABLE_SIZE = 32
_MAX_LANES = 4096


class HalfGates:
    """The garbler's side if `delta` is given, and the evaluator's otherwise."""

    def __init__(
        self, channel: MeteredChannel, hash_: Hash, delta: Array | None, scratch: int
    ) -> None:
        self.one = ZERO if delta is None else delta
        """This party's label of the constant 1."""
        self._channel = channel
        self._hash = hash_
        self._delta = delta
        self._scratch = scratch

    def run(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        """The labels of all outputs. Each input is labels, or public bits, along its last axis."""
        count = math.prod(shape)
        most = min(max(self._scratch // (16 * circuit.slots) // 8 * 8, 8), _MAX_LANES)
        outputs = np.empty((count, len(circuit.output_slots)), BLOCK)
        wires = np.empty((0, 0), BLOCK)
        for tile in tiles(count, most):
            lanes = tile.stop - tile.start
            if lanes != wires.shape[1]:
                wires = aligned_blocks(circuit.slots * lanes).reshape(-1, lanes)
                wires[:FIRST_INPUT] = np.concatenate([ZERO, self.one, ONES])[:, None]
                segments = circuit.segments(CHUNK // (TABLE_SIZE * lanes))
            slot = FIRST_INPUT
            for each in inputs:
                part = rows(each, shape, tile).T
                wires[slot : slot + len(part)] = (
                    part if part.dtype == BLOCK else times(part.view(np.uint8), ONES)
                )
                slot += len(part)
            for gates, and_gates in segments:
                self._run_segment(gates, wires, TABLE_SIZE * and_gates * lanes)
            outputs[tile] = wires.take(circuit.output_slots, axis=0).T
        self._channel.and_gates += count * circuit.and_gates
        return outputs.reshape(*shape, outputs.shape[1])

    def _run_segment(self, gates: Array, wires: Array, size: int) -> None:
        garbles = self._delta is not None
        tables = self._channel.room[:size] if garbles or not size else self._channel.receive(size)
        self._hash.run_gates(gates, wires, self._delta, tables)
        if garbles and size:
            self._channel.send_room(size)
