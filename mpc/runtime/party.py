"""Runs one party: connect, shake hands, call the protocol, and close."""

import contextlib
import hashlib
import logging
import numbers
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mpc import kernel
from mpc.backends.backend import Backend
from mpc.backends.clear import Clear
from mpc.backends.engine import Engine
from mpc.cluster import check_cluster
from mpc.files import FilePath
from mpc.files.parties import load_key, load_parties
from mpc.kernel.reference import Reference
from mpc.primitives.lockstep import Lockstep
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.networks import LAN, WAN, NetworkModel, network_model
from mpc.runtime.cost import Run
from mpc.runtime.declaration import Guard
from mpc.runtime.exchanges import Pair
from mpc.runtime.parameters import agree
from mpc.runtime.protocol import Prepared, Protocol, blamed_on, checked
from mpc.runtime.recorder import Record, Recorder, total_cost
from mpc.runtime.resuming import party as resuming
from mpc.runtime.resuming.checkpoints import run_checkpoint
from mpc.runtime.resuming.journal import Journal
from mpc.runtime.session import Progress, Session
from mpc.runtime.shards.mapping import Mapping as ShardMapping
from mpc.runtime.shards.workers import Workers, helpful_count, workers_for
from mpc.values.context import Context
from transport.errors import Error, InputError, MismatchError, PeerError
from transport.keys import Key
from transport.memory import keep_freed_memory
from transport.network import Network
from transport.parties import Parties, Route, find_routes, names_in

DEFAULT_TIMEOUT = 300.0
MAX_TIMEOUT = 1_000_000
MAX_WORKERS = 1000
LARGE_RUNS = ("workers", "cluster", "resume")
"""The options that every way of running has."""
_FAREWELL = 2.0
"""Seconds that a party with a bad input tries to reach its peers, so that they stop waiting."""

Finish = Callable[[Session, Any], None]


@dataclass(frozen=True)
class Settings:
    timeout: float = DEFAULT_TIMEOUT
    simulates: bool = False
    checks_overflow: bool = False
    keeps_view: bool = False
    network: NetworkModel = LAN
    is_local: bool = True
    workers: int | None = None
    cluster: str | None = None
    resume: FilePath | None = None

    def __post_init__(self) -> None:
        count = self.workers
        if count is not None and (type(count) is not int or not 1 <= count <= MAX_WORKERS):
            raise InputError(f"`workers=` is a whole number from 1 to {MAX_WORKERS:,}.")
        if self.cluster is not None:
            check_cluster(self.cluster)
        if self.resume is not None and not (
            isinstance(self.resume, str | os.PathLike) and os.fspath(self.resume)
        ):
            raise InputError("`resume=` is the path of a folder.")

    def with_options(self, chosen: Mapping[str, Any]) -> "Settings":
        """With those of `LARGE_RUNS` that are among the chosen options."""
        return replace(self, **{name: chosen[name] for name in LARGE_RUNS if name in chosen})


@dataclass(frozen=True)
class PartyConfig:
    """Who a party is, and how it reaches the others. Without a key nothing is encrypted."""

    me: str
    routes: Sequence[Route]
    key: Key | None

    @property
    def names(self) -> dict[str, str]:
        """What messages call each party of the run, by its role."""
        roles = [self.me, *(route.peer for route in self.routes)]
        return {role: role for role in roles} | names_in(self.routes)


@dataclass(frozen=True)
class Outcome:
    result: Any
    record: Record
    identifier: str
    is_settled: bool = True
    """False if the peer may still need this party's folder of `resume=` to get its own."""


def read_timeout(timeout: float | None) -> float:
    if timeout is None:
        return DEFAULT_TIMEOUT
    if not isinstance(timeout, numbers.Real) or not 0 < float(timeout) <= MAX_TIMEOUT:
        raise InputError(f"The time-out is in seconds: above 0, and at most {MAX_TIMEOUT:,}.")
    return float(timeout)


def read_options(options: Mapping[str, Any] | None, *allowed: str) -> dict[str, Any]:
    for name in options or {}:
        if name not in allowed:
            raise InputError(f"There is no option {name!r} here, only: {', '.join(allowed)}.")
    return dict(options or {})


def run(
    protocol: Protocol[..., Any],
    config: PartyConfig,
    prepared: Prepared,
    public: dict[str, Any],
    settings: Settings,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    on_handshake: Callable[[str], None] | None = None,
    finish: Finish | None = None,
) -> Outcome:
    """`on_handshake` is told the run's identifier as soon as there is one, since the run may fail.
    `finish` gets the session and the result while the parties are still connected."""
    with blamed_on(config.names[config.me]), contextlib.ExitStack() as stack:
        with telling_peers_of_failure(config, settings.timeout):
            journal = stack.enter_context(_journal(protocol, config.me, prepared, public, settings))
            if journal and resuming.is_settled(journal) and (kept := _kept_outcome(journal)):
                return kept
            workers = stack.enter_context(_workers(protocol, settings))
        try:
            with Network(config.me, config.routes, config.key, settings.timeout, cancel) as network:
                keep_freed_memory()
                backends, identifier = _shake_hands(
                    protocol, network, public, settings, config.names
                )
                if on_handshake:
                    on_handshake(identifier)
                if journal and not journal.meet(network.channels, identifier):
                    raise resuming.other_runs(journal)
                guard = Guard(protocol.name, lambda: protocol.declaration(public))
                pairs = _pairs(config.me, backends, guard, settings, journal)

                def report(description: str, done: int, total: int | None) -> None:
                    network.check()
                    if progress:
                        progress(description, done, total)

                session = Session(
                    config.me,
                    protocol.parties,
                    pairs,
                    next(iter(pairs.values())).recorder,
                    report,
                    config.names,
                    identifier,
                    settings.is_local,
                    lambda *work: ShardMapping(network, workers, *work).run(),
                    run_checkpoint if journal else None,
                )
                with journal.inside("run") if journal else contextlib.nullcontext():
                    outcome = _compute(protocol, session, prepared, public, finish)
                # A third party's result can lie in its files, and a local run has no last message.
                if journal and len(pairs) == 1 and not settings.is_local:
                    resuming.keep_outcome(journal, outcome)
        except (PeerError, MismatchError):
            if not (journal and (kept := _kept_outcome(journal))):
                raise
            resuming.note_unsettled(journal)
            return replace(kept, is_settled=False)
        if journal and not settings.is_local:
            resuming.settle(journal)
        return outcome


def _compute(
    protocol: Protocol[..., Any],
    session: Session,
    prepared: Prepared,
    public: dict[str, Any],
    finish: Finish | None,
) -> Outcome:
    try:
        result = protocol.start(session, prepared, public)
        for pair in session._pairs.values():  # the result may hold this party's shares
            pair.channel.for_plain_values()
        record = session._recorder.close()
        if finish:
            finish(session, result)
    finally:
        for pair in session._pairs.values():
            pair.context.is_open = False
    return Outcome(result, record, session._identifier)


def _pairs(
    me: str, backends: dict[str, Backend], guard: Guard, settings: Settings, journal: Journal | None
) -> dict[str, Pair]:
    channels = {peer: backend.channel for peer, backend in backends.items()}
    recorder, pairs = Recorder(channels, settings.keeps_view, guard), {}
    for peer, backend in backends.items():
        order = (me, peer) if backend.is_first else (peer, me)
        pairs[peer] = Pair(Context(backend, settings.checks_overflow), recorder, order, me, journal)
    return pairs


def _workers(
    protocol: Protocol[..., Any], settings: Settings
) -> contextlib.AbstractContextManager[Workers]:
    here = len(protocol.parties) if settings.is_local else 1
    count = settings.workers or (1 if settings.simulates else helpful_count(here))
    return workers_for(count, settings.cluster, settings.workers)


def _journal(
    protocol: Protocol[..., Any],
    me: str,
    prepared: Prepared,
    public: dict[str, Any],
    settings: Settings,
) -> contextlib.AbstractContextManager[Journal | None]:
    if settings.resume is None:
        return contextlib.nullcontext()
    mode = f"{settings.network.name} {settings.simulates} {settings.is_local}"
    return resuming.open_journal(settings.resume, me, protocol, prepared, public, mode)


def _kept_outcome(journal: Journal) -> Outcome | None:
    outcome: Outcome | None = resuming.kept_outcome(journal)
    if outcome:  # its clock may be that of before a restart
        outcome.record.started += time.monotonic() - outcome.record.ended
    return outcome


def empty_folder(settings: Settings, outcomes: Mapping[str, Outcome]) -> None:
    """That of `resume=`, once the outputs of these parties are safe."""
    if settings.resume is not None:
        resuming.empty(settings.resume, [me for me, each in outcomes.items() if each.is_settled])


def _shake_hands(
    protocol: Protocol[..., Any],
    network: Network,
    public: dict[str, Any],
    settings: Settings,
    known_as: dict[str, str],
) -> tuple[dict[str, Backend], str]:
    """Shake hands with each peer. Of each pair, the party declared first garbles.

    A party gives all its peers one token, so that all can work out the same identifier of the run.
    """
    names, scratch = protocol.parties, kernel.current().scratch
    backends: dict[str, Backend] = {}
    tokens = {network.me: 1 << 128 | secrets.randbits(128)}
    own = {"scratch": scratch, "token": tokens[network.me]}
    modes: dict[str, object] = {"--network": settings.network.name}
    if settings.resume is not None:
        modes["--resume"] = "FOLDER"
    for peer in (name for name in names if name != network.me):
        channel = network.channels[peer]
        run_id, features = agree(channel, network.me, protocol, public, modes, own)
        tokens[peer] = features["token"]
        # Tiles must be the same on both sides, and the slower kernel needs the larger ones.
        common = max(scratch, min(features["scratch"], Reference.scratch))
        if common == Reference.scratch > scratch:
            logging.getLogger("twoparty").warning(
                "Note: %s has only the NumPy kernel, which is many times slower on large jobs.",
                known_as[peer],
            )
        is_first = names.index(network.me) < names.index(peer)
        kind = Clear if settings.simulates else Engine
        # A bundled protocol takes its operands from public parameters and revealed values alone.
        lockstep = None if protocol.is_bundled else Lockstep(channel, is_first)
        is_open = protocol.is_bundled or settings.simulates
        metered = MeteredChannel(channel, settings.network, lockstep, sends_fingerprints=is_open)
        backends[peer] = kind(metered, is_first, run_id, common)
    joined = " ".join(f"{tokens[name]:x}" for name in names)
    return backends, hashlib.sha256(joined.encode()).hexdigest()[:32]


def own_role(protocol: Protocol[..., Any], me: str, parties: Parties) -> str:
    """The role `me`, which a parties file has in lower case, as the protocol spells it."""
    if me not in protocol.parties:
        me = next((role for role in protocol.parties if role.lower() == me), me)
    if me not in protocol.parties and me.lower() in parties:
        raise InputError(
            f"{protocol.name} has no party {me!r}, only {', '.join(protocol.parties)}. Say in "
            f'{parties.path} which it plays, as in role = "{protocol.parties[0]}".'
        )
    protocol.check_party(me)
    return me


def load_config(
    protocol: Protocol[..., Any], me: str, parties: Parties, key: FilePath
) -> PartyConfig:
    me, own = own_role(protocol, me, parties), load_key(key)
    return PartyConfig(me, find_routes(parties, protocol.parties, me, own), own)


@contextlib.contextmanager
def telling_peers_of_failure(config: PartyConfig, timeout: float) -> Iterator[None]:
    """For work before a party connects. If it fails, peers that already wait are told to stop."""
    try:
        yield
    except Exception as error:
        patience = min(timeout, _FAREWELL)
        with contextlib.suppress(Error), Network(config.me, config.routes, config.key, patience):
            raise Error from error
        raise


def run_alone(
    protocol: Protocol[..., Any],
    config: PartyConfig,
    prepared: Prepared,
    public: Mapping[str, Any] | None,
    settings: Settings,
    progress: Progress | None,
    on_handshake: Callable[[str], None] | None = None,
    finish: Finish | None = None,
) -> Outcome:
    public, settings = protocol.complete(public), replace(settings, is_local=False)
    outcome = run(
        protocol, config, prepared, public, settings, progress, None, on_handshake, finish
    )
    outcome.record.ended = time.monotonic()  # by now the last party has returned
    return outcome


def as_own_run(config: PartyConfig, outcome: Outcome) -> Run:
    cost, names = total_cost({config.me: outcome.record}), config.names
    for opening in cost.revealed:
        opening.to = tuple(names[role] for role in opening.to)
    return Run({config.me: outcome.result}, cost, names, outcome.identifier)


def run_party(
    protocol: Protocol[..., Any],
    input: object = None,
    *,
    me: str,
    parties: FilePath,
    key: FilePath,
    public: Mapping[str, Any] | None = None,
    timeout: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> Run:
    """Run the party `me`, with its private `input`, its key file and the parties file.

    `timeout` bounds the wait for a peer to appear and the silence of its heartbeat, never the
    whole run. The options are those of `run_local`, and `network` here is `wan` by default.
    """
    chosen = read_options(options, "progress", "network", *LARGE_RUNS)
    with blamed_on(me):
        protocol, listed = checked(protocol), load_parties(parties)
        config = load_config(protocol, listed.role_of(me), listed, key)
        network = network_model(chosen.get("network"), WAN)
        settings = Settings(read_timeout(timeout), network=network).with_options(chosen)
        kernel.note_if_slow()
        public = protocol.complete(public)
        with telling_peers_of_failure(config, settings.timeout):
            prepared = protocol.prepare(input, config.me, **public)
        outcome = run_alone(protocol, config, prepared, public, settings, chosen.get("progress"))
    empty_folder(settings, {config.me: outcome})
    return as_own_run(config, outcome)
