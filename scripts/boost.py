"""`mpc boost`: train gradient-boosted trees on two parties' rows, and use the model."""

from typing import Any

import click
from _twoparty_scripts.table_options import (
    check_output,
    reading_options,
    skip_unlabelled_option,
    tell,
)
from _twoparty_scripts.trees.model import model_lines, predict_command, print_lines, show_command
from _twoparty_scripts.trees.schema import schema_variant
from _twoparty_scripts.trees.training import owners_of, read_pooled, to_explain, training_options

import mpc.cli
from protocols.schema.draft import DraftOptions
from protocols.tables import ReadOptions
from protocols.trees import remarks
from protocols.trees.boost import training


@click.group(
    commands=[
        schema_variant(bins=training.DEFAULT_BINS, numeric_target=True),
        show_command,
        predict_command,
    ]
)
def main() -> None:
    """Gradient-boosted trees from two parties' rows, for classes or a number."""


@main.command("train", cls=mpc.cli.Command, context_settings={"show_default": True})
@training_options
@click.option("--trees", default=training.DEFAULT_TREES, help="With 1, people can read the model.")
@click.option(
    "--max-depth", default=training.DEFAULT_DEPTH, help="The most splits on the way to a leaf."
)
@click.option(
    "--min-rows", default=training.DEFAULT_MIN_ROWS, help="The fewest rows behind a leaf."
)
@click.option(
    "--learning-rate",
    default=training.DEFAULT_RATE,
    help="The part of its full step that each tree takes.",
)
@skip_unlabelled_option
@reading_options
@mpc.cli.party_options
def train_command(
    files: tuple[str, ...],
    target: str | None,
    schema_file: str | None,
    output: str | None,
    skip_unlabelled: bool,
    options: ReadOptions,
    launcher: mpc.cli.Launcher,
    **public: Any,
) -> None:
    """Train on alice's and bob's tables, or on one party's with --parties."""
    owners = owners_of(files, target, schema_file, launcher)

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        check_output(output, [*files, schema_file or ""])
        training.checked_options(**public)
        if known := to_explain(launcher, schema_file, target, is_linked=False):
            training.checked_candidates(known, public["max_depth"])
            return {}, {"schema": known, **public}
        schema, rows = read_pooled(
            files,
            target,
            schema_file,
            options,
            group="boost",
            choices=DraftOptions(bins=training.DEFAULT_BINS, numeric_target=True),
            skip_unlabelled=skip_unlabelled,
            max_rows=public["max_rows"],
        )
        training.checked_candidates(schema, public["max_depth"])
        return dict(zip(owners, rows, strict=True)), {"schema": schema, **public}

    model = launcher.run(training.train, prepare)[owners[0]]
    if output is None:
        print_lines(model_lines(model))
    else:
        model.save(output)
    tell(remarks.on_boosted(model))


if __name__ == "__main__":
    main()
