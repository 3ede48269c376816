"""A call for each of NumPy's names in the table of operations, with arguments drawn at random.

A case takes two arrays of one shape, which has three axes, and a `Draw`. The same case runs on
clear arrays and on hidden ones.
"""

import numpy as np

from mpc.values.dispatch import SYNONYMS
from mpc.values.table import OPERATIONS


def numpy_function(name):
    """None for a name that is not NumPy's."""
    found = np
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def numpy_names(kind):
    """`astype` is left out, since it takes our types and not NumPy's."""
    names = {name for name, each in OPERATIONS if each == kind and numpy_function(name)}
    return (names | {other for other, name in SYNONYMS.items() if name in names}) - {"astype"}


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one(self, *options):
        return options[self.rng.integers(len(options))]

    def axis(self):
        return self.one(0, 1, 2, -1, -2)

    def along(self):
        return {"axis": self.one(None, self.axis())}

    def over(self):
        return {
            "axis": self.one(None, self.axis(), (0, 2), (-1, 1)),
            "keepdims": self.one(True, False),
        }

    def operands(self, x, y):
        """Hidden or public on either side, and broadcast."""
        public = self.rng.integers(0, 2, x.shape[-1])
        return self.one((x, y), (x, y[0]), (x, 1), (1, y), (x, public), (public, y), (x, [1]))

    def places(self, count, shape):
        return self.rng.integers(-count, count, shape)


def nonzero(y):
    return np.where(y == 0, 1, y)


def median_like(f, x, r, whole):
    q = r.one(0, 0.25, 0.1, 1, 1 / 3, [0.9, 0.5], [[0.123456]])
    method = r.one("linear", "linear", "lower", "higher", "midpoint", "nearest", "hazen")
    return f(x * 1, np.multiply(q, whole), method=method, **r.over())


WRAPPING = {
    "add subtract multiply": lambda f, x, y, r: f(*r.operands(x, y)),
    "divide floor_divide remainder divmod": lambda f, x, y, r: f(x, r.one(nonzero(y), 3)),
    "negative positive absolute fabs": lambda f, x, y, r: f(x),
    "left_shift right_shift": lambda f, x, y, r: f(x, r.one(2, y & 3)),
    "power": lambda f, x, y, r: f(x, r.one(1, 2, 3)),
    "matmul": lambda f, x, y, r: f(x, r.one(y.mT, y[0, 0], np.ones(x.shape[-1], int))),
    "exp tanh isnan isinf isfinite nan_to_num": lambda f, x, y, r: f(x),
    "sqrt log": lambda f, x, y, r: f(abs(x) + 1),
    "bincount": lambda f, x, y, r: f((x > 0).sum(0).ravel(), y[0].ravel(), minlength=len(x) + 1),
}
"""These follow the operators, which wrap, so they get small values in a wide type."""

EXACT = {
    "less less_equal greater greater_equal equal not_equal minimum maximum fmin fmax "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor": (
        lambda f, x, y, r: r.one(f, f.outer)(*r.operands(x, y))
    ),
    "logical_not square floor ceil trunc fix rint shape ndim size ravel copy flip fliplr flipud "
    "matrix_transpose unstack zeros_like ones_like diagflat": lambda f, x, y, r: f(x),
    "bitwise_count": lambda f, x, y, r: f(x),
    "sign": lambda f, x, y, r: f(x * 1),
    "invert": lambda f, x, y, r: f(x) & 1,
    "round around": lambda f, x, y, r: f(x * 1, r.one(0, 0, 1, -1, -3)),
    "where": lambda f, x, y, r: f(r.one(x < y, x, np.eye(*x.shape[1:])), x, r.one(y, 1)),
    "select": lambda f, x, y, r: f([x < y, x > 0], r.one([x, y], [0, y], [-7, 300]), 1),
    "clip": lambda f, x, y, r: r.one(
        lambda: f(x, 0, 1), lambda: f(x, y, None), lambda: f(x, max=y), lambda: f(x, 1, np.inf)
    )(),
    "sum mean min max amin amax any all count_nonzero": lambda f, x, y, r: f(x, **r.over()),
    "ptp median": lambda f, x, y, r: f(x * 1, **r.over()),
    "var std": lambda f, x, y, r: f(x, ddof=r.one(0, 1), **r.over()),
    "quantile": lambda f, x, y, r: median_like(f, x, r, 1),
    "percentile": lambda f, x, y, r: median_like(f, x, r, 100),
    "argmin argmax": lambda f, x, y, r: f(x, keepdims=r.one(True, False), **r.along()),
    "cumsum": lambda f, x, y, r: f(x, **r.along()),
    "sort argsort": lambda f, x, y, r: f(x, kind="stable", **r.along()),
    "lexsort": lambda f, x, y, r: f((y, x > 0), r.axis()),
    "prod": lambda f, x, y, r: f(x[:3, :3, :3], r.axis(), keepdims=r.one(True, False)),
    "cumprod": lambda f, x, y, r: f(x[:3, :3, :3], r.axis()),
    "diff": lambda f, x, y, r: f(
        x, r.one(0, 1, 2, 9), r.axis(), **r.one({}, {"prepend": 0}, {"append": y})
    ),
    "trace diagonal": lambda f, x, y, r: f(x * 1, r.one(0, 1, -1), *r.one((0, 1), (2, 0))),
    "dot": lambda f, x, y, r: f(
        *r.one((x * 1, y.mT), (x * 1, y[0, 0]), (x, 300), (-np.arange(len(x[0])), y))
    ),
    "inner": lambda f, x, y, r: f(x * 1, r.one(y, y[0, 0], y[0, 0, 0])),
    "outer": lambda f, x, y, r: f(x[0], r.one(y[0], [1, -200])),
    "tensordot": lambda f, x, y, r: f(
        x * 1, *r.one((y, 3), (y[0], 2), (y, ([2, 0], [2, 0])), (y[0, 0], 0))
    ),
    "array_equal": lambda f, x, y, r: f(x, r.one(x, y, x[0])),
    "isin": lambda f, x, y, r: f(
        *r.one((x, y[0]), (x, [0, 1, 900]), ([0, 1], y)), invert=r.one(True, False)
    ),
    "searchsorted": lambda f, x, y, r: f(
        r.one(np.sort(y[0, 0]), [-1, 0, 1]), x, r.one("left", "right")
    ),
    "digitize": lambda f, x, y, r: f(x, [-3, 0, 1, 1000], right=r.one(True, False)),
    "add.reduce minimum.reduce maximum.reduce logical_and.reduce logical_or.reduce "
    "logical_xor.reduce bitwise_and.reduce bitwise_or.reduce bitwise_xor.reduce": (
        lambda f, x, y, r: f(x, **r.one({}, r.over()))
    ),
    "multiply.reduce multiply.accumulate": lambda f, x, y, r: f(x[:3, :3], *r.one((), (1,))),
    "add.accumulate minimum.accumulate maximum.accumulate logical_and.accumulate "
    "logical_or.accumulate logical_xor.accumulate bitwise_and.accumulate bitwise_or.accumulate "
    "bitwise_xor.accumulate": lambda f, x, y, r: f(x, *r.one((), (r.axis(),))),
    "reshape": lambda f, x, y, r: f(x, (-1, len(x)), order=r.one("C", "F")),
    "transpose": lambda f, x, y, r: f(x, axes=r.one(None, (1, 2, 0))),
    "swapaxes moveaxis rollaxis roll": lambda f, x, y, r: f(x, r.axis(), r.axis()),
    "squeeze": lambda f, x, y, r: f(x[:1, :, :1], r.one(None, 0)),
    "expand_dims": lambda f, x, y, r: f(x, r.axis()),
    "rot90 tril triu": lambda f, x, y, r: f(x, k=r.one(-1, 0, 1)),
    "diag": lambda f, x, y, r: f(r.one(x[0], x[0, 0]), r.one(-1, 0, 2)),
    "tile resize": lambda f, x, y, r: f(x, r.one(2, (3, 2))),
    "repeat delete": lambda f, x, y, r: f(x, r.one(0, 1), **r.along()),
    "split array_split": lambda f, x, y, r: f(x, r.one(1, [1, 2]), r.axis()),
    "hsplit vsplit dsplit": lambda f, x, y, r: f(x, [1]),
    "atleast_1d atleast_2d atleast_3d": lambda f, x, y, r: f(*r.one([x[0, 0, 0]], [x[0], y[0, 0]])),
    "hstack vstack dstack column_stack": lambda f, x, y, r: f([x, np.ones(x.shape, int), y]),
    "concatenate stack": lambda f, x, y, r: f([x, np.ones(x.shape, int), y], axis=r.axis()),
    "append": lambda f, x, y, r: f(x, y, **r.along()),
    "insert": lambda f, x, y, r: f(x, r.one(1, [0, 2]), r.one(1, y[0, 0, 0]), **r.along()),
    "pad": lambda f, x, y, r: f(
        x,
        r.one(1, (0, 3)),
        **r.one(
            {}, {"constant_values": (1, 0)}, {"mode": r.one("edge", "reflect", "symmetric", "wrap")}
        ),
    ),
    "full_like": lambda f, x, y, r: f(x, r.one(1, y[0, 0]), shape=r.one(None, x.shape[1:])),
    "broadcast_to": lambda f, x, y, r: f(x[0], x.shape),
    "broadcast_arrays": lambda f, x, y, r: f(x[0], y[:, :1]),
    "lib.stride_tricks.sliding_window_view": lambda f, x, y, r: f(x, 2, axis=r.axis()),
    "take": lambda f, x, y, r: f(
        x, r.one(1, r.places(2, (2, 2)), y.argmax(0).clip(0, 1)), **r.along()
    ),
    "take_along_axis": lambda f, x, y, r: f(
        x,
        r.one(r.places(2, x.shape), y.argmax(1, keepdims=True), np.argsort(y[:1], 1, stable=True)),
        1,
    ),
    "compress": lambda f, x, y, r: f([False, True], x, **r.along()),
}
"""These are right over the whole range of a type. `x * 1` makes numbers of NumPy's booleans."""

FORMULAS = {"einsum", "average", "histogram", "polyval", "convolve"}
FORMULAS |= {"nansum", "nanmean", "nanvar", "nanstd"}
"""test_formulas.py has their cases, and those of the functions that always give floats."""

WRAPPING, EXACT = (
    {name: case for names, case in each.items() for name in names.split()}
    for each in (WRAPPING, EXACT)
)
