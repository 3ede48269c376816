"""`mpc.lookup`: an entry of a public table at a secret index."""

import numpy as np

from mpc.circuits import integers as ints
from mpc.circuits.builder import Builder, Word
from mpc.ot.lookup import FIRST_BITS, Table
from mpc.ot.switches import Switches
from mpc.primitives.blocks import Array, colours, tiles
from mpc.values.secret import Secret
from mpc.values.selection import locate
from mpc.values.shares import Shares, ring_of
from mpc.values.span import Span
from mpc.values.types import UInt, scaled, whole
from transport.errors import InputError

MAX_ENTRIES = 1 << 22
_BYTES_AT_ONCE = 16 << 20


def _first_byte(c: Builder, index: Word, count: int) -> list[Word]:
    """One bit for each value of the index's lowest bits, and none set if it is beyond the table.
    The table's own padding covers indices up to the next power of two."""
    bits = max(FIRST_BITS, (count - 1).bit_length())
    vector = [c.not_(ints.any_of(c, index[bits:]))]
    for bit in ints.resize(index, FIRST_BITS):
        upper = ints.keep_if(c, bit, vector)
        vector = [*map(c.xor, vector, upper), *upper]
    return [vector]


def lookup(
    table: object, index: Secret | Shares, *, scale: int = 1, modulus: int = 2**64
) -> Shares:
    """Shares of `table[index]`, and of 0 for an index outside the table.

    Entries are rounded to multiples of 1/`scale`. `modulus` is a power of two up to 2^64. An index
    costs about 4·√entries bytes.
    """
    ring = ring_of(modulus)
    scale = whole(scale, "scale", 1)
    entries = scaled(table, scale, scale > 1, "The table", "Give a `scale`.")
    span = Span.of_values(entries)
    if not entries.ndim or not 0 < entries.size <= MAX_ENTRIES:
        raise InputError(f"A table is an array of 1 to {MAX_ENTRIES:,} numbers.")
    if not ring.is_native or span != span.within(ring):
        raise InputError("The modulus must be a power of two up to 2**64 that holds each entry.")
    if not isinstance(index, Secret | Shares):
        raise InputError("mpc.lookup needs a secret index. For a public one, use table[index].")
    flat = (index.to_secret() if isinstance(index, Shares) else index).ravel()
    context, engine = flat._context, flat._context.engine
    elements = ring.reduce(entries).reshape(len(entries), -1)
    prepared = Table(elements, ring)
    origin = context.begin("lookup", flat._origin, elements, scale, modulus)

    def share(bits: Array) -> Switches:
        return engine.switches(engine.from_xor_shares(bits))

    local = np.empty((len(flat), elements.shape[1]), ring.dtype)
    for tile in tiles(len(flat), _BYTES_AT_ONCE // prepared.bytes_held):
        part = locate(flat[tile], len(entries))
        [first] = context.apply("lookup", _first_byte, [part._operand()], len(entries))
        vector = np.packbits(colours(first.data), axis=1, bitorder="little")
        context.begin("lookup", origin)
        rest = part._shifted(0, UInt(prepared.index_bits))._data[:, FIRST_BITS:]
        local[tile] = prepared.look_up(vector, engine.switches(rest), engine.is_garbler, share)
    if len(entries) <= flat.type.highest or flat.type.signed:
        span |= Span(0, 0)
    shape = (*index.shape, *entries.shape[1:])
    return Shares(context, local.reshape(*shape, 1), ring, scale, span, origin)
