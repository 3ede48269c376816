"""Which holder looks its keys up, and in whose file. That follows from the public sizes."""

from typing import NamedTuple

from protocols.linkage.methods import HOLDERS

_SWAP_RATIO = 1.25


class Roles(NamedTuple):
    """The `seeker` has so many `sought` rows, and looks them up in the `owner`'s."""

    seeker: str
    owner: str
    sought: int
    owned: int
    is_many: bool
    """Whether several of the seeker's rows may link to one of the owner's."""

    @classmethod
    def of(cls, sizes: tuple[int, int], many: str | None = None) -> "Roles":
        """A seeker's row costs some 30 times what an owner's does, so a smaller file seeks. But a
        seeker's row gets one link at most, so the holder of the `many` rows must."""
        seeker = many or ("bob" if sizes[0] > _SWAP_RATIO * sizes[1] else "alice")
        first = HOLDERS.index(seeker)
        return cls(seeker, HOLDERS[1 - first], sizes[first], sizes[1 - first], many is not None)

    @property
    def crowd(self) -> int:
        """The number of people from whom a match must be told apart."""
        return self.owned if self.is_many else max(self.sought, self.owned)

    @property
    def crowd_bits(self) -> int:
        return (self.crowd - 1).bit_length()
