"""mpc run: launch any protocol."""

import os
from typing import Any

import click
from _twoparty_scripts.table_options import reading_options

import mpc.cli
from mpc.cli.running import launch, value_options
from mpc.runtime.protocol import blamed_on, checked, load_module
from protocols.tables import ReadOptions
from protocols.tables.matrix import read_matrix


def find_protocol(target: str) -> mpc.Protocol[..., Any]:
    path, _, name = (target, "", "") if target.endswith(".py") else target.rpartition(":")
    if not os.path.isfile(path):
        raise mpc.InputError(f"There is no file {path or target}. Write FILE.py:NAME.")
    with blamed_on(None):
        defined = vars(load_module(path, "__protocol__"))
    names = [key for key, value in defined.items() if isinstance(value, mpc.Protocol)]
    if name not in defined and (name or len(names) != 1):
        raise mpc.InputError(
            f"Write {path}:NAME with one of its protocols. It has: {', '.join(names) or 'none'}."
        )
    return checked(defined[name or names[0]])


@click.command("run", cls=mpc.cli.Command)
@click.argument("target", metavar="FILE.py:NAME")
@reading_options
@value_options
def main(target: str, options: ReadOptions, **given: Any) -> None:
    """Run a protocol, and print each party's result as JSON.

    All parties run on this machine, or only one with --parties, --as and --key. NAME can be left
    out where the file has one protocol.
    """
    launch(find_protocol(target), read_csv=lambda path: read_matrix(path, options), **given)


if __name__ == "__main__":
    main()
