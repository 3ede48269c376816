"""A circuit in layers of AND gates, for Boolean shares, where each layer takes one round."""

import collections
from dataclasses import dataclass

import numpy as np

from mpc.circuits.circuit import FIRST_INPUT, Circuit, compile_circuit
from mpc.kernel.reference import AND
from mpc.typing import Array


@dataclass(frozen=True)
class Fans:
    """A fan is the AND gates of one layer that have an input in common, as in a multiplexer. They
    share their OTs. These are the slots of all fans of one width."""

    common: Array
    others: Array
    """By gate of a fan, and by fan."""
    outputs: Array

    @property
    def width(self) -> int:
        return len(self.others)


@dataclass(frozen=True)
class Layer:
    fans: list[Fans]
    local: Array
    """The gates that follow, up to the next layer. They need no message."""
    and_gates: int
    openings: int
    """The bits that each party sends for one element."""


class Layered:
    """Each AND gate is in the earliest layer that it can be in."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, sizes = _by_depth(circuit)
        gates = np.split(self.circuit.gates, np.cumsum(sizes)[:-1])
        self.start = gates[1]
        """The gates before the first layer."""
        self.layers = [_layer(*pair) for pair in zip(gates[2::2], gates[3::2], strict=True)]
        self.openings = sum(layer.openings for layer in self.layers)
        self.fans = self.openings - circuit.and_gates
        self.widest = max((layer.and_gates for layer in self.layers), default=0)


def _by_depth(circuit: Circuit) -> tuple[Circuit, Array]:
    """The same gates in another order, and the numbers of AND gates and others by depth."""
    first = FIRST_INPUT + sum(circuit.inputs)
    wire_in, depths, gates = list(range(circuit.slots)), [0] * first, []
    for kind, a, b, out in circuit.gates.tolist():
        a, b, wire_in[out] = wire_in[a], wire_in[b], len(depths)
        depths.append(max(depths[a], depths[b]) + (kind == AND))
        gates.append((kind, a, b))
    table = np.array(gates, np.intp).reshape(-1, 3)
    places = 2 * np.array(depths[first:], np.intp) + (table[:, 0] != AND)
    order = np.argsort(places, kind="stable")
    renamed = np.concatenate([np.arange(first), first + np.argsort(order)])
    table = table[order]
    table[:, 1:] = renamed[table[:, 1:]]
    outputs = renamed[np.array(wire_in)[circuit.output_slots]].tolist()
    ordered = compile_circuit(circuit.inputs, list(zip(*table.T.tolist(), strict=True)), [outputs])
    return ordered, np.bincount(places, minlength=2 * max(depths) + 2)


def _layer(ands: Array, local: Array) -> Layer:
    """A gate joins the fan of that input which more gates of the layer read."""
    readers = collections.Counter(ands[:, 1:3].reshape(-1).tolist())
    by_input = collections.defaultdict(list)
    for _, a, b, out in ands.tolist():
        common, other = (a, b) if readers[a] >= readers[b] else (b, a)
        by_input[common].append((common, other, out))
    by_width = collections.defaultdict(list)
    for fan in by_input.values():
        by_width[len(fan)].append(fan)
    slots = [np.array(fans, np.intp).T for fans in by_width.values()]
    fans = [Fans(common[0], others, outputs) for common, others, outputs in slots]
    return Layer(fans, local, len(ands), len(ands) + len(by_input))
