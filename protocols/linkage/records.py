"""A holder's private input, and the links that it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpc import InputError
from protocols.linkage.settings import Settings

Array = NDArray[Any]


@dataclass(frozen=True, repr=False)
class Values:
    """Row i has the canonical text `texts[codes[i]]`, which is empty if the value is missing."""

    texts: list[str]
    codes: Array

    @classmethod
    def of(cls, texts: Sequence[str], codes: Array | None = None) -> "Values":
        """The same values with no text twice, so that each is embedded once."""
        numbers: dict[str, int] = {}
        merged = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
        return cls(list(numbers), merged if codes is None else merged[codes])

    @property
    def is_present(self) -> Array:
        present: Array = np.array([bool(text) for text in self.texts], bool)[self.codes]
        return present

    def take(self, rows: Array) -> "Values":
        return Values(self.texts, self.codes[rows])


@dataclass(frozen=True, repr=False)
class Records:
    """One holder's rows. No part of them leaves the holder."""

    ids: list[str]
    kinds: tuple[str, ...]
    fields: tuple[Values, ...]
    block_kinds: tuple[tuple[str, ...], ...] = ()
    blocks: tuple[Values, ...] = ()
    notes: tuple[str, ...] = ()
    """What the holder should know about its file."""
    announce: Callable[[Any], None] | None = None
    """Is given the `Plan` of a run without a matcher, before the comparison starts."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<records with the fields {', '.join(self.kinds)}>"

    def settings(self, **options: Any) -> Settings:
        """The settings for these fields and blocks."""
        return Settings(self.kinds, self.block_kinds, **options)


def checked(records: object, settings: Settings) -> Records:
    if not isinstance(records, Records):
        raise InputError("A holder's input must come from load_records.")
    if (records.kinds, records.block_kinds) != (settings.fields, settings.blocks):
        raise InputError(
            "These records have other fields or blocks than the settings. Use records.settings()."
        )
    return records


@dataclass(frozen=True, repr=False)
class Links:
    """A holder's linked `rows`, each with a score and a token that the other holder has too."""

    rows: Array
    tokens: list[str]
    scores: Array
    order: Array
    """The row behind each of this holder's pseudonyms."""

    @classmethod
    def of(cls, pseudonyms: Array, tokens: Array, scores: Array, order: Array) -> "Links":
        by_row = np.argsort(order[pseudonyms])
        # The letter keeps a spreadsheet from reading a token such as 12e4 as a number.
        texts = [f"L{token.tobytes().hex()}" for token in tokens[by_row]]
        return cls(order[pseudonyms][by_row], texts, scores[by_row], order)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} linked rows>"


def joined(alice: Links, bob: Links) -> tuple[Array, Array, Array]:
    """The rows and score of each linked pair, for someone who plays both holders."""
    many, one = (bob, alice) if len(bob) > len(alice) else (alice, bob)
    row_of = dict(zip(one.tokens, one.rows.tolist(), strict=True))
    partners = np.array([row_of[token] for token in many.tokens], np.int64)
    if many is bob:
        return partners, bob.rows, bob.scores
    return alice.rows, partners, alice.scores
