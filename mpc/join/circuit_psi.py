"""A join with shared results: circuit-PSI (Pinkas, Schneider, Tkachenko and Yanai 2019).

Input: the owner's keys, each with a value, and the seeker's keys. Keys are rows of bytes of one
length, and distinct within a party. Output: for each key that the seeker asks about, XOR shares of
whether the owner has it, and of its value if so and of noise if not. Neither party learns anything.

1. The seeker puts each key in one of its three bins of a cuckoo table.
2. It learns F(bin, key) from an oblivious PRF, which the owner can evaluate everywhere.
3. The owner draws a tag and a mask for each bin. For each of its keys and that key's three bins, it
   stores (tag, value ⊕ mask) under F(bin, key): part of F is the key in the store, and the rest a
   pad. It sends the store.
4. The seeker decodes one entry for each bin. That and the owner's (tag, mask) are shares of
   (0, value) if the owner has the key, and else of noise. The two compare their tags on shares.
5. A permutation that only the seeker knows takes the results from the bins to its own order.

The views are noise, with BLAKE2b as a random oracle and a fresh salt from both parties. Empty bins
get random inputs, and missing or repeated keys random ones, so every table is sized by rows. The
seeker knows the pad of at most one entry in a bin, and under it lie that bin's fresh tag and mask.
So all stored values are uniform to it, and then so are the cells. Steps 4 and 5 send only masked
bits and rows, and the map of the bins is never opened.

At the most keys, the table overflows, the store has no solution, two code words are too close, or a
tag agrees by chance in fewer than one join in 2⁴⁰ each. A failure ends the run, since a silent
retry would show the peer a seed under which the keys collide.
"""

import os
from dataclasses import dataclass

import numpy as np

from mpc.join import cuckoo, oprf, store
from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import tiles
from mpc.primitives.digests import digest_rows
from mpc.primitives.randomness import Random, derive
from mpc.sharing import equality, permutation
from mpc.sharing.rows import Rows
from mpc.typing import Array

MAX_KEYS = 1 << 24
"""Up to here, tags of 64 bits agree by chance in fewer than one join in 2^40."""
_TAG_SIZE = 8
_KEYS_AT_ONCE = 1 << 12


@dataclass(frozen=True)
class Sizes:
    """All that is public, and all that the traffic depends on."""

    owned: int
    sought: int
    value_bits: int
    has_repeats: bool
    """Whether the seeker may ask about a key more than once."""

    @property
    def bins(self) -> int:
        return cuckoo.size(self.sought)

    @property
    def value_size(self) -> int:
        return -(-self.value_bits // 8)

    @property
    def entry_size(self) -> int:
        return _TAG_SIZE + self.value_size


def offer(ots: Duplex, sizes: Sizes, keys: Array, values: Array) -> tuple[Array, Array]:
    """The owner's side. A value is a row of bytes, with its lowest bit first."""
    seed = _joint_seed(ots)
    options, codes = _hashed(keys, seed, sizes.bins)
    prf = oprf.Sender(ots.receiver, sizes.bins, derive(seed, "prf"))
    masks = Random().bytes(sizes.bins * sizes.entry_size).reshape(sizes.bins, -1)
    entries = np.empty((*options.shape, store.HASH_SIZE + sizes.entry_size), np.uint8)
    for tile in tiles(len(keys), _KEYS_AT_ONCE):
        entries[tile] = prf.evaluate(options[tile], codes[tile], entries.shape[2])
        entries[tile, :, store.HASH_SIZE :] ^= masks.take(options[tile], axis=0)
        entries[tile, :, store.HASH_SIZE + _TAG_SIZE :] ^= values[tile, None]
    del prf
    ots.channel.send(store.encode(*np.hsplit(entries.reshape(options.size, -1), [store.HASH_SIZE])))
    del entries
    return _results(ots, sizes, masks, None)


def seek(ots: Duplex, sizes: Sizes, keys: Array, asked: Array) -> tuple[Array, Array]:
    """The seeker's side. Result i is for keys[asked[i]]."""
    seed = _joint_seed(ots)
    options, codes = _hashed(keys, seed, sizes.bins)
    places = cuckoo.place(options, sizes.bins)
    table = Random().bytes(sizes.bins * oprf.CODE_SIZE).reshape(sizes.bins, -1)
    table[places] = codes
    width = store.HASH_SIZE + sizes.entry_size
    outputs = oprf.receive(ots.sender, table, derive(seed, "prf"), width)
    hashes, pads = np.hsplit(outputs, [store.HASH_SIZE])
    cells = ots.channel.receive(store.size(cuckoo.CHOICES * sizes.owned) * sizes.entry_size)
    entries = store.decode(cells.reshape(-1, sizes.entry_size), hashes) ^ pads
    del cells
    return _results(ots, sizes, entries, places[asked])


def _joint_seed(ots: Duplex) -> bytes:
    mine = np.frombuffer(os.urandom(16), np.uint8)
    return bytes(mine ^ ots.channel.exchange(mine))


def _hashed(keys: Array, seed: bytes, bins: int) -> tuple[Array, Array]:
    """Each key's three bins, and its code word."""
    hashes = digest_rows(keys, derive(seed, "keys"), cuckoo.HASH_SIZE + oprf.CODE_SIZE)
    return cuckoo.choices(hashes[:, : cuckoo.HASH_SIZE], bins), hashes[:, cuckoo.HASH_SIZE :]


def _results(ots: Duplex, sizes: Sizes, entries: Array, order: Array | None) -> tuple[Array, Array]:
    """Steps 4 and 5. The bit for "found" travels as the top bit of the value's last byte, or of
    one more if that has no room."""
    found = equality.equal(ots, entries[:, :_TAG_SIZE])
    rows = np.zeros((len(entries), sizes.value_bits // 8 + 1), np.uint8)
    rows[:, : sizes.value_size] = entries[:, _TAG_SIZE:]
    rows[:, -1] = rows[:, -1] & 127 | found << 7
    [moved] = permutation.permute(ots, [Rows(rows)], order, sizes.sought, not sizes.has_repeats)
    return moved.data[:, -1] >> 7, moved.data[:, : sizes.value_size]
