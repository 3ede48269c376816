"""`s.save` and `s.load`: each party keeps its half of some shares in a file of its own.

A file is one line of JSON, this party's shares as little-endian numbers in C order, its XOR shares
of the flags if elements can be invalid, and the SHA-256 of all that. Numbers that can be of any
size are hex text in the JSON. Format 1 has no flags.

The checksum guards against accidents, not against someone who can write to the file.
"""

import hashlib
import json
import math
import os

import msgspec
import numpy as np

from mpc import files
from mpc.primitives.randomness import Random
from mpc.primitives.rings import Ring
from mpc.runtime import outputs
from mpc.runtime.exchanges import Pair, as_shape
from mpc.typing import Array
from mpc.values import opening
from mpc.values.arrays import Secret, Shares
from mpc.values.interval import Interval
from mpc.values.plain import whole
from mpc.values.scale import Scale
from mpc.values.shares.conversions import ring_of
from mpc.values.types import Bit
from mpc.values.validity import mark
from transport.errors import InputError, MismatchError

_START = b'{"content": "twoparty shares", '
_MAX_HEADER = 4_000_000
_DIGEST = 32
_FORMAT = 2


class _Header(msgspec.Struct):
    """The numbers from `modulus` on are hex text."""

    format: int
    party: str
    peer: str
    token: str
    """Drawn by both parties, so that it marks the two halves of one call."""
    shape: tuple[int, ...]
    modulus: str
    scale: str
    resolution: str
    precision: str
    low: str
    high: str
    flags: bool = False


def save(pair: Pair, x: object, path: files.FilePath, run: str) -> None:
    if not isinstance(x, Shares):
        raise InputError("s.save takes shares. Convert a secret array first, with .to_shares().")
    pair.context.admit(x._context)
    if os.path.exists(_checked(path)) and not os.path.isfile(path):
        raise InputError(f"Cannot write {path}: shares are saved in an ordinary file.")
    pair.context.begin_source("save", x._fingerprint, x.shape)
    mine = Random().bytes(80)
    common = mine ^ pair.channel.open(mine, sends=True, receives=True)
    token, seed, flag_seed = np.split(common, [16, 48])
    # A share can be a party's own addend. Masked, one file alone is noise.
    mask = _uniform(x._ring, seed.tobytes(), x.size).reshape(x._data.shape)
    masked = x._new(x._data + mask if pair.context.backend.is_first else x._data - mask, x._bounds)
    content = _head(pair, x, token.tobytes().hex()) + opening.half(masked).tobytes()
    if x._invalid is not None:
        flags = opening.half(x._invalid.broadcast_to(x.shape))
        content += (flags ^ Random(flag_seed.tobytes()).bytes(len(flags))).tobytes()
    with outputs.replacing([pair], path, run, private=True) as draft:
        draft.write_bytes(content + hashlib.sha256(content).digest())


def load(pair: Pair, path: files.FilePath) -> Shares:
    header, data = _read(_checked(path))
    if (header.party, header.peer) != (pair.me, pair.peer):
        raise InputError(
            f"{path} is not {pair.me}'s half of shares with {pair.peer}. It was saved by "
            f"{header.party!r:.60}. Each party loads the file that it saved, with the same peer."
        )
    try:
        x = _shares(pair, header, data)
    except (InputError, ValueError):
        raise _damaged(path) from None
    common = msgspec.structs.replace(header, party="", peer="")
    digest = hashlib.sha256(json.dumps(msgspec.to_builtins(common)).encode()).digest()
    if pair.channel.exchange(np.frombuffer(digest, np.uint8)).tobytes() != digest:
        raise MismatchError(
            f"{path} and {pair.name}'s file do not belong together. Each party must load its half "
            "from one and the same call of s.save."
        )
    return x


def _checked(path: files.FilePath) -> files.FilePath:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path is text or a pathlib.Path, not {type(path).__name__}.")
    return path


def _uniform(ring: Ring, seed: bytes, count: int) -> Array:
    pads = Random(seed).bytes(count * ring.pad_size)
    return ring.from_pads(pads.reshape(count, ring.pad_size)) if count else np.empty(0, ring.dtype)


def _head(pair: Pair, x: Shares, token: str) -> bytes:
    numbers = (
        x.modulus,
        x.scale,
        x._scale.resolution,
        x._scale.precision,
        x._bounds.low,
        x._bounds.high,
    )
    modulus, scale, resolution, precision, low, high = map(hex, numbers)
    header = _Header(
        _FORMAT,
        pair.me,
        pair.peer,
        token,
        x.shape,
        modulus,
        scale,
        resolution,
        precision,
        low,
        high,
    )
    header.flags = x._invalid is not None
    return _START + json.dumps(msgspec.to_builtins(header))[1:].encode() + b"\n"


def _shares(pair: Pair, header: _Header, data: Array) -> Shares:
    ring, shape = ring_of(int(header.modulus, 16)), as_shape(header.shape)
    count, has_flags = math.prod(shape), header.flags
    data, flags = np.split(data, [min(len(data), count * ring.size)])
    if len(data) != count * ring.size or len(flags) != -(-count // 8) * has_flags:
        raise ValueError("the wrong length")
    total, resolution, precision = (
        whole(int(each, 16), "scale", 1)
        for each in (header.scale, header.resolution, header.precision)
    )
    scale = Scale(total, resolution, precision)
    bounds = Interval(int(header.low, 16), int(header.high, 16))
    made = pair.context.begin_source("load")
    x = Shares(pair.context, ring.unpack(data).reshape(*shape, 1), ring, scale, bounds, made)
    if not has_flags:
        return x
    wires = pair.context.backend.from_xor_shares(np.unpackbits(flags, count=count))
    return mark(x, Secret(pair.context, wires.reshape(*shape, 1), Bit, made + 1))


def _read(path: files.FilePath) -> tuple[_Header, Array]:
    try:
        with open(path, "rb") as file:
            if (start := file.read(len(_START))) != _START:
                raise InputError(
                    f"{path} is not a file that s.save wrote, or its start is damaged."
                )
            head = start + file.readline(_MAX_HEADER)
            rest = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        entries = json.loads(head)
        files.check_format(entries.get("format"), path, _FORMAT)
        header = msgspec.convert(entries, _Header)
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise _damaged(path) from None
    data = rest[:-_DIGEST]
    if hashlib.sha256(head + data).digest() != rest[-_DIGEST:]:
        raise _damaged(path)
    return header, np.frombuffer(data, np.uint8).copy()


def _damaged(path: files.FilePath) -> InputError:
    return InputError(
        f"{path} is damaged: it was cut short or changed after s.save wrote it. Restore it from a "
        "copy, or compute and save the shares again."
    )
