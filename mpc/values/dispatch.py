"""From a call of a NumPy function to its entry in the table, or to the reason that it has none."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from mpc.values.table import call, find, is_known
from transport.errors import InputError

SYNONYMS = {
    "amax": "max",
    "amin": "min",
    "around": "round",
    "fabs": "absolute",
    "fix": "trunc",
}

_LENGTH = "the length of its result would give the values away"
_IN_PLACE = "they cannot be changed in place"
REFUSALS = {
    name: reason
    for names, reason in {
        "nonzero flatnonzero argwhere trim_zeros": f"{_LENGTH}. Keep the mask x != 0, and use "
        "np.where(mask, x, 0), np.count_nonzero(mask) or np.argmax(mask)",
        "unique unique_all unique_counts unique_inverse unique_values": f"{_LENGTH}. Count with "
        "np.bincount(x, minlength=k), or mark the changes with np.diff(np.sort(x)) != 0",
        "intersect1d setdiff1d setxor1d union1d": f"{_LENGTH}. Use the mask np.isin(a, b)",
        "copyto fill_diagonal place put put_along_axis putmask at": f"{_IN_PLACE}. Write "
        "x = x.at[i].set(v) or x = x.at[i].add(v)",
        "extract": f"{_LENGTH}. Use np.where(mask, x, 0)",
        "save savetxt savez savez_compressed array2string array_str": "neither party knows the "
        "values. Reveal them first with s.reveal",
    }.items()
    for name in names.split()
}

_NO_EFFECT = {"kind", "stable", "subok", "overwrite_input", "assume_unique", "optimize"}
"""Arguments that only choose NumPy's way to the same result. Every sort here is stable."""
_INSTEAD = {
    "out": "A secret value cannot be written into an array, by out= or by `array += x`. Assign "
    "the result, as in total = total + x.",
    "where": "On secret values, only reductions take where=. Use np.where(mask, new, old).",
    "dtype": "Secret arrays and shares take no dtype= here. Convert first, with .astype.",
}


def call_ufunc(_: object, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    if method == "outer":
        first, second = inputs
        inputs = np.reshape(first, np.shape(first) + (1,) * np.ndim(second)), second
    name = ufunc.__name__ if method in ("__call__", "outer") else f"{ufunc.__name__}.{method}"
    return _call(name, inputs, options)


def call_function(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    return _call(name, arguments, options)


def _call(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = SYNONYMS.get(name, name)
    if reason := REFUSALS.get(name.rpartition(".")[2]):
        raise InputError(f"np.{name} cannot work on secret values: {reason}.")
    if not is_known(name):
        raise InputError(
            f"np.{name} does not work on secret values. Build it from the functions in "
            "docs/arrays.md, or use mpc.approximate or mpc.lookup for any function of one number."
        )
    options = {
        key: value
        for key, value in options.items()
        if key not in _NO_EFFECT and not (key in _INSTEAD and value is None)
    }
    if options.keys() & {"where", "initial"} and is_known(f"{name} where"):
        name = f"{name} where"
    signature = _signature(find(name, *arguments, *options.values()))
    if refused := options.keys() & _INSTEAD.keys() - signature.parameters.keys():
        raise InputError(_INSTEAD[min(refused)])
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        known = ", ".join(signature.parameters)
        raise InputError(
            f"np.{name.split()[0]} takes only ({known}) on secret values: {error}."
        ) from None
    return call(name, *arguments, **options)


_signature = functools.cache(inspect.signature)
