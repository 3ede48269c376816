"""Progress bars on a terminal."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from rich import progress
from rich.console import Console

from mpc.files import printable
from mpc.runtime.session import Progress

_PATIENCE = 0.3
"""Seconds before the display appears, so that a short run does not pay for loading it."""


@contextlib.contextmanager
def progress_display() -> Iterator[Progress]:
    """A function that shows a bar for each description on stderr, if that is a terminal."""
    started = time.monotonic()
    tasks: dict[str, Any] = {}
    display: Any = None

    def update(description: str, done: int, total: int | None) -> None:
        nonlocal display
        if display is None:
            if not sys.stderr.isatty() or time.monotonic() - started < _PATIENCE:
                return
            display = stack.enter_context(_bars())
        if description not in tasks:
            tasks[description] = display.add_task(printable(description))
        display.update(tasks[description], completed=done, total=total)

    with contextlib.ExitStack() as stack:
        yield update


def _bars() -> Any:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
