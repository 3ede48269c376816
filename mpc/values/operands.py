"""Finding the plain operands in an author's calls, for the parties to compare (see `Lockstep`)."""

import functools
import inspect
import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from transport.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_PASSING_ON = {
    "mpc.runtime.session",
    "mpc.values.arrays",
    "mpc.values.dispatch",
    "mpc.values.layout",
    "mpc.values.operands",
    "mpc.values.secret.fuse",
    "mpc.values.table",
}
"""The modules between an author's line and the operation that it calls."""
_NOT_OPERANDS = {"axis", "axis1", "axis2", "keepdims", "adds"}


def compares_operands(function: F) -> F:
    """Decorate a function of secret values that authors call, so that a private value among its
    plain arguments is not given away. `@operation` does it too."""
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind != each.KEYWORD_ONLY]

    @functools.wraps(function)
    def comparing(*arguments: Any, **options: Any) -> Any:
        if _authors_line():
            given = [*itertools.zip_longest(names[: len(arguments)], arguments), *options.items()]
            if (value := _first_secret(each for _, each in given)) is not None:
                _add_arguments(value._context, given)
        return function(*arguments, **options)

    return cast(F, comparing)


def _add_arguments(context: Any, given: list[tuple[str | None, Any]]) -> None:
    operands = []
    for name, each in given:
        if name in ("key", "parts") and is_fixed_size(each):  # as in x.at[3] or x[i, 3]
            add_index(context)
        elif name not in _NOT_OPERANDS:
            operands.append(each)
    add_operands(context, *operands)


def add_operands(context: Any, *operands: object) -> None:
    """Have the parties compare these before their next message, if an author's line gave them."""
    if _compares(context) and (line := _authors_line()) and (data := b"".join(_encoded(operands))):
        context.lockstep.add_operands(line, data)


def add_derived(context: Any, *operands: object) -> None:
    """The same for numbers that the engine has worked out from an author's function."""
    if _compares(context):
        context.lockstep.add_operands(None, b"".join(_encoded(operands)))


def add_index(context: Any) -> None:
    if _compares(context) and _authors_line():
        context.lockstep.add_index()


def _compares(context: Any) -> bool:
    """Not in a bundled protocol, in a fused function, or for a simulation's own work."""
    return bool(context.lockstep and context.backend.channel.is_counted)


def is_fixed_size(key: object) -> bool:
    """Whether an index, such as [3, :], picks as many elements whatever its numbers are."""
    if isinstance(key, tuple):
        return all(map(is_fixed_size, key))
    if isinstance(key, slice):
        return key.start is key.stop is key.step is None
    return key is None or key is Ellipsis or isinstance(key, int | np.integer) or _is_secret(key)


def _authors_line() -> tuple[str, int] | None:
    """The line that made this call, or None if the engine made it for its own ends."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in _PASSING_ON:
        frame = frame.f_back
    is_ours = frame.f_globals.get("__name__", "").startswith("mpc.")
    return None if is_ours else (frame.f_code.co_filename, frame.f_lineno)


def _is_secret(value: object) -> bool:
    return hasattr(type(value), "_kind")


def _first_secret(values: Iterable[object]) -> Any:
    """The first secret array or shares, also inside lists, or None."""
    for each in values:
        if _is_secret(each):
            return each
        if isinstance(each, list | tuple) and (found := _first_secret(each)) is not None:
            return found
    return None


def _encoded(operands: Iterable[object]) -> Iterator[bytes]:
    """Bytes that are the same for equal numbers, whatever holds them."""
    for each in operands:
        if each is None or isinstance(each, str) or _is_secret(each) or callable(each):
            continue
        if isinstance(each, slice):
            yield from _encoded([each.start, each.stop, each.step])
            continue
        try:
            array = np.asarray(each)
        except (InputError, TypeError, ValueError):  # a list with secrets, or of uneven rows
            yield from _encoded(each if isinstance(each, list | tuple) else ())
        else:
            yield from _encoded_array(array)


def _encoded_array(array: Any) -> Iterator[bytes]:
    if not array.size:
        return
    if array.dtype.kind in "biuf" or all(map(_is_number, array.flat)):
        yield repr(array.shape).encode() + _rounded(array).astype("<f8").tobytes()
    elif array.ndim:
        yield from _encoded(array.flat)
    elif isinstance(item := array.item(), numbers.Rational):
        yield b"%x/%x" % (int(item.numerator), int(item.denominator))
    elif hasattr(item, "bits"):  # a type
        yield str(item).encode()


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and abs(value) < 2**1000  # type: ignore[operator]


def _rounded(array: Any) -> Any:
    """Fractions lose their last digits, in which two machines' np.exp may differ. What is lost here
    is still in the fingerprint of the step."""
    with np.errstate(all="ignore"):
        exact = array.astype(np.float64)
        return np.where(exact == np.rint(exact), exact, exact.astype(np.float32)) + 0.0
