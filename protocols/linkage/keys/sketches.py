"""Sketches: a few bits for each value, whose distance says how alike two values are.

    Kind          Sketch                      Distance
    name, text    a map of its letter pairs   the bits that differ
    date, digits  a symbol for each digit     the symbols that differ, where both have one
    exact         a hash                      0 or 1

scoring.py computes the same distances on secret sketches.

One typing error changes up to 4 bits of a name's map. Sketches lose a little: a code's characters
are folded into 12 symbols, so one wrong letter in 12 goes unnoticed, and two ids have the same
sketch once in 2³².
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from mpc.typing import Array
from protocols.linkage.kinds import KINDS, is_exact

SYMBOL_BITS = 4
START, END = 8, 7
"""The symbols for the start of a date or code, and for the end of a code."""
ABSENT = 12
"""The symbol for a digit that a shorter form lacks. No other has both of its top bits set."""
LEAST_SYMBOLS = 3
"""A shorter code is not taken for the start or end of another."""
FARTHEST = 15
"""A distance that is beyond every limit."""
SWAPPED_DATE = (0, 1, 2, 3, 6, 7, 4, 5)


def digests(texts: Sequence[str], salt: bytes = b"", words: int = 1) -> Array:
    """A fixed hash of so many 64-bit words for each text. Each `salt` gives an independent one."""
    start, found = hashlib.blake2b(digest_size=8 * words, salt=salt), bytearray()
    for text in texts:
        state = start.copy()
        state.update(text.encode())
        found += state.digest()
    return np.frombuffer(found, "<u8")


def mixed(numbers: Array) -> Array:
    """A fixed permutation of 64-bit numbers that scatters them (the finaliser of SplitMix64)."""
    numbers = (numbers ^ numbers >> 30) * 0xBF58476D1CE4E5B9
    numbers = (numbers ^ numbers >> 27) * 0x94D049BB133111EB
    result: Array = numbers ^ numbers >> 31
    return result


def lengths(texts: Sequence[str]) -> Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def sketches(texts: Sequence[str], kind: str) -> Array:
    """The sketch of each normalised text."""
    if is_exact(kind):
        return digests(texts) >> 64 - KINDS[kind].sketch_bits
    if KINDS[kind].compared_by == "letters":
        return _letter_pairs(texts, KINDS[kind].sketch_bits)
    return _symbols(texts, START) if kind == "date" else _codes(texts)


def limits(sizes: Array, kind: str) -> tuple[Array, Array]:
    """For values of these lengths, the greatest distances that count as close and as far.

    A value that is too short for a level has the limit of the level before.
    """
    close, far = [level.limit(sizes) for level in KINDS[kind].levels] or [0 * sizes] * 2
    return close, np.maximum(close, far)


def distances(these: Array, those: Array, kind: str) -> Array:
    """A shorter date is the start of a longer one, and a shorter code its start or end, or else
    they are not alike at all. Swapping a date's day and month, or two neighbouring digits of it, is
    one error."""
    if KINDS[kind].compared_by == "letters":
        return np.bitwise_count(these ^ those)
    if is_exact(kind):
        return np.where(these == those, 0, 1)
    a, b = (_unpacked(each, KINDS[kind].sketch_bits // SYMBOL_BITS) for each in (these, those))
    differs = (a != b) & (a != ABSENT) & (b != ABSENT)
    least = count = differs[:, :START].sum(axis=1)
    if kind == "date":
        is_crossed = differs[:, 1:] & (a[:, 1:] == b[:, :-1]) & (a[:, :-1] == b[:, 1:])
        is_swap = (a[:, SWAPPED_DATE] == b).all(axis=1) | (count == 2) & is_crossed.any(axis=1)
        count = np.where(is_swap, np.minimum(count, 1), count)
        is_shorter = ((a == ABSENT) != (b == ABSENT)).any(axis=1)
    else:
        least, count = np.sort([count, differs[:, START:-1].sum(axis=1)], axis=0)
        is_shorter = a[:, -1] != b[:, -1]
    found: Array = np.where(is_shorter, FARTHEST * (least > 0), count)
    return found


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)


def _letter_pairs(texts: Sequence[str], bits: int) -> Array:
    """Each pair flips one bit, so a long text does not fill the map. A space stands before and
    after each word, so the order of the words does not matter. Two letters make the same pair in
    either order, so that swapping them changes no more bits than a wrong letter does: four."""
    letters = _code_points(" ".join(["", *texts, ""]))
    first, second = letters[:-1], letters[1:]
    is_turned = (first > second) & (second != ord(" "))
    pairs = mixed(np.where(is_turned, second << 32 | first, first << 32 | second)) >> 32
    sizes = lengths(texts) + 1
    pairs = np.sort(np.repeat(np.arange(len(texts), dtype=np.uint64), sizes) << 32 | pairs)
    # A pair that a text has twice must not flip one bit back.
    repeats = np.arange(len(pairs)) - np.searchsorted(pairs, pairs)
    places = mixed(pairs << 32 | repeats.astype(np.uint64)) % bits
    maps: Array = np.bitwise_xor.reduceat(1 << places, np.cumsum(sizes) - sizes)
    return maps


def _symbols(texts: Sequence[str], count: int) -> Array:
    """The first `count` characters, as symbols."""
    padded = [text[:count].ljust(LEAST_SYMBOLS, ";") for text in texts]  # which follows the digits
    letters = np.array(padded, f"U{count}").view(np.uint32).reshape(-1, count)
    symbols = np.where(letters, letters % ABSENT, ABSENT).astype(np.uint64)
    packed: Array = (symbols << _shifts(count)).sum(axis=1)
    return packed


def _codes(texts: Sequence[str]) -> Array:
    """The start, the end backwards, and the length. A code too long for those is hashed first, so
    that all of it counts."""
    texts = [
        t if len(t) <= START + END else f"{digests([t])[0]:020}"[-START - END :] for t in texts
    ]
    sizes = lengths(texts).astype(np.uint64)
    ends = _symbols([text[::-1] for text in texts], END) | sizes << SYMBOL_BITS * END
    packed: Array = _symbols(texts, START) | ends << SYMBOL_BITS * START
    return packed


def _unpacked(packed: Array, count: int) -> Array:
    return (packed[:, None] >> _shifts(count)).astype(np.uint8) % (1 << SYMBOL_BITS)


def _shifts(count: int) -> Array:
    return SYMBOL_BITS * np.arange(count, dtype=np.uint64)
