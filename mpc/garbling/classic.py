"""Yao's garbled circuits as Lindell and Pinkas describe them: to read, and to compare with.

Each wire has two random keys W⁰ and W¹, and a random permutation bit that turns a value b into a
colour c. The garbled value of b is ⟨Wᵇ, c⟩. Every gate, XOR too, has a table of four rows:

    row (cᵢ, cⱼ) = ⟨W_k, c_k⟩ ⊕ F[Wᵢ](gate, left, cⱼ) ⊕ F[Wⱼ](gate, right, cᵢ)

F is AES. The paper gives it only the other wire's colour. Then a wire that feeds two gates would
use a pad twice, and one that feeds both sides of a gate would cancel its own pad, so the gate's
number and the side go in as well.

Inputs and outputs are XOR shares, so that a circuit can stand in the middle of a protocol. The
evaluator therefore gets every input's garbled value by OT.
"""

import os
import struct
from collections.abc import Callable

import numpy as np
from Crypto.Cipher import AES

from mpc.circuits.circuit import FIRST_INPUT, Circuit
from mpc.kernel.reference import XOR
from mpc.ot import transfers
from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import tiles
from mpc.typing import Array

SIZE = 17
"""Bytes of a garbled value: its key, then its colour."""

LEFT, RIGHT = 0, 1
_CONSTANTS = np.array([0, 1, 1], np.uint8)
_GATES_AT_ONCE = 2048

Wire = tuple[bytes, bytes]
"""The garbled values of 0 and of 1."""


def new_wire() -> Wire:
    permutation = os.urandom(1)[0] & 1
    return os.urandom(16) + bytes([permutation]), os.urandom(16) + bytes([permutation ^ 1])


def prf(value: bytes, gate: int, side: int) -> Callable[[int], int]:
    """F under the key of a garbled value, as a function of the other wire's colour."""
    cipher = AES.new(value[:16], AES.MODE_ECB)

    def pad(colour: int) -> int:
        blocks = b"".join(struct.pack("<QHHI", gate, side, colour, half) for half in (0, 1))
        return int.from_bytes(cipher.encrypt(blocks)[:SIZE])

    return pad


def garble_gate(gate: int, kind: int, left: Wire, right: Wire, out: Wire) -> bytes:
    rows = [b""] * 4
    rights = [prf(value, gate, RIGHT) for value in right]
    for a, value in enumerate(left):
        left_pad = prf(value, gate, LEFT)
        for b, right_pad in enumerate(rights):
            ci, cj = value[-1], right[b][-1]
            result = out[a ^ b if kind == XOR else a & b]
            rows[2 * ci + cj] = (int.from_bytes(result) ^ left_pad(cj) ^ right_pad(ci)).to_bytes(
                SIZE
            )
    return b"".join(rows)


def evaluate_gate(gate: int, table: bytes, left: bytes, right: bytes) -> bytes:
    ci, cj = left[-1] & 1, right[-1] & 1
    row = int.from_bytes(table[SIZE * (2 * ci + cj) :][:SIZE])
    return (row ^ prf(left, gate, LEFT)(cj) ^ prf(right, gate, RIGHT)(ci)).to_bytes(SIZE)


def garble(sender: Sender, circuit: Circuit, shares: Array) -> Array:
    """The garbler's side: from its shares of the input bits, its shares of the output bits."""
    wires = dict(enumerate(new_wire() for _ in range(FIRST_INPUT + len(shares))))
    own = [*_CONSTANTS, *shares]
    offers = b"".join(
        wire[bit] + wire[bit ^ 1] for wire, bit in zip(wires.values(), own, strict=True)
    )
    transfers.send(sender, np.frombuffer(offers, np.uint8).reshape(-1, 2, SIZE))
    for tile in tiles(len(circuit.gates), _GATES_AT_ONCE):
        tables = []
        for gate, (kind, a, b, slot) in enumerate(circuit.gates[tile].tolist(), tile.start):
            out = new_wire()
            tables.append(garble_gate(gate, kind, wires[a], wires[b], out))
            wires[slot] = out
        sender.channel.send(b"".join(tables))
    return np.array([wires[slot][0][-1] for slot in circuit.output_slots], np.uint8)


def evaluate(receiver: Receiver, circuit: Circuit, shares: Array) -> Array:
    """The evaluator's side. Its share of an output is the colour."""
    choices = np.concatenate([_CONSTANTS * 0, shares])
    values = dict(enumerate(map(bytes, transfers.receive(receiver, choices, 2, SIZE))))
    for tile in tiles(len(circuit.gates), _GATES_AT_ONCE):
        gates = circuit.gates[tile].tolist()
        tables = receiver.channel.receive(4 * SIZE * len(gates)).reshape(len(gates), -1)
        for gate, ((_, a, b, slot), table) in enumerate(
            zip(gates, tables, strict=True), tile.start
        ):
            values[slot] = evaluate_gate(gate, table.tobytes(), values[a], values[b])
    return np.array([values[slot][-1] & 1 for slot in circuit.output_slots], np.uint8)
