"""The engine with its cryptography taken out. Everything above it runs unchanged.

Δ is all ones and the garbler's labels are zero, so the evaluator's labels are the values. A
message that only cryptography needs is sent empty and counted at its real size, and one that only
the simulation needs is not counted. So every count of the cost is that of a real run.
"""

import math

import numpy as np

from mpc.engine import BASE_OTS, Engine
from mpc.garbling.halfgates import HalfGates
from mpc.kernel.twin import AND, MASK
from mpc.ot import base, seeds
from mpc.ot.extension import Receiver, Sender, message_sizes
from mpc.primitives.blocks import BLOCK, ONES, ZERO, Array, Shape, times
from mpc.primitives.hashing import Hash


class _ClearGates(HalfGates):
    def _run_segment(self, gates: Array, wires: Array, size: int) -> None:
        gates = gates.copy()
        gates[gates[:, 0] == AND, 0] = MASK
        self._hash.run_gates(gates, wires, None, self._line.room[:0])
        if size:
            self._line.pretend(size, sends=self._delta is not None)


class _IdealSender(Sender):
    def correlated(self, count: int) -> Array:
        self._start(count)
        for size in message_sizes(count):
            self.line.pretend(size, sends=False)
        return np.zeros(count, BLOCK)


class _IdealReceiver(Receiver):
    def correlated(self, choices: Array) -> Array:
        self._start(len(choices))
        for size in message_sizes(len(choices)):
            self.line.pretend(size, sends=True)
        return times(choices, ONES)


class Simulation(Engine):
    def _start(self, *hashes: Hash, scratch: int) -> None:
        gates, sending, receiving = hashes
        self.gates = _ClearGates(self.line, gates, ONES if self.is_garbler else None, scratch)
        self.gates.one = ZERO if self.is_garbler else ONES
        self.sender = _IdealSender(self.line, sending, self._all_seeds_but_one, ONES)
        self.receiver = _IdealReceiver(self.line, receiving, self._all_seeds)

    def _all_seeds(self) -> Array:
        return super()._all_seeds() if self.is_garbler else self._skip_base_ots()

    def _all_seeds_but_one(self) -> Array:
        return self._skip_base_ots() if self.is_garbler else super()._all_seeds_but_one()

    def _skip_base_ots(self) -> Array:
        for flight, size in enumerate(base.message_sizes(seeds.GROUPS, seeds.OFFER_SIZE)):
            self.line.pretend(size, sends=(flight == 1) == self.is_garbler)
        self.line.ots += BASE_OTS
        return ZERO

    def garbler_input(self, bits: Array | None, shape: Shape) -> Array:
        with self.line.uncounted():
            if bits is not None:
                self.line.send(bits)
                return np.zeros(shape, BLOCK)
            return times(self.line.receive(math.prod(shape)), ONES).reshape(shape)
