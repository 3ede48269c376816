"""The check for import circles finds each kind, and tests do not import from each other."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

CONFIGURATION = """\
[tool.importlinter]
root_packages = ["p"]
contract_types = ["no_circles: tests.import_circles.NoCircles"]
contracts = [{ name = "No circles", type = "no_circles" }]
"""


@pytest.mark.parametrize(
    ("last", "is_circle"),
    [
        ("import os", False),
        ("def f():\n    import p.a", True),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import p.a", True),
        ("from p import x", True),
    ],
)
def test_a_circle_fails_the_lint(tmp_path, last, is_circle):
    (tmp_path / "p").mkdir()
    for name, text in {
        "__init__": "from p.a import x",
        "a": "from p.b import x",
        "b": last,
    }.items():
        (tmp_path / "p" / f"{name}.py").write_text(text)
    (tmp_path / "pyproject.toml").write_text(CONFIGURATION)
    lint, env = Path(sys.executable).with_name("lint-imports"), {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [lint], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, "p.a -> p.b" in done.stdout) == (is_circle, is_circle), done.stdout


def test_no_test_imports_from_another():
    """What several need belongs in a module whose name does not start with `test_`."""
    found = [
        f"{path.relative_to(ROOT)}, line {node.lineno}"
        for path in (ROOT / "tests").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        and re.search(r"\btest_", ast.unparse(node))
    ]
    assert found == []
