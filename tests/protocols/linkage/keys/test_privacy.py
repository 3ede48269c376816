"""What a holder sees. Each check is also shown to fail without the mask that it is about."""

import numpy as np
import polars as pl
import pytest

import mpc
from mpc.testing import check_leaks, record_views
from protocols.linkage import link_by_keys, load_records
from tests.protocols.linkage.people import make_people

FIELDS = ["given:name", "surname:name", "born:date"]
PEOPLE = make_people(200, 0)[0].with_columns(nr=pl.format("K{}", "id"))


def table(rows, fields, blank=False):
    frame = PEOPLE[list(rows)].drop("id")
    frame = frame.select(pl.all().cast(str).str.slice(0, 0)) if blank else frame
    return load_records(frame.with_row_index("id"), "id", fields, keep_empty=True)


def traffic(a, b, **public):
    public = {"settings": a.settings(), "hide_links": True, **public}
    views = record_views(link_by_keys, alice=a, bob=b, public=public)
    return {name: [(e.kind, e.step, e.size) for e in view] for name, view in views.items()}


@pytest.mark.parametrize(
    "fields",
    [["nr:exact"], pytest.param(FIELDS[1:], marks=pytest.mark.slow)],
    ids=["exact", "scored"],
)
@pytest.mark.parametrize(
    ("m", "n"), [(20, 20), *(pytest.param(*e, marks=pytest.mark.slow) for e in [(2, 90), (90, 2)])]
)
@pytest.mark.slow
def test_message_sizes_follow_from_the_numbers_of_rows(fields, m, n):
    a = table(range(m), fields)
    nobody = traffic(a, table(range(100, 100 + n), fields))
    half = min(m, n) // 2
    for these, those in [
        (a, table([*range(half), *range(100, 100 + n - half)], fields)),
        (a, table(range(n), fields)),
        (table([0] * m, fields), table([0] * n, fields)),
        (table(range(m), fields, blank=True), table(range(n), fields, blank=True)),
    ]:
        assert traffic(these, those) == nobody
    assert traffic(table(range(m + 1), fields), table(range(n), fields)) != nobody


@pytest.mark.slow
def test_padding_hides_the_sizes_down_to_an_empty_file():
    fields = ["nr:exact", "born:date"]
    full, few, empty = (table(range(size), fields) for size in (20, 3, 0))
    assert traffic(full, full, pad_to=20) == traffic(empty, few, pad_to=20)


def slots_are_uniform(a, b, runs):
    """Chi-squared on the slot of each row of both holders. It fails by chance once in 10^7."""
    public, size = {"settings": a.settings(), "hide_links": True}, len(a) + len(b)
    counts = np.zeros((size, size))
    for _ in range(runs):
        run = mpc.simulate(link_by_keys, alice=a, bob=b, public=public)
        slots = [slot for name in run.results for slot in run[name].slots[name].values()]
        counts[np.arange(size), slots] += 1
    from scipy.stats import chisquare

    return chisquare(counts, axis=1).pvalue.min() > 1e-7 / size


class Unshuffled(mpc.Random):
    def permutation(self, count):
        return np.arange(count)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "theirs"),
    [
        (["nr:exact"], [5, 6, 7]),
        (["nr:exact"], [0, 5, 6]),
        (["nr:exact"], [1, 0, 0]),
        (["nr:digits"], [0, 5, 6]),
    ],
    ids=["nobody", "half", "everybody", "scored"],
)
def test_slots_are_uniform_whoever_is_in_common(fields, theirs, monkeypatch):
    a, b = table([0, 1, 0], fields), table(theirs, fields)
    assert slots_are_uniform(a, b, 40)
    monkeypatch.setattr("mpc.runtime.alignment.Coins", Unshuffled)
    assert not slots_are_uniform(a, b, 12)


def near_misses():
    """Bob has one of alice's people. His other rows are strangers, or hit her keys and lose."""
    fields = ["surname:name", "born:date"]
    near = PEOPLE[:4].with_columns(born=PEOPLE["born"][[0, 50, 51, 52]])
    files = PEOPLE[[0, 60, 61, 62]], near
    others = [load_records(f.drop("id").with_row_index("id"), "id", fields) for f in files]
    a = table(range(4), fields)
    return a, others, {"settings": a.settings()}


@pytest.mark.slow
def test_no_losing_candidate_and_no_key_that_hit_is_opened():
    a, others, public = near_misses()

    def opened(b):
        views = record_views(link_by_keys, alice=a, bob=b, public=public)
        rows, bands = (e.value for e in views["alice"] if e.kind == "reveal")
        same_bands, numbers = (e.value for e in views["bob"] if e.kind == "reveal")
        assert not numbers[same_bands == 0].any()
        return bands[np.argsort(rows)].tolist()

    assert opened(others[0]) == opened(others[1]) == [3, 0, 0, 0]


@pytest.mark.slow
def test_alice_cannot_tell_near_misses_from_strangers():
    a, others, public = near_misses()
    cases = [{"alice": a, "bob": b} for b in others]
    check_leaks(link_by_keys, cases, party="alice", public=public | {"count_only": True})


@pytest.mark.slow
def test_the_place_of_a_link_among_alices_rows_says_nothing(monkeypatch):
    """Without the shuffle, her one row with a candidate would come before or after all others."""
    a, b = (table(rows, ["nr:digits"]) for rows in (range(160, 200), [195, *range(40)]))
    public = {"settings": a.settings(), "hide_links": True}

    def is_always_at_an_end():
        for _ in range(6):
            view = record_views(link_by_keys, alice=a, bob=b, public=public)["alice"]
            order = next(event.value for event in view if event.kind == "reveal")
            if order[-1] != 35 and order[0] != 35:
                return False
        return True

    assert not is_always_at_an_end()
    monkeypatch.setattr(mpc, "shuffle", lambda *arrays: arrays)
    assert is_always_at_an_end()


def shortlisted():
    """Alice's rows, and files in which her keys hit nothing, each a row, or all the same row."""
    fields = ["surname:name", "born:date"]
    born, surname = PEOPLE["born"][0], PEOPLE["surname"][0]
    mine = PEOPLE[:3].with_columns(born=pl.Series([born, born, PEOPLE["born"][2]]))
    mine = mine.with_columns(surname=pl.Series([surname, PEOPLE["surname"][1], surname]))
    files = mine, PEOPLE[60:63], mine.reverse(), PEOPLE[[61, 0, 62]]
    a, *others = (load_records(f.drop("id").with_row_index("id"), "id", fields) for f in files)
    return a, others, {"settings": a.settings(), "hide_links": True}


@pytest.mark.slow
@pytest.mark.parametrize("party", ["alice", "bob"])
def test_a_shortlist_shows_nothing_of_what_the_keys_hit(as_if_large, party):
    as_if_large(2)
    a, others, public = shortlisted()
    peer = "bob" if party == "alice" else "alice"
    cases = [{party: a, peer: each} for each in others]
    assert len({str(traffic(case["alice"], case["bob"])) for case in cases}) == 1
    views = record_views(link_by_keys, **cases[1], public=public)
    opened = [len(event.value) for event in views[party] if event.kind == "reveal"]
    assert opened == ([6, 6, 3] if party == "alice" else [])  # an order, and two lists of slots
    cases = [{party: a, peer: each} for each in others[:2]]
    check_leaks(link_by_keys, cases, party=party, public=public | {"count_only": False})


@pytest.mark.slow
def test_the_two_alignments_of_a_shortlist_say_nothing_about_each_other(as_if_large, monkeypatch):
    """All of alice's rows are linked, so one numbering for both would give each row one slot."""
    as_if_large()
    fields = ["surname:name", "born:date"]
    a, b = (load_records(each, "id", fields) for each in (PEOPLE[:3], PEOPLE[:3].reverse()))
    public = {"settings": a.settings(), "hide_links": True}

    def slots_that_stay(runs):
        count = 0
        for _ in range(runs):
            view = record_views(link_by_keys, alice=a, bob=b, public=public)["alice"]
            _, first, second = (event.value for event in view if event.kind == "reveal")
            count += set(first) == set(second)
        return count

    assert slots_that_stay(8) < 7  # One run in 20 does by chance.
    monkeypatch.setattr("mpc.runtime.alignment.Coins", Unshuffled)
    assert slots_that_stay(2) == 2


@pytest.mark.slow
def test_the_holder_of_one_row_cannot_count_the_rows_that_link_to_it():
    fields = ["nr:exact"]
    b, public = table([0, 1, 2], fields), {"settings": table([0], fields).settings(many="alice")}

    def seen_by_bob(rows):
        view = record_views(link_by_keys, alice=table(rows, fields), bob=b, public=public)["bob"]
        bands, numbers = (event.value for event in view if event.kind == "reveal")
        assert not numbers[bands == 0].any()
        return sorted(bands)

    assert seen_by_bob([0, 0, 0, 1]) == seen_by_bob([0, 1, 50, 51]) == [0, 0, 3, 3]
