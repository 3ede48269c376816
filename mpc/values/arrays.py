"""The two kinds of hidden array, as authors see them. docs/arrays.md has their rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np

from mpc.primitives.rings import Ring
from mpc.typing import Array
from mpc.values.context import Context, Operand, fingerprint
from mpc.values.dispatch import call_function
from mpc.values.interval import Interval
from mpc.values.layout import Axis, S, Shaped
from mpc.values.noise import Samples
from mpc.values.scale import Scale
from mpc.values.table import Kind, call
from mpc.values.types import Float, Type
from transport.errors import InputError

V = TypeVar("V", bound="Value")


def _operator(name: str, reflected: bool = False) -> Callable[[V, Any], V]:
    if reflected:
        return lambda self, other: call(name, other, self)
    return lambda self, other: call(name, self, other)


class Places(Generic[V]):
    """`x.at`, and with an index `x.at[i]`."""

    __iter__ = None

    def __init__(self, array: V, key: Any = ...) -> None:
        self._array, self._key = array, key

    def __getitem__(self, key: Any) -> "Places[V]":
        if self._key is not ...:
            raise InputError("Give all indices at once, as in x.at[i, j].")
        return Places(self._array, key)

    def set(self, values: object) -> V:
        """Where an index repeats, the last value stays."""
        return call("update", self._array, self._key, values, adds=False)

    def add(self, values: object) -> V:
        """Where an index repeats, all its values are added."""
        return call("update", self._array, self._key, values, adds=True)


class Value(Shaped):
    """The operators and methods that both kinds have. A reduction's `masking` is NumPy's `where=`,
    and for `min` and `max` also `initial=`."""

    _invalid: "Secret | None" = None
    """Which elements are invalid, if any can be. See `mpc.values.validity`."""
    _noise: Samples | None = None
    """Set while the array is nothing but noise. See `mpc.values.noise`."""

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)

    def _with_flags(self, invalid: "Secret | None") -> Self:
        """The same numbers, with these flags in place of their own."""
        if invalid is self._invalid:
            return self
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), _invalid=invalid)
        return changed

    def _with_noise(self, samples: Samples | None) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), _noise=samples)
        return changed

    def _rearrange(self, move: Callable[[Array], Array], *details: object) -> Self:
        moved = super()._rearrange(move, *details)
        if self._noise:
            moved._noise = replace(self._noise, numbers=np.asarray(move(self._noise.numbers)))
        if self._invalid is None:
            return moved
        return moved._with_flags(self._invalid.broadcast_to(self.shape)._rearrange(move, *details))

    def _reduce(self, reduce: Callable[[Self], S], axis: Axis, keepdims: bool) -> S:
        if self._invalid is None:
            return super()._reduce(reduce, axis, keepdims)
        return cast(S, call("reduce_with_flags", self, reduce, axis, keepdims))

    def __neg__(self) -> Self:
        return call("negative", self)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return call("absolute", self)

    def __lt__(self, other: object) -> "Secret":
        return call("less", self, other)

    def __le__(self, other: object) -> "Secret":
        return call("less_equal", self, other)

    def __gt__(self, other: object) -> "Secret":
        return call("greater", self, other)

    def __ge__(self, other: object) -> "Secret":
        return call("greater_equal", self, other)

    def __eq__(self, other: object) -> "Secret":  # type: ignore[override]
        return call("equal", self, other)

    def __ne__(self, other: object) -> "Secret":  # type: ignore[override]
        return call("not_equal", self, other)

    def __divmod__(self, other: object) -> tuple[Self, Self]:
        return call("divmod", self, other)

    def __round__(self, ndigits: int | None = None) -> Self:
        return self.round(ndigits or 0)

    @property
    def at(self) -> "Places[Self]":
        """`x.at[i].set(v)` and `x.at[i].add(v)` give a changed copy. Both may be secret."""
        return Places(self)

    def astype(self, type: Any) -> "Secret":
        """The same numbers in one of our types, or of NumPy's such as `float`.

        Among integers and fixed point they are rounded down, which costs nothing. To `int` or from
        a float, the fraction is cut off, as in NumPy.
        """
        return call("astype", self, type)

    def clip(
        self, low: object = None, high: object = None, *, min: object = None, max: object = None
    ) -> Self:
        """The values, raised to `low` and then lowered to `high`. NumPy names them min and max."""
        return call("clip", self, low, high, min=min, max=max)

    def round(self, decimals: int = 0) -> Self:
        return call("round", self, decimals)

    def take(self, indices: object, axis: int | None = None, *, mode: str = "raise") -> Self:
        return call("take", self, indices, axis, mode=mode)

    def repeat(self, repeats: object, axis: int | None = None) -> Self:
        return call("repeat", self, repeats, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        return call("diagonal", self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        return call("trace", self, offset, axis1, axis2)

    def dot(self, b: object) -> Self:
        return call("dot", self, b)

    def argsort(self, axis: int | None = -1, *, kind: str | None = None) -> "Secret":
        """Stable, whatever the `kind`."""
        return call("argsort", self, axis)

    def any(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> "Secret":
        return call_function(np.any, (self, axis), {"keepdims": keepdims, **masking})

    def all(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> "Secret":
        return call_function(np.all, (self, axis), {"keepdims": keepdims, **masking})

    def prod(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> Self:
        return call_function(np.prod, (self, axis), {"keepdims": keepdims, **masking})

    def cumprod(self, axis: int | None = None) -> Self:
        return call("cumprod", self, axis)

    def var(
        self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False, **masking: Any
    ) -> "Secret":
        return call_function(np.var, (self, axis), {"ddof": ddof, "keepdims": keepdims, **masking})

    def std(
        self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False, **masking: Any
    ) -> "Secret":
        return call_function(np.std, (self, axis), {"ddof": ddof, "keepdims": keepdims, **masking})

    def sum(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> Self:
        """A secret array's sum is exact, in a type that is wide enough."""
        return call_function(np.sum, (self, axis), {"keepdims": keepdims, **masking})

    def mean(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> Self:
        """Exact on shares, rounded down in fixed point, and a float for integers."""
        return call_function(np.mean, (self, axis), {"keepdims": keepdims, **masking})

    def cumsum(self, axis: int | None = None) -> Self:
        return call("cumsum", self, axis)

    def min(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> Self:
        return call_function(np.min, (self, axis), {"keepdims": keepdims, **masking})

    def max(self, axis: Axis = None, *, keepdims: bool = False, **masking: Any) -> Self:
        return call_function(np.max, (self, axis), {"keepdims": keepdims, **masking})

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> "Secret":
        """The index of the least value, as Int(32). The lowest wins a tie."""
        return call("argmin", self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> "Secret":
        return call("argmax", self, axis, keepdims=keepdims)


class Secret(Value):
    """An array of numbers of one `type`, as bits that neither party can see."""

    _narrower: Interval | None = None
    """Public bounds on the raw integers, where more is known than the type says."""
    _zeros = 0
    """A mask of the bits that are known to be 0."""

    def __init__(self, context: Context, wires: Array, type_: Type, fingerprint_: int) -> None:
        self._context = context
        self._data = wires
        self._fingerprint = fingerprint_
        self.type = type_

    def __repr__(self) -> str:
        return f"Secret({self.type}, shape={self._data.shape[:-1]})"

    @property
    def _kind(self) -> Kind:
        if self.type.is_integer:
            return "integer"
        return "float" if isinstance(self.type, Float) else "secret"

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest of NumPy's that holds the numbers."""
        return self.type.dtype

    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)

    def __invert__(self) -> "Secret":
        return call("invert", self)

    def view(self, type: Type) -> "Secret":
        """The same bits as another type of the same width."""
        return call("view", self, type)

    def to_shares(self, modulus: int | None = None) -> "Shares":
        """Additive shares, by default modulo the least power of 2^64 that holds the type."""
        return call("to_shares", self, modulus)

    @property
    def _bounds(self) -> Interval:
        return self._narrower or Interval(self.type.lowest, self.type.highest)

    def _with_bounds(self, bounds: Interval | None) -> Self:
        """Note the bounds of a new array. Those beyond its type say that it may have wrapped."""
        if bounds and self.type.lowest <= bounds.low <= bounds.high <= self.type.highest:
            self._narrower = bounds
        return self

    def _rearrange(self, move: Callable[[Array], Array], *details: object) -> Self:
        moved = super()._rearrange(move, *details)
        moved._narrower, moved._zeros = self._narrower, self._zeros
        return moved

    def _operand(self) -> Operand:
        return Operand(self._data, self.type.bits, self._fingerprint)

    def _with(self, data: Array, fingerprint_: int) -> Self:
        return type(self)(self._context, data, self.type, fingerprint_)


class Shares(Value):
    """An array of which each party holds a summand. The value is the representative of the sum in
    [−modulus/2, modulus/2), divided by `scale`."""

    _has_own_addends = False
    """Whether the shares are the parties' own numbers or sums of those, and so not random."""

    def __init__(
        self,
        context: Context,
        data: Array,
        ring: Ring,
        scale: Scale,
        bounds: Interval,
        fingerprint_: int,
    ) -> None:
        self._context = context
        self._data = ring.reduce(data)
        self._fingerprint = fingerprint_
        self._ring = ring
        self._scale = scale
        self._bounds = bounds.within(ring)

    def __repr__(self) -> str:
        return f"Shares(bits={self.bits}, shape={self.shape})"

    @property
    def _kind(self) -> Kind:
        return "shares"

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the revealed numbers."""
        return np.dtype(float if self.scale > 1 else np.int64 if self.bits <= 64 else object)

    @property
    def local(self) -> Array:
        """This party's shares, of an array in which no element can be invalid."""
        if self._invalid is not None:
            raise InputError(
                "These shares may have invalid elements, which `.local` would hide. Replace them "
                "first, as in np.nan_to_num(x).local, and keep np.isnan(x) to know of them."
            )
        return self._data[..., 0].copy()

    @property
    def modulus(self) -> int:
        return self._ring.modulus

    @property
    def scale(self) -> int:
        return self._scale.total

    @property
    def bits(self) -> int:
        """The public width of value·scale, with its sign. Conversions pay for no more."""
        return self._bounds.bits

    @property
    def raw(self) -> "Shares":
        """The integers value·scale."""
        return self._new(self._data, self._bounds, "raw", scale=Scale())._with_flags(self._invalid)

    def narrow(self, bits: int) -> "Shares":
        """Promise that value·scale fits `bits` bits with its sign. If not, results are wrong."""
        return call("narrow", self, bits)

    def rescale(self, scale: int) -> "Shares":
        """The nearest multiples of 1/`scale`. The result depends on the values alone."""
        return call("rescale", self, scale)

    def to_secret(self, type: Type | None = None) -> Secret:
        """A secret array, by default in the narrowest type that holds the values."""
        return call("to_secret", self, type)

    def to_shares(self, modulus: int) -> "Shares":
        """The same values modulo another number, which must hold them."""
        return call("to_shares", self, modulus)

    def _rearrange(self, move: Callable[[Array], Array], *details: object) -> Self:
        moved = super()._rearrange(move, *details)
        moved._has_own_addends = self._has_own_addends
        return moved

    def _new(
        self, data: Array, bounds: Interval, *details: object, scale: Scale | None = None
    ) -> "Shares":
        """Shares in the same ring, made from these by the step that `details` describe."""
        made = fingerprint(self._fingerprint, *details)
        return Shares(self._context, data, self._ring, scale or self._scale, bounds, made)

    def _with(self, data: Array, fingerprint_: int) -> Self:
        return type(self)(self._context, data, self._ring, self._scale, self._bounds, fingerprint_)
