import subprocess
import sys
from pathlib import Path

import pytest

from protocols.schema.attribute import Attribute
from protocols.schema.schema import Schema
from protocols.trees.nodes import Leaf, Split
from protocols.trees.tree import Tree

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "id3.py"
SCHEMA = Schema("Play", ("No", "Yes"), (Attribute("Sky", ("Fog", "Rain", "Sun")),))
TREE = Tree(SCHEMA, Split("Sky", {"Fog": Leaf("No"), "Rain": Leaf("No"), "Sun": Leaf("Yes")}))


@pytest.fixture
def id3(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,Sky,Play\n=1+1,Sun,Yes\n007,Rain,No\nc,sun ,No\nd,Sun,Yes\n"
    )
    (tmp_path / "b.csv").write_text("PLAY;Sky\nNo;Fog\n")
    TREE.save(tmp_path / "tree.json")

    def run(arguments, status=0):
        command = [sys.executable, SCRIPT, *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done

    return run


def test_two_drafts_merge_into_the_joint_draft(id3, tmp_path):
    told = id3("schema a.csv --target play --min-rows 1 -o a.toml").stderr
    assert all(part in told for part in ('Left out "id"', "Rain, Sun", "The schema is public"))
    id3("schema b.csv --target play --min-rows 1 -o b.toml")
    id3("schema a.toml b.toml -o both.toml")
    assert Schema.load(tmp_path / "both.toml") == SCHEMA
    for files in ("a.csv b.csv --target Play", "a.toml b.csv"):
        assert id3(f"schema {files} --min-rows 1").stdout == (tmp_path / "both.toml").read_text()


def test_show(id3, tmp_path):
    assert id3("show tree.json").stdout == TREE.text() + "\n"
    id3("show tree.json --rules -o rules.txt")
    assert (tmp_path / "rules.txt").read_text() == TREE.rules() + "\n"
    id3("show tree.json -o tree.dot")
    assert (tmp_path / "tree.dot").read_text().startswith("digraph")


def test_predict(id3, tmp_path):
    assert "Accuracy: 0.7500 (3 of 4 rows)" in id3("predict tree.json a.csv -o out.csv").stdout
    assert (tmp_path / "out.csv").read_text().split("\n")[:4] == [
        "id,Sky,Play,prediction",
        "'=1+1,Sun,Yes,Yes",
        "007,Rain,No,No",
        "c,sun ,No,Yes",
    ]
    assert "--column" in id3("predict tree.json out.csv", status=2).stderr
    piped = id3("predict tree.json b.csv --column guess")
    assert (piped.stdout, "Accuracy" in piped.stderr) == ("PLAY,Sky,guess\nNo,Fog,No\n", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("schema a.csv -o s.toml", "--target"),
        ("schema a.csv --target Pay --min-rows 1 -o s.toml", 'no column "Pay"'),
        ("schema a.csv --target Play -o a.csv", "also an input"),
        ("show a.csv -o t.dot", "not a tree file"),
        ("show tree.json -o t.gif", "must end in"),
        ("predict tree.json a.csv -o absent/out.csv", "Cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(id3, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = id3(arguments, status=2).stderr.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
