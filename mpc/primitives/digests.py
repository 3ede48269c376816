"""BLAKE2b of many messages at once, for the steps that need a random oracle."""

import numpy as np

from mpc import kernel
from mpc.typing import Array


def digest_messages(data: Array, lengths: Array, salt: bytes, width: int) -> Array:
    """`width` bytes for each of the messages that lie end to end in `data`. A salt has 16 bytes."""
    out = np.empty((len(lengths), width), np.uint8)
    kernel.current().digests(data, np.cumsum(lengths, dtype=np.uint64), salt, out)
    return out


def digest_rows(rows: Array, salt: bytes, width: int) -> Array:
    """The same for the rows of a matrix of bytes."""
    data = np.ascontiguousarray(rows).reshape(-1)
    return digest_messages(data, np.full(len(rows), rows.shape[1]), salt, width)
