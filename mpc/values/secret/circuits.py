"""`s.run_circuit`: a ready-made circuit on secret arrays."""

from collections.abc import Sequence
from typing import Any

from mpc.circuits.circuit import Circuit
from mpc.values.arrays import Secret
from mpc.values.context import Context
from mpc.values.secret.wiring import constant
from mpc.values.types import UInt
from mpc.values.validity import either, flags_of, mark
from transport.errors import InputError

SCHEMES = ("half-gates", "classic")


def run_circuit(
    context: Context, circuit: Circuit, inputs: Sequence[Any], scheme: str
) -> list[Secret]:
    if scheme not in SCHEMES:
        raise InputError(f"The scheme is {' or '.join(SCHEMES)}, not {scheme!r}.")
    if len(inputs) != len(circuit.inputs):
        raise InputError(f"The circuit has {len(circuit.inputs)} inputs, and got {len(inputs)}.")
    operands = []
    for number, (value, bits) in enumerate(zip(inputs, circuit.inputs, strict=True), 1):
        if not isinstance(value, Secret):
            value = constant(context, value, UInt(bits))
        context.admit(value._context)
        if value.type.bits != bits:
            raise InputError(f"Input {number} of the circuit has {bits} bits, not {value.type}.")
        operands.append(value._operand())
    outputs = context.run(f"{scheme} circuit", circuit, operands, scheme == "classic")
    invalid = either(*flags_of(inputs))
    return [
        mark(Secret(context, each.data, UInt(each.bits), each.fingerprint), invalid)
        for each in outputs
    ]
