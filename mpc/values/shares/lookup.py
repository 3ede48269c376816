"""`mpc.lookup`: an entry of a public table at a secret index."""

from mpc.values.arrays import Secret, Shares
from mpc.values.interval import Interval
from mpc.values.operands import compares_operands
from mpc.values.plain import scaled, whole
from mpc.values.scale import Scale
from mpc.values.secret.arithmetic import locate
from mpc.values.shares.conversions import ring_of
from transport.errors import InputError

MAX_ENTRIES = 1 << 22


@compares_operands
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
    bounds = Interval.of_values(entries)
    if not entries.ndim or not 0 < entries.size <= MAX_ENTRIES:
        raise InputError(f"A table is an array of 1 to {MAX_ENTRIES:,} numbers.")
    if not ring.is_native or bounds != bounds.within(ring):
        raise InputError("The modulus must be a power of two up to 2**64 that holds each entry.")
    if not isinstance(index, Secret | Shares):
        raise InputError("mpc.lookup needs a secret index. For a public one, use table[index].")
    flat = (index.to_secret() if isinstance(index, Shares) else index).ravel()
    context, place = flat._context, locate(flat, len(entries))
    elements = ring.reduce(entries).reshape(len(entries), -1)
    made = context.begin("lookup", flat._fingerprint, elements, scale, modulus)
    local = context.backend.look_up(ring, elements, place._data)
    if len(entries) <= flat.type.highest or flat.type.signed:
        bounds |= Interval(0, 0)
    shape = (*index.shape, *entries.shape[1:])
    return Shares(context, local.reshape(*shape, 1), ring, Scale.of_input(scale), bounds, made)
