"""All that values and sessions may ask of the cryptography.

There are two kinds of hidden data here. *Shares* are this party's summands in a `Ring`. *Wires*
are secret bits: an array whose last axis holds the bits of a number. Above this layer its items
mean nothing, but that zeros are the constant 0. They have one of two forms:

- *labels* of a garbled circuit, which are blocks;
- *Boolean shares*, one bit in each uint8.

The lowest bits of labels are Boolean shares, so that way is free. The way back is one OT a bit,
and is taken only when a circuit is garbled. Public bits are bool.

The steps on shares are written once, on correlated OT. A backend supplies the OTs, and the few
abstract methods on wires.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mpc.backends import planning
from mpc.circuits.circuit import Circuit
from mpc.circuits.layers import Layered
from mpc.garbling import classic
from mpc.join import circuit_psi
from mpc.join.circuit_psi import MAX_KEYS
from mpc.join.circuit_psi import Sizes as JoinSizes
from mpc.ot import transfers
from mpc.ot.correlated import Duplex
from mpc.primitives.blocks import Shape, colours, rows, tiles
from mpc.primitives.integers import to_bits
from mpc.primitives.randomness import Random, derive, draw_bits
from mpc.primitives.rings import Ring
from mpc.sharing import comparison, conversions, digits, histogram, permutation, products, radix
from mpc.sharing.lookup import Table
from mpc.sharing.multiplexer import Multiplexer
from mpc.sharing.rows import Rows
from mpc.typing import Array

__all__ = ["MAX_KEYS", "Backend", "JoinSizes", "Rows"]

_WIRES_AT_ONCE = 1 << 20
_MANY = 128
"""From so many signs on, the bytes that OT saves outweigh its further rounds."""


class Backend(ABC):
    """One party's half of a pair's computation. The first party garbles."""

    def __init__(self, ots: Duplex, run: bytes, scratch: int) -> None:
        self.channel = ots.channel
        self.is_first = ots.is_first
        self.scratch = scratch
        """The size of a tile of garbling, on which the parties have agreed."""
        self._ots = ots
        self._common = Random(derive(run, "inputs"))

    @abstractmethod
    def _input_labels(self, bits: Array | None, shape: Shape) -> Array:
        """Labels of one party's `bits`. The other party passes None."""

    @abstractmethod
    def _to_labels(self, bits: Array) -> Array:
        """Labels of Boolean shares."""

    @abstractmethod
    def _label_keys(self, labels: Array) -> Array:
        """Labels as keys of OTs from the first party, in which the second one's colours choose."""

    @abstractmethod
    def _garble(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        """`run` on labels."""

    @abstractmethod
    def _run_layers(self, layered: Layered, inputs: Sequence[Array], shape: Shape) -> Array:
        """`run` on Boolean shares."""

    def input(self, bits: Array | None, shape: Shape) -> Array:
        """Wires of one party's `bits`. The other party passes None."""
        if not planning.is_large(math.prod(shape)):
            return self._input_labels(bits, shape)
        shares = draw_bits(self._common, math.prod(shape)).reshape(shape)
        if bits is not None:
            shares ^= bits
        return shares

    def run(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        """The wires of all outputs, for each element of `shape`. An input is wires or public bits,
        and is broadcast."""
        shared = sum(each.size for each in inputs if _is_shared(each))
        if layered := planning.on_shares(circuit, math.prod(shape), shared, self.channel.network):
            return self._run_layers(layered, [self.xor_shares(each) for each in inputs], shape)
        labels = [self._to_labels(each) if _is_shared(each) else each for each in inputs]
        return self._garble(circuit, labels, shape)

    def in_one_form(self, parts: Sequence[Array]) -> Sequence[Array]:
        """Wires that can be put into one array."""
        if len({each.dtype for each in parts}) == 1:
            return parts
        return [self.xor_shares(each) for each in parts]

    def from_xor_shares(self, bits: Array) -> Array:
        """The inverse of `xor_shares`."""
        return bits.astype(np.uint8, copy=False)

    def xor_shares(self, wires: Array) -> Array:
        """Bits that give the values when XORed with the peer's. They may be `wires` itself."""
        return colours(wires) if wires.dtype.kind == "V" else wires

    def run_classic(self, circuit: Circuit, inputs: Sequence[Array], shape: Shape) -> Array:
        """`run` by the textbook's four rows a gate, one element after the other."""
        count = math.prod(shape)
        shares = np.empty((count, len(circuit.output_slots)), np.uint8)
        for tile in tiles(count, 1):
            bits = np.concatenate([colours(rows(each, shape, tile))[0] for each in inputs])
            if self.is_first:
                shares[tile] = classic.garble(self._ots.sender, circuit, bits)
            else:
                shares[tile] = classic.evaluate(self._ots.receiver, circuit, bits)
        self.channel.and_gates += count * circuit.and_gates
        return self.from_xor_shares(shares).reshape(*shape, shares.shape[1])

    def to_wires(self, ring: Ring, shares: Array, needed: int, kept: range) -> Array:
        """The `kept` bits of each value in a vector, which fits `needed` bits with its sign."""
        bits = min(needed, kept.stop, ring.bits) if ring.is_binary else ring.bits
        circuit = conversions.adder(bits, None if ring.is_binary else ring.modulus, kept)
        if layered := planning.on_shares(
            circuit, len(shares), len(shares) * bits, self.channel.network
        ):
            addends = [to_bits(shares, bits), np.broadcast_to(np.uint8(0), (len(shares), bits))]
            return self._run_layers(layered, addends[:: 1 if self.is_first else -1], shares.shape)
        parts = []
        for tile in tiles(len(shares), _WIRES_AT_ONCE // bits) or [slice(0)]:
            own = to_bits(shares[tile], bits)
            addends = [
                self._input_labels(own if self.is_first == i else None, own.shape) for i in (1, 0)
            ]
            parts.append(self._garble(circuit, addends, own.shape[:-1]))
        return np.concatenate(parts)

    def to_shares(self, ring: Ring, wires: Array, signed: bool) -> Array:
        """Shares of a vector of numbers."""
        if ring.is_binary and wires.shape[1] > ring.bits:
            wires, signed = wires[:, : ring.bits], False
        shares = np.empty(len(wires), ring.dtype)
        for tile in self._tiles(ring, *wires.shape):
            bits, keys = colours(wires[tile]), self._keys(wires[tile])
            shares[tile] = conversions.to_additive(self._ots, ring, bits, keys, signed)
        return shares

    def sign(self, ring: Ring, shares: Array, bits: int) -> Array:
        """The wire of whether each value in a vector, which fits `bits` bits, is negative."""
        if not ring.is_native or len(shares) < _MANY or self.channel.network.is_slow:
            return self.to_wires(ring, shares, bits, range(bits - 1, bits))
        parts = [
            comparison.sign(self._ots, shares[tile], bits)
            for tile in tiles(len(shares), _WIRES_AT_ONCE // 6)
        ]
        return np.concatenate(parts)[:, None]

    def multiply(self, ring: Ring, x: Array, y: Array) -> Array:
        """Shares of Σₜ x[i, t]·y[i, t, :] for each party's x with the other's y, added up. With
        each party's own products, that is the product of two shared arrays."""
        return products.cross_terms(self._ots, ring, x, y)

    def multiply_wires(
        self, ring: Ring, wires: Array, signed: bool, shares: Array, shape: Shape
    ) -> Array:
        """Shares of the products of numbers in wires with shared ones, as a vector. Both have a
        last axis of their own, and are broadcast to `shape`."""
        result = np.empty(math.prod(shape), ring.dtype)
        for tile in self._tiles(ring, len(result), wires.shape[-1]):
            result[tile] = self._multiplexer(rows(wires, shape, tile)).multiply_numbers(
                ring, rows(shares, shape, tile), signed
            )
        return result

    def multiply_bits(self, ring: Ring, wires: Array, shares: Array) -> Array:
        """Shares of a matrix of bits in wires @ a shared matrix. Each bit picks a whole row."""
        height, (terms, columns) = len(wires), shares.shape
        result = np.zeros((height, columns), ring.dtype)
        for tile in self._tiles(ring, terms, max(1, height) * (1 + columns // 16)):
            offered = np.tile(shares[tile], (height, 1))
            picked = self._multiplexer(wires[:, tile].reshape(-1, 1)).multiply(ring, offered)
            result += picked.reshape(height, tile.stop - tile.start, columns).sum(axis=1)
        return result

    def send_products(self, ring: Ring, y: Array, bits: int, signed: bool = False) -> Array:
        """Shares of Σₜ x[i, t]·y[i, t, :], for the peer's private x of `bits` bits."""
        return products.send(self._ots.sender, ring, y, bits, signed)

    def receive_products(self, ring: Ring, x: Array, bits: int, columns: int) -> Array:
        """The other half of `send_products`."""
        return products.receive(self._ots.receiver, ring, x, bits, columns)

    def look_up(self, ring: Ring, entries: Array, index: Array) -> Array:
        """Shares of a public table's rows, for a vector of unsigned indices in wires. An index
        beyond the table gives 0."""
        table = Table(entries, ring, len(index), self.channel.network)
        shares = np.empty((len(index), entries.shape[1]), ring.dtype)
        circuit = table.first_step(index.shape[1])
        for tile in tiles(len(index), table.at_once):
            first, rest = np.split(self.run(circuit, [index[tile]], index[tile].shape[:1]), [8], 1)
            shares[tile] = table.look_up(
                np.packbits(colours(first), axis=1, bitorder="little"),
                self._multiplexer(rest),
                self.is_first,
                self._multiplexer,
            )
        return shares

    def permute(
        self, tables: Sequence[Rows], order: Array | None, length: int, distinct: bool = False
    ) -> list[Rows]:
        """Shares of each table[order], for one party's vector of `length` valid row numbers. The
        other party passes None. If both know them to be `distinct`, it costs half."""
        return permutation.permute(self._ots, tables, order, length, distinct)

    def shuffle(self, tables: Sequence[Rows]) -> list[Rows]:
        """Shares of the tables' rows in one uniform order, which neither party knows."""
        return permutation.shuffle(self._ots, tables)

    def sort(self, keys: Array, tables: Sequence[Rows], run: int) -> list[Rows]:
        """Shares of the tables, with each `run` consecutive rows in the stable order of their
        keys: unsigned numbers, as rows of XOR shares of bits."""
        return radix.sort(self._ots, self._multiplexer, keys, tables, run)

    def gates_price(self, count: int, gates: int) -> float:
        """Roughly the bytes that take as long as comparing and selecting, in so many gates for
        each of `count` elements."""
        return planning.rough_price(count, gates, self.channel.network)

    def sort_price(self, count: int, key_bits: int, row_size: int) -> float:
        """Roughly the bytes that take as long as `sort`."""
        return radix.price(self.channel.network.ot_cost, count, key_bits, row_size)

    def sums_by_key(self, ring: Ring, keys: Array, shares: Array, groups: int) -> Array:
        """Shares of the sum for each key below `groups`, for a vector of unsigned keys in wires."""
        return digits.sums_by_digit(self._multiplexer, ring, keys, shares, groups)

    def sums_by_private_key(
        self, ring: Ring, keys: Array | None, shares: Array, groups: int, kept: list[Array] | None
    ) -> Array:
        """Shares of the sum of the rows with each key, for one party's vector of keys below
        `groups`. The other party passes None. `kept` holds the OTs from one call to the next."""
        if keys is None:
            return histogram.send(self._ots.sender, ring, shares, groups, kept)
        return histogram.receive(self._ots.receiver, ring, keys, shares, groups, kept)

    def join(
        self, sizes: JoinSizes, keys: Array, own: Array, is_owner: bool
    ) -> tuple[Array, Array]:
        """For each key that the seeker asks about, the wire of whether the owner has it, and those
        of its value or else of 0. `own` is the owner's values, or the rows that the seeker asks."""
        side = circuit_psi.offer if is_owner else circuit_psi.seek
        found, values = side(self._ots, sizes, keys, own)
        wires = self.from_xor_shares(found[:, None])
        if values.size:
            values = self._multiplexer(wires).mask(values)
        return wires, self.from_xor_shares(Rows(values).bits(sizes.value_bits))

    def send_ot(self, messages: Array) -> None:
        """Offer the bytes `messages[transfer, option]`."""
        transfers.send(self._ots.sender, messages)

    def receive_ot(self, choices: Array, options: int, size: int) -> Array:
        """The `size` bytes of each chosen message."""
        return transfers.receive(self._ots.receiver, choices, options, size)

    def send_random_ot(self, count: int, size: int) -> Array:
        """Random bytes `[transfer, option]`, for two options."""
        return transfers.send_random(self._ots.sender, count, size)

    def receive_random_ot(self, choices: Array, size: int) -> Array:
        return transfers.receive_random(self._ots.receiver, choices, size)

    def send_correlated_ot(self, correlations: Array) -> Array:
        """A random row x for each row Δ of bytes. The peer gets x ⊕ choice·Δ."""
        return transfers.send_correlated(self._ots.sender, correlations)

    def receive_correlated_ot(self, choices: Array, size: int) -> Array:
        return transfers.receive_correlated(self._ots.receiver, choices, size)

    def _tiles(self, ring: Ring, count: int, bits: int) -> list[slice]:
        return tiles(
            count, self.channel.network.batch // (1 if ring.is_native else ring.size) // bits
        )

    def _keys(self, wires: Array) -> Array:
        """Keys of OTs from the first party, in which the second one's XOR shares choose."""
        if not _is_shared(wires):
            return self._label_keys(wires)
        if self.is_first:
            return self._ots.sender.correlated(wires.size).reshape(wires.shape)
        return self._ots.receiver.correlated(wires.reshape(-1)).reshape(wires.shape)

    def _multiplexer(self, wires: Array) -> Multiplexer:
        sender, receiver = self._ots.sender, self._ots.receiver
        bits, keys = colours(wires), self._keys(wires)
        if self.is_first:
            fresh = receiver.correlated(bits.reshape(-1)).reshape(bits.shape)
            return Multiplexer(sender, receiver, bits, keys, fresh)
        return Multiplexer(
            sender, receiver, bits, sender.correlated(bits.size).reshape(bits.shape), keys
        )


def _is_shared(wires: Array) -> bool:
    return bool(wires.dtype == np.uint8)
