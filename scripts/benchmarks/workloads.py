"""What `mpc bench` measures. Each workload prepares its data, and gives the job to be timed."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from Crypto.Cipher import AES

import mpc
from mpc import kernel
from mpc.garbling.halfgates import HalfGates
from mpc.primitives.blocks import random_blocks, times, xor
from mpc.primitives.hashing import Domain, Hash
from mpc.primitives.metered import MeteredChannel
from mpc.values.context import circuit_for
from mpc.values.secret.gates import MULTIPLY
from protocols.argmin import argmin
from protocols.xlnx import xlnx
from transport.channel import CHUNK

from . import analyses, cohorts, joins, linkage, reordering, study, trees
from .aes import aes_circuit
from .descent import logistic
from .job import Job, Setup


def _sample(s: mpc.Session, bound: int, count: int) -> tuple[Any, Any]:
    """This party's numbers and both parties', which the check needs. They are not secret."""
    both = mpc.Random(b"benchmark").integers(bound, (2, count))
    return both[s.parties.index(s.me)], both


def set_up_both_ways(s: mpc.Session) -> Any:
    return s.reveal(s.shares(1, modulus=256) * s.shares(1, modulus=256))


def setup(s: mpc.Session, _: Setup) -> Job:
    return Job(lambda: set_up_both_ways(s), lambda product: product == 4, 1)


def transfer(s: mpc.Session, given: Setup) -> Job:
    channel, count = s._pair().channel, given.size(2000)
    piece = mpc.Random(b"benchmark").bytes(CHUNK)

    def run() -> Any:
        channel.step = "transfer"
        for _ in range(count):
            last = piece if s.me == "alice" else channel.receive(CHUNK)
            if s.me == "alice":
                channel.send(piece)
        return last

    return Job(run, lambda last: np.array_equal(last, piece), count * CHUNK)


@mpc.fuse
def _chain(x: mpc.Secret, y: mpc.Secret, length: int) -> mpc.Secret:
    for _ in range(length):
        x = x * y
    return x


def multiply(s: mpc.Session, given: Setup, count: int = 100_000, length: int = 1) -> Job:
    own, (x, y) = _sample(s, 2**32, given.size(count))
    a, b = s.inputs(own, mpc.UInt(32))
    _chain(a[:0], b[:0], length)  # builds the circuit
    expected = x.astype(np.uint32) * y.astype(np.uint32) ** np.uint32(length)
    return Job(lambda: _chain(a, b, length), lambda c: np.array_equal(s.reveal(c), expected))


def floats(s: mpc.Session, given: Setup, operation: np.ufunc, count: int) -> Job:
    """Element-wise, on Float(32). The check is to the bit."""
    own, both = _sample(s, 2**32, given.size(count))
    own, (x, y) = (((each - 2.0**31) / 1000).astype(np.float32) for each in (own, both))
    a, b = s.inputs(own)
    operation(a[:0], b[:0])  # builds the circuit
    expected = operation(x, y)
    return Job(lambda: operation(a, b), lambda c: np.array_equal(s.reveal(c), expected), len(own))


def aes(s: mpc.Session, given: Setup, count: int, scheme: str = "half-gates") -> Job:
    circuit = mpc.load_circuit(given.circuit) if given.circuit else aes_circuit()
    pairs = mpc.Random(b"benchmark").bytes(32 * given.size(count)).reshape(-1, 2, 16)
    own = [int.from_bytes(pair[s.parties.index(s.me)]) for pair in pairs]
    expected = [int.from_bytes(AES.new(bytes(k), AES.MODE_ECB).encrypt(bytes(m))) for k, m in pairs]

    def run() -> Any:
        inputs = s.inputs(own, mpc.UInt(128), shape=len(own))
        return s.reveal(s.run_circuit(circuit, *inputs, scheme=scheme)[0])

    return Job(run, lambda blocks: blocks.tolist() == expected)


class _Tape:
    """In place of a channel: keeps the tables of a short run, and drops those of a long one."""

    def __init__(self, keeps: bool) -> None:
        self.and_gates, self._keeps = 0, keeps
        self.room = np.empty(CHUNK, np.uint8)
        self._tables: list[Any] = []

    def send_room(self, size: int) -> None:
        if self._keeps:
            self._tables.append(self.room[:size].copy())

    def receive(self, size: int) -> Any:
        return self._tables.pop(0)


def garble(s: mpc.Session, given: Setup) -> Job:
    """Alice garbles 32-bit products with no network, and bob is idle."""
    circuit = circuit_for(MULTIPLY, ((32, False, None),) * 2, (mpc.UInt(32),))
    count, delta = given.size(20_000), random_blocks(1)
    delta.view(np.uint8)[0] |= 1
    zeros = random_blocks(64 * count).reshape(2, count, 32)

    def gates(tape: _Tape, offset: Any, labels: Any) -> Any:
        side = HalfGates(
            cast(MeteredChannel, tape),
            Hash(bytes(16), Domain.GATES),
            offset,
            kernel.current().scratch,
        )
        return side.run(circuit, labels, labels.shape[1:2])

    def check(result: Any) -> bool:
        """The first tile again, evaluated on the labels of 0, must give the same labels of 0."""
        tape, few = _Tape(True), zeros[:, : min(count, 4096)]
        again = gates(tape, delta, few)
        return (
            s.me == "bob"
            or gates(tape, None, few)[0].tobytes() == again[0].tobytes() == result[0].tobytes()
        )

    return Job(
        lambda: s.me == "alice" and gates(_Tape(False), delta, zeros),
        check,
        count * circuit.and_gates,
    )


def correlated_ot(s: mpc.Session, given: Setup) -> Job:
    ots, count, batches = s._pair().context.backend._ots, 1 << 19, given.size(64)
    choices = mpc.Random(b"benchmark").bytes(count) & 1

    def run() -> Any:
        ots.channel.step = "ot"
        for _ in range(batches):
            keys = (
                ots.sender.correlated(count) if ots.is_first else ots.receiver.correlated(choices)
            )
        return keys

    def check(keys: Any) -> bool:
        chosen = xor(keys, times(choices, ots.sender.delta)) if ots.is_first else keys
        return np.array_equal(s.exchange(chosen.view(np.uint8)), chosen.view(np.uint8))

    return Job(run, check, count * batches)


def share_products(s: mpc.Session, given: Setup) -> Job:
    own, both = _sample(s, 2**63, 2 * given.size(100_000))
    x, y = s.shares(own).reshape(2, -1)
    expected = np.prod(both.sum(axis=0).reshape(2, -1), axis=0)
    return Job(lambda: x * y, lambda z: np.array_equal(s.reveal(z), expected), len(x))


def least(s: mpc.Session, given: Setup) -> Job:
    own, both = _sample(s, 2**31, given.size(100_000))
    values = s.shares(own, bits=33)
    expected = both.sum(axis=0).argmin()
    return Job(lambda: s.reveal(argmin(s, values)), lambda index: index == expected, len(own))


def entropy_terms(
    s: mpc.Session, given: Setup, count: int, bound: int, method: str = "fast"
) -> Job:
    own, both = _sample(s, bound // 2 + 1, given.size(count))
    x = both.sum(axis=0)
    exact = x * np.log(np.maximum(x, 1))

    def check(terms: mpc.Shares) -> bool:
        return bool((abs(s.reveal(terms) - exact) <= 1e-7 * x).all())

    return Job(lambda: xlnx(s, own, bound, method=method), check, len(own))


@dataclass(frozen=True)
class Workload:
    what: str
    unit: str
    prepare: Callable[[mpc.Session, Setup], Job]
    is_default: bool = True
    is_repeated: bool = True


_with = functools.partial

WORKLOADS = {
    "setup": Workload("Base OTs, both directions", "set-ups", setup, is_repeated=False),
    "transfer": Workload("Bulk transfer", "B", transfer),
    "relay": Workload("Bulk transfer through a relay", "B", transfer, is_default=False),
    "garble": Workload("Garbling alone, one core", "AND", garble),
    "multiply": Workload("32-bit products", "AND", multiply),
    "float-add": Workload("Float(32) sums", "sums", _with(floats, operation=np.add, count=100_000)),
    "float-multiply": Workload(
        "Float(32) products", "products", _with(floats, operation=np.multiply, count=50_000)
    ),
    "aes": Workload("AES-128, batch of 20,000", "AND", _with(aes, count=20_000)),
    "aes-one": Workload("One AES-128", "AND", _with(aes, count=1)),
    "classic": Workload(
        "One AES-128, four rows a gate",
        "AND",
        _with(aes, count=1, scheme="classic"),
        is_repeated=False,
    ),
    "ot": Workload("Correlated OT", "OTs", correlated_ot),
    "products": Workload("Products of 64-bit shares", "products", share_products),
    "argmin": Workload("Argmin of 100,000 32-bit shares", "values", least),
    "xlnx": Workload(
        "x·ln x, bound 2,000,000", "values", _with(entropy_terms, count=100_000, bound=2_000_000)
    ),
    "xlnx-small": Workload(
        "x·ln x, bound 65,536", "values", _with(entropy_terms, count=100_000, bound=65_536)
    ),
    "taylor": Workload(
        "x·ln x by Taylor, bound 65,536",
        "values",
        _with(entropy_terms, count=200, bound=65_536, method="taylor"),
    ),
    "shuffle": Workload("Shuffle of 100,000 64-bit shares", "values", reordering.shuffle),
    "sort": Workload("Sort of 100,000 32-bit values", "values", reordering.sort, is_repeated=False),
    "sort-rows": Workload("Sort of 1,000,000 rows", "rows", reordering.sort_rows, False, False),
    "bincount": Workload("10,000 weights into 100 groups", "values", reordering.bincount),
    "join": Workload(
        "Join of 100,000 keys, 64 bits",
        "rows",
        _with(joins.join, bits=32, columns=2, skip_repeats=False),
    ),
    "join-wide": Workload(
        "The same, 200 bits, no repeats",
        "rows",
        _with(joins.join, bits=50, columns=4, skip_repeats=True),
        False,
    ),
    "align": Workload("Alignment of 100,000 keys", "rows", joins.align),
    "logistic": Workload("Logistic regression, 2,000 × 10", "steps", logistic),
    "tree": Workload("An ID3 tree", "trees", trees.whole_tree),
    "linked-tree": Workload("ID3 on linked columns", "trees", trees.linked_tree, False, False),
    "stats-table": Workload("2 × 10 cells with means", "rows", analyses.cells, False),
    "stats-cox": Workload("Cox model, 20,000 × 8", "rows", cohorts.cox, False),
    "stats-curves": Workload("Two curves and their test", "rows", cohorts.curves, False),
    "frame-events": Workload("Aggregates of 300,000 rows", "rows", cohorts.aggregates, False),
    "frame-describe": Workload("Table 1 of ten columns", "rows", cohorts.table_one, False),
    **{
        f"frame-{name}": Workload(
            f"A table and a fit, against {others:,}",
            "rows",
            _with(cohorts.against, others=others),
            False,
        )
        for name, others in [("alike", 10_000), ("large", 1_000_000)]
    },
    **{
        f"stats-{name}": Workload(
            f"{name.title()} fit, {rows:,} × {terms}",
            "rows",
            _with(analyses.regression, rows=rows, terms=terms, family=family, is_linked=is_linked),
            False,
        )
        for name, rows, terms, family, is_linked in [
            ("pooled", 16_000, 15, "binomial", False),
            ("linear", 100_000, 8, "gaussian", True),
            ("logistic", 20_000, 8, "binomial", True),
        ]
    },
    "link": Workload("Link 100,000 people a side", "rows", linkage.by_keys, False, False),
    "study": Workload("A study of 100,000 people", "people", study.whole_study, False, False),
    "billion": Workload(
        "10⁹ AND gates", "AND", _with(multiply, count=10_100, length=100), False, False
    ),
    **{
        f"node-{method}-{bits}": Workload(
            f"One split, {method}, 2^{bits} rows",
            "splits",
            _with(trees.one_split, max_rows=2**bits, method=method),
            False,
            False,
        )
        for method in ("fast", "taylor")
        for bits in (8, 14, 20, 26)
    },
}
