"""When a product of shares rounds, so that its fraction does not crowd out its whole part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpc.primitives.rings import Ring
from mpc.values.arrays import Secret, Shares
from mpc.values.interval import Interval
from mpc.values.scale import Scale
from mpc.values.shares.conversions import bounds_of, ring_for
from mpc.values.shares.rounding import round_to
from mpc.values.types import Type


@dataclass(frozen=True)
class Factor:
    """What is public about one side of a product."""

    scale: Scale
    bounds: Interval

    @classmethod
    def of_type(cls, type_: Type) -> "Factor":
        return cls(Scale.of_input(1 << type_.fraction), bounds_of(type_))

    @classmethod
    def of(cls, x: "Shares | Secret | Factor") -> "Factor":
        if isinstance(x, Shares):
            return cls(x._scale, x._bounds)
        return cls.of_type(x.type) if isinstance(x, Secret) else x

    @property
    def is_sign(self) -> bool:
        return self.scale.total == 1 and Interval(-1, 1) | self.bounds == Interval(-1, 1)


def product_of(x: Any, y: Any, terms: int = 1) -> Factor:
    """What is public about a sum of exact products."""
    a, b = Factor.of(x), Factor.of(y)
    return Factor(a.scale * b.scale, a.bounds * b.bounds * Interval(terms, terms))


def is_crowded(ring: Ring, x: Any, y: Any, terms: int = 1) -> bool:
    """Whether a sum of products might wrap, and spends too many of the ring's bits on fractions."""
    product, has_sign = product_of(x, y, terms), Factor.of(x).is_sign or Factor.of(y).is_sign
    fits = product.bounds == product.bounds.within(ring)
    return not (fits or has_sign) and product.scale.is_too_fine(ring)


def ring_for_product(ring: Ring, x: Any, y: Any, terms: int) -> Ring:
    """A wider ring for crowded products."""
    return ring_for(product_of(x, y, terms).bounds) if is_crowded(ring, x, y, terms) else ring


def brought_back(product: Shares, ring: Ring) -> Shares:
    """A product from a wider ring, in `ring`."""
    return round_to(product, min(product.scale, product._scale.for_result(ring)), ring)


def multiply_without_wrapping(
    multiply: Callable[[Any, Any], Shares], x: Any, y: Any, terms: int = 1
) -> Shares:
    """The product of shares with shares, a secret array or a `Factor`. If it would be crowded,
    shares are first rounded. If it still would, it is taken in a wider ring and rounded itself."""
    ring = (x if isinstance(x, Shares) else y)._ring
    if not is_crowded(ring, x, y, terms):
        return multiply(x, y)

    def each_once(change: Callable[[Shares], Shares]) -> tuple[Any, Any]:
        first = change(x) if isinstance(x, Shares) else x
        return first, first if y is x else change(y) if isinstance(y, Shares) else y

    def coarser(each: Shares) -> Shares:
        scale = each._scale.for_factor(ring)
        return round_to(each, scale) if scale < each.scale else each

    x, y = each_once(coarser)
    if (wide := ring_for_product(ring, x, y, terms)) is ring:
        return multiply(x, y)
    return brought_back(multiply(*each_once(lambda each: round_to(each, each.scale, wide))), ring)
