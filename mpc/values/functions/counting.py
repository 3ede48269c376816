"""Counts and sums by a secret key."""

from typing import Any

import numpy as np

from mpc.primitives.networks import ROUND
from mpc.values import overflow
from mpc.values.arrays import Secret, Shares, Value
from mpc.values.functions.shapes import concatenate, leader
from mpc.values.functions.sorting import sort
from mpc.values.interval import Interval
from mpc.values.plain import scaled, whole
from mpc.values.scale import Scale
from mpc.values.secret.wiring import constant, shifted, stacked_bits
from mpc.values.shares.arithmetic import constant as shares_constant
from mpc.values.shares.conversions import bounds_of, ring_for, ring_of
from mpc.values.shares.ranges import confined
from mpc.values.table import operation
from mpc.values.types import Bit, UInt
from mpc.values.validity import any_invalid, bare, flags_of, mark
from transport.errors import InputError

MAX_GROUPS = 1 << 24


@operation("bincount")
def bincount(keys: Any, weights: Any = None, minlength: int = 0) -> Any:
    """For each key from 0 to `minlength` − 1, how often it occurs, or the sum of its weights.
    Any other key makes them invalid. It gives shares if an argument is, and else a secret array."""
    like = leader([weights, keys], "bincount")
    like._context.allow_rearranging()
    if not isinstance(keys, Value):
        keys = _integers(keys, "A public key", "Keys are whole numbers.")
    if weights is not None and not isinstance(weights, Value):
        weights = _integers(weights, "A public weight", "Use s.constant with mpc.Fixed.")
    if keys.ndim != 1 or (weights is not None and weights.shape != keys.shape):
        shapes = " and ".join(str(each.shape) for each in (keys, weights) if each is not None)
        raise InputError(f"np.bincount needs a vector of keys and a weight for each, not {shapes}.")
    if isinstance(minlength, int) and not minlength:
        raise InputError(
            "np.bincount needs `minlength`, the public number of groups, since a length that "
            "followed from the keys would give the largest away."
        )
    groups = whole(minlength, "minlength", 1, MAX_GROUPS)
    if isinstance(weights, Shares):
        weights = confined("bincount", weights, Interval(0, len(keys)))
    if flags_of([keys, weights]):
        with overflow.unless_invalid(flags_of([keys, weights])):
            totals = bincount(bare(keys), bare(weights), groups)
        if flags_of([weights]):
            totals = mark(totals, bincount(bare(keys), np.isnan(weights), groups) != 0)
        return mark(totals, any_invalid(keys))
    terms = _as_shares(like, np.ones(len(keys), int) if weights is None else weights)
    inside, invalid = Interval(0, groups - 1), None
    if isinstance(keys, Secret | Shares):
        like._context.admit(keys._context)
        is_open = like._context.is_checked and keys._bounds | inside != inside
        keys = _within_reach(keys, groups)
        invalid = (keys >= groups).any() if is_open else None
        sums = _by_sorting if _sorting_costs_less(keys, terms, groups) else _by_placing
        data = sums(keys, terms, groups)
    elif like._context.is_checked and not inside.holds_all(keys):
        raise InputError(
            f"The keys of np.bincount go from 0 to `minlength` − 1, here {groups - 1:,}."
        )
    else:
        data = _in_the_clear(keys, terms._data[:, 0], groups)
    bounds = (terms._bounds | Interval(0, 0)) * Interval(len(keys), len(keys))
    described = keys._fingerprint if isinstance(keys, Value) else keys
    totals = terms._new(data.reshape(groups, 1), bounds, "bincount", described, groups)
    overflow.checked(
        "bincount", totals, lambda k, w: _in_the_clear(k[0], w[0], groups), keys, terms
    )
    return mark(totals if isinstance(like, Shares) else totals.to_secret(), invalid)


def _integers(values: object, what: str, remedy: str) -> Any:
    return scaled(values, 1, False, what, remedy)


def _as_shares(like: Value, weights: Any) -> Shares:
    """In a ring that holds any sum: the least, unless the keys are shares in one that will do."""
    if isinstance(weights, Shares):
        return weights
    is_secret = isinstance(weights, Secret)
    bounds = bounds_of(weights.type) if is_secret else Interval.of_values(weights)
    reach = bounds * Interval(0, max(1, len(weights)))
    ring = ring_of(1 << max(2, reach.bits)) if reach.bits <= 64 else ring_for(reach)
    if isinstance(like, Shares):
        ring = like._ring if reach == reach.within(like._ring) else ring_for(reach)
    if isinstance(weights, Secret):
        like._context.admit(weights._context)
        return weights.to_shares(ring.modulus)
    empty = Shares(like._context, np.zeros((0, 1), int), ring, Scale(), Interval(0, 0), 0)
    return shares_constant(empty, weights, 1)


def _within_reach(keys: Any, groups: int) -> Secret:
    """Unsigned keys, no wider than needed: the low bits, and whether any other bit is set."""
    if keys.scale != 1 if isinstance(keys, Shares) else keys.type.fraction:
        raise InputError("The keys of np.bincount are whole numbers. Convert them with .astype.")
    secret: Secret = keys.to_secret() if isinstance(keys, Shares) else keys
    bits = max(1, (groups - 1).bit_length())
    low = shifted(secret, 0, UInt(bits))
    if secret.type.bits <= bits and not secret.type.signed:
        return low
    high = shifted(secret, -bits, UInt(max(1, secret.type.bits - bits)))
    return stacked_bits(low, high != 0)


def _sorting_costs_less(keys: Secret, terms: Shares, groups: int) -> bool:
    count, bits, size = len(keys), keys.type.bits, -(-terms._ring.bits // 8)
    sorts = sum(keys._context.backend.sort_price(count + groups, n, size) for n in (bits, 1))
    return sorts < 2 * count * (groups + bits) * size + ROUND * bits


def _by_placing(keys: Secret, terms: Shares, groups: int) -> Any:
    """Each weight becomes a row with an entry for each group, and the rows are added up."""
    keys._context.begin("bincount", keys._fingerprint, terms._fingerprint, groups)
    return keys._context.backend.sums_by_key(terms._ring, keys._data, terms._data[:, 0], groups)


def _by_sorting(keys: Secret, terms: Shares, groups: int) -> Any:
    """A marker for each group is sorted in behind its rows. The running sum there is that of all
    groups so far, and a second sort brings the markers to the front."""
    keys = concatenate([keys, np.arange(groups)])
    is_row = constant(keys._context, np.arange(len(keys)) < len(terms), Bit)
    terms, is_row = sort((concatenate([terms, np.zeros(groups, int)]), is_row), key=keys)
    running = terms._data.cumsum(axis=0, dtype=terms._data.dtype)
    ends = sort(terms._new(running, terms._bounds, "running"), key=is_row)._data[:groups, 0]
    return np.diff(ends, prepend=np.zeros(1, ends.dtype))


def _in_the_clear(keys: Any, weights: Any, groups: int) -> Any:
    sums, is_inside = np.zeros(groups, weights.dtype), (keys >= 0) & (keys < groups)
    np.add.at(sums, keys[is_inside].astype(np.int64), weights[is_inside])
    return sums
