"""One `s.map`, as the party runs it: it hands out the shards, and carries their lanes.

The first party starts each attempt, and the second follows. They tell each other three things
about it: that the worker is `ready`, `done` or `lost`. A shard is finished once both are done, and
if either is lost, both drop the attempt and make a new one.

An attempt starts only when the one before has a worker at both parties. So at most one waits for a
worker, while all the others can finish and free theirs: no numbers of workers can deadlock.
"""

import itertools
import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.primitives.randomness import derive
from mpc.runtime.recorder import Record
from mpc.runtime.resuming.checkpoints import Kept
from mpc.runtime.resuming.checksums import Checksum, checksum
from mpc.runtime.resuming.journal import second_sample
from mpc.runtime.session import Session
from mpc.runtime.shards import parcels
from mpc.runtime.shards.job import Finished, Job, Surroundings, run_job
from mpc.runtime.shards.workers import Workers
from transport.errors import Error, MismatchError, PeerError
from transport.lanes import Lane, Lanes
from transport.network import Network

MAX_ATTEMPTS = 4
"""At one shard. One that ends so many workers would end the next one too."""

_TICK_MS, _SHORT_TICK_MS = 20, 2


@dataclass
class _Attempt:
    index: int
    lane: Lane
    future: Future[Finished | Error]
    token: bytes
    inputs: Checksum | None
    """With `resume=`."""
    is_ready: bool = False
    is_ready_there: bool = False
    own: Finished | None = None
    is_done_there: bool = False


class Mapping:
    def __init__(
        self,
        network: Network,
        workers: Workers,
        session: Session,
        step: Callable[..., Any],
        shards: Sequence[Any],
    ) -> None:
        self._workers, self._session, self._step, self._shards = workers, session, step, shards
        self._pair = pair = session._pair()
        self._leads = pair.context.backend.is_first
        self._lanes = Lanes(network, pair.peer, workers.host)
        self._waiting = deque(range(len(shards)))
        self._attempts: dict[int, _Attempt] = {}
        self._numbers = itertools.count(1)
        self._losses: Counter[int] = Counter()
        self._results: dict[int, Kept] = {}
        self._records: dict[int, Record] = {}
        self._names: list[str] = []
        self._begun: set[int] = set()
        """The shards whose inputs both parties' journals have."""

    def run(self) -> list[Any]:
        """The results, in the order of the shards."""
        self._begin()
        self._take_kept()
        self._workers.prepare(min(self._width, len(self._waiting)))
        try:
            self._show_progress()
            while len(self._results) < len(self._shards) or not self._lanes.has_sent_all:
                self._start_next()
                is_due = any(a.lane.has_ended and not a.own for a in self._attempts.values())
                for note in self._lanes.carry(_SHORT_TICK_MS if is_due else _TICK_MS):
                    self._hear(note)
                for number in list(self._attempts):
                    self._follow(number)
        finally:
            self._lanes.close_all()
        records = [self._records[index] for index in sorted(self._records)]
        self._pair.recorder.add_shards(self._pair.peer, records)
        return [self._results.pop(i).restore(self._session) for i in range(len(self._shards))]

    def _begin(self) -> None:
        """Agree on the number of shards, on how many run at once, and on a fresh public seed."""
        pair, count = self._pair, len(self._shards)
        self._made = pair.context.begin_source("map")
        nonce = np.frombuffer(os.urandom(16), "<u8")
        mine = np.array([count, self._workers.count, *nonce], "<u8")
        theirs = pair.channel.open(mine.view(np.uint8), sends=True, receives=True).view("<u8")
        if theirs[0] != count:
            raise MismatchError(
                f"s.map has {count:,} shards here, and {theirs[0]:,} at {pair.name}. Cut the work "
                "by public sizes alone."
            )
        self._width = max(1, min(count, self._workers.count, int(theirs[1])))
        self._seed = (nonce ^ theirs[2:]).astype("<u8").tobytes()

    def _take_kept(self) -> None:
        """With `resume=`, the shards that both parties finished in an earlier run."""
        pair, step, shards = self._pair, self._step, self._shards
        if pair.journal is None:
            return
        name = pair.journal.name("map", pair.peer, pair.recorder.path)
        self._names = [f"{name}: shard {index}" for index in range(len(shards))]
        found, is_unchanged = pair.journal.results(
            pair.context.backend, self._names, lambda index: checksum((step, shards[index]))
        )
        kept = {index: Kept.from_bytes(data) for index, data in found.items()}
        if is_unchanged:
            self._results = kept
            self._waiting = deque(index for index in self._waiting if index not in kept)
        elif any(each.step != "shape" for result in kept.values() for each in result.openings):
            raise second_sample()
        unfinished = [index for index in self._waiting if index not in kept]
        noted = pair.journal.begun(
            pair.context.backend,
            [self._names[index] for index in unfinished],
            lambda place: checksum((step, shards[unfinished[place]])),
        )
        self._begun = {unfinished[place] for place in noted}

    def _start_next(self) -> None:
        running = self._attempts.values()
        if (
            self._leads
            and self._waiting
            and len(running) < self._width
            and all(each.is_ready and each.is_ready_there for each in running)
        ):
            index = self._waiting[0]
            self._lanes.tell("start", index)
            self._start(index)

    def _start(self, index: int) -> None:
        self._waiting.remove(index)
        number, pair = next(self._numbers), self._pair
        work = (self._step, self._shards[index])
        parcel, inputs = parcels.pack(work, pair.context), checksum(work) if pair.journal else None
        if pair.journal and inputs and index not in self._begun:
            pair.journal.begin(self._names[index], inputs)
            self._begun.add(index)
        lane, ticket = self._lanes.open(number)
        job = Job(
            self._surroundings(),
            ticket,
            pair.recorder.guard.for_shard(),
            derive(self._seed, f"attempt {number}"),
            (self._made << 32 | index) << 32,
            parcel,
            self._workers.is_thread,
        )
        future = self._workers.submit(run_job, job)
        self._attempts[number] = _Attempt(index, lane, future, derive(job.run, "token"), inputs)

    def _surroundings(self) -> Surroundings:
        session, pair = self._session, self._pair
        context, channel = pair.context, pair.channel
        return Surroundings(
            session.parties,
            pair.parties,
            session.names,
            session._identifier,
            session.is_local,
            context.backend.__class__,
            context.backend.scratch,
            channel.network,
            channel.lockstep is not None,
            channel.sends_fingerprints,
            context.is_checked,
            context.checks_overflow,
            context.has_untyped_input,
            pair.recorder.record.view is not None,
            pair.recorder.path,
        )

    def _hear(self, note: object) -> None:
        match note:
            case ["start", int(index)] if not self._leads and index in self._waiting:
                self._start(index)
            case ["ready" | "done" | "lost", int(number)] if number not in self._attempts:
                pass  # it crossed this party's own `lost`
            case ["ready", int(number)]:
                self._attempts[number].is_ready_there = True
            case ["done", int(number)]:
                self._attempts[number].is_done_there = True
            case ["lost", int(number)]:
                self._drop(number)
            case _:
                raise PeerError.malformed(self._pair.peer, "note on a shard")

    def _follow(self, number: int) -> None:
        """Act on what this party's worker has done since the last look."""
        attempt = self._attempts[number]
        if attempt.lane.has_started and not attempt.is_ready:
            attempt.is_ready = True
            self._lanes.tell("ready", number)
        if attempt.own is None and attempt.future.done():
            outcome = attempt.future.exception() or attempt.future.result()
            if isinstance(outcome, Finished):
                attempt.own = outcome
                self._keep(attempt, outcome.result)
                self._lanes.tell("done", number)
            elif attempt.lane.has_failed and not attempt.future.exception():
                raise outcome
            else:
                self._lose(number, str(outcome))
        elif attempt.lane.is_lost:
            self._lose(number, "It was killed, perhaps for lack of memory, or its network broke.")
        if attempt.own and attempt.is_done_there:
            del self._attempts[number]
            self._finish(attempt.index, attempt.own)

    def _keep(self, attempt: _Attempt, result: Kept) -> None:
        if (journal := self._pair.journal) and attempt.inputs:
            name = self._names[attempt.index]
            journal.keep(name, attempt.inputs, result.to_bytes(), attempt.token)

    def _lose(self, number: int, cause: str) -> None:
        index = self._attempts[number].index
        self._losses[index] += 1
        if self._losses[index] >= MAX_ATTEMPTS:
            raise PeerError(
                f"One shard has lost its worker {MAX_ATTEMPTS} times. {cause} Try fewer `workers=`."
            )
        logging.getLogger("twoparty").warning(
            "Note: a worker was lost, and its shard starts again. %s", cause
        )
        self._lanes.tell("lost", number)
        self._drop(number)

    def _drop(self, number: int) -> None:
        attempt = self._attempts.pop(number)
        attempt.future.cancel()
        self._lanes.close(number)
        self._waiting.appendleft(attempt.index)

    def _finish(self, index: int, finished: Finished) -> None:
        self._pair.recorder.guard.add(finished.opened)
        self._results[index] = finished.result
        self._records[index] = finished.record
        self._show_progress()

    def _show_progress(self) -> None:
        section = "/".join(self._pair.recorder.path)
        description = f"Shards of {section}" if section else "Shards"
        self._session.progress(description, len(self._results), len(self._shards))
