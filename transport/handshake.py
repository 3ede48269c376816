"""The first messages on a channel: do both parties mean the same run?

Both send the wire version, a nonce, the protocol's name, its parties, their own role, the public
parameters that are shown, and their kernel's tile size. Each other parameter has a private equality
test, whose answers go in a second message.
"""

import hashlib
import os
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from transport.channel import Channel
from transport.errors import MismatchError, PeerError
from transport.values import exchange_values

WIRE_VERSION = 3
"""Raised whenever the bytes of any message change."""

_PROOF_SIZE = hashlib.sha256().digest_size
_ROLE = "role"
_MAX_SHOWN = 400
_ABSENT = object()
_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxlist, _brief.maxstring = 3, 20, 80


class Hidden(Protocol):
    """A value in a private equality test: the parties swap `blinded`, and then compare keys."""

    blinded: bytes

    def key(self, blinded: bytes, peer: str) -> bytes: ...


def shake_hands(
    channel: Channel,
    me: str,
    protocol: str,
    parties: Sequence[str],
    shown: dict[str, Any],
    features: dict[str, int],
    hidden: Mapping[str, Hidden],
) -> tuple[bytes, dict[str, int]]:
    """Compare the wire version, the protocol and its public parameters.

    Those in `shown` are sent as they are: None, numbers, texts, and lists of these. Of each in
    `hidden`, the peer learns only whether its own is equal, which takes a second exchange.

    Returns a fresh 32-byte identifier of this run, and the peer's `features`, which may differ.
    """
    nonce, role, their_role = os.urandom(32), me, channel.peer
    me, peer = channel.names.get(role, role), channel.name
    blinded = {name: each.blinded for name, each in hidden.items()}
    hello = [WIRE_VERSION, nonce, protocol, list(parties), shown, blinded]
    hello.append({**features, _ROLE: parties.index(role)})
    match exchange_values(channel, "handshake", hello, limit=0):
        case [int(version), *_] if version != WIRE_VERSION and version.bit_length() < 32:
            raise MismatchError(
                f"{peer} speaks wire version {version}, and {me} version {WIRE_VERSION}. "
                "Install the same release of twoparty on both sides."
            )
        case [
            int(version),
            bytes(their_nonce),
            str(name),
            list(roles),
            dict(their_shown),
            dict(their_blinded),
            dict(offered),
        ] if version == WIRE_VERSION and len(their_nonce) == len(nonce):
            pass
        case _:
            raise PeerError.malformed(their_role, "handshake")
    if name != protocol or not _same(roles, list(parties)):
        raise MismatchError(
            f"{peer} runs {_show(name)} between {_show(roles)}, and {me} runs {protocol!r} between "
            f"{list(parties)}. Start the same protocol on both sides."
        )
    expected = parties.index(their_role)
    if not _same(offered.pop(_ROLE, expected), expected):
        raise MismatchError(
            f"{peer} does not take the role {their_role}, which {me}'s parties file gives it. "
            "Write the same `role` for each party in every copy."
        )
    first, second = (nonce, their_nonce) if role < their_role else (their_nonce, nonce)
    run = hashlib.sha256(b"twoparty run" + first + second).digest()

    # A parameter that only one side hides differs, as None does from a list.
    unequal = [name for name in {**hidden, **their_blinded} if name not in hidden]
    unequal += [name for name in hidden if name not in their_blinded]
    if not unequal:
        _compare_shown(their_shown, shown, peer, me, protocol)
        unequal = _compare_hidden(channel, role, run, their_blinded, hidden)
    if unequal:
        raise MismatchError(
            f"{peer} runs {protocol} with another value of {_names(unequal)} than {me}. Use the "
            "same options on both sides. Such a value can hold data, so the peer's is not known."
        )
    # Only now, since another protocol may have other features.
    if any(type(offered.get(feature)) is not int for feature in features):
        raise PeerError.malformed(their_role, "handshake")
    return run, offered


def _compare_shown(
    theirs: dict[Any, Any], mine: dict[str, Any], peer: str, me: str, protocol: str
) -> None:
    for name in {**mine, **theirs}:
        their_value, my_value = theirs.get(name, _ABSENT), mine.get(name, _ABSENT)
        if not _same(their_value, my_value):
            raise MismatchError(
                f"{peer} runs {protocol} with {_names([name])}={_show(their_value)}, and {me} with "
                f"{_names([name])}={_show(my_value)}. Use the same options on both sides."
            )


def _compare_hidden(
    channel: Channel, me: str, run: bytes, theirs: dict[str, Any], mine: Mapping[str, Hidden]
) -> list[str]:
    """The names of the values that differ. Each party proves each of its keys by a hash."""
    if not mine:
        return []
    if not all(isinstance(blinded, bytes) for blinded in theirs.values()):
        raise PeerError.malformed(channel.peer, "handshake")
    keys = {name: mine[name].key(theirs[name], channel.peer) for name in sorted(mine)}

    def proofs(sender: str) -> list[bytes]:
        return [hashlib.sha256(run + key + sender.encode()).digest() for key in keys.values()]

    answer = channel.exchange("equality", b"".join(proofs(me)), _PROOF_SIZE * len(keys))
    pairs = zip(keys, proofs(channel.peer), answer.reshape(-1, _PROOF_SIZE), strict=True)
    return [name for name, expected, proof in pairs if proof.tobytes() != expected]


def _same(theirs: object, mine: object) -> bool:
    """Descends only as deep as `mine` goes, however deeply a peer nests its value."""
    if isinstance(mine, list) and isinstance(theirs, list):
        return len(mine) == len(theirs) and all(map(_same, theirs, mine))
    plain = (type(None), int, float, str)
    if not (isinstance(mine, plain) and isinstance(theirs, plain)):
        return False
    return mine == theirs or (mine != mine and theirs != theirs)  # both are NaN


def _names(names: Sequence[object]) -> str:
    safe = (name if isinstance(name, str) and name.isprintable() else _show(name) for name in names)
    return " and ".join(safe)[:_MAX_SHOWN]


def _show(value: object) -> str:
    if value is _ABSENT:
        return "(nothing)"
    try:
        text = " ".join(_brief.repr(value).splitlines())
    except ValueError:  # an integer with too many digits to print
        return "(a huge number)"
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
