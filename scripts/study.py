"""`mpc study`: draft a study file, check a table against it, and run it."""

import os
from collections.abc import Sequence
from typing import Any

import click
from _twoparty_scripts.linkage.outputs import write_alignment, write_half
from _twoparty_scripts.table_options import check_output, reading_options, tell

import mpc
import mpc.cli
from mpc.files import is_same, printable, write_text
from mpc.files.parties import load_parties
from protocols.alignment import AlignedIds
from protocols.linkage.methods import MAX_RECORDS
from protocols.schema import DraftOptions
from protocols.schema.choices import SHARED_MIN_ROWS
from protocols.schema.column import HOLDERS
from protocols.study import Results, Study, load_study, read_holding, run_study, save_results
from protocols.study.draft import draft_study
from protocols.study.folder import REPORT, check_folder
from protocols.study.traffic import USUAL_SIZES, expected_traffic
from protocols.tables import ReadOptions
from protocols.tables.text import counted

_HOLDER = click.Choice(HOLDERS, case_sensitive=False)

linked_option = click.option(
    "--linked",
    "halves",
    metavar="FILE",
    multiple=True,
    help="The alignment of an earlier linkage, in place of linking. Give it twice for two halves.",
)


@click.group()
def main() -> None:
    """A whole study from one file that both parties agreed on: link, derive, exclude, analyse."""


@main.command("draft", cls=mpc.cli.Command)
@click.argument("files", metavar="A [B]", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Write the study here, not to stdout.")
@click.option("--as", "me", type=_HOLDER, help="Whose table a single one is.  [default: alice]")
@click.option(
    "--linked/--pooled",
    default=None,
    help="The same people with different columns, or the reverse. By default the headers decide.",
)
@click.option("--id", metavar="COL", help="The column that names each person. For two files: A=B.")
@click.option("--keep", metavar="COL", multiple=True, help="Keep a column that is left out.")
@click.option("--drop", metavar="COL", multiple=True, help="Leave a column out.")
@click.option("--categorical", metavar="COL", multiple=True, help="Its numbers are categories.")
@click.option("--number", metavar="COL", multiple=True, help="Its odd values are real numbers.")
@click.option("--missing", metavar="COL=TEXT", multiple=True, help="A text for no value.")
@click.option(
    "--min-rows",
    type=click.IntRange(1),
    default=SHARED_MIN_ROWS,
    show_default=True,
    help="List no value that fewer rows have. 1 lists all.",
)
@reading_options
def draft_command(
    files: tuple[str, ...],
    output: str | None,
    me: str | None,
    linked: bool | None,
    id: str | None,
    options: ReadOptions,
    **choices: Any,
) -> None:
    """Write a commented study to start from, out of your own table, or alice's and bob's."""
    if len(files) > (1 if me else 2):
        raise click.UsageError("Give alice's and bob's tables, or one table with --as.")
    check_output(output, files)
    if output and os.path.isfile(output) and os.path.getsize(output):
        raise mpc.InputError(f"{output} exists, and may hold your edits. Choose another file.")
    owners = [me] if me else HOLDERS[: len(files)]
    names = id.split("=") if id and id.count("=") == len(files) - 1 else [id] * len(files)
    ids = {owner: name for owner, name in zip(owners, names, strict=True) if name}
    sources = dict(zip(owners, files, strict=True))
    text, notes = draft_study(sources, linked, ids, DraftOptions(**choices), options)
    if output is None:
        click.echo(text, nl=False)
    else:
        write_text(output, text)
    tell([*notes, "The other party sees all of the study. Edit it, then try `mpc study check`."])


@main.command("check", cls=mpc.cli.Command)
@click.argument("path", metavar="STUDY")
@click.argument("file", required=False)
@click.option("--as", "me", metavar="NAME", help="Whose table it is: alice or bob.")
@click.option("--parties", metavar="FILE", help="The parties file, if --as is a name in it.")
@linked_option
@reading_options
def check_command(
    path: str,
    file: str | None,
    me: str | None,
    parties: str | None,
    halves: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Check the study, and your own table against it, without connecting."""
    study = load_study(path)
    if file is None:
        click.echo(printable(f"{path} has no mistake. Give your table too, with --as."))
        return
    if me is None and study.link:
        raise click.UsageError("Say whose table it is, with --as alice or --as bob.")
    role = load_parties(parties).role_of(me) if parties and me else (me or "alice").lower()
    own = read_holding(study, role, file, _alignment(halves), options)
    tell(own.notes)
    click.echo(printable(f"{file} fits the study: {counted(len(own.rows), 'row')}."))


@main.command("run", cls=mpc.cli.Command)
@click.argument("path", metavar="STUDY")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("-o", "--output", metavar="FOLDER", help="A new folder for the results.")
@linked_option
@click.option("--save-links", metavar="FILE", help="Keep the alignment, for --linked.")
@click.option(
    "--rows",
    nargs=2,
    type=click.IntRange(1, MAX_RECORDS),
    metavar="A B",
    help="For --explain: give the traffic for so many rows of alice and of bob.",
)
@reading_options
@mpc.cli.party_options
def run_command(
    path: str,
    files: tuple[str, ...],
    output: str | None,
    halves: tuple[str, ...],
    save_links: str | None,
    rows: tuple[int, int] | None,
    options: ReadOptions,
    launcher: mpc.cli.Launcher,
) -> None:
    """Link, derive, exclude and run every analysis, in one connection.

    Give alice's and bob's tables, or your own with --parties. --explain needs only the study.
    """
    owners = [launcher.me] if launcher.me else HOLDERS
    if not launcher.explains and len(files) != len(owners):
        raise click.UsageError("Give alice's and bob's tables, or one table with --parties.")
    if not (launcher.explains or output):
        raise click.UsageError("Name a new folder for the results, with -o FOLDER.")
    launcher, notes = launcher.keeping_record(), {}
    finished: Results | None = None

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        study = load_study(path)
        sizes, network = [rows] if rows else USUAL_SIZES, launcher.network.name
        notes["Traffic to expect"] = expected_traffic(study, sizes, network, bool(halves))
        public = {"study": study, "stored_links": bool(halves), "save_links": bool(save_links)}
        run_study.complete(public)
        if launcher.explains:
            return {}, public
        check_folder(str(output))
        _check_links_file(save_links, str(output), [path, *files])
        return _holdings(study, dict(zip(owners, files, strict=True)), halves, options), public

    def save_half(s: mpc.Session, results: Any) -> None:
        nonlocal finished
        finished = results
        if results.half is not None:
            write_half(s, save_links, results.half)

    try:
        run = launcher.run(run_study, prepare, notes=notes, finish=save_half)
        finished, *others = run.results.values()
        if others and finished.half is not None:
            write_alignment(save_links, finished.half.merge(others[0].half))
    finally:  # A file of links that cannot be written must not cost the results.
        if finished is not None:
            _deliver(finished, str(output), launcher)


def _alignment(halves: Sequence[str]) -> AlignedIds | None:
    return AlignedIds.load(*halves) if halves else None


def _check_links_file(path: str | None, folder: str, inputs: Sequence[str]) -> None:
    check_output(path, inputs)
    if path and any(is_same(each, folder) for each in (path, os.path.dirname(path) or ".")):
        raise mpc.InputError("The folder is for co-authors, so --save-links must lie outside it.")


def _holdings(
    study: Study, files: dict[str, str], halves: Sequence[str], options: ReadOptions
) -> dict[str, Any]:
    alignment, holdings = _alignment(halves), {}
    for (owner, file), own in zip(files.items(), options.for_files(len(files)), strict=True):
        holdings[owner] = holding = read_holding(study, owner, file, alignment, own)
        tell(holding.notes)
    return holdings


def _deliver(results: Results, folder: str, launcher: mpc.cli.Launcher) -> None:
    """The results are printed even if the folder cannot be written."""
    try:
        written = save_results(results, folder, launcher.record)
        if results.failures:
            tell([f"These could not be fitted, and have no file: {', '.join(results.failures)}."])
    finally:
        click.echo(printable(mpc.cli.with_flags(results.text())))
    tell([f"The report is {written / REPORT}"])


if __name__ == "__main__":
    main()
