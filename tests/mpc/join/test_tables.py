"""The cuckoo table and the store: their loops in every kernel, and their failure bounds."""

import hashlib
import itertools
import math

import numpy as np
import pytest

import mpc
from mpc import kernel
from mpc.join import circuit_psi, cuckoo, oprf, store

KERNELS = list({type(k): k for k in kernel.available().values()}.values())
every = pytest.mark.parametrize("k", KERNELS, ids=lambda k: k.name)


def random_bytes(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def random_bands(rng, count, cells):
    bands = rng.integers(0, 2**64, (count, 3), np.uint64)
    bands[:, 0] %= cells - 127
    return bands


@every
@pytest.mark.parametrize("width", [1, 32, 64, 65, 200])
def test_digests_are_blake2b(k, width):
    rng = np.random.default_rng(width)
    messages = [rng.bytes(n) for n in (0, 1, 0, 33, 127, 128, 129, 256, 1000)]
    salt, out = rng.bytes(16), np.empty((len(messages), width), np.uint8)
    ends = np.cumsum([len(m) for m in messages], dtype=np.uint64)
    k.digests(np.frombuffer(b"".join(messages), np.uint8), ends, salt, out)
    for message, row in zip(messages, out, strict=True):
        parts = [hashlib.blake2b(message, salt=salt, person=bytes([i])).digest() for i in range(4)]
        assert bytes(row) == b"".join(parts)[:width]


def test_a_keys_bins_are_distinct_and_uniform():
    bins = cuckoo.choices(random_bytes(np.random.default_rng(0), 60_000, cuckoo.HASH_SIZE), 5)
    triples, counts = np.unique(bins @ [25, 5, 1], return_counts=True)
    assert triples.tolist() == [
        25 * a + 5 * b + c for a, b, c in itertools.permutations(range(5), 3)
    ]
    assert abs(counts - 1000).max() < 150


@every
def test_insertion_finds_a_placement_whenever_hall_says_that_there_is_one(k):
    rng, outcomes = np.random.default_rng(1), []
    subsets = [list(c) for size in range(4, 8) for c in itertools.combinations(range(7), size)]
    for _ in range(300):
        options = cuckoo.choices(random_bytes(rng, 7, cuckoo.HASH_SIZE), 7)
        table, sets = np.empty(7, np.int32), list(map(set, options.tolist()))
        outcomes.append(k.place(options, table))
        assert outcomes[-1] == all(
            len(set().union(*(sets[i] for i in s))) >= len(s) for s in subsets
        )
        if outcomes[-1]:
            assert sorted(table) == list(range(7))
            assert all(bin_ in sets[key] for bin_, key in enumerate(table))
    assert 10 < sum(outcomes) < 290


def test_kernels_place_alike_in_a_nearly_full_table():
    options = cuckoo.choices(random_bytes(np.random.default_rng(2), 1800, cuckoo.HASH_SIZE), 2000)
    tables = np.empty((len(KERNELS), 2000), np.int32)
    assert all(k.place(options, table) for k, table in zip(KERNELS, tables, strict=True))
    assert (tables == tables[0]).all()


@pytest.mark.parametrize(("count", "words"), [(0, 2), (1, 2), (128, 6), (700, 2)])
def test_kernels_solve_and_read_bands_alike(count, words):
    rng, size = np.random.default_rng(count), count + 140
    bands, values = random_bands(rng, count, size), rng.integers(0, 2**64, (count, words), "u8")
    bands[:5, 1] = 0  # so that a band begins in its second word
    solved = np.tile(rng.integers(0, 2**64, (size, words), "u8"), (len(KERNELS), 1, 1))
    for k, cells in zip(KERNELS, solved, strict=True):
        assert k.solve_bands(bands, values.copy(), cells)
        read = np.zeros_like(values)
        k.add_bands(bands, cells, read)
        assert np.array_equal(read, values)
    assert (solved == solved[0]).all()
    for (start, low, high), value in zip(bands[::9].tolist(), values[::9], strict=True):
        chosen = [start + i for i in range(128) if (high << 64 | low) >> i & 1]
        assert np.array_equal(np.bitwise_xor.reduce(solved[0, chosen]), value)


@pytest.mark.parametrize("k", KERNELS[1:], ids=lambda k: k.name)
def test_the_c_kernel_refuses_what_does_not_fit(k):
    data, out = np.zeros(4, np.uint8), np.zeros((2, 8), np.uint8)
    cells, value = np.zeros((130, 2), "u8"), np.zeros((1, 2), "u8")
    band, beyond = np.array([[2, 1, 1]], "u8"), np.array([[3, 1, 1]], "u8")
    assert k.solve_bands(band, value, cells)
    for call in [
        lambda: k.digests(data, np.array([2, 5], "u8"), bytes(16), out),
        lambda: k.digests(data, np.array([3, 2], "u8"), bytes(16), out),
        lambda: k.digests(data, np.array([2], "u8"), bytes(16), out),
        lambda: k.digests(data, np.array([2, 4], "u8"), bytes(15), out),
        lambda: k.place(np.array([[3, 0, 1]], "i4"), np.zeros(3, "i4")),
        lambda: k.place(np.array([[-1, 0, 1]], "i4"), np.zeros(3, "i4")),
        lambda: k.place(np.array([[0, 1]], "i4"), np.zeros(3, "i4")),
        lambda: k.solve_bands(beyond, value, cells),
        lambda: k.add_bands(beyond, cells, value),
        lambda: k.add_bands(band, cells[:127], value),
        lambda: k.add_bands(band, cells, np.zeros((2, 2), "u8")),
        lambda: k.add_bands(band, np.zeros((130, 3), "u8"), np.zeros((1, 3), "u8")),
    ]:
        with pytest.raises(ValueError, match="does not fit"):
            call()


@every
def test_bad_luck_ends_the_run(k, monkeypatch):
    monkeypatch.setenv("MPC_KERNEL", k.name)
    with pytest.raises(mpc.ProtocolError, match="overflowed"):
        cuckoo.place(np.tile(np.array([0, 1, 2], np.int32), (4, 1)), 100)
    with pytest.raises(mpc.ProtocolError, match="no solution"):
        store.encode(np.ones((2, store.HASH_SIZE), np.uint8), np.zeros((2, 5), np.uint8))


def overflow_bits(n, log_factorial):
    """log₂ of the bound in mpc/join/cuckoo.py."""

    def choose(a, b):
        return log_factorial[a] - log_factorial[b] - log_factorial[a - b]

    m, k, z = cuckoo.size(n), np.arange(4, n + 1), 2.149
    twice = log_factorial[3 * k] + (k - 1) * math.log(math.exp(z) - 1 - z) - k * math.log(6 * z**3)
    ways = np.minimum(k * choose(k - 1, 3), twice)
    terms = choose(n, k) + choose(m, k - 1) + ways - k * choose(m, 3)
    return (terms.max() + math.log(np.exp(terms - terms.max()).sum())) / math.log(2)


@pytest.mark.parametrize("most", [17, pytest.param(22, marks=pytest.mark.slow)])
def test_the_table_overflows_less_than_once_in_2_to_the_40(most):
    log_factorial = np.append(0, np.log(np.arange(1, 3 * 2**most + 1)).cumsum())
    sizes = [*range(4, 1001), *(2**e for e in range(10, most + 1))]
    bits = [overflow_bits(n, log_factorial) for n in sizes]
    assert (round(max(bits), 1), sizes[np.argmax(bits)]) == (-40.6, 70)
    assert overflow_bits(100_000, log_factorial) < -80


def test_the_other_chances_are_below_2_to_the_40_at_the_most_keys():
    entries, theta = cuckoo.CHOICES * circuit_psi.MAX_KEYS, 0.42
    starts = store.size(entries) - (store.BAND - 1)
    drift = entries / starts * math.expm1(theta) - theta
    assert drift < 0
    assert starts * math.exp(-theta * (store.BAND - 1)) / math.expm1(-drift) < 2**-42
    bits = 8 * oprf.CODE_SIZE
    assert entries * sum(math.comb(bits, i) for i in range(32)) / 2**bits < 2**-46
