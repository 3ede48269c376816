"""`mpc.lookup`: an entry of a public table at a secret index."""

from mpc.values.arrays import Secret, Shares
from mpc.values.interval import Interval
from mpc.values.operands import compares_operands
from mpc.values.plain import scaled, whole
from mpc.values.scale import Scale
from mpc.values.secret.arithmetic import can_be_outside, locate
from mpc.values.shares.conversions import ring_of
from mpc.values.validity import bare, either, mark
from transport.errors import InputError

MAX_ENTRIES = 1 << 22


@compares_operands
def lookup(
    table: object,
    index: Secret | Shares,
    *,
    scale: int = 1,
    modulus: int = 2**64,
    default: object = None,
) -> Shares:
    """Shares of `table[index]`. An index costs about 4·√entries bytes.

    Args:
        table: A public array, whose entries or rows are looked up.
        index: Secret whole numbers. A negative one counts from the end.
        scale: Entries are rounded to multiples of 1/`scale`.
        modulus: A power of two up to 2^64.
        default: The number for an index outside the table. Without one, its result is invalid.

    Example:
        price = mpc.lookup([9.99, 19.99, 49.99], plan, scale=100)
    """
    ring = ring_of(modulus)
    scale = whole(scale, "scale", 1)
    entries = scaled(table, scale, scale > 1, "The table", "Give a `scale`.")
    other = scaled(
        0 if default is None else default, scale, scale > 1, "`default`", "Give a `scale`."
    )
    if other.ndim:
        raise InputError("The `default` of mpc.lookup is one public number.")
    bounds = Interval.of_values(entries)
    if not entries.ndim or not 0 < entries.size <= MAX_ENTRIES:
        raise InputError(f"A table is an array of 1 to {MAX_ENTRIES:,} numbers.")
    if not isinstance(index, Secret | Shares):
        raise InputError("mpc.lookup needs a secret index. For a public one, use table[index].")
    is_open = can_be_outside(index, len(entries))
    if is_open and (default is not None or not index._context.is_checked):
        bounds |= Interval.of_values(other)
    if not ring.is_native or bounds != bounds.within(ring):
        raise InputError("The modulus must be a power of two up to 2**64 that holds each entry.")
    flat = (index.to_secret() if isinstance(index, Shares) else index).ravel()
    context, place = flat._context, locate(flat, len(entries))
    # The backend gives 0 beyond the table, so the default is taken off before and added after.
    other = ring.reduce(other[None])
    elements = ring.reduce(ring.reduce(entries).reshape(len(entries), -1) - other)
    made = context.begin("lookup", flat._fingerprint, elements, scale, modulus, other)
    local = context.backend.look_up(ring, elements, place._data) + other * context.backend.is_first
    rows = Shares(context, local[..., None], ring, Scale.of_input(scale), bounds, made)
    is_marked = is_open and default is None and context.is_checked
    invalid = either(flat._invalid, bare(place) >= len(entries) if is_marked else None)
    rows = rows if invalid is None else mark(rows, invalid[:, None])
    return rows.reshape((*index.shape, *entries.shape[1:]))
