"""Making sure that two parties compute the same, without showing either what the other computes.

An author can use a private value as a plain operand by mistake. A checksum in a message would let
the peer try candidates for it, and so would the size of a circuit that has it built in. So steps
and operands go into a hash that stays at home, and the parties compare their hashes by a private
equality test: before the first message that a new operand could shape, and before any value leaves
the computation.
"""

import hashlib
import hmac
from collections.abc import Hashable

import numpy as np

from mpc.primitives import equality
from mpc.primitives.randomness import Random
from mpc.typing import Array
from transport.channel import Channel

STEP = "operand check"
"""The step of a test. It names no operation, since a constant can decide which one comes next."""

_PROOF_SIZE = 16
_NOTHING = np.empty(0, np.uint8)


class Lockstep:
    def __init__(self, channel: Channel, is_first: bool) -> None:
        self._channel = channel
        self._is_first = is_first
        self._hash = hashlib.sha256()
        self._latest_step: int | None = None
        self._seen: set[Hashable] = set()
        self._has_new_operand = self._has_untested_operand = self._has_index = False

    def add_operands(self, line: Hashable, operands: bytes) -> None:
        """Plain operands of one call. Those that the same `line` had before cost no test now."""
        digest = hashlib.sha256(operands).digest()
        self._hash.update(digest)
        self._has_untested_operand = True
        if (line, digest) not in self._seen:
            self._seen.add((line, digest))
            self._has_new_operand = True

    def add_index(self) -> None:
        """A plain index. It shapes nothing, and is in the fingerprint of the steps that use it."""
        self._has_index = True

    def before_step(self, fingerprint: int) -> None:
        """Call it before each message of the engine, with the fingerprint of its step."""
        self._add_step(fingerprint)
        if self._has_new_operand:
            self.test()

    def before_plain_message(self) -> None:
        if self._has_untested_operand:
            self.test()

    def test(self) -> None:
        """Raise a MismatchError at both parties unless their hashes are equal."""
        self._exchange_if_equal(STEP, _NOTHING, 0)

    def open(self, step: str, fingerprint: int, payload: Array, size: int) -> Array:
        """Send bytes that only a peer with the same hash can read, and get its `size` bytes."""
        self._add_step(fingerprint)
        if self._has_new_operand:  # even the size could tell something
            self.test()
        return self._exchange_if_equal(step, payload, size)

    def _add_step(self, fingerprint: int) -> None:
        if fingerprint != self._latest_step:
            self._latest_step = fingerprint
            self._hash.update(b"%x;" % fingerprint)
            self._has_untested_operand |= self._has_index

    def _exchange_if_equal(self, step: str, payload: Array, size: int) -> Array:
        """Swap the test's blinded values, and then payloads encrypted under its key. Each starts
        with zeros, which prove the key."""
        channel, test = self._channel, equality.EqualityTest(self._hash.digest())
        key = test.key(channel.exchange(step, test.blinded, equality.SIZE).tobytes(), channel.peer)
        zeros = np.zeros(_PROOF_SIZE, np.uint8)
        mine = _encrypt(key, self._is_first, np.concatenate([zeros, payload]))
        theirs = _encrypt(key, not self._is_first, channel.exchange(step, mine, _PROOF_SIZE + size))
        if not hmac.compare_digest(theirs[:_PROOF_SIZE].tobytes(), zeros.tobytes()):
            raise channel.other_values(step)
        self._has_new_operand = self._has_untested_operand = self._has_index = False
        return theirs[_PROOF_SIZE:]


def _encrypt(key: bytes, is_from_first: bool, data: Array) -> Array:
    """XOR with a stream of its own for each direction. It decrypts too."""
    return np.asarray(data ^ Random(key + bytes([is_from_first])).bytes(len(data)))
