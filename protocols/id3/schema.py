"""The public description of a table, on which both parties agree before they train."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from mpc import InputError
from mpc.files import FilePath
from protocols.tables.text import fold, number_text, quoted, tidy

MISSING = "?"
MAX_ATTRIBUTES = 1_000
MAX_VALUES = 1_000
MAX_TOTAL_VALUES = 100_000
MAX_CLASSES = 256
MAX_TEXT_LENGTH = 1_000


def bin_names(cuts: Sequence[float]) -> tuple[str, ...]:
    """The branches of a numeric attribute. Tree files hold these names, so they never change."""
    if not cuts:
        return ()
    texts = [number_text(cut) for cut in cuts]
    between = (f"over {low} up to {high}" for low, high in pairwise(texts))
    return (f"up to {texts[0]}", *between, f"over {texts[-1]}")


@dataclass(frozen=True)
class Attribute:
    """A column that a tree may split on. `values` names its branches, in order.

    With `cuts`, the first branches are the bins between them, and a number equal to a cut falls
    below it. `other` names the branch for every text that is not listed.
    """

    name: str
    values: tuple[str, ...]
    cuts: tuple[float, ...] = ()
    other: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(self.values))
        object.__setattr__(self, "cuts", tuple(float(cut) + 0.0 for cut in self.cuts))
        _check_texts([self.name], "column names", 1)
        name = quoted(self.name)
        if not all(map(math.isfinite, self.cuts)) or any(a >= b for a, b in pairwise(self.cuts)):
            raise InputError(f"The cuts of {name} must be finite numbers in rising order.")
        _check_texts(self.values, f"values of {name}", MAX_VALUES)
        if self.values[: self.bins] != bin_names(self.cuts):
            raise InputError(
                f"The values of {name} must begin with its bins: use Attribute.binned."
            )
        if self.other is not None and self.other not in self.words:
            raise InputError(f"`other` must be one of the values of {name}.")

    @classmethod
    def binned(
        cls, name: str, cuts: Sequence[float], words: Iterable[str] = (), other: str | None = None
    ) -> "Attribute":
        """A numeric attribute. `words` are the texts, such as "?", allowed beside numbers."""
        return cls(name, (*bin_names(cuts), *words), tuple(cuts), other)

    @property
    def bins(self) -> int:
        """How many of the branches are bins."""
        return len(self.cuts) + 1 if self.cuts else 0

    @property
    def words(self) -> tuple[str, ...]:
        """The branches that are not bins."""
        return self.values[self.bins :]


@dataclass(frozen=True)
class Schema:
    """The class column and the attributes. In both lists, the earlier entry wins a tie.

    `missing` lists the texts that mean a missing value, besides an empty cell and "?".
    """

    target: str
    classes: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in ("classes", "attributes", "missing"):
            object.__setattr__(self, field, tuple(getattr(self, field)))
        _check_texts([self.target], "column names", 1)
        _check_texts(self.classes, "classes", MAX_CLASSES)
        names = [attribute.name for attribute in self.attributes]
        _check_texts(names, "attributes", MAX_ATTRIBUTES)
        if tidy(self.target) in map(tidy, names):
            raise InputError(f"{quoted(self.target)} is the target, so it cannot be an attribute.")
        if sum(len(attribute.values) for attribute in self.attributes) > MAX_TOTAL_VALUES:
            raise InputError(f"The attributes may have {MAX_TOTAL_VALUES:,} values in all.")
        if MISSING in self.classes:
            raise InputError(f'"{MISSING}" means a missing value, so it cannot be a class.')
        if self.missing:
            _check_texts(self.missing, "texts in `missing`", MAX_VALUES)
            absent = {fold(text) for text in self.missing} - {MISSING}
            for text in (*self.classes, *(w for a in self.attributes for w in a.words)):
                if fold(text) in absent:
                    raise InputError(
                        f"{quoted(text)} is in `missing`, so it cannot be a value or a class too. "
                        f'Among values, write "{MISSING}" in its place.'
                    )

    @classmethod
    def load(cls, path: FilePath) -> "Schema":
        """Read a schema file."""
        from protocols.id3.schema_file import read_schema

        return read_schema(path)

    def save(self, path: FilePath) -> None:
        """Write a schema file, whole or not at all."""
        from protocols.id3.schema_file import write_schema

        write_schema(self, path)


def _check_texts(texts: Sequence[str], what: str, most: int) -> None:
    if not texts:
        raise InputError(f"There are no {what}, and at least one is needed.")
    if len(texts) > most:
        raise InputError(f"There are {len(texts):,} {what}, and the limit is {most:,}.")
    for text in texts:
        if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
            raise InputError(f"The {what} must be Unicode text.")
        if not tidy(text):
            raise InputError(f"One of the {what} is empty.")
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{quoted(text)}, one of the {what}, is longer than {MAX_TEXT_LENGTH:,} characters."
            )
    text, times = Counter(map(tidy, texts)).most_common(1)[0]
    if times > 1:
        raise InputError(f"{quoted(text)} is listed twice among the {what}.")
