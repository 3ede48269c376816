"""Reads circuits in Bristol Fashion, and in the older Bristol format."""

import io
from collections.abc import Iterator

from mpc.circuits.builder import Builder
from mpc.circuits.circuit import ONE, ZERO, Circuit
from mpc.files import FilePath, read_text
from transport.errors import InputError

MAX_BYTES = 500_000_000
MAX_GATES = 10_000_000
MAX_PORT_BITS = 1_000_000
"""Bits of all inputs together, and of all outputs."""
MAX_LINE = 10_000_000

_ARITY = {"XOR": 2, "AND": 2, "INV": 1, "NOT": 1, "EQ": 1, "EQW": 1, "MAND": 2}


def load_circuit(path: FilePath) -> Circuit:
    """The circuit in a Bristol file. Wire i of an input or output is bit i of its value."""
    reader = _Reader(read_text(path, MAX_BYTES))
    try:
        return reader.read()
    except ValueError as error:
        raise InputError(f"{path}, line {max(reader.line, 1)}: {error}.") from None


def _numbers(words: list[str]) -> list[int]:
    for word in words:
        if not (word.isascii() and word.isdigit() and len(word) < 12):
            raise ValueError(f"expected a number, and found {word[:20]!r}")
    return [int(word) for word in words]


class _Reader:
    def __init__(self, text: str) -> None:
        self.line = 0
        self._rows = self._split(text)
        self._builder = Builder()
        self._wires: dict[int, int] = {}
        self._wire_count = 0

    def _split(self, text: str) -> Iterator[list[str]]:
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if len(line) > MAX_LINE:
                self.line = number
                raise ValueError(f"a line may have {MAX_LINE:,} characters")
            if words := line.partition("#")[0].split():
                self.line = number
                yield words

    def read(self) -> Circuit:
        header = _numbers(next(self._rows, []))
        if len(header) != 2:
            raise ValueError("a circuit starts with its numbers of gates and of wires")
        gate_count, self._wire_count = header
        if gate_count > MAX_GATES:
            raise ValueError(f"a circuit may have {MAX_GATES:,} gates")
        inputs, outputs, row = self._ports()
        for width in inputs:
            self._wires.update(enumerate(self._builder.input(width), len(self._wires)))
        for done in range(gate_count):
            if not row:
                raise ValueError(f"the file ends after {done:,} of its {gate_count:,} gates")
            self._gate(row)
            row = next(self._rows, [])
        if row:
            raise ValueError(f"the header announces only {gate_count:,} gates")
        numbers = iter(range(self._wire_count - sum(outputs), self._wire_count))
        words = [[self._wire(next(numbers)) for _ in range(width)] for width in outputs]
        return self._builder.finish(words)

    def _ports(self) -> tuple[list[int], list[int], list[str]]:
        """The input widths, the output widths, and the first gate."""
        second = _numbers(next(self._rows, []))
        line = self.line
        row = next(self._rows, [])
        if row and row[-1].isdigit():
            inputs = self._counted(second, "inputs", line)
            outputs = self._counted(_numbers(row), "outputs", self.line)
            row = next(self._rows, [])
        elif len(second) == 3:  # the older format: two inputs, and one output
            inputs, outputs = [width for width in second[:2] if width], second[2:]
        else:
            self.line = line
            raise ValueError("expected the widths of the inputs and of the outputs")
        for widths in (inputs, outputs):
            if not widths or 0 in widths or sum(widths) > min(MAX_PORT_BITS, self._wire_count):
                self.line = line
                raise ValueError(
                    f"the inputs, and the outputs, need from 1 to {MAX_PORT_BITS:,} bits, and no "
                    "more than there are wires"
                )
        return inputs, outputs, row

    def _counted(self, numbers: list[int], what: str, line: int) -> list[int]:
        if numbers[0] != len(numbers) - 1:
            self.line = line
            raise ValueError(f"it announces {numbers[0]} {what}, and lists {len(numbers) - 1}")
        return numbers[1:]

    def _wire(self, number: int) -> int:
        if number not in self._wires:
            raise ValueError(f"wire {number} is used, but no earlier gate or input sets it")
        return self._wires[number]

    def _gate(self, row: list[str]) -> None:
        kind = row[-1].upper()
        if kind not in _ARITY:
            raise ValueError(f"the gate {row[-1][:20]!r} is not one of {', '.join(_ARITY)}")
        numbers = _numbers(row[:-1])
        count = max(1, (len(numbers) - 2) // 3) if kind == "MAND" else 1
        arity = _ARITY[kind] * count
        if numbers[:2] != [arity, count] or len(numbers) != 2 + arity + count:
            raise ValueError(f"{kind} must be written `{arity} {count}`, its wires, and its name")
        sources, targets = numbers[2:-count], numbers[-count:]
        if max(targets) >= self._wire_count:
            raise ValueError(f"wire {max(targets)} is beyond the {self._wire_count} announced")
        if kind == "EQ":
            if sources[0] > 1:
                raise ValueError("EQ sets a wire to 0 or 1")
            results = [ONE if sources[0] else ZERO]
        else:
            results = [self._wire(number) for number in sources]
            if kind in ("INV", "NOT"):
                results = [self._builder.not_(results[0])]
            elif kind != "EQW":
                gate = self._builder.xor if kind == "XOR" else self._builder.and_
                results = list(map(gate, results[:count], results[count:]))
        self._wires.update(zip(targets, results, strict=True))
