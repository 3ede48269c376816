"""mpc link: find the records that two holders have in common, and measure how well that works."""

import contextlib
import dataclasses
import os
from typing import Any

import click
from _twoparty_scripts.linkage.job import Job
from _twoparty_scripts.linkage.modes import Mode, Request
from _twoparty_scripts.linkage.options import Files, distance_option, file_options, option
from _twoparty_scripts.linkage.reports import accuracy_report, print_experiments
from _twoparty_scripts.table_options import check_output, reading_options, tell

import mpc
import mpc.cli
from mpc.files import replacing
from protocols.linkage import methods
from protocols.linkage.evaluation import accuracy, experiments, plots
from protocols.linkage.evaluation.people import generate_people
from protocols.tables import ReadOptions
from protocols.tables.writer import draft_csv


@click.group()
def main() -> None:
    """Record linkage despite typing errors, without showing each other a name."""


@main.command("run", cls=mpc.cli.Command)
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@option("-o", "--output", metavar="FILE", help="Write the CSV here, not to stdout.")
@file_options
@option(
    "--block",
    "blocks",
    metavar="COL",
    multiple=True,
    help="Compare only rows that agree in COL, COL:year, COL:initial or COL:first5, or in "
    "several joined by +. Each --block is a pass of its own. Without a matcher, each holder learns "
    "which of its values the other has too, and how often.",
)
@option(
    "--must-agree",
    metavar="COL",
    multiple=True,
    help="Forbid a link where this field clearly differs, as the given names of twins do. The "
    "matcher gives the field's number.",
)
@option("--matcher", is_flag=True, help="Let a trusted third party compare the records.")
@option("--no-matcher", is_flag=True, help="Use none, even with a --method or one in --parties.")
@option(
    "--method",
    type=click.Choice(list(methods.METHODS)),
    help="By default keys, and scored with a matcher. Any but keys brings a matcher, or with "
    "--no-matcher compares all pairs.",
)
@option("--threshold", type=float, help="The least score, or for the paper's methods a distance.")
@option(
    "--many-to-one",
    "many",
    flag_value="alice",
    multiple=True,
    help="Several of alice's rows may link to one of bob's.",
)
@option(
    "--one-to-many",
    "many",
    flag_value="bob",
    multiple=True,
    help="Several of bob's rows may link to one of alice's.",
)
@option(
    "--hide-links",
    is_flag=True,
    help="Write an alignment, for later analyses. Neither holder learns any link, or their number.",
)
@option(
    "--count-only",
    is_flag=True,
    help="Reveal how many of alice's rows have a match, and no pair. A --block still shows which "
    "of its values both have.",
)
@option("--pad-to", type=int, metavar="N", help="Hide the file sizes, as if both had N rows.")
@option(
    "--dry-run",
    is_flag=True,
    help="Print the pairs, traffic and time to expect, and stop. The sizes, and all that a --block "
    "shows, have been disclosed by then.",
)
@option(
    "--pairs",
    type=click.Choice(methods.LISTS),
    help="What the matcher lists with the paper's methods: by default the close pairs with "
    "--threshold, and else each record's nearest.",
)
@option("-k", "--k", type=int, help="Reference sets (paper: 100, sparsemap: 64).")
@option("-n", "--n", type=int, help="Strings in each set (1).")
@option("-L", "--length", type=int, help="Letters in each string (paper: 15, sparsemap: 20).")
@option("--alphabet", metavar="LETTERS", help="Of the strings for names and text.")
@distance_option
@option("--pool", type=int, metavar="N", help="SparseMap's number of random strings.")
@option("--sigma", type=int, help="Members of a set that SparseMap tries (8).")
@option(
    "--no-approximation",
    "approximate",
    flag_value=False,
    default=None,
    help="SparseMap tries every member.",
)
@option(
    "--no-resampling", "resample", flag_value=False, default=None, help="SparseMap keeps every set."
)
@mpc.cli.party_options
def run_command(
    files: Files,
    launcher: mpc.cli.Launcher,
    output: str | None,
    many: tuple[str, ...],
    **given: Any,
) -> None:
    """Link alice's and bob's tables, or with --parties run alice, bob or the matcher.

    By default the holders link by keys, with no third party. They learn the two sizes and their
    own links, each in one of three bands, and with --hide-links just the sizes.

    A matcher takes part with --matcher, with another --method, or if the parties file names one.
    It sees a vector for each value, and no names or ids. If it tries, it can recover most names
    from their frequencies, so both holders must trust it.

    With --no-matcher and another --method, the holders compare all pairs. That shows them each
    pair above the threshold, and which values of a --block both have.
    """
    is_matcher = launcher.me == "matcher"
    if len(files.paths) != (0 if is_matcher else 1 if launcher.me else 2):
        raise click.UsageError(
            "Give alice's and bob's tables. With --parties, a holder gives one, the matcher none."
        )
    if len(set(many)) > 1:
        raise click.UsageError("Give --many-to-one or --one-to-many, not both.")
    request = Request(**{name: given.pop(name) for name in Request.__annotations__})
    given["many"] = many[0] if many else None
    options = {name: value for name, value in given.items() if value is not None}
    mode = request.mode(launcher, {"blocks": files.blocks, **options} if files.blocks else options)
    if is_matcher and mode is not Mode.MATCHER:
        raise click.UsageError("These options link without a matcher, so run only the holders.")
    cluster = launcher.cluster
    if mode is Mode.MATCHER:  # which has no shards, and gives the cluster its tiles
        if cluster is not None and launcher.me in methods.HOLDERS:
            raise click.UsageError("In a run with a matcher, --cluster is for the matcher alone.")
        launcher = dataclasses.replace(launcher, cluster=None)
    if is_matcher and output and request.method in (None, "scored"):
        raise click.UsageError("With --method scored, only the holders get an output.")
    job = Job(launcher, files, {"method": request.method, **options}, output)
    if mode is Mode.KEYS:
        job.by_keys(request.count_only, request.pad_to, request.dry_run, request.hide_links)
    elif mode is Mode.ALL_PAIRS:
        job.by_all_pairs(request.count_only, request.pad_to, request.dry_run)
    else:
        job.with_matcher(cluster)


@main.command("evaluate", cls=mpc.cli.Command)
@click.argument("links")
@click.argument("truth")
@option("--plot", metavar="FILE", help="Draw precision against recall, as .png, .svg or .pdf.")
@option("--precision", type=click.FloatRange(0, 1), default=0.7, help="Where to give the recall.")
@reading_options
def evaluate_command(
    links: str, truth: str, plot: str | None, precision: float, options: ReadOptions
) -> None:
    """Precision, recall and F1 of LINKS. Both tables have the columns id_a and id_b."""
    if plot is not None:
        plots.check_plot(plot)
        check_output(plot, [links, truth])
    curve = accuracy.evaluate(links, truth, options)
    click.echo(accuracy_report(curve, precision))
    if len(curve.links) and curve.true_pairs and not curve.right[-1]:
        tell(["No link is a true pair. Check that id_a and id_b mean the same in both tables."])
    if plot is not None:
        plots.plot_curve(curve, plot)


@main.command("experiments", cls=mpc.cli.Command)
@click.argument("paths", metavar="A B", nargs=2)
@click.argument("truth")
@file_options
@option("--draws", type=click.IntRange(1, 1000), default=10, help="Of each setting's references.")
@distance_option
@option("--plot", metavar="FILE", help="Draw the six figures, as .png, .svg or .pdf.")
def experiments_command(
    files: Files, truth: str, draws: int, distance: str | None, plot: str | None
) -> None:
    """Rerun the experiments of Bachteler, Reiher and Schnell on two tables, in the clear."""
    if plot is not None:
        plots.check_plot(plot)
        check_output(plot, [*files.paths, truth])
    files.settings()
    a, b = files.load()
    pairs = experiments.true_rows(a, b, truth, ReadOptions())
    if absent := int((pairs < 0).any(axis=0).sum()):
        tell([f"True pairs that count as missed, since a record is absent or empty: {absent:,}."])
    with mpc.cli.progress_display() as progress:
        results = experiments.run_experiments(a, b, pairs, draws, distance, progress)
    print_experiments(results)
    if plot is not None:
        plots.plot_experiments(results, plot)


@main.command("generate", cls=mpc.cli.Command)
@click.argument("prefix")
@option("--rows", type=click.IntRange(1, methods.MAX_RECORDS), default=200, help="In each file.")
@option("--common", type=click.IntRange(0), help="People in both files: by default half.")
@option("--seed", default=0, help="The same seed gives the same people.")
def generate_command(prefix: str, rows: int, common: int | None, seed: int) -> None:
    """Write generated people to PREFIX-a.csv and PREFIX-b.csv, and PREFIX-truth.csv."""
    paths = [f"{prefix}-{part}.csv" for part in ("a", "b", "truth")]
    for path in paths:
        if os.path.exists(path):
            raise mpc.InputError(f"{path} exists. Remove it, or choose another prefix.")
        check_output(path, [])
    tables = generate_people(rows, rows // 2 if common is None else common, seed)
    with contextlib.ExitStack() as drafts:  # No file appears until all three are written.
        for path, table in zip(paths, tables, strict=True):
            draft_csv(drafts.enter_context(replacing(path, unnamed=True)), path, [table])


if __name__ == "__main__":
    main()
