"""The keys of a join: which are equal, whatever holds them, and their digests.

A key is an integer, a text or bytes, and equals only a key of its own kind: 1, "1" and b"1" are
three keys. An array or a series has the keys that its `tolist()` gives.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.primitives.blocks import tiles
from mpc.primitives.digests import digest_messages
from mpc.primitives.randomness import Random
from mpc.typing import Array
from transport.errors import InputError

_KINDS = {ord("i"): "integers", ord("t"): "texts", ord("b"): "bytes"}
"""By the letter that an encoded key starts with."""
_SALT = b"twoparty key".ljust(16)
_DIGEST_SIZE = 32
_INTEGER_SIZE = 9
"""The least bytes of an integer, which hold any int64 or uint64 in two's complement."""
_INTEGERS, _NOT_INTEGERS = (int, np.integer), (bool, np.timedelta64)
_BYTES = (bytes, bytearray, np.void)
_BYTES_AT_ONCE = 1 << 20
_KEYS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Keys:
    digests: Array
    """A distinct row of bytes for each key. That of None, or of a later repeat, is random."""
    firsts: Array
    """Where each key first occurs. Each None is a key of its own."""
    kinds: dict[str, bool]
    """For each kind, whether there is a key of it."""

    def __len__(self) -> int:
        return len(self.firsts)

    def refuse_repeats(self) -> None:
        if len(repeats := np.flatnonzero(self.firsts != np.arange(len(self)))):
            raise InputError(
                f"The owner's keys must be distinct, and that at index {repeats[0]} repeats that "
                f"at index {self.firsts[repeats[0]]}. Remove the repeats, or let the first of each "
                "count with skip_repeats=True."
            )


def read(keys: object, most: int) -> Keys:
    """Check and hash a party's keys, of which there may be `most`."""
    held = _container(keys)
    if len(held) > most:
        raise InputError(f"A party may bring {most:,} keys to a join, not {len(held):,}.")
    digests, is_missing = np.empty((len(held), _DIGEST_SIZE), np.uint8), np.empty(len(held), bool)
    is_array = isinstance(held, np.ndarray)
    letters: set[int] = set()
    for tile in tiles(
        len(held), _BYTES_AT_ONCE // (held.itemsize + 1) if is_array else _KEYS_AT_ONCE
    ):
        data, lengths = _encoded_array(held[tile]) if is_array else _encoded(held[tile], tile.start)
        digests[tile] = digest_messages(data, lengths, _SALT, _DIGEST_SIZE)
        is_missing[tile] = lengths == 0
        letters.update(np.unique(data[(lengths.cumsum() - lengths)[lengths > 0]]).tolist())
    _scramble(digests, is_missing)
    firsts = _firsts(digests)
    _scramble(digests, firsts != np.arange(len(firsts)))
    return Keys(digests, firsts, {kind: letter in letters for letter, kind in _KINDS.items()})


def _container(keys: Any) -> Any:
    """A vector of integers or bytes, or else a list."""
    if isinstance(keys, str | bytes | bytearray | set | frozenset) or not isinstance(
        keys, Iterable
    ):
        raise InputError(
            f"The keys are a list or an array, with a key for each row, not {type(keys).__name__}."
        )
    if len(shape := getattr(keys, "shape", (0,))) != 1:
        raise InputError(
            f"The keys have the shape {shape}, and must be a vector. Make one text or bytes of "
            "the parts of each key."
        )
    if not isinstance(keys, np.ndarray):
        return keys.to_list() if hasattr(keys, "to_list") else list(keys)
    if keys.dtype.kind in "mM" or keys.dtype.names:  # whose tolist() depends on the unit or layout
        raise InputError(f"A key is an integer, a text, bytes or None, not {keys.dtype}.")
    return keys if keys.dtype.kind in "iuSV" and keys.itemsize else keys.tolist()


def _encoded(keys: list[object], start: int) -> tuple[Array, Array]:
    """The keys end to end, each after a letter for its kind, and their lengths. None is empty."""
    parts = []
    for index, key in enumerate(keys, start):
        if isinstance(key, str):
            parts.append(b"t" + key.encode("utf-8", "surrogatepass"))
        elif key is None:
            parts.append(b"")
        elif isinstance(key, _INTEGERS) and not isinstance(key, _NOT_INTEGERS):
            number = int(key)
            size = max(_INTEGER_SIZE, number.bit_length() // 8 + 1)
            parts.append(b"i" + number.to_bytes(size, "little", signed=True))
        elif isinstance(key, _BYTES):
            parts.append(b"b" + (key.tobytes() if isinstance(key, np.void) else key))
        else:
            raise InputError(
                f"The key at index {index} is {type(key).__name__}, and must be an integer, a "
                "text, bytes, or None if it is missing."
            )
    return np.frombuffer(b"".join(parts), np.uint8), np.fromiter(map(len, parts), np.int64)


def _encoded_array(keys: Array) -> tuple[Array, Array]:
    """The same without a loop. A masked key is None."""
    plain = np.ascontiguousarray(np.ma.getdata(keys))
    kind = plain.dtype.kind
    size = _INTEGER_SIZE if kind in "iu" else plain.itemsize
    rows = np.empty((len(plain), 1 + size), np.uint8)
    if kind in "iu":
        rows[:, 0], rows[:, -1] = ord("i"), (plain < 0) * 255
        rows[:, 1:-1] = plain.astype(f"<{kind}8")[:, None].view(np.uint8)
    else:
        rows[:, 0], rows[:, 1:] = ord("b"), plain[:, None].view(np.uint8)
    lengths = 1 + (np.strings.str_len(plain) if kind == "S" else np.full(len(plain), size))
    lengths[np.ma.getmaskarray(keys)] = 0
    return rows[np.arange(1 + size) < lengths[:, None]], lengths


def _scramble(digests: Array, where: Array) -> None:
    count = int(np.count_nonzero(where))
    digests[where] = Random().bytes(count * _DIGEST_SIZE).reshape(count, _DIGEST_SIZE)


def _firsts(digests: Array) -> Array:
    """Whole digests are slow to sort, so only those are compared that share their first word."""
    words = digests.view("<u8")[:, 0]
    order, is_suspect = np.argsort(words), np.zeros(len(words), bool)
    ties = np.flatnonzero(np.diff(words[order]) == 0)
    is_suspect[order[ties]] = is_suspect[order[ties + 1]] = True
    firsts, suspects = np.arange(len(words)), np.flatnonzero(is_suspect)
    whole = digests[suspects].view(f"S{_DIGEST_SIZE}")[:, 0]
    _, index, inverse = np.unique(whole, return_index=True, return_inverse=True)
    firsts[suspects] = suspects[index[inverse]]
    return firsts
