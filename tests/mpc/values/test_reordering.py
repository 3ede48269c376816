"""`s.permute`, `mpc.shuffle`, both ways to sort and both ways to count, against NumPy."""

import numpy as np
import pytest

import mpc
from mpc.values.functions import counting, sorting
from tests.support import as_protocol, both, cost

slow = pytest.mark.slow
RNG = np.random.default_rng(3)
TABLE = RNG.integers(-16, 16, (13, 2, 3))
kinds = pytest.mark.parametrize("kind", ["secret", "shares", pytest.param("field", marks=slow)])


def hidden(s, values, kind="secret", type_=mpc.Int(5)):  # noqa: B008
    secret = s.input(values, type_, owner="bob")
    return secret if kind == "secret" else secret.to_shares(10007 if kind == "field" else None)


def simulated(program):
    return both(program, runner=mpc.simulate, options={"overflow": True})


def assert_equal(results, expected):
    for number, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        assert np.shape(result) == np.shape(wanted), number
        assert np.array_equal(result, wanted), number


@pytest.fixture(params=["network", "shuffles"])
def sort_method(request, monkeypatch):
    monkeypatch.setattr(sorting, "_shuffles_cost_less", lambda *_: request.param == "shuffles")


@kinds
@pytest.mark.parametrize("owner", ["alice", "bob"])
def test_permute_is_indexing(kind, owner):
    orders = [RNG.integers(-13, 13, shape) for shape in (0, 1, 13, 40, (2, 3), ())]
    orders += [[], [12, 12], np.arange(13, dtype=np.uint64)]

    def program(s):
        x = hidden(s, TABLE, kind)
        own = [order if s.me == owner else None for order in orders]
        return [s.reveal(s.permute(x, order, owner=owner)) for order in own]

    assert_equal(simulated(program), [TABLE[np.array(order, int)] for order in orders])


def test_permute_moves_arrays_of_all_kinds_together():
    order, reals = RNG.permutation(13)[:9], np.arange(13) / 4

    def program(s):
        x = hidden(s, TABLE)
        arrays = x, s.shares(reals / 2, scale=8), x[:, 0, 0] < 0, x[:, :0], x
        return s.reveal(s.permute(arrays, order, owner="bob", distinct=True, shape=9))

    expected = TABLE, reals, TABLE[:, 0, 0] < 0, TABLE[:, :0], TABLE
    assert_equal(both(program), [each[order] for each in expected])


@kinds
@pytest.mark.parametrize("count", [0, 1, 13])
def test_a_shuffle_keeps_rows_together(kind, count):
    def program(s):
        numbers = s.constant(np.arange(count), mpc.UInt(4))
        return s.reveal(
            (*mpc.shuffle(hidden(s, TABLE[:count], kind), numbers), mpc.shuffle(numbers))
        )

    rows, order, other = simulated(program)
    assert sorted(order) == sorted(other) == list(range(count))
    assert np.array_equal(rows, TABLE[order])
    assert count < 2 or len({tuple(order), tuple(other), tuple(range(count))}) == 3


@kinds
@pytest.mark.usefixtures("sort_method")
def test_sorts_along_any_axis(kind):
    def cases(x):
        sorts = [np.sort(x[:6], axis) for axis in (0, 1, -1)] + [np.sort(x[:3], None)]
        return [*sorts, np.argsort(x[:6], 0, kind="stable"), np.lexsort((x[0], x[1] < 0))]

    results = simulated(lambda s: s.reveal(cases(hidden(s, TABLE, kind))))
    assert_equal(results, cases(TABLE))


@pytest.mark.usefixtures("sort_method")
@pytest.mark.parametrize(
    "descending",
    [
        (False, True, True),
        *(pytest.param(each, marks=slow) for each in (False, True, (True, False, True))),
    ],
)
def test_several_arrays_by_several_keys_are_sorted_stably(descending):
    keys = [RNG.integers(0, 2, 13), RNG.integers(-1, 1, 13) * 200, RNG.integers(-1, 1, 13) / 4]

    def program(s):
        secrets = [hidden(s, keys[0], type_=mpc.Bit), hidden(s, keys[1], "shares", mpc.Int(9))]
        secrets.append(hidden(s, keys[2], type_=mpc.Fixed(4, 2)))
        arrays = hidden(s, TABLE), hidden(s, TABLE[:, 0], "shares"), secrets[2]
        return s.reveal(
            (
                *mpc.sort(arrays, 0, key=secrets, descending=descending),
                mpc.sort(arrays[0][:, 0, 0], key=secrets, descending=descending),
                mpc.argsort(secrets, descending=descending),
                *mpc.sort(secrets, descending=descending),
            )
        )

    signs = np.where(np.broadcast_to(descending, 3), -1, 1)
    order = np.array(sorted(range(13), key=lambda i: tuple(signs * [key[i] for key in keys])))
    expected = TABLE, TABLE[:, 0], keys[2], TABLE[:, 0, 0], np.arange(13), *keys
    assert_equal(simulated(program), [each[order] for each in expected])


@pytest.mark.usefixtures("sort_method")
def test_a_vector_and_a_matrix_may_be_keys_together():
    vector, matrix = np.array([1, 0, 1]), TABLE[:, 0]
    order = simulated(lambda s: s.reveal(mpc.argsort((hidden(s, vector), hidden(s, matrix)))))
    assert np.array_equal(order, np.lexsort((matrix, np.broadcast_to(vector, matrix.shape))))


@pytest.mark.parametrize("count", [255, 256, 257])
def test_places_fit_their_ring(count, monkeypatch):
    monkeypatch.setattr(sorting, "_shuffles_cost_less", lambda *_: True)
    values = RNG.integers(-16, 16, count)
    order = simulated(lambda s: s.reveal(mpc.argsort(hidden(s, values))))
    assert np.array_equal(order, np.argsort(values, kind="stable"))


@slow
def test_a_sort_takes_the_cheaper_way():
    def spent(shape):
        return cost(lambda s: mpc.sort(s.constant(np.zeros(shape, int), mpc.UInt(32))) is None)

    assert spent(100).rounds == 1 + 2, "after the check of the constant"
    assert spent((2000, 4)).rounds < 50
    assert spent(3000).and_gates == 0


@pytest.mark.parametrize("by_sorting", [False, True])
@pytest.mark.parametrize("groups", [5, *(pytest.param(n, marks=slow) for n in (1, 8, 40))])
def test_an_unchecked_bincount_drops_other_keys(by_sorting, groups, monkeypatch):
    monkeypatch.setattr(counting, "_sorting_costs_less", lambda *_: by_sorting)
    monkeypatch.setattr(sorting, "_shuffles_cost_less", lambda *_: True)
    keys, weights = np.r_[RNG.integers(-3, 10, 20), -16, 15], RNG.integers(-16, 16, 22)

    def cases(keys, small, weights, shares, field, quarters):
        pairs = [(keys, None), (keys, weights), (small, shares), (keys, field), (keys, quarters)]
        return [*pairs, (shares, None), (field, weights), (keys[:0], weights[:0])]

    def program(s):
        given = [hidden(s, keys), hidden(s, keys & 3, type_=mpc.UInt(2))]
        given += [hidden(s, weights, kind) for kind in ("secret", "shares", "field")]
        pairs = cases(*given, hidden(s, weights / 4, type_=mpc.Fixed(5, 2)))
        pairs += [(given[0], weights), (keys, given[2])]
        with s.unchecked():
            return s.reveal([np.bincount(*pair, minlength=groups) for pair in pairs])

    def in_the_clear(keys, weights):
        kept = (keys >= 0) & (keys < groups)
        return np.bincount(keys[kept], None if weights is None else weights[kept], groups)

    pairs = cases(keys, keys & 3, weights, weights, weights, weights / 4) + [(keys, weights)] * 2
    assert_equal(simulated(program), [in_the_clear(*pair) for pair in pairs])


def test_bincount_is_exact_for_the_largest_sums():
    def program(s):
        keys, weights = s.constant([1] * 300, mpc.Bit), s.constant([2**64 - 1] * 300, mpc.UInt(64))
        sums, counts = np.bincount(keys, weights, 2), np.bincount(keys.to_shares(4), minlength=2)
        assert isinstance(sums, mpc.Secret)
        return [each.tolist() for each in s.reveal((sums, counts))]

    assert simulated(program) == [[0, 300 * (2**64 - 1)], [0, 300]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s, x: s.permute(x, [0, 13], owner="bob"), r"index \[1\] is outside the 13 rows"),
        (lambda s, x: s.permute(x, [-14], owner="bob"), "outside the 13 rows"),
        (lambda s, x: s.permute(x[:0], [0], owner="bob"), "outside the 0 rows"),
        (lambda s, x: s.permute(x, [0, -13], owner="bob", distinct=True), "repeats a row"),
        (lambda s, x: s.permute(x, [True] * 13, owner="bob"), "flatnonzero"),
        (lambda s, x: s.permute(x, [0.5], owner="bob"), "plain array of row numbers"),
        (lambda s, x: s.permute(x, None, owner="bob"), "plain array of row numbers"),
        (lambda s, x: s.permute(x, x, owner="bob"), "for a secret order"),
        (lambda s, x: s.permute(x, [0], owner="bob", shape=2), "`shape` says"),
        (lambda s, x: s.permute(x, [0], owner="carol"), "no party 'carol'"),
        (lambda s, x: s.permute([1, 2], [0], owner="bob"), "needs a secret array"),
        (lambda s, x: mpc.shuffle(), "needs a secret array"),
        (lambda s, x: mpc.shuffle(x, np.arange(13)), "s.constant"),
        (lambda s, x: mpc.shuffle(x, x[1:]), "one length along axis 0"),
        (lambda s, x: mpc.shuffle(x[0]), "one length along axis 0"),
        (lambda s, x: mpc.fuse(mpc.shuffle)(x), "fuse"),
        (lambda s, x: mpc.sort((x, x[1:])), "A key must have the shape"),
        (lambda s, x: mpc.sort(x, key=()), "The key of mpc.sort needs"),
        (lambda s, x: mpc.sort(x, key=(x, x), descending=[True]), "each of the 2 keys"),
        (lambda s, x: np.bincount(x), "needs `minlength`"),
        (lambda s, x: np.bincount(x, minlength=x[0]), "`minlength` must be a whole number"),
        (lambda s, x: np.bincount(x, minlength=2**40), "`minlength` must be a whole number"),
        (lambda s, x: np.bincount(x, x[1:], 3), "a weight for each"),
        (lambda s, x: np.bincount(x.to_shares(), np.full(13, 0.5), 3), "mpc.Fixed"),
        (lambda s, x: np.bincount(x.astype(mpc.Fixed(8, 2)), minlength=3), "whole numbers"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(mpc.Error, match=message):
        mpc.simulate(as_protocol(lambda s: mistake(s, hidden(s, TABLE[:, 0, 0]))))
