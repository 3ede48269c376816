"""What lets a party run its protocol again without doing or showing anything twice.

The second run starts from the top, with fresh OTs, keys and masks, and with the same inputs and
coins. So it computes the same values in new shares. Nothing rests on that being so:

- A kept result is used only if both parties have their halves of one attempt, and its inputs have
  the values that they had then.
- An opening is noted before it is sent. It is sent again only if it shows the same value.

An entry's name is its place in the protocol: the steps around it, its section and its number there.
"""

import contextlib
import hashlib
import hmac
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from mpc.backends.backend import Backend
from mpc.primitives import coins, equality
from mpc.runtime.resuming.checksums import Checksum, Ignored, checksum
from mpc.runtime.resuming.folder import Entry, Folder, Header
from transport.channel import Channel
from transport.errors import InputError

ANEW = "To start anew, empty the folder of `resume=` at each party."

_STEP = "resume"
_TOKEN = 16


class Journal(Ignored):
    def __init__(self, folder: Folder, version: str, setup: dict[str, str]) -> None:
        """Refuses a folder whose run had another `version` of twoparty, or another `setup`."""
        self.folder, self._version, self._setup = folder, version, setup
        self._is_resumed = False
        self._identifier = ""
        self._scope, self._counts = "", Counter[str]()
        if header := folder.header:
            if header.version != version:
                raise InputError(
                    f"{folder.path} holds a run of twoparty {header.version!r:.40}, and this is "
                    f"{version}. Finish it with that release. {ANEW}"
                )
            for what in {**setup, **header.setup}:
                if header.setup.get(what) != setup.get(what):
                    raise InputError(
                        f"{folder.path} holds a run with another {what:.100}. Give the same as "
                        f"before. {ANEW}"
                    )

    def meet(self, channels: Mapping[str, Channel], identifier: str) -> bool:
        """Go on with the run that all folders hold, or begin one. It is false, with nothing
        changed, if some party has work of a run that another knows nothing of."""
        folder, self._identifier = self.folder, identifier
        run = bytes.fromhex(folder.header.run) if folder.header else bytes(_TOKEN)
        states = _with_all(channels, run + bytes([bool(folder.entries)]))
        self._is_resumed = any(run) and all(state[:_TOKEN] == run for state in states)
        if self._is_resumed:
            return True
        if any(state[_TOKEN] for state in states):
            return False
        folder.start(Header.of(self._version, identifier, self._setup))
        _with_all(channels, b"\1")  # no party makes an entry before all have their header
        return True

    def name(self, kind: str, peer: str, section: Sequence[str]) -> str:
        """That of the next entry of its kind."""
        place = f"{kind} with {peer} in {'/'.join(section)}"
        self._counts[place] += 1
        return f"{self._scope}{place} #{self._counts[place]}"

    @contextlib.contextmanager
    def inside(self, name: str) -> Iterator[None]:
        """A step has its own names and coins, so skipping it changes none that come later."""
        assert self.folder.header
        before = self._scope, self._counts
        self._scope, self._counts = f"{name}: ", Counter()
        try:
            with coins.drawn_from(coins.Source(f"{self.folder.header.seed} {name}".encode())):
                yield
        finally:
            self._scope, self._counts = before

    def before_sending(self, name: str, value: object) -> None:
        """For what this party has in the clear."""
        now = checksum(value)
        if name not in self.folder.entries:
            self.keep(name, now)
        elif self.folder.entries[name].inputs != now:
            raise second_sample()

    def before_revealing(self, backend: Backend, name: str, values: object) -> None:
        """If only one party has noted it, the other was stopped before it sent or read its half."""
        now, earlier = checksum(values), self.folder.entries.get(name)
        if not self._at_both(backend, [earlier]):
            self.keep(name, now)
        elif earlier and not _are_unchanged(backend, [(earlier.inputs, now)]):
            raise second_sample()

    def keep(
        self, name: str, inputs: Checksum, result: bytes | None = None, token: bytes | None = None
    ) -> None:
        """`token` marks the attempt, where a run can make several."""
        self.folder.add(Entry(name, token.hex() if token else self._identifier, inputs), result)

    def results(
        self, backend: Backend, names: Sequence[str], inputs: Callable[[int], Checksum]
    ) -> tuple[dict[int, bytes], bool]:
        """The results that both parties have kept, by their place among `names`, and whether their
        `inputs` are all as they were."""
        entries = [self.folder.entries.get(name) for name in names]
        found = [entry and self.folder.result(entry) for entry in entries]
        whole = [each if result else None for each, result in zip(entries, found, strict=True)]
        common = self._at_both(backend, whole)
        pairs = [(self.folder.entries[names[i]].inputs, inputs(i)) for i in common]
        is_unchanged = not common or _are_unchanged(backend, pairs)
        if not is_unchanged:
            logging.getLogger("twoparty").warning(
                "Note: a kept step has other inputs than before, so its result is not used."
            )
        return {i: found[i] or b"" for i in common}, is_unchanged

    def begin(self, name: str, inputs: Checksum) -> None:
        """Note a shard's inputs, since no journal sees what its worker opens."""
        self.keep(f"{name} begun", inputs)

    def begun(
        self, backend: Backend, names: Sequence[str], inputs: Callable[[int], Checksum]
    ) -> list[int]:
        """The places of those shards that both parties have begun, which must be unchanged."""
        entries = [self.folder.entries.get(f"{name} begun") for name in names]
        common = self._at_both(backend, entries)
        pairs = [(entry.inputs, inputs(i)) for i in common if (entry := entries[i])]
        if pairs and not _are_unchanged(backend, pairs):
            raise second_sample()
        return common

    def drop_inside(self, backend: Backend, name: str) -> None:
        """Once both parties have kept a step, they need no result from inside it."""
        _swap(backend.channel.transport, b"\1")
        self.folder.drop_results(f"{name}: ")

    def _at_both(self, backend: Backend, entries: Sequence[Entry | None]) -> list[int]:
        if not self._is_resumed:
            return []
        mine = [bytes.fromhex(each.token) if each else os.urandom(_TOKEN) for each in entries]
        theirs = _swap(backend.channel.transport, b"".join(mine))
        return [i for i, each in enumerate(mine) if each == theirs[_TOKEN * i : _TOKEN * (i + 1)]]


def second_sample() -> InputError:
    return InputError(
        "This would open another value than the earlier run did, and both together could give a "
        "secret away. A protocol can be resumed only if it draws its randomness from mpc.Random "
        f"or from the session. {ANEW}"
    )


def _are_unchanged(backend: Backend, pairs: Sequence[tuple[Checksum, Checksum]]) -> bool:
    """By a private equality test, so that a change does not show its size."""
    channel, is_first = backend.channel.transport, backend.is_first
    changes = b"".join(now.change_since(earlier, is_first) for earlier, now in pairs)
    test = equality.EqualityTest(changes)
    key = test.key(_swap(channel, test.blinded), channel.peer)
    mine, theirs = (hashlib.sha256(key + bytes([by])).digest() for by in (is_first, not is_first))
    return hmac.compare_digest(_swap(channel, mine), theirs)


def _swap(channel: Channel, mine: bytes) -> bytes:
    """These few bytes are no part of the protocol's cost, or of a party's view."""
    with channel.uncounted():
        return channel.exchange(_STEP, np.frombuffer(mine, np.uint8), len(mine)).tobytes()


def _with_all(channels: Mapping[str, Channel], mine: bytes) -> list[bytes]:
    """Each party's bytes. All send first, so that no order of the peers can deadlock."""
    with contextlib.ExitStack() as stack:
        for channel in channels.values():
            stack.enter_context(channel.uncounted())
            channel.send(_STEP, mine)
        return [mine, *(each.receive(_STEP, len(mine)).tobytes() for each in channels.values())]
