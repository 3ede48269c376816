"""What the commands that train share: their first options, their schema, and pooled rows."""

from collections.abc import Callable
from typing import Any

import click

import mpc
import mpc.cli
from protocols.schema.draft import Draft, DraftOptions, draft_and_load
from protocols.schema.rows import Rows, load_rows
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, fold
from protocols.trees.inputs import DEFAULT_MAX_ROWS, MAX_ROWS

from ..release_options import release_options
from ..table_options import tell


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the tables, --target, --schema, --output, --max-rows and the rules for counts."""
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


def read_pooled(
    files: tuple[str, ...],
    target: str | None,
    schema_file: str | None,
    options: ReadOptions,
    *,
    group: str,
    choices: DraftOptions | None = None,
    **reading: Any,
) -> tuple[Schema, list[Rows]]:
    """The schema in the file, or else a draft, and each table's rows. `group` is the command's."""
    if schema_file is None:
        draft, rows = draft_and_load(
            files, str(target), choices=choices, options=options, **reading
        )
        return noted(draft, f"mpc {group} schema"), rows
    schema = agreed(schema_file, target)
    each = zip(files, options.for_files(len(files)), strict=True)
    return schema, [load_rows(file, schema, options=own, **reading) for file, own in each]


def to_explain(
    launcher: mpc.cli.Launcher, schema_file: str | None, target: str | None, is_linked: bool
) -> Schema | None:
    """The schema, if --explain needs no more. Of one that does not fit, reading will say why."""
    if not launcher.explains or schema_file is None:
        return None
    schema = agreed(schema_file, target)
    return schema if schema.target and schema.linked == schema.has_holders == is_linked else None


def noted(draft: Draft, command: str) -> Schema:
    """The draft's schema, after its notes. `command` is the one that drafts it."""
    tell(draft.notes)
    if draft.notes:
        tell([f"To change that, draft with `{command}`, and train with --schema."])
    return draft.schema


def agreed(path: str, target: str | None) -> Schema:
    """The schema in a file. If it has no target, --target chooses one."""
    schema = Schema.load(path)
    if target is None or fold(target) == fold(schema.target):
        return schema
    if not schema.target:
        return schema.with_target(target)
    if fold(target) != fold(f"{schema.target_holder}:{schema.target}"):
        raise mpc.InputError(f"{path} has the target {schema.target}, not {target}.")
    return schema
