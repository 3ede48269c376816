"""Public bounds on shared integers, followed through arithmetic."""

from dataclasses import dataclass

from mpc.primitives.blocks import Array
from mpc.primitives.rings import Ring


@dataclass(frozen=True)
class Span:
    """From `low` to `high`, both included."""

    low: int
    high: int

    @classmethod
    def of_bits(cls, bits: int) -> "Span":
        return cls(-(1 << bits - 1), (1 << bits - 1) - 1)

    @classmethod
    def of_values(cls, values: Array) -> "Span":
        return cls(int(values.min()), int(values.max())) if values.size else cls(0, 0)

    @property
    def bits(self) -> int:
        """The width in two's complement."""
        return max((~end if end < 0 else end).bit_length() for end in (self.low, self.high)) + 1

    def holds(self, values: Array) -> Array:
        return (self.low <= values) & (values <= self.high)

    def holds_all(self, values: Array) -> bool:
        return (self | Span.of_values(values)) == self

    def within(self, ring: Ring) -> "Span":
        """Itself, or the whole ring if values can wrap around."""
        fits = ring.lowest <= self.low and self.high <= ring.highest
        return self if fits else Span(ring.lowest, ring.highest)

    def __add__(self, other: "Span") -> "Span":
        return Span(self.low + other.low, self.high + other.high)

    def __neg__(self) -> "Span":
        return Span(-self.high, -self.low)

    def __mul__(self, other: "Span") -> "Span":
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(min(corners), max(corners))

    def __or__(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), min(self.high, other.high))
