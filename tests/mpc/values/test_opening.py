"""A reveal opens no digit that its result lacks."""

import numpy as np
import pytest

import mpc
from mpc.values import opening
from tests.support import both, cost


def integers(bits):
    """Of every length, with ties and the ends of the range."""
    rng = np.random.default_rng(bits)
    drawn = [int.from_bytes(rng.bytes(16)) >> 128 - n for n in range(45, bits) for _ in range(4)]
    ties = [(2**53 + odd) << n for odd in (-1, 1, 3) for n in range(bits - 55)]
    both_signs = [sign * each for each in [0, 1, *drawn, *ties] for sign in (1, -1)]
    return np.array([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, *both_signs], object)


@pytest.mark.parametrize(("bits", "scale"), [(55, 2**16), (64, 2**40), (64, 100), (100, 3**20)])
def test_the_opened_integers_follow_from_the_result(bits, scale, monkeypatch):
    opened, read, raw = [], opening.integers, integers(bits)
    monkeypatch.setattr(opening, "integers", lambda *a: opened.append(read(*a)) or read(*a))
    raw = np.concatenate([raw, raw ^ 1, raw ^ 2])

    def program(s):
        x = s.shares(raw * (s.me == "bob"), modulus=2**bits) / scale
        return s.reveal(x)

    found = both(program, runner=mpc.simulate)
    assert len(set(opened[0].tolist())) == len(set(found)) < len(set(raw))
    error = 0 if scale.bit_count() == 1 else 2**-51
    np.testing.assert_allclose(found, (raw / scale).astype(float), rtol=error)


def test_wide_fixed_point_opens_the_nearest_float(monkeypatch):
    opened, read, raw = [], opening.integers, integers(70)
    monkeypatch.setattr(opening, "integers", lambda *a: opened.append(read(*a)) or read(*a))
    found = both(lambda s: s.reveal(s.input(raw, mpc.Int(70), owner="bob").view(mpc.Fixed(70, 9))))
    assert found.tolist() == [each / 512 for each in raw]
    assert opened[0].tolist() == [int(float(each)) for each in raw]


def test_shares_that_a_float_holds_take_no_circuit():
    assert cost(lambda s: s.reveal(s.shares([1.5], scale=100, bits=53))).and_gates == 0
