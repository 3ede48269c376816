"""How data enters and leaves a pair's computation: inputs and reveals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mpc.primitives.blocks import Shape
from mpc.primitives.integers import to_bits
from mpc.primitives.metered import MeteredChannel
from mpc.runtime.recorder import Recorder
from mpc.runtime.resuming.journal import Journal
from mpc.typing import Array
from mpc.values import opening
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context
from mpc.values.functions import permuting
from mpc.values.types import Bit, Float, Int, Type, UInt, checked, of_values
from transport.errors import InputError, MismatchError, PeerError

MAX_ANNOUNCED_BITS = 1 << 28
"""Of an input whose shape the peer announces. Each bit takes 16 bytes here."""

_DTYPES = (Bit, Float(32), Float(64), *(t(bits) for t in (Int, UInt) for bits in (8, 16, 32, 64)))
"""The types that an input can take from its dtype. Its owner announces the place in this list."""


def as_shape(shape: int | Sequence[int]) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if len(sizes) > 30 or not all(isinstance(n, int | np.integer) and n >= 0 for n in sizes):
        raise InputError(f"{shape!r:.60} is not a shape.")
    return tuple(map(int, sizes))


@dataclass
class Pair:
    context: Context
    recorder: Recorder
    parties: tuple[str, str]
    """The garbler, then the evaluator."""
    me: str
    journal: Journal | None = None
    """That of `resume=`. A shard's own session has none."""

    @property
    def peer(self) -> str:
        return self.parties[self.me == self.parties[0]]

    @property
    def name(self) -> str:
        """What messages call the peer."""
        return self.channel.transport.name

    @property
    def channel(self) -> MeteredChannel:
        return self.context.backend.channel

    def before_showing(self, kind: str, value: object) -> None:
        """For a plain value that the peer learns, or that decides what this party learns. A run
        that is resumed must have the same one here as before."""
        if self.journal:
            name = self.journal.name(kind, self.peer, self.recorder.path)
            self.journal.before_sending(name, value)

    def swap_shapes(self, mine: Shape) -> Shape:
        theirs = self.announce("input", mine, True, 1)
        assert theirs is not None
        return theirs

    def announce(self, step: str, mine: Shape | None, hears: bool, bits: int) -> Shape | None:
        """Send this party's shape if it has one, and get the peer's if it `hears` one."""
        if mine is not None:
            self.recorder.opened("shape", self.peer, [self.peer], step, 1)
            self.channel.send(np.array(mine, "<u8"))
        if not hears:
            return None
        data = self.channel.receive(8 * 30, exact=False)
        theirs = tuple(data[: len(data) // 8 * 8].view("<u8").tolist())
        if math.prod(max(1, n) for n in theirs) * bits > MAX_ANNOUNCED_BITS:
            raise MismatchError(
                f"{self.name} has an input of shape {theirs}, which is over {MAX_ANNOUNCED_BITS:,} "
                "bits. If that is expected, give it as shape= on both sides."
            )
        self.recorder.opened("shape", self.peer, [self.me], step, 1)
        self.recorder.learned("shape", self.peer, theirs)
        return theirs

    def declare(
        self,
        step: str,
        value: object,
        type_: Type,
        owners: Sequence[str],
        shape: int | Sequence[int] | None,
    ) -> tuple[Array | None, dict[str, Shape | None], int]:
        """Begin a step on private values. It gives this party's raw integers if it is an owner,
        each owner's shape, and the step's fingerprint."""
        raw = type_.encode(value, "The input") if self.me in owners else None
        declared = None if shape is None else as_shape(shape)
        if raw is not None and declared not in (None, raw.shape):
            raise InputError(f"The input has the shape {raw.shape}, and `shape` says {declared}.")
        source = self.context.begin_source(step, declared)
        shapes: dict[str, Shape | None] = dict.fromkeys(owners, declared)
        if declared is None:
            shapes[self.me] = None if raw is None else raw.shape
            shapes[self.peer] = self.announce(
                "input", shapes[self.me], self.peer in owners, type_.bits
            )
        return raw, shapes, source

    def input(
        self,
        value: object,
        type_: Type | None,
        owners: Sequence[str],
        shape: int | Sequence[int] | None,
    ) -> list[Secret]:
        if type_ is None:
            types = self._owners_types(value, owners)
            if len(set(types)) > 1:
                pairs = zip(types, owners, strict=True)
                return [self.input(value, each, [owner], shape)[0] for each, owner in pairs]
            type_ = types[0]
        # The type is in the step's name, so that an error shows both parties' types.
        step = f"input {checked(type_, floats=True)} from {' and '.join(owners)}"
        raw, shapes, source = self.declare(step, value, type_, owners, shape)
        secrets = []
        for owner in owners:
            size = shapes[owner]
            assert size is not None
            bits = to_bits(raw, type_.bits) if raw is not None and owner == self.me else None
            made = self.context.begin(step, source, owner, size)
            wires = self.context.backend.input(bits, (*size, type_.bits))
            secrets.append(Secret(self.context, wires, type_, made))
        return secrets

    def _owners_types(self, value: object, owners: Sequence[str]) -> list[Type]:
        own = of_values(value, "The input") if self.me in owners else None
        self.context.begin_source(f"input with no type from {' and '.join(owners)}")
        self.context.has_untyped_input = True
        place = None if own is None else (_DTYPES.index(own),)
        heard = self.announce("type of input", place, self.peer in owners, 0)
        if heard is not None and heard not in [(i,) for i in range(len(_DTYPES))]:
            raise PeerError.malformed(self.peer, "type of input")
        places = {self.me: place, self.peer: heard}
        return [_DTYPES[cast(Shape, places[owner])[0]] for owner in owners]

    def permute(
        self, x: Any, order: object, owner: str, distinct: bool, shape: int | Sequence[int] | None
    ) -> Any:
        arrays = permuting.several(x)
        self.context.admit(permuting.of_one_length(arrays, "s.permute"))
        rows = permuting.row_numbers(order, len(arrays[0]), distinct) if owner == self.me else None
        size = None if shape is None else as_shape(shape)
        if rows is not None and size not in (None, rows.shape):
            raise InputError(f"The order has the shape {rows.shape}, and `shape` says {size}.")
        step = f"permute by {owner}{', distinct' * distinct}"
        made = self.context.begin_source(step, size, *(each._fingerprint for each in arrays))
        if size is None:
            own = None if rows is None else rows.shape
            parts = sum(math.prod(each._data.shape[1:]) for each in arrays)
            theirs = self.announce("permute", own, rows is None, max(1, parts))
            size = own or theirs or ()
        results = permuting.permute(arrays, rows, size, distinct, made)
        return tuple(results) if isinstance(x, tuple | list) else results[0]

    def reveal(self, values: Sequence[Secret | Shares], to: Sequence[str]) -> list[Any]:
        for value in values:
            if not isinstance(value, Secret | Shares):
                raise InputError(
                    f"s.reveal takes secret arrays or shares, or a tuple of them, not "
                    f"{type(value).__name__}. Send a plain value with s.send."
                )
            self.context.admit(value._context)
            what = str(value.type) if isinstance(value, Secret) else f"Shares({value.bits})"
            self.recorder.opened("reveal", self.peer, to, what, value.size)
        # An invalid element is opened as 0, and the flags follow the values.
        flagged = [i for i, value in enumerate(values) if value._invalid is not None]
        shown: list[Any] = [np.nan_to_num(v) if i in flagged else v for i, v in enumerate(values)]
        shown += [np.isnan(values[i]) for i in flagged]
        opened = [opening.without_unshown_digits(value) for value in shown]
        self.context.begin(
            f"reveal to {' and '.join(to)}", *(value._fingerprint for value in opened)
        )
        if self.journal:
            name = self.journal.name("reveal", self.peer, self.recorder.path)
            self.journal.before_revealing(self.context.backend, name, [list(to), opened])
        parts = [opening.half(value) for value in opened]
        mine = np.concatenate([np.empty(0, np.uint8), *parts])
        theirs = self.channel.open(mine, sends=self.peer in to, receives=self.me in to)
        if self.me not in to:
            return [None] * len(values)
        pieces = np.split(theirs, np.cumsum([len(part) for part in parts]))
        raw = map(opening.integers, opened, parts, pieces)
        results = list(map(opening.numbers, shown, raw))
        for i in reversed(flagged):
            is_invalid = results.pop()
            results[i] = opening.with_nan(results[i], is_invalid)
        results = [result if result.ndim else result.item() for result in results]
        for result in results:
            self.recorder.learned("reveal", self.peer, result)
        return results
