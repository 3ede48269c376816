"""The matcher's steps, against plain implementations."""

import numpy as np
import pytest

from protocols.linkage import read_pairs
from protocols.linkage.matcher import search
from protocols.linkage.matcher.blocks import Blocks
from protocols.linkage.matcher.matching import match_distances
from protocols.linkage.matcher.workers import workers
from protocols.linkage.methods import Paper


@pytest.mark.parametrize(("passes", "keys"), [(0, 1), (1, 2), (2, 3), (2, 90)])
@pytest.mark.parametrize("pairs", ["all", "close", "nearest"])
def test_the_matcher_lists_each_pair_of_a_block_once(tmp_path, passes, keys, pairs):
    rng = np.random.default_rng(1)
    a, b = (rng.integers(0, 200, (size, 3), np.uint8) for size in (70, 1100))
    ka, kb = (rng.integers(0, keys, (passes, len(each)), np.uint64) for each in (a, b))
    meet = ((ka[:, :, None] == kb[:, None]) & (kb[:, None] > 0)).any(axis=0) | (not passes)
    squares = ((a[:, None].astype(int) - b) ** 2).sum(axis=2)
    settings = Paper(fields=("name",), pairs=pairs, threshold=40)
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
