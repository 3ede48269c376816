"""The steps on shares that take messages. They work on flat arrays of this party's shares."""

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.engine import Engine
from mpc.ot import compare, products
from mpc.primitives.blocks import BLOCK, Array, colours, tiles
from mpc.primitives.integers import to_bits
from mpc.primitives.rings import Ring
from mpc.values.context import Context, circuit_for

_LABELS_AT_ONCE = 1 << 20
_MANY = 128
"""From so many signs on, the bytes that OT saves outweigh its further rounds."""


def _add_shares(c: Builder, x: Word, y: Word, modulus: int | None, kept: range) -> list[Word]:
    total = ints.add(c, x, y) if modulus is None else ints.centred_sum(c, x, y, modulus, kept.stop)
    return [ints.resize(total, kept.stop, signed=True)[kept.start :]]


def to_labels(context: Context, ring: Ring, local: Array, needed: int, kept: range) -> Array:
    """Labels of the `kept` bits of each value, which fits `needed` bits with its sign."""
    bits = min(needed, kept.stop, ring.bits) if ring.is_binary else ring.bits
    settings = (None if ring.is_binary else ring.modulus, kept)
    circuit = circuit_for(_add_shares, ((bits, False, None),) * 2, settings)
    labels = np.empty((len(local), len(kept)), BLOCK)
    for tile in tiles(len(local), _LABELS_AT_ONCE // bits):
        addends = context.engine.both_inputs(to_bits(local[tile], bits))
        labels[tile] = context.engine.gates.run(circuit, addends, addends[0].shape[:-1])
    return labels


def sign(context: Context, ring: Ring, local: Array, bits: int) -> Array:
    """Labels of whether each value, which fits `bits` bits, is negative."""
    if not ring.is_native or len(local) < _MANY:
        return to_labels(context, ring, local, bits, range(bits - 1, bits))
    engine = context.engine
    labels = np.empty((len(local), 1), BLOCK)
    for tile in tiles(len(local), _LABELS_AT_ONCE // 6):
        shared = compare.sign(engine.sender, engine.receiver, engine.is_garbler, local[tile], bits)
        labels[tile, 0] = engine.from_xor_shares(shared)
    return labels


def from_labels(engine: Engine, ring: Ring, labels: Array, signed: bool) -> Array:
    """With colours g and e, a bit is g + e·(1 − 2g): one OT, whose keys are the labels."""
    weights = products.weights(ring, labels.shape[1], signed)
    if ring.is_binary:
        labels, weights = labels[:, : ring.bits], weights[: ring.bits]
    shares = np.empty(len(labels), ring.dtype)
    for tile in tiles(len(labels), _at_once(ring, len(weights))):
        bits, keys = colours(labels[tile]), engine.label_keys(labels[tile])
        if engine.is_garbler:
            own = bits.astype(ring.dtype) * weights
            sums = products.send_sums(engine.sender, ring, keys, (weights - own - own)[..., None])
            shares[tile] = sums[:, 0] + own.sum(axis=1, dtype=ring.dtype)
        else:
            shares[tile] = products.receive_sums(engine.receiver, ring, keys, bits, 1)[:, 0]
    return shares


def times_labels(engine: Engine, ring: Ring, labels: Array, signed: bool, local: Array) -> Array:
    """Shares of the product of garbled numbers and shared ones."""
    weights = products.weights(ring, labels.shape[1], signed)
    terms = (local[:, None] * weights).reshape(-1, 1)
    parts = engine.switches(labels).multiply(ring, terms).reshape(labels.shape)
    total: Array = parts.sum(axis=1, dtype=ring.dtype)
    return total


def product_tiles(ring: Ring, count: int, bits: int) -> list[slice]:
    return tiles(count, _at_once(ring, bits))


def _at_once(ring: Ring, bits: int) -> int:
    return _LABELS_AT_ONCE // (4 if ring.is_native else 4 * ring.size) // bits


def cross_terms(engine: Engine, ring: Ring, x: Array, y: Array) -> Array:
    """Shares of Σₜ x[i, t]·y[i, t, :] for each party's x with the other's y, added up."""

    def offer() -> Array:
        return products.send(engine.sender, ring, y, ring.bits)

    def choose() -> Array:
        return products.receive(engine.receiver, ring, x, ring.bits, y.shape[2])

    total: Array = offer() + choose() if engine.is_garbler else choose() + offer()
    return total
