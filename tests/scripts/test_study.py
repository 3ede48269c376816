"""`mpc study` in real processes: on one machine, between two sites, and through the relay."""

import json
import os

import polars as pl
import pytest

from protocols.alignment import AlignedIds
from tests.scripts.operators import EXAMPLES, site_fixture  # noqa: F401
from tests.support import command
from tests.transport.relayed.support import no_proxy_fixture, parties_file  # noqa: F401

STUDY, COHORT, REGISTRY = (
    EXAMPLES / "study" / name for name in ("study.toml", "cohort.csv", "registry.csv")
)
PEOPLE = {"alice": EXAMPLES / "hospital.csv", "bob": EXAMPLES / "registry.csv"}
SMALL = """
[link]
fields = ["given:name", "surname:name", "born:date"]
cohort = "both"
[alice]
id = "id"
columns.smoker = { values = ["no", "yes"] }
[bob]
id = "id"
columns.stroke = { values = ["no", "yes"] }
[[analysis]]
name = "cells"
kind = "table"
by = ["smoker", "stroke"]
"""


@pytest.mark.slow
def test_the_example_finds_the_hazards_that_made_it(tmp_path):
    done = command("study", "run", STUDY, COHORT, REGISTRY, "-o", "out", cwd=tmp_path)
    assert done.stderr.endswith(f"The report is {os.path.join('out', 'report.html')}\n")
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
    fit = {row[0]: row for row in pl.read_csv(tmp_path / "out/main.csv").iter_rows()}
    for term, truth in {"smoking=current": 0.7, "age": 0.05, "bmi": 0}.items():
        assert fit[term][3] < truth < fit[term][4]
    record = json.loads((tmp_path / "out/report.json").read_text())
    assert record["run"] in (tmp_path / "out/report.html").read_text("utf-8")
    assert record["explanation"] == command("study", "run", STUDY, "--explain").stdout
    again = command("study", "run", STUDY, COHORT, REGISTRY, "-o", "out", cwd=tmp_path, status=2)
    assert "out exists" in again.stderr


@pytest.mark.slow
def test_draft_and_check(tmp_path):
    command("study", "draft", COHORT, REGISTRY, "-o", "s.toml", cwd=tmp_path)
    done = command("study", "check", "s.toml", REGISTRY, "--as", "bob", cwd=tmp_path)
    assert "fits the study: 1,800 rows" in done.stdout
    done = command("study", "check", "s.toml", REGISTRY, "--as", "alice", cwd=tmp_path, status=2)
    assert 'no column "mrn"' in done.stderr and 'no column "age"' in done.stderr
    done = command("study", "draft", COHORT, "-o", "s.toml", cwd=tmp_path, status=2)
    assert "may hold your edits" in done.stderr


def run_both(site, folder, option=None):
    return [
        site.party(
            me,
            *["study", "run", f"{me}.toml", table, "-o", f"{me}-{folder}"],
            *([option, f"{me}.json"] if option else []),
        )
        for me, table in PEOPLE.items()
    ]


@pytest.mark.slow
def test_between_sites_and_again_through_the_relay_on_the_saved_links(site):
    (site.folder / "alice.toml").write_text(SMALL)
    (site.folder / "bob.toml").write_text("# Our copy\n" + SMALL.replace(" = ", "="))
    alice, bob = run_both(site, "first", "--save-links")
    assert alice.ends(0).out == bob.ends(0).out and "estimated to be false" in bob.out
    assert list(AlignedIds.load(site.folder / "bob.json").slots) == ["bob"]
    files = [f"bob-first/{name}" for name in ("report.json", "cells.csv", "report.html")]
    site.start("report", "check", *files, "bob.toml", "--key", "bob.key").ends(0)

    keys = {name: site.keys[name] for name in PEOPLE}
    (site.folder / "parties.toml").write_text(parties_file(f"ws://127.0.0.1:{site.port}", keys))
    address = f"127.0.0.1:{site.port}"
    site.start("relay", "--parties", "parties.toml", "--bind", address).says("Listening")
    for party in run_both(site, "second", "--linked"):
        party.ends(0)
    site.start("study", "run", "bob.toml", *PEOPLE.values(), "-o", "local").ends(0)
    tables = [each.read_text() for each in site.folder.glob("*/cells.csv")]
    assert len(tables) == 5 and len(set(tables)) == 1


@pytest.mark.slow
def test_different_studies_stop_both_parties_before_any_result(site):
    (site.folder / "alice.toml").write_text(SMALL)
    (site.folder / "bob.toml").write_text(SMALL + "where = \"smoker = 'yes'\"")
    for party in run_both(site, "out"):
        party.ends(2, "another value of study")
    assert not site.outputs()
