"""A holder is shown one of three bands for a link, and no score or distance, in any mode."""

import numpy as np
import pytest

import mpc
from mpc.testing import record_views
from protocols.linkage import Matcher, joined, link, link_without_matcher, read_pairs
from protocols.linkage.links import distances

pytestmark = pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")


@pytest.mark.parametrize(
    ("threshold", "scores"),
    [(None, {0.85, 0.98, 0.9999}), (0.9, {0.9, 0.98, 0.9999}), (0.01, {0.01, 0.98, 0.9999})],
)
def test_the_matcher_sends_bands(people, threshold, scores):
    a, b = people(400, 200)
    public = {"settings": a.settings(threshold=threshold)}
    view = record_views(link, alice=a, bob=b, public=public)["alice"]
    [[_, _, sent]] = [event.value for event in view if event.peer == "matcher" and event.value]
    assert set(sent) <= {1, 2, 3}
    found = set(mpc.simulate(link, alice=a, bob=b, public=public)["bob"].scores)
    assert 0.9999 in found and found <= scores


def test_the_bands_of_distances_are_thirds_of_the_threshold(people, tmp_path):
    a, b = people(150, 100)
    matcher = Matcher(pair_file=str(tmp_path / "pairs"))
    public = {"settings": a.settings(method="paper", threshold=12)}
    run = mpc.simulate(link, alice=a, bob=b, matcher=matcher, public=public)
    [pairs] = read_pairs(matcher.pair_file)
    listed = zip(run["alice"].order[pairs["a"]], run["bob"].order[pairs["b"]], strict=True)
    apart = dict(zip(listed, np.sqrt(pairs["squared_distance"]), strict=True))
    rows, columns, scores = joined(run["alice"], run["bob"])
    expected = [1 + (apart[p] <= 8) + (apart[p] <= 4) for p in zip(rows, columns, strict=True)]
    assert scores.tolist() == expected and set(expected) == {1, 2, 3}


def test_without_a_threshold_strangers_are_listed_and_not_linked(people, id_pairs, tmp_path):
    a, b = people(300, 100)
    matcher = Matcher(pair_file=str(tmp_path / "pairs"))
    public = {"settings": a.settings(method="paper")}
    run = mpc.simulate(link, alice=a, bob=b, matcher=matcher, public=public)
    pairs = id_pairs(run, a, b)
    right = sum(x == y for x, y in pairs)
    assert right >= 70 and len(pairs) - right <= 8
    assert run["matcher"].listed >= 300


@pytest.mark.parametrize("options", [{"threshold": 0.4}, {"method": "paper", "threshold": 12}])
def test_comparing_all_pairs_opens_only_bits(people, options):
    a, b = people(30, 20)
    public = {"settings": a.settings(k=32, **options)}
    for view in record_views(link_without_matcher, alice=a, bob=b, public=public).values():
        opened = np.concatenate([np.ravel(e.value) for e in view if e.kind == "reveal"])
        assert set(opened.tolist()) == {0, 1}


def test_whoever_has_both_results_of_all_pairs_has_the_distances(people):
    a, b = people(40, 30)
    public = {"settings": a.settings(method="paper", threshold=12)}
    run = mpc.simulate(link_without_matcher, alice=a, bob=b, public=public)
    apart = distances(run["alice"], run["bob"])
    assert len(set(apart)) > 3 and apart.max() <= 12
    assert (joined(run["alice"], run["bob"])[2] == 1 + (apart <= 8) + (apart <= 4)).all()
