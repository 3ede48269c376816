"""`mpc run --simulate`."""

import subprocess
import sys

import pytest

from tests.scripts.operators import PROGRAMS, site_fixture  # noqa: F401
from tests.support import command

pytestmark = pytest.mark.slow

WRAPS = ["--input", "alice=65535", "--input", "bob=3"]


def test_it_finds_the_overflow_that_a_real_run_wraps():
    assert command("run", f"{PROGRAMS}:total", *WRAPS).stdout == '{"alice": 2, "bob": 2}\n'
    done = command("run", f"{PROGRAMS}:total", *WRAPS, "--simulate", status=2)
    assert "overflows UInt(16)" in done.stderr and "programs.py, line" in done.stderr


def test_a_script_with_mpc_main_has_it(tmp_path):
    script = tmp_path / "total.py"
    script.write_text(f"{PROGRAMS.read_text()}\nmpc.main(total)\n")
    words = [sys.executable, script, "--simulate", "--input", "alice=40"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.stdout == '{"alice": 41, "bob": 41}\n'


def test_it_is_refused_for_one_party(site):
    site.run("alice", "total", "--simulate").ends(2, "--simulate protects nothing")
