"""The holders' common secret, and checks on what a peer sends."""

import hashlib

import numpy as np

import mpc
from mpc.typing import Array


def expect(value: object, sender: str, what: str, dtype: str, *shape: int | None) -> Array:
    """`value`, if it is an array of that type and shape. None stands for any length."""
    if not (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and value.ndim == len(shape)
        and all(size in (None, got) for size, got in zip(shape, value.shape, strict=True))
    ):
        raise mpc.PeerError.malformed(sender, what)
    return value


def expect_below(value: object, sender: str, what: str, bound: int, *shape: int | None) -> Array:
    """`value`, if it is an array of that shape with numbers from 0 to `bound` − 1."""
    numbers = expect(value, sender, what, "<i8", *shape)
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < bound:
        raise mpc.PeerError.malformed(sender, what)
    return numbers


def receive_array(s: mpc.Session, sender: str, what: str, dtype: str, *shape: int) -> Array:
    limit = np.dtype(dtype).itemsize * int(np.prod(shape))
    return expect(s.receive(sender, limit=limit), sender, what, dtype, *shape)


class Seed:
    """A secret from which both holders derive the same keys and random values."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    @classmethod
    def agree(cls, s: mpc.Session) -> "Seed":
        """A fresh secret of the two parties of `s`, to which each contributes."""
        mine = mpc.Random().bytes(32)
        theirs = expect(
            s.exchange(mine, random=True, limit=32), s.peer, "share of the seed", "u1", 32
        )
        return cls((mine ^ theirs).tobytes())

    def key(self, purpose: str) -> bytes:
        return hashlib.blake2b(purpose.encode(), key=self._secret, digest_size=32).digest()

    def random(self, purpose: str) -> mpc.Random:
        return mpc.Random(self.key(purpose))
