"""The sigmoid and tanh, and exp and log of shares, by lookups in public tables.

Each is as accurate as its argument's precision. Beyond what a table modulo 2^64 can give, they
fall back on the circuits of fixed point.
"""

import decimal
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ZERO
from mpc.circuits.reals import scaled_log
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares
from mpc.values.functions.approximation import evaluate, in_ring_of, scale_of
from mpc.values.functions.piecewise import fit
from mpc.values.functions.reals import in_fixed_point
from mpc.values.functions.selection import choose
from mpc.values.scale import FINE
from mpc.values.secret.wiring import shifted
from mpc.values.shares.lookup import lookup
from mpc.values.table import operation
from mpc.values.types import Bit, Fixed, Int, UInt
from mpc.values.validity import elementwise, mark

_MAX_FRACTION = 30
"""The most bits of accuracy that tables give."""
_STEP_BITS = 4
"""The first table of exp has 2^4 entries to the unit."""
_RESULT_BITS = 58
"""Of the greatest raw integer that exp gives."""

_fit = functools.lru_cache(32)(fit)


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _fraction(x: Secret | Shares) -> int:
    """The bits of accuracy that a function of `x` is to have."""
    if isinstance(x, Secret):
        return x.type.fraction
    return (max(FINE, x._scale.precision) - 1).bit_length()


def _like(x: Shares, result: Shares) -> Shares:
    """With the modulus and the precision of `x`, so that neither grows in a loop."""
    scale = replace(result._scale, precision=1 << _fraction(x))
    return in_ring_of(
        x, mark(result._new(result._data, result._bounds, scale=scale), result._invalid)
    )


def _by_circuit(function: Callable[[Secret], Any], x: Shares, before_point: int = 0) -> Shares:
    fraction = _fraction(x)
    whole = max(before_point, x.bits + 2 - x.scale.bit_length(), fraction.bit_length() + 1)
    result: Secret = function(x.to_secret(Fixed(whole + fraction, fraction)))
    return result.to_shares(x.modulus)


def _saturating(name: str, given: Secret | Shares) -> Any:
    """expit or tanh, within one unit of the last place."""
    x = given if isinstance(given, Shares) else in_fixed_point(given)
    fraction, is_tanh = _fraction(x), name == "tanh"
    if fraction > _MAX_FRACTION:
        by_exp = functools.partial(_by_exp, is_tanh)
        return _by_circuit(by_exp, x) if isinstance(x, Shares) else by_exp(x)
    # From `end` on, the function is within an eighth of a unit of its limit.
    end = math.ceil((fraction + 4) * 0.7 / (1 + is_tanh))
    error = 2.0**-fraction * (3 / 4 if isinstance(x, Shares) else 3 / 8)
    table = _fit(np.tanh if is_tanh else _sigmoid, -end, end, scale_of(x), error, True)
    result = evaluate(table, x, clips=True)
    if isinstance(x, Shares):
        return _like(x, result)
    return (result + Fraction(1, 2 << fraction)).to_secret(x.type)


def _by_exp(is_tanh: bool, x: Secret) -> Secret:
    """By e = exp(−|x|), which cannot overflow, with four more bits on either side."""
    fine = Fixed(x.type.bits + 8, x.type.fraction + 4)
    upper = 1 / (1 + np.exp(abs(x.astype(fine)) * (-2 if is_tanh else -1)))
    sigmoid = choose(x < 0, 1 - upper, upper)
    result: Secret = (2 * sigmoid - 1 if is_tanh else sigmoid) + Fraction(1, 2 << x.type.fraction)
    return result.astype(x.type)


for _name in ("expit", "tanh"):
    operation(_name)(functools.partial(_saturating, _name))


@operation("exp", "shares")
@elementwise
def exp(x: Shares) -> Shares:
    """exp(a + b) = exp(a)·exp(b), for the multiple a of 1/16 below x. The first is looked up and
    the second approximated. The error is below one step, plus that part of the result."""
    fraction = _fraction(x)
    if fraction > _MAX_FRACTION:
        return _by_circuit(np.exp, x, max(2, min(x._ring.bits - 5 - fraction, 64)))
    secret = x.to_secret()
    bits = max(secret.type.fraction, _STEP_BITS)
    whole = secret.type.bits - secret.type.fraction + 1
    fixed = secret.astype(Fixed(whole + bits, bits))
    steps = shifted(fixed, _STEP_BITS - bits, Int(max(whole + _STEP_BITS, 12)))
    rest = shifted(fixed, 0, UInt(max(1, bits - _STEP_BITS))) & (1 << bits - _STEP_BITS) - 1
    rest = shifted(rest, 0, Fixed(bits + 1, bits))

    # Below the table, the result is 0 to its precision. A lookup gives that for nothing.
    first, entries = _powers_of_e(fraction + 2)
    highest = ((x._bounds.high << _STEP_BITS) + x.scale) // x.scale
    entries = entries[: max(1, highest - first + 1)]
    is_too_high = steps >= first + len(entries) if highest >= first + len(entries) else None
    index = (steps.astype(Int(steps.type.bits + 1)) - first).view(UInt(steps.type.bits + 1))
    coarse = lookup(entries, index, default=0)
    coarse = coarse._new(coarse._data, coarse._bounds, scale=x._scale.of_input(4 << fraction))
    table = _fit(np.exp, 0, 2.0**-_STEP_BITS, 1 << bits, 2.0**-fraction / 4, True)
    return mark(_like(x, coarse * evaluate(table, rest, clips=True)), is_too_high)


@functools.cache
def _powers_of_e(fraction: int) -> tuple[int, Array]:
    """The first i, and exp(i/16)·2^`fraction` from there. `decimal` is the same on any machine."""
    steps = 1 << _STEP_BITS
    first, last = (math.floor(n * steps * 0.693) for n in (-fraction - 1, _RESULT_BITS - fraction))
    with decimal.localcontext(decimal.Context(prec=30)):
        powers = ((decimal.Decimal(i) / steps).exp() for i in range(first, last))
        return first, np.array([round(each * (1 << fraction)) for each in powers])


@operation("log", "shares")
@elementwise
def log(x: Shares) -> Shares:
    """ln(m·2^e) = ln m + e·ln 2, for m from 1 to 2. The error is below one step."""
    fraction = _fraction(x)
    if fraction > _MAX_FRACTION:
        return _by_circuit(np.log, x)
    raw, kept = x.raw.to_secret(Int(max(3, x.bits))), fraction + 3
    outputs = x._context.apply("log", _normalised, [raw._operand()], kept)
    types = Fixed(kept + 1, kept), UInt(outputs[1].bits), Bit
    above_one, shift, is_invalid = (
        Secret(x._context, each.data, t, each.fingerprint)
        for each, t in zip(outputs, types, strict=True)
    )
    table = _fit(np.log1p, 0, 1 - 2.0**-kept, 1 << kept, 2.0**-fraction / 2, True)
    result = evaluate(table, above_one, clips=True)
    unit = max(result.scale, 1 << fraction + 4 + shift.type.bits)
    greatest = scaled_log(Fraction(1 << raw.type.bits - 2, x.scale), unit)
    whole = (greatest - shift.to_shares() * scaled_log(Fraction(2), unit)) / unit
    return mark(_like(x, result + whole), is_invalid if x._bounds.low <= 0 else None)


def _normalised(c: Builder, x: Word, kept: int) -> list[Word]:
    """The `kept` bits after the leading one, how far that lies below the top, and whether x ≤ 0."""
    mantissa, shift = ints.normalise(c, x[:-1])
    after = ([ZERO] * kept + mantissa[:-1])[-kept:]
    return [[*after, ZERO], shift, [c.or_(x[-1], c.not_(mantissa[-1]))]]
