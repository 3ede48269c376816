"""The commands that use a trained model of either kind: show and predict."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

import mpc
import mpc.cli
from mpc.files import replacing, write_text
from mpc.printing import table_lines
from protocols.tables import ReadOptions
from protocols.tables.writer import check_csv_path
from protocols.trees import BoostedTrees, load_model, remarks
from protocols.trees.model import Model
from protocols.trees.picture import dot_source, draw
from protocols.trees.text import escaped, rule_lines, tree_lines

from ..linked_options import LinkOptions, linked_options
from ..table_options import check_output, reading_options, tell
from .linked import Scoring, predict_bands, schema_option

PICTURES = {".dot": "dot", ".gv": "dot", ".svg": "svg", ".png": "png", ".pdf": "pdf"}


@click.command("show", cls=mpc.cli.Command)
@click.argument("tree_file", metavar="MODEL")
@click.option("-o", "--output", metavar="FILE", help="Write .svg, .png, .pdf, .dot or .txt.")
@click.option("--rules", is_flag=True, help="Give one rule for each leaf.")
@click.option("--depth", type=click.IntRange(min=0), help="Show only this many levels.")
@click.option(
    "--tree", "trees", type=int, metavar="N", multiple=True, help="Show only this boosted tree."
)
def show_command(
    tree_file: str, output: str | None, rules: bool, depth: int | None, trees: tuple[int, ...]
) -> None:
    """Print a model's trees or rules, or draw them."""
    suffix = Path(output or "").suffix.lower()
    if suffix not in (*PICTURES, ".txt", ""):
        raise mpc.InputError(f"{output} must end in .svg, .png, .pdf, .dot or .txt.")
    if rules and suffix in PICTURES:
        raise mpc.InputError("Rules are text. Write them to a .txt file, or leave out --rules.")
    check_output(output, [tree_file])
    model = load_model(tree_file)
    if output is None:
        print_lines(model_lines(model, rules, depth, trees))
    elif suffix in PICTURES:
        _save_picture(model, output, PICTURES[suffix], depth, trees)
        print_lines(_column_lines(model))
    else:
        with replacing(output) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in model_lines(model, rules, depth, trees))
    tell(remarks.on_people(model))


def model_lines(
    model: Model, rules: bool = False, depth: int | None = None, trees: Sequence[int] = ()
) -> Iterator[str]:
    """The trees or their rules, and then the columns that boosted trees use."""
    for heading, root in model.with_headings(trees):
        if heading:
            yield heading
        yield from (
            rule_lines(root, model.schema.target, depth) if rules else tree_lines(root, depth)
        )
        if isinstance(model, BoostedTrees):
            yield ""
    yield from _column_lines(model)


def _column_lines(model: Model) -> Iterator[str]:
    if isinstance(model, BoostedTrees):
        used = ([escaped(name), f"{count:,}"] for name, count in model.splits_by_column().items())
        yield from table_lines([["column", "splits"], *used])


def print_lines(lines: Iterator[str]) -> None:
    """Print any number of lines, a page at a time."""
    while page := "".join(f"{line}\n" for line in itertools.islice(lines, 1000)):
        click.echo(page, nl=False)


def _save_picture(
    model: Model, output: str, image_format: str, depth: int | None, trees: Sequence[int]
) -> None:
    if image_format == "dot":
        write_text(output, dot_source(model, depth, trees=trees))
    else:
        with replacing(output) as draft:
            draft.write_bytes(draw(model, image_format, depth, trees))


@click.command("predict", cls=mpc.cli.Command)
@click.argument("tree_file", metavar="MODEL")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Write the CSV here, not to stdout.")
@click.option(
    "--column", metavar="NAME", default="prediction", show_default=True, help="The new column."
)
@click.option("--probabilities", is_flag=True, help="Add a column for each class's probability.")
@linked_options
@click.option("--to", metavar="NAME", help="With --linked: who gets a band for each of its people.")
@click.option(
    "--cuts",
    metavar="X,Y",
    help="With --linked: where each further band begins, as a probability or a predicted number.",
)
@schema_option
@reading_options
@mpc.cli.party_options
def predict_command(
    tree_file: str,
    files: tuple[str, ...],
    output: str | None,
    column: str,
    probabilities: bool,
    linked: LinkOptions | None,
    to: str | None,
    cuts: str | None,
    schema_file: str | None,
    options: ReadOptions,
    launcher: mpc.cli.Launcher,
) -> None:
    """Predict each row of a table. If it has the target too, print how well that went.

    With --linked, the columns are in alice's and bob's tables. Give both, or one party's with
    --parties. One party then gets a band for each of its people. Read --explain first.
    """
    if linked:
        if probabilities:
            raise click.UsageError("With --linked, no probability is opened. Give --cuts.")
        scoring = Scoring(tree_file, files, output, schema_file, linked, options, launcher)
        predict_bands(scoring, to, cuts, column)
        return
    if len(files) > 1 or to or cuts or schema_file or launcher.me or launcher.explains:
        raise click.UsageError(
            "Give one table that has all the model's columns. For two holders', give --linked, "
            "--id, --to and --cuts."
        )
    [file] = files
    check_output(output, [tree_file, file])
    if output is not None:
        check_csv_path(output)
    prediction = load_model(tree_file).apply(file, all_columns=True, options=options)
    score = prediction.score_text()
    prediction.write(output, column, probabilities)
    prediction.warn()
    if score:
        click.echo(score, err=output is None)
