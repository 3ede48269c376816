"""`s.join`: checking its input, announcing the sizes, and making secret arrays of the result."""

import math

import numpy as np

from mpc.backends.backend import MAX_KEYS, JoinSizes
from mpc.primitives.blocks import Shape, tiles
from mpc.primitives.integers import to_bits
from mpc.runtime.exchanges import Pair
from mpc.typing import Array
from mpc.values import opening
from mpc.values.arrays import Secret
from mpc.values.keys import Keys, read
from mpc.values.secret.wiring import constant
from mpc.values.types import MAX_BITS, Bit, Type, checked
from transport.errors import InputError, MismatchError, PeerError

MAX_VALUE_BITS = 1 << 33
"""Of a row of values, times the larger number of keys."""
_BITS_AT_ONCE = 1 << 22


def join(
    pair: Pair, given: object, values: object, type_: Type, owner: str, skips_repeats: bool
) -> tuple[Secret, Secret]:
    """Whether each of the seeker's keys is among the owner's, and its value or else 0."""
    checked(type_, floats=True)
    keys = read_keys(given)
    raw = _owners_values(keys, values, type_, skips_repeats) if pair.me == owner else None
    # What both must agree on is in the step's name, so that an error shows both parties' choices.
    step = f"join {type_} from {owner}{', skipping repeats' * skips_repeats}"
    source = pair.context.begin_source(step)
    mine = (len(keys),) if raw is None else raw.shape
    theirs = swap_sizes(pair, "join", mine)
    (owned, *row), (sought, *_) = (theirs, mine) if raw is None else (mine, theirs)
    sizes = JoinSizes(owned, sought, math.prod(row) * type_.bits, not skips_repeats)
    most = min(MAX_BITS, MAX_VALUE_BITS // max(1, owned, sought))
    if math.prod(max(1, n) for n in row) * type_.bits > most:
        raise InputError(
            f"In a join of {owned:,} and {sought:,} keys, the limit for a row of values is "
            f"{most:,} bits, and {owner}'s have the shape {tuple(row)} in {type_}. Join fewer "
            "columns at a time."
        )
    if owned and sought and pair.context.is_checked:
        _check_kinds(pair, keys)
    made = pair.context.begin(step, source, owned, sought, *row)
    if not (owned and sought):
        return (
            constant(pair.context, 0, Bit).broadcast_to(sought),
            constant(pair.context, 0, type_).broadcast_to((sought, *row)),
        )
    if raw is None:
        own = np.arange(sought) if skips_repeats else keys.firsts
    else:
        own = _packed(raw, type_.bits, sizes)
    del raw  # which has eight bytes for every value, however narrow
    found, wires = pair.context.backend.join(sizes, keys.digests, own, pair.me == owner)
    return (
        Secret(pair.context, found, Bit, made),
        Secret(pair.context, wires.reshape(sought, *row, type_.bits), type_, made + 1),
    )


def read_keys(given: object) -> Keys:
    return given if isinstance(given, Keys) else read(given, MAX_KEYS)


def swap_sizes(pair: Pair, step: str, mine: Shape) -> Shape:
    """The peer's number of keys, and after it the shape of a row of its values."""
    theirs = pair.announce(step, mine, True, 0)
    if not theirs or theirs[0] > MAX_KEYS:
        raise PeerError.malformed(pair.peer, step)
    return theirs


def _check_kinds(pair: Pair, keys: Keys) -> None:
    """An error at both parties if they have no kind of key in common. Only that is opened, and a
    party with nothing but None counts as having every kind, so that it is not told apart."""
    own = [has or not any(keys.kinds.values()) for has in keys.kinds.values()]
    first, second = pair.input(own, Bit, pair.parties, len(own))
    has_common = (first & second).any()
    pair.context.begin("kinds of keys", has_common._fingerprint)
    mine = opening.half(has_common)
    if not opening.integers(has_common, mine, pair.channel.open(mine, sends=True, receives=True)):
        kinds = " and ".join(kind for kind, has in keys.kinds.items() if has)
        raise MismatchError(
            f"This party's keys are {kinds}, and those of {pair.name} are of another kind, so none "
            "would match. Convert one side's, as with int or str."
        )


def _owners_values(keys: Keys, values: object, type_: Type, skips_repeats: bool) -> Array:
    if not skips_repeats:
        keys.refuse_repeats()
    raw = type_.encode(values, "The owner's value")
    if raw.shape[:1] != (len(keys),):
        raise InputError(
            f"The owner has {len(keys):,} keys, and values of the shape {raw.shape}. Give a value, "
            "or a row of values, for each key."
        )
    return raw


def _packed(raw: Array, bits: int, sizes: JoinSizes) -> Array:
    """A row of bytes for each key."""
    packed = np.empty((len(raw), sizes.value_size), np.uint8)
    for tile in tiles(len(raw), _BITS_AT_ONCE // max(1, sizes.value_bits)):
        row_bits = to_bits(raw[tile], bits).reshape(tile.stop - tile.start, sizes.value_bits)
        packed[tile] = np.packbits(row_bits, axis=1, bitorder="little")
    return packed
