"""The backend of `simulate`: the same steps with no secrecy, and at exactly the same cost.

A label is one bit in a byte: the value at the second party, and 0 at the first. OT is ideal. A
message that only cryptography needs is sent empty and counted at its real size, and one that only
the simulation needs is not counted.
"""

import math
from collections.abc import Sequence

import numpy as np

from mpc.backends.backend import Backend
from mpc.circuits import sliced
from mpc.circuits.circuit import Circuit
from mpc.circuits.layers import Layered
from mpc.garbling.halfgates import TABLE_SIZE
from mpc.ot import base, ferret, ggm, softspoken, transfers
from mpc.ot.correlated import Duplex
from mpc.ot.ideal import IdealReceiver, IdealSender, Traffic
from mpc.primitives.blocks import Shape, colours, random_blocks
from mpc.primitives.hashing import hashes
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.randomness import derive
from mpc.sharing import boolean, triples
from mpc.typing import Array

_LABEL = np.dtype("V1")


class _EngineTraffic(Traffic):
    """What the engine's OTs send in one direction."""

    ots: Duplex

    def __init__(self, is_sender: bool) -> None:
        self._is_sender = is_sender
        self._is_set_up = False
        self._schedule = ferret.Schedule()

    def chosen(self, count: int) -> int:
        if not self.ots.channel.is_counted:
            return 0
        return -(-count // 8) if self._count_silent(count) else self._count_soft_spoken(count)

    def random(self, count: int) -> None:
        if count and self.ots.channel.is_counted and not self._count_silent(count):
            self.ots.channel.pretend(self._count_soft_spoken(count), sends=not self._is_sender)

    def _count_silent(self, count: int) -> bool:
        """Whether the OTs come from Ferret. If so, this counts them and their batches."""
        channel = self.ots.channel
        if not channel.network.is_slow or not self._schedule.is_silent(count):
            return False
        channel.ots += count
        for started, _ in self._schedule.take(count):
            if started is ferret.FIRST:
                channel.pretend(self._count_soft_spoken(started.seeds), sends=not self._is_sender)
            if started:
                channel.pretend(started.message_size, sends=self._is_sender)
        return True

    def _count_soft_spoken(self, count: int) -> int:
        if not self._is_set_up:
            self._is_set_up = True
            self._set_up()
        self.ots.channel.ots += count
        return sum(softspoken.message_sizes(count))

    def _set_up(self) -> None:
        ots = self.ots
        if self._is_sender == ots.is_first:
            for flight, size in enumerate(base.message_sizes(ggm.GROUPS, ggm.OFFER_SIZE)):
                ots.channel.pretend(size, sends=(flight == 1) == ots.is_first)
            ots.channel.ots += base.OTS
        elif ots.is_first:
            transfers.send(ots.sender, np.zeros((ggm.GROUPS, ggm.LEAVES, ggm.OFFER_SIZE), np.uint8))
        else:
            transfers.receive(ots.receiver, np.zeros(ggm.GROUPS, int), ggm.LEAVES, ggm.OFFER_SIZE)


class Clear(Backend):
    def __init__(self, channel: MeteredChannel, is_first: bool, run: bytes, scratch: int) -> None:
        _, sending, receiving = hashes(run, is_first)
        sent, received = _EngineTraffic(True), _EngineTraffic(False)
        sent.ots = received.ots = ots = Duplex(
            IdealSender(channel, sending, random_blocks(1), derive(run, f"{is_first}"), sent),
            IdealReceiver(channel, receiving, derive(run, f"{not is_first}"), received),
            is_first,
        )
        super().__init__(ots, run, scratch)
        self._traffic = (sent, received) if is_first else (received, sent)
        """That of the first party's OTs, and of the second's."""
        self._label_ots = Duplex(
            IdealSender(channel, sending, ots.sender.delta, derive(run, "labels"), Traffic()),
            IdealReceiver(channel, receiving, derive(run, "labels"), Traffic()),
            is_first,
        )

    def _input_labels(self, bits: Array | None, shape: Shape) -> Array:
        if (bits is None) == self.is_first:
            self._count_label_ots(math.prod(shape))
        return self._gathered(np.zeros(shape, np.uint8) if bits is None else bits).view(_LABEL)

    def _garble(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        if gates := math.prod(shape) * circuit.and_gates:
            self.channel.pretend(TABLE_SIZE * gates, sends=self.is_first)
            self.channel.and_gates += gates
        if self.is_first:
            return np.zeros((*shape, len(circuit.output_slots)), _LABEL)
        return sliced.evaluate(circuit, [each.view(np.uint8) for each in inputs], shape).view(
            _LABEL
        )

    def _run_layers(self, layered: Layered, inputs: Sequence[Array], shape: Shape) -> Array:
        circuit = layered.circuit
        if not layered.layers:
            return boolean.run(self._ots, layered, inputs, shape)
        for _, size, stretches in boolean.plan(layered, math.prod(shape)):
            for stretch in stretches:
                self._count_stretch(stretch, size)
        self.channel.and_gates += math.prod(shape) * circuit.and_gates
        values = [each if each.dtype == bool else self._gathered(each) for each in inputs]
        if self.is_first:
            return np.zeros((*shape, len(circuit.output_slots)), np.uint8)
        return sliced.evaluate(circuit, values, shape)

    def _count_stretch(self, stretch: boolean.Stretch, size: int) -> None:
        for traffic in self._traffic:
            for width, fans in stretch.fans.items():
                for piece in triples.pieces(fans * size, width):
                    traffic.random(8 * (piece.stop - piece.start))
        for layer in stretch.layers:
            for sends in (True, False):
                self.channel.pretend(layer.openings * size, sends=sends)

    def _to_labels(self, bits: Array) -> Array:
        self._count_label_ots(bits.size)
        return self._gathered(bits).view(_LABEL)

    def _label_keys(self, labels: Array) -> Array:
        with self.channel.uncounted():
            if self.is_first:
                return self._label_ots.sender.correlated(labels.size).reshape(labels.shape)
            return self._label_ots.receiver.correlated(colours(labels).reshape(-1)).reshape(
                labels.shape
            )

    def _count_label_ots(self, count: int) -> None:
        if count:
            self.channel.pretend(self._traffic[0].chosen(count), sends=not self.is_first)

    def _gathered(self, bits: Array) -> Array:
        """XOR shares of the same bits, of which the first party's are 0."""
        with self.channel.uncounted():
            if self.is_first:
                self.channel.send(np.packbits(bits))
                return np.zeros(bits.shape, np.uint8)
            theirs = np.unpackbits(self.channel.receive(-(-bits.size // 8)), count=bits.size)
        return np.ascontiguousarray(bits ^ theirs.reshape(bits.shape))
