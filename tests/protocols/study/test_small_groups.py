"""What a study shows of a holder's small wards, all of whose people are alike at the other's."""

import polars as pl
import pytest

import mpc
from protocols.study import parse_study, run_study

pytestmark = pytest.mark.slow

HEAD = """
link = { fields = ["key:exact"], cohort = "COHORT" }
[alice]
id = "key"
columns = { ward = { values = ["general", "icu", "renal"] }, seen = { type = "number" } }
[bob]
id = "key"
columns = { treated = { values = ["no", "yes"] }, onset = { type = "number" } }
[derive]
stroke = "onset IS NOT NULL"
years = "coalesce(onset, seen)"
[[analysis]]
name = "it"
"""


def result(cohort, entries, sizes, linked):
    """Of the wards general, icu and renal, with so many people, of whom the first are linked."""
    wards = list(zip(("general", "icu", "renal"), sizes, linked, strict=True))
    alice = [(f"{ward}{n}", ward, 9) for ward, size, _ in wards for n in range(size)]
    keys = [f"{ward}{n}" for ward, _, most in [*wards, ("other", 0, 100)] for n in range(most)]
    bob = [(key, ["no", "yes"][n % 2], (1 + n % 17) / 10) for n, key in enumerate(keys)]
    return mpc.simulate(
        run_study,
        alice=pl.DataFrame(alice, ["key", "ward", "seen"], orient="row"),
        bob=pl.DataFrame(bob, ["key", "treated", "onset"], orient="row"),
        public={"study": parse_study(HEAD.replace("COHORT", cohort) + entries)},
    )["alice"]["it"]


def shown(summary, column):
    return set(summary.to_frame().drop_nulls(column)["ward"])


def test_the_number_at_risk_does_not_say_that_nobody_in_a_ward_had_the_event():
    entries = 'kind = "km"\ntime = "years"\nevent = "stroke"\nby = ["ward"]\nat = [2, 8]'
    curves = result("alice", entries, (200, 13, 40), (60, 0, 40))
    assert shown(curves, "at_risk") == shown(curves, "survival") == {"general"}
    assert curves.may_be_large[2:6] == (True,) * 4


@pytest.mark.parametrize("cohort", ["both", "alice"])
def test_two_cells_together_do_not_say_that_a_whole_ward_is_linked(cohort):
    entries = 'kind = "table"\nby = ["ward", "treated"]'
    assert shown(result(cohort, entries, (200, 24, 16), (60, 16, 16)), "count") == {
        "general",
        "icu",
    }


def test_the_people_under_a_condition_do_not_say_so_either():
    entries = 'kind = "rates"\ntime = "seen"\nevent = "treated"\nwhere = "ward = \'icu\'"'
    assert result("both", entries, (200, 13, 0), (60, 13, 0)).people.about is None
    assert result("both", entries, (200, 21, 0), (60, 13, 0)).people.about == 15


ICU = "\nwhere = \"ward = 'icu'\""


@pytest.mark.parametrize(
    "cohort, entries",
    [
        ("both", 'kind = "describe"\ncolumns = ["treated"]'),
        ("both", 'kind = "table"\nby = ["treated"]'),
        ("alice", 'kind = "table"\nby = ["treated"]'),
    ],
)
@pytest.mark.parametrize("size", [24, 120])
def test_a_ward_under_a_condition_is_shown_only_if_nearly_all_others_are_linked_too(
    cohort, entries, size
):
    def counts(linked_elsewhere):
        table = result(cohort, entries + ICU, (300, size, 0), (linked_elsewhere, size, 0))
        return table.to_frame()["count"].drop_nulls().to_list()

    assert counts(60) == []
    assert counts(290)[-2:] == [5 * round(size / 10)] * 2


def test_the_curve_of_a_large_ward_does_not_say_that_it_is_all_linked():
    entries = 'kind = "km"\ntime = "years"\nevent = "stroke"\nat = [1]' + ICU
    hidden, usual = (result("both", entries, (300, 120, 0), (n, 120, 0)) for n in (60, 290))
    assert (hidden.people.about, hidden.to_frame()["survival"].null_count()) == (None, 1)
    assert (usual.people.about, usual.to_frame()["survival"].null_count()) == (120, 0)


def test_a_table_1_says_that_it_counts_only_the_groups_that_it_shows():
    entries = 'kind = "describe"\ncolumns = ["treated"]\nby = ["ward"]'
    table = result("both", entries, (200, 13, 16), (60, 13, 16))
    assert "about 60 in the groups that are shown." in table.text()
