"""Trees as analyses of a study, against the saved model applied to the held-out people."""

import base64
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import mpc
from protocols.study import parse_study, run_study, save_results
from protocols.trees import load_model
from tests.protocols.study.samples import BOOST, Page

slow = pytest.mark.slow

AGE, SMOKER = (
    'age = { type = "number" }\nfold = { type = "number" }',
    'smoker = { values = ["no", "yes"] }',
)
OUTCOMES = 'ill = { values = ["no", "yes"] }\ncost = { type = "number" }'
LINKED = f"""
[link]
fields = ["key:exact"]
cohort = "both"
[alice]
id = "key"
[alice.columns]
{AGE}
[bob]
id = "key"
[bob.columns]
{SMOKER}
{OUTCOMES}
[derive]
exposure = "CASE WHEN smoker = 'yes' THEN age ELSE age / 2 END"
"""
POOLED = f"[columns]\n{AGE}\n{SMOKER}\n{OUTCOMES}\n"
OPTIONS = {"boost": BOOST, "id3": "min_rows = 20\nprobabilities = true"}


def analysis(kind, name="model", target="ill", use='"age", "smoker"', test="fold = 0"):
    return (
        f'[[analysis]]\nname = "{name}"\nkind = "{kind}"\ntarget = "{target}"\nuse = [{use}]\n'
        f'test = "{test}"\n{OPTIONS[kind]}\n'
    )


def people(count=1200):
    rng = np.random.default_rng(0)
    age, smokes = rng.normal(60, 10, count).round(), rng.random(count) < 0.4
    risk = (age - 62) / 6 + 1.5 * smokes
    return pd.DataFrame(
        {
            "key": [f"k{n}" for n in range(count)],
            "age": age,
            "fold": np.arange(count) % 3,
            "smoker": np.where(smokes, "yes", "no"),
            "ill": np.where(rng.logistic(size=count) < risk, "yes", "no"),
            "cost": (100 + 20 * risk + rng.normal(0, 10, count)).round(),
            "exposure": np.where(smokes, age, age / 2),
        }
    )


def run(head, analyses):
    """The results, and the people who count."""
    rows = people()
    if head is POOLED:
        inputs, counted = {"alice": rows[:500], "bob": rows[500:]}, rows
    else:
        bobs = rows.drop(columns=["age", "fold"])
        inputs, counted = (
            {"alice": rows[["key", "age", "fold"]][50:], "bob": bobs[:-50]},
            rows[50:-50],
        )
    done = mpc.simulate(run_study, **inputs, public={"study": parse_study(head + analyses)})
    assert done["alice"].text() == done["bob"].text()
    return done["alice"], counted


@slow
@pytest.mark.parametrize("head", [LINKED, POOLED], ids=["linked", "pooled"])
@pytest.mark.parametrize("kind", ["boost", "id3"])
def test_a_model_is_saved_measured_on_held_out_people_and_drawn(head, kind, tmp_path):
    results, counted = run(head, analysis(kind))
    folder, held_out = save_results(results, tmp_path / "out"), counted[counted.fold == 0]
    model, measures = load_model(folder / "model.json"), pd.read_csv(folder / "model.csv")
    figures = dict(zip(measures.measure, measures.value, strict=True))
    auc = roc_auc_score(held_out.ill == "yes", model.predict_proba(held_out)[:, 1])
    assert auc > 0.75 and abs(figures["auc"] - auc) <= 0.0051
    assert abs(figures["people"] - len(held_out)) <= 5
    assert abs(model.people.about - (len(counted) - len(held_out))) <= 5
    page = Page((folder / "report.html").read_text("utf-8"))
    sources = (given["src"].partition(",")[2] for _, given in page.tags if "src" in given)
    roc, tree = ("".join(ET.fromstring(base64.b64decode(each)).itertext()) for each in sources)
    assert "ROC curve" in roc and "age = " in tree


@slow
def test_a_number_from_a_column_that_neither_holder_has():
    results, counted = run(LINKED, analysis("boost", target="cost", use='"exposure", "age"'))
    trained, held_out = results["model"], counted[counted.fold == 0]
    r2 = r2_score(held_out.cost, trained.model.predict(held_out))
    assert r2 > 0.6 and abs(trained.measures["r2"] - r2) <= 0.0051
    assert "exposure" in trained.model.splits_by_column()


@slow
def test_two_models_whose_people_differ_by_a_few_are_not_both_opened():
    nearly = analysis("id3", "nearly", test="fold = 0 OR age > 86")
    results, counted = run(LINKED, analysis("id3") + nearly + analysis("boost", "same"))
    assert 0 < ((counted.age > 86) & (counted.fold != 0)).sum() < 8
    assert list(results.failures) == ["nearly"] and "differ" in results.failures["nearly"]
    assert list(results.analyses) == ["model", "same"]


@slow
def test_people_who_cannot_train_a_model_do_not_set_it_apart():
    """In alice's cohort, the 100 people who differ have no link, and so no target."""
    rows, further = people(600), analysis("boost", "further", test="fold = 0 OR fold = 3")
    alice = rows[["key", "age", "fold"]].assign(fold=rows.fold.where(rows.index >= 100, 3))
    study = parse_study(LINKED.replace('"both"', '"alice"') + analysis("boost") + further)
    results = mpc.simulate(run_study, alice=alice, bob=rows[99:], public={"study": study})["bob"]
    assert list(results.analyses) == ["model"] and "differ" in results.failures["further"]


@slow
def test_too_few_held_out_people_leave_no_model():
    results, _ = run(LINKED, analysis("boost", test="age > 86"))
    assert "The measures need" in results.failures["model"] and not results.analyses


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (analysis("id3", target="cost"), 'use the kind "boost"'),
        (analysis("boost", use='"agee"'), "agee"),
        (analysis("boost", use=""), "needs a column"),
        (analysis("boost", use='"age", "ill"'), "ill"),
        (analysis("boost").replace("trees = 3", "trees = 0"), "trees"),
        (analysis("boost", test="age"), "condition"),
    ],
    ids=lambda each: each[-20:],
)
def test_a_mistake_is_found_before_the_run(text, message):
    with pytest.raises(mpc.InputError, match=rf"line \d+: .*{message}"):
        parse_study(LINKED + text)
