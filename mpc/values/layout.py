"""The layout of a hidden array: its shape, moving its elements, and what it refuses to become."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self, TypeVar, cast

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.typing import Array
from mpc.values.context import Context, fingerprint
from mpc.values.dispatch import call_function, call_ufunc
from mpc.values.operands import add_index, add_operands, is_fixed_size
from mpc.values.table import Kind, call
from transport.errors import InputError

Axis = int | tuple[int, ...] | None
S = TypeVar("S", bound="Shaped")


class _Ufuncs:
    """NumPy asks the class for `__array_ufunc__`, and gets a function. A masked array asks the
    instance, and only for None leaves the operator to us rather than computing on our `_data`."""

    def __get__(self, instance: object, owner: type) -> Callable[..., Any] | None:
        return call_ufunc if instance is None else None


class Shaped(ABC):
    """An immutable array. `_data` has one more axis than it, which holds each element's parts.

    `_fingerprint` is a checksum of the public steps that led to it. The parties compare those of
    their steps, so that indices or public operands that differ give an error, not a wrong result.
    """

    __array_ufunc__ = _Ufuncs()
    __pandas_priority__ = 10_000  # so that `column + secret` comes to us
    _context: Context
    _data: Array
    _fingerprint: int

    @property
    @abstractmethod
    def _kind(self) -> Kind:
        """Which of the table's operations it takes."""

    @abstractmethod
    def _with(self, data: Array, fingerprint_: int) -> Self:
        """Other elements of the same type."""

    @property
    def shape(self) -> Shape:
        self._context.allow_shapes()
        return self._data.shape[:-1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.ndim:
            raise InputError(
                "A secret scalar has no length, and its bits cannot be iterated over. Use "
                "x >> i & 1 for a bit."
            )
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def _elements(self) -> Array:
        """A view of this array's own shape, with each element as one opaque item."""
        if self._data.dtype == object:
            return self._data[..., 0]
        data = self._data
        if data.shape[-1] > 1 and data.strides[-1] != data.itemsize:
            data = np.ascontiguousarray(data)
        return data.view(f"V{data.itemsize * data.shape[-1]}")[..., 0]

    def _from_elements(self, elements: Array, fingerprint_: int) -> Self:
        data = np.asarray(elements, self._elements().dtype)[..., None]
        return self._with(
            data if data.dtype == object else data.view(self._data.dtype), fingerprint_
        )

    def _rearrange(self, move: Callable[[Array], Array], *details: object) -> Self:
        self._context.allow_rearranging()
        try:
            moved = move(self._elements())
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"For a secret array of shape {self.shape}: {error}.") from error
        return self._from_elements(moved, fingerprint(self._fingerprint, np.shape(moved), *details))

    def __getitem__(self, key: Any) -> Self:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, Shaped) for part in parts):
            return cast(Self, call("index", self, parts))
        details = [_described(part) for part in parts]
        picked = self._rearrange(lambda elements: elements[key], *details)
        add_index(self._context)
        if not is_fixed_size(key):
            add_operands(self._context, picked.shape)
        return picked

    def reshape(self, *shape: int | Shape) -> Self:
        return self._rearrange(lambda elements: elements.reshape(*shape))  # type: ignore[arg-type]

    def ravel(self) -> Self:
        return self.reshape(-1)

    def flatten(self) -> Self:
        return self.ravel()

    def copy(self) -> Self:
        """The array itself, since it never changes."""
        return self

    def squeeze(self, axis: Axis = None) -> Self:
        return self._rearrange(lambda elements: elements.squeeze(axis))

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        order = list(range(self.ndim))
        [first], [second] = self._axes(axis1), self._axes(axis2)
        order[first], order[second] = second, first
        return self.transpose(*order)

    def transpose(self, *axes: int | Shape) -> Self:
        order = np.array(axes, np.int64)
        return self._rearrange(lambda each: each.transpose(*axes), "T", order)

    @property
    def T(self) -> Self:
        return self.transpose()

    @property
    def mT(self) -> Self:
        return self.swapaxes(-1, -2)

    def broadcast_to(self, shape: int | Shape) -> Self:
        add_operands(self._context, shape)
        return self._rearrange(lambda elements: np.broadcast_to(elements, shape))

    def _axes(self, axis: Axis) -> Shape:
        self._context.allow_rearranging()
        try:
            every = range(self.ndim) if axis is None else axis
            return np.lib.array_utils.normalize_axis_tuple(every, self.ndim)
        except (ValueError, TypeError) as error:
            raise InputError(f"For a secret array of shape {self.shape}: {error}.") from error

    def _as_rows(self, axis: Axis, keepdims: bool) -> tuple[Self, Shape]:
        """A matrix whose first axis is all of `axis`, and the shape that reducing it leaves."""
        axes = self._axes(axis)
        kept = [i for i in range(self.ndim) if i not in axes]
        sizes = [math.prod(self.shape[i] for i in group) for group in (axes, kept)]
        shape = [1 if i in axes else n for i, n in enumerate(self.shape) if keepdims or i in kept]
        return self.transpose((*axes, *kept)).reshape(*sizes), tuple(shape)

    def _reduce(self, reduce: Callable[[Self], S], axis: Axis, keepdims: bool) -> S:
        """Run a function that reduces the first axis of a matrix."""
        rows, shape = self._as_rows(axis, keepdims)
        return reduce(rows).reshape(shape)

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A secret value cannot decide an `if`. Use mpc.where(condition, a, b), or reveal it "
            "first. For `and`, `or` and `not`, use &, | and ~; for min() and max(), use "
            "mpc.minimum and mpc.maximum."
        )

    def __index__(self) -> NoReturn:
        raise InputError(
            "A secret value cannot become a plain number or index a plain list. Reveal it first "
            "with s.reveal, or use mpc.lookup(table, index)."
        )

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise InputError(
            "A secret value cannot go into a NumPy array. Leave out np.array or np.asarray, join "
            "a list with np.stack, and index a public array with mpc.lookup(table, index)."
        )

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Any, options: dict[str, Any]
    ) -> Any:
        return call_function(function, arguments, options)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise InputError(
            "A secret array cannot be changed in place. Write x = x.at[i].set(v) for x[i] = v, and "
            "x = x.at[i].add(v) for x[i] += v."
        )

    def sort(self, *_: object, **__: object) -> NoReturn:
        raise InputError("A secret array cannot be sorted in place. Write x = np.sort(x).")

    def fill(self, value: object) -> NoReturn:
        raise InputError("A secret array cannot be filled in place. Write x = np.full_like(x, v).")

    def tolist(self) -> NoReturn:
        self.__index__()

    item = tolist

    def nonzero(self) -> Any:
        return call_function(np.nonzero, (self,), {})

    def __reduce__(self) -> NoReturn:
        raise InputError("A secret value cannot leave its run. Return s.reveal(value) instead.")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def as_matrices(x: Any, y: Any) -> tuple[Any, Any, tuple[Any, ...]]:
    """The operands of `@` with vectors made matrices, and the index that undoes it on a product."""
    if not (x.ndim and y.ndim) or x.shape[-1] != y.shape[-min(2, y.ndim)]:
        raise InputError(f"The shapes {x.shape} and {y.shape} do not fit a matrix product.")
    index = (..., *(0 if each.ndim == 1 else slice(None) for each in (x, y)))
    return x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y, index


def _described(part: Any) -> object:
    """Part of an index, in a form that does not depend on the width of its numbers."""
    if isinstance(part, slice):
        ends = (part.start, part.stop, part.step)
        return tuple(operator.index(end) if hasattr(end, "__index__") else None for end in ends)
    if part is None or part is Ellipsis:
        return part
    index = np.asarray(part)
    if index.dtype == bool:  # a mask, which picks other elements than the same ones and zeros
        return f"mask {fingerprint(index)}"
    return index.astype(np.int64) if index.dtype.kind in "iu" else None
