"""Where a value lives, and how an element-wise operation on secret arrays is run there."""

import contextlib
import functools
import sys
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from mpc.backends.backend import Backend
from mpc.circuits.builder import Builder, Word, build_circuit
from mpc.circuits.circuit import Circuit
from mpc.circuits.integers import constant
from mpc.primitives.blocks import Shape
from mpc.primitives.integers import to_bits
from mpc.primitives.lockstep import Lockstep
from mpc.typing import Array
from mpc.values.interval import Interval
from mpc.values.types import Type, promote
from transport.errors import InputError

Build = Callable[..., list[Word]]
"""Adds an operation's gates: called with a builder, each operand's wires, and its settings."""

_OURS = ("mpc", "transport", "contextlib")


def fingerprint(*details: object) -> int:
    """A checksum of public details, by which parties notice that they computed different things."""
    total = 0
    for detail in details:
        if isinstance(detail, np.ndarray) and detail.dtype != object:
            data = np.ascontiguousarray(detail, detail.dtype.newbyteorder("<")).tobytes()
            total = zlib.crc32(data, zlib.crc32(repr(detail.shape).encode(), total))
        elif isinstance(detail, np.ndarray):
            total = fingerprint(total, detail.shape, ",".join(f"{int(v):x}" for v in detail.flat))
        else:
            text = f"{detail:x}" if isinstance(detail, int) else repr(detail)
            total = zlib.crc32(text.encode() + b";", total)
    return total


def _authors_frame() -> FrameType:
    """That of the innermost caller outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _OURS:
        frame = frame.f_back
    return frame


def author_line() -> str:
    frame = _authors_frame()
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def broadcast(*shapes: Shape) -> Shape:
    try:
        return shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        named = " and ".join(map(str, dict.fromkeys(filter(None, shapes))))
        raise InputError(
            f"The shapes {named} differ, and do not broadcast. Give the "
            "operands one shape: pad the inputs to a public length, or join them with "
            "mpc.concatenate."
        ) from None


@dataclass(frozen=True)
class Operand:
    """Wires along a last axis, or else public integers that take `bits` bits."""

    data: Array
    bits: int
    fingerprint: int
    is_public: bool = False

    @classmethod
    def public(cls, raw: Array, bits: int) -> "Operand":
        return cls(raw, bits, fingerprint(to_bits(raw, bits)), True)

    @property
    def shape(self) -> Shape:
        return self.data.shape if self.is_public else self.data.shape[:-1]

    @property
    def kind(self) -> tuple[int, bool, int | None]:
        """What a circuit depends on. A public scalar is built into it."""
        is_constant = self.is_public and self.data.ndim == 0
        return self.bits, self.is_public, int(self.data) if is_constant else None

    @property
    def _bounds(self) -> Interval:
        """Of public integers."""
        return Interval.of_values(self.data)

    def as_input(self) -> Array:
        return to_bits(self.data, self.bits).view(bool) if self.is_public else self.data


@functools.lru_cache(512)
def circuit_for(build: Build, kinds: tuple[Any, ...], settings: tuple[Hashable, ...]) -> Circuit:
    def add_gates(c: Builder) -> list[Word]:
        words = [
            c.input(bits, public=is_public) if value is None else constant(value, bits)
            for bits, is_public, value in kinds
        ]
        return build(c, *words, *settings)

    return build_circuit(add_gates)


class Context:
    """The values of one party in one pair. They can be used only in its thread, during its run."""

    lockstep: Lockstep | None = None
    is_checked = True
    """Whether a result that has no right value is marked invalid. `s.unchecked` turns it off."""

    def __init__(self, backend: Backend, checks_overflow: bool = False, sources: int = 0) -> None:
        self.backend = backend
        self.lockstep = backend.channel.lockstep
        self.checks_overflow = checks_overflow
        self.is_open = True
        self.has_untyped_input = False
        self._thread = threading.get_ident()
        self._sources = sources

    def admit(self, other: "Context") -> None:
        if other is not self or not self.is_open or self._thread != threading.get_ident():
            raise InputError(
                "A secret value is used outside the session that made it. Each run, each pair of "
                "parties and each @mpc.fuse function has its own secrets: pass it as an argument "
                "to a fused function, or input the value again."
            )

    @contextlib.contextmanager
    def unchecked(self, *, wraps: bool = False) -> Iterator[None]:
        """For steps that are known to stay in range, or that are meant to wrap."""
        before = self.is_checked, self.checks_overflow
        self.is_checked, self.checks_overflow = False, self.checks_overflow and not wraps
        try:
            yield
        finally:
            self.is_checked, self.checks_overflow = before

    def allow_rearranging(self) -> None:
        """Indexing, reshaping and reducing need whole arrays, which a fused function lacks."""

    def allow_shapes(self) -> None:
        """So does looking at a shape."""

    def common_type(self, secrets: Sequence[Any]) -> Type:
        """The type in which secret arrays meet."""
        for each in secrets:
            self.admit(each._context)
        common: Type = functools.reduce(promote, [each.type for each in secrets])
        return common

    def begin(self, step: str, *details: object) -> int:
        """Name the messages that follow, and return the fingerprint of their result."""
        self.admit(self)
        result = fingerprint(step, *details)
        self.backend.channel.begin(step, result)
        return result

    def begin_source(self, step: str, *details: object) -> int:
        """The same for a step that brings in new private data."""
        self._sources += 1
        return self.begin(step, self._sources, *details)

    def apply(
        self, step: str, build: Build, operands: Sequence[Operand], *settings: Hashable
    ) -> list[Operand]:
        circuit = circuit_for(build, tuple(each.kind for each in operands), settings)
        return self.run(step, circuit, [each for each in operands if each.kind[2] is None])

    def run(
        self, step: str, circuit: Circuit, operands: Sequence[Operand], classic: bool = False
    ) -> list[Operand]:
        shape = broadcast((), *(each.shape for each in operands))
        begun = self.begin(
            step, circuit.fingerprint, shape, *(each.fingerprint for each in operands)
        )
        run = self.backend.run_classic if classic else self.backend.run
        wires = run(circuit, [each.as_input() for each in operands], shape)
        return _split(wires, circuit.outputs, begun)


def _split(wires: Array, widths: Sequence[int], begun: int) -> list[Operand]:
    results, start = [], 0
    for width in widths:
        results.append(Operand(wires[..., start : start + width], width, begun + start))
        start += width
    return results
