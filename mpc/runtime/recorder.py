"""One party's record of a run: its work by section, what was opened, and if asked its view."""

import contextlib
import copy
import functools
import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mpc.primitives import coins
from mpc.primitives.metered import MeteredChannel
from mpc.runtime.cost import Cost, Opening, Work
from mpc.runtime.declaration import Guard
from mpc.runtime.resuming.checksums import Ignored
from mpc.values.context import author_line
from transport.channel import Clock
from transport.errors import InputError


@dataclass(frozen=True)
class Event:
    """Something that a party saw: a message go or come, or a value that it learned."""

    kind: str
    """`sent` or `received` for a message, and otherwise an `Opening`'s step."""
    step: str
    peer: str
    where: str
    section: str
    size: int = 0
    digest: bytes = b""
    value: object = None
    is_random: bool = False


@dataclass
class Account:
    """What passed between this party and one peer."""

    total: Work = field(default_factory=Work)
    sections: dict[str, Work] = field(default_factory=dict)
    openings: dict[object, Opening] = field(default_factory=dict)


@dataclass
class Record:
    accounts: dict[str, Account]
    view: list[Event] | None
    started: float = field(default_factory=time.monotonic)
    ended: float = 0.0
    cpu: float = 0.0
    """Processor seconds of the party's process, and of its workers."""
    shard_cpu: float = 0.0
    """The part of those that was spent inside shards."""


class Recorder(Ignored):
    def __init__(
        self,
        channels: dict[str, MeteredChannel],
        keeps_view: bool,
        guard: Guard,
        path: tuple[str, ...] = (),
    ) -> None:
        self.record = Record({peer: Account() for peer in channels}, [] if keeps_view else None)
        self._channels, self._cpu_before = channels, time.process_time()
        self.guard = guard
        self.path = path
        """The sections that are open."""
        self._is_random = False
        self._shards_coins: coins.Source | None = None
        for peer, channel in channels.items():
            channel.transport.bytes, channel.transport.clock = 0, Clock()
            if keeps_view:
                channel.transport.observer = functools.partial(self._observe, peer)

    def close(self) -> Record:
        self.record.ended = time.monotonic()
        self.record.cpu += time.process_time() - self._cpu_before
        for peer, account in self.record.accounts.items():
            account.total = self._so_far(peer)
        return self.record

    @contextlib.contextmanager
    def section(self, name: str) -> Iterator[None]:
        self.path = (*self.path, name)
        path = "/".join(self.path)
        accounts = self.record.accounts
        heard = {peer: channel.transport.clock.received for peer, channel in self._channels.items()}
        works = {
            peer: account.sections.setdefault(path, Work()) for peer, account in accounts.items()
        }
        before = {peer: self._so_far(peer) for peer in accounts}
        try:
            yield
        finally:
            self.path = self.path[:-1]
            for peer, work in works.items():
                after = self._so_far(peer)
                # A message of this block may travel together with one sent just before it.
                has_messages = after.bytes > before[peer].bytes
                before[peer].rounds = heard[peer] if has_messages else after.rounds
                work.add(after)
                work.add(before[peer], -1)

    def add_shards(self, peer: str, records: Sequence[Record]) -> None:
        """Count shards as if all had run at once, so that the workers' number does not matter."""
        account, channel = self.record.accounts[peer], self._channels[peer]
        total, sections = Work(), dict[str, Work]()
        for record in records:
            shard = record.accounts[peer]
            total.add_shard(shard.total)
            for path, work in shard.sections.items():
                sections.setdefault(path, Work()).add_shard(work)
            if self.record.view is not None:
                self.record.view += record.view or []
            self.record.cpu += record.cpu
            self.record.shard_cpu += record.shard_cpu
        for path, work in sections.items():
            account.sections.setdefault(path, Work()).add(work)
        channel.transport.bytes += total.bytes
        channel.and_gates += total.and_gates
        channel.ots += total.ots
        clock = channel.transport.clock
        clock.received = clock.rounds = clock.rounds + total.rounds

    def add_openings(self, peer: str, openings: Iterable[Opening]) -> None:
        for each in openings:
            key = (each.step, each.where, each.section, each.to, each.what)
            known = self.record.accounts[peer].openings.setdefault(key, Opening(*key))
            known.times += each.times
            known.values += each.values

    @contextlib.contextmanager
    def listing_openings(self, peer: str) -> Iterator[list[Opening]]:
        """A list that has the block's openings once it has ended."""
        account, listed = self.record.accounts[peer], list[Opening]()
        before, account.openings = account.openings, {}
        try:
            yield listed
        finally:
            listed += account.openings.values()
            account.openings = before
            self.add_openings(peer, listed)

    @property
    def is_in_shard(self) -> bool:
        return self._shards_coins is not None

    @contextlib.contextmanager
    def in_shard(self) -> Iterator[None]:
        """Each attempt at a shard has fresh coins."""
        before = self._shards_coins
        self._shards_coins = before or coins.Source()
        try:
            with coins.drawn_from(self._shards_coins):
                yield
        finally:
            self._shards_coins = before

    def refuse_in_shard(self, action: str) -> None:
        if self.is_in_shard:
            raise InputError(
                f"A step of s.map cannot {action}. A shard that is lost starts again, and would "
                "then show a second sample. Return the secret value, and do this after s.map."
            )

    @contextlib.contextmanager
    def random(self, is_random: bool) -> Iterator[None]:
        """Marks the events in this block: the author says that their values are random."""
        self._is_random = is_random
        try:
            yield
        finally:
            self._is_random = False

    def opened(self, step: str, peer: str, to: Sequence[str], what: str, values: int) -> None:
        """Call it before anything is sent, since it may refuse."""
        if self._is_random:
            self.refuse_in_shard("open a value with random=True")
        if step in ("reveal", "message") and self._shards_coins and self._shards_coins.draws:
            self.refuse_in_shard("open a value after it has drawn random ones")
        self.guard.admit(step, "/".join(self.path), to, values)
        where, section = os.path.basename(author_line()), "/".join(self.path)
        self.add_openings(peer, [Opening(step, where, section, tuple(to), what, 1, values)])

    def learned(self, kind: str, peer: str, value: object) -> None:
        if self.record.view is not None:
            self._see(kind, kind, peer, 0, b"", copy.deepcopy(value))

    def _observe(self, peer: str, step: str, was_sent: bool, payload: memoryview) -> None:
        digest = hashlib.sha256(payload).digest()
        self._see("sent" if was_sent else "received", step, peer, len(payload), digest, None)

    def _see(
        self, kind: str, step: str, peer: str, size: int, digest: bytes, value: object
    ) -> None:
        assert self.record.view is not None
        place = (author_line(), "/".join(self.path))
        self.record.view.append(
            Event(kind, step, peer, *place, size, digest, value, self._is_random)
        )

    def _so_far(self, peer: str) -> Work:
        channel, seconds = self._channels[peer], time.monotonic() - self.record.started
        return Work(
            seconds,
            channel.transport.bytes,
            channel.transport.clock.rounds,
            channel.and_gates,
            channel.ots,
        )


def total_cost(records: dict[str, Record]) -> Cost:
    """Both parties of a pair count the same, so each pair is taken from the first at hand."""
    cost, seen = Cost(), set()
    for party, record in records.items():
        seen.add(party)
        for peer, account in record.accounts.items():
            cost.rounds = max(cost.rounds, account.total.rounds)
            if peer not in seen:
                cost.add_parallel(account.total)
                cost.revealed += account.openings.values()
                for name, work in account.sections.items():
                    cost.sections.setdefault(name, Work()).add_parallel(work)
    cost.seconds = max(r.ended for r in records.values()) - min(r.started for r in records.values())
    return cost
