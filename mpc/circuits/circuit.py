"""A circuit in the form that the kernel runs: a gate list over few, reused slots."""

import functools
import itertools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mpc.kernel.reference import AND
from mpc.typing import Array

ZERO, ONE, TRUE = range(3)
"""The first wires and slots. ONE is the label of a 1, and TRUE a block of ones: a public 1."""

FIRST_INPUT = 3

Gate = tuple[int, int, int]
"""Its kind and its two input wires."""


@dataclass(frozen=True, eq=False)
class Circuit:
    """A Boolean circuit. `inputs` and `outputs` are the widths of its values, in bits."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    gates: Array
    """Rows of (kind, a, b, out), in slots. The inputs start in the slots from FIRST_INPUT on."""
    output_slots: Array
    slots: int
    shallow: Callable[[], "Circuit"] | None = None
    """Builds the same function with more AND gates in fewer layers."""

    @functools.cached_property
    def and_positions(self) -> Array:
        return np.flatnonzero(self.gates[:, 0] == AND)

    @property
    def and_gates(self) -> int:
        return len(self.and_positions)

    @functools.cached_property
    def fingerprint(self) -> int:
        return zlib.crc32(np.append(self.gates, self.output_slots).astype("<u4").tobytes())

    def segments(self, most: int) -> list[tuple[Array, int]]:
        """The gates in runs of at most `most` AND gates, each with its number of them."""
        cuts = [0, *self.and_positions[most::most].tolist(), len(self.gates)]
        return [
            (self.gates[start:stop], min(most, self.and_gates - i * most))
            for i, (start, stop) in enumerate(itertools.pairwise(cuts))
        ]

    def __repr__(self) -> str:
        return f"Circuit(inputs={self.inputs}, outputs={self.outputs}, and_gates={self.and_gates})"


def compile_circuit(
    inputs: Sequence[int], gates: Sequence[Gate], outputs: Sequence[Sequence[int]]
) -> Circuit:
    """Drop unused gates, and reuse each wire's slot once it is dead.

    Wires are numbered in order: the constants, the inputs, then one for each gate.
    """
    first = FIRST_INPUT + sum(inputs)
    end = first + len(gates)
    kept = [wire for output in outputs for wire in output]
    last_use = [0] * end
    for wire in (ZERO, ONE, TRUE, *kept):
        last_use[wire] = end
    for wire in range(end - 1, first - 1, -1):
        if last_use[wire]:
            _, a, b = gates[wire - first]
            last_use[a] = last_use[a] or wire
            last_use[b] = last_use[b] or wire
    slot = list(range(end))
    free = [wire for wire in range(first) if not last_use[wire]]
    slots = first
    rows: list[int] = []
    for wire, (kind, a, b) in enumerate(gates, first):
        if not last_use[wire]:
            continue
        if last_use[a] == wire:
            free.append(slot[a])
        if last_use[b] == wire and b != a:
            free.append(slot[b])
        if not free:
            free.append(slots)
            slots += 1
        slot[wire] = free.pop()
        rows += (kind, slot[a], slot[b], slot[wire])
    return Circuit(
        tuple(inputs),
        tuple(map(len, outputs)),
        np.array(rows, np.uint32).reshape(-1, 4),
        np.array([slot[wire] for wire in kept], np.intp),
        slots,
    )
