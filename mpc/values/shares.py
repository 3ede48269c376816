"""Additive shares: numbers whose linear arithmetic costs nothing. docs/numbers.md has the rules."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from mpc.garbling.halfgates import rows
from mpc.primitives.blocks import Array
from mpc.primitives.rings import Ring, ring
from mpc.values import joint, multiplication
from mpc.values.arrays import Axis, Shaped
from mpc.values.context import Context, author_line, broadcast, fingerprint
from mpc.values.secret import Secret
from mpc.values.span import Span
from mpc.values.types import MAX_BITS, Bit, Fixed, Int, Type, UInt, checked, rounded, whole
from transport.errors import InputError

_FINE = 1 << 16
"""From this scale on, shares are fixed point, and a public summand is rounded without a word."""


def ring_of(modulus: object) -> Ring:
    if whole(modulus, "modulus", 2) >> MAX_BITS:
        raise InputError(f"A modulus may have {MAX_BITS} bits.")
    return ring(whole(modulus, "modulus", 2))


class Shares(Shaped):
    """An array of which each party holds a summand. The value is the representative of the sum in
    [−modulus/2, modulus/2), divided by `scale`."""

    def __init__(
        self, context: Context, data: Array, ring_: Ring, scale: int, span: Span, origin: int
    ) -> None:
        self._context = context
        self._data = ring_.reduce(data)
        self._origin = origin
        self._ring = ring_
        self._span = span.within(ring_)
        self.scale = scale

    @property
    def local(self) -> Array:
        """This party's shares."""
        return self._data[..., 0].copy()

    @property
    def modulus(self) -> int:
        return self._ring.modulus

    @property
    def bits(self) -> int:
        """The public width of value·scale, with its sign. Conversions pay for no more."""
        return self._span.bits

    @property
    def raw(self) -> "Shares":
        """The integers value·scale."""
        return self._new(self._data, self._span, "raw", scale=1)

    def __repr__(self) -> str:
        return f"Shares(bits={self.bits}, shape={self.shape})"

    def narrow(self, bits: int) -> "Shares":
        """Promise that value·scale fits `bits` bits with its sign. If not, results are wrong."""
        promised = Span.of_bits(whole(bits, "bits", 1))
        self._check("narrow", lambda x: np.where(promised.holds(x), x, x + 1), self)
        return self._new(self._data, self._span & promised, "narrow", bits)

    def to_secret(self, type: Type | None = None) -> Secret:
        """A secret array, by default in the narrowest type that holds the values."""
        fraction = self.scale.bit_length() - 1
        if self.scale != 1 << fraction:
            raise InputError("Only a scale that is a power of two converts. Use .raw.to_secret().")
        if type is None and fraction:
            type = Fixed(max(self.bits, fraction), fraction)
        elif type is None:
            type = Int(self.bits) if self._span.low < 0 else UInt(max(1, self.bits - 1))
        gained = checked(type).fraction - fraction
        kept = range(max(0, -gained), max(1, type.bits - gained))
        origin = self._context.begin("to_secret", self._origin, type)
        labels = joint.to_labels(self._context, self._ring, self._data.reshape(-1), self.bits, kept)
        part = Secret(self._context, labels.reshape(*self.shape, len(kept)), Int(len(kept)), origin)
        self._check("to_secret", lambda x: _same_if_fits(x, gained, type), self)
        return part._shifted(max(0, gained), type)

    @classmethod
    def _of_secret(cls, x: Secret, modulus: int | None) -> "Shares":
        span = Span(x.type.lowest, x.type.highest)
        ring_ = ring_of(1 << -(-span.bits // 64) * 64 if modulus is None else modulus)
        origin = x._context.begin("to_shares", x._origin, ring_.modulus)
        labels = x._data.reshape(-1, x.type.bits)
        local = joint.from_labels(x._context.engine, ring_, labels, x.type.signed)
        return cls(
            x._context, local.reshape(*x.shape, 1), ring_, 1 << x.type.fraction, span, origin
        )

    def __add__(self, other: object) -> "Shares":
        x, y = self._aligned([self, other])
        broadcast(x.shape, y.shape)
        total = x._new(x._data + y._data, x._span + y._span, "+", y._origin)
        return total._check("+", np.add, x, y)

    __radd__ = __add__

    def __neg__(self) -> "Shares":
        return self._new(-self._data, -self._span, "negate")

    def __abs__(self) -> "Shares":
        magnitude: Shares = (-self)._choose(self < 0, self)
        return magnitude

    def __sub__(self, other: object) -> "Shares":
        x, y = self._aligned([self, other])
        return x + -y

    def __rsub__(self, other: object) -> "Shares":
        return -self + other

    def __mul__(self, other: object) -> "Shares":
        return multiplication.multiply(self, other)

    __rmul__ = __mul__

    def __matmul__(self, other: object) -> "Shares":
        return multiplication.matrix_product(self, other)

    def __rmatmul__(self, other: object) -> "Shares":
        return multiplication.matrix_product(other, self)

    def __truediv__(self, divisor: int) -> "Shares":
        """Exact division by a public positive integer: only the scale changes."""
        if isinstance(divisor, Shaped):
            raise InputError(
                "Shares divide only by a public integer. Convert both with .to_secret()."
            )
        divisor = whole(divisor, "divisor", 1)
        return self._new(self._data, self._span, "/", divisor, scale=self.scale * divisor)

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> "Shares":
        def add_rows(x: Shares) -> Shares:
            data = x._data.sum(axis=0, dtype=x._data.dtype)
            total = x._new(data, x._span * Span(len(x), len(x)), "sum")
            return total._check("sum", lambda values: values.sum(axis=1), x)

        total: Shares = self._reduce(add_rows, axis, keepdims)
        return total

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> "Shares":
        if not (count := math.prod(self.shape[i] for i in self._axes(axis))):
            raise InputError("An empty array has no mean.")
        return self.sum(axis, keepdims=keepdims) / count

    def cumsum(self, axis: int | None = None) -> "Shares":
        x = self.ravel() if axis is None else self
        [along] = x._axes(axis)
        data = x._data.cumsum(axis=along, dtype=x._data.dtype)
        totals = x._new(data, x._span * Span(1, max(1, x.shape[along])), "cumsum", along)
        return totals._check("cumsum", lambda values: values.cumsum(axis=along + 1), x)

    def __lt__(self, other: object) -> Secret:
        x, y = self._aligned([self, other], 1)
        broadcast(x.shape, y.shape)
        span = x._span + -y._span
        is_below = x._new(x._data - y._data, span, "<", y._origin)._is_negative()
        if span == span.within(self._ring):
            return is_below
        # The difference can wrap, but only where the signs differ.
        x_sign = x._is_negative()
        return x_sign._choose(x_sign ^ y._is_negative(), is_below)  # type: ignore[no-any-return]

    def __gt__(self, other: object) -> Secret:
        x, y = self._aligned([self, other], -1)
        return y < x

    def __le__(self, other: object) -> Secret:
        return ~(self > other)

    def __ge__(self, other: object) -> Secret:
        return ~(self < other)

    def __eq__(self, other: object) -> Secret:  # type: ignore[override]
        return ~(self != other)

    def __ne__(self, other: object) -> Secret:  # type: ignore[override]
        x, y = self._aligned([self, other])
        broadcast(x.shape, y.shape)
        gap = x._new(x._data - y._data, x._span + -y._span, "!=", y._origin, scale=1)
        return gap.to_secret()._truth()

    def _is_negative(self) -> Secret:
        origin = self._context.begin("compare", self._origin)
        labels = joint.sign(self._context, self._ring, self._data.reshape(-1), self.bits)
        return Secret(self._context, labels.reshape(*self.shape, 1), Bit, origin)

    def _new(self, data: Array, span: Span, *details: object, scale: int = 0) -> "Shares":
        origin = fingerprint(self._origin, *details)
        return Shares(self._context, data, self._ring, scale or self.scale, span, origin)

    def _scale_times(self, other: int) -> int:
        if min(self.scale, other) > 1 and self.scale * other > self._ring.highest:
            raise InputError(
                "The scales of a product multiply, and here they outgrow the modulus. Use fewer "
                "fraction bits, or a larger modulus."
            )
        return self.scale * other

    def _with(self, data: Array, origin: int) -> Self:
        return type(self)(self._context, data, self._ring, self.scale, self._span, origin)

    def _shared(self, other: object, scale: int, towards: int = 0) -> "Shares":
        """Any operand as shares in this ring. A public one gets `scale`: it is rounded up or down
        if `towards` is 1 or −1, and else to the nearest."""
        if isinstance(other, Shaped):
            self._context.admit(other._context)
        if isinstance(other, Secret):
            return other.to_shares(self.modulus)
        if isinstance(other, Shares):
            if other.modulus != self.modulus:
                raise InputError(
                    "Shares with different moduli cannot be combined. Convert one with "
                    "x.to_secret().to_shares(y.modulus)."
                )
            return other
        raw, shortfall = rounded(other, scale, "A public operand")
        raw = raw[..., None]
        if towards and shortfall.any():
            raw = raw.astype(object) + np.where(shortfall == towards, towards, 0)[..., None]
        elif scale < _FINE and shortfall.any():
            raise InputError(
                f"A public operand is not a multiple of 1/{scale}, the step of these shares. "
                "Refine them first, as in x * 1000 / 1000."
            )
        span = Span.of_values(raw)
        if span != span.within(self._ring):
            raise InputError("A public operand does not fit the modulus. Use a larger one.")
        data = self._ring.reduce(raw)
        own = data if self._context.engine.is_garbler else np.zeros_like(data)
        return Shares(self._context, own, self._ring, scale, span, fingerprint(data))

    def _aligned(self, operands: Sequence[object], towards: int = 0) -> list["Shares"]:
        """The operands as shares of one scale."""
        scale = math.lcm(*(each.scale for each in (self, *operands) if isinstance(each, Shares)))
        shared = [self._shared(each, scale, towards) for each in operands]
        scale = math.lcm(*(each.scale for each in shared))
        return [
            x if x.scale == scale else x * (scale // x.scale) / (scale // x.scale) for x in shared
        ]

    def _alike(self, others: Sequence[object]) -> list[Any]:
        return self._aligned(others)

    def _join(self, others: Sequence[Self], axis: int = 0) -> Self:
        joined = super()._join(others, axis)
        for each in others:
            joined._span |= each._span
        return joined

    def _choose(self, condition: Secret, otherwise: object) -> Any:
        x, y = self._aligned([self, otherwise])
        broadcast(x.shape, y.shape)
        gap = x._new(x._data - y._data, Span(0, 0), "where", y._origin)
        moved = gap._times(condition._truth())
        return moved._new(moved._data + y._data, x._span | y._span)

    def _other_of(self, first: "Shares", second: "Shares") -> Any:
        return self._new(first._data + second._data - self._data, self._span, "other")

    def _times(self, factor: Secret) -> "Shares":
        """The product with a secret array, in one OT each way for each of its bits."""
        self._context.admit(factor._context)
        shape, t = broadcast(self.shape, factor.shape), factor.type
        origin = self._context.begin("*", self._origin, factor._origin)
        local = np.empty(math.prod(shape), self._ring.dtype)
        for tile in joint.product_tiles(self._ring, len(local), t.bits):
            labels, own = rows(factor._data, shape, tile), rows(self._data, shape, tile)[:, 0]
            local[tile] = joint.times_labels(
                self._context.engine, self._ring, labels, t.signed, own
            )
        span = self._span * Span(t.lowest, t.highest)
        return self._new(
            local.reshape(*shape, 1), span, origin, scale=self._scale_times(1 << t.fraction)
        )

    def _check(self, name: str, exact: Callable[..., Any], *operands: "Shares") -> "Shares":
        """In a simulation that looks for overflow, compare this result with the exact one."""
        if self._context.checks_overflow:
            got, *given = (each._peek() for each in (self, *operands))
            if (exact(*given) != got).any():
                raise InputError(
                    f"{author_line()}: the result of `{name}` on shares overflows. Use a larger "
                    "modulus or more bits."
                )
        return self

    def _peek(self) -> Array:
        line = self._context.engine.line
        with line.uncounted():
            theirs = self._ring.unpack(line.exchange(self._ring.pack(self._data)))
        total = self._ring.reduce(self._data + theirs.reshape(self._data.shape))
        return self._ring.centre(total)[None, ..., 0].astype(object)


def _same_if_fits(values: Array, gained: int, type_: Type) -> Array:
    moved = values << gained if gained >= 0 else values >> -gained
    return np.where(Span(type_.lowest, type_.highest).holds(moved), values, values + 1)
