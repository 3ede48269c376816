import tracemalloc

import pytest

import mpc
from mpc.testing import check_leaks, record_views
from protocols.linkage import link_without_matcher

pytestmark = pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")

ANNA, JOSE = ("Anna", "Müller", "1970-01-24"), ("José", "García", "1955-07-30")
OLGA, TOM = ("Ольга", "Иванова", "1991-03-15"), ("Tom", "Baker", "2003-09-06")
WEI = ("伟", "王", "1988-11-02")


def run(a, b, options=None, **public):
    public["settings"] = a.settings(**options or {})
    return mpc.run_local(link_without_matcher, alice=a, bob=b, public=public)


@pytest.mark.parametrize("count_only", [False, True])
@pytest.mark.slow
def test_padding_hides_the_size_and_the_unlinked_records(records, count_only):
    a = records([ANNA, JOSE])
    cases = [{"alice": a, "bob": records(rows)} for rows in ([ANNA], [WEI, OLGA, ANNA, TOM])]
    settings = a.settings(threshold=0.8, k=32)
    public = {"settings": settings, "pad_to": 6, "count_only": count_only}
    check_leaks(link_without_matcher, cases, party="alice", public=public)


def test_a_count_is_all_that_is_revealed(records):
    a, b = records([ANNA, ANNA, JOSE, TOM]), records([ANNA, WEI, JOSE, JOSE, JOSE])
    public = {"settings": a.settings(), "count_only": True}
    for view in record_views(link_without_matcher, alice=a, bob=b, public=public).values():
        orders_differ, count = (event.value for event in view if event.kind == "reveal")
        assert (orders_differ, count) == (False, 3)


def test_rows_are_shuffled(people):
    result = run(*people(30, 10))
    for links in result.results.values():
        assert sorted(links.order) == list(range(30)) != links.order.tolist()


@pytest.mark.parametrize("blocks", [(), ("born:year", "surname:initial")])
@pytest.mark.slow
def test_people_are_linked_at_the_cost_announced(people, id_pairs, blocks):
    a, b = people(500, 200, blocks)
    plan, result = run(a, b, dry_run=True), run(a, b)
    pairs = id_pairs(result, a, b)
    assert 2 * sum(x == y for x, y in pairs) / (len(pairs) + 200) >= 0.95
    assert result.cost.sections["compare"].bytes == pytest.approx(plan["bob"].bytes, rel=0.05)
    assert "compare" not in plan.cost.sections
    assert blocks or result.cost.bytes < 800 * 500**2


def test_the_threshold_follows_the_public_sizes(people):
    a, b = people(20, 5)
    small, large = (run(a, b, pad_to=n, dry_run=True)["bob"].threshold for n in (20, 20_000))
    assert 0.4 < small < large - 0.1 < 0.9


@pytest.mark.parametrize("options", [{"threshold": 0.8}, {"method": "paper", "threshold": 3}])
def test_padding_matches_nothing(records, id_pairs, options):
    a, b = records([TOM, ANNA]), records([ANNA, WEI, OLGA])
    result = run(a, b, options, pad_to=12)
    assert id_pairs(result, a, b) == {("1", "0")}
    assert result["bob"].scores.tolist() == [3]


@pytest.mark.parametrize(
    ("blocks", "options", "public", "message"),
    [
        (["born:year"], {}, {"pad_to": 9}, "`pad_to=` hides"),
        (["born:year", "given"], {}, {"count_only": True}, "one `blocks=`"),
        ([], {}, {"pad_to": 1}, "Raise `pad_to=`"),
        ([], {"threshold": 0.01}, {}, "at least 0.25"),
        ([], {"method": "paper"}, {}, "needs a `threshold=`"),
        ([], {"method": "paper", "pairs": "all"}, {}, "show the holders distances"),
    ],
)
def test_what_would_disclose_more_is_refused(records, blocks, options, public, message):
    a = records([ANNA, TOM], blocks=blocks)
    with pytest.raises(mpc.InputError, match=message):
        run(a, a, options, **public)


@pytest.mark.parametrize("born", ["1999-01-01", ""])
@pytest.mark.slow
def test_files_with_no_common_block_have_no_links(records, born):
    a, b = (records([row], blocks=["born:year"]) for row in (ANNA, (*ANNA[:2], born)))
    assert len(run(a, b)["alice"]) == run(b, a, count_only=True)["bob"] == 0
    assert run(a, b, dry_run=True)["bob"].uncovered == 1


@pytest.mark.parametrize("options", [{"k": 32}, {"method": "paper", "threshold": 3}])
def test_a_dry_run_builds_no_padding(records, options):
    a = records([ANNA, TOM])
    tracemalloc.start()
    try:
        plan = run(a, a, options, pad_to=10_000_000, dry_run=True)["bob"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (plan.pairs, plan.uncovered) == (10**14, 0)
    assert peak < 150e6
