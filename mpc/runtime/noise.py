"""Random values that neither party knows: `s.random`, `s.laplace` and `s.noised`."""

import math
import numbers
from fractions import Fraction

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.primitives.coins import Coins
from mpc.primitives.laplace import TAIL, sample
from mpc.primitives.randomness import draw_bits
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context
from mpc.values.interval import Interval
from mpc.values.noise import Samples
from mpc.values.plain import exactly, whole
from mpc.values.scale import Scale
from mpc.values.shares.conversions import bounds_of, ring_for, ring_of
from mpc.values.types import Fixed, Float, Type, UInt, checked
from transport.errors import InputError

_NOISED_FLOATS = Fixed(96, 16)
"""Noise hides a value only on a grid, so floats are rounded to one."""


def uniform(context: Context, type_: Type, shape: Shape) -> Secret:
    """Each party draws its own XOR shares. Floats lie in [0, 1), as NumPy's do."""
    if isinstance(type_, Float):
        digits = int(np.finfo(type_.dtype).nmant) + 1
        steps = uniform(context, UInt(digits), shape).astype(UInt(digits + 1))
        return steps.view(Fixed(digits + 1, digits)).astype(type_)
    made = context.begin_source(f"random {checked(type_)}", shape)
    bits = draw_bits(Coins(), math.prod(shape) * type_.bits).reshape(*shape, type_.bits)
    return Secret(context, context.backend.from_xor_shares(bits), type_, made)


def laplace(context: Context, b: object, shape: Shape, scale: int, modulus: int) -> Shares:
    """Each party's share is a whole sample. Half from each would protect against outsiders only,
    since a party can take off its own."""
    ring, scale = ring_of(modulus), whole(scale, "scale", 1)
    if not isinstance(b, numbers.Real) or not 0 < b < math.inf:  # type: ignore[operator]
        raise InputError("The `b` of the noise is a positive number: sensitivity / epsilon.")
    steps = exactly(b) * scale
    most = 2 * math.ceil(TAIL * steps)
    if most > ring.highest or steps >= 2**56:
        raise InputError(
            "The noise does not fit. `b` times `scale` must be below 2**56, and "
            f"below the modulus over {4 * TAIL}."
        )
    made = context.begin_source("laplace", *steps.as_integer_ratio(), shape, scale, ring.modulus)
    own = np.reshape(sample(Coins(), steps, math.prod(shape)), (*shape, 1))
    noise = Shares(context, own, ring, Scale.of_input(scale), Interval(-most, most), made)
    return noise._with_noise(Samples.drawn(Fraction(1, scale), shape))


def noised(context: Context, x: object, b: object) -> Shares:
    if isinstance(x, Secret):
        x = x.astype(_NOISED_FLOATS) if isinstance(x.type, Float) else x
        x = x.to_shares(ring_for(bounds_of(x.type) + Interval.of_bits(64)).modulus)
    if not isinstance(x, Shares):
        raise InputError(
            f"s.noised takes shares or a secret array, not {type(x).__name__}. For the sum of "
            "both parties' numbers, pass s.shares(own)."
        )
    return x + laplace(context, b, x.shape, x.scale, x.modulus)
