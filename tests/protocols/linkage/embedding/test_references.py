"""The embeddings, against plain implementations."""

import functools

import numpy as np
import pytest

import mpc
from protocols.linkage import Settings
from protocols.linkage.embedding import coordinates, sparsemap
from protocols.linkage.embedding.references import References

NAMES = ["meier", "meyer", "schmidt", "li", "", "abcdefghijklmnopqrstuvwxyz"]


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    changed = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(changed, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def draw(**options):
    settings = Settings(("name",), distance="levenshtein", length=6, **options)
    return coordinates.create(mpc.Random(b"test"), "name", settings.as_method("paper"))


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
