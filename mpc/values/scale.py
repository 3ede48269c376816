"""The scale of shares, and how much of it is worth keeping."""

from dataclasses import dataclass, replace

from mpc.primitives.rings import Ring

FINE = 1 << 16
"""From this many steps to the unit on, a number is taken as fixed point and may be rounded."""

_SMALL = 1 << 8
"""A value that was divided by more than this keeps its significant bits in rounding."""


def quarter(ring: Ring) -> int:
    """The scale that takes a quarter of the ring's bits."""
    return 1 << ring.bits // 4


def half(ring: Ring) -> int:
    """The scale that leaves as many bits before the point as after it."""
    return 1 << ring.bits // 2


@dataclass(frozen=True)
class Scale:
    """A shared integer stands for itself divided by `total`."""

    total: int = 1
    resolution: int = 1
    """The part of `total` by which the integer has grown. Dividing by a public number changes
    only `total`, and brings the integer no nearer to wrapping."""
    precision: int = 1
    """The finest scale that any input was rounded to. No automatic rounding goes below it."""

    @classmethod
    def of_input(cls, scale: int) -> "Scale":
        return cls(scale, scale, scale)

    @property
    def is_fixed_point(self) -> bool:
        """Whether the values were rounded finely, as opposed to being exact fractions."""
        return self.precision >= FINE or self.total % FINE == 0

    def divided(self, divisor: int) -> "Scale":
        """The scale of the same integer, when it stands for a `divisor`th of its value."""
        return replace(self, total=self.total * divisor)

    def moved_to(self, total: int) -> "Scale":
        """The scale of the same value, as another integer."""
        return replace(self, total=total, resolution=max(1, self.resolution * total // self.total))

    def for_factor(self, ring: Ring) -> int:
        """The total that a factor is rounded to."""
        shrunk = self.total // self.resolution
        kept = shrunk.bit_length() - 1 if shrunk > _SMALL else 0
        return max(quarter(ring), self.precision) << kept

    def for_result(self, ring: Ring) -> int:
        """The total that a product or the terms of a sum are rounded to."""
        return max(half(ring), self.precision)

    def is_too_fine(self, ring: Ring) -> bool:
        """Whether a value has more fraction bits than a product of two inputs, or leaves
        under a quarter of the ring's bits before the point."""
        product = min(self.precision**2, ring.highest // quarter(ring))
        return self.total > max(self.for_result(ring), product)

    def __mul__(self, other: "Scale") -> "Scale":
        total = self.total * other.total
        resolution = min(total, self.resolution * other.resolution)
        return replace(self | other, total=total, resolution=resolution)

    def __or__(self, other: "Scale") -> "Scale":
        """For a sum or a choice of values with the same total."""
        return Scale(
            self.total,
            max(self.resolution, other.resolution),
            max(self.precision, other.precision),
        )
