"""Writing users' files whole or not at all, with errors that name the file and the cause."""

import contextlib
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from mpc.files.streams import check_stream, is_stream, open_stream
from mpc.typing import FilePath
from transport.errors import InputError

MAX_KEY_BYTES = 100_000
"""Of a key file, which is never written over."""

_OPEN_FILES = Path("/proc/self/fd")
_HELD_OPEN = "it is open in another program"
_PATIENCE = 3.0
_SECRET_KEY = re.compile(rb"""secret_key["']?\s*=\s*["']""")


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def is_same(first: FilePath, second: FilePath) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def create_private(path: FilePath) -> int:
    """A descriptor for writing to a new file, which other users cannot read at any moment."""
    if sys.platform == "win32":
        from mpc.files import windows

        return windows.create_private(os.fspath(path))
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def _has_old_file(path: FilePath) -> bool:
    """Whether there is a file to replace. It refuses one that must stay."""
    if not os.path.basename(path):
        raise InputError(f"Cannot write {os.fspath(path)!r}: it is not the name of a file.")
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return False
    if not (stat.S_ISREG(mode) and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is a folder, a device or read-only.")
    _refuse_key(path)
    return True


def _refuse_key(path: FilePath) -> None:
    with open(path, "rb") as file:
        start = file.read(MAX_KEY_BYTES)
    if _SECRET_KEY.search(start.replace(b"\0", b"")):  # the zeros are those of UTF-16
        raise InputError(f"{path} is a secret key. Choose another output file.")


@contextlib.contextmanager
def _name_beside(path: FilePath) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    name = target.parent / f".{secrets.token_hex(8)}.part{target.suffix[:16]}"
    try:
        yield name
    finally:
        with contextlib.suppress(OSError):
            name.unlink()


@contextlib.contextmanager
def _draft_beside(path: FilePath, unnamed: bool, private: bool) -> Iterator[Path]:
    replaces, mode = _has_old_file(path), 0o600 if private else 0o666
    with _name_beside(path) as draft, contextlib.ExitStack() as stack:
        if unnamed and sys.platform == "linux" and _OPEN_FILES.is_dir():
            with contextlib.suppress(OSError):  # not every file system can
                descriptor = os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, mode)
                stack.callback(os.close, descriptor)
                draft = _OPEN_FILES / str(descriptor)
        if private and draft.parent != _OPEN_FILES:
            os.close(create_private(draft))
        else:
            draft.touch(mode, exist_ok=draft.parent == _OPEN_FILES)
        if replaces and not private:
            shutil.copymode(path, draft)
        yield draft


@contextlib.contextmanager
def _draft_of_stream(path: FilePath) -> Iterator[Path]:
    check_stream(path)
    if os.path.isfile(path) and os.access(path, os.R_OK):
        _refuse_key(path)
    with tempfile.TemporaryDirectory() as folder:  # which only this user can enter
        draft = Path(folder, f"draft{Path(path).suffix[:16]}")
        draft.touch()
        yield draft


@contextlib.contextmanager
def drafting(path: FilePath, *, unnamed: bool = False, private: bool = False) -> Iterator[Path]:
    """The first half of `replacing`: a temporary path, which is gone after the block."""
    try:
        beside = _draft_beside(path, unnamed, private)
        with _draft_of_stream(path) if is_stream(path) else beside as draft:
            yield draft
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_writable(path: FilePath) -> None:
    """Refuse an output path now, rather than after a long run. A key is never replaced."""
    with drafting(path) as draft:
        draft.write_bytes(b"\n")  # a full disk still lets an empty file be made
        if _is_held_open(path):
            raise InputError(f"Cannot write {path}: {_HELD_OPEN}. Close it there.")


def _is_held_open(path: FilePath) -> bool:
    """Windows neither replaces nor renames a file that a program, such as Excel, has open."""
    if sys.platform == "win32" and os.path.isfile(path):
        try:
            os.rename(os.path.realpath(path), os.path.realpath(path))
        except PermissionError:
            return True
    return False


def _replace(path: FilePath, draft: Path, aside: Path | None) -> None:
    """A virus scanner lets go of a file soon. If a program does not, the result is not lost."""
    deadline = time.monotonic() + _PATIENCE
    while (_is_held_open(path) or _is_held_open(draft)) and time.monotonic() < deadline:
        time.sleep(0.1)
    target = Path(os.path.realpath(path))
    if _is_held_open(path):
        kept = draft.rename(target.with_stem(f"{target.stem}-{secrets.token_hex(4)}"))
        raise InputError(f"Cannot write {path}: {_HELD_OPEN}. The result is in {kept}.")
    if aside:
        target.replace(aside)
    try:
        draft.replace(target)
    except BaseException:
        if aside:
            aside.replace(target)
        raise


def flush(draft: Path) -> None:
    """Write a draft through to the disk, or a power cut could leave its name on an empty file."""
    with draft.open("ab") as file:
        os.fsync(file.fileno())


def publish(draft: Path, path: FilePath, aside: Path | None = None) -> None:
    """The second half of `replacing`: put `draft` at `path`, and the old file at `aside`."""
    if is_stream(path):
        with draft.open("rb") as content, open_stream(path) as stream:
            shutil.copyfileobj(content, stream)
        return
    with _name_beside(path) as name:
        if draft.parent == _OPEN_FILES:
            # The path is absolute. Any `src_dir_fd` makes Python follow the link.
            os.link(draft, name, src_dir_fd=0)
            draft = name
        _replace(path, draft, aside)


@contextlib.contextmanager
def replacing(path: FilePath, *, unnamed: bool = False, private: bool = False) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block ends without an error.

    A pipe or an open descriptor, such as /dev/stdout, is not replaced: the content is added to it.
    On Linux an `unnamed` draft is in no folder, so a killed process leaves none of it. Its path has
    no suffix, and works only in this process. A `private` file has mode 600 from the start.
    """
    with drafting(path, unnamed=unnamed, private=private) as draft:
        yield draft
        flush(draft)
        publish(draft, path)


def write_text(path: FilePath, text: str) -> None:
    """Replace `path` with `text` in UTF-8, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
