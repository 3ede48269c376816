"""A party's journal around one run: before it connects, at the end, and once outputs are safe."""

import contextlib
import hashlib
import inspect
import logging
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from mpc.files import FilePath
from mpc.runtime.parameters import encoded
from mpc.runtime.protocol import Prepared, Protocol
from mpc.runtime.resuming import folder
from mpc.runtime.resuming.checksums import Checksum, checksum
from mpc.runtime.resuming.journal import ANEW, Journal
from mpc.runtime.shards import parcels
from transport.errors import InputError, MismatchError

_OUTCOME, _SETTLED = "outcome", "settled"
_NO_INPUTS = Checksum("")


@contextlib.contextmanager
def open_journal(
    path: FilePath,
    me: str,
    protocol: Protocol[..., Any],
    prepared: Prepared,
    public: Mapping[str, Any],
    mode: str,
) -> Iterator[Journal]:
    """`mode` is all else that decides how the parties compute."""
    setup = {
        "protocol": checksum([protocol.name, protocol.parties, _program(protocol)]).plain,
        **{
            f"value of {name}": hashlib.sha256(encoded(value, name)).hexdigest()
            for name, value in public.items()
        },
        "`network=` or way of running": checksum(mode).plain,
        "input": checksum(prepared.value).plain,
    }
    with contextlib.closing(folder.Folder(path, me)) as own:
        yield Journal(own, metadata.version("twoparty"), setup)


def _program(protocol: Protocol[..., Any]) -> bytes:
    """The text of an author's file, as far as there is one."""
    with contextlib.suppress(OSError):
        if not protocol.is_bundled:
            return Path(inspect.unwrap(protocol).__code__.co_filename).read_bytes()
    return b""


def other_runs(journal: Journal) -> MismatchError:
    return MismatchError(
        f"{journal.folder.path} and the other's folder do not hold the same run. Give the folders "
        "that you gave before. One that is empty may be so because its party has its outputs: "
        f"the other then gets its own by running alone. {ANEW}"
    )


def keep_outcome(journal: Journal, outcome: object) -> None:
    """Before the parties take their leave, after which the peer may empty its folder."""
    try:
        parcel = parcels.pack(outcome, None, is_result=True)
    except InputError:  # it cannot be copied, so only a run with the peer can make it again
        return
    journal.keep(_OUTCOME, _NO_INPUTS, parcel)


def kept_outcome(journal: Journal) -> Any:
    entry = journal.folder.entries.get(_OUTCOME)
    parcel = entry and journal.folder.result(entry)
    return parcels.unpack(parcel, None) if parcel else None


def settle(journal: Journal) -> None:
    """Note that the peer has its outcome too, and so will not need this party again."""
    with contextlib.suppress(InputError):  # a full disk must not cost the outputs
        journal.keep(_SETTLED, _NO_INPUTS)


def is_settled(journal: Journal) -> bool:
    return _SETTLED in journal.folder.entries


def note_unsettled(journal: Journal) -> None:
    logging.getLogger("twoparty").warning(
        "Note: the other party did not take its leave, so this is the result that was kept. If it "
        "has no outputs, both must run again. Once it has, empty %s.",
        journal.folder.path,
    )


def drop_unless_whole(path: FilePath, roles: Iterable[str]) -> None:
    """Where all parties share a folder, a kill can come while it is half emptied."""
    if not all(folder.has_journal(path, role) for role in roles):
        empty(path, roles)


def empty(path: FilePath, roles: Iterable[str]) -> None:
    for role in roles:
        folder.empty(path, role)
