"""The last bytes of a value's vector, by which the matcher can compare a shorter form with it.

A year is not close to a date in edit distance, nor a postcode to its longer form. So a date or code
ends in an outline: its length, and a keyed hash of one byte for each of a few starts and ends.
A text, and a run's only name, ends in one byte that says whether the column has values that no
household shares: e-mail addresses, or whole names.
"""

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.methods import Scored

_PARTS = {"date": (4, 4, 6), "digits": (3, 4, 5, 6, 8, 10, -4, -4, -7, -9)}
"""The characters that each hash covers, counted from the end where negative. A year has two,
and so have the last four digits, which one byte would confuse too often."""
_LONGEST = 10
_VECTOR = 64


def width(kind: str, settings: Scored) -> int:
    """The bytes of a kind's outline."""
    if kind == "name":
        return int(settings.fields.count("name") == 1)
    return len(_PARTS[kind]) + 1 if kind in _PARTS else int(kind == "text")


def of(texts: list[str], kind: str, settings: Scored, key: bytes, is_personal: bool) -> Array:
    """A row of int8 for each normalised text. It is zero for a missing one."""
    outlines = np.zeros((len(texts), width(kind, settings)), np.int8)
    if kind not in _PARTS:
        outlines[[bool(text) for text in texts]] = is_personal
        return outlines
    outlines[:, 0] = [min(len(text), 127) for text in texts]
    starts, ends = (
        np.array([text[::step] for text in texts], f"U{_LONGEST}").view("u4").reshape(-1, _LONGEST)
        for step in (1, -1)
    )
    words = mpc.Random(key).bytes(8 * (1 + _LONGEST) * len(_PARTS[kind])).view("<u8")
    factors = words.reshape(-1, 1 + _LONGEST)
    for place, part in enumerate(_PARTS[kind], 1):
        letters = (starts if part > 0 else ends)[:, : abs(part)]
        own = factors[place - 1]
        sums = letters @ own[: abs(part)]
        hashes = (sums ^ sums >> 32) * (own[-1] | 1) >> 56
        outlines[:, place] = hashes.astype(np.int8) * (outlines[:, 0] >= abs(part))
    return outlines


def agree(a: Array, b: Array, length: Array, kind: str) -> Array:
    """Whether two values have the same start, or the same end, as far as `length` reaches."""
    found = np.zeros(np.broadcast_shapes(a.shape, b.shape)[:-1], bool)
    for sign in (1, -1):
        parts = {
            place: sign * part for place, part in enumerate(_PARTS[kind], 1) if sign * part > 0
        }
        is_same = length >= min(parts.values(), default=128)
        for place, part in parts.items():
            is_same = is_same & ((a[..., place] == b[..., place]) | (length < part))
        found |= is_same
    return found


def vectors(outlines: Array, length: int, kind: str) -> Array:
    """Vectors of length about 127, which are alike where outlines agree as far as `length`."""
    places = [place for place, part in enumerate(_PARTS[kind], 1) if abs(part) <= length]
    signs = 2 * mpc.Random(b"outlines").integers(2, (outlines.shape[1], 256, _VECTOR)) - 1
    total = np.zeros((len(outlines), _VECTOR), np.float32)
    for place in places:
        total += signs[place][outlines[:, place]] * (outlines[:, :1] > 0)
    return total * np.float32(127 / (_VECTOR * max(len(places), 1)) ** 0.5)
