"""`mpc schema`, which is `mpc id3 schema` and `mpc boost schema` too: draft a schema, or merge."""

from dataclasses import replace
from pathlib import Path

import click
from _twoparty_scripts.table_options import (
    check_output,
    column_options,
    reading_options,
    skip_unlabelled_option,
    tell,
)

import mpc.cli
from protocols.schema import DraftOptions
from protocols.schema.choices import MAX_BINS, SHARED_MIN_ROWS
from protocols.schema.loader import draft_files
from protocols.tables import ReadOptions


def schema_command(defaults: DraftOptions, needs_target: bool) -> click.Command:
    """The command, with the bins and the kind of target that suit one kind of model."""

    @click.command("schema", cls=mpc.cli.Command, context_settings={"show_default": True})
    @click.argument("files", metavar="FILE...", nargs=-1, required=True)
    @click.option("--target", metavar="COL", help="The column to predict.")
    @click.option(
        "--linked", is_flag=True, help="The files have different columns: alice's, bob's."
    )
    @click.option("-o", "--output", metavar="FILE", help="Write the schema here, not to stdout.")
    @click.option(
        "--min-rows",
        type=click.IntRange(1),
        default=SHARED_MIN_ROWS,
        help="List no value or bin that fewer rows have. 1 lists all.",
    )
    @click.option(
        "--bins",
        type=click.IntRange(2, MAX_BINS),
        default=defaults.bins,
        help="The most bins for a numeric column.",
    )
    @click.option("--keep", metavar="COL", multiple=True, help="Keep a column as it is.")
    @click.option("--drop", metavar="COL", multiple=True, help="Leave a column out.")
    @column_options
    @skip_unlabelled_option
    @reading_options
    def command(
        files: tuple[str, ...],
        target: str | None,
        linked: bool,
        output: str | None,
        min_rows: int,
        bins: int,
        keep: tuple[str, ...],
        drop: tuple[str, ...],
        choices: DraftOptions,
        skip_unlabelled: bool,
        options: ReadOptions,
    ) -> None:
        """Draft the public schema from tables, or merge drafts (the files that end in .toml)."""
        tables = [file for file in files if Path(file).suffix.lower() != ".toml"]
        check_output(output, tables)
        if needs_target and not (target or linked) and len(tables) == len(files):
            raise mpc.InputError("Name the column to predict with --target.")
        if not tables and (bins != defaults.bins or min_rows > SHARED_MIN_ROWS):
            raise mpc.InputError("--bins and --min-rows apply to tables, and not to drafts.")
        choices = replace(choices, bins=bins, keep=keep, drop=drop, min_rows=min_rows)
        choices = replace(choices, numeric_target=defaults.numeric_target)
        schema, notes, disclosures = draft_files(
            files, target, choices, linked=linked, skip_unlabelled=skip_unlabelled, options=options
        )
        if output is None:
            click.echo(schema.to_toml(), nl=False)
        else:
            schema.save(output)
        tell([*notes, *disclosures])
        tell(["The schema is public: the other party sees all of it. Read it before you share it."])

    return command


main = schema_command(DraftOptions(numeric_target=True), needs_target=False)

if __name__ == "__main__":
    main()
