"""The session: all that a protocol can do with the other parties."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from mpc.circuits.circuit import Circuit
from mpc.files import FilePath
from mpc.runtime import alignment, joins, noise, outputs, storage, transfers
from mpc.runtime.alignment import Alignment, Numbering
from mpc.runtime.bins import Bins
from mpc.runtime.exchanges import Pair, as_shape
from mpc.runtime.recorder import Recorder
from mpc.runtime.resuming.checksums import Ignored
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares
from mpc.values.operands import add_operands
from mpc.values.secret import circuits, wiring
from mpc.values.shares import inputs as share_inputs
from mpc.values.shares import polynomials
from mpc.values.types import Type, checked, of_values
from transport.channel import Channel
from transport.errors import InputError, PeerError
from transport.values import DEFAULT_LIMIT, exchange_values, receive_value, send_value

Progress = Callable[[str, int, int | None], None]
"""Called with a task's description, the work done, and the total if it is known."""

RunShards = Callable[["Session", Callable[..., Any], Sequence[Any]], list[Any]]
"""Runs a step for each shard on the party's workers. A shard's own session has none."""

RunCheckpoint = Callable[["Session", Callable[..., Any], Sequence[Any]], Any]
"""Runs a step on its arguments, or gives its kept result. Only a run with `resume=` has one."""

T = TypeVar("T")
R = TypeVar("R")


class Session(Ignored):
    """One party's side of a run. Secure computation needs exactly two `parties`."""

    def __init__(
        self,
        me: str,
        parties: tuple[str, ...],
        pairs: dict[str, Pair],
        recorder: Recorder,
        progress: Progress,
        names: dict[str, str],
        identifier: str,
        is_local: bool,
        run_shards: RunShards | None = None,
        run_checkpoint: RunCheckpoint | None = None,
    ) -> None:
        self.me = me
        self.parties = parties
        self.names = names
        """What to call each party in a message. The parties' copies may differ."""
        self.is_local = is_local
        """Whether one user runs all parties, and so has all inputs. Between sites, a protocol may
        refuse more. It must not give another result."""
        self._identifier = identifier
        self._pairs = pairs
        self._recorder = recorder
        self._progress = progress
        self._run_shards = run_shards
        self._run_checkpoint = run_checkpoint

    def __repr__(self) -> str:
        return f"<session of {self.me} among {', '.join(self.parties)}>"

    @property
    def peer(self) -> str:
        """The other party's name."""
        return self._pair().peer

    @property
    def network(self) -> str:
        """`lan` or `wan`. A protocol may choose its batches by this, and never its result."""
        return next(iter(self._pairs.values())).channel.network.name

    def between(self, first: str, second: str) -> "Session":
        """The session of two of the parties, of which this party is one."""
        if self.me not in (first, second):
            raise InputError(
                f"{self.me} is not part of s.between({first!r}, {second!r}). Guard that code with "
                f"`if s.me in ({first!r}, {second!r})`."
            )
        self._pair(second if self.me == first else first)
        session = copy.copy(self)
        session.parties = (first, second)
        return session

    def inputs(
        self, value: object, type: Type | None = None, *, shape: int | Sequence[int] | None = None
    ) -> tuple[Secret, Secret]:
        """Each party passes its own value, and both get both, in the order of `parties`.

        The shapes become public, and may differ. A `shape` fixes both, and saves a round. With no
        `type`, each value takes that of its dtype, which becomes public too and takes a round.

        Example:
            a, b = s.inputs(own)
        """
        pair = self._pair()
        both = dict(zip(pair.parties, pair.input(value, type, pair.parties, shape), strict=True))
        return both[self.parties[0]], both[self.parties[1]]

    def input(
        self,
        value: object,
        type: Type | None = None,
        *,
        owner: str,
        shape: int | Sequence[int] | None = None,
    ) -> Secret:
        """The value of `owner` alone. What the other party passes is ignored."""
        return self._pair().input(value, type, [self._known(owner)], shape)[0]

    def constant(self, value: object, type: Type | None = None) -> Secret:
        """Public numbers as a secret array, by default in the type of their dtype."""
        add_operands(self._pair().context, value)
        type = of_values(value, wiring.PUBLIC) if type is None else checked(type, floats=True)
        return wiring.constant(self._pair().context, value, type)

    def shares(
        self, addend: object, *, modulus: int = 2**64, scale: int = 1, bits: int | None = None
    ) -> Shares:
        """Shares of the sum of both parties' addends, which have one shape. It costs nothing.

        Addends are rounded to multiples of 1/`scale`. `bits` promises the width of the sum times
        `scale`, with its sign, which makes comparisons and conversions cheaper.
        """
        add_operands(self._pair().context, bits)
        return share_inputs.from_addends(self._pair().context, addend, modulus, scale, bits)

    def random(self, type: Type, shape: int | Sequence[int] = ()) -> Secret:
        """Uniform values of `type`, which neither party knows."""
        add_operands(self._pair().context, as_shape(shape))
        return noise.uniform(self._pair().context, type, as_shape(shape))

    def laplace(
        self, b: float, shape: int | Sequence[int] = (), *, scale: int = 1, modulus: int = 2**64
    ) -> Shares:
        """Shares of noise: the sum of one sample from each party. A sample is a multiple x of
        1/`scale`, with a probability in proportion to exp(−|x| / `b`). It costs nothing.

        Adding it to a hidden value of a finer scale, or one sample to several values, is refused.
        `noised` takes the right `shape` and `scale` by itself.
        """
        self._recorder.refuse_in_shard("draw noise")
        add_operands(self._pair().context, b, as_shape(shape))
        return noise.laplace(self._pair().context, b, as_shape(shape), scale, modulus)

    def noised(self, x: Secret | Shares, b: float) -> Shares:
        """Shares of `x` plus Laplace noise of its own shape and scale.

        Args:
            x: The hidden values. Each gets its own sample from each party.
            b: The size of the noise: how much one person can change `x` in all, over epsilon.

        Example:
            s.reveal(s.noised(s.shares(own_counts), 1 / epsilon), random=True)
        """
        self._recorder.refuse_in_shard("draw noise")
        add_operands(self._pair().context, b)
        return noise.noised(self._pair().context, x, b)

    def inner_products(
        self, rows: object, type: Type | tuple[Type, Type], *, modulus: int = 2**64
    ) -> Shares:
        """Shares of A @ B.T, for the parties' private matrices in the order of `parties`.

        It takes no gates: one OT for each bit of A carries a column of B. The shapes become public.
        Two types are those of A and of B. Only A's width adds to the cost.
        """
        pair = self._pair()
        return share_inputs.inner_products(
            pair.context, rows, type, modulus, self.me == self.parties[0], pair.swap_shapes
        )

    def matmul(
        self,
        matrix: object,
        right: object,
        type: Type,
        *,
        owner: str,
        shape: int | Sequence[int] | None = None,
    ) -> Shares:
        """Shares of `matrix` @ `right`, for `owner`'s private matrix of `type`. What the other
        party passes for it is ignored. Its shape becomes public, and `shape` saves a round.

        It takes one OT for each bit of the matrix, which carries a row of `right`.
        """
        pair, step = self._pair(), f"matmul of {checked(type)} from {self._known(owner)}"
        add_operands(pair.context, right)
        raw, shapes, source = pair.declare(step, matrix, type, [owner], shape)
        return share_inputs.private_product(
            pair.context, raw, shapes[owner] or (), type, right, source
        )

    def bincount(self, keys: object, weights: object, length: int, *, owner: str) -> Shares:
        """Shares of the sum of `weights[i]` for each value of `keys[i]`, which only `owner` knows
        and are below `length`. What the other party passes for them is ignored.

        Each key takes `length` OTs. Its weight, which may be a long row, is sent only once.
        """
        step, is_owner = f"bincount by {self._known(owner)}", owner == self.me
        context = self._pair().context
        add_operands(context, weights, length)
        return share_inputs.private_bincount(context, keys, is_owner, weights, length, step)

    def bins(self, keys: object, length: int, *, owner: str) -> Bins:
        """The keys of `bincount`, for many sums: only the first `sums(weights)` takes OTs."""
        return Bins(self._pair().context, keys, length, self._known(owner), self.me)

    def evaluate_polynomial(
        self, value: object, *, owner: str, modulus: int, point_bits: int | None = None
    ) -> Shares:
        """Oblivious polynomial evaluation: shares of P(z) modulo `modulus`.

        `owner` passes the coefficients, lowest first: one vector, or one for each point. The other
        party passes the points. If they are below 2^`point_bits`, it is cheaper in proportion.
        """
        pair, has_polynomial = self._pair(), self._known(owner) == self.me
        return polynomials.evaluate(
            pair.context, value, has_polynomial, modulus, point_bits, pair.swap_shapes
        )

    def permute(
        self,
        x: Any,
        order: object,
        *,
        owner: str,
        distinct: bool = False,
        shape: int | Sequence[int] | None = None,
    ) -> Any:
        """x[order], for row numbers that only `owner` knows. `x` may be a tuple of arrays.

        The order's shape becomes public, and `shape` saves the round for that. If both parties
        say that its numbers are `distinct`, it costs half.
        """
        return self._pair().permute(x, order, self._known(owner), bool(distinct), shape)

    def join(
        self, keys: object, values: object, type: Type, *, owner: str, skip_repeats: bool = False
    ) -> tuple[Secret, Secret]:
        """Look up the other party's keys in those of `owner`: whether each was found, and its
        value or else 0. Only the numbers of keys, and the shape of a row of values, become public.

        Keys are integers, texts or bytes, and None matches nothing. The owner's are distinct, and
        it gives a value or a row of values for each. The other party's `values` are ignored. With
        `skip_repeats`, a later repeat of a key counts as None at both, which is cheaper.
        """
        pair, owner = self._pair(), self._known(owner)
        return joins.join(pair, keys, values, type, owner, bool(skip_repeats))

    def align(self, keys: object) -> Alignment:
        """A slot for each key. A key that both parties have gets the same slot at both, and no
        other does. None and later repeats match nothing. Only the numbers of keys become public."""
        return alignment.align(self._pair(), keys, self.parties[1])

    def number_rows(self, rows: int, *, owner: str) -> Numbering:
        """The start of an alignment of links that the protocol finds by itself. Each party passes
        its own number of rows, which becomes public."""
        return Numbering(self._pair(), rows, self._known(owner))

    def map(self, step: Callable[["Session", T], R], shards: Iterable[T]) -> list[R]:
        """`step(s, shard)` for each shard, each in a session of its own, on this party's workers.

        A single shard runs in this session, at no cost. A step may neither draw noise nor open a
        random value, and an error in it ends the run. With `resume=`, finished shards are kept.

        Args:
            step: A function of a session and a shard. It works on copies, so only its result
                leaves it. That may hold secret values too.
            shards: As many at both parties, and cut by public sizes alone. Each may hold secret
                values and this party's own data. A `Sequence` is read one shard at a time.

        Example:
            def count(s, part):
                return (part > 0).to_shares().sum()

            total = sum(s.map(count, [x[rows] for rows in mpc.shards(len(x), 500_000)]))
        """
        self._pair()
        if not callable(step) or not isinstance(shards, Iterable):
            raise InputError("s.map takes a function and a list, as in s.map(step, shards).")
        parts = shards if isinstance(shards, Sequence) else list(shards)
        if self._run_shards and len(parts) > 1 and not self._recorder.is_in_shard:
            return self._run_shards(self, step, parts)
        return [self.checkpoint(_as_shard, step, parts[index]) for index in range(len(parts))]

    def checkpoint(self, step: Callable[..., R], *arguments: Any) -> R:
        """`step(s, *arguments)`, in this session. With `resume=` its result is kept, and a later
        run skips the step if its arguments have the same values.

        Args:
            step: A function that changes nothing outside it. Its result may hold secret values.
            arguments: All that it uses, beside what it captures. Of a dataclass, the fields with
                `compare=False` are taken to be caches.

        Example:
            ranked = s.checkpoint(lambda s, x: np.sort(x), x)
        """
        self._pair()
        if not callable(step):
            raise InputError("s.checkpoint takes a function first, as in s.checkpoint(step, x).")
        if self._run_checkpoint and not self._recorder.is_in_shard:
            return cast(R, self._run_checkpoint(self, step, arguments))
        return step(self, *arguments)

    @contextlib.contextmanager
    def unchecked(self, *, wraps: bool = False) -> Iterator[None]:
        """Promise that nothing in the block overflows, divides by zero or is out of range. No
        element is then marked invalid for that, and the checks cost nothing.

        Args:
            wraps: Modular arithmetic is meant, so a simulation's overflow check passes it too.

        Example:
            with s.unchecked():
                mean = total / count
        """
        with contextlib.ExitStack() as stack:
            for pair in self._pairs.values():
                stack.enter_context(pair.context.unchecked(wraps=wraps))
            yield

    def run_circuit(
        self, circuit: Circuit, *inputs: object, scheme: str = "half-gates"
    ) -> list[Secret]:
        """The outputs of a circuit, for each element of its broadcast inputs.

        The scheme `classic` is the textbook's four rows a gate, and is far slower.
        """
        return circuits.run_circuit(self._pair().context, circuit, inputs, scheme)

    def reveal(self, value: Any, *, to: str | None = None, random: bool = False) -> Any:
        """Open a secret array or shares, or a tuple of them, to both parties or `to` one, in which
        case the other gets None. `random` tells the leak check that the value is masked."""
        pair = self._pair()
        receivers = pair.parties if to is None else [self._known(to)]
        with self._recorder.random(random):
            if not isinstance(value, tuple | list):
                return pair.reveal([value], receivers)[0]
            results = pair.reveal(value, receivers)
            return tuple(results) if self.me in receivers else None

    def send(self, value: object, to: str | None = None, *, random: bool = False) -> None:
        """Send a plain value: None, numbers, text, bytes, arrays, and lists and dicts of these.

        `random` tells the leak check that it is fresh randomness, or masked by some.
        """
        pair = self._pair(to)
        channel = self._before_sending(pair, value, random)
        with self._recorder.random(random):
            send_value(channel, "message", [value, bool(random)])

    def receive(self, sender: str | None = None, *, limit: int = DEFAULT_LIMIT) -> Any:
        """The next plain value, whose arrays may have `limit` bytes. A tuple arrives as a list."""
        pair = self._pair(sender)
        return self._heard(pair, receive_value(pair.channel.for_plain_values(), "message", limit))

    def exchange(
        self,
        value: object,
        peer: str | None = None,
        *,
        random: bool = False,
        limit: int = DEFAULT_LIMIT,
    ) -> Any:
        """Send a plain value and receive the peer's, in one round."""
        pair = self._pair(peer)
        channel = self._before_sending(pair, value, random)
        with self._recorder.random(random):
            answer = exchange_values(channel, "exchange", [value, bool(random)], limit)
        return self._heard(pair, answer)

    def send_ot(self, messages: object, *, vectors: bool = False) -> None:
        """Offer `messages[..., option]` by oblivious transfer, or with `vectors` the rows
        `messages[..., option, :]`: an array, whose dtype becomes public, or lists of integers or
        of bytes of one length.

        The peer gets one option of each transfer, and this party does not learn which.
        """
        transfers.send(self._pair(), messages, vectors)

    def send_random_ot(self, shape: int | Sequence[int], size: int = 16) -> Array:
        """Two random messages of `size` bytes for each transfer, as uint8 `[..., option, :]`. The
        peer gets one of each pair."""
        return transfers.send_random(self._pair(), as_shape(shape), size)

    def send_correlated_ot(
        self, correlations: object, *, modulus: int | None = None, vectors: bool = False
    ) -> Any:
        """A random x for each correlation Δ. For its choice bit c, the peer gets x ⊕ c·Δ, or
        x + c·Δ modulo a `modulus`. With `vectors`, one choice takes a whole last axis."""
        return transfers.send_correlated(self._pair(), correlations, modulus, vectors)

    def receive_ot(self, choices: object, *, random: bool = False) -> Any:
        """The chosen option of each transfer that the peer offers, with any of the three."""
        return transfers.receive(self._pair(), choices, random)

    def save(self, shares: Shares, path: FilePath) -> None:
        """Keep this party's half of `shares` for a later run, in a file that only its user can
        read. Each party gives its own `path`."""
        storage.save(self._pair(), shares, path, self._identifier)

    def replacing(
        self, path: FilePath | None, *, private: bool = False
    ) -> contextlib.AbstractContextManager[Path]:
        """A `with` block for files that belong together: all parties replace theirs, or none does.

        Each party gives its own `path`, or None if it has no file, and gets a temporary path to
        write to. A `private` file can be read only by its user.

            with s.replacing(f"slots-{s.me}.txt", private=True) as draft:
                draft.write_text(str(slots))
        """
        pairs = [self._pair(party) for party in self.parties if party != self.me]
        return outputs.replacing(pairs, path, self._identifier, private)

    def load(self, path: FilePath) -> Shares:
        """The shares that `save` kept. Halves that do not belong together are refused."""
        return storage.load(self._pair(), path)

    def section(self, name: str) -> contextlib.AbstractContextManager[None]:
        """A `with` block that has its own row in the cost report."""
        return self._recorder.section(name)

    def progress(self, description: str, done: int, total: int | None = None) -> None:
        """Update this party's own progress display. It raises if a peer has failed meanwhile, so
        call it now and then in long local work."""
        self._progress(description, done, total)

    def _known(self, party: str) -> str:
        if party not in self.parties:
            raise InputError(f"There is no party {party!r}, only {', '.join(self.parties)}.")
        return party

    def _pair(self, peer: str | None = None) -> Pair:
        others = [party for party in self.parties if party != self.me]
        if peer is None and len(others) > 1:
            raise InputError(
                "This protocol has more than two parties. Name the peer of a plain message, and "
                f"compute in a pair, as in s.between({self.me!r}, {others[0]!r})."
            )
        if peer == self.me:
            raise InputError(f"{self.me} cannot be its own peer. Name another party.")
        pair = self._pairs[others[0] if peer is None else self._known(peer)]
        pair.context.admit(pair.context)
        return pair

    def _before_sending(self, pair: Pair, value: object, random: bool) -> Channel:
        with self._recorder.random(random):
            self._note(pair, pair.peer, value)
        pair.before_showing("message", value)
        return pair.channel.for_plain_values()

    def _note(self, pair: Pair, to: str, value: object) -> None:
        count = value.size if isinstance(value, np.ndarray) else 1
        self._recorder.opened("message", pair.peer, [to], type(value).__name__, count)

    def _heard(self, pair: Pair, message: object) -> Any:
        if not isinstance(message, list) or len(message) != 2:
            raise PeerError.malformed(pair.peer, "message")
        self._note(pair, self.me, message[0])
        with self._recorder.random(message[1] is True):
            self._recorder.learned("message", pair.peer, message[0])
        return message[0]


def _as_shard(s: Session, step: Callable[[Session, T], R], shard: T) -> R:
    with s._recorder.in_shard():
        return step(s, shard)
