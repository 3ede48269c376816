"""The C kernel, behind the reference's interface."""

from types import ModuleType
from typing import Any

import numpy as np

from mpc.kernel.reference import Reference
from mpc.typing import Array


class Compiled(Reference):
    scratch = 768 << 10
    """Wires and one message of tables fit the second-level cache."""

    def __init__(self, native: ModuleType, level: int) -> None:
        self.name = native.name(level)
        self._native = native
        self._level = level

    def expand(self, keys: Array) -> Any:
        schedules = np.empty(11 * keys.nbytes, np.uint8)
        self._native.expand(self._level, keys, schedules)
        return schedules

    def run_gates(
        self,
        cipher: Any,
        gates: Array,
        wires: Array,
        delta: Array | None,
        tables: Array,
        tweak: int,
        domain: int,
    ) -> None:
        offset = b"" if delta is None else delta
        self._native.run_gates(
            self._level, cipher, gates, wires, wires.shape[1], offset, tables, tweak, domain
        )

    def pads(
        self, cipher: Any, keys: Array, offset: Array, tweak: int, domain: int, out: Array
    ) -> None:
        self._native.pads(self._level, cipher, keys, offset, tweak, domain, out, out.shape[1])

    def stream(self, cipher: Any, counter: int, out: Array) -> None:
        self._native.stream(self._level, cipher, counter, out)

    def extend(
        self, ciphers: Any, counter: int, delta: Array, corrections: Array, out: Array
    ) -> None:
        self._native.extend(self._level, ciphers, counter, delta, corrections, out)

    def grow(
        self,
        cipher: Any,
        root: Array,
        paths: Array,
        sums: Array,
        tweak: int,
        domain: int,
        out: Array,
    ) -> None:
        self._native.grow(self._level, cipher, root, paths, sums, sums.shape[1], tweak, domain, out)

    def encode(self, cipher: Any, first: int, secrets: Array, out: Array) -> None:
        self._native.encode(self._level, cipher, first, secrets, out, secrets.shape[1])

    def add_where(self, bits: Array, block: Array, out: Array) -> None:
        self._native.add_where(self._level, bits, block, out)

    def select_sums(self, bits: Array, sums: Array, out: Array) -> None:
        self._native.select_sums(self._level, bits, sums, out, out.shape[1])

    def route(self, order: Array, settings: Array) -> None:
        self._native.route(self._level, order, np.empty(4 * len(order) + 4, np.uint32), settings)

    def digests(self, data: Array, ends: Array, salt: bytes, out: Array) -> None:
        self._native.digests(self._level, data, ends, salt, out, out.shape[1])

    def place(self, choices: Array, table: Array) -> bool:
        scratch = np.empty(2 * len(table), np.int32)
        return bool(self._native.place(self._level, choices, table, scratch))

    def add_bands(self, bands: Array, cells: Array, out: Array) -> None:
        self._native.bands(self._level, bands, out, cells, bytearray(), cells.shape[1])

    def solve_bands(self, bands: Array, values: Array, cells: Array) -> bool:
        pivots = np.empty(2 * len(cells), np.uint64)
        return bool(self._native.bands(self._level, bands, values, cells, pivots, cells.shape[1]))
