"""`mpc.approximate`: any public function of one hidden number, by a table of polynomials.

1. A circuit splits the number into a segment and an offset, and compares it with the range.
2. A lookup gives shares of that segment's coefficients.
3. Horner's rule multiplies them by the offset's bits.
"""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.typing import Array
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares
from mpc.values.functions.piecewise import Piecewise, fit
from mpc.values.interval import Interval
from mpc.values.joining import join
from mpc.values.operands import add_derived, compares_operands
from mpc.values.scale import FINE, Scale
from mpc.values.secret.exact import integers
from mpc.values.shares.conversions import bounds_of
from mpc.values.shares.lookup import lookup
from mpc.values.shares.rounding import round_to
from mpc.values.types import Bit, Fixed, UInt
from mpc.values.validity import bare, either, flags_of, mark
from transport.errors import InputError

_FLOAT_STEPS = 44


@compares_operands
def approximate(
    f: Callable[[Array], Any],
    x: Any,
    range: tuple[float, float],
    *,
    error: Any = 1e-4,
    clip: bool = False,
) -> Any:
    """`f(x)` within `error`, for a public function that is smooth over a public range.

    Args:
        f: Takes a NumPy vector, and gives a value or a row of values for each number.
        x: Shares, which give shares; floats, which give floats; or any other secret array, which
            gives fixed point.
        range: The least and the greatest number that `x` can be.
        error: The absolute error, or one for each value of a row.
        clip: Whether a number outside the range counts as its nearest end. If not, its result
            is invalid.

    Example:
        softplus = mpc.approximate(lambda t: np.log1p(np.exp(t)), z, (-8, 8), error=1e-5)
    """
    if not callable(f) or not isinstance(x, Secret | Shares):
        raise InputError(
            "mpc.approximate takes a function, and then a secret array or shares, as in "
            "mpc.approximate(np.arctan, x, (-8, 8))."
        )
    ends = list(range) if isinstance(range, tuple | list | np.ndarray) else []
    if not (
        len(ends) == 2
        and all(isinstance(end, numbers.Real) for end in ends)
        and -math.inf < ends[0] < ends[1] < math.inf
    ):
        raise InputError("The range of mpc.approximate is two finite public numbers, low < high.")
    low, high = map(float, ends)
    numbers_: Any = _in_fixed_point(x, low, high, clip) if str(x._kind) == "float" else x
    table = fit(f, low, high, scale_of(numbers_), error, clip)
    add_derived(x._context, table.coefficients, table.dropped, table.offset_bits)
    result = evaluate(table, numbers_, clip)
    if isinstance(x, Shares):
        return in_ring_of(x, result)
    fraction = max(numbers_.type.fraction, result._scale.precision.bit_length() - 1)
    whole = max(result.bits + 2 - result.scale.bit_length(), 1)
    if numbers_ is not x:
        return result.to_secret(Fixed(whole + fraction, fraction)).astype(x.type)
    whole = max(whole, x.type.bits - x.type.fraction)
    return result.to_secret(Fixed(whole + fraction, fraction))


def _in_fixed_point(x: Any, low: float, high: float, clips: bool) -> Any:
    """Floats with `_FLOAT_STEPS` bits for their place in the range."""
    fraction = max(0, _FLOAT_STEPS - math.frexp(high - low)[1])
    whole = max(0, math.frexp(max(-low, high))[1]) + 2
    return (x.clip(low, high) if clips else x).astype(Fixed(whole + fraction, fraction))


def scale_of(x: Any) -> int:
    return x.scale if isinstance(x, Shares) else 1 << x.type.fraction


def in_ring_of(x: Shares, result: Shares) -> Shares:
    """A result of `evaluate` with the modulus of `x`."""
    if x.modulus == result.modulus:
        return result
    return round_to(result, min(result.scale, result._scale.precision), x._ring)


def evaluate(table: Piecewise, x: Any, clips: bool) -> Shares:
    """The table's function of `x`, which has the scale that the table was fitted for, as shares
    modulo 2^64."""
    shape, flat = (*x.shape, *table.row_shape), x.ravel()
    with overflow.unless_invalid(flags_of([x])):
        raw = integers(bare(flat))[0]
    index_bits = (len(table.coefficients) - 1).bit_length()
    ends, widths = Interval(table.first, table.last), (table.dropped, table.offset_bits, index_bits)
    known = x._bounds if isinstance(x, Shares) else bounds_of(x.type)
    is_inside = ends.holds_all(np.array([known.low, known.high], object) >> table.dropped)
    kept = table.offset_bits * table.has_flat_ends if clips else None
    settings = raw.type.signed, None if is_inside else ends, widths, kept
    index, offset, is_outside = (
        Secret(x._context, each.data, UInt(each.bits), each.fingerprint)
        for each in x._context.apply("approximate", _split, [raw._operand()], *settings)
    )
    invalid = either(flat._invalid, None if clips or is_inside else is_outside.view(Bit))
    result = _polynomials(table, index, offset)
    return (result if invalid is None else mark(result, invalid[:, None])).reshape(shape)


def _split(
    c: Builder,
    raw: Word,
    signed: bool,
    ends: Interval | None,
    widths: tuple[int, ...],
    kept: int | None,
) -> list[Word]:
    """The segment, the offset, and whether the position is outside the `ends`. One that is outside
    gets the bits of the nearest end, but for the `kept` lowest. With None it keeps them all.
    Without `ends`, it is known to be inside."""
    dropped, offset_bits, index_bits = widths
    if ends is None:
        near = ints.resize(raw, dropped + offset_bits + index_bits, signed)[dropped:]
        return [near[offset_bits:], near[:offset_bits] or [ZERO], [ZERO]]
    bits = max(ends.bits, offset_bits + index_bits)
    position = ints.resize(raw, max(len(raw) + 1, dropped + bits), signed)[dropped:]
    # The bits above those of the range are looked at once, and not by both comparisons.
    sign, near = position[-1], position[:bits]
    is_far = ints.any_of(c, (c.xor(sign, bit) for bit in dict.fromkeys(position[bits - 1 :])))
    lowest, highest = ints.constant(ends.low, bits), ints.constant(ends.high, bits)
    is_low, is_high = ints.less(c, near, lowest, True), ints.less(c, highest, near, True)
    is_outside = c.or_(is_far, c.xor(is_low, is_high))
    if kept is not None:
        end = ints.select(c, c.mux(is_far, sign, is_low), lowest, highest)
        near = near[:kept] + ints.select(c, is_outside, end, near)[kept:]
    index = near[offset_bits : offset_bits + index_bits]
    return [index, near[:offset_bits] or [ZERO], [is_outside]]


def _polynomials(table: Piecewise, index: Secret, offset: Secret) -> Shares:
    """A matrix with each column's polynomial at each offset."""
    is_used = np.arange(table.coefficients.shape[2]) <= table.degrees[:, None]
    places = is_used.cumsum().reshape(is_used.shape) - 1
    found = lookup(table.coefficients[:, is_used], index)
    size = 1 << table.offset_bits if table.degrees.any() else 1
    parts = []
    for degree in np.unique(table.degrees).tolist():
        terms = found[:, places[table.degrees == degree, : degree + 1]]
        total = terms[..., degree] if degree else terms[..., 0] * size
        for power in reversed(range(degree)):
            total = total * offset[:, None] + terms[..., power] * size
            total = total // size if power else total
        parts.append(total)
    result = join(parts, 1)[:, table.degrees.argsort(stable=True).argsort()]
    most = (int(abs(table.coefficients).sum(2).max()) + len(is_used.T)) * size
    unit = 1 << table.unit_bits
    scale = Scale.of_input(max(FINE, unit >> 2)).moved_to(unit * size)
    return result._new(result._data, Interval(-most, most), "approximate", scale=scale)
