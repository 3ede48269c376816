"""`s.replacing`: files that belong together are replaced by all parties, or by none.

It is a two-phase commit. Each party writes a draft, and says so. Then each moves its old file
aside and the draft in, and says whether that worked. No last message can be sure to arrive, so a
party that does not hear the answer keeps both files: a matching set is left in every case.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mpc import files
from mpc.files.streams import is_stream
from mpc.files.writing import drafting, flush, publish
from mpc.runtime.exchanges import Pair
from transport.errors import Error, InputError, PeerError


@contextlib.contextmanager
def replacing(
    pairs: Sequence[Pair], path: files.FilePath | None, run: str, private: bool
) -> Iterator[Path]:
    """See `Session.replacing`. `run` is the run's identifier, which names the old file's place."""
    if path is None:
        yield Path(os.devnull)
        _refusing(pairs, "files written")
        _raise_if_refused(_refusing(pairs, "files replaced"))
        return
    with drafting(path, unnamed=True, private=private) as draft:
        yield draft
        flush(draft)
        with _place_for_old_file(path, run) as aside:
            _refusing(pairs, "files written")
            _swap(pairs, path, draft, aside)


def _swap(pairs: Sequence[Pair], path: files.FilePath, draft: Path, aside: Path | None) -> None:
    target = Path(os.path.realpath(path))
    old = aside if target.is_file() else None
    try:
        publish(draft, path, old)
    except (InputError, OSError):
        with contextlib.suppress(Error):
            _refusing(pairs, "files replaced", has_failed=True)
        raise
    try:
        refusing = _refusing(pairs, "files replaced")
    except BaseException as error:
        if old and isinstance(error, Error):
            error.args = (
                f"{error} {path} was replaced, and the other party's file may not have been. If "
                f"the two do not belong together, go back to {old}.",
            )
        raise
    if old and refusing:
        old.replace(target)
    elif aside and refusing:
        target.unlink()
    elif old:
        old.unlink()
    _raise_if_refused(refusing)


@contextlib.contextmanager
def _place_for_old_file(path: files.FilePath, run: str) -> Iterator[Path | None]:
    """Reserve a name beside `path`. Two parties that write one file would reserve the same."""
    if is_stream(path):
        yield None
        return
    target = Path(os.path.realpath(path))
    aside = target.with_name(f"{target.name}.old-{run[:8]}")
    try:
        aside.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"Both parties would write {path}, and one half would be lost. Give each its own "
            'file, as in f"weights-{s.me}.shares".'
        ) from None
    try:
        yield aside
    finally:
        with contextlib.suppress(OSError):
            if not aside.stat().st_size:
                aside.unlink()


def _refusing(pairs: Sequence[Pair], step: str, has_failed: bool = False) -> list[str]:
    """Wait until every peer has come as far. Returns the names of those that have failed."""
    for pair in pairs:
        pair.channel.for_plain_values().send(step, np.array([has_failed], np.uint8))
    refusing = [pair.name for pair in pairs if pair.channel.transport.receive(step, 1)[0]]
    if refusing or has_failed:
        with contextlib.suppress(Error):  # leaving now could keep a third party from hearing it
            _refusing(pairs, "failure heard")
    return refusing


def _raise_if_refused(refusing: Sequence[str]) -> None:
    if refusing:
        error = PeerError(
            f"{refusing[0]} could not replace its file, so none was replaced. Its operator has "
            "the details."
        )
        error.is_echo = True
        raise error
