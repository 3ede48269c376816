"""Silent correlated OT by Ferret (Yang, Weng, Lan, Zhang and Wang 2020), with half-trees (Guo and
others 2023): 0.4 bits for each OT, and one bit more for a chosen choice.

A *batch* turns k + t·h OTs, its *seeds*, into t·2^h new ones under the same Δ. Δ's lowest bit is 1
and the sender's keys have 0 there, so the lowest bit of the receiver's key is its choice.

1. The sender grows t trees of depth h, in which a node x has the children H(x) and x ⊕ H(x). The
   root is Δ, and its children are random with the sum Δ, so every level sums to Δ.
2. For each level it sends the sum of the left children, XOR the key of one seed OT. With its own
   key, the receiver gets the sum of the left ones if its choice is 0, and else of the right ones.
3. That gives the receiver each leaf v but one, and for that one v ⊕ Δ. So the leaves are OTs whose
   choices e are 1 once in each tree.
4. Both add to each leaf ten of the other k seed OTs, picked by a public random code A. The choices
   become A·u ⊕ e, which look random under the assumption of learning parity with noise (LPN).

A batch's last OTs are the seeds of the next, and are never handed out. The first seeds come from
SoftSpoken, which also serves runs with too few OTs to pay for a batch.

Step 4 waits for memory, which gives 64 bytes for each read of 16. So from the third batch on, four
secrets lie side by side under one code, each with trees of its own, and last for four batches.
These are four instances of LPN with one matrix, which a hybrid argument reduces to one.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mpc import kernel
from mpc.kernel.reference import SIDE_BY_SIDE
from mpc.ot.correlated import Receiver, Sender
from mpc.primitives.blocks import (
    BLOCK,
    ZERO,
    add_where,
    aligned_blocks,
    colours,
    random_blocks,
    tiles,
    xor,
)
from mpc.primitives.hashing import Hash
from mpc.primitives.randomness import derive
from mpc.typing import Array

_LEAVES_AT_ONCE = 1 << 15
_HUGE = 1 << 22
"""An array of so many blocks gets a mapping of its own, for which NumPy asks Linux for huge pages.
Those speed up the code's random reads, and only the pages that are used take memory."""


@dataclass(frozen=True)
class Parameters:
    trees: int
    secret: int
    depth: int
    secrets: int = 1
    """How many fresh ones the batch takes. With none, it goes on with those of the last."""

    @property
    def seeds(self) -> int:
        return self.secrets * self.secret + self.trees * self.depth

    @property
    def message_size(self) -> int:
        return 16 * self.trees * self.depth


FIRST = Parameters(1700, 1 << 16, 9)
LATER = Parameters(1900, 1 << 19, 12)
"""emp-ot's sets b10 and b13 of May 2026 with twice the noise, since the code is sparse (see
docs/security.md). More trees at the same k and depth would be weaker."""

BREAK_EVEN = 142_000
"""From so many OTs on, SoftSpoken would send more than the first batch."""


def _of_batch(number: int) -> Parameters:
    if number < 2:
        return LATER if number else FIRST
    return replace(LATER, secrets=0 if (number - 2) % SIDE_BY_SIDE else SIDE_BY_SIDE)


class Schedule:
    """Where the OTs of one direction come from. It follows from their numbers alone."""

    def __init__(self) -> None:
        self._asked = 0
        self._batches = 0
        self._left = 0

    def is_silent(self, count: int) -> bool:
        """Whether the next `count` OTs come from batches. Once some have, all do."""
        self._asked += count
        return self._asked > BREAK_EVEN

    def take(self, count: int) -> Iterator[tuple[Parameters | None, int]]:
        """The parts of `count` silent OTs: the batch that each starts, if any, and its size."""
        while count:
            started = None
            if not self._left:
                started = _of_batch(self._batches)
                self._batches += 1
                self._left = (started.trees << started.depth) - _of_batch(self._batches).seeds
            size = min(count, self._left)
            self._left -= size
            count -= size
            yield started, size


class _Code:
    """A public code and its secrets `[position, secret]`. Each row is used once."""

    def __init__(self, seed: bytes, secrets: Array) -> None:
        self.width = secrets.shape[1]
        self._kernel = kernel.current()
        self._cipher = self._kernel.expand(np.frombuffer(seed, BLOCK))
        self._secrets = secrets
        self._next_row = 0

    def add_to(self, leaves: Array) -> None:
        """The next rows, to `leaves[tree]`. The trees take the secrets in turn."""
        rows = leaves.size if self.width == 1 else leaves.shape[1]
        for trees in leaves.reshape(-1, self.width, rows):
            self._kernel.encode(self._cipher, self._next_row, self._secrets, trees)
            self._next_row += rows


class _Batch:
    """One party's keys of a batch, made tree by tree as they are read."""

    def __init__(self, parameters: Parameters, level_keys: Array, hash_: Hash, code: _Code) -> None:
        assert parameters.trees % code.width == 0
        self._depth = parameters.depth
        self.level_keys = level_keys.reshape(parameters.trees, parameters.depth)
        self.code = code
        self._grow = hash_.forest(parameters.trees << parameters.depth)
        self._next_tree = 0
        self._spare = np.empty(0, BLOCK)

    def plant(self, delta: Array) -> Array:
        """The sender's start. It gives the message, for which every tree is grown once already."""
        trees = len(self.level_keys)
        self._root, self._paths = delta, np.empty(0, "<u4")
        self._sums = random_blocks(self.level_keys.size).reshape(trees, -1)
        leaves = aligned_blocks(_LEAVES_AT_ONCE).reshape(-1, 1 << self._depth)
        for some in tiles(trees, len(leaves)):
            self._grow_trees(some, leaves[: some.stop - some.start])
        return xor(self._sums, self.level_keys)

    def accept(self, message: Array) -> None:
        """The receiver's start. At each level, its path goes the other way than its choice."""
        self._root = ZERO
        turns = (colours(self.level_keys) ^ 1).astype("<u4")
        self._paths = (turns << np.arange(self._depth, dtype="<u4")).sum(axis=1, dtype="<u4")
        self._sums = xor(message.view(BLOCK).reshape(self.level_keys.shape), self.level_keys)

    def read(self, out: Array) -> None:
        """Fill `out` with the next keys."""
        ready = min(len(out), len(self._spare))
        out[:ready], self._spare = self._spare[:ready], self._spare[ready:]
        least = self.code.width << self._depth
        end = len(out) - (len(out) - ready) % least
        for tile in tiles(end - ready, _LEAVES_AT_ONCE):
            self._make(out[ready:end][tile])
        if end < len(out):
            self._spare = aligned_blocks(least)
            self._make(self._spare)
            self.read(out[end:])

    def _make(self, out: Array) -> None:
        leaves = out.reshape(-1, 1 << self._depth)
        some = slice(self._next_tree, self._next_tree + len(leaves))
        self._next_tree = some.stop
        self._grow_trees(some, leaves)
        self.code.add_to(leaves)
        if len(self._paths):
            leaves.view(np.uint8)[np.arange(len(leaves)), 16 * self._paths[some]] ^= 1

    def _grow_trees(self, some: slice, leaves: Array) -> None:
        self._grow(
            some.start << self._depth, self._root, self._paths[some], self._sums[some], leaves
        )


class _Batches(ABC):
    """What both ends do alike. `run` is public and fresh, and differs between the directions."""

    def __init__(self, trees: Hash, run: bytes) -> None:
        self._schedule = Schedule()
        self._trees = trees
        self._code_seed = run
        self._batch: _Batch | None = None

    @abstractmethod
    def _first_seeds(self, count: int) -> Array: ...

    @abstractmethod
    def _start(self, batch: _Batch) -> None: ...

    def _silent(self, count: int) -> Array:
        keys, done = aligned_blocks(count), 0
        for started, size in self._schedule.take(count):
            if started:
                self._batch = self._next_batch(started)
                self._start(self._batch)
            assert self._batch is not None
            self._batch.read(keys[done : done + size])
            done += size
        return keys

    def _next_batch(self, parameters: Parameters) -> _Batch:
        if self._batch is None:
            seeds = self._first_seeds(parameters.seeds)
        else:
            self._batch.read(seeds := aligned_blocks(_HUGE)[: parameters.seeds])
            code = self._batch.code
        secrets, level_keys = np.split(seeds, [parameters.secrets * parameters.secret])
        if parameters.secrets:
            self._code_seed = derive(self._code_seed, "code")
            code = _Code(self._code_seed, secrets.reshape(-1, parameters.secrets))
        return _Batch(parameters, level_keys, self._trees, code)


def _with_lowest_bits(keys: Array, bits: Array | int) -> Array:
    lowest = keys.view(np.uint8)[::16]
    lowest[:] = lowest & 254 | bits
    return keys


class FerretSender(Sender, _Batches):
    def __init__(self, base: Sender, trees: Hash, run: bytes) -> None:
        assert colours(base.delta).all()
        Sender.__init__(self, base.channel, base.hash, base.delta)
        _Batches.__init__(self, trees, run)
        self._base = base

    def random(self, count: int) -> Array:
        if not self._schedule.is_silent(count):
            return self._base.random(count)
        self.channel.ots += count
        return self._silent(count)

    def correlated(self, count: int) -> Array:
        """The receiver says where its choice differs from the random one (Beaver 1995)."""
        if not count or not self._schedule.is_silent(count):
            return self._base.correlated(count)
        self.channel.ots += count
        keys = self._silent(count)
        flips = np.unpackbits(self.channel.receive(-(-count // 8)), count=count)
        return add_where(keys, flips, self.delta)

    def _first_seeds(self, count: int) -> Array:
        return _with_lowest_bits(self._base.random(count), 0)

    def _start(self, batch: _Batch) -> None:
        self.channel.send(batch.plant(self.delta))


class FerretReceiver(Receiver, _Batches):
    def __init__(self, base: Receiver, trees: Hash, run: bytes) -> None:
        Receiver.__init__(self, base.channel, base.hash)
        _Batches.__init__(self, trees, run)
        self._base = base

    def random(self, count: int) -> tuple[Array, Array]:
        if not self._schedule.is_silent(count):
            return self._base.random(count)
        self.channel.ots += count
        keys = self._silent(count)
        return colours(keys), keys

    def correlated(self, choices: Array) -> Array:
        if not len(choices) or not self._schedule.is_silent(len(choices)):
            return self._base.correlated(choices)
        self.channel.ots += len(choices)
        keys = self._silent(len(choices))
        self.channel.send(np.packbits(colours(keys) ^ choices))
        return keys

    def _first_seeds(self, count: int) -> Array:
        choices, keys = self._base.random(count)
        return _with_lowest_bits(keys, choices)

    def _start(self, batch: _Batch) -> None:
        batch.accept(self.channel.receive(batch.level_keys.nbytes))
