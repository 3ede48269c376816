"""What secret arrays and shares have in common: NumPy's shapes, indexing and extremes."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from mpc.primitives.blocks import Array, Shape
from mpc.values import selection
from mpc.values.context import Context, fingerprint
from transport.errors import InputError

if TYPE_CHECKING:
    from mpc.values.secret import Secret

Axis = int | tuple[int, ...] | None


class Shaped(ABC):
    """An immutable array. `_data` has one more axis than it, which holds each element's parts.

    `_origin` is a checksum of the public steps that led to it. Each message carries that of its
    operands, so parties whose indices or public operands differ get an error, not a wrong result.
    """

    __array_ufunc__ = None  # so that `array + secret` comes to us
    _context: Context
    _data: Array
    _origin: int

    @abstractmethod
    def _with(self, data: Array, origin: int) -> Self:
        """Other elements of the same type."""

    @abstractmethod
    def _alike(self, others: Sequence[object]) -> list[Self]:
        """`others`, which may be public, in one type that holds them and this array."""

    @abstractmethod
    def _choose(self, condition: "Secret", otherwise: object) -> Self: ...

    @abstractmethod
    def _other_of(self, first: Self, second: Self) -> Self:
        """For elements that are each one of two, the other one. It costs nothing."""

    @abstractmethod
    def __lt__(self, other: object) -> "Secret": ...

    @property
    def shape(self) -> Shape:
        return self._data.shape[:-1]

    @property
    def ndim(self) -> int:
        return self._data.ndim - 1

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
        return self._data.view(f"V{self._data.itemsize * self._data.shape[-1]}")[..., 0]

    def _from_elements(self, elements: Array, origin: int) -> Self:
        data = np.asarray(elements, self._elements().dtype)[..., None]
        return self._with(data if data.dtype == object else data.view(self._data.dtype), origin)

    def _rearrange(self, move: Callable[[Array], Array], *details: object) -> Self:
        self._context.allow_rearranging()
        try:
            moved = move(self._elements())
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"For a secret array of shape {self.shape}: {error}.") from error
        return self._from_elements(moved, fingerprint(self._origin, np.shape(moved), *details))

    def __getitem__(self, key: Any) -> Self:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, Shaped) for part in parts):
            return selection.index_by_secrets(self, parts)
        details = [_described(part) for part in parts]
        return self._rearrange(lambda elements: elements[key], *details)

    def reshape(self, *shape: int | Shape) -> Self:
        return self._rearrange(lambda elements: elements.reshape(*shape))  # type: ignore[arg-type]

    def ravel(self) -> Self:
        return self.reshape(-1)

    def transpose(self, *axes: int | Shape) -> Self:
        order = np.array(axes, np.int64)
        return self._rearrange(lambda each: each.transpose(*axes), "T", order)

    @property
    def T(self) -> Self:
        return self.transpose()

    def broadcast_to(self, shape: int | Shape) -> Self:
        return self._rearrange(lambda elements: np.broadcast_to(elements, shape))

    def _axes(self, axis: Axis) -> Shape:
        try:
            every = range(self.ndim) if axis is None else axis
            return np.lib.array_utils.normalize_axis_tuple(every, self.ndim)
        except (ValueError, TypeError) as error:
            raise InputError(f"For a secret array of shape {self.shape}: {error}.") from error

    def _reduce(self, reduce: Callable[[Self], Any], axis: Axis, keepdims: bool) -> Any:
        """Run a function that reduces the first axis of a matrix."""
        axes = self._axes(axis)
        kept = [i for i in range(self.ndim) if i not in axes]
        sizes = [math.prod(self.shape[i] for i in group) for group in (axes, kept)]
        result = reduce(self.transpose((*axes, *kept)).reshape(*sizes))
        shape = [1 if i in axes else n for i, n in enumerate(self.shape) if keepdims or i in kept]
        return result.reshape(tuple(shape))

    def _join(self, others: Sequence[Self], axis: int = 0) -> Self:
        """This array followed by others of the same type."""
        rest = [each._elements() for each in others]
        origins = [each._origin for each in others]
        return self._rearrange(lambda first: np.concatenate([first, *rest], axis), axis, *origins)

    def clip(self, low: object, high: object) -> Self:
        """The values, raised to `low` and then lowered to `high`."""
        raised = self._choose(~(self < low), low)
        clipped: Self = raised._choose(raised <= high, high)  # type: ignore[operator]
        return clipped

    def min(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        least: Self = self._reduce(lambda x: selection.best(x, False, False)[0], axis, keepdims)
        return least

    def max(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        most: Self = self._reduce(lambda x: selection.best(x, True, False)[0], axis, keepdims)
        return most

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> "Secret":
        """The index of the least value, as Int(32). The lowest wins a tie."""
        index: Secret = self._reduce(lambda x: selection.best_index(x, False), axis, keepdims)
        return index

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> "Secret":
        index: Secret = self._reduce(lambda x: selection.best_index(x, True), axis, keepdims)
        return index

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
            "A secret value cannot go into a NumPy array or function. Use its own methods, such "
            "as x.sum(), or mpc.where, mpc.stack or mpc.lookup, or reveal it first."
        )

    __array_function__ = __array__

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise InputError(
            "A secret array cannot be changed in place. Build a new one with mpc.where or "
            "mpc.concatenate."
        )

    def __reduce__(self) -> NoReturn:
        raise InputError("A secret value cannot leave its run. Return s.reveal(value) instead.")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _described(part: Any) -> object:
    """Part of an index, in a form that does not depend on how its numbers were typed."""
    if isinstance(part, slice):
        ends = (part.start, part.stop, part.step)
        return tuple(int(end) if isinstance(end, numbers.Integral) else None for end in ends)
    if part is None or part is Ellipsis:
        return part
    index = np.asarray(part)
    return index.astype(np.int64) if index.dtype.kind in "biu" else None
