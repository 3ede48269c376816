"""The code and the commands in the docs run as they stand, and their links lead somewhere."""

import ast
import re

import pytest

from tests.pages import blocks, run_page
from tests.support import ROOT
from tests.transport.support import reserved_ports

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = [
    pytest.param(page, marks=[pytest.mark.slow] * ("```console" in page.read_text("utf-8")))
    for page in PAGES
    if re.search("^```(python|console)", page.read_text("utf-8"), re.M)
]
"""Pages with commands are slow, since each command starts processes."""


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda p: p.name)
def test_the_page_runs(page, tmp_path, monkeypatch):
    run_page(blocks(page.read_text("utf-8")), tmp_path, monkeypatch)


@pytest.fixture
def five_ports():
    with reserved_ports(5) as first:
        yield range(first, first + 5)


@pytest.mark.slow
def test_millionaires_runs_in_a_jupyter_kernel(five_ports):
    from jupyter_client.manager import KernelManager

    cell = next(
        text for language, text in blocks(PAGES[0].read_text("utf-8")) if language == "python"
    )
    assert len(cell.splitlines()) <= 10
    names = [f"{each}_port" for each in ("shell", "iopub", "stdin", "hb", "control")]
    ports = dict(zip(names, five_ports, strict=True))
    manager, printed = KernelManager(ip="127.0.0.1", cache_ports=False, **ports), []
    manager.start_kernel()
    try:
        client = manager.client()
        client.start_channels()
        client.wait_for_ready(timeout=120)
        reply = client.execute_interactive(
            cell, timeout=120, output_hook=lambda m: printed.append(m["content"].get("text", ""))
        )
        client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert "False" in "".join(printed)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_troubleshooting_quotes_real_messages():
    sources = [p for name in ("transport", "mpc", "protocols") for p in (ROOT / name).rglob("*.py")]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    tables = (page.read_text("utf-8").partition("| The message says |")[2] for page in PAGES)
    quoted = re.findall(r"^\| `(.*?)` \|", "\n".join(tables), re.M)
    assert len(quoted) > 20
    assert [part for each in quoted for part in each.split(" … ") if part not in texts] == []
