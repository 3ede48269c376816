"""Expressions against DuckDB on the joined rows."""

import random
import re

import pytest

import mpc
from protocols.frames import Frame, Groups
from tests.protocols.frames.cohorts import COLUMNS, assert_same, database, on_frame, opened, table

JOINS = {"both": "JOIN", "alice": "LEFT JOIN", "bob": "RIGHT JOIN"}
FORMS = {
    "N": [
        "(N + N)", "(N - N)", "(N * N)", "(N / 4)", "(-N)", "abs(N)", "floor(N)", "(D - D)",
        "((D - D) / 365.25)", "coalesce(N, N)", "least(N, N)", "greatest(N, N, N)",
        "CASE WHEN C THEN N ELSE N END", "CASE WHEN C THEN N WHEN C THEN N END",
        "CASE WHEN ax > 0 THEN ln(abs(ax) + abs(N) + 1) END", "(N / (abs(N) + 1))",
    ],
    "D": ["(D + 30)", "coalesce(D, D)", "least(D, D)", "greatest(D, D)", "CASE WHEN C THEN D END"],
    "C": [
        "(N < N)", "(N >= N)", "(D = D)", "(D <= D)", "(K = K)", "(K <> K)",
        "(C AND C)", "(C OR C)",
        "(NOT C)", "(N IS NULL)", "(D IS NOT NULL)", "(C IS NOT TRUE)", "(N BETWEEN N AND N)",
        "(N IN (1, 3, N))", "(N NOT IN (0, NULL))", "(C = C)", "coalesce(C, C)",
    ],
    "K": ["coalesce(K, K)", "CASE WHEN C THEN K ELSE 'z' END", "CASE akind WHEN 'p' THEN K END"],
}  # fmt: skip
LEAVES = {
    "N": ["ax", "bx", "ax", "bx", "2", "0.5"],
    "D": ["aday", "bday", "aday", "bday", "DATE '2020-01-01'"],
    "C": [
        "linked",
        "(acode LIKE 'I63%')",
        "(bcode ILIKE 'i6_%')",
        "(bkind IN ('r', 's'))",
        "(acode = '50%')",
    ],
    "K": ["akind", "bkind"],
}


def expression(rng, type, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(LEAVES[type])
    return re.sub(
        r"\b[NDCK]\b", lambda m: expression(rng, m[0], depth - 1), rng.choice(FORMS[type])
    )


def assert_equals_duckdb(expressions, alice, bob, cohort, where="true", runner=mpc.simulate):
    def evaluate(s, frame):
        return [opened(s, frame.filter(where), each) for each in expressions]

    run, rows = on_frame(evaluate, alice, bob, cohort, runner=runner), database(alice, bob)
    joined = f"(SELECT *, a.id = b.id IS TRUE AS linked FROM a {JOINS[cohort]} b ON a.id = b.id)"
    for text, found in zip(expressions, run["bob"], strict=True):
        expected = [
            row[0] for row in rows.sql(f"SELECT {text} FROM {joined} WHERE {where}").fetchall()
        ]
        assert_same(found, expected, text, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 8))]
)
@pytest.mark.parametrize("cohort", JOINS)
def test_random_expressions(cohort, seed):
    rng = random.Random(f"{cohort}{seed}")
    texts = [expression(rng, type, 3) for type in "NNNDCCCCK"]
    alice, bob = table("a", range(30), seed), table("b", range(8, 36), seed + 100)
    assert_equals_duckdb(texts, alice, bob, cohort, f"{expression(rng, 'C', 1)} IS NOT FALSE")


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 6))]
)
def test_no_group_has_more_people_than_a_holder_can_tell_from_its_own_columns(seed):
    rng = random.Random(seed)
    texts = ["akind = 'p' AND bx > 0", *(expression(rng, type, 3) for type in "CCCCCCKK")]

    def bounds_and_counts(s, frame):
        found = []
        for text in texts:
            groups = Groups(frame, [frame.evaluate(text).with_null_as_value()])
            bounds = [groups.narrower_counts(holder) for holder in s.parties]
            found += [(text, s.reveal(each), s.reveal(groups.counts())) for each in bounds]
        return found

    alice, bob = table("a", range(60), seed), table("b", range(3, 62), seed + 100)
    found = on_frame(bounds_and_counts, alice, bob, rng.choice(list(JOINS)))["alice"]
    assert found[0][1][1] == (alice.akind == "p").sum()
    for text, most, counts in found:
        assert ((most == -1) | (most >= counts)).all(), text


@pytest.mark.parametrize("cohort", JOINS)
@pytest.mark.parametrize("bobs", [range(50, 60), range(10), range(5, 104), range(5, 105)])
def test_nobody_or_everybody_is_linked_or_the_other_file_is_large(cohort, bobs):
    texts = [
        "linked",
        "bx * 2",
        "bday - aday",
        "bkind = 'r' AND bcode LIKE 'I%'",
        "coalesce(bkind, akind)",
    ]
    assert_equals_duckdb(texts, table("a", range(10), 0), table("b", bobs, 1), cohort)


def test_over_sockets():
    texts = ["floor((bday - aday) / 365.25)", "least(ax, bx) / 3", "ax ** 2 > bx"]
    alice, bob = table("a", range(20), 0), table("b", range(5, 25), 1)
    assert_equals_duckdb(texts, alice, bob, "alice", "bx IS NULL OR ax < 100", mpc.run_local)


def test_what_is_no_finite_number_is_null():
    texts = [
        "ax / 0",
        "1 / (bx - bx)",
        "ax / (bx - bx)",
        "ln(0 * ax * bx)",
        "sqrt(-1 - abs(ax + bx))",
    ]
    run = on_frame(
        lambda s, f: [opened(s, f, t) for t in texts],
        table("a", range(9), 0),
        table("b", range(9), 1),
    )
    assert run["alice"] == [[None] * 9] * len(texts)


def test_one_holders_columns_cost_nothing():
    alice, bob = table("a", range(20), 0), table("b", range(5, 25), 1)

    def cost(**derived):
        return on_frame(lambda s, f: len(f.with_columns(**derived).columns), alice, bob).cost.bytes

    assert cost(y="ln(bx) / (bday - '2020-01-01')", z="acode LIKE 'I%' OR ax > 1") == cost()
    assert cost(y="ax > bx") > cost()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("axx + 1", 'no column "axx". Did you mean "ax"'),
        ("ax +", "cannot be read"),
        ("ax; bx", "not offered"),
        ("(SELECT 1)", "not offered"),
        ("__import__('os')", "not offered"),
        ("floor(ax, 2)", "not offered"),
        ("akind = 'P'", '"P" is not among the values'),
        ("akind < 'q'", "no order"),
        ("aday + bday", "cannot be added"),
        ("aday > 5", "A date is needed"),
        ("aday > '1.2.2020'", "is no date"),
        ("akind + 1", "A number is needed"),
        ("ax AND linked", "A condition is needed"),
        ("acode = bcode", "stays at its holder"),
        ("ax LIKE 'a'", "LIKE takes"),
        ("ax ** bx", "exponent"),
        ("1e999", "too large"),
        ("count(*)", "several rows"),
        ("NULL", "NULL for everyone"),
        ("(" * 3000 + "1" + ")" * 3000, "cannot be read"),
        ("1" + "+1" * 3000, "too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_found_without_any_data(text, message):
    with pytest.raises(mpc.InputError, match=message):
        Frame.empty(COLUMNS, "alice").with_columns(y=text)


def test_a_name_may_have_its_holder_and_any_letter_case():
    frame = Frame.empty(COLUMNS).with_columns(gap='Bob.BX - "ax"', wide="GAP > 1")
    assert (frame["gap"].type, frame["bob:bx"].holder, frame["wide"].values) == (
        "number",
        "bob",
        ("false", "true"),
    )
    with pytest.raises(mpc.InputError, match="already"):
        frame.with_columns(AX="1")
