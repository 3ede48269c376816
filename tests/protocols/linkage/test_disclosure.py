"""Options that disclose more than the links warn, and the safe ones do not."""

import warnings

import numpy as np
import pytest

import mpc
from protocols.linkage import (
    DisclosureWarning,
    Matcher,
    link,
    link_without_matcher,
    read_pairs,
)
from protocols.linkage.all_pairs import protocol as all_pairs
from protocols.linkage.all_pairs.record_vectors import share_above_score
from protocols.linkage.disclosure import of_blocks
from protocols.linkage.embedding.strangers import share_within_threshold
from protocols.linkage.methods import Paper

KINDS = {
    "strangers": "threshold",
    "mostly unique": "unique",
    "how many different values": "blocks",
}
PAPER = {"method": "paper", "k": 32}


def kinds(messages):
    return {kind for message in messages for words, kind in KINDS.items() if words in str(message)}


def warned(protocol, a, b, options, **public):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DisclosureWarning)
        public["settings"] = a.settings(**options)
        mpc.run_local(protocol, alice=a, bob=b, public=public)
    return kinds(each.message for each in caught if each.category is DisclosureWarning)


@pytest.mark.parametrize(
    ("protocol", "options", "public", "expected"),
    [
        (link, {}, {}, set()),
        (link, {"threshold": 0.9}, {}, set()),
        (link, {"threshold": 0.01}, {}, {"threshold"}),
        (link, PAPER, {}, set()),
        (link, {**PAPER, "threshold": 3}, {}, set()),
        (link, {"method": "sparsemap", "k": 8, "threshold": 50}, {}, {"threshold"}),
        (link_without_matcher, {}, {}, set()),
        (link_without_matcher, {"threshold": 0.9}, {}, set()),
        (link_without_matcher, {"threshold": 0.3}, {}, {"threshold"}),
        (link_without_matcher, {**PAPER, "threshold": 3}, {}, set()),
        (link_without_matcher, {**PAPER, "threshold": 1000}, {}, {"threshold"}),
        (link_without_matcher, {**PAPER, "threshold": 1000}, {"count_only": True}, set()),
        (link_without_matcher, {**PAPER, "threshold": 1000}, {"dry_run": True}, set()),
    ],
)
@pytest.mark.slow
def test_a_threshold_that_strangers_pass(people, protocol, options, public, expected):
    assert warned(protocol, *people(20, 5), options, **public) == expected


def test_a_larger_file_needs_a_stricter_threshold(people):
    for rows, expected in ((20, set()), (5000, {"threshold"})):
        a, _ = people(rows, 0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DisclosureWarning)
            link_without_matcher.prepare(a, "alice", settings=a.settings(threshold=0.62))
        assert kinds(each.message for each in caught) == expected


@pytest.mark.parametrize("option", ["count_only", "dry_run"])
def test_blocks_that_name_people_are_refused_where_no_link_is_to_be_shown(people, option):
    a, _ = people(20, 5, ["given+surname+born"])
    with pytest.raises(mpc.InputError, match="mostly unique"):
        link_without_matcher.prepare(a, "alice", settings=a.settings(), **{option: True})


@pytest.mark.parametrize(
    ("public", "block", "expected"),
    [
        ({}, "given+surname+born", "unique"),
        ({}, "born:year", "blocks"),
        ({"count_only": True}, "born:year", "blocks"),
        ({"dry_run": True}, "born:year", "blocks"),
    ],
)
@pytest.mark.slow
def test_blocks_without_a_matcher(people, public, block, expected):
    a, b = people(20, 5, [block])
    assert warned(link_without_matcher, a, b, {"k": 32}, **public) == {expected}


def test_blocks_with_a_matcher_show_a_holder_nothing(people):
    assert not warned(link, *people(20, 5, ["given+surname+born"]), {})


def test_each_pass_is_judged_by_its_people_and_not_its_rows(records):
    rows = [(given, "Li", f"1970-01-0{day}") for day, given in enumerate(["Al", "Bo", "Cy"], 1)]
    a = records([*rows * 4, ("", "Li", "")], blocks=["surname", "given+born"])
    first, second = of_blocks(a)
    assert kinds([first]) == {"blocks"} and "number 1 (name)" in first
    assert kinds([second]) == {"unique"} and "number 2 (name+date)" in second


def test_as_an_error_a_warning_stops_the_run_before_a_record_is_sent(people, monkeypatch):
    monkeypatch.setattr(all_pairs, "_sizes", lambda *_: pytest.fail("the run went on"))
    a, b = people(20, 5, ["surname"])
    with warnings.catch_warnings(), pytest.raises(mpc.Error, match="DisclosureWarning"):
        warnings.simplefilter("error", DisclosureWarning)
        mpc.run_local(link_without_matcher, alice=a, bob=b, public={"settings": a.settings()})


@pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")
def test_the_shares_are_about_those_of_other_strangers_in_a_real_run(people, tmp_path):
    a, b = people(150, 0)
    settings, path = a.settings(method="paper", pairs="all"), str(tmp_path / "pairs")
    mpc.run_local(link, alice=a, bob=b, matcher=Matcher(None, path), public={"settings": settings})
    [pairs] = read_pairs(path)
    distance = float(np.quantile(pairs["squared_distance"], 0.1)) ** 0.5
    assert 0.02 < share_within_threshold(Paper(fields=a.kinds, threshold=distance)) < 0.5

    public = {"settings": a.settings(threshold=0.3), "count_only": True}
    count = mpc.run_local(link_without_matcher, alice=a, bob=b, public=public)["alice"]
    expected = len(a) * (
        1 - (1 - share_above_score(public["settings"].as_method("scored"))) ** len(b)
    )
    assert expected / 3 < count < expected * 3


def test_only_equal_values_are_within_no_distance():
    share = share_within_threshold(Paper(fields=("name", "text"), threshold=0))
    assert share == pytest.approx(1 / 400 / 30, rel=0.05)
