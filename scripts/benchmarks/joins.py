"""The workloads on keys: a join and an alignment, with half of the keys in common."""

import numpy as np

import mpc
from mpc.typing import Array

from .job import Job, Setup


def _keys(s: mpc.Session, count: int) -> Array:
    return np.arange(count) + count // 2 * (s.me == "bob")


def join(s: mpc.Session, given: Setup, bits: int, columns: int, skip_repeats: bool) -> Job:
    count = given.size(100_000)
    keys, values = _keys(s, count), mpc.Random(b"benchmark").integers(2**bits, (count, columns))
    is_common = np.arange(count) >= count // 2

    def check(result: tuple[mpc.Secret, mpc.Secret]) -> bool:
        found, got = s.reveal(result)
        expected = np.roll(values, count // 2, axis=0) * is_common[:, None]
        return np.array_equal(found, is_common) and np.array_equal(got, expected)

    return Job(
        lambda: s.join(keys, values, mpc.UInt(bits), owner="bob", skip_repeats=skip_repeats),
        check,
        count,
    )


def align(s: mpc.Session, given: Setup) -> Job:
    keys = _keys(s, given.size(100_000))

    def check(rows: mpc.Alignment) -> bool:
        mine = rows.spread(keys + 1)
        theirs = s.exchange(mine)
        meet = (mine > 0) & (theirs > 0)
        return bool((mine == theirs)[meet].all() and meet.sum() == len(keys) - len(keys) // 2)

    return Job(lambda: s.align(keys), check, len(keys))
