"""Agreeing on the public parameters: which ones the peer is shown, and which are only compared.

Until the handshake has passed, "public" is a hope: a party may have brought its own draft of a
schema. So whatever can come from data goes through a private equality test.
"""

import dataclasses
import enum
import hashlib
import inspect
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Any, Literal, LiteralString

import msgpack
import numpy as np

from mpc.primitives.equality import EqualityTest
from mpc.runtime.protocol import Protocol
from mpc.values.types import Type
from transport.channel import Channel
from transport.errors import InputError
from transport.handshake import shake_hands


def agree(
    channel: Channel,
    me: str,
    protocol: Protocol[..., Any],
    public: Mapping[str, Any],
    modes: Mapping[str, object],
    features: dict[str, int],
) -> tuple[bytes, dict[str, int]]:
    """Shake hands with one peer. Returns the run's identifier, and the peer's features.

    `modes` are the runner's options that must be the same too, by their flags.
    """
    shown, others = shown_options(protocol, public)
    hidden = {name: EqualityTest(encoded(public[name], name)) for name in others}
    shown = {**modes, **shown}
    return shake_hands(channel, me, protocol.name, protocol.parties, shown, features, hidden)


def shown_options(
    protocol: Protocol[..., Any], public: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The options that cannot hold data, as plain values, and the names of the other parameters."""
    shown: dict[str, Any] = {}
    others = []
    annotations = _annotations(inspect.unwrap(protocol))
    for name, value in public.items():
        options = _options(name, value, annotations.get(name))
        if all(_is_shown(*option) for option in options.values()):
            shown |= {path: _plain(each, name) for path, (each, _) in options.items()}
        else:
            others.append(name)
    return shown, others


def _annotations(owner: object) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except Exception:  # an annotation in quotes can be any text; without them, more is hidden
        return {}


def _options(name: str, value: object, annotation: object) -> dict[str, tuple[object, object]]:
    """Each field of a dataclass, or else the parameter itself, with its annotation."""
    if isinstance(value, Type | enum.Enum) or not (fields := _fields(value)):
        return {name: (value, annotation)}
    annotations = _annotations(type(value))
    return {f"{name}.{field}": (each, annotations.get(field)) for field, each in fields.items()}


def _fields(value: object) -> dict[str, Any] | None:
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return None
    return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}


def _is_shown(value: object, annotation: object) -> bool:
    """Whether it is a number, a boolean or a fixed choice."""
    if value is None or isinstance(value, numbers.Number | np.bool_ | enum.Enum | Type):
        return True
    choices = _choices(annotation)
    return bool(choices) and _is_among(value, choices)


def _choices(annotation: object) -> list[object]:
    """What `Literal[...]` lists, or `LiteralString` for any text, also inside `| None`, `list[]`
    and `tuple[]`. It is empty if the annotation allows anything else too."""
    if annotation is LiteralString:
        return [LiteralString]
    if isinstance(annotation, enum.EnumType):  # a member may be given as its text
        return list(map(str, annotation))
    inner = typing.get_args(annotation)
    if typing.get_origin(annotation) is Literal:
        return list(inner)
    found = [_choices(each) for each in inner if each not in (..., type(None))]
    return [choice for choices in found for choice in choices] if all(found) else []


def _is_among(value: object, choices: list[object]) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_among(each, choices) for each in value)
    return isinstance(value, str) and (value in choices or LiteralString in choices)


def _plain(value: object, name: str) -> object:
    """A value that holds no other as None, a number, a text or bytes, or a list of such."""
    if isinstance(value, enum.Enum | Type):
        return str(value)
    if value is None or isinstance(value, bool | str | bytes):
        return value
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        return _plain(value.item(), name)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float):
        return value
    if isinstance(value, numbers.Number | os.PathLike | range):
        return str(value)
    if isinstance(value, list | tuple):
        return [_plain(each, name) for each in value]
    raise InputError(
        f"The public parameter {name!r} holds a {type(value).__name__}, which the parties cannot "
        "compare. Use numbers, text, arrays, types, and lists, dicts and dataclasses of these."
    )


def encoded(value: object, name: str) -> bytes:
    """Bytes that are the same for equal values: 1 and 1.0, or a list and a tuple, are equal."""
    packer = msgpack.Packer(unicode_errors="surrogatepass")

    def encode(item: object) -> bytes:
        if isinstance(item, np.ndarray):
            if item.dtype.kind not in "biuf":
                return encode(item.tolist())
            data = np.ascontiguousarray(item, item.dtype.newbyteorder("<"))
            digest = hashlib.sha256(data.tobytes()).digest()
            return b"array" + encode([data.dtype.str, item.shape, digest])
        if not isinstance(item, Type | enum.Enum) and (fields := _fields(item)) is not None:
            item = fields
        if isinstance(item, Mapping):
            return b"dict" + encode([(str(key), each) for key, each in item.items()])
        if isinstance(item, list | tuple):
            return b"[" + b"".join(map(encode, item)) + b"]"
        if isinstance(item, set | frozenset):
            return b"[" + b"".join(sorted(map(encode, item))) + b"]"
        item = _plain(item, name)
        if isinstance(item, int) or (isinstance(item, float) and item.is_integer()):
            return b"int%x;" % int(item)
        return b"=" + bytes(packer.pack(math.nan if item != item else item))

    return encode(value)
