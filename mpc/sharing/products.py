"""Shares of products of one party's numbers with the other's (Gilboa 1999).

For a receiver's bit c and a sender's vector y, the sender has pads p0 and p1 and sends
p0 − p1 + y. The receiver's pad, plus that message if c is 1, is p0 + c·y, and the sender keeps
−p0. A number is the sum of its bits, each with its weight.

Modulo 2^n, bit i of a number multiplies only the lowest n − i bits of y. So each byte of the number
has its products in a ring that is one byte smaller than the last, which nearly halves the traffic.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpc.ot.correlated import Duplex, Receiver, Sender
from mpc.primitives.blocks import tiles
from mpc.primitives.integers import to_bits
from mpc.primitives.rings import Ring
from mpc.primitives.rings import ring as ring_modulo
from mpc.typing import Array
from transport.channel import CHUNK

_MANY = 256
"""For fewer products, the calls for each byte take longer than the traffic that they save."""


@dataclass(frozen=True)
class Digit:
    """Some bits of a number, with the ring and the weights in which they count."""

    bits: slice
    ring: Ring
    weights: Array

    def lift(self, shares: Array, ring: Ring) -> Array:
        """Shares of this digit's products, as a part of the whole number's."""
        lifted: Array = shares.astype(ring.dtype, copy=False) << self.bits.start
        return lifted


def digits(ring: Ring, bits: int, signed: bool, products: int) -> list[Digit]:
    """Those of a number in two's complement."""
    return _digits(ring, bits, signed, 8 if ring.is_binary and products >= _MANY else bits)


@functools.lru_cache(256)
def _digits(ring: Ring, bits: int, signed: bool, width: int) -> list[Digit]:
    powers = np.array([1 << i for i in range(bits)], object)
    if signed:
        powers[-1] = -powers[-1]
    result = []
    for part in tiles(min(bits, ring.bits) if ring.is_binary else bits, width):
        smaller = ring_modulo(ring.modulus >> part.start)
        result.append(Digit(part, smaller, smaller.reduce(powers[part] >> part.start)))
    return result


def element_size(ring: Ring) -> int:
    """The bytes of an element in a message."""
    return -(-ring.bits // 8)


def _lowest_bytes(elements: Array, size: int) -> Array:
    return np.ndarray(elements.size, f"V{size}", elements, strides=elements.itemsize)


def mask(sender: Sender, ring: Ring, keys: Array, y: Array) -> tuple[Array, Array]:
    """The bytes of the message, and the pads p0, for a row of `y` for each key."""
    zero, one = map(ring.from_pads, sender.pads(keys, y.shape[1] * ring.pad_size))
    np.subtract(zero, one, one)
    one += y
    message = ring.pack(one)
    if (size := element_size(ring)) < ring.size:
        message = _lowest_bytes(message, size).copy()
    return message.reshape(-1).view(np.uint8), zero


def unmask(receiver: Receiver, ring: Ring, keys: Array, choices: Array, message: Array) -> Array:
    """p0 + c·y, with a row for each key."""
    if (size := element_size(ring)) < ring.size:  # what spills into the upper bytes counts for 0
        padded = np.concatenate([message, np.zeros(ring.size, np.uint8)])
        masked = np.ndarray(len(message) // size, ring.dtype, padded, strides=size)
    else:
        masked = ring.unpack(message)
    masked = masked.reshape(len(keys), -1)
    opened = ring.from_pads(receiver.pads(keys, masked.shape[1] * ring.pad_size))
    opened += masked * choices.astype(ring.dtype)[:, None]
    return opened


def _pieces(ring: Ring, shape: Sequence[int]) -> list[tuple[slice, slice, slice]]:
    """Cuts (sums, terms of a sum, columns) into pieces of about one frame."""
    sums, terms, columns = shape
    most = CHUNK // ring.pad_size
    return [
        (some, part, strip)
        for some in tiles(sums, most // max(1, terms * columns))
        for part in tiles(terms, most // max(1, columns))
        for strip in tiles(columns, most)
    ]


def send_sums(sender: Sender, ring: Ring, keys: Array, y: Array) -> Array:
    """The sender's shares of Σₜ choice[i, t]·y[i, t, :], for OTs whose keys are at hand."""
    shares = np.zeros((len(y), y.shape[2]), ring.dtype)
    for some, part, strip in _pieces(ring, y.shape):
        piece = y[some, part, strip]
        message, pads = mask(sender, ring, keys[some, part], piece.reshape(-1, piece.shape[2]))
        sender.channel.send(message)
        shares[some, strip] -= _sum_terms(pads.reshape(piece.shape))
    return shares


def receive_sums(
    receiver: Receiver, ring: Ring, keys: Array, choices: Array, columns: int
) -> Array:
    shares = np.zeros((len(keys), columns), ring.dtype)
    for some, part, strip in _pieces(ring, (*keys.shape, columns)):
        piece = choices[some, part]
        size = piece.size * (strip.stop - strip.start) * element_size(ring)
        message = receiver.channel.receive(size)
        opened = unmask(receiver, ring, keys[some, part].reshape(-1), piece.reshape(-1), message)
        shares[some, strip] += _sum_terms(opened.reshape(*piece.shape, -1))
    return shares


def _sum_terms(terms: Array) -> Array:
    total: Array = terms.sum(axis=1, dtype=terms.dtype)
    return total


def send_numbers(sender: Sender, ring: Ring, keys: Array, y: Array, signed: bool) -> Array:
    """The sender's shares of Σₜ Σⱼ 2^j·choice[i, t, j]·y[i, t, j, :], where y may be the same for
    all j, and the last bit of a `signed` number counts negative."""
    sums, terms, bits = keys.shape
    shares = np.zeros((sums, y.shape[3]), ring.dtype)
    for digit in digits(ring, bits, signed, sums * terms * y.shape[3]):
        part = digit.ring.reduce(y[:, :, digit.bits] if y.shape[2] > 1 else y)
        weighted = (part * digit.weights[:, None]).reshape(sums, -1, y.shape[3])
        own = send_sums(sender, digit.ring, keys[..., digit.bits].reshape(sums, -1), weighted)
        shares += digit.lift(own, ring)
    return shares


def receive_numbers(
    receiver: Receiver, ring: Ring, keys: Array, choices: Array, columns: int
) -> Array:
    sums, terms, bits = keys.shape
    shares = np.zeros((sums, columns), ring.dtype)
    for digit in digits(ring, bits, False, sums * terms * columns):
        some, chosen = (each[..., digit.bits].reshape(sums, -1) for each in (keys, choices))
        shares += digit.lift(receive_sums(receiver, digit.ring, some, chosen, columns), ring)
    return shares


def _round_trips(
    end: Sender | Receiver, sums: int, terms: int, bits: int, columns: int
) -> list[tuple[slice, slice]]:
    """Each batch is one round trip, and bounds the keys and weighted terms held at once."""
    keys = 4 * end.channel.network.batch
    most = min(keys, keys * 8 // max(1, columns)) // bits
    return [(s, t) for t in tiles(terms, most) for s in tiles(sums, most // max(1, terms))]


def send(sender: Sender, ring: Ring, y: Array, bits: int, signed: bool = False) -> Array:
    """The sender's shares of Σₜ x[i, t]·y[i, t, :], where the receiver's x have `bits` bits."""
    sums, terms, columns = y.shape
    shares = np.zeros((sums, columns), ring.dtype)
    for some, part in _round_trips(sender, sums, terms, bits, columns) if columns else []:
        piece = y[some, part, None]
        keys = sender.correlated(piece[..., 0].size * bits).reshape(*piece.shape[:2], bits)
        shares[some] += send_numbers(sender, ring, keys, piece, signed)
        del keys
    return ring.reduce(shares)


def receive(receiver: Receiver, ring: Ring, x: Array, bits: int, columns: int) -> Array:
    shares = np.zeros((len(x), columns), ring.dtype)
    for some, part in _round_trips(receiver, len(x), x.shape[1], bits, columns) if columns else []:
        choices = to_bits(x[some, part], bits)
        keys = receiver.correlated(choices.reshape(-1)).reshape(choices.shape)
        shares[some] += receive_numbers(receiver, ring, keys, choices, columns)
        del keys
    return ring.reduce(shares)


def cross_terms(ots: Duplex, ring: Ring, x: Array, y: Array) -> Array:
    """Shares of Σₜ x[i, t]·y[i, t, :] for each party's x with the other's y, added up."""

    def offer() -> Array:
        return send(ots.sender, ring, y, ring.bits)

    def choose() -> Array:
        return receive(ots.receiver, ring, x, ring.bits, y.shape[2])

    total: Array = offer() + choose() if ots.is_first else choose() + offer()
    return total
