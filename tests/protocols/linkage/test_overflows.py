"""Linkage under the overflow check, with options in combination, against its clear versions.

The sizes lie on both sides of each switch of width, ring or method. A run with a matcher has no
secret arithmetic, and so nothing to check.
"""

import dataclasses

import numpy as np
import pytest

import mpc
from protocols.linkage import joined, link_by_keys, link_without_matcher
from protocols.linkage.all_pairs import record_vectors
from tests.protocols.linkage.keys.reference import link_in_the_clear

pytestmark = pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")
slow = pytest.mark.slow


def checked(protocol, a, b, network, **public):
    options = {"overflow": True, "network": network}
    return mpc.simulate(protocol, alice=a, bob=b, public=public, options=options)


@slow
@pytest.mark.parametrize(
    ("rows", "pad_to", "network", "must_agree", "result"),
    [
        (32, None, "lan", [], "links"),  # rows take 5 bits, and slots 6
        (33, None, "wan", ["given"], "hidden"),
        (33, 64, "lan", ["born"], "count"),
        (33, 65, "wan", [], "links"),
        (1024, None, "wan", [], "count"),  # the last size with the least threshold
        (1025, None, "lan", ["given"], "links"),
        (100, 1025, "wan", ["surname", "born"], "hidden"),
    ],
)
def test_keys(people, rows, pad_to, network, must_agree, result):
    a, b = people(rows, rows)  # Everybody is in common, so the counts are at their bound.
    settings = a.settings(must_agree=must_agree)
    expected = link_in_the_clear(a, b, settings.as_method("keys").agreeing, pad_to=pad_to)
    assert len(expected) > rows / 2
    modes = {"count_only": result == "count", "hide_links": result == "hidden"}
    run = checked(link_by_keys, a, b, network, settings=settings, pad_to=pad_to, **modes)
    if result == "count":
        assert run["bob"] == len(expected)
    elif result == "hidden":
        alice, bob = (run[name].slots[name] for name in ("alice", "bob"))
        id_at = {slot: id for id, slot in bob.items()}
        assert {(id, id_at[slot]) for id, slot in alice.items() if slot in id_at} == set(expected)
    else:
        found = zip(*joined(run["alice"], run["bob"]), strict=True)
        assert {(a.ids[i], b.ids[j]): score for i, j, score in found} == expected


@pytest.fixture
def comparisons(monkeypatch):
    """Each holder's side of the last comparison of all pairs."""
    sides = {}
    for name in ("by_score", "by_distance"):
        made = getattr(record_vectors, name)
        monkeypatch.setattr(
            record_vectors, name, lambda s, *rest, made=made: sides.setdefault(s.me, made(s, *rest))
        )
    return sides


@pytest.mark.parametrize(
    ("options", "pad_to", "count_only", "many", "network"),
    [
        pytest.param(options, *rest, marks=[slow] * (number > 0))
        for options in [
            {"threshold": 0.25, "k": 32},
            {"threshold": 1, "k": 32},
            {"method": "paper", "k": 2, "threshold": 1e9},
            {"method": "paper", "k": 100, "length": 64, "threshold": 12},
            {"method": "sparsemap", "k": 8, "threshold": 0},
        ]
        for number, rest in enumerate(
            [
                (None, False, "bob", "lan"),
                (8, False, "alice", "wan"),
                (8, True, None, "lan"),
                (None, True, None, "wan"),
            ]
        )
    ],
)
def test_all_pairs(records, comparisons, options, pad_to, count_only, many, network):
    """The longest and the shortest values are as far apart as vectors get."""
    names = ["z" * 200, "a", "Annabelle", "Anabelle", "Annabella", "Tom"]
    a, b = (records([[name] for name in some], ["given:name"]) for some in (names, names[:3]))
    public = {"settings": a.settings(many=many, **options), "pad_to": pad_to}
    run = checked(link_without_matcher, a, b, network, count_only=count_only, **public)
    (x, x_offsets, _), (y, y_offsets, _) = (
        dataclasses.astuple(comparisons[holder].operand) for holder in ("alice", "bob")
    )
    margins = x.astype(int) @ y.T + x_offsets[:, None] + y_offsets
    assert abs(margins).max() <= comparisons["bob"].rule.bound
    assert (margins[-1] < 0).all() and (margins[:, -1] < 0).all()  # the padding
    if count_only:
        assert run["bob"] == (margins >= 0).any(axis=1).sum() >= 3
        return
    rows, columns, bands = joined(run["alice"], run["bob"])
    linked, best = (
        (rows, margins.max(axis=1)) if many == "alice" else (columns, margins.max(axis=0))
    )
    assert sorted(linked) == np.flatnonzero(best >= 0).tolist()
    assert (margins[rows, columns] == best[linked]).all()
    assert (bands == 1 + np.digitize(best[linked], comparisons["bob"].band_margins)).all()
