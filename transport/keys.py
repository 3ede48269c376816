"""Curve25519 keys."""

import os
import re
from dataclasses import dataclass, field

import zmq
from zmq.utils import z85

from transport.errors import InputError

_PRIME = 2**255 - 19
_OLDEST_LIBZMQ = (4, 3, 3)
"""Before it, any caller could block a CURVE listener without a key (CVE-2020-15166)."""


def parse_key(text: object, where: str) -> bytes:
    """The 32 bytes of a key written in hex. The error never quotes it: it may be secret."""
    if not isinstance(text, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise InputError(f"{where} must be 64 hex digits in quotes, as `mpc keygen` wrote it.")
    return bytes.fromhex(text.strip())


def parse_public_key(text: object, where: str) -> bytes:
    """It refuses points of small order, such as a placeholder of zeros: CURVE cannot use them."""
    key = parse_key(text, where)
    x, z = int.from_bytes(key, "little") % 2**255, 1
    for _ in range(3):  # eight times such a point is the point at infinity (RFC 7748)
        x, z = (x * x - z * z) ** 2, 4 * x * z * (x * x + 486662 * x * z + z * z)
        x, z = x % _PRIME, z % _PRIME
    if z == 0:
        raise InputError(f"{where} is no usable key. Paste the one that `mpc keygen` printed.")
    return key


@dataclass(frozen=True)
class Key:
    """A party's key pair."""

    secret: bytes = field(repr=False)

    def __post_init__(self) -> None:
        _check_libzmq()  # every encrypted link starts from a key

    @classmethod
    def generate(cls) -> "Key":
        return cls(os.urandom(32))

    @property
    def public(self) -> bytes:
        return bytes(z85.decode(zmq.curve_public(z85.encode(self.secret))))


def _check_libzmq() -> None:
    if zmq.zmq_version_info() < _OLDEST_LIBZMQ:
        flaw = f"is version {zmq.zmq_version()}, and has known security holes before 4.3.3"
    elif not zmq.has("curve"):
        flaw = "was built without CURVE, so it cannot encrypt"
    else:
        return
    raise InputError(
        f"The libzmq that pyzmq uses here {flaw}. pyzmq's own wheel brings one that works: "
        "pip install --force-reinstall --only-binary pyzmq pyzmq"
    )
