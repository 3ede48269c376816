"""Every kernel gives the bytes of the reference, and the reference those of the definitions."""

import functools
import operator

import numpy as np
import pytest
from Crypto.Cipher import AES

from mpc import kernel
from mpc.kernel.reference import AND, XOR
from mpc.primitives.blocks import add_where

REFERENCE = kernel.available()["numpy"]
every = pytest.mark.parametrize("k", kernel.available().values(), ids=kernel.available())
compiled = pytest.mark.parametrize("k", list(kernel.available().values())[1:], ids=lambda k: k.name)


def blocks(rng, *shape):
    return rng.integers(0, 256, (*shape, 16), np.uint8).view("V16").reshape(shape)


def number(block):
    return int.from_bytes(bytes(block), "little")


def aes(key, value):
    return number(AES.new(key.tobytes(), AES.MODE_ECB).encrypt(value.to_bytes(16, "little")))


@every
def test_stream_is_aes_in_counter_mode(k):
    rng = np.random.default_rng(0)
    for count in (0, 1, 15, 16, 31, 32, 69):
        key, out = blocks(rng, 1), np.empty(count, "V16")
        k.stream(k.expand(key), 2**40, out)
        assert [number(b) for b in out] == [aes(key, 2**40 + i) for i in range(count)]


@every
@pytest.mark.parametrize("width", [1, 2, 4, 7, 8, 16, 17, 128, 255, 256, 511, 512, 1100])
def test_pads_are_the_tweakable_hash(k, width):
    rng = np.random.default_rng(width)
    key, keys, offset = blocks(rng, 1), blocks(rng, 35), blocks(rng, 1)
    out = np.empty((35, width), np.uint8)
    k.pads(k.expand(key), keys, offset, 2**33, 5, out)
    tweaks = iter(range(2**33 + (5 << 64), 2**70))
    for x, pad in zip(keys, out, strict=True):
        once = aes(key, number(x) ^ number(offset))
        parts = [aes(key, once ^ next(tweaks)) ^ once for _ in range(0, width, 16)]
        assert bytes(pad) == b"".join(p.to_bytes(16, "little") for p in parts)[:width]


@every
@pytest.mark.parametrize("depth", [1, 3, 8])
def test_half_trees_follow_their_definition_and_differ_by_delta_in_one_leaf(k, depth):
    rng = np.random.default_rng(depth)
    key, delta, sums = blocks(rng, 1), blocks(rng, 1), blocks(rng, 3, depth)
    leaves, theirs = np.empty((2, 3, 1 << depth), "V16")
    k.grow(k.expand(key), delta, np.empty(0, "u4"), sums, 2**33, 4, leaves)
    for tree in range(3):
        level = [number(sums[tree, 0]), number(sums[tree, 0]) ^ number(delta)]
        for wanted in sums[tree, 1:]:
            first = 2**33 + (4 << 64) + (tree << depth) + len(level)
            left = [aes(key, aes(key, x) ^ i) ^ aes(key, x) for i, x in enumerate(level, first)]
            assert functools.reduce(operator.xor, left) == number(wanted)
            level = left + [x ^ child for x, child in zip(level, left, strict=True)]
        assert level == [number(each) for each in leaves[tree]]

    paths = rng.integers(0, 1 << depth, 3).astype("u4")
    add_where(sums, ~paths[:, None] >> np.arange(depth) & 1, delta)
    k.grow(k.expand(key), np.zeros(1, "V16"), paths, sums, 2**33, 4, theirs)
    add_where(theirs, paths[:, None] == np.arange(1 << depth), delta)
    assert theirs.tobytes() == leaves.tobytes()


@every
@pytest.mark.parametrize("width", [1, 4])
def test_the_code_adds_ten_secret_blocks_that_the_stream_picks(k, width):
    rng = np.random.default_rng(0)
    key, secrets, out = blocks(rng, 1), blocks(rng, 256, width), blocks(rng, width, 192)
    expected = [[number(each) & ~1 for each in row] for row in out]
    for word in range(1920):
        place = aes(key, (640 + word) // 4) >> word % 4 * 32
        for row, secret in zip(expected, secrets.T, strict=True):
            row[word // 10] ^= number(secret[place % 256])
    k.encode(k.expand(key), 64, secrets, out)
    assert [[number(each) for each in row] for row in out] == expected


@every
def test_a_block_is_added_where_a_bit_is_set(k):
    rng = np.random.default_rng(0)
    block, out, bits = blocks(rng, 1), blocks(rng, 37), rng.integers(0, 2, 37, np.uint8)
    expected = [number(x) ^ number(block) * int(bit) for x, bit in zip(out, bits, strict=True)]
    k.add_where(bits, block, out)
    assert [number(each) for each in out] == expected


@every
@pytest.mark.parametrize("lanes", [1, 2, 3, 8, 16, 21, 47])
def test_gates_garble_alike_and_evaluate_to_the_clear_result(k, lanes):
    rng = np.random.default_rng(lanes)
    gates = np.column_stack([rng.integers(0, 2, 60), rng.integers(0, 9, (60, 3))]).astype("u4")
    key, delta, zeros = blocks(rng, 1), blocks(rng, 1), blocks(rng, 9, lanes)
    delta.view("u1")[0] |= 1
    bits = rng.integers(0, 2, (9, lanes), np.uint8)

    def active(labels):
        raw = labels.view("u1").reshape(9, lanes, 16) ^ bits[..., None] * delta.view("u1")
        return raw.view("V16").reshape(9, lanes)

    def garble(by):
        wires, tables = zeros.copy(), np.empty(32 * lanes * np.sum(gates[:, 0] == AND), "u1")
        by.run_gates(by.expand(key), gates, wires, delta, tables, 99, 3)
        return wires, tables

    wires, tables = garble(k)
    assert [wires.tobytes(), tables.tobytes()] == [part.tobytes() for part in garble(REFERENCE)]
    held = active(zeros)
    k.run_gates(k.expand(key), gates, held, None, tables, 99, 3)
    for kind, a, b, out in gates:
        bits[out] = bits[a] ^ bits[b] if kind == XOR else bits[a] & bits[b]
    assert held.tobytes() == active(wires).tobytes()


@every
@pytest.mark.parametrize("count", [1, 3, 8, 11, 16, 19])
def test_extension_follows_its_definition(k, count):
    rng = np.random.default_rng(count)
    seeds, delta = blocks(rng, 512), blocks(rng, 1)
    given = rng.integers(0, 256, (32, 16 * count), np.uint8)
    corrections, out = given.copy(), np.empty(128 * count, "V16")
    k.extend(k.expand(seeds), 7, delta, corrections, out)
    columns = np.unpackbits(out.view("u1").reshape(-1, 16), axis=1, bitorder="little").T
    for group in (0, 13, 31):
        streams = [
            sum(aes(seed, 7 + i) << 128 * i for i in range(count))
            for seed in seeds[16 * group : 16 * group + 16]
        ]
        total = np.bitwise_xor.reduce(np.array(streams, object))
        assert number(corrections[group]) == number(given[group]) ^ total
        for bit in range(4):
            expected = number(given[group]) * (number(delta) >> 4 * group + bit & 1)
            for index, stream in enumerate(streams):
                expected ^= stream * (index >> bit & 1)
            assert number(np.packbits(columns[4 * group + bit], bitorder="little")) == expected
    reference_out = np.empty_like(out)
    REFERENCE.extend(REFERENCE.expand(seeds), 7, delta, given, reference_out)
    assert (out.tobytes(), corrections.tobytes()) == (reference_out.tobytes(), given.tobytes())


@every
@pytest.mark.parametrize(("size", "columns"), [(1, 16), (40, 32), (3, 96)])
def test_select_sums(k, size, columns):
    rng = np.random.default_rng(size)
    bits = rng.integers(0, 256, (5, size), np.uint8)
    sums = rng.integers(0, 2**64, (2 * size, 16, columns), np.uint64)
    out = np.empty((5, columns), np.uint64)
    k.select_sums(bits, sums, out)
    for row, result in zip(bits, out, strict=True):
        picked = [sums[g, number(row) >> 4 * g & 15] for g in range(2 * size)]
        assert np.array_equal(result, np.sum(picked, axis=0))


@compiled
def test_the_c_kernel_refuses_buffers_that_do_not_fit(k):
    one, wires = np.zeros(1, "V16"), np.zeros((4, 2), "V16")
    cipher, tables = k.expand(one), np.zeros(64, "u1")

    def gates(*row):
        return np.array([row], "u4")

    k.run_gates(cipher, gates(AND, 0, 1, 3), wires, one, tables, 0, 0)
    for call in [
        lambda: k.run_gates(cipher, gates(AND, 0, 1, 4), wires, one, tables, 0, 0),
        lambda: k.run_gates(cipher, gates(3, 0, 1, 3), wires, one, tables, 0, 0),
        lambda: k.run_gates(cipher, gates(AND, 0, 1, 3), wires, one, tables[:63], 0, 0),
        lambda: k.run_gates(cipher, gates(AND, 0, 1, 3), wires, one, bytes(64), 0, 0),
        lambda: k.run_gates(cipher[:-1], gates(AND, 0, 1, 3), wires, None, tables, 0, 0),
        lambda: k.pads(cipher, one, one, 0, 0, np.zeros((2, 4), "u1")),
        lambda: k.stream(cipher, 0, np.zeros(17, "u1")),
        lambda: k.extend(cipher, 0, one, np.zeros(512, "u1"), np.zeros(128, "V16")),
        lambda: k.grow(cipher, one, np.zeros(0, "u4"), wires, 0, 0, np.zeros((4, 3), "V16")),
        lambda: k.grow(cipher, one, np.zeros(3, "u4"), wires, 0, 0, np.zeros((4, 4), "V16")),
        lambda: k.encode(cipher, 0, np.zeros((3, 1), "V16"), np.zeros((1, 64), "V16")),
        lambda: k.encode(cipher, 0, np.zeros((4, 2), "V16"), np.zeros((2, 64), "V16")),
        lambda: k.encode(cipher, 0, np.zeros((4, 4), "V16"), np.zeros((4, 16), "V16")),
        lambda: k.encode(cipher, 0, np.zeros((4, 1), "V16"), np.zeros((1, 63), "V16")),
        lambda: k.add_where(np.zeros(3, "u1"), one, np.zeros(4, "V16")),
        lambda: k.select_sums(tables, np.zeros((2, 16, 16), "u8"), np.zeros((2, 16), "u8")),
    ]:
        with pytest.raises(ValueError, match="does not fit"):
            call()
