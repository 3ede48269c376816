"""`mpc boost` and `mpc id3 train --probabilities`, from tables to predictions."""

import polars as pl
import pytest

from protocols.schema import Schema
from protocols.trees import load_model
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
