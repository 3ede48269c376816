"""Shares of the sums of one party's rows by the other's keys, from all-but-one random pads.

For each row the receiver makes one correlated OT for each group, and chooses 1 only at its key k.
So it knows the sender's pad p[g] for choice 0 of every group g but k. For a row y, the sender sends

    m = y − Σ p[g]

and adds p[g] to its share of each group. The receiver adds −p[g] to each group but k, and there
m + Σ_{g ≠ k} p[g] = y − p[k]. The pad p[k] hides y. However many groups there are, a row is sent
once, so this suits long rows. For secret keys, see digits.py.

Every pad has a fresh tweak, so the same OTs can serve any number of sums by the same keys.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import tiles
from mpc.primitives.rings import Ring
from mpc.typing import Array

_PAD_BYTES_AT_ONCE = 1 << 19


def send(sender: Sender, ring: Ring, y: Array, groups: int, kept: list[Array] | None) -> Array:
    """The sender's shares of the sum of the rows of `y` in each group.

    Args:
        kept: The OTs of earlier sums by the same keys. An empty list is filled with these sums'.
    """

    def transfer(batch: slice) -> Array:
        return sender.correlated(groups * len(y[batch]))

    sums = np.zeros((groups, y.shape[1]), ring.dtype)
    for batch, keys in _round_trips(sender, len(y), groups, transfer, kept):
        for rows, strip, pads in _pads(sender, ring, keys, y.shape[1]):
            sender.channel.send(ring.pack(y[batch][rows, strip] - pads.sum(0, ring.dtype)))
            sums[:, strip] += _sum_of_rows(pads)
    return ring.reduce(sums)


def receive(
    receiver: Receiver, ring: Ring, chosen: Array, own: Array, groups: int, kept: list[Array] | None
) -> Array:
    """The receiver's shares, for row i in the group `chosen[i]`. Its `own` rows count too."""

    def transfer(batch: slice) -> Array:
        one_hot = np.arange(groups)[:, None] == chosen[batch]
        return receiver.correlated(one_hot.reshape(-1).view(np.uint8))

    sums = np.zeros((groups, own.shape[1]), ring.dtype)
    for batch, keys in _round_trips(receiver, len(own), groups, transfer, kept):
        for rows, strip, pads in _pads(receiver, ring, keys, own.shape[1]):
            unknown = chosen[batch][rows], np.arange(pads.shape[1])
            pads[unknown] = 0
            rest = own[batch][rows, strip] + pads.sum(0, ring.dtype)
            rest += ring.unpack(receiver.channel.receive(rest.size * ring.size)).reshape(rest.shape)
            pads[unknown] = -rest
            sums[:, strip] -= _sum_of_rows(pads)
    return ring.reduce(sums)


def _round_trips(
    end: Sender | Receiver,
    rows: int,
    groups: int,
    transfer: Callable[[slice], Array],
    kept: list[Array] | None,
) -> Iterator[tuple[slice, Array]]:
    """Some rows at a time, and their OTs' `keys[group, row]`."""
    for number, batch in enumerate(tiles(rows, 4 * end.channel.network.batch // groups)):
        if kept is None:
            yield batch, transfer(batch).reshape(groups, -1)
            continue
        if number == len(kept):
            kept.append(transfer(batch).reshape(groups, -1).copy())
        yield batch, kept[number]


def _sum_of_rows(pads: Array) -> Array:
    """Along axis 1, which it overwrites. Halving keeps NumPy's loops long where rows are short."""
    while (rows := pads.shape[1]) > 1:
        pads[:, : rows // 2] += pads[:, rows - rows // 2 :]
        pads = pads[:, : rows - rows // 2]
    return pads[:, 0]


def _pads(
    end: Sender | Receiver, ring: Ring, keys: Array, columns: int
) -> Iterator[tuple[slice, slice, Array]]:
    """Rows, columns, and the keys' `pads[group, row, column]`, in pieces that fit the cache."""
    most = _PAD_BYTES_AT_ONCE // (len(keys) * ring.pad_size)
    for rows in tiles(keys.shape[1], most // max(1, columns)):
        for strip in tiles(columns, most):
            width = strip.stop - strip.start
            [pads] = end.hash.pads(keys[:, rows], width * ring.pad_size)
            yield rows, strip, ring.from_pads(pads).reshape(len(keys), -1, width)
