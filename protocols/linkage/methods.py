"""The methods of linkage, each with its own options. Every party holds the same.

No text here comes from data, and `LiteralString` says so: the handshake then names the option that
differs, with both values.
"""

import dataclasses
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import LiteralString

from mpc import InputError
from protocols.linkage.kinds import (
    BLOCK_KINDS,
    CHARACTERS,
    COMPARED_AS,
    KINDS,
    is_exact,
    is_numeric,
)

HOLDERS = ("alice", "bob")
DISTANCES = ("levenshtein", "osa", "damerau")
LISTS = ("all", "close", "nearest")

MAX_FIELDS = 16
MAX_PASSES = 8
MAX_RECORDS = 16_000_000

_RANGES = {"k": (2, 1024), "n": (1, 100), "length": (1, 64), "pool": (4, 8192), "sigma": (1, 8192)}
_FARTHEST = 2**15
"""No two vectors are as far apart."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """What every method has: its name, and the kind of each field."""

    method: LiteralString = field(init=False)
    fields: tuple[LiteralString, ...]
    """The kind that each is compared as. They may be given as any of `COMPARED_AS`."""
    kinds: tuple[LiteralString, ...] = field(init=False)
    """As they were given, so that holders who would read a field differently are told."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise InputError(f"Give 1 to {MAX_FIELDS} fields.")
        for kind in self.fields:
            check_choice("A field's kind", kind, COMPARED_AS)
        if self.fields == ("category",):
            raise InputError("A category alone tells no people apart. Compare other fields too.")
        object.__setattr__(self, "kinds", self.fields)
        object.__setattr__(self, "fields", tuple(COMPARED_AS[kind] for kind in self.fields))

    @classmethod
    def options(cls) -> list[str]:
        return [each.name for each in dataclasses.fields(cls) if each.init]


@dataclass(frozen=True, kw_only=True)
class ByField(Method):
    """A method that weighs each field by itself."""

    must_agree: tuple[LiteralString, ...] = ()
    """The fields that forbid a link where they clearly differ, by their numbers from "1" on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for number in self.must_agree:
            check_choice("`must_agree=`", number, [str(f + 1) for f in range(len(self.fields))])

    @property
    def agreeing(self) -> list[int]:
        """The positions in `fields` of those that must agree."""
        return [int(number) - 1 for number in self.must_agree]


@dataclass(frozen=True, kw_only=True)
class Keys(ByField):
    """Compare the records that share a match key."""

    method: LiteralString = field(default="keys", init=False)
    many: LiteralString | None = None
    """The holder of whose records several may link to one of the other's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("`many=`", self.many or "bob", HOLDERS)


@dataclass(frozen=True, kw_only=True)
class Embedding(Method):
    """A method that turns each value into its edit distances to k sets of reference strings."""

    blocks: tuple[tuple[LiteralString, ...], ...] = ()
    """The kinds of the parts of each pass."""
    threshold: float | None = None
    many: LiteralString | None = None
    """The holder of whose records several may link to one of the other's."""
    k: int | None = None
    length: int | None = None
    """Of a reference string."""
    alphabet: LiteralString | None = None
    distance: LiteralString = "osa"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.blocks) > MAX_PASSES:
            raise InputError(f"Give at most {MAX_PASSES} blocks.")
        for kind in (kind for parts in self.blocks for kind in parts):
            check_choice("A block's kind", kind, BLOCK_KINDS)
        check_choice("`distance=`", self.distance, DISTANCES)
        check_choice("`many=`", self.many or "bob", HOLDERS)
        if self.threshold is not None and not 0 <= self.threshold < math.inf:
            raise InputError("`threshold=` must be a number, and at least 0.")
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name, None)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                raise InputError(f"`{name}=` must be a whole number from {least} to {most:,}.")
        if self.alphabet is not None and not (
            set(self.alphabet) <= set(CHARACTERS)
            and 2 <= len(set(self.alphabet)) == len(self.alphabet)
        ):
            raise InputError(
                "`alphabet=` takes two or more of a to z and 0 to 9, each once. Every script is "
                "mapped into these."
            )

    def letters(self, kind: str) -> str:
        """The alphabet of a kind's reference strings."""
        return self.alphabet if self.alphabet and not is_numeric(kind) else KINDS[kind].alphabet


@dataclass(frozen=True, kw_only=True)
class Scored(Embedding, ByField):
    """Compare unit vectors by their cosines. `threshold` is the least score of a link."""

    method: LiteralString = field(default="scored", init=False)
    n: int = 1
    """The strings in each reference set."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise InputError("With `method='scored'`, `threshold=` is above 0 and at most 1.")
        if self.k is not None and self.k < 32:
            raise InputError("With `method='scored'`, `k=` must be at least 32.")


@dataclass(frozen=True, kw_only=True)
class ByDistance(Embedding):
    """The paper's methods. `threshold` is the greatest Euclidean distance of a link."""

    length: int
    pairs: LiteralString | None = None
    """What the matcher lists."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("`pairs=`", self.listing, LISTS)
        if self.pairs == "close" and self.threshold is None:
            raise InputError("`pairs='close'` needs the greatest distance, as `threshold=`.")
        if any(map(is_exact, self.fields)):
            raise InputError(
                f"`method={self.method!r}` measures edit distances, which the kind exact does not "
                "have. Use the kind digits or text, or leave `method=` out."
            )

    @property
    def sets(self) -> int:
        """The coordinates of a field."""
        raise NotImplementedError

    @property
    def listing(self) -> str:
        return self.pairs or ("nearest" if self.threshold is None else "close")

    @property
    def squared_threshold(self) -> int:
        """Squared distances are whole numbers. Without a threshold, all are within this."""
        threshold = _FARTHEST if self.threshold is None else min(self.threshold, _FARTHEST)
        return int(threshold**2 + 1e-9)


@dataclass(frozen=True, kw_only=True)
class Paper(ByDistance):
    """The variant of Bachteler, Reiher and Schnell: k sets of n random strings."""

    method: LiteralString = field(default="paper", init=False)
    k: int = 100
    n: int = 1
    length: int = 15

    @property
    def sets(self) -> int:
        return self.k


@dataclass(frozen=True, kw_only=True)
class SparseMap(ByDistance):
    """The original protocol: sets of 2, 4, 8 and more strings, drawn from a `pool`."""

    method: LiteralString = field(default="sparsemap", init=False)
    length: int = 20
    pool: int | None = None
    sigma: int = 8
    """With `approximate`, the members of a set whose edit distance is computed."""
    approximate: bool = True
    resample: bool = True
    """Whether only the best k sets are kept."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.resample and self.k:
            raise InputError("`resample=False` keeps every set. Choose `pool=` instead of `k=`.")
        if self.sets > self.set_sizes**2:
            raise InputError(
                f"A pool of {self.pool_size:,} strings gives {self.set_sizes**2} sets, which is "
                f"less than k = {self.sets}. Lower `k=`, or raise `pool=`."
            )

    @property
    def sets(self) -> int:
        return (self.k or 64) if self.resample else self.set_sizes**2

    @property
    def pool_size(self) -> int:
        """SparseMap's N: by default the least power of two that leaves resampling a choice."""
        return self.pool or min(2 << math.isqrt(self.k or 64), _RANGES["pool"][1])

    @property
    def set_sizes(self) -> int:
        """⌊log₂N⌋. There are as many sets of each size."""
        return self.pool_size.bit_length() - 1


METHODS: dict[str, type[Method]] = {each.method: each for each in (Keys, Scored, Paper, SparseMap)}


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}, and not {value!r:.60}.")
