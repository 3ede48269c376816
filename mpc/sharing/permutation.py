"""Shared rows in an order that one party owns, by switching (Mohassel and Sadeghian 2013).

The owner moves its own shares by itself. For the peer's shares a and b at a switch with the
setting c, one correlated OT gives shares of c·(b − a): the peer has pads p0 and p1 and sends
p0 − p1 + (b − a), and the owner gets t = p0 + c·(b − a). The peer goes on with a − p0 and b + p0,
and the owner adds t to its first row and takes it from its second.

The peer's new shares depend on its pads alone, so it sends all layers without waiting. The peer
sees only the choices of OTs, and the owner only messages under the pad that it did not choose.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import BLOCK, tiles
from mpc.primitives.coins import Coins
from mpc.sharing import waksman
from mpc.sharing.rows import Rows
from mpc.typing import Array

_KEYS_AT_ONCE = 1 << 22
"""Each batch is one round trip. The owner holds its keys, 64 MB, until the answers come. So much
memory is mapped afresh each time, and a fast network takes smaller batches."""
_SWITCHES_IN_CACHE = 1 << 14
_BYTES_IN_CACHE = 1 << 18


def permute(
    ots: Duplex, tables: Sequence[Rows], order: Array | None, length: int, distinct: bool
) -> list[Rows]:
    """Shares of each table[order]. The party that does not own the order passes None.

    One network brings the wanted rows to the front. Unless they are `distinct`, it leaves a gap
    behind each for its repeats, a chain of switches copies it into the gap, and a second network
    puts the copies in order.
    """
    count = max(len(tables[0].data), length)
    party: _Party
    if order is None:
        later = 0 if distinct else length + waksman.switches(length)
        party = _Peer(ots, waksman.switches(count) + later)
    else:
        party = _Owner(ots, _settings(order.astype(np.int64), count, distinct))
    tables = party.network(tables, count)
    tables = [table.like(table.data[:length]) for table in tables]
    return tables if distinct else party.network(party.chain(tables), length)


def shuffle(ots: Duplex, tables: Sequence[Rows]) -> list[Rows]:
    """Shares of the rows after a uniform permutation of each party's."""
    count = len(tables[0].data)
    owner = _Owner(ots, waksman.route(Coins().permutation(count)))
    peer = _Peer(ots, waksman.switches(count))
    first, second = (owner, peer) if ots.is_first else (peer, owner)
    return second.network(first.network(tables, count), count)


def _settings(order: Array, count: int, distinct: bool) -> Array:
    if distinct:
        return waksman.route(_completed(order, np.arange(len(order)), count))
    by_row = np.argsort(order)
    wanted = order[by_row]
    is_repeat = np.diff(wanted, prepend=-1) == 0
    spread = _completed(wanted[~is_repeat], np.flatnonzero(~is_repeat), count)
    return np.concatenate([waksman.route(spread), is_repeat, waksman.route(inverse(by_row))])


def _completed(rows: Array, places: Array, count: int) -> Array:
    """A permutation of `count` that has `rows` at `places`."""
    order, is_left = np.full(count, -1), np.ones(count, bool)
    order[places], is_left[rows] = rows, False
    order[order < 0] = np.flatnonzero(is_left)
    return order


def inverse(order: Array) -> Array:
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


class _Party(ABC):
    """One side of `switches` switches, which it goes through in order."""

    def __init__(self, ots: Duplex, switches: int) -> None:
        self._ots = ots
        self._batches = iter(tiles(switches, min(_KEYS_AT_ONCE, 4 * ots.channel.network.batch)))
        self._keys = np.empty(0, BLOCK)
        self._done = 0

    def network(self, tables: Sequence[Rows], count: int) -> list[Rows]:
        """The tables, filled up to `count` rows, after a Waksman network."""
        tables = [_filled(table, count) for table in tables]
        for layer in waksman.layers(count):
            for tile in tiles(layer.switches, _at_once(tables)):
                firsts = layer.firsts(tile)
                seconds, keys = firsts + (1 << layer.level), self._next_keys(len(firsts))
                self._swap([table for table in tables if table.size], keys, firsts, seconds)
        return [
            table.like(table.ring.reduce(table.data)) if table.ring else table for table in tables
        ]

    def chain(self, tables: list[Rows]) -> list[Rows]:
        """In place, each row replaced by the new row before it where its switch is set."""
        for tile in tiles(len(tables[0].data), _at_once(tables)):
            keys = self._next_keys(tile.stop - tile.start)
            self._copy([table for table in tables if table.size], keys, tile)
        return tables

    def _next_keys(self, count: int) -> Array:
        self._done += count
        keys, self._keys = self._keys[:count], self._keys[count:]
        if len(keys) == count:
            return keys
        keys, self._keys = keys.copy(), self._keys.copy()  # lets go of the spent batch
        fresh = self._correlated(next(self._batches))
        self._keys = fresh[count - len(keys) :]
        return np.concatenate([keys, fresh[: count - len(keys)]])

    @abstractmethod
    def _correlated(self, batch: slice) -> Array: ...

    @abstractmethod
    def _swap(self, tables: list[Rows], keys: Array, firsts: Array, seconds: Array) -> None: ...

    @abstractmethod
    def _copy(self, tables: list[Rows], keys: Array, tile: slice) -> None: ...


class _Peer(_Party):
    def _correlated(self, batch: slice) -> Array:
        return self._ots.sender.correlated(batch.stop - batch.start)

    def _swap(self, tables: list[Rows], keys: Array, firsts: Array, seconds: Array) -> None:
        for table in tables:
            zero, one = map(table.from_pads, self._ots.sender.pads(keys, table.pad_size))
            a, b = table.take(firsts).data, table.take(seconds).data
            table.add(b, zero, b)
            self._ots.channel.send(table.pack(table.subtract(b, table.add(a, one, one), one)))
            table.put(firsts, table.subtract(a, zero, a))
            table.put(seconds, b)

    def _copy(self, tables: list[Rows], keys: Array, tile: slice) -> None:
        """As a switch that keeps only its first output, with the new row before as b."""
        for table in tables:
            zero, one = map(table.from_pads, self._ots.sender.pads(keys, table.pad_size))
            new = table.subtract(table.data[tile], zero, table.data[tile])
            before = table.take(np.maximum(0, np.arange(tile.start, tile.stop) - 1)).data
            self._ots.channel.send(table.pack(table.subtract(before, table.add(new, one))))


class _Owner(_Party):
    def __init__(self, ots: Duplex, settings: Array) -> None:
        super().__init__(ots, len(settings))
        self._settings = settings

    def _correlated(self, batch: slice) -> Array:
        return self._ots.receiver.correlated(self._settings[batch])

    def _swap(self, tables: list[Rows], keys: Array, firsts: Array, seconds: Array) -> None:
        settings = self._settings[self._done - len(keys) : self._done]
        step = (seconds - firsts) * settings
        sources = firsts + step, seconds - step
        for table in tables:
            t = self._receive(table, keys, settings)
            a, b = (table.take(rows).data for rows in sources)
            table.put(firsts, table.add(a, t, a))
            table.put(seconds, table.subtract(b, t, b))

    def _copy(self, tables: list[Rows], keys: Array, tile: slice) -> None:
        """A row's new share is that of the last row that was kept, plus each t since."""
        settings = self._settings[self._done - len(keys) : self._done]
        kept = np.maximum.accumulate(np.where(settings, -1, np.arange(len(keys))))
        for table in tables:
            t = self._receive(table, keys, settings)
            sums = table.add.accumulate(t, dtype=t.dtype)
            starts = table.subtract(table.add(table.data[tile], t), sums)
            starts = np.concatenate([starts, table.data[[tile.start - 1]]])
            table.add(starts.take(kept, axis=0), sums, table.data[tile])

    def _receive(self, table: Rows, keys: Array, settings: Array) -> Array:
        """t = p0 + c·(b − a)."""
        t = table.from_pads(self._ots.receiver.pads(keys, table.pad_size))
        message = table.unpack(self._ots.channel.receive(len(keys) * table.size))
        table.add(t, message * settings.repeat(t.shape[1]).reshape(t.shape), t)
        return t


def _filled(table: Rows, count: int) -> Rows:
    """A copy, with rows of zeros up to `count`."""
    data = np.zeros((count, table.data.shape[1]), table.data.dtype)
    data[: len(table.data)] = table.data
    return table.like(data)


def _at_once(tables: Sequence[Rows]) -> int:
    return min(_SWITCHES_IN_CACHE, _BYTES_IN_CACHE // max(1, *(table.pad_size for table in tables)))
