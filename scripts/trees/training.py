"""What the commands that train share: their first options, and their rows."""

from collections.abc import Callable, Mapping
from typing import Any

import click

import mpc
import mpc.cli
from protocols.schema import Loaded, load
from protocols.schema.rows import check_kind
from protocols.trees.inputs import DEFAULT_MAX_ROWS, MAX_ROWS

from ..linked_options import LinkOptions
from ..release_options import release_options
from ..table_options import column_options, tell


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the tables, --target, --schema, --output, and the options for rows and columns."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


_OPTIONS: list[Callable[[Callable[..., None]], Callable[..., None]]] = [
    click.argument("files", metavar="FILE...", nargs=-1, required=True),
    click.option(
        "--target", metavar="COL", help="The column to predict, to draft a schema in a local run."
    ),
    click.option("--schema", "schema_file", metavar="FILE", help="The schema that both agreed on."),
    click.option(
        "-o", "--output", metavar="FILE", help="Write the model here as JSON, not to stdout."
    ),
    click.option(
        "--max-rows",
        type=click.IntRange(1, MAX_ROWS),
        default=DEFAULT_MAX_ROWS,
        show_default=True,
        help="The public bound on each party's rows.",
    ),
    release_options,
    column_options,
]


def owners_of(
    files: tuple[str, ...], target: str | None, schema_file: str | None, launcher: mpc.cli.Launcher
) -> list[str]:
    """The party of each file. Refuses arguments that give no schema."""
    owners = [launcher.me] if launcher.me else ["alice", "bob"]
    if len(files) != len(owners):
        raise click.UsageError("Give alice's and bob's tables, or one table with --parties.")
    if schema_file is None and (launcher.me or target is None):
        raise click.UsageError(
            "Give the --schema that both parties agreed on. A local run can draft one: name the "
            "column to predict with --target."
        )
    return owners


def load_training(
    files: Mapping[str, str],
    linked: LinkOptions | None,
    schema_file: str | None,
    launcher: mpc.cli.Launcher,
    **reading: Any,
) -> Loaded:
    """What `load` gives for a model, after its notes. With a schema, --explain reads no table."""
    if launcher.explains and schema_file:
        loaded = load({}, schema=schema_file, **reading)
        check_kind(loaded.schema.typed_columns, linked is not None, loaded.schema.linked)
        return loaded
    tables = linked.tables([*files.values()]) if linked else files.values()
    loaded = load(dict(zip(files, tables, strict=True)), schema=schema_file, **reading)
    if loaded.notes:
        tell([*loaded.notes, "To change that, draft with `mpc schema`, and train with --schema."])
    return loaded
