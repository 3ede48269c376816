"""One party's files in the folder of `resume=`. They lie in a private subfolder, named by its role.

`journal` has a line of JSON for the run, and then one for each entry. Each line ends with a
checksum. A finished step's result is in a file of its own, which is whole before its entry is
written. So a kill or a full disk can leave only a last line without its end, or a file without an
entry, and both are dropped.
"""

import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from mpc.files import FilePath, check_format
from mpc.files.writing import create_private
from mpc.runtime.resuming.checksums import Checksum
from transport.errors import InputError

FORMAT = 1
MAX_JOURNAL_BYTES = 1 << 30
MAX_RESULT_BYTES = 1 << 34

_CONTENT = "twoparty journal"
_START = b"twoparty result, format %d\n" % FORMAT
_JOURNAL, _SUFFIX = "journal", ".result"
_MAX_LINE = 1 << 20

T = TypeVar("T")
Token = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
Digest = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class _Format(msgspec.Struct):
    content: str
    format: int


class Header(_Format):
    version: str
    """Of twoparty. A result holds that release's objects, so no other can go on with it."""
    run: Token
    """The identifier of the first run, which all parties' folders have."""
    seed: Digest
    """Of this party's coins."""
    setup: dict[str, str]
    """A hash of each thing that must not change, by what a message calls it."""

    @classmethod
    def of(cls, version: str, run: str, setup: dict[str, str]) -> "Header":
        return cls(_CONTENT, FORMAT, version, run, os.urandom(32).hex(), setup)


class Entry(msgspec.Struct):
    """An opening that was begun, or a step that was finished. It replaces one of the same name."""

    name: str
    token: Token
    """Public and never used again, so that it marks the two halves of one attempt."""
    inputs: Checksum
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_RESULT_BYTES)] = 0
    digest: Digest | None = None
    """Of the result, if there is one."""


class Folder:
    """Open and locked until `close`."""

    def __init__(self, path: FilePath, role: str) -> None:
        self.path, self._own = path, Path(path, role)
        self.header: Header | None = None
        self.entries: dict[str, Entry] = {}
        with self._failing():
            for each in (Path(path), self._own):
                each.mkdir(0o700, exist_ok=True)
            self._check_private(os.lstat(self._own))
            with contextlib.suppress(FileExistsError):
                os.close(create_private(self._own / _JOURNAL))
            self._journal = open(self._own / _JOURNAL, "r+b")  # noqa: SIM115
            try:
                self._check_private(os.fstat(self._journal.fileno()))
                self._lock()
                self._read()
            except BaseException:
                self._journal.close()
                raise

    def close(self) -> None:
        with contextlib.suppress(OSError):  # a line that the disk did not take is reported already
            self._journal.close()

    def start(self, header: Header) -> None:
        """Begin a run, in place of one that has no entries."""
        with self._failing():
            self._journal.seek(0)
            self._journal.truncate()
            self._append(header)
            self._remove_results()
        self.header = header

    def add(self, entry: Entry, result: bytes | None = None) -> None:
        """It is on the disk when this returns."""
        with self._failing():
            if result is not None:
                if len(result) > MAX_RESULT_BYTES:
                    raise InputError(f"`resume=` keeps up to {MAX_RESULT_BYTES:,} bytes a step.")
                entry.size, entry.digest = len(result), hashlib.sha256(result).hexdigest()
                self._write(self._file_of(entry), result)
            self._append(entry)
        self.entries[entry.name] = entry

    def result(self, entry: Entry) -> bytes | None:
        """None if its file is gone or damaged."""
        try:
            with self._file_of(entry).open("rb") as file:
                if os.fstat(file.fileno()).st_size != len(_START) + entry.size:
                    return None
                start, result = file.read(len(_START)), file.read(entry.size)
        except OSError:
            return None
        is_whole = start == _START and hashlib.sha256(result).hexdigest() == entry.digest
        return result if is_whole else None

    def drop_results(self, prefix: str) -> None:
        """Those of the entries whose names start so."""
        for name, entry in self.entries.items():
            if entry.digest and name.startswith(prefix):
                with contextlib.suppress(OSError):
                    self._file_of(entry).unlink()

    def _file_of(self, entry: Entry) -> Path:
        name = hashlib.sha256(f"{entry.token} {entry.name}".encode()).hexdigest()[:32]
        return self._own / f"{name}{_SUFFIX}"

    def _write(self, path: Path, result: bytes) -> None:
        try:
            with open(create_private(path), "wb") as file:
                file.write(_START)
                file.write(result)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            path.unlink(missing_ok=True)
            raise

    def _append(self, line: Header | Entry) -> None:
        text = msgspec.json.encode(line)
        if self._journal.tell() + len(text) > MAX_JOURNAL_BYTES or len(text) > _MAX_LINE // 2:
            raise InputError("This run has too many steps for `resume=`. Use larger batches.")
        self._journal.write(_sealed(text))
        self._journal.flush()
        os.fsync(self._journal.fileno())

    def _read(self) -> None:
        if os.fstat(self._journal.fileno()).st_size > MAX_JOURNAL_BYTES + _MAX_LINE:
            raise self._damaged()
        end = 0
        while (line := self._journal.readline(_MAX_LINE)).endswith(b"\n"):
            if self.header is None:
                self.header = self._read_header(line)
            else:
                entry = self._decoded(line, Entry)
                self.entries[entry.name] = entry
            end += len(line)
        is_cut_short = end or line[:12] == b'{"content":"'[: len(line)]
        if len(line) == _MAX_LINE or not is_cut_short:
            raise self._damaged()
        self._journal.seek(end)
        self._journal.truncate()

    def _read_header(self, line: bytes) -> Header:
        found = self._decoded(line, _Format, is_sealed=False)
        if found.content != _CONTENT:
            raise self._damaged()
        check_format(found.format, self._own / _JOURNAL, FORMAT)
        return self._decoded(line, Header)

    def _decoded(self, line: bytes, kind: type[T], is_sealed: bool = True) -> T:
        text = line.rpartition(b" ")[0]
        try:
            if is_sealed and _sealed(text) != line:
                raise ValueError
            return msgspec.json.decode(text, type=kind)
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise self._damaged() from None

    def _remove_results(self) -> None:
        for path in self._own.glob(f"*{_SUFFIX}"):
            path.unlink()

    def _check_private(self, status: os.stat_result) -> None:
        """A result is a pickle, so whoever can write here could run code as this user."""
        if sys.platform != "win32" and (
            status.st_uid != os.geteuid() or status.st_mode & 0o077 or stat.S_ISLNK(status.st_mode)
        ):
            raise InputError(
                f"{self._own} and its files must belong to you, and be closed to all other users. "
                "Choose another folder for `resume=`."
            )

    def _lock(self) -> None:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(self._journal.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(f"Another run is using {self.path}. Wait for it, or end it.") from None

    def _damaged(self) -> InputError:
        return InputError(
            f"{self._own / _JOURNAL} is damaged, so the run cannot go on. To start anew, empty the "
            "folder of `resume=` at each party."
        )

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(
                f"Cannot write in {self.path}: {cause}. Once that is mended, the same command "
                "goes on."
            ) from error


def _sealed(text: bytes) -> bytes:
    return b"%s %s\n" % (text, hashlib.sha256(text).hexdigest()[:16].encode())


def has_journal(path: FilePath, role: str) -> bool:
    return os.path.isfile(Path(path, role, _JOURNAL))


def empty(path: FilePath, role: str) -> None:
    """Remove one party's files, and no others. Without the journal the results count for nothing,
    so it goes first."""
    own = Path(path, role)
    with contextlib.suppress(OSError):
        for each in (own / _JOURNAL, *own.glob(f"*{_SUFFIX}")):
            each.unlink(missing_ok=True)
        own.rmdir()
