"""`x.at[i].set` and `.add` against NumPy's assignment and `np.add.at`."""

import numpy as np
import pytest

import mpc
from mpc import Fixed, Int, UInt
from mpc.testing import check_leaks
from mpc.values.functions import updating
from tests.support import as_protocol, both, cost

KEYS = [
    lambda i, j, h: 1,
    lambda i, j, h: np.s_[..., None, ::-2],
    lambda i, j, h: np.s_[i, :, j],
    lambda i, j, h: np.eye(3, 5, dtype=bool),
    lambda i, j, h: h(i[0]),
    lambda i, j, h: h(i),
    lambda i, j, h: h(i[:0]),
    lambda i, j, h: np.s_[1:, h(j.reshape(-1, 1))],
    lambda i, j, h: np.s_[..., h(j)],
    lambda i, j, h: np.s_[h(i), h(j)],
    lambda i, j, h: np.s_[:, -1, h(j)],
    lambda i, j, h: np.s_[0, 1:4, h(j)],
    lambda i, j, h: np.s_[h(i[:2, None]), ..., h(j[:3])],
    lambda i, j, h: np.s_[:, h(i), ..., h(j)],
]
"""For the shape (3, 5, 4). `h` hides an index. Seven indices from −3 to 2 must repeat."""


def check_keys(as_shares, seed, **how):
    rng = np.random.default_rng(seed)
    x, (i, j) = rng.integers(-9, 9, (3, 5, 4)), rng.integers(-3, 3, (2, 7))
    keys = [key(i, j, lambda index: index) for key in KEYS]
    values = [rng.integers(-9, 9, x[key].shape[rng.integers(2) :]) for key in keys]

    def program(s):
        def hide(value):
            secret = s.input(value, Int(8), owner="bob", shape=np.shape(value))
            return secret.to_shares() if as_shares else secret

        places = [hide(x).at[key(i, j, hide)] for key in KEYS]
        return [
            s.reveal((at.set(hide(v)), at.add(v))) for at, v in zip(places, values, strict=True)
        ]

    for (written, added), key, v in zip(both(program, **how), keys, values, strict=True):
        assigned, summed = x.copy(), x.copy()
        assigned[key] = v
        np.add.at(summed, key, np.broadcast_to(v, x[key].shape))
        np.testing.assert_equal((written, added), (assigned, summed), str(key))


@pytest.mark.parametrize("as_shares", [False, True])
def test_every_form_of_index(as_shares):
    check_keys(as_shares, 0)


@pytest.mark.slow
@pytest.mark.parametrize("as_shares", [False, True])
def test_in_small_tiles_with_the_overflow_check(as_shares, monkeypatch):
    monkeypatch.setattr(updating, "AT_ONCE", 130)
    check_keys(as_shares, 1, runner=mpc.simulate, options={"overflow": True})


def test_indices_outside_masks_and_types():
    def program(s):
        x, i = s.constant([1, -2, 3], Int(4)), s.constant([3, -4, 4, 127, -128, 1], Int(8))
        wider = x.at[s.constant(1, UInt(1))].set(s.constant(100.5, Fixed(12, 1)))
        masked = x.at[x < 0].set(0), x.to_shares().at[x > 0].add(10)
        with s.unchecked():
            inside = x.at[i].set(7), x.at[i].add(1), x[:0].at[i].set(1)
        return s.reveal((*inside, wider, *masked, x))

    wanted = [1, 7, 3], [1, -1, 3], [], [1, 100.5, 3], [1, 0, 3], [11, -2, 13], [1, -2, 3]
    assert tuple(each.tolist() for each in both(program, runner=mpc.simulate)) == wanted


def test_a_write_takes_one_gate_and_one_selection_for_each_place():
    def program(s):
        x = s.input(np.zeros(1000, int), UInt(8), owner="alice")
        x.at[s.input(5, UInt(10), owner="bob")].set(x[0])

    assert 9000 <= cost(program).and_gates < 9050


def test_the_index_stays_private():
    def program(s, own):
        x = s.input(own, UInt(8), owner="alice").to_shares()
        i = s.input(own, Int(8), owner="bob")
        return s.reveal(np.var(x.at[i].set(7).at[i].add(1)), to="bob")

    cases = [{"alice": [1, 2, 3], "bob": bob} for bob in ([0, 0], [-1, 100])]
    check_leaks(as_protocol(program), cases, party="alice")
