"""The one table of operations. Operators and methods look their work up here, by NumPy's name.

So the classes of `arrays` import none of the code that computes on them.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from mpc.values import noise
from mpc.values.operands import compares_operands
from transport.errors import InputError

Kind = Literal["secret", "shares", "float", "integer", "to float"]
"""A value is a `float` array, an `integer` array (or bits), any other `secret` array, or `shares`.
An operation `to float` takes values of every kind, and converts them."""
F = TypeVar("F", bound=Callable[..., Any])

OPERATIONS: dict[tuple[str, Kind], Callable[..., Any]] = {}

_TRIED: dict[Kind, tuple[Kind, ...]] = {
    "float": ("float", "to float", "secret"),
    "shares": ("shares", "to float"),
    "secret": ("secret", "to float"),
    "integer": ("integer", "to float", "secret"),
}
"""The first of these kinds that an argument has says where the operation is sought."""


def operation(name: str, kind: Kind | None = None) -> Callable[[F], F]:
    """Enter a function into the table, for one kind of value or for all."""

    def enter(function: F) -> F:
        function = compares_operands(function)
        kinds: list[Kind] = [kind] if kind else ["secret", "shares"]
        OPERATIONS.update({(name, each): function for each in kinds})
        return function

    return enter


def is_known(name: str) -> bool:
    return any((name, kind) in OPERATIONS for kind in ("secret", "shares", "to float"))


def kind_of(value: object) -> Kind | None:
    """None for a public value."""
    return value._kind if hasattr(type(value), "_kind") else None  # type: ignore[attr-defined]


def find(name: str, *arguments: object) -> Callable[..., Any]:
    """The operation for these arguments."""
    kinds = set(map(kind_of, arguments))
    for kind in _TRIED[next((each for each in _TRIED if each in kinds), "secret")]:
        if function := OPERATIONS.get((name, kind)):
            return function
    raise InputError(f"Shares have no `{name}`. Convert them first, with .to_secret().")


def call(name: str, /, *arguments: Any, **options: object) -> Any:
    result = find(name, *arguments, *options.values())(*arguments, **options)
    has_noise = any(hasattr(type(each), "_noise") and each._noise for each in arguments)
    return noise.follow(name, arguments, result) if has_noise else result
