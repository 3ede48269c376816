"""Private x·ln x.

Gives:  each party an array of addends v, of one shape; or both, shares of x.
Gets:   uniformly random shares of x·ln x for x = v1 + v2, within `error`·x. The shared value is a
        function of x alone.
Learns: nothing.
Costs:  see docs/performance.md. It grows with the logarithm of the public `bound` on x.
"""

import numbers

import numpy as np

import mpc
from protocols.xlnx import fast, taylor

__all__ = ["MAX_BOUND", "METHODS", "xlnx"]

MAX_BOUND = 2**27
METHODS = {"fast": fast.Fast, "taylor": taylor.Taylor}


def xlnx(
    s: mpc.Session, addends: object, bound: int, *, method: str = "fast", error: float = 1e-7
) -> mpc.Shares:
    """Shares of x·ln x. Each party's addends are whole numbers from 0 to half of `bound`.
    For shares of x, that x is from 0 to `bound` is a promise that nobody can check.

    `fast` gives shares modulo 2^64. `taylor`, the paper's protocol, gives them in a prime field.
    """
    if not isinstance(bound, numbers.Integral) or not 1 <= bound <= MAX_BOUND:
        raise mpc.InputError(f"The bound of xlnx is a whole number from 1 to {MAX_BOUND:,}.")
    if method not in METHODS:
        raise mpc.InputError(f"xlnx has the methods {' and '.join(METHODS)}, not {method!r}.")
    if not isinstance(error, numbers.Real) or not taylor.LEAST_ERROR <= error <= 0.1:
        raise mpc.InputError(f"The error of xlnx is from {taylor.LEAST_ERROR:g} to 0.1.")
    bound = int(bound)
    plan = METHODS[method](bound, float(error))
    x = addends if isinstance(addends, mpc.Shares) else s.shares(_checked(addends, bound // 2))
    if x.scale != 1:
        raise mpc.InputError("xlnx takes shares of whole numbers, with a scale of 1.")
    flat, width = x.ravel(), mpc.UInt(bound.bit_length())
    parts, batch = [], plan.batches[s.network]
    for start in range(0, max(1, len(flat)), batch):
        with s.unchecked():  # the bound keeps every step in range
            parts.append(plan.run(s, flat[start : start + batch].to_secret(width)))
        if len(flat) > batch:
            s.progress("x·ln x", min(start + batch, len(flat)), len(flat))
    # ln x is less than the number of bits of x, by enough to cover any error.
    most = bound * width.bits * parts[0].scale
    terms: mpc.Shares = mpc.concatenate(parts)
    return terms.narrow(most.bit_length() + 1).reshape(x.shape)


def _checked(addends: object, most: int) -> object:
    try:
        values = np.asarray(addends)
        if not values.size or (
            values.dtype.kind in "biufO" and 0 <= values.min() <= values.max() <= most
        ):
            return addends  # as given, so that `s.shares` sees a mask or a large integer
    except (ValueError, TypeError):
        pass
    raise mpc.InputError(
        f"Each addend of xlnx must be a whole number from 0 to {most:,}, half of the bound. "
        "Raise the bound on both sides."
    )
