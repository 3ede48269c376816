import numpy as np
import pytest

import mpc
from mpc.testing import check_leaks, record_views
from protocols.linkage import Matcher, joined, link
from protocols.linkage.matcher import protocol

pytestmark = pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")

ANNA, JOSE, WEI = (
    ("Anna", "Müller", "1970-01-24"),
    ("José", "García", "1955-07-30"),
    ("伟", "王", "1988-11-02"),
)
OLGA, TOM = ("Ольга", "Иванова", "1991-03-15"), ("Tom", "Baker", "2003-09-06")


def run(a, b, matcher=None, **options):
    return mpc.run_local(
        link, alice=a, bob=b, matcher=matcher, public={"settings": a.settings(**options)}
    )


def test_the_defaults_hold_on_other_names_and_errors(people, id_pairs):
    a, b = people(2000, 800)
    result = run(a, b)
    pairs = id_pairs(result, a, b)
    right = sum(x == y for x, y in pairs)
    assert 2 * right / (len(pairs) + 800) >= 0.97
    assert abs((1 - result["alice"].scores).sum() - (len(pairs) - right)) < 12
    assert len({x for x, _ in pairs}) == len({y for _, y in pairs}) == len(pairs)
    assert len(run(*people(2000, 0))["alice"]) <= 5


def test_small_files_link_despite_spelling_swaps_and_gaps(records, id_pairs):
    a = records([ANNA, JOSE, WEI, OLGA, TOM])
    second = [("MUELLER", "ANNA", "24.01.1970"), ("", "Garcia", "30 July 1955"), WEI]
    b = records([*second, ("Olga", "Ivanowa", "19910351"), ("芳", "李", "1962-05-19")])
    assert id_pairs(run(a, b), a, b) == {(i, i) for i in "0123"}


def test_shared_blanks_are_no_evidence(records):
    a, b = records([("", "", "1970-01-24"), TOM]), records([("", "", "1983-12-09"), WEI])
    assert len(run(a, b)["bob"]) == 0


@pytest.mark.parametrize(("many", "count"), [(None, 1), ("alice", 2), ("bob", 1)])
def test_several_records_share_a_partner_only_if_asked(records, many, count):
    result = run(records([ANNA, TOM, ANNA]), records([JOSE, ANNA]), many=many)
    assert len(result["alice"]) == count and result["bob"].rows.tolist() == [1]
    assert set(result["alice"].tokens) == set(result["bob"].tokens)
    assert joined(result["alice"], result["bob"])[1].tolist() == [1] * count


def test_a_second_pass_finds_what_the_first_misses(records, id_pairs):
    def links(*blocks):
        a = records([ANNA, JOSE, TOM], blocks=blocks)
        b = records([ANNA, ("José", "García", "1956-07-30")], blocks=blocks)
        result = run(a, b)
        return len(id_pairs(result, a, b)), result["matcher"].uncovered

    assert links("born:year") == (1, (2, 1))
    assert links("born:year", "given:initial+surname") == (2, (1, 0))


@pytest.mark.parametrize("method", ["scored", "paper", "sparsemap"])
def test_each_party_sees_only_its_part(records, method):
    a, b = (records(rows, blocks=["born:year"]) for rows in ([ANNA, JOSE, WEI], [JOSE] * 7))
    settings = a.settings(method=method, k=32)
    views = record_views(link, alice=a, bob=b, public={"settings": settings})

    def shapes(party, peer):
        seen = [e.value for e in views[party] if e.peer == peer and e.value is not None]
        flat = [part for value in seen for part in (value if type(value) is list else [value])]
        return [part.shape if isinstance(part, np.ndarray) else part for part in flat]

    assert shapes("matcher", "alice") == [3, (1, 3), *[(3, 32)] * 3]
    assert shapes("matcher", "bob") == [7, (1, 7), *[(7, 32)] * 3]
    assert shapes("alice", "bob") == [False, (32,)]  # whether the fields' orders differ
    references = {"scored": [], "paper": [(32, 15), (32, 32)], "sparsemap": [(64, 20), (32, 64)]}
    assert shapes("bob", "alice") == [False, (32,), *references[method] * 2]
    assert shapes("alice", "matcher") == shapes("bob", "matcher") == [(1,), (1, 12), (1,)]


def test_vectors_keys_and_order_are_fresh_in_each_run(people):
    a, b = people(40, 10, ["born:year"])

    def seen():
        view = record_views(link, alice=a, bob=b, public={"settings": a.settings()})["matcher"]
        return [e.value for e in view if e.peer == "alice" and isinstance(e.value, np.ndarray)]

    (keys, vectors, *_), (other_keys, other_vectors, *_) = seen(), seen()
    assert not set(keys[0]) & set(other_keys[0])
    assert not {row.tobytes() for row in vectors} & {row.tobytes() for row in other_vectors}
    assert ((keys == keys.T) != (other_keys == other_keys.T)).any()


@pytest.mark.slow
def test_a_holder_cannot_tell_the_other_s_unlinked_records(records):
    a = records([ANNA, JOSE])
    cases = [{"alice": a, "bob": records(rows)} for rows in ([ANNA, TOM], [WEI, OLGA, ANNA])]
    settings = a.settings(method="paper", k=32, threshold=1)
    check_leaks(link, cases, party="alice", public={"settings": settings})


@pytest.mark.parametrize(("row", "band"), [(9, 1), (0, 0), (0, 4)])
def test_malformed_links_are_refused(records, monkeypatch, row, band):
    part = (np.array([row]), np.zeros((1, 12), np.uint8), np.array([band], np.uint8))
    monkeypatch.setattr(protocol, "holders_parts", lambda *_: [part, part])
    with pytest.raises(mpc.PeerError, match="matcher sent a malformed list of links"):
        run(records([ANNA]), records([TOM]))


def test_a_cluster_gives_the_same_links(people, id_pairs, monkeypatch, cluster):
    from distributed.diagnostics.plugin import SchedulerPlugin

    class Finished(SchedulerPlugin):
        count = 0

        def transition(self, key, start, finish, *args, **kwargs):
            self.count += finish == "memory"

    # The references and the order are the same in both runs.
    monkeypatch.setattr(mpc, "Random", lambda seed=b"test", real=mpc.Random: real(seed + b"."))
    monkeypatch.setattr(protocol.Seed, "key", lambda _, purpose: purpose.encode())
    a, b = people(700, 300, ["born:year", "surname:initial"])
    cluster.scheduler.add_plugin(finished := Finished())
    for options in ({}, {"method": "paper", "threshold": 9}):
        here, there = (
            run(a, b, Matcher(address), **options) for address in (None, cluster.scheduler_address)
        )
        assert id_pairs(here, a, b) == id_pairs(there, a, b)
        assert len(there["alice"]) > 200
        assert (here["alice"].scores == there["alice"].scores).all()
    assert finished.count >= 12


@pytest.mark.parametrize("method", ["scored", "paper"])
def test_files_with_no_common_block_have_no_links(records, method):
    a, b = (records([row], blocks=["born:year"]) for row in (ANNA, TOM))
    result = run(a, b, method=method)
    assert len(result["alice"]) == result["matcher"].compared == 0


def test_many_rows_of_one_name_do_not_make_it_common(people, records):
    names = [(name,) for name in people(300, 0)[0].fields[1].texts]
    a, b = (records(rows, ["surname:name"]) for rows in (names, names[:50] * 20))
    assert len(run(a, b, many="bob")["bob"]) == 1000
