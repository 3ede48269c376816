"""One party's half of a pair's secure computation: its garbling, and its OTs in both directions.

The garbler's Δ is also the correlation of the OTs that it sends. So a correlated OT is an input
label of the evaluator, and any label is an OT key, both at no further cost.
"""

import math
from collections.abc import Sequence

import numpy as np

from mpc.circuits.circuit import Circuit
from mpc.garbling.halfgates import HalfGates, rows
from mpc.ot import base, seeds, transfers
from mpc.ot.extension import Receiver, Sender
from mpc.ot.switches import Switches
from mpc.primitives.blocks import BLOCK, Array, Shape, colours, random_blocks, tiles, times, xor
from mpc.primitives.hashing import Domain, Hash
from mpc.primitives.line import Line
from mpc.primitives.randomness import Random, derive

BASE_OTS = 128
_IN_CACHE = 1 << 14


class Engine:
    def __init__(self, line: Line, is_garbler: bool, run: bytes, scratch: int) -> None:
        self.line = line
        self.is_garbler = is_garbler
        self._run = run
        self._input_labels = Random(derive(run, "input labels"))
        key = derive(run, "hash")
        domains = [Domain.GARBLER_SENDS, Domain.EVALUATOR_SENDS][:: 1 if is_garbler else -1]
        self._start(*(Hash(key, domain) for domain in (Domain.GATES, *domains)), scratch=scratch)

    def _start(self, *hashes: Hash, scratch: int) -> None:
        gates, sending, receiving = hashes
        delta = random_blocks(1)
        delta.view(np.uint8)[0] |= self.is_garbler
        self.gates = HalfGates(self.line, gates, delta if self.is_garbler else None, scratch)
        self.sender = Sender(self.line, sending, self._all_seeds_but_one, delta)
        self.receiver = Receiver(self.line, receiving, self._all_seeds)

    def _all_seeds(self) -> Array:
        """The evaluator's come by base OT, and the garbler's through the other direction."""
        grown, offers = seeds.grow()
        if self.is_garbler:
            transfers.send(self.sender, offers)
        else:
            base.send(self.line, self._run, offers)
            self.line.ots += BASE_OTS
        return grown

    def _all_seeds_but_one(self) -> Array:
        missing = seeds.missing(self.sender.delta)
        if self.is_garbler:
            offers = base.receive(self.line, self._run, missing, seeds.OFFER_SIZE)
            self.line.ots += BASE_OTS
        else:
            offers = transfers.receive(self.receiver, missing, seeds.LEAVES, seeds.OFFER_SIZE)
        return seeds.regrow(self.sender.delta, offers)

    def garbler_input(self, bits: Array | None, shape: Shape) -> Array:
        """Labels of the garbler's bits. The evaluator's are uniform whatever the bits are, so
        both derive them from the run, and nothing is sent."""
        labels = self._input_labels.bytes(16 * math.prod(shape)).view(BLOCK)
        if bits is not None:
            self._add_delta(labels, bits.reshape(-1))
        return labels.reshape(shape)

    def evaluator_input(self, bits: Array | None, shape: Shape) -> Array:
        if bits is None:
            return self.sender.correlated(math.prod(shape)).reshape(shape)
        return self.receiver.correlated(bits.reshape(-1)).reshape(shape)

    def both_inputs(self, bits: Array) -> tuple[Array, Array]:
        """Labels of the garbler's and of the evaluator's bits, which have one shape."""
        return (
            self.garbler_input(bits if self.is_garbler else None, bits.shape),
            self.evaluator_input(None if self.is_garbler else bits, bits.shape),
        )

    def from_xor_shares(self, bits: Array) -> Array:
        return xor(*self.both_inputs(bits))

    def run_classic(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        """`gates.run` by the four-row scheme, one element after the other."""
        from mpc.garbling import classic

        count = math.prod(shape)
        shares = np.empty((count, len(circuit.output_slots)), np.uint8)
        for tile in tiles(count, 1):
            bits = np.concatenate([colours(rows(each, shape, tile))[0] for each in inputs])
            if self.is_garbler:
                shares[tile] = classic.garble(self.sender, circuit, bits)
            else:
                shares[tile] = classic.evaluate(self.receiver, circuit, bits)
        self.line.and_gates += count * circuit.and_gates
        return self.from_xor_shares(shares).reshape(*shape, shares.shape[1])

    def label_keys(self, labels: Array) -> Array:
        """Labels as keys of OTs from the garbler, in which the evaluator's colour chooses."""
        keys = np.array(labels, order="C")
        if self.is_garbler:
            self._add_delta(keys.reshape(-1), colours(keys).reshape(-1))
        return keys

    def switches(self, labels: Array) -> Switches:
        bits, keys = colours(labels), self.label_keys(labels)
        if self.is_garbler:
            fresh = self.receiver.correlated(bits.reshape(-1)).reshape(bits.shape)
            return Switches(self.sender, self.receiver, bits, keys, fresh)
        fresh = self.sender.correlated(bits.size).reshape(bits.shape)
        return Switches(self.sender, self.receiver, bits, fresh, keys)

    def _add_delta(self, labels: Array, bits: Array) -> None:
        for tile in tiles(len(labels), _IN_CACHE):
            words = labels[tile].view(np.uint64)
            words ^= times(bits[tile], self.sender.delta).view(np.uint64)
