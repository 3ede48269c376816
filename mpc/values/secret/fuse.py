"""`@mpc.fuse`: an element-wise Python function of secret arrays, traced into one circuit."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from mpc.circuits.builder import Builder, Word, build_circuit
from mpc.circuits.circuit import Circuit
from mpc.circuits.integers import constant
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Build, Context, Operand
from mpc.values.operands import add_operands
from mpc.values.plain import plain
from mpc.values.secret.factors import holds
from mpc.values.secret.surroundings import Surroundings
from mpc.values.secret.wiring import PUBLIC, common_type, float_type, is_float, public
from mpc.values.types import Bit, Fixed, Type
from mpc.values.validity import flags_of
from transport.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])
Kinds = tuple[tuple[str, Any], ...]
"""For each argument `secret`, `flagged` or `array` with its type, or else a class's name and the
value. The flag of an element that can be invalid is one more input, and one more output."""

_KEPT = 128


class _Unfusable(BaseException):
    """One circuit for all elements would not give what the function gives. It runs unfused."""


def _not_element_wise() -> NoReturn:
    raise InputError(
        "A @mpc.fuse function sees one element at a time, and may only compute on its arguments. "
        "Pass arrays as arguments, and do inputs, reveals, shares, indexing and reductions "
        "outside it."
    )


class _Tracer(Context):
    """Secret scalars whose wires are numbers: an operation adds its gates to one circuit."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.checks_overflow = False
        self._arrays: dict[int, Secret] = {}

    def argument(self, kind: str, value: Any) -> Any:
        if kind == "flagged":
            return self.argument("secret", value)._with_flags(self.argument("secret", Bit))
        if kind not in ("secret", "array"):
            return value
        wires = np.array(self.builder.input(value.bits, public=kind == "array"))
        secret = Secret(self, wires, value, 0)
        if kind == "array":
            self._arrays[id(secret)] = secret
        return secret

    def admit(self, other: Context) -> None:
        if other is not self:
            _not_element_wise()

    def allow_rearranging(self) -> None:
        _not_element_wise()

    def allow_shapes(self) -> None:
        raise _Unfusable

    def common_type(self, secrets: Sequence[Any]) -> Type:
        """A public array takes the type of the secrets that it meets. It was given a guess."""
        hidden = [each for each in secrets if id(each) not in self._arrays]
        guessed = {each.type for each in secrets if id(each) in self._arrays}
        if not hidden or guessed - {super().common_type(hidden)}:
            raise _Unfusable
        return super().common_type(hidden)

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


@dataclass(frozen=True)
class _Trace:
    circuit: Circuit
    types: list[Type]
    is_tuple: bool
    flagged: list[int]
    """Which results have flags. These follow the results, as further outputs."""


def _trace(
    function: Callable[..., Any], kinds: Kinds, names: tuple[str, ...], is_checked: bool
) -> _Trace | None:
    found: list[tuple[list[Type], bool, list[int]]] = []

    def add_gates(builder: Builder) -> list[Word]:
        tracer = _Tracer(builder)
        tracer.is_checked = is_checked
        values = [tracer.argument(*each) for each in kinds]
        positional = len(values) - len(names)
        result = function(
            *values[:positional], **dict(zip(names, values[positional:], strict=True))
        )
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not all(isinstance(each, Secret) and each._context is tracer for each in results):
            raise InputError(
                f"{function.__name__} is fused, so it must return a secret value made from its "
                "arguments element by element, or a tuple of such."
            )
        flagged = [i for i, each in enumerate(results) if each._invalid is not None]
        results += flags_of(results)
        found.append(([each.type for each in results], not isinstance(result, Secret), flagged))
        return [each._data.tolist() for each in results]

    try:
        circuit = build_circuit(add_gates)
    except _Unfusable:
        return None
    return _Trace(circuit, *found[0])


class _Traces:
    """The latest traces of one function, by its arguments and all else that it reads."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._traces: OrderedDict[Hashable, _Trace | None] = OrderedDict()
        self._written: dict[int, object] = {}
        """The lists, dicts and sets that the function changes itself. They are not its inputs."""
        self._lock = threading.Lock()

    def get(self, kinds: Kinds, names: tuple[str, ...], is_checked: bool) -> _Trace | None:
        roots = (self._function, *(value for _, value in kinds))
        before = Surroundings(roots)

        def key() -> Hashable:
            read = (tuple(found) for at, found in before.found.items() if at not in self._written)
            return kinds, names, is_checked, tuple(read)

        with self._lock:
            if (known := key()) in self._traces:
                self._traces.move_to_end(known)
                return self._traces[known]
        trace = _trace(self._function, kinds, names, is_checked)
        after = Surroundings(roots)
        with self._lock:
            for at, found in before.found.items():
                if at and after.found.get(at, found) != found:
                    self._written[at] = before.objects[at]
            self._traces[key()] = trace
            if len(self._traces) > _KEPT:
                self._traces.popitem(last=False)
        return trace


def _takes_type(array: Any, secret: Secret) -> bool:
    """Whether a public array is held by the type of a secret that it meets, and leaves that so."""
    if secret.type == Bit:
        return bool(np.asarray(array).dtype == bool)
    if isinstance(secret.type, Fixed):
        return holds(secret.type, plain(array, PUBLIC))
    meeting = float_type if is_float(secret) else common_type
    return meeting([secret, array]) == secret.type


def fuse(function: F) -> F:
    """Run an element-wise function of secret arrays as one circuit. No intermediate array is
    stored, and gates that no result needs are dropped.

    Arguments that are not arrays are built into the circuit, and so is all else that the function
    reads. The circuit is built again when a type or any of that changes. A function that looks at
    a shape, or combines a public array with anything but the first secret's type, runs unfused.
    """
    traces = _Traces(function)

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
                kinds.append(("secret" if each._invalid is None else "flagged", each.type))
                operands += [part._operand() for part in (each, *flags_of([each]))]
            elif isinstance(each, np.ndarray | list):
                kinds.append(("array", first))
                if not _takes_type(each, secrets[0]):
                    return function(*args, **kwargs)
                try:
                    operands.append(public(each, first))
                except InputError:
                    return function(*args, **kwargs)
            else:
                kinds.append((type(each).__name__, each))
        if (trace := traces.get(tuple(kinds), tuple(kwargs), context.is_checked)) is None:
            return function(*args, **kwargs)
        add_operands(context, trace.circuit.fingerprint)
        outputs = context.run(function.__name__, trace.circuit, operands)
        results = [
            Secret(context, out.data, type_, out.fingerprint)
            for out, type_ in zip(outputs, trace.types, strict=True)
        ]
        for i in reversed(trace.flagged):
            flags = results.pop()
            results[i] = results[i]._with_flags(flags)
        if context.checks_overflow:  # step by step, so that an error names the line inside
            with context.backend.channel.uncounted():
                function(*args, **kwargs)
        return tuple(results) if trace.is_tuple else results[0]

    return cast(F, fused)
