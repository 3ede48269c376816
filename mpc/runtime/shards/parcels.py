"""Moving values between two sessions of one party: into a shard, and out of it.

Secret arrays travel as Boolean shares, which mean the same under any Δ. A parcel is a pickle, so it
goes only between a party and its own workers or private files, and never to or from the peer.
"""

import functools
import io
import math
import pickle  # noqa: TID251
import sys
from typing import Any

import cloudpickle
import numpy as np

from mpc.runtime.session import Session
from mpc.typing import Array
from mpc.values.arrays import Secret, Value
from mpc.values.context import Context
from transport.errors import Error, InputError

_SCRIPTS = ("__main__", "__mp_main__", "__protocol__")
"""The names under which a user's file runs. A worker cannot import it, so it gets the code."""


def pack(value: object, context: Context | None, *, is_result: bool = False) -> bytes:
    """`value`, with any secret values of `context` and any functions in it."""
    for name in _SCRIPTS:
        if (script := sys.modules.get(name)) and script.__name__ in sys.modules:
            cloudpickle.register_pickle_by_value(script)
    parcel = io.BytesIO()
    try:
        _Packer(parcel, context, is_result).dump(value)
    except Error:
        raise
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        what = "A step's result" if is_result else "A step or its shard"
        raise InputError(
            f"{what} cannot be copied between workers: {error}. Use arrays, secret values, "
            "functions and plain data."
        ) from error
    return parcel.getvalue()


def unpack(parcel: bytes, session: Session | None) -> Any:
    """What `pack` was given, now belonging to `session`."""
    return _Unpacker(io.BytesIO(parcel), session).load()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, context: Context | None, is_result: bool) -> None:
        super().__init__(file)
        self._context, self._is_result = context, is_result

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, Session):
            return _session, ()
        if isinstance(item, Value):
            return self._reduced(item)
        if isinstance(item, Context):
            raise InputError("A numbering belongs to its session. Give a shard its `numbers`.")
        if self._is_result and isinstance(item, type) and _is_a_scripts(item):
            return _scripts_class, (item.__module__, item.__qualname__)
        return super().reducer_override(item)

    def _reduced(self, value: Value) -> Any:
        if self._context is None:
            raise InputError("A secret value means nothing outside its run.")
        self._context.admit(value._context)
        if value._noise:
            raise InputError("Noise cannot go into a step or come out. Add it to a value first.")
        state = {name: each for name, each in vars(value).items() if name != "_context"}
        shape = value._data.shape if isinstance(value, Secret) else None
        if shape is not None:
            state["_data"] = np.packbits(self._context.backend.xor_shares(value._data))
        return _value, (type(value), state, shape)


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, session: Session | None) -> None:
        super().__init__(file)
        self._session = session

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        needs_session = found is _session or found is _value
        return functools.partial(found, self._session) if needs_session else found


def _session(session: Session) -> Session:
    return session


def _value(
    session: Session, kind: type[Value], state: dict[str, Any], shape: tuple[int, ...] | None
) -> Value:
    value = object.__new__(kind)
    vars(value).update(state, _context=session._pair().context)
    if shape is not None:
        bits: Array = np.unpackbits(value._data, count=math.prod(shape)).reshape(shape)
        value._data = value._context.backend.from_xor_shares(bits)
    return value


def _is_a_scripts(kind: type) -> bool:
    return kind.__module__ in _SCRIPTS and "<" not in kind.__qualname__


def _scripts_class(module: str, name: str) -> Any:
    """The party's own class, and not a copy of it, even where an earlier run made the result."""
    return functools.reduce(getattr, name.split("."), sys.modules[module])
