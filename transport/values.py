"""Plain Python values on a channel: a msgpack header, then each array as raw bytes.

In the header, extension 1 is a large integer, and extension 2 an array's type and shape.
"""

import collections
import math
import numbers
import re
from collections.abc import Iterable
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from transport.channel import Channel
from transport.errors import InputError, MismatchError, PeerError

MAX_HEADER = 4_000_000
"""Bytes of a value apart from its arrays. msgpack can unpack to 76 times as many."""

DEFAULT_LIMIT = 256_000_000
"""Bytes of arrays that a receiver accepts unless it says otherwise."""

_MAX_SHARED_HASH = 256
"""Keys of a dict that may have one hash. The time to build it grows with their square."""

_MAX_KEY_DEPTH = 32
_INTEGER, _ARRAY = 1, 2
_DTYPE = re.compile(r"\|b1|[<>|][iu][1248]|[<>]f[248]|[<>|][SU][1-9][0-9]{0,5}")
_GREATEST = {"b": ("u1", 1), "U": ("u4", 0x10FFFF)}
"""The types in which not all bytes are a value. NumPy does not check, and misbehaves later."""


def refuse_masked(value: object, what: str) -> None:
    """The hidden entries of a masked array are still in its data, and must not be used or sent."""
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, np.ndarray) and np.asarray(getattr(item, "mask", 0)).tobytes().strip(
            b"\0"
        ):
            raise InputError(f"{what} is a masked array. Fill it first, as in values.filled(0).")
        is_nested = isinstance(item, np.ndarray) and item.dtype == object
        if (is_nested or isinstance(item, list | tuple)) and id(item) not in seen:
            seen.add(id(item))
            parts: Any = item.flat if isinstance(item, np.ndarray) else item
            waiting += [each for each in parts if isinstance(each, np.ndarray | list | tuple)]


def pack(value: object) -> tuple[bytes, list[NDArray[Any]]]:
    """The header of `value`, and the arrays that follow it."""
    arrays: list[NDArray[Any]] = []

    def extend(item: object) -> object:
        if isinstance(item, np.ndarray):
            refuse_masked(item, "A plain value")
            if not _DTYPE.fullmatch(item.dtype.str):
                return item.tolist()
            arrays.append(item)
            return msgpack.ExtType(_ARRAY, msgpack.packb([item.dtype.str, item.shape]))
        if isinstance(item, np.bool_ | np.float16 | np.float32):
            return item.item()
        if isinstance(item, numbers.Integral):
            number = int(item)
            if -(2**63) <= number < 2**64:
                return number
            size = number.bit_length() // 8 + 1
            return msgpack.ExtType(_INTEGER, number.to_bytes(size, "little", signed=True))
        raise InputError(
            f"A {type(item).__name__} cannot be sent as a plain value. Use None, numbers, text, "
            "bytes, NumPy arrays, and lists and dicts of these."
        )

    try:
        header: bytes = msgpack.packb(value, default=extend)
    except ValueError as error:
        raise InputError("A plain value is nested too deeply, or has invalid text.") from error
    if len(header) > MAX_HEADER:
        raise InputError(
            f"A plain value may have {MAX_HEADER:,} bytes besides its arrays. "
            "Put bulk data in a NumPy array."
        )
    return header, arrays


def unpack(header: NDArray[np.uint8], peer: str, limit: int) -> tuple[Any, list[NDArray[Any]]]:
    """The value of a peer's header, and the arrays in it, which are yet to be filled."""
    arrays: list[NDArray[Any]] = []
    total = 0

    def extend(code: int, data: bytes) -> object:
        nonlocal total
        if code == _INTEGER:
            return int.from_bytes(data, "little", signed=True)
        dtype, shape = msgpack.unpackb(data, max_array_len=64, max_map_len=0)
        if code != _ARRAY or not _DTYPE.fullmatch(dtype) or any(type(n) is not int for n in shape):
            raise ValueError("not an array")
        total += max(0, math.prod(shape)) * np.dtype(dtype).itemsize
        if total > limit:
            raise MismatchError.about(
                peer,
                f"sends arrays of more than {limit:,} bytes. If that is expected, raise "
                "the receiver's `limit`.",
            )
        arrays.append(np.empty(shape, dtype))
        return arrays[-1]

    try:
        # msgpack allocates each list at the length that it claims, so the claims are checked first.
        walker = msgpack.Unpacker(read_size=len(header) + 1, max_buffer_size=len(header) + 1)
        walker.feed(header.data)
        walker.skip()
        hooks = {"ext_hook": extend, "object_pairs_hook": _as_dict}
        return msgpack.unpackb(header.data, strict_map_key=False, **hooks), arrays
    except (ValueError, TypeError, OverflowError, RecursionError, msgpack.OutOfData):
        raise PeerError.malformed(peer, "value") from None


def _as_dict(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    items = [(_as_key(key), value) for key, value in pairs]
    if len(items) > _MAX_SHARED_HASH:
        hashes = collections.Counter(hash(key) for key, _ in items)
        if max(hashes.values()) > _MAX_SHARED_HASH:
            raise ValueError("keys that collide")
    return dict(items)


def _as_key(key: object, depth: int = 0) -> object:
    """A list in a key's place was a tuple."""
    if not isinstance(key, list):
        return key
    if depth > _MAX_KEY_DEPTH:
        raise ValueError("a key that is nested too deeply")
    return tuple(_as_key(each, depth + 1) for each in key)


def send_value(channel: Channel, step: str, value: object) -> None:
    header, arrays = pack(value)
    channel.send(step, header)
    if arrays:
        channel.send(step, _joined(arrays))


def receive_value(channel: Channel, step: str, limit: int = DEFAULT_LIMIT) -> Any:
    value, arrays = unpack(channel.receive(step, MAX_HEADER, exact=False), channel.peer, limit)
    if arrays:
        _fill(arrays, channel.receive(step, sum(array.nbytes for array in arrays)), channel.peer)
    return value


def exchange_values(channel: Channel, step: str, value: object, limit: int = DEFAULT_LIMIT) -> Any:
    header, mine = pack(value)
    answer = channel.exchange(step, header, MAX_HEADER, exact=False)
    value, theirs = unpack(answer, channel.peer, limit)
    if mine or theirs:
        size = sum(array.nbytes for array in theirs)
        _fill(theirs, channel.exchange(step, _joined(mine), size), channel.peer)
    return value


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[np.uint8]:
    return np.concatenate([np.empty(0, np.uint8), *map(_bytes_of, arrays)])


def _fill(arrays: list[NDArray[Any]], data: NDArray[np.uint8], peer: str) -> None:
    start = 0
    for array in arrays:
        _bytes_of(array)[:] = data[start : start + array.nbytes]
        start += array.nbytes
        if array.dtype.kind in _GREATEST:
            unit, greatest = _GREATEST[array.dtype.kind]
            if _bytes_of(array).view(array.dtype.byteorder + unit).max(initial=0) > greatest:
                raise PeerError.malformed(peer, "value")
