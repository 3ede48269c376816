"""1-of-N OT of single bits, for N up to 64: a table is one word, masked as in `mpc.ot.transfers`.

All tables travel together, after all choices, so any number of them take two flights.
"""

import numpy as np

from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import tiles
from mpc.typing import Array

_TABLES_AT_ONCE = 1 << 14
_HAS_BIT = np.array([[sum(1 << j for j in range(64) if j >> i & 1)] for i in range(6)], np.uint64)


def offer(sender: Sender, tables: Array, option_bits: int) -> None:
    """Offer bit j of each table as its option j."""
    tables = tables.astype(_word(option_bits))
    has_bit = _HAS_BIT[:option_bits].astype(tables.dtype)
    for tile in tiles(len(tables), _TABLES_AT_ONCE):
        keys = sender.correlated(option_bits * (tile.stop - tile.start))
        zero, one = (
            pad.view(tables.dtype).reshape(option_bits, -1)
            for pad in sender.pads(keys, tables.itemsize)
        )
        tables[tile] ^= np.bitwise_xor.reduce(zero ^ (zero ^ one) & has_bit)
    # Bits beyond the options hold the bare mask under pads that the receiver can have.
    sender.channel.send(tables & (1 << (1 << option_bits)) - 1)


def fetch(receiver: Receiver, options: Array, option_bits: int) -> Array:
    """The chosen bit of each table, for a vector of options in uint8."""
    places = np.arange(option_bits, dtype=np.uint8)[:, None]
    pads = np.empty(len(options), _word(option_bits))
    for tile in tiles(len(options), _TABLES_AT_ONCE):
        keys = receiver.correlated((options[tile] >> places & 1).reshape(-1))
        parts = receiver.pads(keys, pads.itemsize).view(pads.dtype)
        pads[tile] = np.bitwise_xor.reduce(parts.reshape(option_bits, -1))
    pads ^= receiver.channel.receive(pads.nbytes).view(pads.dtype)
    bits: Array = (pads >> options).astype(np.uint8) & 1
    return bits


def _word(option_bits: int) -> str:
    return f"<u{max(1, (1 << option_bits) // 8)}"
