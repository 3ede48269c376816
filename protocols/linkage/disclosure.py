"""Warnings about options that show the other holder more than which records are linked.

They follow from the settings, from generated people and from a holder's own file, so each holder
has them before it connects. No default gives one.
"""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from mpc import InputError
from protocols.linkage.embedding.strangers import tolerated_share
from protocols.linkage.methods import Embedding, Scored
from protocols.linkage.records import Records

_COARSE_BLOCKS = (("year",), ("initial",))
"""Their values can be unique in a small file, but never stand for one person."""


class DisclosureWarning(UserWarning):
    """The chosen options tell the other holder more than which records are linked."""


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, DisclosureWarning, stacklevel=2)


def of_threshold(records: Records, settings: Embedding, share: float) -> Iterator[str]:
    """`share` is that of the pairs of strangers that pass the threshold.

    The other file's size is not known yet, and is taken to be one's own.
    """
    if share > tolerated_share(len(records)):
        part = f"{share:.0%} of" if share >= 0.1 else f"1 in {float(f'{1 / share:.2g}'):,.0f}"
        yield (
            f"About {part} pairs of generated strangers pass `threshold={settings.threshold:g}`. "
            "A holder then learns which of its records resemble people whom only the other has, "
            "and that can identify such a person's values. Choose a "
            f"{'higher' if isinstance(settings, Scored) else 'lower'} `threshold=`, or compare "
            "more fields."
        )


def of_blocks(records: Records, shows_links: bool = True) -> Iterator[str]:
    """Without a matcher, both holders learn which block values they have in common.

    Values that stand for one person each are refused in a run that is meant to show no link.
    """
    for number, kinds in enumerate(records.block_kinds):
        which = f" number {number + 1}" * (len(records.blocks) > 1)
        block = f"`blocks=`{which} ({'+'.join(kinds)})"
        if kinds not in _COARSE_BLOCKS and _is_mostly_unique(records, number):
            message = (
                f"The values of {block} are mostly unique: each stands for one person. The other "
                "holder would learn exactly which of its own values you have too, and so which of "
                "its people are in your file. Block on something that many people share, or leave "
                "`blocks=` out."
            )
            if not shows_links:
                raise InputError(message)
            yield message
        else:
            yield (
                f"With {block}, the other holder learns how many different values you have, which "
                "of its own you have too, and how many of your records have each, even with "
                "`count_only=True` or `dry_run=True`. A rare value can show that one person is in "
                "your file."
            )


def _is_mostly_unique(records: Records, number: int) -> bool:
    """Whether most of a pass's values have one person. Rows equal in all fields are one person."""
    block = records.blocks[number]
    rows = np.flatnonzero(block.is_present)
    _, first, value = np.unique(block.codes[rows], return_index=True, return_inverse=True)
    is_other = np.any([f.codes[rows] != f.codes[rows[first]][value] for f in records.fields], 0)
    return 2 * len(np.unique(value[is_other])) < len(first)
