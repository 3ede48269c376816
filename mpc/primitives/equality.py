"""A private equality test, by Diffie-Hellman on a generator that is the value's hash (SPEKE).

With H a hash into Curve25519, one party sends a·H(x) and the other b·H(y), for fresh a and b. Each
multiplies what it gets by its own scalar. The results, ab·H(y) and ab·H(x), are the same exactly if
x = y. Otherwise the other party's result looks random, so that no guess at its value can be tried.
"""

import hashlib
import secrets

import gmpy2
from Crypto.PublicKey.ECC import EccXPoint  # type: ignore[attr-defined]

from transport.errors import PeerError

SIZE = 32
"""Bytes of a point, which is given by its x."""

_PRIME = 2**255 - 19
_A = 486662
"""The curve is y² = x³ + A·x² + x."""
_COFACTOR = 8


class EqualityTest:
    """One party's side of one test. A second use of its scalar would allow a second guess."""

    def __init__(self, value: bytes) -> None:
        self._scalar = _COFACTOR * (secrets.randbits(251) | 1 << 251)  # as in X25519
        self.blinded = self._times_scalar(_hash_to_curve(value))

    def key(self, blinded: bytes, peer: str) -> bytes:
        """From the peer's blinded value. The peer gets the same key if the values are equal."""
        x = int.from_bytes(blinded, "little")
        try:
            if len(blinded) != SIZE or x >= _PRIME or not _is_on_curve(x):
                raise ValueError
            return self._times_scalar(x)  # which refuses the point at infinity
        except ValueError:
            raise PeerError.about(
                peer, "sent a value outside the group. Check that it runs twoparty."
            ) from None

    def _times_scalar(self, x: int) -> bytes:
        return int((EccXPoint(x, "curve25519") * self._scalar).x).to_bytes(SIZE, "little")


def _hash_to_curve(value: bytes) -> int:
    """Elligator 2: for a hash r, one of x = −A / (1 + 2r²) and −A − x is on the curve."""
    r = int.from_bytes(hashlib.sha512(b"twoparty equality" + value).digest())
    x = int(-_A * gmpy2.invert(1 + 2 * r * r, _PRIME) % _PRIME)
    return x if _is_on_curve(x) else (-_A - x) % _PRIME


def _is_on_curve(x: int) -> bool:
    return bool(gmpy2.jacobi(x * (x * x + _A * x + 1), _PRIME) == 1)
