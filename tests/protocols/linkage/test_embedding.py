"""The embeddings and the matcher's steps, against plain implementations."""

import functools
import itertools

import numpy as np
import pytest

import mpc
from protocols.linkage import Settings, coordinates, read_pairs, search, sparsemap
from protocols.linkage.assignment import assign
from protocols.linkage.blocks import Blocks
from protocols.linkage.embedding import References
from protocols.linkage.matcher import match_distances
from protocols.linkage.workers import workers

NAMES = ["meier", "meyer", "schmidt", "li", "", "abcdefghijklmnopqrstuvwxyz"]


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    changed = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(changed, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def draw(**options):
    settings = Settings(("name",), distance="levenshtein", length=6, **options)
    return coordinates.create(mpc.Random(b"test"), "name", settings)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"method": "paper", "k": 5, "n": 3}, [3] * 5),
        (
            {"method": "sparsemap", "pool": 9, "approximate": False, "resample": False},
            [2, 2, 2, 4, 4, 4, 8, 8, 8],
        ),
    ],
)
def test_a_coordinate_is_the_least_distance_to_a_set(options, sizes):
    references = draw(**options)
    assert [len(members) for members in references.sets] == sizes
    assert references.embed(NAMES).tolist() == [
        [min(levenshtein(name, references.strings[i]) for i in each) for each in references.sets]
        for name in NAMES
    ]


def test_the_three_edit_distances_differ():
    def distances(name):
        return (
            References(["ca"], [np.array([0])], "abc", name).embed(["ac", "abc"]).ravel().tolist()
        )

    assert [*map(distances, ["levenshtein", "osa", "damerau"])] == [[2, 3], [1, 3], [1, 2]]


def test_distance_approximation_tries_the_nearest_members():
    references = draw(method="sparsemap", pool=16, sigma=2, resample=False)

    @functools.cache
    def vector(text, count):
        if not count:
            return ()
        earlier, members = vector(text, count - 1), references.sets[count - 1]
        strings = [references.strings[i] for i in members]
        strings.sort(key=lambda s: (np.subtract(vector(s, count - 1), earlier) ** 2).sum())
        return (*earlier, min(levenshtein(text, s) for s in strings[:2]))

    assert references.embed(NAMES).tolist() == [list(vector(name, 16)) for name in NAMES]


def test_resampling_adds_the_coordinate_of_least_stress():
    rng = np.random.default_rng(0)
    gaps, true, chosen = rng.normal(size=(50, 8)), rng.uniform(1, 5, 50), []

    def stress(extra):
        embedded = np.linalg.norm(gaps[:, [*chosen, extra]], axis=1, keepdims=True)
        return np.linalg.lstsq(embedded, true)[1][0]

    for _ in range(4):
        chosen.append(min(set(range(8)) - set(chosen), key=stress))
    assert sparsemap.resample(gaps, true, 4) == chosen


@pytest.mark.parametrize(("passes", "keys"), [(0, 1), (1, 2), (2, 3), (2, 90)])
@pytest.mark.parametrize("pairs", ["all", "close", "nearest"])
def test_the_matcher_lists_each_pair_of_a_block_once(tmp_path, passes, keys, pairs):
    rng = np.random.default_rng(1)
    a, b = (rng.integers(0, 200, (size, 3), np.uint8) for size in (70, 1100))
    ka, kb = (rng.integers(0, keys, (passes, len(each)), np.uint64) for each in (a, b))
    meet = ((ka[:, :, None] == kb[:, None]) & (kb[:, None] > 0)).any(axis=0) | (not passes)
    squares = ((a[:, None].astype(int) - b) ** 2).sum(axis=2)
    settings = Settings(("name",), method="paper", pairs=pairs, threshold=40)
    path, blocks = str(tmp_path / "pairs"), Blocks(ka, kb)
    with workers(None) as pool:
        match_distances(([a], [b]), blocks, settings, pool, lambda *_: None, path)
    listed = np.concatenate(list(read_pairs(path)))
    found = np.zeros(meet.shape, int)
    np.add.at(found, (listed["a"], listed["b"]), 1)
    assert (listed["squared_distance"] == squares[listed["a"], listed["b"]]).all()
    assert blocks.uncovered == ((~meet.any(axis=1)).sum(), (~meet.any(axis=0)).sum())
    expected = meet if pairs == "all" else meet & (squares <= 1600)
    if pairs != "nearest":
        assert (found == expected).all()
        return
    assert (found <= expected).all() and found.sum() <= len(a) + len(b)
    for axis in (0, 1):
        least = [np.where(each, squares, 10**6).min(axis) for each in (found, expected)]
        assert (least[0] == least[1]).all()


@pytest.mark.parametrize("sizes", [(1, 1), (3, 50), (4200, 4300)])
def test_the_search_finds_each_best_partner(sizes):
    rng = np.random.default_rng(2)
    a, b = (rng.integers(-127, 128, (size, 8), np.int8) for size in sizes)
    table = a.astype(np.float32) @ b.T.astype(np.float32)
    found = search.search_tile(a, b, *(np.zeros((1, size), int) for size in sizes))
    for best, products in zip(found, (table, table.T), strict=True):
        assert (best.values.max(axis=1) == products.max(axis=1)).all()
        named = np.take_along_axis(products, best.partners, 1)
        assert (named == best.values)[np.isfinite(best.values)].all()


@pytest.mark.parametrize("many", [None, "alice", "bob"])
def test_assignment_is_the_greedy_walk(many):
    rng = np.random.default_rng(3)
    rows, columns = np.array(list(itertools.product(range(20), range(30)))).T
    scores, used, expected = rng.integers(0, 50, len(rows)), set(), set()
    for pair in sorted(range(len(rows)), key=lambda pair: -scores[pair]):
        ends = {("alice", rows[pair]), ("bob", columns[pair])}
        if not ends & used:
            expected.add(pair)
            used |= {end for end in ends if many in (None, end[0])}
    assert set(assign(rows, columns, scores, many)) == expected
