"""`s.join` and `s.align`, against a dict."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mpc
from mpc.join import circuit_psi, oprf
from mpc.runtime import joins
from mpc.sharing import bit_tables
from mpc.values import keys as key_reader
from tests.support import as_protocol, both, cost


def some_keys(rng, count, among):
    """With repeats, and some missing."""
    return [None if key < 0 else key for key in rng.integers(-among // 9, among, count).tolist()]


def without_repeats(keys):
    return [None if key in keys[:at] else key for at, key in enumerate(keys)]


def joined(sought, owned, values, type_, owner="bob", runner=mpc.simulate, **options):
    def program(s):
        mine = (owned, values) if s.me == owner else (sought, None)
        found, got = s.join(*mine, type_, owner=owner, **options)
        assert (found.type, got.type) == (mpc.Bit, type_)
        return s.reveal((found, got))

    return both(program, runner=runner)


def assert_looked_up(result, sought, owned, values):
    table = {key: value for key, value in zip(owned, values, strict=True) if key is not None}
    assert result[0].tolist() == [key in table for key in sought]
    assert result[1].shape == (len(sought), *values.shape[1:])
    zero = np.zeros(values.shape[1:], int)
    assert result[1].tolist() == [np.asarray(table.get(key, zero)).tolist() for key in sought]


@pytest.mark.parametrize("sizes", [(0, 0), (0, 5), (5, 0), (1, 1), (2, 900), (900, 2)])
def test_a_join_is_a_dict_at_any_sizes(sizes):
    rng = np.random.default_rng(sizes)
    sought = some_keys(rng, sizes[0], 2 * sizes[1] + 1)
    owned = rng.permutation(sizes[1]).tolist()
    values = rng.integers(-128, 128, (sizes[1], 2))
    assert_looked_up(joined(sought, owned, values, mpc.Int(8)), sought, owned, values)


@pytest.mark.parametrize(("owner", "skips"), [("alice", False), ("bob", True)])
def test_a_real_join_in_many_tiles_with_repeats_and_missing_keys(owner, skips, monkeypatch):
    monkeypatch.setattr(oprf, "_BINS_AT_ONCE", 200)
    monkeypatch.setattr(circuit_psi, "_KEYS_AT_ONCE", 70)
    monkeypatch.setattr(bit_tables, "_TABLES_AT_ONCE", 1001)
    monkeypatch.setattr(joins, "_BITS_AT_ONCE", 999)
    monkeypatch.setattr(key_reader, "_KEYS_AT_ONCE", 64)
    rng = np.random.default_rng(0)
    sought, owned = some_keys(rng, 300, 400), some_keys(rng, 250, 400)
    values, given = rng.integers(0, 2**13, 250), owned if skips else without_repeats(owned)
    result = joined(sought, given, values, mpc.UInt(13), owner, mpc.run_local, skip_repeats=skips)
    sought = without_repeats(sought) if skips else sought
    assert 50 < result[0].sum() < 250
    assert_looked_up(result, sought, without_repeats(owned), values)


@pytest.mark.parametrize(
    ("type_", "values"),
    [
        (mpc.Bit, [True, False, True]),
        (mpc.UInt(7), [127, 64, 0]),
        (mpc.Fixed(20, 8), [-1.5, 0.25, 2000]),
        (mpc.UInt(200), [2**200 - 1, 1, 3**120]),
        (mpc.Int(33), np.arange(-60, 60).reshape(3, 8, 5) << 26),
        (mpc.UInt(8), np.zeros((3, 0), int)),
    ],
)
def test_values_of_any_type_and_shape(type_, values):
    sought, owned = ["c", "x", "a", "b", "c"], ["a", "b", "c"]
    assert_looked_up(joined(sought, owned, values, type_), sought, owned, np.array(values))


def test_an_alignment_without_the_c_kernel(monkeypatch):
    def program(s, keys):
        return s.align(keys).slots

    monkeypatch.setenv("MPC_KERNEL", "numpy")
    run = mpc.simulate(as_protocol(program), alice=["a", "b"], bob=["c", "a"])
    assert run["alice"][0] == run["bob"][1] and len({*run["alice"], *run["bob"]}) == 3


def digests(keys):
    return [bytes(row) for row in key_reader.read(keys, 1000).digests]


@pytest.mark.parametrize(
    "keys",
    [
        *(np.array([np.iinfo(t).min, 1, 100, np.iinfo(t).max], t) for t in "bBhHiIqQ"),
        np.array([-2, 7, 2**40], ">i8"),
        np.arange(12)[::-3],
        np.array([b"", b"a", b"a\0b", b"\0\0c", b"wxyz"]),
        np.array([b"a\0\0", b"\0\0\0"], "V3"),
        np.array(["", "é", "名前"]),
        np.array(["é", "b"], np.dtypes.StringDType()),
        np.array([1, "1", b"1", 2**80], object),
        pd.Series([3, 2**62 + 1], index=[9, 4]),
        pl.Series(["p", "q"]),
    ],
)
def test_a_container_has_the_keys_of_its_list(keys):
    listed = keys.to_list() if isinstance(keys, pl.Series) else keys.tolist()
    assert digests(keys) == digests(listed) == digests(iter(keys))


def test_keys_are_equal_only_within_a_kind_and_none_never_is():
    keys = [1, "1", b"1", b"\1", "", b"", 0, -1, 2**64 - 1, 2**72 - 1, -(2**71), 2**71, "\ud800"]
    read = key_reader.read([*keys, None, None, *keys], 1000)
    assert read.firsts.tolist() == [*range(len(keys) + 2), *range(len(keys))]
    assert len(np.unique(read.digests, axis=0)) == len(read)
    for missing in [None, 5], np.ma.array([5, 5], mask=[1, 0]), pl.Series([None, 5]):
        first, second = digests(missing), digests(missing)
        assert first[0] != second[0] and first[1:] == second[1:] == digests([5])


@pytest.mark.parametrize(
    ("alices", "bobs", "kinds"),
    [
        ([1, None], ["1", "2"], "integers"),
        (np.array([1, 2]), pl.Series(["1", None]), "integers"),
        (np.array(["1", "2"]), np.array([b"1", b"2"]), "texts"),
    ],
)
def test_keys_of_different_kinds_are_an_error(alices, bobs, kinds):
    for step in (lambda s, k: s.join(k, [5, 6], mpc.Int(4), owner="bob"), lambda s, k: s.align(k)):
        with pytest.raises(mpc.MismatchError, match=f"keys are {kinds}, .* none would match"):
            cost(step, alices, bobs)


@pytest.mark.parametrize(("keys", "found"), [([None, None], [0, 0]), (["a", 2], [0, 1])])
def test_keys_without_one_kind_meet_any(keys, found):
    def program(s, own):
        return s.reveal(s.join(own, [5, 6], mpc.UInt(3), owner="bob")[0]).tolist()

    assert both(program, keys, [1, 2], runner=mpc.simulate) == found


def test_digests_that_share_their_first_word_are_told_apart():
    rows = np.zeros((5, 32), np.uint8)
    rows[[1, 3], 20], rows[4, 0] = 1, 1
    assert key_reader._firsts(rows).tolist() == [0, 1, 0, 1, 4]


@pytest.mark.parametrize("sizes", [(0, 0), (0, 3), (3, 0), (1, 1), (200, 150), (2, 500)])
def test_only_equal_keys_share_a_slot(sizes):
    rng = np.random.default_rng(sizes)
    alice, bob = (some_keys(rng, size, max(sizes) + 1) for size in sizes)
    run = mpc.simulate(as_protocol(lambda s, keys: s.align(keys)), alice=alice, bob=bob)
    assert run["alice"].size == run["bob"].size == sum(sizes)
    assert (len(run["alice"].slots), len(run["bob"].slots)) == sizes
    alice, bob = without_repeats(alice), without_repeats(bob)
    links = [[i, bob.index(key)] for i, key in enumerate(alice) if key is not None and key in bob]
    assert np.argwhere(run["alice"].slots[:, None] == run["bob"].slots).tolist() == links


def test_an_alignment_spreads_values_and_can_be_made_again():
    rows = mpc.Alignment(4, [3, 0])
    assert rows.spread([1.5, 2]).tolist() == [2, 0, 0, 1.5]
    assert rows.spread([2**70, 1]).tolist() == [1, 0, 0, 2**70]
    assert rows.spread(np.ones((2, 3), np.uint8)).dtype == np.uint8
    assert mpc.Alignment(2, []).spread([]).tolist() == [0, 0]
    assert repr(rows) == "Alignment(size=4, rows=2)"
    for slots in [1, 1], [4], [-1], [[1]], [0.5]:
        with pytest.raises(mpc.InputError, match="slot"):
            mpc.Alignment(4, slots)
    for values, message in ([1], "2 rows here"), (7, "2 rows here"), (["a", "b"], "is text"):
        with pytest.raises(mpc.InputError, match=message):
            rows.spread(values)


@pytest.mark.parametrize(
    ("owner", "network", "count"),
    [
        ("alice", "lan", 30),
        ("bob", "lan", 300),
        pytest.param("bob", "wan", 9000, marks=pytest.mark.slow),
    ],
)
def test_simulate_counts_what_a_real_run_sends(owner, network, count):
    def program(s, keys):
        s.join(keys, np.ones((len(keys), 3), int), mpc.UInt(9), owner=owner)
        s.align(keys)

    inputs = {"alice": range(count), "bob": range(20, 2 * count)}
    real, clear = (
        runner(as_protocol(program), **inputs, options={"network": network}).cost
        for runner in (mpc.run_local, mpc.simulate)
    )
    assert (real.bytes, real.rounds, real.ots) == (clear.bytes, clear.rounds, clear.ots)


def links(s, numbers, found=(1, 1), type_=None):
    numbering = s.number_rows(2, owner="bob")
    picked = None if s.me == "alice" else numbers(numbering.numbers)
    secret = s.input(picked, type_ or numbering.type, owner="bob")
    return numbering, s.constant(found, mpc.Bit), secret


def align_links(*arguments, times=1, **options):
    numbering, *given = links(*arguments, **options)
    return [numbering.align(*given) for _ in range(times)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda s: s.join([4, 5, 4], [1, 2, 3], mpc.UInt(2), owner="bob"),
            "2 repeats that at index 0",
        ),
        (lambda s: s.join([4, 5], [1], mpc.Bit, owner="bob"), "for each key"),
        (lambda s: s.join([4], None, mpc.Bit, owner="bob"), "is None"),
        (lambda s: s.join([4], [2], mpc.Bit, owner="bob"), "does not fit Bit"),
        (lambda s: s.join([4], [1], int, owner="bob"), "not a secret type"),
        (lambda s: s.join([4], [1], mpc.Bit, owner="carol"), "no party 'carol'"),
        (lambda s: s.join([4], [1], mpc.Bit, owner=s.me), "from alice"),
        (lambda s: s.join([4], [1], mpc.Bit, owner="bob", skip_repeats=s.me == "bob"), "skipping"),
        (lambda s: s.join([4], [[1, 1]], mpc.UInt(2**20), owner="bob"), "limit"),
        (lambda s: s.align([1, float("nan")]), "index 1 is float"),
        (lambda s: s.align(np.array([True])), "is bool"),
        (lambda s: s.align([(1, 2)]), "is tuple"),
        (lambda s: s.align(np.array([1], "M8[ns]")), "not datetime64"),
        (lambda s: s.align("abc"), "not str"),
        (lambda s: s.align({1, 2}), "not set"),
        (lambda s: s.align(None), "not NoneType"),
        (lambda s: s.align(np.ones((2, 2), int)), "must be a vector"),
        (lambda s: s.align(s.constant([1], mpc.Bit)), "is Secret"),
        (lambda s: s.align(np.broadcast_to(1, 2**24 + 1)), "may bring 16,777,216 keys"),
        (lambda s: s.number_rows(-1, owner="bob"), "whole number"),
        (lambda s: align_links(s, lambda n: n[[0, 0]]), "one to one"),
        (lambda s: align_links(s, lambda n: n, times=2), "makes one alignment"),
        (lambda s: align_links(s, lambda n: n, found=[1]), "of the shape"),
        (lambda s: align_links(s, lambda n: n % 2, type_=mpc.Bit), "or wider"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(mpc.Error, match=message):
        mpc.simulate(as_protocol(mistake), timeout=20)
