"""The files that a command names, and digests of them that only the party's key can check."""

import hashlib
import hmac
import os
from collections.abc import Iterable, Iterator

from mpc.files.streams import is_stream
from transport.errors import InputError
from transport.keys import Key


def paths_in(arguments: Iterable[object]) -> Iterator[str]:
    """Each path that a command's arguments may name: as it is, in NAME=@FILE or in FILE.py:NAME."""
    for argument in arguments:
        for each in argument if isinstance(argument, tuple | list) else [argument]:
            if isinstance(each, str | os.PathLike):
                path = os.fsdecode(each).rpartition("=@")[2]
                program = path.rpartition(":")[0]
                yield program if program.endswith(".py") else path


def state_of(path: str) -> tuple[int, int, int] | None:
    """What changes when a file is written. It is None for anything but an ordinary file."""
    if not os.path.isfile(path) or is_stream(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns, status.st_size


def digest(path: str, key: Key, salt: bytes) -> str:
    """HMAC-SHA256(k, content), for k = HMAC-SHA256(secret key, "twoparty report" ‖ salt).

    Without the key nobody can try guesses at a small file, and with a salt for each report nobody
    can tell that two reports have the same file.
    """
    derived = hmac.digest(key.secret, b"twoparty report" + salt, "sha256")
    try:
        with open(path, "rb") as file:
            mac = hashlib.file_digest(file, lambda: hmac.new(derived, digestmod="sha256"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return mac.hexdigest()
