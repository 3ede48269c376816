"""Starting `mpc link`, and reading what it writes."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mpc.files.parties import save_key
from scripts.link import main
from tests.transport.support import reserved_ports
from transport.keys import Key

ROOT = Path(__file__).parents[2]
A, B, TRUTH = (str(ROOT / "examples" / f"people-{part}.csv") for part in ("a", "b", "truth"))
FIELDS = ["--id=id", "--field=given:name", "--field=surname:name", "--field=born:date"]


def start(*arguments):
    command = [sys.executable, ROOT / "scripts" / "link.py", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    try:
        output = process.communicate(timeout=100)
    finally:
        process.kill()
    assert process.returncode == status, output[1]
    return output


def invoke(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result.output


def rows(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.reader(file))


@pytest.fixture(name="party_options")
def party_options_fixture(tmp_path):
    """The options of alice, bob and the matcher."""
    names, lines = ["alice", "bob", "matcher"], []
    with reserved_ports(3) as first:
        for name, port in zip(names, (first, first + 2, None), strict=True):
            save_key(key := Key.generate(), tmp_path / f"{name}.key")
            lines += [f"[{name}]", f'public_key = "{key.public.hex()}"']
            lines += [f'address = "127.0.0.1:{port}"'] * bool(port)
        (tmp_path / "parties.toml").write_text("\n".join(lines))
        common = ["--parties", tmp_path / "parties.toml", "--timeout=30"]
        yield [[*common, "--as", name, "--key", tmp_path / f"{name}.key"] for name in names]
