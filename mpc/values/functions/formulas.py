"""NumPy's functions that are short formulas of its others."""

import functools
import string
from typing import Any

import numpy as np

from mpc.values.arrays import Secret, Value
from mpc.values.floats.conversions import as_floats
from mpc.values.functions.logic import as_array
from mpc.values.functions.shapes import leader
from mpc.values.layout import Axis
from mpc.values.plain import whole
from mpc.values.secret.wiring import constant, counted, float_type, is_float
from mpc.values.table import operation
from transport.errors import InputError

MAX_BINS = 1 << 16

Term = tuple[str, Any]
"""An operand of einsum, with a letter for each of its axes."""


@operation("einsum")
def einsum(subscripts: Any, *operands: Any) -> Any:
    """Two operands at a time by `@`, in the order that NumPy finds cheapest."""
    if not isinstance(subscripts, str):
        raise InputError('np.einsum takes its subscripts as text here, as in "ij,j->i".')
    arrays = [as_array(each) for each in operands]
    try:
        stand_ins = [np.broadcast_to(0, each.shape) for each in arrays]
        _, *path = np.einsum_path(subscripts, *stand_ins, optimize=("greedy", 2**62))[0]
    except (ValueError, IndexError) as error:
        raise InputError(f"For np.einsum({subscripts!r}, …): {error}") from None
    inputs, output = _spelled_out(subscripts.replace(" ", ""), [each.ndim for each in arrays])
    terms = [_without_repeats(*each) for each in zip(inputs, arrays, strict=True)]
    for places in path:
        first, *others = (terms.pop(place) for place in sorted(places, reverse=True))
        while others:
            second, needed = others.pop(), output + "".join(own for own, _ in terms + others)
            first = _contracted(first, second, needed)
        terms.append(first)
    return _arranged(terms[0], output)


def _spelled_out(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """Each operand's letters and the result's, with letters in place of the dots."""
    left, arrow, output = subscripts.partition("->")
    inputs = left.split(",")
    dotted = [rank - len(own.replace("...", "")) for own, rank in zip(inputs, ranks, strict=True)]
    spare = "".join(each for each in string.ascii_letters if each not in subscripts)[: max(dotted)]
    if not arrow:
        output = "..." + "".join(sorted(e for e in set(left) if e.isalpha() and left.count(e) == 1))
    pairs = zip(inputs, dotted, strict=True)
    inputs = [own.replace("...", spare[len(spare) - count :]) for own, count in pairs]
    return inputs, output.replace("...", spare)


def _without_repeats(letters: str, x: Any) -> Term:
    for letter in letters:
        while letters.count(letter) > 1:
            first, last = letters.index(letter), letters.rindex(letter)
            x = np.diagonal(x, 0, first, last)
            letters = letters[:first] + letters[first + 1 : last] + letters[last + 1 :] + letter
    return letters, x


def _arranged(term: Term, wanted: str) -> Any:
    """With the axes that are `wanted`, in that order, and summed over the others."""
    letters, x = term
    if summed := tuple(i for i, letter in enumerate(letters) if letter not in wanted):
        x = x.sum(summed)
    kept = [letter for letter in letters if letter in wanted]
    return np.transpose(x, [kept.index(letter) for letter in wanted])


def _contracted(a: Term, b: Term, needed: str) -> Term:
    sizes = {e: n for own, x in (a, b) for e, n in zip(own, x.shape, strict=True) if n != 1}
    batch, summed = ("".join(e for e in a[0] if e in b[0] and (e in needed) == k) for k in (1, 0))
    rows, columns = (
        "".join(e for e in own if e in needed and e not in batch) for own in (a[0], b[0])
    )

    def shape(letters: str) -> list[int]:
        return [sizes.get(letter, 1) for letter in letters]

    def as_matrices(term: Term, *groups: str) -> Any:
        x = np.broadcast_to(_arranged(term, "".join(groups)), shape("".join(groups)))
        return x.reshape(tuple(int(np.prod(shape(group))) for group in groups))

    product = as_matrices(a, batch, rows, summed) @ as_matrices(b, batch, summed, columns)
    return batch + rows + columns, product.reshape(tuple(shape(batch + rows + columns)))


@operation("average")
def average(
    a: Any,
    axis: Axis = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    a = as_array(a)
    if weights is None:
        result = a.mean(axis, keepdims=keepdims)
        total = np.full(result.shape, a.size / max(1, result.size))
    else:
        weights = as_array(weights)
        if weights.shape != a.shape:
            if not isinstance(axis, int) or weights.shape != a.shape[axis:][:1]:
                raise InputError("The weights have the shape of the values, or lie along `axis`.")
            weights = weights.reshape(-1, *[1] * (a.ndim - 1 - axis % a.ndim))
        total = np.broadcast_to(weights, a.shape).sum(axis, keepdims=keepdims)
        result = (counted(a) * weights).sum(axis, keepdims=keepdims) / total
    return (result, total) if returned else result


@operation("cov", "to float")
def cov(
    m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Any:
    given = as_floats(*(each for each in (m, y) if each is not None))
    if any(each.ndim > 2 for each in given):
        raise InputError("np.cov takes vectors or matrices.")
    x = np.concatenate([np.atleast_2d(each if rowvar else each.T) for each in given])
    freedom = x.shape[1] - (int(not bias) if ddof is None else whole(ddof, "ddof", 0))
    if freedom < 1:
        raise InputError(f"A covariance needs more than {x.shape[1]} observations.")
    gaps = x - x.mean(1, keepdims=True)
    rows, columns = np.triu_indices(len(x))  # The other half is the same.
    upper = (gaps[rows, None, :] @ gaps[columns, :, None]).ravel() / freedom
    places = np.zeros((len(x), len(x)), int)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return upper[places].squeeze()


@operation("corrcoef", "to float")
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariances = cov(x, y, rowvar)
    if not covariances.ndim:
        return covariances / covariances
    deviations = np.sqrt(covariances.diagonal())
    return (covariances / deviations[:, None] / deviations).clip(-1, 1)


@operation("histogram")
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Any, Any]:
    """Each value is compared with each edge. With no `range`, the edges are secret too."""
    a = as_array(a).ravel()
    edges = _edges(a, bins, range)
    starts, end = (
        _compared(a, *each) for each in ((np.greater_equal, edges[:-1]), (np.greater, edges[-1:]))
    )
    reaches = np.concatenate([starts, end], 1)
    is_in = reaches[:, :-1] ^ reaches[:, 1:]
    if weights is not None:
        weights = as_array(weights).reshape(-1, 1)
    counts = (is_in if weights is None else np.where(is_in, weights, 0)).sum(0)
    return (counts / counts.sum() / np.diff(edges) if density else counts), edges


def _compared(a: Any, compare: np.ufunc, edges: Any) -> Any:
    """Each value with each edge. Only floats take an infinite operand."""
    if isinstance(edges, Value) or is_float(a) or (is_finite := np.isfinite(edges)).all():
        return compare(a[:, None], edges)
    return np.where(is_finite, compare(a[:, None], np.where(is_finite, edges, 0)), edges < 0)


def _edges(a: Any, bins: Any, ends: Any) -> Any:
    if isinstance(bins, str):
        raise InputError(
            f"With bins={bins!r}, the number of bins would give the values away. Give a number, "
            "or the edges."
        )
    if np.ndim(bins) and isinstance(bins, Value):
        return bins
    if np.ndim(bins) or ends is not None or not isinstance(a, Value):
        try:
            return np.histogram_bin_edges([] if isinstance(a, Value) else a, bins, ends)
        except (ValueError, TypeError) as error:
            raise InputError(f"For np.histogram: {error}.") from None
    count, (low, high) = whole(bins, "bins", 1, MAX_BINS), as_floats(a.min(), a.max())
    low, high = np.where(low == high, low - 0.5, low), np.where(low == high, high + 0.5, high)
    return np.append(np.arange(count, dtype=low.dtype) * ((high - low) / count) + low, high)


@operation("interp", "to float")
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    context = leader([x, xp, fp, left, right], "interp")._context
    x, xp, fp = as_floats(x, xp, fp)
    if xp.ndim != 1 or xp.shape != fp.shape or not len(xp):
        raise InputError("np.interp needs two vectors of one length, of which the first rises.")
    with np.errstate(all="ignore"):
        slopes = np.concatenate([np.diff(fp) / np.diff(xp), np.zeros(1, fp.dtype)])
    table: Any = np.stack([xp, fp, slopes], 1)
    segment = (x[..., None] >= xp[1:]).sum(-1)
    if isinstance(segment, Secret) and not isinstance(table, Secret):
        table = constant(context, table, float_type([x]))
    start, value, slope = np.unstack(table[segment], axis=-1)
    inside = np.where(x == start, value, slope * (x - start) + value)
    below, above = fp[0] if left is None else left, fp[-1] if right is None else right
    return np.where(x < xp[0], below, np.where(x > xp[-1], above, inside))


@operation("polyval")
def polyval(p: Any, x: Any) -> Any:
    """By Horner's rule, from the highest coefficient."""
    p, x = as_array(p), counted(x)
    if len(p) < 2:
        return np.zeros_like(x) + p.sum(0)
    return functools.reduce(lambda total, coefficient: total * x + coefficient, p)


@operation("convolve")
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = sorted((np.atleast_1d(as_array(each)) for each in (a, v)), key=len, reverse=True)
    spare = len(v) - 1
    pads: dict[str, Any] = {"full": spare, "same": (spare - spare // 2, spare // 2), "valid": 0}
    if mode not in pads or a.ndim != 1 or v.ndim != 1 or not len(v):
        raise InputError("np.convolve takes two vectors, and the mode full, same or valid.")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, pads[mode]), len(v))
    return np.dot(windows, v[::-1])


@operation("isclose", "to float")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = as_floats(a, b)
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close


@operation("allclose", "to float")
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return isclose(a, b, rtol, atol, equal_nan).all()
