"""np.linalg, in floats. The steps follow from the shapes: a pivot's place stays secret.

Where NumPy raises an error for a matrix, which would tell of its values, the result is NaN.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mpc.values.arrays import Secret
from mpc.values.floats.conversions import as_floats
from mpc.values.functions.shapes import alike, leader
from mpc.values.table import operation
from transport.errors import InputError


def _secret_floats(*values: Any) -> list[Secret]:
    floats = as_floats(*values)
    return alike(leader(floats, "linalg"), floats)


def _check_square(a: Any, name: str) -> int:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or not a.shape[-1]:
        raise InputError(f"np.linalg.{name} needs square matrices, and the shape is {a.shape}.")
    return int(a.shape[-1])


def _dots(a: Any, b: Any) -> Any:
    """Along the last axis."""
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


@operation("linalg.norm", "to float")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    [x] = as_floats(x)
    axes = x._axes(axis)
    if (ord is None and (axis is None or len(axes) <= 2)) or (len(axes), ord) in (
        (1, 2),
        (2, "fro"),
    ):
        return np.sqrt(x._reduce(lambda rows: _dots(rows.T, rows.T), axes, keepdims))
    if len(axes) == 1 and isinstance(ord, int | float):
        if ord in (0, 1, np.inf, -np.inf):
            reduce: Any = {0: np.count_nonzero, 1: np.sum, np.inf: np.max, -np.inf: np.min}[ord]
            return reduce(abs(x), axes, keepdims=keepdims).astype(x.type)
        return (abs(x) ** ord).sum(axes, keepdims=keepdims) ** (1 / ord)
    if len(axes) == 2 and ord in (1, -1, np.inf, -np.inf):
        sums = abs(x).sum(axes[abs(ord) != 1], keepdims=True)
        return (sums.max if ord > 0 else sums.min)(axes, keepdims=keepdims)
    raise InputError(
        "The `ord` of np.linalg.norm is any number for vectors, and 'fro', ±1 or ±inf for matrices."
    )


def _eliminated(rows: Any) -> tuple[list[Any], Any]:
    """Gaussian elimination with partial pivoting. It gives the rows of the triangle, each from its
    diagonal on, and whether an odd number of rows were swapped."""
    upper, is_odd = [], False
    while rows.shape[-2] > 1:
        place = np.argmax(abs(rows[..., :1]), -2, keepdims=True)
        is_pivot = place == np.arange(rows.shape[-2])[:, None]
        pivot = np.take_along_axis(rows, place, -2)
        others = np.where(is_pivot[..., 1:, :], rows[..., :1, :], rows[..., 1:, :])
        factors = np.where(pivot[..., :1] == 0, 0, others[..., :1] / pivot[..., :1])
        rows = others[..., 1:] - factors * pivot[..., 1:]
        upper.append(pivot[..., 0, :])
        is_odd = ~is_pivot[..., 0, 0] ^ is_odd
    return [*upper, rows[..., 0, :]], is_odd


@operation("linalg.det", "to float")
def det(a: Any) -> Any:
    _check_square(a, "det")
    upper, is_odd = _eliminated(*as_floats(a))
    product = np.stack([row[..., 0] for row in upper]).prod(0)
    return np.where(is_odd, -product, product)


@operation("linalg.solve", "to float")
def solve(a: Any, b: Any) -> Any:
    a, b = _secret_floats(a, b)
    size, right = _check_square(a, "solve"), b[:, None] if b.ndim == 1 else b
    if right.ndim < 2 or right.shape[-2] != size:
        raise InputError(f"The shapes {a.shape} and {b.shape} do not fit a system of equations.")
    batch = np.broadcast_shapes(a.shape[:-2], right.shape[:-2])
    both = np.concatenate([e.broadcast_to((*batch, *e.shape[-2:])) for e in (a, right)], -1)
    upper, _ = _eliminated(both)
    x = both[..., :0, size:]
    for known, row in enumerate(each[..., None, :] for each in reversed(upper)):
        rest = row[..., 1 + known :] - row[..., 1 : 1 + known] @ x
        x = np.concatenate([rest / row[..., :1], x], -2)
    is_singular = (np.stack([row[..., None, :1] for row in upper]) == 0).any(0)
    x = np.where(is_singular, np.nan, x)
    return x[..., 0] if b.ndim == 1 else x


@operation("linalg.inv", "to float")
def inv(a: Any) -> Any:
    [a] = as_floats(a)
    return solve(a, np.eye(_check_square(a, "inv"), dtype=a.dtype))


@operation("linalg.cholesky", "to float")
def cholesky(a: Any, *, upper: bool = False) -> Any:
    [a] = as_floats(a)
    size, a = _check_square(a, "cholesky"), a.mT if upper else a
    lower = a[..., :0]
    for j in range(size):
        rest = a[..., j:, j : j + 1] - lower[..., j:, :] @ lower[..., j, :, None]
        root = np.sqrt(rest[..., :1, :])
        column = [np.zeros_like(a[..., :j, :1]), root, rest[..., 1:, :] / root]
        lower = np.concatenate([lower, np.concatenate(column, -2)], -1)
    is_positive = (lower.diagonal(0, -2, -1) > 0).all(-1)
    lower = np.where(is_positive[..., None, None], lower, np.nan)
    return lower.mT if upper else lower


@operation("linalg.lstsq", "to float")
def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Any, Any, Any, Any]:
    """The solution of least norm, the squared residuals, the rank and the singular values.

    A = Q·R by reflections, and R = U·S·Vᵀ by rotations. No normal equations square the condition.
    """
    a, b = _secret_floats(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b) or not a.size:
        raise InputError(f"The shapes {a.shape} and {b.shape} do not fit np.linalg.lstsq.")
    (m, n), right = a.shape, b[:, None] if b.ndim == 1 else b
    reduced = np.concatenate([a, right], 1)
    reduced = _triangular(reduced, n) if m > n else reduced
    us, v = _orthogonalised(reduced[:, :n].T)
    squares, epsilon = _dots(us, us), float(np.finfo(a.dtype).eps)
    cut = epsilon * max(m, n) if rcond is None else epsilon if rcond < 0 else float(rcond)
    counts = squares > cut**2 * squares.max()
    x = v.T @ np.where(~counts[:, None], 0, us @ reduced[:, n:] / squares[:, None])
    x = np.where(np.isfinite(squares).all(), x, np.nan)
    errors = (right - a @ x).T if m > n else right.T[:0]
    singular = np.sqrt(np.sort(squares)[::-1][: min(m, n)])
    return x[:, 0] if b.ndim == 1 else x, _dots(errors, errors), counts.sum(), singular


def _triangular(rows: Any, count: int) -> Any:
    """The first `count` rows, after Householder's reflections have cleared as many columns."""
    done = []
    for j in range(count):
        column = rows[:, 0]
        length = np.copysign(norm(column), column[0])
        mirror = np.concatenate([column[:1] + length, column[1:]])
        parts = np.where(length == 0, 0, mirror @ rows[:, 1:] / (length * mirror[0]))
        rows = rows[:, 1:] - mirror[:, None] * parts
        done.append(np.concatenate([np.zeros(j), -length[None], rows[0]]))
        rows = rows[1:]
    return np.stack(done)


def _orthogonalised(vectors: Any) -> tuple[Any, Any]:
    """Jacobi's one-sided method: the rows, turned in pairs until they are orthogonal, and the rows
    of the identity, turned alike."""
    count, length = vectors.shape
    rows: Any = np.concatenate([vectors, np.eye(count)], 1)
    # The error is squared by each sweep once it is small. When to stop must not depend on it.
    for _ in range(2 + 2 * (count - 1).bit_length()):
        for firsts, seconds in _pairings(count):
            p, q = rows[firsts], rows[seconds]
            left, right = np.stack([p, q, p])[..., :length], np.stack([p, q, q])[..., :length]
            pp, qq, pq = _dots(left, right)
            cotangent = (qq - pp) / (2 * pq)  # of twice the angle
            tangent = np.copysign(1 / (abs(cotangent) + np.sqrt(1 + cotangent**2)), cotangent)
            tangent = np.where(pq == 0, 0, tangent)[:, None]
            cosine = 1 / np.sqrt(1 + tangent**2)
            sine = cosine * tangent
            turned = np.concatenate([cosine * p - sine * q, sine * p + cosine * q])
            rows = rows.at[firsts + seconds].set(turned)
    return rows[:, :length], rows[:, length:]


def _pairings(count: int) -> Iterator[tuple[list[int], list[int]]]:
    """Rounds in which every two of so many meet once, as in a tournament."""
    seats = list(range(count + count % 2))
    for _ in range(len(seats) - 1):
        facing = zip(seats[: len(seats) // 2], reversed(seats), strict=False)
        if pairs := [pair for pair in facing if count not in pair]:
            yield [p for p, _ in pairs], [q for _, q in pairs]
        seats = [seats[0], seats[-1], *seats[1:-1]]
