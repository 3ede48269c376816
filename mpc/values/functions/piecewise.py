"""Fitting polynomials to equal segments of a public function, in the clear.

Both parties must get the very same table, and a function such as `np.exp` differs between machines
in its last bit. So its values are rounded to a unit far above that bit, and all that follows uses
only the four basic operations, on which machines agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.typing import Array
from transport.errors import InputError

_NODES = ([0.5], [0.146, 0.854], [0.067, 0.5, 0.933], [0.038, 0.309, 0.691, 0.962])
"""Chebyshev's nodes on [0, 1] for each degree. Interpolation there is nearly the best fit."""
_SAMPLES = 1 << 15
"""The least number of points at which a fit is compared with the function."""
_MAX_SEGMENTS = 1 << 18
_MAX_BITS = 60
"""Of a result, which is computed modulo 2^64."""

# The error that is allowed is spent on three things.
_INPUT_SHARE, _FIT_SHARE, _UNIT_SHARE = 1 / 4, 5 / 8, 1 / 32


@dataclass(frozen=True)
class Piecewise:
    """A raw integer without its `dropped` lowest bits is a *position*, from `first` to `last`.
    Its lowest `offset_bits` are the offset in a segment, and the next ones pick that segment."""

    dropped: int
    first: int
    last: int
    offset_bits: int
    coefficients: Array
    """Integers by [segment, column, power], for the offset as a fraction of the segment. There
    are 2^k segments, and segment i stands at i mod 2^k, so that finding it takes no subtraction."""
    degrees: Array
    """Of each column."""
    unit_bits: int
    """The coefficients are in units of 2^−`unit_bits`."""
    row_shape: tuple[int, ...]
    """Of the function's value at one number."""
    has_flat_ends: bool
    """Whether the offset makes no difference in the first and the last segment."""


class _Function:
    """An author's function, checked, with a row of values for each number."""

    def __init__(self, f: Callable[[Array], Any], low: float, high: float, error: object) -> None:
        self._f, self.low, self.high = f, low, high
        self.row_shape = self._values(np.array([low, (low + high) / 2, high])).shape[1:]
        try:
            self.errors = np.broadcast_to(np.asarray(error, float), self.row_shape).ravel()
        except (TypeError, ValueError):
            self.errors = np.zeros(1)
        if not (self.errors.size and ((self.errors > 0) & (self.errors < math.inf)).all()):
            raise InputError(
                "`error` is a positive number, or one for each of the values that `f` gives."
            )

    def move_ends_to(self, scale: int) -> tuple[int, int]:
        """Round the ends as an input is rounded, so that an input of 0.1 is within (0.1, 1). Where
        the function is not defined there, they move inwards. It gives their raw integers."""
        ends = []
        for end, inwards in ((self.low, math.ceil), (self.high, math.floor)):
            raw = round(Fraction(end) * scale)
            try:
                self._values(np.full(3, raw / scale))
            except (InputError, ArithmeticError, ValueError):
                raw = inwards(Fraction(end) * scale)
            ends.append(raw)
        first, last = ends
        if first > last:
            raise InputError(f"No multiple of 1/{scale} lies from {self.low:g} to {self.high:g}.")
        self.low, self.high = first / scale, last / scale
        return first, last

    def __call__(self, x: Array) -> Array:
        """The values along a new last axis. The function is never called outside its range."""
        return self._values(x.clip(self.low, self.high).ravel()).reshape(*x.shape, -1)

    def _values(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            try:
                values = np.asarray(self._f(x), float)
            except (TypeError, ValueError):  # such as math.erf, which takes one number
                one_by_one = self._f
                self._f = lambda numbers: [one_by_one(each) for each in numbers.tolist()]
                values = np.asarray(self._f(x), float)
        if values.shape[:1] != x.shape:
            raise InputError(
                f"For {len(x)} numbers, `f` gives the shape {values.shape}. It must give a value "
                "or a row of values for each, as np.stack([g(x), h(x)], axis=-1) does."
            )
        if not (is_finite := np.isfinite(values).reshape(len(x), -1).all(1)).all():
            raise InputError(f"`f` is not finite at {x[~is_finite][0]:g}. Narrow its range.")
        return values


def fit(
    f: Callable[[Array], Any], low: float, high: float, scale: int, error: object, clips: bool
) -> Piecewise:
    """The cheapest table that gives `f` within `error`, at every multiple of 1/`scale` from `low`
    to `high`. If it `clips`, a number above the range gets the value of the last position."""
    function = _Function(f, low, high, error)
    first, last = function.move_ends_to(scale)
    dropped = _unneeded_bits(function, scale, (last - first).bit_length())
    first, last = first >> dropped, last >> dropped
    width, middle = (1 << dropped) / scale, ((1 << dropped) - 1) / (2 * scale)

    def at(positions: Array) -> Array:
        return function(positions * width + middle)

    change = abs(at(np.array(last - 1.0)) - function(np.array(function.high)))
    if clips and last > first and not last % 2 and (change <= function.errors * _INPUT_SHARE).all():
        last -= 1  # so that (−8, 8) needs no further segment, and no comparison, for 8 itself
    unit_bits = max(0, 1 - math.frexp(function.errors.min() * _UNIT_SHARE)[1])
    best: tuple[float, int, Array, Array] | None = None
    for offset_bits in reversed(range(max(1, (last - first).bit_length()))):
        segments = (last >> offset_bits) - (first >> offset_bits) + 1
        least = _price(segments, np.zeros(len(function.errors), int), 0)
        if segments > _MAX_SEGMENTS or (best and least > best[0]):
            break
        if found := _polynomials(at, first, last, offset_bits, unit_bits, function.errors):
            price = _price(segments, found[1], offset_bits)
            if not best or price < best[0]:
                best = price, offset_bits, *found
    if not best:
        raise InputError(
            f"No table gives this function from {low:g} to {high:g} within "
            f"{function.errors.min():g}. Allow a larger `error`, or narrow the range. Where the "
            "function jumps or is very steep, approximate each side, and choose with np.where."
        )
    _, offset_bits, coefficients, degrees = best
    count = 1 << max(1, (len(coefficients) - 1).bit_length())
    table = np.zeros((count, *coefficients.shape[1:]), np.int64)
    table[((first >> offset_bits) % count + np.arange(len(coefficients))) % count] = coefficients
    slopes = abs(coefficients[[0, -1], :, 1:]).sum(2) / (1 << unit_bits)
    is_flat = bool((slopes <= function.errors * _UNIT_SHARE).all())
    return Piecewise(
        dropped, first, last, offset_bits, table, degrees, unit_bits, function.row_shape, is_flat
    )


def _unneeded_bits(function: _Function, scale: int, bits: int) -> int:
    """How many of the lowest bits of a raw integer hardly change the function."""
    x = function.low + (function.high - function.low) / _SAMPLES * np.arange(_SAMPLES + 1)
    x = np.append(x, _steepest(function, x, bits))
    values, unneeded, needed = function(x), 0, max(1, bits)
    while needed - unneeded > 1:
        trial = (unneeded + needed) // 2
        half = (1 << trial) / (2 * scale)
        change = np.maximum(abs(function(x + half) - values), abs(function(x - half) - values))
        if (change <= function.errors * _INPUT_SHARE).all():
            unneeded = trial
        else:
            needed = trial
    return unneeded


def _steepest(function: _Function, x: Array, halvings: int) -> Array:
    """For each column, the place between two samples where it changes most, such as a jump."""
    at = abs(np.diff(function(x), axis=0)).argmax(0)
    left, right = x[at], x[at + 1]
    for _ in range(halvings):
        middle = (left + right) / 2
        a, b, c = (function(each).diagonal() for each in (left, middle, right))
        is_left = abs(b - a) >= abs(c - b)
        left, right = np.where(is_left, left, middle), np.where(is_left, middle, right)
    return np.asarray(left)


def _polynomials(
    at: Callable[[Array], Array], first: int, last: int, bits: int, unit_bits: int, errors: Array
) -> tuple[Array, Array] | None:
    """The coefficients for segments of 2^`bits` positions, and the least degree that will do for
    each column. None if no degree does."""
    size, unit = float(1 << bits), float(1 << unit_bits)
    segments = (last >> bits) - (first >> bits) + 1
    starts = (float(first >> bits) + np.arange(segments))[:, None] * size
    # A segment that reaches beyond the range is fitted on as long a stretch inside it.
    begins = starts.clip(float(first), last - size + 1)
    count = int(min(size, max(17, _SAMPLES // segments + 1)))
    samples = np.rint(starts + np.arange(count) * ((size - 1) / max(1, count - 1)))
    samples = samples.clip(float(first), float(last))
    wanted, offsets = at(samples) * unit, ((samples - starts) / size)[..., None]
    coefficients = np.zeros((segments, len(errors), len(_NODES)))
    degrees = np.full(len(errors), -1)
    for degree, nodes in enumerate(_NODES if bits else _NODES[:1]):
        places = begins + np.array(nodes) * (size - 1)
        found = np.rint(_through((places - starts) / size, np.rint(at(places) * unit)))
        got = np.zeros_like(wanted)
        for power in reversed(range(degree + 1)):
            got = got * offsets + found[:, None, :, power]
        is_good = (abs(got - wanted).max((0, 1)) <= errors * _FIT_SHARE * unit) & (degrees < 0)
        is_good &= abs(found).sum(2).max(0) * size < 2.0 ** (_MAX_BITS - 1)
        coefficients[:, is_good, : degree + 1], degrees[is_good] = found[:, is_good], degree
        if degrees.min() >= 0:
            return coefficients, degrees
    return None


def _through(x: Array, y: Array) -> Array:
    """The polynomials through the points x[segment, i] and y[segment, i, column], as coefficients
    by [segment, column, power]. It is Newton's form, multiplied out."""
    count, x, y = x.shape[1], x[..., None], y.copy()
    for step in range(1, count):
        y[:, step:] = (y[:, step:] - y[:, step - 1 : -1]) / (x[:, step:] - x[:, :-step])
    for step in reversed(range(count - 1)):
        y[:, step:-1] -= x[:, step, None] * y[:, step + 1 :]
    return y.transpose(0, 2, 1)


def _price(segments: int, degrees: Array, offset_bits: int) -> float:
    """Roughly the bytes for each number: a lookup, a product for each degree, and a division
    between two products. The size of the batch does not count, so it never changes a result."""
    lookup = 4 * math.sqrt(segments * int((degrees + 1).sum())) + 20 * segments.bit_length()
    divisions = int(np.maximum(degrees - 1, 0).sum())
    return lookup + 24 * offset_bits * int(degrees.sum()) + (7 * offset_bits + 100) * divisions
