"""Blocking: only records with an equal key in some pass are compared."""

import hashlib

import numpy as np

from mpc.typing import Array
from protocols.linkage.messages import Seed
from protocols.linkage.records import Records


def block_keys(records: Records, seed: Seed, purpose: str = "block") -> Array:
    """`keys[pass, row]` is a keyed hash of the row's block, or 0 if it has none."""
    keys = np.zeros((len(records.blocks), len(records)), "<u8")
    for number, values in enumerate(records.blocks):
        key = seed.key(f"{purpose} {number}")
        digests = b"".join(
            hashlib.blake2b(text.encode(), key=key, digest_size=8).digest() if text else bytes(8)
            for text in values.texts
        )
        keys[number] = np.frombuffer(digests, "<u8")[values.codes]
    return keys
