"""How data enters and leaves a pair's computation: inputs, reveals and oblivious transfer."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpc.ot import transfers
from mpc.primitives.blocks import Array, Shape, colours
from mpc.primitives.integers import from_bits, to_bits
from mpc.runtime.ledger import Ledger
from mpc.values.context import Context
from mpc.values.secret import Secret
from mpc.values.shares import Shares
from mpc.values.types import Type, UInt, checked, divided
from transport.channel import Channel
from transport.errors import InputError, MismatchError, PeerError
from transport.values import receive_value, send_value

MAX_ANNOUNCED_BITS = 1 << 28
"""Of an input whose shape the peer announces. Each bit takes 16 bytes here."""

MAX_OT_BYTES = 1 << 24
"""Of all the options of one transfer."""

_OT_DTYPE = re.compile(r"\|b1|[<>|][iu][1248]|[<>]f[248]|\|[SV][1-9][0-9]{0,7}")


def as_shape(shape: int | Sequence[int]) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if len(sizes) > 30 or not all(isinstance(n, int | np.integer) and n >= 0 for n in sizes):
        raise InputError(f"{shape!r:.60} is not a shape.")
    return tuple(map(int, sizes))


@dataclass
class Pair:
    context: Context
    ledger: Ledger
    parties: tuple[str, str]
    """The garbler, then the evaluator."""
    me: str

    @property
    def peer(self) -> str:
        return self.parties[self.me == self.parties[0]]

    @property
    def channel(self) -> Channel:
        return self.context.engine.line.channel

    def malformed(self, what: str) -> PeerError:
        return PeerError(f"{self.peer} sent a malformed {what}. Check that it runs twoparty.")

    def swap_shapes(self, mine: Shape) -> Shape:
        theirs = self.announce("input", mine, True, 1)
        assert theirs is not None
        return theirs

    def announce(self, step: str, mine: Shape | None, hears: bool, bits: int) -> Shape | None:
        """Send this party's shape if it has one, and get the peer's if it `hears` one."""
        line = self.context.engine.line
        if mine is not None:
            line.send(np.array(mine, "<u8"))
            self.ledger.opened("shape", self.peer, [self.peer], step, 1)
        if not hears:
            return None
        data = line.channel.receive(line.step, 8 * 30, exact=False)
        theirs = tuple(data[: len(data) // 8 * 8].view("<u8").tolist())
        if math.prod(max(1, n) for n in theirs) * bits > MAX_ANNOUNCED_BITS:
            raise MismatchError(
                f"{self.peer} has an input of shape {theirs}, which is over {MAX_ANNOUNCED_BITS:,} "
                "bits. If that is expected, give it as `shape=` on both sides."
            )
        self.ledger.opened("shape", self.peer, [self.me], step, 1)
        self.ledger.learned("shape", self.peer, theirs)
        return theirs

    def input(
        self, value: object, type_: Type, owners: Sequence[str], shape: int | Sequence[int] | None
    ) -> list[Secret]:
        raw = checked(type_).encode(value, "The input") if self.me in owners else None
        declared = None if shape is None else as_shape(shape)
        if raw is not None and declared not in (None, raw.shape):
            raise InputError(f"The input has the shape {raw.shape}, and `shape` says {declared}.")
        # The type is in the step's name, so that an error shows both parties' types.
        step = f"input {checked(type_)} from {' and '.join(owners)}"
        origin = self.context.begin_source(step, declared)
        shapes: dict[str, Shape | None] = dict.fromkeys(owners, declared)
        if declared is None:
            shapes[self.me] = None if raw is None else raw.shape
            shapes[self.peer] = self.announce(
                "input", shapes[self.me], self.peer in owners, type_.bits
            )
        engine, secrets = self.context.engine, []
        for owner in owners:
            size = shapes[owner]
            assert size is not None
            bits = to_bits(raw, type_.bits) if raw is not None and owner == self.me else None
            enter = engine.garbler_input if owner == self.parties[0] else engine.evaluator_input
            own_origin = self.context.begin(step, origin, owner, size)
            secrets.append(
                Secret(self.context, enter(bits, (*size, type_.bits)), type_, own_origin)
            )
        return secrets

    def reveal(self, values: Sequence[Secret | Shares], to: Sequence[str]) -> list[Any]:
        for value in values:
            if not isinstance(value, Secret | Shares):
                raise InputError(
                    f"s.reveal takes secret arrays or shares, or a tuple of them, not "
                    f"{type(value).__name__}. Send a plain value with s.send."
                )
            self.context.admit(value._context)
            what = str(value.type) if isinstance(value, Secret) else f"Shares({value.bits})"
            self.ledger.opened("reveal", self.peer, to, what, value.size)
        self.context.begin(f"reveal to {' and '.join(to)}", *(value._origin for value in values))
        parts = [_share_bytes(value) for value in values]
        mine, line = np.concatenate([np.empty(0, np.uint8), *parts]), self.context.engine.line
        if self.me not in to:
            line.send(mine)
            return [None] * len(values)
        theirs = line.exchange(mine) if self.peer in to else line.receive(len(mine))
        pieces = np.split(theirs, np.cumsum([len(part) for part in parts]))
        results = [_opened(*each) for each in zip(values, parts, pieces, strict=False)]
        results = [result if result.ndim else result.item() for result in results]
        for result in results:
            self.ledger.learned("reveal", self.peer, result)
        return results

    def send_ot(self, messages: object) -> None:
        offered = messages if isinstance(messages, np.ndarray) else _listed(messages)
        if not _OT_DTYPE.fullmatch(offered.dtype.str) or not (offered.ndim and offered.shape[-1]):
            raise InputError(
                "The messages of an OT are a NumPy array, or lists of whole numbers that fit "
                "int64 or of bytes of one length. Each transfer's options lie along the last axis."
            )
        *shape, options = offered.shape
        if options * offered.itemsize > MAX_OT_BYTES:
            raise InputError(f"The options of one OT may have {MAX_OT_BYTES:,} bytes together.")
        self.context.begin_source("OT")
        line = self.context.engine.line
        send_value(line.channel, line.step, [offered.dtype.str, options, shape])
        self.ledger.opened("ot", self.peer, [self.peer], f"1 of {options}", math.prod(shape))
        data = np.ascontiguousarray(offered).reshape(-1).view(np.uint8)
        transfers.send(self.context.engine.sender, data.reshape(-1, options, offered.itemsize))

    def receive_ot(self, choices: object) -> Any:
        self.context.begin_source("OT")
        line = self.context.engine.line
        dtype, options, shape = self._ot_header(receive_value(line.channel, line.step, 0))
        wanted = UInt(63).encode(choices, "The choice").astype(np.int64)
        if list(wanted.shape) != shape or (wanted >= options).any():
            raise InputError(
                f"{self.peer} offers transfers of shape {tuple(shape)} with {options} options. The "
                f"choices need that shape, and must be below {options}."
            )
        self.ledger.opened("ot", self.peer, [self.me], f"1 of {options}", wanted.size)
        receiver = self.context.engine.receiver
        data = transfers.receive(receiver, wanted.reshape(-1), options, dtype.itemsize)
        received = data.reshape(-1).view(dtype).reshape(wanted.shape)
        result = received.tolist() if dtype.kind == "V" or not received.ndim else received
        self.ledger.learned("ot", self.peer, result)
        return result

    def _ot_header(self, header: object) -> tuple[np.dtype[Any], int, list[int]]:
        match header:
            case [str(code), int(options), list(shape)] if _OT_DTYPE.fullmatch(code) and (
                0 < options * np.dtype(code).itemsize <= MAX_OT_BYTES
            ):
                return np.dtype(code), options, shape[:64]
        raise self.malformed("OT")


def _listed(messages: object) -> Array:
    """Lists as an array, which is left of dtype object if they will not do. The receiver is told
    the dtype, so it must not depend on the values, as NumPy's own choice would."""
    items = np.array(messages, object)
    if all(isinstance(n, numbers.Integral) and -(2**63) <= int(n) < 2**63 for n in items.flat):
        return items.astype(np.int64)
    if len({len(each) if isinstance(each, bytes) else 0 for each in items.flat}) == 1:
        first = items.flat[0]
        if isinstance(first, bytes) and first:
            return np.frombuffer(b"".join(items.flat), f"V{len(first)}").reshape(items.shape)
    return items


def _share_bytes(value: Secret | Shares) -> Array:
    if isinstance(value, Secret):
        return np.packbits(colours(value._data).reshape(-1))
    return np.ascontiguousarray(value._ring.pack(value._data)).reshape(-1).view(np.uint8)


def _opened(value: Secret | Shares, mine: Array, theirs: Array) -> Array:
    if isinstance(value, Secret):
        bits = np.unpackbits(np.asarray(mine ^ theirs, np.uint8), count=value._data.size).reshape(
            value._data.shape
        )
        return value.type.decode(from_bits(bits, value.type.signed))
    ring = value._ring
    raw = ring.centre(ring.reduce(ring.unpack(mine) + ring.unpack(theirs))).reshape(value.shape)
    if value.scale > 1:
        return divided(raw, value.scale)
    return raw.astype(np.int64) if value.bits <= 64 else raw
