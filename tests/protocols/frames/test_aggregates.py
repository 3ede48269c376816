"""Aggregates of a person's rows, and of groups of people, against DuckDB."""

import numpy as np
import pytest

import mpc
import mpc.testing
from protocols.frames import Frame, Groups
from protocols.frames.orders import Order
from protocols.schema import read_rows
from tests.protocols.frames.cohorts import (
    COLUMNS,
    assert_same,
    database,
    linked,
    on_frame,
    opened,
    table,
)
from tests.support import both

AGGREGATES = [
    "count(*)",
    "count(Rcode) FILTER (WHERE Rkind = 'p')",
    "sum(Rx)",
    "avg(Rx) FILTER (WHERE Rcode LIKE 'I63%')",
    "max(Rday)",
    "bool_or(Rx > 1)",
    "count(*) FILTER (WHERE Rcode LIKE 'I%' AND Rday <= Pday)",
    "min(Rday) FILTER (WHERE Rday > Pday)",
    "max(Rx) FILTER (WHERE Pcode LIKE 'I%')",
    "min(Rday - Pday)",
    "sum(Rday - Pday) FILTER (WHERE Rx >= 0)",
    "sum(Rx) FILTER (WHERE Rkind <> Pkind)",
    "sum(Rx * Px)",
    "avg(Rx) FILTER (WHERE Rday <> Pday + 487)",
    "bool_or(Rx > Px)",
    "count(Px)",
]


def events(letter, people, rows, seed):
    ids = np.random.default_rng(seed).choice(people, rows - len(people))
    return table(letter, np.random.default_rng(seed).permutation([*people, *ids]), seed)


@pytest.mark.parametrize(
    "cohort",
    [
        "alice",
        pytest.param("bob", marks=pytest.mark.slow),
        pytest.param("both", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("repeated", ["bob", pytest.param("alice", marks=pytest.mark.slow)])
def test_aggregates_of_a_persons_rows(repeated, cohort):
    r, p = ("b", "a") if repeated == "bob" else ("a", "b")
    tables = {r: events(r, range(5, 22), 61, 0), p: table(p, range(18), 1)}
    texts = [each.replace("FILTER", "filter").replace("WHERE", "where") for each in AGGREGATES]
    texts = [each.replace("R", r).replace("P", p) for each in texts]
    run = on_frame(
        lambda s, f: [opened(s, f, t) for t in texts], tables["a"], tables["b"], cohort, [repeated]
    )
    ids = {"alice": "a", "bob": "b", "both": "a INTERSECT SELECT id FROM b"}[cohort]
    rows = database(tables["a"], tables["b"])
    for text, found in zip(texts, run["alice"], strict=True):
        of_person = f"SELECT {text} FROM {r} LEFT JOIN {p} USING (id) WHERE {r}.id = people.id"
        expected = rows.sql(
            f"SELECT ({of_person}) FROM (SELECT DISTINCT id FROM {ids}) people"
        ).fetchall()
        assert_same(found, [x for (x,) in expected], text, abs=1e-3, rel=1e-12)


@pytest.mark.parametrize(
    "bobs", [range(30, 35), range(3, 120)], ids=["nobody linked", "a large file"]
)
def test_an_aggregate_may_use_derived_columns_and_the_other_holders_aggregates(bobs):
    alice, bob = events("a", range(10), 25, 0), events("b", bobs, 3 * len(bobs), 1)

    def derive(s, frame):
        frame = frame.with_columns(
            entered="min(aday)", first="min(bday) FILTER (WHERE bday >= entered)"
        )
        return opened(
            s,
            frame,
            "count(ax) FILTER (WHERE aday <= first) + count(bx) FILTER (WHERE bday > first)",
        )

    expected = (
        database(alice, bob)
        .sql("""
        SELECT (SELECT count(ax) FROM a WHERE id = p.id AND aday <= first)
             + (SELECT count(bx) FROM b WHERE id = p.id AND bday > first)
        FROM (SELECT id, (SELECT min(bday) FROM b WHERE id = e.id AND bday >= entered) AS first
              FROM (SELECT id, min(aday) AS entered FROM a GROUP BY id) e) p
    """)
        .fetchall()
    )
    found = on_frame(derive, alice, bob, "alice", ["alice", "bob"], mpc.run_local)["bob"]
    assert sorted(found) == sorted(x for (x,) in expected)


def test_traffic_is_the_same_whatever_the_overlap_and_however_the_rows_fall():
    def derive(s, frame):
        frame = frame.with_columns(
            n="count(*) FILTER (WHERE bday < aday)", top="max(bx) FILTER (WHERE bx > ax)"
        )
        frame.filter("n < 2").group_by("akind", "linked").agg(people="count(*)", top="avg(top)")

    alice, costs = table("a", range(20), 0), set()
    for ids in (
        [*range(15)] * 3,
        [*range(10, 25), *[12] * 30],
        [*range(40, 55)] * 3,
        [*range(15), *[0] * 32],
    ):
        cost = on_frame(derive, alice, table("b", ids, len(costs)), "alice", ["bob"]).cost
        costs.add((cost.bytes, cost.rounds))
    assert len(costs) == 1


@pytest.mark.slow
def test_alice_learns_nothing_of_bobs_rows():
    @mpc.protocol("alice", "bob")
    def derive(s, own):
        frame = Frame.linked(s, read_rows(own, s.me, COLUMNS), COLUMNS, "alice", ["bob"])
        frame.with_columns(first="min(bday) FILTER (WHERE bday > aday)")

    alice = table("a", range(6), 0)
    cases = [linked(alice, table("b", ids, 1)) for ids in ([0, 1, 2] * 3, [0, 1, *[2] * 7])]
    mpc.testing.check_leaks(derive, cases, party="alice")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bx + 1", "several rows a person"),
        ("min(bkind)", "need numbers or dates"),
        ("sum(bday)", "A number is needed"),
        ("count(DISTINCT bx)", "not offered"),
        ("count(*) FILTER (WHERE bcode = acode)", "stays at its holder"),
        ("count(*) FILTER (WHERE bx)", "A condition is needed"),
    ],
)
def test_mistakes_are_found_without_any_data(text, message):
    with pytest.raises(mpc.InputError, match=message):
        Frame.empty(COLUMNS, "alice", ["bob"]).with_columns(y=text)


def test_an_empty_frame_knows_the_types_of_all_aggregates():
    frame = Frame.empty(COLUMNS, "alice", ["bob"])
    texts = [each.replace("FILTER", "filter").replace("WHERE", "where") for each in AGGREGATES]
    types = [frame.evaluate(each.replace("R", "b").replace("P", "a")).type[0] for each in texts]
    assert "".join(types) == "nnnndcndnnnnnncn"


@pytest.mark.parametrize("bobs", [range(20, 90), range(20, 700)], ids=["alike", "a large file"])
@pytest.mark.parametrize("by", [["akind"], ["bkind", "late", "akind"], []])
def test_groups(by, bobs):
    alice, bob = table("a", range(60), 0), table("b", bobs, 1)
    aggregates = {"n": "count(*)", "known": "count(bx) FILTER (WHERE ax > 0)", "total": "sum(bx)"}
    aggregates |= {"gap": "avg((bday - aday) / 7)", "product": "sum(ax * bx) FILTER (WHERE ax < 9)"}

    def count(s, frame):
        groups = frame.with_columns(late="bday > aday").filter("ax IS NOT NULL").group_by(*by)
        return groups.values, s.reveal(list(groups.agg(**aggregates).values()))

    values, found = on_frame(count, alice, bob, "alice")["alice"]
    joined = "(SELECT *, bday > aday AS late FROM a LEFT JOIN b USING (id) WHERE ax IS NOT NULL)"
    rows = database(alice, bob)
    for cell in np.ndindex(*map(len, values)):
        tests = [
            f"coalesce({name}::TEXT, '?') = '{v[i]}'"
            for name, v, i in zip(by, values, cell, strict=True)
        ]
        where = " AND ".join(["true", *tests])
        query = f"SELECT {', '.join(aggregates.values())} FROM {joined} WHERE {where}"
        expected = [x or 0 for x in rows.sql(query).fetchall()[0]]
        assert [np.nan_to_num(np.asarray(x)[cell]) for x in found] == pytest.approx(
            expected, abs=1e-3
        )


def test_an_order_sorts_and_unsorts():
    keys = np.random.default_rng(0).integers(5, size=40)

    def sort(s):
        secret, rows = s.input(keys, mpc.UInt(3), owner="bob"), s.shares(np.arange(40))
        order = Order(s, (secret,), descending=True)
        return s.reveal((order.sort(rows), order.unsort(order.sort(rows))))

    ordered, back = both(sort)
    assert (ordered // 2).tolist() == np.argsort(-keys, kind="stable").tolist()
    assert (back // 2).tolist() == list(range(40))


def test_each_holder_knows_who_can_have_a_row_that_passes():
    alice, bob = table("a", range(18), 1), events("b", range(5, 22), 61, 0)
    text = "count(*) FILTER (WHERE akind = 'p' AND bkind = 'r' AND bday > aday) > 0"

    def bounds(s, frame):
        groups = Groups(frame, [frame.evaluate(text)])
        return [int(s.reveal(groups.narrower_counts(holder))[1]) for holder in s.parties]

    can_pass = (alice.akind == "p") & alice.aday.notna(), (bob.bkind == "r") & bob.bday.notna()
    expected = [can_pass[0].sum(), bob.id[can_pass[1]].nunique()]
    assert on_frame(bounds, alice, bob, "alice", ["bob"])["alice"] == expected
