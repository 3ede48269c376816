"""The file of `--report`: a record of one run, which holds no private value."""

import contextlib
import dataclasses
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import click

from mpc import files
from mpc.cli.digests import digest, state_of
from mpc.cli.explanation import Setup, explain, version
from mpc.files.streams import is_stream
from mpc.runtime.cost import Cost, Run
from transport.errors import InputError, MismatchError, PeerError, ProtocolError
from transport.keys import Key

FORMAT = 1
_FAILURES: dict[type[BaseException], str] = {
    KeyboardInterrupt: "interrupted",
    click.Abort: "interrupted",
    MismatchError: "mismatch",
    PeerError: "peer",
    ProtocolError: "protocol",
    InputError: "input",
    OSError: "system",
    MemoryError: "system",
}
"""An error's own words can quote data, so a report gives only its kind."""


class Report:
    """It is filled in as the run goes on, and what a failed run never came to stays None."""

    def __init__(self, path: str | None, named: Iterable[str], outputs: Iterable[str]) -> None:
        """`named` are the paths that the command may read or write, and `outputs` only write.
        Without a `path`, the command takes the `text` itself."""
        self._path, self._outputs = path, list(outputs)
        self._before = {each: state_of(each) for each in [*named, *self._outputs]}
        self._key: Key | None = None
        self._salt = os.urandom(16)
        self._is_sent = False
        self._further_outputs: list[dict[str, str | None]] = []
        self._entries: dict[str, Any] = {
            "format": FORMAT,
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
            "version": version(),
            **dict.fromkeys(["protocol", "run", "outcome", "failure", "me", "parties", "relay"]),
            **dict.fromkeys(["options", "salt", "inputs", "outputs", "explanation"]),
            **dict.fromkeys(each.name for each in dataclasses.fields(Cost)),
        }

    def note_setup(self, setup: Setup) -> None:
        keys = {role: setup.party(role) for role in setup.protocol.parties}
        self._entries |= dict.fromkeys(["run", "options", "explanation"])  # of an earlier run
        self._entries |= dict.fromkeys(each.name for each in dataclasses.fields(Cost))
        self._entries |= {
            "protocol": setup.protocol.name,
            "me": setup.me and setup.name(setup.me),
            "parties": {
                setup.name(role): {"role": role, "public_key": party and party.public_key.hex()}
                for role, party in keys.items()
            },
            "relay": setup.relay,
        }

    def note_inputs(self, key: Key | None) -> None:
        """Digest the files before they are read. A local run has no key, and so no digests."""
        self._key = key
        self._entries["salt"] = key and self._salt.hex()
        read = (each for each, state in self._before.items() if state or is_stream(each))
        self._entries["inputs"] = [self._file(each) for each in read if each not in self._outputs]

    def note_options(self, setup: Setup, public: Mapping[str, Any]) -> None:
        self._entries["options"] = {
            name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in setup.options(public, setup.declaration(public)).items()
        }
        self._entries["explanation"] = explain(setup, public)

    def note_identifier(self, identifier: str) -> None:
        self._entries["run"] = identifier

    def note_outputs(self, paths: Iterable[files.FilePath]) -> None:
        """Digest files that the command wrote although no argument names them."""
        self._further_outputs = [self._file(os.fspath(each)) for each in paths]

    def note_run(self, run: Run) -> None:
        """Write it now, since a command may read it or be killed before it ends. A stream takes
        only one, which waits if there is an output file to digest."""
        self._entries |= {"run": run.identifier, **run.cost.to_dict()}
        if self._path and (not is_stream(self._path) or all(map(is_stream, self._outputs))):
            with contextlib.suppress(InputError):  # the command must still get to write the result
                self._write(None)

    @contextlib.contextmanager
    def written_afterwards(self) -> Iterator[None]:
        """However the command ends, unless it refuses its arguments before any run."""
        try:
            yield
        except BaseException as error:
            if _is_success(error):
                self._finish()
            elif self._entries["protocol"] or not isinstance(error, click.UsageError):
                kinds = (kind for cause, kind in _FAILURES.items() if isinstance(error, cause))
                self._fail(next(kinds, "other"), error)
            raise
        self._finish()

    def _finish(self) -> None:
        if self._entries["protocol"] is None:  # the command ran nothing
            return
        try:
            self._write(None)
        except InputError as error:
            raise InputError(f"The run finished, but its report is missing. {error}") from error

    def _fail(self, kind: str, cause: BaseException) -> None:
        try:
            self._write(kind)
        except InputError as error:
            if str(error) not in str(cause):
                click.echo(
                    files.printable(f"There is no report of this failure. {error}"), err=True
                )

    def _write(self, failure: str | None) -> None:
        if self._path and not self._is_sent:
            files.write_text(self._path, self.text(failure))
            self._is_sent = is_stream(self._path)

    def text(self, failure: str | None) -> str:
        """The record as JSON. `failure` is its kind, or None for a run that has finished."""
        written = (each for each, old in self._before.items() if state_of(each) not in (old, None))
        self._entries |= {
            "outcome": "failed" if failure else "finished",
            "failure": failure,
            "outputs": [*map(self._file, written), *self._further_outputs],
        }
        return json.dumps(self._entries, indent=2) + "\n"

    def _file(self, path: str) -> dict[str, str | None]:
        """A pipe has no digest, since it can be read only once."""
        entry: dict[str, str | None] = {"file": os.path.basename(path), "digest": None}
        if self._key and state_of(path):
            with contextlib.suppress(InputError):  # the command says so, if it needs the file
                entry["digest"] = digest(path, self._key, self._salt)
        return entry


def _is_success(error: BaseException) -> bool:
    if isinstance(error, click.exceptions.Exit):
        return not error.exit_code
    return isinstance(error, BrokenPipeError) or (isinstance(error, SystemExit) and not error.code)
