"""A punctured PRF (GGM) for SoftSpoken's seeds: of each group of 16, one party gets all but one.

A group is the leaves of a binary tree in which each node's hash gives its two children
(Goldreich, Goldwasser and Micali). The four siblings along a leaf's path give every other leaf, so
they are what the sender of the extension fetches, by one 1-of-16 OT.
"""

import hashlib
import os

import numpy as np

from mpc.primitives.blocks import BLOCK
from mpc.typing import Array

GROUPS, DEPTH = 32, 4
LEAVES = 1 << DEPTH
OFFER_SIZE = 16 * DEPTH


def _children(level: list[bytes]) -> list[bytes]:
    digests = [hashlib.sha256(b"twoparty seeds" + node).digest() for node in level]
    return [half for digest in digests for half in (digest[:16], digest[16:])]


def grow() -> tuple[Array, Array]:
    """All seeds, and `offers[group, x]`: the bytes that give all of a group but seed x."""
    seeds, offers = [], []
    for _ in range(GROUPS):
        levels = [[os.urandom(16)]]
        for _ in range(DEPTH):
            levels.append(_children(levels[-1]))
        seeds += levels[-1]
        for x in range(LEAVES):
            offers += [levels[d][x >> DEPTH - d ^ 1] for d in range(1, DEPTH + 1)]
    offered = np.frombuffer(b"".join(offers), np.uint8).reshape(GROUPS, LEAVES, OFFER_SIZE)
    return np.frombuffer(b"".join(seeds), BLOCK), offered


def missing(delta: Array) -> Array:
    """The seed that the holder of `delta` lacks in each group: four of its bits."""
    data = delta.view(np.uint8)
    return np.stack([data & 15, data >> 4], axis=1).reshape(GROUPS)


def regrow(delta: Array, offers: Array) -> Array:
    """The seeds, each at its number XOR the missing one's. The first, unknown, is arbitrary."""
    seeds = []
    for x, offer in zip(missing(delta).tolist(), offers, strict=True):
        level = [bytes(16)]
        for d, sibling in enumerate(offer.reshape(DEPTH, 16), 1):
            level = _children(level)
            level[x >> DEPTH - d ^ 1] = sibling.tobytes()
        seeds += [level[number ^ x] for number in range(LEAVES)]
    return np.frombuffer(b"".join(seeds), BLOCK)
