"""mpc report: read a filed report, and check files against it."""

import contextlib
import json
import re
from typing import Any

import click

import mpc.cli
from mpc import files
from mpc.cli.digests import digest, state_of
from mpc.cli.explanation import section
from transport.keys import Key

MAX_REPORT_BYTES = 100_000_000
_TEXTS = ("date", "version", "protocol", "run", "outcome", "failure", "me", "salt", "explanation")


def load_report(path: str) -> dict[str, Any]:
    damaged = mpc.InputError(f"{path} is not a file that --report wrote, or it is damaged.")
    try:
        report = json.loads(files.read_text(path, MAX_REPORT_BYTES))
    except (ValueError, RecursionError):
        raise damaged from None
    if not isinstance(report, dict) or not {"format", "revealed"} <= report.keys():
        raise damaged
    files.check_format(report["format"], path)
    try:
        texts = [report[name] for name in _TEXTS]
        texts += [each[name] for each in _files(report) for name in ("file", "digest")]
        texts += [party["public_key"] for party in (report["parties"] or {}).values()]
        is_whole = all(isinstance(text, str | None) for text in texts) and (
            report["salt"] is None
            or (re.fullmatch("[0-9a-f]{32}", report["salt"]) and report["me"] in report["parties"])
        )
    except (KeyError, TypeError, AttributeError):
        is_whole = False
    if not is_whole:
        raise damaged
    return report


def _files(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Its inputs and outputs, each with its `kind`."""
    return [
        {**each, "kind": kind} for kind in ("input", "output") for each in report[f"{kind}s"] or []
    ]


@click.group()
def main() -> None:
    """Read the record that --report wrote, and check files against it."""


@main.command("show", cls=mpc.cli.Command)
@click.argument("path", metavar="REPORT")
def show_command(path: str) -> None:
    """Print a report in plain words."""
    report = load_report(path)
    failure = f" (kind of failure: {report['failure']})" * bool(report["failure"])
    lines = [
        f"Started: {report['date']}, with twoparty {report['version']}",
        f"Outcome: {report['outcome']}{failure}",
        f"Identifier: {report['run'] or 'none'}",
        *(
            f"{each['kind'].capitalize()}: {each['file']}, keyed digest {each['digest'] or 'none'}"
            for each in _files(report)
        ),
    ]
    title = f"Record of a run, kept by {report['me']}" if report["me"] else "Record of a run"
    page = report["explanation"] or "It ended before its options were settled.\n"
    click.echo(files.printable(f"{section(title, lines)}\n\n{page}"), nl=False)


@main.command("check", cls=mpc.cli.Command)
@click.argument("path", metavar="REPORT")
@click.argument("candidates", metavar="FILE...", nargs=-1, required=True)
@click.option("--key", "key_file", metavar="FILE", required=True, help="The key used in the run.")
def check_command(path: str, candidates: tuple[str, ...], key_file: str) -> None:
    """Say whether each FILE is, to the byte, an input or an output of the run, or its page from
    --explain. A file's name does not matter."""
    report, key = load_report(path), Key.load(key_file)
    if report["salt"] is None:
        raise mpc.InputError(
            f"{path} has no digests. They need a party's key, so a local run has none, and nor has "
            "one that ended before it loaded the key."
        )
    if report["parties"][report["me"]]["public_key"] != key.public.hex():
        raise mpc.InputError(
            f"{key_file} is not the key that {report['me']} used in this run, and only that can "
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


def _parts_played(path: str, report: dict[str, Any], key: Key) -> list[str]:
    own = digest(path, key, bytes.fromhex(report["salt"]))
    found = [
        f"the {each['kind']} {each['file']}" for each in _files(report) if each["digest"] == own
    ]
    page, state = report["explanation"], state_of(path)
    # A shell may have saved the page in UTF-16, and with other line ends.
    if not found and page and state and state[2] <= 4 * len(page):
        with contextlib.suppress(mpc.InputError):
            if files.read_text(path, MAX_REPORT_BYTES).split() == page.split():
                found.append("the explanation of this run")
    return found


if __name__ == "__main__":
    main()
