"""Secret arrays: garbled numbers with NumPy's operators. docs/numbers.md has the rules."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mpc.primitives.blocks import Array, colours
from mpc.primitives.integers import from_bits
from mpc.values import operations as ops
from mpc.values import sums
from mpc.values.arrays import Axis, Shaped
from mpc.values.context import Context, Operand, author_line, fingerprint
from mpc.values.operations import Operation
from mpc.values.types import Bit, Fixed, Int, Type, UInt, checked, exactly, plain, promote
from transport.errors import InputError

if TYPE_CHECKING:
    from mpc.values.shares import Shares

_PUBLIC = "A public operand"


def _operator(operation: Operation, reflected: bool = False) -> Callable[["Secret", Any], "Secret"]:
    def method(self: "Secret", other: Any) -> "Secret":
        if isinstance(other, Shaped) and not isinstance(other, Secret):
            return NotImplemented  # type: ignore[no-any-return]
        if operation not in (ops.SHIFT_LEFT, ops.SHIFT_RIGHT):
            return self._binary(operation, other, reflected)
        if reflected:
            return constant(self._context, other, self.type)._shift(operation, self)
        return self._shift(operation, other)

    return method


class Secret(Shaped):
    """An array of numbers of one `type` that neither party can see."""

    def __init__(self, context: Context, labels: Array, type_: Type, origin: int) -> None:
        self._context = context
        self._data = labels
        self._origin = origin
        self.type = type_

    def __repr__(self) -> str:
        return f"Secret({self.type}, shape={self.shape})"

    __add__, __radd__ = _operator(ops.ADD), _operator(ops.ADD, True)
    __sub__, __rsub__ = _operator(ops.SUBTRACT), _operator(ops.SUBTRACT, True)
    __mul__, __rmul__ = _operator(ops.MULTIPLY), _operator(ops.MULTIPLY, True)
    __truediv__, __rtruediv__ = _operator(ops.DIVIDE), _operator(ops.DIVIDE, True)
    __floordiv__, __rfloordiv__ = _operator(ops.FLOOR_DIVIDE), _operator(ops.FLOOR_DIVIDE, True)
    __mod__, __rmod__ = _operator(ops.MODULO), _operator(ops.MODULO, True)
    __and__, __rand__ = _operator(ops.AND), _operator(ops.AND, True)
    __or__, __ror__ = _operator(ops.OR), _operator(ops.OR, True)
    __xor__, __rxor__ = _operator(ops.XOR), _operator(ops.XOR, True)
    __lshift__, __rlshift__ = _operator(ops.SHIFT_LEFT), _operator(ops.SHIFT_LEFT, True)
    __rshift__, __rrshift__ = _operator(ops.SHIFT_RIGHT), _operator(ops.SHIFT_RIGHT, True)
    __lt__, __le__ = _operator(ops.LESS), _operator(ops.AT_MOST)
    __gt__, __ge__ = _operator(ops.GREATER), _operator(ops.AT_LEAST)
    __eq__, __ne__ = _operator(ops.EQUAL), _operator(ops.UNEQUAL)  # type: ignore[assignment]

    def __matmul__(self, other: Any) -> "Secret":
        if isinstance(other, Shaped) and not isinstance(other, Secret):
            return NotImplemented
        other = other if isinstance(other, Secret) else plain(other, _PUBLIC)
        return sums.matrix_product(self, other, self.type.bits)

    def __rmatmul__(self, other: Any) -> "Secret":
        return sums.matrix_product(plain(other, _PUBLIC), self, self.type.bits)

    def __neg__(self) -> "Secret":
        return self._run(ops.NEGATE, self.type, self)

    def __pos__(self) -> "Secret":
        return self

    def __abs__(self) -> "Secret":
        return self._run(ops.ABSOLUTE, self.type, self)

    def __invert__(self) -> "Secret":
        return self._run(ops.INVERT, self.type, self)

    def __pow__(self, exponent: int) -> "Secret":
        if not isinstance(exponent, int | np.integer) or exponent < 1:
            raise InputError("An exponent must be a public whole number, and at least 1.")
        if exponent == 1:
            return self
        root = self ** (int(exponent) // 2)
        return root * root * self if exponent % 2 else root * root

    def astype(self, type: Type) -> "Secret":
        """The same numbers in another type: rounded down, then wrapped. It costs nothing."""
        if checked(type) == self.type:
            return self
        shift = type.fraction - self.type.fraction
        result = self._shifted(shift, type)
        result._check("astype", lambda x, _: x << shift if shift >= 0 else x >> -shift, [self])
        return result

    def view(self, type: Type) -> "Secret":
        """The same bits as another type of the same width."""
        if checked(type).bits != self.type.bits:
            raise InputError(f"{self.type} and {type} differ in width. Use .astype instead.")
        return Secret(self._context, self._data, type, fingerprint(self._origin, type))

    def to_shares(self, modulus: int | None = None) -> "Shares":
        """Additive shares, by default modulo the least power of 2^64 that holds the type."""
        from mpc.values.shares import Shares

        return Shares._of_secret(self, modulus)

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> "Secret":
        """The exact sum, in a type that is wide enough, and for integers at least 32 bits."""
        total: Secret = self._reduce(sums.total, axis, keepdims)
        return total

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> "Secret":
        """Rounded down: in this type if it is fixed point, and else with 16 fraction bits."""
        mean: Secret = self._reduce(sums.mean, axis, keepdims)
        return mean

    def cumsum(self, axis: int | None = None) -> "Secret":
        x = self.ravel() if axis is None else self
        [along] = x._axes(axis)
        order = [along if i == 0 else 0 if i == along else i for i in range(x.ndim)]
        wide = x.astype(sums.total_type(x.type, x.shape[along]))
        return sums.running_totals(wide.transpose(*order)).transpose(*order)

    def any(self, axis: Axis = None, *, keepdims: bool = False) -> "Secret":
        found: Secret = self._truth()._reduce(lambda x: sums.fold(x, operator.or_), axis, keepdims)
        return found

    def all(self, axis: Axis = None, *, keepdims: bool = False) -> "Secret":
        return ~(~self._truth()).any(axis, keepdims=keepdims)

    def _truth(self) -> "Secret":
        return self if self.type == Bit else self._run(ops.NONZERO, self.type, self)

    def _operand(self) -> Operand:
        return Operand(self._data, self.type.bits, self._origin)

    def _with(self, data: Array, origin: int) -> Self:
        return type(self)(self._context, data, self.type, origin)

    def _common(self, others: Sequence[object]) -> Type:
        common = self.type
        for other in others:
            if isinstance(other, Secret):
                self._context.admit(other._context)
                common = promote(common, other.type)
        return common

    def _alike(self, others: Sequence[object]) -> list[Any]:
        common = self._common(others)
        return [
            each.astype(common)
            if isinstance(each, Secret)
            else constant(self._context, each, common)
            for each in others
        ]

    def _choose(self, condition: "Secret", otherwise: object) -> Any:
        return condition._select(self, otherwise)

    def _select(self, *options: object) -> "Secret":
        """`mpc.where` with this condition, for options that are secret or public."""
        secrets = [each for each in options if isinstance(each, Secret)]
        common = secrets[0]._common(options) if secrets else _fitting(options)
        return self._run(ops.SELECT, common, self._truth(), *(_as(o, common) for o in options))

    def _other_of(self, first: "Secret", second: "Secret") -> Any:
        bits = UInt(self.type.bits)
        return (self.view(bits) ^ first.view(bits) ^ second.view(bits)).view(self.type)

    def _below(self, upper: "Secret") -> "Secret":
        """A number with the bits of `upper` on top of this one's."""
        bits = self.type.bits + upper.type.bits
        data = np.concatenate([self._data, upper._data], -1)
        type_ = Int(bits) if upper.type.signed else UInt(bits)
        return Secret(self._context, data, type_, fingerprint(self._origin, upper._origin))

    def _shifted(self, shift: int, type_: Type) -> "Secret":
        """The bits moved up by `shift`, or down, and cut or extended to fit `type_`."""
        shift = max(-self.type.bits, min(shift, type_.bits))
        kept = self._data[..., max(0, -shift) : max(0, type_.bits - shift)]
        if kept.shape[-1] == type_.bits:
            data = kept
        else:
            data = np.zeros((*self.shape, type_.bits), kept.dtype)
            end = max(0, shift) + kept.shape[-1]
            data[..., max(0, shift) : end] = kept
            if self.type.signed:
                data[..., end:] = self._data[..., -1:]
        return Secret(self._context, data, type_, fingerprint(self._origin, shift, type_))

    def _shift(self, operation: Operation, amount: object) -> "Secret":
        if isinstance(amount, Secret) and not isinstance(amount.type, Fixed):
            if amount.type.signed:  # so that any negative amount is out of range
                amount = amount.astype(Int(max(amount.type.bits, self.type.bits.bit_length() + 1)))
            return self._run(operation, self.type, self, amount)
        if isinstance(amount, Secret) or (amounts := plain(amount, _PUBLIC)).dtype.kind == "f":
            raise InputError("A shift must be by a whole number of bits.")
        if (amounts < 0).any():
            raise InputError("A shift cannot be negative. Use the opposite shift.")
        amounts = np.asarray(np.minimum(amounts, self.type.bits)).astype(np.int64)
        if amounts.ndim:
            bits = self.type.bits.bit_length()
            return self._run(operation, self.type, self, Operand.public(amounts, bits))
        result = self._shifted(int(amounts) * (1 if operation is ops.SHIFT_LEFT else -1), self.type)
        result._check(operation.name, operation.exact, [self, Operand.public(amounts, 64)])
        return result

    def _binary(self, operation: Operation, other: object, reflected: bool) -> "Secret":
        if operation.gives_bit and not isinstance(other, Secret):
            return self._compare(operation, plain(other, _PUBLIC))
        common = self._common([other])
        if operation is ops.DIVIDE and not isinstance(common, Fixed):
            raise InputError(
                f"`/` needs fixed point, and this is {common}. Use // to round down, or convert "
                "first, as in x.astype(mpc.Fixed(48, 16))."
            )
        x, y = (self.astype(common), _as(other, common))[:: -1 if reflected else 1]
        if operation in ops.DIVISIONS and isinstance(y, Operand) and not y.data.all():
            raise InputError(f"A public divisor is zero as {common}.")
        factor = (x if reflected else y) if operation is ops.MULTIPLY else None
        if isinstance(factor, Operand) and not factor.data.any() and plain(other, _PUBLIC).any():
            raise InputError(
                f"A public factor rounds to zero as {common}. Divide by its inverse, or use more "
                "fraction bits."
            )
        return self._run(operation, common, x, y)

    def _compare(self, operation: Operation, other: Array) -> "Secret":
        """A comparison is exact even with public numbers that the type does not hold."""
        t = self.type
        try:
            public = _public(other, t)
        except InputError:
            values = [exactly(each) * (1 << t.fraction) for each in other.flat]
        else:
            return self._run(operation, t, self, public)
        # On a doubled scale, an odd number stands for anything between two of the type's.
        doubled = [
            2 * round(v) if isinstance(t, Fixed) else math.floor(v) + math.ceil(v) for v in values
        ]
        raw = np.array([max(2 * t.lowest - 1, min(v, 2 * t.highest + 1)) for v in doubled], object)
        wide = Type(t.bits + 2, True)
        public = Operand.public(raw.reshape(other.shape), wide.bits)
        return self._run(operation, wide, self._shifted(1, wide), public)

    def _run(self, operation: Operation, type_: Type, *operands: "Secret | Operand") -> "Secret":
        if operation in ops.BITWISE and isinstance(type_, Fixed):
            raise InputError(
                f"`{operation.name}` works on integers. For the bits of {type_}, use "
                f".view(mpc.Int({type_.bits}))."
            )
        for each in operands:
            if isinstance(each, Secret):
                self._context.admit(each._context)
        inputs = [each._operand() if isinstance(each, Secret) else each for each in operands]
        [out] = self._context.apply(operation.name, operation, inputs, type_)
        result = Secret(self._context, out.data, Bit if operation.gives_bit else type_, out.origin)
        result._check(operation.name, operation.exact, operands)
        return result

    def _check(
        self, name: str, exact: Callable[..., Any] | None, operands: "Sequence[Secret | Operand]"
    ) -> None:
        """In a simulation that looks for overflow, compare this result with the exact one."""
        if not (exact and self._context.checks_overflow) or self._context.engine.is_garbler:
            return
        got, *given = (
            (
                each.data
                if isinstance(each, Operand)
                else from_bits(colours(each._data), each.type.signed)
            )[None].astype(object)
            for each in (self, *operands)
        )
        if (exact(*given, self.type) != got).any():
            raise InputError(
                f"{author_line()}: the result of `{name}` overflows {self.type}. Use a wider type."
            )


def constant(context: Context, value: object, type_: Type) -> Secret:
    """Public numbers as a secret array."""
    [out] = context.apply("constant", ops.COPY, [_public(value, type_)])
    return Secret(context, out.data, type_, out.origin)


def _as(value: object, type_: Type) -> "Secret | Operand":
    return value.astype(type_) if isinstance(value, Secret) else _public(value, type_)


def _public(value: object, type_: Type) -> Operand:
    return Operand.public(type_.encode(value, _PUBLIC), type_.bits)


def _fitting(values: Sequence[object]) -> Type:
    """A type for public numbers that meet no secret one."""
    arrays = [plain(value, _PUBLIC) for value in values]
    if all(np.asarray(value).dtype == bool for value in values):
        return Bit
    if any(array.dtype.kind == "f" for array in arrays):
        return Fixed(64, 32)
    ends = [int(end) for array in arrays if array.size for end in (array.min(), array.max())]
    return Int(max([31, *(end.bit_length() for end in ends)]) + 1)
