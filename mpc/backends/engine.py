"""The real backend: half-gates, Boolean shares, and OT in both directions by SoftSpoken or Ferret.

The garbler's Δ is also the correlation of the OTs that it sends. So a correlated OT is an input
label of the evaluator, and any label is an OT key, both at no further cost.
"""

import math
from collections.abc import Sequence

import numpy as np

from mpc.backends.backend import Backend
from mpc.circuits.circuit import Circuit
from mpc.circuits.layers import Layered
from mpc.garbling.halfgates import HalfGates
from mpc.ot import base, ggm, transfers
from mpc.ot.correlated import Duplex, Receiver, Sender
from mpc.ot.ferret import FerretReceiver, FerretSender
from mpc.ot.softspoken import SoftSpokenReceiver, SoftSpokenSender
from mpc.primitives.blocks import Shape, add_where, colours, random_blocks
from mpc.primitives.hashing import hashes, tree_hashes
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.randomness import derive, draw_blocks
from mpc.sharing import boolean
from mpc.typing import Array


class Engine(Backend):
    def __init__(self, channel: MeteredChannel, is_first: bool, run: bytes, scratch: int) -> None:
        gates, sending, receiving = hashes(run, is_first)
        delta = random_blocks(1)
        delta.view(np.uint8)[0] |= is_first or channel.network.is_slow
        sender: Sender = SoftSpokenSender(channel, sending, delta, self._fetch_seeds)
        receiver: Receiver = SoftSpokenReceiver(channel, receiving, self._offer_seeds)
        if channel.network.is_slow:
            own_trees, their_trees = tree_hashes(run, is_first)
            sender = FerretSender(sender, own_trees, derive(run, f"codes {is_first}"))
            receiver = FerretReceiver(receiver, their_trees, derive(run, f"codes {not is_first}"))
        super().__init__(Duplex(sender, receiver, is_first), run, scratch)
        self._run = run
        self._gates = HalfGates(channel, gates, delta if is_first else None, scratch)

    def _fetch_seeds(self, choices: Array) -> Array:
        """Public-key OT is slow, so only the OTs that the first party sends start from it. Those
        of the second party start from OTs of the first."""
        if self.is_first:
            return base.receive(self.channel, self._run, choices, ggm.OFFER_SIZE)
        return transfers.receive(self._ots.receiver, choices, ggm.LEAVES, ggm.OFFER_SIZE)

    def _offer_seeds(self, offers: Array) -> None:
        if self.is_first:
            transfers.send(self._ots.sender, offers)
        else:
            base.send(self.channel, self._run, offers)

    def _input_labels(self, bits: Array | None, shape: Shape) -> Array:
        count = math.prod(shape)
        if (bits is None) == self.is_first:
            if bits is None:
                return self._ots.sender.correlated(count).reshape(shape)
            return self._ots.receiver.correlated(bits.reshape(-1)).reshape(shape)
        # The evaluator's labels of the garbler's bits are uniform whatever the bits are, so both
        # derive them from the run, and nothing is sent.
        labels = draw_blocks(self._common, count)
        return (labels if bits is None else self._add_delta(labels, bits)).reshape(shape)

    def _garble(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        return self._gates.run(circuit, inputs, shape)

    def _run_layers(self, layered: Layered, inputs: Sequence[Array], shape: Shape) -> Array:
        return boolean.run(self._ots, layered, inputs, shape)

    def _to_labels(self, bits: Array) -> Array:
        if not self.is_first:
            return self._input_labels(bits, bits.shape)
        return self._add_delta(self._input_labels(None, bits.shape), bits)

    def _label_keys(self, labels: Array) -> Array:
        """The evaluator's label is K ⊕ colour·Δ, where K is the garbler's label of colour 0."""
        keys = np.array(labels, order="C")
        return self._add_delta(keys, colours(keys)) if self.is_first else keys

    def _add_delta(self, labels: Array, bits: Array) -> Array:
        return add_where(labels, bits, self._ots.sender.delta)
