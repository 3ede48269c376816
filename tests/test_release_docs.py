"""Programs that follow the last release's docs keep working, given the changelog's upgrade steps.

`stored/release-docs` has the code blocks of those docs, and the names that they show.
"""

import pkgutil
import re

import pytest

from tests.pages import blocks, run_page
from tests.support import ROOT

RELEASE = ROOT / "tests" / "stored" / "release-docs"

UPGRADES = {
    "id3.md": {
        '"Play Tennis" -o': '"Play Tennis" --min-rows 1 -o',
        "--schema schema.toml": "--schema schema.toml --min-rows 1",
    },
    "id3-files.md": {"DraftOptions(bins=4)": "DraftOptions(bins=4, min_rows=1)"},
    "id3-linked.md": {'{"schema": schema}': '{"schema": schema, "min_rows": 1}'},
}
"""By page, each text that has to change. CHANGELOG.md has the step for every one."""

ROUNDED = {"link-then-learn.md"}
"""Pages whose commands still run, but print figures that the release rules have changed."""


@pytest.mark.parametrize("name", (RELEASE / "names.txt").read_text().split())
def test_a_documented_name_is_still_there(name):
    assert pkgutil.resolve_name(name) is not None


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(RELEASE.glob("*.md")), ids=lambda page: page.name)
def test_the_page_still_runs(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for old, new in UPGRADES.get(page.name, {}).items():
        assert old in text
        text = text.replace(old, new)
    parts = [
        (kind, re.sub(r"(?m)^(?!\w*\$ ).*\n", "", body))
        if kind == "console" and page.name in ROUNDED
        else (kind, body)
        for kind, body in blocks(text)
    ]
    run_page(parts, tmp_path, monkeypatch)
