"""Oblivious transfer as authors use it: of chosen messages, of random ones, and of correlated ones.

The sender's header says which, so one call receives them all. Every message is masked by a hash of
the engine's keys, so its own correlation never reaches an author.
"""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.primitives.rings import Ring
from mpc.runtime.exchanges import Pair
from mpc.typing import Array
from mpc.values.plain import scaled, whole
from mpc.values.shares.conversions import ring_of
from mpc.values.types import MAX_BITS, UInt
from transport.errors import InputError, PeerError
from transport.values import receive_value, refuse_masked, send_value

MAX_OT_BYTES = 1 << 24
"""Of all the options of one transfer."""

_DTYPE = re.compile(r"\|b1|[<>|][iu][1248]|[<>]f[248]|\|[SV][1-9][0-9]{0,7}")


@dataclass(frozen=True)
class _Offer:
    """What the receiver is told."""

    kind: str
    """`chosen`, `random`, `xor` or `sum`."""
    element: np.dtype[Any] | Ring
    options: int
    shape: Shape
    """Of the transfers."""
    vector: Shape
    """Of one message: empty, or its length."""

    @property
    def size(self) -> int:
        """The bytes of one message."""
        each = self.element.size if isinstance(self.element, Ring) else self.element.itemsize
        return each * math.prod(self.vector)

    @property
    def is_within_limits(self) -> bool:
        return 0 < self.options * self.size <= MAX_OT_BYTES

    def note(self, pair: Pair, receiver: str) -> None:
        what = f"1 of {self.options}"
        pair.recorder.opened("ot", pair.peer, [receiver], what, math.prod(self.shape))

    def announce(self, pair: Pair) -> None:
        if not self.is_within_limits:
            raise InputError(
                f"The options of one OT may have 1 to {MAX_OT_BYTES:,} bytes together."
            )
        pair.context.begin_source("OT")
        element = self.element.modulus if isinstance(self.element, Ring) else self.element.str
        header = [self.kind, element, self.options, self.shape, self.vector]
        self.note(pair, pair.peer)
        send_value(pair.channel.for_plain_values(), pair.channel.step, header)

    @classmethod
    def hear(cls, pair: Pair) -> "_Offer":
        pair.context.begin_source("OT")
        match receive_value(pair.channel.for_plain_values(), pair.channel.step, 0):
            case [str(kind), code, int(options), list(shape), [] | [int()] as vector] if (
                options == 2 or (kind == "chosen" and options > 0)
            ) and (element := _element(kind, code)) is not None:
                offer = cls(kind, element, options, tuple(shape[:64]), tuple(vector))
                if offer.is_within_limits:
                    return offer
        raise PeerError.malformed(pair.peer, "OT")


def _element(kind: str, code: object) -> np.dtype[Any] | Ring | None:
    if kind == "sum" and isinstance(code, int) and code > 1 and not code >> MAX_BITS:
        return ring_of(code)
    if kind in ("chosen", "random", "xor") and isinstance(code, str) and _DTYPE.fullmatch(code):
        return np.dtype(code)
    return None


def send(pair: Pair, messages: object, vectors: bool) -> None:
    offered = _as_array(messages)
    shape, vector = _split(offered.shape, vectors)
    if not (shape and shape[-1]):
        raise InputError(
            "Each transfer's options lie along the last axis of an OT's messages, which are a "
            "NumPy array or lists of numbers. With vectors=True, they lie along the one before."
        )
    offer = _Offer("chosen", offered.dtype, shape[-1], shape[:-1], vector)
    pair.before_showing("offer", offered)
    offer.announce(pair)
    pair.context.backend.send_ot(_bytes_of(offered).reshape(-1, offer.options, offer.size))


def send_random(pair: Pair, shape: Shape, size: int) -> Array:
    offer = _Offer("random", np.dtype(np.uint8), 2, shape, (whole(size, "size", 1),))
    offer.announce(pair)
    pads = pair.context.backend.send_random_ot(math.prod(shape), offer.size)
    return pads.reshape(*shape, 2, offer.size)


def send_correlated(pair: Pair, correlations: object, modulus: int | None, vectors: bool) -> Any:
    backend, ring = pair.context.backend, None if modulus is None else ring_of(modulus)
    if ring is None:
        deltas = _as_array(correlations)
        if deltas.dtype.kind not in "iu":
            raise InputError("An OT's correlations are integers. For bits or bytes, use uint8.")
    else:
        deltas = ring.reduce(scaled(correlations, 1, False, "A correlation", "Scale it to one."))
    shape, vector = _split(deltas.shape, vectors)
    offer = _Offer("sum" if ring else "xor", ring or deltas.dtype, 2, shape, vector)
    offer.announce(pair)
    if ring is None:
        own = backend.send_correlated_ot(_bytes_of(deltas).reshape(-1, offer.size)).view(
            deltas.dtype
        )
    else:
        own = ring.reduce(-backend.send_products(ring, deltas.reshape(-1, 1, math.prod(vector)), 1))
    return _result(own.reshape(deltas.shape))


def receive(pair: Pair, choices: object, is_random: bool) -> Any:
    backend, offer = pair.context.backend, _Offer.hear(pair)
    wanted = UInt(63).encode(choices, "The choice").astype(np.int64)
    if wanted.shape != offer.shape or (wanted >= offer.options).any():
        raise InputError(
            f"{pair.name} offers transfers of shape {offer.shape} with {offer.options} options. "
            f"The choices need that shape, and must be below {offer.options}."
        )
    offer.note(pair, pair.me)
    flat = wanted.reshape(-1)
    if isinstance(offer.element, Ring):
        data = backend.receive_products(offer.element, flat[:, None], 1, math.prod(offer.vector))
    elif offer.kind == "chosen":
        pair.before_showing("choice", flat)
        data = backend.receive_ot(flat, offer.options, offer.size).reshape(-1).view(offer.element)
    else:
        fetch = backend.receive_correlated_ot if offer.kind == "xor" else backend.receive_random_ot
        data = fetch(flat.astype(np.uint8), offer.size).reshape(-1).view(offer.element)
    result = _result(data.reshape((*offer.shape, *offer.vector)))
    with pair.recorder.random(is_random or offer.kind != "chosen"):
        pair.recorder.learned("ot", pair.peer, result)
    return result


def _result(array: Array) -> Any:
    return array.tolist() if array.dtype.kind == "V" or not array.ndim else array


def _split(shape: Shape, vectors: bool) -> tuple[Shape, Shape]:
    if vectors and not shape:
        raise InputError("With vectors=True, an OT's vectors lie along a last axis. There is none.")
    return (shape[:-1], shape[-1:]) if vectors else (shape, ())


def _bytes_of(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _as_array(messages: object) -> Array:
    """The receiver is told the dtype, so that of lists must not depend on the values, as NumPy's
    own choice would."""
    refuse_masked(messages, "An OT's message")
    items = np.asarray(messages) if isinstance(messages, np.ndarray) else _listed(messages)
    if not _DTYPE.fullmatch(items.dtype.str):
        raise InputError(
            "The messages of an OT are a NumPy array, or lists of whole numbers that fit int64 or "
            "of bytes of one length."
        )
    return items


def _listed(messages: object) -> Array:
    """Lists as an array, which is left of dtype object if they will not do."""
    items = np.array(messages, object)
    if all(isinstance(n, numbers.Integral) and -(2**63) <= int(n) < 2**63 for n in items.flat):
        return items.astype(np.int64)
    if len({len(each) if isinstance(each, bytes) else 0 for each in items.flat}) == 1:
        first = items.flat[0]
        if isinstance(first, bytes) and first:
            return np.frombuffer(b"".join(items.flat), f"V{len(first)}").reshape(items.shape)
    return items
