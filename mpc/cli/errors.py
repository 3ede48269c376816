"""How a command ends: one line that names the cause, and an exit status."""

import logging
import os
import signal
import sys
import traceback
from typing import Any

import click

from transport.errors import Error, PeerError

BAD_INPUT, PEER_FAILURE, INTERRUPTED = 2, 3, 130


class Command(click.Command):
    """A click command with `--debug`, and without tracebacks unless that is given."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(["--debug"], is_flag=True, help="Show the traceback of an error.")
        )

    def invoke(self, ctx: click.Context) -> Any:
        debug = ctx.params.pop("debug")
        logging.basicConfig(format="%(message)s")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. Nothing was written.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:  # as in `mpc id3 show tree.json | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except MemoryError:
            click.echo("Error: this machine has too little memory for the job.", err=True)
            ctx.exit(BAD_INPUT)
        except Error as error:
            if debug:
                traceback.print_exc()
            click.echo(f"Error: {printable(str(error))}", err=True)
            if error.location:
                click.echo(f"  at {printable(error.location)}", err=True)
            ctx.exit(PEER_FAILURE if isinstance(error, PeerError) else BAD_INPUT)


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
