"""Running the code and the commands of a page of the docs.

A block that starts with `# NAME.ext` is saved as that file. Other Python blocks run in one
namespace for each page. In a `console` block, `$` commands run in turn, and `alice$`, `bob$` and
`matcher$` commands at the same time; lines after a command are its output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from mpc.files.parties import load_key
from tests.support import ROOT
from tests.transport.support import reserved_ports


def blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)


def on_this_machine(text, folder, port):
    text = text.replace("alice.example.org:7700", f"127.0.0.1:{port}")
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


def run_page(page, folder, monkeypatch):
    """`page` is its `blocks`."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    namespace = {"__name__": "page"}
    with reserved_ports() as port:
        for language, text in page:
            if named := re.match(r"# ([\w-]+\.\w+)\n", text):
                (folder / named[1]).write_text(on_this_machine(text, folder, port))
            elif language == "python":
                exec(compile(text, "page", "exec"), namespace)
            elif language == "console":
                run_console(text, folder)
