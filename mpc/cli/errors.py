"""How a command warns and ends: one line that names the cause, and an exit status."""

import contextlib
import io
import logging
import os
import signal
import sys
import traceback
import warnings
from typing import Any

import click

from mpc.cli.flags import with_flags
from mpc.files import printable
from mpc.runtime.protocol import authors_line
from transport.errors import Error, PeerError

BUG, BAD_INPUT, PEER_FAILURE, INTERRUPTED = 1, 2, 3, 130


class Command(click.Command):
    """A click command with `--debug`, and without tracebacks unless that is given."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(["--debug"], is_flag=True, help="Show the traceback of an error.")
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Windows gives a pipe or a file a code page that lacks most of the world's letters.
        for stream in sys.stdout, sys.stderr:
            if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        debug = ctx.params.pop("debug")
        notes = logging.StreamHandler()
        notes.setFormatter(_NoteFormatter())
        logging.basicConfig(handlers=[notes])
        _show_warnings_plainly()
        _treat_as_interrupts("SIGTERM", "SIGHUP", "SIGBREAK")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except BrokenPipeError:  # as in `mpc id3 show tree.json | head`
            _drop_stdout()
            return None
        except KeyboardInterrupt:
            status, message = INTERRUPTED, "Interrupted. No file was left half written."
        except Exception as error:
            if debug:
                traceback.print_exc()
            status, message = _explain(error)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_stdout()
        with contextlib.suppress(OSError):  # after SIGHUP there is no terminal to tell
            click.echo(printable(with_flags(message)), err=True)
        ctx.exit(status)


class _NoteFormatter(logging.Formatter):
    """What the library logs is a note for the user."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(with_flags(super().format(record)))


def _show_warnings_plainly() -> None:
    """Each as one line, and only once, however many parties raise it."""
    shown: set[str] = set()

    def show(message: object, category: type, path: str, line: int, *_: object) -> None:
        place = authors_line(path, line)
        text = " ".join(f"Warning: {message}{f' (at {place})' if place else ''}".splitlines())
        if text not in shown:
            shown.add(text)
            with contextlib.suppress(OSError):
                click.echo(printable(with_flags(text)), err=True)

    warnings.showwarning = show  # type: ignore[assignment]


def _treat_as_interrupts(*names: str) -> None:
    """A signal that is ignored, as under nohup, stays so."""
    for name in names:
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _drop_stdout() -> None:
    """Or Python complains at exit about the output that it still cannot write."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, Error):
        status = PEER_FAILURE if isinstance(error, PeerError) else BAD_INPUT
        return status, f"Error: {error}" + (f"\n  at {error.location}" if error.location else "")
    if isinstance(error, MemoryError):
        return BAD_INPUT, "Error: this machine has too little memory for the job."
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return BAD_INPUT, f"Error: {where}{error.strerror}."
    return BUG, f"Error: {type(error).__name__}: {error}\nRun again with --debug to see where."
