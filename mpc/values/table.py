"""The one table of operations. Operators and methods look their work up here, by NumPy's name.

So the classes of `arrays` import none of the code that computes on them.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from mpc.values import noise
from mpc.values.operands import compares_operands
from transport.errors import InputError

Kind = Literal["secret", "shares"]
F = TypeVar("F", bound=Callable[..., Any])

OPERATIONS: dict[tuple[str, Kind], Callable[..., Any]] = {}


def operation(name: str, kind: Kind | None = None) -> Callable[[F], F]:
    """Enter a function into the table, for one kind of value or for both."""

    def enter(function: F) -> F:
        function = compares_operands(function)
        kinds: list[Kind] = [kind] if kind else ["secret", "shares"]
        OPERATIONS.update({(name, each): function for each in kinds})
        return function

    return enter


def find(name: str, *arguments: object) -> Callable[..., Any]:
    """The operation for these arguments: that of shares if any of them is shares."""
    has_shares = any(getattr(type(each), "_kind", None) == "shares" for each in arguments)
    function = OPERATIONS.get((name, "shares" if has_shares else "secret"))
    if function is None:
        raise InputError(f"Shares have no `{name}`. Convert them first, with .to_secret().")
    return function


def call(name: str, /, *arguments: Any, **options: object) -> Any:
    result = find(name, *arguments, *options.values())(*arguments, **options)
    has_noise = any(hasattr(type(each), "_noise") and each._noise for each in arguments)
    return noise.follow(name, arguments, result) if has_noise else result
