"""Reading and writing users' files, with errors that name the file and the cause."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from transport.errors import InputError
from transport.files import FilePath, check_entries, check_format, decode, read_text, read_toml

__all__ = [
    "FilePath",
    "check_entries",
    "check_format",
    "check_writable",
    "decode",
    "read_text",
    "read_toml",
    "replacing",
    "write_text",
]


@contextlib.contextmanager
def _draft_beside(path: FilePath) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is a folder, a device or read-only.")
    draft = target.with_name(f".{secrets.token_hex(8)}.part{target.suffix[:16]}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def check_writable(path: FilePath) -> None:
    """Refuse an output path now, rather than after a long run. A key is never replaced."""
    with _draft_beside(path):
        if os.path.exists(path):
            with open(path, "rb") as file:
                if b"\nsecret_key" in b"\n" + file.read(4096):
                    raise InputError(f"{path} is a secret key. Choose another output file.")


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block ends without an error."""
    check_writable(path)
    with _draft_beside(path) as draft:
        yield draft
        draft.replace(os.path.realpath(path))


def write_text(path: FilePath, text: str) -> None:
    """Replace `path` with `text` in UTF-8, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
