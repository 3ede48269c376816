"""A batch of oblivious PRFs (Kolesnikov, Kumaresan, Rosulek and Trieu 2016), on SoftSpoken.

The receiver has a code word of 192 bits for each bin, and learns F(bin, that word). The sender
learns nothing, and can compute F(bin, c) for any c.

Each bit of the code has its own group of 16 seeds, and so its own four bits of a fresh Δ of 768
bits. The receiver gets a row t, and the sender q = t ⊕ word·Δ, where each bit of the word
multiplies its four bits of Δ. Then F(bin, c) = H(bin, q ⊕ c·Δ). For the receiver's word that is
H(bin, t). Any other pseudorandom word differs in 32 bits or more, except with probability 2^-72,
and so hides 128 bits of Δ.
"""

import numpy as np

from mpc.ot import correlated, ggm, transfers
from mpc.ot.softspoken import Streams
from mpc.primitives.blocks import BLOCK, ZERO, random_blocks, tiles
from mpc.primitives.digests import digest_rows
from mpc.typing import Array

_BLOCKS = 6
"""Of a row. Each is one instance of SoftSpoken."""
CODE_SIZE = _BLOCKS * ggm.GROUPS // 8
"""Bytes of a code word, and what a bin costs."""
_BINS_AT_ONCE = 1 << 13


class Sender:
    def __init__(self, ots: correlated.Receiver, bins: int, salt: bytes) -> None:
        """Run the protocol. The sender of the PRFs is the receiver of the OTs of their seeds."""
        deltas = np.split(random_blocks(_BLOCKS), _BLOCKS)
        missing = np.concatenate([ggm.missing(delta) for delta in deltas])
        offers = np.split(transfers.receive(ots, missing, ggm.LEAVES, ggm.OFFER_SIZE), _BLOCKS)
        streams = [Streams(ggm.regrow(*each)) for each in zip(deltas, offers, strict=True)]
        self._rows = np.empty((bins, _BLOCKS), BLOCK)
        for tile in tiles(bins, _BINS_AT_ONCE):
            message = ots.channel.receive(8 * CODE_SIZE * -(-(tile.stop - tile.start) // 8))
            _extend(streams, deltas, message, self._rows[tile])
        self._delta = np.concatenate(deltas).view("<u4")
        self._salt = salt

    def evaluate(self, bins: Array, codes: Array, width: int) -> Array:
        """`width` bytes of F(bins[i, k], codes[i]) for each i and k."""
        rows = self._rows.take(bins, axis=0).view("<u4")
        rows ^= (_FOURFOLD.take(codes) & self._delta)[:, None]
        hashed = _hash(bins.reshape(-1), rows.reshape(bins.size, -1), self._salt, width)
        return hashed.reshape(*bins.shape, width)


def receive(ots: correlated.Sender, codes: Array, salt: bytes, width: int) -> Array:
    """`width` bytes of F(bin, codes[bin]) for each bin."""
    seeds, offers = zip(*(ggm.grow() for _ in range(_BLOCKS)), strict=True)
    transfers.send(ots, np.concatenate(offers))
    streams = [Streams(each) for each in seeds]
    outputs = np.empty((len(codes), width), np.uint8)
    for tile in tiles(len(codes), _BINS_AT_ONCE):
        rows = np.empty((tile.stop - tile.start, _BLOCKS), BLOCK)
        ots.channel.send(_extend(streams, [ZERO] * _BLOCKS, _transposed(codes[tile]), rows))
        outputs[tile] = _hash(np.arange(tile.start, tile.stop), rows, salt, width)
    return outputs


_FOURFOLD = np.array([sum((b >> i & 1) * 15 << 4 * i for i in range(8)) for b in range(256)], "<u4")
"""A byte with each of its bits four times."""


def _transposed(codes: Array) -> Array:
    """For each bit of the code, that bit of all words."""
    columns = np.ascontiguousarray(codes.T)
    bits = [np.packbits(columns & 1 << bit, axis=1, bitorder="little") for bit in range(8)]
    return np.stack(bits, axis=1)


def _extend(streams: list[Streams], deltas: list[Array], bits: Array, rows: Array) -> Array:
    """Fill `rows`, and give the `bits` of each group with this party's streams added."""
    keys, masked = np.empty(-(-len(rows) // 128) * 128, BLOCK), []
    for block, part in enumerate(bits.reshape(_BLOCKS, ggm.GROUPS, -1)):
        masked.append(streams[block].extend(deltas[block], part, keys))
        rows[:, block] = keys[: len(rows)]
    return np.concatenate(masked)


def _hash(bins: Array, rows: Array, salt: bytes, width: int) -> Array:
    numbers = bins.astype("<u4")[:, None]
    return digest_rows(np.hstack([numbers, rows.view("<u4")]).view(np.uint8), salt, width)
