"""Plain numbers on their way in and out: checked, and scaled to integers without loss."""

import math
import numbers
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.typing import Array
from transport.errors import InputError
from transport.values import refuse_masked


def whole(value: object, name: str, least: int, most: int | None = None) -> int:
    """An integer argument, checked."""
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= (most or int(value)):
        limits = f"from {least:,} to {most:,}" if most else f"of at least {least:,}"
        raise InputError(f"`{name}` must be a whole number {limits}, not {value!r:.40}.")
    return int(value)


def plain(value: object, what: str, *, finite: bool = True) -> Array:
    """Numbers as an array, with none of them rounded on the way."""
    refuse_masked(value, what)
    try:
        array = np.asarray(value)
        is_converted = array.dtype.kind == "f" and not isinstance(value, np.ndarray)
        if is_converted and (abs(array) >= 2**53).any():
            array = _unconverted(value)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths. Pad them.") from None
    if array.dtype.kind in "biu":
        is_wide = array.dtype.kind == "u" and array.itemsize == 8
        return array.astype(np.uint64 if is_wide else np.int64, copy=False)
    if array.dtype.kind == "f":
        bad = ~np.isfinite(array) & finite
    else:
        bad = np.array([not _is_number(e, finite) for e in array.flat], bool).reshape(array.shape)
    if bad.any():
        found = array[bad][0]
        kind = "not finite" if isinstance(found, float | np.floating) else type(found).__name__
        kind = {"NoneType": "None. Give this party its input", "str_": "text"}.get(kind, kind)
        raise InputError(f"{what}{position(bad)} must be a number, and is {kind}.")
    return array


def _unconverted(value: Any) -> Array:
    """NumPy makes floats of [-1, 2**63], and a frame makes floats of all columns if one has any."""
    if hasattr(value, "itertuples"):
        value = list(value.itertuples(index=False))
    elif hasattr(value, "iter_rows"):
        value = list(value.iter_rows())
    return np.asarray(value, object)


def _is_number(value: object, finite: bool) -> bool:
    if isinstance(value, numbers.Rational | np.bool_):
        return True
    return isinstance(value, float | np.floating) and (math.isfinite(value) or not finite)


def has_floats(value: object, what: str) -> bool:
    """Whether plain numbers are floats by their type, whatever their values."""
    if value is None or isinstance(value, int | float):
        return isinstance(value, float)
    array = plain(value, what, finite=False)
    if array.dtype == object:
        return any(isinstance(each, float | np.floating) for each in array.flat)
    return array.dtype.kind == "f" and (array.size > 0 or isinstance(value, np.ndarray))


def exactly(value: Any) -> Fraction:
    if isinstance(value, np.floating):
        return Fraction(*value.as_integer_ratio())
    return Fraction(value.item() if isinstance(value, np.generic) else value)


def scaled(value: object, scale: int, rounds: bool, what: str, remedy: str) -> Array:
    """`value`·`scale` as integers: the nearest ones if it `rounds`, and else exactly."""
    array = plain(value, what)
    if array.dtype.kind in "iu" and scale == 1:
        return array
    is_small = (
        array.dtype != object and array.itemsize <= 8 and scale.bit_count() == 1 and scale < 2**53
    )
    if is_small and np.abs(array.astype(float)).max(initial=0) < 2**53 / scale:
        exact = array.astype(float) * scale
        raw = np.asarray(np.rint(exact)).astype(np.int64)
    else:
        exact = np.array([exactly(each) * scale for each in array.flat], object)
        raw = np.array([int(round(each)) for each in exact], object).reshape(array.shape)  # noqa: RUF046
    if not rounds and (inexact := np.asarray(raw != exact.reshape(raw.shape))).any():
        raise InputError(f"{what}{position(inexact)} is not a whole number. {remedy}")
    return raw


def rounded(value: object, scale: int, what: str) -> tuple[Array, Array]:
    """The integers nearest to `value`·`scale`, and the sign of what each falls short by. A float
    that is the nearest one to a multiple of 1/`scale`, as 0.01 is at 100, is that multiple."""
    array, raw = plain(value, what), scaled(value, scale, True, what, "")
    if array.dtype.kind in "iu":
        return raw, np.zeros(raw.shape, int)
    if array.dtype != object:
        return raw, np.asarray(np.sign(array - divided(raw, scale))).astype(int)
    gaps = [
        each - int(n) / scale if isinstance(each, float) else exactly(each) * scale - int(n)
        for each, n in zip(array.flat, raw.flat, strict=True)
    ]
    return raw, np.array([(gap > 0) - (gap < 0) for gap in map(exactly, gaps)]).reshape(raw.shape)


def divided(raw: Array, scale: int) -> Array:
    """The nearest floats to raw / scale."""
    if raw.dtype != object and scale < 2**1000:
        return np.asarray(raw / float(scale))
    return np.array([int(each) / scale for each in raw.flat], float).reshape(raw.shape)


def position(mask: Array) -> str:
    """Where the first bad value is. The value itself may be private, and stays out of errors."""
    return f" at index {np.argwhere(mask)[0].tolist()}" if np.ndim(mask) else ""
