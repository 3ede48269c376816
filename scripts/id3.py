"""`mpc id3`: draft a schema, train a decision tree on two parties' rows, and use the tree."""

import atexit
import gc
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
from _twoparty_scripts.trees.model import predict_command, show_command
from _twoparty_scripts.trees.training import load_training, owners_of, training_options

import mpc
import mpc.cli
from protocols.id3 import train
from protocols.id3.options import DEFAULT_DELTA, LEAST_DELTA, pooled_min_rows
from protocols.schema import DraftOptions
from protocols.tables import ReadOptions
from protocols.trees import remarks


@click.group(
    commands=[
        schema_command(DraftOptions(), needs_target=True),
        show_command,
        predict_command,
        evaluate_command,
    ]
)
def main() -> None:
    """Decision trees from two parties' rows, which neither shows to the other."""
    # The modules loaded so far are never garbage, and searching them would slow each later import.
    gc.freeze()
    # These commands close their files, so Python need not spend 0.1 s on garbage as it exits.
    atexit.register(gc.freeze)


@main.command("train", cls=mpc.cli.Command)
@training_options
@click.option("--max-depth", type=int, help="The most splits on the way to a leaf.")
@click.option(
    "--min-rows",
    type=int,
    help="The fewest rows behind a label: 50 with --linked. Else give it between sites, where 20 "
    "is usual. A local run takes 1, or 20 with --probabilities.",
)
@click.option("--probabilities", is_flag=True, help="Also open each node's class shares, to 0.01.")
@click.option(
    "--xlnx",
    type=click.Choice(list(LEAST_DELTA)),
    default="fast",
    show_default=True,
    help="How to compute x·ln x: taylor is the paper's way.",
)
@click.option(
    "--delta",
    default=DEFAULT_DELTA,
    show_default=True,
    help="Bits of entropy by which a split may miss the best.",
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
    """Train a tree on alice's and bob's tables, or on one party's with --parties.

    The tables have different rows of the same columns, or with --linked, different columns.
    """
    owners = owners_of(files, target, schema_file, launcher)

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        check_output(output, [*files, schema_file or "", *(linked.paths if linked else ())])
        if public["min_rows"] is None and not linked:
            public["min_rows"] = pooled_min_rows(public["probabilities"], launcher.me is None)
        schema, rows, _ = load_training(
            dict(zip(owners, files, strict=True)),
            linked,
            schema_file,
            launcher,
            target=target,
            choices=choices,
            options=options,
            skip_unlabelled=skip_unlabelled,
            max_rows=public["max_rows"],
        )
        tell(remarks.on_target(schema))
        return rows, {"schema": schema, **public}

    uses = linked.described(owners) if linked else None
    tree = launcher.run(train, prepare, uses=uses)[owners[0]]
    if output is None:
        click.echo(tree.text())
    else:
        tree.save(output)
    tell([*remarks.on_people(tree), *remarks.on_tree(tree)])


if __name__ == "__main__":
    main()
