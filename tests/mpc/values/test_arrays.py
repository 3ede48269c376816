"""Shapes, reductions, sorting and secret indices, against NumPy, for secret arrays and shares."""

import numpy as np
import pytest

import mpc
from mpc.values.functions import extremes
from mpc.values.secret import sums
from tests.support import both, cost

VALUES = np.random.default_rng(1).integers(-4, 5, (3, 5, 7))
kinds = pytest.mark.parametrize("kind", ["secret", "shares", "field"])


def hidden(s, values, kind):
    secret = s.input(values, mpc.Int(6), owner="bob")
    return secret if kind == "secret" else secret.to_shares(1009 if kind == "field" else None)


def agree(kind, cases, values=VALUES, runner=mpc.simulate):
    """Each case is a function of an array and its module, `mpc` or `np`."""

    def program(s):
        x = hidden(s, values, kind)
        return [s.reveal(case(x, mpc)) for case in cases]

    for number, (case, result) in enumerate(zip(cases, both(program, runner=runner), strict=True)):
        assert np.shape(result) == np.shape(case(values, np)), number
        assert np.array_equal(result, case(values, np)), number


@kinds
def test_shapes_and_public_indices(kind):
    agree(
        kind,
        [
            lambda x, m: x[1, 2, 3],
            lambda x, m: x[..., ::-2],
            lambda x, m: x[None, :, -1, None],
            lambda x, m: x[[2, 0], :, [1, 1]],
            lambda x, m: x[VALUES > 1],
            lambda x, m: x[0:0],
            lambda x, m: x.reshape(-1, 3).T,
            lambda x, m: x.T.reshape((7, 15))[2:] + x.ravel()[:15],
            lambda x, m: x.transpose(1, 0, 2)[:, :1] - x[:, :1, 0],
            lambda x, m: m.concatenate([x, x[:, :2], np.ones((3, 1, 7), int)], axis=1),
            lambda x, m: m.concatenate([x[0], x[1, 1]], axis=None),
            lambda x, m: m.stack([x[0], x[1] + 1], axis=-2),
            lambda x, m: m.stack([*x[0, 0], 3]),
            lambda x, m: m.where(x > 0, x, -x[0]),
            lambda x, m: m.where(x[:, :1], 7, x),
            lambda x, m: m.where(x < 0, -1000, 1),
            lambda x, m: m.where(VALUES[0] > 0, x, 3),
            lambda x, m: m.maximum(x[0], x[:, :1]),
        ],
        runner=mpc.run_local,
    )


@kinds
@pytest.mark.parametrize("name", ["sum", "min", "max", "argmin", "argmax"])
def test_reductions(kind, name):
    axes = [None, 0, 1, -1] + [(0, 2), ()] * (not name.startswith("arg"))
    cases = [
        lambda x, m, axis=axis, keep=keep: getattr(x, name)(axis=axis, keepdims=keep)
        for axis in axes
        for keep in (False, True)
    ]
    cases += [lambda x, m: getattr(x[:1], name)(axis=0), lambda x, m: getattr(x[:0], name)(axis=1)]
    cases += [lambda x, m: getattr(x[0, 0, 0], name)()]
    agree(kind, cases)


def test_any_all_and_sums_that_outgrow_their_type():
    cases = [lambda x, m, a=a: x.all(axis=a) for a in (None, 0, 2)]
    cases += [lambda x, m, a=a: (x > 3).any(axis=a) for a in (None, 0, 2)]
    agree(
        "secret",
        [
            *cases,
            lambda x, m: abs(x).sum() * 1000,
            lambda x, m: (x > 0).sum(axis=1),
            lambda x, m: x**2,
        ],
    )


@kinds
def test_extremes_across_blocks(kind, monkeypatch):
    monkeypatch.setattr(extremes, "_AT_ONCE", 4)
    values = np.random.default_rng(2).integers(-9, 9, (13, 6))
    values[-1, 0], values[-2, 1] = -20, -20
    cases = [lambda x, m, n=n: x[-n:].argmin(axis=0) for n in (1, 2, 4, 5, 9, 13)]
    agree(kind, [*cases, lambda x, m: x.argmax(), lambda x, m: x.max(axis=0)], values)


@kinds
def test_sort(kind):
    cases = [lambda x, m, n=n: m.sort(x.ravel()[:n]) for n in (0, 1, 2, 3, 8, 21)]
    agree(kind, cases + [lambda x, m, a=a: m.sort(x[:, :3], axis=a) for a in (0, 1, None)])


@kinds
@pytest.mark.parametrize("descending", [False, True])
def test_sort_by_a_key_is_stable(kind, descending):
    def program(s):
        x = hidden(s, VALUES, kind)
        rows = mpc.sort(x.reshape(15, 7), axis=0, key=x[..., 0].ravel(), descending=descending)
        each = mpc.sort(x[0], key=x[1], descending=descending)
        return s.reveal((rows, each, mpc.sort(x[0, 0], descending=descending)))

    sign = -1 if descending else 1
    rows, each, plain = both(program, runner=mpc.simulate)
    assert rows.tolist() == sorted(VALUES.reshape(15, 7).tolist(), key=lambda row: sign * row[0])
    order = np.argsort(sign * VALUES[1], kind="stable")
    assert np.array_equal(each, np.take_along_axis(VALUES[0], order, -1))
    assert plain.tolist() == sorted(VALUES[0, 0], reverse=descending)


@kinds
def test_secret_indices(kind):
    indices = np.array([[0, 4, -1], [2, -5, 3]])

    def program(s):
        x = hidden(s, VALUES, kind)
        i = s.input(indices, mpc.Int(5), owner="alice")
        outside = s.input([5, -6, 15, -16], mpc.Int(5), owner="alice")
        with s.unchecked():
            zeros = x[0][outside]
        narrow = s.input(1, mpc.UInt(1), owner="bob")
        return s.reveal(
            (
                x[:, i],
                x[i[1, 0]],
                x[1, i[0, 1], i],
                x[0, :, narrow],
                x[0][i.to_shares()],
                zeros + np.nan_to_num(x[0][outside], nan=1),
            )
        )

    x = VALUES
    expected = (x[:, indices], x[2], x[1, 4, indices], x[0, :, 1], x[0][indices], np.ones((4, 7)))
    np.testing.assert_equal(both(program), expected)


def test_inputs_of_different_lengths_and_from_one_owner():
    def program(s, own):
        a, b = s.inputs(own, mpc.UInt(8))
        only = s.input(own, mpc.UInt(8), owner="bob", shape=3)
        return a.shape, s.reveal(mpc.concatenate([a, b, only])).tolist(), s.reveal(a, to="bob")

    run = mpc.run_local(mpc.protocol("alice", "bob")(program), alice=[9], bob=[1, 2, 3])
    assert run["alice"] == ((1,), [9, 1, 2, 3, 1, 2, 3], None)
    assert run["bob"][2].tolist() == [9]


@pytest.mark.counts
def test_rounds_do_not_grow_with_the_length_of_a_garbled_batch():
    def program(s, count):
        a, b = s.inputs(np.arange(count), mpc.UInt(16))
        s.reveal((a * b).argmax())

    assert cost(program, 3, 3).rounds == cost(program, 250, 250).rounds


@kinds
def test_running_totals_products_and_orders(kind, monkeypatch):
    monkeypatch.setattr(sums, "_WIRES_AT_ONCE", 200)
    cases = [lambda x, m, a=a: x.cumsum(axis=a) for a in (None, 0, 1, -1)]
    cases += [lambda x, m: x[:0].cumsum(axis=1), lambda x, m: abs(x).clip(1, x[0])]
    cases += [
        lambda x, m: x @ x[0].T,
        lambda x, m: VALUES[0, :, 0] @ x,
        lambda x, m: x @ VALUES[0, 0],
    ]
    cases += [lambda x, m: x[0, 0] @ x[1, 1], lambda x, m: x[0, :, :0] @ x[0, :0]]
    cases += [lambda x, m: x[:2, :4].mean(axis=(0, 1)), lambda x, m: (x > 0).sum() - (x > -9).sum()]
    stable = {np: {"stable": True}, mpc: {}}
    agree(
        kind, cases + [lambda x, m, a=a: m.argsort(x[:, :3], axis=a, **stable[m]) for a in (0, 2)]
    )


def test_a_mean_is_a_float_or_in_fixed_point_rounded_down():
    def program(s):
        bytes_ = s.input([255, 255, 254], mpc.UInt(8), owner="bob")
        halves = s.input([-8, -8, 0.5], mpc.Fixed(5, 1), owner="bob")
        return s.reveal((bytes_.mean(), halves.mean(), (bytes_ > 254).mean()))

    assert both(program) == (764 / 3, -5.5, 2 / 3)
