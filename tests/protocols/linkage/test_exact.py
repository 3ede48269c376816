"""The kind `exact`: equal after tidying, or no evidence at all."""

import random

import pytest

import mpc
from protocols.linkage import Settings, link, link_without_matcher
from protocols.linkage.records.normalization import normalize


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        ("ab-123 456", "AB123456", True),
        ("0012 345", "12345.0", True),
        ("12.345.0", "123450", True),
        ("AE12", "A12", False),
        ("0A1", "A1", False),
        ("123456", "123457", False),
    ],
)
def test_tidying(first, second, are_equal):
    assert (normalize(first, "exact") == normalize(second, "exact")) is are_equal


@pytest.mark.parametrize("protocol", [link, link_without_matcher])
def test_alone_only_equal_ids_link(protocol, records, id_pairs):
    a = records([(f"AB-{7000 + 13 * i}",) for i in range(12)], ["nr:exact"])
    b = records([(f"ab {7000 + 13 * i + (i == 11)}",) for i in range(12)], ["nr:exact"])
    run = mpc.simulate(protocol, alice=a, bob=b, public={"settings": a.settings()})
    assert id_pairs(run, a, b) == {(str(i), str(i)) for i in range(11)}


def test_with_a_matcher_an_id_links_by_itself_and_a_wrong_one_does_no_harm(records, id_pairs):
    fields = ["given:name", "surname:name", "born:date", "nr:exact"]
    people = [("Ada", "Byron", "1815-12-10"), ("Alan", "Turing", "1912-06-23")]
    a = records([(*people[0], "A1"), (*people[1], "B2"), ("Kurt", "Gödel", "", "C3")], fields)
    b = records([("", "", "", "a-1"), (*people[1], "B3"), ("", "", "", "C4")], fields)
    run = mpc.simulate(link, alice=a, bob=b, public={"settings": a.settings()})
    assert id_pairs(run, a, b) == {("0", "0"), ("1", "1")}


def test_with_a_matcher_two_columns_are_one_id(records, id_pairs):
    places = [(f"S{p % 5}", str(p // 5 + 1)) for p in random.Random(0).sample(range(450), 250)]
    a, b = (records(part, ["site:exact", "nr:exact"]) for part in (places[:160], places[90:]))
    run = mpc.simulate(link, alice=a, bob=b, public={"settings": a.settings()})
    assert id_pairs(run, a, b) == {(str(90 + i), str(i)) for i in range(70)}


def test_the_papers_methods_refuse_it():
    with pytest.raises(mpc.InputError, match="kind exact"):
        Settings(("exact",), method="paper")
