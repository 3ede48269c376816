"""Finding out whether a step has the same inputs as in an earlier run, without opening them.

Plain data is hashed. The shares of a secret value differ from run to run, so each party takes sums
of random subsets of its own. These are linear: if the values are the same, the first party's sums
have gone up by just as much as the second's have gone down. If any value differs, each subset shows
that with probability ½ or more.
"""

import dataclasses
import enum
import hashlib
import os
import types
from typing import Any

import msgpack
import msgspec
import numpy as np

from mpc.primitives.blocks import tiles
from mpc.primitives.randomness import Random, draw_bits
from mpc.typing import Array
from mpc.values.arrays import Secret, Shares
from mpc.values.context import Context
from transport.errors import InputError

_SUBSETS = 40
_AT_ONCE = 1 << 13
_XOR = 0
"""Stands for the modulus of Boolean shares."""


class Ignored:
    """What belongs to one run, and is no input of a step."""


class Checksum(msgspec.Struct):
    """One party's, of some inputs. Numbers are hex text."""

    plain: str
    sums: dict[str, list[str]] = {}
    """For each modulus, the sum of this party's shares in each subset."""

    def change_since(self, earlier: "Checksum", is_first: bool) -> bytes:
        """Bytes that are equal at both parties only if their inputs have the same values."""
        if self.plain != earlier.plain or self.sums.keys() != earlier.sums.keys():
            return os.urandom(32)
        changes = []
        for text, sums in self.sums.items():
            for new_sum, old_sum in zip(sums, earlier.sums[text], strict=True):
                modulus, new, old = (int(each, 16) for each in (text, new_sum, old_sum))
                gain = new - old if is_first else old - new
                changes.append(new ^ old if modulus == _XOR else gain % modulus)
        return hashlib.sha256(" ".join(map(hex, changes)).encode()).digest()


def checksum(value: object) -> Checksum:
    """Of anything that can be copied. A dataclass's fields with `compare=False` are left out."""
    walk = _Walk()
    walk.add(value)
    sums = {hex(modulus): [hex(int(n)) for n in each] for modulus, each in walk.sums.items()}
    return Checksum(walk.hash.hexdigest(), sums)


class _Walk:
    """A pickle would not do: its bytes depend on which equal objects are the same object."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.sums: dict[int, Array] = {}
        self._subsets = Random(b"checksum")
        self._above: dict[int, int] = {}
        """The depth of each object that holds the current one."""

    def add(self, item: Any) -> None:
        if id(item) in self._above:
            self.add(["above", self._above[id(item)]])
        elif (data := _as_bytes(item)) is not None:
            self.hash.update(b"%d:" % len(data))
            self.hash.update(data)
        else:
            self._above[id(item)] = len(self._above)
            self.hash.update(f"{type(item).__qualname__}(".encode())
            for part in self._parts(item):
                self.add(part)
            self.hash.update(b")")
            del self._above[id(item)]

    def _parts(self, item: Any) -> Any:
        match item:
            case Ignored() | Context():
                return []
            case Secret():
                packed = np.packbits(item._context.backend.xor_shares(item._data))
                self._add_shares(_XOR, np.pad(packed, (0, -len(packed) % 8)).view("<u8"))
                return [str(item.type), item.shape, item._invalid]
            case Shares():
                self._add_shares(item.modulus, item._data.reshape(-1))
                return [item.modulus, item.scale, item.shape, item._invalid]
            case np.ma.MaskedArray():
                return [np.ma.getmaskarray(item), item.compressed()]
            case np.ndarray() | np.generic() if item.dtype.kind in "OT":
                return [item.shape, item.tolist()]
            case np.ndarray() | np.generic():
                data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
                return [item.dtype.str, item.shape, hashlib.sha256(data.data).digest()]
            case enum.Enum():
                return [item.name]
            case int():
                return [hex(item)]
            case list() | tuple():
                return item
            case dict() | types.MappingProxyType():
                return [list(item), list(item.values())]
            case set() | frozenset():
                return [sorted(checksum(each).plain for each in item)]
            case types.FunctionType():
                cells = [cell.cell_contents for cell in item.__closure__ or () if _is_filled(cell)]
                return [item.__qualname__, item.__defaults__, item.__kwdefaults__, cells]
            case type() | types.ModuleType():
                return [item.__name__]
            case _ if dataclasses.is_dataclass(item):
                return [getattr(item, f.name) for f in dataclasses.fields(item) if f.compare]
        return _reduced(item)

    def _add_shares(self, modulus: int, shares: Array) -> None:
        combine = np.bitwise_xor if modulus == _XOR else np.add
        total = self.sums.get(modulus, np.zeros(_SUBSETS, shares.dtype))
        for tile in tiles(len(shares), _AT_ONCE):
            picks = draw_bits(self._subsets, _SUBSETS * len(shares[tile])).reshape(_SUBSETS, -1)
            total = combine(total, combine.reduce(picks * shares[tile], 1, shares.dtype))
        self.sums[modulus] = total


def _as_bytes(item: object) -> bytes | None:
    """Plain values, and lists and dicts of them, in one quick call."""
    try:
        return bytes(msgpack.packb(item, strict_types=True, unicode_errors="surrogatepass"))
    except (TypeError, ValueError, OverflowError):
        return None


def _is_filled(cell: types.CellType) -> bool:
    try:
        return cell.cell_contents is not cell
    except ValueError:  # its variable is assigned later
        return False


def _reduced(item: Any) -> list[Any]:
    """The parts from which a copy would be made."""
    try:
        parts = item.__reduce__() if isinstance(item, np.ufunc) else item.__reduce_ex__(4)
    except TypeError as error:
        raise InputError(
            f"With `resume=`, inputs are compared with those of the earlier run, and one cannot "
            f"be: {error}. Use arrays, secret values, functions and plain data."
        ) from error
    if isinstance(parts, str):
        return [parts]
    return [*parts[:3], *(each and list(each) for each in parts[3:5])]
