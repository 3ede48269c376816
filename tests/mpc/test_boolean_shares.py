"""Large batches on Boolean shares: the same results as NumPy, and the engine's choice of form."""

import itertools

import numpy as np
import pytest

import mpc
from mpc.backends import planning
from mpc.circuits import integers as ints
from mpc.circuits import sliced
from mpc.circuits.builder import build_circuit
from mpc.circuits.layers import Layered
from mpc.primitives.integers import from_bits, to_bits
from mpc.sharing import boolean
from tests.support import as_protocol

networks = pytest.mark.parametrize("network", ["lan", "wan"])


def counted(cost):
    return cost.bytes, cost.rounds, cost.and_gates, cost.ots


def checked(program, x, y, network):
    """The real run, once a simulation has given the same results and counts."""
    real, clear = (
        runner(as_protocol(program), alice=x, bob=y, options={"network": network})
        for runner in (mpc.run_local, mpc.simulate)
    )
    np.testing.assert_equal(real.results, clear.results)
    assert counted(real.cost) == counted(clear.cost)
    return real


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 5])
def test_the_shallow_adder_is_right_for_every_input(bits):
    def add_gates(c):
        total, carry = ints.add_with_carry(c, c.input(bits), c.input(bits), c.input(1)[0])
        return [[*total, carry]]

    x, y, carry = np.array(list(itertools.product(range(2**bits), range(2**bits), (0, 1)))).T
    inputs = [to_bits(x, bits), to_bits(y, bits), to_bits(carry, 1)]
    circuit = build_circuit(add_gates).shallow()
    for each in (circuit, Layered(circuit).circuit):
        assert np.array_equal(
            from_bits(sliced.evaluate(each, inputs, x.shape), False), x + y + carry
        )
    assert len(Layered(circuit).layers) == bits.bit_length()


def test_a_multiplexer_is_one_fan():
    circuit = build_circuit(lambda c: [ints.select(c, c.input(1)[0], c.input(32), c.input(32))])
    layered = Layered(circuit)
    assert (len(layered.layers), layered.fans, layered.openings) == (1, 1, 33)


@mpc.fuse
def mixture(a, b, c):
    return mpc.where(a < b, a * b + c, (a - b) // 7) ^ ~a


@networks
@pytest.mark.parametrize("kernel", ["", "numpy"])
@pytest.mark.slow
def test_tiles_and_stretches_of_any_size_agree_with_numpy(network, kernel, monkeypatch):
    monkeypatch.setenv("MPC_KERNEL", kernel)
    monkeypatch.setattr(planning, "ROUND", 100)
    monkeypatch.setattr(boolean, "_BITS_AT_ONCE", 1 << 15)
    x, y, z = np.random.default_rng(0).integers(-128, 128, (3, 7, 111), np.int8)

    def program(s, own):
        a, b = s.inputs(own, mpc.Int(8))
        return s.reveal(mixture(a, b[0], z))

    run = checked(program, x, y, network)
    assert np.array_equal(run["bob"], np.where(x < y[0], x * y[0] + z, (x - y[0]) // 7) ^ ~x)
    assert run.cost.bytes < 12 * run.cost.and_gates


@networks
@pytest.mark.slow
def test_values_change_form_as_they_meet(network):
    x, y = np.random.default_rng(1).integers(0, 2**16, (2, 140_000), np.uint16)

    def program(s, own):
        a, b = s.inputs(own, mpc.UInt(16))
        few = s.input(own[:3] if s.me == "bob" else None, mpc.UInt(16), owner="bob")
        large = mpc.minimum(a, b) + few[0]
        small = large[:3] * few
        assert [each._data.itemsize for each in (a, large)] == [1, 1]
        joined = mpc.concatenate([small, large[-2:], few])
        return s.reveal([large, joined, large[:500].to_shares() * few[1], joined.argmax()])

    large, joined, products, index = checked(program, x, y, network)["alice"]
    assert np.array_equal(large, np.minimum(x, y) + y[0])
    assert joined.tolist() == [*(large[:3] * y[:3] % 2**16), *large[-2:], *y[:3]]
    assert np.array_equal(products, large[:500] * int(y[1]))
    assert index == joined.argmax()


@networks
@pytest.mark.parametrize("modulus", [2**12, 2**20, 2**40, 2**64, 2**72])
@pytest.mark.slow
def test_trimmed_products_are_exact(network, modulus):
    x, y = np.random.default_rng(2).integers(-(2**11), 2**11, (2, 300))

    def program(s, own):
        a, b = s.inputs(own, mpc.Int(12))
        left, right = a.to_shares(modulus), b.to_shares(modulus)
        return s.reveal([left, left * right, left * b, left[None] @ right[:, None]])

    def centred(values):
        return (values.astype(object) + modulus // 2) % modulus - modulus // 2

    got = checked(program, x, y, network)["alice"]
    for found, exact in zip(got, [x, x * y, x * y, x[None] @ y[:, None]], strict=True):
        assert np.array_equal(found, centred(exact))


@pytest.mark.parametrize("entries", [1, 9, 100, 4097, 70_000])
def test_lookups_by_digits(entries):
    table = np.random.default_rng(entries).integers(-(2**40), 2**40, (entries, 2))
    index = np.r_[0, entries - 1, entries, 2**18 - 1, np.arange(0, entries, entries // 20 + 1)]

    def program(s, own):
        return s.reveal(mpc.lookup(table, s.input(own, mpc.UInt(18), owner="alice"), default=0))

    expected = np.where((index < entries)[:, None], table[index % entries], 0)
    assert np.array_equal(checked(program, index, None, "wan")["alice"], expected)


@pytest.mark.counts
def test_a_small_batch_is_garbled_and_a_large_one_takes_few_rounds():
    def program(s, count):
        a, b = s.inputs(np.arange(count), mpc.UInt(32))
        s.reveal(a < b)

    one, few, many = (
        mpc.simulate(as_protocol(program), alice=n, bob=n, options={"network": "wan"}).cost
        for n in (1, 200, 20_000)
    )
    assert one.rounds == few.rounds < many.rounds <= few.rounds + 14
    assert many.bytes < 20_000 * 32 * 5
