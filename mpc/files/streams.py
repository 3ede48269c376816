"""Outputs that are written into and never replaced: pipes, and open files such as /dev/stdout."""

import errno
import os
import re
import stat
import sys
from typing import BinaryIO

from mpc.typing import FilePath

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(\d+)(?:/task/\d+)?)/fd/(\d{1,9})")
_MAX_LINKS = 40


def _descriptor(path: FilePath) -> tuple[int, int] | None:
    """The process and the number of the descriptor that a path names, through any links.

    `realpath` would go one link further, to the file that the descriptor has open.
    """
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if match := _DESCRIPTOR.fullmatch(os.path.join(folder, name)):
            return int(match[1] or os.getpid()), int(match[2])
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _own_descriptor(path: FilePath) -> int | None:
    found = _descriptor(path)
    return found[1] if found and found[0] == os.getpid() else None


def is_stream(path: FilePath) -> bool:
    try:
        return bool(_descriptor(path)) or stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def check_stream(path: FilePath) -> None:
    """Raise an OSError if it cannot be written. A pipe is not opened: its reader would stop."""
    descriptor = _own_descriptor(path)
    if descriptor is None:
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    elif os.get_inheritable(descriptor) or stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.write(descriptor, b"")
    else:  # the shell did not open it, so it is one of this program's own sockets or pipes
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))


def open_stream(path: FilePath) -> BinaryIO:
    """It goes on after what is there. Sharing the descriptor keeps later output in order too."""
    descriptor = _own_descriptor(path)
    if descriptor is None:
        return open(path, "ab")
    sys.stdout.flush()
    return open(descriptor, "wb", closefd=False)
