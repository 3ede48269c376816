"""Whole studies against pandas, lifelines and statsmodels, and the folder that they give."""

import base64
import dataclasses
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter, KaplanMeierFitter

import mpc
from protocols.study import parse_study, read_holding, run_study, save_results
from protocols.study.folder import check_folder
from protocols.study.traffic import estimated_bytes
from tests.protocols.study.samples import FITS, HEAD, NASTY, TABLE, Page


def tables(people=600, seed=0):
    rng = np.random.default_rng(seed)
    start = np.datetime64("2015-01-01")
    cohort = pd.DataFrame(
        {
            "id": np.arange(people),
            "key": [f"k{n}" for n in range(people)],
            "age": rng.normal(60, 10, people).round(),
            "arm": rng.integers(2, size=people),
            "entered": start + rng.integers(300, size=people),
            "last_seen": start + rng.integers(900, 2000, size=people),
        }
    )
    who = np.concatenate([np.arange(people // 4, people), rng.integers(people // 4, people, 250)])
    who[rng.random(len(who)) < 0.15] += people
    registry = pd.DataFrame(
        {
            "id": who,
            "key": [f"k{n}" for n in who],
            "icd": rng.choice(["I63", "I64", "G45"], len(who)),
            "admitted": start + rng.integers(2200, size=len(who)),
        }
    )
    return cohort, registry


def in_the_clear(cohort, registry):
    """The cohort, and who is left after each exclusion."""
    rows = cohort.merge(registry.drop(columns="id"), on="key")
    rows = rows[rows.icd.str.startswith("I") & (rows.admitted <= rows.last_seen)]
    people = cohort.assign(first=rows.groupby("id").admitted.min())
    people["ill"] = people["first"].notna()
    people["days"] = (people["first"].fillna(people.last_seen) - people.entered).dt.days
    left = people[~(people["first"] <= people.entered)]
    return people, left, left[left.age <= 75]


def run(text, alice, bob, runner=mpc.simulate, **public):
    return runner(run_study, alice=alice, bob=bob, public={"study": parse_study(text), **public})


@pytest.fixture(scope="module")
def results():
    both = run(HEAD + TABLE + FITS, *tables())
    assert both["alice"].text() == both["bob"].text()
    return both["alice"]


def test_the_flow_and_the_linkage(results):
    cohort, registry = tables()
    sizes = [5 * round(len(each) / 5) for each in in_the_clear(cohort, registry)]
    assert results.flow_frame()["people"].to_list() == sizes and len(set(sizes)) == 3
    assert results.linkage.linked == 5 * round(cohort.key.isin(registry.key).sum() / 5)
    assert results.linkage.sizes == {"alice": 600, "bob": registry.id.nunique()}
    assert results.linkage.false is None and results.half is None


def test_every_number_agrees_with_lifelines(results):
    people = in_the_clear(*tables())[-1]
    counts = people.groupby(["arm", "ill"]).size()
    shown = results["table"].to_frame()["count"].drop_nulls()
    assert shown.to_list() == [5 * round(n / 5) for n in counts]
    cox = CoxPHFitter().fit(people[people.age > 45], "days", "ill", formula="arm + age")
    fit, errors = results["main"].to_frame(), cox.standard_errors_.to_numpy()
    assert (abs(fit["estimate"].to_numpy() - cox.params_.to_numpy()) < errors / 20).all()
    assert np.allclose(fit["std_error"], errors, rtol=0.02)
    curves = [KaplanMeierFitter().fit(g.days, g.ill) for _, g in people.groupby("arm")]
    survival = np.concatenate([each.predict([300, 900]) for each in curves])
    assert np.allclose(results["curves"].to_frame()["survival"].drop_nulls(), survival, atol=0.006)


def test_an_analysis_without_a_fit_is_reported_and_has_no_file(results, tmp_path):
    assert list(results.failures) == ["no fit"] and "could not be fitted" in results.text()
    folder = save_results(results, tmp_path / "out")
    names = ["curves.csv", "flow.csv", "main.csv", "report.html", "table.csv"]
    assert sorted(each.name for each in folder.iterdir()) == names
    assert "could not be fitted" in (folder / "report.html").read_text("utf-8")


def test_the_report_needs_no_other_file_and_keeps_text_as_text(results, tmp_path):
    folder = save_results(results, tmp_path / "out")
    page = Page((folder / "report.html").read_text("utf-8"))
    assert NASTY in page.texts and f"arm={NASTY}" in page.texts
    assert not any(tag in ("script", "link") or "href" in given for tag, given in page.tags)
    sources = [given["src"] for _, given in page.tags if "src" in given]
    assert len(sources) == 2
    for source in sources:
        svg = ET.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        assert f"arm={NASTY}" in svg.itertext()
    assert f"\n'={NASTY}," in (folder / "flow.csv").read_text("utf-8")


def test_the_folder_is_whole_or_absent_and_replaces_nothing(results, tmp_path):
    def fail(_):
        raise OSError(28, "No space left on device")

    with pytest.raises(mpc.InputError, match="No space left"):
        save_results(results, tmp_path / "out", fail)
    assert not list(tmp_path.iterdir())
    (tmp_path / "out").mkdir()
    check_folder(tmp_path / "out")
    flow_only = dataclasses.replace(
        results, study=dataclasses.replace(results.study, analyses=()), analyses={}
    )
    assert save_results(flow_only, tmp_path / "out") == tmp_path / "out"
    with pytest.raises(mpc.InputError, match="such as out-2"):
        check_folder(tmp_path / "out")
    assert save_results(results, tmp_path / "out").name == "out-2"
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_saved_links_give_the_same_results_without_the_fields(results):
    cohort, registry = tables()
    first, study = run(HEAD, cohort, registry, save_links=True), parse_study(HEAD + TABLE)
    inputs = {
        me: read_holding(study, me, table.drop(columns="key"), first[me].half)
        for me, table in [("alice", cohort), ("bob", registry)]
    }
    again = run(HEAD + TABLE, **inputs, stored_links=True)["bob"]
    assert again.flow == results.flow and again["table"] == results["table"]
    assert "earlier run" in again.text() and "of the cohort" in again.text()


def test_different_studies_do_not_run():
    study = parse_study(HEAD)
    with pytest.raises(mpc.InputError, match="this study"):
        run(HEAD + TABLE, read_holding(study, "alice", tables()[0]), tables()[1])


@pytest.mark.slow
def test_traffic_is_the_same_whoever_is_linked():
    cohort, registry = tables(300)
    strangers = registry.assign(key="x" + registry.key)
    runs = [run(HEAD + TABLE, cohort, each, mpc.run_local) for each in (registry, strangers)]
    assert runs[0].cost.bytes == runs[1].cost.bytes
    assert runs[0]["bob"].linkage.linked > 100 and runs[1]["bob"].linkage.linked is None


@pytest.mark.slow
def test_the_traffic_to_expect_is_near_the_real_one():
    cohort, registry = tables(4000)
    text = HEAD + TABLE + FITS[FITS.index('[[analysis]]\nname = "main"') :]
    real = run(text, cohort, registry, mpc.run_local).cost.bytes
    expected = sum(estimated_bytes(parse_study(text), (4000, len(registry)), "lan", False))
    assert 0.5 < expected / real < 2


def test_a_pooled_study():
    people = in_the_clear(*tables())[0].astype({"ill": int})
    text = """
    [columns]
    age = { type = "number" }
    arm = { values = [0, 1] }
    ill = { type = "number" }
    [derive]
    is_case = "ill = 1"
    [[exclude]]
    reason = "Old"
    where = "age > 75"
    [[analysis]]
    name = "odds"
    kind = "logistic"
    formula = "is_case ~ arm + age"
    """
    results = run(text, people[:250], people[250:])["bob"]
    expected = smf.logit("ill ~ arm + age", people[people.age <= 75]).fit(disp=0)
    estimates = results["odds"].to_frame()["estimate"].to_numpy()
    assert (abs(estimates - expected.params) < expected.bse / 20).all()
    assert results.linkage is None and results.flow[0].about == 600
