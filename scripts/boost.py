"""`mpc boost`: train gradient-boosted trees on two parties' data, and use the model."""

from dataclasses import replace
from typing import Any

import click
from _twoparty_scripts.linked_options import LinkOptions, cohort_option, linked_options
from _twoparty_scripts.schema import schema_command
from _twoparty_scripts.table_options import (
    check_output,
    reading_options,
    skip_unlabelled_option,
    tell,
)
from _twoparty_scripts.trees.linked import evaluate_command
from _twoparty_scripts.trees.model import model_lines, predict_command, print_lines, show_command
from _twoparty_scripts.trees.training import load_training, owners_of, training_options

import mpc.cli
from protocols.schema import DraftOptions
from protocols.tables import ReadOptions
from protocols.trees import remarks
from protocols.trees.boost import train
from protocols.trees.boost.options import (
    DEFAULT_BINS,
    DEFAULT_DEPTH,
    DEFAULT_MIN_ROWS,
    DEFAULT_RATE,
)


@click.group(
    commands=[
        schema_command(DraftOptions(bins=DEFAULT_BINS, numeric_target=True), needs_target=True),
        show_command,
        predict_command,
        evaluate_command,
    ]
)
def main() -> None:
    """Gradient-boosted trees from two parties' rows or columns, for classes or a number."""


@main.command("train", cls=mpc.cli.Command, context_settings={"show_default": True})
@training_options
@click.option(
    "--trees",
    type=int,
    help="By default 50, for which a leaf needs 10 rows of each site, or 10 linked people."
    " One tree can be read.",
)
@click.option("--max-depth", default=DEFAULT_DEPTH, help="The most splits on the way to a leaf.")
@click.option("--min-rows", default=DEFAULT_MIN_ROWS, help="The fewest rows behind a leaf.")
@click.option(
    "--learning-rate",
    default=DEFAULT_RATE,
    help="The part of its full step that each tree takes.",
)
@linked_options
@cohort_option
@skip_unlabelled_option
@reading_options
@mpc.cli.party_options
def train_command(
    files: tuple[str, ...],
    target: str | None,
    schema_file: str | None,
    output: str | None,
    linked: LinkOptions | None,
    skip_unlabelled: bool,
    choices: DraftOptions,
    options: ReadOptions,
    launcher: mpc.cli.Launcher,
    **public: Any,
) -> None:
    """Train on alice's and bob's tables, or on one party's with --parties.

    The tables have different rows of the same columns, or with --linked, different columns.
    """
    owners = owners_of(files, target, schema_file, launcher)

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        check_output(output, [*files, schema_file or "", *(linked.paths if linked else ())])
        schema, rows, _ = load_training(
            dict(zip(owners, files, strict=True)),
            linked,
            schema_file,
            launcher,
            target=target,
            choices=replace(choices, bins=DEFAULT_BINS, numeric_target=True),
            options=options,
            skip_unlabelled=skip_unlabelled,
            max_rows=public["max_rows"],
        )
        return rows, {"schema": schema, **public}

    uses = linked.described(owners) if linked else None
    model = launcher.run(train, prepare, uses=uses)[owners[0]]
    if output is None:
        print_lines(model_lines(model))
    else:
        model.save(output)
    tell([*remarks.on_people(model), *remarks.on_boosted(model)])


if __name__ == "__main__":
    main()
