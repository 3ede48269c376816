"""Runs one party: connect, shake hands, call the protocol, and close."""

import contextlib
import hashlib
import logging
import numbers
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
from mpc.runtime.session import Progress, Session
from mpc.runtime.shards.mapping import Mapping as ShardMapping
from mpc.runtime.shards.workers import Workers, helpful_count, workers_for
from mpc.values.context import Context
from transport.errors import Error, InputError
from transport.keys import Key
from transport.memory import keep_freed_memory
from transport.network import Network
from transport.parties import Parties, Route, find_routes, names_in

DEFAULT_TIMEOUT = 300.0
MAX_TIMEOUT = 1_000_000
MAX_WORKERS = 1000
LARGE_RUNS = ("workers", "cluster")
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

    def __post_init__(self) -> None:
        count = self.workers
        if count is not None and (type(count) is not int or not 1 <= count <= MAX_WORKERS):
            raise InputError(f"`workers=` is a whole number from 1 to {MAX_WORKERS:,}.")
        if self.cluster is not None:
            check_cluster(self.cluster)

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
    with (
        blamed_on(config.names[config.me]),
        _workers(protocol, config, settings) as workers,
        Network(config.me, config.routes, config.key, settings.timeout, cancel) as network,
    ):
        keep_freed_memory()
        backends, identifier = _shake_hands(protocol, network, public, settings, config.names)
        if on_handshake:
            on_handshake(identifier)
        channels = {peer: backend.channel for peer, backend in backends.items()}
        guard = Guard(protocol.name, lambda: protocol.declaration(public))
        recorder = Recorder(channels, settings.keeps_view, guard)
        pairs = {}
        for peer, backend in backends.items():
            order = (config.me, peer) if backend.is_first else (peer, config.me)
            pairs[peer] = Pair(
                Context(backend, settings.checks_overflow), recorder, order, config.me
            )

        def report(description: str, done: int, total: int | None) -> None:
            network.check()
            if progress:
                progress(description, done, total)

        session = Session(
            config.me,
            protocol.parties,
            pairs,
            recorder,
            report,
            config.names,
            identifier,
            settings.is_local,
            lambda *work: ShardMapping(network, workers, *work).run(),
        )
        try:
            result = protocol.start(session, prepared, public)
            for channel in channels.values():  # the result may hold this party's shares
                channel.for_plain_values()
            record = recorder.close()
            if finish:
                finish(session, result)
        finally:
            for pair in pairs.values():
                pair.context.is_open = False
        return Outcome(result, record, identifier)


@contextlib.contextmanager
def _workers(
    protocol: Protocol[..., Any], config: PartyConfig, settings: Settings
) -> Iterator[Workers]:
    here = len(protocol.parties) if settings.is_local else 1
    count = settings.workers or (1 if settings.simulates else helpful_count(here))
    with contextlib.ExitStack() as stack:
        with telling_peers_of_failure(config, settings.timeout):
            workers = stack.enter_context(workers_for(count, settings.cluster, settings.workers))
        yield workers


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
    for peer in (name for name in names if name != network.me):
        channel = network.channels[peer]
        run_id, features = agree(channel, network.me, protocol, public, settings.network.name, own)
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
) -> Run:
    public, settings = protocol.complete(public), replace(settings, is_local=False)
    outcome = run(
        protocol, config, prepared, public, settings, progress, None, on_handshake, finish
    )
    outcome.record.ended = time.monotonic()  # by now the last party has returned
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
        return run_alone(protocol, config, prepared, public, settings, chosen.get("progress"))
