"""The command line of any protocol: values in, and results out, as JSON."""

import dataclasses
import json
import os
import tokenize
from collections.abc import Callable, Sequence
from typing import Any

import click
import numpy as np

from mpc import files
from mpc.cli.errors import Command
from mpc.cli.launcher import Launcher, party_options
from mpc.runtime.protocol import Protocol, checked
from mpc.typing import Array
from transport.errors import InputError

MAX_VALUE_BYTES = 1_000_000_000

ReadCsv = Callable[[str], Array]
"""The table reader lies above this layer, so `mpc run` passes it in."""


def assignments(given: Sequence[str], option: str) -> list[tuple[str, str, str]]:
    """Each NAME=TEXT or NAME=@FILE as its name, its text, and how to refer to it in an error."""
    found = []
    for each in given:
        name, is_pair, text = each.partition("=")
        if not is_pair:
            raise InputError(f"Write {option} as NAME=VALUE, or NAME=@FILE to read it from a file.")
        if text.startswith("@"):
            found.append((name, files.read_text(text[1:], MAX_VALUE_BYTES), text[1:]))
        else:
            found.append((name, text, f"{option} {name}"))
    return found


def owner_of(name: str, protocol: Protocol[..., Any], launcher: Launcher) -> str:
    """The role whose input is given under `name`, which is that role or its party's name."""
    for role in protocol.parties:
        if launcher.me in (role, role.lower()) and name.lower() == launcher.name_of(launcher.me):
            return role
    role = name if name in protocol.parties else launcher.role_of(name)
    protocol.check_party(role)
    if launcher.me not in (None, role, role.lower()):
        me = launcher.name_of(launcher.me)
        raise InputError(f"This runs {me} alone, so it takes no input of {name}.")
    return role


def _values(given: Sequence[str], option: str, read_csv: ReadCsv | None) -> dict[str, Any]:
    values = {}
    for each in given:
        name, _, text = each.partition("=")
        if name in values:
            raise InputError(f"{option} {name} is given twice.")
        kind = os.path.splitext(text)[1].lower() if text.startswith("@") else ""
        if kind == ".npy":
            values[name] = _read_npy(text[1:])
        elif kind in (".csv", ".tsv"):
            if read_csv is None:
                raise InputError(f"To read {text[1:]}, start this file as `mpc run FILE.py`.")
            values[name] = read_csv(text[1:])
        else:
            [(_, text, source)] = assignments([each], option)
            values[name] = _read_json(text, source)
    return values


def _read_json(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not JSON ({error}). Write a number as 1200.5, a list as [1,2], and "
            "text in double quotes. To read a file, write NAME=@FILE."
        ) from None


def _read_npy(path: str) -> Array:
    """Mapping the file first keeps a damaged header from asking for all memory."""
    try:
        return np.array(np.lib.format.open_memmap(path, "r"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"{path} is not an array of numbers from np.save: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def value_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in [
        click.option("-o", "--output", metavar="FILE", help="Write the results here."),
        click.option(
            "--simulate",
            is_flag=True,
            help="Run all parties in the clear, and stop at the first result that overflows.",
        ),
        click.option("--set", "public", multiple=True, metavar="NAME=JSON", help="A public value."),
        click.option(
            "--input",
            "inputs",
            multiple=True,
            metavar="PARTY=JSON",
            help="A private input. PARTY=@FILE reads JSON, CSV or NPY, outside the process list.",
        ),
    ]:
        command = option(command)
    return party_options(command)


def launch(
    protocol: Protocol[..., Any],
    launcher: Launcher,
    inputs: Sequence[str],
    public: Sequence[str],
    output: str | None,
    simulate: bool,
    read_csv: ReadCsv | None = None,
) -> None:
    if simulate and launcher.parties:
        raise click.UsageError(
            "--simulate protects nothing, so it runs only on this machine. Leave out --parties, "
            "--as and --key, and give made-up inputs for all parties."
        )

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        if output:
            files.check_writable(output)
        given = {} if launcher.explains else _values(inputs, "--input", read_csv)
        private = {owner_of(name, protocol, launcher): value for name, value in given.items()}
        if len(private) < len(given):
            raise InputError(f"--input {' and '.join(given)} are the same party. Give one.")
        return private, _values(public, "--set", read_csv)

    run = dataclasses.replace(launcher, simulates=simulate).run(protocol, prepare)
    results = {run.names.get(role, role): result for role, result in run.results.items()}
    try:
        text = json.dumps(results, default=_plain) + "\n"
    except (TypeError, ValueError):  # keys that JSON does not have
        text = json.dumps({name: repr(result) for name, result in results.items()}) + "\n"
    if output:
        files.write_text(output, text)
    else:
        click.echo(text, nl=False)


def command(protocol: Protocol[..., Any]) -> click.Command:
    @click.command(cls=Command, help=checked(protocol).__doc__)
    @value_options
    def run(**options: Any) -> None:
        launch(protocol, **options)

    return run
