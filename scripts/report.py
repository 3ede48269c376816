"""mpc report: read a filed report, and check files against it."""

import contextlib
import json
from typing import Annotated, Any

import click
import msgspec

import mpc.cli
from mpc import files
from mpc.cli.digests import digest, state_of
from mpc.cli.explanation import section
from mpc.cli.report import FORMAT
from mpc.files.parties import load_key
from transport.keys import Key

MAX_REPORT_BYTES = 100_000_000


class File(msgspec.Struct):
    file: str
    digest: str | None


class Party(msgspec.Struct):
    public_key: str | None


class Record(msgspec.Struct):
    """The parts of a report that these commands use."""

    date: str
    version: str
    run: str | None
    outcome: str
    failure: str | None
    me: str | None
    parties: dict[str, Party] | None
    salt: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")] | None
    inputs: list[File] | None
    outputs: list[File] | None
    explanation: str | None

    def __post_init__(self) -> None:
        if self.salt and self.me not in (self.parties or {}):
            raise ValueError("it has digests, but not their key")

    def files(self) -> list[tuple[str, File]]:
        """Each file, and whether it is an `input` or an `output`."""
        kinds = {"input": self.inputs, "output": self.outputs}
        return [(kind, each) for kind, listed in kinds.items() for each in listed or []]


def load_report(path: str) -> Record:
    text = files.read_text(path, MAX_REPORT_BYTES)
    try:
        content = json.loads(text)
        files.check_format(msgspec.convert(content, dict[str, Any])["format"], path, FORMAT)
        return msgspec.convert(content, Record)
    except mpc.InputError:
        raise
    except (ValueError, KeyError, RecursionError):
        raise mpc.InputError(
            f"{path} is not a file that --report wrote, or it is damaged."
        ) from None


@click.group()
def main() -> None:
    """Read the record that --report wrote, and check files against it."""


@main.command("show", cls=mpc.cli.Command)
@click.argument("path", metavar="REPORT")
def show_command(path: str) -> None:
    """Print a report in plain words."""
    report = load_report(path)
    failure = f" (kind of failure: {report.failure})" * bool(report.failure)
    lines = [
        f"Started: {report.date}, with twoparty {report.version}",
        f"Outcome: {report.outcome}{failure}",
        f"Identifier: {report.run or 'none'}",
        *(
            f"{kind.capitalize()}: {each.file}, keyed digest {each.digest or 'none'}"
            for kind, each in report.files()
        ),
    ]
    title = f"Record of a run, kept by {report.me}" if report.me else "Record of a run"
    page = report.explanation or "It ended before its options were settled.\n"
    click.echo(files.printable(f"{section(title, lines)}\n\n{page}"), nl=False)


@main.command("check", cls=mpc.cli.Command)
@click.argument("path", metavar="REPORT")
@click.argument("candidates", metavar="FILE...", nargs=-1, required=True)
@click.option("--key", "key_file", metavar="FILE", required=True, help="The key used in the run.")
def check_command(path: str, candidates: tuple[str, ...], key_file: str) -> None:
    """Say whether each FILE is, to the byte, an input or an output of the run, or its page from
    --explain. A file's name does not matter."""
    report, key = load_report(path), load_key(key_file)
    if not (report.salt and report.parties and report.me):
        raise mpc.InputError(
            f"{path} has no digests. They need a party's key, so a local run has none, and nor has "
            "one that ended before it loaded the key."
        )
    if report.parties[report.me].public_key != key.public.hex():
        raise mpc.InputError(
            f"{key_file} is not the key that {report.me} used in this run, and only that can "
            "check its digests."
        )
    unknown = []
    for candidate in candidates:
        if found := _parts_played(candidate, report, key):
            click.echo(files.printable(f"{candidate}: OK, it is {' and '.join(found)}."))
        else:
            unknown.append(candidate)
    if unknown:
        raise mpc.InputError(f"Not a file of this run, or changed since: {', '.join(unknown)}.")


def _parts_played(path: str, report: Record, key: Key) -> list[str]:
    own = digest(path, key, bytes.fromhex(report.salt or ""))
    found = [f"the {kind} {each.file}" for kind, each in report.files() if each.digest == own]
    page, state = report.explanation, state_of(path)
    # A shell may have saved the page in UTF-16, and with other line ends.
    if not found and page and state and state[2] <= 4 * len(page):
        with contextlib.suppress(mpc.InputError):
            if files.read_text(path, MAX_REPORT_BYTES).split() == page.split():
                found.append("the explanation of this run")
    return found


if __name__ == "__main__":
    main()
