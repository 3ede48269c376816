"""OT of random, correlated and chosen messages, all hashed from the keys of correlated OT.

A random OT's two messages are the pads p0 and p1 of its key. For a caller's own correlation Δ, the
sender keeps p0 and sends p0 ⊕ p1 ⊕ Δ, which turns p1 into p0 ⊕ Δ.

Chosen messages take 1-of-N OT (Naor and Pinkas 1999), of which 1-of-2 is the smallest case.
Each bit of the choice is one random OT. A message's pad is the XOR of one pseudorandom function
for each bit, keyed by that bit's key and evaluated at the message's index. So the index is hashed
together with all of its keys, and no pad or part of one is used twice.
"""

import numpy as np

from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import tiles
from mpc.primitives.integers import to_bits
from mpc.typing import Array

_KEYS_AT_ONCE = 1 << 20
_BYTES_AT_ONCE = 1 << 18


def send_random(sender: Sender, count: int, size: int) -> Array:
    """Random bytes `[transfer, option]`."""
    messages = np.empty((count, 2, size), np.uint8)
    for batch in tiles(count, _KEYS_AT_ONCE):
        keys = sender.correlated(batch.stop - batch.start)
        messages[batch, 0], messages[batch, 1] = sender.pads(keys, size)
    return messages


def receive_random(receiver: Receiver, choices: Array, size: int) -> Array:
    messages = np.empty((len(choices), size), np.uint8)
    for batch in tiles(len(choices), _KEYS_AT_ONCE):
        messages[batch] = receiver.pads(receiver.correlated(choices[batch]), size)
    return messages


def send_correlated(sender: Sender, correlations: Array) -> Array:
    """The messages for choice 0. Those for choice 1 differ by the rows of `correlations`."""
    pads = send_random(sender, *correlations.shape)
    sender.channel.send(pads[:, 0] ^ pads[:, 1] ^ correlations)
    return pads[:, 0].copy()


def receive_correlated(receiver: Receiver, choices: Array, size: int) -> Array:
    messages = receive_random(receiver, choices, size)
    messages ^= receiver.channel.receive(messages.size).reshape(messages.shape) * choices[:, None]
    return messages


def _index_bits(options: int) -> int:
    return max(1, (options - 1).bit_length())


def send(sender: Sender, messages: Array) -> None:
    """Offer the bytes `messages[transfer, option]`."""
    count, options, size = messages.shape
    bits = _index_bits(options)
    has_bit = to_bits(np.arange(options), bits).T.astype(bool)[:, :, None]
    for batch in tiles(count, _KEYS_AT_ONCE // bits):
        offered = messages[batch]
        keys = sender.correlated(len(offered) * bits).reshape(-1, bits)
        for tile in tiles(len(offered), _BYTES_AT_ONCE // (options * size)):
            masked = offered[tile].copy()
            for bit in range(bits):
                zero, one = sender.pads(keys[tile, bit], options * size)
                masked ^= np.where(has_bit[bit], *(p.reshape(masked.shape) for p in (one, zero)))
            sender.channel.send(masked)


def receive(receiver: Receiver, choices: Array, options: int, size: int) -> Array:
    """The `size` bytes of each chosen message."""
    bits = _index_bits(options)
    messages = np.empty((len(choices), size), np.uint8)
    for batch in tiles(len(choices), _KEYS_AT_ONCE // bits):
        wanted, found = choices[batch], messages[batch]
        keys = receiver.correlated(to_bits(wanted, bits).reshape(-1)).reshape(-1, bits)
        for tile in tiles(len(wanted), _BYTES_AT_ONCE // (options * size)):
            count = tile.stop - tile.start
            opened = receiver.channel.receive(count * options * size).reshape(count, -1)
            for bit in range(bits):
                opened = opened ^ receiver.pads(keys[tile, bit], options * size)
            found[tile] = opened.reshape(count, options, size)[np.arange(count), wanted[tile]]
    return messages
