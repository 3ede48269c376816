"""`mpc boost` and `mpc id3 train --probabilities`, from tables to predictions."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from protocols.schema import Schema
from protocols.trees import load_model
from tests.scripts.operators import site_fixture  # noqa: F401
from tests.support import command

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    rows = pl.DataFrame({"area": [40.5 + i for i in range(200)]})
    rows = rows.with_columns(price=3 * pl.col("area"), sold=pl.col("area") > 180)
    rows[::2].write_csv(tmp_path / "a.csv")
    rows[1::2].write_csv(tmp_path / "b.csv", separator=";")
    return lambda line, status=0: command(*line.split(), cwd=tmp_path, status=status)


def test_a_number_from_merged_drafts(run, tmp_path):
    for name in "ab":
        run(f"boost schema {name}.csv --target price --min-rows 1 -o {name}.toml")
    run("boost schema a.toml b.toml -o schema.toml")
    assert Schema.load(tmp_path / "schema.toml").attributes[0].bins == 32
    run("boost train a.csv b.csv --schema schema.toml --trees 10 --max-depth 2 -o model.json")
    assert run("boost predict model.json a.csv -o out.csv").stdout.startswith("R²: 0.9")
    assert pl.read_csv(tmp_path / "out.csv")["prediction"].is_sorted()
    shown = run("boost show model.json --tree 10").stdout
    assert shown.startswith("Tree 10\narea = up to ")
    assert "column  splits\narea " in shown
    assert "no probabilities" in run("boost predict model.json a.csv --probabilities", 2).stderr


@pytest.mark.parametrize(("group", "option"), [("boost", "--trees 1"), ("id3", "--probabilities")])
def test_probabilities(run, tmp_path, group, option):
    run(f"{group} train a.csv b.csv --target sold --max-depth 1 {option} -o model.json")
    assert load_model(tmp_path / "model.json").options["min_rows"] == 20
    score = run(f"{group} predict model.json b.csv --probabilities -o out.csv").stdout
    assert float(score.split("AUC: ")[1][:6]) > 0.95
    found = pl.read_csv(tmp_path / "out.csv")
    assert found.columns[3:] == ["prediction", "probability_false", "probability_true"]
    assert (found["prediction"] == (found["probability_true"] > 0.5)).all()


@pytest.fixture
def borrowers(tmp_path):
    """Alice has the ages of all. Bob has the rest, and lacks the first 100."""
    rng = np.random.default_rng(0)
    age, debt = rng.integers(20, 80, 600), rng.integers(0, 100, 600)
    late = np.where(rng.logistic(size=600) < (debt - age) / 15, "yes", "no")
    rows = pl.DataFrame({"id": np.arange(600) + 1000, "age": age, "debt": debt, "late": late})
    rows.select("id", "age").write_csv(tmp_path / "a.csv")
    rows[100:].drop("age").reverse().write_csv(tmp_path / "b.csv", separator=";")
    return rows


def bands_of(model, borrowers):
    known = borrowers.with_columns(pl.when(pl.col("id") >= 1100).then("debt"))
    return (np.digitize(model.predict_proba(known)[:, 1], [0.41, 0.59]) + 1).tolist()


def assert_has_auc(file, borrowers, scores):
    auc = dict(pl.read_csv(file).iter_rows())["auc"]
    assert abs(auc - roc_auc_score(borrowers["late"][100:] == "yes", scores[100:])) <= 0.0051


def test_linked_columns_from_training_to_bands(tmp_path, borrowers):
    def run(line, status=0):
        return command(*line.split(), cwd=tmp_path, status=status)

    run("link run a.csv b.csv --id id --field id:exact --hide-links -o links.json")
    linked = "a.csv b.csv --linked links.json --id id"
    run(f"boost train {linked} --target late --trees 4 --max-depth 2 -o model.json")
    model = load_model(tmp_path / "model.json")
    run(f"stats regress {linked} --target late --use age --use debt --family binomial -o fit.csv")
    fit = pl.read_csv(tmp_path / "fit.csv")["estimate"]
    for name, scores in [
        ("model.json", model.predict_proba(borrowers)[:, 1]),
        ("fit.csv", fit[1] * borrowers["age"] + fit[2] * borrowers["debt"]),
    ]:
        assert "AUC 0." in run(f"boost evaluate {name} {linked} -o measures.csv").stdout
        assert_has_auc(tmp_path / "measures.csv", borrowers, scores)
    run(f"boost predict model.json {linked} --to alice --cuts 0.41,0.59 -o bands.csv")
    assert pl.read_csv(tmp_path / "bands.csv")["band"].to_list() == bands_of(model, borrowers)
    assert "--to" in run(f"boost predict model.json {linked} --cuts 0.5", 2).stderr


def test_linked_columns_between_two_sites(site, borrowers):
    def both(line, **more):
        words = {
            me: f"{line} {me[0]}.csv --id id {more.get(me, '')}".replace("ME", me).split()
            for me in ("alice", "bob")
        }
        return [each.ends(0) for each in [site.party(me, *words[me]) for me in words]]

    both("link run --field id:exact --hide-links -o ME.json")
    for files in (
        "a.csv --linked --drop id -o a.toml",
        "b.csv --linked --drop id --target late -o b.toml",
        "a.toml b.toml -o schema.toml",
    ):
        site.start("boost", "schema", *files.split()).ends(0)
    both("boost train --linked ME.json --schema schema.toml --trees 4 --max-depth 2 -o ME.model")
    model = load_model(site.folder / "bob.model")
    both("boost evaluate ME.model --linked ME.json -o ME-measures.csv")
    for me in ("alice", "bob"):
        scores = model.predict_proba(borrowers)[:, 1]
        assert_has_auc(site.folder / f"{me}-measures.csv", borrowers, scores)
    before = set(site.folder.iterdir())
    line = "boost predict ME.model --linked ME.json --to alice --cuts 0.41,0.59"
    _, bob = both(line, alice="-o bands.csv")
    assert set(site.folder.iterdir()) - before == {site.folder / "bands.csv"} and not bob.out
    assert pl.read_csv(site.folder / "bands.csv")["band"].to_list() == bands_of(model, borrowers)
