"""The commands `run`, `circuit`, `id3 train` and `bench`, as a user types them."""

import json
import os
import subprocess
import sys

import pytest

from mpc import kernel
from tests.support import ROOT, command, data_file

TENNIS = sorted(ROOT.glob("examples/tennis-*.csv"))
TREE = """\
Outlook = Overcast: Yes
Outlook = Rain
|  Wind = Strong: No
|  Wind = Weak: Yes
Outlook = Sunny
|  Humidity = High: No
|  Humidity = Normal: Yes
"""
PROTOCOLS = """\
import mpc
from beside import WIDTH

@mpc.protocol("alice", "bob")
def total(s, values, *, shift=0):
    a, b = s.inputs(values, mpc.UInt(WIDTH))
    return s.reveal((a + b) << shift, to="bob")

@mpc.protocol("alice", "bob")
def broken(s, values):
    return s.exchange(values["missing"])
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(PROTOCOLS)
    (tmp_path / "beside.py").write_text("WIDTH = 8\n")
    return tmp_path


def test_the_tennis_tree_from_the_script():
    script = [sys.executable, ROOT / "scripts/id3.py", "train", *TENNIS, "--target", "play tennis"]
    assert subprocess.run(script, capture_output=True, text=True, timeout=120).stdout == TREE


@pytest.mark.slow
def test_train_writes_the_tree_and_a_report(tmp_path):
    drafting = ["--target", "Play Tennis", "--min-rows", 1, "-o", "s.toml"]
    command("id3", "schema", *TENNIS, *drafting, cwd=tmp_path)
    options = ["--schema", "s.toml", "--max-depth", 1, "-o", "t.json", "--report", "r.json"]
    slow = {**os.environ, "MPC_KERNEL": "numpy"}
    done = command("id3", "train", *TENNIS, *options, cwd=tmp_path, env=slow)
    assert "NumPy kernel" in done.stderr
    labels = {"Overcast": "Yes", "Rain": "Yes", "Sunny": "No"}
    children = {value: {"label": label} for value, label in labels.items()}
    tree, report = (json.loads((tmp_path / name).read_text()) for name in ("t.json", "r.json"))
    assert (tree["format"], tree["root"]) == (4, {"attribute": "Outlook", "children": children})
    assert all(report[key] > 0 for key in ("seconds", "bytes", "rounds", "and_gates", "ots"))
    assert sum(each["values"] for each in report["revealed"]) == 7


def test_run_takes_inputs_from_files_and_public_values(folder):
    (folder / "a.json").write_text("[1, 2]\r\n", "utf-16")
    inputs = ["--input", "alice=@a.json", "--input", "bob=[10, 20]", "--set", "shift=1"]
    done = command("run", "mine.py:total", *inputs, cwd=folder)
    assert json.loads(done.stdout) == {"alice": None, "bob": [22, 44]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mine.py", "It has: total, broken"),
        ("other.py:total", "no file other.py"),
        ("mine.py:total --input alice=1,5", "--input alice is not JSON"),
        ("mine.py:total --input carol=1", "no party 'carol'"),
        ("mine.py:total --input alice=1 --input bob=256", "bob: The input does not fit"),
        ("mine.py:broken --input alice={} --input bob={}", "KeyError: 'missing'"),
        ("mine.py:broken --input alice={} --input bob={}", "mine.py, line 11"),
        ("mine.py:broken --input alice={} --input bob={} --debug", 'values["missing"]'),
    ],
)
@pytest.mark.slow
def test_run_says_what_is_wrong(folder, arguments, message):
    assert message in command("run", *arguments.split(), cwd=folder, status=2).stderr


def test_circuit_gives_the_aes_vector():
    key, block = bytes(range(16)).hex(), "0x" + bytes(range(0, 256, 17)).hex().upper()
    inputs = ["--input", f"alice={key}", "--input", f"bob={block}"]
    done = command("circuit", data_file("circuits/aes_128.txt"), *inputs)
    assert done.stdout == "69c4e0d86a7b0430d8cdb78070b4c55a\n"


@pytest.mark.slow
def test_circuit_with_other_owners_the_classic_way(tmp_path):
    (tmp_path / "c.txt").write_text("2 5\n3 1 1 1\n2 1 1\n\n2 1 0 1 3 AND\n2 1 3 2 4 XOR\n")
    base = ["circuit", "c.txt", "--owners", "bob,alice,bob", "--input", "bob=1", "--input"]
    done = command(*base, "alice=1", "--input", "bob=1", "--scheme", "classic", cwd=tmp_path)
    assert done.stdout == "1\n0\n"
    for rest, message in [
        (["alice=1"], "bob owns 2 of the circuit's inputs, and gave 1"),
        (["alice=2", "--input", "bob=0"], "more than the 1 bits"),
        (["alice=x", "--input", "bob=0"], "hex digits"),
    ]:
        assert message in command(*base, *rest, cwd=tmp_path, status=2).stderr


def test_version_names_the_kernel():
    assert f"kernel {kernel.current().name}" in command("--version").stdout
    wrong = {**os.environ, "MPC_KERNEL": "gpu"}
    assert "this machine has: numpy" in command("--version", env=wrong, status=2).stderr


def bench(*arguments):
    done = command("bench", "--json", "--repeat", 1, "--scale", 0.01, *arguments)
    return {row["name"]: row for row in json.loads(done.stdout)["results"]}


@pytest.mark.slow
def test_bench_runs_and_checks_every_default_workload():
    rows = bench()
    assert {"loopback", "setup", "classic", "xlnx", "taylor", "command"} < rows.keys()
    assert 4 < rows["multiply"]["bytes"] / rows["multiply"]["units"] < 4.5
    assert rows["ot"]["bytes"] == 4 * rows["ot"]["units"]
    assert all(row["rate"] > 0 for row in rows.values())


@pytest.mark.slow
def test_bench_shapes_the_link():
    """A relay can only slow a run down, so these bounds hold on any machine."""
    rows = bench("transfer", "aes-one", "--bandwidth", 100, "--delay", 40, "--unencrypted")
    assert rows["transfer"]["rate"] < 100e6 / 8
    assert rows["aes-one"]["seconds"] > 0.02 * rows["aes-one"]["rounds"]
