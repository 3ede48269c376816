"""The first message on a channel: do both parties mean the same run?"""

import hashlib
import itertools
import os
import reprlib
from collections.abc import Sequence
from typing import Any

from transport.channel import Channel
from transport.errors import MismatchError, PeerError
from transport.values import exchange_values

WIRE_VERSION = 1
"""Raised whenever the bytes of any message change."""

_MAX_SHOWN = 400
_ABSENT = object()
_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxlist, _brief.maxstring = 3, 12, 80


def shake_hands(
    channel: Channel,
    me: str,
    protocol: str,
    parties: Sequence[str],
    public: dict[str, Any],
    features: dict[str, int],
) -> tuple[bytes, dict[str, int]]:
    """Compare the wire version, the protocol and its public parameters, which hold no arrays.

    Returns a fresh 32-byte identifier of this run, and the peer's `features`, which may differ.
    """
    nonce = os.urandom(32)
    hello = [WIRE_VERSION, nonce, protocol, list(parties), public, features]
    peer = channel.peer
    match exchange_values(channel, "handshake", hello, limit=0):
        case [int(version), *_] if version != WIRE_VERSION and version.bit_length() < 32:
            raise MismatchError(
                f"{peer} speaks wire version {version}, and {me} version {WIRE_VERSION}. "
                "Install the same release of twoparty on both sides."
            )
        case [int(v), bytes(their_nonce), str(name), list(roles), dict(theirs), dict(offered)] if (
            v == WIRE_VERSION and len(their_nonce) == len(nonce)
        ):
            pass
        case _:
            raise _malformed(peer)
    if name != protocol or not _same(roles, list(parties)):
        raise MismatchError(
            f"{peer} runs {_show(name)} between {_show(roles)}, and {me} runs {protocol!r} between "
            f"{list(parties)}. Start the same protocol on both sides."
        )
    if difference := _first_difference(theirs, public, ""):
        path, their_value, my_value = difference
        raise MismatchError(
            f"{peer} runs {protocol} with {path}={_show(their_value)}, and {me} with "
            f"{path}={_show(my_value)}. Use the same options on both sides."
        )
    # Only now, since another protocol may have other features.
    if any(type(offered.get(feature)) is not int for feature in features):
        raise _malformed(peer)
    first, second = (nonce, their_nonce) if me < peer else (their_nonce, nonce)
    return hashlib.sha256(b"twoparty run" + first + second).digest(), offered


def _malformed(peer: str) -> PeerError:
    return PeerError(f"{peer} sent a malformed handshake. Check that it runs twoparty.")


def _same(theirs: object, mine: object) -> bool:
    return _first_difference(theirs, mine, "") is None


def _first_difference(theirs: Any, mine: Any, path: str) -> tuple[str, object, object] | None:
    """Descends only as deep as `mine` goes, however deeply a peer nests its value."""
    if isinstance(mine, dict) and isinstance(theirs, dict):
        for key in [*mine, *(key for key in theirs if key not in mine)]:
            name = key if isinstance(key, str) and key.isprintable() else _show(key)
            inner = f"{path}.{name[:80]}" if path else name[:80]
            if found := _first_difference(theirs.get(key, _ABSENT), mine.get(key, _ABSENT), inner):
                return found
        return None if list(mine) == list(theirs) else (f"{path} order", list(theirs), list(mine))
    if isinstance(mine, list) and isinstance(theirs, list):
        if len(mine) != len(theirs) and _show(mine) != _show(theirs):
            return path, theirs, mine
        for index, pair in enumerate(itertools.zip_longest(theirs, mine, fillvalue=_ABSENT)):
            if found := _first_difference(*pair, f"{path}[{index}]"):
                return found
        return None
    plain = (type(None), int, float, str, bytes)
    if isinstance(mine, plain) and isinstance(theirs, plain):
        both_nan = mine != mine and theirs != theirs
        if mine == theirs or both_nan:
            return None
    if isinstance(mine, str) and isinstance(theirs, str) and _show(mine) == _show(theirs):
        # The shortened forms hide the difference.
        start = sum(itertools.takewhile(bool, map(str.__eq__, mine, theirs)))
        return f"{path}[{start}:]", theirs[start:], mine[start:]
    return path, theirs, mine


def _show(value: object) -> str:
    if value is _ABSENT:
        return "(nothing)"
    try:
        text = " ".join(_brief.repr(value).splitlines())
    except ValueError:  # an integer with too many digits to print
        return "(a huge number)"
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
