"""Invalid elements: what fixed point, shares and integers have in place of NaN.

A value's `_invalid` is a secret bit for each element, its *flag*, in any shape that broadcasts to
the value's. It is None where public bounds prove every element valid, and then nothing is paid. The
number in an invalid element means nothing, need not be within the bounds, and is never opened.

Code that makes a value from another's `_data` must pass the flags on, mostly by `@elementwise`.
Code that only calls other operations need do nothing.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from mpc.values import overflow
from mpc.values.arrays import Secret, V, Value
from mpc.values.layout import Axis
from mpc.values.table import call, operation

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def flags_of(values: Iterable[object]) -> list[Secret]:
    """The flags among `values`. A public value has none."""
    flags = (each._invalid for each in values if isinstance(each, Value))
    return [flag for flag in flags if flag is not None]


def either(*flags: Secret | None) -> Secret | None:
    """Where any of the flags is set."""
    present = {id(flag): flag for flag in flags if flag is not None}
    return functools.reduce(operator.or_, present.values()) if present else None


def bare(x: T) -> T:
    """The numbers without their flags, for a caller that accounts for those."""
    return cast(T, x._with_flags(None)) if isinstance(x, Value) else x


def mark(x: V, *flags: Secret | None) -> V:
    """`x`, invalid also where any of the flags is set. A float becomes NaN there."""
    flag = either(x._invalid, *flags)
    if flag is not None and str(x._kind) == "float":
        return cast(V, call("nan_where", x, flag))
    return x._with_flags(flag)


def any_invalid(x: object, axis: Axis = None, *, keepdims: bool = False) -> Secret | None:
    """Whether any element along an axis is invalid. None if none can be."""
    if not isinstance(x, Value) or x._invalid is None:
        return None
    return x._invalid.broadcast_to(x.shape).any(axis, keepdims=keepdims)


def elementwise(function: F) -> F:
    """Give a function its operands bare, and make its result invalid wherever one of them is."""

    @functools.wraps(function)
    def with_flags(*operands: Any, **options: Any) -> Any:
        if not (flags := flags_of(operands)):
            return function(*operands, **options)
        once = {id(each): bare(each) for each in operands}  # so that x * x stays a square
        with overflow.unless_invalid(flags):
            result = function(*(once[id(each)] for each in operands), **options)
        return mark(result, *flags)

    return cast(F, with_flags)


def chosen_flags(condition: Secret, if_true: object, if_false: object) -> list[Secret | None]:
    """The flags of `np.where`: those of the condition, and of the option that it takes."""
    first, second = (getattr(each, "_invalid", None) for each in (if_true, if_false))
    if first is not second:
        options = (False if each is None else each for each in (first, second))
        first = call("where", bare(condition), *options)
    return [condition._invalid, first]


@operation("reduce_with_flags")
def _reduce_with_flags(x: V, reduce: Callable[[V], Any], axis: Axis, keepdims: bool) -> Any:
    with overflow.unless_invalid(flags_of([x])):
        result = bare(x)._reduce(reduce, axis, keepdims)
    return mark(result, any_invalid(x, axis, keepdims=keepdims))
