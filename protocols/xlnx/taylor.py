"""x·ln x in a prime field, as Lindell and Pinkas compute it.

1. A garbled circuit finds n and ε with x = 2^n·(1 + ε), and gives shares of n and of α = ε·2^N.
2. Oblivious polynomial evaluation gives shares of k terms of the Taylor series of ln(1 + ε).
3. With n·ln 2 that makes shares of ln x, and a private multiplication by x finishes.

The paper divides the series' terms inside the field, which gives noise unless the division is
exact. Here everything is scaled by lcm(1 … k)·2^(N·k), so that each coefficient is an integer.
"""

import decimal
import math
from typing import Any, ClassVar

import gmpy2
import numpy as np
from numpy.typing import NDArray

import mpc

LEAST_ERROR = 1e-18

_MASK_BITS = 64
"""α is shared modulo 2^(N + 64). Its shares add up to α plus that modulus, except once in 2^64."""

_HEADROOM = 32
"""Bits of the field beyond the results, for the caller's sums."""


class Taylor:
    batches: ClassVar = dict.fromkeys(("lan", "wan"), 256)

    def __init__(self, bound: int, error: float) -> None:
        self._n = n = max(8, bound.bit_length())
        k = 1
        while 0.5 ** (k + 1) / (k + 1) > error / 2:  # the first term left out, at ε = ½
            k += 1
        common = math.lcm(*range(1, k + 1))
        self._scale = common << n * k
        self._series = [
            0,
            *((-1) ** (i - 1) * (common // i) << n * (k - i) for i in range(1, k + 1)),
        ]
        with decimal.localcontext(decimal.Context(prec=self._scale.bit_length())):
            self._ln2 = round(decimal.Decimal(2).ln() * self._scale)
        bits = max((bound * n * self._scale).bit_length() + _HEADROOM, n + _MASK_BITS)
        self._prime = int(gmpy2.next_prime(1 << bits))

    def run(self, s: mpc.Session, x: mpc.Secret) -> mpc.Shares:
        exponent, alpha = _exponent_and_rest(x, self._n)
        point_bits = self._n + _MASK_BITS
        mine = alpha.to_shares(2**point_bits).local
        first = s.parties[0]
        series = s.evaluate_polynomial(
            self._moved(mine - 2**point_bits) if s.me == first else mine,
            owner=first,
            modulus=self._prime,
            point_bits=point_bits,
        )
        logarithm = exponent.to_shares(self._prime) * self._ln2 + series
        return logarithm * x / self._scale

    def _moved(self, offsets: NDArray[Any]) -> NDArray[Any]:
        """For the series P and each offset a, the coefficients of z ↦ P(z + a)."""
        terms = np.array(self._series, object)[:, None].repeat(len(offsets), axis=1)
        for done in range(len(terms) - 1):
            for i in range(len(terms) - 2, done - 1, -1):
                terms[i] = (terms[i] + offsets * terms[i + 1]) % self._prime
        return terms.T


@mpc.fuse
def _exponent_and_rest(x: mpc.Secret, bits: int) -> tuple[mpc.Secret, mpc.Secret]:
    """n and ε·2^bits, with ε in [−¼, ½). For x = 0 they mean nothing, and are multiplied by 0."""
    top = x.astype(mpc.UInt(bits))
    shift = (top & 0).astype(mpc.UInt(bits.bit_length()))
    for i in reversed(range((bits - 1).bit_length())):
        is_short = top < 2 ** (bits - 2**i)
        top = mpc.where(is_short, (top & 2 ** (bits - 2**i) - 1) << 2**i, top)
        shift |= is_short.astype(shift.type) << i
    rounds_up = (top >> bits - 2 & 1) == 1
    wide = top.astype(mpc.Int(bits + 2))
    exponent = bits - 1 - shift.astype(mpc.Int(shift.type.bits + 1)) + rounds_up
    return exponent, mpc.where(rounds_up, wide, wide << 1) - 2**bits
