"""The WebSocket messages of parties and the relay, and the proof of a party's key.

All are binary. A connection starts with two:

1. The relay's challenge: "twoparty relay 1" and a fresh Curve25519 public key.
2. The party's hello: a proof (32 bytes), its public key and its peer's (32 each), its token and its
   peer's (16 each), and the relay's URL. A token is random and names one tunnel. The peer's is zero
   until it is known.

The proof is the HMAC-SHA-256 of the challenge and the rest of the hello, keyed by the X25519 secret
of the party's key and the fresh one. So it cannot be replayed. It covers the URL, so a relay cannot
pass on another's challenge and use the answer there. CURVE derives its keys with another function,
so a proof is of no use against a link either.

Each later message has a kind (1 byte), a number (8 bytes, little-endian) and a body:

    DATA                  up to 256 KiB of the stream, from this offset
    ACK                   the stream has arrived up to this offset. The body is the sender's token.
                          The first on a connection says where to resume
    END                   the party has hung up. The other tunnel answers in kind
    PAIRED, ALONE, BUSY   the relay's heartbeat: the peer is there, is not, or is in another run.
                          The number is the milliseconds that it has waited for this party's bytes
"""

import hmac
import os
import struct
from dataclasses import dataclass
from enum import IntEnum

from Crypto.Protocol.DH import import_x25519_private_key, import_x25519_public_key, key_agreement

GREETING = b"twoparty relay 1"
"""The start of a challenge. Its number is raised whenever a message here changes."""

MAX_DATA = 256 * 1024
HEAD = struct.Struct("<BQ")
"""A message's kind, and a number."""
MAX_MESSAGE = HEAD.size + MAX_DATA

BEAT_SECONDS = 0.5

TOKEN_SIZE = 16
ANYONE = bytes(TOKEN_SIZE)

_PROOF_SIZE = 32
_HELLO = struct.Struct(f"<32s32s{TOKEN_SIZE}s{TOKEN_SIZE}s")


class Kind(IntEnum):
    # From one party to the other:
    DATA = 0  # the sender's stream, from this offset on
    ACK = 1  # the sender has the receiver's stream up to this offset; its token follows
    END = 2  # the sender's party has hung up
    # The relay's heartbeats. Their number is for how many ms it has waited for this party's bytes:
    PAIRED = 3
    ALONE = 4  # the peer is not connected
    BUSY = 5  # the peer is connected, but to another process of this party


class Refusal(IntEnum):
    """Why the relay turns a caller away, as a WebSocket close code."""

    KEY = 4000
    URL = 4001
    PEER = 4002
    FULL = 4003


class Malformed(ValueError):
    """A message that neither a party nor a relay would send."""


@dataclass(frozen=True)
class Hello:
    """A party's answer to the challenge: who it is, and whom it wants."""

    public_key: bytes
    peer_key: bytes
    token: bytes
    """Random, and the same on all connections that carry one stream."""
    peer_token: bytes
    """ANYONE until the peer has answered."""
    url: str
    """As the party dialled it, so that one relay cannot use a proof at another."""

    def prove(self, secret: bytes, challenge: bytes) -> bytes:
        if not challenge.startswith(GREETING):
            raise Malformed
        body = _HELLO.pack(self.public_key, self.peer_key, self.token, self.peer_token)
        body += self.url.encode()
        return _proof(secret, challenge.removeprefix(GREETING), challenge, body) + body


class Challenge:
    """A Curve25519 key that the relay makes for one connection."""

    def __init__(self) -> None:
        self._secret = os.urandom(32)
        public = import_x25519_private_key(self._secret).public_key()
        self.message = GREETING + public.export_key(format="raw")

    def verify(self, answer: bytes) -> Hello:
        """The hello, if its sender holds the secret of the key that it names."""
        proof, body = answer[:_PROOF_SIZE], answer[_PROOF_SIZE:]
        if len(body) < _HELLO.size:
            raise Malformed
        key, peer_key, token, peer_token = _HELLO.unpack_from(body)
        if not hmac.compare_digest(proof, _proof(self._secret, key, self.message, body)):
            raise Malformed
        return Hello(key, peer_key, token, peer_token, body[_HELLO.size :].decode("latin-1"))


def _proof(secret: bytes, public: bytes, challenge: bytes, body: bytes) -> bytes:
    """HMAC-SHA-256(X25519(secret, public), challenge ‖ body)"""
    try:
        shared = key_agreement(
            static_priv=import_x25519_private_key(secret),
            static_pub=import_x25519_public_key(public),
            kdf=bytes,
        )
    except ValueError:  # not 32 bytes, or a point of small order
        raise Malformed from None
    return hmac.digest(shared, challenge + body, "sha256")
