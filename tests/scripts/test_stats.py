"""`mpc stats`, as a user runs it."""

import pandas as pd
import pytest

from protocols.alignment import AlignedIds
from tests.protocols.statistics.people import holders, people
from tests.support import command

LINKED = ["alice.csv", "bob.csv", "--linked", "alignment.json", "--id", "id"]
MODEL = ["--target", "ill", "--use", "smoker", "--family", "binomial"]


@pytest.fixture
def joined(tmp_path, monkeypatch):
    """Both holders' files, with a column `year` in each. It gives the linked rows."""
    monkeypatch.chdir(tmp_path)
    tables, joined = holders(people(260))
    tables["alice"].source.to_csv("alice.csv", index=False)
    tables["bob"].source.assign(year=0).to_csv("bob.csv", sep=";", decimal=",", index=False)
    tables["alice"].alignment.merge(tables["bob"].alignment).save("alignment.json")
    tables["alice"].alignment.save("alice.json")
    bob = tables["bob"].alignment
    AlignedIds("another", bob.size, bob.slots).save("another.json")
    return joined


@pytest.mark.slow
def test_a_table(joined):
    done = command("stats", "table", *LINKED, "--by", "ill", "--mean", "alice:year", "-o", "t.csv")
    found, expected = pd.read_csv("t.csv"), joined.groupby("ill")["year"]
    assert list(found) == done.stdout.splitlines()[1].split() == ["ill", "count", "mean", "sd"]
    assert found["count"].tolist() == (5 * (expected.size() / 5).round()).tolist()
    assert "the people who are in both tables: about" in done.stdout
    assert found["mean"].tolist() == pytest.approx(expected.mean().tolist(), abs=0.5)


@pytest.mark.slow
def test_pooled_and_linked_rows_give_one_fit(joined):
    joined[:100].to_csv("a.csv")
    joined[100:].to_csv("b.csv")
    command("stats", "regress", "a.csv", "b.csv", *MODEL, "-o", "pooled.csv")
    done = command("stats", "regress", *LINKED, *MODEL, "-o", "linked.csv")
    pooled, linked = (pd.read_csv(name) for name in ("pooled.csv", "linked.csv"))
    figures = "term,estimate,std_error,ci_low,ci_high,p_value"
    assert ",".join(linked) == f"{figures},outcome,people,events"
    assert linked.iloc[0, -3:].tolist() == [
        "ill=yes",
        220,
        5 * round((joined.ill == "yes").sum() / 5),
    ]
    pd.testing.assert_frame_equal(pooled, linked, atol=0.003)
    assert "odds ratio" in done.stdout


@pytest.mark.slow
def test_a_cohort_has_a_cell_for_the_unlinked(joined):
    exact = ["--min-cell", "1", "--round-to", "1"]
    done = command("stats", "table", *LINKED, "--by", "ill", "--cohort", "alice", *exact)
    assert "all of alice's people, linked or not: about 240" in done.stdout
    assert done.stdout.split()[-2:] == ["?", "20"]


@pytest.mark.slow
def test_the_event_is_asked_for_and_shown_with_the_reference(joined):
    rows = joined.assign(ill=joined.ill.map({"yes": "case", "no": "control"}))
    rows[:100].to_csv("a.csv")
    rows[100:].to_csv("b.csv")
    arguments = ["stats", "regress", "a.csv", "b.csv", *MODEL, "--reference", "smoker=yes"]
    assert "--event" in command(*arguments, status=2).stderr
    lines = command(*arguments, "--event", "case").stdout.splitlines()
    assert lines[0] == "Logistic regression of ill = case"
    assert lines[-2].split() == ["smoker=yes", "reference"]
    assert float(lines[-1].split()[1]) < 0


@pytest.mark.slow
def test_no_fit_leaves_no_file(joined, tmp_path):
    arguments = [*LINKED, *MODEL, "--min-cell", "150", "-o", "fit.csv"]
    assert "fewer than 150 people" in command("stats", "regress", *arguments, status=2).stderr
    assert not (tmp_path / "fit.csv").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*LINKED, "--by", "weight"], "no column"),
        ([*LINKED, "--by", "year"], "Both holders have"),
        ([*LINKED[:-1], "id=region", "--by", "ill"], "an id of its own"),
        ([*LINKED[:-1], "id=share", "--by", "ill"], "no slot"),
        ([*LINKED, "--by", "ill", "-o", "alignment.json"], "also"),
        ([*LINKED, "--linked", "another.json", "--by", "ill"], "different runs"),
        ([*LINKED[:3], "alice.json", *LINKED[4:], "--by", "ill"], "and not of bob"),
        ([*LINKED[:2], "--by", "ill"], "no column"),
        ([*LINKED[:2], "--by", "year", "--cohort", "bob"], "--cohort is for linked data"),
        ([*LINKED[1:], "--by", "ill"], "alice's and bob's"),
    ],
)
def test_refusals_before_any_work(joined, arguments, message):
    done = command("stats", "table", *arguments, status=2)
    assert message in done.stderr
    assert not done.stdout
