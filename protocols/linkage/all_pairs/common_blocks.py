"""Private set intersection of the holders' block keys, to find the blocks that both have.

The keys cannot simply be sent. They are hashes under a key that both holders know, so the other
could test every value that it can guess.
"""

import math

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.all_pairs.comparison import Block, Operand, Rule, close_pairs
from protocols.linkage.messages import expect_below
from protocols.linkage.methods import MAX_RECORDS

_KEY_BITS = 64
_EQUAL = Rule((mpc.Bit, mpc.Int(2)), _KEY_BITS, 2 * _KEY_BITS + 2)
_KEYS_PER_BIN = 256


def common_blocks(s: mpc.Session, keys: Array, hashes: Array) -> tuple[Array, list[Block]]:
    """This holder's rows, block after block, and where each common block lies for both holders.

    `keys` has each row's block, or 0. `hashes` is a second, independent hash of it. Each holder
    learns the number of the other's blocks, and the size of those that it has too.
    """
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    distinct, first, counts = (each[distinct != 0] for each in (distinct, first, counts))
    theirs = s.exchange(len(distinct), limit=0)
    if type(theirs) is not int or not 0 <= theirs <= MAX_RECORDS:
        raise mpc.PeerError.malformed(s.peer, "number of blocks")
    common = _intersect(s, distinct, hashes[first], theirs)
    # Both put the blocks in the order of their keys, which is a random one.
    common.sort()
    sizes = counts[common].astype("<i8")
    answer = s.exchange(sizes, random=True, limit=sizes.nbytes)
    others = expect_below(answer, s.peer, "list of block sizes", MAX_RECORDS + 1, len(sizes))
    rows = np.flatnonzero(np.isin(keys, distinct[common]))
    runs = [
        [slice(end - size, end) for size, end in zip(e.tolist(), e.cumsum().tolist(), strict=True)]
        for e in ((sizes, others) if s.me == s.parties[0] else (others, sizes))
    ]
    return rows[np.argsort(keys[rows], kind="stable")], list(zip(*runs, strict=True))


def _intersect(s: mpc.Session, keys: Array, hashes: Array, their_count: int) -> Array:
    """The positions of the keys that both holders have.

    Keys are hashed into bins, and a key is compared securely with each of the other's in its bin.
    Every bin is padded to the same size and shuffled, so that it hides how many keys it holds.
    """
    own = s.parties.index(s.me)
    counts = (len(keys), their_count)[:: -1 if own else 1]
    bins = max(1, min(counts) // _KEYS_PER_BIN)
    sizes = [_capacity(count, bins) for count in counts]
    places = np.full((bins, sizes[own]), -1)
    bin_of = (hashes % np.uint64(bins)).astype(np.int64)
    order, random = np.argsort(bin_of), mpc.Random()
    loads = np.bincount(bin_of, minlength=bins)
    for number, members in enumerate(np.split(order, loads.cumsum()[:-1])):
        places[number, random.permutation(sizes[own])[: len(members)]] = members
    slots = places.ravel()
    bits = np.zeros((len(slots), _KEY_BITS), np.int8)
    bits[slots >= 0] = np.unpackbits(keys[slots[slots >= 0], None].view(np.uint8), axis=1)
    # x·(2y − 1) − |y| is minus the Hamming distance. An empty place has 1 less.
    operand = (
        Operand(2 * bits - 1, -bits.sum(axis=1))
        if own
        else Operand(bits, np.zeros(len(slots), int))
    )
    operand.offsets[slots < 0] -= 1
    a, b = sizes
    blocks = [(slice(i * a, (i + 1) * a), slice(i * b, (i + 1) * b)) for i in range(bins)]
    rows, columns, _ = close_pairs(s, operand, _EQUAL, blocks)
    found: Array = slots[columns if own else rows]
    return found


def _capacity(count: int, bins: int) -> int:
    """The size of a bin. By Bernstein's inequality, one overflows with probability below 2^-40."""
    exponent = math.log(bins) + 40 * math.log(2)
    mean = count / bins
    return min(count, math.ceil(mean + math.sqrt(2 * mean * exponent) + 2 * exponent / 3))
