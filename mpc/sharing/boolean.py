"""Circuits on Boolean shares (Goldreich, Micali and Wigderson 1987), for large batches.

Each party holds an XOR share of every wire, so XOR is local. For z = x·y the parties spend a
triple (a, b, c = a·b): they open d = x ⊕ a and e = y ⊕ b, and z = c ⊕ d·b ⊕ e·a ⊕ d·e is then
linear in their shares. All AND gates of a layer open theirs in one exchange.

An AND gate costs two OTs and four bits. Each further one with the same x costs two bits.
"""

import collections
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mpc.circuits.layers import Layer, Layered
from mpc.circuits.sliced import LANES, Wires
from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import Shape, tiles
from mpc.sharing import triples
from mpc.typing import Array

_BITS_AT_ONCE = 1 << 27
"""The most bits in the slots of a tile, and the most AND gates whose triples are held at once."""


@dataclass(frozen=True)
class Stretch:
    """Layers whose triples are made together, before the first of them."""

    layers: list[Layer]
    fans: dict[int, int]
    """How many there are of each width."""


def plan(layered: Layered, count: int) -> Iterator[tuple[slice, int, list[Stretch]]]:
    """The tiles of `count` elements, each with its bytes for one wire. These are public."""
    most = _BITS_AT_ONCE // max(layered.circuit.slots // 2, layered.widest)
    for tile in tiles(count, max(1, most // LANES) * LANES):
        size = -(-(tile.stop - tile.start) // 8)
        stretches: list[Stretch] = []
        room = 0
        for layer in layered.layers:
            if layer.and_gates > room:
                room = _BITS_AT_ONCE // (8 * size)
                stretches.append(Stretch([], collections.Counter()))
            room -= layer.and_gates
            stretches[-1].layers.append(layer)
            for fans in layer.fans:
                stretches[-1].fans[fans.width] += len(fans.common)
        yield tile, size, stretches


def run(ots: Duplex, layered: Layered, inputs: Sequence[Array], shape: Shape) -> Array:
    """XOR shares of the outputs. An input is XOR shares, or public bits where the circuit says."""
    circuit = layered.circuit
    outputs = np.empty((math.prod(shape), len(circuit.output_slots)), np.uint8)
    for tile, size, stretches in plan(layered, len(outputs)):
        wires = Wires(circuit.slots, inputs, shape, tile, ots.is_first)
        wires.run(layered.start)
        for stretch in stretches:
            supply = triples.make(ots, {w: count * size for w, count in stretch.fans.items()})
            for layer in stretch.layers:
                _multiply(ots, layer, wires.rows[:, :size], supply)
                wires.run(layer.local)
            del supply
        wires.read(circuit.output_slots, outputs[tile])
    ots.channel.and_gates += len(outputs) * circuit.and_gates
    return outputs.reshape(*shape, outputs.shape[1])


def _multiply(ots: Duplex, layer: Layer, rows: Array, supply: dict[int, triples.Triples]) -> None:
    """The AND gates of one layer. The triples that they spend leave the `supply`."""
    opened = np.empty(layer.openings * rows.shape[1], np.uint8)
    steps, start = [], 0
    for fans in layer.fans:
        size = len(fans.common) * rows.shape[1]
        spent, supply[fans.width] = supply[fans.width][:size], supply[fans.width][size:]
        part = opened[start : (start := start + (1 + fans.width) * size)].reshape(-1, size)
        d, e = part[0], part[1:]
        np.bitwise_xor(rows[fans.common].reshape(size), spent.a, d)
        np.bitwise_xor(rows[fans.others].reshape(-1, size), spent.b, e)
        steps.append((fans.outputs, spent, d, e))
    opened ^= ots.channel.exchange(opened)
    for outputs, spent, d, e in steps:
        e &= spent.a ^ d if ots.is_first else spent.a
        e ^= spent.c
        e ^= spent.b & d
        rows[outputs] = e.reshape(*outputs.shape, -1)
