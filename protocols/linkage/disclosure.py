"""Warnings about options that show the other holder more than which records are linked.

They follow from the settings, from generated people and from a holder's own file, so each holder
can have them before it connects.
"""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.embedding import coordinates
from protocols.linkage.records import Records, generated
from protocols.linkage.settings import Settings

_TINY_SHARE = 0.01
"""Of a file's records, how many may be expected to pass the threshold with a stranger."""
_LEAST_FILE = 100
"""The other file's size is not known yet. It is taken to be one's own, and at least this."""
_FEW_VALUES = 5
_COARSE_BLOCKS = (("year",), ("initial",))
"""Their values can be unique in a small file, but never stand for one person."""
_SAMPLE, _STEPS = 1000, 1000


class DisclosureWarning(UserWarning):
    """The chosen options tell the other holder more than which records are linked."""


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, DisclosureWarning, stacklevel=2)


def of_single_field(records: Records) -> Iterator[str]:
    """A holder knows the embedding, so it can try a list of values against a score."""
    if _varied_fields(records) < 2 and set(records.kinds) != {"exact"}:
        yield (
            "Only a single field tells these records apart, so one score can identify the other "
            "holder's value, even in a false link: a holder can try every name or date on a list. "
            "Compare more fields, or learn no score with --no-matcher --count-only."
        )


def _varied_fields(records: Records) -> int:
    """A field that is empty, or has few values as sex does, hardly lengthens the list to try."""
    few = min(_FEW_VALUES, len(records) // 20)
    return sum(len(np.unique(each.codes[each.is_present])) > few for each in records.fields)


def of_threshold(
    records: Records, settings: Settings, passing: Callable[[Settings], float]
) -> Iterator[str]:
    """`passing` gives the share of pairs of generated strangers that pass the threshold."""
    share = passing(settings)
    if share * max(_LEAST_FILE, len(records)) <= _TINY_SHARE:
        return
    if settings.threshold is None:
        cause = "Without --threshold, every pair of strangers can be linked"
    else:
        part = f"{share:.0%} of" if share >= 0.1 else f"1 in {float(f'{1 / share:.2g}'):,.0f}"
        cause = f"About {part} pairs of generated strangers pass --threshold {settings.threshold:g}"
    yield (
        f"{cause}. A holder then learns scores against people whom only the other has, and one "
        "score can identify such a person's values. Choose a "
        f"{'higher' if settings.method == 'scored' else 'lower'} --threshold, or compare "
        "more fields."
    )


@functools.lru_cache
def share_within_distance(settings: Settings) -> float:
    """Of pairs of generated strangers, the share within the threshold of `paper` or `sparsemap`.

    A squared distance is the sum of the fields', which are taken to be independent. So its
    distribution is the convolution of theirs, and shares far below 1 in the sample can be told.
    """
    if settings.threshold is None:
        return 1.0
    steps = min(_STEPS, settings.squared_threshold)
    fields = {}
    for kind in set(settings.fields):
        squares = _squared_distances(kind, settings)
        within = squares[squares <= settings.squared_threshold]
        found = np.rint(within * steps / max(settings.squared_threshold, 1)).astype(int)
        fields[kind] = np.bincount(found, minlength=steps + 1) / len(squares)
        fields[kind] *= 1 - generated.PROBABILITY_OF_EQUAL[kind]
        fields[kind][0] += generated.PROBABILITY_OF_EQUAL[kind]
    total = np.ones(1)
    for kind in settings.fields:
        total = np.convolve(total, fields[kind])[: steps + 1]
    return float(total.sum())


def _squared_distances(kind: str, settings: Settings) -> Array:
    """Between different generated values. A fixed seed gives both holders the same warning."""
    random = mpc.Random(b"strangers")
    texts = list(dict.fromkeys(generated.values(random, kind, _SAMPLE)))
    vectors = coordinates.create(random, kind, settings).embed(texts).astype(float)
    norms = np.vecdot(vectors, vectors)
    table = norms[:, None] + norms - 2 * vectors @ vectors.T
    squares: Array = table[np.tri(len(texts), k=-1, dtype=bool)]
    return squares


def of_blocks(records: Records, settings: Settings) -> Iterator[str]:
    """Without a matcher, both holders learn which block values they have in common."""
    for number, kinds in enumerate(settings.blocks):
        block = f"--block{f' number {number + 1}' * (len(settings.blocks) > 1)} ({'+'.join(kinds)})"
        if kinds not in _COARSE_BLOCKS and _is_mostly_unique(records, number):
            yield (
                f"The values of {block} are mostly unique: each stands for one person. The other "
                "holder learns exactly which of its own values you have too, and so WHICH OF ITS "
                "PEOPLE ARE IN YOUR FILE, even with --count-only or --dry-run. Block on something "
                "that many people share, or leave --block out."
            )
        else:
            yield (
                f"With {block}, the other holder learns how many different values you have, which "
                "of its own you have too, and how many of your records have each, even with "
                "--count-only or --dry-run. A rare value can show that one person is in your file."
            )


def _is_mostly_unique(records: Records, number: int) -> bool:
    """Whether most of a pass's values have one person. Rows equal in all fields are one person."""
    block = records.blocks[number]
    rows = np.flatnonzero(block.is_present)
    _, first, value = np.unique(block.codes[rows], return_index=True, return_inverse=True)
    is_other = np.any([f.codes[rows] != f.codes[rows[first]][value] for f in records.fields], 0)
    return 2 * len(np.unique(value[is_other])) < len(first)
