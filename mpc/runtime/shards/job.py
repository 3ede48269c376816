"""One attempt at one shard, as a worker runs it: fresh OTs, a Δ of its own, and its own lane."""

import os
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from mpc.backends.backend import Backend
from mpc.primitives.lockstep import Lockstep
from mpc.primitives.metered import MeteredChannel
from mpc.primitives.networks import NetworkModel
from mpc.runtime.declaration import Guard
from mpc.runtime.exchanges import Pair
from mpc.runtime.protocol import blamed_on
from mpc.runtime.recorder import Record, Recorder
from mpc.runtime.resuming.checkpoints import Kept
from mpc.runtime.session import Session
from mpc.runtime.shards import parcels
from mpc.values.context import Context
from transport.errors import Error
from transport.lanes import Ticket, WorkersEnd
from transport.memory import keep_freed_memory
from transport.network import Network


@dataclass(frozen=True)
class Surroundings:
    """What the sessions of one `s.map` take over from the session that calls it."""

    parties: tuple[str, ...]
    order: tuple[str, str]
    """The garbler, then the evaluator."""
    names: dict[str, str]
    identifier: str
    is_local: bool
    backend: Callable[[MeteredChannel, bool, bytes, int], Backend]
    scratch: int
    network: NetworkModel
    has_lockstep: bool
    sends_fingerprints: bool
    is_checked: bool
    checks_overflow: bool
    has_untyped_input: bool
    keeps_view: bool
    section: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    surroundings: Surroundings
    ticket: Ticket
    guard: Guard
    run: bytes
    """Public, the same at both workers, and never used before."""
    sources: int
    """Where the count of private inputs starts, so that no two shards' fingerprints agree."""
    parcel: bytes = field(repr=False)
    """The step and its shard."""
    in_thread: bool
    """Whether it shares the party's process, and so its clock."""


@dataclass(frozen=True)
class Finished:
    result: Kept = field(repr=False)
    record: Record
    opened: Counter[tuple[int, str]]
    """What it used of the declaration's bounds."""


def run_job(job: Job) -> Finished | Error:
    """An error is returned, so that a raised one means that the worker itself has failed."""
    me = job.ticket.me
    try:
        with blamed_on(job.surroundings.names[me]), WorkersEnd(job.ticket) as network:
            return _run(job, network)
    except Error as error:
        if not job.in_thread:  # a traceback does not survive the way back
            trace = "".join(traceback.format_exception(error))
            error.add_note(f"\nIn {me}'s worker {os.getpid()}:\n{trace}")
        return error


def _run(job: Job, network: Network) -> Finished:
    keep_freed_memory()
    clock = time.thread_time if job.in_thread else time.process_time
    started, before = clock(), job.guard.opened.copy()
    session = _session(job, network)
    pair = session._pair()
    try:
        step, shard = parcels.unpack(job.parcel, session)
        with pair.recorder.in_shard():
            result = step(session, shard)
        pair.channel.for_plain_values()
        parcel = parcels.pack(result, pair.context, is_result=True)
    finally:
        pair.context.is_open = False
    record = pair.recorder.close()
    record.shard_cpu = clock() - started
    record.cpu = 0.0 if job.in_thread else record.shard_cpu
    openings = list(record.accounts[pair.peer].openings.values())
    kept = Kept(parcel, openings, pair.context.has_untyped_input)
    return Finished(kept, record, job.guard.opened - before)


def _session(job: Job, network: Network) -> Session:
    given, me = job.surroundings, job.ticket.me
    [(peer, channel)], is_first = network.channels.items(), me == given.order[0]
    lockstep = Lockstep(channel, is_first) if given.has_lockstep else None
    metered = MeteredChannel(channel, given.network, lockstep, given.sends_fingerprints)
    backend = given.backend(metered, is_first, job.run, given.scratch)
    context = Context(backend, given.checks_overflow, job.sources)
    context.is_checked, context.has_untyped_input = given.is_checked, given.has_untyped_input
    recorder = Recorder({peer: metered}, given.keeps_view, job.guard, given.section)
    return Session(
        me,
        given.parties,
        {peer: Pair(context, recorder, given.order, me)},
        recorder,
        lambda *_: network.check(),
        given.names,
        given.identifier,
        given.is_local,
    )
