"""Whole circuits on secret arrays: a fused Python function, or a circuit from a file."""

import functools
import numbers
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from mpc.circuits.builder import Builder
from mpc.circuits.circuit import Circuit
from mpc.circuits.integers import constant
from mpc.values import secret
from mpc.values.context import Build, Context, Operand
from mpc.values.secret import Secret
from mpc.values.shares import Shares
from mpc.values.types import Type, UInt
from transport.errors import InputError

SCHEMES = ("half-gates", "classic")

F = TypeVar("F", bound=Callable[..., Any])


def _not_element_wise() -> NoReturn:
    raise InputError(
        "A @mpc.fuse function sees one element at a time, and may only compute on its arguments. "
        "Pass arrays as arguments, and do inputs, reveals, shares, indexing and reductions "
        "outside it."
    )


class _Tracer(Context):
    """Secret scalars whose labels are wire numbers: an operation adds its gates to one circuit."""

    def __init__(self) -> None:
        self.builder = Builder()
        self.checks_overflow = False

    def admit(self, other: Context) -> None:
        if other is not self:
            _not_element_wise()

    def allow_rearranging(self) -> None:
        _not_element_wise()

    def begin(self, step: str, *details: object) -> int:
        _not_element_wise()

    def apply(
        self, step: str, build: Build, operands: Sequence[Operand], *settings: Hashable
    ) -> list[Operand]:
        if any(each.shape for each in operands):
            _not_element_wise()
        words = [
            constant(int(e.data), e.bits) if e.is_public else e.data.tolist() for e in operands
        ]
        results = build(self.builder, *words, *settings)
        return [Operand(np.array(word), len(word), 0) for word in results]


def fuse(function: F) -> F:
    """Run an element-wise function of secret arrays as one circuit, built once for each set of
    types. No intermediate array is stored, and gates that no result needs are dropped.

    A NumPy array argument takes the first secret argument's type. Any other argument must be
    hashable, and is built into the circuit. So is all else that the function reads: a change in
    one of its own globals or closure variables is noticed, and a change inside an object is not.
    """

    @functools.lru_cache(128)
    def trace(
        kinds: tuple[tuple[str, Any], ...], names: tuple[str, ...], _surroundings: object
    ) -> tuple[Circuit, list[Type], bool]:
        tracer = _Tracer()
        values = [
            Secret(tracer, np.array(tracer.builder.input(x.bits, public=kind == "array")), x, 0)
            if kind in ("secret", "array")
            else x
            for kind, x in kinds
        ]
        result = _call(function, values, names)
        results = list(result) if isinstance(result, tuple | list) else [result]
        for each in results:
            if not isinstance(each, Secret) or each._context is not tracer or each.ndim:
                raise InputError(
                    f"{function.__name__} is fused, so it must return a secret value made from "
                    "its arguments element by element, or a tuple of such."
                )
        circuit = tracer.builder.finish([each._data.tolist() for each in results])
        return circuit, [each.type for each in results], not isinstance(result, Secret)

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        values = [*args, *kwargs.values()]
        secrets = [each for each in values if isinstance(each, Secret)]
        if any(isinstance(each, Shares) for each in values):
            raise InputError(f"{function.__name__} is fused. Convert shares with .to_secret().")
        if not secrets or isinstance(secrets[0]._context, _Tracer):
            return function(*args, **kwargs)
        context, first = secrets[0]._context, secrets[0].type
        kinds: list[tuple[str, Any]] = []
        operands = []
        for each in values:
            if isinstance(each, Secret):
                context.admit(each._context)
                kinds.append(("secret", each.type))
                operands.append(each._operand())
            elif isinstance(each, np.ndarray | list):
                kinds.append(("array", first))
                operands.append(Operand.public(first.encode(each, "A public operand"), first.bits))
            else:
                kinds.append((type(each).__name__, each))
        circuit, types, is_tuple = trace(tuple(kinds), tuple(kwargs), _variables(function))
        outputs = context.run(function.__name__, circuit, operands)
        results = [
            Secret(context, o.data, t, o.origin) for o, t in zip(outputs, types, strict=True)
        ]
        if context.checks_overflow:  # step by step, so that an error names the line inside
            with context.engine.line.uncounted():
                function(*args, **kwargs)
        return tuple(results) if is_tuple else results[0]

    return cast(F, fused)


def _variables(function: Callable[..., Any]) -> tuple[object, ...]:
    """The plain values that a function reads from its closure and its globals."""
    if not isinstance(function, FunctionType):
        return ()
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__.get(name) for name in function.__code__.co_names]
    return tuple(each for each in values if isinstance(each, numbers.Number | str | Type))


def _call(function: Callable[..., Any], values: list[Any], names: tuple[str, ...]) -> Any:
    positional = len(values) - len(names)
    return function(*values[:positional], **dict(zip(names, values[positional:], strict=True)))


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
            value = secret.constant(context, value, UInt(bits))
        context.admit(value._context)
        if value.type.bits != bits:
            raise InputError(f"Input {number} of the circuit has {bits} bits, not {value.type}.")
        operands.append(value._operand())
    outputs = context.run(f"{scheme} circuit", circuit, operands, scheme == "classic")
    return [Secret(context, each.data, UInt(each.bits), each.origin) for each in outputs]
