"""Exact samples of the discrete Laplace distribution (Canonne, Kamath and Steinke 2020).

Only uniform integers are drawn. A sampler on floats leaves gaps and uneven steps among its
results, which can give away the value that the noise should hide.
"""

from fractions import Fraction

import numpy as np

from mpc.primitives.randomness import Random
from mpc.typing import Array


def sample(random: Random, b: Fraction, count: int) -> Array:
    """Python integers k, with probabilities in proportion to exp(−|k| / b), for b = t/s.

    u + t·v is geometric with the ratio exp(−1/t), so its quotient by s has the ratio exp(−1/b).
    """
    t, s = b.as_integer_ratio()
    found = np.empty(0, object)
    while len(found) < count:
        u = random.integers(t, 2 * (count - len(found)))
        u = u[_bernoulli_exp(random, u, t)]
        sizes = (u.astype(object) + t * _geometric(random, len(u)).astype(object)) // s
        is_negative = random.integers(2, len(u)) == 1
        # Zero would otherwise come with both signs, and so twice as often.
        signed = np.where(is_negative, -sizes, sizes)[~is_negative | (sizes != 0)]
        found = np.concatenate([found, signed])
    return found[:count]


def _bernoulli_exp(random: Random, u: Array, t: int) -> Array:
    """True with probability exp(−u/t), for u ≤ t: whether the first failure is at an odd k, among
    trials k = 1, 2, … that succeed with probability u/(t·k)."""
    is_odd, going, k = np.empty(len(u), bool), np.arange(len(u)), 1
    while len(going):
        is_odd[going] = k % 2
        succeeds = random.integers(t, len(going)) < u[going]
        going, k = going[succeeds & (random.integers(k, len(going)) == 0)], k + 1
    return is_odd


def _geometric(random: Random, count: int) -> Array:
    """The successes before the first failure, in trials that succeed with probability 1/e."""
    successes, going = np.zeros(count, np.int64), np.arange(count)
    while len(going):
        going = going[_bernoulli_exp(random, np.ones(len(going), np.int64), 1)]
        successes[going] += 1
    return successes
