"""`s.random` and `s.laplace`, against the distributions that they promise."""

import math
import threading
from fractions import Fraction

import numpy as np
import pytest

import mpc
from mpc.primitives import laplace
from mpc.runtime import noise
from tests.support import as_protocol, both, cost, is_uniform


def fits(samples, b, draws=1):
    """Whether the distribution function is within 2.1% of that of a sum of `draws` samples. For
    20,000 samples it fails by chance once in 10^7 (Dvoretzky, Kiefer and Wolfowitz)."""
    reach = math.ceil(30 * b)
    single = np.exp(-abs(np.arange(-reach, reach + 1)) / float(b))
    mass = single if draws == 1 else np.convolve(single, single)
    counts = np.bincount(np.array(samples, int) + draws * reach, minlength=len(mass))
    return abs(np.cumsum(counts / len(samples) - mass / mass.sum())).max() < 0.021


@pytest.mark.parametrize(
    "b", [Fraction(1, 20), Fraction(2, 3), 1, 2, Fraction(1 / 0.3), 100], ids=str
)
def test_the_sampler(b):
    samples = laplace.sample(mpc.Random(b"test"), Fraction(b), 20_000)
    assert fits(samples, b)
    assert b < 0.5 or not fits(samples, 1.3 * b)


def test_rounded_continuous_noise_would_not_pass():
    assert not fits(np.random.default_rng(0).laplace(0, 1, 20_000).round(), 1)


@pytest.mark.parametrize(("b", "scale", "modulus"), [(2.0, 1, 2**64), (0.1, 30, 10**9 + 7)])
def test_each_party_adds_a_whole_sample_of_its_own(b, scale, modulus):
    def program(s):
        x = s.laplace(b, (100, 200), scale=scale, modulus=modulus)
        own = (x.local.astype(object) + modulus // 2) % modulus - modulus // 2
        return x.scale, own.ravel(), s.reveal(x.raw).ravel()

    for found, own, total in mpc.simulate(as_protocol(program)).results.values():
        assert found == scale
        assert fits(total - own, b * scale)
        assert fits(total, b * scale, draws=2)


def test_noise_is_free_and_narrow():
    assert cost(lambda s: s.laplace(2.0, 5).shape).bytes == 96, "one comparison of b"

    def program(s):
        return (x := s.laplace(2.0)).bits, s.reveal(abs(x) < 300)

    assert both(program, runner=mpc.simulate) == (10, True)


@pytest.mark.parametrize("b", [0, -1, math.nan, math.inf, "2", None, [1.0], 2.0**56])
def test_a_bad_b_is_refused(b):
    with pytest.raises(mpc.InputError, match="`b`"):
        both(lambda s: s.laplace(b), runner=mpc.simulate)


def test_the_parties_must_agree_on_b():
    with pytest.raises(mpc.MismatchError):
        both(lambda s, b: s.reveal(s.laplace(b)), 1, 2, runner=mpc.simulate)


class Counting(mpc.Random):
    def bytes(self, count):
        self.drawn = [*getattr(self, "drawn", []), count]
        return super().bytes(count)


def test_the_draws_do_not_depend_on_the_samples():
    first, second = Counting(b"a"), Counting(b"b")
    samples = [laplace.sample(each, Fraction(1000), 3).tolist() for each in (first, second)]
    assert samples[0] != samples[1] and first.drawn == second.drawn


@pytest.mark.parametrize("b", [Fraction(1, 10**300), Fraction(2**56 - 1)], ids=["least", "most"])
def test_the_sampler_at_its_limits(b):
    samples = laplace.sample(mpc.Random(b"test"), b, 20_000)
    assert abs(samples).mean() == pytest.approx(float(b), rel=0.05, abs=1e-9)


@pytest.mark.parametrize("kind", ["shares", "secret", "mean"])
def test_noised_hides_every_digit_of_every_value(kind):
    x = np.full((100, 200), 12.25)

    def program(s):
        if kind == "secret":
            return s.reveal(s.noised(s.input(x, mpc.Fixed(8, 2), owner="bob"), 5))
        hidden = s.shares(x / 2, scale=8) if kind == "shares" else s.shares(x * 0 + 49) / 8
        return s.reveal(s.noised(hidden, 5))

    scale = 4 if kind == "secret" else 8
    assert fits(((both(program, runner=mpc.simulate) - x) * scale).ravel(), 5 * scale, draws=2)


BAD_NOISE = {
    "last digits would show": [
        lambda s, x: x + s.laplace(1000, 3),
        lambda s, x: np.subtract(-s.laplace(1000, 3, scale=30), x),
        lambda s, x: x + 10 * s.laplace(100, 3, scale=100),
        lambda s, x: x / 3 + s.laplace(1, 3, scale=100),
        lambda s, x: x + (s.laplace(9, 3) + s.laplace(9, 3) + 0.01),
        lambda s, x: x.to_secret() + s.laplace(9, 3).to_secret().astype(mpc.Fixed(40, 16)),
    ],
    "cancels in their differences": [
        lambda s, x: x + s.laplace(1000, scale=100),
        lambda s, x: x + s.laplace(1000, 3, scale=100)[[0, 1, 0]],
        lambda s, x: x[:, None] + s.laplace(1000, 3, scale=100),
        lambda s, x: x + s.laplace(1000, scale=100) * np.ones(3),
        lambda s, x: [each + noise for noise in [s.laplace(1000, scale=100)] for each in x],
    ],
}


@pytest.mark.parametrize(
    ("message", "mistake"), [(text, each) for text, cases in BAD_NOISE.items() for each in cases]
)
def test_noise_that_would_not_hide_is_refused(message, mistake):
    with pytest.raises(mpc.InputError, match=message):
        cost(lambda s: mistake(s, s.shares([1.25, 2, 3], scale=100)))


def test_floats_are_rounded_to_the_steps_of_their_noise():
    with pytest.raises(mpc.InputError, match="digits of a float"):
        cost(lambda s: s.constant(0.1) + s.laplace(1, scale=2**16))
    noised = both(lambda s: s.reveal(s.noised(s.constant([0.1, 1e10]), 1)), runner=mpc.simulate)
    assert (noised * 2**16 % 1 == 0).all() and 0 < abs(noised - [0.1, 1e10]).max() < 100


def test_noise_that_hides_passes():
    def program(s):
        x, noise = s.shares([1.25, 2, 3], scale=100), s.laplace(1e-9, (3, 3), scale=200)
        by_hand = [x[i] + noise[2, i] for i in range(3)]
        total = s.noised(x.sum(), 1e-9)
        others = x - s.laplace(1e-9, 3) / 100, x + s.laplace(1e-9, 3) * 0.01, x + total - total
        assert mpc.stack([s.laplace(1), s.laplace(2)]).shape == (2,)
        return s.reveal(mpc.stack([x + noise[0], noise[1] + x, mpc.stack(by_hand), *others]))

    assert both(program, runner=mpc.simulate).tolist() == [[2.5, 4, 6]] * 6


def test_random_values_of_each_type(run_mpc):
    def program(s):
        few = s.random(mpc.Bit), s.random(mpc.Fixed(4, 2), (9, 70)), s.random(mpc.Int(9), 0)
        return s.reveal((s.random(mpc.UInt(32), 2000), *few))

    run = run_mpc(as_protocol(program))
    np.testing.assert_equal(run["alice"], run["bob"])
    words, bit, fixed, none = run["bob"]
    assert is_uniform(words, 2**32)
    assert (type(bit), none.shape) == (bool, (0,))
    assert set(fixed.flat) == set(np.arange(-8, 8) / 4)


@pytest.mark.parametrize("is_seeded", [(True, False), (False, True), (True, True)])
def test_either_party_alone_makes_the_values_random(is_seeded, monkeypatch):
    """A party that knows its own draws, here by a fixed seed, still cannot tell the values."""
    own = threading.local()
    monkeypatch.setattr(noise, "Coins", lambda: mpc.Random(own.seed))

    def program(s, seeded):
        own.seed = s.me.encode() if seeded else None
        return s.reveal(s.random(mpc.UInt(64)))

    first, second = (both(program, *is_seeded, runner=mpc.simulate) for _ in range(2))
    assert (first == second) == all(is_seeded)
