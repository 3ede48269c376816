"""The tweakable hash of gates and OTs, and the only place where tweaks are handed out."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from mpc import kernel
from mpc.primitives.blocks import BLOCK, ZERO
from mpc.primitives.randomness import derive
from mpc.typing import Array


class Domain(IntEnum):
    """The upper half of a tweak. Each has one `Hash` at each party."""

    GATES = 0
    GARBLER_SENDS = 1
    EVALUATOR_SENDS = 2
    GARBLER_GROWS = 3
    EVALUATOR_GROWS = 4


class Hash:
    """H(x, i) = π(π(x) ⊕ i) ⊕ π(x), where π is AES under the run's key.

    The lower half of a tweak is a counter. Both parties advance it alike, and it never goes back.
    """

    def __init__(self, key: bytes, domain: Domain) -> None:
        self._kernel = kernel.current()
        self._cipher = self._kernel.expand(np.frombuffer(key, BLOCK))
        self._domain = domain
        self._next = 0

    def pads(self, keys: Array, width: int, *offsets: Array) -> list[Array]:
        """For each offset, `width` bytes from each key ⊕ offset. The two keys of one OT share
        its tweaks."""
        keys = np.ascontiguousarray(keys).reshape(-1)
        tweak = self._reserve(len(keys) * -(-width // 16))
        results = []
        for offset in offsets or [ZERO]:
            results.append(np.empty((len(keys), width), np.uint8))
            if results[-1].size:
                self._kernel.pads(self._cipher, keys, offset, tweak, self._domain, results[-1])
        return results

    def run_gates(self, gates: Array, wires: Array, delta: Array | None, tables: Array) -> None:
        tweak = self._reserve(len(tables) // 16)
        self._kernel.run_gates(self._cipher, gates, wires, delta, tables, tweak, self._domain)

    def forest(self, leaves: int) -> Callable[[int, Array, Array, Array, Array], None]:
        """The kernel's `grow` for trees with so many leaves in all, which takes the number of its
        first leaf. A node has the same tweak whenever its tree is grown."""
        tweak = self._reserve(leaves)

        def grow(first: int, root: Array, paths: Array, sums: Array, out: Array) -> None:
            self._kernel.grow(self._cipher, root, paths, sums, tweak + first, self._domain, out)

        return grow

    def _reserve(self, count: int) -> int:
        self._next += count
        return self._next - count


def hashes(run: bytes, is_first: bool) -> list[Hash]:
    """One party's hashes for a run: of its gates, of the OTs it sends, and of those it receives."""
    directions = [Domain.GARBLER_SENDS, Domain.EVALUATOR_SENDS][:: 1 if is_first else -1]
    return [Hash(derive(run, "hash"), domain) for domain in (Domain.GATES, *directions)]


def tree_hashes(run: bytes, is_first: bool) -> list[Hash]:
    """Those of Ferret's trees: for the OTs that this party sends, and for those it receives."""
    directions = [Domain.GARBLER_GROWS, Domain.EVALUATOR_GROWS][:: 1 if is_first else -1]
    return [Hash(derive(run, "hash"), domain) for domain in directions]
