"""The options that every command with parties has, and the run that they describe."""

import contextlib
import functools
import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import click

from mpc import files, kernel
from mpc.cli.digests import paths_in
from mpc.cli.explanation import Setup, explain
from mpc.cli.progress import progress_display
from mpc.cli.report import Report
from mpc.files.parties import load_parties
from mpc.files.streams import is_stream
from mpc.primitives.networks import LAN, NETWORKS, WAN, NetworkModel, network_model
from mpc.runtime.cost import Run
from mpc.runtime.local import as_run
from mpc.runtime.party import (
    DEFAULT_TIMEOUT,
    Finish,
    Outcome,
    PartyConfig,
    Settings,
    as_own_run,
    empty_folder,
    load_config,
    own_role,
    read_timeout,
    run_alone,
    telling_peers_of_failure,
)
from mpc.runtime.protocol import Protocol, blamed_on
from mpc.runtime.runners import Processes
from mpc.runtime.session import Progress
from transport.errors import InputError
from transport.keys import Key
from transport.parties import Parties

Prepare = Callable[[], tuple[Mapping[str, object], Mapping[str, Any]]]

_NOT_INPUTS = ("report", "me", "key", "output", "network", "cluster", "resume")
"""Parameters that name no file which a report lists as an input."""
_LONG_RUN = 60.0
"""Seconds."""
_RESUME_NOTE = (
    "Note: with --resume FOLDER at each party, a long run that is cut off can go on where it was."
)


@dataclass(frozen=True)
class Launcher:
    me: str | None
    """The role of the one party to run, or None to run all of them on this machine."""
    parties: str | None
    key: str | None
    timeout: float
    report: str | None
    network: NetworkModel = LAN
    explains: bool = False
    """Whether `run` will only print its page, so that `prepare` need not read the inputs."""
    _listed: Parties | None = None
    """The parties file. It is read only once, since it may be a pipe."""
    _record: Report | None = None
    simulates: bool = False
    """Whether a local run is in the clear, with the overflow check."""
    _named: Sequence[str] = ()
    """The paths among the command's arguments."""
    workers: int | None = None
    cluster: str | None = None
    resume: str | None = None
    _afterwards: list[Callable[[], None]] = field(default_factory=list)
    """What is left to do once the command has written its outputs."""

    def keeping_record(self) -> "Launcher":
        """A launcher that has a `record` of its run, with or without --report."""
        return replace(self, _record=self._record or Report(None, self._named, []))

    def record(self, outputs: Sequence[files.FilePath]) -> str:
        """What --report writes of the finished run, with `outputs` among its files."""
        assert self._record is not None
        self._record.note_outputs(outputs)
        return self._record.text(None)

    def role_of(self, name: str) -> str:
        return self._listed.role_of(name) if self._listed else name

    def name_of(self, role: str) -> str:
        named = (name for name, party in (self._listed or {}).items() if party.role == role)
        return next(named, role)

    def lists(self, role: str) -> bool:
        """Whether the parties file has a party with this role."""
        return any(party.role == role for party in (self._listed or {}).values())

    def run(
        self,
        protocol: Protocol[..., Any],
        prepare: Prepare,
        *,
        uses: Mapping[str, str] | None = None,
        notes: Mapping[str, Sequence[str]] | None = None,
        finish: Finish | None = None,
    ) -> Run:
        """`prepare` gives the inputs by party and the public parameters. It is called once the
        keys are checked, and if it fails, peers that already wait are told to stop.

        With --explain it prints the page and ends the command. `uses` adds to that page what each
        role puts in, such as the names of its columns. `notes` adds sections by their headings, and
        `prepare` may still fill it.

        Where this party runs alone, `finish(s, result)` is called before it disconnects. That is
        the place for an output that belongs with the peer's, written in `s.replacing`.
        """
        settings = Settings(
            self.timeout,
            self.simulates,
            checks_overflow=self.simulates,
            network=self.network,
            workers=self.workers,
            cluster=self.cluster,
            resume=self.resume,
        )
        me = None if self._listed is None else own_role(protocol, str(self.me), self._listed)
        setup = Setup(
            protocol, settings, me, self._listed, uses or {}, {} if notes is None else notes
        )
        if self.explains:
            click.echo(explain(setup, protocol.complete(prepare()[1])), nl=False)
            raise click.exceptions.Exit
        if self._record:
            self._record.note_setup(setup)
        kernel.note_if_slow()
        with progress_display() as progress, self._note_if_long():
            if me:
                assert self._listed is not None and self.key
                config = load_config(protocol, me, self._listed, self.key)
                outcomes = {me: self._run_alone(setup, config, prepare, progress, finish)}
                run = as_own_run(config, outcomes[me])
            else:
                with Processes(protocol) as runner:
                    inputs, public = self._prepared(setup, None, prepare)
                    outcomes = runner.run(inputs, public, settings, progress)
                run = as_run(outcomes)
        self._afterwards.append(functools.partial(empty_folder, settings, outcomes))
        if self._record:
            self._record.note_run(run)
        return run

    @contextlib.contextmanager
    def _note_if_long(self) -> Iterator[None]:
        timer = threading.Timer(_LONG_RUN, logging.getLogger("twoparty").warning, [_RESUME_NOTE])
        if self.resume is None:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _run_alone(
        self,
        setup: Setup,
        config: PartyConfig,
        prepare: Prepare,
        progress: Progress,
        finish: Finish | None,
    ) -> Outcome:
        with telling_peers_of_failure(config, self.timeout):
            inputs, public = self._prepared(setup, config.key, prepare)
            with blamed_on(config.names[config.me]):
                own = inputs.get(config.me, inputs.get(self.me or ""))
                own = setup.protocol.prepare(own, config.me, **public)
        if sys.stderr.isatty():
            peers = " and ".join(route.name for route in config.routes)
            click.echo(f"Connecting to {peers}, for up to {self.timeout:g} s.", err=True)
        on_handshake = self._record.note_identifier if self._record else None
        return run_alone(
            setup.protocol, config, own, public, setup.settings, progress, on_handshake, finish
        )

    def _prepared(
        self, setup: Setup, key: Key | None, prepare: Prepare
    ) -> tuple[Mapping[str, object], Mapping[str, Any]]:
        if self.report is not None:
            files.check_writable(self.report)
        if self._record:
            self._record.note_inputs(key)
        inputs, public = prepare()
        public = setup.protocol.complete(public)
        if self._record:
            self._record.note_options(setup, public)
        return inputs, public


def party_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --parties, --as, --key, --network, --timeout, --workers, --cluster, --resume,
    --report and --explain to a click command, which gets them as one `launcher` argument."""

    @click.option("--parties", metavar="FILE", help="Run one party, with this parties file.")
    @click.option("--as", "me", metavar="NAME", help="The party to run.")
    @click.option("--key", metavar="FILE", help="That party's secret key.")
    @click.option(
        "--network",
        type=click.Choice(list(NETWORKS), case_sensitive=False),
        help="Plan for a fast link or a slow one.  [default: lan, and wan with --parties]",
    )
    @click.option(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        show_default=True,
        metavar="SECONDS",
        help="How long a peer may take to appear, or stay silent.",
    )
    @click.option(
        "--workers",
        type=int,
        metavar="N",
        help="The most processes that a party computes in.  [default: one for each core]",
    )
    @click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Compute on this party's own Dask cluster, which then holds its data.",
    )
    @click.option(
        "--resume",
        metavar="FOLDER",
        help="Keep finished work here. After a failure, the same command goes on from it.",
    )
    @click.option("--report", metavar="FILE", help="Write a record of the run here, as JSON.")
    @click.option(
        "--explain",
        "explains",
        is_flag=True,
        help="Print what each party would learn with these options, and stop. It needs no --key.",
    )
    @functools.wraps(command)
    def with_launcher(
        me: str | None,
        parties: str | None,
        key: str | None,
        timeout: float,
        report: str | None,
        network: str | None,
        explains: bool,
        workers: int | None,
        cluster: str | None,
        resume: str | None,
        **rest: Any,
    ) -> Any:
        needed = (me, parties) if explains and key is None else (me, parties, key)
        if len({each is None for each in needed}) > 1 or "" in needed:
            raise click.UsageError("To run one party, give all of --parties, --as and --key.")
        given = click.get_current_context().params  # `rest` may hold them wrapped in objects
        named = list(paths_in(value for name, value in given.items() if name not in _NOT_INPUTS))
        outputs = list(paths_in([given.get("output")]))
        _refuse_overlap("--report", report, [*named, *outputs, *paths_in([key])])
        _refuse_overlap("-o", rest.get("output"), paths_in([parties]))
        _refuse_overlap("--resume", resume, [*outputs, *paths_in([report])])
        record = Report(report, named, outputs) if report and not explains else None
        with record.written_afterwards() if record else contextlib.nullcontext():
            model = network_model(network, WAN if parties else LAN)
            timeout, listed = read_timeout(timeout), load_parties(parties) if parties else None
            if me and listed is not None:
                me = listed.role_of(me)
            launcher = Launcher(me, parties, key, timeout, report, model, explains, listed, record)
            launcher = replace(
                launcher, _named=named, workers=workers, cluster=cluster, resume=resume
            )
            result = command(launcher=launcher, **rest)
        if resume is not None:
            sys.stdout.flush()  # which may be the output
        for step in launcher._afterwards:
            step()
        return result

    return with_launcher


def _refuse_overlap(option: str, written: object, paths: Iterable[str]) -> None:
    """Refuse to write to a file that one of the command's other arguments names."""
    if isinstance(written, str) and any(_overlap(written, path) for path in paths):
        raise InputError(
            f"{option} {written} would replace a file that this command also reads or writes. "
            "Choose another file."
        )


def _overlap(first: str, second: str) -> bool:
    """Two streams, such as /dev/stdout and /dev/stderr, may well lead to one log."""
    return files.is_same(first, second) and not (is_stream(first) and is_stream(second))
