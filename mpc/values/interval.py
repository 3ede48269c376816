"""Public bounds on shared integers, followed through arithmetic."""

from dataclasses import dataclass

from mpc.primitives.rings import Ring
from mpc.typing import Array


@dataclass(frozen=True)
class Interval:
    """From `low` to `high`, both included."""

    low: int
    high: int

    @classmethod
    def of_bits(cls, bits: int) -> "Interval":
        return cls(-(1 << bits - 1), (1 << bits - 1) - 1)

    @classmethod
    def of_values(cls, values: Array) -> "Interval":
        return cls(int(values.min()), int(values.max())) if values.size else cls(0, 0)

    @property
    def bits(self) -> int:
        """The width in two's complement."""
        return max((~end if end < 0 else end).bit_length() for end in (self.low, self.high)) + 1

    def holds(self, values: Array) -> Array:
        return (self.low <= values) & (values <= self.high)

    def holds_all(self, values: Array) -> bool:
        return (self | Interval.of_values(values)) == self

    def within(self, ring: Ring) -> "Interval":
        """Itself, or the whole ring if values can wrap around."""
        fits = ring.lowest <= self.low and self.high <= ring.highest
        return self if fits else Interval(ring.lowest, ring.highest)

    def shifted(self, up: int) -> "Interval":
        """Times 2^`up`, rounded down."""
        low, high = (end << up if up >= 0 else end >> -up for end in (self.low, self.high))
        return Interval(low, high)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __mul__(self, other: "Interval") -> "Interval":
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Interval(min(corners), max(corners))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))
