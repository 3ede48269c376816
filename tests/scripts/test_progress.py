"""The progress display appears on a terminal, and only there."""

import contextlib
import json
import os
import signal
import threading

import pytest

from tests.scripts.operators import PROGRAMS, site_fixture  # noqa: F401
from tests.transport.support import PATIENCE, wait_until

pytestmark = pytest.mark.slow

HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"
DESCRIPTION = rb"Waiting for \x1b[31m[/the] file"


class Terminal:
    def __init__(self):
        self._screen, self._device = os.openpty()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self.shown = bytearray()

    def attach(self, start, *words):
        """Start a command with its stderr here, and wait for its progress bar."""
        environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "TTY_INTERACTIVE": "1"}
        process = start(*words, stderr=self._device, env=environment)
        os.close(self._device)
        self._reader.start()
        wait_until(lambda: b"1/4" in self.shown or not process.is_running, "a progress bar")
        return process

    def _read(self):
        with contextlib.suppress(OSError):  # which is how Linux ends a terminal's output
            while chunk := os.read(self._screen, 1 << 16):
                self.shown += chunk
        os.close(self._screen)

    def after_the_bars(self):
        self._reader.join(PATIENCE)
        assert not self._reader.is_alive()
        assert DESCRIPTION in self.shown and b"Traceback" not in self.shown
        assert self.shown.rfind(SHOW_CURSOR) > self.shown.rfind(HIDE_CURSOR) >= 0
        return self.shown.rpartition(SHOW_CURSOR)[2]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_local_run_shows_bars_and_gives_the_cursor_back(site, is_interrupted):
    terminal = Terminal()
    run = terminal.attach(site.start, "run", f"{PROGRAMS}:until_told")
    if is_interrupted:
        run.signal(signal.SIGINT)
        assert run.ends(130).out == ""
    else:
        (site.folder / "go.in").touch()
        assert json.loads(run.ends(0).out) == {"alice": "done", "bob": "done"}
    assert (b"Interrupted" in terminal.after_the_bars()) is is_interrupted


def test_a_pipe_gets_no_bars(site):
    run = site.start("run", f"{PROGRAMS}:late_progress").ends(0)
    assert "Late" not in run.err + run.out and "\x1b" not in run.err + run.out


def test_an_error_follows_the_bars(site):
    terminal, bob = Terminal(), site.run("bob", "until_told")
    alice = terminal.attach(site.run, "alice", "until_told")
    bob.signal(signal.SIGINT)
    bob.ends(130)
    alice.ends(3)
    assert b"Error: alice: bob was interrupted" in terminal.after_the_bars()
    assert b"Connecting to bob, for up to 300 s." in terminal.shown
