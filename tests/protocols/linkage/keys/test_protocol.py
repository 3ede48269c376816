"""The secure protocol gives exactly the links of the clear reference."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import mpc
from protocols.linkage import bands, joined, link_by_keys, link_tables, load_records
from protocols.linkage.keys import candidates
from protocols.linkage.keys.encoding import encode
from protocols.linkage.keys.plan import Work
from protocols.linkage.keys.protocol import hidden_links
from protocols.linkage.methods import Keys
from protocols.linkage.settings import as_keys
from tests.protocols.linkage.keys.reference import link_in_the_clear
from tests.protocols.linkage.people import make_people
from tests.support import data_file

FIELDS = ["given:name", "surname:name", "born:date"]


def run_keys(a, b, runner=mpc.simulate, must_agree=(), options=None, many=None, **public):
    public["settings"] = a.settings(must_agree=must_agree, many=many)
    return runner(link_by_keys, alice=a, bob=b, public=public, options=options)


def links_of(run, a, b):
    found = zip(*joined(run["alice"], run["bob"]), strict=True)
    return {(a.ids[i], b.ids[j]): probability for i, j, probability in found}


def hidden_pairs(run):
    alice, bob = (run[name].slots[name] for name in ("alice", "bob"))
    id_at = {slot: id for id, slot in bob.items()}
    return {(id, id_at[slot]) for id, slot in alice.items() if slot in id_at}


def test_links_and_alignment_agree_with_the_reference(messy):
    a, b = messy(100, 60, FIELDS)
    expected = link_in_the_clear(a, b)
    assert len(expected) > 50 and len(set(expected.values())) > 1
    assert links_of(run_keys(a, b, mpc.run_local), a, b) == expected
    hidden = run_keys(a, b, hide_links=True)
    assert hidden_pairs(hidden) == set(expected)
    assert list(hidden["alice"].slots) == ["alice"]
    assert list(hidden["bob"].slots["bob"]) == b.ids
    assert (hidden["alice"].run, hidden["alice"].size) == (hidden["bob"].run, len(a) + len(b))


@mpc.protocol("alice", "bob")
def half_and_false_links(s, records, *, settings):
    half, false = hidden_links(s, encode(records, None), as_keys(settings))
    return half, s.reveal(false)


def test_hidden_links_come_with_the_expected_number_of_false_ones(messy, monkeypatch):
    monkeypatch.setattr(bands, "PROBABILITIES", np.array([0.3, 0.6, 0.9]))
    a, b = messy(100, 60, FIELDS)
    shown = links_of(run_keys(a, b), a, b)
    run = mpc.simulate(half_and_false_links, alice=a, bob=b, public={"settings": a.settings()})
    assert hidden_pairs({name: run[name][0] for name in ("alice", "bob")}) == set(shown)
    assert abs(run["bob"][1] - sum(1 - each for each in shown.values())) <= 0.5 < run["bob"][1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "must_agree"),
    [
        ([*FIELDS, "zip:digits", "street:text", "nr:exact"], []),
        (["born:date", "nr:exact", "surname:name", "given:name"], ["given", "nr"]),
        (["surname:name", "zip:digits", "born:date"], ["born"]),
        (["street:text", "nr:digits"], []),
        (["nr:exact", "zip:exact"], []),
        (["nr:digits"], []),
    ],
)
def test_any_mix_of_fields(messy, fields, must_agree):
    a, b = messy(150, 100, fields, seed=len(fields))
    expected = link_in_the_clear(a, b, a.settings(must_agree=must_agree).as_method("keys").agreeing)
    assert len(expected) > 25
    run = run_keys(
        a,
        b,
        must_agree=must_agree,
        options={"overflow": fields == ["nr:digits"] or "zip:exact" in fields},
    )
    assert links_of(run, a, b) == expected


def test_the_estimate_of_traffic_holds_for_small_files(messy):
    a, b = messy(30, 15, FIELDS)
    assert 0.5 < run_keys(a, b, dry_run=True)["bob"].bytes / run_keys(a, b).cost.bytes < 2


@pytest.mark.slow
@pytest.mark.parametrize("network", ["lan", "wan"])
def test_files_large_enough_for_boolean_shares_and_the_radix_sort(messy, network):
    a, b = messy(1500, 700, FIELDS)
    run = run_keys(a, b, mpc.run_local, options={"network": network})
    assert links_of(run, a, b) == link_in_the_clear(a, b)
    assert len(set(run["bob"].scores)) == 3
    assert (
        0.75
        < run_keys(a, b, options={"network": network}, dry_run=True)["bob"].bytes / run.cost.bytes
        < 1.33
    )


@pytest.mark.slow
def test_tiles_change_no_link(messy, monkeypatch):
    monkeypatch.setattr(candidates, "_KEYS_AT_ONCE", 120)
    monkeypatch.setattr(candidates, "_CANDIDATES_AT_ONCE", 300)
    a, b = messy(100, 60, FIELDS)
    assert links_of(run_keys(a, b), a, b) == link_in_the_clear(a, b)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "length", "in_parts"),
    [
        (FIELDS, 1, False),
        (["born:date", "nr:exact", "surname:name", "street:text", "given:name"], 3, False),
        (["surname:name", "born:date"], 2, True),
    ],
)
def test_shortlists_agree_with_the_reference(messy, as_if_large, fields, length, in_parts):
    a, b = messy(300, 200, fields)
    every_hit = link_in_the_clear(a, b)
    as_if_large(length, in_parts)
    expected = link_in_the_clear(a, b)
    assert len(expected.keys() & every_hit.keys()) > 0.95 * len(every_hit) > 100
    run = run_keys(a, b, options={"overflow": in_parts})
    assert "shortlist" in run.cost.sections and links_of(run, a, b) == expected
    if length == 1:
        assert hidden_pairs(run_keys(a, b, mpc.run_local, hide_links=True)) == set(expected)


@pytest.mark.slow
def test_a_shortlist_finds_swapped_names_in_a_larger_file_with_padding(as_if_large):
    as_if_large()
    people = make_people(120, 0)[0]
    # A key of two equal initials cannot say which way round the names are.
    has_two_initials = pl.col("given").str.head(1) != pl.col("surname").str.head(1)
    swapped = people.head(30).filter(has_two_initials)
    swapped = swapped.with_columns(given="surname", surname="given")
    swapped = swapped.with_columns(pl.col("given").str.replace("^(..).", "${1}x"))
    a, b = (load_records(each, "id", FIELDS) for each in (people, swapped))
    expected = {(id, id) for id in b.ids}
    assert set(links_of(run_keys(a, b), a, b)) == expected
    assert hidden_pairs(run_keys(a, b, hide_links=True, pad_to=130)) == expected


@pytest.mark.parametrize(
    ("sizes", "length"),
    [
        ((48_000, 48_000), None),
        ((49_000, 49_000), 1),
        ((1000, 1_400_000), None),
        ((1_500_000, 1000), 4),
        ((100_000, 800_000), 2),
        ((16_000_000, 16_000_000), 1),
    ],
)
def test_the_sizes_choose_the_shortlist(sizes, length):
    work = Work.of(Keys(fields=("name", "name", "date")), sizes)
    assert (work.shortlist and work.shortlist.length) == length
    assert bool(work.batches) == (length is None)


@pytest.mark.slow
@pytest.mark.parametrize("many", ["alice", "bob"])
def test_several_rows_link_to_one(messy, many):
    events, people = messy(60, 40, FIELDS)
    rows = np.arange(150) % 50 + 10
    events = replace(
        events, ids=list(map(str, range(150))), fields=[f.take(rows) for f in events.fields]
    )
    a, b = (events, people) if many == "alice" else (people, events)
    expected = link_in_the_clear(a, b, many=many)
    run = run_keys(a, b, mpc.run_local if many == "bob" else mpc.simulate, many=many)
    assert links_of(run, a, b) == expected and len(expected) > 100
    assert len(run["bob" if many == "alice" else "alice"]) == len(expected) // 3
    assert run_keys(a, b, many=many, count_only=True)["bob"] == len(expected)


@pytest.mark.slow
def test_padding_matches_nothing(messy):
    a, b = messy(40, 30, FIELDS)
    expected = link_in_the_clear(a, b, pad_to=100)
    assert links_of(run_keys(a, b, pad_to=100), a, b) == expected
    assert set(run_keys(a, b, pad_to=100, count_only=True).results.values()) == {len(expected)}
    hidden = run_keys(a, b, pad_to=100, hide_links=True)
    assert hidden_pairs(hidden) == set(expected)
    assert (hidden["alice"].size, list(hidden["alice"].slots["alice"])) == (200, a.ids)
    with pytest.raises(mpc.InputError, match="more than 42 records"):
        run_keys(a, b, pad_to=42)


@pytest.mark.slow
def test_the_smaller_file_seeks_whoever_has_it(messy):
    large, _ = messy(400, 400, FIELDS)
    small = replace(large, ids=large.ids[:40], fields=[f.take(slice(40)) for f in large.fields])
    expected = link_in_the_clear(small, large)
    first, second = run_keys(small, large), run_keys(large, small)
    assert len(expected) > 30 and links_of(first, small, large) == expected
    assert links_of(second, large, small) == {pair[::-1]: p for pair, p in expected.items()}
    assert hidden_pairs(run_keys(large, small, hide_links=True)) == {p[::-1] for p in expected}
    assert 0.8 < first.cost.bytes / second.cost.bytes < 1.25


@pytest.mark.slow
def test_fitted_weights_and_decoys_agree_with_the_reference():
    fields = [*FIELDS, "sex:exact", "address:text", "postcode:digits"]
    frames = (pl.read_csv(data_file(f"linkage/census-{x}.csv")).sort("postcode") for x in "ab")
    a, b = (load_records(frame.head(500), "id", fields) for frame in frames)
    assert links_of(run_keys(a, b), a, b) == link_in_the_clear(a, b)


def ids(*numbers):
    frame = pl.DataFrame({"nr": numbers}, {"nr": pl.String}).with_row_index("id")
    return load_records(frame, "id", ["nr:exact"], keep_empty=True)


def test_one_exact_field_is_one_join_of_first_occurrences():
    a, b = ids("x-1", "", "X 1", "y2", "z3", "q"), ids("", "Z3", "z3", "x1", "y3")
    expected = {("0", "3"), ("4", "1")}
    run = run_keys(a, b, mpc.run_local)
    assert links_of(run, a, b) == dict.fromkeys(expected, 0.9999)
    assert list(run.cost.sections) == ["seed", "join", "open"]
    hidden = run_keys(a, b, mpc.run_local, hide_links=True)
    assert hidden_pairs(hidden) == expected
    assert list(hidden["alice"].slots["alice"]) == a.ids


def test_several_rows_link_to_one_id():
    a, b = ids("x1", "y2", "X-1", "", "q", "x1"), ids("y2", "", "x1", "x1")
    run = run_keys(a, b, many="alice")
    assert set(links_of(run, a, b)) == {("0", "2"), ("2", "2"), ("5", "2"), ("1", "0")}
    assert run["bob"].rows.tolist() == [0, 2]
    with pytest.raises(mpc.InputError, match="An alignment is one to one"):
        run_keys(a, b, many="alice", hide_links=True)


@pytest.mark.parametrize("sizes", [(0, 0), (0, 2), (2, 0), (1, 1)])
@pytest.mark.parametrize(
    "fields", [["nr:exact"], pytest.param(["nr:exact", "born:date"], marks=pytest.mark.slow)]
)
def test_empty_and_tiny_files(sizes, fields):
    frame = pl.DataFrame({"id": ["a", "b"], "nr": ["k1", "k2"], "born": ["1970-01-24", ""]})
    a, b = (load_records(frame.head(size), "id", fields, keep_empty=True) for size in sizes)
    expected = {("a", "a")} if all(sizes) else set()
    assert set(links_of(run_keys(a, b, mpc.run_local), a, b)) == expected
    assert hidden_pairs(run_keys(a, b, hide_links=True)) == expected
    assert run_keys(a, b, count_only=True)["bob"] == len(expected)


@pytest.mark.slow
def test_frames_in_and_frames_out():
    import pandas as pd

    alice = pd.DataFrame({"id": [1, 2, 3], "nr": ["k-1", None, "k-3"]})
    bob = pl.DataFrame({"id": ["x", "y"], "nr": ["K3", "K4"]})
    run = mpc.run_local(
        link_tables, alice=alice, bob=bob, public={"id": "id", "fields": ["nr:exact"]}
    )
    assert run["alice"].join(run["bob"], "link")["id", "id_right"].rows() == [("3", "x")]


@pytest.mark.parametrize("option", [{"threshold": 0.9}, {"method": "scored"}])
def test_options_of_all_pairs_are_refused(messy, option):
    a, b = messy(4, 2, FIELDS)
    with pytest.raises(mpc.InputError, match=r"keys has (no|only the method)"):
        mpc.simulate(link_by_keys, alice=a, bob=b, public={"settings": a.settings(**option)})
