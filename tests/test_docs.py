"""The code and the commands in the docs run as they stand, and their links lead somewhere.

A block that starts with `# NAME.ext` is saved as that file. Other Python blocks run in one
namespace for each page. In a `console` block, `$` commands run in turn, and `alice$`, `bob$` and
`matcher$` commands at the same time; lines after a command are its output.
"""

import ast
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mpc.files.parties import load_key
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = [
    pytest.param(page, marks=[pytest.mark.slow] * ("```console" in page.read_text("utf-8")))
    for page in PAGES
    if re.search("^```(python|console)", page.read_text("utf-8"), re.M)
]
"""Pages with commands are slow, since each command starts processes."""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def on_this_machine(text, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        text = text.replace("alice.example.org:7700", f"127.0.0.1:{probe.getsockname()[1]}")
    return re.sub(
        r"<(\w+)'s public key>", lambda m: load_key(folder / f"{m[1]}.key").public.hex(), text
    )


def run_console(text, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    running = []
    try:
        for who, line, expected in re.findall(r"^(\w*)\$ (.*)\n((?:(?!\w*\$ ).*\n)*)", text, re.M):
            process = subprocess.Popen(
                line, shell=True, cwd=folder, env={**os.environ, "PATH": path}, **pipes
            )
            running.append((process, line, expected))
            if not who:
                process.wait(120)
        for process, line, expected in running:
            output, errors = process.communicate(timeout=120)
            assert process.returncode == 0, (line, output, errors)
            assert not expected or output == expected, line
    finally:
        for process, _, _ in running:
            process.kill()
    assert running


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda p: p.name)
def test_the_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "page"}
    for language, text in blocks(page):
        if named := re.match(r"# ([\w-]+\.\w+)\n", text):
            (tmp_path / named[1]).write_text(on_this_machine(text, tmp_path))
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "console":
            run_console(text, tmp_path)


@pytest.mark.slow
def test_millionaires_runs_in_a_jupyter_kernel():
    from jupyter_client.manager import KernelManager

    cell = next(text for language, text in blocks(PAGES[0]) if language == "python")
    assert len(cell.splitlines()) <= 10
    manager, printed = KernelManager(ip="127.0.0.1"), []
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_troubleshooting_quotes_real_messages_in_order():
    sources = [p for name in ("transport", "mpc", "protocols") for p in (ROOT / name).rglob("*.py")]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8").partition("\n## ")[0]
    quoted = re.findall(r"^\| `(.*?)` \|", page, re.M)
    assert len(quoted) > 20
    assert quoted == sorted(quoted, key=str.lower)
    assert [part for each in quoted for part in each.split(" … ") if part not in texts] == []
